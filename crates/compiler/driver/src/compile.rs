//! Takes inputs of any language to a build.

use lockstep_c::Model;
use lockstep_diagnostics::{Diagnostic, FileId, SourceMap};
use lockstep_source::Program;
use lockstep_wasm::Host;

use crate::emit::Dump;
use crate::failure::Failure;
use crate::input::Language;
use crate::inputs::{Inputs, Scenario};
use crate::link_inputs::Linked;
use crate::{
    Analysis, Build, Emit, Options, Wanted, fit, link_inputs, module, pipeline, report, sdcc,
    stack_guard, text,
};

/// What has come of compiling some inputs.
pub struct Attempt {
    /// None if there is an error.
    pub build: Option<Build>,
    pub diagnostics: Vec<Diagnostic>,
    /// What [`Options::emit`] has asked for. After an error it may be of an earlier pass, or none.
    pub emitted: Option<Result<String, Diagnostic>>,
}

pub fn build(inputs: &[FileId], options: &Options, sources: &mut SourceMap) -> Attempt {
    let mut diagnostics = Vec::new();
    let build = build_any(inputs, options.clone(), sources, &mut diagnostics).and_then(|build| {
        let read = |file| Scenario::read(sources.file(file), &Inputs::of(&build));
        Ok(Build { replay: options.replay.map(read).transpose()?, ..build })
    });
    match build {
        Ok(mut build) => {
            let emitted = match options.emit {
                Some(Emit::Listing) => Some(Ok(report::listing(&build, sources))),
                Some(Emit::Folded) => Some(report::folded(&build, sources)),
                Some(Emit::After(_)) | None => build.dump.take().map(|dump| Ok(dump.text)),
            };
            Attempt { build: Some(build), diagnostics, emitted }
        }
        Err(mut failure) => {
            let dump = failure.dump.take();
            if let Some(Dump { after, .. }) = dump
                && Some(after) != options.emit.map(Emit::pass)
            {
                let note = format!(
                    "`--emit` shows the program after `{}`, the last pass that it reached",
                    after.name()
                );
                failure = failure.map(|error| error.note(&note));
            }
            diagnostics.extend(failure.errors);
            Attempt { build: None, diagnostics, emitted: dump.map(|dump| Ok(dump.text)) }
        }
    }
}

/// A build to run without a chip. Where `cc` would refuse the program for want of external RAM,
/// this takes all of it for granted.
pub fn build_to_run(inputs: &[FileId], options: &Options, sources: &mut SourceMap) -> Attempt {
    let plain = build(inputs, options, sources);
    let fits = plain.build.as_ref().is_some_and(|build| {
        let overflows = || {
            let problems = Analysis::new(build, Wanted::default()).recursion_problems();
            problems.iter().any(Diagnostic::is_error)
        };
        build.target.sizes.is_external_stated || !overflows()
    });
    if fits || options.target.sizes.is_external_stated {
        return plain;
    }
    let mut options = options.clone();
    options.target.sizes.is_external_stated = true;
    build(inputs, &options, sources)
}

/// Adds to `diagnostics` those of the front end, which need not be errors.
fn build_any(
    inputs: &[FileId],
    mut options: Options,
    sources: &mut SourceMap,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Build, Failure> {
    sdcc::configure(&options.sdcc, &mut options.c)?;
    let libraries = sdcc::configure_link(&mut options)?;
    options.target.sizes.is_external_stated |= options.c.model != Model::Small;
    options.target.settle();
    let (mut modules, mut others) = (Vec::new(), Vec::new());
    for &file in inputs {
        match Language::of_file(file, sources) {
            Language::C => others.push(file),
            Language::Module => modules.push(file),
            Language::Text(stage) if inputs.len() == 1 => {
                return text::build(file, stage, options, sources);
            }
            Language::Text(_) => {
                return Err(Diagnostic::error(
                    "inputs",
                    "the text of a stage must be the only input",
                )
                .into());
            }
        }
    }
    let module = match modules[..] {
        [] => None,
        [file] => Some((file, module::read(file, &options, sources)?)),
        _ => {
            return Err(Diagnostic::error(
                "inputs",
                "a program can have only one WebAssembly module",
            )
            .into());
        }
    };
    let (build, warnings) = match module {
        Some((file, module)) if others.is_empty() => {
            module::build(file, &module, None, &options, sources)?
        }
        Some((file, module)) => {
            options.c.link.foreign = module.foreign();
            let (host, objects) = link_c(others, &libraries, &mut options, sources, diagnostics)?;
            let (build, warnings) = module::build(file, &module, Some(&host), &options, sources)?;
            (Build { objects, ..build }, warnings)
        }
        None => {
            let (Host { mut program, .. }, objects) =
                link_c(others, &libraries, &mut options, sources, diagnostics)?;
            lockstep_c::wait_for_serial_port(&mut program, sources)?;
            let (build, warnings) = build_c(program, &options, sources)?;
            (Build { objects, ..build }, warnings)
        }
    };
    diagnostics.extend(warnings);
    Ok(build)
}

/// Links the C and the assembly, and adds what they ask for to `options`.
fn link_c(
    mut inputs: Vec<FileId>,
    libraries: &sdcc::Libraries,
    options: &mut Options,
    sources: &mut SourceMap,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(Host, Vec<Linked>), Failure> {
    for path in libraries.paths() {
        match path {
            Ok(path) => inputs.push(sources.read_as_bytes(&path)?),
            Err(warning) => diagnostics.push(warning),
        }
    }
    let units = link_inputs::open(&inputs, options, sources)?;
    options.c.link.level = options.level;
    options.c.link.reset_jump = sdcc::reset_jump(&options.sdcc);
    // The link takes its model and its target from the objects.
    options.target.settle();
    options.target.sizes.is_external_stated |= options.c.model != Model::Small;
    let (linked, found) = lockstep_c::compile_part(&units.files, &options.c, sources);
    let Some((program, imported)) = linked else { return Err(found.into()) };
    diagnostics.extend(found);
    diagnostics.extend(fit::objects_outside_memory(&program, options.target.sizes));
    // The stack starts where the program points SP, if that leaves it any room.
    let sizes = &mut options.target.sizes;
    let own_start =
        lockstep_c::lowest_stack_pointer(&program).and_then(|pointer| pointer.checked_add(1));
    sizes.stack_start =
        own_start.filter(|&start| u32::from(start) < sizes.internal).or(sizes.stack_start);
    Ok((Host { program, imported }, units.objects))
}

fn build_c(
    mut program: Program,
    options: &Options,
    sources: &mut SourceMap,
) -> stack_guard::Outcome {
    let stated = crate::stated::take(&mut program, options, sources)?;
    stack_guard::build(options, sources, |options, earlier, sources| {
        let mut compiled = pipeline::compile(&program, &stated, earlier, options, sources)?;
        let warnings = std::mem::take(&mut compiled.warnings);
        Ok((Build::new(compiled, options)?, warnings))
    })
}
