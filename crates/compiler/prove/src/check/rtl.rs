//! RTL, on unknown values. It is the upper side for the image, and the lower side for mid.

mod operation;

use std::collections::VecDeque;

use lockstep_joint::rtl;
use lockstep_joint::syntax::{Callee, Edge, Exit, Operand, Step, TABLE_STRIDE, Unit, UnitId};
use lockstep_logic::{Byte, Wire};
use lockstep_mid::BlockId;
use lockstep_source::LabelId;

use super::effects::Access;
use super::meaning;
use super::place::{Home, Place};
use super::side::{Lower, Position, Stop, Target, Upper};
use super::world::{Outcome, Role, World};
use crate::program::Program;

type Operands = [Operand<rtl::Place>];

pub struct Rtl<'a> {
    program: &'a Program<'a>,
    id: UnitId,
    unit: &'a Unit<rtl::Rtl>,
    role: Role,
    block: BlockId,
    index: usize,
    /// How many bytes it has pushed.
    depth: u8,
    /// Those of the last edge that it has yet to cross.
    labels: VecDeque<LabelId>,
    /// Where the results of the last call go. A tail call has no places for them.
    results: Option<&'a [rtl::Place]>,
    has_taken_flag: bool,
}

impl<'a> Rtl<'a> {
    pub fn new(
        program: &'a Program,
        id: UnitId,
        role: Role,
        at: Position,
        world: &mut World,
    ) -> Self {
        let unit = &program.rtl.units[id];
        let (block, index, depth) = match at {
            Position::Statement { block, index, depth } => (block, index as usize, depth),
            _ => (unit.code.entry, 0, 0),
        };
        let labels = VecDeque::new();
        let results = Some(&[][..]);
        let rtl = Self {
            program,
            id,
            unit,
            role,
            block,
            index,
            depth,
            labels,
            results,
            has_taken_flag: false,
        };
        if at == Position::Entry {
            rtl.receive(world, &unit.parameters, Place::Argument);
        }
        rtl
    }

    fn receive(&self, world: &mut World, places: &[rtl::Place], from: fn(u16) -> Place) {
        for (position, &place) in (0..).zip(places) {
            let byte = world.get(from(position));
            self.write(world, place, byte);
        }
    }

    fn read_all(&self, world: &mut World, operands: &Operands) -> Vec<Byte> {
        operands.iter().map(|&operand| self.read(world, operand)).collect()
    }

    fn next_stop(&mut self, world: &mut World) -> Outcome<Stop> {
        loop {
            if let Some(label) = self.labels.pop_front() {
                return Ok(Stop::Label(label));
            }
            if self.results.is_none() {
                let count = self.program.contracts[self.id].results.len() as u16;
                return self.leave(world, |_, world| {
                    (0..count).map(|position| world.get(Place::Result(position))).collect()
                });
            }
            world.step()?;
            let block = &self.unit.code.blocks[self.block];
            let statement = block.statements.get(self.index);
            if self.role == Role::Upper {
                world.origin = statement.map_or(block.exit_origin, |it| it.origin);
            }
            self.index += 1;
            let stop = match statement.map(|statement| &statement.step) {
                Some(Step::Cost(label)) => Some(Stop::Label(*label)),
                Some(Step::Do(operation)) => self.operation(world, *operation).map(|()| None)?,
                Some(Step::Call { callee, arguments, results }) => {
                    self.call(world, *callee, arguments, Some(results))?
                }
                Some(Step::JumpIf { .. }) => unreachable!("a graph branches only at its exits"),
                Some(Step::Extension(extension)) => match *extension {},
                None => self.exit(world, &block.exit)?,
            };
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    fn call(
        &mut self,
        world: &mut World,
        callee: Callee<rtl::Place>,
        arguments: &Operands,
        results: Option<&'a [rtl::Place]>,
    ) -> Outcome<Option<Stop>> {
        self.results = results;
        if results.is_none() && self.depth > 0 {
            return Err(world.fail("it leaves bytes on the stack"));
        }
        let arguments = self.read_all(world, arguments);
        let bytes = match callee {
            Callee::External(external) => world.external(self.role, external, &arguments)?,
            Callee::Direct(unit) => {
                match self.program.routine(unit).filter(|_| self.role == Role::Lower) {
                    Some(routine) => meaning::apply(world, self.role, routine, &arguments)?,
                    None => return Ok(Some(Stop::Call(Target::Unit(unit), arguments))),
                }
            }
            Callee::Indirect(pointer, set) => {
                let pointer = self.read_all(world, &pointer);
                let target =
                    self.program.pointer_target(world, self.role, pointer.as_flattened(), set)?;
                return Ok(Some(Stop::Call(target, arguments)));
            }
            // It has no place in the image at which the two sides could meet.
            Callee::Assembly(id) if self.role == Role::Upper && self.program.is_empty(id) => {
                Vec::new()
            }
            Callee::Assembly(id) => return Ok(Some(Stop::Call(Target::Assembly(id), arguments))),
        };
        let Some(places) = results else { return self.leave(world, |_, _| bytes).map(Some) };
        places.iter().zip(bytes).for_each(|(&place, byte)| self.write(world, place, byte));
        Ok(None)
    }

    fn take_results(&self, world: &mut World) {
        world.bytes.remove(&Place::Carry);
        self.receive(world, self.results.unwrap_or_default(), Place::Result);
    }

    fn exit(&mut self, world: &mut World, exit: &'a Exit<rtl::Rtl>) -> Outcome<Option<Stop>> {
        self.has_taken_flag = false;
        let edge = match exit {
            Exit::Goto(edge) => edge,
            Exit::Branch { test, then, otherwise } => {
                if self.test(world, *test)? {
                    then
                } else {
                    otherwise
                }
            }
            Exit::Table { offset, edges } => self.entry_of_table(world, *offset, edges)?,
            Exit::Return(results) => {
                return self.leave(world, |this, world| this.read_all(world, results)).map(Some);
            }
            Exit::TailCall { callee, arguments } => {
                return self.call(world, *callee, arguments, None);
            }
            Exit::Halt(result) => return Ok(Some(Stop::Halt(self.read_all(world, result)))),
        };
        self.labels.extend(&edge.labels);
        (self.block, self.index) = (edge.target, 0);
        Ok(None)
    }

    fn entry_of_table(
        &self,
        world: &mut World,
        offset: Operand<rtl::Place>,
        edges: &'a [Edge],
    ) -> Outcome<&'a Edge> {
        let offset = self.read(world, offset);
        let entries = (0..edges.len()).map(|entry| entry as u8 * TABLE_STRIDE);
        let hits = entries.map(|it| world.circuit().equal(&offset, &lockstep_logic::byte(it)));
        let hits = Vec::from_iter(hits);
        let is_within = world.circuit().any(hits);
        world.require(self.role, is_within, "it jumps past its table")?;
        world.solver.assume(is_within);
        let offset = world.fix(&offset)?;
        let edge = edges.get(offset as usize / usize::from(TABLE_STRIDE));
        edge.ok_or_else(|| world.fail("it jumps past its table"))
    }

    fn leave(
        &self,
        world: &mut World,
        results: impl FnOnce(&Self, &mut World) -> Vec<Byte>,
    ) -> Outcome<Stop> {
        world.require(self.role, Wire::of(self.depth == 0), "it leaves bytes on the stack")?;
        let results = results(self, world);
        // A handler that can interrupt itself gives the locals back to the call that it interrupted.
        if self.role == Role::Upper {
            for &cell in &self.program.contracts[self.id].restored {
                let byte = world.get(Place::Entry(Home::Internal(cell)));
                world.store(self.role, Access::direct(cell, false), byte, 0xff)?;
            }
        }
        Ok(Stop::Return(results))
    }

    fn here(&self) -> Position {
        Position::Statement { block: self.block, index: self.index as u32, depth: self.depth }
    }
}

impl Upper for Rtl<'_> {
    fn run(&mut self, world: &mut World) -> Outcome<Stop> {
        self.next_stop(world)
    }

    fn resume(&mut self, world: &mut World) {
        self.take_results(world);
    }

    fn position(&self) -> Option<Position> {
        self.labels.is_empty().then(|| self.here())
    }

    fn leads_block(&self) -> bool {
        let before = &self.unit.code.blocks[self.block].statements[..self.index];
        self.block != self.unit.code.entry
            && before.iter().all(|it| matches!(it.step, Step::Cost(_)))
    }
}

impl Lower for Rtl<'_> {
    fn reach(&mut self, world: &mut World, stop: &Stop) -> Outcome<()> {
        let found = self.next_stop(world)?;
        let (expected, given, what) = match (stop, &found) {
            (Stop::Label(expected), Stop::Label(label)) if expected == label => return Ok(()),
            (Stop::Call(expected, arguments), Stop::Call(target, given)) => {
                match (expected, target) {
                    (Target::Pointer(wanted, set), Target::Pointer(pointer, own)) if set == own => {
                        let what = || "the callee's address".to_owned();
                        world.expect(wanted.as_flattened(), pointer.as_flattened(), what);
                    }
                    _ if expected == target => {}
                    _ => {
                        return Err(self.program.parted(
                            world,
                            stop,
                            &self.program.describe(&found),
                        ));
                    }
                }
                (arguments, given, "arguments")
            }
            (Stop::Return(results), Stop::Return(given))
            | (Stop::Halt(results), Stop::Halt(given)) => (results, given, "result"),
            _ => return Err(self.program.parted(world, stop, &self.program.describe(&found))),
        };
        // A tail call hands on no more than some caller takes.
        let needed = match stop {
            Stop::Return(_) => expected.len().min(self.program.contracts[self.id].results.len()),
            _ => expected.len(),
        };
        if given.len() < needed {
            return Err(world.fail(format!("it hands over too few bytes of the {what}")));
        }
        for (position, (expected, found)) in expected.iter().zip(given).enumerate() {
            world.expect(expected, found, || format!("byte {position} of the {what}"));
        }
        Ok(())
    }

    fn resume(&mut self, world: &mut World, _: Target) -> Outcome<()> {
        self.take_results(world);
        Ok(())
    }

    fn position(&self) -> Option<Position> {
        let guards_table = self.program.selected(self.id).guards.contains(self.block);
        // After the labels of a table's edge, mid may still have tests to make.
        (self.index > 0 && !guards_table).then(|| self.here())
    }

    fn is_ahead(&self) -> bool {
        self.has_taken_flag
    }
}
