//! Runs that go past a `loopbound` or a `recursionbound` are dropped. If that leaves none, the
//! pragma is false, and nothing may rest on it.

use lockstep_diagnostics::Span;
use lockstep_source::{FuncId, Note, StmtKind};

use crate::code::{Code, Round};
use crate::cost::Time;
use crate::execute::{Analyser, Pace};
use crate::findings::Assumption;
use crate::state::{Pending, State};
use crate::value::Value;

impl Analyser<'_> {
    /// The pragma of a loop, unless it is known to be false.
    pub(crate) fn loop_pragma(&self, code: &Code, id: usize) -> Option<Round> {
        code.regions[id].round.filter(|round| !self.refuted.pragmas.contains_key(&round.span))
    }

    /// None if the loop has gone round more often than its pragma allows.
    pub(crate) fn count_round(&mut self, state: &mut State, round: Round) -> Option<()> {
        let rounds = &mut state.slots[round.slot];
        *rounds = rounds.plus(Value::exactly(1, rounds.width));
        if self.refuted.pragmas.contains_key(&round.span) {
            *rounds = Value::any(rounds.width);
            return Some(());
        }
        let allowed = rounds.within(Value::new(0, round.most.into(), 1, rounds.width).range());
        if allowed != Some(*rounds) {
            self.exceeded.insert(round.span);
        }
        *rounds = allowed?;
        Some(())
    }

    /// None if the call is deeper than its pragma allows.
    pub(crate) fn count_depth(&mut self, id: FuncId, most: u32, span: Span) -> Option<()> {
        if self.refuted.pragmas.contains_key(&span) {
            return Some(());
        }
        let depth = self.calls.count(self.input.program.functions[id].copy_of.unwrap_or(id));
        self.note_assumption(id, span, Assumption::Depth(most));
        if depth == 1 {
            self.exceeded.remove(&span);
        }
        if depth > most {
            self.exceeded.insert(span);
            return None;
        }
        Some(())
    }

    /// Refutes the pragma of a loop, if no run within it is `leaving`. Gives whether it has.
    pub(crate) fn refutes_loop(
        &mut self,
        code: &Code,
        id: usize,
        round: Round,
        leaving: &Pending,
    ) -> bool {
        // A loop that has no other way out may be meant to end the program.
        let halts = code.is_endless(id) && self.may_have_halted(code.id, leaving.stopped);
        leaving.states.is_empty() && !halts && self.refute(round.span, Note::Rounds(round.most))
    }

    /// The outermost call of the function has not returned. Its runs may have `stopped`.
    pub(crate) fn refute_depth(&mut self, id: FuncId, stopped: Option<Time>) {
        if self.may_have_halted(id, stopped) {
            return;
        }
        for stmt in &self.input.program.functions[id].body {
            if let StmtKind::Note(note @ Note::Depth(_)) = stmt.kind {
                self.refute(stmt.span, note);
            }
        }
    }

    fn may_have_halted(&self, id: FuncId, stopped: Option<Time>) -> bool {
        stopped.and_then(Time::least).is_some() && self.input.calls.may_halt.contains(id)
    }

    /// A trial follows only some of the runs, so it proves nothing.
    fn refute(&mut self, span: Span, note: Note) -> bool {
        let is_false =
            self.is_recording() && self.pace() < Pace::Exhausted && self.exceeded.contains(&span);
        self.refuted.pragmas.extend(is_false.then_some((span, note)));
        is_false
    }
}
