//! Runs the table of passes: those on the source once, and the rest in each attempt of `fit`.

mod back_end;
mod stages;

pub(crate) use back_end::{BackEnd, cycles_of, least_cycles_of};
pub(crate) use stages::Stages;

use lockstep_bounds::Stated;
use lockstep_diagnostics::{Diagnostic, SourceMap};
use lockstep_mid::Context;
use lockstep_mid::facts::Facts;
use lockstep_mid::memory::{Pointers, Reserved, place};
use lockstep_mid::text::parse::Declared;
use lockstep_mid::tree::{Marked, mark_shared};
use lockstep_source::calls::CallGraph;
use lockstep_source::shape::{Level, set_shallow_depth};
use lockstep_source::{FuncId, Program, verify};

use crate::blame::Blame;
use crate::emit::Dump;
use crate::failure::{Failure, internal};
use crate::fit::{self, Reserves, fit};
use crate::passes::{Action, PassId};
use crate::{Emit, Options, Stage, sdcc};

/// The text of a stage, as it was read.
pub(crate) struct Text {
    /// The last pass that has run on it.
    pub after: PassId,
    pub stages: Stages,
    pub declared: Declared,
    /// The bytes that slots must leave for the hardware stack, if it tells.
    pub stack: Option<u32>,
}

pub(crate) struct Compiled {
    pub front: Front,
    pub back: BackEnd,
    pub dump: Option<Dump>,
    pub warnings: Vec<Diagnostic>,
}

/// What a build keeps of the program that the back end was given.
pub(crate) struct Front {
    pub source: Program,
    pub calls: CallGraph,
    pub pointers: Option<Pointers>,
    pub marked: Marked,
    pub stated: Stated,
    /// None for the text of a stage.
    pub fitted: Option<Fitted>,
}

impl From<Declared> for Front {
    fn from(Declared { source, calls, facts, .. }: Declared) -> Self {
        let marked = Marked { touches_hardware: facts.touches_hardware, ..Marked::default() };
        Self { source, calls, pointers: None, marked, stated: Stated::default(), fitted: None }
    }
}

/// The choices with which a program has come to fit.
#[derive(Clone)]
pub(crate) struct Fitted {
    is_tentative: bool,
    is_cramped: bool,
    reserves: Reserves,
}

/// What all the steps of one compilation share.
struct Pipeline<'a> {
    options: &'a Options,
    sources: &'a SourceMap,
    /// Whether verifiers run after every pass, and not only on the last source and the last mid.
    verifies_each_pass: bool,
    /// Whether the tentative passes run.
    is_tentative: bool,
    /// Whether one of them has changed the program.
    has_tried: bool,
    /// The program has not fitted with the passes that spend memory on speed.
    is_cramped: bool,
    /// Where the search for reserves starts, unless that is the first guess.
    reserves: Option<&'a Reserves>,
    dump: Option<Dump>,
    warnings: Vec<Diagnostic>,
}

/// The choices of an `earlier` build of much the same program are tried first.
pub(crate) fn compile(
    source: &Program,
    stated: &Stated,
    earlier: Option<&Fitted>,
    options: &Options,
    sources: &SourceMap,
) -> Result<Compiled, Failure> {
    let repeated = earlier.and_then(|&Fitted { is_tentative, is_cramped, ref reserves }| {
        let first = Pipeline::new(options, sources);
        let mut pipeline = Pipeline { is_tentative, is_cramped, reserves: Some(reserves), ..first };
        let result = pipeline.compile(source.clone());
        pipeline.finish(result).ok()
    });
    let mut compiled = match options.level {
        _ if let Some(compiled) = repeated => Ok(compiled),
        Level::Speed => compile_for_speed(source, options, sources),
        Level::Size | Level::None => compile_for_size(source, options, sources),
    }?;
    compiled.front.stated = stated.clone();
    Ok(compiled)
}

fn compile_for_speed(
    source: &Program,
    options: &Options,
    sources: &SourceMap,
) -> Result<Compiled, Failure> {
    let attempt = |is_cramped| {
        let mut pipeline = Pipeline { is_cramped, ..Pipeline::new(options, sources) };
        let result = pipeline.compile(source.clone());
        pipeline.finish(result)
    };
    match attempt(false) {
        Err(Failure { overflowed: Some(_), .. }) => attempt(true),
        result => result,
    }
}

fn compile_for_size(
    source: &Program,
    options: &Options,
    sources: &SourceMap,
) -> Result<Compiled, Failure> {
    let attempt = |is_tentative| {
        let mut pipeline = Pipeline { is_tentative, ..Pipeline::new(options, sources) };
        let result = pipeline.compile(source.clone());
        (pipeline.has_tried, pipeline.finish(result))
    };
    // Those passes may make code slower, and its bounds less tight.
    if options.level != Level::Size || source.has_budgets() {
        return attempt(false).1;
    }
    let (has_tried, tentative) = attempt(true);
    if !has_tried || tentative.as_ref().is_err_and(Failure::is_internal) {
        return tentative;
    }
    match (tentative, attempt(false).1) {
        (Ok(tentative), Ok(plain)) if tentative.beats(&plain) => Ok(tentative),
        (Ok(tentative), Err(failure)) if !failure.is_internal() => Ok(tentative),
        (_, plain) => plain,
    }
}

impl Compiled {
    /// Whether it is smaller, and its stacks are as safe.
    fn beats(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|it| &it.back.linked);
        ours.image.size() < theirs.image.size()
            && (theirs.is_stack_short || !ours.is_stack_short)
            && ours.unsaved.iter().all(|handler| theirs.unsaved.contains(handler))
            && self
                .levels_of_threads()
                .zip(other.levels_of_threads())
                .all(|(ours, theirs)| ours >= theirs)
    }

    /// How often a thread's software stack holds one frame of each recursive function that it may run.
    fn recursion_levels(&self, thread: FuncId) -> u32 {
        let (calls, layout) = (&self.front.calls, &self.back.linked.layout);
        let frames = calls
            .reached(thread, |_| true)
            .iter()
            .map(|id| u32::from(layout.source.frame_sizes[id]))
            .sum();
        let room = layout.ram.software_stack(thread).len() as u32;
        room.checked_div(frames).unwrap_or(u32::MAX)
    }

    fn levels_of_threads(&self) -> impl Iterator<Item = u32> {
        let source = &self.front.source;
        let handlers = source.handlers.iter().map(|handler| handler.function);
        handlers.chain([source.entry]).map(|thread| self.recursion_levels(thread))
    }
}

/// Runs the passes that come after the text of a stage. `options` must include the text's own.
pub(crate) fn resume(
    text: Text,
    options: &Options,
    sources: &SourceMap,
) -> Result<Compiled, Failure> {
    if !options.facts.is_empty() || !options.periods.is_empty() {
        let message = "the text of a stage has no bounds, so it takes neither periods nor facts";
        return Err(Diagnostic::error("inputs", message).into());
    }
    let mut pipeline = Pipeline { verifies_each_pass: true, ..Pipeline::new(options, sources) };
    let result = pipeline.resume(text);
    pipeline.finish(result)
}

impl<'a> Pipeline<'a> {
    fn new(options: &'a Options, sources: &'a SourceMap) -> Self {
        Self {
            options,
            sources,
            verifies_each_pass: options.verifies_each_pass || cfg!(debug_assertions),
            is_tentative: false,
            has_tried: false,
            is_cramped: false,
            reserves: None,
            dump: None,
            warnings: Vec::new(),
        }
    }

    fn compile(&mut self, mut source: Program) -> Result<(Front, BackEnd), Failure> {
        let Options { target, level, sdcc, .. } = self.options;
        let (calls, pointers, marked) = self.source_passes(&mut source)?;

        let fixed = Reserved::of(&source, target.sizes.usable_internal())?;
        let has_shallow_copies = source.functions.values().any(|it| it.depth_counter.is_some());
        let mut reserves = Reserves::first_guess(target.sizes, fixed, has_shallow_copies);
        reserves.keep_for_stack(sdcc::stack_size(sdcc)?);
        self.reserves.into_iter().for_each(|earlier| reserves.resume(earlier));
        let placing = PassId::last_of(Stage::Source);
        let back = fit(&mut reserves, |reserves| {
            set_shallow_depth(&mut source, reserves.shallow_depth);
            let placement = place(&source, &calls, &pointers, &reserves.fixed, reserves.budget());
            let facts = Facts::of(&source, &calls, &pointers, marked.touches_hardware);
            let context = &Context {
                source: &source,
                calls: &calls,
                placement: &placement,
                facts: &facts,
                level: *level,
                core: &target.core,
            };
            fit::check_pointers(context, &pointers, target.sizes)?;
            let blame = if source.has_assembly() { Blame::Assembly } else { Blame::Compiler };
            let start = back_end::Start {
                after: placing,
                stages: Stages::default(),
                pointers: Some(&pointers),
                blame,
            };
            back_end::run(self, start, context, reserves)
        })?;
        let Self { is_tentative, is_cramped, .. } = *self;
        let fitted = Some(Fitted { is_tentative, is_cramped, reserves });
        let stated = Stated::default();
        let front = Front { source, calls, pointers: Some(pointers), marked, stated, fitted };
        Ok((front, back))
    }

    fn resume(&mut self, text: Text) -> Result<(Front, BackEnd), Failure> {
        let Text { after, stages, declared, stack } = text;
        let Options { target, level, sdcc, .. } = self.options;
        let mut reserves = Reserves::of_text(target.sizes, declared.reserved.clone(), stack);
        reserves.keep_for_stack(sdcc::stack_size(sdcc)?);
        let back = fit(&mut reserves, |reserves| {
            let start = back_end::Start {
                after,
                stages: stages.clone(),
                pointers: None,
                blame: Blame::Text,
            };
            let context = Context { core: &target.core, ..declared.context(*level) };
            back_end::run(self, start, &context, reserves)
        })?;
        Ok((declared.into(), BackEnd { input: Some(stages), ..back }))
    }

    /// Runs the passes before `place`.
    fn source_passes(
        &mut self,
        source: &mut Program,
    ) -> Result<(CallGraph, Pointers, Marked), Diagnostic> {
        let mut analyses = None;
        for id in PassId::all().take_while(|&id| id != PassId::last_of(Stage::Source)) {
            let pass = id.pass();
            match pass.action {
                _ if !pass.when.holds(self.options, source, self.is_cramped) => {}
                Action::Source(run) => run(source, self.options),
                Action::SourceOrRefuse(run) => run(source)?,
                Action::SourceAndWarn(run) => self.warnings.extend(run(source, self.options)),
                Action::Tentative(run) => self.has_tried |= self.is_tentative && run(source),
                Action::MarkShared => {
                    let calls = CallGraph::of(source);
                    let pointers = Pointers::of(source, &calls);
                    let marked = mark_shared(source, &calls, &pointers);
                    analyses = Some((calls, pointers, marked));
                }
                _ => unreachable!("`{}` does not work on the source", pass.name),
            }
            if self.wants(id) {
                self.dump = Some(Dump {
                    after: id,
                    text: lockstep_annotate::labelled(source, self.sources),
                });
            }
            if self.verifies_each_pass || analyses.is_some() {
                verify::verify(source).map_err(|problem| {
                    internal(format!("the result of `{}`", pass.name), problem)
                })?;
            }
        }
        Ok(analyses.expect("`mark-shared` is the last of them"))
    }

    fn wants(&self, id: PassId) -> bool {
        self.options.emit == Some(Emit::After(id))
    }

    fn finish(self, result: Result<(Front, BackEnd), Failure>) -> Result<Compiled, Failure> {
        match result {
            Ok((front, back)) => {
                Ok(Compiled { front, back, dump: self.dump, warnings: self.warnings })
            }
            Err(failure) => Err(Failure { dump: self.dump, ..failure }),
        }
    }
}
