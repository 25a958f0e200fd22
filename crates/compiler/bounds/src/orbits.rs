//! Counts the rounds of a loop by the values that a few of its variables go through. It serves where no
//! counter moves by constants, as for a ring's index, or for a length that goes down in chunks.
//!
//! The loop's [`Slice`] runs once for each value. That gives a graph of values, and if it has no
//! cycle, its longest path bounds the rounds. A cycle is harmless if it meets every value that ends
//! the loop.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{Code, Region};
use crate::execute::{Analyser, Pace};
use crate::slice::Slice;
use crate::state::State;
use crate::value::Value;
use crate::variables::Variable;

const MAX_KEYS: usize = 3;
const MAX_NODES: u64 = 1 << 17;
/// Where a walk through memory decides, a long graph is hardly ever without a cycle.
const MAX_NODES_OF_WALK: u64 = 1 << 10;
/// A key with more values than these is first tried in pieces, but for its lowest values.
const FEW_VALUES: u64 = 1 << 12;
const PIECES: [u64; 3] = [256, 64, 16];
const LOWEST_PIECE: u64 = 256;
/// The work for one graph, and for all. Assembly has its counters in single bytes, so it has no pieces.
const WORK: u64 = 2_500_000;
const WORK_OF_ASSEMBLY: u64 = 8_000_000;
const ALL_WORK: u64 = 8_000_000;
/// What a graph gets once that is spent.
const LITTLE_WORK: u64 = 50_000;
/// After so many contexts without success, a loop is not tried again.
const MAX_FAILURES: u32 = 3;

#[derive(Default)]
pub struct Orbits {
    spent: u64,
    failures: FxHashMap<*const Region, u32>,
    /// By the values of the slice's variables, where it reads nothing else.
    known: FxHashMap<(*const Region, Vec<Value>), Option<u64>>,
    /// What the slice's meeting has compared in the latest round.
    pub compared: Option<[Value; 2]>,
}

/// The bits of each key, or those with which its piece starts.
type Node = [u64; MAX_KEYS];

struct Graph<'a> {
    code: &'a Code<'a>,
    id: usize,
    slice: &'a Slice,
    keys: &'a [Variable],
    /// It holds at the start of every round, but for the keys.
    start: State,
    /// The values with which the loop is entered.
    entry: Vec<Value>,
    max_nodes: u64,
    /// How many values a piece has.
    piece: u64,
    /// How often the loop can go round from each node. None while that is being worked out.
    rounds: FxHashMap<Node, Option<u64>>,
    /// The nodes that are being worked out. Each has what it has compared, if only one can follow it.
    path: Vec<(Node, Option<[Value; 2]>)>,
}

impl<'a> Analyser<'a> {
    /// How often a run that enters the loop in `entry` can come back to its start.
    pub(crate) fn rounds_by_orbits(
        &mut self,
        code: &'a Code,
        id: usize,
        entry: &State,
    ) -> Option<u64> {
        let region = std::ptr::from_ref(&code.regions[id]);
        let slice = self.slice(code, id);
        let key = (region, Vec::from_iter(slice.variables.iter().map(|&it| entry.get(it))));
        if let Some(&known) = self.orbits.known.get(&key) {
            return known;
        }
        let has_failed =
            self.wanted.is_brief || self.orbits.failures.get(&region) >= Some(&MAX_FAILURES);
        if has_failed || (slice.calls && self.input.calls.recursive.contains(code.id)) {
            return None;
        }
        let together = (2..=MAX_KEYS).contains(&slice.carried.len()).then_some(&slice.carried[..]);
        let mut choices = slice.carried.chunks(1).chain(together);
        let rounds = choices.find_map(|keys| {
            let is_wide = keys.iter().any(|&key| entry.get(key).steps() > FEW_VALUES);
            let mut pieces = PIECES.into_iter().filter(|_| is_wide).chain([1]);
            pieces.find_map(|piece| self.try_keys(code, id, (keys, piece), entry))
        });
        *self.orbits.failures.entry(region).or_default() += u32::from(rounds.is_none());
        self.orbits.known.extend((!slice.reads_memory && !slice.calls).then_some((key, rounds)));
        rounds
    }

    fn try_keys(
        &mut self,
        code: &'a Code,
        id: usize,
        (keys, piece): (&'a [Variable], u64),
        entry: &State,
    ) -> Option<u64> {
        let slice = self.slice(code, id);
        let mut start = entry.clone();
        self.forget(&mut start, slice.written.ones());
        for (slot, value) in start.slots.iter_mut().enumerate() {
            if !code.is_invariant(id, Variable::Slot(slot)) {
                *value = Value::any(value.width);
            }
        }
        for &variable in slice.variables.iter().filter(|&&it| code.is_invariant(id, it)) {
            start.set(variable, entry.get(variable));
        }
        let entry = Vec::from_iter(keys.iter().map(|&key| entry.get(key)));
        let max_nodes = if slice.walks { MAX_NODES_OF_WALK } else { MAX_NODES };
        let first = nodes(&entry, piece, max_nodes)?;
        let (rounds, path) = Default::default();
        let mut graph =
            Graph { code, id, slice, keys, start, entry, max_nodes, piece, rounds, path };

        let covered = std::mem::replace(&mut self.covers_overruns, true);
        self.sliced = Some((code, slice));
        let most = match self.orbits.spent {
            ALL_WORK.. => LITTLE_WORK,
            _ if code.is_lifted => WORK_OF_ASSEMBLY,
            _ => WORK,
        };
        let (rounds, work) = self.apart_within(0..most, |this| this.longest(&mut graph, &first));
        (self.sliced, self.covers_overruns) = (None, covered);
        self.orbits.spent += work;
        if rounds.is_none() || (work > LITTLE_WORK && rounds == Some(None)) {
            self.orbits.failures.insert(std::ptr::from_ref(&code.regions[id]), MAX_FAILURES);
        }
        rounds?
    }

    /// The most rounds from any of the nodes.
    fn longest(&mut self, graph: &mut Graph<'a>, nodes: &[Node]) -> Option<u64> {
        nodes.iter().try_fold(0, |most, &node| Some(most.max(self.rounds_from(graph, node)?)))
    }

    fn rounds_from(&mut self, graph: &mut Graph<'a>, node: Node) -> Option<u64> {
        if let Some(&known) = graph.rounds.get(&node) {
            return known.or_else(|| graph.close_cycle(node));
        }
        if graph.rounds.len() as u64 >= graph.max_nodes || self.pace() == Pace::Exhausted {
            return None;
        }
        graph.rounds.insert(node, None);
        let next = self.successors(graph, node)?;
        graph.path.push((node, self.orbits.compared.filter(|_| next.len() == 1)));
        let rounds = self.longest(graph, &next)? + u64::from(!next.is_empty());
        graph.path.pop();
        Some(*graph.rounds.entry(node).or_default().get_or_insert(rounds))
    }

    fn successors(&mut self, graph: &Graph<'a>, node: Node) -> Option<Vec<Node>> {
        let mut state = graph.start.clone();
        for ((&key, first), bits) in graph.keys.iter().zip(&graph.entry).zip(node) {
            let extent = if bits < LOWEST_PIECE { 0 } else { graph.piece - 1 };
            state.set(
                key,
                Value::new(bits, extent.into(), 1, first.width).pointing_into(first.object),
            );
        }
        self.orbits.compared = None;
        let Some(back) = self.round(graph.code, graph.id, state).0 else { return Some(Vec::new()) };
        let values = Vec::from_iter(graph.keys.iter().map(|&key| back.get(key)));
        self.work +=
            values.iter().map(|it| (it.steps() / graph.piece).min(MAX_NODES) / 4).sum::<u64>();
        let keeps_objects =
            values.iter().zip(&graph.entry).all(|(new, old)| new.object == old.object);
        nodes(&values, graph.piece, graph.max_nodes).filter(|_| keeps_objects)
    }
}

impl Graph<'_> {
    /// The path has come back to `node`. Gives the length of that cycle, if the loop must end in it.
    fn close_cycle(&mut self, node: Node) -> Option<u64> {
        let (_, side) = self.slice.meeting?;
        let cycle = &self.path[self.path.iter().position(|it| it.0 == node)?..];
        let met = cycle.iter().map(|(_, compared)| (*compared)?[1 - side].as_const());
        let met = met.collect::<Option<FxHashSet<_>>>()?;
        let ends = cycle.iter().filter_map(|it| Some(it.1?[side])).reduce(Value::join)?;
        if !ends.members().all(|end| met.contains(&end)) {
            return None;
        }
        let rounds = cycle.len() as u64 - 1;
        self.rounds.extend(cycle.iter().map(|&(node, _)| (node, Some(rounds))));
        Some(rounds)
    }
}

/// Every choice of a piece of each value. None if there are more than `most`.
fn nodes(values: &[Value], piece: u64, most: u64) -> Option<Vec<Node>> {
    let mut nodes = vec![Node::default()];
    for (position, value) in values.iter().enumerate() {
        let starts = starts(*value, piece, most)?;
        if (starts.len() * nodes.len()) as u64 > most {
            return None;
        }
        let with = |mut node: Node, bits| {
            node[position] = bits;
            node
        };
        nodes =
            nodes.iter().flat_map(|&node| starts.iter().map(move |&it| with(node, it))).collect();
    }
    Some(nodes)
}

/// Where the pieces start that a value has members in. None if there are more than `most`.
fn starts(value: Value, piece: u64, most: u64) -> Option<Vec<u64>> {
    if value.steps() / piece > most {
        return None;
    }
    let (mut starts, mut step) = (Vec::new(), 0);
    while step <= value.steps() && starts.len() as u64 <= most {
        let bits = value.member(step);
        let size = if bits < LOWEST_PIECE { 1 } else { piece };
        starts.push(bits - bits % size);
        step = step.checked_add((size - bits % size).div_ceil(value.stride.max(1)))?;
    }
    (step > value.steps()).then_some(starts)
}
