//! Gives the machine's volatile reads their values during one run, and notes which it has given.

use fastrand::Rng;
use lockstep_joint::link::Seen;
use lockstep_sim::{Cell, PORTS};
use rustc_hash::FxHashMap;

use super::{Inputs, Key, Moments, Scenario, Trust};

pub struct Feed<'a> {
    inputs: &'a Inputs,
    pub scenario: Scenario,
    pub taken: Moments,
    draw: Option<Draw>,
    /// The byte in SBUF.
    received: Option<Given>,
    last: Option<Given>,
    /// By the number of the volatile access.
    pub given: FxHashMap<u32, Given>,
    /// The reads that it has left alone, since it may not trust them.
    pub withheld: [bool; 3],
}

/// One value of a scenario, as the program has seen it.
#[derive(Clone, Copy)]
pub struct Given {
    pub key: Key,
    pub index: usize,
    pub value: u8,
    /// The bits that another scenario could change.
    pub free: u8,
}

/// Makes values up where the scenario has no more.
pub struct Draw {
    rng: Rng,
    /// No input of less trust is changed.
    trust: Trust,
    is_natural: bool,
    styles: FxHashMap<Key, Style>,
}

#[derive(Clone, Copy)]
enum Style {
    /// What the chip holds.
    Natural,
    Uniform,
    /// One read in so many changes the value, as with a button.
    Sticky(u32),
    Text,
    Small,
}

impl Draw {
    /// If it `is_natural`, it only writes down what the chip holds.
    pub fn new(rng: Rng, trust: Trust, is_natural: bool) -> Self {
        Self { rng, trust, is_natural, styles: FxHashMap::default() }
    }

    fn value(&mut self, key: Key, held: u8, previous: Option<u8>) -> u8 {
        let Self { rng, styles, is_natural, .. } = self;
        let style = *styles.entry(key).or_insert_with(|| match rng.u8(..10) {
            _ if *is_natural => Style::Natural,
            0 if key != Key::RI => Style::Natural,
            // A wait for a flag that seldom changes would use the run up.
            1 | 2 if key != Key::RI => Style::Sticky(1 << rng.u8(2..8)),
            3..=6 if key == Key::SBUF => Style::Text,
            7 => Style::Small,
            _ => Style::Uniform,
        });
        match (style, previous) {
            (Style::Natural, _) => held,
            (Style::Sticky(odds), Some(previous)) if rng.u32(..odds) != 0 => previous,
            (Style::Text, _) if rng.u8(..8) == 0 => [b'\r', b'\n', b' ', b'0'][rng.usize(..4)],
            (Style::Text, _) => rng.u8(b' '..=b'~'),
            (Style::Small, _) => rng.u8(..=6).wrapping_sub(2),
            (Style::Uniform | Style::Sticky(_), _) => rng.u8(..),
        }
    }
}

impl<'a> Feed<'a> {
    pub fn new(inputs: &'a Inputs, scenario: Scenario) -> Self {
        let (taken, given) = Default::default();
        Self {
            inputs,
            scenario,
            taken,
            draw: None,
            received: None,
            last: None,
            given,
            withheld: [false; 3],
        }
    }

    pub fn drawing(self, draw: Draw) -> Self {
        Self { draw: Some(draw), ..self }
    }

    pub fn arrival_gap(&self) -> Option<u32> {
        self.scenario
            .serial_gap
            .filter(|_| self.inputs.has_classic_serial && !self.inputs.is_serial_instant)
    }

    /// What an instruction sees of a cell that holds `held`.
    pub fn read(&mut self, cell: Cell, seen: Seen, held: u8, cycle: u64) -> u8 {
        let bit = if let Seen::BusBit(bit) = seen { Some(bit) } else { None };
        let (key, shift) = (Key { cell, bit }, bit.unwrap_or(0));
        if key == Key::SBUF && self.has_receiver() {
            self.last = self.received.filter(|given| given.value == held);
            return held;
        }
        self.last = self.take(key, held >> shift & key.mask(), cycle);
        self.last.map_or(held, |given| held & !(key.mask() << shift) | given.value << shift)
    }

    fn has_receiver(&self) -> bool {
        self.inputs.has_classic_serial || self.inputs.is_serial_instant
    }

    /// The next byte that arrives at the serial port.
    pub fn receive(&mut self, cycle: u64) -> Option<u8> {
        self.received = self.has_receiver().then(|| self.take(Key::SBUF, b'\n', cycle)).flatten();
        self.received.map(|given| given.value)
    }

    fn take(&mut self, key: Key, held: u8, cycle: u64) -> Option<Given> {
        let (trust, mut free) = self.inputs.trust(key)?;
        if self.draw.as_ref().is_some_and(|draw| trust > draw.trust) {
            self.withheld[trust as usize] = true;
            return None;
        }
        let values = self.scenario.reads.entry(key).or_default();
        let taken = self.taken.entry(key).or_default();
        let index = taken.len();
        if index == values.len() {
            values.push(self.draw.as_mut()?.value(key, held, values.last().copied()));
        }
        // The world can only pull a pin low.
        if matches!(key.cell, Cell::Sfr(address) if PORTS.contains(&address)) {
            free &= held;
        }
        values[index] = values[index] & free | held & !free;
        taken.push(cycle);
        Some(Given { key, index, value: values[index], free })
    }

    /// The volatile access with this number has taken the last value, if any was given.
    pub fn number_last(&mut self, number: u32) {
        self.given.extend(self.last.take().filter(|_| self.draw.is_some()).map(|it| (number, it)));
    }
}
