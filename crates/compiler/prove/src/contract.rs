//! What each unit expects of its callers, and what it leaves them.
//!
//! The checker proves both ends of a function's contract, so a wrong one only fails the proof. A
//! handler has no caller to object, so the bytes that it may overwrite are part of what is trusted.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use lockstep_joint::liveness::{Live, Liveness, Node};
use lockstep_joint::ltl::{FAR_ADDRESS, Location};
use lockstep_joint::syntax::{Callee, Code, Exit, Fetched, Header, Reach, Step, UnitId};
use lockstep_joint::{link::anchor_of, link::vector_offset};
use lockstep_mcs51::{EntryKind, Instruction, Mnemonic, Operand, sfr};
use lockstep_source::linking::Start;
use lockstep_source::{self as source, Handler, LabelId, Role};

use crate::Subject;
use crate::check::effects::{Access, Space};
use crate::check::place::Home;

pub struct Contract {
    pub kind: Kind,
    /// Whether the image has compiled code for it.
    pub is_compiled: bool,
    pub entry: u32,
    /// Those that a call crosses.
    pub labels: Vec<LabelId>,
    /// None for a byte that it does not use.
    pub arguments: Vec<Option<Home>>,
    /// As many as some caller takes.
    pub results: Vec<Home>,
    /// The register bank that it must be called with. It leaves the bank as it finds it.
    pub bank: Option<u8>,
    /// What it or a callee may write, with the registers, which are always followed.
    pub written: BTreeSet<Home>,
    /// Without the registers that no instruction writes.
    pub changed: BTreeSet<Home>,
    /// The part of that which it need not restore.
    pub clobbers: BTreeSet<Home>,
    /// The cells that it restores, though they are the program's.
    pub restored: Vec<u8>,
    /// What a trampoline keeps on the stack while it runs.
    pub trampoline_bytes: u8,
    pub frames: Frames,
    homes: Homes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Reset,
    Handler { is_at_vector: bool },
    Function,
    Routine,
}

/// The software stack.
pub struct Frames {
    pub space: Space,
    /// Empty if the thread has none.
    pub pointer: Vec<Home>,
    /// Where the stack starts, if this unit sets it up.
    pub top: Option<u16>,
}

/// The bytes of RAM that a thread has for itself.
struct Homes {
    bank: u8,
    slots: Vec<Home>,
    all: BTreeSet<Home>,
}

/// What a unit and its callees do, by their instructions.
#[derive(Clone, Default)]
struct Changes {
    /// Direct addresses, with R0 to R7 as in bank 0.
    written: BTreeSet<u8>,
    flags: bool,
    uses_registers: bool,
}

impl Contract {
    /// What it writes, and must restore. The frame pointer has a rule of its own.
    pub fn kept(&self) -> impl Iterator<Item = Home> {
        let has_rule =
            |home: &Home| self.frames.top.is_none() && self.frames.pointer.contains(home);
        let kept = self.written.difference(&self.clobbers).copied();
        kept.filter(move |home| self.kind != Kind::Reset && !has_rule(home))
    }

    /// None if the access goes to the program's memory, or has no constant address.
    pub fn home_at(&self, access: Access) -> Option<Home> {
        let home = match (access.space, access.address.as_number()?) {
            (Space::Internal, address) => Home::Internal(address as u8),
            (Space::External, address) => Home::External(address),
            (Space::Code | Space::Register, _) => return None,
        };
        self.homes.all.contains(&home).then_some(home)
    }

    pub fn home_of(&self, location: Location) -> Option<Home> {
        self.homes.of(location)
    }
}

impl Homes {
    fn new(subject: &Subject, header: &Header, frame_pointer: &[Home]) -> Self {
        let ram = &subject.linked.layout.ram;
        let thread = &ram.threads[&header.thread];
        let direct = Vec::from_iter(thread.slots.iter().copied().map(Home::Internal));
        let mut slots = direct.clone();
        if let Some(first) = subject.signatures.first_spilled_slot
            && header.host == subject.source.entry
        {
            slots.truncate(first.into());
            slots.extend(ram.spill_area.clone().map(|address| match ram.spill_space {
                source::Space::Xdata => Home::External(address as u16),
                _ => Home::Internal(address as u8),
            }));
        }
        let registers = (0..8).filter(|number| header.taken_registers >> number & 1 == 0);
        let registers = registers.map(|number| Home::Internal(8 * thread.bank + number));
        let others = direct.into_iter().chain(slots.clone()).chain(frame_pointer.iter().copied());
        Self { bank: thread.bank, all: registers.chain(others).collect(), slots }
    }

    fn of(&self, location: Location) -> Option<Home> {
        Some(match location {
            Location::A => Home::A,
            Location::B => Home::B,
            Location::Dpl => Home::Dpl,
            Location::Dph => Home::Dph,
            Location::R(number) => Home::Internal(8 * self.bank + number),
            Location::Slot(slot) => *self.slots.get(usize::from(slot))?,
            Location::FramePointer(_) | Location::Cell(_) => return None,
        })
    }

    fn changed_by(&self, changes: &Changes) -> BTreeSet<Home> {
        let mut homes = BTreeSet::from_iter(changes.flags.then_some(Home::Flags));
        for &address in &changes.written {
            match address {
                sfr::ACC => homes.extend([Home::A]),
                sfr::B => homes.extend([Home::B]),
                sfr::DPL => homes.extend([Home::Dpl]),
                sfr::DPH => homes.extend([Home::Dph]),
                sfr::PSW => homes.extend([Home::Flags, Home::UserFlags]),
                0..8 => homes.extend(self.all.get(&Home::Internal(8 * self.bank + address))),
                _ => homes.extend(self.all.get(&Home::Internal(address))),
            }
        }
        homes
    }
}

impl Changes {
    fn add(&mut self, instruction: &Instruction) {
        self.written.extend(instruction.writes());
        self.flags |= instruction.changes_flags();
        let is_register = |it: &Operand| matches!(it, Operand::R(_) | Operand::AtR(_));
        self.uses_registers |= instruction.operands.iter().any(is_register);
    }

    fn include(&mut self, other: &Self) {
        self.written.extend(&other.written);
        self.flags |= other.flags;
        self.uses_registers |= other.uses_registers;
    }
}

pub fn contracts(subject: &Subject) -> PrimaryMap<UnitId, Contract> {
    let changes = changes(subject);
    let results = result_counts(subject);
    let writes_psw = changes.values().any(|it| it.written.contains(&sfr::PSW));
    let bank_may_differ = writes_psw || subject.source.handlers.iter().any(|it| it.bank != 0);
    let contract = |id| contract(subject, id, &changes[id], results[id], bank_may_differ);
    subject.rtl.units.keys().map(contract).collect()
}

fn contract(
    subject: &Subject,
    id: UnitId,
    changes: &Changes,
    results: u16,
    bank_may_differ: bool,
) -> Contract {
    let Subject { source, linked, signatures, .. } = subject;
    let header = &subject.rtl.units[id].header;
    let handler = header.function().and_then(|function| source.handler(function));
    let kind = match (handler, header.function()) {
        _ if id == subject.rtl.entry => Kind::Reset,
        (Some(handler), _) => Kind::Handler { is_at_vector: handler.vector.is_some() },
        (None, Some(_)) => Kind::Function,
        (None, None) => Kind::Routine,
    };
    let frames = frames(subject, header);
    let homes = Homes::new(subject, header, &frames.pointer);

    let mut allowed = BTreeSet::from([Home::A, Home::Flags, Home::UserFlags]);
    allowed.extend(signatures.clobbers[id].iter().filter_map(|&it| homes.of(it)));
    let mut changed = homes.changed_by(changes);
    if let Some(first) = signatures.first_spilled_slot.filter(|_| header.host == source.entry) {
        changed.extend(allowed.iter().filter(|it| homes.slots[first.into()..].contains(it)));
        // Spill code works in the last direct slot.
        allowed.insert(Home::Internal(
            linked.layout.ram.threads[&header.thread].slots[usize::from(first)],
        ));
    }
    let mut written = BTreeSet::from_iter(changed.iter().copied().chain(Home::REGISTERS));
    let mut restored = Vec::new();
    match handler {
        // Start-up may clear any of them.
        _ if kind == Kind::Reset => written.extend(&homes.all),
        Some(handler) => {
            allowed = exclusive(subject, handler, &homes);
            // Its epilogue may restore more than has changed.
            written.extend(
                (0..8).filter_map(|number| homes.all.get(&Home::Internal(8 * homes.bank + number))),
            );
            for &byte in linked.saved_frames.get(&handler.function).into_iter().flatten() {
                match homes.all.get(&Home::Internal(byte)) {
                    Some(&home) => _ = written.insert(home),
                    None => restored.push(byte),
                }
            }
        }
        None => {}
    }
    let is_assembly = |it| matches!(source.functions[it].role, Role::Assembly { .. });
    let entry = entry(subject, id, handler).filter(|_| !header.function().is_some_and(is_assembly));
    let bank = match kind {
        Kind::Handler { .. } => (!bank_may_differ).then_some(0),
        _ => changes.uses_registers.then_some(homes.bank),
    };
    Contract {
        kind,
        is_compiled: entry.is_some(),
        entry: entry.as_ref().map_or(0, |it| it.0),
        labels: entry.map(|it| it.1).unwrap_or_default(),
        arguments: arguments(subject, id, &homes),
        results: (0..results).map_while(|it| homes.of(Location::standard(it))).collect(),
        bank,
        clobbers: changed.intersection(&allowed).copied().collect(),
        written,
        changed,
        restored,
        trampoline_bytes: if header.is_far { trampoline_bytes(subject) } else { 0 },
        frames,
        homes,
    }
}

/// The bytes in which no code that the handler interrupts has a value.
fn exclusive(subject: &Subject, handler: Handler, homes: &Homes) -> BTreeSet<Home> {
    let (linked, function) = (subject.linked, handler.function);
    let mut others = subject.source.handlers.iter().filter(|it| it.function != function);
    let is_reentered = linked.nesting.reentered.contains_key(&function);
    let meets_sharer =
        linked.nesting.preempting.contains(&function) && others.any(|it| it.bank == handler.bank);
    let owns_bank = handler.bank != 0 && !is_reentered && !meets_sharer;
    let owns_slots =
        !handler.shares_code() && (!is_reentered || linked.unsaved.contains(&function));
    let is_register = |home: &Home| matches!(home, Home::Internal(at) if at / 8 == handler.bank);
    let is_owned = |home: &&Home| if is_register(home) { owns_bank } else { owns_slots };
    homes.all.iter().filter(is_owned).copied().collect()
}

fn entry(subject: &Subject, id: UnitId, handler: Option<Handler>) -> Option<(u32, Vec<LabelId>)> {
    let image = &subject.linked.image;
    let (address, labels) = match handler.and_then(|handler| handler.vector) {
        _ if id == subject.rtl.entry && subject.source.linking.start == Start::Compiled => {
            (image.start, &image.reset_labels)
        }
        Some(vector) => {
            let address =
                u32::from(subject.linked.layout.ram.sizes.code_start) + vector_offset(vector);
            (
                address,
                &image.entries_at(address).iter().find(|it| it.kind == EntryKind::Handler)?.labels,
            )
        }
        None => {
            let (anchor, address) = image.anchors.get_key_value(&anchor_of(id))?;
            let entries = image.entries_at(*address);
            (*address, &entries.iter().find(|it| it.anchor == Some(*anchor))?.labels)
        }
    };
    Some((address, labels.iter().map(|label| LabelId::from_u32(label.as_u32())).collect()))
}

fn frames(subject: &Subject, header: &Header) -> Frames {
    let layout = &subject.linked.layout;
    let (own, host) = (&layout.ram.threads[&header.thread], &layout.ram.threads[&header.host]);
    let width =
        if own.has_frames || host.has_frames { layout.ram.spill_space.address_bytes() } else { 0 };
    let top = layout.source.software_stacks[&header.thread].top as u16;
    Frames {
        space: if layout.ram.spill_space == source::Space::Xdata {
            Space::External
        } else {
            Space::Internal
        },
        pointer: own.frame_pointer[..width.into()].iter().copied().map(Home::Internal).collect(),
        top: (header.starts_thread() && own.has_frames).then_some(top),
    }
}

fn arguments(subject: &Subject, id: UnitId, homes: &Homes) -> Vec<Option<Home>> {
    let unit = &subject.rtl.units[id];
    let mut live = Live::default();
    Liveness::of_pseudos(&unit.code).walk_back(unit.code.entry, &mut live, |_, _, _| {});
    let pairs = unit.parameters.iter().zip(&subject.signatures.arguments[id]);
    let home = |(parameter, &location): (&lockstep_joint::rtl::Place, _)| {
        let is_used =
            parameter.pseudo().is_none_or(|it| live.contains(Node::from_u32(it.as_u32())));
        homes.of(location).filter(|_| is_used)
    };
    pairs.map(home).collect()
}

/// How many bytes of each unit's results some caller takes.
fn result_counts(subject: &Subject) -> SecondaryMap<UnitId, u16> {
    let rtl = subject.rtl;
    let mut counts = SecondaryMap::new();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (id, unit) in &rtl.units {
            unit.code.for_each(|_, fetched| {
                let (callee, taken) = match fetched {
                    Fetched::Step(statement) => match &statement.step {
                        Step::Call { callee, results, .. } => (callee, results.len() as u16),
                        _ => return,
                    },
                    Fetched::Exit(Exit::TailCall { callee, .. }, _) => (callee, counts[id]),
                    Fetched::Exit(..) => return,
                };
                let callees = match callee {
                    Callee::Direct(unit) => std::slice::from_ref(unit),
                    Callee::Indirect(_, set) => &rtl.callee_sets[*set],
                    Callee::External(_) | Callee::Assembly(_) => &[],
                };
                for &callee in callees {
                    has_grown |= counts[callee] < taken;
                    counts[callee] = taken.max(counts[callee]);
                }
            });
        }
    }
    counts
}

fn changes(subject: &Subject) -> SecondaryMap<UnitId, Changes> {
    let (lin, image) = (subject.lin, &subject.linked.image);
    let extents = subject.linked.extents.iter().filter(|(_, extent)| !extent.is_empty());
    let units = BTreeMap::from_iter(extents.map(|(id, extent)| (extent.start, (id, extent.end))));
    let mut changes: SecondaryMap<UnitId, Changes> = SecondaryMap::new();
    let owner = |origin: u32| {
        let (_, &(id, end)) = units.range(..=origin as usize).next_back()?;
        ((origin as usize) < end).then_some(id)
    };
    for placed in &image.instructions {
        if let Some((id, (instruction, _))) = owner(placed.origin).zip(image.decode(placed.address))
        {
            changes[id].add(&instruction);
        }
    }
    // Code that cannot be followed may change any register.
    let leaving = image.outside.iter().filter_map(|&address| image.origin(address));
    for id in leaving.chain(image.undecoded.values().map(|&(origin, _)| origin)).filter_map(owner) {
        changes[id].written.extend((0..8).chain([sfr::ACC, sfr::B, sfr::DPL, sfr::DPH]));
        changes[id].flags = true;
    }
    for (id, unit) in &lin.units {
        let own = &mut changes[id];
        // These run code that belongs to no unit: the routines for generic pointers, and stubs.
        unit.code.for_each(|_, fetched| {
            if let Fetched::Step(statement) = fetched
                && let Step::Do(operation) = statement.step
                && operation.access().is_some_and(|it| matches!(it.reach, Reach::Tagged(_)))
            {
                own.written
                    .extend([0].into_iter().chain(operation.writes().first().map(|_| sfr::ACC)));
                own.uses_registers = true;
            }
            if let Some((Callee::Indirect(..), _)) = fetched.call() {
                own.written.insert(sfr::ACC);
            }
        });
        if unit.header.is_far {
            own.written.extend((0..FAR_ADDRESS.len() as u8).chain([sfr::ACC]));
            (own.flags, own.uses_registers) = (true, true);
        }
    }
    for component in lin.components() {
        let mut all = Changes::default();
        for &id in &component {
            let callees = lin.callees(id);
            let members = callees.through_pointers.iter().flat_map(|&set| &lin.callee_sets[set]);
            members.chain(&callees.direct).chain([&id]).for_each(|&it| all.include(&changes[it]));
        }
        component.into_iter().for_each(|id| changes[id] = all.clone());
    }
    changes
}

/// What the trampoline for a return takes from the stack before the address.
fn trampoline_bytes(subject: &Subject) -> u8 {
    let image = &subject.linked.image;
    let leave =
        subject.source.linking.trampolines.and_then(|it| subject.linked.entries.get(&it[1]));
    let next = |&address: &u32| Some(address + u32::from(image.decode(address)?.1.bytes));
    let code = std::iter::successors(leave.copied(), next)
        .map_while(|it| Some(image.decode(it)?.0.mnemonic));
    let moves = code.take_while(|&it| it != Mnemonic::Ret).map(|mnemonic| match mnemonic {
        Mnemonic::Pop => 1,
        Mnemonic::Push => -1,
        _ => 0,
    });
    moves.sum::<i32>() as u8
}
