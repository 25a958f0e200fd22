//! What each side does to the program's memory and to the hardware.
//!
//! Volatile accesses must be the same, in the same order, and each read gives any value. Other
//! accesses may differ, as long as the memories end up equal and the lower side goes to no address
//! that the upper side leaves alone. That is why its pointers cannot reach its own registers.

use std::fmt;

use lockstep_logic::{Address, Byte, Circuit, Memory, Wire, byte, bytes_of};
use lockstep_sim::PORTS;
use lockstep_source::External;
use rustc_hash::FxHashSet;

use super::place::Place;
use super::world::{Outcome, Role, World};
use crate::problem::Source;

const SCON: u8 = 0x98;
const SBUF: u8 = 0x99;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Internal,
    External,
    Code,
    /// The special function registers. Every access to one is volatile.
    Register,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    pub address: Address,
    pub volatile: bool,
}

#[derive(Clone, Copy)]
struct Event {
    access: Access,
    /// The byte, and the mask of the bits that it sets. None for a read.
    written: Option<(Byte, u8)>,
    /// No interrupt can come between it and the event before.
    is_joined: bool,
    /// How many instructions had started.
    instructions: usize,
}

struct Side {
    /// Internal RAM, external RAM and code memory.
    memories: [Memory; 3],
    events: Vec<Event>,
    /// The other accesses, each with whether it is a store.
    accesses: Vec<(Access, bool)>,
}

pub struct Effects {
    sides: [Side; 2],
    /// What the volatile read gives that is the event of each number.
    reads: Vec<Byte>,
}

impl Effects {
    pub fn new(circuit: &mut Circuit) -> Self {
        let memories = [(); 3].map(|()| circuit.unknown_memory());
        let side = |memories| Side { memories, events: Vec::new(), accesses: Vec::new() };
        Self { sides: [memories.clone(), memories].map(side), reads: Vec::new() }
    }
}

impl Access {
    /// A byte of direct RAM, or a special function register.
    pub fn direct(address: u8, volatile: bool) -> Self {
        let space = if address < 0x80 { Space::Internal } else { Space::Register };
        let address = Address::number(address.into());
        Self { space, address, volatile: volatile || space == Space::Register }
    }

    /// `pointer` has two bytes, of which internal RAM takes one.
    pub fn new(circuit: &Circuit, space: Space, pointer: &[Wire], volatile: bool) -> Self {
        let is_short = matches!(space, Space::Internal | Space::Register);
        let address = circuit.address(if is_short { &pointer[..8] } else { pointer });
        Self { space, address, volatile: volatile || space == Space::Register }
    }

    /// The byte that holds a bit, and the position of the bit.
    pub fn of_bit(address: u8, volatile: bool) -> (Self, usize) {
        let holder = if address < 0x80 { 0x20 + address / 8 } else { address & !7 };
        (Self::direct(holder, volatile), usize::from(address % 8))
    }
}

impl World {
    pub fn load(&mut self, role: Role, access: Access) -> Byte {
        let side = &mut self.effects.sides[role as usize];
        if !access.volatile {
            let memory = &mut side.memories[access.space as usize];
            let value = memory.load(&mut self.solver.circuit, access.address);
            side.accesses.push((access, false));
            self.loads.push((access, value));
            return value;
        }
        let number = side.events.len();
        self.add_event(role, access, None);
        while self.effects.reads.len() <= number {
            let byte = self.unknown(Source::Read(access.space, access.address.as_number()));
            self.effects.reads.push(byte);
        }
        self.effects.reads[number]
    }

    /// Sets the bits in `mask`.
    pub fn store(&mut self, role: Role, access: Access, mut value: Byte, mask: u8) -> Outcome<()> {
        if access.space == Space::Code {
            return self.require(role, Wire::FALSE, "it writes to code memory");
        }
        let side = &mut self.effects.sides[role as usize];
        if let Some(memory) = side.memories.get_mut(access.space as usize) {
            let circuit = &mut self.solver.circuit;
            if mask != 0xff {
                let old = memory.load(circuit, access.address);
                value =
                    std::array::from_fn(|bit| if mask >> bit & 1 == 1 { value } else { old }[bit]);
            }
            memory.store(circuit, access.address, value);
        }
        if access.volatile {
            let value = bytes_of(&self.circuit().bitwise(&value, &byte(mask), Circuit::and))[0];
            self.add_event(role, access, Some((value, mask)));
        } else {
            side.accesses.push((access, true));
            side.accesses.extend((mask != 0xff).then_some((access, false)));
        }
        Ok(())
    }

    pub fn load_bit(&mut self, role: Role, address: u8, volatile: bool) -> Wire {
        let (holder, bit) = Access::of_bit(address, volatile);
        self.load(role, holder)[bit]
    }

    pub fn store_bit(&mut self, role: Role, address: u8, volatile: bool, to: Wire) -> Outcome<()> {
        let (holder, bit) = Access::of_bit(address, volatile);
        self.store(role, holder, [to; 8], 1 << bit)
    }

    /// The last event is in one instruction with the one before.
    pub fn join(&mut self, role: Role) {
        let events = &mut self.effects.sides[role as usize].events;
        events.last_mut().into_iter().for_each(|event| event.is_joined = true);
    }

    /// The memory that a generic pointer reaches.
    pub fn space_of(&mut self, role: Role, tag: Byte) -> Outcome<Space> {
        Ok(match () {
            () if self.decide(role, tag[7])? => Space::Code,
            () if self.decide(role, tag[6])? => Space::Internal,
            () => Space::External,
        })
    }

    /// Gives the results.
    pub fn external(&mut self, role: Role, call: External, bytes: &[Byte]) -> Outcome<Vec<Byte>> {
        let buffer = Access::direct(SBUF, true);
        let mut result = byte(0);
        match (call, bytes.first()) {
            (External::Send, Some(&sent)) => self.store(role, buffer, sent, 0xff)?,
            (External::Send, None) => return Err(self.fail("it sends no byte")),
            (External::Ready, _) => result[0] = self.load_bit(role, SCON, true),
            (External::Receive, _) => {
                result = self.load(role, buffer);
                self.store_bit(role, SCON, true, Wire::FALSE)?;
            }
        }
        Ok([result, byte(0)][..call.result_bytes()].to_vec())
    }

    fn add_event(&mut self, role: Role, access: Access, written: Option<(Byte, u8)>) {
        let event = Event { access, written, is_joined: false, instructions: self.trail.len() };
        self.effects.sides[role as usize].events.push(event);
    }

    pub(super) fn cell(&mut self, address: u8) -> Byte {
        let memory = &mut self.effects.sides[0].memories[0];
        memory.load(&mut self.solver.circuit, Address::number(address.into()))
    }

    pub(super) fn set_cell(&mut self, address: u8, value: Byte) {
        for side in &mut self.effects.sides {
            side.memories[0].store(
                &mut self.solver.circuit,
                Address::number(address.into()),
                value,
            );
        }
    }

    /// The cells that the lower side may have a copy of.
    pub fn known_cells(&self) -> impl Iterator<Item = Place> {
        let memories = self.effects.sides.each_ref().map(|side| &side.memories[0]);
        (0..0x80)
            .filter(move |&at| memories.iter().any(|it| it.peek(at.into()).is_some()))
            .map(Place::Cell)
    }

    /// A call may change all memory, and does the same for both sides.
    pub fn forget_memory(&mut self) {
        self.effects = Effects::new(&mut self.solver.circuit);
        self.bytes.retain(|place, _| !matches!(place, Place::Result(_)));
    }

    /// Proves that both sides have had the same effects.
    pub fn compare_effects(&mut self) {
        if self.mode.is_search() || self.is_replaying() {
            return;
        }
        self.compare_events();
        self.compare_addresses();
        for space in [Space::Internal, Space::External] {
            let [upper, lower] =
                self.effects.sides.each_ref().map(|it| &it.memories[space as usize]);
            for address in upper.differences(lower, &self.solver.circuit) {
                let [expected, found] = self.effects.sides.each_mut().map(|side| {
                    side.memories[space as usize].load(&mut self.solver.circuit, address)
                });
                let access = Access { space, address, volatile: false };
                self.expect(&expected, &found, || access.to_string());
            }
        }
    }

    fn compare_events(&mut self) {
        let [upper, lower] = self.effects.sides.each_ref().map(|side| side.events.clone());
        for number in 0..upper.len().max(lower.len()) {
            let (expected, found) = (upper.get(number), lower.get(number));
            let shape = |event: &Event| (event.access.space, event.written.map(|(_, mask)| mask));
            let is_sound = self.problems.is_empty();
            match expected.zip(found).filter(|(expected, found)| shape(expected) == shape(found)) {
                Some((expected, found)) => {
                    let [wanted, reached] = [expected, found].map(|it| it.access.address.bits);
                    self.expect(&wanted, &reached, || {
                        "the address of a volatile access".to_owned()
                    });
                    if let Some(((wanted, _), (written, _))) = expected.written.zip(found.written) {
                        self.expect(&wanted, &written, || format!("the write to {}", found.access));
                    }
                    let is_whole = found.is_joined || !expected.is_joined;
                    self.prove(Wire::of(is_whole), |_| {
                        format!("an interrupt can split {expected}")
                    });
                    let is_port = found.access.space == Space::Register
                        && found
                            .access
                            .address
                            .as_number()
                            .is_some_and(|it| PORTS.contains(&(it as u8)));
                    // RTL decides which updates are one instruction, and the image must do the same.
                    let reads_latch =
                        is_port && found.instructions > 0 && found.is_joined && !expected.is_joined;
                    self.prove(Wire::of(!reads_latch), |_| {
                        format!("it reads the latch of {} for its pins", found.access)
                    });
                }
                None => self.prove(Wire::FALSE, |_| match (expected, found) {
                    (Some(expected), Some(found)) => format!("it makes {found} for {expected}"),
                    (Some(expected), None) => format!("it leaves out {expected}"),
                    (None, _) => format!("it adds {}", lower[number]),
                }),
            }
            if let Some((problem, found)) =
                self.problems.first_mut().filter(|_| is_sound).zip(found)
            {
                problem.trail.truncate(found.instructions);
            }
        }
    }

    fn compare_addresses(&mut self) {
        let [upper, lower] = &self.effects.sides;
        let made = FxHashSet::from_iter(&upper.accesses);
        // A read of a known byte of code or of internal RAM is harmless, unless a handler may change it.
        let is_steady = |access: Access| match (access.space, access.address.as_number()) {
            (Space::Code, Some(_)) => true,
            (Space::Internal, Some(at)) => {
                self.volatile_cells.checked_shr(at.into()).unwrap_or(0) & 1 == 0
            }
            _ => false,
        };
        let is_harmless = |&(access, stores): &(Access, bool)| !stores && is_steady(access);
        let others = lower.accesses.iter().filter(|it| !is_harmless(it) && !made.contains(it));
        for (access, stores) in Vec::from_iter(others.copied()) {
            let circuit = &mut self.solver.circuit;
            let peers = self.effects.sides[0].accesses.iter();
            let peers =
                peers.filter(|(it, is_store)| it.space == access.space && *is_store == stores);
            let hits = Vec::from_iter(
                peers.map(|it| circuit.equal(&it.0.address.bits, &access.address.bits)),
            );
            let goal = self.circuit().any(hits);
            self.prove(goal, |show| {
                let verb = if stores { "writes" } else { "reads" };
                let address = show(&access.address.bits).unwrap_or_default();
                format!("it {verb} {}[{address}], which the program does not", access.space)
            });
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Internal => "data",
            Self::External => "xdata",
            Self::Code => "code",
            Self::Register => "sfr",
        })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address.as_number() {
            Some(address) => write!(f, "{}[{address:#04x}]", self.space),
            None => write!(f, "a byte of {} behind a pointer", self.space),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.written {
            None => write!(f, "a volatile read of {}", self.access),
            Some((_, 0xff)) => write!(f, "a volatile write to {}", self.access),
            Some((_, mask)) => {
                write!(f, "a volatile write to bit {} of {}", mask.trailing_zeros(), self.access)
            }
        }
    }
}
