//! Rewrites coloured ERTL as LTL, where arithmetic goes through the accumulator.
//!
//! Up to a join it follows which places hold the same byte, and leaves out the moves that would
//! change nothing. Every result is stored; `dead_moves` then removes the stores that nothing reads.

use cranelift_entity::SecondaryMap;
use lockstep_mid::{BlockId, Origin};
use rustc_hash::FxHashMap;

use super::Room;
use super::interference::{Colouring, Problem};
use crate::ertl::{Ertl, Extension, MOST_STEPS, Place};
use crate::ltl::Location::{self, A, B};
use crate::ltl::{DPTR, Ltl};
use crate::syntax::{
    Access, Block, Blocks, Callee, Cell, Exit, Fixed, Op1, Op2, OpAccs, Operand, Operation, Reach,
    Statement, Step, Test, Unit,
};

type Byte = Operand<Location>;

const ACC: Byte = Operand::Place(A);

pub fn emit(problem: &Problem, colours: &Colouring, room: Room) -> Unit<Ltl> {
    let Unit { header, parameters, code } = problem.unit;
    let mut emitter = Emitter {
        problem,
        colours,
        room,
        counters: code.blocks.values().filter_map(|block| block.exit.writes()).collect(),
        statements: Vec::new(),
        origin: header.origin,
        contents: FxHashMap::default(),
        unknowns: 0,
    };
    let mut at_exit: SecondaryMap<BlockId, FxHashMap<Location, Content>> = SecondaryMap::new();
    let emit_block = |(id, block)| {
        let before = problem.graph.only_predecessor(id);
        emitter.contents = before.map(|it| at_exit[it].clone()).unwrap_or_default();
        let block = emitter.block(block);
        if let Exit::Branch { test, .. } = block.exit {
            // Only what the accumulator and DPTR hold is worth keeping.
            let kept = [A, DPTR[0], DPTR[1]].map(|it| emitter.contents.get(&it).copied());
            emitter
                .contents
                .retain(|&place, it| kept.contains(&Some(*it)) && test.writes() != Some(place));
            at_exit[id] = std::mem::take(&mut emitter.contents);
        }
        block
    };
    let blocks = code.blocks.iter().map(emit_block).collect();
    Unit { header: *header, parameters: *parameters, code: Blocks { blocks, entry: code.entry } }
}

/// Whether the next of `later`, but for setting the carry, is arithmetic on the statement's result.
fn feeds_arithmetic(statement: &Statement<Ertl>, later: &[Statement<Ertl>]) -> bool {
    let mut steps = later.iter().map(|it| &it.step);
    let next = steps.find(|step| !matches!(step, Step::Do(Operation::SetCarry(_))));
    let Some(next @ Step::Do(Operation::Op2 { .. })) = next else { return false };
    statement.step.writes().iter().any(|place| next.reads().contains(place))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Known(Byte),
    Unknown(u32),
}

struct Emitter<'a> {
    problem: &'a Problem<'a>,
    colours: &'a Colouring,
    room: Room,
    counters: Vec<Place>,
    statements: Vec<Statement<Ltl>>,
    origin: Origin,
    contents: FxHashMap<Location, Content>,
    unknowns: u32,
}

impl Emitter<'_> {
    fn location(&self, place: Place) -> Location {
        self.problem.location(self.colours, place)
    }

    fn block(&mut self, block: &Block<Ertl>) -> Block<Ltl> {
        let counter = self.counter(block);
        let statements =
            &block.statements[..block.statements.len() - usize::from(counter.is_some())];
        for (position, statement) in statements.iter().enumerate() {
            self.origin = statement.origin;
            let next = block.statements.get(position + 1);
            let read_next = next.map_or_else(|| block.exit.reads(), |next| next.step.reads());
            let is_read_next = statement.step.writes().iter().any(|it| read_next.contains(it));
            if feeds_arithmetic(statement, &block.statements[position + 1..]) {
                self.step_through_accumulator(&statement.step, is_read_next);
            } else {
                self.step(&statement.step, is_read_next);
            }
        }
        self.origin = block.exit_origin;
        let exit = match block.exit.clone() {
            Exit::Goto(edge) => Exit::Goto(edge),
            Exit::Branch { test, then, otherwise } => {
                let test = test.map_places(|place| self.location(place));
                Exit::Branch {
                    test: counter.map_or_else(|| self.test(test), Test::CountDown),
                    then,
                    otherwise,
                }
            }
            Exit::Table { offset, edges } => {
                self.copy(A, offset.map(|place| self.location(place)));
                Exit::Table { offset: ACC, edges }
            }
            Exit::Return(results) => Exit::Return(results),
            Exit::TailCall { callee, arguments } => {
                Exit::TailCall { callee: self.callee(callee), arguments }
            }
            Exit::Halt(result) => Exit::Halt(result),
        };
        Block { statements: std::mem::take(&mut self.statements), exit, exit_origin: self.origin }
    }

    /// The place that the block's last statement decrements and its exit tests, if one instruction
    /// can do both.
    fn counter(&self, block: &Block<Ertl>) -> Option<Location> {
        let Exit::Branch { test: Test::NonZero(Operand::Place(tested)), .. } = block.exit else {
            return None;
        };
        let Step::Do(Operation::Op1 { op: Op1::Decrement, to, from }) =
            block.statements.last()?.step
        else {
            return None;
        };
        let counter = self.location(to);
        let is_spilled =
            matches!(counter, Location::Slot(slot) if slot >= self.room.first_spilled_slot());
        // A register need not read as it was written: a port gives its pins.
        let is_register = matches!(counter, Location::Cell(Cell { address: 0x80.., .. }));
        let is_update = to == tested && self.location(from.place()?) == counter;
        (is_update && !is_spilled && !is_register).then_some(counter)
    }

    fn callee(&self, callee: Callee<Place>) -> Callee<Location> {
        callee.map(|operand| operand.map(|place| self.location(place)))
    }

    /// Reads a volatile byte into the accumulator, so that no fetch stands between it and its use.
    fn step_through_accumulator(&mut self, step: &Step<Ertl>, is_read_next: bool) {
        match *step {
            Step::Do(Operation::Move { to, from: Operand::Place(from) })
                if self.location(from).is_volatile()
                    && matches!(self.location(to), Location::R(_)) =>
            {
                self.copy(A, Operand::Place(self.location(from)));
                self.copy(self.location(to), ACC);
            }
            _ => self.step(step, is_read_next),
        }
    }

    fn step(&mut self, step: &Step<Ertl>, is_read_next: bool) {
        match *step {
            Step::Cost(label) => self.push(Step::Cost(label)),
            // The cost of a counted loop is read from this very instruction.
            Step::Do(Operation::Move { to, from: Operand::Constant(rounds) })
                if self.counters.contains(&to) =>
            {
                self.raw(Operation::Move {
                    to: self.location(to),
                    from: Operand::Constant(rounds),
                });
            }
            Step::Do(operation) => {
                self.operation(operation.map_places(|place| self.location(place)), is_read_next);
            }
            Step::Call { callee, arguments, results } => {
                self.push(Step::Call { callee: self.callee(callee), arguments, results });
                self.contents.clear();
            }
            Step::Extension(extension) => self.move_frame_pointer(extension),
            Step::JumpIf { .. } => unreachable!("a graph branches only at its exits"),
        }
    }

    fn move_frame_pointer(&mut self, extension: Extension) {
        let size = self.problem.unit.header.frame_size as u16;
        let change = if extension == Extension::NewFrame { size.wrapping_neg() } else { size };
        let bytes = Fixed::number(change).bytes().into_iter().zip([Op2::Add, Op2::AddWithCarry]);
        for (position, (right, op)) in (0..self.room.spill_space.address_bytes()).zip(bytes) {
            let pointer = Location::FramePointer(position);
            self.arithmetic(op, Operand::Place(pointer), right);
            self.copy(pointer, ACC);
        }
    }

    fn operation(&mut self, operation: Operation<Location>, is_read_next: bool) {
        match operation {
            Operation::Move { to, from } => self.copy(to, from),
            Operation::Op1 { op: Op1::Increment | Op1::Decrement, to, from }
                if from == Operand::Place(to) && !self.holds(A, from) =>
            {
                self.raw(operation);
            }
            Operation::Op1 { op, to, from } => {
                self.copy(A, from);
                self.raw(Operation::Op1 { op, to: A, from: ACC });
                self.copy(to, ACC);
            }
            Operation::Op2 { op, to, left, right } => {
                let may_stay = op.is_bitwise() && (!is_read_next || to.is_volatile());
                if !(may_stay && self.bitwise_in_place(op, to, left, right)) {
                    self.arithmetic(op, left, right);
                    self.copy(to, ACC);
                }
            }
            Operation::OpAccs { op, to, left, right } => self.op_accs(op, to, left, right),
            Operation::Address { to, from, plus } => self.address(to, from, plus),
            Operation::CarryFromBit { from, bit } if self.has_own_bits(from, bit) => {
                self.raw(operation);
            }
            Operation::CarryFromBit { from, bit } => {
                self.copy(A, from);
                self.raw(Operation::CarryFromBit { from: ACC, bit });
            }
            Operation::Load { to, mut from } => {
                if let Reach::Code { index } = &mut from.reach {
                    self.copy(A, std::mem::replace(index, ACC));
                }
                self.raw(Operation::Load { to: A, from });
                self.copy(to, ACC);
            }
            Operation::Store { to, from }
                if to.reach == Reach::Internal && from.place().is_none() =>
            {
                self.raw(operation);
            }
            Operation::Store { to, from } => {
                self.copy(A, from);
                self.raw(Operation::Store { to, from: ACC });
            }
            Operation::Push(from) if from.place().is_none() || self.holds(A, from) => {
                self.copy(A, from);
                self.raw(Operation::Push(ACC));
            }
            Operation::Pop(to) if is_read_next => {
                self.raw(Operation::Pop(A));
                self.copy(to, ACC);
            }
            Operation::Push(_)
            | Operation::Pop(_)
            | Operation::Exchange(_)
            | Operation::Op2Load { .. }
            | Operation::Pad { .. }
            | Operation::SetCarry(_)
            | Operation::ComplementCarry
            | Operation::Flag(..) => self.raw(operation),
        }
    }

    /// Whether an instruction can name the bit where it stands.
    fn has_own_bits(&self, byte: Byte, bit: u8) -> bool {
        matches!(byte, Operand::Place(Location::Cell(cell)) if cell.bit_address(bit).is_some())
    }

    /// Leaves the result in the accumulator.
    fn arithmetic(&mut self, op: Op2, mut left: Byte, mut right: Byte) {
        let is_better_first = self.holds(A, right) || right == Operand::ZERO;
        if op.commutes() && is_better_first && !self.holds(A, left) {
            std::mem::swap(&mut left, &mut right);
        }
        // A byte minus itself is the same for any byte. But a place is read, since it counts as live.
        if left != right || op != Op2::Subtract || left.place().is_some() {
            self.copy(A, left);
        }
        let right = if left == right && (left.place().is_some() || op == Op2::Subtract) {
            ACC
        } else {
            right
        };
        self.raw(Operation::Op2 { op, to: A, left: ACC, right });
    }

    /// Uses the form that changes a byte of RAM where it stands, if it applies and is shorter.
    fn bitwise_in_place(&mut self, op: Op2, to: Location, left: Byte, right: Byte) -> bool {
        let target = Operand::Place(to);
        let mut other = if left == target { right } else { left };
        if (left != target && right != target) || self.holds(A, target) {
            return false;
        }
        if other.place().is_some() {
            self.copy(A, std::mem::replace(&mut other, ACC));
        }
        self.raw(Operation::Op2 { op, to, left: target, right: other });
        true
    }

    fn op_accs(&mut self, op: OpAccs, [low, high]: [Location; 2], mut left: Byte, mut right: Byte) {
        let is_reversed = (self.holds(A, right) || self.holds(B, left)) && !self.holds(A, left);
        if op == OpAccs::Multiply && is_reversed {
            std::mem::swap(&mut left, &mut right);
        }
        if left == Operand::Place(B) {
            self.copy(A, left);
            left = ACC;
        }
        match right {
            Operand::Constant(_) if !self.holds(B, right) => {
                self.raw(Operation::Move { to: B, from: right });
            }
            _ => self.copy(B, right),
        }
        self.copy(A, left);
        self.raw(Operation::OpAccs { op, to: [A, B], left: ACC, right: Operand::Place(B) });
        self.copy(high, Operand::Place(B));
        self.copy(low, ACC);
    }

    fn address(&mut self, to: [Location; 2], from: [Byte; 2], plus: Fixed) {
        let [low, high] = plus.bytes();
        match (to, plus) {
            (DPTR, _) if from == [Operand::ZERO; 2] => {
                if !(self.holds(to[0], low) && self.holds(to[1], high)) {
                    self.raw(Operation::Address { to, from, plus });
                    self.contents.extend(to.into_iter().zip([low, high].map(Content::Known)));
                }
            }
            (DPTR, Fixed { base: None, offset: steps @ 1..=MOST_STEPS })
                if self.holds(to[0], from[0]) && self.holds(to[1], from[1]) =>
            {
                let from = DPTR.map(Operand::Place);
                let plus = Fixed::number(1);
                for _ in 0..steps {
                    self.raw(Operation::Address { to, from, plus });
                }
            }
            _ => {
                let overwrites_operand = from[1].place().is_some_and(|it| it.overlaps(to[0]));
                self.arithmetic(Op2::Add, from[0], low);
                if overwrites_operand {
                    self.raw(Operation::Push(ACC));
                } else {
                    self.copy(to[0], ACC);
                }
                self.arithmetic(Op2::AddWithCarry, from[1], high);
                self.copy(to[1], ACC);
                if overwrites_operand {
                    self.raw(Operation::Pop(to[0]));
                }
            }
        }
    }

    fn test(&mut self, test: Test<Location>) -> Test<Location> {
        match test {
            Test::NonZero(byte) => {
                self.copy(A, byte);
                Test::NonZero(ACC)
            }
            Test::Bit(byte, bit) if self.has_own_bits(byte, bit) => test,
            Test::Bit(byte, bit) => {
                self.copy(A, byte);
                Test::Bit(ACC, bit)
            }
            Test::Differ(left, right) => {
                let is_reversed =
                    left.place().is_none() || (right.place().is_some() && self.holds(A, right));
                let (left, right) = if is_reversed { (right, left) } else { (left, right) };
                let is_register = matches!(left, Operand::Place(Location::R(_)));
                if is_register && right.place().is_none() && !self.holds(A, left) {
                    return Test::Differ(left, right);
                }
                self.copy(A, left);
                Test::Differ(ACC, right)
            }
            Test::Carry | Test::Flag(_) | Test::TakeFlag(_) | Test::CountDown(_) => test,
        }
    }

    /// Changes the accumulator only if that is the target, or to store a zero.
    fn copy(&mut self, to: Location, mut from: Byte) {
        if self.holds(to, from) {
            return;
        }
        // A register's write is one instruction, since it may have to come in a timed window.
        let is_register = matches!(to, Location::Cell(Cell { address: 0x80.., .. }));
        if from == Operand::ZERO && !is_register && !matches!(to, A | Location::R(_)) {
            self.copy(A, from);
        }
        if self.holds(A, from) {
            from = ACC;
        }
        self.raw(Operation::Move { to, from });
    }

    fn holds(&mut self, location: Location, byte: Byte) -> bool {
        self.content(Operand::Place(location)) == self.content(byte)
    }

    fn content(&mut self, byte: Byte) -> Content {
        let Operand::Place(location) = byte else { return Content::Known(byte) };
        self.unknowns += 1;
        let unknown = Content::Unknown(self.unknowns);
        if location.is_volatile() {
            unknown
        } else {
            *self.contents.entry(location).or_insert(unknown)
        }
    }

    /// Emits one instruction.
    fn raw(&mut self, operation: Operation<Location>) {
        let moved = match operation {
            Operation::Move { to, from } => Some((to, self.content(from))),
            _ => None,
        };
        for &written in operation.writes() {
            self.contents.remove(&written.without_volatile());
        }
        self.contents.extend(moved);
        if let Operation::Store { to, .. } = operation
            && to.may_reach_cells()
        {
            self.contents.retain(|location, _| !matches!(location, Location::Cell(_)));
        }
        if matches!(operation.access(), Some(Access { reach: Reach::Tagged(_), .. })) {
            self.contents.remove(&Location::R(0));
        }
        self.push(Step::Do(operation));
    }

    fn push(&mut self, step: Step<Ltl>) {
        self.statements.push(Statement { step, origin: self.origin });
    }
}
