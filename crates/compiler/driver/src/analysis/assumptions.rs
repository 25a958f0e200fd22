//! What bounds take for granted, and where the program shows that to be false.

use std::collections::BTreeSet;

use lockstep_bounds::{Assumption, Ending, Overrun, Wait};
use lockstep_diagnostics::{Diagnostic, SourceMap, Span};
use lockstep_source::{FuncId, Note};

use super::{Analysis, Task};
use crate::report::{bytes, duration, is_built_in};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Assumed {
    At(Span, Assumption),
    /// The strings that the library is given end within their objects.
    Strings,
    /// No index and no pointer leaves its object.
    Accesses,
    /// Requests of this handler are as far apart as the user has stated, or as its timer is set up.
    Period(FuncId),
    /// A request does not count if it comes once the program has stopped here with interrupts off, or
    /// has turned this handler's off.
    Off(Option<FuncId>, Span),
    /// The chip's priorities are unknown, so any order counts.
    Priorities,
    /// The enable bit of this handler is unknown, and is taken to stay set.
    Enabled(FuncId),
}

impl Analysis<'_> {
    /// What the time of these functions rests on.
    pub(crate) fn assumed(&self, functions: &[FuncId]) -> BTreeSet<Assumed> {
        let bounds = self.bounds();
        let reached = self.reached(functions, |_| true);
        let own = bounds.assumptions.iter().filter(|(function, ..)| reached.contains(*function));
        let assumed = own.filter_map(|&(_, span, assumption)| match assumption {
            Assumption::StaysInObject => Some(Assumed::Accesses),
            _ if bounds.false_pragmas.contains_key(&span) => None,
            _ if !self.build.stated.is_in_library(span) => Some(Assumed::At(span, assumption)),
            Assumption::EndsInObject => Some(Assumed::Strings),
            _ => None,
        });
        assumed.collect()
    }

    /// What a handler's response rests on, beyond the times of the code.
    pub(crate) fn assumed_for(&self, task: &Task) -> BTreeSet<Assumed> {
        let timed = self.schedule().tasks.iter().filter(|it| it.period.is_some());
        let mut assumed = BTreeSet::from_iter(timed.map(|it| Assumed::Period(it.function)));
        for key in self.bounds().stretches.keys() {
            let concerns = key.handler.is_none_or(|handler| handler == task.function);
            let Some(start) = key.start.filter(|_| concerns) else { continue };
            if key.ending == Ending::Never {
                assumed.insert(Assumed::Off(key.handler, start));
            } else if let Some(&Wait::AtMost(cycles)) = self.build.stated.waits.get(&start) {
                assumed.insert(Assumed::At(start, Assumption::Takes(cycles)));
            }
        }
        let has_others = self.schedule().tasks.len() > 1;
        assumed.extend((task.levels.is_none() && has_others).then_some(Assumed::Priorities));
        let vector = self.build.source.handler(task.function).and_then(|handler| handler.vector);
        let enable = self.analysed().1.controller.source(vector).and_then(|source| source.enable);
        assumed.extend(enable.is_none().then_some(Assumed::Enabled(task.function)));
        assumed
    }

    pub(crate) fn assumed_text(&self, assumed: Assumed, sources: &SourceMap) -> String {
        let name = |id| &self.build.source.functions[id].name;
        let cycles = |count| duration(&self.build.target, count);
        match assumed {
            Assumed::At(span, assumption) => {
                let place = sources.describe(span);
                match assumption {
                    Assumption::EndsInObject => format!("the loop at {place} ends within the object that it walks through"),
                    Assumption::Rounds(most) => format!("the loop at {place} goes round at most {most} times"),
                    Assumption::Depth(most) => format!("the recursion at {place} is at most {most} calls deep"),
                    Assumption::Takes(most) => format!("the wait at {place} lasts at most {}", cycles(most)),
                    Assumption::NoReturn => format!("the call at {place} does not return"),
                    Assumption::StaysInObject => format!("the access at {place} stays in its object"),
                }
            }
            Assumed::Strings => "each string that the library is given ends within its object".to_owned(),
            Assumed::Accesses => "no index and no pointer leaves its object".to_owned(),
            Assumed::Period(id) => {
                let period = self.schedule().task(id).and_then(|task| task.period);
                let (period, is_stated) = period.expect("only such a handler is listed");
                let source = if is_stated { "" } else { ", as its timer is set up" };
                format!("requests of `{}` are at least {} apart{source}", name(id), cycles(period))
            }
            Assumed::Off(None, span) => {
                format!("no request counts once interrupts are off for good, from {}", sources.describe(span))
            }
            Assumed::Off(Some(id), span) => {
                format!("no request of `{}` counts once it is disabled for good, from {}", name(id), sources.describe(span))
            }
            Assumed::Priorities => {
                "any handler may interrupt any other; a `--target` tells where the chip has its priorities".to_owned()
            }
            Assumed::Enabled(id) => {
                format!("`{}` stays enabled; a `--target` tells where the chip has its enable bit", name(id))
            }
        }
    }

    pub(super) fn false_assumptions(&self, sources: &SourceMap) -> Vec<Diagnostic> {
        let bounds = self.bounds();
        let is_users = |span: &Span| !is_built_in(sources.file(span.file));
        let pragmas = bounds.false_pragmas.iter().filter(|(span, _)| is_users(span));
        let mut warnings =
            Vec::from_iter(pragmas.map(|(&span, &note)| false_pragma(note).at(span)));
        for overrun in &bounds.overruns {
            let mut places = overrun.calls.iter().chain([&overrun.access]);
            let warning = places.rfind(|span| is_users(span)).map(|&it| self.overrun(overrun, it));
            warnings.extend(warning.filter(|it| !warnings.contains(it)));
        }
        warnings
    }

    /// `place` is the access, or the call that leads to it if it is in the library.
    fn overrun(&self, overrun: &Overrun, place: Span) -> Diagnostic {
        let program = &self.build.source;
        let (name, ty) = self.build.object(overrun.object);
        let subject = if place == overrun.access { "access" } else { "call" };
        let object = if name.is_empty() { "its object".to_owned() } else { format!("`{name}`") };
        let size = bytes(program.types.size(ty));
        let message = format!("this {subject} can go outside {object}, which has {size}");
        Diagnostic::warning("may-overrun", message)
            .at(place)
            .note("no bound holds once a write there reaches a stack or a register; test the index or the length first")
    }
}

fn false_pragma(note: Note) -> Diagnostic {
    let message = match note {
        Note::Rounds(most) => {
            format!("this loop goes round more than the {most} times that its `loopbound` allows")
        }
        Note::Depth(most) => format!(
            "more calls are active at once than the {most} that this `recursionbound` allows"
        ),
        _ => unreachable!("a budget is no assumption"),
    };
    Diagnostic::warning("pragma-exceeded", message).note("the bounds ignore this pragma")
}
