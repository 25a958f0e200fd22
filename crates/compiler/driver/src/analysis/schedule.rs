//! How often each handler may run and for how long, and what that adds to the time of other code.

use std::ops::RangeInclusive;

use lockstep_bounds::{Bounds, Cause, Ending, Interrupt, StretchKey, Time};
use lockstep_diagnostics::Span;
use lockstep_mcs51::holds::Holds;
use lockstep_source::FuncId;

use super::subject::Hardware;
use crate::Build;

/// A fixed point that takes more steps has a load that is all but full.
const MAX_STEPS: u32 = 100_000;

pub(crate) struct Schedule {
    /// The handlers that the program may enable.
    pub tasks: Vec<Task>,
    /// What keeps every answer from being given.
    pub(super) unknown: Option<Missing>,
    pub(super) stretches: Vec<(StretchKey, Time)>,
    pub(super) least_gap: u64,
    pub(super) holds: Holds,
    /// The cycles of the hardware's call.
    pub(super) call: u64,
}

pub(crate) struct Task {
    pub function: FuncId,
    /// One run, from the hardware's call through `RETI`.
    pub time: Time,
    /// The least time between two requests, and whether the user has stated it.
    pub period: Option<(u64, bool)>,
    pub deadline: Option<u64>,
    /// None if they are unknown.
    pub levels: Option<RangeInclusive<u8>>,
    /// Its place in the order in which those of one level are served.
    pub(super) rank: Option<usize>,
    pub(super) is_reentered: bool,
    may_be_unmaskable: bool,
    /// The longest that a request may wait for the handler's own enable bit. None if that has no bound.
    pub(super) jitter: Option<u64>,
}

/// Why a time with interrupts has no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Missing {
    Period(FuncId),
    /// The code itself has none.
    Own(Cause),
    /// This handler has none.
    Handler(FuncId, Cause),
    /// The stretch with interrupts off that starts here has none.
    Stretch(Span, Cause),
    /// The handlers may take all the time there is.
    Overload,
    /// Assembly takes interrupts at vectors of its own.
    Foreign,
    /// This interrupt may be enabled, and has no handler.
    Unhandled(u8),
    /// A loop has no instruction after which an interrupt is taken.
    Starved,
}

impl Task {
    fn of(build: &Build, bounds: &Bounds, hardware: &Hardware, interrupt: &Interrupt) -> Self {
        let function = interrupt.handler.function;
        let span = build.source.functions[function].span;
        let nesting = &build.back.linked.nesting;
        let of_timer =
            interrupt.timer_clocks.map(|it| it / u64::from(build.target.clocks_per_cycle));
        let stated = build.stated.periods.get(&span).map(|&cycles| (cycles, true));
        let time = bounds.functions[function].unwrap_or(Time::ZERO);
        let mut sources = hardware.controller.sources.iter();
        Self {
            function,
            time: time.plus(1, Time::exactly(hardware.dispatch.unwrap_or(0))),
            period: stated.or(of_timer.filter(|&it| it > 0).map(|cycles| (cycles, false))),
            deadline: build.stated.deadlines.get(&span).copied(),
            levels: interrupt.levels.clone().or((nesting.levels == Some(1)).then_some(0..=0)),
            rank: sources.position(|it| {
                Some(it.vector) == interrupt.handler.vector && it.priority.is_some()
            }),
            is_reentered: nesting.reentered.contains_key(&function),
            may_be_unmaskable: interrupt.may_be_unmaskable,
            jitter: None,
        }
    }

    pub(super) fn possible_levels(&self) -> RangeInclusive<u8> {
        self.levels.clone().unwrap_or(0..=u8::MAX)
    }

    pub(super) fn may_interrupt(&self, other: &Self) -> bool {
        if self.function == other.function {
            return self.is_reentered;
        }
        self.possible_levels().end() > other.possible_levels().start()
    }

    pub(super) fn cycles(&self) -> Result<u64, Missing> {
        self.time.around.map_err(|cause| Missing::Handler(self.function, cause))
    }

    /// How many of its requests may be served in a time, if one may have waited for `jitter` before.
    /// A request is a flag, so no more than one can be waiting.
    pub(super) fn requests(&self, window: u64, jitter: Option<u64>) -> Result<u64, Missing> {
        let (period, _) = self.period.ok_or(Missing::Period(self.function))?;
        Ok(window.saturating_add(jitter.map_or(period, |it| it.min(period))) / period + 1)
    }

    /// The share of the processor's time that it may take.
    pub fn load(&self) -> Option<f64> {
        Some(self.time.around.ok()? as f64 / self.period?.0 as f64)
    }
}

impl Schedule {
    pub(super) fn of(build: &Build, bounds: &Bounds, hardware: &Hardware) -> Self {
        let enabled = bounds.interrupts.iter().filter(|it| it.may_be_enabled);
        let unknown = match (hardware.dispatch, bounds.unhandled.first()) {
            _ if build.pointers.is_none() => {
                build.has_interrupts().then_some(Missing::Own(Cause::NoSource))
            }
            (None, _) => Some(Missing::Foreign),
            (Some(0), Some(&vector)) if build.has_interrupts() => Some(Missing::Unhandled(vector)),
            _ => None,
        };
        let mut schedule = Self {
            tasks: enabled.map(|it| Task::of(build, bounds, hardware, it)).collect(),
            unknown,
            stretches: bounds.stretches.iter().map(|(&key, &time)| (key, time)).collect(),
            least_gap: bounds.least_gap.into(),
            holds: Holds { gaps: Default::default(), ..hardware.holds },
            call: build.timing.interrupt.into(),
        };
        let jitters = Vec::from_iter(schedule.tasks.iter().map(|task| schedule.jitter(task)));
        for (task, jitter) in schedule.tasks.iter_mut().zip(jitters) {
            task.jitter = jitter;
        }
        schedule
    }

    fn jitter(&self, task: &Task) -> Option<u64> {
        let own = self.stretches.iter().filter(|(key, _)| key.handler == Some(task.function));
        let times = own.map(|&(key, time)| {
            let time = self.beside(time, task).ok().filter(|_| key.ending == Ending::Enabled)?;
            time.worst().ok()
        });
        times.reduce(|ours, theirs| Some(ours?.max(theirs?))).flatten()
    }

    pub fn task(&self, handler: FuncId) -> Option<&Task> {
        self.tasks.iter().find(|task| task.function == handler)
    }

    /// Of all handlers together.
    pub fn load(&self) -> Option<f64> {
        self.tasks.iter().map(Task::load).sum::<Option<f64>>().filter(|_| self.unknown.is_none())
    }

    pub fn since_reset(&self, time: Time) -> Result<Time, Missing> {
        let tasks = self.tasks.iter().map(|task| (task, Some(0)));
        self.with_tasks(time, time.openings, &Vec::from_iter(tasks))
    }

    /// The time of code that runs in `thread`, with the handlers that may interrupt it.
    pub fn interrupted(&self, time: Time, thread: FuncId) -> Result<Time, Missing> {
        let own = self.task(thread);
        let above = self.tasks.iter().filter(|task| own.is_none_or(|own| task.may_interrupt(own)));
        let pending = |task: &Task| {
            let response = self.response(task).ok().filter(|it| it.wait.is_none())?;
            Some(task.jitter?.saturating_add(response.latency))
        };
        let tasks = Vec::from_iter(above.map(|task| (task, pending(task))));
        self.with_tasks(time, time.openings.saturating_add(1), &tasks)
    }

    /// The time of a stretch in which only `task` is kept out.
    pub(super) fn beside(&self, mut time: Time, task: &Task) -> Result<Time, Missing> {
        let others = self.tasks.iter().filter(|other| other.function != task.function);
        time.open = time.rank();
        self.with_tasks(time, 1, &Vec::from_iter(others.map(|other| (other, None))))
    }

    /// Interrupts are enabled in at most `spells` parts of `time`. Each task comes with its jitter.
    fn with_tasks(
        &self,
        time: Time,
        spells: u64,
        tasks: &[(&Task, Option<u64>)],
    ) -> Result<Time, Missing> {
        let own = time.around.map_err(Missing::Own)?;
        let may_come = |task: &Task| time.open > 0 || task.may_be_unmaskable;
        let tasks = Vec::from_iter(tasks.iter().filter(|(task, _)| may_come(task)));
        if let Some(missing) = self.unknown.filter(|_| time.open > 0) {
            return Err(missing);
        }
        let stolen = least_fixed_point(|stolen| {
            let mut sum = 0u64;
            for &&(task, jitter) in &tasks {
                let mut requests = task.requests(own.saturating_add(stolen), jitter)?;
                if !task.may_be_unmaskable {
                    // One may be waiting when a spell starts, and another may come at once.
                    let arriving = task.requests(time.open.saturating_add(stolen), Some(0))? - 1;
                    requests = requests.min(arriving.saturating_add(spells.saturating_mul(2)));
                }
                sum = sum.saturating_add(requests.saturating_mul(task.cycles()?));
            }
            Ok(sum)
        })?;
        let mut total = time.plus(1, Time::exactly(stolen));
        total.wait = total.wait.or(tasks.iter().find_map(|(task, _)| task.time.wait));
        Ok(total)
    }
}

/// `demand` must not fall as its argument rises.
pub(super) fn least_fixed_point(
    mut demand: impl FnMut(u64) -> Result<u64, Missing>,
) -> Result<u64, Missing> {
    let mut cycles = 0;
    for _ in 0..MAX_STEPS {
        match demand(cycles)? {
            u64::MAX => break,
            same if same == cycles => return Ok(cycles),
            more => cycles = more,
        }
    }
    Err(Missing::Overload)
}
