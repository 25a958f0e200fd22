//! Circuits of XOR and majority gates. Equal gates are one, and constants fold.
//!
//! Products, quotients and reads of memory are boxes, whose gates are made only if a proof needs them.

use std::ops::Not;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::adder::Sums;
use crate::gates::Gates;
use crate::memory::{Address, History, Stores};

/// The output of a gate, or its inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Wire(u32);

/// Each starts with its lowest bit.
pub type Byte = [Wire; 8];
pub type Bits = SmallVec<[Wire; 16]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Gate {
    False,
    Input,
    Xor([Wire; 2]),
    Majority([Wire; 3]),
    /// An output of the box with this number.
    Output(u32),
}

/// A function whose gates are not made yet.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Boxed {
    Product([Byte; 2]),
    /// The quotient and then the remainder of two numbers without signs.
    Division([Bits; 2]),
    /// What the unknown memory of this number holds at the address.
    Fetch(u32, Address),
    /// The last byte that a history has stored at the address, or else the given byte.
    Lookup(History, Address, Byte),
}

/// Each gate comes after those that it reads.
pub struct Circuit {
    pub(crate) gates: Vec<Gate>,
    known: FxHashMap<Gate, Wire>,
    /// Each with the position of its first output.
    pub(crate) boxes: IndexMap<Boxed, usize, FxBuildHasher>,
    pub(crate) sums: Sums,
    pub(crate) stores: Stores,
    /// The positions at which the gates of a second computation start and end, in turn.
    turns: Vec<usize>,
}

impl Wire {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn of(holds: bool) -> Self {
        Self::FALSE.inverted_if(holds)
    }

    pub(crate) fn at(position: usize) -> Self {
        Self(2 * position as u32)
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.0 < 2).then_some(self.0 == 1)
    }

    /// The position of its gate.
    pub fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn inverted_if(self, inverts: bool) -> Self {
        Self(self.0 ^ u32::from(inverts))
    }
}

impl Not for Wire {
    type Output = Self;

    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

pub fn constant(number: u64, width: usize) -> Bits {
    (0..width).map(|bit| Wire::of(number.unbounded_shr(bit as u32) & 1 == 1)).collect()
}

pub fn byte(number: u8) -> Byte {
    std::array::from_fn(|bit| Wire::of(number >> bit & 1 == 1))
}

/// None unless all bits are constant.
pub fn as_number(bits: &[Wire]) -> Option<u64> {
    bits.iter().rev().try_fold(0, |number, bit| Some(number << 1 | u64::from(bit.as_bool()?)))
}

/// The whole bytes among the bits.
pub fn bytes_of(bits: &[Wire]) -> &[Byte] {
    bits.as_chunks().0
}

/// Cuts a number to `width` bits, or extends it.
pub fn resize(bits: &[Wire], signed: bool, width: usize) -> Bits {
    let fill = bits.last().copied().filter(|_| signed).unwrap_or(Wire::FALSE);
    bits.iter().copied().chain(std::iter::repeat(fill)).take(width).collect()
}

impl Default for Circuit {
    fn default() -> Self {
        Self {
            gates: vec![Gate::False],
            known: FxHashMap::default(),
            boxes: IndexMap::default(),
            sums: Sums::default(),
            stores: Stores::default(),
            turns: Vec::new(),
        }
    }
}

impl Circuit {
    pub fn size(&self) -> usize {
        self.gates.len()
    }

    /// Says whether the next gates belong to a second computation, which should equal the first.
    /// A sweep looks for equals only of those.
    pub fn set_second(&mut self, is_second: bool) {
        if self.turns.len() % 2 != usize::from(is_second) {
            self.turns.push(self.size());
        }
    }

    pub(crate) fn is_second(&self, position: usize) -> bool {
        self.turns.partition_point(|&turn| turn <= position) % 2 == 1
    }

    /// A byte that may have any value.
    pub fn unknown(&mut self) -> Byte {
        std::array::from_fn(|_| self.push(Gate::Input))
    }

    pub fn xor(&mut self, left: Wire, right: Wire) -> Wire {
        let plain = [left.min(right), left.max(right)].map(|it| it.inverted_if(it.is_inverted()));
        let output = match (plain, self.gates[plain[1].gate()]) {
            ([Wire::FALSE, other], _) => other,
            ([first, second], _) if first == second => Wire::FALSE,
            ([first, _], Gate::Xor([inner, other] | [other, inner])) if inner == first => other,
            _ => self.intern(Gate::Xor(plain)),
        };
        output.inverted_if(left.is_inverted() != right.is_inverted())
    }

    pub fn and(&mut self, left: Wire, right: Wire) -> Wire {
        self.both(left, right)
    }

    pub fn or(&mut self, left: Wire, right: Wire) -> Wire {
        !self.both(!left, !right)
    }

    pub fn all(&mut self, wires: impl IntoIterator<Item = Wire>) -> Wire {
        // In one order, so that the same set gives the same wire.
        let mut wires = Bits::from_iter(wires.into_iter().filter(|&wire| wire != Wire::TRUE));
        wires.sort_unstable();
        wires.dedup();
        wires.into_iter().fold(Wire::TRUE, |all, wire| self.and(all, wire))
    }

    pub fn any(&mut self, wires: impl IntoIterator<Item = Wire>) -> Wire {
        !self.all(wires.into_iter().map(Wire::not))
    }

    pub fn equal(&mut self, left: &[Wire], right: &[Wire]) -> Wire {
        assert_eq!(left.len(), right.len(), "only words of one width compare");
        let differences = self.bitwise(left, right, Self::xor);
        !self.any(differences)
    }

    pub fn bitwise(
        &mut self,
        left: &[Wire],
        right: &[Wire],
        gate: impl Fn(&mut Self, Wire, Wire) -> Wire,
    ) -> Bits {
        left.iter().zip(right).map(|(&left, &right)| gate(self, left, right)).collect()
    }

    pub fn select(&mut self, condition: Wire, then: &[Wire], otherwise: &[Wire]) -> Bits {
        self.bitwise(then, otherwise, |circuit, then, otherwise| {
            if then == otherwise { then } else { circuit.either(condition, then, otherwise) }
        })
    }

    /// The positions of the gates that the wires depend on, in order. It enters none that `is_done`.
    pub fn cone(&self, wires: &[Wire], is_done: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        let mut waiting = Vec::from_iter(wires.iter().map(|wire| wire.gate()));
        while let Some(position) = waiting.pop() {
            if is_done(position) || !seen.insert(position) {
                continue;
            }
            match self.gates[position] {
                Gate::False | Gate::Input => {}
                Gate::Xor(wires) => waiting.extend(wires.map(Wire::gate)),
                Gate::Majority(wires) => waiting.extend(wires.map(Wire::gate)),
                // A box is in the cone whole or not at all, and its first output stands for it.
                Gate::Output(number) => {
                    let (boxed, outputs) = self.boxed(number);
                    if position == outputs.start {
                        waiting.extend(self.operands(boxed).into_iter().map(Wire::gate));
                        waiting.extend(outputs);
                    } else {
                        waiting.push(outputs.start);
                    }
                }
            }
        }
        let mut positions = Vec::from_iter(seen);
        positions.sort_unstable();
        positions
    }

    /// A box, and the positions of its outputs.
    pub(crate) fn boxed(&self, number: u32) -> (&Boxed, std::ops::Range<usize>) {
        let (boxed, &first) = self.boxes.get_index(number as usize).expect("the box exists");
        (boxed, first..first + boxed.width())
    }

    fn operands(&self, boxed: &Boxed) -> Vec<Wire> {
        match boxed {
            Boxed::Product(factors) => factors.concat(),
            Boxed::Division([dividend, divisor]) => [&dividend[..], divisor].concat(),
            Boxed::Fetch(_, address) => address.bits.to_vec(),
            Boxed::Lookup(history, address, below) => {
                let stores = self.stores.of(*history);
                let stored = stores.flat_map(|it| it.address.bits.into_iter().chain(it.value));
                stored.chain(address.bits).chain(*below).collect()
            }
        }
    }

    pub(crate) fn outputs(&mut self, boxed: Boxed) -> Bits {
        let (number, width) = (self.boxes.len() as u32, boxed.width());
        let first = *self.boxes.entry(boxed).or_insert(self.gates.len());
        if first == self.gates.len() {
            self.gates.resize(first + width, Gate::Output(number));
        }
        (first..first + width).map(Wire::at).collect()
    }

    /// The gates of a box. None for a fetch, which has any value.
    pub(crate) fn expand(&mut self, boxed: &Boxed) -> Option<Vec<Wire>> {
        match boxed {
            Boxed::Product([left, right]) => Some(self.long_product(left, right)),
            Boxed::Division([dividend, divisor]) => Some(self.long_division(dividend, divisor)),
            Boxed::Fetch(..) => None,
            Boxed::Lookup(history, address, below) => {
                let stores = Vec::from_iter(self.stores.of(*history).copied());
                let latest = stores.iter().rev().fold(Bits::from_slice(below), |older, store| {
                    let is_hit = self.equal(&store.address.bits, &address.bits);
                    self.select(is_hit, &store.value, &older)
                });
                Some(latest.to_vec())
            }
        }
    }

    fn intern(&mut self, gate: Gate) -> Wire {
        let next = Wire::at(self.gates.len());
        let wire = *self.known.entry(gate).or_insert(next);
        if wire == next { self.push(gate) } else { wire }
    }

    fn push(&mut self, gate: Gate) -> Wire {
        self.gates.push(gate);
        Wire::at(self.gates.len() - 1)
    }
}

impl Boxed {
    fn width(&self) -> usize {
        match self {
            Self::Product(_) => 16,
            Self::Division([dividend, divisor]) => dividend.len() + divisor.len(),
            Self::Fetch(..) | Self::Lookup(..) => 8,
        }
    }
}

impl Gates for Circuit {
    type Bit = Wire;
    const ZERO: Wire = Wire::FALSE;

    fn parity(&mut self, mut wires: [Wire; 3]) -> Wire {
        wires.sort_unstable();
        let [a, b, c] = wires;
        let [a, b, c] = if b.gate() == c.gate() { [b, c, a] } else { [a, b, c] };
        let first = self.xor(a, b);
        self.xor(first, c)
    }

    fn majority(&mut self, mut wires: [Wire; 3]) -> Wire {
        wires.sort_unstable();
        match wires {
            [a, b, c] if a == b || b == c => b,
            [a, b, c] if a == !b => c,
            [a, b, c] if b == !c => a,
            // Inverting all three inverts the output, so one form serves both.
            [first, ..] => {
                let inverts = first.is_inverted();
                let gate = Gate::Majority(wires.map(|wire| wire.inverted_if(inverts)));
                self.intern(gate).inverted_if(inverts)
            }
        }
    }
}
