//! The interpreter of the source tree.
//!
//! Objects lie at the layout's real addresses, so a pointer has the bits that it has on the
//! machine. Beside its bits, each value carries which of them are defined and which object it
//! points into, and that is how a run finds the faults that the machine would not notice.

mod code;
mod fault;
mod flatten;
mod memory;
mod objects;
mod value;

use cranelift_entity::SecondaryMap;
use lockstep_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use self::code::{Address, CallSite, Code, Op, Shape, Slot, Target, address_mask};
use self::fault::Fault;
use self::memory::{Memory, Pointer};
use self::objects::Objects;
use self::value::Value;
use crate::host::{Host, Stopped};
use crate::layout::Layout;
use crate::{FuncId, IntType, Program};

/// The name of the fault of a call through a null pointer.
pub const NULL_CALL: &str = "null-call";

/// Bounds the interpreter's own memory where recursion takes nothing from the software stack.
const MAX_SLOTS_AND_FRAMES: usize = 1 << 22;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The host stopped the run at this label.
    Stopped {
        span: Span,
    },
    Fault(Diagnostic),
}

/// Runs a program that [`crate::verify::verify`] accepts, and returns the result that it halts with.
///
/// `root` is one of [`Program::roots`]. It starts again whenever it returns.
pub fn run(
    program: &Program,
    root: FuncId,
    layout: &Layout,
    host: &mut dyn Host,
) -> Result<i16, Failure> {
    let objects = Objects::of(program, layout).map_err(Failure::Fault)?;
    let code = flatten::flatten(program, &objects);
    let stack = layout.software_stacks[&program.functions[root].thread];
    let mut machine = Machine {
        program,
        code: &code,
        layout,
        objects: &objects,
        is_replay: host.is_replay(),
        host,
        memory: Memory::new(program, &objects, stack),
        slots: code.constants.clone(),
        frames: Vec::new(),
        depths: SecondaryMap::new(),
        exceeded: FxHashSet::default(),
        base: 0,
        next: 0,
    };
    let ending = match machine.enter(root, &[]) {
        Ok(()) => machine.execute(),
        Err(fault) => Err(fault),
    };
    let span = code.spans[machine.next.saturating_sub(1)];
    match ending {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(Stopped)) => Err(Failure::Stopped { span }),
        Err(fault) => {
            let calls = call_stack(program, &code, &machine.frames);
            Err(Failure::Fault(fault.diagnose(program, &objects, span, &calls)))
        }
    }
}

struct Frame {
    function: FuncId,
    /// The caller's `base` and `next`.
    base: usize,
    next: usize,
    /// The function whose depth this call counts towards.
    counted: Option<FuncId>,
}

struct Machine<'a> {
    program: &'a Program,
    code: &'a Code,
    layout: &'a Layout,
    objects: &'a Objects,
    host: &'a mut dyn Host,
    is_replay: bool,
    memory: Memory<'a>,
    /// The constants, and then the slots of each active call.
    slots: Vec<Value>,
    frames: Vec<Frame>,
    depths: SecondaryMap<FuncId, u32>,
    /// The pragmas that the host has heard of.
    exceeded: FxHashSet<Span>,
    /// The first slot of the running function.
    base: usize,
    /// The operation after the one that is running.
    next: usize,
}

impl Machine<'_> {
    fn execute(&mut self) -> Result<Result<i16, Stopped>, Fault> {
        let code = self.code;
        loop {
            let op = &code.ops[self.next];
            self.next += 1;
            match *op {
                Op::Move { to, from } => self.set(to, self.get(from)),
                Op::Load { to, from, bytes } => {
                    let from = self.pointer(from);
                    if from.is_hardware {
                        self.memory.replay_read(from, bytes.into(), self.host)?;
                    }
                    self.set(to, self.memory.load(from, bytes)?);
                }
                Op::Store { to, from, bytes } => {
                    let to = self.pointer(to);
                    self.memory.store(to, bytes, self.get(from))?;
                    self.written(to, bytes.into())?;
                }
                Op::Copy { to, from, bytes } => self.copy(to, from, bytes)?,
                Op::Clear { to, bytes } => {
                    let to = self.pointer(to);
                    self.memory.clear(to, bytes)?;
                    self.written(to, bytes)?;
                }
                Op::Initialise => self.memory.initialise(self.program),
                Op::Round { counter, most } => {
                    let rounds = self.get(Slot::Frame(counter)).bits + 1;
                    self.set(counter, Value::number(rounds));
                    if rounds > most.into() {
                        self.exceed(format!(
                            "this loop runs more than the {most} rounds of its pragma"
                        ));
                    }
                }
                Op::Depth { original, most } => {
                    self.frames.last_mut().expect("a function is running").counted = Some(original);
                    self.depths[original] += 1;
                    if self.depths[original] > most {
                        self.exceed(format!(
                            "the recursion goes deeper than the {most} calls of its pragma"
                        ));
                    }
                }
                Op::Unary { to, op, ty, operand } => self.set(to, self.get(operand).unary(op, ty)),
                Op::Binary { to, op, ty, left, right } => {
                    let result = self.get(left).binary(op, ty, self.get(right));
                    self.set(to, result.ok_or(Fault::DivisionByZero)?);
                }
                Op::Compare { to, comparison, ty, left, right } => {
                    self.set(to, self.get(left).compare(comparison, ty, self.get(right)));
                }
                Op::Convert { to, from, into, operand } => {
                    self.set(to, self.get(operand).convert(from, into));
                }
                Op::Tag { to, space, pointer } => self.set(to, self.get(pointer).tagged(space)),
                Op::Adopt { to, space, pointer } => {
                    let pointer = Pointer { value: self.get(pointer), space, is_hardware: false };
                    self.set(to, self.memory.adopt(pointer));
                }
                Op::Offset { to, base, count, ty, size } => {
                    let mut bytes = self.get(count).convert(ty, IntType::U16);
                    bytes.bits = bytes.bits * u64::from(size) + u64::from(base.offset);
                    self.set(to, self.get(base.pointer).offset(bytes, address_mask(base.space)));
                }
                Op::Distance { to, left, right, size } => {
                    self.set(to, self.get(left).distance(self.get(right), size));
                }
                Op::Jump(target) => self.next = target as usize,
                Op::JumpIfZero(condition, target) => {
                    if !self.decide(self.get(condition))? {
                        self.next = target as usize;
                    }
                }
                Op::Call(site) => {
                    if let Err(stopped) = self.call(&code.calls[site as usize])? {
                        return Ok(Err(stopped));
                    }
                }
                Op::Return(values) => self.leave(&code.returns[values as usize])?,
                Op::Halt(result) => {
                    let fault = Fault::Uninitialised("the program ends with");
                    return Ok(Ok(self.get(result).defined().ok_or(fault)? as i16));
                }
                Op::Cost(label) => {
                    if let Err(stopped) = self.host.cross(label) {
                        return Ok(Err(stopped));
                    }
                }
            }
        }
    }

    fn exceed(&mut self, message: String) {
        let span = self.code.spans[self.next - 1];
        if self.exceeded.insert(span) {
            let warning = Diagnostic::warning("pragma-exceeded", message).at(span);
            self.host.exceed(warning.note("a bound that rests on the pragma may be too low"));
        }
    }

    fn decide(&mut self, condition: Value) -> Result<bool, Fault> {
        if let Some(holds) = condition.truth() {
            return Ok(holds);
        }
        let fault = Fault::Uninitialised("a branch depends on");
        let span = self.code.spans[self.next - 1];
        let calls = &self.frames;
        let (program, code) = (self.program, self.code);
        let problem =
            || fault.diagnose(program, self.objects, span, &call_stack(program, code, calls));
        self.host.guess(condition.bits != 0, &problem).ok_or(fault)
    }

    fn get(&self, slot: Slot) -> Value {
        self.slots[match slot {
            Slot::Constant(index) => index as usize,
            Slot::Frame(index) => self.base + index as usize,
        }]
    }

    fn set(&mut self, slot: u32, value: Value) {
        self.slots[self.base + slot as usize] = value;
    }

    fn pointer(&self, address: Address) -> Pointer {
        let Address { pointer, space, offset, volatile } = address;
        let value = self.get(pointer).offset(Value::number(offset.into()), address_mask(space));
        Pointer { value, space, is_hardware: volatile && self.is_replay }
    }

    fn written(&mut self, to: Pointer, bytes: u32) -> Result<(), Fault> {
        if to.is_hardware { self.memory.replay_write(to, bytes, self.host) } else { Ok(()) }
    }

    /// The machine reads and writes a byte at a time, which matters if both are replayed.
    fn copy(&mut self, to: Address, from: Address, bytes: u32) -> Result<(), Fault> {
        let is_bytewise = self.is_replay && to.volatile && from.volatile;
        let step = if is_bytewise { 1 } else { bytes.max(1) };
        for offset in (0..bytes).step_by(step as usize) {
            let [to, from] = [to, from].map(|address| {
                self.pointer(Address {
                    offset: address.offset.wrapping_add(offset as u16),
                    ..address
                })
            });
            if from.is_hardware {
                self.memory.replay_read(from, step, self.host)?;
            }
            self.memory.copy(to, from, step)?;
            self.written(to, step)?;
        }
        Ok(())
    }

    fn call(&mut self, site: &CallSite) -> Result<Result<(), Stopped>, Fault> {
        match &site.target {
            Target::Direct(function) => self.enter(*function, &site.arguments)?,
            Target::Indirect(pointer, shape) => {
                self.enter(self.callee(self.get(*pointer), shape)?, &site.arguments)?;
            }
            Target::Assembly(assembly) => {
                let input = |&slot: &Slot| Some(self.get(slot).defined()? as u8);
                let inputs: Vec<_> = site.arguments.iter().map(input).collect();
                let Ok(outputs) = assembly.replay(self.host, inputs) else {
                    return Ok(Err(Stopped));
                };
                for (&to, byte) in site.results.iter().zip(outputs) {
                    self.set(to, Value::number(byte.into()));
                }
            }
            Target::External(external) => {
                let argument = site.arguments.first().map_or(Some(0), |&it| self.get(it).defined());
                let argument = argument.ok_or(Fault::Uninitialised("output of"))?;
                let result = external.perform(self.host, argument as u8);
                if let Some(&to) = site.results.first() {
                    self.set(to, Value::number(result.into()));
                }
            }
        }
        Ok(Ok(()))
    }

    /// The function that `pointer` names. As on the machine, only the widths of its values matter.
    fn callee(&self, pointer: Value, call: &Shape) -> Result<FuncId, Fault> {
        let address = pointer.defined().ok_or(Fault::Uninitialised("a call goes through"))? as u16;
        let function = self.objects.function_at(address).ok_or(Fault::NoFunction(address))?;
        let shape = &self.code.shapes[function];
        let results_fit = call.results.is_empty() || call.results == shape.results;
        if call.parameters == shape.parameters && results_fit {
            Ok(function)
        } else {
            Err(Fault::WrongSignature(function))
        }
    }

    fn enter(&mut self, function: FuncId, arguments: &[Slot]) -> Result<(), Fault> {
        let callee = &self.code.functions[function];
        let base = self.slots.len();
        if base - self.code.constants.len() + self.frames.len() > MAX_SLOTS_AND_FRAMES {
            return Err(Fault::StackOverflow);
        }
        self.memory.push_frame(self.layout.frame_sizes[function])?;
        self.slots.extend_from_slice(&callee.slots);
        for (&parameter, &argument) in callee.parameters.iter().zip(arguments) {
            self.slots[base + parameter as usize] = self.get(argument);
        }
        for &(slot, object) in &callee.objects {
            self.slots[base + slot as usize] = self.memory.create_local(object);
        }
        self.frames.push(Frame { function, base: self.base, next: self.next, counted: None });
        self.base = base;
        self.next = callee.start;
        self.host.enter(function);
        Ok(())
    }

    fn leave(&mut self, values: &[Slot]) -> Result<(), Fault> {
        let caller = self.frames.pop().expect("a function is running");
        if let Some(function) = caller.counted {
            self.depths[function] -= 1;
        }
        if !values.is_empty() {
            let Op::Call(site) = self.code.ops[caller.next - 1] else {
                unreachable!("only a call starts a function that has results");
            };
            for (&to, &value) in self.code.calls[site as usize].results.iter().zip(values) {
                self.slots[caller.base + to as usize] = self.get(value);
            }
        }
        self.slots.truncate(self.base);
        self.memory.pop_frame();
        self.base = caller.base;
        self.next = caller.next;
        self.host.leave();
        if self.frames.is_empty() { self.enter(caller.function, &[]) } else { Ok(()) }
    }
}

/// Each active function and the place of its call, innermost first. The pre-main and its call
/// of `main` are not the user's text, so they are left out.
fn call_stack(program: &Program, code: &Code, frames: &[Frame]) -> Vec<(FuncId, Span)> {
    let is_main = frames.first().is_some_and(|root| root.function == program.entry);
    let calls = frames.iter().skip(if is_main { 2 } else { 1 }).rev();
    calls.map(|frame| (frame.function, code.spans[frame.next - 1])).collect()
}
