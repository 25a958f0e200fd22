//! Tests that take WebAssembly through the whole compiler.

mod chip;
mod features;
mod handlers;
mod host_references;
mod memory;
mod oracle;
mod random;
mod scripts;

use lockstep_diagnostics::{Diagnostic, SourceMap};
use lockstep_driver::{
    Build, DEFAULT_MAX_CYCLES, Options, RunOptions, Sizes, Stage, Target, build, check, run,
};

fn compile(text: &str, options: &Options) -> Result<(Build, SourceMap), Vec<Diagnostic>> {
    let mut sources = SourceMap::default();
    let file = sources.add("test.wat", text);
    let lockstep_driver::Attempt { build, diagnostics, .. } = build(&[file], options, &mut sources);
    build.map(|build| (build, sources)).ok_or(diagnostics)
}

/// With all the external RAM that an 8051 can address, for linear memory.
fn large_chip() -> Options {
    Options { target: Target { sizes: Sizes::LARGEST, ..Target::default() }, ..Options::default() }
}

fn with_external(bytes: u32) -> Options {
    let mut options = large_chip();
    options.target.sizes.state_external(bytes);
    options
}

/// The result on which all stages agree.
#[track_caller]
fn result(text: &str, options: &Options) -> i16 {
    let (build, sources) = compile(text, options).unwrap();
    check(&build, &sources, DEFAULT_MAX_CYCLES, &[]).map(|(warnings, _)| warnings).unwrap();
    let input = &mut std::iter::empty();
    let observer = &mut |_, _| true;
    let options =
        RunOptions { stage: Stage::Machine, max_cycles: DEFAULT_MAX_CYCLES, input, observer };
    run(&build, options).result(DEFAULT_MAX_CYCLES).unwrap()
}

#[track_caller]
fn refusal(text: &str, options: &Options) -> String {
    let error = compile(text, options).err().unwrap().remove(0);
    error.notes.iter().fold(error.message, |text, note| text + "; " + &note.message)
}

const REGISTERS: &str = r#"
    (import "env" "sfr_read" (func $read (param i32) (result i32)))
    (import "env" "sfr_write" (func $write (param i32 i32)))
    (import "env" "sfr_xor" (func $xor (param i32 i32)))
    (import "env" "bit_read" (func $test (param i32) (result i32)))
    (import "env" "bit_write" (func $set (param i32 i32)))"#;
