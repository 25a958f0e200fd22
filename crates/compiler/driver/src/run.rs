//! Runs a build at any stage, and counts the cycles of the labels that it crosses.

mod interpret;
mod meter;

pub(crate) use interpret::{interpret, interpret_mid};
pub(crate) use meter::Meter;

use cranelift_entity::SecondaryMap;
use lockstep_diagnostics::{Diagnostic, Severity, Span};
use lockstep_sim::{Input, Ram};
use lockstep_source::{FuncId, LabelId};

use crate::machine::{self, Machine};
use crate::{Build, Stage, replay};

/// A hundred seconds on a chip at 12 MHz.
pub const DEFAULT_MAX_CYCLES: u64 = 100_000_000;

/// Something that a run does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Label(LabelId),
    Enter(FuncId),
    Leave,
    Send(u8),
    /// None at the end of the input.
    Receive(Option<u8>),
}

impl Event {
    pub fn sent(self) -> Option<u8> {
        if let Self::Send(byte) = self { Some(byte) } else { None }
    }
}

/// What the serial port receives.
pub trait Terminal {
    /// If the program `is_waiting`, the answer is never that there is none yet.
    fn input(&mut self, is_waiting: bool) -> Input;
}

impl<T: Iterator<Item = u8>> Terminal for T {
    fn input(&mut self, _: bool) -> Input {
        self.next().map_or(Input::Ended, Input::Byte)
    }
}

pub struct RunOptions<'a> {
    pub stage: Stage,
    pub max_cycles: u64,
    pub input: &'a mut dyn Terminal,
    /// Hears of each event, with the cycles before it. It may end the run by returning false.
    pub observer: &'a mut dyn FnMut(Event, u64) -> bool,
}

pub struct Outcome {
    pub ending: Ending,
    /// The costs of the labels crossed or, on the machine, its own count.
    pub cycles: u64,
    /// Where costs are ranges, `cycles` is the sum of their most and this of their least.
    pub least_cycles: u64,
    /// How often each label was crossed.
    pub crossings: SecondaryMap<LabelId, u64>,
    /// The most cycles that have passed before a label was crossed for the first time, since the
    /// last such label.
    pub longest_lull: u64,
    /// The first branch on an uninitialised value, if the result does not depend on it.
    pub warning: Option<Diagnostic>,
    /// A warning for each pragma that the source stage has gone past, and for a full software stack.
    pub exceeded: Vec<Diagnostic>,
}

/// What a run makes of a branch on an uninitialised value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Uninitialised {
    Fault,
    Zero,
    /// As `Zero`, but the source stage takes the first such branch the other way.
    Contrary,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Halted(i16),
    /// At the limit on cycles, or by the observer.
    Stopped(Span),
    Faulted(Diagnostic),
}

impl Ending {
    /// Whether the program has gone where the model of the chip cannot follow.
    pub(crate) fn is_unmodelled(&self) -> bool {
        matches!(self, Self::Faulted(error) if error.code == machine::UNMODELLED)
    }
}

impl Outcome {
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.warning.iter().chain(&self.exceeded)
    }

    /// The program's result, or why there is none.
    pub fn result(&self, max_cycles: u64) -> Result<i16, Diagnostic> {
        match &self.ending {
            Ending::Halted(result) => Ok(*result),
            Ending::Faulted(error) => Err(error.clone()),
            Ending::Stopped(span) => {
                let message = format!("the program has not ended after {max_cycles} cycles");
                Err(Diagnostic::error("cycle-limit", message)
                    .at(*span)
                    .note("`--max-cycles` sets the limit"))
            }
        }
    }
}

/// A branch on an uninitialised value is an error if going the other way changes the result or the
/// output. Otherwise only the cycles are in doubt, and it is a warning.
pub fn run(build: &Build, options: RunOptions) -> Outcome {
    if let Err(error) = build.require(options.stage) {
        return Meter::new(build, options, Uninitialised::Fault)
            .outcome(Ending::Faulted(error), None);
    }
    if build.is_led_by_machine() {
        let follower = Some(options.stage).filter(|&stage| stage != Stage::Machine);
        return run_on_hardware(build, follower.as_slice(), options);
    }
    let RunOptions { stage, max_cycles, input, observer } = options;
    let (mut received, mut sent) = (Vec::new(), Vec::new());
    let observer = &mut |event: Event, cycles| {
        if let Event::Receive(Some(byte)) = event {
            received.push(byte);
        }
        sent.extend(event.sent());
        observer(event, cycles)
    };
    let options = RunOptions { stage, max_cycles, input, observer };
    // Only the source stage can try such a branch both ways.
    let has_source = build.first_stage() == Stage::Source;
    let uninitialised = if has_source { Uninitialised::Zero } else { Uninitialised::Fault };
    let mut outcome = run_once(build, options, uninitialised);
    if stage == Stage::Machine && !matches!(outcome.ending, Ending::Halted(_)) {
        // A chip runs on through the program's faults, so the source may know the cause.
        let input = &mut received.into_iter();
        let observer = &mut |event, _| event != Event::Receive(None);
        let options = RunOptions { stage: build.first_stage(), max_cycles, input, observer };
        if let cause @ Ending::Faulted(_) = run_once(build, options, uninitialised).ending {
            outcome.ending = cause;
        }
        return outcome;
    }
    let Some(problem) = outcome.warning.take() else { return outcome };

    let mut sent_otherwise = Vec::new();
    let observer = &mut |event: Event, _| {
        sent_otherwise.extend(event.sent());
        true
    };
    let options = RunOptions { stage, max_cycles, input: &mut received.into_iter(), observer };
    let otherwise = run_once(build, options, Uninitialised::Contrary).ending;
    if matches!(otherwise, Ending::Halted(_))
        && otherwise == outcome.ending
        && sent_otherwise == sent
    {
        let problem =
            problem.note("either way gives the same result, but a chip may take other cycles");
        outcome.warning = Some(Diagnostic { severity: Severity::Warning, ..problem });
    } else {
        outcome.ending = Ending::Faulted(problem);
    }
    outcome
}

pub(crate) fn run_once(
    build: &Build,
    options: RunOptions,
    uninitialised: Uninitialised,
) -> Outcome {
    let stage = options.stage;
    let mut meter = Meter::new(build, options, uninitialised);
    let ram = (uninitialised != Uninitialised::Fault).then_some(0);
    if stage != Stage::Machine {
        let ending = interpret(build, stage, build.source.entry, ram, &mut meter);
        return meter.outcome(ending, None);
    }
    let ram = if ram.is_some() { Ram::Zero } else { Ram::Arbitrary };
    let (ending, cycles) = Machine::new(build, ram, false, None).run(&mut meter, None, None);
    meter.outcome(ending, Some(cycles))
}

/// Runs the machine, with each of `stages` following it.
pub(crate) fn run_on_hardware(build: &Build, stages: &[Stage], options: RunOptions) -> Outcome {
    let is_machine = options.stage == Stage::Machine;
    let mut meter = Meter::new(build, options, Uninitialised::Fault);
    let (ending, cycles) = replay::run(build, stages, &mut meter);
    meter.outcome(ending, is_machine.then_some(cycles))
}
