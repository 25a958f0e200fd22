//! Runs every stage, and compares each with the first on result, output and labels. The
//! machine also holds each label to its cost, and the stack to its bound.
//!
//! A trace is kept as one hash for each stretch of events, so memory stays small. If two differ,
//! both stages run again to find the event.

mod hardware;
#[cfg(test)]
mod tests;

use std::hash::{Hash, Hasher};

use lockstep_diagnostics::{Diagnostic, Severity, SourceMap};
use rustc_hash::FxHasher;

use crate::blame::mismatch;
use crate::machine::END_OF_INPUT;
use crate::report::describe;
use crate::run::{Uninitialised, run_once};
use crate::{Build, Ending, Event, Outcome, RunOptions, Stage, run};

const STRETCH: u64 = 4096;

/// The serial port receives `input`. Gives warnings of what could not be compared, and the run.
pub fn check(
    build: &Build,
    sources: &SourceMap,
    max_cycles: u64,
    input: &[u8],
) -> Result<(Vec<Diagnostic>, Outcome), Diagnostic> {
    if build.is_led_by_machine() {
        return hardware::check(build, max_cycles, input);
    }
    let mut checker =
        Checker { build, sources, max_cycles, input, uninitialised: Uninitialised::Fault };
    let (mut expected, first) = checker.hashes(build.first_stage(), None);
    let (ending, warning) = (first.ending.clone(), first.warning.clone());
    if let Ending::Faulted(error) = ending {
        return Err(error);
    }
    if warning.is_some() {
        checker.uninitialised = Uninitialised::Zero;
    }
    let mut warnings = Vec::from_iter(first.warnings().cloned());
    for stage in build.stages().skip(1) {
        let (found, outcome) = checker.hashes(stage, Some(&expected));
        let ends_alike = match (&ending, outcome.ending) {
            (Ending::Stopped(_), Ending::Stopped(_)) => true,
            // The machine is the last stage, so the rest of the trace is needed no more.
            (_, Ending::Faulted(error)) if error.code == END_OF_INPUT => {
                expected = checker.hashes_until_input();
                let message = "the machine was compared only until the program reads more input than there is";
                let cut_short = Diagnostic::warning(END_OF_INPUT, message);
                warnings.push(Diagnostic { span: error.span, ..cut_short });
                true
            }
            (_, Ending::Faulted(error)) if error.code == "stage-mismatch" => return Err(error),
            (_, other) => ending == other,
        };
        if found != expected || !ends_alike {
            let agreeing = found.iter().zip(&expected).take_while(|(a, b)| a == b).count();
            return Err(match warning {
                Some(cause) => Diagnostic { severity: Severity::Error, ..cause },
                None => checker.explain(stage, agreeing.min(expected.len() - 1) as u64),
            });
        }
    }
    if let Ending::Stopped(span) = ending {
        warnings.push(not_ended(max_cycles).at(span));
    }
    Ok((warnings, first))
}

fn not_ended(max_cycles: u64) -> Diagnostic {
    let message =
        format!("the program has not ended, so only its first {max_cycles} cycles were compared");
    Diagnostic::warning("cycle-limit", message).note("`--max-cycles` sets the limit")
}

#[derive(Default)]
struct Trace {
    hashes: Vec<u64>,
    hasher: FxHasher,
}

impl Trace {
    /// Gives whether the event ends a stretch.
    fn add(&mut self, position: u64, event: Event) -> bool {
        event.hash(&mut self.hasher);
        let ends_stretch = position % STRETCH == STRETCH - 1;
        if ends_stretch {
            self.hashes.push(self.hasher.finish());
        }
        ends_stretch
    }

    fn finish(mut self) -> Vec<u64> {
        self.hashes.push(self.hasher.finish());
        self.hashes
    }
}

struct Checker<'a> {
    build: &'a Build,
    sources: &'a SourceMap,
    max_cycles: u64,
    input: &'a [u8],
    /// For the stages after the source.
    uninitialised: Uninitialised,
}

impl Checker<'_> {
    /// Calls are left out, since inlining removes them. `observe` gets each event's position.
    fn run(&self, stage: Stage, mut observe: impl FnMut(u64, Event) -> bool) -> Outcome {
        let mut count = 0;
        let mut observer = |event, _| {
            if matches!(event, Event::Enter(_) | Event::Leave) {
                return true;
            }
            count += 1;
            observe(count - 1, event)
        };
        let max_cycles = self.max_cycles;
        let input = &mut self.input.iter().copied();
        let options = RunOptions { stage, max_cycles, input, observer: &mut observer };
        match stage {
            Stage::Source => run(self.build, options),
            _ => run_once(self.build, options, self.uninitialised),
        }
    }

    /// The run stops once it has left the `expected` path.
    fn hashes(&self, stage: Stage, expected: Option<&[u64]>) -> (Vec<u64>, Outcome) {
        let mut trace = Trace::default();
        let outcome = self.run(stage, |position, event| {
            let ends_stretch = trace.add(position, event);
            let hashes = &trace.hashes;
            !ends_stretch || expected.is_none_or(|it| it.get(hashes.len() - 1) == hashes.last())
        });
        (trace.finish(), outcome)
    }

    /// The first stage's, up to and including its first read past the end of the input.
    fn hashes_until_input(&self) -> Vec<u64> {
        let mut trace = Trace::default();
        let mut has_read = false;
        self.run(self.build.first_stage(), |position, event| {
            if !has_read {
                trace.add(position, event);
            }
            has_read |= event == Event::Receive(None);
            !has_read
        });
        trace.finish()
    }

    fn events(&self, stage: Stage, stretch: u64) -> (Vec<Event>, Ending) {
        let mut events = Vec::new();
        let outcome = self.run(stage, |position, event| {
            if position / STRETCH >= stretch {
                events.push(event);
            }
            position / STRETCH <= stretch
        });
        (events, outcome.ending)
    }

    fn explain(&self, stage: Stage, stretch: u64) -> Diagnostic {
        let first = self.build.first_stage();
        let runs = [stage, first].map(|stage| self.events(stage, stretch));
        let agreeing = runs[0].0.iter().zip(&runs[1].0).take_while(|(a, b)| a == b).count();
        let [found, expected] =
            runs.each_ref().map(|(events, ending)| match (events.get(agreeing), ending) {
                (Some(&event), _) => format!("`{}`", describe(self.build, self.sources, event)),
                (None, Ending::Halted(result)) => format!("the result {result}"),
                (None, Ending::Stopped(_)) => "the limit on cycles".to_owned(),
                (None, Ending::Faulted(error)) => format!("a fault ({})", error.message),
            });
        let last_label = runs[1].0[..agreeing].iter().rev().find_map(|event| match event {
            Event::Label(label) => Some(self.build.source.labels[*label].span),
            _ => None,
        });
        let reference = if first == Stage::Source { "source" } else { "input" };
        let problem = format!("it comes to {found} where the {reference} comes to {expected}");
        Diagnostic { span: last_label, ..mismatch(self.build.first_stage(), stage, problem) }
    }
}
