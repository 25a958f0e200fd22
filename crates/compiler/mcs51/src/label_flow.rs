//! Which labels can follow each other in the object code.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::flow::{Graph, NodeId, Way};
use crate::{CodeError, CostLabel, Image};

/// What may come after a label.
#[derive(Clone, Debug, Default)]
pub struct Onward {
    pub next: Vec<CostLabel>,
    /// The first label of the function of each call on the way.
    pub calls: Vec<CostLabel>,
    /// A call on the way may reach several functions, of which `calls` has all.
    pub has_choice_of_callees: bool,
    pub may_return: bool,
    /// It may go to code that is no part of the image.
    pub may_leave: bool,
}

pub fn label_flow(image: &Image) -> Result<SecondaryMap<CostLabel, Onward>, CodeError> {
    let graph = Graph::decode(image)?;
    let mut flow: SecondaryMap<CostLabel, Onward> = SecondaryMap::new();
    for Way { to, labels } in graph.labelled_ways() {
        for pair in labels.windows(2) {
            flow[pair[0]].next.push(pair[1]);
        }
        if let Some(&last) = labels.last() {
            follow(&graph, to, &mut flow[last]);
        }
    }
    Ok(flow)
}

fn follow(graph: &Graph, start: NodeId, onward: &mut Onward) {
    onward.calls.clear();
    let mut pending = vec![start];
    let mut seen = FxHashSet::from_iter([start]);
    while let Some(id) = pending.pop() {
        let node = &graph.nodes[id];
        onward.may_return |= node.is_return();
        onward.may_leave |= node.leaves || graph.image.stray_returns.contains(&node.address);
        onward.has_choice_of_callees |= node.functions.len() > 1;
        let through_routine = node.routine.and_then(|routine| graph.function_after(routine));
        for callee in node.functions.iter().copied().chain(through_routine) {
            let entries = graph.image.entries_at(graph.nodes[callee].address);
            onward.calls.extend(entries.iter().find_map(|entry| entry.labels.first()));
        }
        for way in node.ways() {
            match way.labels.first() {
                Some(&label) => onward.next.push(label),
                None => pending.extend(seen.insert(way.to).then_some(way.to)),
            }
        }
    }
}
