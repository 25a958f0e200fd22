//! Intervals of integers that wrap, and what the operations do to them.

use lockstep_source::{BinaryOp, Comparison, IntType, UnaryOp};

/// The values `min..=max`, taken modulo the width. So one range serves both signs: -1..=1 in a
/// byte is 255, 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    min: i128,
    max: i128,
    width: u8,
}

/// A value's low `bytes` tell all: the others are zero, or copies of the sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub bytes: u8,
    pub signed: bool,
}

impl Range {
    pub fn new(min: i128, max: i128, width: u8) -> Self {
        let ty = IntType::unsigned(width);
        match max.checked_sub(min) {
            Some(extent) if extent < ty.max() => {
                let min = i128::from(ty.wrap(min));
                Self { min, max: min + extent, width }
            }
            _ => Self::full(width),
        }
    }

    pub fn full(width: u8) -> Self {
        Self { min: 0, max: IntType::unsigned(width).max(), width }
    }

    pub fn exactly(bits: u64, width: u8) -> Self {
        Self::new(bits.into(), bits.into(), width)
    }

    /// The first value, and how far the last lies after it.
    pub fn start_and_extent(self) -> (u64, u64) {
        (self.min as u64, (self.max - self.min) as u64)
    }

    pub fn as_const(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min as u64)
    }

    /// The least and the greatest value, when read with or without a sign.
    pub fn bounds(self, signed: bool) -> (i128, i128) {
        let ty = IntType { bytes: self.width, signed };
        let min = ty.value(self.min as u64);
        let max = min + (self.max - self.min);
        if max <= ty.max() { (min, max) } else { (ty.min(), ty.max()) }
    }

    pub fn is_non_negative(self) -> bool {
        self.bounds(true).0 >= 0
    }

    /// The fewest bytes that hold every value, read with or without a sign.
    pub fn bytes_as(self, signed: bool) -> u8 {
        let (min, max) = self.bounds(signed);
        let holds = |ty: IntType| ty.min() <= min && max <= ty.max();
        (1..self.width).find(|&bytes| holds(IntType { bytes, signed })).unwrap_or(self.width)
    }

    pub fn shape(self) -> Shape {
        let signed = self.bytes_as(true) < self.bytes_as(false);
        Shape { bytes: self.bytes_as(signed), signed }
    }

    pub fn contains(self, other: Self) -> bool {
        let ty = IntType::unsigned(self.width);
        let start = i128::from(ty.wrap(other.min - self.min));
        self == Self::full(self.width) || start + (other.max - other.min) <= self.max - self.min
    }

    #[inline]
    pub fn join(self, other: Self) -> Self {
        let hull = |signed| {
            let (ours, theirs) = (self.bounds(signed), other.bounds(signed));
            Self::new(ours.0.min(theirs.0), ours.1.max(theirs.1), self.width)
        };
        hull(false).smaller(hull(true))
    }

    fn smaller(self, other: Self) -> Self {
        if other.max - other.min < self.max - self.min { other } else { self }
    }

    /// The next of a few fixed ranges, so that a loop's analysis ends.
    pub fn widened(self) -> Self {
        let steps = (1..=self.width).filter(|bytes| bytes.is_power_of_two()).flat_map(|bytes| {
            let (signed, unsigned) = (IntType::signed(bytes), IntType::unsigned(bytes));
            [(0, signed.max()), (0, unsigned.max()), (signed.min(), signed.max())]
        });
        let mut steps = steps.map(|(min, max)| Self::new(min, max, self.width));
        steps.find(|step| step.contains(self)).unwrap_or(Self::full(self.width))
    }

    pub fn resize(self, signed: bool, width: u8) -> Self {
        let (min, max) =
            if width <= self.width { (self.min, self.max) } else { self.bounds(signed) };
        Self::new(min, max, width)
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        match op {
            UnaryOp::Negate => Self::new(-self.max, -self.min, self.width),
            UnaryOp::Complement => Self::new(!self.max, !self.min, self.width),
        }
    }

    pub fn binary(self, op: BinaryOp, signed: bool, right: Self) -> Self {
        let width = self.width;
        let ((min, max), (right_min, right_max)) = (self.bounds(signed), right.bounds(signed));
        match op {
            BinaryOp::Add => Self::new(self.min + right.min, self.max + right.max, width),
            BinaryOp::Sub => Self::new(self.min - right.max, self.max - right.min, width),
            BinaryOp::Mul => self.corners(self.tightest(), right.tightest(), i128::checked_mul),
            BinaryOp::Div if right_min >= 0 => {
                self.corners((min, max), (right_min.max(1), right_max.max(1)), i128::checked_div)
            }
            BinaryOp::Div => Self::new(min.min(-max), max.max(-min), width),
            BinaryOp::Rem => {
                let largest = (right_min.abs().max(right_max.abs()) - 1).max(0);
                Self::new(min.clamp(-largest, 0), max.clamp(0, largest), width)
            }
            BinaryOp::And => Self::new(0, max.min(right_max), width).smaller(self.bitwise(right)),
            BinaryOp::Or | BinaryOp::Xor => self.bitwise(right),
            BinaryOp::Shl => self.corners(self.tightest(), right.bounds(false), |value, count| {
                value.checked_mul(1 << count.min(64))
            }),
            BinaryOp::Shr => self.corners((min, max), right.bounds(false), |value, count| {
                Some(value >> count.min(64))
            }),
        }
    }

    /// The bounds in whichever reading keeps them nearest to zero.
    fn tightest(self) -> (i128, i128) {
        let (unsigned, signed) = (self.bounds(false), self.bounds(true));
        if signed.1.max(-signed.0) < unsigned.1 { signed } else { unsigned }
    }

    /// The range of an operation that is monotonic in each operand.
    fn corners(
        self,
        left: (i128, i128),
        right: (i128, i128),
        op: impl Fn(i128, i128) -> Option<i128>,
    ) -> Self {
        let (mut min, mut max) = (i128::MAX, i128::MIN);
        for (a, b) in [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)] {
            let Some(result) = op(a, b) else { return Self::full(self.width) };
            min = min.min(result);
            max = max.max(result);
        }
        Self::new(min, max, self.width)
    }

    /// A bitwise operation needs no more bits than its operands do.
    fn bitwise(self, other: Self) -> Self {
        let (min, max) = self.join(other).tightest();
        let magnitude = (max.max(!min) as u128 + 1).next_power_of_two() as i128;
        Self::new(if min < 0 { -magnitude } else { 0 }, magnitude - 1, self.width)
    }

    /// The part of this range that can compare so with a value in `other`, or none if none can.
    #[inline]
    pub fn satisfying(self, comparison: Comparison, signed: bool, other: Self) -> Option<Self> {
        let (low, high) = other.bounds(signed);
        match comparison {
            Comparison::Eq => Some(self.meet(other)?.smaller(other)),
            Comparison::Ne => self.without(other),
            Comparison::Lt => self.clamped(signed, i128::MIN, high - 1),
            Comparison::Le => self.clamped(signed, i128::MIN, high),
            Comparison::Gt => self.clamped(signed, low + 1, i128::MAX),
            Comparison::Ge => self.clamped(signed, low, i128::MAX),
        }
    }

    /// A range that holds the values that are in both, or none if there are none.
    #[inline]
    pub fn meet(self, other: Self) -> Option<Self> {
        let within = |signed| self.clamped(signed, other.bounds(signed).0, other.bounds(signed).1);
        Some(within(false)?.smaller(within(true)?))
    }

    fn clamped(self, signed: bool, low: i128, high: i128) -> Option<Self> {
        let (min, max) = self.bounds(signed);
        let min = min.max(low);
        let max = max.min(high);
        (min <= max).then(|| self.smaller(Self::new(min, max, self.width)))
    }

    fn without(self, other: Self) -> Option<Self> {
        let Some(excluded) = other.as_const() else { return Some(self) };
        let ty = IntType::unsigned(self.width);
        let min = self.min + i128::from(ty.wrap(self.min) == excluded);
        let max = self.max - i128::from(ty.wrap(self.max) == excluded);
        (min <= max).then(|| Self::new(min, max, self.width))
    }
}

#[cfg(test)]
mod tests {
    use lockstep_source::arith;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A range, and a value in it.
    fn sample(width: u8) -> impl Strategy<Value = (Range, u64)> {
        let ty = IntType::signed(width);
        let centre = select(vec![0, 127, 255, ty.min(), ty.max() / 3]);
        let reach = || prop_oneof![0..3i128, 0..300i128, 0..=ty.max()];
        (centre, -20..20i128, reach(), reach()).prop_map(move |(centre, offset, below, above)| {
            let value = centre + offset;
            (Range::new(value - below, value + above, width), ty.wrap(value))
        })
    }

    fn operands() -> impl Strategy<Value = ((Range, u64), (Range, u64), (Range, u64))> {
        select(vec![1u8, 2, 4, 8]).prop_flat_map(|width| (sample(width), sample(width), sample(1)))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_result_lies_in_its_range((left, right, count) in operands(), signed: bool) {
            use BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub, Xor};
            for op in [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr] {
                let signed = signed && matches!(op, Div | Rem | Shr);
                let ty = IntType { bytes: left.0.width, signed };
                let right = if matches!(op, Shl | Shr) { count } else { right };
                if let Some(result) = arith::binary(op, ty, left.1, right.1) {
                    let range = left.0.binary(op, signed, right.0);
                    prop_assert!(range.contains(Range::exactly(result, ty.bytes)), "{op:?}");
                }
            }
            let joined = left.0.join(right.0);
            prop_assert!(joined.contains(left.0) && joined.widened().contains(right.0));
        }

        #[test]
        fn a_true_comparison_keeps_the_value((left, right, _) in operands(), signed: bool) {
            use Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
            let ty = IntType { bytes: left.0.width, signed };
            for comparison in [Eq, Ne, Lt, Le, Gt, Ge] {
                if arith::compare(comparison, ty, left.1, right.1) {
                    let kept = left.0.satisfying(comparison, signed, right.0);
                    let value = Range::exactly(left.1, ty.bytes);
                    prop_assert!(kept.is_some_and(|kept| kept.contains(value)), "{comparison:?}");
                }
            }
        }
    }
}
