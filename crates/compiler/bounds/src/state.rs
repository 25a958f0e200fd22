//! What is known at a point of a function, and the states that wait at its blocks.

use crate::cost::Time;
use crate::masking::Masking;
use crate::memory::{Location, Memory};
use crate::value::Value;

#[derive(Clone)]
pub struct State {
    /// After a return, the results.
    pub slots: Vec<Value>,
    pub memory: Memory,
    /// Since the start of the call, or of the stretch that is being measured.
    pub time: Time,
    pub masking: Masking,
}

impl State {
    pub fn new(memory: Memory, masking: Masking) -> Self {
        Self { slots: Vec::new(), memory, time: Time::ZERO, masking }
    }

    /// What a call finds.
    pub fn for_callee(&self) -> Self {
        Self::new(self.memory.clone(), self.masking.clone())
    }

    pub fn join(&mut self, other: &Self, work: &mut u64) -> bool {
        self.merge(other, |_, ours, theirs| ours.join(theirs), work)
    }

    /// Whether the two differ only in their times.
    pub fn knows_as_much_as(mut self, other: &Self, work: &mut u64) -> bool {
        !other.clone().join(&self, work) && !self.join(other, work)
    }

    /// Returns whether more than times has changed.
    pub fn merge(
        &mut self,
        other: &Self,
        combine: impl Fn(Location, Value, Value) -> Value,
        work: &mut u64,
    ) -> bool {
        let mut changed = self.masking.join(&other.masking);
        for (slot, (ours, &theirs)) in self.slots.iter_mut().zip(&other.slots).enumerate() {
            if *ours != theirs {
                let combined = combine(Location::Slot(slot), *ours, theirs);
                changed |= std::mem::replace(ours, combined) != combined;
                *work += 2;
            }
        }
        *work += 2 + self.slots.len() as u64 / 4;
        self.time = self.time.join(other.time);
        self.memory.merge(&other.memory, combine, work) || changed
    }
}

/// The block at which the states that have returned wait.
pub const RETURNED: usize = usize::MAX;

#[derive(Default)]
pub struct Pending {
    pub states: Vec<(usize, State)>,
    /// The runs that halt, or never end.
    pub stopped: Option<Time>,
    /// States at one block are joined only if their locals are the same.
    pub keeps_paths_apart: bool,
}

impl Pending {
    pub fn add(&mut self, block: usize, state: State, work: &mut u64) {
        let joins = |(at, known): &&mut (usize, State)| {
            *at == block && (!self.keeps_paths_apart || known.slots == state.slots)
        };
        match self.states.iter_mut().find(joins) {
            Some((_, known)) => {
                known.join(&state, work);
            }
            None => self.states.push((block, state)),
        }
        *work += self.states.len() as u64 / 4;
    }

    pub fn stop(&mut self, time: Time) {
        self.stopped = Some(self.stopped.map_or(time, |known| known.join(time)));
    }

    pub fn take(&mut self, block: usize) -> Option<State> {
        let position = self.states.iter().position(|(at, _)| *at == block)?;
        Some(self.states.swap_remove(position).1)
    }

    pub fn first_in(&self, blocks: std::ops::Range<usize>) -> Option<usize> {
        self.states.iter().map(|&(at, _)| at).filter(|at| blocks.contains(at)).min()
    }

    /// Takes out the states in these blocks.
    pub fn split_off(&mut self, blocks: &std::ops::Range<usize>) -> Self {
        Self {
            states: self.states.extract_if(.., |(at, _)| blocks.contains(at)).collect(),
            ..Self::default()
        }
    }

    pub fn absorb(&mut self, other: Self, work: &mut u64) {
        for (block, state) in other.states {
            self.add(block, state, work);
        }
        if let Some(time) = other.stopped {
            self.stop(time);
        }
    }

    pub fn times(&mut self) -> impl Iterator<Item = &mut Time> {
        self.states.iter_mut().map(|(_, state)| &mut state.time).chain(&mut self.stopped)
    }

    /// Covers all of them.
    pub fn time(&mut self) -> Option<Time> {
        self.times().map(|time| *time).reduce(Time::join)
    }
}
