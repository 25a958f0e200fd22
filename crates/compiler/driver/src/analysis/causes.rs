//! Why there is no bound, and which fact would give one.

use std::collections::BTreeSet;

use lockstep_bounds::{Cause, Ending, Time};
use lockstep_diagnostics::{Diagnostic, SourceMap, Span};
use lockstep_source::{FuncId, Role};

use super::Analysis;
use crate::Stage;

const NO_SOURCE: &str =
    "the text of a stage has exact costs, but only C and WebAssembly get bounds";

impl Analysis<'_> {
    /// One warning for each place that leaves a function without a bound. A loop with no way out is
    /// meant to be endless, so it gets none. Nor does a wait, unless a handler comes to it.
    pub fn missing_bounds(&self, sources: &SourceMap) -> Vec<Diagnostic> {
        let program = &self.build.source;
        let handlers = Vec::from_iter(program.handlers.iter().map(|handler| handler.function));
        let in_handlers = self.causes(&handlers);
        let all = Vec::from_iter(self.timings().into_iter().flat_map(|timing| timing.copies));
        let is_news = |cause: &Cause| match cause {
            Cause::Recursion(_) => false,
            Cause::Endless(_) | Cause::Wait(_) => in_handlers.contains(cause),
            _ => true,
        };
        let mut causes = Vec::from_iter(self.causes(&all).into_iter().filter(is_news));
        // A stretch that no other fact can bound is asked for at its start.
        let counted =
            self.bounds().stretches.iter().filter(|(key, _)| key.ending == Ending::Enabled);
        let open = counted
            .filter_map(|(key, time)| Some(Cause::of_stretch(key.start?, time.around.err()?)));
        causes.extend(
            open.filter(|cause| matches!(cause, Cause::LeftOff(_)) && !handlers.is_empty()),
        );
        causes.sort_by_key(|cause| cause.span());
        let mut warnings = Vec::from_iter(causes.into_iter().map(|it| self.explain(it, sources)));
        warnings.dedup();
        warnings
    }

    /// All that keeps these functions from a bound. What lies in the library stands at the user's call.
    pub(crate) fn causes(&self, functions: &[FuncId]) -> BTreeSet<Cause> {
        let bounds = self.bounds();
        let reached = self.reached(functions, |time| time.worst().is_err());
        let noted = bounds.obstacles.iter().filter(|(function, _)| reached.contains(*function));
        let times = functions.iter().filter_map(|&id| bounds.functions[id]);
        let own = times.flat_map(|it| it.around.err().into_iter().chain(it.wait.map(Cause::Wait)));
        let is_users =
            |cause: &Cause| !cause.span().is_some_and(|it| self.build.stated.is_in_library(it));
        noted.map(|&(_, cause)| cause).chain(own).filter(is_users).collect()
    }

    /// The waits that come on top of `time`, which is that of these functions.
    pub(crate) fn waits(&self, functions: &[FuncId], time: Time) -> Vec<Span> {
        let causes = time.wait.map(|_| self.causes(functions)).unwrap_or_default().into_iter();
        causes
            .filter_map(|cause| if let Cause::Wait(span) = cause { Some(span) } else { None })
            .collect()
    }

    /// In a few words, with its place.
    pub(crate) fn reason(&self, cause: Cause, sources: &SourceMap) -> String {
        let problem = self.problem(cause);
        match cause.span() {
            Some(span) if self.build.stated.is_in_library(span) => {
                let what =
                    if let Cause::Wait(_) = cause { "waits for hardware" } else { "has no bound" };
                format!("one of its calls {what}")
            }
            // There is no line of source for "this" to point at.
            Some(span) => {
                let article = if matches!(cause, Cause::Assembly(_)) { "" } else { "a " };
                format!("{} ({})", problem.replacen("this ", article, 1), sources.describe(span))
            }
            None => problem,
        }
    }

    fn problem(&self, cause: Cause) -> String {
        let name = |id| &self.build.source.functions[id].name;
        match cause {
            Cause::Loop(_) => "no bound was found for this loop".to_owned(),
            Cause::Endless(_) => "this loop never ends".to_owned(),
            Cause::Wait(_) => "this wait lasts as long as the hardware takes".to_owned(),
            Cause::Library(_, id) => format!("no bound was found for this call of `{}`", name(id)),
            Cause::Recursion(id) => {
                format!("no bound was found for the recursion of `{}`", name(id))
            }
            Cause::Assembly(_) => "this assembly goes where it cannot be followed".to_owned(),
            Cause::LeftOff(_) => {
                "this write turns an interrupt off until some later time".to_owned()
            }
            Cause::UnknownCallee(_) => {
                "this call may go through null, or lead out of the program".to_owned()
            }
            Cause::JumpIntoBlock(_) => "a jump leads into this block".to_owned(),
            Cause::TooMuchWork(_) => "this function takes too much work to bound".to_owned(),
            Cause::NoSource => "the program has no source to bound".to_owned(),
            Cause::TooLarge => "the bound does not fit in 64 bits".to_owned(),
        }
    }

    pub(super) fn explain_recursion(&self, id: FuncId) -> Diagnostic {
        let function = &self.build.source.functions[id];
        let condition = "if at most N calls are active at once";
        let fact = format!(
            "`{{ function = {:?}, recursionbound = N }}` in a file of `--facts`",
            function.name
        );
        let advice = match self.build.first_stage() {
            Stage::Source if self.build.module.is_some() => format!("{condition}, put {fact}"),
            Stage::Source => {
                format!(
                    "{condition}, write `_Pragma(\"recursionbound max N\")` before the function, or {fact}"
                )
            }
            _ => NO_SOURCE.to_owned(),
        };
        Diagnostic::warning("unbounded", self.problem(Cause::Recursion(id)))
            .at(function.span)
            .note(advice)
    }

    pub(crate) fn explain(&self, cause: Cause, sources: &SourceMap) -> Diagnostic {
        let warning = Diagnostic {
            span: cause.span(),
            ..Diagnostic::warning("unbounded", self.problem(cause))
        };
        let is_assembly = |span| self.bounds().loops.get(&span).is_some_and(|it| it.is_assembly);
        // The pragma, and the same as a fact.
        let advise = |condition: &str, span: Span, pragma: &str, fact: &str| {
            let fact = format!(
                "`{{ {}, {fact} }}` in a file of `--facts`",
                self.place_in_facts(cause, span, sources)
            );
            match pragma {
                _ if pragma.is_empty() || self.build.module.is_some() => {
                    format!("{condition}, put {fact}")
                }
                _ if is_assembly(span) => {
                    format!("{condition}, write `; {pragma}` after it, or {fact}")
                }
                _ => format!("{condition}, write `_Pragma(\"{pragma}\")` before it, or {fact}"),
            }
        };
        let takes = |span| advise("if it takes at most TIME", span, "wait max TIME", "wait = TIME");
        let advice = match cause {
            Cause::Recursion(id) => return self.explain_recursion(id),
            _ if self.build.first_stage() != Stage::Source => NO_SOURCE.to_owned(),
            Cause::Loop(span) => {
                advise("if its body runs at most N times", span, "loopbound max N", "loopbound = N")
            }
            Cause::Wait(span) | Cause::Library(span, _) => takes(span),
            Cause::Endless(_) if self.build.module.is_some() => {
                "to limit one round, move it into a function and give that a `--budget`".to_owned()
            }
            Cause::Endless(_) => {
                "to limit one round, write `_Pragma(\"budget max N\")` before its body".to_owned()
            }
            Cause::Assembly(span) | Cause::UnknownCallee(span) => {
                let for_ever = advise("if it never comes back", span, "", "returns = false");
                let null = "a pointer that may be null needs a test just before the call";
                let warning = warning.note(takes(span)).note(for_ever);
                return if let Cause::Assembly(_) = cause { warning } else { warning.note(null) };
            }
            Cause::LeftOff(span) => {
                let ignored = "if it is on again within TIME, or with a TIME of 0 if no request counts meanwhile";
                let warning = warning.note(advise(ignored, span, "wait max TIME", "wait = TIME"));
                return warning.note(advise(
                    "if the program ends or resets there",
                    span,
                    "",
                    "returns = false",
                ));
            }
            Cause::JumpIntoBlock(_) => {
                "give the budget to a block that is entered only at its start".to_owned()
            }
            Cause::TooMuchWork(_) | Cause::TooLarge => {
                "smaller `loopbound` and `recursionbound` pragmas make it less".to_owned()
            }
            Cause::NoSource => NO_SOURCE.to_owned(),
        };
        warning.note(advice)
    }

    /// The keys by which a fact names the place.
    fn place_in_facts(&self, cause: Cause, span: Span, sources: &SourceMap) -> String {
        let file = sources.file(span.file);
        let holder = self.bounds().obstacles.iter().find(|it| it.1 == cause);
        let function = holder.map(|&(id, _)| &self.build.source.functions[id]);
        let line = file.line_of(span.start);
        let loops = self.build.stated.loops.iter();
        let on_line = Vec::from_iter(
            loops.filter(|it| it.file == span.file && file.line_of(it.start) == line),
        );
        let line = match on_line.iter().position(|it| **it == span) {
            Some(position) if on_line.len() > 1 => format!("{line}, loop = {}", position + 1),
            _ => line.to_string(),
        };
        match function.filter(|it| it.role == Role::Ordinary && it.span.file == span.file) {
            Some(function) => format!("function = {:?}, line = {line}", function.name),
            None => {
                let name = file.path().file_name().unwrap_or_default().to_string_lossy();
                format!("file = {name:?}, line = {line}")
            }
        }
    }
}
