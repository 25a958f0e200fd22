//! The value of every gate in 64 samples at once, each in a lane of its own.

use fastrand::Rng;

use crate::circuit::{Boxed, Circuit, Gate, Wire};
use crate::gates::{Gates, Lanes};
use crate::memory::Address;

/// The lanes in which a byte tends to be all zeros or all ones, as at the edge of a range.
const EDGE_LANES: u64 = 0xffff_ffff << 32;

pub(crate) struct Samples {
    /// By the position of a gate, for those that have been evaluated.
    values: Vec<u64>,
    /// What was drawn for each input and each fetch.
    drawn: Vec<u64>,
    /// The numbers of the fetches so far: all of them, and those whose address is not constant.
    fetches: [Vec<u32>; 2],
    random: Rng,
    /// Products have any value here, as they do in a window.
    is_abstract: bool,
}

impl Default for Samples {
    fn default() -> Self {
        let (values, drawn, fetches) = Default::default();
        Self { values, drawn, fetches, random: Rng::with_seed(0), is_abstract: false }
    }
}

impl Samples {
    pub fn with_any_products(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), is_abstract: true, ..Self::default() }
    }

    /// The lanes in which the wire is true.
    pub fn of(&mut self, circuit: &Circuit, wire: Wire) -> u64 {
        while self.values.len() <= wire.gate() {
            self.evaluate_next(circuit);
        }
        self.value(wire)
    }

    /// Draws new samples for all lanes.
    pub fn redraw(&mut self) {
        self.drawn.clear();
        self.forget();
    }

    /// Puts a model into the lowest of `lanes`, and its neighbours into the others. `model` gives
    /// the value of an input or a fetch, if it has one.
    pub fn import(&mut self, circuit: &Circuit, lanes: u64, model: impl Fn(usize) -> Option<bool>) {
        self.of(circuit, Wire::at(circuit.size() - 1));
        let neighbours = lanes & (lanes - 1);
        let mut changed = 0;
        let free = (0..circuit.size()).filter(|&position| is_free(circuit, position));
        for (count, position) in free.enumerate() {
            if count % 8 == 0 {
                changed = self.sparse(2) & neighbours;
            }
            let Some(holds) = model(position) else { continue };
            let noise = changed & self.sparse(1) | neighbours & self.sparse(7);
            let wanted = u64::from(holds).wrapping_neg() ^ noise;
            self.drawn[position] = self.drawn[position] & !lanes | wanted & lanes;
        }
        self.forget();
    }

    /// Gives an input these samples. [`Self::evaluate`] then brings the gates after it up to date.
    pub fn set(&mut self, position: usize, lanes: u64) {
        self.drawn[position] = lanes;
    }

    /// Evaluates these gates again. None may be a fetch.
    pub fn evaluate(&mut self, circuit: &Circuit, positions: &[usize]) {
        for &position in positions {
            self.evaluate_at(circuit, position);
        }
    }

    pub fn forget(&mut self) {
        self.values.clear();
        self.fetches.iter_mut().for_each(Vec::clear);
    }

    /// Each bit is set once in 2 to the power of `rarity`.
    fn sparse(&mut self, rarity: u32) -> u64 {
        (0..rarity).fold(u64::MAX, |lanes, _| lanes & self.random.u64(..))
    }

    fn value(&self, wire: Wire) -> u64 {
        self.values[wire.gate()] ^ u64::from(wire.is_inverted()).wrapping_neg()
    }

    fn values(&self, wires: &[Wire]) -> Vec<u64> {
        wires.iter().map(|&wire| self.value(wire)).collect()
    }

    fn evaluate_next(&mut self, circuit: &Circuit) {
        let position = self.values.len();
        // Inputs and fetches come in whole bytes.
        if self.drawn.len() <= position && is_free(circuit, position) {
            self.drawn.resize(position, 0);
            let (is_edge, edge) = (EDGE_LANES & !self.sparse(2), self.sparse(1));
            for _ in 0..8 {
                let (near_edge, any) = (edge ^ self.sparse(4), self.sparse(1));
                self.drawn.push(is_edge & near_edge | !is_edge & any);
            }
        }
        let end = match circuit.gates[position] {
            Gate::Output(number) => circuit.boxed(number).1.end,
            _ => position + 1,
        };
        self.values.resize(end, 0);
        self.evaluate_at(circuit, position);
    }

    #[inline]
    fn evaluate_at(&mut self, circuit: &Circuit, position: usize) {
        self.values[position] = match circuit.gates[position] {
            Gate::False => 0,
            Gate::Input => self.drawn[position],
            Gate::Xor([left, right]) => self.value(left) ^ self.value(right),
            Gate::Majority(wires) => Lanes.majority(wires.map(|wire| self.value(wire))),
            Gate::Output(number) => {
                let outputs = circuit.boxed(number).1;
                if position == outputs.start {
                    let values = self.outputs(circuit, number);
                    self.values[outputs].copy_from_slice(&values);
                }
                return;
            }
        };
    }

    fn outputs(&mut self, circuit: &Circuit, number: u32) -> Vec<u64> {
        let (boxed, outputs) = circuit.boxed(number);
        match boxed {
            Boxed::Product(_) if self.is_abstract => {
                let mut product = Vec::from_iter(outputs.map(|_| self.random.u64(..)));
                product[8] &= !product[9..].iter().fold(u64::MAX, |all, bit| all & bit);
                product
            }
            Boxed::Product([left, right]) => {
                Lanes.long_product(&self.values(left), &self.values(right))
            }
            Boxed::Division([dividend, divisor]) => {
                Lanes.long_division(&self.values(dividend), &self.values(divisor))
            }
            Boxed::Lookup(history, address, below) => {
                let (mut byte, mut open) = (self.values(below), u64::MAX);
                for store in circuit.stores.of(*history) {
                    let hits = open & self.same(&store.address, address);
                    self.overwrite(&mut byte, hits, store.value);
                    open &= !hits;
                }
                byte
            }
            Boxed::Fetch(unknown, address) => {
                let mut byte = self.drawn[outputs].to_vec();
                let is_constant = address.as_number().is_some();
                for &earlier in &self.fetches[usize::from(is_constant)] {
                    if let (Boxed::Fetch(memory, other), outputs) = circuit.boxed(earlier)
                        && memory == unknown
                    {
                        self.overwrite(&mut byte, self.same(other, address), outputs.map(Wire::at));
                    }
                }
                self.fetches[0].push(number);
                self.fetches[1].extend((!is_constant).then_some(number));
                byte
            }
        }
    }

    fn same(&self, first: &Address, second: &Address) -> u64 {
        let pairs = first.bits.iter().zip(second.bits);
        pairs.fold(u64::MAX, |same, (&one, other)| same & !(self.value(one) ^ self.value(other)))
    }

    fn overwrite(&self, byte: &mut [u64], lanes: u64, value: impl IntoIterator<Item = Wire>) {
        for (bit, wire) in byte.iter_mut().zip(value).filter(|_| lanes != 0) {
            *bit = Lanes.either(lanes, self.value(wire), *bit);
        }
    }
}

/// Whether it is an input or a fetch.
pub(crate) fn is_free(circuit: &Circuit, position: usize) -> bool {
    match circuit.gates[position] {
        Gate::Output(number) => matches!(circuit.boxed(number).0, Boxed::Fetch(..)),
        gate => gate == Gate::Input,
    }
}
