//! Tightens the time of a call whose arguments have few values.
//!
//! Joins forget that two branches, or a branch and a loop's count, depend on the same argument. So
//! the arguments are split into parts, and the dearest part is split again. At any moment the
//! dearest part bounds them all, and it is the true worst case once it is a single input.

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use lockstep_source::{FuncId, Stmt};

use crate::calls::Outcome;
use crate::code::{Arrival, Code, Region};
use crate::cost::Time;
use crate::execute::{Analyser, Pace};
use crate::gates::GateSet;
use crate::state::State;
use crate::value::Value;

const MAX_INPUTS: u64 = 1 << 16;
const PARTS: u64 = 16;
/// The work of all refinement, which is counted apart.
const WORK: u64 = 24_000_000;
const LEAST_ALLOWANCE: u64 = 1000;
/// A longer call has too little room to be tried for each value that it reads.
const SHORT_CALL: u64 = 100_000;
/// A trial gives up after this much work.
const LONGEST_TRIAL: u64 = 3_000_000;

#[derive(Default)]
pub struct Refiner {
    spent: u64,
    /// For the functions that read no state.
    known: FxHashMap<Context, Time>,
    /// How often each function has been refined.
    attempts: FxHashMap<FuncId, u32>,
    /// What the [`Code::inputs`] of each function were in its latest call.
    pub observed: SecondaryMap<FuncId, Vec<Option<Value>>>,
    /// The loops that have no bound even path by path.
    pub open_loops: FxHashSet<*const Region>,
    /// The loops that only the end of an object bounds.
    pub searching_loops: FxHashSet<*const Region>,
}

/// All that the time of such a call depends on.
#[derive(PartialEq, Eq, Hash)]
struct Context {
    function: FuncId,
    arguments: Vec<Value>,
    /// The deeper a recursion is already, the less its pragma leaves to this call.
    depths: BTreeMap<FuncId, u32>,
    /// It decides in which of the cycles an interrupt may come.
    open: GateSet,
}

impl Refiner {
    /// A large program gets a quarter of the work, since it needs its time for the rest.
    pub fn new(is_rough: bool, is_large: bool) -> Self {
        let spent = if is_large { WORK - WORK / 4 } else { 0 };
        Self { spent: if is_rough { WORK } else { spent }, ..Self::default() }
    }

    pub fn has_work_left(&self) -> bool {
        self.spent < WORK
    }

    /// A function that is met in ever new contexts gets less and less.
    fn allowance(&mut self, id: FuncId) -> u64 {
        let attempts = self.attempts.entry(id).or_default();
        *attempts += 1;
        WORK.saturating_sub(self.spent) / 8 * 7 / u64::from(*attempts).pow(2)
    }
}

struct Part {
    arguments: Vec<Value>,
    /// None if every run of it has a fault.
    time: Option<Time>,
    work: u64,
}

impl Analyser<'_> {
    /// `work` is what following the whole call has taken.
    pub(crate) fn refine(
        &mut self,
        id: FuncId,
        arguments: &[Value],
        state: &State,
        work: u64,
        outcome: &mut Outcome,
    ) {
        // Each input of a recursion without a bound may take all the work that there is.
        let is_hopeless =
            |time: &Time| time.around.is_err() && self.input.calls.recursive.contains(id);
        let is_open =
            |time: &Time| !time.is_exact() && !is_hopeless(time) && self.activations[id] == 0;
        let Some(whole) = outcome.time().filter(is_open) else { return };
        if self.pace() == Pace::Exhausted {
            return;
        }
        let mut arguments = arguments.to_vec();
        if work < SHORT_CALL && !self.input.calls.recursive.contains(id) {
            self.add_inputs(id, &mut arguments);
        }
        if !(2..=MAX_INPUTS).contains(&inputs(&arguments)) {
            return;
        }
        let depths = self.calls.depths().clone();
        let key = Context { function: id, arguments, depths, open: state.masking.open };
        let time = self.refiner.known.get(&key).copied().unwrap_or_else(|| {
            let time = self.split_inputs(id, &key.arguments, state, whole);
            self.refiner.known.extend((!self.objects.reads_state[id]).then_some((key, time)));
            time
        });
        let tighten = |old: Time| {
            let mut new = if time.rank() < old.rank() { time } else { old };
            new.best = old.best.max(time.best);
            new
        };
        if let Some(returned) = &mut outcome.returned {
            returned.time = tighten(returned.time);
        }
        // A loop without a bound counts as a way to stop, and it may be gone now.
        outcome.stopped = outcome
            .stopped
            .map(tighten)
            .filter(|_| time.around.is_err() || self.input.calls.may_halt.contains(id));
    }

    /// What the call has read from outside is split like an argument, as far as it has few values.
    fn add_inputs(&self, id: FuncId, arguments: &mut Vec<Value>) {
        for &value in self.refiner.observed[id].iter().map_while(Option::as_ref) {
            arguments.push(value);
            if inputs(arguments) > MAX_INPUTS {
                arguments.pop();
                return;
            }
        }
    }

    /// Holds an input that has just arrived to the part that is being tried.
    pub(crate) fn receive(&mut self, code: &Code, state: &mut State, stmt: &Stmt) -> Option<()> {
        let Some(position) = code.inputs.iter().position(|input| std::ptr::eq(input.stmt, stmt))
        else {
            return Some(());
        };
        let Arrival { slot, limit, .. } = code.inputs[position];
        if state.slots[limit] != code.slots[limit] {
            state.slots[slot] = state.slots[slot].within(state.slots[limit].range())?;
        }
        let observed = &mut self.refiner.observed[code.id];
        observed.resize(code.inputs.len(), None);
        observed[position] =
            Some(observed[position].map_or(state.slots[slot], |it| it.join(state.slots[slot])));
        Some(())
    }

    fn split_inputs(
        &mut self,
        id: FuncId,
        arguments: &[Value],
        state: &State,
        whole: Time,
    ) -> Time {
        let limit = self.refiner.spent + self.refiner.allowance(id);
        if limit - self.refiner.spent < LEAST_ALLOWANCE {
            return whole;
        }
        let middle: Vec<_> = arguments.iter().map(|&it| piece(it, it.steps() / 2, 0)).collect();
        let Some(single) = self.try_part(id, middle, state, whole) else { return whole };
        let mut parts = vec![Part { arguments: arguments.to_vec(), time: Some(whole), work: 0 }];
        let mut open = BinaryHeap::from([(whole.rank(), 0)]);
        while let Some(&(_, dearest)) = open.peek().filter(|_| self.refiner.spent < limit) {
            let Part { arguments, time, work } = &parts[dearest];
            let Some(time) = time.filter(|time| inputs(arguments) > 1 && !time.is_exact()) else {
                break;
            };
            // Doubt can make a small part dearer to follow than each of its inputs in turn.
            let is_small = inputs(arguments).saturating_mul(single.work) <= PARTS * work;
            let split =
                if is_small { singles(arguments) } else { pieces(arguments, PARTS).collect() };
            let split = split
                .into_iter()
                .map(|piece| self.try_part(id, piece, state, time))
                .collect::<Option<Vec<_>>>();
            let Some(split) = split else { break };
            open.pop();
            for part in split {
                open.extend(part.time.map(|time| (time.rank(), parts.len())));
                parts.push(part);
            }
        }
        open.iter().filter_map(|&(_, it)| parts[it].time).reduce(Time::join).unwrap_or(whole)
    }

    /// `known` covers the part already. Gives none once the work has run out.
    fn try_part(
        &mut self,
        id: FuncId,
        arguments: Vec<Value>,
        state: &State,
        known: Time,
    ) -> Option<Part> {
        let (outcome, work) = self.refining(|this| this.follow(id, &arguments, state));
        let time = outcome.filter(|_| self.refiner.spent <= WORK)?.time();
        let time = time.map(|time| if time.rank() <= known.rank() { time } else { known });
        Some(Part { arguments, time, work })
    }

    /// As [`Self::apart`], at the expense of refinement.
    pub(crate) fn refining<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> (Option<T>, u64) {
        let (result, work) = self.apart(trial);
        self.refiner.spent += work;
        (result, work)
    }

    /// Runs a trial with its own count of work, and gives that too. It has no result if it gives up.
    pub(crate) fn apart<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> (Option<T>, u64) {
        self.apart_within(Self::SHORT_TRIAL..Self::SHORT_TRIAL + LONGEST_TRIAL, trial)
    }

    /// Likewise, with a count that runs through `work`.
    pub(crate) fn apart_within<T>(
        &mut self,
        work: Range<u64>,
        trial: impl FnOnce(&mut Self) -> T,
    ) -> (Option<T>, u64) {
        let outer = std::mem::replace(&mut self.work, work.start);
        let outer_limit = std::mem::replace(&mut self.limit, work.end);
        self.trials += 1;
        let result = trial(self);
        self.trials -= 1;
        let is_complete = self.pace() < Pace::Exhausted;
        self.limit = outer_limit;
        (is_complete.then_some(result), std::mem::replace(&mut self.work, outer) - work.start)
    }
}

fn inputs(arguments: &[Value]) -> u64 {
    arguments.iter().fold(1, |count, it| count.saturating_mul(it.steps().saturating_add(1)))
}

fn singles(arguments: &[Value]) -> Vec<Vec<Value>> {
    if inputs(arguments) == 1 {
        return vec![arguments.to_vec()];
    }
    pieces(arguments, MAX_INPUTS).flat_map(|piece| singles(&piece)).collect()
}

/// Splits the widest argument into at most `count` pieces.
fn pieces(arguments: &[Value], count: u64) -> impl Iterator<Item = Vec<Value>> {
    let widest =
        (0..arguments.len()).max_by_key(|&position| arguments[position].steps()).unwrap_or(0);
    let steps = arguments[widest].steps();
    let each = steps / count + 1;
    (0..=steps).step_by(each as usize).map(move |first| {
        let mut arguments = arguments.to_vec();
        arguments[widest] = piece(arguments[widest], first, (each - 1).min(steps - first));
        arguments
    })
}

/// The members of `value` from number `first` to number `first + steps`.
fn piece(value: Value, first: u64, steps: u64) -> Value {
    let low = value.low.wrapping_add(first * value.stride);
    Value::new(low, (steps * value.stride).into(), value.stride.into(), value.width)
        .pointing_into(value.object)
}
