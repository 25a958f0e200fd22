//! Holds handlers to their deadlines. One that has none must end before its next request.

use lockstep_bounds::Cause;
use lockstep_diagnostics::{Diagnostic, SourceMap};

use super::{Analysis, Missing, Part, Response, Task};
use crate::report::duration;

impl Analysis<'_> {
    pub(super) fn missed_deadlines(&self, sources: &SourceMap) -> Vec<Diagnostic> {
        let stated = &self.build.stated;
        // Formulas are wanted wherever bounds are shown.
        if stated.periods.is_empty() && stated.deadlines.is_empty() && !self.wanted.formulas {
            return Vec::new();
        }
        self.schedule()
            .tasks
            .iter()
            .filter_map(|task| self.missed_deadline(task, sources))
            .collect()
    }

    fn missed_deadline(&self, task: &Task, sources: &SourceMap) -> Option<Diagnostic> {
        let function = &self.build.source.functions[task.function];
        let cycles = |count| duration(&self.build.target, count);
        let (allowed, is_stated) = task.deadline.map(|it| (it, true)).or(task.period)?;
        let limit = match task.deadline {
            Some(_) => format!("its deadline is {}", cycles(allowed)),
            None if is_stated => format!("its next request may come after {}", cycles(allowed)),
            None => format!("its timer overflows every {}", cycles(allowed)),
        };
        let name = &function.name;
        let missing = match self.schedule().response(task) {
            Ok(response) if response.cycles > allowed => {
                let message = format!(
                    "`{name}` may end {} after its request, but {limit}",
                    cycles(response.cycles)
                );
                let report = if is_stated { Diagnostic::error } else { Diagnostic::warning };
                let parts = self.parts_text(task, &response, sources);
                return Some(report("deadline", message).at(function.span).note(parts));
            }
            Ok(response) => Missing::Own(Cause::Wait(response.wait?)),
            Err(missing) => missing,
        };
        let message = format!("the response of `{name}` has no bound, but {limit}");
        let report = match task.deadline {
            None if !is_stated => return None,
            None if missing != Missing::Overload => Diagnostic::warning,
            _ => Diagnostic::error,
        };
        let (cause, why) = self.explain_missing(missing, sources);
        let diagnostic = report("deadline", message).at(function.span).note(why);
        let notes = cause.map(|cause| self.explain(cause, sources).notes).unwrap_or_default();
        Some(notes.into_iter().fold(diagnostic, |it, note| it.note(note.message)))
    }

    fn parts_text(&self, task: &Task, response: &Response, sources: &SourceMap) -> String {
        let lines = response.parts.iter().map(|&(part, count, cycles)| {
            format!("\n{cycles:>10}  {}", self.part_text(task, part, count, sources))
        });
        format!("what makes up that time:{}", String::from_iter(lines))
    }

    pub(crate) fn part_text(
        &self,
        task: &Task,
        part: Part,
        count: u64,
        sources: &SourceMap,
    ) -> String {
        let name = |id| &self.build.source.functions[id].name;
        let text = match part {
            Part::Instruction => "the poll and the instruction in progress".to_owned(),
            Part::InProgress(id) if id == task.function => {
                "its own run for an earlier request".to_owned()
            }
            Part::InProgress(id) => {
                format!("`{}`, which has just started on the same level", name(id))
            }
            Part::Stretch(start) => format!("interrupts off from {}", sources.describe(start)),
            Part::Ahead(id) => format!("`{}`, which is served first", name(id)),
            Part::Own => format!("`{}` itself", name(task.function)),
            Part::Above(id) => format!("`{}`, which interrupts it", name(id)),
        };
        if count > 1 { format!("{text} ({count} times)") } else { text }
    }

    /// The words, and the cause that a fact could remove.
    pub(crate) fn explain_missing(
        &self,
        missing: Missing,
        sources: &SourceMap,
    ) -> (Option<Cause>, String) {
        let name = |id| &self.build.source.functions[id].name;
        let tasks = &self.schedule().tasks;
        let reason = |cause| self.reason(cause, sources);
        match missing {
            Missing::Period(id) => {
                let others =
                    tasks.iter().filter(|task| task.period.is_none() && task.function != id);
                let count = others.count();
                let more = if count > 1 {
                    format!("; {count} more handlers have no period")
                } else {
                    String::new()
                };
                (None, format!("it needs `--period {}=TIME`{more}", name(id)))
            }
            Missing::Stretch(_, cause @ Cause::LeftOff(_)) => (Some(cause), reason(cause)),
            Missing::Own(cause) => (Some(cause), reason(cause)),
            Missing::Handler(id, cause) => {
                (Some(cause), format!("in `{}`, {}", name(id), reason(cause)))
            }
            Missing::Stretch(start, cause) => {
                let start = sources.describe(start);
                (Some(cause), format!("with interrupts off from {start}, {}", reason(cause)))
            }
            Missing::Overload => {
                let loaded = tasks.iter().filter_map(|task| Some((task.load()?, task)));
                let worst =
                    loaded.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, task)| {
                        let cycles = duration(&self.build.target, task.time.rank());
                        format!(", above all `{}` with {cycles} for a request", name(task.function))
                    });
                (
                    None,
                    format!(
                        "the handlers may take all of the processor's time{}",
                        worst.unwrap_or_default()
                    ),
                )
            }
            Missing::Foreign => {
                (None, "assembly takes interrupts at vectors of its own".to_owned())
            }
            Missing::Unhandled(vector) => {
                (None, format!("interrupt {vector} may be enabled, and has no handler"))
            }
            Missing::Starved => (
                None,
                "a loop does nothing but access IE or IP, which lets no interrupt in".to_owned(),
            ),
        }
    }
}
