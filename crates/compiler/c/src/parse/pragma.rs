//! Gives each pragma about time to the function or the statement that follows it, and follows SDCC's.

use lockstep_source::Note;

use super::Parser;
use crate::report::Loc;
use crate::settings::Modes;
use crate::syntax::{Stmt, StmtKind};

fn noted((note, loc): (Note, Loc)) -> Stmt {
    Stmt { kind: StmtKind::Note(note), loc }
}

impl Parser<'_> {
    /// Those that hold at the token that has just been read.
    pub(super) fn modes(&self) -> Modes {
        let earlier = self.sdcc_pragmas.partition_point(|pragma| pragma.position < self.next);
        self.sdcc_pragmas[..earlier].last().map_or(self.first_modes, |pragma| pragma.modes)
    }

    /// Takes those before the token at `position` that `applies` accepts.
    fn take_pragmas(
        &mut self,
        position: usize,
        applies: impl Fn(Note) -> bool,
    ) -> Vec<(Note, Loc)> {
        let pragmas = self.pragmas.get_mut(&position);
        pragmas.map_or(Vec::new(), |all| all.extract_if(.., |(note, _)| applies(*note)).collect())
    }

    /// For the function that starts at the token `start`.
    pub(super) fn add_function_pragmas(&mut self, start: usize, body: &mut Vec<Stmt>) {
        let is_of_statement =
            |note| matches!(note, Note::Rounds(_) | Note::PadBegin(_) | Note::Wait(_));
        let pragmas = self.take_pragmas(start, |note| !is_of_statement(note));
        body.splice(..0, pragmas.into_iter().map(noted));
    }

    /// For the statement that starts at the token `start`.
    pub(super) fn with_pragmas(&mut self, start: usize, mut statement: Stmt) -> Stmt {
        let loc = statement.loc;
        let is_loop = matches!(statement.kind, StmtKind::For { .. } | StmtKind::Do(..));
        let is_round = |note| matches!(note, Note::PadBegin(padding) if padding.is_round);
        let rounds = self.take_pragmas(start, |note| is_loop && is_round(note)).pop();
        if let StmtKind::For { body, .. } | StmtKind::Do(body, _) = &mut statement.kind {
            let bound = self.take_pragmas(start, |it| matches!(it, Note::Rounds(_))).pop();
            let rest = rounds.map(|(_, at)| (Note::PadRest, at));
            for note in bound.map(|(note, _)| (note, loc)).into_iter().chain(rest) {
                let inner = std::mem::replace(&mut **body, noted(note));
                body.kind = StmtKind::Block(vec![noted(note), inner]);
            }
        }
        for (note, _) in self.take_pragmas(start, |note| matches!(note, Note::Wait(_))) {
            statement = Stmt { kind: StmtKind::Block(vec![noted((note, loc)), statement]), loc };
        }
        let blocks =
            self.take_pragmas(start, |note| matches!(note, Note::PadBegin(_)) && !is_round(note));
        for (note, at) in rounds.into_iter().chain(blocks) {
            let mut parts = vec![noted((note, at)), statement];
            parts.extend((!is_round(note)).then(|| noted((Note::PadRest, at))));
            parts.push(noted((Note::PadEnd, at)));
            statement = Stmt { kind: StmtKind::Block(parts), loc };
        }
        for (note, at) in self.take_pragmas(start, |note| matches!(note, Note::Budget(_))) {
            if let Note::Budget(budget) = note {
                let parts =
                    vec![noted((Note::Begin(budget), at)), statement, noted((Note::End, at))];
                statement = Stmt { kind: StmtKind::Block(parts), loc };
            }
        }
        statement
    }

    /// A budget that is not checked is an error. A bound that is not used does no harm.
    pub(super) fn report_stray_pragmas(&mut self) {
        if self.report.has_errors() {
            return;
        }
        for (note, at) in std::mem::take(&mut self.pragmas).into_values().flatten() {
            match note {
                Note::Rounds(_) => self.report.warn(at, "pragma", "no loop follows this pragma"),
                Note::Depth(_) => {
                    self.report.warn(at, "pragma", "no function's definition follows this pragma");
                }
                Note::Wait(_) => self.report.warn(at, "pragma", "no statement follows this pragma"),
                Note::Period(_) | Note::Deadline(_) => {
                    let message = "this pragma must stand before a handler's definition";
                    self.report.error(at, "pragma", message);
                }
                Note::PadBegin(_) => {
                    let message =
                        "`pad` must stand before a statement, and `pad round` before a loop";
                    self.report.error(at, "pragma", message);
                }
                _ => {
                    let message = "a budget must stand before a function's definition or a statement, \
                        not a declaration or a label";
                    self.report.error(at, "pragma", message);
                }
            }
        }
    }
}
