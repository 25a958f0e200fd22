//! The bounds of a build, in the user's terms: by function and not by copy, with their reasons.

mod assumptions;
mod budgets;
mod causes;
mod deadlines;
mod races;
mod response;
mod schedule;
mod stack;
mod subject;

pub(crate) use assumptions::Assumed;
pub(crate) use response::{Part, Response};
pub(crate) use schedule::{Missing, Schedule, Task};
pub(crate) use subject::Subject;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_bounds::{Bounds, Formula, Time, Wanted};
use lockstep_diagnostics::{Diagnostic, SourceMap};
use lockstep_source::linking::Start;
use lockstep_source::{FuncId, LabelId, Role};

use self::subject::Hardware;
use crate::Build;

/// The work is done at the first question that needs it.
pub struct Analysis<'a> {
    pub(crate) build: &'a Build,
    wanted: Wanted,
    bounds: OnceCell<(Bounds, Hardware)>,
    schedule: OnceCell<Schedule>,
}

/// A function of the source, with all its copies.
pub(crate) struct Timing {
    pub function: FuncId,
    /// Those that a run can call.
    pub copies: Vec<FuncId>,
    /// None if no run can call it.
    pub time: Option<Time>,
    pub formula: Option<Formula>,
}

impl<'a> Analysis<'a> {
    pub fn new(build: &'a Build, wanted: Wanted) -> Self {
        Self { build, wanted, bounds: OnceCell::new(), schedule: OnceCell::new() }
    }

    /// Budgets and deadlines that may be missed, recursion that may not fit, races, and false
    /// assumptions of any bounds that are used or shown.
    pub fn problems(&self, sources: &SourceMap) -> Vec<Diagnostic> {
        let mut problems =
            self.brief_recursion_problems().unwrap_or_else(|| self.recursion_problems());
        problems.extend(self.stack_doubts());
        problems.extend(self.reentry_doubts());
        problems.extend(self.races(sources));
        problems.extend(self.missed_budgets(sources));
        problems.extend(self.missed_deadlines(sources));
        // Formulas are wanted wherever bounds are shown.
        if self.wanted.formulas || self.bounds.get().is_some() {
            problems.extend(self.false_assumptions(sources));
        }
        problems
    }

    pub(crate) fn bounds(&self) -> &Bounds {
        &self.analysed().0
    }

    fn analysed(&self) -> &(Bounds, Hardware) {
        self.bounds.get_or_init(|| {
            let Build { source, calls, pointers, marked, stated, back, target, .. } = self.build;
            let Some(pointers) = pointers else {
                return (Bounds::without_source(source, calls), Hardware::default());
            };
            let (linked, costs) = (&back.linked, &back.costs);
            Subject { source, calls, pointers, marked, stated, linked, costs, target }
                .analyse(self.wanted)
        })
    }

    pub(crate) fn schedule(&self) -> &Schedule {
        self.schedule.get_or_init(|| Schedule::of(self.build, self.bounds(), &self.analysed().1))
    }

    /// From reset to the halt, without interrupts.
    pub(crate) fn time_of_main(&self) -> Option<Time> {
        let time = self.bounds().functions[self.build.source.entry];
        time.filter(|_| self.build.source.linking.start == Start::Compiled)
    }

    /// The most cycles that any run takes from reset to the halt, with interrupts.
    pub fn worst_case(&self) -> Option<u64> {
        let time = self.time_of_main().filter(|time| time.worst().is_ok())?;
        self.schedule().since_reset(time).ok()?.worst().ok()
    }

    /// A function's time with the handlers that may interrupt it.
    pub(crate) fn with_interrupts(&self, timing: &Timing) -> Option<Result<Time, Missing>> {
        let interrupted = |&id: &FuncId| {
            let time = self.bounds().functions[id].expect("a run can call it");
            self.schedule().interrupted(time, self.build.source.functions[id].thread)
        };
        timing.copies.iter().map(interrupted).reduce(|ours, theirs| Ok(ours?.join(theirs?)))
    }

    /// The functions that `roots` lead to, as far as runs can call them and `passes` lets them.
    pub(crate) fn reached(
        &self,
        roots: &[FuncId],
        passes: impl Fn(Time) -> bool,
    ) -> EntitySet<FuncId> {
        let Build { source, calls, .. } = self.build;
        let passes = |id: FuncId| match source.functions[id].role {
            Role::Assembly { .. } if source.handler(id).is_none() => true,
            _ => self.bounds().functions[id].is_some_and(&passes),
        };
        let mut reached = EntitySet::new();
        for &root in roots.iter().filter(|&&root| passes(root)) {
            reached.extend(calls.reached(root, passes).iter().filter(|&id| passes(id)));
        }
        reached
    }

    /// Every compiled function and every handler, but not the start-up code.
    pub(crate) fn timings(&self) -> Vec<Timing> {
        let program = &self.build.source;
        let bounds = self.bounds();
        let mut timings: BTreeMap<FuncId, Timing> = BTreeMap::new();
        for (id, function) in &program.functions {
            let is_glue = function.role != Role::Ordinary && program.handler(id).is_none();
            if id == program.entry || is_glue {
                continue;
            }
            let original = function.copy_of.unwrap_or(id);
            let timing = timings.entry(original).or_insert(Timing {
                function: original,
                copies: Vec::new(),
                time: None,
                formula: None,
            });
            let Some(time) = bounds.functions[id] else { continue };
            timing.copies.push(id);
            timing.formula = match timing.time {
                None => bounds.formulas[id],
                Some(_) => timing
                    .formula
                    .zip(bounds.formulas[id])
                    .and_then(|(ours, theirs)| ours.join(theirs)),
            };
            timing.time = Some(timing.time.map_or(time, |known| known.join(time)));
        }
        timings.into_values().collect()
    }

    /// Such as `41 + 17*len, for len from 0 to 255`. None unless it covers the worst case.
    pub(crate) fn formula_text(&self, timing: &Timing) -> Option<String> {
        let worst = timing.time?.worst().ok();
        let covers = |formula: &Formula| worst.is_none_or(|worst| formula.most() >= worst.into());
        let Formula { base, slope, parameter, first, last, rounding } =
            timing.formula.filter(covers)?;
        let name = &self.build.source.functions[timing.function].locals[parameter].name;
        let sum = match base {
            ..0 => format!("{slope}*{name} - {}", base.unsigned_abs()),
            0.. => format!("{base} + {slope}*{name}"),
        };
        let rounding = rounding.map_or(String::new(), |(above, step)| {
            format!(", rounded up above {above} to a multiple of {step}")
        });
        Some(format!("{sum}, for {name} from {first} to {last}{rounding}"))
    }

    /// How often each label is crossed on the worst paths of the outermost functions with a bound.
    pub(crate) fn worst_paths(&self) -> SecondaryMap<LabelId, u64> {
        let Build { source, calls, .. } = self.build;
        let time = |id| self.bounds().functions[id].filter(|time: &Time| time.around.is_ok());
        let mut outermost = BTreeMap::new();
        for thread in source.threads() {
            let unbounded = calls.reached(thread, |id| time(id).is_none());
            let callees = unbounded.iter().filter(|&id| time(id).is_none()).flat_map(|id| {
                calls.callees[id].direct.iter().chain(calls.pointed_to(id)).copied()
            });
            let candidates: Vec<_> =
                if time(thread).is_some() { vec![thread] } else { callees.collect() };
            outermost.extend(candidates.into_iter().filter_map(|id| Some((id, time(id)?))));
        }
        self.bounds().crossings(&Vec::from_iter(outermost.into_values()))
    }
}
