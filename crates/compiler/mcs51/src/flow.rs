//! The control-flow graph of an image, decoded from its bytes.

use std::rc::Rc;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    CodeError, CostLabel, EntryKind, Exit, Image, Instruction, Mnemonic, Problem, RESERVED,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
entity_impl!(NodeId, "node");

/// The instructions that reset or any function can reach.
pub struct Graph<'a> {
    pub image: &'a Image,
    pub nodes: PrimaryMap<NodeId, Node<'a>>,
    pub ids: FxHashMap<u32, NodeId>,
    pub reset: NodeId,
    /// The nodes for each of the image's lists of indirect targets.
    target_lists: FxHashMap<*const [u32], Rc<[NodeId]>>,
}

pub struct Node<'a> {
    pub address: u32,
    pub origin: u32,
    pub opcode: u8,
    pub instruction: Instruction,
    /// It goes to code outside the image.
    pub leaves: bool,
    /// What starts here, if anything does.
    pub entry: Option<EntryKind>,
    /// Where it falls through, or where its call returns.
    pub next: Option<Way<'a>>,
    /// Where it jumps or branches.
    pub taken: Option<Way<'a>>,
    /// The entries of the table that it jumps through.
    pub table: Vec<Way<'a>>,
    /// The routine that it calls, which may be the stub for indirect calls.
    pub routine: Option<NodeId>,
    /// The functions that it may call or, if it has no `next`, jump to through DPTR. Indirect calls
    /// share their lists, so work on a list should be done once, under its address.
    pub functions: Rc<[NodeId]>,
}

#[derive(Clone, Copy)]
pub struct Way<'a> {
    pub to: NodeId,
    pub labels: &'a [CostLabel],
}

impl<'a> Node<'a> {
    pub fn ways(&self) -> impl Iterator<Item = Way<'a>> {
        self.next.into_iter().chain(self.taken).chain(self.table.iter().copied())
    }

    pub fn callees(&self) -> impl Iterator<Item = NodeId> {
        self.functions.iter().copied().chain(self.routine)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.instruction.mnemonic, Mnemonic::Acall | Mnemonic::Lcall)
    }

    pub fn is_return(&self) -> bool {
        matches!(self.instruction.mnemonic, Mnemonic::Ret | Mnemonic::Reti) && !self.leaves
    }
}

impl<'a> Graph<'a> {
    pub fn decode(image: &'a Image) -> Result<Self, CodeError> {
        let reset = NodeId(0);
        let mut graph = Self {
            image,
            nodes: PrimaryMap::new(),
            ids: FxHashMap::default(),
            reset,
            target_lists: FxHashMap::default(),
        };
        graph.node_at(image.start, image.start)?;
        for entry in image.entries.iter().filter(|entry| entry.kind != EntryKind::Routine) {
            graph.node_at(entry.address, entry.address)?;
        }
        // Linking one node may add others.
        let mut linked = 0;
        while linked < graph.nodes.len() {
            graph.link(NodeId(linked as u32))?;
            linked += 1;
        }
        Ok(graph)
    }

    fn node_at(&mut self, address: u32, from: u32) -> Result<NodeId, CodeError> {
        if let Some(&id) = self.ids.get(&address) {
            return Ok(id);
        }
        let image = self.image;
        let decoded = image.origin(address).zip(image.decode(address));
        let is_undecoded = decoded.is_none();
        let (origin, instruction, opcode) = match (decoded, image.undecoded.get(&address)) {
            (Some((origin, (instruction, _))), _) => {
                (origin, instruction, image.bytes[address as usize])
            }
            (None, Some(&(origin, _))) => {
                (origin, Instruction::new(Mnemonic::Nop, []), RESERVED.opcode)
            }
            (None, None) => return Err(image.error(Problem::UnknownTarget, from)),
        };
        let id = self.nodes.push(Node {
            address,
            origin,
            opcode,
            instruction,
            leaves: is_undecoded || image.outside.contains(&address),
            entry: image.entries_at(address).first().map(|entry| entry.kind),
            next: None,
            taken: None,
            table: Vec::new(),
            routine: None,
            functions: Rc::default(),
        });
        self.ids.insert(address, id);
        Ok(id)
    }

    fn link(&mut self, id: NodeId) -> Result<(), CodeError> {
        let image = self.image;
        let node = &self.nodes[id];
        let from = node.address;
        let mnemonic = node.instruction.mnemonic;
        let target = node.instruction.target().map(|target| image.in_bank(from, target));
        let (is_call, is_return, leaves) = (node.is_call(), node.is_return(), node.leaves);
        if Some(from) == image.halt {
            let spins = target == Some(from) && is_jump(mnemonic);
            return if spins { Ok(()) } else { Err(image.error(Problem::UnknownTarget, from)) };
        }

        // That opcode stands for all bytes that are no known instruction.
        if node.opcode == RESERVED.opcode && leaves {
            if let Some(&(_, Some(next))) = image.undecoded.get(&from) {
                let to = self.node_at(next, from)?;
                self.nodes[id].next = Some(Way { to, labels: image.labels(from, Exit::Next) });
            }
            return Ok(());
        }
        let indirect = image.indirect_targets.get(&from);
        let table = image.tables.get(&from);
        if mnemonic == Mnemonic::Jmp && indirect.is_none() && table.is_none() && !leaves {
            return Err(image.error(Problem::UnknownTarget, from));
        }
        for entry in table.into_iter().flatten() {
            let to = self.node_at(entry.address, from)?;
            self.nodes[id].table.push(Way { to, labels: &entry.labels });
        }
        if let Some(addresses) = indirect {
            self.nodes[id].functions = self.functions_at(addresses, from)?;
        }
        if let Some(target) = target.filter(|_| !leaves) {
            let to = self.node_at(target, from)?;
            let entry = self.nodes[to].entry;
            let node = &mut self.nodes[id];
            match entry {
                _ if !is_call => {
                    node.taken = Some(Way { to, labels: image.labels(from, Exit::Taken) });
                }
                Some(EntryKind::Function | EntryKind::Foreign) => node.functions = Rc::new([to]),
                Some(EntryKind::Routine) => node.routine = Some(to),
                _ => return Err(image.error(Problem::UnknownCallee, from)),
            }
        }
        if is_call || !(is_jump(mnemonic) || is_return || leaves) {
            let bytes = image.decode(from).map_or(0, |(_, form)| form.bytes);
            let to = self.node_at(from + u32::from(bytes), from)?;
            self.nodes[id].next = Some(Way { to, labels: image.labels(from, Exit::Next) });
        }
        Ok(())
    }

    fn functions_at(&mut self, addresses: &[u32], from: u32) -> Result<Rc<[NodeId]>, CodeError> {
        if let Some(functions) = self.target_lists.get(&std::ptr::from_ref(addresses)) {
            return Ok(functions.clone());
        }
        let function_at = |&address: &u32| {
            let function = self.node_at(address, from)?;
            match self.nodes[function].entry {
                Some(EntryKind::Function) => Ok(function),
                _ => Err(self.image.error(Problem::UnknownCallee, from)),
            }
        };
        let functions: Rc<[NodeId]> =
            addresses.iter().map(function_at).collect::<Result<_, _>>()?;
        self.target_lists.insert(addresses, functions.clone());
        Ok(functions)
    }

    /// The entries and the edges that cross labels.
    pub fn labelled_ways(&self) -> impl Iterator<Item = Way<'a>> {
        let entries = self.image.entries.iter();
        let entries = entries
            .filter_map(|it| Some(Way { to: *self.ids.get(&it.address)?, labels: &it.labels }));
        let reset = Way { to: self.reset, labels: &self.image.reset_labels };
        let ways = self.nodes.values().flat_map(|node| node.ways());
        entries.chain([reset]).chain(ways).filter(|way| !way.labels.is_empty())
    }

    /// The function that an instruction always jumps to.
    pub fn tail_callee(&self, id: NodeId) -> Option<NodeId> {
        let node = &self.nodes[id];
        let target = node.taken.filter(|_| node.next.is_none())?.to;
        (self.nodes[target].entry == Some(EntryKind::Function)).then_some(target)
    }

    /// The function that a routine without branches leads on to.
    pub fn function_after(&self, routine: NodeId) -> Option<NodeId> {
        let onward = |&id: &NodeId| self.nodes[id].ways().next().map(|way| way.to);
        let mut seen = FxHashSet::default();
        let code = std::iter::successors(Some(routine), onward);
        code.take_while(|&id| seen.insert(id)).find_map(|id| self.tail_callee(id))
    }

    /// The nodes from which the halt address can be reached before their function returns.
    pub fn may_halt(&self) -> EntitySet<NodeId> {
        self.reaching(|node| Some(node.address) == self.image.halt, |_| true)
    }

    /// The nodes from which their function may return.
    pub fn may_return(&self) -> EntitySet<NodeId> {
        self.reaching(|node| node.is_return(), |node| !node.is_call())
    }

    /// The nodes from which their function may return with `RETI`.
    pub fn may_end_interrupt(&self) -> EntitySet<NodeId> {
        self.reaching(|node| node.instruction.mnemonic == Mnemonic::Reti, |node| !node.is_call())
    }

    /// The nodes with a path to a goal. It may go into the callees of those that `enters` accepts.
    fn reaching(
        &self,
        is_goal: impl Fn(&Node) -> bool,
        enters: impl Fn(&Node) -> bool,
    ) -> EntitySet<NodeId> {
        let mut predecessors = SecondaryMap::<NodeId, Vec<NodeId>>::new();
        let mut pending = Vec::new();
        // A list of callees is a further vertex, which keeps the edges few.
        let mut lists = FxHashMap::default();
        for (id, node) in &self.nodes {
            let routine = node.routine.filter(|_| enters(node));
            for successor in node.ways().map(|way| way.to).chain(routine) {
                predecessors[successor].push(id);
            }
            if enters(node) && !node.functions.is_empty() {
                let unused = NodeId((self.nodes.len() + lists.len()) as u32);
                let list = *lists.entry(Rc::as_ptr(&node.functions)).or_insert(unused);
                if list == unused {
                    node.functions.iter().for_each(|&callee| predecessors[callee].push(list));
                }
                predecessors[list].push(id);
            }
            pending.extend(is_goal(node).then_some(id));
        }
        let mut found = EntitySet::new();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(&predecessors[id]);
            }
        }
        found
    }

    pub fn error(&self, problem: Problem, at: NodeId) -> CodeError {
        self.image.error(problem, self.nodes[at].address)
    }
}

fn is_jump(mnemonic: Mnemonic) -> bool {
    matches!(mnemonic, Mnemonic::Sjmp | Mnemonic::Ajmp | Mnemonic::Ljmp | Mnemonic::Jmp)
}
