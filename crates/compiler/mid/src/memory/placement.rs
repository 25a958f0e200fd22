//! Gives each object a memory.
//!
//! Constants go to code memory. The other objects compete for internal RAM by their traffic per
//! byte, in groups that share accesses, and the losers go to external RAM.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;
use lockstep_source::calls::CallGraph;
use lockstep_source::{FuncId, Program, Space, Symbol};
use rustc_hash::FxHashMap;

use super::arrange::{StartUp, arrange, starts_as_zero};
use super::tally::{Ranks, Tally};
use super::usage::{Usage, estimate};
use super::{Pointers, Reserved, Targets, size_of};
use crate::{Base, Def, Function, Value};

/// Once this many groups have failed to fit, internal RAM counts as full.
const MAX_MISSES: usize = 64;
const SCALAR_BYTES: u32 = 4;

/// The room for objects, after registers, spilled values and the hardware stack have had theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub direct: u32,
    /// All of internal RAM, so it includes `direct`.
    pub internal: u32,
    pub has_external: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    /// At this address: the program's choice, or one in direct RAM or among the bits.
    At(Space, u16),
    /// This far into the block of this space's objects.
    Ram(Space, u32),
    Code,
    /// This far into a recursive function's frame.
    Frame(u32),
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub spots: FxHashMap<Symbol, Spot>,
    /// The size of the block of objects in each of `Idata`, `Pdata` and `Xdata`.
    pub blocks: BTreeMap<Space, u32>,
    /// The bytes of internal RAM that are reserved or hold direct objects. If those overflow, it
    /// goes on past the end of internal RAM.
    pub taken: FixedBitSet,
    pub start_up: StartUp,
    /// The bytes of each recursive function's frame that its return address and objects take.
    pub frame_sizes: SecondaryMap<FuncId, u32>,
    /// For a function that recurses on the hardware stack, how many calls can be active at once.
    pub depth_limits: SecondaryMap<FuncId, Option<u8>>,
    /// Where the frames of recursive functions are, and values for which direct RAM has no room.
    pub spill_space: Space,
    /// The objects in each whole memory, as positions in [`Pointers::objects`].
    pub(super) memories: BTreeMap<Space, FixedBitSet>,
}

impl Placement {
    /// With no object, and frames in internal RAM.
    pub fn empty() -> Self {
        Self {
            spots: FxHashMap::default(),
            blocks: [Space::Idata, Space::Pdata, Space::Xdata].map(|space| (space, 0)).into(),
            taken: FixedBitSet::new(),
            start_up: StartUp::default(),
            frame_sizes: SecondaryMap::new(),
            depth_limits: SecondaryMap::new(),
            spill_space: Space::Idata,
            memories: BTreeMap::new(),
        }
    }

    /// The number that an address is, if that is known before the link.
    pub fn known_address(&self, function: &Function, address: Value) -> Option<u16> {
        match function.def(address) {
            Def::Const(address) => Some(address as u16),
            Def::Address(Base::Symbol(object), offset)
                if let Some(&Spot::At(_, start)) = self.spots.get(&object) =>
            {
                Some(start.wrapping_add(offset))
            }
            _ => None,
        }
    }

    pub fn space_of(&self, object: Symbol) -> Space {
        match self.spots.get(&object) {
            Some(Spot::At(space, _) | Spot::Ram(space, _)) => *space,
            Some(Spot::Frame(_)) => self.spill_space,
            Some(Spot::Code) | None => Space::Code,
        }
    }

    /// The one space that holds all of `targets`, if there is one.
    pub fn common_space(&self, targets: &Targets) -> Option<Space> {
        if targets.wild {
            return None;
        }
        // Without targets the pointer is null, and its tag says external RAM.
        if targets.objects.is_clear() {
            return Some(Space::Xdata);
        }
        let mut memories = self.memories.iter();
        memories.find(|(_, objects)| targets.objects.is_subset(objects)).map(|(&space, _)| space)
    }
}

pub fn place(
    program: &Program,
    calls: &CallGraph,
    pointers: &Pointers,
    reserved: &Reserved,
    budget: Budget,
) -> Placement {
    let spill_space = if budget.has_external { Space::Xdata } else { Space::Idata };
    let usage = estimate(program, calls, pointers);
    let mut chooser = Chooser {
        program,
        calls,
        ranks: Ranks::new(calls),
        pointers,
        usage: &usage,
        budget,
        spill_space,
        spaces: vec![None; pointers.objects.len()],
        internal: Internal::default(),
    };
    let has_handlers = program.has_threads();
    let is_atomic = |&number: &usize| has_handlers && usage.updated_in_place.contains(number);
    let (mut atomic, others): (Vec<_>, Vec<_>) = (0..pointers.objects.len()).partition(is_atomic);
    for number in others {
        if let Some(space) = chooser.required_space(pointers.objects[number]) {
            chooser.assign(number, space);
        }
    }
    atomic.sort_by_key(|&number| size_of(program, pointers.objects[number]));
    for number in atomic {
        chooser.place_atomic(number);
    }
    let mut misses = 0;
    for group in groups_by_worth(program, pointers, &usage) {
        if !chooser.place_group(&group, misses < MAX_MISSES) {
            misses += 1;
        }
    }
    chooser.fill_direct();
    let spaces = chooser.spaces.iter().map(|space| space.unwrap_or(spill_space));
    let objects: Vec<_> = pointers.objects.iter().copied().zip(spaces).collect();
    arrange(program, calls, reserved, &objects, spill_space)
}

fn groups_by_worth(program: &Program, pointers: &Pointers, usage: &Usage) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for number in 0..pointers.objects.len() {
        groups.entry(usage.sharing.find(number)).or_default().push(number);
    }
    let with_worth = |group: Vec<usize>| {
        let traffic: f64 = group.iter().map(|&n| usage.traffic[n] + usage.fixed_traffic[n]).sum();
        let size: f64 = group.iter().map(|&n| size_of(program, pointers.objects[n]) as f64).sum();
        (traffic / size, group)
    };
    let mut groups: Vec<_> = groups.into_values().map(with_worth).collect();
    groups.sort_by(|a, b| b.0.total_cmp(&a.0));
    groups.into_iter().map(|(_, group)| group).collect()
}

/// What has been put in internal RAM so far.
#[derive(Clone, Default)]
struct Internal {
    direct: Tally,
    indirect: Tally,
}

struct Chooser<'a> {
    program: &'a Program,
    calls: &'a CallGraph,
    ranks: Ranks<'a>,
    pointers: &'a Pointers,
    usage: &'a Usage,
    budget: Budget,
    spill_space: Space,
    spaces: Vec<Option<Space>>,
    internal: Internal,
}

impl Chooser<'_> {
    fn required_space(&self, object: Symbol) -> Option<Space> {
        let (declared, read_only) = match object {
            Symbol::Local(function, _) if self.calls.recursive.contains(function) => {
                return Some(self.spill_space);
            }
            Symbol::Local(function, id) => {
                (self.program.functions[function].locals[id].space, false)
            }
            Symbol::Global(id) => {
                (self.program.globals[id].space, self.program.globals[id].read_only)
            }
            Symbol::Function(_) => (Some(Space::Code), true),
        };
        let is_constant = matches!(object, Symbol::Global(_)) && !self.pointers.is_written(object);
        let assumed = self.pointers.assumed_space(object).filter(|&space| match space {
            Space::Code => read_only || is_constant,
            Space::Pdata | Space::Xdata => self.budget.has_external,
            Space::Data | Space::Idata | Space::Sfr | Space::Bit => true,
        });
        declared.or(assumed).or(read_only.then_some(Space::Code))
    }

    fn assign(&mut self, number: usize, space: Space) {
        self.spaces[number] = Some(space);
        let tally = match space {
            Space::Data => &mut self.internal.direct,
            Space::Idata => &mut self.internal.indirect,
            _ => return,
        };
        let object = self.pointers.objects[number];
        let bytes = size_of(self.program, object);
        match object {
            Symbol::Local(function, _) if self.calls.recursive.contains(function) => {}
            Symbol::Local(function, _) => tally.add_local(function, bytes, &self.ranks),
            Symbol::Global(id) if self.program.globals[id].address.is_some() => {}
            _ => tally.add_global(bytes),
        }
    }

    /// Only in direct RAM is an update one instruction, which a handler cannot come between.
    fn place_atomic(&mut self, number: usize) {
        let object = self.pointers.objects[number];
        let size = size_of(self.program, object);
        let has_room = self.internal.direct.size().saturating_add(size) <= self.budget.direct;
        // SDCC's small model has it there however scarce the room, and the program counts on that.
        let is_expected = self.program.default_space == Space::Data && size <= SCALAR_BYTES;
        let is_movable =
            matches!(object, Symbol::Global(id) if self.program.globals[id].address.is_none());
        match self.required_space(object) {
            None if is_movable && (has_room || is_expected) => self.assign(number, Space::Data),
            Some(Space::Idata) if is_movable && has_room => self.assign(number, Space::Data),
            Some(space) => self.assign(number, space),
            None => {}
        }
    }

    /// Returns false if internal RAM was tried and had no room.
    fn place_group(&mut self, group: &[usize], try_internal: bool) -> bool {
        let free: Vec<usize> =
            group.iter().copied().filter(|&n| self.spaces[n].is_none()).collect();
        let is_in = |space| group.iter().any(|&n| self.spaces[n].map(Space::memory) == Some(space));
        let in_ram = is_in(Space::Xdata) || is_in(Space::Idata);
        if !in_ram && free.iter().all(|&n| self.is_unchanging_table(n)) {
            for &n in &free {
                self.assign(n, Space::Code);
            }
            return true;
        }
        let size = |&n: &usize| size_of(self.program, self.pointers.objects[n]);
        let too_large = free.iter().any(|n| size(n) > self.budget.internal);
        if self.budget.has_external && (is_in(Space::Xdata) || too_large || !try_internal) {
            return true;
        }
        let before = self.internal.clone();
        // Without external RAM there is no other choice, and layout reports the overflow.
        let fits = free.iter().all(|&n| self.place_internally(n) || !self.budget.has_external);
        if !fits {
            self.internal = before;
            for &n in &free {
                self.spaces[n] = None;
            }
        }
        fits
    }

    fn is_unchanging_table(&self, number: usize) -> bool {
        let object = self.pointers.objects[number];
        let Symbol::Global(id) = object else { return false };
        let global = &self.program.globals[id];
        !global.volatile && !self.pointers.is_written(object) && !starts_as_zero(self.program, id)
    }

    fn place_internally(&mut self, number: usize) -> bool {
        // A small object reached through a pointer often has a fixed address after inlining.
        let is_small = size_of(self.program, self.pointers.objects[number]) <= 16;
        if is_small || self.usage.fixed_traffic[number] * 4.0 >= self.usage.traffic[number] {
            let before = self.internal.direct.clone();
            self.assign(number, Space::Data);
            if self.internal.direct.size() <= self.budget.direct && self.fits() {
                return true;
            }
            self.internal.direct = before;
        }
        self.assign(number, Space::Idata);
        self.fits()
    }

    /// Gives what is left of direct RAM to the arrays that are also reached at fixed addresses.
    fn fill_direct(&mut self) {
        let is_candidate = |&number: &usize| {
            self.spaces[number] == Some(Space::Idata)
                && self.usage.fixed_traffic[number] > 0.0
                && self.required_space(self.pointers.objects[number]).is_none()
        };
        let mut candidates = Vec::from_iter((0..self.spaces.len()).filter(is_candidate));
        candidates
            .sort_by(|&a, &b| self.usage.fixed_traffic[b].total_cmp(&self.usage.fixed_traffic[a]));
        for number in candidates {
            let before = self.internal.direct.clone();
            self.assign(number, Space::Data);
            // It still counts among the indirect ones too, which errs on the safe side.
            if self.internal.direct.size() > self.budget.direct || !self.fits() {
                self.internal.direct = before;
                self.spaces[number] = Some(Space::Idata);
            }
        }
    }

    fn fits(&self) -> bool {
        let Internal { direct, indirect } = &self.internal;
        direct.size().saturating_add(indirect.size()) <= self.budget.internal
    }
}
