//! The bounds on time and on the stacks, as rows that both the text and the page show.

use std::collections::BTreeSet;

use itertools::Itertools;
use lockstep_bounds::{Cause, Ending, SoftwareUse, StretchKey, Time};
use lockstep_diagnostics::{SourceMap, Span};
use lockstep_source::FuncId;

use super::handlers::{self, HandlerRow};
use super::{bytes, duration, is_built_in};
use crate::Analysis;
use crate::analysis::{Assumed, Missing};

/// How many of the stretches with interrupts off are listed, and how many waits in one row.
const LONGEST_STRETCHES: usize = 5;
const NAMED_WAITS: usize = 3;

pub(super) struct Tables {
    pub functions: Vec<Row>,
    pub handlers: Vec<HandlerRow>,
    /// What holds of the whole program. Further lines of one subject leave it empty.
    pub facts: Vec<(&'static str, String)>,
    /// What the rows' numbers stand for, from 1.
    pub assumptions: Vec<String>,
}

pub(super) struct Row {
    pub name: String,
    pub span: Span,
    pub best: String,
    pub worst: String,
    /// The worst case in microseconds, if there is a clock.
    pub time: String,
    /// The worst case with interrupts, and that in microseconds.
    pub interrupted: Option<[String; 2]>,
    /// The formula, the waits or why there is no bound, and what it assumes.
    pub remark: String,
}

/// Numbers the assumptions as the rows mention them.
pub(super) struct Writer<'a> {
    pub analysis: &'a Analysis<'a>,
    pub sources: &'a SourceMap,
    assumptions: Vec<String>,
}

pub fn bounds(analysis: &Analysis, sources: &SourceMap) -> String {
    let tables = Tables::of(analysis, sources);
    let has_clock = analysis.build.target.clock.is_some();
    let has_interrupted = tables.has_interrupted();
    let line = |best: &str, [worst, time]: [&str; 2], [with, its_time]: [&str; 2], name: &str| {
        let real = |time: &str| if has_clock { format!(" {time:>13}") } else { String::new() };
        let with =
            if has_interrupted { format!(" {with:>12}{}", real(its_time)) } else { String::new() };
        format!("{best:>11} {worst:>11}{}{with}  {name}\n", real(time))
    };
    let mut text = line("best", ["worst", "us"], ["interrupted", "us"], "function");
    for Row { name, best, worst, time, interrupted, remark, .. } in &tables.functions {
        let name = if remark.is_empty() { name.clone() } else { format!("{name}: {remark}") };
        let with = interrupted.as_ref().map_or(["-", ""], |[cycles, time]| [cycles, time]);
        text += &line(best, [worst, time], with, &name);
    }
    text += &handlers::text(&tables.handlers);
    text.push('\n');
    for (subject, fact) in &tables.facts {
        text += &format!("{subject:<16}{fact}\n");
    }
    for (position, assumption) in tables.assumptions.iter().enumerate() {
        text += &format!("{:<16}{assumption}\n", format!("assumption {}", position + 1));
    }
    text
}

impl Tables {
    pub fn of(analysis: &Analysis, sources: &SourceMap) -> Self {
        let mut writer = Writer { analysis, sources, assumptions: Vec::new() };
        let (functions, handlers) = (writer.rows(), writer.handler_rows());
        Self { functions, handlers, facts: writer.facts(), assumptions: writer.assumptions }
    }

    /// Whether interrupts add a known time to any function.
    pub fn has_interrupted(&self) -> bool {
        let adds =
            |row: &Row| row.interrupted.as_ref().is_some_and(|[cycles, _]| *cycles != row.worst);
        self.functions.iter().any(adds)
    }
}

/// Such as `57`, `57+wait` or `-`.
pub(super) fn figure(cycles: Option<u64>, wait: Option<Span>) -> String {
    match (cycles, wait) {
        (Some(cycles), Some(_)) => format!("{cycles}+wait"),
        (Some(cycles), None) => cycles.to_string(),
        (None, _) => "-".to_owned(),
    }
}

/// The longest stretch with interrupts off from each place, the longest first.
pub(super) fn stretches(analysis: &Analysis) -> Vec<(StretchKey, Span, Time)> {
    let all = analysis
        .bounds()
        .stretches
        .iter()
        .filter_map(|(&key, &time)| Some((key, key.start?, time)));
    // To turn one interrupt off until further notice is no stretch.
    let counted = all.filter(|(key, ..)| key.handler.is_none() || key.ending == Ending::Enabled);
    let sorted =
        counted.sorted_by_key(|(.., time)| std::cmp::Reverse((time.rank(), time.wait.is_some())));
    sorted.unique_by(|&(key, start, _)| (key.handler, start)).collect()
}

impl Writer<'_> {
    /// Such as `assumes 1, 4`.
    pub(super) fn mention(&mut self, assumed: BTreeSet<Assumed>) -> Option<String> {
        let known = &mut self.assumptions;
        let number = |text: String| {
            known.extend((!known.contains(&text)).then(|| text.clone()));
            known.iter().take_while(|it| **it != text).count() + 1
        };
        let texts = assumed.into_iter().map(|it| self.analysis.assumed_text(it, self.sources));
        let numbers = texts.map(number).sorted().dedup().join(", ");
        (!numbers.is_empty()).then(|| format!("assumes {numbers}"))
    }

    fn figures(&self, time: Time) -> [String; 2] {
        let target = &self.analysis.build.target;
        let microseconds = time.around.ok().and_then(|cycles| target.microseconds(cycles));
        [
            figure(time.around.ok(), time.wait),
            microseconds.map_or(String::new(), |it| format!("{it:.2}")),
        ]
    }

    /// The waits that come on top of the time, or why it has no bound.
    fn reservation(&self, copies: &[FuncId], time: Time) -> Option<String> {
        let Self { analysis, sources, .. } = *self;
        let cause = time.worst().err()?;
        let mut waits = analysis.waits(copies, time);
        waits.extend(
            time.wait.filter(|&it| waits.is_empty() && !analysis.build.stated.is_in_library(it)),
        );
        if time.around.is_err() || waits.is_empty() {
            return Some(analysis.reason(cause, sources));
        }
        let places = Vec::from_iter(waits.into_iter().map(|it| sources.describe(it)).unique());
        let named = places.iter().take(NAMED_WAITS).join(", ");
        Some(match places.len() {
            1 => format!("plus the wait at {named}"),
            ..=NAMED_WAITS => format!("plus the waits at {named}"),
            count => format!("plus the waits at {named} and {} more", count - NAMED_WAITS),
        })
    }

    fn row(
        &mut self,
        name: String,
        span: Span,
        time: Time,
        copies: &[FuncId],
        formula: Option<String>,
    ) -> Row {
        let assumed = time.around.ok().and_then(|_| self.mention(self.analysis.assumed(copies)));
        let remark =
            formula.into_iter().chain(self.reservation(copies, time)).chain(assumed).join("; ");
        let [worst, microseconds] = self.figures(time);
        let best = figure(time.least(), None);
        Row { name, span, best, worst, time: microseconds, interrupted: None, remark }
    }

    /// The functions, but for the library's private ones, and then the blocks with budgets.
    fn rows(&mut self) -> Vec<Row> {
        let Self { analysis, sources, .. } = *self;
        let mut rows = Vec::new();
        for timing in analysis.timings() {
            let function = &analysis.build.source.functions[timing.function];
            let is_shown =
                function.external_linkage || !is_built_in(sources.file(function.span.file));
            let Some(time) = timing.time.filter(|_| is_shown) else { continue };
            let formula = analysis.formula_text(&timing);
            let row = self.row(function.name.clone(), function.span, time, &timing.copies, formula);
            let interrupted = analysis.with_interrupts(&timing).and_then(Result::ok);
            rows.push(Row { interrupted: interrupted.map(|it| self.figures(it)), ..row });
        }
        for &(span, _, time) in &analysis.bounds().blocks {
            rows.push(self.row(
                format!("the block at {}", sources.describe(span)),
                span,
                time,
                &[],
                None,
            ));
        }
        rows
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Self { analysis, sources, .. } = *self;
        let build = analysis.build;
        let mut facts = Vec::from_iter(self.whole_run().map(|text| ("reset to halt", text)));
        facts.extend(self.load().map(|text| ("interrupt load", text)));
        let names = |path: Vec<u32>| path.into_iter().map(|it| build.entry_name(it)).join(" > ");
        let paths: Vec<_> = build.deepest_calls().into_iter().map(names).collect();
        let size = bytes(build.back.linked.stack.total);
        let size = match build.back.linked.stack.doubts.first() {
            Some(doubt) => format!("unknown, since {}; otherwise {size}", doubt.error.problem),
            None => size,
        };
        facts.push(("hardware stack", format!("{size}: {}", paths.join(", interrupted by "))));
        for (&thread, usage) in analysis.software_stacks() {
            let room = bytes(build.back.linked.layout.ram.software_stack(thread).len() as u64);
            let usage = match usage {
                SoftwareUse::AtMost(used, path) => {
                    format!("{used} of {room}: {}", analysis.path_text(path))
                }
                &SoftwareUse::Unbounded(id) => analysis.reason(Cause::Recursion(id), sources),
            };
            let fact = ("software stack", usage);
            facts.extend((!facts.contains(&fact)).then_some(fact));
        }
        if build.first_stage() == crate::Stage::Source {
            // Those without a bound do not take the places of the others.
            let (bounded, unbounded): (Vec<_>, Vec<_>) =
                stretches(analysis).into_iter().partition(|(.., time)| time.around.is_ok());
            let listed = [unbounded, bounded]
                .into_iter()
                .flat_map(|it| it.into_iter().take(LONGEST_STRETCHES));
            let subjects = std::iter::once("interrupts off").chain(std::iter::repeat(""));
            facts.extend(
                subjects.zip(listed.map(|(key, start, time)| self.stretch(key, start, time))),
            );
        }
        facts
    }

    fn stretch(&self, key: StretchKey, start: Span, time: Time) -> String {
        let Self { analysis, sources, .. } = *self;
        let only = key
            .handler
            .map(|id| format!(", only for `{}`", analysis.build.source.functions[id].name));
        let place = format!("from {}{}", sources.describe(start), only.unwrap_or_default());
        match (time.around, key.ending) {
            (Ok(cycles), _) => {
                let wait =
                    time.wait.map(|it| format!(" plus the wait at {}", sources.describe(it)));
                let cycles = duration(&analysis.build.target, cycles);
                format!("at most {cycles}{}, {place}", wait.unwrap_or_default())
            }
            (Err(_), Ending::Never) => format!("for good, {place}"),
            (Err(cause), _) => {
                format!(
                    "with no bound, {place}: {}",
                    analysis.reason(Cause::of_stretch(start, cause), sources)
                )
            }
        }
    }

    fn whole_run(&self) -> Option<String> {
        let Self { analysis, sources, .. } = *self;
        let time = analysis.time_of_main()?;
        let (time, aside) = match analysis.schedule().since_reset(time) {
            Err(Missing::Own(_)) => return None,
            Err(missing) => (
                time,
                format!(", without interrupts: {}", analysis.explain_missing(missing, sources).1),
            ),
            Ok(total) if analysis.build.has_interrupts() => (total, ", with interrupts".to_owned()),
            Ok(_) => (time, String::new()),
        };
        let least =
            if time.is_exact() { "exactly".to_owned() } else { format!("from {} to", time.best) };
        let waits = if time.wait.is_some() { " plus its waits" } else { "" };
        Some(format!(
            "{least} {}{waits}{aside}",
            duration(&analysis.build.target, time.around.ok()?)
        ))
    }

    fn load(&self) -> Option<String> {
        let schedule = self.analysis.schedule();
        let load = schedule.load().filter(|_| !schedule.tasks.is_empty())?;
        let waits = schedule.tasks.iter().any(|task| task.time.wait.is_some());
        Some(format!(
            "at most {}{}",
            handlers::percent(load),
            if waits { " plus waits" } else { "" }
        ))
    }
}
