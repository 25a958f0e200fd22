//! Builds a WebAssembly module: on objects if its memory can be recovered, and else with as much
//! linear memory as it can use.

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap, Span};
use lockstep_recover::{Need, Obstacle, Output, Prepared, Room, Unrecovered};
use lockstep_source::calls::CallGraph;
use lockstep_source::{Cause, Program};
use lockstep_wasm::{Host, Module, Translation, translate};

use crate::build::LinearMemory;
use crate::failure::{Failure, Memory};
use crate::fit::suggest_external;
use crate::pipeline::compile;
use crate::stack_guard::{self, Outcome};
use crate::{Analysis, Build, Emit, Options, Wanted};

/// A recursive module leaves one part in this many of RAM to the software stack.
const STACK_SHARE: u32 = 8;
/// Internal RAM also holds the registers and the hardware stack.
const INTERNAL_STACK_SHARE: u32 = 2;
const FIRST_STEP: u32 = 16;
const ROUNDING: u32 = 256;

pub(crate) fn read(
    file: FileId,
    options: &Options,
    sources: &mut SourceMap,
) -> Result<Module, Failure> {
    let mut module = Module::read(file, &options.c.defines, sources)?;
    if options.emit != Some(Emit::Folded) {
        module.find_sources(file, sources);
    }
    Ok(module)
}

pub(crate) fn build(
    file: FileId,
    module: &Module,
    host: Option<&Host>,
    options: &Options,
    sources: &mut SourceMap,
) -> Outcome {
    let translation = &translate(module, host, sources)?;
    let prepared = &Prepared::new(&translation.input);
    let mut builder = Builder { translation, prepared, file, options, sources };
    let sizes = options.target.sizes;
    let Unrecovered { obstacle, span } =
        match prepared.recover(sizes.is_external_stated && sizes.external > 0) {
            Ok(output) => return builder.compile(&output?),
            Err(unrecovered) => unrecovered,
        };
    let reason = format!("linear memory is one array, since {obstacle}");
    let explain = |error: Diagnostic| match span {
        _ if error.code != "linear-memory" => error,
        Some(span) => error.note_at(span, &reason),
        None => error.note(&reason),
    };
    builder.linear(obstacle).map_err(|failure| failure.map(explain))
}

/// What SDCC may put beside linear memory, when it builds the annotated C.
fn bytes_in_annotated_c(program: &Program) -> u32 {
    const SUPPORT_BYTES: u32 = 256;
    let locals = program
        .functions
        .values()
        .flat_map(|function| function.locals.values().map(|local| local.ty));
    let globals =
        program.globals.values().filter(|it| it.space.is_none() && !it.read_only).map(|it| it.ty);
    let bytes: u32 = locals.chain(globals).map(|ty| program.types.size(ty)).sum();
    (bytes.min(u32::from(u16::MAX) / STACK_SHARE) + SUPPORT_BYTES).next_multiple_of(ROUNDING)
}

/// Whether a run may fill its stack, or fail the test of one of these instructions.
fn may_trap(build: &Build, is_check: impl Fn(Span) -> bool) -> bool {
    let analysis = Analysis::new(build, Wanted { is_rough: true, ..Wanted::default() });
    let mut traps = build
        .source
        .traps()
        .into_iter()
        .filter(|&(_, cause, span)| cause == Cause::StackOverflow || is_check(span));
    // A label that the optimiser has dropped costs nothing, and needs no analysis.
    traps.any(|(label, ..)| build.cycles[label] > 0 && analysis.bounds().reached.contains(label))
}

struct Builder<'a> {
    translation: &'a Translation,
    prepared: &'a Prepared<'a>,
    file: FileId,
    options: &'a Options,
    sources: &'a mut SourceMap,
}

impl Builder<'_> {
    fn compile(&mut self, output: &Output) -> Outcome {
        let mut program = self.translation.complete(output, self.sources)?;
        let stated = crate::stated::take(&mut program, self.options, self.sources)?;
        stack_guard::build(self.options, self.sources, |options, earlier, sources| {
            let mut compiled = compile(&program, &stated, earlier, options, sources)?;
            let mut warnings = [&self.translation.warnings[..], &output.warnings].concat();
            warnings.append(&mut compiled.warnings);
            let build = Build::new(compiled, options)?;
            Ok((Build { module: Some(self.file), ..build }, warnings))
        })
    }

    fn linear(&mut self, obstacle: Obstacle) -> Outcome {
        let Some(need) = self.prepared.need()? else {
            return self.compile(&self.prepared.linear(Room { bytes: 0, is_in_place: false })?);
        };
        let sizes = self.options.target.sizes;
        let external =
            if sizes.is_external_stated { sizes.external_end().min(u16::MAX.into()) } else { 0 };
        let is_in_place =
            sizes.external_start == 0 && external > 0 && need.least_in_place <= external.into();
        if obstacle == Obstacle::Hardware && !is_in_place {
            return Err(self.not_in_place(need, external).into());
        }
        let (least, room) = match is_in_place {
            true => (need.least_in_place, external),
            // No other object has the address zero.
            false => (
                need.least,
                external.saturating_sub(u32::from(sizes.external_start).max(1)).max(sizes.internal),
            ),
        };
        let least = least
            .max(1)
            .try_into()
            .ok()
            .filter(|&it| it <= room)
            .ok_or_else(|| self.too_little(least))?;
        let program = &self.translation.input.program;
        let recurses = !CallGraph::of(program).recursive.is_empty();
        let share = if room == sizes.internal { INTERNAL_STACK_SHARE } else { STACK_SHARE };
        let shared = room - if recurses { room / share } else { 0 };
        let most = shared.min(u32::from(u16::MAX).saturating_sub(bytes_in_annotated_c(program)));
        let most = if need.is_exact { least } else { most.max(least) };
        let mut attempt = |bytes| self.with_memory(Room { bytes, is_in_place }, obstacle);
        match largest(most, least, &mut attempt) {
            Some(outcome) => Ok(smallest_enough(outcome?, least, &mut attempt)),
            None => Err(self.too_little(least.into()).into()),
        }
    }

    fn with_memory(&mut self, room: Room, obstacle: Obstacle) -> Outcome {
        let output = self.prepared.linear(room)?;
        let (mut build, warnings) = self.compile(&output)?;
        let is_enough =
            !output.always_traps && !may_trap(&build, |span| output.checks.contains(&span));
        build.linear_memory = Some(LinearMemory {
            bytes: room.bytes,
            is_in_place: room.is_in_place,
            is_enough,
            obstacle,
        });
        Ok((build, warnings))
    }

    fn too_little(&self, least: u64) -> Diagnostic {
        let (name, sizes) = (self.sources.file(self.file).name(), self.options.target.sizes);
        let message = format!(
            "`{name}` needs {least} bytes of linear memory, and the chip has no room for them"
        );
        let error = Diagnostic::error("linear-memory", message);
        if sizes.is_external_stated { error } else { suggest_external(sizes, error) }
    }

    fn not_in_place(&self, need: Need, end: u32) -> Diagnostic {
        let start = self.options.target.sizes.external_start;
        let message = format!(
            "a pointer must be its address in external RAM, \
             but linear memory takes 0x0 to {:#x} and that RAM {start:#x} to {end:#x}",
            need.least_in_place
        );
        Diagnostic::error("linear-memory", message).note(
            "give the buffer a fixed address, and reach it through a pointer made from that number",
        )
    }
}

/// What the compiler itself needs shows only when a build does not fit. None if even the least does not.
fn largest(mut bytes: u32, least: u32, attempt: &mut dyn FnMut(u32) -> Outcome) -> Option<Outcome> {
    let mut step = FIRST_STEP;
    loop {
        match attempt(bytes) {
            Err(Failure {
                overflowed: Some(Memory::External | Memory::Internal | Memory::Direct),
                ..
            }) => {}
            Ok((build, _)) if bytes > least && overflows_software_stack(&build) => {}
            outcome => return Some(outcome),
        }
        if bytes == least {
            return None;
        }
        bytes -= step.min(bytes - least);
        step *= 2;
    }
}

fn overflows_software_stack(build: &Build) -> bool {
    build.recursion.iter().flat_map(|it| it.doubts.values()).any(Diagnostic::is_error)
}

/// Start-up clears all of linear memory, so memory that no access can reach is left out.
fn smallest_enough(
    largest: (Build, Vec<Diagnostic>),
    least: u32,
    attempt: &mut dyn FnMut(u32) -> Outcome,
) -> (Build, Vec<Diagnostic>) {
    let Some(LinearMemory { bytes: most, is_enough: true, .. }) = largest.0.linear_memory else {
        return largest;
    };
    let extras = std::iter::successors(Some(0), |extra| Some(2 * extra + ROUNDING));
    let sizes =
        extras.map(|extra| least.next_multiple_of(ROUNDING) + extra).take_while(|&it| it < most);
    let mut builds = sizes.filter_map(|bytes| attempt(bytes).ok());
    builds.find(|(build, _)| build.linear_memory.is_some_and(|it| it.is_enough)).unwrap_or(largest)
}
