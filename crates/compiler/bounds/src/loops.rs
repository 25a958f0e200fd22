//! Loops. Each is unrolled for as long as that pays, so that the rounds of a nest are summed. What
//! remains is bounded by a fixed point and by the room that a counter has in it.

use std::cell::Cell;

use lockstep_source::{Call, Callee, StmtKind};

use crate::code::Code;
use crate::cost::Cause;
use crate::execute::{Analyser, Pace};
use crate::findings::{Assumption, LoopFinding, Verdict};
use crate::repeats::Past;
use crate::state::{Pending, State};

/// Enough for a byte to count down. They apply once a run could have left the loop.
const DOUBTFUL_ROUNDS: u64 = 300;
const DOUBTFUL_WORK: u64 = 400_000;
/// Enough for any number to be shifted to zero.
const SHIFT_ROUNDS: u64 = 66;
const MAX_PATHS: usize = 1100;

impl<'a> Analyser<'a> {
    /// Gives the states that leave the loop.
    pub(crate) fn repeat(&mut self, code: &'a Code, id: usize, pending: Pending) -> Pending {
        let (leaving, verdict) = self.bound_with_pragma(code, id, pending);
        if self.is_recording() && self.pace() < Pace::Exhausted {
            self.note_verdict(code, id, verdict);
        }
        leaving
    }

    fn note_verdict(&mut self, code: &Code, id: usize, mut verdict: Verdict) {
        let span = code.regions[id].span;
        if let Some(round) = self.loop_pragma(code, id).filter(|_| verdict <= Verdict::Stated) {
            self.note_assumption(code.id, span, Assumption::Rounds(round.most));
            verdict = Verdict::Stated;
        }
        let is_outside = |call: &Call| matches!(call.callee, Callee::External(_));
        match (verdict, self.input.stated.time_at(span)) {
            (Verdict::Object, _) => self.note_assumption(code.id, span, Assumption::EndsInObject),
            (Verdict::Stated, Some(cycles)) => {
                self.note_assumption(code.id, span, Assumption::Takes(cycles));
            }
            (Verdict::Wait, _) => self.note_obstacle(code.id, Cause::Wait(span)),
            (Verdict::Endless, _) => self.note_obstacle(code.id, Cause::Endless(span)),
            // What assembly calls outside may change the counter, and that call is the cause.
            (Verdict::Unknown, _) if code.is_lifted && calls(code, id).any(is_outside) => {}
            (Verdict::Unknown, _) => self.note_obstacle(code.id, Cause::Loop(span)),
            (Verdict::Counted | Verdict::Stated, _) => {}
        }
        let new = LoopFinding { function: code.id, is_assembly: code.is_lifted, verdict };
        let known = self.bounds.loops.entry(span).or_insert(new);
        if verdict > known.verdict {
            *known = new;
        }
    }

    fn bound_with_pragma(
        &mut self,
        code: &'a Code,
        id: usize,
        mut pending: Pending,
    ) -> (Pending, Verdict) {
        let Some(round) = self.loop_pragma(code, id) else { return self.bound(code, id, pending) };
        for (_, state) in &mut pending.states {
            state.slots[round.slot] = code.slots[round.slot];
        }
        self.exceeded.remove(&round.span);
        let states = if self.is_recording() { pending.states.clone() } else { Vec::new() };
        let leaving = self.bound(code, id, pending);
        if self.is_recording() {
            self.tested_pragmas.insert(round.span);
        }
        if self.refutes_loop(code, id, round, &leaving.0) {
            return self.bound(code, id, Pending { states, ..Pending::default() });
        }
        leaving
    }

    /// The end of an object ends a loop only if nothing else does, such as a count from a port.
    fn bound(&mut self, code: &'a Code, id: usize, pending: Pending) -> (Pending, Verdict) {
        let entering = pending.states.clone();
        let (stopped, keeps_paths_apart) = (pending.stopped, pending.keeps_paths_apart);
        let entering = || Pending { states: entering.clone(), stopped, keeps_paths_apart };
        let had_dropped = std::mem::take(&mut self.has_dropped_overrun);
        let mut leaving = self.bound_as_is(code, id, pending);
        let key = std::ptr::from_ref(&code.regions[id]);
        if self.has_dropped_overrun && !self.refiner.searching_loops.contains(&key) {
            self.covers_overruns = true;
            self.trials += 1;
            let mut trial = self.bound_as_is(code, id, entering());
            self.trials -= 1;
            if trial.1 == Verdict::Counted && trial.0.time().is_some_and(|it| it.around.is_ok()) {
                leaving = if self.is_recording() {
                    self.bound_as_is(code, id, entering())
                } else {
                    trial
                };
                self.has_dropped_overrun = false;
            } else {
                self.refiner.searching_loops.insert(key);
            }
            self.covers_overruns = false;
        }
        if self.has_dropped_overrun {
            leaving.1 = leaving.1.max(Verdict::Object);
        }
        self.has_dropped_overrun |= had_dropped;
        leaving
    }

    fn bound_as_is(&mut self, code: &'a Code, id: usize, pending: Pending) -> (Pending, Verdict) {
        let key = std::ptr::from_ref(&code.regions[id]);
        let may_retry = self.is_recording()
            && !code.has_counters(id)
            && !self.refiner.open_loops.contains(&key);
        let entering = may_retry.then(|| pending.states.clone());
        let doubtful_loops = self.doubtful_loops;
        let leaving = self.unroll(code, id, pending);
        self.doubtful_loops = doubtful_loops;
        let is_open = leaving.1 == Verdict::Unknown;
        if let Some(states) = entering.filter(|_| is_open && self.refiner.has_work_left()) {
            match self.refining(|this| this.follow_each_path(code, id, states)).0.flatten() {
                Some(exact) => return (exact, Verdict::Counted),
                None => _ = self.refiner.open_loops.insert(key),
            }
        }
        leaving
    }

    /// Joining the paths of a binary search forgets that its ends come closer. None if the loop goes on.
    fn follow_each_path(
        &mut self,
        code: &'a Code,
        id: usize,
        states: Vec<(usize, State)>,
    ) -> Option<Pending> {
        let blocks = &code.regions[id].blocks;
        let mut inside = Pending { states, stopped: None, keeps_paths_apart: true };
        let mut leaving = Pending::default();
        for _ in 0..SHIFT_ROUNDS {
            self.pass(code, id, &mut inside);
            let states = inside.split_off(blocks).states;
            if states.len() > MAX_PATHS {
                return None;
            }
            let left = std::mem::replace(
                &mut inside,
                Pending { states, stopped: None, keeps_paths_apart: true },
            );
            leaving.absorb(left, &mut self.work);
            if inside.states.is_empty() {
                return Some(leaving);
            }
        }
        None
    }

    fn unroll(&mut self, code: &'a Code, id: usize, mut pending: Pending) -> (Pending, Verdict) {
        let blocks = &code.regions[id].blocks;
        let is_untested = self.is_recording()
            && self.loop_pragma(code, id).is_some_and(|it| !self.tested_pragmas.contains(&it.span));
        let start = self.work;
        let (mut rounds, mut doubt): (u64, Option<(u64, u64)>) = (0, None);
        let mut earlier: Option<State> = None;
        let has_one_entry = pending.states.iter().all(|(block, _)| *block == blocks.start);
        let entry = match &pending.states[..] {
            [(_, state)] if has_one_entry => Some(state.clone()),
            _ => None,
        };
        let is_stated = self.input.stated.time_at(code.regions[id].span).is_some();
        loop {
            self.pass(code, id, &mut pending);
            rounds += 1;
            let Some(state) = pending.take(blocks.start) else {
                self.note_rounds(code, id, (has_one_entry && doubt.is_none()).then_some(rounds));
                return (pending, Verdict::Counted);
            };
            if !pending.states.is_empty() && doubt.is_none() {
                doubt = Some((rounds, self.work));
                self.doubtful_loops += 1;
            }
            // Comparing at powers of two finds any cycle, at little cost.
            let mut is_stuck = doubt.is_some() && (is_stated || self.is_plain_wait(code, id));
            if rounds.is_power_of_two() && !is_stuck {
                is_stuck = earlier
                    .replace(state.clone())
                    .is_some_and(|it| it.knows_as_much_as(&state, &mut self.work));
            }
            // A fixed point would not show that every run goes past the pragma.
            let is_testing = is_untested && doubt.is_none() && self.work - start < DOUBTFUL_WORK;
            if is_stuck || !(is_testing || self.is_worth_unrolling(code, id, rounds, doubt)) {
                self.note_rounds(code, id, None);
                let overshot = &Cell::new(None);
                let past = Past { entry: entry.as_ref(), rounds, overshot };
                let (leaving, verdict) = self.sum_up(code, id, state, past);
                if let Some((most, entry)) = overshot.get().zip(entry) {
                    return (self.unroll_up_to(code, id, entry, most), verdict);
                }
                pending.absorb(leaving, &mut self.work);
                return (pending, verdict);
            }
            pending.states.push((blocks.start, state));
        }
    }

    /// No run comes back to the loop's start more than `most` times.
    fn unroll_up_to(&mut self, code: &'a Code, id: usize, entry: State, most: u64) -> Pending {
        let (mut next, mut leaving) = (Some(entry), Pending::default());
        for _ in 0..=most {
            let Some(state) = next else { break };
            let left;
            (next, left) = self.round(code, id, state);
            leaving.absorb(left, &mut self.work);
        }
        leaving
    }

    fn is_plain_wait(&self, code: &'a Code, id: usize) -> bool {
        let has_pragma = code.regions[id].round.is_some();
        !has_pragma && self.slice(code, id).is_wait
    }

    fn note_rounds(&mut self, code: &Code, id: usize, rounds: Option<u64>) {
        let first = code.blocks[code.regions[id].blocks.start].statements.first();
        if let Some(&StmtKind::Cost(head)) =
            first.map(|stmt| &stmt.kind).filter(|_| self.is_recording())
        {
            self.bounds
                .rounds
                .entry(head)
                .or_insert(rounds)
                .take_if(|known| Some(*known) != rounds);
        }
    }

    /// `doubt` has the rounds and the work when a run first left the loop.
    fn is_worth_unrolling(
        &self,
        code: &Code,
        id: usize,
        rounds: u64,
        doubt: Option<(u64, u64)>,
    ) -> bool {
        let region = &code.regions[id];
        if rounds == 1 && code.is_endless(id) {
            return false;
        }
        let has_counter = || code.counters(id).any(|it| code.width(it.variable) != 3);
        let is_pressed = match self.pace() {
            Pace::Thorough => false,
            Pace::Thrifty => region.is_innermost && calls(code, id).next().is_none(),
            Pace::Hasty | Pace::Exhausted => true,
        };
        match doubt {
            _ if is_pressed && self.wanted.races => false,
            Some(_) if self.sliced.is_some() => false,
            _ if is_pressed => rounds < SHIFT_ROUNDS && !code.has_counters(id),
            Some((first, work)) => {
                let is_brief = self.work - work < DOUBTFUL_WORK;
                (is_brief && (rounds - first < DOUBTFUL_ROUNDS || !has_counter()))
                    || (rounds < SHIFT_ROUNDS)
            }
            None => true,
        }
    }
}

fn calls<'a>(code: &Code<'a>, id: usize) -> impl Iterator<Item = &'a Call> {
    let statements =
        code.blocks[code.regions[id].blocks.clone()].iter().flat_map(|it| &it.statements);
    statements
        .filter_map(|stmt| if let StmtKind::Call(call) = &stmt.kind { Some(call) } else { None })
}
