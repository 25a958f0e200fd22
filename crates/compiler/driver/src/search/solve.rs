//! Asks the solver for inputs that leave a trial's path at a chosen place.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use lockstep_diagnostics::Span;
use lockstep_logic::{Answer, Byte, Effort, Solver, Wire, byte};
use lockstep_source::layout::Home;
use lockstep_source::{LabelId, Space, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shadow::{Accesses, Shadow, Shared};
use super::trial::Trial;
use crate::Build;
use crate::inputs::{Given, Scenario};
use crate::replay::Replay;
use crate::run::interpret_mid;

const CONFLICTS: u64 = 1000;
/// How often an aim is tried in vain.
const MAX_ATTEMPTS: u32 = 6;
/// As many cycles of a trial take as long as one step of SAT.
const WORK_PER_PROPAGATION: u64 = 2;

/// What may lie on the way that a run has not taken.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    /// A way without a label, such as one half of a search among the cases of a `switch`.
    Way(Span),
    Label(LabelId),
    Fault(Span),
}

/// Inputs that have met in some operation. A question needs no condition of another group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Group(usize);

pub struct Query {
    aim: Aim,
    /// The number of the condition that is to be turned.
    condition: usize,
}

/// The conditions under which a run goes the way of one trial.
#[derive(Default)]
pub struct Path {
    pub solver: Solver,
    /// Those that aim at faults come last.
    pub queries: Vec<Query>,
    pub work: u64,
    conditions: Vec<(Wire, Group)>,
    known: FxHashSet<Wire>,
    /// Each input starts a group, which may later become a part of another.
    inputs: Vec<(Given, Byte, Group)>,
    /// The first and the last condition of each aim.
    aims: BTreeMap<Aim, [usize; 2]>,
    /// The size of the object at each address.
    objects: FxHashMap<Space, BTreeMap<u16, u32>>,
}

impl Path {
    pub fn input(&mut self, given: Given) -> (Byte, Group) {
        let (unknown, known) = (self.solver.circuit.unknown(), byte(given.value));
        let bits =
            std::array::from_fn(
                |bit| if given.free >> bit & 1 == 1 { unknown[bit] } else { known[bit] },
            );
        let group = Group(self.inputs.len());
        self.inputs.push((given, bits, group));
        (bits, group)
    }

    fn leader(&mut self, mut group: Group) -> Group {
        while self.inputs[group.0].2 != group {
            let parent = self.inputs[group.0].2;
            self.inputs[group.0].2 = self.inputs[parent.0].2;
            group = parent;
        }
        group
    }

    pub fn join(&mut self, groups: Vec<Group>) -> Option<Group> {
        let first = self.leader(*groups.first()?);
        for group in groups {
            let leader = self.leader(group);
            self.inputs[leader.0].2 = first;
        }
        Some(first)
    }

    /// The run has met this condition. Otherwise it would have come to `aim`.
    pub fn decide(&mut self, holds: Wire, group: Group, aim: Option<Aim>) {
        if holds.as_bool().is_some() || !self.known.insert(holds) {
            return;
        }
        let number = self.conditions.len();
        self.conditions.push((holds, group));
        if let Some(aim) = aim {
            self.aims.entry(aim).or_insert([number; 2])[1] = number;
        }
    }

    /// Its first address and its size.
    pub fn object_at(&self, space: Space, address: u16) -> Option<(u16, u32)> {
        let (&start, &size) = self.objects.get(&space.memory())?.range(..=address).next_back()?;
        (u32::from(address - start) < size).then_some((start, size))
    }

    /// Changes only the inputs on which the goal depends.
    fn find(&mut self, goal: Wire, scenario: &Scenario) -> (Option<Scenario>, u64) {
        let cone = FxHashSet::from_iter(self.solver.circuit.cone(&[goal], |_| false));
        let before = self.solver.work();
        let answer = self.solver.find(goal, Effort::Limited(CONFLICTS));
        let gates = cone.len() + self.solver.circuit.size() / 2;
        let work = gates as u64 + WORK_PER_PROPAGATION * (self.solver.work() - before);
        let Answer::Possible(lane) = answer else { return (None, work) };
        let mut scenario = scenario.clone();
        for (given, bits, _) in &self.inputs {
            let is_needed = |wire: &Wire| wire.as_bool().is_none() && cone.contains(&wire.gate());
            let needed =
                bits.iter().rev().fold(0, |mask, wire| mask << 1 | u8::from(is_needed(wire)));
            let values = scenario.reads.get_mut(&given.key).filter(|_| needed != 0);
            if let Some(value) = values.and_then(|values| values.get_mut(given.index)) {
                *value = *value & !needed | self.solver.number(bits, lane) as u8 & needed;
            }
        }
        (Some(scenario), work)
    }
}

#[derive(Default)]
pub struct Solving {
    attempts: BTreeMap<Aim, u32>,
}

impl Path {
    pub fn of(build: &Build, trial: &Trial) -> Path {
        let mut path = Path::default();
        for (&symbol, &home) in &build.back.linked.layout.source.homes {
            if let (Symbol::Global(_) | Symbol::Local(..), Home::Fixed(space, start)) =
                (symbol, home)
            {
                // Of locals that share an address, the largest has the last word.
                let size =
                    path.objects.entry(space.memory()).or_default().entry(start).or_default();
                *size = build.source.types.size(build.object(symbol).1).max(*size);
            }
        }
        // Handlers come first, since they mostly hand their inputs on.
        let mut roots = Vec::from_iter(build.source.roots().filter(|&root| trial.has_run(root)));
        roots.sort_by_key(|&root| root == build.source.entry);
        let mut shared = Shared::default();
        for root in roots {
            let accesses = Accesses::default();
            let (chunks, onlooker) = (&mut trial.tapes[root].iter().cloned(), &mut &accesses);
            let shadow = &mut Shadow::new(&mut path, trial, &mut shared, &accesses);
            // It ends where the tape does.
            _ = interpret_mid(build, root, None, &mut Replay::new(build, chunks, onlooker), shadow);
        }
        for (&aim, &[first, last]) in &path.aims {
            let conditions = [last].into_iter().chain((first != last).then_some(first));
            path.queries.extend(conditions.map(|condition| Query { aim, condition }));
        }
        path.work = 2 * trial.work + 2 * path.solver.circuit.size() as u64;
        path
    }
}

impl Solving {
    /// Also gives the work that it has taken.
    pub fn answer(
        &mut self,
        path: &mut Path,
        query: &Query,
        trial: &Trial,
        crossings: &SecondaryMap<LabelId, u64>,
    ) -> (Option<Scenario>, u64) {
        let attempts = self.attempts.entry(query.aim).or_default();
        let is_promising = query.is_promising(crossings);
        if *attempts >= if is_promising { 2 * MAX_ATTEMPTS } else { MAX_ATTEMPTS } {
            return (None, 0);
        }
        *attempts += 1;
        let (holds, group) = path.conditions[query.condition];
        let leader = path.leader(group);
        let mut earlier = path.conditions[..query.condition].to_vec();
        earlier.retain(|&(_, group)| path.leader(group) == leader);
        let goal = path.solver.circuit.all(earlier.iter().map(|&(wire, _)| wire).chain([!holds]));
        match path.find(goal, &trial.plan.scenario) {
            // Another way to the same place may allow what this one does not.
            (None, work) if is_promising && !earlier.is_empty() => {
                let (scenario, more) = path.find(!holds, &trial.plan.scenario);
                (scenario, work + more)
            }
            found => found,
        }
    }

    pub fn reward(&mut self, query: &Query) {
        self.attempts.remove(&query.aim);
    }
}

impl Query {
    pub fn is_promising(&self, crossings: &SecondaryMap<LabelId, u64>) -> bool {
        match self.aim {
            Aim::Way(_) => false,
            Aim::Label(label) => crossings[label] == 0,
            Aim::Fault(_) => true,
        }
    }
}
