//! The conditions under which a run goes the way of one trial, and inputs that turn one of them.

use std::collections::BTreeMap;

use lockstep_diagnostics::Span;
use lockstep_logic::{Answer, Byte, Effort, Solver, Wire, byte};
use lockstep_source::layout::Home;
use lockstep_source::{LabelId, Space, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shadow::{Accesses, Shadow, Shared};
use super::trial::Trial;
use crate::Build;
use crate::inputs::{Given, Key, Scenario};
use crate::replay::Replay;
use crate::run::interpret_mid;

const MAX_GUARDS: usize = 3;
const CONFLICTS: u64 = 1000;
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

#[derive(Clone, Copy)]
pub struct Condition {
    holds: Wire,
    pub group: Group,
    /// Where the run would have come otherwise, and the streak that it has there so far.
    pub aim: Option<(Aim, u64)>,
}

#[derive(Default)]
pub struct Path {
    pub solver: Solver,
    /// What it has taken, since the searcher last asked.
    pub work: u64,
    pub conditions: Vec<Condition>,
    /// How many of them come before the last new thing that the trial has done.
    pub news: usize,
    known: FxHashSet<Wire>,
    /// Each input starts a group, which may later become a part of another.
    inputs: Vec<(Given, Byte, Group)>,
    /// A byte in SBUF may be read more than once.
    numbers: FxHashMap<(Key, usize), usize>,
    /// The size of the object at each address.
    objects: FxHashMap<Space, BTreeMap<u16, u32>>,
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
            let shadow = &mut Shadow::new(&build.source, &mut path, trial, &mut shared, &accesses);
            // It ends where the tape does.
            _ = interpret_mid(build, root, None, &mut Replay::new(build, chunks, onlooker), shadow);
        }
        path.work = trial.work + 2 * path.solver.circuit.size() as u64;
        path
    }

    pub fn input(&mut self, given: Given) -> (Byte, Group) {
        let number = *self.numbers.entry((given.key, given.index)).or_insert(self.inputs.len());
        if number == self.inputs.len() {
            let (unknown, known) = (self.solver.circuit.unknown(), byte(given.value));
            let bit =
                |bit: usize| if given.free >> bit & 1 == 1 { unknown[bit] } else { known[bit] };
            self.inputs.push((given, std::array::from_fn(bit), Group(number)));
        }
        (self.inputs[number].1, Group(number))
    }

    pub fn leader(&mut self, mut group: Group) -> Group {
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

    /// The run has met this condition.
    pub fn decide(&mut self, holds: Wire, group: Group, aim: Option<(Aim, u64)>) {
        if holds.as_bool().is_none() && self.known.insert(holds) {
            self.conditions.push(Condition { holds, group, aim });
        }
    }

    /// Its first address and its size.
    pub fn object_at(&self, space: Space, address: u16) -> Option<(u16, u32)> {
        let (&start, &size) = self.objects.get(&space.memory())?.range(..=address).next_back()?;
        (u32::from(address - start) < size).then_some((start, size))
    }

    /// The group of an input, and the condition that it keeps its value.
    pub fn pin(&mut self, key: Key, index: usize) -> Option<(Group, Wire)> {
        let (given, bits, group) = self.inputs[*self.numbers.get(&(key, index))?];
        Some((self.leader(group), self.solver.circuit.equal(&bits, &byte(given.value))))
    }

    /// Inputs that follow the path up to the condition with this number, break that, and meet `also`.
    pub fn turn(&mut self, number: usize, also: &[Wire], scenario: &Scenario) -> Option<Scenario> {
        let wires = self.leading_to(number).into_iter().chain(also.iter().copied());
        let goal = self.solver.circuit.all(wires);
        self.find(goal, scenario)
    }

    /// Inputs that break the condition and pass its nearest guards, though they may leave the path
    /// before those.
    pub fn turn_loosely(&mut self, number: usize, scenario: &Scenario) -> Option<Scenario> {
        let wires = self.leading_to(number);
        (1..=MAX_GUARDS + 1).rev().find_map(|count| {
            let goal = self.solver.circuit.all(wires.iter().rev().take(count).copied());
            self.find(goal, scenario)
        })
    }

    /// The earlier conditions that bear on the one with this number, and then its negation.
    fn leading_to(&mut self, number: usize) -> Vec<Wire> {
        let Condition { holds, group, .. } = self.conditions[number];
        let leader = self.leader(group);
        let mut earlier = self.conditions[..number].to_vec();
        earlier.retain(|it| self.leader(it.group) == leader);
        earlier.iter().map(|it| it.holds).chain([!holds]).collect()
    }

    /// Changes only the inputs on which the goal depends.
    fn find(&mut self, goal: Wire, scenario: &Scenario) -> Option<Scenario> {
        let cone = FxHashSet::from_iter(self.solver.circuit.cone(&[goal], |_| false));
        let before = self.solver.work();
        let answer = self.solver.find(goal, Effort::Limited(CONFLICTS));
        let gates = cone.len() + self.solver.circuit.size() / 2;
        self.work += gates as u64 + WORK_PER_PROPAGATION * (self.solver.work() - before);
        let Answer::Possible(lane) = answer else { return None };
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
        Some(scenario)
    }
}
