//! Runs a function's instructions in order, with the states that wait at each.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::state::State;
use super::{Executor, Result, Scope, Stop};
use crate::flow::is_join;
use crate::ir::Op;
use crate::value::Value;

/// A loop's rounds are joined once it has taken this share of all the work.
const LOOP_SHARE: u64 = 40;

/// The states that wait at each instruction. Those past the last one have returned.
pub type Waiting = BTreeMap<usize, Vec<State>>;

fn key(state: &State, addressing: &FixedBitSet) -> Vec<Value> {
    let held = state.variables.iter().filter(|held| addressing.contains(held.var.index()));
    held.map(|held| held.value.clone()).collect()
}

impl Executor<'_> {
    pub(super) fn run_function(&mut self, scope: Scope, state: State) -> Result<Vec<State>> {
        let end = scope.function.code.len();
        let mut waiting = Waiting::from([(0, vec![state])]);
        self.run_range(scope, 0, end, &mut waiting)?;
        let exits = waiting.remove(&end).unwrap_or_default();
        Ok(self.merge(exits, &scope.shape.addressing_results))
    }

    fn run_range(
        &mut self,
        scope: Scope,
        start: usize,
        end: usize,
        waiting: &mut Waiting,
    ) -> Result<()> {
        while let Some((&at, _)) = waiting.range(start..end).next() {
            let mut states = waiting.remove(&at).expect("it has just been found");
            if is_join(scope.function, at) {
                states = self.join(scope, at, states);
            }
            if matches!(scope.function.code[at].op, Op::Loop) {
                self.run_loop(scope, at, states, waiting)?;
                continue;
            }
            for state in states {
                self.run_straight(scope, at, end, state, waiting)?;
            }
        }
        Ok(())
    }

    /// Goes on for as long as the state stays one, and meets no other.
    fn run_straight(
        &mut self,
        scope: Scope,
        mut at: usize,
        end: usize,
        mut state: State,
        waiting: &mut Waiting,
    ) -> Result<()> {
        loop {
            if self.work > self.effort.work {
                return Err(Stop::OutOfWork);
            }
            let Some(next) = self.step(scope, at, state, waiting)? else { return Ok(()) };
            (at, state) = (at + 1, next);
            if at >= end || is_join(scope.function, at) {
                waiting.entry(at).or_default().push(state);
                return Ok(());
            }
        }
    }

    fn join(&mut self, scope: Scope, at: usize, mut states: Vec<State>) -> Vec<State> {
        for state in &mut states {
            state.variables.retain(|held| scope.shape.live[at][held.var.index()]);
            state.splits = 0;
        }
        self.merge(states, &scope.shape.addressing)
    }

    /// Joins the states that agree on all addresses, and any that are too many.
    fn merge(&mut self, states: Vec<State>, addressing: &FixedBitSet) -> Vec<State> {
        if states.len() < 2 {
            return states;
        }
        let (mut keys, mut merged) = (Vec::new(), Vec::new());
        for state in states {
            let own = key(&state, addressing);
            let last = (merged.len() >= self.effort.states).then(|| merged.len() - 1);
            match keys.iter().position(|other| *other == own).or(last) {
                Some(position) => _ = self.absorb(&mut merged[position], &state, 0),
                None => {
                    keys.push(own);
                    merged.push(state);
                }
            }
        }
        merged
    }

    fn run_loop(
        &mut self,
        scope: Scope,
        head: usize,
        mut states: Vec<State>,
        waiting: &mut Waiting,
    ) -> Result<()> {
        let again = scope.shape.flow.partner[head];
        let work_limit = self.work + self.effort.work / LOOP_SHARE;
        self.facts.instances[scope.id].reached.insert(head);
        // For each key, all that has started a round with it, and how often that has grown.
        let mut seen: FxHashMap<Option<Vec<Value>>, (State, u32)> = FxHashMap::default();
        let mut round = 0;
        while !states.is_empty() {
            let stays_apart = round < self.effort.rounds && self.work < work_limit;
            if !stays_apart {
                states = self.merge(states, &FixedBitSet::new());
            }
            for state in states {
                let own = stays_apart.then(|| key(&state, &scope.shape.addressing));
                let is_new = !seen.contains_key(&own);
                let (all, step) = seen.entry(own).or_insert_with(|| (state.clone(), 0));
                let has_grown = self.absorb(all, &state, *step);
                *step += u32::from(has_grown);
                if is_new || has_grown {
                    waiting.entry(head + 1).or_default().push(all.clone());
                }
            }
            self.run_range(scope, head + 1, again, waiting)?;
            states = self.join(scope, head, waiting.remove(&again).unwrap_or_default());
            self.facts.instances[scope.id].reached.extend(states.first().map(|_| again));
            round += 1;
        }
        Ok(())
    }
}
