//! Sets of values: a few strided intervals, of numbers or of offsets in frames.

mod arithmetic;
mod order;
mod piece;
#[cfg(test)]
mod tests;
mod widen;

use lockstep_source::IntType;
use smallvec::{SmallVec, smallvec};

pub use self::order::LOW_ADDRESSES;
pub use self::piece::{Base, Piece};

/// A set with more pieces has its nearest ones joined.
pub const MAX_PIECES: usize = 8;

type Pieces = SmallVec<[Piece; 1]>;

/// The default is the empty set.
#[derive(Clone, Debug, Default)]
pub struct Value {
    /// In rising order, and apart.
    pieces: Pieces,
    pub marks: Marks,
}

/// What travels with a value, and is no part of its set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// Limits that the program has tested it against. Widening tries them first.
    floor: Option<u64>,
    ceiling: Option<u64>,
    /// It is worked out from a constant that may be the address of a static.
    pub is_address: bool,
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.pieces == other.pieces
    }
}

impl Eq for Value {}

impl std::hash::Hash for Value {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.pieces.hash(state);
    }
}

impl From<Piece> for Value {
    fn from(piece: Piece) -> Self {
        Self { pieces: smallvec![piece], marks: Marks::default() }
    }
}

impl FromIterator<Piece> for Value {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        let mut value = Self { pieces: pieces.into_iter().collect(), marks: Marks::default() };
        value.normalise(MAX_PIECES);
        value
    }
}

impl Value {
    pub fn number(bits: u64) -> Self {
        Piece::single(Base::Number, bits).into()
    }

    pub fn between(low: u64, high: u64) -> Self {
        Piece::new(Base::Number, low, high, 1).into()
    }

    /// Any number of the type.
    pub fn any(int: IntType) -> Self {
        Self::between(0, int.mask())
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Its only member.
    pub fn as_single(&self) -> Option<(Base, u64)> {
        match self.pieces[..] {
            [Piece { base, low, stride: 0, .. }] => Some((base, low)),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<u64> {
        self.as_single().and_then(|(base, bits)| (base == Base::Number).then_some(bits))
    }

    pub fn has_pointers(&self) -> bool {
        self.pieces.last().is_some_and(|piece| piece.base != Base::Number)
    }

    /// Its least and greatest number. None if it is empty or has pointers.
    pub fn bounds(&self) -> Option<(u64, u64)> {
        let (first, last) = self.pieces.first().zip(self.pieces.last())?;
        (!self.has_pointers()).then_some((first.low, last.high))
    }

    /// The bits that are set in some number.
    pub fn possible_bits(&self) -> u64 {
        self.pieces.iter().fold(0, |bits, piece| bits | piece.low | piece.varying_bits())
    }

    pub fn count(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.count()).fold(0, u64::saturating_add)
    }

    pub fn members(&self) -> impl Iterator<Item = (Base, u64)> {
        self.pieces.iter().flat_map(|piece| piece.members().map(|bits| (piece.base, bits)))
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.pieces.iter().all(|&theirs| self.pieces.iter().any(|ours| ours.covers(theirs)))
    }

    /// Returns whether it has grown.
    pub fn join(&mut self, other: &Self) -> bool {
        self.join_within(other, MAX_PIECES)
    }

    pub fn join_within(&mut self, other: &Self, max_pieces: usize) -> bool {
        let gains_mark = other.marks.is_address && !self.marks.is_address;
        let grows = !self.covers(other);
        if grows {
            self.pieces.extend_from_slice(&other.pieces);
            self.normalise(max_pieces);
        }
        self.marks.is_address |= gains_mark;
        self.note_floor(other.marks.floor);
        self.note_ceiling(other.marks.ceiling);
        grows || gains_mark
    }

    pub fn joined(mut self, other: &Self) -> Self {
        self.join(other);
        self
    }

    /// It has at least the members that both have.
    pub fn meet(&self, other: &Self) -> Self {
        let common = self
            .pieces
            .iter()
            .flat_map(|&ours| other.pieces.iter().filter_map(move |&theirs| ours.meet(theirs)));
        let mut met = Self { marks: self.marks, ..common.collect() };
        met.note_floor(other.marks.floor);
        met.note_ceiling(other.marks.ceiling);
        met
    }

    /// Keeps the nearest limit that the value has not passed. A number beside offsets is mostly null.
    fn note_ceiling(&mut self, limit: Option<u64>) {
        let Some(&Piece { high, .. }) = self.pieces.last() else { return };
        let limits = self.marks.ceiling.into_iter().chain(limit);
        self.marks.ceiling = limits.filter(|&limit| limit >= high).min();
    }

    fn note_floor(&mut self, limit: Option<u64>) {
        let Some(&Piece { low, .. }) = self.pieces.last() else { return };
        let limits = self.marks.floor.into_iter().chain(limit);
        self.marks.floor = limits.filter(|&limit| limit <= low).max();
    }

    fn normalise(&mut self, max_pieces: usize) {
        if self.pieces.len() < 2 {
            return;
        }
        self.pieces.sort_unstable();
        self.pieces.dedup_by(|next, earlier| {
            let merges = earlier.base == next.base
                && (next.low <= earlier.high || earlier.goes_on_in(*next));
            if merges {
                *earlier = earlier.hull(*next);
            }
            merges
        });
        while self.pieces.len() > max_pieces {
            let gaps =
                self.pieces.windows(2).enumerate().filter(|(_, pair)| pair[0].base == pair[1].base);
            let Some((at, _)) = gaps.min_by_key(|(_, pair)| pair[1].low - pair[0].high) else {
                break;
            };
            let next = self.pieces.remove(at + 1);
            self.pieces[at] = self.pieces[at].hull(next);
        }
    }
}
