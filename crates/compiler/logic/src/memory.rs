//! A memory is an unknown one, with a history of stores on top.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::circuit::{Boxed, Byte, Circuit, Wire, as_number, bytes_of, constant, resize};

/// It is also known as a base plus an offset, so that `p + 1` and `p + 2` differ at a glance.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub bits: [Wire; 16],
    base: [Wire; 16],
    offset: u16,
    /// The bits within which the sum wraps.
    pub(crate) width: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Store {
    pub before: History,
    pub address: Address,
    pub value: Byte,
}

/// The number of the last store, if there is one. Equal histories have one number.
pub(crate) type History = Option<u32>;

#[derive(Default)]
pub(crate) struct Stores {
    pub all: IndexSet<Store, FxBuildHasher>,
    /// Pairs of blocks that are the same or have no byte in common, with their size.
    apart: Vec<([Address; 2], u16)>,
    memories: u32,
}

#[derive(Clone)]
pub struct Memory {
    unknown: u32,
    history: History,
    /// The latest stores, while they go to constant addresses. Their order then does not matter.
    recent: BTreeMap<u16, Byte>,
    /// What has been read at constant addresses below those.
    seen: FxHashMap<u16, Byte>,
}

impl PartialEq for Address {
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
    }
}

impl Eq for Address {}

impl std::hash::Hash for Address {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.bits.hash(state);
    }
}

impl Address {
    pub fn number(offset: u16) -> Self {
        let bits = std::array::from_fn(|bit| Wire::of(offset >> bit & 1 == 1));
        Self { bits, base: [Wire::FALSE; 16], offset, width: 16 }
    }

    pub fn as_number(&self) -> Option<u16> {
        (self.base == [Wire::FALSE; 16]).then_some(self.offset)
    }

    /// How far it lies after `start`, if that is plain.
    fn after(&self, start: &Self) -> Option<u16> {
        (self.base == start.base && self.width == start.width)
            .then_some(self.offset.wrapping_sub(start.offset))
    }
}

fn word(bits: &[Wire]) -> [Wire; 16] {
    resize(bits, false, 16).into_inner().expect("it has 16 bits")
}

impl Stores {
    /// The latest first.
    pub fn of(&self, history: History) -> impl Iterator<Item = &Store> {
        let store = |history: History| Some(&self.all[history? as usize]);
        std::iter::successors(store(history), move |last| store(last.before))
    }

    pub fn push(&mut self, before: History, address: Address, value: Byte) -> History {
        Some(self.all.insert_full(Store { before, address, value }).0 as u32)
    }

    fn differ(&self, first: &Address, second: &Address) -> bool {
        let are_apart = |([one, other], size): &([Address; 2], u16)| {
            let positions = first.after(one).zip(second.after(other));
            positions.is_some_and(|(i, j)| i != j && i.max(j) < *size)
        };
        first.after(second).is_some_and(|distance| distance != 0)
            || self.apart.iter().any(are_apart)
    }
}

impl Circuit {
    /// All addresses in one memory must have one width, of one byte or two.
    pub fn address(&self, bits: &[Wire]) -> Address {
        if let Some(number) = as_number(bits) {
            return Address::number(number as u16);
        }
        let (base, offset) = self.split(bits);
        Address {
            bits: word(bits),
            base: word(&base),
            offset: offset as u16,
            width: bits.len() as u8,
        }
    }

    pub fn unknown_memory(&mut self) -> Memory {
        self.stores.memories += 1;
        let (recent, seen) = Default::default();
        Memory { unknown: self.stores.memories, history: None, recent, seen }
    }

    /// Lets reads at `from` pass stores at `to`. The caller must assume the wire that this gives:
    /// that the two blocks are the same, or have no byte in common.
    pub fn set_apart(&mut self, to: &[Wire], from: &[Wire], size: u16) -> Wire {
        self.stores.apart.push(([self.address(to), self.address(from)], size));
        let size = constant(size.into(), 17);
        let is_clear = [(to, from), (from, to)].map(|(high, low)| {
            let distance = resize(&self.subtract(high, low, Wire::FALSE).0, false, 17);
            self.compare(lockstep_source::Comparison::Ge, false, &distance, &size)
        });
        let (are_same, are_apart) = (self.equal(to, from), self.all(is_clear));
        self.or(are_same, are_apart)
    }

    pub(crate) fn fetch(&mut self, unknown: u32, address: Address) -> Byte {
        bytes_of(&self.outputs(Boxed::Fetch(unknown, address)))[0]
    }

    /// `below` gives the byte that the history has not replaced.
    pub(crate) fn look_up(
        &mut self,
        mut history: History,
        address: Address,
        below: impl FnOnce(&mut Self) -> Byte,
    ) -> Byte {
        for store in self.stores.of(history) {
            if store.address == address {
                return store.value;
            }
            if !self.stores.differ(&store.address, &address) {
                break;
            }
            history = store.before;
        }
        let below = below(self);
        match history {
            Some(_) => bytes_of(&self.outputs(Boxed::Lookup(history, address, below)))[0],
            None => below,
        }
    }
}

impl Memory {
    pub fn load(&mut self, circuit: &mut Circuit, address: Address) -> Byte {
        let below = |circuit: &mut Circuit| circuit.fetch(self.unknown, address);
        let Some(number) = address.as_number() else {
            let history = self.whole_history(circuit);
            return circuit.look_up(history, address, below);
        };
        if let Some(byte) = self.peek(number) {
            return byte;
        }
        let byte = circuit.look_up(self.history, address, below);
        self.seen.insert(number, byte);
        byte
    }

    /// The byte at the address, if it has been read or written since anything else could change it.
    pub fn peek(&self, address: u16) -> Option<Byte> {
        self.recent.get(&address).or(self.seen.get(&address)).copied()
    }

    pub fn store(&mut self, circuit: &mut Circuit, address: Address, value: Byte) {
        if let Some(number) = address.as_number() {
            self.recent.insert(number, value);
            return;
        }
        let history = self.whole_history(circuit);
        self.history = circuit.stores.push(history, address, value);
        self.recent.clear();
        self.seen.clear();
    }

    /// The addresses at which two memories that started as one may differ by now.
    pub fn differences(&self, other: &Self, circuit: &Circuit) -> Vec<Address> {
        let mut addresses = IndexSet::<Address, FxBuildHasher>::default();
        let is_in_step = self.history == other.history;
        for (memory, peer) in [(self, other), (other, self)] {
            let recent = memory.recent.iter();
            let changed = recent.filter(|(at, byte)| peer.recent.get(at) != Some(byte));
            addresses.extend(changed.map(|(&at, _)| Address::number(at)));
            if !is_in_step {
                addresses.extend(circuit.stores.of(memory.history).map(|store| store.address));
            }
        }
        Vec::from_iter(addresses)
    }

    fn whole_history(&self, circuit: &mut Circuit) -> History {
        self.recent.iter().fold(self.history, |history, (&address, &value)| {
            circuit.stores.push(history, Address::number(address), value)
        })
    }
}
