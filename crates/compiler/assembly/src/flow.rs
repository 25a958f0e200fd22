//! Where control can go within one piece of code.

use lockstep_mcs51::{Mnemonic, sfr};
use rustc_hash::FxHashMap;

use crate::operation::{Base, Operation, OperationKind, Target};

const RETURN_ADDRESS_BYTES: i32 = 2;

/// It names operations by their indices.
pub struct Flow<'a> {
    pub operations: &'a [Operation],
    indices: FxHashMap<u32, usize>,
}

impl<'a> Flow<'a> {
    pub fn of(operations: &'a [Operation]) -> Self {
        let indices = operations.iter().enumerate().map(|(index, it)| (it.place, index)).collect();
        Self { operations, indices }
    }

    pub fn index(&self, place: u32) -> usize {
        self.indices[&place]
    }

    /// Where an operation falls through, or where its call returns. After bytes that are no known
    /// instructions, that is a guess.
    pub fn next(&self, index: usize) -> Option<usize> {
        let operation = &self.operations[index];
        let is_last = match self.operations.get(index + 1).map(|next| &next.kind) {
            None | Some(OperationKind::Start(_)) => true,
            // The empty operation that ends a module is in no piece.
            Some(_) => index + 2 == self.operations.len() && self.is_module(),
        };
        (!is_last && !operation.is_jump() && !operation.is_return()).then_some(index + 1)
    }

    fn is_module(&self) -> bool {
        matches!(self.operations[0].kind, OperationKind::Start(_))
    }

    /// What it jumps to, branches to or calls, if that is in this code.
    pub fn target(&self, index: usize) -> Option<usize> {
        match self.operations[index].target() {
            Some(Target::Place(place)) => Some(self.index(place)),
            _ => None,
        }
    }

    /// The operations that this code calls.
    pub fn subroutines(&self) -> impl Iterator<Item = usize> {
        let calls = (0..self.operations.len()).filter(|&index| self.operations[index].is_call());
        calls.filter_map(|index| self.target(index))
    }

    /// For each operation, whether control gets there from `starts` without entering a call.
    pub fn reached(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.operations.len()];
        self.reach(starts, &mut reached);
        reached
    }

    pub fn reach(&self, starts: impl IntoIterator<Item = usize>, reached: &mut [bool]) {
        let mut pending = Vec::from_iter(starts);
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                pending.extend(self.onward(index));
            }
        }
    }

    pub fn onward(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        let target = self.target(index).filter(|_| !self.operations[index].is_call());
        self.next(index).into_iter().chain(target)
    }

    /// The instructions that nothing falls into or leads to. Data is not taken to run on.
    pub fn orphans(&self, entries: &[usize]) -> Vec<usize> {
        let mut is_led_to = vec![false; self.operations.len()];
        let targets = (0..self.operations.len()).filter_map(|index| self.target(index));
        targets.chain(entries.iter().copied()).for_each(|index| is_led_to[index] = true);
        let mut orphans = Vec::new();
        for (index, operation) in self.operations.iter().enumerate() {
            let is_code =
                operation.mnemonic().is_some() || matches!(operation.kind, OperationKind::Empty);
            let is_end = index + 1 == self.operations.len() && self.is_module();
            orphans.extend((is_code && !is_led_to[index] && !is_end).then_some(index));
            if let Some(next) = self.next(index) {
                is_led_to[next] |= is_code || is_led_to[index];
            }
        }
        orphans
    }

    /// The operations that its computed jumps are meant for: those whose address it takes, and
    /// those that nothing else leads to.
    pub fn landings(&self, entries: &[usize]) -> Vec<usize> {
        if !self.operations.iter().any(Operation::is_computed_jump) {
            return Vec::new();
        }
        let mut landings = self.orphans(entries);
        for value in self.operations.iter().flat_map(Operation::values) {
            if let Some(Base::Place(place)) = value.base {
                let index = self.index(place);
                landings.extend(self.operations[index].mnemonic().map(|_| index));
            }
        }
        landings.sort_unstable();
        landings.dedup();
        landings
    }

    /// The returns that take an address which this code has pushed since one of `starts`.
    pub fn jumps_by_return(&self, starts: impl Iterator<Item = usize>) -> Vec<usize> {
        let jumps = |&(index, depth): &(usize, i32)| {
            self.operations[index].mnemonic() == Some(Mnemonic::Ret)
                && depth >= RETURN_ADDRESS_BYTES
        };
        self.stack_depths(starts).into_iter().filter(jumps).map(|(index, _)| index).collect()
    }

    /// The operations that follow `starts`, each with the bytes that the first way there has pushed.
    /// A way ends where it loads SP.
    pub fn stack_depths(&self, starts: impl IntoIterator<Item = usize>) -> Vec<(usize, i32)> {
        let mut is_seen = vec![false; self.operations.len()];
        let mut pending = Vec::from_iter(starts.into_iter().map(|start| (start, 0)));
        let mut found = Vec::new();
        while let Some((index, depth)) = pending.pop() {
            if std::mem::replace(&mut is_seen[index], true) {
                continue;
            }
            let operation = &self.operations[index];
            let writes_pointer =
                operation.likeness().is_some_and(|it| it.writes().any(|to| to == sfr::SP));
            found.push((index, depth));
            let step = match (operation.mnemonic(), writes_pointer) {
                (Some(Mnemonic::Push), false) | (Some(Mnemonic::Inc), true) => 1,
                (Some(Mnemonic::Pop), false) | (Some(Mnemonic::Dec), true) => -1,
                (_, false) => 0,
                (_, true) => continue,
            };
            pending.extend(self.onward(index).map(|next| (next, depth + step)));
        }
        found
    }
}

/// Makes explicit what control comes to from `starts`: returns that are jumps, padding that runs,
/// and bytes that are no known instructions. A return that one of `routines` reaches stays one.
pub fn settle(operations: &mut [Operation], starts: &[usize], routines: &[usize]) {
    let flow = Flow::of(operations);
    for index in flow.jumps_by_return(starts.iter().copied().chain(flow.subroutines())) {
        let target = Some(Target::Computed { is_return: true });
        operations[index].kind = OperationKind::Instruction(Mnemonic::Jmp, Vec::new(), target);
    }
    let flow = Flow::of(operations);
    let entries = [starts, routines].concat();
    let reached = flow.reached(flow.subroutines().chain(flow.landings(&entries)).chain(entries));
    for (operation, _) in operations.iter_mut().zip(reached).filter(|&(_, is_reached)| is_reached) {
        match &mut operation.kind {
            OperationKind::Data(bytes) => {
                operation.kind = OperationKind::Undecoded(std::mem::take(bytes))
            }
            OperationKind::Skip(count) => operation.kind = OperationKind::Pad(*count),
            _ => {}
        }
    }
}
