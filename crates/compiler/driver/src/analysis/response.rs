//! How long a request may wait for its handler, by response-time analysis for fixed priorities. Those
//! of a higher level preempt. Those of the same level do not, and are served in a fixed order.

use std::collections::BTreeMap;

use lockstep_bounds::{Cause, Ending};
use lockstep_diagnostics::Span;
use lockstep_source::FuncId;

use super::schedule::{Missing, Schedule, Task, least_fixed_point};

/// A request is sampled in one cycle, and polled in the next.
const POLLING: u64 = 1;

pub(crate) struct Response {
    /// From a request to the first instruction at its vector.
    pub latency: u64,
    /// From a request to the end of `RETI`.
    pub cycles: u64,
    /// One of the waits for hardware that come on top of that, and one of those on top of the latency.
    pub wait: Option<Span>,
    pub wait_before: Option<Span>,
    /// What makes up the time, in order: each part, how often it comes, and the cycles of all those.
    pub parts: Vec<(Part, u64, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// The poll, and the instruction in progress.
    Instruction,
    /// A handler of the same level that has just started.
    InProgress(FuncId),
    /// The stretch with interrupts off that starts here.
    Stretch(Span),
    /// A handler that is served first.
    Ahead(FuncId),
    Own,
    /// A handler that interrupts it.
    Above(FuncId),
}

/// What may hold a request up, apart from the handlers that are served first.
struct Blocking<'a> {
    task: &'a Task,
    ahead: Vec<&'a Task>,
    /// The cycles after which an interrupt is sure to be taken, if it can be.
    instruction: u64,
    fixed: Vec<(Part, u64, u64)>,
    /// The longest stretch. After each `RETI` one instruction runs, which may start it again.
    longest: Option<(Span, u64)>,
    wait: Option<Span>,
}

impl Schedule {
    pub fn response(&self, task: &Task) -> Result<Response, Missing> {
        let own = task.time.around.map_err(Missing::Own)?;
        let alone = self.blocking(task, false)?;
        let busy =
            least_fixed_point(|it| Ok(total(&self.delays(&alone, it, it)?).saturating_add(own)));
        // If the next request can come before all this has been served, it may find this run in progress.
        match task.period {
            Some((period, _)) if busy.is_ok_and(|busy| busy <= period) => self.respond(&alone, own),
            _ => self.respond(&self.blocking(task, true)?, own),
        }
    }

    fn respond(&self, blocking: &Blocking, own: u64) -> Result<Response, Missing> {
        // One of a higher level may still come during the hardware's call.
        let start = least_fixed_point(|it| {
            Ok(total(&self.delays(blocking, it, it.saturating_add(self.call))?))
        })?;
        let mut parts = self.delays(blocking, start, start)?;
        let before = total(&parts);
        let preemptions = |end: u64| {
            let mut found = Vec::new();
            for other in blocking.ahead.iter().filter(|other| other.may_interrupt(blocking.task)) {
                let count = other.requests(end.max(start), other.jitter)?
                    - other.requests(start, other.jitter)?;
                found.push((
                    Part::Above(other.function),
                    count,
                    count.saturating_mul(other.cycles()?),
                ));
            }
            Ok(found)
        };
        let cycles = least_fixed_point(|it| {
            Ok(total(&preemptions(it)?).saturating_add(before).saturating_add(own))
        })?;
        parts.push((Part::Own, 1, own));
        parts.extend(preemptions(cycles)?);
        parts.retain(|&(_, count, _)| count > 0);
        let ahead = blocking.ahead.iter().find_map(|other| other.time.wait);
        let wait_before = blocking.wait.or(ahead);
        let wait = blocking.task.time.wait.or(wait_before);
        Ok(Response { latency: start.saturating_add(self.call), cycles, wait, wait_before, parts })
    }

    /// What comes before the handler starts, if those of its level may come for `window` cycles, and
    /// those above it for `window_above`.
    fn delays(
        &self,
        blocking: &Blocking,
        window: u64,
        window_above: u64,
    ) -> Result<Vec<(Part, u64, u64)>, Missing> {
        let mut ahead = Vec::new();
        for other in &blocking.ahead {
            let window = if other.may_interrupt(blocking.task) { window_above } else { window };
            let count = other.requests(window, other.jitter)?;
            let each = other.cycles()?.saturating_add(blocking.instruction);
            ahead.push((Part::Ahead(other.function), count, count.saturating_mul(each)));
        }
        let mut parts = blocking.fixed.clone();
        if let Some((start, cycles)) = blocking.longest {
            let returns = ahead.iter().fold(0, |sum: u64, it| sum.saturating_add(it.1));
            let count = 1 + returns / self.least_gap.max(1);
            parts.push((Part::Stretch(start), count, count.saturating_mul(cycles)));
        }
        parts.extend(ahead);
        Ok(parts)
    }

    /// With `counts_itself`, an earlier run of the handler may be in progress.
    fn blocking<'a>(
        &'a self,
        task: &'a Task,
        counts_itself: bool,
    ) -> Result<Blocking<'a>, Missing> {
        self.unknown.map_or(Ok(()), Err)?;
        let instruction = self.holds.longest.ok_or(Missing::Starved)?.into();
        let levels = task.possible_levels();
        let is_other = |other: &&Task| other.function != task.function;
        let may_be_level = |other: &Task| {
            let theirs = other.possible_levels();
            theirs.start() <= levels.end() && levels.start() <= theirs.end()
        };
        let is_ahead = |other: &&Task| {
            let is_later = other.rank.zip(task.rank).is_some_and(|(theirs, ours)| theirs > ours);
            other.may_interrupt(task) || (is_other(other) && may_be_level(other) && !is_later)
        };
        let (ahead, behind): (Vec<_>, Vec<_>) = self.tasks.iter().partition(is_ahead);
        // One of a lower level may be being called, or one of each such level be returning.
        let below = self.tasks.iter().filter(is_other).filter(|other| task.may_interrupt(other));
        let nested = below.count().min((*levels.end()).into()) as u64;
        let lower = nested * self.call.max(self.holds.of_return.into());
        let fixed = vec![(Part::Instruction, 1, POLLING + lower + instruction)];
        let mut blocking = Blocking { task, ahead, instruction, fixed, longest: None, wait: None };

        let level = behind
            .into_iter()
            .filter(|other| may_be_level(other) && (counts_itself || is_other(other)));
        let mut slowest = None;
        for other in level {
            blocking.wait = blocking.wait.or(other.time.wait);
            slowest = slowest.max(Some((other.cycles()?, other.function)));
        }
        blocking.fixed.extend(slowest.map(|(cycles, id)| (Part::InProgress(id), 1, cycles)));
        self.add_stretches(&mut blocking)?;
        Ok(blocking)
    }

    /// A stretch in a lower handler may run on into one of the code that it returns to.
    fn add_stretches(&self, blocking: &mut Blocking) -> Result<(), Missing> {
        let task = blocking.task;
        let mut by_thread = BTreeMap::new();
        for &(key, time) in self.stretches.iter().filter(|(key, _)| key.ending == Ending::Enabled) {
            let Some(start) =
                key.start.filter(|_| key.handler.is_none_or(|it| it == task.function))
            else {
                continue;
            };
            let thread = self.task(key.thread);
            time.around
                .map_err(|cause| Missing::Stretch(start, Cause::of_stretch(start, cause)))?;
            // That of any other handler is a part of its own time.
            if thread.is_none_or(|thread| task.may_interrupt(thread)) {
                let time = if key.handler.is_some() { self.beside(time, task)? } else { time };
                blocking.wait = blocking.wait.or(time.wait);
                let longest = by_thread.entry(thread.map(|it| it.function)).or_insert((0, start));
                *longest = (time.rank(), start).max(*longest);
            }
        }
        let mut longest = Vec::from_iter(by_thread.into_values());
        longest.sort_unstable();
        blocking.longest = longest.pop().map(|(cycles, start)| (start, cycles));
        // One thread is active on each level below.
        let others = longest.into_iter().rev().take((*task.possible_levels().end()).into());
        blocking.fixed.extend(others.map(|(cycles, start)| (Part::Stretch(start), 1, cycles)));
        Ok(())
    }
}

fn total(parts: &[(Part, u64, u64)]) -> u64 {
    parts.iter().fold(0, |sum, &(_, _, cycles)| sum.saturating_add(cycles))
}
