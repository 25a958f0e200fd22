//! The least and the most time of a set of runs, and the path that takes the most.

use cranelift_entity::SecondaryMap;
use lockstep_diagnostics::Span;
use lockstep_source::{FuncId, LabelId};

use crate::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Time {
    pub best: u64,
    /// The most cycles, but for those of waits.
    pub around: Result<u64, Cause>,
    /// One of the waits for hardware that a run may come to.
    pub wait: Option<Span>,
    /// The most of those cycles in which an interrupt may come.
    pub open: u64,
    /// How often a run may enable interrupts that were off.
    pub openings: u64,
    /// The number of the worst path's last step, from 1.
    path: u32,
}

/// Why there is no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cause {
    Loop(Span),
    /// A loop that has no way out.
    Endless(Span),
    /// A loop or a sleep that only the outside ends, or the call that leads to one in the library.
    Wait(Span),
    /// A call of a library function that has no bound there.
    Library(Span, FuncId),
    Recursion(FuncId),
    /// Assembly that goes where it cannot be followed.
    Assembly(Span),
    /// What turns interrupts off here is not followed by code that turns them on.
    LeftOff(Span),
    /// A call through a pointer to no function of the program.
    UnknownCallee(Span),
    /// A jump into a block with a budget.
    JumpIntoBlock(Span),
    /// The analysis of this root has reached its limit on work.
    TooMuchWork(Span),
    /// The cycles do not fit in 64 bits.
    TooLarge,
    /// The program was given in a later language.
    NoSource,
}

impl Cause {
    /// What keeps the stretch with interrupts off from a bound that starts at `start`.
    pub fn of_stretch(start: Span, cause: Self) -> Self {
        if let Self::Endless(_) = cause { Self::LeftOff(start) } else { cause }
    }

    /// Its place, unless it is a whole function or has none.
    pub fn span(self) -> Option<Span> {
        match self {
            Self::Loop(span)
            | Self::Endless(span)
            | Self::Wait(span)
            | Self::Library(span, _)
            | Self::Assembly(span)
            | Self::LeftOff(span)
            | Self::UnknownCallee(span)
            | Self::JumpIntoBlock(span)
            | Self::TooMuchWork(span) => Some(span),
            Self::Recursion(_) | Self::TooLarge | Self::NoSource => None,
        }
    }
}

impl Time {
    pub const ZERO: Self = Self::exactly(0);

    pub const fn exactly(cycles: u64) -> Self {
        Self { best: cycles, around: Ok(cycles), wait: None, open: 0, openings: 0, path: 0 }
    }

    pub(crate) fn unbounded(cause: Cause) -> Self {
        Self { around: Err(cause), ..Self::ZERO }
    }

    /// A wait at `span`, for at most the `stated` cycles.
    pub(crate) fn waiting(span: Span, stated: Option<u64>, is_open: bool) -> Self {
        let cycles = stated.unwrap_or(0);
        let wait = stated.is_none().then_some(span);
        Self { best: 0, wait, open: if is_open { cycles } else { 0 }, ..Self::exactly(cycles) }
    }

    /// The best case. None if no run ends.
    pub fn least(self) -> Option<u64> {
        (self.best < u64::MAX).then_some(self.best)
    }

    pub fn worst(self) -> Result<u64, Cause> {
        let cycles = self.around?;
        self.wait.map_or(Ok(cycles), |span| Err(Cause::Wait(span)))
    }

    pub fn is_exact(self) -> bool {
        self.worst() == Ok(self.best)
    }

    /// Orders times by their worst, waits aside.
    pub fn rank(self) -> u64 {
        self.around.unwrap_or(u64::MAX)
    }

    /// Covers the runs of both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        let dearer = if other.rank() > self.rank() { other } else { self };
        Self {
            best: self.best.min(other.best),
            wait: self.wait.or(other.wait),
            open: self.open.max(other.open),
            openings: self.openings.max(other.openings),
            ..dearer
        }
    }

    /// It is followed by from none to `most` times `round`. The path stays as it is.
    #[must_use]
    pub fn plus(self, most: u64, round: Self) -> Self {
        let around = self.around.and_then(|first| {
            let rounds = round.around?.checked_mul(most);
            rounds.and_then(|rounds| rounds.checked_add(first)).ok_or(Cause::TooLarge)
        });
        Self {
            around,
            wait: self.wait.or(round.wait),
            open: self.open.saturating_add(round.open.saturating_mul(most)),
            openings: self.openings.saturating_add(round.openings.saturating_mul(most)),
            ..self
        }
    }

    pub(crate) fn pass(&mut self, cycles: u64) {
        self.around = self.around.and_then(|most| most.checked_add(cycles).ok_or(Cause::TooLarge));
    }
}

/// The steps of all paths. Each step names the one before it, so paths share their starts.
#[derive(Default)]
pub struct Paths {
    steps: Option<Vec<(u32, Step)>>,
}

#[derive(Clone, Copy)]
enum Step {
    Label(LabelId),
    /// Another path, this many times.
    Nested(u32, u64),
}

impl Paths {
    pub fn new(is_wanted: bool) -> Self {
        Self { steps: is_wanted.then(Vec::new) }
    }

    fn push(&mut self, before: u32, step: Step) -> u32 {
        let Some(steps) = &mut self.steps else { return 0 };
        steps.push((before, step));
        steps.len() as u32
    }

    pub fn cross(&mut self, time: &mut Time, label: LabelId, input: &Input) {
        time.best = time.best.saturating_add(input.least_cycles[label].into());
        time.pass(input.cycles[label].into());
        time.path = self.push(time.path, Step::Label(label));
    }

    pub fn then(&mut self, first: Time, second: Time) -> Time {
        Time { best: first.best.saturating_add(second.best), ..self.then_up_to(first, 1, second) }
    }

    /// `first`, and then from none to `most` times `round`.
    pub fn then_up_to(&mut self, first: Time, most: u64, round: Time) -> Time {
        let path = self.push(first.path, Step::Nested(round.path, most));
        Time { path, ..first.plus(most, round) }
    }

    pub fn crossings(&self, times: &[Time]) -> SecondaryMap<LabelId, u64> {
        let mut crossings: SecondaryMap<LabelId, u64> = SecondaryMap::new();
        let last = times.iter().map(|time| time.path as usize).max().unwrap_or(0);
        let mut counts = vec![0u64; last + 1];
        for time in times {
            counts[time.path as usize] += 1;
        }
        let steps = self.steps.as_deref().map_or(&[][..], |steps| &steps[..last]);
        for (position, &(before, step)) in steps.iter().enumerate().rev() {
            let count = counts[position + 1];
            counts[before as usize] = counts[before as usize].saturating_add(count);
            let (total, times) = match step {
                Step::Label(label) => (&mut crossings[label], 1),
                Step::Nested(path, times) => (&mut counts[path as usize], times),
            };
            *total = total.saturating_add(count.saturating_mul(times));
        }
        crossings
    }
}
