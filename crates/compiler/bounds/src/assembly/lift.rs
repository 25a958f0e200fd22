//! Turns the assembly in the image into routines of the source tree, with its labels and its jumps.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, EntitySet};
use lockstep_diagnostics::Span;
use lockstep_mcs51::flow::{Graph, Node, NodeId, Way};
use lockstep_mcs51::{Byte, CostLabel, Mnemonic, Operand, sfr};
use lockstep_source::construct::{branch, constant};
use lockstep_source::layout::Home;
use lockstep_source::walk_block;
use lockstep_source::{
    Binding, Block, Call, Callee, External, FuncId, GotoLabelId, IntType, LabelId,
};
use lockstep_source::{
    LabelKind, LocalId, Note, PlaceKind, Role, Space, Stmt, StmtKind, Symbol, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::instructions::{BANKS_END, Emitter, LOCALS, MAX_COUNTERS, Machine, SHARED};
use crate::Input;
use crate::effects::Effects;

/// A block of assembly, or what a call in one leads to.
///
/// Of its calls, one through a constant is that of the routine with this number, a direct one is that
/// of a compiled function, and an external one leads where nothing can follow.
pub struct Routine {
    /// The function whose assembly it is.
    pub function: FuncId,
    pub span: Span,
    pub body: Block,
    pub locals: usize,
}

#[derive(Default)]
pub struct Lifted {
    pub routines: Vec<Routine>,
    /// By the label at which a block or a naked handler starts.
    pub starts: FxHashMap<LabelId, usize>,
}

struct Lifter<'a> {
    input: &'a Input<'a>,
    graph: &'a Graph<'a>,
    /// The labels at which blocks end.
    ends: EntitySet<LabelId>,
    lifted: Lifted,
    /// The routine of each node that is called, and what it writes. None while it is being lifted.
    called: FxHashMap<NodeId, Option<(usize, Vec<LocalId>)>>,
}

/// The nodes of a routine by address, each with the bytes that are pushed there.
type Nodes = BTreeMap<u32, (NodeId, Option<usize>)>;

fn label_id(label: CostLabel) -> LabelId {
    LabelId::from_u32(label.as_u32())
}

impl Lifted {
    pub fn of(input: &Input, effects: &Effects) -> Self {
        let Some(graph) = input.graph else { return Self::default() };
        let program = input.program;
        let (mut firsts, mut ends) = (EntitySet::new(), EntitySet::new());
        for (id, function) in &program.functions {
            function.walk_assembly(&mut |assembly, _| {
                firsts.extend(assembly.boundary.map(|[start, _]| start));
                ends.extend(assembly.boundary.map(|[_, end]| end));
            });
            if let (Role::Assembly { .. }, Some(_)) = (function.role, program.handler(id))
                && let StmtKind::Cost(entry) = function.body[0].kind
            {
                firsts.insert(entry);
            }
        }
        let mut starts = BTreeMap::new();
        for Way { to, labels } in graph.labelled_ways() {
            for (position, &label) in labels.iter().enumerate() {
                if firsts.contains(label_id(label)) {
                    starts.insert(label_id(label), Way { to, labels: &labels[position..] });
                }
            }
        }
        let (lifted, called) = Default::default();
        let mut lifter = Lifter { input, graph, ends, lifted, called };
        let machine = lifter.machine(effects, starts.values().copied().collect());
        for (label, way) in starts {
            let routine = lifter.routine(&machine, way, label);
            lifter.lifted.starts.insert(label, routine);
        }
        lifter.lifted
    }
}

impl<'a> Lifter<'a> {
    fn machine(&self, effects: &Effects, mut pending: Vec<Way<'a>>) -> Machine<'a> {
        let Input { program, calls, .. } = *self.input;
        let shared = self.shared_addresses(effects);
        let (mut counters, mut seen) = (Vec::new(), FxHashSet::default());
        let mut points_to_banks = false;
        while let Some(way) = pending.pop() {
            for (id, _) in self.nodes(way).into_values() {
                let node = &self.graph.nodes[id];
                points_to_banks |= matches!(
                    node.instruction.operands[..],
                    [Operand::R(0 | 1), Operand::Imm8(Byte::Literal(..BANKS_END))]
                );
                pending.extend(
                    node.callees().filter(|&it| seen.insert(it)).map(|it| self.entering(it)),
                );
                if let (
                    Mnemonic::Djnz | Mnemonic::Inc | Mnemonic::Dec,
                    &[Operand::Direct(address @ 8..0x80), ..],
                ) = (node.instruction.mnemonic, &node.instruction.operands[..])
                    && !counters.contains(&address)
                    && !shared.contains(&address)
                {
                    counters.push(address);
                }
            }
        }
        counters.truncate(MAX_COUNTERS);
        let mut has_one_bank = true;
        for function in program.functions.values() {
            function.walk_assembly(&mut |assembly, _| {
                has_one_bank &= lockstep_assembly::Code::of(assembly).bank_switches.is_empty();
            });
        }
        for handler in program.handlers.iter().filter(|handler| handler.bank != 0) {
            let reached = calls.reached(handler.function, |_| true);
            has_one_bank &= !reached.iter().any(|id| program.functions[id].has_assembly());
        }
        let types = &program.types;
        let [byte, word] = [IntType::U8, IntType::U16]
            .map(|int| types.find(&Type::Int(int)).expect("the driver has added both"));
        Machine { types, byte, word, has_one_bank, points_to_banks, counters }
    }

    /// The direct addresses that another thread than `main` may write.
    fn shared_addresses(&self, effects: &Effects) -> FxHashSet<u8> {
        let Input { program, calls, pointers, layout, .. } = *self.input;
        if self.input.has_foreign_handlers {
            return (0..=u8::MAX).collect();
        }
        let (mut addresses, mut objects) = (FxHashSet::default(), Vec::new());
        for thread in program.threads().skip(1) {
            objects
                .extend(effects.of_function[thread].writes.ones().map(|it| pointers.objects[it]));
            for id in calls.reached(thread, |_| true).iter() {
                program.functions[id].walk_assembly(&mut |assembly, _| {
                    addresses.extend(&lockstep_assembly::Code::of(assembly).numbered_ram);
                    objects.extend(assembly.bindings.iter().filter_map(|binding| match *binding {
                        Binding::Global(global) => Some(Symbol::Global(global)),
                        Binding::Local(local) => Some(Symbol::Local(id, local)),
                        _ => None,
                    }));
                });
            }
        }
        for object in objects {
            let size = lockstep_mid::memory::size_of(program, object) as usize;
            match layout.homes.get(&object) {
                Some(&Home::Fixed(Space::Bit, bit)) => {
                    addresses.extend(Operand::Bit(bit as u8).direct_address());
                }
                Some(&Home::Fixed(space, start)) if space.memory() == Space::Idata => {
                    addresses.extend((start as u8..=u8::MAX).take(size));
                }
                _ => {}
            }
        }
        addresses
    }

    /// The way by which a call comes to a node.
    fn entering(&self, to: NodeId) -> Way<'a> {
        let entries = self.graph.image.entries_at(self.graph.nodes[to].address);
        let labels = entries.iter().map(|entry| &entry.labels[..]).find(|it| !it.is_empty());
        Way { to, labels: labels.unwrap_or_default() }
    }

    /// The function whose first label this is, if it is compiled.
    fn compiled(&self, label: LabelId) -> Option<FuncId> {
        let place = self.input.program.labels[label];
        let is_assembly =
            matches!(self.input.program.functions[place.function].role, Role::Assembly { .. });
        (place.kind == LabelKind::Entry && !is_assembly).then_some(place.function)
    }

    /// Whether a routine goes on beyond the labels of this way.
    fn stays(&self, way: Way) -> bool {
        let mut labels = way.labels.iter().copied().map(label_id);
        !labels.any(|label| self.ends.contains(label) || self.compiled(label).is_some())
    }

    fn nodes(&self, start: Way) -> Nodes {
        let mut nodes = Nodes::new();
        let mut pending = vec![(start, Some(0))];
        let mut is_balanced = true;
        while let Some((way, pushed)) = pending.pop() {
            let node = &self.graph.nodes[way.to];
            if !self.stays(way) {
                continue;
            }
            if let Some(&(_, known)) = nodes.get(&node.address) {
                is_balanced &= known == pushed;
                continue;
            }
            nodes.insert(node.address, (way.to, pushed));
            let after = match node.instruction.mnemonic {
                _ if node.instruction.writes().any(|it| it == sfr::SP) => None,
                Mnemonic::Push => pushed.map(|it| it + 1),
                Mnemonic::Pop => pushed.and_then(|it| it.checked_sub(1)),
                _ => pushed,
            };
            is_balanced &= after.is_some();
            pending.extend(node.ways().map(|way| (way, after)));
        }
        nodes.values_mut().for_each(|(_, pushed)| *pushed = pushed.filter(|_| is_balanced));
        nodes
    }

    /// `near` is a label that stands for it, if it has none of its own.
    fn routine(&mut self, machine: &Machine, start: Way<'a>, near: LabelId) -> usize {
        let near = start.labels.first().copied().map_or(near, label_id);
        let place = self.input.program.labels[near];
        let nodes = self.nodes(start);
        let emitter = Emitter { machine, block: Vec::new(), span: place.span, pushed: None };
        let mut body = Body { emitter, near, goto_labels: FxHashMap::default() };
        self.way(&mut body, None, start);
        let mut backward = BTreeMap::<NodeId, Vec<&Node>>::new();
        for node in nodes.values().map(|&(id, _)| &self.graph.nodes[id]) {
            let goes_back =
                |way: &Way| self.stays(*way) && self.graph.nodes[way.to].address <= node.address;
            for way in node.ways().filter(goes_back).filter(|_| !is_counted(node)) {
                let sources = backward.entry(way.to).or_default();
                sources.extend(
                    sources.last().is_none_or(|it| it.address != node.address).then_some(node),
                );
            }
        }
        for &(id, pushed) in nodes.values() {
            let label = body.goto_label(id, None);
            body.push(StmtKind::GotoLabel(label));
            // Each jump back has a loop of its own, and the last is the outermost.
            for source in backward.get(&id).into_iter().flatten().rev() {
                self.start_loop(&mut body, &nodes, id, source);
            }
            body.emitter.pushed = pushed;
            self.node(&mut body, &nodes, id);
        }
        let (function, span) = (place.function, place.span);
        self.lifted.routines.push(Routine {
            function,
            span,
            body: body.emitter.block,
            locals: LOCALS,
        });
        self.lifted.routines.len() - 1
    }

    fn start_loop(&self, body: &mut Body, nodes: &Nodes, head: NodeId, source: &Node) {
        // A far branch has its label on the way to a jump.
        let ways = nodes.values().flat_map(|&(id, _)| self.graph.nodes[id].ways());
        let arrivals = ways.filter(|way| self.graph.nodes[way.to].address == source.address);
        let mut ways = source.ways().filter(|way| way.to == head).chain(arrivals);
        let label = ways.find_map(|way| way.labels.first().copied());
        let span = self.input.program.labels[label.map_or(body.near, label_id)].span;
        let kind = StmtKind::GotoLabel(body.goto_label(head, Some(source.address)));
        body.emitter.block.push(Stmt { kind, span });
        if let Some(&most) = self.input.stated.assembly_rounds.get(&span) {
            // A loop that ends in a plain jump has its test before its body.
            let starts = most.saturating_add(source.next.is_none().into());
            body.emitter.block.push(Stmt { kind: StmtKind::Note(Note::Rounds(starts)), span });
        }
    }

    fn node(&mut self, body: &mut Body, nodes: &Nodes, id: NodeId) {
        let graph = self.graph;
        let node = &graph.nodes[id];
        let from = Some(node.address);
        if node.leaves || graph.image.stray_returns.contains(&node.address) {
            body.call(Callee::External(External::Send), Emitter::all_shared().collect());
        } else if let (true, Some(taken)) = (is_counted(node), node.taken) {
            let counted = nodes.range(graph.nodes[taken.to].address..=node.address);
            counted.for_each(|(_, &(id, _))| body.emitter.skip(&graph.nodes[id].instruction));
        } else if !node.functions.is_empty() || node.routine.is_some() {
            self.calls(body, node);
        } else if let Some(condition) = body.emitter.instruction(&node.instruction) {
            let taken =
                body.nested(|body| node.taken.into_iter().for_each(|it| self.way(body, from, it)));
            body.emitter.block.push(branch(condition, taken, Vec::new()));
        } else {
            let mut jumps = node.table.iter().copied().chain(node.taken).peekable();
            while let Some(way) = jumps.next() {
                let jump = body.nested(|body| self.way(body, from, way));
                body.choose(jump, jumps.peek().is_none());
            }
        }
        match node.next {
            Some(next) => self.way(body, from, next),
            None if from == graph.image.halt => body.push(StmtKind::Halt(body.emitter.number(0))),
            None => body.leave(),
        }
    }

    fn calls(&mut self, body: &mut Body, node: &Node) {
        // The routine of a call through a pointer only leads on to the function.
        let routine = node.routine.filter(|_| node.functions.is_empty());
        let mut rest = Block::new();
        for callee in node.functions.iter().copied().chain(routine) {
            let found = self.called(body.emitter.machine, callee, body.near);
            let call = body.nested(|body| match found {
                Some((number, written)) => {
                    // A store through a pointer forgets every counter, and may reach this routine's bytes too.
                    if written.contains(&LocalId::new(SHARED - 1)) {
                        body.emitter.forget_pushed();
                    }
                    let Emitter { machine, span, .. } = body.emitter;
                    body.call(
                        Callee::Indirect(constant(number as u64, machine.word, span)),
                        written,
                    );
                }
                None => {
                    body.call(Callee::External(External::Send), Emitter::all_shared().collect())
                }
            });
            rest = if rest.is_empty() {
                call
            } else {
                vec![branch(body.emitter.unknown(), call, rest)]
            };
        }
        body.emitter.block.extend(rest);
    }

    /// None if it recurses.
    fn called(
        &mut self,
        machine: &Machine,
        node: NodeId,
        near: LabelId,
    ) -> Option<(usize, Vec<LocalId>)> {
        if let Some(known) = self.called.get(&node) {
            return known.clone();
        }
        self.called.insert(node, None);
        let number = self.routine(machine, self.entering(node), near);
        let mut written = EntitySet::new();
        walk_block(&self.lifted.routines[number].body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(place, _) if let PlaceKind::Local(local) = place.kind => {
                written.insert(local);
            }
            StmtKind::Call(call) => written.extend(call.results.iter().copied()),
            _ => {}
        });
        let found = Some((number, written.iter().filter(|it| it.index() < SHARED).collect()));
        self.called.insert(node, found.clone());
        found
    }

    /// Crosses the labels of a way from the instruction at `from`, and goes where it leads.
    fn way(&self, body: &mut Body, from: Option<u32>, way: Way) {
        for label in way.labels.iter().copied().map(label_id) {
            if let Some(function) = self.compiled(label) {
                body.call(Callee::Direct(function), Emitter::all_shared().collect());
                return body.leave();
            }
            body.push(StmtKind::Cost(label));
            if self.ends.contains(label) {
                return body.leave();
            }
        }
        let source = from.filter(|&from| self.graph.nodes[way.to].address <= from);
        let label = body.goto_label(way.to, source);
        body.push(StmtKind::Goto(label));
    }
}

/// Whether it ends a loop whose whole time its label has.
fn is_counted(node: &Node) -> bool {
    node.instruction.mnemonic == Mnemonic::Djnz
        && node.taken.is_some_and(|way| way.labels.is_empty())
        && node.instruction.target().is_some_and(|target| target <= node.address as u16)
}

struct Body<'a> {
    emitter: Emitter<'a>,
    near: LabelId,
    /// By the node, and by the address of the jump if that goes back.
    goto_labels: FxHashMap<(NodeId, Option<u32>), GotoLabelId>,
}

impl Body<'_> {
    fn push(&mut self, kind: StmtKind) {
        self.emitter.block.push(Stmt { kind, span: self.emitter.span });
    }

    fn goto_label(&mut self, node: NodeId, source: Option<u32>) -> GotoLabelId {
        let unused = GotoLabelId::new(self.goto_labels.len());
        *self.goto_labels.entry((node, source)).or_insert(unused)
    }

    fn nested(&mut self, emit: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.emitter.block);
        emit(self);
        std::mem::replace(&mut self.emitter.block, outer)
    }

    /// One of several jumps. The last is taken if no other is.
    fn choose(&mut self, jump: Block, is_last: bool) {
        if is_last {
            self.emitter.block.extend(jump);
        } else {
            self.emitter.block.push(branch(self.emitter.unknown(), jump, Vec::new()));
        }
    }

    fn call(&mut self, callee: Callee, results: Vec<LocalId>) {
        let arguments = (0..SHARED).map(|local| self.emitter.local(local)).collect();
        self.push(StmtKind::Call(Call { callee, arguments, results }));
    }

    fn leave(&mut self) {
        self.push(StmtKind::Return((0..SHARED).map(|local| self.emitter.local(local)).collect()));
    }
}
