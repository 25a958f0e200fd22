//! Holds functions and blocks to their budgets.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use lockstep_bounds::{Time, Wanted};
use lockstep_diagnostics::{Diagnostic, SourceMap, Span};
use lockstep_source::{Budget, Note, StmtKind, walk_block};

use super::Analysis;
use crate::report::{Profile, duration};
use crate::stated::allowed_cycles;

/// A function or a block, with its budget.
pub(crate) struct Budgeted {
    /// None for a block.
    pub name: Option<String>,
    pub span: Span,
    pub allowed: u64,
    pub is_exact: bool,
    pub time: Time,
}

impl Budgeted {
    fn is_kept(&self) -> bool {
        self.time.worst().is_ok_and(|worst| worst <= self.allowed)
            && (!self.is_exact || self.time.best == self.allowed)
    }
}

impl Analysis<'_> {
    pub(super) fn missed_budgets(&self, sources: &SourceMap) -> Vec<Diagnostic> {
        let budgets = self.budgets();
        if budgets.is_empty() {
            return Vec::new();
        }
        let subjects = self.budgeted();
        if subjects.iter().all(Budgeted::is_kept) {
            let unchecked = budgets
                .into_iter()
                .filter(|&span| subjects.iter().all(|subject| subject.span != span));
            return unchecked
                .map(|span| {
                    Diagnostic::warning(
                        "budget",
                        "no run comes to the code that this budget is for",
                    )
                    .at(span)
                })
                .collect();
        }
        // Paths take memory, so they are followed only once there is one to show.
        let again = LazyCell::new(|| {
            Analysis::new(self.build, Wanted { worst_paths: true, ..self.wanted })
        });
        let traced = if self.wanted.worst_paths { self } else { &again };
        let missed = traced.budgeted().into_iter().filter(|subject| !subject.is_kept());
        missed.map(|subject| traced.complaint(&subject, sources)).collect()
    }

    fn budgets(&self) -> BTreeSet<Span> {
        let mut spans = BTreeSet::new();
        for function in self.build.source.functions.values() {
            walk_block(&function.body, &mut |stmt| {
                spans.extend(
                    matches!(stmt.kind, StmtKind::Note(Note::Budget(_) | Note::End))
                        .then_some(stmt.span),
                );
            });
        }
        spans
    }

    pub(crate) fn budgeted(&self) -> Vec<Budgeted> {
        let subject = |name, span, budget: Budget, time| {
            let allowed =
                allowed_cycles(budget, &self.build.target).expect("the clock was required");
            Budgeted { name, span, allowed, is_exact: budget.is_exact, time }
        };
        let mut subjects = Vec::new();
        for timing in self.timings() {
            let function = &self.build.source.functions[timing.function];
            for ((budget, span), &time) in function.budgets().zip(timing.time.iter().cycle()) {
                subjects.push(subject(Some(function.name.clone()), span, budget, time));
            }
        }
        for &(span, budget, time) in &self.bounds().blocks {
            subjects.push(subject(None, span, budget, time));
        }
        subjects
    }

    fn complaint(
        &self,
        &Budgeted { ref name, span, allowed, is_exact, time }: &Budgeted,
        sources: &SourceMap,
    ) -> Diagnostic {
        let name = name.as_ref().map_or("this block".to_owned(), |name| format!("`{name}`"));
        let cycles = |count| duration(&self.build.target, count);
        let allowed = format!("{}{}", if is_exact { "exactly " } else { "" }, cycles(allowed));
        let worst = match time.worst() {
            Ok(worst) => worst,
            Err(cause) => {
                let why = self.explain(cause, sources);
                let message = format!("{name} has no bound, but its budget is {allowed}");
                let advised =
                    why.notes.iter().fold(why.message, |text, note| text + "; " + &note.message);
                return Diagnostic::error("budget", message)
                    .at(span)
                    .note_at(why.span.unwrap_or(span), advised);
            }
        };
        let taken = match (time.is_exact(), is_exact) {
            (true, _) => format!("takes {}", cycles(worst)),
            (false, true) => format!("takes from {} to {}", time.best, cycles(worst)),
            (false, false) => format!("may take {}", cycles(worst)),
        };
        let path = Profile::of(self.build, sources, &self.bounds().crossings(&[time]));
        Diagnostic::error("budget", format!("{name} {taken}, but its budget is {allowed}"))
            .at(span)
            .note(format!("the worst path, line by line:\n{}", path.by_line()))
    }
}
