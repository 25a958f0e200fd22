//! Runs a program from its start to the end of its entry.

use std::io::{self, Write};

use lockstep_asl_eval::core::{self, FunctionId, Integers, TypeKind};
use lockstep_asl_eval::{self as eval, Concrete, Failure, Machine, State};
use lockstep_asl_native::{Policy, accelerated};
use lockstep_asl_syntax::tree::FunctionKind;
use lockstep_asl_syntax::with_large_stack;
use lockstep_diagnostics::Diagnostic;

use super::Program;
use super::loading::initialise;
use super::world::World;
use crate::Error;
use crate::sources::Sources;

/// The settings of a run, as `lockstep asl run` has them.
///
/// ```
/// use lockstep::asl::{Loader, Runner};
///
/// let text = r#"func main() => integer begin println "hello"; return 259; end;"#;
/// let mut program = Loader::new().source("hello.asl", text).check()?;
/// let mut output = Vec::new();
/// let execution = Runner::new().run(&mut program, &mut output)?;
/// assert_eq!(execution.result()?, 3);
/// assert_eq!(output, b"hello\n");
/// # Ok::<(), lockstep::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Runner {
    entry: Option<String>,
    engine: Engine,
}

/// How to run a specification. Only the speed differs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Interprets, and compiles what runs long enough to repay it.
    #[default]
    Auto,
    Interpreter,
    /// Compiles to machine code from the start.
    Native,
}

/// A run that has ended, in whatever way. It owns the memory of the run.
#[must_use]
pub struct Execution {
    result: Result<u8, Error>,
    output_error: Option<io::Error>,
    state: State<eval::Value>,
}

impl Runner {
    pub fn new() -> Self {
        Self::default()
    }

    /// As `--entry`: runs this function or procedure, which takes no arguments, in place of `main`.
    #[must_use]
    pub fn entry(mut self, name: impl Into<String>) -> Self {
        self.entry = Some(name.into());
        self
    }

    /// As `--engine`. A run with coverage or a trace is always interpreted.
    #[must_use]
    pub fn engine(mut self, engine: Engine) -> Self {
        self.engine = engine;
        self
    }

    /// Gives the globals their first values, and calls the entry. What it prints goes to `output`.
    /// This fails only if there is no such entry: [`Execution::result`] tells of the run.
    pub fn run(&self, program: &mut Program, output: &mut dyn Write) -> Result<Execution, Error> {
        let entry = self.entry_point(program)?;
        let core = &program.core;
        let mut state = self.engine.state(core);
        let mut world = World::new(core, &mut program.host_functions, output);
        let mut machine = Machine::new(core, &mut state, Concrete::new(&core.names, &mut world));
        let result = initialise(&mut machine, program.loading.as_ref())
            .and_then(|()| machine.call(entry, Vec::new()));
        drop(machine);
        Ok(Execution::new(result, world.output_error, state, core, &program.sources))
    }

    pub(super) fn entry_point(&self, program: &Program) -> Result<FunctionId, Error> {
        entry_point(&program.core, self.entry.as_deref()).map_err(|it| program.sources.error(it))
    }
}

/// SemanticsRule.EvalSpec. A function that the user names may also be a procedure.
fn entry_point(program: &core::Program, named: Option<&str>) -> Result<FunctionId, Diagnostic> {
    let name = named.unwrap_or("main");
    let mut candidates =
        program.functions_called(name).filter(|(_, function)| function.inputs.is_empty());
    let Some((id, function)) = candidates.next() else {
        return Err(Diagnostic::error(
            "DE_NEP",
            format!("there is no function `{name}` without arguments to run"),
        ));
    };
    match (function.result.as_ref().map(|ty| ty.kind()), function.kind) {
        (Some(TypeKind::Integer(Integers::Any)), _) => Ok(id),
        (Some(TypeKind::Integer(_)), _) | (_, FunctionKind::Procedure) if named.is_some() => Ok(id),
        _ => Err(Diagnostic::error("DE_NEP", format!("`{name}` must return `integer` to be run"))
            .at(function.span)),
    }
}

impl Engine {
    pub(super) fn state(self, program: &core::Program) -> State<eval::Value> {
        match self {
            Self::Auto => accelerated(program, Policy::AUTO),
            Self::Interpreter => State::new(program),
            Self::Native => accelerated(program, Policy::AT_ONCE),
        }
    }
}

impl Execution {
    pub(super) fn new(
        result: Result<eval::Value, Failure>,
        output_error: Option<io::Error>,
        state: State<eval::Value>,
        program: &core::Program,
        sources: &Sources,
    ) -> Self {
        let result = match result {
            Ok(value) => Ok(exit_status(&value)),
            Err(failure) => Err(sources.error(failure.diagnose(program))),
        };
        Self { result, output_error, state }
    }

    /// The entry's result modulo 256, which is 0 for a procedure, or why there is none.
    pub fn result(&self) -> Result<u8, Error> {
        self.result.clone()
    }

    /// The error of the output, if that is what has ended the run.
    pub fn output_error(&self) -> Option<&io::Error> {
        self.output_error.as_ref()
    }
}

impl Drop for Execution {
    fn drop(&mut self) {
        with_large_stack(|| self.state = State::without_globals());
    }
}

fn exit_status(result: &eval::Value) -> u8 {
    match result.fixed_slice(0, 8) {
        Ok(eval::Value::Bits(_, low)) => low as u8,
        _ => 0,
    }
}
