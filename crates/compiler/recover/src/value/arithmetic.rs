//! The operations of the source tree, on sets.

use lockstep_source::{BinaryOp, IntType, UnaryOp, arith};
use num_integer::Integer;

use super::{Base, MAX_PIECES, Marks, Piece, Pieces, Value};
use crate::prepare::frames::ALIGNMENT;

/// Up to this many pairs of numbers are worked out one by one.
const MAX_PAIRS: u64 = 16;

impl Value {
    pub fn unary(&self, op: UnaryOp, int: IntType) -> Self {
        let from = if op == UnaryOp::Negate { 0 } else { int.mask() };
        Self::number(from).binary(BinaryOp::Sub, int, self)
    }

    /// A division by zero gives nothing.
    pub fn binary(&self, op: BinaryOp, int: IntType, right: &Self) -> Self {
        let mut pieces = Pieces::new();
        for &ours in &self.pieces {
            for &theirs in &right.pieces {
                let mut result = Results { int, pieces: &mut pieces };
                match (ours.base, theirs.base) {
                    (Base::Number, Base::Number) => result.of_numbers(op, ours, theirs),
                    _ => result.of_pointers(op, ours, theirs),
                }
            }
        }
        let mut result = Self { pieces, marks: self.marks_after(op, int, right) };
        result.normalise(MAX_PIECES);
        result
    }

    fn marks_after(&self, op: BinaryOp, int: IntType, right: &Self) -> Marks {
        let is_address = match op {
            BinaryOp::Sub => self.marks.is_address && !right.marks.is_address,
            _ => self.marks.is_address || right.marks.is_address,
        };
        let moved = |limit: Option<u64>, end: fn((u64, u64)) -> u64| {
            arith::binary(op, int, limit?, end(right.bounds()?))
        };
        let (floor, ceiling) = match op {
            BinaryOp::Add => {
                (moved(self.marks.floor, |it| it.0), moved(self.marks.ceiling, |it| it.1))
            }
            BinaryOp::Sub => {
                (moved(self.marks.floor, |it| it.1), moved(self.marks.ceiling, |it| it.0))
            }
            BinaryOp::And => {
                let kept = self.marks.ceiling.into_iter().chain(right.as_number());
                (self.marks.floor, kept.min())
            }
            BinaryOp::Rem => (None, right.as_number().and_then(|divisor| divisor.checked_sub(1))),
            _ => (None, None),
        };
        Marks { floor, ceiling, is_address }
    }

    pub fn cast(&self, from: IntType, to: IntType) -> Self {
        if from.bytes == to.bytes {
            return self.clone();
        }
        let mut pieces = Pieces::new();
        for &piece in &self.pieces {
            let mut result = Results { int: to, pieces: &mut pieces };
            match piece.base {
                Base::Number => {
                    piece.by_sign(from).for_each(|it| result.numbers(it, piece.stride.into()))
                }
                base => result.blurred([base]),
            }
        }
        let mut result = Self { pieces, marks: self.marks };
        result.normalise(MAX_PIECES);
        result
    }
}

/// Collects the pieces of a result.
struct Results<'a> {
    int: IntType,
    pieces: &'a mut Pieces,
}

impl Results<'_> {
    fn numbers(&mut self, range: (i128, i128), stride: u128) {
        self.pieces.extend(Piece::wrapped(Base::Number, range, stride, self.int));
    }

    /// Any number, which may still be made into a pointer into these frames.
    fn blurred(&mut self, bases: impl IntoIterator<Item = Base>) {
        let bases = bases.into_iter().chain([Base::Number]);
        self.pieces.extend(bases.map(|base| Piece::new(base, 0, self.int.mask(), 1)));
    }

    fn sum(&mut self, base: Base, op: BinaryOp, left: Piece, right: Piece) {
        let [low, high, least, most] = [left.low, left.high, right.low, right.high].map(i128::from);
        let range = if op == BinaryOp::Add {
            (low + least, high + most)
        } else {
            (low - most, high - least)
        };
        self.pieces.extend(Piece::wrapped(
            base,
            range,
            left.stride.gcd(&right.stride).into(),
            self.int,
        ));
    }

    /// Of a frame's address, only the bits below its alignment are known: they are zero.
    fn of_pointers(&mut self, op: BinaryOp, left: Piece, right: Piece) {
        let commutes = matches!(op, BinaryOp::Add | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let (left, right) =
            if commutes && left.base == Base::Number { (right, left) } else { (left, right) };
        let (alignment, mask) = (u64::from(ALIGNMENT), self.int.mask());
        let base = match (op, right.base) {
            _ if self.int.bytes != 4 => return self.blurred([left.base, right.base]),
            (BinaryOp::Add | BinaryOp::Sub, Base::Number) => {
                return self.sum(left.base, op, left, right);
            }
            (BinaryOp::Sub, base) if base == left.base => {
                return self.sum(Base::Number, op, left, right);
            }
            (BinaryOp::And, Base::Number) if right.high < alignment => Base::Number,
            (BinaryOp::And, Base::Number) if mask - right.low < alignment => left.base,
            (BinaryOp::Or | BinaryOp::Xor, Base::Number) if right.high < alignment => left.base,
            _ => return self.blurred([left.base, right.base]),
        };
        let start = self.pieces.len();
        self.of_numbers(op, left, right);
        self.pieces[start..].iter_mut().for_each(|piece| piece.base = base);
    }

    fn of_numbers(&mut self, op: BinaryOp, left: Piece, right: Piece) {
        let int = self.int;
        match op {
            BinaryOp::Add | BinaryOp::Sub => self.sum(Base::Number, op, left, right),
            _ if left.count().saturating_mul(right.count()) <= MAX_PAIRS => {
                let pairs =
                    left.members().flat_map(|it| right.members().map(move |other| (it, other)));
                let results = pairs.filter_map(|(left, right)| arith::binary(op, int, left, right));
                self.pieces.extend(results.map(|bits| Piece::single(Base::Number, bits)));
            }
            BinaryOp::Mul => self.product(left, right),
            BinaryOp::Div | BinaryOp::Rem => self.division(op, left, right),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if left.stride == 0 => {
                self.bitwise(op, right, left)
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => self.bitwise(op, left, right),
            BinaryOp::Shl | BinaryOp::Shr if right.high >= int.bits().into() => self.blurred([]),
            BinaryOp::Shl => {
                right
                    .members()
                    .for_each(|count| self.product(left, Piece::single(Base::Number, 1 << count)));
            }
            BinaryOp::Shr => {
                for count in right.members() {
                    let keeps_steps = left.stride.is_multiple_of(1 << count);
                    let stride = if keeps_steps { left.stride >> count } else { 1 };
                    for (low, high) in left.by_sign(int) {
                        self.numbers((low >> count, high >> count), stride.into());
                    }
                }
            }
        }
    }

    /// A product has the same bits for either sign, and small negative numbers give small products.
    fn product(&mut self, left: Piece, right: Piece) {
        let signed = IntType::signed(self.int.bytes);
        for (low, high) in left.by_sign(signed) {
            for (least, most) in right.by_sign(signed) {
                let corners = [low * least, low * most, high * least, high * most];
                let [ours, theirs] = [left.stride, right.stride].map(u128::from);
                let steps =
                    [ours * least.unsigned_abs(), theirs * low.unsigned_abs(), ours * theirs];
                self.numbers(extremes(corners), steps.iter().fold(0, |all, step| step.gcd(&all)));
            }
        }
    }

    fn division(&mut self, op: BinaryOp, left: Piece, right: Piece) {
        let int = self.int;
        let divisors = right.within(1, int.mask()).into_iter().flat_map(|it| it.by_sign(int));
        for (least, most) in divisors {
            let (nearest, furthest) = extremes([least.abs(), most.abs()]);
            for (low, high) in left.by_sign(int) {
                match op {
                    BinaryOp::Div => {
                        self.numbers(
                            extremes([low / least, low / most, high / least, high / most]),
                            1,
                        );
                    }
                    _ if low.abs().max(high.abs()) < nearest => {
                        self.numbers((low, high), left.stride.into())
                    }
                    _ => self.numbers((low.clamp(1 - furthest, 0), high.clamp(0, furthest - 1)), 1),
                }
            }
        }
    }

    fn bitwise(&mut self, op: BinaryOp, left: Piece, right: Piece) {
        let (varying, mask) = (left.varying_bits(), self.int.mask());
        let apply =
            |left, right| arith::binary(op, self.int, left, right).expect("it is no division");
        if right.stride == 0 {
            let constant = right.low;
            let (first, last) = (apply(left.low, constant), apply(left.high, constant));
            let changed = if op == BinaryOp::And { !constant } else { constant };
            if changed & varying == 0 || (op == BinaryOp::Xor && constant == mask) {
                return self.numbers(extremes([first.into(), last.into()]), left.stride.into());
            }
            // A mask of low bits wraps, as a truncation does.
            if op == BinaryOp::And
                && (constant + 1).is_power_of_two()
                && left.high - left.low <= constant
            {
                let (first, last, stride) =
                    (i128::from(first), i128::from(last), i128::from(left.stride));
                self.numbers((last % stride, last), stride as u128);
                return self.numbers(
                    (first, i128::from(constant) - (i128::from(constant) - first) % stride),
                    stride as u128,
                );
            }
        }
        let [(ones, possible), (other_ones, other_possible)] =
            [left, right].map(|it| (it.low & !it.varying_bits(), it.low | it.varying_bits()));
        let (low, high) = match op {
            BinaryOp::And => (ones & other_ones, possible & other_possible),
            _ if possible & other_possible == 0 => {
                return self.sum(Base::Number, BinaryOp::Add, left, right);
            }
            BinaryOp::Or => (ones | other_ones, possible | other_possible),
            _ => {
                let unknown = varying | right.varying_bits();
                ((ones ^ other_ones) & !unknown, (ones ^ other_ones) | unknown)
            }
        };
        let stride = 1u64.unbounded_shl((low ^ high).trailing_zeros());
        let limit = if op == BinaryOp::And { left.high.min(right.high) } else { mask };
        self.pieces.push(Piece::new(Base::Number, low, high.min(limit), stride));
    }
}

fn extremes<const N: usize>(numbers: [i128; N]) -> (i128, i128) {
    numbers.into_iter().fold((i128::MAX, i128::MIN), |(low, high), it| (low.min(it), high.max(it)))
}
