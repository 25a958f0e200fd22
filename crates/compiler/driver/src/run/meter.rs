//! Hears the events of a run at any stage, and adds up the costs of its labels.

use cranelift_entity::SecondaryMap;
use lockstep_diagnostics::Diagnostic;
use lockstep_sim::Input;
use lockstep_source::host::{Host, Stopped};
use lockstep_source::{FuncId, LabelId};

use super::{Ending, Event, Outcome, RunOptions, Uninitialised};
use crate::Build;
use crate::fit::suggest_external;
use crate::machine::Listener;

pub(crate) struct Meter<'a, 'b> {
    build: &'a Build,
    options: RunOptions<'b>,
    cycles: u64,
    crossings: SecondaryMap<LabelId, u64>,
    /// When a label was last crossed for the first time.
    last_news: u64,
    longest_lull: u64,
    is_wanted: bool,
    uninitialised: Uninitialised,
    first_guess: Option<Diagnostic>,
    pub exceeded: Vec<Diagnostic>,
}

impl<'a, 'b> Meter<'a, 'b> {
    pub fn new(build: &'a Build, options: RunOptions<'b>, uninitialised: Uninitialised) -> Self {
        let crossings = SecondaryMap::with_capacity(build.source.labels.len());
        Self {
            build,
            options,
            cycles: 0,
            crossings,
            last_news: 0,
            longest_lull: 0,
            is_wanted: true,
            uninitialised,
            first_guess: None,
            exceeded: Vec::new(),
        }
    }

    pub fn max_cycles(&self) -> u64 {
        self.options.max_cycles
    }

    /// `counted` are the model's cycles.
    pub fn outcome(mut self, ending: Ending, counted: Option<u64>) -> Outcome {
        self.exceeded.extend(self.overflow().or_else(|| self.trap()));
        let least = |(label, &count)| count * u64::from(self.build.least_cycles[label]);
        Outcome {
            ending,
            cycles: counted.unwrap_or(self.cycles),
            least_cycles: counted.unwrap_or_else(|| self.crossings.iter().map(least).sum()),
            crossings: self.crossings,
            longest_lull: self.longest_lull,
            warning: self.first_guess,
            exceeded: self.exceeded,
        }
    }

    fn overflow(&self) -> Option<Diagnostic> {
        let label = self.build.overflow_labels.iter().find(|&&label| self.crossings[label] > 0)?;
        let message =
            "stack overflow: this call finds no room for its frame, so the program aborts";
        let warning = Diagnostic::warning("stack-overflow", message);
        let warning = warning.at(self.build.source.labels[*label].span);
        Some(suggest_external(self.build.target.sizes, warning))
    }

    fn trap(&self) -> Option<Diagnostic> {
        let traps = self.build.source.traps();
        let &(_, cause, span) = traps.iter().find(|(label, ..)| self.crossings[*label] > 0)?;
        Some(Diagnostic::warning("trap", format!("the program traps, since {cause}")).at(span))
    }

    fn report(&mut self, event: Event) {
        self.is_wanted &= (self.options.observer)(event, self.cycles);
    }
}

impl Host for Meter<'_, '_> {
    fn cross(&mut self, label: LabelId) -> Result<(), Stopped> {
        let cycles = self.cycles + u64::from(self.build.cycles[label]);
        if cycles > self.options.max_cycles || !self.is_wanted {
            return Err(Stopped);
        }
        self.report(Event::Label(label));
        if self.crossings[label] == 0 {
            self.longest_lull = self.longest_lull.max(self.cycles - self.last_news);
            self.last_news = self.cycles;
        }
        self.cycles = cycles;
        self.crossings[label] += 1;
        Ok(())
    }

    fn enter(&mut self, function: FuncId) {
        self.report(Event::Enter(function));
    }

    fn leave(&mut self) {
        self.report(Event::Leave);
    }

    fn guess(&mut self, holds: bool, problem: &dyn Fn() -> Diagnostic) -> Option<bool> {
        let is_first = self.first_guess.is_none();
        self.first_guess.get_or_insert_with(problem);
        match self.uninitialised {
            Uninitialised::Fault => None,
            Uninitialised::Zero => Some(holds),
            Uninitialised::Contrary => Some(holds != is_first),
        }
    }

    fn exceed(&mut self, warning: Diagnostic) {
        self.exceeded.push(warning);
    }

    fn send(&mut self, byte: u8) {
        self.report(Event::Send(byte));
    }

    fn receive(&mut self) -> Option<u8> {
        if let Input::Byte(byte) = self.poll(true) { Some(byte) } else { None }
    }
}

impl Listener for Meter<'_, '_> {
    fn poll(&mut self, is_waiting: bool) -> Input {
        let input = self.options.input.input(is_waiting);
        match input {
            Input::Byte(byte) => self.report(Event::Receive(Some(byte))),
            Input::Ended => self.report(Event::Receive(None)),
            Input::NotYet => {}
        }
        input
    }
}
