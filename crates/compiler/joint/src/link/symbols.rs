//! Addresses: numbers for what is in RAM, and anchors for what is in code memory.

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexMap;
use lockstep_mcs51::{Address, Anchor, Byte, Word};
use lockstep_mid::memory::{Spot, size_of};
use lockstep_mid::{self as mid, Context};
use lockstep_source::linking::Site;
use lockstep_source::{FuncId, GlobalId, Symbol};
use rustc_hash::FxHashMap;

use super::Ram;
use crate::ltl::Lin;
use crate::syntax::{Base, Fixed, UnitId, UnitKind};

pub struct Symbols<'a> {
    context: &'a Context<'a>,
    ram: &'a Ram,
    /// That of the unit that is being written.
    pub thread: FuncId,
    units: SecondaryMap<FuncId, Option<UnitId>>,
    /// The constants that code memory must hold.
    pub constants: IndexMap<mid::Base, Anchor>,
    /// The anchors of the entries of standalone assembly.
    pub entries: FxHashMap<(FuncId, u32), Anchor>,
    anchors: usize,
}

/// The first anchors are the units'.
pub fn anchor_of(unit: UnitId) -> Anchor {
    Anchor::new(unit.index())
}

impl<'a> Symbols<'a> {
    pub fn new(program: &Lin, context: &'a Context<'a>, ram: &'a Ram) -> Self {
        let mut units = SecondaryMap::new();
        for (id, unit) in &program.units {
            if let UnitKind::Function(function) = unit.header.kind {
                units[function] = Some(id);
            }
        }
        let thread = context.source.entry;
        let anchors = program.units.len();
        Self {
            context,
            ram,
            thread,
            units,
            constants: IndexMap::new(),
            entries: FxHashMap::default(),
            anchors,
        }
    }

    pub fn unit(&self, function: FuncId) -> UnitId {
        self.units[function].expect("something leads to it, so it has code")
    }

    pub fn new_anchor(&mut self) -> Anchor {
        self.anchors += 1;
        Anchor::new(self.anchors - 1)
    }

    pub fn entry(&mut self, function: FuncId, position: u32) -> Anchor {
        let unused = self.new_anchor();
        *self.entries.entry((function, position)).or_insert(unused)
    }

    pub fn word(&mut self, Fixed { base, offset }: Fixed) -> Word {
        let in_ram = |address: u32| Word::Literal((address as u16).wrapping_add(offset));
        let in_code = |anchor| Word::Address(Address { anchor, offset: offset.into() });
        match base {
            None => in_ram(0),
            Some(Base::Frame) => unreachable!("only RTL names the frame"),
            Some(Base::StackTop) => in_ram(self.ram.software_stack(self.thread).end),
            Some(Base::SpillArea) => in_ram(self.ram.spill_area.start),
            Some(Base::Named(mid::Base::Symbol(Symbol::Function(id)))) => {
                in_code(anchor_of(self.unit(id)))
            }
            Some(Base::Named(mid::Base::Symbol(object)))
                if let Some(&Spot::Ram(space, position)) =
                    self.context.placement.spots.get(&object) =>
            {
                in_ram(self.ram.block_start(space) + position)
            }
            Some(Base::Named(mid::Base::Symbol(object)))
                if let Some(&Spot::At(_, address)) = self.context.placement.spots.get(&object) =>
            {
                in_ram(address.into())
            }
            Some(Base::Named(mid::Base::Symbol(Symbol::Global(id))))
                if let Site::Assembly(function, position) =
                    self.context.source.globals[id].site =>
            {
                in_code(self.entry(function, position))
            }
            Some(Base::Named(constant)) => {
                let unused = self.new_anchor();
                in_code(*self.constants.entry(constant).or_insert(unused))
            }
        }
    }

    pub fn bytes(&mut self, fixed: Fixed) -> [Byte; 2] {
        match self.word(fixed) {
            Word::Literal(word) => word.to_le_bytes().map(Byte::Literal),
            Word::Address(address) => [Byte::Low(address), Byte::High(address)],
        }
    }

    pub fn contents(&mut self, constant: mid::Base) -> Vec<Byte> {
        match constant {
            mid::Base::Symbol(Symbol::Global(id)) => self.first_value(id),
            mid::Base::Symbol(object) => {
                vec![Byte::Literal(0); size_of(self.context.source, object) as usize]
            }
            mid::Base::Image(first) => {
                let runs = self.context.placement.start_up.initialised.iter();
                runs.filter(|run| run[0] == first)
                    .flatten()
                    .flat_map(|&id| self.first_value(id))
                    .collect()
            }
            mid::Base::PowersOfTwo => (0..8).map(|power| Byte::Literal(1 << power)).collect(),
        }
    }

    pub fn first_value(&mut self, id: GlobalId) -> Vec<Byte> {
        let Context { source, placement, .. } = self.context;
        let global = &source.globals[id];
        let mut bytes: Vec<Byte> = global.bytes.iter().copied().map(Byte::Literal).collect();
        bytes.resize(size_of(source, Symbol::Global(id)) as usize, Byte::Literal(0));
        for pointer in &global.relocations {
            let base = Base::Named(mid::Base::Symbol(pointer.target));
            let [low, high] = self.bytes(Fixed::at(base, pointer.addend as u16));
            let generic = [low, high, Byte::Literal(placement.space_of(pointer.target).tag())];
            let stored = bytes[pointer.offset as usize..].iter_mut().take(pointer.width.into());
            for (byte, part) in stored.zip(generic) {
                *byte = part;
            }
        }
        bytes
    }
}
