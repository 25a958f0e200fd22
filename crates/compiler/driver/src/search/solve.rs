//! Chooses the conditions of a trial's path that the solver is asked to turn.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use lockstep_source::LabelId;

use super::path::{Aim, Path};
use super::streaks::EXACT_STREAK;
use super::trial::Trial;
use crate::inputs::Scenario;

/// Each bit of a checksum may have a branch, which no input can turn once the change is kept.
const MAX_LOST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub aim: Aim,
    pub streak: u64,
    /// The number of the condition that is to be turned.
    pub condition: usize,
}

impl Query {
    /// Whether it aims at a fault, at a new label, or at a longer streak than any so far.
    pub fn is_promising(self, streaks: &SecondaryMap<LabelId, u64>) -> bool {
        match self.aim {
            Aim::Way(_) => false,
            Aim::Label(label) => {
                streaks[label] == 0 || (streaks[label]..EXACT_STREAK).contains(&self.streak)
            }
            Aim::Fault(_) => true,
        }
    }
}

/// For each aim, its first condition since the trial's news, and the last with the longest streak. Faults
/// come first.
pub fn queries(path: &Path) -> Vec<Query> {
    let mut aims: BTreeMap<Aim, [Query; 2]> = BTreeMap::new();
    for (condition, it) in path.conditions.iter().enumerate() {
        let Some((aim, streak)) = it.aim else { continue };
        let query = Query { aim, streak, condition };
        let [longest, first] = aims.entry(aim).or_insert([query; 2]);
        if first.condition < path.news {
            *first = query;
        }
        *longest = query.max(*longest);
    }
    let mut queries = Vec::from_iter(aims.into_values().flatten().rev());
    queries.dedup();
    queries
}

/// A change to `parent` has made `trial` leave its path, perhaps at a checksum. Gives inputs that keep
/// the change and go back to the rarest lost label that they can.
pub fn repair(path: &mut Path, trial: &Trial, parent: &Trial) -> Option<Scenario> {
    let (scenario, old) = (&trial.plan.scenario, &parent.plan.scenario);
    let changed = scenario.reads.iter().flat_map(|(&key, values)| {
        let pairs = values.iter().zip(old.reads.get(&key).into_iter().flatten());
        pairs.enumerate().filter(|(_, (new, old))| new != old).map(move |(index, _)| (key, index))
    });
    let (groups, pins): (Vec<_>, Vec<_>) =
        changed.filter_map(|(key, index)| path.pin(key, index)).unzip();
    let conditions = path.conditions.clone();
    let change = conditions.iter().position(|it| groups.contains(&path.leader(it.group)))?;
    let lost = (change..conditions.len()).filter_map(|number| match conditions[number].aim? {
        (Aim::Label(label), _) if trial.crossings[label] < parent.crossings[label] => {
            Some((trial.crossings[label], number))
        }
        _ => None,
    });
    lost.sorted().take(MAX_LOST).find_map(|(_, number)| path.turn(number, &pins, scenario))
}
