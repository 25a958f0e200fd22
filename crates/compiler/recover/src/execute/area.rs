//! The contents of the statics, or of one frame.
//!
//! Each byte names the store that has last written it, so a word stays whole until a part of it is
//! overwritten. Pages are shared between states until one of them writes.

use std::collections::BTreeMap;
use std::rc::Rc;

use lockstep_source::{BinaryOp, IntType};

use crate::value::Value;

const PAGE: u64 = 16;

#[derive(Clone)]
pub struct Cell {
    pub value: Value,
    pub bytes: u8,
    /// It may still hold the area's first value.
    pub is_fresh: bool,
}

/// A cell, and which of its bytes this is. None for a byte that has its first value.
type Slot = Option<(Rc<Cell>, u8)>;

/// Gives so many bytes from an address on, as they are at the start.
pub type First<'a> = &'a dyn Fn(u64, u8) -> Value;

#[derive(Clone, Default)]
pub struct Area {
    pages: Rc<BTreeMap<u64, Rc<[Slot; PAGE as usize]>>>,
}

impl Area {
    fn slot(&self, address: u64) -> Option<&(Rc<Cell>, u8)> {
        self.pages.get(&(address / PAGE))?[(address % PAGE) as usize].as_ref()
    }

    /// Whether anything has been written from `low` to `high`.
    pub fn is_written(&self, low: u64, high: u64) -> bool {
        self.pages.range(low / PAGE..=high / PAGE).any(|(&page, slots)| {
            (page * PAGE..)
                .zip(slots.iter())
                .any(|(at, slot)| slot.is_some() && (low..=high).contains(&at))
        })
    }

    /// How many bytes from `address` on come from one store. None if it has its first value.
    pub fn run(&self, address: u64) -> Option<u8> {
        let (cell, first) = self.slot(address)?;
        let goes_on = |&index: &u8| {
            let next = self.slot(address + u64::from(index - first));
            next.is_some_and(|(other, at)| Rc::ptr_eq(cell, other) && *at == index)
        };
        Some(1 + (first + 1..cell.bytes).take_while(goes_on).count() as u8)
    }

    pub fn read(&self, address: u64, bytes: u8, first: First) -> Cell {
        let (mut parts, mut done, mut is_fresh) = (Vec::new(), 0, false);
        while done < bytes {
            let at = address + u64::from(done);
            let (value, length) = match self.slot(at).zip(self.run(at)) {
                Some(((cell, index), run)) => {
                    is_fresh |= cell.is_fresh;
                    let length = run.min(bytes - done);
                    (extract(&cell.value, cell.bytes, *index, length), length)
                }
                None => {
                    is_fresh = true;
                    let unwritten = (at..).take_while(|&it| self.slot(it).is_none());
                    let length = unwritten.take((bytes - done).into()).count() as u8;
                    (first(at, length), length)
                }
            };
            if length == bytes {
                return Cell { value, bytes, is_fresh };
            }
            parts.push((value, length));
            done += length;
        }
        Cell { value: assemble(&parts, bytes), bytes, is_fresh }
    }

    pub fn write(&mut self, address: u64, cell: Cell) {
        let (pages, cell) = (Rc::make_mut(&mut self.pages), Rc::new(cell));
        for (at, index) in (address..).zip(0..cell.bytes) {
            let page = Rc::make_mut(pages.entry(at / PAGE).or_default());
            page[(at % PAGE) as usize] = Some((cell.clone(), index));
        }
    }

    /// A store that may go elsewhere instead.
    pub fn write_perhaps(&mut self, address: u64, value: &Value, bytes: u8, first: First) {
        let mut cell = self.read(address, bytes, first);
        // A wider cell would go on tying these bytes to their neighbours.
        if cell.value.join(value) || !self.is_whole(address, bytes) {
            self.write(address, cell);
        }
    }

    /// Whether these are just the bytes of one store.
    fn is_whole(&self, address: u64, bytes: u8) -> bool {
        let starts = self.slot(address).is_some_and(|(cell, at)| *at == 0 && cell.bytes == bytes);
        starts && self.run(address) == Some(bytes)
    }

    /// Whether each cell that has one of these bytes allows all that `other` may hold in its place.
    fn covers(&self, other: &Self, address: u64, bytes: u8, first: First) -> bool {
        let mut at = address;
        while at < address + u64::from(bytes) {
            let Some((cell, index)) = self.slot(at) else { return false };
            let start = at - u64::from(*index);
            let (start, length) = match self.is_whole(start, cell.bytes) {
                true => (start, cell.bytes),
                false if cell.value.as_single().is_some() => (at, self.run(at).unwrap_or(1)),
                false => return false,
            };
            let [ours, theirs] = [self, other].map(|it| it.read(start, length, first));
            let has_new_mark = theirs.value.marks.is_address && !ours.value.marks.is_address;
            if !ours.value.covers(&theirs.value)
                || (theirs.is_fresh && !ours.is_fresh)
                || has_new_mark
            {
                return false;
            }
            at = start + u64::from(length);
        }
        true
    }

    /// Widens by `other`, and returns whether it has grown. `work` counts the cells compared.
    pub fn absorb(&mut self, other: &Self, step: u32, first: First, work: &mut u64) -> bool {
        if Rc::ptr_eq(&self.pages, &other.pages) {
            return false;
        }
        let ours = self.clone();
        let differs = |page: &&u64| match (ours.pages.get(page), other.pages.get(page)) {
            (Some(first), Some(second)) => !Rc::ptr_eq(first, second),
            _ => true,
        };
        let mut pages: Vec<_> =
            ours.pages.keys().chain(other.pages.keys()).filter(differs).collect();
        pages.sort_unstable();
        pages.dedup();
        let (mut has_grown, mut next) = (false, 0);
        for address in pages.into_iter().flat_map(|page| page * PAGE..(page + 1) * PAGE) {
            let is_same = match (ours.slot(address), other.slot(address)) {
                (Some(first), Some(second)) => {
                    Rc::ptr_eq(&first.0, &second.0) && first.1 == second.1
                }
                (first, second) => first.is_none() && second.is_none(),
            };
            if address < next || is_same {
                continue;
            }
            *work += 4;
            let bytes = ours.run(address).max(other.run(address)).expect("one is written");
            next = address + u64::from(bytes);
            let is_whole = ours.is_whole(address, bytes);
            if !is_whole && ours.covers(other, address, bytes, first) {
                continue;
            }
            let (mut cell, theirs) =
                (ours.read(address, bytes, first), other.read(address, bytes, first));
            let is_reshaped = !is_whole && ours.is_written(address, next - 1);
            let grows = cell.value.widen(&theirs.value, IntType::unsigned(bytes), step)
                | (theirs.is_fresh && !cell.is_fresh);
            cell.is_fresh |= theirs.is_fresh;
            if grows || !is_whole || cell.value.marks != theirs.value.marks {
                self.write(address, cell);
            }
            has_grown |= grows || is_reshaped;
        }
        has_grown
    }
}

/// `length` bytes of a value, from byte `index` on.
pub fn extract(value: &Value, bytes: u8, index: u8, length: u8) -> Value {
    let (whole, part) = (IntType::unsigned(bytes), IntType::unsigned(length));
    match index {
        0 => value.cast(whole, part),
        _ => value
            .binary(BinaryOp::Shr, whole, &Value::number(8 * u64::from(index)))
            .cast(whole, part),
    }
}

/// The value of which these are the bytes, from the lowest on.
pub fn assemble(parts: &[(Value, u8)], bytes: u8) -> Value {
    let (int, mut whole, mut done) = (IntType::unsigned(bytes), Value::number(0), 0);
    for (part, length) in parts {
        let wide = part.cast(IntType::unsigned(*length), int);
        let placed = wide.binary(BinaryOp::Shl, int, &Value::number(8 * done));
        whole = whole.binary(BinaryOp::Add, int, &placed);
        done += u64::from(*length);
    }
    whole
}
