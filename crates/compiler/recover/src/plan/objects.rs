//! The objects that take the place of linear memory.

use std::collections::BTreeMap;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use lockstep_source::BinaryOp;
use rustc_hash::FxHashSet;

use crate::execute::FOREIGN;
use crate::facts::{InstanceId, Site};
use crate::ir::U32;
use crate::narrow::Window;
use crate::value::{Base, Piece, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId);

#[derive(Default)]
pub struct Objects {
    pub objects: PrimaryMap<ObjectId, Object>,
    /// By their first bytes. A byte in none is not needed, or is never written.
    pub(super) extents: BTreeMap<(Base, u64), Extent>,
    /// The number that stands for each frame's address.
    pub(super) frames: SecondaryMap<InstanceId, u64>,
    /// The copies and fills that become a few moves, by their instance and instruction.
    pub unrolled: FxHashSet<(InstanceId, usize)>,
}

pub struct Object {
    pub size: u64,
    pub role: Role,
    pub home: Home,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Scalar,
    Array,
    /// An array that nothing writes.
    Table,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Home {
    /// It has the first values of the statics from this address on.
    Static(u64),
    /// Only the instance that owns the frame reaches it, from this offset on.
    Local(InstanceId, u64),
    /// Callees reach it. It serves these frames, each in its turn or in a part of its own.
    Shared(Vec<InstanceId>),
}

/// Bytes of a frame or of the statics that lie in one object.
#[derive(Clone, Copy)]
pub struct Extent {
    pub start: u64,
    pub end: u64,
    pub object: ObjectId,
    /// Where `start` lies in the object.
    pub offset: u64,
}

/// One of the places that an access may go to, with the numbers of the bytes that it may reach there.
#[derive(Clone, Copy)]
pub struct Arm {
    pub low: u64,
    pub high: u64,
    /// The object, and where `low` lies in it. None for external RAM, or for the host's objects.
    pub object: Option<(ObjectId, u64)>,
}

impl Arm {
    pub fn index_bytes(self) -> u8 {
        match self.object {
            Some(_) => Window::spanning(0, self.high - self.low),
            None if self.is_foreign() => U32.bytes,
            None => 2,
        }
    }

    pub fn is_foreign(self) -> bool {
        self.low >= FOREIGN.low
    }
}

impl Objects {
    /// Those that have any of the bytes from `start` up to `end`.
    pub fn extents(&self, base: Base, start: u64, end: u64) -> impl Iterator<Item = Extent> {
        let before = self.extents.range((base, 0)..(base, start)).next_back();
        let all = before.into_iter().chain(self.extents.range((base, start)..(base, end)));
        all.map(|(_, &extent)| extent).filter(move |extent| extent.end > start)
    }

    pub(super) fn add(
        &mut self,
        base: Base,
        (start, end): (u64, u64),
        object: ObjectId,
        offset: u64,
    ) {
        self.extents.insert((base, start), Extent { start, end, object, offset });
    }

    pub fn number(&self, base: Base, offset: u64) -> u64 {
        let Base::Frame(id) = base else { return offset };
        self.frames[id] + offset
    }

    /// The value with a number in place of each pointer.
    pub fn numbers(&self, value: &Value) -> Value {
        let mut all = Value::default();
        for &piece in value.pieces() {
            let offsets = Value::from(Piece { base: Base::Number, ..piece });
            all.join(&match piece.base {
                Base::Number => offsets,
                // Only a blurred pointer is wider, and it stands beside every number of its type.
                _ if piece.high > U32.mask() => offsets,
                base => offsets.binary(BinaryOp::Add, U32, &Value::number(self.number(base, 0))),
            });
        }
        all
    }

    /// By rising number.
    pub fn arms(&self, site: &Site) -> Vec<Arm> {
        let external = site.external.pieces().iter().map(|it| Arm {
            low: it.low,
            high: it.high,
            object: None,
        });
        let mut arms = Vec::from_iter(external);
        for piece in site.bytes.pieces() {
            for extent in self.extents(piece.base, piece.low, piece.high + 1) {
                let (first, last) = (piece.low.max(extent.start), piece.high.min(extent.end - 1));
                let [low, high] = [first, last].map(|it| self.number(piece.base, it));
                arms.push(Arm {
                    low,
                    high,
                    object: Some((extent.object, extent.offset + first - extent.start)),
                });
            }
        }
        arms.sort_by_key(|arm| arm.low);
        arms.dedup_by(|next, arm| {
            let is_same = next.object.map(|it| it.0) == arm.object.map(|it| it.0)
                && next.is_foreign() == arm.is_foreign();
            arm.high = if is_same { arm.high.max(next.high) } else { arm.high };
            is_same
        });
        arms
    }
}
