//! A strided interval.

use lockstep_source::IntType;
use num_integer::Integer;

use crate::facts::InstanceId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Base {
    /// The address of a static is a plain number, since nothing in a module tells the two apart.
    Number,
    Frame(InstanceId),
}

/// `base` plus each of `low`, `low + stride` and so on up to `high`, as unsigned bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Piece {
    pub base: Base,
    pub low: u64,
    pub high: u64,
    /// Zero just if it has one member.
    pub stride: u64,
}

impl Piece {
    pub fn single(base: Base, bits: u64) -> Self {
        Self { base, low: bits, high: bits, stride: 0 }
    }

    /// `high` is rounded down to a member.
    pub fn new(base: Base, low: u64, high: u64, stride: u64) -> Self {
        match (high - low).checked_div(stride) {
            None | Some(0) => Self::single(base, low),
            Some(steps) => Self { base, low, high: low + steps * stride, stride },
        }
    }

    /// The bits of the numbers from `low` to `high`.
    pub fn wrapped(
        base: Base,
        (low, high): (i128, i128),
        stride: u128,
        int: IntType,
    ) -> impl Iterator<Item = Self> {
        let (first, last, mask) = (int.wrap(low), int.wrap(high), int.mask());
        let pair = if high.abs_diff(low) > mask.into() {
            let kept = 1u128 << stride.trailing_zeros().min(int.bits());
            [Some(Self::new(base, (u128::from(first) % kept) as u64, mask, kept as u64)), None]
        } else if first <= last {
            [Some(Self::new(base, first, last, stride as u64)), None]
        } else {
            let stride = stride as u64;
            [
                Some(Self::new(base, last % stride, last, stride)),
                Some(Self::new(base, first, mask, stride)),
            ]
        };
        pair.into_iter().flatten()
    }

    pub fn count(self) -> u64 {
        (self.high - self.low).checked_div(self.stride).unwrap_or(0).saturating_add(1)
    }

    pub fn members(self) -> impl Iterator<Item = u64> {
        (0..self.count()).map(move |step| self.low + step * self.stride)
    }

    pub fn covers(self, other: Self) -> bool {
        self.base == other.base
            && self.low <= other.low
            && other.high <= self.high
            && (self.stride <= 1
                || ((other.low - self.low).is_multiple_of(self.stride)
                    && other.stride.is_multiple_of(self.stride)))
    }

    /// Whether `next`, which lies above it, takes up its steps.
    pub fn goes_on_in(self, next: Self) -> bool {
        let gap = next.low - self.high;
        match (self.stride, next.stride) {
            (0, 0) => gap == 1,
            (0, stride) | (stride, 0) => gap == stride,
            (ours, theirs) => gap == ours && gap == theirs,
        }
    }

    pub fn hull(self, other: Self) -> Self {
        let stride = self.stride.gcd(&other.stride).gcd(&self.low.abs_diff(other.low));
        Self::new(self.base, self.low.min(other.low), self.high.max(other.high), stride)
    }

    /// Its members from `low` to `high`.
    pub fn within(self, low: u64, high: u64) -> Option<Self> {
        let steps = low.saturating_sub(self.low).div_ceil(self.stride.max(1));
        let first = self.low.checked_add(steps.checked_mul(self.stride.max(1))?)?;
        let last = high.min(self.high);
        (first <= last).then(|| Self::new(self.base, first, last, self.stride))
    }

    /// At least the members that both have.
    pub fn meet(self, other: Self) -> Option<Self> {
        let step = self.stride.gcd(&other.stride);
        if self.base != other.base || !self.low.abs_diff(other.low).is_multiple_of(step) {
            return None;
        }
        let (sparse, dense) =
            if self.stride >= other.stride { (self, other) } else { (other, self) };
        sparse.within(dense.low, dense.high)
    }

    /// The parts of each sign, as the numbers that they stand for in the type.
    pub fn by_sign(self, int: IntType) -> impl Iterator<Item = (i128, i128)> {
        let greatest = int.max() as u64;
        let negative = greatest.checked_add(1).and_then(|least| self.within(least, int.mask()));
        let parts = self.within(0, greatest).into_iter().chain(negative);
        parts.map(move |part| (int.value(part.low), int.value(part.high)))
    }

    /// The bits in which its members may differ.
    pub fn varying_bits(self) -> u64 {
        let upwards = u64::MAX.unbounded_shl(self.stride.trailing_zeros());
        u64::MAX.unbounded_shr((self.low ^ self.high).leading_zeros()) & upwards
    }
}
