//! Turns what a module says of its time into notes.

use lockstep_diagnostics::Diagnostic;
use lockstep_source::{Budget, Comparison, Duration, Expr, Note, Padding, Stmt, StmtKind};

use super::Emitter;
use super::body::Body;
use crate::demand::constant;
use crate::input::Hint;
use crate::ir::{Node, Op};
use crate::roots::Start;
use crate::value::MAX_PIECES;

/// By their numbers.
const UNITS: [&str; 4] = ["cycles", "ns", "us", "ms"];

impl Body<'_, '_> {
    pub(super) fn hint(
        &mut self,
        at: usize,
        hint: Hint,
        operands: &[Node],
    ) -> Result<(), Diagnostic> {
        let time = |this: &Self| this.time(this.operand(operands[0])?, operands[1]);
        let note = match hint {
            Hint::Delay => return self.delay(operands),
            Hint::LoopEnter => return Ok(()),
            Hint::LoopRound => return self.loop_round(at, operands),
            Hint::Budget => Note::Budget(Budget { time: time(self)?, is_exact: false }),
            Hint::Period => Note::Period(time(self)?),
            Hint::Deadline => Note::Deadline(time(self)?),
        };
        let Emitter { prepared, facts, .. } = *self.emitter;
        let roots = prepared.roots.iter().zip(&facts.roots);
        let mut handlers = roots.filter(|(root, _)| {
            root.start == Start::Interrupt && self.instance.threads == 1 << root.thread
        });
        // An exported handler is called by a function that stands for it.
        let owner = match handlers.next().map(|it| *it.1) {
            Some(root)
                if hint != Hint::Budget
                    || facts.instances[root].callees.values().any(|&it| it == self.id) =>
            {
                root
            }
            None if hint != Hint::Budget => {
                return Err(self.wrong("only a handler has a period or a deadline"));
            }
            _ => self.id,
        };
        self.emitter.headings.push((owner, Stmt { kind: StmtKind::Note(note), span: self.span }));
        Ok(())
    }

    fn operand(&self, node: Node) -> Result<u64, Diagnostic> {
        constant(self.instance, self.function, node)
            .ok_or_else(|| self.wrong("this import takes only constants"))
    }

    fn time(&self, count: u64, unit: Node) -> Result<Duration, Diagnostic> {
        let unit = UNITS.get(self.operand(unit)? as usize);
        unit.and_then(|unit| Duration::of(count, unit))
            .ok_or_else(|| self.wrong("a unit is 0 for cycles, 1 for ns, 2 for us or 3 for ms"))
    }

    fn wrong(&self, message: &str) -> Diagnostic {
        Diagnostic::error("type", message).at(self.span)
    }

    /// LLVM may merge the delays of several arms into one call, which then has a few counts.
    fn delay(&mut self, operands: &[Node]) -> Result<(), Diagnostic> {
        let counts = &self.instance.nodes[operands[0]];
        let counts: Vec<_> = match counts.count() {
            count if (2..=MAX_PIECES as u64).contains(&count) => {
                counts.members().map(|it| it.1).collect()
            }
            _ => vec![self.operand(operands[0])?],
        };
        let times = counts.into_iter().map(|count| Ok((count, self.time(count, operands[1])?)));
        let times = times.collect::<Result<Vec<_>, Diagnostic>>()?;
        let count = self.whole(operands[0]);
        let count = self.simple(count);
        self.pad_to_one_of(&count, &times);
        Ok(())
    }

    fn pad_to_one_of(&mut self, count: &Expr, times: &[(u64, Duration)]) {
        let [(bits, time), ref rest @ ..] = *times else { return };
        let is_this = if rest.is_empty() {
            self.constant(1, 1)
        } else {
            self.compare_with(Comparison::Eq, count.clone(), bits)
        };
        let notes = [
            Note::PadBegin(Padding { time, is_round: false, is_minimum: false }),
            Note::PadRest,
            Note::PadEnd,
        ];
        let pad =
            |this: &mut Self| notes.into_iter().for_each(|note| this.emit(StmtKind::Note(note)));
        self.choose(is_this, pad, |this| this.pad_to_one_of(count, rest));
    }

    /// LLVM may have peeled or unrolled the loop. The bound holds for the innermost one around the
    /// round, unless that is entered anew inside it.
    fn loop_round(&mut self, at: usize, operands: &[Node]) -> Result<(), Diagnostic> {
        let (tag, most) = (self.operand(operands[0])?, self.operand(operands[1])?);
        let code = &self.function.code;
        let encloses = |&it: &usize| match code[it].op {
            Op::Loop => self.flow.partner[it] > at && self.widths.live[it],
            Op::If(_) => self.flow.partner[self.flow.partner[it]] > at && self.widths.live[it],
            _ => false,
        };
        let is_entry = |it: usize| match &code[it].op {
            Op::Hint(Hint::LoopEnter, tags) => {
                constant(self.instance, self.function, tags[0]) == Some(tag)
            }
            _ => false,
        };
        let head = (0..at).rfind(encloses).filter(|&it| matches!(code[it].op, Op::Loop));
        let is_bounded = head.is_some_and(|head| {
            (0..head).any(is_entry) && !(head..self.flow.partner[head]).any(is_entry)
        });
        let is_first =
            !self.statements.iter().any(|it| matches!(it.kind, StmtKind::Note(Note::Rounds(_))));
        if is_bounded && is_first {
            self.emit(StmtKind::Note(Note::Rounds(most as u32)));
        }
        Ok(())
    }
}
