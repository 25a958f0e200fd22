//! `lockstep asl`

use std::io;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, Subcommand, ValueEnum};
use lockstep::asl::{self, Image, Program, Runner};

use crate::asl_run::{Output, runner};
use crate::console::{Console, Failed};
use crate::program::number;
use crate::specification::Specification;
use crate::{explore, files, trace};

#[derive(Subcommand)]
pub enum Command {
    /// Check a specification and run its `main`, whose result is the exit status
    #[command(after_help = "Example:\n  lockstep asl run cpu.asl test.asl --config STEPS=100")]
    Run(Arguments),
    /// Check a specification without running it
    #[command(after_help = "Example:\n  lockstep asl check cpu.asl --patch errata.asl")]
    Check(Arguments),
    /// Run a specification, and show its reads, writes and branches with their dependencies
    #[command(
        after_help = "Example:\n  lockstep asl trace cpu.asl --globals --inside Execute -o add.dot"
    )]
    Trace(trace::Arguments),
    /// Follow every path from a function, and find the inputs that make it fail
    #[command(
        after_help = "Example:\n  lockstep asl explore alu.asl --entry Add --tests tests.asl"
    )]
    Explore(explore::Arguments),
}

#[derive(Args)]
pub struct Arguments {
    /// Run this function, which takes no arguments, in place of `main`
    #[arg(long, value_name = "FUNCTION")]
    entry: Option<String>,
    /// Before `main`, store this ELF or Intel HEX file, or these raw bytes at the address
    #[arg(long, value_name = "IMAGE[@ADDRESS]", requires = "store")]
    load: Vec<PathBuf>,
    /// What `--load` calls for each byte: PROCEDURE(address: integer, byte: bits(8))
    #[arg(long, value_name = "PROCEDURE", requires = "load")]
    store: Option<String>,
    /// How to run the specification
    #[arg(long, value_enum, default_value = "auto")]
    engine: Engine,
    /// After the run, list the semantic rules of the ASL Reference that it has used
    #[arg(long)]
    show_rules: bool,
    /// Write the run's line and branch coverage, for `genhtml`
    #[arg(long, value_name = "OUT.info")]
    coverage: Option<PathBuf>,
    /// Run it after the check, as `run` does
    #[arg(long, overrides_with = "no_exec")]
    exec: bool,
    /// Only check it, as `check` does
    #[arg(long)]
    no_exec: bool,
    #[command(flatten)]
    specification: Specification,
}

impl Arguments {
    fn counts(&self) -> bool {
        self.show_rules || self.coverage.is_some()
    }

    fn runner(&self) -> Runner {
        runner(self.entry.as_deref()).engine(match self.engine {
            Engine::Auto => asl::Engine::Auto,
            Engine::Interpreter => asl::Engine::Interpreter,
            Engine::Native => asl::Engine::Native,
        })
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    /// Interpret, and compile what runs long enough to repay it
    Auto,
    /// Never compile
    Interpreter,
    /// Compile to machine code from the start
    Native,
}

/// `matches` are those of the subcommand. Gives the exit status.
pub fn execute(
    command: &Command,
    matches: &ArgMatches,
    console: &mut Console,
) -> Result<u8, Failed> {
    let (arguments, runs) = match command {
        Command::Run(arguments) => (arguments, !arguments.no_exec),
        Command::Check(arguments) => (arguments, arguments.exec),
        Command::Trace(arguments) => return trace::execute(arguments, matches, console),
        Command::Explore(arguments) => return explore::execute(arguments, matches, console),
    };
    let specification = &arguments.specification;
    let options = specification.options().exact_coverage(arguments.counts());
    let program = specification.load_with(options, matches, console)?;
    if let Some(store) = &arguments.store {
        let images = arguments.load.iter().map(|it| console.accept(read_image(it)));
        console.accept(program.load_images(images.collect::<Result<_, _>>()?, store))?;
    }
    if !runs {
        return Ok(0);
    }
    if arguments.counts() {
        return run_counting(arguments, program, console);
    }
    let mut output = Output::to(io::stdout().lock());
    let execution = console.accept(arguments.runner().run(program, &mut output))?;
    output.finish(execution, console)
}

/// An `@` that no number follows is a part of the file's name.
fn read_image(argument: &Path) -> Result<Image, lockstep::Error> {
    let parts = argument.to_str().and_then(|text| text.rsplit_once('@'));
    match parts.and_then(|(path, address)| Some((path, number(address).ok()?))) {
        Some((path, address)) => Image::read_raw(path, address),
        None => Image::read(argument),
    }
}

/// A run that fails has its rules and its coverage too.
fn run_counting(
    arguments: &Arguments,
    program: &mut Program,
    console: &Console,
) -> Result<u8, Failed> {
    let files_read = program.files_read();
    let mut output = Output::to(io::stdout().lock());
    let (execution, coverage) =
        console.accept(arguments.runner().run_with_coverage(program, &mut output))?;
    let status = output.finish(execution, console);
    if arguments.show_rules {
        let rules: String = coverage.rules().iter().map(|rule| format!("  {rule}\n")).collect();
        console.print(format!("Used rules:\n{rules}"))?;
    }
    if let Some(path) = &arguments.coverage {
        files::write_all(&[(path, coverage.to_lcov())], &files_read)
            .map_err(|error| console.fail(error))?;
    }
    status
}
