//! Sets of integers: evenly spaced values on an arc that may wrap. A pointer also knows its object.

use std::num::NonZeroU16;

use lockstep_mid::analysis::Range;
use lockstep_source::{BinaryOp, Comparison, IntType, UnaryOp, arith};
use num_integer::gcd;

/// The values `low + k * stride` up to `low + extent`, modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub low: u64,
    pub extent: u64,
    /// It divides `extent`, and is zero for a single value.
    pub stride: u64,
    /// Unless it is null, it points into the object with this number.
    pub object: Option<u16>,
    pub width: u8,
    /// If it was read from a register that enables interrupts, the number of its `Saved`.
    pub saved: Option<NonZeroU16>,
}

fn mask(width: u8) -> u64 {
    IntType::unsigned(width).mask()
}

impl Value {
    pub fn exactly(bits: u64, width: u8) -> Self {
        Self { low: bits, extent: 0, stride: 0, object: None, width, saved: None }
    }

    pub fn any(width: u8) -> Self {
        Self { low: 0, extent: mask(width), stride: 1, object: None, width, saved: None }
    }

    /// If the arc goes all the way round, only the low bits that the stride spares are known.
    pub fn new(low: u64, extent: u128, stride: u128, width: u8) -> Self {
        let low = low & mask(width);
        if extent == 0 {
            Self::exactly(low, width)
        } else if extent <= mask(width).into() {
            Self { extent: extent as u64, stride: stride as u64, ..Self::exactly(low, width) }
        } else if stride.trailing_zeros() >= 8 * u32::from(width) {
            Self::exactly(low, width)
        } else {
            let stride = 1 << stride.trailing_zeros();
            Self {
                extent: mask(width) - (stride - 1),
                stride,
                ..Self::exactly(low % stride, width)
            }
        }
    }

    fn of(range: Range, width: u8) -> Self {
        let (low, extent) = range.start_and_extent();
        Self::new(low, extent.into(), 1, width)
    }

    pub fn range(self) -> Range {
        Range::new(self.low.into(), i128::from(self.low) + i128::from(self.extent), self.width)
    }

    pub fn as_const(self) -> Option<u64> {
        (self.extent == 0).then_some(self.low)
    }

    /// How many values it has, less one.
    pub fn steps(self) -> u64 {
        self.extent / self.stride.max(1)
    }

    /// The one that is so many steps after its first.
    pub fn member(self, step: u64) -> u64 {
        self.low.wrapping_add(step * self.stride) & mask(self.width)
    }

    pub fn members(self) -> impl Iterator<Item = u64> {
        (0..=self.steps()).map(move |step| self.member(step))
    }

    pub fn pointing_into(self, object: Option<u16>) -> Self {
        Self { object, ..self }
    }

    /// How far `bits` lies after its start.
    pub fn distance_to(self, bits: u64) -> u64 {
        bits.wrapping_sub(self.low) & mask(self.width)
    }

    pub fn contains(self, bits: u64) -> bool {
        let distance = self.distance_to(bits);
        distance <= self.extent && distance.is_multiple_of(self.stride.max(1))
    }

    pub fn join(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        let hull = Self::of(self.range().join(other.range()), self.width);
        let mut stride = 0;
        for part in [self, other] {
            let start = hull.distance_to(part.low);
            let is_inside = start <= hull.extent && part.extent <= hull.extent - start;
            stride = if is_inside { gcd(gcd(stride, start), part.stride) } else { 1 };
        }
        let object = match (self.object, other.object) {
            (ours, theirs) if ours == theirs || other.is_null() => ours,
            (_, theirs) => theirs.filter(|_| self.is_null()),
        };
        let extent = hull.extent - hull.extent % stride.max(1);
        Self::new(hull.low, extent.into(), stride.into(), self.width).pointing_into(object)
    }

    /// A pointer to an object at address 0 is not.
    fn is_null(self) -> bool {
        self.as_const() == Some(0) && self.object.is_none()
    }

    /// The next of a few fixed ranges.
    pub fn widened(self) -> Self {
        Self::of(self.range().widened(), self.width).pointing_into(self.object)
    }

    /// Its values that lie in `range`, and perhaps others, or none if there are none.
    pub fn within(self, range: Range) -> Option<Self> {
        let part = Self::of(self.range().meet(range)?, self.width);
        let start = self.distance_to(part.low);
        if start > self.extent || part.extent > self.extent - start {
            return Some(if part.extent < self.extent {
                part.pointing_into(self.object)
            } else {
                self
            });
        }
        let stride = self.stride.max(1);
        let first = start.div_ceil(stride);
        let last = (start + part.extent) / stride;
        let extent = last.checked_sub(first)? * stride;
        let low = self.low.wrapping_add(first * stride);
        Some(Self::new(low, extent.into(), stride.into(), self.width).pointing_into(self.object))
    }

    /// Its values that can compare so with one of `other`.
    pub fn satisfying(self, comparison: Comparison, signed: bool, other: Self) -> Option<Self> {
        if self.may_be_null_with_another_tag(other) {
            let are_null = self.extent == 0 && other.extent == 0;
            match comparison {
                Comparison::Eq => return Some(self),
                Comparison::Ne if are_null => return None,
                _ => {}
            }
        }
        if let (Some(left), Some(right)) = (self.as_const(), other.as_const()) {
            let ty = IntType { bytes: self.width, signed };
            return arith::compare(comparison, ty, left, right).then_some(self);
        }
        self.within(self.range().satisfying(comparison, signed, other.range())?)
    }

    /// Generic pointers whose addresses are zero are equal, whatever their tags.
    fn may_be_null_with_another_tag(self, other: Self) -> bool {
        let may_be_null = |it: Self| it.resize(false, 2).contains(0);
        let is_tagged = |it: Self| (1..=0xff).any(|tag| it.contains(tag << 16));
        self.width == 3
            && (may_be_null(self) && may_be_null(other))
            && (is_tagged(self) || is_tagged(other))
    }

    pub fn resize(self, signed: bool, width: u8) -> Self {
        let ty = IntType { bytes: self.width, signed };
        let low = ty.value(self.low);
        if width <= self.width || low + i128::from(self.extent) <= ty.max() {
            return Self::new(low as u64, self.extent.into(), self.stride.into(), width);
        }
        let whole = Self::new(self.low, u128::MAX, self.stride.into(), self.width);
        let low = (ty.min() + i128::from(whole.low % whole.stride.max(1))) as u64;
        Self::new(low, whole.extent.into(), whole.stride.into(), width)
    }

    pub fn plus(self, other: Self) -> Self {
        let extent = u128::from(self.extent) + u128::from(other.extent);
        let stride = if extent == 0 { 0 } else { gcd(self.stride, other.stride) };
        Self::new(self.low.wrapping_add(other.low), extent, stride.into(), self.width)
    }

    fn negated(self) -> Self {
        Self {
            low: self.low.wrapping_add(self.extent).wrapping_neg() & mask(self.width),
            object: None,
            ..self
        }
    }

    pub fn times(self, factor: u64) -> Self {
        let number = IntType::signed(self.width).value(factor & mask(self.width));
        let base = if number < 0 { self.negated() } else { self };
        let factor = number.unsigned_abs();
        let [extent, stride] = [base.extent, base.stride].map(|it| u128::from(it) * factor);
        Self::new(base.low.wrapping_mul(factor as u64), extent, stride, self.width)
    }

    /// The pointer moved by `bytes`, which has two bytes. A tag stays.
    pub fn advanced(self, bytes: Self) -> Self {
        let moved = if self.width < 3 {
            self.plus(bytes.resize(false, self.width))
        } else if (self.low & 0xffff) + self.extent <= 0xffff {
            let address = self.resize(false, 2).plus(bytes).resize(false, 3);
            Self { low: address.low | self.low & 0xff_0000, ..address }
        } else {
            Self::any(3)
        };
        moved.pointing_into(self.object)
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        match op {
            UnaryOp::Negate => self.negated(),
            UnaryOp::Complement => self.negated().plus(Self::exactly(mask(self.width), self.width)),
        }
    }

    /// A shift's count has one byte. A division by zero gives anything.
    pub fn binary(self, op: BinaryOp, signed: bool, right: Self) -> Self {
        let width = self.width;
        let ty = IntType { bytes: self.width, signed };
        match (op, self.as_const(), right.as_const()) {
            (_, Some(left), Some(right)) => arith::binary(op, ty, left, right)
                .map_or(Self::any(width), |bits| Self::exactly(bits, width)),
            (BinaryOp::Div | BinaryOp::Rem, ..) if right.contains(0) => Self::any(width),
            (BinaryOp::Add, ..) => self.plus(right),
            (BinaryOp::Sub, ..) => self.plus(right.negated()),
            (BinaryOp::Mul, _, Some(factor)) => self.times(factor),
            (BinaryOp::Mul, Some(factor), _) => right.times(factor),
            (BinaryOp::Shl, _, Some(count)) => self.times(1u64.unbounded_shl(count as u32)),
            (BinaryOp::And | BinaryOp::Or, Some(_), None) => right.binary(op, signed, self),
            (BinaryOp::Or, _, Some(bits)) if self.object.is_none() => {
                self.masked(!bits & ty.mask()).plus(right)
            }
            (BinaryOp::And, _, Some(bits)) => self.masked(bits),
            _ => {
                let signed = signed && matches!(op, BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr);
                Self::of(self.range().binary(op, signed, right.range()), width)
            }
        }
    }

    /// `x & (x - 1)`, which ends in one more zero than `x` does.
    pub fn without_lowest_bit(self) -> Self {
        if let Some(bits) = self.as_const() {
            return Self::exactly(bits & bits.wrapping_sub(1), self.width);
        }
        let stride = 2u128 << (self.low | self.stride).trailing_zeros();
        let greatest = self.range().bounds(false).1 as u128;
        Self::new(0, greatest - greatest % stride, stride, self.width)
    }

    fn masked(self, bits: u64) -> Self {
        let (least, greatest) = self.range().bounds(false);
        let below_highest = u64::MAX.unbounded_shr(((least ^ greatest) as u64).leading_zeros());
        let varying = below_highest & u64::MAX.unbounded_shl(self.stride.trailing_zeros());
        let fixed = self.low & !varying & bits;
        let free = varying & bits;
        if free == varying {
            return Self { low: self.low & (bits | varying), object: None, ..self };
        }
        Self::new(fixed, free.into(), 1 << free.trailing_zeros(), self.width)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// A set of bytes, and one of its members.
    fn member() -> impl Strategy<Value = (Value, u64)> {
        (0..256u64, 1..40u64, 0..256u64, any::<u64>()).prop_map(|(low, stride, steps, choice)| {
            let steps = (steps * steps / 256) % (255 / stride + 1);
            let set = Value::new(low, (steps * stride).into(), stride.into(), 1);
            (set, (low + choice % (steps + 1) * stride) & 0xff)
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn no_operation_loses_a_value((a, x) in member(), (b, y) in member(), signed: bool) {
            use BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub, Xor};
            let ty = IntType { bytes: 1, signed };
            for right in [b, Value::exactly(y, 1)] {
                for op in [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr] {
                    let result = arith::binary(op, ty, x, y);
                    let set = a.binary(op, signed, right);
                    prop_assert!(result.map_or(set == Value::any(1), |it| set.contains(it)), "{op:?}");
                }
                for comparison in [Comparison::Eq, Comparison::Ne, Comparison::Lt, Comparison::Ge] {
                    let kept = a.satisfying(comparison, signed, right).is_some_and(|it| it.contains(x));
                    prop_assert!(kept || !arith::compare(comparison, ty, x, y), "{comparison:?}");
                }
            }
            prop_assert!(a.join(b).contains(x) && a.join(b).contains(y) && a.widened().contains(x));
            prop_assert!(a.without_lowest_bit().contains(x & x.wrapping_sub(1)));
            prop_assert!(a.unary(UnaryOp::Complement).contains(!x & 0xff));
            prop_assert!(a.resize(signed, 2).contains(arith::convert(ty, IntType::U16, x)));
        }
    }
}
