//! What the user states of a program's time: in pragmas, in options, in comments of assembly and in the
//! facts file. What changes no code is taken out of the program, and kept beside it for the bounds.

mod file;
mod places;

use std::collections::BTreeMap;

use lockstep_assembly::Code;
use lockstep_bounds::{Stated, Wait};
use lockstep_diagnostics::{Diagnostic, SourceMap, Span};
use lockstep_source::{Budget, Duration, FuncId, IntType, Note, Program, Role, Stmt, StmtKind};
use lockstep_source::{walk_block, walk_block_mut};

use self::places::Places;
use crate::report::is_built_in;
use crate::{Options, Target};

struct Collector<'a> {
    program: &'a mut Program,
    target: &'a Target,
    sources: &'a SourceMap,
    stated: Stated,
    /// What the files have stated, by its key and the span of its subject, and where.
    facts: BTreeMap<(&'static str, Span), Span>,
}

/// The options override the file, which overrides the source.
pub(crate) fn take(
    program: &mut Program,
    options: &Options,
    sources: &SourceMap,
) -> Result<Stated, Diagnostic> {
    let mut collector = Collector {
        program,
        target: &options.target,
        sources,
        stated: Stated::default(),
        facts: BTreeMap::new(),
    };
    collector.pragmas()?;
    collector.comments()?;
    for &file in &options.facts {
        collector.file(file)?;
    }
    for (position, (name, time)) in options.periods.iter().enumerate() {
        if options.periods[..position].iter().any(|other| other.0 == *name && other.1 != *time) {
            return Err(Diagnostic::error("period", format!("`{name}` is given two periods")));
        }
        let handlers = collector.named(name).into_iter().filter(|&id| collector.is_handler(id));
        let handlers = Vec::from_iter(handlers);
        if handlers.is_empty() {
            let message = format!("`{name}` has a period, but the program has no such handler");
            return Err(collector.with_handlers(Diagnostic::error("period", message)));
        }
        for id in handlers {
            collector.of_function(id, Note::Period(*time), None)?;
        }
    }
    for (name, time) in &options.budgets {
        let functions = collector.named(name);
        if functions.is_empty() {
            let message = format!("`{name}` has a budget, but the program uses no such function");
            return Err(Diagnostic::error("budget", message));
        }
        for id in functions {
            collector.of_function(
                id,
                Note::Budget(Budget { time: *time, is_exact: false }),
                None,
            )?;
        }
    }
    collector.require_clock()?;
    let files = collector.program.functions.values().map(|function| function.span.file);
    let mut library_files = Vec::from_iter(files.filter(|&it| is_built_in(sources.file(it))));
    library_files.sort_unstable();
    library_files.dedup();
    // The bounds follow assembly in these types, and a pass may yet add some.
    for int in [IntType::U8, IntType::U16] {
        collector.program.types.int(int);
    }
    let loops = Places::of(collector.program, collector.program.functions.keys()).loops;
    Ok(Stated { library_files, loops, ..collector.stated })
}

/// A limit is rounded down. An exact time is rounded up, as that of `pad` is.
pub(crate) fn allowed_cycles(budget: Budget, target: &Target) -> Option<u64> {
    match budget.time {
        Duration::Cycles(cycles) => Some(cycles),
        Duration::Nanoseconds(time) if budget.is_exact => target.cycles_in(time),
        Duration::Nanoseconds(time) => target.cycles_within(time),
    }
}

fn needs_clock(code: &'static str, span: Option<Span>) -> Diagnostic {
    let error = Diagnostic::error(code, format!("a {code} in time needs the clock"));
    Diagnostic { span, ..error }
        .note("give the frequency of the processor's clock, as in `--clock 24MHz`")
}

impl Collector<'_> {
    fn is_handler(&self, id: FuncId) -> bool {
        self.program.handler(id).is_some()
    }

    /// The compiled functions and the handlers of this name.
    fn named(&self, name: &str) -> Vec<FuncId> {
        let is_named = |&id: &FuncId| {
            let function = &self.program.functions[id];
            function.name == name && (function.role == Role::Ordinary || self.is_handler(id))
        };
        self.program.functions.keys().filter(is_named).collect()
    }

    fn with_handlers(&self, error: Diagnostic) -> Diagnostic {
        let handlers = self.program.handlers.iter();
        let names = Vec::from_iter(handlers.map(|it| &*self.program.functions[it.function].name));
        if names.is_empty() {
            error
        } else {
            error.note(format!("its handlers: `{}`", names.join("`, `")))
        }
    }

    fn pragmas(&mut self) -> Result<(), Diagnostic> {
        let is_taken = |stmt: &Stmt| {
            matches!(stmt.kind, StmtKind::Note(Note::Period(_) | Note::Deadline(_) | Note::Wait(_)))
        };
        for id in self.program.functions.keys() {
            let mut taken = Vec::new();
            walk_block_mut(&mut self.program.functions[id].body, &mut |block| {
                taken.extend(block.extract_if(.., |stmt| is_taken(stmt)));
            });
            for Stmt { kind, span } in taken {
                match kind {
                    StmtKind::Note(Note::Wait(time)) => {
                        let wait = self.wait(time, span)?;
                        let places = Places::of(self.program, [id]).on_line_of(span, self.sources);
                        self.stated.waits.extend(places.all().map(|it| (it, wait)));
                    }
                    StmtKind::Note(note) => self.of_function(id, note, Some(span))?,
                    _ => unreachable!("only notes are taken"),
                }
            }
        }
        Ok(())
    }

    /// `; loopbound max N` or `; wait max TIME`, after the jump that closes a loop of assembly.
    fn comments(&mut self) -> Result<(), Diagnostic> {
        let mut jumps = Vec::new();
        for function in self.program.functions.values() {
            function
                .walk_assembly(&mut |assembly, _| jumps.extend(places::jumps(Code::of(assembly))));
        }
        for span in jumps {
            let line =
                self.sources.file(span.file).bytes().get(span.start as usize..).unwrap_or_default();
            let line =
                String::from_utf8_lossy(line.split(|&it| it == b'\n').next().unwrap_or_default());
            // In a string, the line of assembly ends earlier.
            let line = line.trim_start_matches('"').split(['"', '\\']).next().unwrap_or_default();
            let comment = line.split_once(';').map_or("", |(_, comment)| comment);
            let words = Vec::from_iter(comment.split_whitespace());
            let malformed =
                |form| Diagnostic::error("pragma", format!("this is written `; {form}`")).at(span);
            match words[..] {
                ["loopbound", .., "max", most] | ["loopbound", most] => {
                    let most = most.parse().map_err(|_| malformed("loopbound max N"))?;
                    self.stated.assembly_rounds.insert(span, most);
                }
                ["loopbound", ..] => return Err(malformed("loopbound max N")),
                // Prose may start so too.
                ["wait", "max", ..] if let Some(time) = parse_time(&words[2..].concat()) => {
                    let wait = self.wait(time, span)?;
                    self.stated.waits.insert(span, wait);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn wait(&self, time: Duration, span: Span) -> Result<Wait, Diagnostic> {
        let cycles = allowed_cycles(Budget { time, is_exact: true }, self.target);
        cycles.map(Wait::AtMost).ok_or_else(|| needs_clock("wait", Some(span)))
    }

    /// `span` is where the user has written it.
    fn of_function(
        &mut self,
        id: FuncId,
        note: Note,
        span: Option<Span>,
    ) -> Result<(), Diagnostic> {
        let is_handler = self.is_handler(id);
        let function = &mut self.program.functions[id];
        let (code, time, table) = match note {
            Note::Period(time) => ("period", time, &mut self.stated.periods),
            Note::Deadline(time) => ("deadline", time, &mut self.stated.deadlines),
            _ => {
                // A naked handler's assembly must stay its first statement.
                let position = usize::from(function.role != Role::Ordinary);
                let stmt = Stmt { kind: StmtKind::Note(note), span: span.unwrap_or(function.span) };
                function.body.insert(position, stmt);
                return Ok(());
            }
        };
        let error = |message| Diagnostic { span, ..Diagnostic::error(code, message) };
        let cycles = allowed_cycles(Budget { time, is_exact: false }, self.target);
        match cycles.ok_or_else(|| needs_clock(code, span))? {
            _ if !is_handler => {
                Err(error(format!("`{}` has a {code}, but is no handler", function.name)))
            }
            0 => Err(error(format!("the {code} of `{}` is less than a cycle", function.name))),
            cycles => {
                table.insert(function.span, cycles);
                Ok(())
            }
        }
    }

    fn require_clock(&self) -> Result<(), Diagnostic> {
        let mut first = None;
        for function in self.program.functions.values() {
            walk_block(&function.body, &mut |stmt| {
                if let StmtKind::Note(Note::Budget(budget) | Note::Begin(budget)) = stmt.kind
                    && allowed_cycles(budget, self.target).is_none()
                {
                    first.get_or_insert(stmt.span);
                }
            });
        }
        first.map_or(Ok(()), |span| Err(needs_clock("budget", Some(span))))
    }
}

/// Cycles, or a number with a unit.
fn parse_time(text: &str) -> Option<Duration> {
    let text = text.replace(' ', "").replace(['µ', 'μ'], "u");
    let cycles = text.strip_suffix("cycles").unwrap_or(&text).parse().ok();
    cycles.map(Duration::Cycles).or_else(|| Duration::parse(&text))
}
