//! The specification, and calls into it. Only this file knows how ASL is run.

use lockstep_asl_check::{self as check, Options};
use lockstep_asl_eval::core::{FunctionId, GlobalId, Program};
use lockstep_asl_eval::value::Heap;
use lockstep_asl_eval::{Concrete, Failure, Host, Machine, Primitive, Silent, State, Value};
use lockstep_asl_native::{Policy, accelerated};
use lockstep_diagnostics::SourceMap;

use crate::hook::Hook;

/// A name and a text.
pub type File = (&'static str, &'static str);

/// The file at this path in the folder `model`.
macro_rules! asl {
    ($path:literal) => {
        ($path, include_str!(concat!("../model/", $path)))
    };
}
pub(crate) use asl;

const FILES: [File; 15] = [
    asl!("registers.asl"),
    asl!("memory.asl"),
    asl!("sfr.asl"),
    asl!("instructions.asl"),
    asl!("operations.asl"),
    asl!("forms.asl"),
    asl!("times.asl"),
    asl!("ports.asl"),
    asl!("timers.asl"),
    asl!("serial.asl"),
    asl!("interrupts.asl"),
    asl!("clock.asl"),
    asl!("run.asl"),
    asl!("bench.asl"),
    asl!("terminal.asl"),
];

/// A variant replaces some `impdef` functions of the 8052, so other runs pay nothing for it.
pub const BANKED: File = asl!("variants/banked.asl");
pub const HELD: File = asl!("variants/held.asl");
pub const FED: File = asl!("variants/fed.asl");
pub const PROOF: File = asl!("variants/proof.asl");
pub const CUSTOM_TIMES: File = asl!("times/custom.asl");
pub const GENERIC: [File; 3] =
    [asl!("cores/two-pointers.asl"), asl!("variants/generic.asl"), asl!("variants/waiting.asl")];

/// A run that has outlasted a short test will probably be long, so the whole model is compiled then.
const POLICY: Policy = Policy { osr_threshold: 50_000, ..Policy::AT_ONCE };

pub struct Model {
    program: Program,
    sources: SourceMap,
    state: State<Value>,
}

impl Model {
    /// The chip after reset, with empty memories.
    pub fn load(variants: &[File]) -> Self {
        let mut sources = SourceMap::default();
        let files = FILES.iter().chain(variants);
        let files = files.map(|&(name, text)| check::Input::Specification(sources.add(name, text)));
        let files: Vec<_> = files.collect();
        let options = Options { prunes_library: true, ..Options::default() };
        let (program, errors) = check::load(&files, options, &mut sources);
        let mut program = program.unwrap_or_else(|| panic!("the model is not valid: {errors:?}"));
        for (number, hook) in (0..).zip(Hook::ALL) {
            // Some belong to a variant.
            let Some((id, _)) = program.functions_called(hook.name()).next() else { continue };
            program.functions[id].primitive = Some(Primitive::Host(number));
        }
        let state = accelerated(&program, POLICY);
        let mut model = Self { program, sources, state };
        model.run(&mut Silent, |machine| machine.initialise());
        model
    }

    /// The program, and the value that each of its globals has now.
    pub fn into_parts(self) -> (Program, Vec<Value>) {
        let globals = self.snapshot();
        (self.program, globals)
    }

    pub fn snapshot(&self) -> Vec<Value> {
        self.program.globals.keys().map(|id| self.state.global(id).clone()).collect()
    }

    pub fn restore(&mut self, snapshot: &[Value]) {
        for (id, value) in self.program.globals.keys().zip(snapshot) {
            self.state.global_mut(id).clone_from(value);
        }
    }

    pub fn get(&self, name: &str) -> &Value {
        self.state.global(self.global(name))
    }

    pub fn set(&mut self, name: &str, value: Value) {
        let id = self.global(name);
        self.run(&mut Silent, |machine| machine.set_global(id, value));
    }

    /// Fills an array of bit vectors.
    pub fn set_vectors(&mut self, name: &str, words: &[impl Copy + Into<u64>]) {
        let id = self.global(name);
        self.state
            .set_vectors(id, words)
            .unwrap_or_else(|| panic!("the words do not fit `{name}`"));
    }

    pub fn call(&mut self, name: &str, inputs: Vec<Value>, host: &mut dyn Host) -> Value {
        let id = function(&self.program, name);
        self.run(host, |machine| machine.call(id, inputs))
    }

    /// The name of a value of an enumeration.
    pub fn label(&self, value: &Value) -> &str {
        match value {
            Value::Label(name) => &self.program.names[*name],
            _ => panic!("the model gives {value:?} for a label"),
        }
    }

    fn global(&self, name: &str) -> GlobalId {
        let mut globals = self.program.globals.iter();
        let found = globals.find(|(_, global)| &self.program.names[global.name] == name);
        found.unwrap_or_else(|| panic!("the model has no global `{name}`")).0
    }

    /// The model gives every state of the chip a meaning, so no image can make it fail.
    fn run<T>(
        &mut self,
        host: &mut dyn Host,
        work: impl FnOnce(&mut Machine<Concrete>) -> Result<T, Failure>,
    ) -> T {
        let backend = Concrete::new(&self.program.names, host);
        let outcome = work(&mut Machine::new(&self.program, &mut self.state, backend));
        outcome.unwrap_or_else(|failure| {
            panic!("the model fails: {}", failure.diagnose(&self.program).to_line(&self.sources))
        })
    }
}

fn function(program: &Program, name: &str) -> FunctionId {
    let found = program.functions_called(name).next();
    found.unwrap_or_else(|| panic!("the model has no function `{name}`")).0
}

/// A bit vector, or a natural number.
pub fn unsigned(value: &Value) -> u64 {
    match *value {
        Value::Bits(_, bits) => bits,
        Value::Int(integer) => integer.cast_unsigned(),
        _ => panic!("the model gives {value:?} for a number"),
    }
}

pub fn array_of(elements: impl Iterator<Item = Value>) -> Value {
    Heap::Array(elements.collect::<Vec<_>>().into()).into()
}
