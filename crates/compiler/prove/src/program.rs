//! The subject of a proof, with the tables that the checker looks things up in.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use lockstep_joint::link::Linked;
use lockstep_joint::rtl::Rtl;
use lockstep_joint::select::{Routine, Selection, needed_whole};
use lockstep_joint::syntax::{self, Base, UnitId};
use lockstep_logic::{Bits, Wire, bytes_of, constant, resize};
use lockstep_mcs51::{CostLabel, Exit, Instruction, Mnemonic, RESERVED, Timing};
use lockstep_mid::analysis::ByteMask;
use lockstep_mid::{self as mid, AssemblyId, BlockId, Def, InstKind, Op, Reach, Value};
use lockstep_source::calls::CalleeSet;
use lockstep_source::{self as source, BinaryOp, Comparison, FuncId, LabelId, Symbol, layout};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Subject;
use crate::check::place::Place;
use crate::check::side::{Stop, Target};
use crate::check::world::{End, Outcome, Role, World};
use crate::contract::{Contract, Kind, contracts};

/// How many branches above a jump table may narrow its index.
const GUARDS: usize = 8;

pub struct Program<'a> {
    pub subject: &'a Subject<'a>,
    pub rtl: &'a syntax::Program<Rtl>,
    pub linked: &'a Linked,
    /// It only tells which of two labels pays for the cycles of an edge.
    pub timing: &'a Timing,
    /// The bytes that are being proved.
    pub code: &'a [u8],
    pub contracts: PrimaryMap<UnitId, Contract>,
    pub units: BTreeMap<FuncId, UnitId>,
    /// The least and the most cycles of each routine whose image is proved.
    pub routine_cycles: FxHashMap<UnitId, [u64; 2]>,
    /// Those of the second DPTR, with the selector first. Empty unless compiled code uses it.
    pub pointer_registers: Vec<u8>,
    /// Whether some handler uses the registers without selecting their bank.
    pub counts_on_bank_zero: bool,
    /// A bit for each byte of direct RAM that holds a volatile object.
    pub volatile_cells: u128,
    selected: Vec<Option<Selected<'a>>>,
    /// The block of each instruction of assembly, by its address.
    assembly: FxHashMap<u32, AssemblyId>,
    blocks_with_code: EntitySet<AssemblyId>,
    /// The address of the first instruction of each piece of assembly.
    assembly_starts: FxHashSet<u32>,
    addresses: FxHashMap<UnitId, u16>,
}

/// A function of mid, with what selection has decided for it.
pub struct Selected<'a> {
    pub function: &'a mid::Function,
    pub parameters: Vec<ByteMask>,
    pub results: Vec<ByteMask>,
    /// The bytes of the frame that mid knows of.
    pub frame_size: u32,
    /// The sums that each access makes again, with their operands.
    pub absorbed: SecondaryMap<Value, Option<(Value, Value)>>,
    /// The blocks of RTL that a jump table may count on having passed.
    pub guards: EntitySet<BlockId>,
}

/// An edge of the image.
pub struct Way {
    pub to: u32,
    pub labels: Vec<LabelId>,
    /// The cycles that its first label pays for taking it.
    pub extra: u64,
}

impl<'a> Program<'a> {
    pub fn new(subject: &'a Subject, code: &'a [u8]) -> Self {
        let Subject { rtl, linked, timing, .. } = *subject;
        let functions = rtl.units.iter().filter_map(|(id, it)| Some((it.header.function()?, id)));
        let block_of = |origin: u32| {
            let extents = &linked.assembly_extents;
            let after = extents.partition_point(|(_, extent)| extent.end <= origin as usize);
            extents
                .get(after)
                .filter(|(_, extent)| extent.contains(&(origin as usize)))
                .map(|it| it.0)
        };
        let placed = linked.image.instructions.iter();
        let assembly =
            FxHashMap::from_iter(placed.filter_map(|it| Some((it.address, block_of(it.origin)?))));
        let mut blocks_with_code = EntitySet::new();
        blocks_with_code.extend(assembly.values().copied());
        let by_origin = BTreeMap::from_iter(
            linked.image.instructions.iter().rev().map(|it| (it.origin as usize, it.address)),
        );
        let firsts = linked
            .assembly_extents
            .iter()
            .filter_map(|(_, extent)| by_origin.range(extent.clone()).next());
        let second = subject.second_dptr.filter(|_| uses_second_dptr(rtl)).into_iter();
        let registers =
            second.flat_map(|it| [it.selector].into_iter().chain(it.bytes.into_iter().flatten()));
        let contracts = contracts(subject);
        let counts_on_bank =
            |it: &Contract| matches!(it.kind, Kind::Handler { .. }) && it.bank.is_some();
        Self {
            counts_on_bank_zero: contracts.values().any(counts_on_bank),
            subject,
            rtl,
            linked,
            timing,
            code,
            contracts,
            units: functions.collect(),
            routine_cycles: FxHashMap::default(),
            pointer_registers: registers.collect(),
            selected: rtl.units.keys().map(|id| Selected::of(subject, id)).collect(),
            assembly,
            blocks_with_code,
            assembly_starts: firsts.map(|(_, &address)| address).collect(),
            volatile_cells: volatile_cells(subject),
            addresses: linked
                .layout
                .units
                .iter()
                .map(|(&address, &unit)| (unit, address))
                .collect(),
        }
    }

    pub fn selected(&self, unit: UnitId) -> &Selected<'a> {
        self.selected[unit.as_u32() as usize].as_ref().expect("the unit is a function of mid")
    }

    /// What the unit computes, if it is a routine and selection has made it.
    pub fn routine(&self, unit: UnitId) -> Option<Routine> {
        self.subject.mid?.1.routines.get(&unit).copied()
    }

    /// The least and the most cycles.
    pub fn cost(&self, label: LabelId) -> [u64; 2] {
        let cost = &self.subject.costs[CostLabel::from_u32(label.as_u32())];
        [cost.least, cost.cycles].map(u64::from)
    }

    pub fn code_byte(&self, address: u32) -> u8 {
        self.code.get(address as usize).copied().unwrap_or(0xff)
    }

    /// The instruction, and the address after it.
    pub fn decode(&self, address: u32) -> (Instruction, u32) {
        match Instruction::decode(&[0, 1, 2].map(|it| self.code_byte(address + it)), address as u16)
        {
            Some((instruction, form)) => (instruction, address + u32::from(form.bytes)),
            None => (Instruction::new(RESERVED.mnemonic, []), address + 1),
        }
    }

    /// The first byte that is not the image's own, among those that no stretch runs: the constants,
    /// the assembly, the jump at the halt, and what the image leaves empty.
    pub fn changed_byte(&self) -> Option<u32> {
        let image = &self.linked.image;
        let mut is_compiled = vec![false; image.bytes.len()];
        for address in image.instructions.iter().map(|placed| placed.address) {
            let is_own = self.assembly_at(address).is_none() && Some(address) != image.halt;
            let length = image.decode(address).map_or(0, |(_, form)| form.bytes);
            is_compiled[address as usize..][..length.into()].fill(is_own);
        }
        let mut own = vec![0xff; image.bytes.len().max(self.code.len())];
        image
            .segments()
            .for_each(|segment| own[segment.clone()].copy_from_slice(&image.bytes[segment]));
        is_compiled.resize(own.len(), false);
        let is_changed = |&at: &usize| !is_compiled[at] && self.code_byte(at as u32) != own[at];
        (0..own.len()).find(is_changed).map(|at| at as u32)
    }

    pub fn assembly_at(&self, address: u32) -> Option<AssemblyId> {
        self.assembly.get(&address).copied()
    }

    /// Whether a piece of the block starts there. Bytes that are no instruction may come first.
    pub fn starts_assembly(&self, block: AssemblyId, address: u32) -> bool {
        let is_first =
            self.assembly_starts.contains(&address) && self.assembly_at(address) == Some(block);
        is_first || self.linked.image.undecoded.contains_key(&address)
    }

    pub fn has_edge_across(&self, label: LabelId) -> bool {
        let mut labels = self.linked.image.edges.iter().flat_map(|edge| &edge.labels);
        labels.any(|it| it.as_u32() == label.as_u32())
    }

    /// Whether the assembly has neither instructions nor labels.
    pub fn is_empty(&self, block: AssemblyId) -> bool {
        !self.blocks_with_code.contains(block)
            && self.rtl.assemblies[block].assembly.boundary.is_none()
    }

    /// Whether the assembly stands in no function of C.
    pub fn is_standalone(&self, block: AssemblyId) -> bool {
        let function = &self.subject.source.functions[self.rtl.assemblies[block].function];
        matches!(function.role, source::Role::Assembly { .. })
    }

    /// The first edge from `start` on that crosses the label.
    pub fn way_across(&self, label: LabelId, start: u32) -> Option<Way> {
        let (image, timing) = (&self.linked.image, self.timing);
        let crosses = |labels: &[CostLabel]| labels.iter().any(|it| it.as_u32() == label.as_u32());
        let later = &image.edges[image.edges.partition_point(|edge| edge.from < start)..];
        let edge = later.iter().find(|edge| crosses(&edge.labels))?;
        let (instruction, next) = self.decode(edge.from);
        let target = instruction.target().map(|target| image.in_bank(edge.from, target));
        let (to, extra) = match (edge.exit, instruction.mnemonic) {
            (Exit::Next, Mnemonic::Acall | Mnemonic::Lcall) => (next, timing.arrival(next)),
            (Exit::Next, _) => (next, 0),
            (Exit::Taken, Mnemonic::Sjmp | Mnemonic::Ajmp | Mnemonic::Ljmp) => (target?, 0),
            (Exit::Taken, _) => (
                target?,
                timing.jump(self.code_byte(edge.from), edge.from) + timing.arrival(target?),
            ),
        };
        let labels = edge.labels.iter().map(|it| LabelId::from_u32(it.as_u32())).collect();
        Some(Way { to, labels, extra: extra.into() })
    }

    pub fn base_address(&self, base: Base, world: &mut World) -> Bits {
        match self.linked.layout.bases.get(&base) {
            Some(&address) => constant(address.into(), 16),
            None => (0..2).flat_map(|_| world.circuit().unknown()).collect(),
        }
    }

    /// The address of a byte of the unit's frame, which is taken to lie within the software stack.
    pub fn frame_address(&self, unit: UnitId, world: &mut World, offset: u16) -> Bits {
        let (header, frames) = (&self.rtl.units[unit].header, &self.contracts[unit].frames);
        if let Some(top) = frames.top {
            let frame = top.wrapping_sub(header.frame_size as u16);
            return constant(frame.wrapping_add(offset).into(), 16);
        }
        let frame = world.word(self.linked.layout.ram.spill_space.address_bytes(), Place::Frame);
        let address = world.circuit().plus(&frame, offset.into());
        if frame.len() == 8 {
            let highest = constant(0xffu32.saturating_sub(header.frame_size).into(), 8);
            let fits = world.circuit().compare(Comparison::Le, false, &frame, &highest);
            world.solver.assume(fits);
        }
        resize(&address, false, 16)
    }

    /// A call through a pointer goes to a function of its set.
    pub fn pointer_target(
        &self,
        world: &mut World,
        role: Role,
        pointer: &[Wire],
        set: CalleeSet,
    ) -> Outcome<Target> {
        let addresses =
            self.rtl.callee_sets[set].iter().filter_map(|unit| self.addresses.get(unit));
        let hits =
            addresses.map(|&address| world.circuit().equal(pointer, &constant(address.into(), 16)));
        let hits = Vec::from_iter(hits);
        let is_listed = world.circuit().any(hits);
        world.require(role, is_listed, "it calls what is no function")?;
        Ok(Target::Pointer([bytes_of(pointer)[0], bytes_of(pointer)[1]], set))
    }

    pub fn describe(&self, stop: &Stop) -> String {
        match stop {
            Stop::Label(label) => format!("the label {label}"),
            Stop::Call(Target::Unit(unit), _) => format!("a call of `{}`", self.rtl.names[*unit]),
            Stop::Call(Target::Pointer(..), _) => "a call through a pointer".to_owned(),
            Stop::Call(Target::Assembly(_), _) => "assembly".to_owned(),
            Stop::Return(_) => "a return".to_owned(),
            Stop::Halt(_) => "the halt".to_owned(),
        }
    }

    pub fn parted(&self, world: &mut World, expected: &Stop, found: &str) -> End {
        world.fail(format!("it comes to {found}, and must come to {}", self.describe(expected)))
    }
}

fn uses_second_dptr(rtl: &syntax::Program<Rtl>) -> bool {
    let blocks = rtl.units.values().flat_map(|unit| unit.code.blocks.values());
    blocks.flat_map(|block| &block.statements).any(|statement| match statement.step {
        syntax::Step::Do(syntax::Operation::Store { to, .. }) => {
            matches!(to.reach, syntax::Reach::Stream { .. })
        }
        _ => false,
    })
}

impl<'a> Selected<'a> {
    fn of(subject: &Subject<'a>, id: UnitId) -> Option<Self> {
        let (program, selection): (&mid::Program, &Selection) = subject.mid?;
        let unit = &subject.rtl.units[id];
        let own = unit.header.function()?;
        let function = &program.functions[&own];
        // A caller that has only a pointer hands over every byte.
        let is_pointed_to = subject.rtl.callee_sets.values().any(|set| set.contains(&id));
        let masks = |masks: &Vec<ByteMask>| if is_pointed_to { Vec::new() } else { masks.clone() };
        Some(Self {
            function,
            parameters: masks(&selection.parameters[own]),
            results: masks(&selection.results[own]),
            frame_size: selection.frame_sizes[own],
            absorbed: absorbed(function),
            guards: guards(unit),
        })
    }
}

fn absorbed(function: &mid::Function) -> SecondaryMap<Value, Option<(Value, Value)>> {
    let needed = needed_whole(function);
    let mut absorbed = SecondaryMap::new();
    for inst in function.blocks.values().flat_map(|block| &block.insts) {
        let (InstKind::Load(_, access)
        | InstKind::Store(access, _)
        | InstKind::Modify { to: access, .. }) = inst.kind
        else {
            continue;
        };
        let is_internal =
            matches!(access.reach, Reach::Known(source::Space::Data | source::Space::Idata));
        if let Def::Op(Op::Binary { op: BinaryOp::Add, left, right, .. }) =
            function.def(access.address)
            && function.is_fixed(right)
            && !needed.contains(access.address)
            && (is_internal || function.shape(access.address).bytes == 2)
        {
            absorbed[access.address] = Some((left, right));
        }
    }
    absorbed
}

fn guards(unit: &syntax::Unit<Rtl>) -> EntitySet<BlockId> {
    let graph = unit.code.graph();
    let mut guards = EntitySet::new();
    for &block in &graph.order {
        if let syntax::Exit::Table { .. } = unit.code.blocks[block].exit {
            let above = std::iter::successors(Some(block), |&it| graph.only_predecessor(it));
            guards.extend(above.take(GUARDS).filter(|&it| graph.only_predecessor(it).is_some()));
        }
    }
    guards
}

fn volatile_cells(subject: &Subject) -> u128 {
    let (program, mut cells) = (subject.source, 0);
    for (&symbol, &home) in &subject.linked.layout.source.homes {
        let ty = match symbol {
            Symbol::Global(id) if program.globals[id].volatile => program.globals[id].ty,
            _ => continue,
        };
        let bytes = match home {
            layout::Home::Fixed(source::Space::Data | source::Space::Idata, start) => {
                u32::from(start)..u32::from(start) + program.types.size(ty)
            }
            layout::Home::Fixed(source::Space::Bit, bit @ ..0x80) => {
                let holder = 0x20 + u32::from(bit / 8);
                holder..holder + 1
            }
            _ => continue,
        };
        bytes.for_each(|address| cells |= 1u128.checked_shl(address).unwrap_or(0));
    }
    cells
}
