//! What a block shares with the code around it, beyond its inputs and outputs: registers and the stack.

use lockstep_diagnostics::Span;
use lockstep_mcs51::{Instruction, Mnemonic, Operand, sfr};

use crate::Code;
use crate::flow::Flow;
use crate::inline::live_on_entry;
use crate::operation::{Base, Operation, OperationKind, Piece, Target};
use crate::registers::Registers;

/// The direct addresses, in bank 0, of the registers in which one block can leave a value for another.
/// PSW comes before A, since its flags are loaded through A.
pub const SHARED_REGISTERS: [u8; 13] =
    [sfr::PSW, 0, 1, 2, 3, 4, 5, 6, 7, sfr::DPL, sfr::DPH, sfr::B, sfr::ACC];

/// Whether a block would notice a return address on the stack, if it were called as a subroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// It leaves the stack as it finds it, and does not look below its own pushes.
    Balanced,
    /// It pushes for a later block, pops for an earlier one, names SP or may jump out of the program.
    OnCallersStack,
    /// Control never comes to its end.
    NeverEnds,
}

impl Code {
    /// Those of [`SHARED_REGISTERS`] whose earlier values it may use. Its inputs are not among them.
    pub fn registers_read(&self) -> Vec<u8> {
        let mut live = live_on_entry(&Flow::of(&self.operations), Registers::NONE);
        let instructions = || self.operations.iter().filter_map(Operation::likeness);
        // The lowest bit of PSW is the parity of A.
        if instructions().any(|it| it.operands.contains(&Operand::Direct(sfr::PSW))) {
            live = live | Registers::A;
        }
        let reads_flags = self.operations.iter().any(goes_elsewhere)
            || instructions().any(|it| may_read_flags(&it));
        let live = live.without(Registers::at(self.inputs.iter().copied()));
        live.addresses().chain(reads_flags.then_some(sfr::PSW)).collect()
    }

    /// Those of [`SHARED_REGISTERS`] that it may change, with what it calls.
    pub fn registers_written(&self) -> Vec<u8> {
        let runs_other_code = |it: &Operation| goes_elsewhere(it) && !it.is_jump();
        if self.operations.iter().any(runs_other_code) {
            return SHARED_REGISTERS.to_vec();
        }
        let mut instructions = self.operations.iter().filter_map(Operation::likeness);
        let writes_flags =
            instructions.any(|it| it.changes_flags() || it.writes().any(|to| to == sfr::PSW));
        let written = Registers::written_by(&self.operations).addresses();
        written.chain(writes_flags.then_some(sfr::PSW)).collect()
    }

    /// Only for an inline block.
    pub fn framing(&self) -> Framing {
        let flow = Flow::of(&self.operations);
        let Some(last) = self.operations.len().checked_sub(1) else { return Framing::Balanced };
        let starts = Vec::from_iter(flow.landings(&[0, last]).into_iter().chain([0]));
        let reached = flow.reached(starts.iter().copied());
        if !reached[last] && self.computed_jump.is_none() {
            return Framing::NeverEnds;
        }
        let is_unusual = |&(index, depth): &(usize, i32)| {
            let operation = &self.operations[index];
            let after = match operation.mnemonic() {
                Some(Mnemonic::Push) => depth + 1,
                Some(Mnemonic::Pop) => depth - 1,
                _ => depth,
            };
            depth < 0
                || (index == last && after != 0)
                || (operation.is_jump() && operation.leaves() && !operation.is_computed_jump())
        };
        let depths = flow.stack_depths(starts);
        if self.stack_pointer_read.is_some() || depths.iter().any(is_unusual) {
            Framing::OnCallersStack
        } else {
            Framing::Balanced
        }
    }

    /// Whether the subroutine at `place` may take its return address, to read or skip the bytes after its call.
    pub fn reads_after_call(&self, place: u32) -> bool {
        self.takes_inline_data(&Flow::of(&self.operations), place)
    }

    pub(crate) fn takes_inline_data(&self, flow: &Flow, place: u32) -> bool {
        let depths = flow.stack_depths([flow.index(place)]);
        let operations = || depths.iter().map(|&(index, _)| &self.operations[index]);
        let is_popped = depths.iter().any(|&(_, depth)| depth < 0);
        let finds_address =
            is_popped || operations().any(|it| it.has_operand(|it| it == Operand::Direct(sfr::SP)));
        let reads = operations().any(|it| it.has_operand(|it| it == Operand::AtAPlusDptr));
        // A switch of tasks, or a jump to other code, leaves the return to someone else.
        let returns_itself =
            self.stack_switch.is_none() && !operations().any(|it| it.is_exit() && it.is_jump());
        let may_skip = is_popped || operations().any(Operation::stores_indirectly);
        finds_address && (reads || (returns_itself && may_skip))
    }

    /// Where it names one of its [`Self::symbols`] and may go on to reach memory through a register,
    /// each time with the piece that this stands in.
    pub fn uses_as_address(&self, symbol: usize) -> Vec<(Span, Option<&Piece>)> {
        let flow = Flow::of(&self.operations);
        let is_access = |operation: &Operation| {
            let is_indirect =
                |it| matches!(it, Operand::AtR(_) | Operand::AtDptr | Operand::AtAPlusDptr);
            operation.has_operand(is_indirect) || operation.is_call() || operation.leaves()
        };
        let (mut piece, mut uses) = (None, Vec::new());
        for (index, operation) in self.operations.iter().enumerate() {
            if let OperationKind::Start(start) = &operation.kind {
                piece = Some(start);
            }
            if operation.values().iter().any(|it| it.base == Some(Base::Symbol(symbol))) {
                let mut later = self.operations.iter().zip(flow.reached([index]));
                if later.any(|(it, is_reached)| is_reached && is_access(it)) {
                    uses.push((operation.span, piece));
                }
            }
        }
        uses
    }
}

fn goes_elsewhere(operation: &Operation) -> bool {
    operation.leaves() || !matches!(operation.target(), None | Some(Target::Place(_)))
}

fn may_read_flags(instruction: &Instruction) -> bool {
    use Mnemonic::{Addc, Da, Jc, Jnc, Rlc, Rrc, Subb};
    let is_flag = |it: &Operand| *it == Operand::C || it.direct_address() == Some(sfr::PSW);
    matches!(instruction.mnemonic, Addc | Da | Jc | Jnc | Rlc | Rrc | Subb)
        || instruction.operands.iter().any(is_flag)
}
