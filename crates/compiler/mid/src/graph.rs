//! The shape of a control-flow graph: order, predecessors, dominators and loops.
//!
//! It knows only block numbers, so the byte-level languages use it too.

use cranelift_entity::{EntitySet, SecondaryMap};
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use crate::{BlockId, Condition, Exit, Function};

pub struct Graph {
    /// The reachable blocks in reverse postorder, a block's first successor first.
    pub order: Vec<BlockId>,
    /// One entry for each edge from a reachable block.
    pub predecessors: SecondaryMap<BlockId, SmallVec<[BlockId; 2]>>,
    position: SecondaryMap<BlockId, u32>,
}

/// One step of a walk over the dominator tree.
#[derive(Clone, Copy)]
pub enum Visit {
    Enter(BlockId),
    Leave,
}

impl Graph {
    pub fn of(function: &Function) -> Self {
        Self::new(function.entry, |block| function.blocks[block].exit.successors())
    }

    pub fn new(entry: BlockId, successors: impl Fn(BlockId) -> SmallVec<[BlockId; 2]>) -> Self {
        let mut order = Vec::new();
        let mut predecessors: SecondaryMap<BlockId, SmallVec<_>> = SecondaryMap::new();
        let mut seen = EntitySet::new();
        seen.insert(entry);
        let mut stack = vec![(entry, successors(entry))];
        while let Some((block, unvisited)) = stack.last_mut() {
            let block = *block;
            match unvisited.pop() {
                Some(next) => {
                    predecessors[next].push(block);
                    if seen.insert(next) {
                        stack.push((next, successors(next)));
                    }
                }
                None => {
                    order.push(block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut position = SecondaryMap::with_default(u32::MAX);
        for (index, &block) in order.iter().enumerate() {
            position[block] = index as u32;
        }
        Self { order, predecessors, position }
    }

    pub fn reaches(&self, block: BlockId) -> bool {
        self.position[block] != u32::MAX
    }

    /// Whether the edge closes a cycle.
    pub fn goes_back(&self, from: BlockId, to: BlockId) -> bool {
        self.position[to] <= self.position[from]
    }

    pub fn has_loop(&self) -> bool {
        self.order.iter().any(|&block| self.latches(block).next().is_some())
    }

    pub fn only_predecessor(&self, block: BlockId) -> Option<BlockId> {
        if let [only] = self.predecessors[block][..] { Some(only) } else { None }
    }

    /// Enters each block after its dominator, and siblings in `order`.
    pub fn dominator_walk(&self) -> Vec<Visit> {
        let node = |block: BlockId| NodeIndex::new(self.position[block] as usize);
        let mut graph = DiGraph::<(), ()>::new();
        for _ in &self.order {
            graph.add_node(());
        }
        for &block in &self.order {
            for &predecessor in &self.predecessors[block] {
                graph.add_edge(node(predecessor), node(block), ());
            }
        }
        let dominators = dominators::simple_fast(&graph, NodeIndex::new(0));
        let mut children: SecondaryMap<BlockId, Vec<BlockId>> = SecondaryMap::new();
        for &block in self.order.iter().rev() {
            if let Some(parent) = dominators.immediate_dominator(node(block)) {
                children[self.order[parent.index()]].push(block);
            }
        }
        let mut walk = Vec::new();
        let mut stack = vec![Visit::Enter(self.order[0])];
        while let Some(visit) = stack.pop() {
            walk.push(visit);
            if let Visit::Enter(block) = visit {
                stack.push(Visit::Leave);
                stack.extend(children[block].iter().map(|&child| Visit::Enter(child)));
            }
        }
        walk
    }

    /// How many loops each block lies in. Only an estimate where a `goto` enters a loop.
    pub fn loop_depths(&self) -> SecondaryMap<BlockId, u32> {
        let outer_headers = self.outer_headers();
        let mut depths = SecondaryMap::new();
        for &block in &self.order {
            let outer = outer_headers[block].map_or(0, |header| depths[header]);
            depths[block] = outer + u32::from(self.latches(block).next().is_some());
        }
        depths
    }

    pub fn latches(&self, header: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors[header].iter().copied().filter(move |&from| self.goes_back(from, header))
    }

    /// For each block, the header of the innermost loop around it, other than its own.
    fn outer_headers(&self) -> SecondaryMap<BlockId, Option<BlockId>> {
        let mut outer_headers = SecondaryMap::new();
        // A finished loop counts as its header, so that a deep nest takes linear time.
        let mut loops = UnionFind::new(self.order.len());
        let mut headers = self.order.clone();
        for &header in self.order.iter().rev() {
            let start = self.position[header];
            let mut pending = Vec::from_iter(self.latches(header));
            while let Some(block) = pending.pop() {
                let block = headers[loops.find_mut(self.position[block]) as usize];
                if self.position[block] > start {
                    outer_headers[block] = Some(header);
                    loops.union(start, self.position[block]);
                    headers[loops.find_mut(start) as usize] = header;
                    pending.extend(&self.predecessors[block]);
                }
            }
        }
        outer_headers
    }
}

impl Function {
    /// What holds in a block that only a branch leads to.
    pub fn condition_of_arm(&self, graph: &Graph, arm: BlockId) -> Option<Condition> {
        let Exit::Branch { condition, then, .. } = self.blocks[graph.only_predecessor(arm)?].exit
        else {
            return None;
        };
        Some(if then == arm { condition } else { condition.negated() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depths(successors: &[&[u32]]) -> Vec<u32> {
        let graph = Graph::new(BlockId::from_u32(0), |block| {
            successors[block.as_u32() as usize].iter().copied().map(BlockId::from_u32).collect()
        });
        let depths = graph.loop_depths();
        (0..successors.len() as u32).map(|block| depths[BlockId::from_u32(block)]).collect()
    }

    #[test]
    fn two_loops_in_a_loop_are_equally_deep() {
        let successors: [&[u32]; 7] = [&[1], &[2], &[2, 3], &[4], &[3, 5], &[1, 6], &[]];
        assert_eq!(depths(&successors), [0, 1, 2, 2, 2, 1, 0]);
    }

    #[test]
    fn overlapping_loops_nest() {
        assert_eq!(depths(&[&[1], &[2], &[1, 3], &[2, 4], &[3, 5], &[]]), [0, 1, 2, 3, 3, 0]);
    }
}
