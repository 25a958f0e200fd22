//! The C compiler for the 8051.
//!
//! ```
//! let program = lockstep::cc::Compiler::new().source("answer.c", "int main(void) { return 42; }");
//! assert!(program.compile()?.hex.starts_with(':'));
//! assert_eq!(program.run(b"")?.exit, 42);
//! # Ok::<(), lockstep::Error>(())
//! ```
//!
//! [`Compiler::compile`] and [`Compiler::run`] are short for several steps. Take them one by one
//! for any other output, or to use a build twice:
//!
//! ```
//! use lockstep::cc::{Compiler, Detail, Runner, Stage, Target};
//! use lockstep::sim::Buffers;
//!
//! let text = "#include <stdio.h>\nint main(void) { return putchar(getchar() + 1); }";
//! let compiler = Compiler::new().source("next.c", text).target(Target::find("8051")?);
//! let build = compiler.build().result?;
//! assert!(build.artifacts(Detail::Image)?.map().contains("main"));
//!
//! let mut serial = Buffers::new(b"a");
//! let execution = Runner::new().stage(Stage::Machine).run(&build, &mut serial);
//! assert_eq!(execution.result()?, 98);
//! assert_eq!(serial.output, b"b");
//! # Ok::<(), lockstep::Error>(())
//! ```

mod artifacts;
mod build;
mod check;
mod emit;
mod hex;
mod library;
mod proof;
mod run;
mod sdcc;
mod stack;
mod target;
mod units;
mod warnings;

pub use artifacts::{Artifacts, Detail};
pub use build::{Attempt, Build};
pub use check::{Check, Checker, DEFAULT_EFFORT, Finding};
pub use emit::{describe_passes, pass_names};
pub use hex::Hex;
pub use library::Library;
pub use proof::Proof;
pub use run::{Execution, Runner, Stage};
pub use sdcc::SdccOption;
pub use target::Target;
pub use units::{Headers, Object, Preprocessed};

use std::path::{Path, PathBuf};

use lockstep_diagnostics::{self as diagnostics, FileId, SourceMap};
use lockstep_driver as driver;

use self::warnings::Warnings;
use crate::sim::{Buffers, DEFAULT_MAX_CYCLES, PinScript};
use crate::sources::{Sources, unlocated};
use crate::{Diagnostic, Error};

/// A program's files, and how to compile them.
#[derive(Clone, Debug)]
pub struct Compiler {
    inputs: Vec<Input>,
    options: driver::Options,
    target_file: Option<PathBuf>,
    facts: Vec<PathBuf>,
    replay: Option<PathBuf>,
    emit: Option<String>,
    warnings: Warnings,
    check: bool,
    max_cycles: u64,
}

#[derive(Clone, Debug)]
enum Input {
    File(PathBuf),
    Text { name: String, text: Vec<u8> },
}

/// `-O0`, `-O2` or `-Os`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Optimise {
    Nothing,
    Speed,
    Size,
}

/// What `lockstep cc` writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The image, in Intel HEX.
    pub hex: String,
    /// The cost file, in JSON.
    pub costs: String,
    /// The program as C that counts its own cycles, unless it has assembly that C cannot count.
    pub annotated: Option<String>,
    pub warnings: Vec<Diagnostic>,
}

/// What `lockstep run` prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    pub exit: i16,
    /// The machine cycles that the image takes, from reset to its halt.
    pub cycles: u64,
    pub output: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new()
    }
}

impl Compiler {
    /// For an 8052 with 64 KiB of code memory. Until [`Self::memory`] tells of external RAM, that
    /// holds only what the program declares there.
    pub fn new() -> Self {
        Self {
            inputs: Vec::new(),
            options: driver::Options::default(),
            target_file: None,
            facts: Vec::new(),
            replay: None,
            emit: None,
            warnings: Warnings::default(),
            check: false,
            max_cycles: DEFAULT_MAX_CYCLES,
        }
    }

    /// Adds a translation unit, an object or a library. As with SDCC, a `.lib` is looked for as by `-l`.
    #[must_use]
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        match path.to_str().filter(|name| name.ends_with(".lib")) {
            Some(name) => self
                .options
                .sdcc
                .push(driver::sdcc::Flag { name: "-l".to_owned(), value: name.to_owned() }),
            None => self.inputs.push(Input::File(path)),
        }
        self
    }

    /// Adds a translation unit that is not in a file.
    #[must_use]
    pub fn source(self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.source_bytes(name, text.into().into_bytes())
    }

    /// As [`Self::source`], for text in any encoding that extends ASCII.
    #[must_use]
    pub fn source_bytes(mut self, name: impl Into<String>, text: Vec<u8>) -> Self {
        self.inputs.push(Input::Text { name: name.into(), text });
        self
    }

    /// As `-I`.
    #[must_use]
    pub fn include_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.c.include_dirs.push(path.into());
        self
    }

    /// As `-D`: `NAME` or `NAME=VALUE`.
    #[must_use]
    pub fn define(mut self, definition: impl Into<String>) -> Self {
        self.options.c.defines.push(definition.into());
        self
    }

    /// As `-U`.
    #[must_use]
    pub fn undefine(mut self, name: impl Into<String>) -> Self {
        self.options.c.undefines.push(name.into());
        self
    }

    /// Adds one of SDCC's options. A build fails if it cannot honour it.
    #[must_use]
    pub fn sdcc_option(mut self, option: SdccOption) -> Self {
        self.warnings.flags.push(option.0.clone());
        self.options.sdcc.push(option.0);
        self
    }

    /// As `--target`. It replaces what [`Self::memory`] has said so far.
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.options.target = target.inner;
        self.target_file = target.file;
        self
    }

    /// The bytes of internal RAM, external RAM and code memory. What no 8051 can address is ignored.
    #[must_use]
    pub fn memory(self, internal: u32, external: u32, code: u32) -> Self {
        let target = Target { inner: self.options.target.clone(), file: self.target_file.clone() };
        self.target(target.internal_ram(internal).external_ram(external).code_memory(code))
    }

    /// As `-O`.
    #[must_use]
    pub fn optimise(mut self, goal: Optimise) -> Self {
        self.options.is_level_stated = true;
        self.options.level = match goal {
            Optimise::Nothing => driver::Level::None,
            Optimise::Speed => driver::Level::Speed,
            Optimise::Size => driver::Level::Size,
        };
        self
    }

    /// As `--budget`: [`Self::compile`] and [`Build::artifacts`] fail unless every call of `function`
    /// is known to end within `cycles`.
    #[must_use]
    pub fn budget(mut self, function: impl Into<String>, cycles: u64) -> Self {
        self.options.budgets.push((function.into(), lockstep_driver::Duration::Cycles(cycles)));
        self
    }

    /// As [`Self::budget`], with a time. The build must know its clock.
    #[must_use]
    pub fn time_budget(mut self, function: impl Into<String>, time: std::time::Duration) -> Self {
        self.options.budgets.push((function.into(), nanoseconds(time)));
        self
    }

    /// As `--period`: two requests of `handler` are at least so many cycles apart. It must end before
    /// the next, unless it has a deadline of its own.
    #[must_use]
    pub fn period(mut self, handler: impl Into<String>, cycles: u64) -> Self {
        self.options.periods.push((handler.into(), lockstep_driver::Duration::Cycles(cycles)));
        self
    }

    /// As [`Self::period`], with a time. The build must know its clock.
    #[must_use]
    pub fn time_period(mut self, handler: impl Into<String>, time: std::time::Duration) -> Self {
        self.options.periods.push((handler.into(), nanoseconds(time)));
        self
    }

    /// As `--facts`: a file that states bounds, waits, periods and budgets beside the source.
    #[must_use]
    pub fn facts(mut self, path: impl Into<PathBuf>) -> Self {
        self.facts.push(path.into());
        self
    }

    /// As `--check`: [`Self::compile`] runs the program at every stage, and compares them.
    /// Any build then also verifies the result of each pass.
    #[must_use]
    pub fn check(mut self, check: bool) -> Self {
        self.check = check;
        self
    }

    /// As `--pins`: what the world does to the chip in a check, and in a run on the machine.
    #[must_use]
    pub fn pins(mut self, script: PinScript) -> Self {
        self.options.pins = script.0;
        self
    }

    /// As `--replay`: in a run and in a check, volatile reads and interrupts follow this file.
    #[must_use]
    pub fn replay(mut self, path: impl Into<PathBuf>) -> Self {
        self.replay = Some(path.into());
        self
    }

    /// As `--max-cycles`.
    #[must_use]
    pub fn max_cycles(mut self, cycles: u64) -> Self {
        self.max_cycles = cycles;
        self
    }

    /// As `--Werror-all`. The warnings of runs and of checks stay warnings.
    #[must_use]
    pub fn warnings_as_errors(mut self, are_errors: bool) -> Self {
        self.warnings.fails_on_all = are_errors;
        self
    }

    /// As `--Werror`: a warning is an error if SDCC has it too.
    #[must_use]
    pub fn sdcc_warnings_as_errors(mut self, are_errors: bool) -> Self {
        self.warnings.fails_as_sdcc = are_errors;
        self
    }

    /// As `--emit`: asks for [`Attempt::emitted`] at a stage or after a pass. Neither the names nor the text are stable.
    #[must_use]
    pub fn emit(mut self, name: impl Into<String>) -> Self {
        self.emit = Some(name.into());
        self
    }

    pub fn compile(&self) -> Result<Compiled, Error> {
        let build = self.build().result?;
        let mut artifacts = build.artifacts(Detail::Bounds)?;
        let mut warnings = [build.warnings(), artifacts.warnings()].concat();
        if self.check {
            warnings.extend(artifacts.check(&Checker::default())?.into_warnings()?);
        }
        Ok(Compiled {
            hex: artifacts.hex(),
            costs: artifacts.costs(),
            annotated: artifacts.annotated().ok(),
            warnings,
        })
    }

    /// Runs the first stage that the program has. `getchar` reads `input`. A program that [`Self::compile`] refuses
    /// for want of external RAM is given all of it.
    pub fn run(&self, input: &[u8]) -> Result<Run, Error> {
        let build = self.build_to_run().result?;
        let mut serial = Buffers::new(input);
        let execution = Runner::new().run(&build, &mut serial);
        Ok(Run {
            exit: execution.result()?,
            cycles: execution.cycles(),
            output: serial.output,
            warnings: [build.warnings(), execution.warnings()].concat(),
        })
    }

    fn files_read(&self, sources: &Sources) -> Vec<PathBuf> {
        self.target_file.iter().cloned().chain(sources.paths()).collect()
    }

    fn open_inputs(&self, map: &mut SourceMap) -> Result<Vec<FileId>, diagnostics::Diagnostic> {
        self.inputs.iter().map(|input| input.open(map)).collect()
    }
}

impl Input {
    fn open(&self, map: &mut SourceMap) -> Result<FileId, diagnostics::Diagnostic> {
        match self {
            Self::File(path) => driver::read_input(path, map),
            Self::Text { name, text } => Ok(map.add_bytes(name, text.clone())),
        }
    }
}

/// The bytes of a file or, for `-`, of standard input. It has the limit on size that inputs have.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
    let bytes = match path.as_ref() {
        path if path == "-" => diagnostics::read_limited("<stdin>", std::io::stdin()),
        path => diagnostics::read_bytes(path),
    };
    bytes.map_err(unlocated)
}

fn nanoseconds(time: std::time::Duration) -> lockstep_driver::Duration {
    lockstep_driver::Duration::Nanoseconds(time.as_nanos().try_into().unwrap_or(u64::MAX))
}

/// As `lockstep costs`: what has changed between the cost files of two builds, and which budgets and
/// deadlines of the new one are near.
pub fn compare_costs(old: impl AsRef<Path>, new: impl AsRef<Path>) -> Result<String, Error> {
    crate::sources::with_scratch(|map| {
        let (old, new) = (map.read(old.as_ref())?, map.read(new.as_ref())?);
        driver::report::changes(old, new, map)
    })
}

/// Reads a time in `ns`, `us` or `ms`, such as `2.5us`, as `--budget` does.
#[must_use]
pub fn parse_time(text: &str) -> Option<std::time::Duration> {
    match lockstep_driver::Duration::parse(&text.replace(' ', ""))? {
        lockstep_driver::Duration::Nanoseconds(count) => {
            Some(std::time::Duration::from_nanos(count))
        }
        lockstep_driver::Duration::Cycles(_) => None,
    }
}
