//! The pragmas about time: `loopbound`, `recursionbound`, `budget`, `pad`, `period`, `deadline` and `wait`.
//!
//! Each travels as a token, so that it keeps its place through macros, and is taken out at the end.

use std::collections::BTreeMap;

use lockstep_source::{Budget, Duration, Note, Padding};

use super::Preprocessor;
use crate::report::{Fallible, Loc};
use crate::token::{Token, TokenKind};

/// The pragmas before each token, by its position. A budget is a [`Note::Budget`].
pub type Pragmas = BTreeMap<usize, Vec<(Note, Loc)>>;

impl Preprocessor<'_> {
    /// `name ( ( min | max | exact ) time )+`, where only a budget may have a unit.
    pub(super) fn timing_pragma(&mut self, operands: &[Token], at: Loc) -> Fallible<()> {
        let rest = &operands[1..];
        match self.names.text(operands[0].text) {
            "pad" => return self.pad_pragma(rest, at),
            "period" => return self.time_pragma(("period", "min"), Note::Period, rest, at),
            "deadline" => return self.time_pragma(("deadline", "max"), Note::Deadline, rest, at),
            "wait" => return self.time_pragma(("wait", "max"), Note::Wait, rest, at),
            _ => {}
        }
        let is_key = |token: &Token| matches!(self.names.text(token.text), "min" | "max" | "exact");
        let clauses: Vec<_> = rest.chunk_by(|_, next| !is_key(next)).collect();
        let mut limit = None;
        for clause in clauses.into_iter().filter(|clause| clause.len() > 1) {
            let Some(time) = self.time(&clause[1..], at)? else { return Ok(()) };
            if let key @ ("max" | "exact") = self.names.text(clause[0].text) {
                limit = time.map(|time| Budget { time, is_exact: key == "exact" });
            }
        }
        let count = match limit {
            Some(Budget { time: Duration::Cycles(count), .. }) => u32::try_from(count).ok(),
            _ => None,
        };
        let (note, form) = match self.names.text(operands[0].text) {
            "loopbound" => (count.map(Note::Rounds), "loopbound min N max M"),
            "recursionbound" => (count.map(Note::Depth), "recursionbound max N"),
            _ => (limit.map(Note::Budget), "budget max N`, `budget max N us` or `budget exact N"),
        };
        self.add_note(note, form, at);
        Ok(())
    }

    /// `name key? time`
    fn time_pragma(
        &mut self,
        (name, key): (&str, &str),
        note: fn(Duration) -> Note,
        operands: &[Token],
        at: Loc,
    ) -> Fallible<()> {
        let has_key = operands.first().is_some_and(|it| self.names.text(it.text) == key);
        if let Some(time) = self.time(&operands[has_key.into()..], at)? {
            self.add_note(time.map(note), &format!("{name} {key} N` or `{name} {key} N us"), at);
        }
        Ok(())
    }

    /// `pad round? min? time`
    fn pad_pragma(&mut self, operands: &[Token], at: Loc) -> Fallible<()> {
        let is_round = operands.first().is_some_and(|it| self.names.text(it.text) == "round");
        let words = &operands[is_round.into()..];
        let is_minimum = words.first().is_some_and(|it| self.names.text(it.text) == "min");
        if let Some(time) = self.time(&words[is_minimum.into()..], at)? {
            let note = time.map(|time| Note::PadBegin(Padding { time, is_round, is_minimum }));
            self.add_note(note, "pad N`, `pad N us` or `pad round N ns", at);
        }
        Ok(())
    }

    /// `decimal unit | constant-expression ( cycles | ns | us | ms )?`
    ///
    /// None after an error has been reported, and `Some(None)` if the words are no time.
    fn time(&mut self, mut words: &[Token], at: Loc) -> Fallible<Option<Option<Duration>>> {
        let spelled = String::from_iter(words.iter().map(|it| self.names.text(it.text)));
        if let Some(time) = Duration::parse(&spelled).filter(|_| words.len() <= 2) {
            return Ok(Some(Some(time)));
        }
        let mut unit = "cycles".to_owned();
        // After an operator, `ms` is a macro.
        let ends_operand =
            |text: &str| text.ends_with(|it: char| it.is_alphanumeric() || matches!(it, '_' | ')'));
        if let [.., before, last] = words
            && ends_operand(self.names.text(before.text))
            && Duration::of(0, self.names.text(last.text)).is_some()
        {
            (words, unit) = (&words[..words.len() - 1], self.names.text(last.text).to_owned());
        }
        let tokens = self.expand_expression(words, at)?;
        if !self.has_only_numbers(&tokens, at) {
            return Ok(None);
        }
        let count = if tokens.is_empty() { None } else { self.value_of(&tokens, at) };
        Ok(Some(count.and_then(|count| Duration::of(count, &unit))))
    }

    fn has_only_numbers(&mut self, tokens: &[Token], at: Loc) -> bool {
        let Some(word) = tokens.iter().find(|token| token.kind == TokenKind::Word) else {
            return true;
        };
        let name = self.names.text(word.text);
        self.error(at, format!("`{name}` is no macro, and a pragma takes only numbers and macros"));
        false
    }

    fn add_note(&mut self, note: Option<Note>, form: &str, at: Loc) {
        match note {
            Some(note) => {
                let text = self.names.intern(&self.notes.len().to_string());
                self.pending.push(Token { kind: TokenKind::Pragma, text, loc: at, ..self.end });
                self.notes.push(note);
            }
            None => {
                self.error(at, format!("this pragma is written `{form}`"));
            }
        }
    }

    pub(super) fn take_pragmas(&self, tokens: &mut Vec<Token>) -> Pragmas {
        let mut pragmas = Pragmas::new();
        let mut position = 0;
        tokens.retain(|token| {
            if token.kind != TokenKind::Pragma {
                position += 1;
                return true;
            }
            let number: usize = self.names.text(token.text).parse().expect("it is a position");
            pragmas.entry(position).or_default().push((self.notes[number], token.loc));
            false
        });
        pragmas
    }
}

/// The words of a pragma that gives this note.
pub fn spell_pragma(note: Note) -> String {
    match note {
        Note::Rounds(most) => format!("loopbound min 0 max {most}"),
        Note::Depth(most) => format!("recursionbound max {most}"),
        Note::Budget(Budget { time, is_exact }) => {
            let key = if is_exact { "exact" } else { "max" };
            match time {
                Duration::Cycles(cycles) => format!("budget {key} {cycles}"),
                Duration::Nanoseconds(_) => format!("budget {key} {time}"),
            }
        }
        Note::Period(time) => format!("period min {time}"),
        Note::Deadline(time) => format!("deadline max {time}"),
        Note::Wait(time) => format!("wait max {time}"),
        Note::PadBegin(padding) => format!("pad {padding}"),
        _ => unreachable!("no pragma gives these"),
    }
}
