//! The interpreter of mid.
//!
//! Objects lie at the layout's real addresses, and code memory holds the image, so that a pointer
//! has the same bits at every stage.

mod depths;
mod evaluate;
mod fault;
mod memory;
mod observer;

pub use depths::{DepthLimits, Depths};
pub use fault::{Failure, Fault};
pub use memory::{Pointer, World};
pub use observer::{Observer, View};

use cranelift_entity::EntityRef;
use lockstep_source::host::Host;
use lockstep_source::layout::Home;
use lockstep_source::{FuncId, Space, Symbol, arith};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::evaluate::{Word, evaluate, within_shape};
use self::memory::Memory;
use crate::{Access, Base, BlockId, Callee, Def, Exit, Function, InstKind, Program, Reach, Value};

/// No stack of an 8051 holds more return addresses.
const MAX_DEPTH: usize = 1 << 16;

type Words = SmallVec<[Word; 8]>;

/// Runs the program from `root`, and returns the result that it halts with. A root other than the
/// pre-main starts again when it returns.
pub fn run(
    program: &Program,
    root: FuncId,
    world: &World,
    host: &mut dyn Host,
    observer: &mut impl Observer,
) -> Result<i16, Failure> {
    let functions = world.layout.homes.iter().filter_map(|(&symbol, &home)| match (symbol, home) {
        (Symbol::Function(id), Home::Fixed(_, address)) => Some((address, id)),
        _ => None,
    });
    let function = &program.functions[&root];
    let mut machine = Machine {
        program,
        world,
        functions: functions.collect(),
        memory: Memory::new(world, host.is_replay(), root != program.entry),
        host,
        values: Vec::new(),
        frame: Frame {
            id: root,
            function,
            block: function.entry,
            next: 0,
            first_value: 0,
            results: &[],
        },
        callers: Vec::new(),
        stack_usage: 0,
        depths: Depths::new(world.depth_limits),
    };
    let mut origin = function.blocks[function.entry].exit_origin;
    let mut outcome = machine.start(&[]).map(|()| None);
    while let Ok(None) = outcome {
        let block = &machine.frame.function.blocks[machine.frame.block];
        let inst = block.insts.get(machine.frame.next);
        origin = inst.map_or(block.exit_origin, |inst| inst.origin);
        machine.frame.next += 1;
        outcome = match inst {
            Some(inst) => machine.instruction(&inst.kind, observer).map(|()| None),
            None => machine.exit(&block.exit, observer),
        };
    }
    outcome.map(Option::unwrap_or_default).map_err(|fault| Failure { fault, origin })
}

/// One active call.
#[derive(Clone, Copy)]
struct Frame<'a> {
    id: FuncId,
    function: &'a Function,
    block: BlockId,
    next: usize,
    first_value: usize,
    /// The caller's values that take the results.
    results: &'a [Value],
}

struct Machine<'a> {
    program: &'a Program,
    world: &'a World<'a>,
    /// Those whose address is taken, by that address.
    functions: FxHashMap<u16, FuncId>,
    memory: Memory<'a>,
    host: &'a mut dyn Host,
    /// Those of all active calls. Each is defined before it is read, so none is ever cleared.
    values: Vec<Word>,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// What the active calls take from the software stack.
    stack_usage: u32,
    depths: Depths<'a>,
}

impl<'a> Machine<'a> {
    fn get(&self, value: Value) -> Word {
        match self.frame.function.def(value) {
            Def::Const(bits) => Some(bits),
            Def::Address(base, offset) => Some(self.address(base)?.wrapping_add(offset).into()),
            Def::Op(_) | Def::Given => self.values[self.frame.first_value + value.index()],
        }
    }

    fn get_all(&self, values: &[Value]) -> Words {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn set(&mut self, value: Value, word: Word) {
        let word = word.map(|bits| within_shape(self.frame.function, value, bits));
        self.values[self.frame.first_value + value.index()] = word;
    }

    /// A value for which there is no word is undefined.
    fn set_all(&mut self, values: &[Value], words: &[Word]) {
        for (position, &value) in values.iter().enumerate() {
            self.set(value, words.get(position).copied().flatten());
        }
    }

    fn address(&self, base: Base) -> Option<u16> {
        let Base::Symbol(symbol) = base else { return self.world.constants.get(&base).copied() };
        Some(match *self.world.layout.homes.get(&symbol)? {
            Home::Fixed(_, address) => address,
            Home::Frame(offset) => {
                ((self.world.stack.top - self.stack_usage) as u16).wrapping_add(offset)
            }
        })
    }

    fn pointer(&self, access: Access) -> Result<Pointer, Fault> {
        let space = match access.reach {
            Reach::Known(space) => Some(space),
            Reach::Tagged(tag) => self.get(tag).map(|tag| Space::of_tag(tag as u8)),
        };
        let (space, address) =
            space.zip(self.get(access.address)).ok_or(Fault::UndefinedAddress)?;
        Ok(Pointer { space, address: address as u16, volatile: access.volatile })
    }

    fn instruction(
        &mut self,
        inst: &'a InstKind,
        observer: &mut impl Observer,
    ) -> Result<(), Fault> {
        let function = self.frame.function;
        match *inst {
            InstKind::Compute(value) => {
                self.set(value, evaluate(function, value, |it| self.get(it))?)
            }
            InstKind::Load(value, from) => {
                let word =
                    self.memory.load(self.pointer(from)?, function.width(value), self.host)?;
                self.set(value, word);
            }
            InstKind::Store(to, value) => {
                self.memory.store(
                    self.pointer(to)?,
                    function.width(value),
                    self.get(value),
                    self.host,
                )?;
            }
            InstKind::Modify { to, op, operand } => {
                let (to, ty) = (self.pointer(to)?, function.int_type(operand, false));
                let operands = self.memory.load(to, 1, self.host)?.zip(self.get(operand));
                let new = operands.and_then(|(old, operand)| arith::binary(op, ty, old, operand));
                self.memory.store(to, 1, new, self.host)?;
            }
            InstKind::Copy { to, from, size } => {
                self.memory.fill(self.pointer(to)?, Some(self.pointer(from)?), size, self.host)?;
            }
            InstKind::Clear { to, size } => {
                self.memory.fill(self.pointer(to)?, None, size, self.host)?
            }
            InstKind::Call { callee, ref arguments, ref results } => {
                observer.pass(View(self), arguments);
                self.call(callee, &self.get_all(arguments), results)?;
                if let Callee::Direct(_) | Callee::Indirect(..) = callee {
                    observer.receive(View(self), self.parameters());
                    return Ok(());
                }
            }
            InstKind::Cost(label) => self.host.cross(label).map_err(|_| Fault::Stopped)?,
            InstKind::Pad(_) => {}
        }
        observer.executed(View(self), inst);
        Ok(())
    }

    fn call(
        &mut self,
        callee: Callee,
        arguments: &[Word],
        results: &'a [Value],
    ) -> Result<(), Fault> {
        let id = match callee {
            Callee::Direct(id) => id,
            Callee::Indirect(pointer, set) => {
                let address = self.get(pointer).ok_or(Fault::UndefinedAddress)? as u16;
                let id = *self.functions.get(&address).ok_or(Fault::NoFunction(address))?;
                let is_listed = self.world.callee_sets[set].contains(&id);
                is_listed.then_some(id).ok_or(Fault::OutsideSet(address))?
            }
            Callee::External(external) => {
                let argument =
                    arguments.first().map_or(Some(0), |&it| it).ok_or(Fault::UndefinedOutput)?;
                let result = external.perform(self.host, argument as u8);
                self.set_all(results, &[Some(result.into())]);
                return Ok(());
            }
            Callee::Assembly(id) => {
                let inputs = arguments.iter().map(|word| word.map(|bits| bits as u8));
                let outputs = self.program.assemblies[id].1.replay(self.host, inputs);
                let outputs = outputs.map_err(|_| Fault::Stopped)?.into_iter();
                self.set_all(results, &Words::from_iter(outputs.map(|byte| Some(byte.into()))));
                return Ok(());
            }
        };
        if self.callers.len() == MAX_DEPTH {
            return Err(Fault::HardwareStackOverflow);
        }
        let function = &self.program.functions[&id];
        let first_value = self.frame.first_value + self.frame.function.value_count();
        let callee = Frame { id, function, block: function.entry, next: 0, first_value, results };
        self.callers.push(std::mem::replace(&mut self.frame, callee));
        self.start(arguments)
    }

    /// Starts the function of the current frame.
    fn start(&mut self, arguments: &[Word]) -> Result<(), Fault> {
        let Frame { id, function, first_value, .. } = self.frame;
        self.stack_usage += u32::from(self.world.layout.frame_sizes[id]);
        if self.stack_usage > self.world.stack.top - self.world.stack.limit {
            return Err(Fault::SoftwareStackOverflow);
        }
        self.values.resize(self.values.len().max(first_value + function.value_count()), None);
        self.depths.enter(id)?;
        self.host.enter(id);
        self.jump(function.entry, arguments);
        Ok(())
    }

    fn jump(&mut self, target: BlockId, arguments: &[Word]) {
        (self.frame.block, self.frame.next) = (target, 0);
        self.set_all(self.parameters(), arguments);
    }

    fn parameters(&self) -> &'a [Value] {
        &self.frame.function.blocks[self.frame.block].parameters
    }

    /// Gives the program's result if it halts.
    fn exit(&mut self, exit: &Exit, observer: &mut impl Observer) -> Result<Option<i16>, Fault> {
        match *exit {
            Exit::Jump(target, ref arguments) => {
                observer.pass(View(self), arguments);
                self.jump(target, &self.get_all(arguments));
                observer.receive(View(self), self.parameters());
            }
            Exit::Branch { condition, then, otherwise } => {
                let holds = evaluate::holds(self.frame.function, condition, |it| self.get(it));
                let holds = holds.ok_or(Fault::UndefinedBranch)?;
                let (taken, other) = if holds { (then, otherwise) } else { (otherwise, then) };
                observer.branch(View(self), condition, holds, other);
                self.jump(taken, &[]);
            }
            Exit::Return(ref values) => {
                let results = self.frame.results;
                observer.pass(View(self), values);
                self.resume(&self.get_all(values))?;
                observer.receive(View(self), results);
            }
            Exit::Halt(result) => {
                return Ok(Some(self.get(result).ok_or(Fault::UndefinedResult)? as i16));
            }
        }
        Ok(None)
    }

    fn resume(&mut self, words: &[Word]) -> Result<(), Fault> {
        let Frame { id, results, .. } = self.frame;
        self.stack_usage -= u32::from(self.world.layout.frame_sizes[id]);
        self.depths.leave(id);
        self.host.leave();
        match self.callers.pop() {
            Some(caller) => self.frame = caller,
            None if id == self.program.entry => return Err(Fault::PreMainReturns),
            None => return self.start(&[]),
        }
        self.set_all(results, words);
        Ok(())
    }
}
