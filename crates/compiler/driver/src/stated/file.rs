//! Reads a facts file. `docs/facts.md` describes it.

use std::ops::Range;
use std::path::Path;

use itertools::Itertools;
use lockstep_assembly::Code;
use lockstep_bounds::Wait;
use lockstep_diagnostics::{Diagnostic, FileId, Span};
use lockstep_source::{
    Block, Budget, Duration, FuncId, Note, Stmt, StmtKind, walk_block, walk_block_mut,
};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::places::{Places, jumps};
use super::{Collector, parse_time};

const VERSION: u32 = 1;

/// What is read first, since a later version may have other keys.
#[derive(Deserialize)]
struct Header {
    version: Spanned<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(default)]
    facts: Vec<Spanned<Fact>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fact {
    function: Option<Spanned<String>>,
    file: Option<String>,
    line: Option<u32>,
    #[serde(rename = "loop")]
    number: Option<usize>,
    loopbound: Option<u32>,
    wait: Option<Spanned<Value>>,
    returns: Option<bool>,
    recursionbound: Option<u32>,
    budget: Option<Spanned<Value>>,
    period: Option<Spanned<Value>>,
    deadline: Option<Spanned<Value>>,
}

fn span(file: FileId, range: Range<usize>) -> Span {
    Span { file, start: range.start as u32, end: range.end as u32 }
}

fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("facts", message).at(span)
}

fn time(file: FileId, value: &Spanned<Value>) -> Result<(Duration, Span), Diagnostic> {
    let span = span(file, value.span());
    let time = match value.get_ref() {
        Value::Integer(cycles) => u64::try_from(*cycles).ok().map(Duration::Cycles),
        Value::String(text) => parse_time(text),
        _ => None,
    };
    let advice = "a time is a number of cycles, or has `ns`, `us` or `ms` as in \"2.5us\"";
    Ok((time.ok_or_else(|| error(span, advice))?, span))
}

impl Collector<'_> {
    pub(super) fn file(&mut self, file: FileId) -> Result<(), Diagnostic> {
        let text = self.sources.file(file).text();
        let malformed =
            |it: toml::de::Error| error(span(file, it.span().unwrap_or(0..0)), it.message());
        let form = "the file is written `version = 1`, and then `facts = [{ ... }, { ... }]`";
        let Header { version } = toml::from_str(text).map_err(|it| malformed(it).note(form))?;
        if *version.get_ref() != VERSION {
            let message = format!("this release reads facts files of version {VERSION}");
            return Err(error(span(file, version.span()), message));
        }
        let File { facts, .. } = toml::from_str(text).map_err(malformed)?;
        facts.iter().try_for_each(|fact| self.fact(fact.get_ref(), span(file, fact.span())))
    }

    fn fact(&mut self, fact: &Fact, at: Span) -> Result<(), Diagnostic> {
        let mut notes = Vec::from_iter(fact.recursionbound.map(|most| (Note::Depth(most), at)));
        let budget = |time| Note::Budget(Budget { time, is_exact: false });
        let values = [&fact.budget, &fact.period, &fact.deadline];
        for (value, note) in values.into_iter().zip([budget, Note::Period, Note::Deadline]) {
            let stated = value.as_ref().map(|value| time(at.file, value)).transpose()?;
            notes.extend(stated.map(|(time, span)| (note(time), span)));
        }
        let is_of_place = fact.loopbound.is_some() || fact.wait.is_some() || fact.returns.is_some();
        let functions = self.functions_of(fact, at)?;
        match (is_of_place, notes.is_empty()) {
            (true, true) => return self.of_place(fact, &functions, at),
            (false, true) => return Err(error(at, "this fact states nothing")),
            (false, false)
                if fact.function.is_some() && (fact.line, fact.number) == (None, None) => {}
            _ => {
                let message =
                    "a budget, a period, a deadline or a recursionbound is of a whole function";
                return Err(error(at, message).note("give it a fact of its own, with `function`"));
            }
        }
        let is_in_file = |&id: &FuncId| self.is_in_file(fact, self.program.functions[id].span);
        let functions = Vec::from_iter(functions.into_iter().filter(is_in_file));
        if functions.is_empty() {
            return Err(error(at, "this file has no such function"));
        }
        for subject in
            Vec::from_iter(functions.iter().map(|&id| self.program.functions[id].span).unique())
        {
            self.claim(fact, subject, at)?;
        }
        let mut all = functions.into_iter().cartesian_product(notes);
        all.try_for_each(|(id, (note, span))| self.of_function(id, note, Some(span)))
    }

    /// Of two facts that say the same of one subject, one would be lost.
    fn claim(&mut self, fact: &Fact, subject: Span, at: Span) -> Result<(), Diagnostic> {
        let keys = [
            ("loopbound", fact.loopbound.is_some()),
            ("wait", fact.wait.is_some() || fact.returns.is_some()),
            ("recursionbound", fact.recursionbound.is_some()),
            ("period", fact.period.is_some()),
            ("deadline", fact.deadline.is_some()),
        ];
        for (key, _) in keys.into_iter().filter(|&(_, is_stated)| is_stated) {
            if let Some(earlier) = self.facts.insert((key, subject), at) {
                return Err(error(at, format!("this has a `{key}` already"))
                    .note_at(earlier, "it is stated here"));
            }
        }
        Ok(())
    }

    fn functions_of(&self, fact: &Fact, at: Span) -> Result<Vec<FuncId>, Diagnostic> {
        let Some(name) = &fact.function else {
            let all =
                fact.file.as_ref().and(fact.line).map(|_| self.program.functions.keys().collect());
            return all
                .ok_or_else(|| error(at, "a fact needs a `function`, or a `file` and a `line`"));
        };
        let functions = self.named(name.get_ref());
        if !functions.is_empty() {
            return Ok(functions);
        }
        let names = self.program.functions.values().map(|function| &function.name);
        let near = names.filter(|it| strsim::osa_distance(it, name.get_ref()) <= 2).min();
        let missing = error(span(at.file, name.span()), "the program uses no such function");
        Err(near.into_iter().fold(missing, |error, near| error.note(format!("it has `{near}`"))))
    }

    fn is_in_file(&self, fact: &Fact, span: Span) -> bool {
        let path = Path::new(self.sources.file(span.file).name());
        fact.file.as_ref().is_none_or(|end| path.ends_with(end.trim_start_matches("./")))
    }

    fn of_place(&mut self, fact: &Fact, functions: &[FuncId], at: Span) -> Result<(), Diagnostic> {
        let sources = self.sources;
        let line = |span: Span| sources.file(span.file).line_of(span.start);
        let in_file = || {
            Places::of(self.program, functions.iter().copied())
                .filtered(|it| self.is_in_file(fact, it))
        };
        let mut places = in_file().filtered(|it| fact.line.is_none_or(|wanted| line(it) == wanted));
        if let Some(number) = fact.number {
            let chosen = number.checked_sub(1).and_then(|it| places.loops.iter().nth(it).copied());
            places = places.filtered(|it| Some(it) == chosen);
        }
        let is_of_loop = match fact {
            Fact { returns: Some(true), .. } => {
                return Err(error(at, "`returns` can only be false"));
            }
            Fact { returns: Some(_), .. } => false,
            Fact { loopbound, .. } => loopbound.is_some() || !places.loops.is_empty(),
        };
        let subjects = if is_of_loop { &places.loops } else { &places.others };
        // Several calls on one line are one statement to the user.
        let lines = subjects.iter().map(|&it| (it.file, line(it))).unique().count();
        if lines != 1 || (subjects.len() > 1 && is_of_loop) {
            let count = if subjects.is_empty() { "nothing" } else { "several places" };
            let loops =
                in_file().loops.into_iter().map(|it| sources.describe(it)).take(12).join(", ");
            let advice = match fact.function {
                Some(_) if !loops.is_empty() => {
                    format!("choose by `line`, `file` or `loop`; its loops are at {loops}")
                }
                _ => "choose by `line`, `file` or `loop`".to_owned(),
            };
            return Err(error(at, format!("this fact matches {count}")).note(advice));
        }
        let subject = *subjects.first().expect("there is one");
        self.claim(fact, subject, at)?;
        if fact.returns.is_some() {
            self.stated.waits.extend(subjects.iter().map(|&it| (it, Wait::ForEver)));
        }
        if let Some(value) = &fact.wait {
            let (time, span) = time(at.file, value)?;
            let wait = self.wait(time, span)?;
            self.stated
                .waits
                .extend(places.on_line_of(subject, sources).all().map(|it| (it, wait)));
        }
        fact.loopbound.map_or(Ok(()), |most| self.bound_loop(functions, subject, most, at))
    }

    fn bound_loop(
        &mut self,
        functions: &[FuncId],
        subject: Span,
        most: u32,
        at: Span,
    ) -> Result<(), Diagnostic> {
        let mut is_found = false;
        for &id in functions {
            let function = &mut self.program.functions[id];
            function.walk_assembly(&mut |assembly, _| {
                if jumps(Code::of(assembly)).contains(&subject) {
                    self.stated.assembly_rounds.insert(subject, most);
                    is_found = true;
                }
            });
            walk_block_mut(&mut function.body, &mut |block| {
                for stmt in block.iter_mut().filter(|stmt| stmt.span == subject) {
                    if let StmtKind::Loop(body) = &mut stmt.kind {
                        add_rounds(body, subject, most);
                        is_found = true;
                    }
                }
            });
        }
        if is_found {
            Ok(())
        } else {
            Err(error(at, "a loop of `goto`s can have a `wait`, but no `loopbound`"))
        }
    }
}

/// Puts the note where a pragma would: after the tests of the loop's head, whose span is `head`.
fn add_rounds(body: &mut Block, head: Span, most: u32) {
    body.retain(|stmt| !matches!(stmt.kind, StmtKind::Note(Note::Rounds(_))));
    let is_test = |stmt: &Stmt| {
        let mut breaks = false;
        walk_block(std::slice::from_ref(stmt), &mut |it| {
            breaks |= matches!(it.kind, StmtKind::Break)
        });
        let is_in_head =
            stmt.span.file != head.file || (head.start..head.end).contains(&stmt.span.start);
        breaks && is_in_head && !matches!(stmt.kind, StmtKind::Loop(_))
    };
    let position = body.iter().rposition(is_test).map_or(0, |test| test + 1);
    body.insert(position, Stmt { kind: StmtKind::Note(Note::Rounds(most)), span: head });
}
