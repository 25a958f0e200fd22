//! What RTL's operations and tests do.

use lockstep_joint::rtl;
use lockstep_joint::syntax::{self, Base, Fixed, FlagOp, Op1, Op2, OpAccs, Operand};
use lockstep_joint::syntax::{Operation, Reach, Test};
use lockstep_logic::{Bits, Byte, Circuit, Wire, byte, bytes_of, constant, resize};

use super::Rtl;
use crate::check::effects::{Access, Space};
use crate::check::place::Place;
use crate::check::world::{Outcome, Role, World};

type Source = Operand<rtl::Place>;

impl Rtl<'_> {
    pub(super) fn read(&self, world: &mut World, operand: Source) -> Byte {
        match operand {
            Operand::Place(rtl::Place::Pseudo(pseudo)) => world.get(Place::Pseudo(pseudo)),
            Operand::Place(rtl::Place::Cell(cell)) => {
                self.load(world, Access::direct(cell.address, cell.volatile))
            }
            Operand::Constant(number) => byte(number),
            Operand::Low(fixed) => bytes_of(&self.resolve(world, fixed))[0],
            Operand::High(fixed) => bytes_of(&self.resolve(world, fixed))[1],
        }
    }

    pub(super) fn write(&self, world: &mut World, place: rtl::Place, value: Byte) {
        match place {
            rtl::Place::Pseudo(pseudo) => world.set(Place::Pseudo(pseudo), value),
            rtl::Place::Cell(cell) => {
                let stored = self.store(world, Access::direct(cell.address, cell.volatile), value);
                stored.expect("a cell is not in code memory");
            }
        }
    }

    /// Start-up clears RAM in one run, with the slots that lie in it. What RTL has there is lost.
    fn is_lost(&self, access: Access) -> bool {
        let is_start_up =
            self.role == Role::Upper && self.id == self.program.rtl.entry && !access.volatile;
        is_start_up && self.program.contracts[self.id].home_at(access).is_some()
    }

    fn load(&self, world: &mut World, access: Access) -> Byte {
        if self.is_lost(access) { world.circuit().unknown() } else { world.load(self.role, access) }
    }

    fn store(&self, world: &mut World, access: Access, value: Byte) -> Outcome<()> {
        if self.is_lost(access) { Ok(()) } else { world.store(self.role, access, value, 0xff) }
    }

    fn resolve(&self, world: &mut World, fixed: Fixed) -> Bits {
        let base = match fixed.base {
            None => constant(0, 16),
            Some(Base::Frame) => self.program.frame_address(self.id, world, 0),
            Some(base) => self.program.base_address(base, world),
        };
        world.circuit().plus(&base, fixed.offset.into())
    }

    fn sum(&self, world: &mut World, pointer: [Source; 2], plus: Fixed) -> Bits {
        let (pointer, plus) = (self.read_all(world, &pointer), self.resolve(world, plus));
        world.circuit().add(pointer.as_flattened(), &plus, Wire::FALSE).0
    }

    fn locate(&self, world: &mut World, access: syntax::Access<rtl::Place>) -> Outcome<Access> {
        let mut address = self.sum(world, access.pointer, access.plus);
        let space = match access.reach {
            Reach::Internal => Space::Internal,
            Reach::External => Space::External,
            Reach::Stream { starts } => {
                if !starts {
                    address = world.word(2, Place::Stream);
                }
                let next = world.circuit().plus(&address, 1);
                world.set_word(&next, Place::Stream);
                Space::External
            }
            Reach::Code { index } => {
                let index = resize(&self.read(world, index), false, 16);
                address = world.circuit().add(&address, &index, Wire::FALSE).0;
                Space::Code
            }
            Reach::Tagged(tag) => {
                let tag = self.read(world, tag);
                world.space_of(self.role, tag)?
            }
        };
        Ok(Access::new(world.circuit(), space, &address, access.volatile))
    }

    /// The byte, if it is one of the frame that mid does not know of.
    fn saved(&self, access: syntax::Access<rtl::Place>) -> Option<Place> {
        let Fixed { base: Some(Base::Frame), offset } = access.plus else { return None };
        let is_saved = self.role == Role::Lower
            && access
                == syntax::Access::in_frame(self.program.linked.layout.ram.spill_space, offset)
            && (self.program.selected(self.id).frame_size..self.unit.header.frame_size)
                .contains(&offset.into());
        is_saved.then_some(Place::Saved(offset))
    }

    fn load_through(&self, world: &mut World, from: syntax::Access<rtl::Place>) -> Outcome<Byte> {
        if let Some(place) = self.saved(from) {
            return Ok(world.get(place));
        }
        let access = self.locate(world, from)?;
        let powers = Some(Base::Named(lockstep_mid::Base::PowersOfTwo));
        if self.role == Role::Upper || from.plus.base != powers || access.space != Space::Code {
            return Ok(self.load(world, access));
        }
        // Mid has no such table, so here its contents matter.
        let start = self.program.linked.layout.bases[&from.plus.base.expect("it is the table")];
        let (mut value, mut hits) = (Bits::from_slice(&byte(0)), Vec::new());
        for address in (0..8).map(|index| start.wrapping_add(index)) {
            let hit = world.circuit().equal(&access.address.bits, &constant(address.into(), 16));
            value =
                world.circuit().select(hit, &byte(self.program.code_byte(address.into())), &value);
            hits.push(hit);
        }
        let is_within = world.circuit().any(hits);
        world.require(self.role, is_within, "it reads past the powers of two")?;
        Ok(bytes_of(&value)[0])
    }

    pub(super) fn operation(
        &mut self,
        world: &mut World,
        operation: Operation<rtl::Place>,
    ) -> Outcome<()> {
        match operation {
            Operation::Move { to, from } => {
                let value = self.read(world, from);
                self.write(world, to, value);
            }
            Operation::Op1 { op, to, from } => {
                let operand = self.read(world, from);
                let result = op1(world, op, operand);
                self.write(world, to, result);
                self.join_if(world, matches!(op, Op1::Increment | Op1::Decrement), to, from);
            }
            Operation::Op2 { op, to, left, right } => {
                let operands = [left, right].map(|it| self.read(world, it));
                let result = op2(world, op, operands);
                self.write(world, to, result);
                self.join_if(world, op.is_bitwise(), to, left);
            }
            Operation::OpAccs { op, to, left, right } => {
                let [left, right] = [left, right].map(|it| self.read(world, it));
                let results = if op == OpAccs::Multiply {
                    world.circuit().product(left, right)
                } else {
                    let is_not_zero = world.circuit().any(right);
                    world.require(self.role, is_not_zero, "it divides by zero")?;
                    <[Bits; 2]>::from(world.circuit().divide(&left, &right)).concat().into()
                };
                self.write_pair(world, to, &results);
                set_carry(world, Wire::FALSE);
            }
            Operation::Address { to, from, plus } => {
                let sum = self.sum(world, from, plus);
                self.write_pair(world, to, &sum);
            }
            Operation::SetCarry(carry) => set_carry(world, Wire::of(carry)),
            Operation::ComplementCarry => {
                let carry = carry(world);
                set_carry(world, !carry);
            }
            Operation::CarryFromBit { from, bit } => {
                let value = self.read(world, from);
                set_carry(world, value[usize::from(bit)]);
            }
            Operation::Flag(op, flag) => self.flag(world, op, flag)?,
            Operation::Load { to, from } => {
                let value = self.load_through(world, from)?;
                self.write(world, to, value);
            }
            Operation::Store { to, from } => {
                let value = self.read(world, from);
                match self.saved(to) {
                    Some(place) => world.set(place, value),
                    None => self.locate(world, to).and_then(|to| self.store(world, to, value))?,
                }
            }
            Operation::Push(from) => {
                let value = self.read(world, from);
                world.set(Place::Pushed(self.depth), value);
                self.depth =
                    self.depth.checked_add(1).ok_or_else(|| world.fail("the stack overflows"))?;
            }
            Operation::Pop(to) => {
                self.depth =
                    self.depth.checked_sub(1).ok_or_else(|| world.fail("the stack is empty"))?;
                let value = world.get(Place::Pushed(self.depth));
                world.bytes.remove(&Place::Pushed(self.depth));
                self.write(world, to, value);
            }
            Operation::Pad { .. } => {}
            Operation::Exchange(_) | Operation::Op2Load { .. } => unreachable!("RTL has none"),
        }
        Ok(())
    }

    fn write_pair(&self, world: &mut World, to: [rtl::Place; 2], word: &[Wire]) {
        to.into_iter().zip(bytes_of(word)).for_each(|(to, &byte)| self.write(world, to, byte));
    }

    /// An update of a volatile byte is one instruction, if the machine `has_one`.
    fn join_if(&self, world: &mut World, has_one: bool, to: rtl::Place, from: Source) {
        if has_one && to.is_volatile() && from == Operand::Place(to) {
            world.join(self.role);
        }
    }

    fn flag(&self, world: &mut World, op: FlagOp, flag: syntax::Flag) -> Outcome<()> {
        let load = |world: &mut World| world.load_bit(self.role, flag.address, flag.volatile);
        let value = match op {
            FlagOp::Load => {
                let value = load(world);
                set_carry(world, value);
                return Ok(());
            }
            FlagOp::Store => carry(world),
            FlagOp::Set(value) => Wire::of(value),
            FlagOp::Toggle => !load(world),
        };
        world.store_bit(self.role, flag.address, flag.volatile, value)?;
        if op == FlagOp::Toggle && flag.volatile {
            world.join(self.role);
        }
        Ok(())
    }

    pub(super) fn test(&mut self, world: &mut World, test: Test<rtl::Place>) -> Outcome<bool> {
        let condition = match test {
            Test::NonZero(operand) => {
                let value = self.read(world, operand);
                world.circuit().any(value)
            }
            Test::Carry => carry(world),
            Test::Bit(operand, bit) => self.read(world, operand)[usize::from(bit)],
            Test::Flag(flag) | Test::TakeFlag(flag) => {
                world.load_bit(self.role, flag.address, flag.volatile)
            }
            Test::Differ(left, right) => {
                let [left, right] = [left, right].map(|it| self.read(world, it));
                !world.circuit().equal(&left, &right)
            }
            Test::CountDown(counter) => {
                let count = self.count_down(world, counter);
                world.circuit().any(count)
            }
        };
        let holds = world.decide(self.role, condition)?;
        if let Test::TakeFlag(flag) = test
            && holds
        {
            self.flag(world, FlagOp::Set(false), flag)?;
            if flag.volatile {
                world.join(self.role);
            }
            self.has_taken_flag = true;
        }
        Ok(holds)
    }

    fn count_down(&self, world: &mut World, counter: rtl::Place) -> Byte {
        let old = self.read(world, Operand::Place(counter));
        let count = op1(world, Op1::Decrement, old);
        self.write(world, counter, count);
        self.join_if(world, true, counter, Operand::Place(counter));
        count
    }
}

fn carry(world: &mut World) -> Wire {
    world.get(Place::Carry)[0]
}

fn set_carry(world: &mut World, carry: Wire) {
    world.set(Place::Carry, [carry; 8]);
}

fn op1(world: &mut World, op: Op1, mut value: Byte) -> Byte {
    match op {
        Op1::Complement => value = value.map(|bit| !bit),
        Op1::Increment => value = bytes_of(&world.circuit().plus(&value, 1))[0],
        Op1::Decrement => value = bytes_of(&world.circuit().plus(&value, 0xff))[0],
        Op1::RotateLeft => value.rotate_right(1),
        Op1::RotateRight => value.rotate_left(1),
        Op1::Swap => value.rotate_left(4),
        Op1::ShiftLeft => {
            let leaving = std::mem::replace(&mut value[7], carry(world));
            value.rotate_right(1);
            set_carry(world, leaving);
        }
        Op1::ShiftRight => {
            let leaving = std::mem::replace(&mut value[0], carry(world));
            value.rotate_left(1);
            set_carry(world, leaving);
        }
    }
    value
}

fn op2(world: &mut World, op: Op2, [left, right]: [Byte; 2]) -> Byte {
    let entering =
        if matches!(op, Op2::AddWithCarry | Op2::Subtract) { carry(world) } else { Wire::FALSE };
    let circuit = world.circuit();
    let (result, leaving) = match op {
        Op2::And => return bytes_of(&circuit.bitwise(&left, &right, Circuit::and))[0],
        Op2::Or => return bytes_of(&circuit.bitwise(&left, &right, Circuit::or))[0],
        Op2::Xor => return bytes_of(&circuit.bitwise(&left, &right, Circuit::xor))[0],
        Op2::Add | Op2::AddWithCarry => circuit.add(&left, &right, entering),
        Op2::Subtract => circuit.subtract(&left, &right, entering),
    };
    set_carry(world, leaving);
    bytes_of(&result)[0]
}
