//! What the world gives a run: the values of volatile reads, and the moments of interrupts.

mod feed;
mod file;
mod table;

pub(crate) use feed::{Draw, Feed, Given};
pub(crate) use table::{Inputs, Trust};

use std::collections::BTreeMap;

use lockstep_mcs51::sfr;
use lockstep_sim::Cell;
use rustc_hash::FxHashMap;

/// A byte or a bit that a program reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub cell: Cell,
    pub bit: Option<u8>,
}

impl Key {
    pub const SBUF: Self = Self::byte(Cell::Sfr(sfr::SBUF));
    pub const RI: Self = Self { cell: Cell::Sfr(0x98), bit: Some(0) };

    pub const fn byte(cell: Cell) -> Self {
        Self { cell, bit: None }
    }

    /// The bits that its values may have.
    pub fn mask(self) -> u8 {
        if self.bit.is_some() { 1 } else { 0xff }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scenario {
    /// What each read gives, in order. Later reads give what the chip holds.
    pub reads: BTreeMap<Key, Vec<u8>>,
    pub interrupts: Vec<Request>,
    /// The values of [`Key::SBUF`] are the bytes that arrive. They come so many cycles apart, or else
    /// at the port's own rate.
    pub serial_gap: Option<u32>,
}

/// The cycle at which a run has taken each value of each key.
pub(crate) type Moments = FxHashMap<Key, Vec<u64>>;

impl Scenario {
    /// What a run has used up to a cycle.
    pub fn until(&self, cycle: u64, moments: &Moments) -> Self {
        let reads = self.reads.iter().filter_map(|(&key, values)| {
            let count = moments.get(&key)?.partition_point(|&then| then <= cycle);
            (count > 0).then(|| (key, values[..count].to_vec()))
        });
        let interrupts = self.interrupts.iter().filter(|request| request.cycle <= cycle);
        Self { reads: reads.collect(), interrupts: interrupts.copied().collect(), ..*self }
    }
}

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    pub cycle: u64,
    pub number: u8,
}
