//! Mid, on unknown values. Each value is taken to lie in its range.

use lockstep_joint::syntax::UnitId;
use lockstep_logic::{Bits, Byte, Wire, as_number, bytes_of, constant, resize};
use lockstep_mid::analysis::ByteMask;
use lockstep_mid::{self as mid, Base, BlockId, Callee, Condition, Def, Exit, Function};
use lockstep_mid::{InstKind, Op, Reach, Value};
use lockstep_source::layout::Home;
use lockstep_source::{self as source, BinaryOp, Comparison, FuncId};

use super::effects::{Access, Space};
use super::place::Place;
use super::side::{Position, Stop, Target, Upper};
use super::world::{Outcome, Role, World};
use crate::program::{Program, Selected};

const ROLE: Role = Role::Upper;

pub struct Mid<'a> {
    program: &'a Program<'a>,
    unit: UnitId,
    selected: &'a Selected<'a>,
    function: &'a Function,
    block: BlockId,
    index: usize,
}

/// Where an access goes.
struct Pointer {
    /// None for a bit.
    space: Option<Space>,
    address: Bits,
    /// The address is the same on every run.
    is_fixed: bool,
    volatile: bool,
}

impl<'a> Mid<'a> {
    pub fn new(program: &'a Program, unit: UnitId, at: Position, world: &mut World) -> Self {
        let selected = program.selected(unit);
        let function = selected.function;
        let mut mid = Self { program, unit, selected, function, block: function.entry, index: 0 };
        match at {
            Position::Statement { block, index, .. } => {
                (mid.block, mid.index) = (block, index as _)
            }
            _ => mid.receive(world, function.parameters(), &selected.parameters, Place::Argument),
        }
        mid
    }

    fn get(&self, world: &mut World, value: Value) -> Bits {
        let width = 8 * usize::from(self.function.width(value));
        match self.function.def(value) {
            Def::Const(bits) => constant(bits, width),
            Def::Address(base, offset) => self.address(world, base, offset),
            _ => {
                if let Some((left, right)) = self.selected.absorbed[value] {
                    let [left, right] = [left, right].map(|it| self.get(world, it));
                    let sum = world.circuit().add(&left, &right, Wire::FALSE).0;
                    self.set(world, value, &sum);
                }
                let shape = self.function.shape(value);
                let own = world.word(shape.bytes, |byte| Place::Value(value, byte));
                let (start, extent) = self.function.range(value).start_and_extent();
                if extent < u64::MAX >> (64 - own.len()) {
                    let circuit = world.circuit();
                    let distance = circuit.plus(&own, start.wrapping_neg());
                    let extent = constant(extent, own.len());
                    let is_within = circuit.compare(Comparison::Le, false, &distance, &extent);
                    world.solver.assume(is_within);
                }
                resize(&own, shape.signed, width)
            }
        }
    }

    /// The bytes that the value's range implies are not kept.
    fn set(&self, world: &mut World, value: Value, word: &[Wire]) {
        let own = 8 * usize::from(self.function.shape(value).bytes);
        world.set_word(&resize(word, false, own), |byte| Place::Value(value, byte));
    }

    fn address(&self, world: &mut World, base: Base, offset: u16) -> Bits {
        let layout = &self.program.linked.layout;
        let home = match base {
            Base::Symbol(symbol) => layout.source.homes.get(&symbol),
            Base::Image(_) | Base::PowersOfTwo => None,
        };
        let fixed = match home {
            Some(&Home::Frame(start)) => self.program.frame_address(self.unit, world, start),
            Some(&Home::Fixed(_, address)) => constant(address.into(), 16),
            None => self.program.base_address(lockstep_joint::syntax::Base::Named(base), world),
        };
        world.circuit().plus(&fixed, offset.into())
    }

    /// The bytes of the values that their masks name.
    fn pass(&self, world: &mut World, values: &[Value], masks: &[ByteMask]) -> Vec<Byte> {
        let mut passed = Vec::new();
        for (&value, mask) in values.iter().zip(masks.iter().chain(std::iter::repeat(&0xff))) {
            let word = self.get(world, value);
            let bytes = bytes_of(&word).iter().enumerate();
            passed.extend(bytes.filter(|(byte, _)| mask >> byte & 1 == 1).map(|(_, &byte)| byte));
        }
        passed
    }

    /// A byte that no mask names is not handed over, so it may be anything.
    fn receive(
        &self,
        world: &mut World,
        values: &[Value],
        masks: &[ByteMask],
        from: fn(u16) -> Place,
    ) {
        let mut position = 0;
        for (&value, mask) in values.iter().zip(masks.iter().chain(std::iter::repeat(&0xff))) {
            let mut word = Bits::new();
            for byte in 0..self.function.width(value) {
                if mask >> byte & 1 == 1 {
                    word.extend(world.get(from(position)));
                    position += 1;
                } else {
                    word.extend(world.circuit().unknown());
                }
            }
            self.set(world, value, &word);
        }
    }

    /// The masks of the parameters and of the results. Without any, all bytes are handed over.
    fn masks(&self, callee: Callee) -> [&'a [ByteMask]; 2] {
        let Callee::Direct(id) = callee else { return [&[]; 2] };
        let selected = self.program.selected(self.unit_of(id));
        [&selected.parameters, &selected.results]
    }

    fn unit_of(&self, function: FuncId) -> UnitId {
        self.program.units[&function]
    }

    fn holds(&self, world: &mut World, condition: Condition) -> Wire {
        let [left, right] = [condition.left, condition.right].map(|it| self.get(world, it));
        world.circuit().compare(condition.comparison, condition.signed, &left, &right)
    }

    fn compute(&self, world: &mut World, value: Value) -> Outcome<Bits> {
        Ok(match self.function.op(value) {
            Op::Unary(op, operand) => {
                let operand = self.get(world, operand);
                world.circuit().unary(op, &operand)
            }
            Op::Binary { op, signed, left, right } => {
                let [left, right] = [left, right].map(|it| self.get(world, it));
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                    let is_not_zero = world.circuit().any(right.iter().copied());
                    world.require(ROLE, is_not_zero, "it divides by zero")?;
                }
                world.circuit().binary(op, signed, &left, &right)
            }
            Op::Test(condition) => Bits::from_slice(&[self.holds(world, condition)]),
            Op::Resize { signed, operand } => {
                let width = 8 * usize::from(self.function.width(value));
                resize(&self.get(world, operand), signed, width)
            }
            Op::Concat { low, high } => [low, high].map(|it| self.get(world, it)).concat().into(),
        })
    }

    fn pointer(&self, world: &mut World, access: mid::Access) -> Outcome<Pointer> {
        let space = match access.reach {
            Reach::Known(source::Space::Bit) => None,
            Reach::Known(source::Space::Sfr) => Some(Space::Register),
            Reach::Known(source::Space::Data | source::Space::Idata) => Some(Space::Internal),
            Reach::Known(source::Space::Pdata | source::Space::Xdata) => Some(Space::External),
            Reach::Known(source::Space::Code) => Some(Space::Code),
            Reach::Tagged(tag) => {
                let tag = bytes_of(&self.get(world, tag))[0];
                Some(world.space_of(ROLE, tag)?)
            }
        };
        let address = self.get(world, access.address);
        let is_fixed = self.selected.function.is_fixed(access.address)
            && as_number(&address).is_some()
            && matches!(access.reach, Reach::Known(_));
        Ok(Pointer { space, address, is_fixed, volatile: access.volatile })
    }

    fn instruction(&self, world: &mut World, inst: &InstKind) -> Outcome<Option<Stop>> {
        match *inst {
            InstKind::Compute(value) => {
                let word = self.compute(world, value)?;
                self.set(world, value, &word);
            }
            InstKind::Load(value, from) => {
                let from = self.pointer(world, from)?;
                let bytes = (0..self.function.width(value)).map(|it| from.load(world, it.into()));
                let bytes = bytes.collect::<Outcome<Vec<_>>>()?;
                self.set(world, value, bytes.as_flattened());
            }
            InstKind::Store(to, value) => {
                let (to, word) = (self.pointer(world, to)?, self.get(world, value));
                for (offset, &byte) in (0..).zip(bytes_of(&word)) {
                    to.store(world, offset, byte)?;
                }
            }
            InstKind::Modify { to, op, operand } => {
                let (to, operand) = (self.pointer(world, to)?, self.get(world, operand));
                let old = to.load(world, 0)?;
                let new = world.circuit().binary(op, false, &old, &operand);
                to.store(world, 0, bytes_of(&new)[0])?;
                if to.is_direct() {
                    world.join(ROLE);
                }
            }
            InstKind::Copy { to, from, size } => {
                let (to, from) = (self.pointer(world, to)?, self.pointer(world, from)?);
                to.set_apart(world, &from, size);
                for offset in 0..size {
                    let byte = from.load(world, offset)?;
                    to.store(world, offset, byte)?;
                }
            }
            InstKind::Clear { to, size } => {
                let to = self.pointer(world, to)?;
                (0..size)
                    .try_for_each(|offset| to.store(world, offset, lockstep_logic::byte(0)))?;
            }
            InstKind::Call { callee, ref arguments, ref results } => {
                return self.call(world, callee, arguments, results);
            }
            InstKind::Cost(label) => return Ok(Some(Stop::Label(label))),
            InstKind::Pad(_) => {}
        }
        Ok(None)
    }

    fn call(
        &self,
        world: &mut World,
        callee: Callee,
        arguments: &[Value],
        results: &[Value],
    ) -> Outcome<Option<Stop>> {
        let arguments = self.pass(world, arguments, self.masks(callee)[0]);
        let target = match callee {
            Callee::Direct(id) => Target::Unit(self.unit_of(id)),
            Callee::Indirect(pointer, set) => {
                let pointer = self.get(world, pointer);
                self.program.pointer_target(world, ROLE, &pointer[..16], set)?
            }
            Callee::Assembly(id) => Target::Assembly(id),
            Callee::External(external) => {
                let bytes = world.external(ROLE, external, &arguments)?;
                results.iter().for_each(|&value| self.set(world, value, bytes.as_flattened()));
                return Ok(None);
            }
        };
        Ok(Some(Stop::Call(target, arguments)))
    }

    fn exit(&mut self, world: &mut World, exit: &Exit) -> Outcome<Option<Stop>> {
        self.block = match *exit {
            Exit::Jump(target, ref arguments) => {
                let words = Vec::from_iter(arguments.iter().map(|&it| self.get(world, it)));
                for (&parameter, word) in self.function.blocks[target].parameters.iter().zip(words)
                {
                    self.set(world, parameter, &word);
                }
                target
            }
            Exit::Branch { condition, then, otherwise } => {
                let condition = self.holds(world, condition);
                if world.decide(ROLE, condition)? { then } else { otherwise }
            }
            Exit::Return(ref values) => {
                return Ok(Some(Stop::Return(self.pass(world, values, &self.selected.results))));
            }
            Exit::Halt(result) => return Ok(Some(Stop::Halt(self.pass(world, &[result], &[])))),
        };
        self.index = 0;
        Ok(None)
    }
}

impl Upper for Mid<'_> {
    fn run(&mut self, world: &mut World) -> Outcome<Stop> {
        loop {
            world.step()?;
            let block = &self.function.blocks[self.block];
            let inst = block.insts.get(self.index);
            world.origin = inst.map_or(block.exit_origin, |inst| inst.origin);
            self.index += 1;
            let stop = match inst {
                Some(inst) => self.instruction(world, &inst.kind)?,
                None => self.exit(world, &block.exit)?,
            };
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    fn resume(&mut self, world: &mut World) {
        let call = &self.function.blocks[self.block].insts[self.index - 1];
        if let InstKind::Call { callee, results, .. } = &call.kind {
            self.receive(world, results, self.masks(*callee)[1], Place::Result);
        }
    }

    fn position(&self) -> Option<Position> {
        Some(Position::Statement { block: self.block, index: self.index as u32, depth: 0 })
    }

    fn leads_block(&self) -> bool {
        let before = &self.function.blocks[self.block].insts[..self.index];
        self.block != self.function.entry && before.iter().all(|it| self.function.is_free(&it.kind))
    }

    fn catch_up(&mut self, world: &mut World) -> Outcome<bool> {
        while let Some(inst) = self.function.blocks[self.block].insts.get(self.index) {
            match inst.kind {
                InstKind::Cost(_) => return Ok(false),
                InstKind::Compute(_) | InstKind::Store(..) => {
                    self.instruction(world, &inst.kind)?
                }
                _ => break,
            };
            self.index += 1;
            if let InstKind::Store(..) = inst.kind {
                break;
            }
        }
        Ok(true)
    }
}

impl Pointer {
    fn bit(&self, world: &mut World) -> Outcome<u8> {
        let address = as_number(&self.address).map(|it| it as u8);
        address.ok_or_else(|| world.give_up("a bit has no constant address"))
    }

    fn at(&self, world: &mut World, space: Space, offset: u16) -> Access {
        let address = world.circuit().plus(&self.address, offset.into());
        Access::new(world.circuit(), space, &address, self.volatile)
    }

    fn load(&self, world: &mut World, offset: u16) -> Outcome<Byte> {
        let Some(space) = self.space else {
            let (address, mut byte) = (self.bit(world)?, lockstep_logic::byte(0));
            byte[0] = world.load_bit(ROLE, address, self.volatile);
            return Ok(byte);
        };
        let access = self.at(world, space, offset);
        Ok(world.load(ROLE, access))
    }

    fn store(&self, world: &mut World, offset: u16, byte: Byte) -> Outcome<()> {
        let Some(space) = self.space else {
            let is_bit = !world.circuit().any(byte[1..].iter().copied());
            world.require(ROLE, is_bit, "it stores more than a bit")?;
            let address = self.bit(world)?;
            return world.store_bit(ROLE, address, self.volatile, byte[0]);
        };
        let access = self.at(world, space, offset);
        world.store(ROLE, access, byte, 0xff)
    }

    /// Whether one instruction can update the byte.
    fn is_direct(&self) -> bool {
        match self.space {
            None | Some(Space::Register) => true,
            Some(Space::Internal) => self.is_fixed && as_number(&self.address) < Some(0x80),
            Some(Space::External | Space::Code) => false,
        }
    }

    /// As in C, a block is not copied onto a part of itself.
    fn set_apart(&self, world: &mut World, from: &Self, size: u16) {
        if self.space == Some(Space::External) && from.space == self.space {
            let are_apart = world.circuit().set_apart(&self.address, &from.address, size);
            world.solver.assume(are_apart);
        }
    }
}
