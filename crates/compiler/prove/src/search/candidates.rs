//! The places and the pointers of which a fact may be needed.

use cranelift_entity::SecondaryMap;
use lockstep_joint::liveness::{Effect, Live, Liveness, Node, Nodes};
use lockstep_joint::rtl::{self, Rtl};
use lockstep_joint::syntax::{self, Operand, Operation, Unit, UnitId};
use lockstep_mid::graph::Graph;
use lockstep_mid::{BlockId, Value};

use crate::check::facts::Offset;
use crate::check::place::{Home, Place};
use crate::check::side::Position;
use crate::check::stretch::{Cut, Step};
use crate::check::world::World;
use crate::program::{Program, Selected};

pub struct Candidates {
    step: Step,
    /// The position of each of the upper side's blocks in an order that finishes a loop before it leaves it.
    ranks: SecondaryMap<BlockId, u32>,
    pseudos: Liveness,
    values: Option<Liveness>,
    /// The machine's pointer registers.
    registers: [Vec<Place>; 3],
    /// The pointers that RTL adds constants to.
    pointers: Vec<[Option<Place>; 2]>,
}

impl Candidates {
    pub fn new(program: &Program, id: UnitId, step: Step) -> Self {
        let unit = &program.rtl.units[id];
        let selected = (step == Step::Selection && program.routine(id).is_none())
            .then(|| program.selected(id));
        let graph = selected.map_or_else(|| unit.code.graph(), |it| Graph::of(it.function));
        let register = |number| {
            let home = program.contracts[id].home_of(lockstep_joint::ltl::Location::R(number));
            Vec::from_iter(home.map(Place::Machine))
        };
        Self {
            step,
            ranks: ranks(&graph),
            pseudos: Liveness::of_pseudos(&unit.code),
            values: selected.map(|it| live_values(it, &graph)),
            registers: [
                [Home::Dpl, Home::Dph].map(Place::Machine).into(),
                register(0),
                register(1),
            ],
            pointers: if step == Step::Image { pointers(unit) } else { Vec::new() },
        }
    }

    pub fn rank(&self, [upper, _]: Cut) -> u32 {
        if let Position::Statement { block, .. } = upper { self.ranks[block] } else { 0 }
    }

    /// The offsets have no constants yet.
    pub fn at(&self, world: &World, [upper, lower]: Cut) -> (Vec<Place>, Vec<Offset>) {
        let pseudos = live_at(&self.pseudos, if self.step == Step::Image { upper } else { lower });
        let values =
            self.values.as_ref().map(|liveness| live_at(liveness, upper)).unwrap_or_default();
        let is_live = |place: &Place| match *place {
            Place::Pseudo(pseudo) => pseudos.contains(Node::from_u32(pseudo.as_u32())),
            Place::Value(value, _) => values.contains(node(value)),
            Place::Argument(_) | Place::Result(_) | Place::Carry | Place::Stream(_) => false,
            _ => true,
        };
        let mut places = Vec::from_iter(world.bytes.keys().copied().filter(is_live));
        places.extend(world.known_cells());
        places.sort_unstable();
        let is_known = |place: &Place| places.binary_search(place).is_ok();
        let mut offsets = Vec::new();
        for word in self.registers.iter().filter(|word| word.iter().all(is_known)) {
            for pointer in &self.pointers {
                let mut base = pointer[..word.len()].to_vec();
                // A frame in internal RAM has an address of one byte.
                base.iter_mut()
                    .for_each(|it| _ = it.take_if(|it| *it == Place::Frame(1) && !is_known(it)));
                let offset = Offset { word: word.clone(), base, offset: 0 };
                let has_base = offset.base.iter().any(Option::is_some);
                if has_base
                    && offset.base.iter().flatten().all(is_known)
                    && !offsets.contains(&offset)
                {
                    offsets.push(offset);
                }
            }
        }
        (places, offsets)
    }
}

fn node(value: Value) -> Node {
    Node::from_u32(value.as_u32())
}

fn live_at(liveness: &Liveness, position: Position) -> Live {
    let mut live = Live::default();
    if let Position::Statement { block, index, .. } = position {
        live.reset(&liveness.live_out[block]);
        liveness.effects[block][index as usize..]
            .iter()
            .rev()
            .for_each(|effect| live.step_back(effect));
    }
    live
}

/// Reverse postorder, in which of two successors the one that stays in more loops comes first.
fn ranks(graph: &Graph) -> SecondaryMap<BlockId, u32> {
    let mut depths: SecondaryMap<BlockId, u32> = SecondaryMap::new();
    let mut successors: SecondaryMap<BlockId, smallvec::SmallVec<[BlockId; 2]>> =
        SecondaryMap::new();
    let mut last_header: SecondaryMap<BlockId, Option<BlockId>> = SecondaryMap::new();
    for &header in &graph.order {
        graph.predecessors[header].iter().for_each(|&before| successors[before].push(header));
        let mut pending = Vec::from_iter(graph.latches(header));
        while let Some(block) = pending.pop() {
            if last_header[block].replace(header) != Some(header) {
                depths[block] += 1;
                let earlier =
                    graph.predecessors[block].iter().filter(|&&it| graph.goes_back(it, header));
                pending.extend(earlier.filter(|_| block != header));
            }
        }
    }
    let ordered = Graph::new(graph.order[0], |block| {
        let mut next = successors[block].clone();
        next.sort_by_key(|&it| std::cmp::Reverse(depths[it]));
        next
    });
    ordered.order.into_iter().zip(1..).collect()
}

fn live_values(selected: &Selected, graph: &Graph) -> Liveness {
    let function = selected.function;
    let read = |value: Value| node(selected.absorbed[value].map_or(value, |(left, _)| left));
    let mut effects: SecondaryMap<BlockId, Vec<Effect>> = SecondaryMap::new();
    for &id in &graph.order {
        let block = &function.blocks[id];
        for inst in &block.insts {
            let reads = function.operands(inst).into_iter().map(read).collect();
            effects[id].push(Effect {
                reads,
                writes: inst.kind.results().iter().copied().map(node).collect(),
            });
        }
        let mut reads = Nodes::new();
        block.exit.clone().for_operands(|value| reads.push(read(*value)));
        let successors = block.exit.successors().into_iter();
        let writes =
            successors.flat_map(|next| &function.blocks[next].parameters).copied().map(node);
        effects[id].push(Effect { reads, writes: writes.collect() });
    }
    Liveness::of(graph, effects)
}

fn pointers(unit: &Unit<Rtl>) -> Vec<[Option<Place>; 2]> {
    let place = |operand: Operand<rtl::Place>| match operand.place()? {
        rtl::Place::Pseudo(pseudo) => Some(Place::Pseudo(pseudo)),
        rtl::Place::Cell(cell) => Some(Place::Cell(cell.address)),
    };
    let statements = unit.code.blocks.values().flat_map(|block| &block.statements);
    let pairs = statements.filter_map(|statement| match statement.step {
        syntax::Step::Do(Operation::Address { from, .. }) => Some(from),
        syntax::Step::Do(operation) => operation.access().map(|access| access.pointer),
        _ => None,
    });
    let mut pointers = Vec::from_iter(pairs.map(|pair| pair.map(place)));
    pointers.push([0, 1].map(|byte| Some(Place::Frame(byte))));
    pointers.sort_unstable();
    pointers.dedup();
    pointers
}
