//! Builds a WebAssembly module, with as much linear memory as the chip has room for.

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap, Span};
use lockstep_source::calls::CallGraph;
use lockstep_source::{LabelKind, Program};
use lockstep_wasm::{MemoryUse, Module, Translation, translate};

use crate::build::LinearMemory;
use crate::failure::{Failure, Memory};
use crate::fit::suggest_external;
use crate::pipeline::compile;
use crate::stack_guard::Outcome;
use crate::{Analysis, Build, Options, Wanted};

/// A recursive module leaves one part in this many of external RAM to the software stack.
const STACK_SHARE: u32 = 8;
const FIRST_STEP: u32 = 16;
const ROUNDING: u32 = 256;

pub(crate) fn build(file: FileId, options: &Options, sources: &mut SourceMap) -> Outcome {
    let module = Module::read(file, &options.c.defines, sources)?;
    let sizes = options.target.sizes;
    // No object has the address zero, or the last.
    let room = sizes
        .external_end()
        .min(u16::MAX.into())
        .saturating_sub(u32::from(sizes.external_start).max(1));
    let first = translate(&module, room, sources)?;
    let mut builder = Builder { module: &module, file, options, sources };
    let Some(MemoryUse { least, .. }) = first.memory else { return builder.compile(first) };
    if !sizes.is_external_stated {
        let name = builder.sources.file(file).name();
        let message = format!("`{name}` uses linear memory, which needs external RAM");
        return Err(suggest_external(sizes, Diagnostic::error("linear-memory", message)).into());
    }
    let recurses = !CallGraph::of(&first.program).recursive.is_empty();
    let shared =
        (room - if recurses { room / STACK_SHARE } else { 0 }).max(least.min(room.into()) as u32);
    let most = shared.min(u32::from(u16::MAX).saturating_sub(bytes_in_annotated_c(&first.program)));
    let largest = builder.largest(most, least)?;
    Ok(builder.smallest_enough(largest, least as u32))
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

/// Whether a run may fail the test of one of these instructions.
fn may_trap(build: &Build, is_check: impl Fn(Span) -> bool) -> bool {
    let analysis = Analysis::new(build, Wanted { is_rough: true, ..Wanted::default() });
    let labels = build.source.labels.iter();
    let mut traps =
        labels.filter(|(_, label)| label.kind == LabelKind::Then && is_check(label.span));
    // A label that the optimiser has dropped costs nothing, and needs no analysis.
    traps.any(|(label, _)| build.cycles[label] > 0 && analysis.bounds().reached.contains(label))
}

struct Builder<'a> {
    module: &'a Module,
    file: FileId,
    options: &'a Options,
    sources: &'a mut SourceMap,
}

impl Builder<'_> {
    fn with_memory(&mut self, bytes: u32) -> Outcome {
        let translation = translate(self.module, bytes, self.sources)?;
        self.compile(translation)
    }

    fn compile(&self, Translation { mut program, memory, warnings }: Translation) -> Outcome {
        let stated = crate::stated::take(&mut program, self.options, self.sources)?;
        let mut build = Build::new(
            compile(&program, &stated, None, self.options, self.sources)?,
            self.options,
        )?;
        build.module = Some(self.file);
        build.linear_memory =
            memory.map(|MemoryUse { bytes, checks, always_traps, .. }| LinearMemory {
                bytes,
                is_enough: !always_traps && !may_trap(&build, |span| checks.contains(&span)),
            });
        Ok((build, warnings))
    }

    /// What the compiler itself needs shows only when a build does not fit.
    fn largest(&mut self, mut bytes: u32, least: u64) -> Outcome {
        let mut step = FIRST_STEP;
        while u64::from(bytes) >= least.max(1) {
            match self.with_memory(bytes) {
                Err(Failure { overflowed: Some(Memory::External), .. }) => {}
                outcome => return outcome,
            }
            let spare = u64::from(bytes) - least;
            bytes -= step.min(spare.max(1) as u32);
            step *= 2;
        }
        Err(self.too_little(bytes, least).into())
    }

    /// Start-up clears all of linear memory, so memory that no access can reach is left out.
    fn smallest_enough(
        &mut self,
        largest: (Build, Vec<Diagnostic>),
        least: u32,
    ) -> (Build, Vec<Diagnostic>) {
        let Some(LinearMemory { bytes: most, is_enough: true }) = largest.0.linear_memory else {
            return largest;
        };
        let extras = std::iter::successors(Some(0), |extra| Some(2 * extra + ROUNDING));
        let sizes = extras
            .map(|extra| least.max(1).next_multiple_of(ROUNDING) + extra)
            .take_while(|&it| it < most);
        let mut builds = sizes.filter_map(|bytes| self.with_memory(bytes).ok());
        builds
            .find(|(build, _)| build.linear_memory.is_some_and(|it| it.is_enough))
            .unwrap_or(largest)
    }

    fn too_little(&self, bytes: u32, least: u64) -> Diagnostic {
        let name = self.sources.file(self.file).name();
        let message = match least {
            0 => format!("`{name}` uses linear memory, but no external RAM is left for it"),
            _ => format!(
                "the data and the stack of `{name}` end at {least}, but linear memory has {bytes} bytes"
            ),
        };
        Diagnostic::error("linear-memory", message)
            .note("link with a small stack below the data: `-z stack-size=1024 --stack-first`")
            .note("for rustc that is `-C link-arg=-zstack-size=1024`, for Zig `--stack 1024`")
            .note("linear memory is the external RAM that the compiler does not need; `--xram-size` sets that")
    }
}
