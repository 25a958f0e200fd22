//! The contents of all objects, as a tree that states share until they write.

use std::rc::Rc;

use crate::value::Value;

pub const LEAF_BYTES: usize = 16;
const PAGE_LEAVES: usize = 16;
const PAGE_BYTES: usize = LEAF_BYTES * PAGE_LEAVES;

/// A scalar stands at its first byte, and its other bytes are none.
type Leaf = [Option<Value>; LEAF_BYTES];
type Page = [Rc<Leaf>; PAGE_LEAVES];

/// Where a state holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Slot(usize),
    Memory(usize),
}

#[derive(Clone)]
pub struct Memory {
    pages: Rc<Vec<Rc<Page>>>,
}

impl Memory {
    pub fn unknown(bytes: usize) -> Self {
        let leaf = Rc::new([Some(Value::any(1)); LEAF_BYTES]);
        let page: Rc<Page> = Rc::new(std::array::from_fn(|_| leaf.clone()));
        Self { pages: Rc::new(vec![page; bytes / PAGE_BYTES + 1]) }
    }

    fn cell(&self, at: usize) -> &Option<Value> {
        &self.pages[at / PAGE_BYTES][at / LEAF_BYTES % PAGE_LEAVES][at % LEAF_BYTES]
    }

    fn leaf_mut(&mut self, at: usize) -> &mut Rc<Leaf> {
        let page = Rc::make_mut(&mut Rc::make_mut(&mut self.pages)[at / PAGE_BYTES]);
        &mut page[at / LEAF_BYTES % PAGE_LEAVES]
    }

    fn set(&mut self, at: usize, cell: Option<Value>) {
        if *self.cell(at) != cell {
            Rc::make_mut(self.leaf_mut(at))[at % LEAF_BYTES] = cell;
        }
    }

    /// The scalar that covers a byte, and where it starts.
    fn scalar_over(&self, at: usize) -> (usize, Value) {
        let mut starts = (0..=at).rev().filter_map(|start| Some((start, (*self.cell(start))?)));
        starts.next().expect("the first byte starts a scalar")
    }

    /// The width of the scalar that starts here, or else 1.
    pub fn width_at(&self, at: usize) -> u8 {
        self.cell(at).map_or(1, |value| value.width)
    }

    pub fn load(&self, at: usize, width: u8) -> Value {
        if let Some(value) = self.cell(at).filter(|value| value.width == width) {
            return value;
        }
        let byte = |position: u8| {
            let (start, whole) = self.scalar_over(at + usize::from(position));
            byte_of(whole, at + usize::from(position) - start)
                .resize(false, width)
                .times(1 << (8 * position))
        };
        (1..width).map(byte).fold(byte(0), Value::plus)
    }

    pub fn store(&mut self, at: usize, value: Value) {
        if self.cell(at).is_none_or(|old| old.width != value.width) {
            let end = at + usize::from(value.width);
            for edge in [at, end - 1] {
                self.split(edge);
            }
            for rest in at + 1..end {
                self.set(rest, None);
            }
        }
        self.set(at, Some(value));
    }

    /// Makes bytes of the scalar that covers this one.
    fn split(&mut self, at: usize) {
        let (start, whole) = self.scalar_over(at);
        for position in 0..usize::from(whole.width) {
            self.set(start + position, Some(byte_of(whole, position)));
        }
    }

    /// Gives whole leaves the contents that they have in `other`.
    pub fn take_leaves(&mut self, other: &Self, bytes: std::ops::Range<usize>) {
        for at in bytes.step_by(LEAF_BYTES) {
            let page = at / PAGE_BYTES;
            let leaf = at / LEAF_BYTES % PAGE_LEAVES;
            if !Rc::ptr_eq(&self.pages[page][leaf], &other.pages[page][leaf]) {
                *self.leaf_mut(at) = other.pages[page][leaf].clone();
            }
        }
    }

    /// Combines each scalar with its counterpart. Returns whether that has changed any, and adds
    /// the bytes that it has looked at to `work`.
    pub fn merge(
        &mut self,
        other: &Self,
        combine: impl Fn(Location, Value, Value) -> Value,
        work: &mut u64,
    ) -> bool {
        let mut merged = Vec::new();
        let mut done = 0;
        for at in self.unshared_leaves(other).flat_map(|start| start..start + LEAF_BYTES) {
            *work += 1;
            if at >= done && self.cell(at) != other.cell(at) {
                let width = self.width_at(at).max(other.width_at(at));
                let old = self.load(at, width);
                let new = combine(Location::Memory(at), old, other.load(at, width));
                merged.extend((new != old).then_some((at, new)));
                done = at + usize::from(width);
                *work += 2;
            }
        }
        for &(at, value) in &merged {
            self.store(at, value);
        }
        !merged.is_empty()
    }

    fn unshared_leaves(&self, other: &Self) -> impl Iterator<Item = usize> {
        let pages = self.pages.iter().zip(other.pages.iter()).enumerate();
        let pages = pages.take(if Rc::ptr_eq(&self.pages, &other.pages) { 0 } else { usize::MAX });
        pages.filter(|(_, (ours, theirs))| !Rc::ptr_eq(ours, theirs)).flat_map(
            |(page, (ours, theirs))| {
                let leaves =
                    (0..PAGE_LEAVES).filter(|&leaf| !Rc::ptr_eq(&ours[leaf], &theirs[leaf]));
                leaves.map(move |leaf| page * PAGE_BYTES + leaf * LEAF_BYTES)
            },
        )
    }
}

fn byte_of(whole: Value, position: usize) -> Value {
    if position == 0 {
        return if whole.width == 1 { whole } else { whole.resize(false, 1) };
    }
    let count = Value::exactly(8 * position as u64, 1);
    whole.binary(lockstep_source::BinaryOp::Shr, false, count).resize(false, 1)
}
