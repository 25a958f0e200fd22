//! Tests that take C text through the whole compiler.

mod arithmetic;
mod banks;
mod bounds;
mod budgets;
mod delays;
mod firmware;
mod fixed_addresses;
mod generated;
mod loops;
mod lost_paths;
mod memories;
mod nesting;
mod newer_c;
mod opcode_times;
mod optimisations;
mod ordinary_loops;
mod own_start;
mod padding;
mod programs;
mod races;
mod reports;
mod responses;
mod sections;
mod serial;
mod small_code;
mod source_passes;
mod stack_guard;
mod stage_text;
mod targets;
mod uncosted;
mod volatile;

use lockstep_diagnostics::{Diagnostic, SourceMap, Style};
use lockstep_driver::report::listing;
use lockstep_driver::sdcc::Flag;
use lockstep_driver::{Attempt, Build, DEFAULT_MAX_CYCLES, Event, Options, Outcome, RunOptions};
use lockstep_driver::{Emit, Level, Sizes, Stage, Target, build, check, run, with_large_stack};
use lockstep_sim as sim;

const LARGE: Sizes = Sizes::LARGEST;
const LEVELS: [Level; 3] = [Level::None, Level::Speed, Level::Size];

struct Compiled {
    build: Build,
    sources: SourceMap,
    emitted: String,
}

fn compile(text: &str) -> Compiled {
    compile_with(LARGE, "test.c", text).unwrap_or_else(|error| panic!("{error}"))
}

/// For the default chip, with its registers declared.
fn compile_firmware(level: Level, text: &str) -> Compiled {
    let text = format!("#include <8052.h>\n#include <stdint.h>\n{text}");
    let options = Options { level, ..Options::default() };
    compile_for(&options, "test.c", &text).unwrap_or_else(|it| panic!("{it}"))
}

/// Gives the text of the diagnostics if there is an error.
fn compile_with(sizes: Sizes, name: &str, text: &str) -> Result<Compiled, String> {
    let target = Target { sizes, ..Target::default() };
    compile_for(&Options { target, ..Options::default() }, name, text)
}

fn compile_for(options: &Options, name: &str, text: &str) -> Result<Compiled, String> {
    compile_all(options, &[(name, text)])
}

/// For the default chip. `flags` are SDCC's, each `NAME` or `NAME VALUE`.
fn link(files: &[(&str, &str)], flags: &[&str]) -> Result<Compiled, String> {
    compile_all(&with_flags(flags), files)
}

fn with_flags(flags: &[&str]) -> Options {
    let flag = |text: &&str| {
        let (name, value) = text.split_once(' ').unwrap_or((text, ""));
        Flag { name: name.to_owned(), value: value.to_owned() }
    };
    Options { sdcc: flags.iter().map(flag).collect(), ..Options::default() }
}

fn compile_all(options: &Options, files: &[(&str, &str)]) -> Result<Compiled, String> {
    let mut sources = SourceMap::default();
    let files = Vec::from_iter(files.iter().map(|&(name, text)| sources.add(name, text)));
    let options = &Options { verifies_each_pass: true, ..options.clone() };
    match with_large_stack(|| build(&files, options, &mut sources)).unwrap() {
        Attempt { build: Some(build), emitted, .. } => Ok(Compiled {
            build,
            sources,
            emitted: emitted.and_then(Result::ok).unwrap_or_default(),
        }),
        Attempt { diagnostics, .. } => {
            Err(diagnostics.iter().map(|it| it.to_text(&sources, Style::Plain)).collect())
        }
    }
}

/// For a chip with all the memory that an 8051 can have.
fn emitting(name: &str) -> Options {
    let target = Target { sizes: LARGE, ..Target::default() };
    Options {
        target,
        emit: Some(Emit::named(name).expect("a pass or a stage")),
        ..Options::default()
    }
}

impl Compiled {
    fn check(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        check(&self.build, &self.sources, DEFAULT_MAX_CYCLES, &[]).map(|(warnings, _)| warnings)
    }

    fn run(&self, stage: Stage) -> (Outcome, Vec<u8>) {
        let mut output = Vec::new();
        let observer = &mut |event: Event, _| {
            output.extend(event.sent());
            true
        };
        let max_cycles = DEFAULT_MAX_CYCLES;
        let input = &mut std::iter::empty();
        (run(&self.build, RunOptions { stage, max_cycles, input, observer }), output)
    }

    /// Runs the image alone, which also follows it out of the program.
    fn on_chip(&self) -> sim::Outcome {
        let mut chip = sim::Chip::new(&sim::Image::new(self.build.binary()), sim::Setup::default());
        chip.run(DEFAULT_MAX_CYCLES, &mut ())
    }

    /// The bytes of code memory from `address` on.
    fn bytes_at(&self, address: usize, count: usize) -> Vec<u8> {
        let mut sources = SourceMap::default();
        let image = sim::Image::from_hex(sources.add("a.hex", self.build.hex()), &sources).unwrap();
        let mut segments = image.segments().map(|(start, bytes)| (start as usize, bytes));
        let (start, bytes) = segments
            .find(|(start, bytes)| (*start..start + bytes.len()).contains(&address))
            .unwrap();
        bytes[address - start..][..count].to_vec()
    }

    fn worst_case_of(&self, name: &str) -> Option<u64> {
        let costs = self.costs();
        let mut functions = costs["functions"].as_array().unwrap().iter();
        functions.find(|it| it["name"] == name).expect(name)["worst_case_cycles"].as_u64()
    }

    /// Its text at each stage that has a parser gives the same image.
    #[track_caller]
    fn assert_round_trips(files: &[(&str, &str)], flags: &[&str]) {
        for stage in ["mid", "rtl", "lin"] {
            let options = Options { emit: Emit::named(stage), ..with_flags(flags) };
            let first = compile_all(&options, files).unwrap_or_else(|it| panic!("{it}"));
            let again = link(&[(&format!("a.{stage}"), &first.emitted)], &[]);
            assert_eq!(
                again.unwrap_or_else(|it| panic!("{it}")).build.hex(),
                first.build.hex(),
                "{stage}"
            );
        }
    }

    /// Every instruction, with the line of source that it comes from.
    fn listing(&self) -> Vec<(String, String)> {
        let (mut source, mut found) = ("", Vec::new());
        let listing = listing(&self.build, &self.sources);
        for line in listing.lines() {
            if line.contains(".c:") {
                source = line;
            } else if line.starts_with('0') {
                let instruction = line[20..].split(';').next().unwrap().trim();
                found.push((source.to_owned(), instruction.to_owned()));
            }
        }
        found
    }

    /// The instructions that the lines with `marker` compile to.
    fn instructions(&self, marker: &str) -> Vec<String> {
        let marked = self.listing().into_iter().filter(|(source, _)| source.contains(marker));
        marked.map(|(_, instruction)| instruction).collect()
    }

    /// The result and the output on which all stages agree.
    #[track_caller]
    fn checked_result(&self) -> (i16, Vec<u8>) {
        if let Err(error) = self.check() {
            panic!("{}", error.to_text(&self.sources, Style::Plain));
        }
        let (outcome, output) = self.run(Stage::Lin);
        (outcome.result(DEFAULT_MAX_CYCLES).unwrap(), output)
    }
}
