//! Runs a program that touches hardware. Only the machine has timers, pins and interrupts, so it
//! leads, and each other stage follows its record: volatile reads give what they gave there, and
//! labels and volatile writes must be the same.
//!
//! All that a handler shares with other code is volatile, so each root is followed on its own.

mod record;

pub(crate) use record::{Recorder, Tapes};

use std::thread;

use lockstep_diagnostics::{Diagnostic, Severity};
use lockstep_sim::Ram;
use lockstep_source::host::{Host, Stopped};
use lockstep_source::run::NULL_CALL;
use lockstep_source::{FuncId, LabelId, LabelKind};

use self::record::{Chunk, Record};
use crate::blame::mismatch;
use crate::inputs::{Feed, Inputs};
use crate::machine::Machine;
use crate::run::{Meter, interpret};
use crate::{Build, Ending, STACK_BYTES, Stage};

/// The machine's ending and cycles, unless one of `stages` has gone another way.
pub(crate) fn run(build: &Build, stages: &[Stage], meter: &mut Meter) -> (Ending, u64) {
    let mut recorder = Recorder::new(build);
    thread::scope(|scope| {
        let mut followers = Vec::new();
        for &stage in stages {
            for root in build.source.roots() {
                let chunks = recorder.subscribe(root);
                let builder = thread::Builder::new().stack_size(STACK_BYTES / 8);
                followers.push(builder.spawn_scoped(scope, move || {
                    Replay::new(build, &mut chunks.into_iter(), &mut ()).follow(stage, root)
                }));
            }
        }
        let inputs = build.replay.as_ref().map(|_| Inputs::of(build));
        let mut feed =
            inputs.as_ref().zip(build.replay.clone()).map(|(inputs, it)| Feed::new(inputs, it));
        let mut machine = Machine::new(build, Ram::Arbitrary, true, inputs.as_ref());
        let (ending, cycles) = machine.run(meter, Some(&mut recorder), feed.as_mut());
        recorder.finish();
        let followed = followers.into_iter().map(|follower| match follower {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => {
                let error = Diagnostic::error("io", format!("cannot start a thread: {error}"));
                Followed { verdict: Verdict::Differs(error), exceeded: Vec::new() }
            }
        });
        (conclude(ending, followed, &mut meter.exceeded), cycles)
    })
}

/// The machine's `ending`, unless a stage has gone another way.
pub(crate) fn conclude(
    ending: Ending,
    followed: impl Iterator<Item = Followed>,
    exceeded: &mut Vec<Diagnostic>,
) -> Ending {
    let mut problems = Vec::new();
    for followed in followed {
        exceeded.extend(followed.exceeded);
        problems.extend(match followed.verdict {
            // Some programs restart in that way, so it is no error.
            Verdict::FaultAtEnd(error) if ending.is_unmodelled() && error.name == NULL_CALL => {
                exceeded.push(Diagnostic { severity: Severity::Warning, ..error });
                None
            }
            Verdict::FaultAtEnd(_) if ending.is_unmodelled() => None,
            Verdict::FaultAtEnd(error) | Verdict::Differs(error) => Some(error),
            Verdict::Agrees => None,
        });
    }
    // After a fault in one root, the machine may go astray in any other.
    let cause = problems.into_iter().min_by_key(|problem| problem.code == "stage-mismatch");
    cause.map_or(ending, Ending::Faulted)
}

/// How one stage has followed one root.
pub(crate) struct Followed {
    verdict: Verdict,
    /// The warnings of pragmas that it has gone past.
    exceeded: Vec<Diagnostic>,
}

enum Verdict {
    Agrees,
    Differs(Diagnostic),
    /// It has a fault just where the record ends.
    FaultAtEnd(Diagnostic),
}

/// Hears what a stage does while it follows the record.
pub(crate) trait Onlooker {
    /// Another root is followed from here on.
    fn start(&mut self) {}
    fn cross(&mut self, _label: LabelId) {}
    fn enter(&mut self, _function: FuncId) {}
    fn leave(&mut self) {}
    /// A byte has been read or written, after so many others in all roots.
    fn access(&mut self, _number: u32) {}
}

impl Onlooker for () {}

#[derive(Clone, Copy)]
enum State {
    Following,
    /// The record has ended, so what the stage does from here on means nothing.
    Ended,
    Differs {
        found: Wish,
        recorded: Record,
    },
}

/// What a stage comes to.
#[derive(Clone, Copy)]
enum Wish {
    Exactly(Record),
    Read,
    UndefinedWrite,
}

/// The host of a stage that follows one root's record.
pub(crate) struct Replay<'a> {
    build: &'a Build,
    chunks: &'a mut dyn Iterator<Item = Chunk>,
    onlooker: &'a mut dyn Onlooker,
    chunk: Chunk,
    position: usize,
    last_label: Option<LabelId>,
    /// The stage has passed a [`Record::Clear`] to cross a label, and has yet to make that write.
    owes_clear: bool,
    state: State,
    exceeded: Vec<Diagnostic>,
}

impl<'a> Replay<'a> {
    pub fn new(
        build: &'a Build,
        chunks: &'a mut dyn Iterator<Item = Chunk>,
        onlooker: &'a mut dyn Onlooker,
    ) -> Self {
        Self {
            build,
            chunks,
            onlooker,
            chunk: Chunk::default(),
            position: 0,
            last_label: None,
            owes_clear: false,
            state: State::Following,
            exceeded: Vec::new(),
        }
    }

    pub fn follow(mut self, stage: Stage, root: FuncId) -> Followed {
        let ending = interpret(self.build, stage, root, None, &mut self);
        if let Ending::Halted(result) = ending {
            self.expect(Record::Halt(result));
        }
        let verdict = match (self.state, ending) {
            (State::Differs { found, recorded }, _) => {
                Verdict::Differs(self.explain(stage, &found, recorded))
            }
            (State::Following, Ending::Faulted(error)) if self.next().is_none() => {
                Verdict::FaultAtEnd(error)
            }
            (State::Following, Ending::Faulted(error)) => Verdict::Differs(error),
            _ => Verdict::Agrees,
        };
        Followed { verdict, exceeded: self.exceeded }
    }

    fn next(&mut self) -> Option<Record> {
        while self.position == self.chunk.len() {
            self.chunk = self.chunks.next()?;
            self.position = 0;
        }
        self.position += 1;
        let (record, number) = self.chunk[self.position - 1];
        if let Record::Read(_) | Record::Write(_) = record {
            self.onlooker.access(number);
        }
        Some(record)
    }

    fn next_past_clear(&mut self) -> Option<Record> {
        let next = self.next();
        if next != Some(Record::Clear) {
            return next;
        }
        self.owes_clear = true;
        self.next()
    }

    fn next_or_owed_clear(&mut self) -> Option<Record> {
        if std::mem::take(&mut self.owes_clear) { Some(Record::Clear) } else { self.next() }
    }

    /// The next record, if it is what the stage has come to.
    fn take(&mut self, found: Wish, allows: impl FnOnce(Record) -> bool) -> Option<Record> {
        if !matches!(self.state, State::Following) {
            return None;
        }
        let is_label = matches!(found, Wish::Exactly(Record::Label(_)));
        let next = if is_label { self.next_past_clear() } else { self.next_or_owed_clear() };
        match next {
            Some(recorded) if allows(recorded) => return Some(recorded),
            Some(recorded) => self.state = State::Differs { found, recorded },
            None => self.state = State::Ended,
        }
        None
    }

    fn expect(&mut self, found: Record) -> Option<Record> {
        let is_zero = found == Record::Write(0);
        self.take(Wish::Exactly(found), |it| it == found || (is_zero && it == Record::Clear))
    }

    fn explain(&self, stage: Stage, found: &Wish, recorded: Record) -> Diagnostic {
        let describe = |record| match record {
            Record::Label(label) => format!("the label {label}"),
            Record::Read(_) => "a volatile read".to_owned(),
            Record::Write(byte) => format!("a volatile write of {byte:#04x}"),
            Record::Clear => "the clearing of a volatile bit".to_owned(),
            Record::Halt(result) => format!("the result {result}"),
        };
        let found = match *found {
            Wish::Exactly(record) => describe(record),
            Wish::Read => describe(Record::Read(0)),
            Wish::UndefinedWrite => "a volatile write".to_owned(),
        };
        let problem =
            format!("it comes to {found} where the machine comes to {}", describe(recorded));
        let mut error = mismatch(self.build.first_stage(), stage, problem);
        if self.build.has_assembly() {
            error = error
                .note("unless assembly changes memory that it does not name, or a register bank");
        }
        let span = self.last_label.map(|label| self.build.source.labels[label].span);
        Diagnostic { span, ..error }
    }
}

impl Host for Replay<'_> {
    fn cross(&mut self, label: LabelId) -> Result<(), Stopped> {
        self.expect(Record::Label(label)).ok_or(Stopped)?;
        self.last_label = Some(label);
        self.onlooker.cross(label);
        Ok(())
    }

    fn enter(&mut self, function: FuncId) {
        self.onlooker.enter(function);
    }

    fn leave(&mut self) {
        if matches!(self.state, State::Following) {
            self.onlooker.leave();
        }
    }

    fn exceed(&mut self, warning: Diagnostic) {
        if matches!(self.state, State::Following) {
            self.exceeded.push(warning);
        }
    }

    fn is_replay(&self) -> bool {
        true
    }

    fn read(&mut self) -> Option<u8> {
        match self.take(Wish::Read, |recorded| matches!(recorded, Record::Read(_))) {
            Some(Record::Read(byte)) => Some(byte),
            _ => Some(0),
        }
    }

    fn write(&mut self, byte: Option<u8>) {
        match byte {
            Some(byte) => self.expect(Record::Write(byte)),
            None => self.take(Wish::UndefinedWrite, |it| matches!(it, Record::Write(_))),
        };
    }

    fn skip_to(&mut self, end: LabelId) -> Result<(), Stopped> {
        let labels = &self.build.source.labels;
        let is_inside =
            |it| matches!(it, Record::Label(id) if labels[id].kind == LabelKind::Assembly);
        while let Some(Record::Label(label)) =
            self.take(Wish::Exactly(Record::Label(end)), is_inside)
        {
            self.onlooker.cross(label);
            if label == end {
                return Ok(());
            }
        }
        Err(Stopped)
    }

    fn send(&mut self, byte: u8) {
        self.write(Some(byte));
    }

    fn receive(&mut self) -> Option<u8> {
        self.read()
    }
}
