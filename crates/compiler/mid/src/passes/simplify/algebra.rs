//! Rules that replace an operation by a cheaper one, or bring it into a standard form: constants
//! and addresses stand on the right and are added last, where an access can absorb them.

use lockstep_source::{BinaryOp, Comparison, IntType, UnaryOp, arith};

use super::Simplifier;
use crate::{Condition, Def, Op, Value};

impl Simplifier<'_> {
    pub(super) fn rewrite(&mut self, op: Op, width: u8) -> Option<Value> {
        match op {
            Op::Unary(op, operand) => match self.function.def(operand) {
                Def::Op(Op::Unary(inner, original)) if inner == op => Some(original),
                _ => None,
            },
            Op::Binary { op, signed, left, right } => self.rewrite_binary(op, signed, left, right),
            Op::Test(condition) => {
                let plain = self.plain_condition(condition);
                (plain != condition).then(|| self.compute(Op::Test(plain), width))
            }
            Op::Resize { signed, operand } => self.rewrite_resize(signed, operand, width),
            Op::Concat { .. } => None,
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        signed: bool,
        left: Value,
        right: Value,
    ) -> Value {
        self.compute(Op::Binary { op, signed, left, right }, self.function.width(left))
    }

    pub(super) fn with_constant(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.function.constant(right, self.function.width(left));
        self.binary(op, false, left, right)
    }

    fn shift(&mut self, op: BinaryOp, signed: bool, left: Value, count: u32) -> Value {
        let count = self.function.constant(count.min(255).into(), 1);
        self.binary(op, signed, left, count)
    }

    pub(super) fn resize(&mut self, signed: bool, operand: Value, width: u8) -> Value {
        self.compute(Op::Resize { signed, operand }, width)
    }

    fn rewrite_resize(&mut self, signed: bool, operand: Value, width: u8) -> Option<Value> {
        let from = self.function.width(operand);
        if width == from {
            return Some(operand);
        }
        if signed && (width < from || self.range(operand).is_non_negative()) {
            return Some(self.resize(false, operand, width));
        }
        match self.function.def(operand) {
            Def::Op(Op::Resize { signed: inner_signed, operand: original }) => {
                let inner_extends = self.function.width(original) < from;
                if width < from || (inner_extends && (signed || !inner_signed)) {
                    return Some(self.resize(inner_signed, original, width));
                }
                let has_lost_nothing =
                    !inner_extends && self.range(original).bytes_as(signed) <= from;
                has_lost_nothing.then(|| self.resize(signed, original, width))
            }
            // A sum that is cut to what was extended for it needs no extension.
            Def::Op(Op::Binary { op: BinaryOp::Add, left, right, .. })
                if let Some(bits) = self.function.as_const(right)
                    && let Def::Op(Op::Resize { operand: original, .. }) =
                        self.function.def(left)
                    && self.function.width(original) == width
                    && width < from =>
            {
                Some(self.with_constant(BinaryOp::Add, original, bits))
            }
            Def::Op(Op::Concat { low, .. }) if width <= self.function.width(low) => {
                Some(self.resize(false, low, width))
            }
            _ => None,
        }
    }

    fn rewrite_binary(
        &mut self,
        op: BinaryOp,
        signed: bool,
        left: Value,
        right: Value,
    ) -> Option<Value> {
        use BinaryOp::{Add, And, Div, Mul, Or, Shl, Shr, Sub, Xor};
        let ty = self.function.int_type(left, signed);
        let constants = (self.function.as_const(left), self.function.as_const(right));
        if let (Some(left), Some(right)) = constants {
            return Some(self.function.constant(arith::binary(op, ty, left, right)?, ty.bytes));
        }
        if matches!(op, Add | Mul | And | Or | Xor) && self.rank(left) > self.rank(right) {
            return Some(self.binary(op, signed, right, left));
        }
        let is_positive = |value| self.range(value).is_non_negative();
        if signed && is_positive(left) && (op == Shr || is_positive(right)) {
            return Some(self.binary(op, false, left, right));
        }
        match (op, constants.1) {
            (Sub | Xor, _) if left == right => Some(self.function.constant(0, ty.bytes)),
            (And | Or, _) if left == right => Some(left),
            (Sub, _) if constants.0 == Some(0) => {
                Some(self.compute(Op::Unary(UnaryOp::Negate, right), ty.bytes))
            }
            (Sub, None) => self.remainder(left, right),
            (Add | Or | Xor | Shl | Shr, Some(0)) | (Mul | Div, Some(1)) => Some(left),
            (Add, _) => self.rewrite_sum(left, right),
            (And | Or | Xor, None) => self.rewrite_logic(op, left, right),
            (_, Some(constant)) => self.rewrite_with_constant(op, ty, left, constant),
            _ => None,
        }
    }

    /// `x - x / c * c`, or its low bytes, as `x % c`. The division gives that at no cost.
    fn remainder(&mut self, whole: Value, product: Value) -> Option<Value> {
        let width = self.function.width(whole);
        let uncut = |value| match self.function.def(value) {
            Def::Op(Op::Resize { operand, .. }) if self.function.width(operand) > width => operand,
            _ => value,
        };
        let Def::Op(Op::Binary { op: BinaryOp::Mul, left: quotient, right: factor, .. }) =
            self.function.def(product)
        else {
            return None;
        };
        let Def::Op(Op::Binary { op: BinaryOp::Div, signed, left, right }) =
            self.function.def(uncut(quotient))
        else {
            return None;
        };
        let factor = self.function.as_const(factor)?;
        if uncut(whole) != left || self.function.as_const(right) != Some(factor) {
            return None;
        }
        let remainder = self.binary(BinaryOp::Rem, signed, left, right);
        Some(self.resize(false, remainder, width))
    }

    /// Of two operands that may be exchanged, the one of higher rank stands on the right.
    fn rank(&self, value: Value) -> u8 {
        match self.function.def(value) {
            Def::Const(_) => 2,
            Def::Address(..) => 1,
            _ => 0,
        }
    }

    /// The value as a variable part plus a constant or an address.
    fn as_sum(&self, value: Value) -> Option<(Value, Value)> {
        match self.function.def(value) {
            Def::Op(Op::Binary { op: BinaryOp::Add, left, right, .. })
                if self.function.is_fixed(right) && !self.function.is_fixed(left) =>
            {
                Some((left, right))
            }
            _ => None,
        }
    }

    fn rewrite_sum(&mut self, left: Value, right: Value) -> Option<Value> {
        let add = |this: &mut Self, left, right| this.binary(BinaryOp::Add, false, left, right);
        if let (Def::Address(base, offset), Def::Const(more)) =
            (self.function.def(left), self.function.def(right))
        {
            return Some(self.function.address(base, offset.wrapping_add(more as u16)));
        }
        if self.function.is_fixed(right) {
            let (variable, fixed) = self.as_sum(left)?;
            if self.rank(fixed) == 1 && self.rank(right) == 1 {
                return None;
            }
            let fixed = add(self, fixed, right);
            return Some(add(self, variable, fixed));
        }
        for (product, other) in [(left, right), (right, left)] {
            if let Some(positive) = self.negated_product(product) {
                return Some(self.binary(BinaryOp::Sub, false, other, positive));
            }
        }
        let holds_address = |&(_, fixed): &(Value, Value)| self.rank(fixed) == 1;
        let in_left = self.as_sum(left).filter(holds_address).map(|sum| (sum, right));
        let ((variable, address), other) =
            in_left.or_else(|| Some((self.as_sum(right).filter(holds_address)?, left)))?;
        let variable = add(self, variable, other);
        Some(add(self, variable, address))
    }

    /// `x * k`, if the value is `x * -k`. A negative factor takes longer.
    fn negated_product(&mut self, value: Value) -> Option<Value> {
        let Def::Op(Op::Binary { op: BinaryOp::Mul, left, right, .. }) = self.function.def(value)
        else {
            return None;
        };
        let ty = self.function.int_type(value, true);
        let factor = ty.value(self.function.as_const(right)?);
        (ty.bytes > 1 && (-0xff..0).contains(&factor))
            .then(|| self.with_constant(BinaryOp::Mul, left, -factor as u64))
    }

    fn rewrite_with_constant(
        &mut self,
        op: BinaryOp,
        ty: IntType,
        left: Value,
        constant: u64,
    ) -> Option<Value> {
        use BinaryOp::{Add, And, Div, Mul, Rem, Shl, Shr, Sub, Xor};
        let power =
            (ty.value(constant) > 0 && constant.is_power_of_two()).then(|| constant.ilog2());
        let largest = self.range(left).bounds(false).1 as u64;
        let possible_bits = u64::MAX.unbounded_shr(largest.leading_zeros());
        match (op, power) {
            (Sub, _) => Some(self.with_constant(Add, left, constant.wrapping_neg())),
            (Xor, _) if constant == ty.mask() => {
                Some(self.compute(Op::Unary(UnaryOp::Complement, left), ty.bytes))
            }
            (And, _) if possible_bits & !constant == 0 => Some(left),
            (And, _) if possible_bits & constant == 0 => Some(self.function.constant(0, ty.bytes)),
            (And, _) if let Some(shifted) = self.narrower_shift(left, constant) => {
                Some(self.with_constant(And, shifted, constant))
            }
            (Mul, Some(power)) => Some(self.shift(Shl, false, left, power)),
            (Div, Some(power)) if !ty.signed => Some(self.shift(Shr, false, left, power)),
            (Rem, Some(_)) if !ty.signed => Some(self.with_constant(And, left, constant - 1)),
            (Div, Some(power)) => {
                let rounded = self.biased(left, ty, constant);
                Some(self.shift(Shr, true, rounded, power))
            }
            (Rem, Some(_)) => {
                let rounded = self.biased(left, ty, constant);
                let multiple = self.with_constant(And, rounded, constant.wrapping_neg());
                Some(self.binary(Sub, false, left, multiple))
            }
            _ => self.merge_constants(op, ty, left, constant),
        }
    }

    /// A right shift of which only `mask` is kept, without the bytes that cannot reach that. In
    /// `x >> 1 & 0x7fff`, the third byte of `x` is then never computed.
    fn narrower_shift(&mut self, shifted: Value, mask: u64) -> Option<Value> {
        let Def::Op(Op::Binary { op: BinaryOp::Shr, left, right, .. }) = self.function.def(shifted)
        else {
            return None;
        };
        let count = self.function.as_const(right)? as u32;
        let bytes = (mask.checked_ilog2()? + count) / 8 + 1;
        if bytes >= self.range(left).bytes_as(false).into() {
            return None;
        }
        let low = self.resize(false, left, bytes as u8);
        let low = self.shift(BinaryOp::Shr, false, low, count);
        Some(self.resize(false, low, self.function.width(shifted)))
    }

    /// A negative `value` plus `divisor - 1`, so that a shift rounds it towards zero.
    fn biased(&mut self, value: Value, ty: IntType, divisor: u64) -> Value {
        let sign = self.shift(BinaryOp::Shr, true, value, ty.bits() - 1);
        let bias = self.with_constant(BinaryOp::And, sign, divisor - 1);
        self.binary(BinaryOp::Add, false, value, bias)
    }

    /// `(x op a) op b` as one operation.
    fn merge_constants(
        &mut self,
        op: BinaryOp,
        ty: IntType,
        left: Value,
        outer: u64,
    ) -> Option<Value> {
        use BinaryOp::{And, Mul, Or, Shl, Shr, Xor};
        let (inner_op, signed, original, inner) = match self.function.def(left) {
            Def::Op(Op::Binary { op, signed, left, right }) => {
                (op, signed, left, self.function.as_const(right)?)
            }
            Def::Op(Op::Concat { low, high })
                if op == Shr && !ty.signed && outer == 8 * u64::from(self.function.width(low)) =>
            {
                return Some(self.resize(false, high, ty.bytes));
            }
            _ => return None,
        };
        match op {
            Shl if inner_op == Shr && !signed && outer < 8 && (1..=outer).contains(&inner) => {
                let kept = self.with_constant(And, original, u64::MAX << inner);
                Some(self.shift(Shl, false, kept, (outer - inner) as u32))
            }
            _ if inner_op != op || signed != ty.signed => None,
            Shl | Shr => Some(self.shift(op, signed, original, (inner + outer) as u32)),
            Mul | And | Or | Xor => {
                Some(self.with_constant(op, original, arith::binary(op, ty, inner, outer)?))
            }
            _ => None,
        }
    }

    /// The same condition with any constant on the right, and without a test of a test.
    pub(super) fn plain_condition(&mut self, condition: Condition) -> Condition {
        if self.rank(condition.left) > self.rank(condition.right) {
            return self.plain_condition(condition.swapped());
        }
        if !matches!(condition.comparison, Comparison::Eq | Comparison::Ne) {
            return condition;
        }
        let condition = Condition { signed: false, ..condition };
        match self.function.as_const(condition.right) {
            Some(0) => {}
            Some(1) if self.range(condition.left).bounds(false).1 <= 1 => {
                let right = self.function.constant(0, self.function.width(condition.left));
                return self.plain_condition(Condition { right, ..condition.negated() });
            }
            _ => return condition,
        }
        match self.function.def(condition.left) {
            Def::Op(Op::Test(inner)) if condition.comparison == Comparison::Ne => inner,
            Def::Op(Op::Test(inner)) => inner.negated(),
            Def::Op(Op::Resize { operand, .. })
                if self.function.width(operand) < self.function.width(condition.left) =>
            {
                let right = self.function.constant(0, self.function.width(operand));
                self.plain_condition(Condition { left: operand, right, ..condition })
            }
            _ if let Some(left) = self.masked_in_place(condition.left) => {
                Condition { left, ..condition }
            }
            _ => condition,
        }
    }
}
