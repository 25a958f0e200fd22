//! Widening, which makes a growing set reach its end in a few steps.

use lockstep_source::IntType;

use super::{MAX_PIECES, Piece, Value};

/// The first steps only join, which keeps a small set exact.
const PLAIN_STEPS: u32 = 2;
/// The next ones go to the limits that the program tests. Later ones go to those of the types.
const PATIENT_STEPS: u32 = 12;
const LAST_STEP: u32 = 24;
/// A new piece this near to an old one is taken for its next step.
const NEAR: u64 = 256;

const CEILINGS: [u64; 6] = [0x7f, 0xff, 0x7fff, 0xffff, 0x7fff_ffff, 0xffff_ffff];

impl Value {
    /// Joins `other` in, and goes further the higher `step` is. Returns whether it has grown.
    pub fn widen(&mut self, other: &Self, int: IntType, step: u32) -> bool {
        if step < PLAIN_STEPS || self.covers(other) {
            return self.join(other);
        }
        let old = self.pieces.clone();
        self.join(other);
        let marks = if step < PATIENT_STEPS { self.marks } else { super::Marks::default() };
        for piece in &mut self.pieces {
            if old.iter().any(|it| it.covers(*piece)) {
                continue;
            }
            if step >= LAST_STEP {
                *piece = Piece::new(piece.base, 0, int.mask(), 1);
                continue;
            }
            let distance = |it: &Piece| {
                it.low.saturating_sub(piece.high).max(piece.low.saturating_sub(it.high))
            };
            let kin = old.iter().copied().filter(|it| it.base == piece.base);
            let Some(nearest) = kin.clone().map(|it| distance(&it)).min().filter(|&it| it <= NEAR)
            else {
                continue;
            };
            let before = kin
                .filter(|it| distance(it) == nearest)
                .reduce(Piece::hull)
                .expect("one is nearest");
            let Piece { base, mut low, mut high, stride } = before.hull(*piece);
            if high > before.high {
                let limits = marks.ceiling.into_iter().chain(CEILINGS);
                high =
                    limits.into_iter().find(|&it| it >= high).unwrap_or(u64::MAX).min(int.mask());
            }
            if low < before.low {
                let negatives = CEILINGS.map(|it| int.mask().saturating_sub(it));
                let mut limits = marks.floor.into_iter().chain(negatives);
                low -= (low - limits.find(|&it| it <= low).unwrap_or(0)) / stride * stride;
            }
            *piece = Piece::new(base, low, high, stride);
        }
        self.normalise(MAX_PIECES);
        true
    }
}
