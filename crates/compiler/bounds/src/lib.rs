//! Bounds on the time of every function, and on the software stack.
//!
//! The labelled source is run on sets of values. Both arms of an undecided branch are taken, and
//! their states are joined again; loops are unrolled and calls are followed, so each is bounded in
//! its own context. Where that would take too long, a fixed point stands in for it.
//!
//! This crate is internal to `lockstep` and has no stable API. `docs/bounds.md` lists what it
//! takes for granted. It may drop a path for no other reason.

mod access;
mod assembly;
mod assume;
mod calls;
mod code;
mod cost;
mod counters;
mod critical;
mod effects;
mod enable;
mod evaluate;
mod execute;
mod findings;
mod fixed_point;
mod footprint;
mod formula;
mod gates;
mod guards;
mod indirect;
mod input;
mod interrupts;
mod loops;
mod masking;
mod memory;
mod nulls;
mod objects;
mod orbits;
mod pragmas;
mod races;
mod refine;
mod registers;
mod repeats;
mod search;
mod settings;
mod slice;
mod state;
mod thresholds;
mod value;
mod variables;

pub use cost::{Cause, Time};
pub use findings::{Assumption, Ending, LoopFinding, StretchKey, Verdict};
pub use formula::Formula;
pub use input::{Input, Stated, Wait};
pub use races::{Race, RaceKind};
pub use registers::MAX_CHIP_REGISTERS;
pub use settings::Interrupt;

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use fixedbitset::FixedBitSet;
use lockstep_diagnostics::Span;
use lockstep_source::calls::CallGraph;
use lockstep_source::{Budget, FuncId, LabelId, Note, Program, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use self::assembly::Lifted;
use self::code::Code;
use self::cost::Paths;
use self::effects::{Effects, Strays};
use self::execute::Analyser;
use self::gates::Gates;
use self::nulls::Nulls;
use self::objects::{Objects, Tracking};

/// If writes still turn out to reach more after this many attempts, they are taken to reach all RAM.
/// After twice as many, nothing in RAM is followed.
const PATIENT_ATTEMPTS: u32 = 3;

/// What to work out beyond the times, since each takes time or memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    pub worst_paths: bool,
    pub formulas: bool,
    /// Times are not tightened by splitting inputs. They stay safe.
    pub is_rough: bool,
    /// Only a first answer about the software stack or the races, after little work. It has no times.
    pub is_brief: bool,
    pub races: bool,
}

#[derive(Default)]
pub struct Bounds {
    /// One call of each function, in any of its contexts. None if no run can reach it.
    pub functions: SecondaryMap<FuncId, Option<Time>>,
    /// Each block with a budget that a run can reach, by its pragma.
    pub blocks: Vec<(Span, Budget, Time)>,
    pub formulas: SecondaryMap<FuncId, Option<Formula>>,
    /// The deepest use of each thread's software stack.
    pub software_stacks: BTreeMap<FuncId, SoftwareUse>,
    /// The longest stretch with interrupts off of each kind.
    pub stretches: BTreeMap<StretchKey, Time>,
    /// The fewest instructions between the end of one stretch and the start of another.
    pub least_gap: u8,
    /// One for each handler.
    pub interrupts: Vec<Interrupt>,
    /// The vectors that have no handler, though the program may enable them.
    pub unhandled: Vec<u8>,
    pub races: Vec<Race>,
    /// Each loop that a run can reach.
    pub loops: BTreeMap<Span, LoopFinding>,
    /// The places that have no bound in some context, each with its function.
    pub obstacles: BTreeSet<(FuncId, Cause)>,
    /// What has been taken for granted, each with its function and its place.
    pub assumptions: BTreeSet<(FuncId, Span, Assumption)>,
    /// No run crosses any other label.
    pub reached: EntitySet<LabelId>,
    /// For the label at the head of each loop that a run can reach, how often it is crossed each time
    /// that the loop is entered. None if that varies.
    pub rounds: BTreeMap<LabelId, Option<u64>>,
    /// The pragmas that every run through their loop or function goes past. No bound rests on them.
    pub false_pragmas: BTreeMap<Span, Note>,
    pub overruns: Vec<Overrun>,
    paths: Paths,
}

/// An access that some inputs take outside its object. No bound rests on its staying inside.
#[derive(Clone, Debug)]
pub struct Overrun {
    pub access: Span,
    /// The statements that are active then, from the outermost.
    pub calls: Vec<Span>,
    pub object: Symbol,
}

/// What an attempt knows before it starts.
#[derive(Clone, Copy)]
struct Context<'a> {
    input: &'a Input<'a>,
    effects: &'a Effects,
    gates: &'a Gates,
    objects: &'a Objects,
}

/// All that an attempt may run.
struct Codes<'a> {
    functions: PrimaryMap<FuncId, Code<'a>>,
    routines: Vec<Code<'a>>,
    /// See [`thresholds::ceilings`].
    ceilings: FxHashMap<usize, u64>,
    /// As [`Lifted::starts`].
    starts: &'a FxHashMap<LabelId, usize>,
}

impl<'a> Codes<'a> {
    fn of(context: &Context<'a>, lifted: &'a Lifted) -> Self {
        let ids = context.input.program.functions.keys();
        let functions = PrimaryMap::from_iter(ids.map(|id| Code::of(context, id)));
        Self {
            ceilings: thresholds::ceilings(functions.values()),
            functions,
            routines: lifted.routines.iter().map(|it| Code::of_routine(context, it)).collect(),
            starts: &lifted.starts,
        }
    }
}

/// What an attempt has taken for granted, and has turned out false. It only grows.
#[derive(Clone, Default)]
struct Refuted {
    pragmas: BTreeMap<Span, Note>,
    /// The accesses that do not stay in their objects.
    accesses: FxHashSet<Span>,
    /// The objects that each write may reach, where the points-to analysis does not show them all.
    strays: Strays,
    /// The objects that may change at any time.
    exposed: FixedBitSet,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SoftwareUse {
    /// The bytes, and the calls that are active then.
    AtMost(u64, Vec<FuncId>),
    /// The depth of this function's recursion has no bound.
    Unbounded(FuncId),
}

impl Bounds {
    /// What can be said of a program whose functions have no bodies.
    pub fn without_source(program: &Program, calls: &CallGraph) -> Self {
        let unknown = |id| (id, Some(Time::unbounded(Cause::NoSource)));
        let mut bounds =
            Self { functions: program.functions.keys().map(unknown).collect(), ..Self::default() };
        bounds.reached.extend(program.labels.keys());
        let (start, thread) = (Some(program.functions[program.entry].span), program.entry);
        let key = StretchKey { handler: None, start, thread, ending: Ending::Enabled };
        bounds.stretches.insert(key, Time::unbounded(Cause::NoSource));
        for id in calls.recursive.iter() {
            bounds.software_stacks.insert(program.functions[id].thread, SoftwareUse::Unbounded(id));
        }
        bounds.add_shared_frames(program, calls);
        bounds
    }

    /// The frames of a shared function count for `main`, whichever thread calls it. So `main`'s bound
    /// also holds for those calls of a handler.
    fn add_shared_frames(&mut self, program: &Program, calls: &CallGraph) {
        let Some(of_main) = self.software_stacks.get(&program.entry).cloned() else { return };
        let has_shared_frame = |id| calls.recursive.contains(id) && program.is_in_main_thread(id);
        for handler in program.sharing_handlers() {
            let reached = calls.reached(handler, |_| true);
            if !reached.iter().any(has_shared_frame) {
                continue;
            }
            let mut shared = of_main.clone();
            if let SoftwareUse::AtMost(_, path) = &mut shared
                && let Some(first) = path.iter().position(|&id| reached.contains(id))
                && path[first] != handler
            {
                path.splice(..first, [handler]);
            }
            match (self.software_stacks.get(&handler), &shared) {
                (Some(SoftwareUse::Unbounded(_)), _) => {}
                (Some(SoftwareUse::AtMost(own, _)), SoftwareUse::AtMost(most, _))
                    if own >= most => {}
                _ => _ = self.software_stacks.insert(handler, shared),
            }
        }
    }

    fn add_stretch(&mut self, key: StretchKey, time: Time) {
        let known = self.stretches.entry(key).or_insert(time);
        *known = known.join(time);
    }

    fn add_block(&mut self, span: Span, budget: Budget, time: Time) {
        match self.blocks.iter_mut().find(|known| (known.0, known.1) == (span, budget)) {
            Some((_, _, known)) => *known = known.join(time),
            None => self.blocks.push((span, budget, time)),
        }
    }

    /// How often the worst paths of `times` cross each label. It needs [`Wanted::worst_paths`].
    pub fn crossings(&self, times: &[Time]) -> SecondaryMap<LabelId, u64> {
        self.paths.crossings(times)
    }
}

/// It starts again whenever it finds something false that it has relied on. The caller provides the
/// stack, as for the front end.
pub fn analyse(input: &Input, wanted: Wanted) -> Bounds {
    let mut refuted = Refuted::default();
    // A brief look finds most stray writes, which saves starting the long work again for them.
    if input.is_large_firmware() && !wanted.is_brief {
        let brief = Wanted { is_rough: true, is_brief: true, races: true, ..Wanted::default() };
        for _ in 0..2 {
            refuted.strays = attempts(input, brief, refuted.clone()).1.strays;
        }
    }
    attempts(input, wanted, refuted).0
}

fn attempts(input: &Input, wanted: Wanted, mut refuted: Refuted) -> (Bounds, Refuted) {
    let gates = &Gates::of(input);
    let nulls = Nulls::of(input);
    let mut search = None;
    for attempt in 1.. {
        let effects = &Effects::of(input, refuted.strays.clone());
        let lifted = Lifted::of(input, effects);
        let objects = &Objects::of(input, effects, Tracking::Private(&refuted.exposed));
        let context = Context { input, effects, gates, objects };
        let code = Codes::of(&context, &lifted);
        let mut analyser = Analyser::new(context, &code, &nulls, refuted.clone(), wanted);
        analyser.run_roots();

        let mut found = analyser.refuted.clone();
        if !analyser.assumed.is_empty() && !wanted.is_rough {
            let search = search.get_or_insert_with(|| {
                let context =
                    Context { objects: &Objects::of(input, effects, Tracking::All), ..context };
                let refuted = Refuted { pragmas: found.pragmas.clone(), ..Refuted::default() };
                Analyser::new(context, &code, &nulls, refuted, Wanted::default())
                    .search_for_overruns(&analyser.bounds)
            });
            let leaving = search.overruns.keys().chain(&search.strays);
            found.accesses.extend(leaving.filter(|it| analyser.assumed.contains(it)));
        }
        let is_followed = |object: usize| objects.all[object].cells.is_some();
        let strays_further = |(span, hit): (&Span, &FixedBitSet)| {
            let known = refuted.strays.get(span);
            hit.ones().any(|it| is_followed(it) && known.is_none_or(|known| !known.contains(it)))
        };
        let exposes_more =
            found.exposed.ones().any(is_followed) || found.strays.iter().any(strays_further);
        let sizes = |it: &Refuted| (it.pragmas.len(), it.accesses.len());
        // A race is only a warning, and hardly depends on what has been refuted.
        if wanted.races || (!exposes_more && sizes(&found) == sizes(&refuted)) {
            if wanted.formulas {
                analyser.find_formulas();
            }
            let overruns = search.into_iter().flat_map(|it| it.overruns.into_values());
            analyser.bounds.add_shared_frames(input.program, input.calls);
            let bounds = Bounds {
                paths: analyser.paths,
                overruns: overruns.filter(|it| found.accesses.contains(&it.access)).collect(),
                false_pragmas: found.pragmas.clone(),
                ..analyser.bounds
            };
            return (bounds, found);
        }
        let ram = (0..objects.all.len()).filter(|&it| objects.all[it].is_in_ram());
        if exposes_more && attempt >= 2 * PATIENT_ATTEMPTS {
            found.exposed.extend(ram);
        } else if exposes_more && attempt >= PATIENT_ATTEMPTS {
            found.strays.values_mut().for_each(|hit| hit.extend(ram.clone()));
        }
        refuted = found;
    }
    unreachable!("there is only so much to refute")
}
