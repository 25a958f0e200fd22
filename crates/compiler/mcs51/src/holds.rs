//! Where the image lets an interrupt in. None is taken right after `RETI`, or after an instruction
//! that names an enable or a priority register, so the next instruction runs first.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::flow::{Graph, Node, NodeId, Way};
use crate::{CostLabel, Mnemonic, Operand, Timing};

/// Longer runs of instructions count as this long.
pub const LONGEST_GAP: u8 = 16;

#[derive(Clone, Debug, Default)]
pub struct Holds {
    pub gaps: SecondaryMap<CostLabel, Gaps>,
    /// The most cycles from the start of an instruction, other than `RETI`, until an interrupt can
    /// be taken. None if a loop has nothing but instructions that hold it back.
    pub longest: Option<u32>,
    /// The most cycles of `RETI`, with the instructions before it that hold interrupts back.
    pub of_return: u32,
}

/// How many of a label's instructions in a row are sure not to hold interrupts back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gaps {
    /// From its start.
    pub leading: u8,
    /// After those that do. It is 0 if there are none.
    pub trailing: u8,
}

struct Finder<'a> {
    graph: &'a Graph<'a>,
    timing: &'a Timing,
    registers: &'a [u8],
    /// None for the nodes of a loop, and for those that are being followed.
    chains: SecondaryMap<NodeId, Option<u32>>,
    followed: EntitySet<NodeId>,
}

/// `registers` are those that hold interrupts back.
pub fn holds(graph: &Graph, timing: &Timing, registers: &[u8]) -> Holds {
    let (chains, followed) = (SecondaryMap::new(), EntitySet::new());
    let mut finder = Finder { graph, timing, registers, chains, followed };
    let mut holds = Holds { longest: Some(0), ..Holds::default() };
    for (id, node) in &graph.nodes {
        if node.instruction.mnemonic == Mnemonic::Reti {
            holds.of_return = holds.of_return.max(finder.most_cycles(node));
        } else {
            holds.longest = holds.longest.zip(finder.chain(id)).map(|(most, own)| most.max(own));
        }
    }
    let is_return = |way: Way| graph.nodes[way.to].instruction.mnemonic == Mnemonic::Reti;
    if graph.nodes.values().any(|node| finder.is_holding(node) && node.ways().any(is_return)) {
        holds.of_return = holds.longest.unwrap_or(0).max(holds.of_return);
    }
    let mut seen = EntitySet::new();
    for Way { to, labels } in graph.labelled_ways() {
        let Some(&label) = labels.last() else { continue };
        let own = Gaps { leading: finder.run(to, LONGEST_GAP), trailing: finder.trailing(to) };
        // A label may have several copies.
        let known = if seen.insert(label) { own } else { holds.gaps[label] };
        let (leading, trailing) =
            (own.leading.min(known.leading), own.trailing.min(known.trailing));
        holds.gaps[label] = Gaps { leading, trailing };
    }
    holds
}

impl Finder<'_> {
    fn is_holding(&self, node: &Node) -> bool {
        let address = |operand: &Operand| match *operand {
            Operand::NotBit(bit) => Operand::Bit(bit).direct_address(),
            other => other.direct_address(),
        };
        let mut named = node.instruction.operands.iter().filter_map(address);
        node.instruction.mnemonic == Mnemonic::Reti || named.any(|it| self.registers.contains(&it))
    }

    fn most_cycles(&self, node: &Node) -> u32 {
        let Node { opcode, address, .. } = *node;
        let may_jump = node.taken.is_some() || node.next.is_none() || node.is_call();
        if may_jump {
            return self.timing.most(opcode, address);
        }
        self.timing.at(opcode, address) + self.timing.spread(opcode)
    }

    /// The cycles of an instruction, and of those that must run after it.
    fn chain(&mut self, id: NodeId) -> Option<u32> {
        if !self.followed.insert(id) {
            return self.chains[id];
        }
        let node = &self.graph.nodes[id];
        let mut rest = 0;
        if self.is_holding(node) {
            for way in node.ways() {
                rest = rest.max(self.chain(way.to)?);
            }
        }
        self.chains[id] = Some(self.most_cycles(node) + rest);
        self.chains[id]
    }

    /// How many instructions from here on do not hold, up to the next label, call or return.
    fn run(&self, id: NodeId, most: u8) -> u8 {
        let node = &self.graph.nodes[id];
        if most == 0 || self.is_holding(node) {
            return 0;
        }
        let mut ways = node.ways();
        match (ways.next(), ways.next()) {
            (Some(Way { to, labels: [] }), None) if !node.is_call() => 1 + self.run(to, most - 1),
            _ => 1,
        }
    }

    fn trailing(&self, start: NodeId) -> u8 {
        let mut runs = Vec::new();
        let (mut pending, mut seen) = (vec![start], Vec::new());
        while let Some(id) = pending.pop() {
            let node = &self.graph.nodes[id];
            let is_holding = self.is_holding(node);
            runs.extend((is_holding && node.ways().next().is_none()).then_some(0));
            for Way { to, labels } in node.ways() {
                if !labels.is_empty() {
                    runs.extend(is_holding.then_some(0));
                    continue;
                }
                if is_holding && !self.is_holding(&self.graph.nodes[to]) {
                    runs.push(self.run(to, LONGEST_GAP));
                }
                // Only a branch can lead to an instruction that has been met.
                let is_new = node.taken.is_none() || !seen.contains(&to);
                seen.extend(node.taken.map(|_| to));
                pending.extend(is_new.then_some(to));
            }
        }
        runs.into_iter().min().unwrap_or(0)
    }
}
