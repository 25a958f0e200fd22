//! The model of the processor, run by ASL's evaluator on wires.

use lockstep_asl_eval::core::{FunctionId, GlobalId, Program};
use lockstep_asl_eval::{self as eval, Backend, Concrete, Fault, Key, Primitive, Silent, State};
use lockstep_asl_syntax::{BinaryOp, Names, UnaryOp};
use lockstep_logic::{Bits, Wire, resize};
use lockstep_sim::Setup;
use rustc_hash::FxHashMap;

use super::bus::{Bus, Hook};
use super::value::{Value, aligned, binary, unsupported};
use crate::check::world::{End, Outcome, Role};

pub struct Processor {
    program: Program,
    state: State<Value>,
    /// The value of each global after reset.
    first_values: Vec<Value>,
    globals: FxHashMap<String, GlobalId>,
    functions: FxHashMap<&'static str, FunctionId>,
}

impl Processor {
    pub fn new(setup: &Setup) -> Self {
        let (mut program, values) = lockstep_sim::specification(setup);
        for (number, (name, _)) in (0..).zip(Hook::ALL) {
            let (id, _) = program.functions_called(name).next().expect("the model has each hook");
            program.functions[id].primitive = Some(Primitive::Host(number));
        }
        let names = program.globals.iter().map(|(id, it)| (program.names[it.name].to_owned(), id));
        let globals = FxHashMap::from_iter(names);
        let mut first_values = Vec::from_iter(values.into_iter().map(Value::Known));
        first_values[globals["InternalRAM"].as_u32() as usize] = Value::InternalRam;
        let state = State::with_globals(first_values.clone());
        Self { program, state, first_values, globals, functions: FxHashMap::default() }
    }

    pub fn reset(&mut self) {
        for (id, value) in self.program.globals.keys().zip(&self.first_values) {
            *self.state.global_mut(id) = value.clone();
        }
    }

    /// The width of a global vector, if this core has it.
    pub fn width(&self, name: &str) -> Option<usize> {
        self.globals.contains_key(name).then(|| self.get(name).len())
    }

    pub fn get(&self, name: &str) -> Bits {
        self.state.global(self.globals[name]).bits().expect("it is a vector or a truth value")
    }

    pub fn set(&mut self, name: &str, bits: &[Wire]) {
        let global = self.state.global_mut(self.globals[name]);
        *global = global.with_bits(bits);
    }

    pub fn call(
        &mut self,
        name: &'static str,
        inputs: Vec<Value>,
        bus: &mut Bus,
    ) -> Outcome<Value> {
        let Self { program, state, functions, .. } = self;
        let find = || program.functions_called(name).next().expect("the model has it").0;
        let id = *functions.entry(name).or_insert_with(find);
        let backend = Wires { names: &program.names, bus, end: None };
        let mut machine = eval::Machine::new(program, state, backend);
        let failure = match machine.call(id, inputs) {
            Ok(result) => return Ok(result),
            Err(failure) => failure,
        };
        let end = machine.backend.end;
        // The calls that the failure has cut short still count as active.
        *state = State::with_globals(self.first_values.clone());
        Err(end.unwrap_or_else(|| bus.world.give_up(failure.diagnose(program).message)))
    }
}

struct Wires<'a, 'b> {
    names: &'a Names,
    bus: &'a mut Bus<'b>,
    /// Why the path has ended, if a fault is only for that.
    end: Option<End>,
}

impl Wires<'_, '_> {
    fn pass<T>(&mut self, outcome: Outcome<T>) -> Result<T, Fault> {
        outcome.map_err(|end| {
            self.end = Some(end);
            unsupported()
        })
    }

    fn concretely<T>(&self, work: impl FnOnce(&mut Concrete) -> T) -> T {
        work(&mut Concrete::new(self.names, &mut Silent))
    }
}

impl Backend for Wires<'_, '_> {
    type Value = Value;

    const IS_SYMBOLIC: bool = true;
    const KEEPS_CODE: bool = false;

    fn constant(&mut self, value: &eval::Value) -> Value {
        Value::Known(value.clone())
    }

    fn fix(&mut self, value: &Value) -> Result<eval::Value, Fault> {
        value.known().cloned()
    }

    fn key(&self, value: &Value) -> Option<u64> {
        if let Value::Known(value) = value { value.key() } else { None }
    }

    fn decide(&mut self, condition: &Value) -> Result<bool, Fault> {
        match *condition {
            Value::Known(eval::Value::Bool(holds)) => Ok(holds),
            Value::Truth(wire) => {
                let outcome = self.bus.world.decide(Role::Lower, wire);
                self.pass(outcome)
            }
            _ => Err(unsupported()),
        }
    }

    fn enters_arm(&mut self, condition: &Value, arm: bool) -> Result<bool, Fault> {
        Ok(matches!(condition, Value::Truth(_)) || self.decide(condition)? == arm)
    }

    fn merge(&mut self, condition: &Value, arms: [&Value; 2]) -> Result<Value, Fault> {
        let &Value::Truth(wire) = condition else {
            return Ok(arms[usize::from(!self.decide(condition)?)].clone());
        };
        let [then, otherwise] = aligned(arms[0], arms[1])?;
        Ok(arms[0].with_bits(&self.bus.world.circuit().select(wire, &then, &otherwise)))
    }

    fn unary(&mut self, op: UnaryOp, operand: &Value) -> Result<Value, Fault> {
        match (op, operand) {
            (_, Value::Known(operand)) => eval::value::unary(op, operand).map(Value::Known),
            (UnaryOp::Negate, _) => Err(unsupported()),
            _ => Ok(operand.with_bits(&Bits::from_iter(operand.bits()?.iter().map(|&bit| !bit)))),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Result<Value, Fault> {
        match (left, right) {
            (Value::Known(a), Value::Known(b)) => eval::value::binary(op, a, b).map(Value::Known),
            _ => binary(self.bus.world.circuit(), op, left, right),
        }
    }

    fn size(&self, whole: &Value) -> Option<u128> {
        match whole {
            Value::Known(whole) => self.concretely(|it| it.size(whole)),
            Value::Vector(_) => whole.bits().ok().map(|bits| bits.len() as u128),
            _ => None,
        }
    }

    fn slice(&mut self, whole: &Value, low: &Value, length: &Value) -> Result<Value, Fault> {
        if let Value::Known(whole) = whole {
            let (low, length) = (low.known()?, length.known()?);
            return self.concretely(|it| it.slice(whole, low, length)).map(Value::Known);
        }
        let (low, length) = (low.index()?, length.index()?);
        Ok(Value::vector(&resize(&whole.bits()?, false, low + length)[low..]))
    }

    fn record(&mut self, fields: impl Iterator<Item = Value>) -> Value {
        let fields: Result<Vec<_>, _> = fields.map(|field| field.known().cloned()).collect();
        let fields = fields.expect("only the registers of the processor are unknown");
        Value::Known(self.concretely(|it| it.record(fields.into_iter())))
    }

    fn array(&mut self, length: u128, element: Value) -> Value {
        let element = element.known().expect("only the registers of the processor are unknown");
        Value::Known(self.concretely(|it| it.array(length, element.clone())))
    }

    fn load<'v>(
        &mut self,
        whole: &'v Value,
        mut path: impl Iterator<Item = Key<&'v Value>>,
    ) -> Result<Value, Fault> {
        if let Value::InternalRam = whole {
            let Some(Key::Element(index)) = path.next() else { return Err(unsupported()) };
            let outcome = self.bus.load_internal(&resize(&index.bits()?, false, 8));
            return self.pass(outcome).map(|byte| Value::vector(&byte));
        }
        let part = path.try_fold(whole.known()?, |whole, key| match key {
            Key::Field(position) => whole.field(position),
            Key::Element(index) => whole.element(index.known()?),
            Key::Slice(..) | Key::Slices(_) => Err(unsupported()),
        });
        part.cloned().map(Value::Known)
    }

    fn store(
        &mut self,
        whole: &mut Value,
        path: &[Key<&Value>],
        value: Value,
    ) -> Result<(), Fault> {
        match (&mut *whole, path, &value) {
            (Value::InternalRam, [Key::Element(index)], _) => {
                let (address, byte) = (resize(&index.bits()?, false, 8), value.bits()?);
                let outcome = self.bus.store_internal(&address, lockstep_logic::bytes_of(&byte)[0]);
                self.pass(outcome)
            }
            (Value::Known(whole), _, Value::Known(value)) => {
                let mut is_known = true;
                let unknown = eval::Value::Int(0);
                let mut known = |it: &&Value| {
                    it.known().inspect_err(|_| is_known = false).unwrap_or(&unknown).clone()
                };
                let path = Vec::from_iter(path.iter().map(|key| key.map(&mut known)));
                let path = Vec::from_iter(path.iter().map(|key| key.map(|it| it)));
                is_known.then_some(()).ok_or_else(unsupported)?;
                self.concretely(|it| it.store(whole, &path, value.clone()))
            }
            (_, [Key::Slice(low, _)], _) => {
                let (mut bits, low, part) = (whole.bits()?, low.index()?, value.bits()?);
                bits.get_mut(low..low + part.len()).ok_or_else(unsupported)?.copy_from_slice(&part);
                *whole = Value::vector(&bits);
                Ok(())
            }
            _ => Err(unsupported()),
        }
    }

    fn primitive(
        &mut self,
        primitive: Primitive,
        inputs: &[&Value],
    ) -> Result<Option<Value>, Fault> {
        if let Primitive::Host(number) = primitive {
            let inputs = inputs.iter().map(|input| input.bits().unwrap_or_default());
            let outcome = self.bus.call(Hook::ALL[number as usize].1, &Vec::from_iter(inputs));
            return self.pass(outcome).map(Some);
        }
        let known = inputs.iter().map(|it| if let Value::Known(it) = it { Some(it) } else { None });
        if let Some(inputs) = known.collect::<Option<smallvec::SmallVec<[_; 4]>>>() {
            return Ok(self.concretely(|it| it.primitive(primitive, &inputs))?.map(Value::Known));
        }
        let bits = inputs[inputs.len() - 1].bits()?;
        Ok(match primitive {
            Primitive::UInt => Some(Value::natural(&bits)),
            // That the stack does not wrap round follows from its bound.
            Primitive::IsZero if self.bus.depth_of(&bits).is_some() => {
                Some(Value::truth(Wire::FALSE))
            }
            Primitive::IsZero => Some(Value::truth(!self.bus.world.circuit().any(bits))),
            _ => None,
        })
    }

    fn print(&mut self, _: &[&Value], _: bool) -> Result<(), Fault> {
        Err(unsupported())
    }
}
