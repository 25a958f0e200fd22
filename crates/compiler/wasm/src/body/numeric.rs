//! Arithmetic on integers and on the bits of floats.

use lockstep_source::{BinaryOp, Cause, Comparison, Expr, ExprKind, IntType, UnaryOp};
use wasmparser::Operator;

use super::{Body, U32, U64, as_constant};

const SIGN: u64 = 1 << 31;

impl Body<'_, '_> {
    pub(super) fn numeric_instruction(&mut self, operator: &Operator) -> bool {
        let value = self
            .integer(operator)
            .or_else(|| self.conversion(operator))
            .or_else(|| self.float(operator));
        value.map(|value| self.push(value)).is_some()
    }

    fn integer(&mut self, operator: &Operator) -> Option<Expr> {
        use Operator::{
            I32Add, I32And, I32Clz, I32Const, I32Ctz, I32DivS, I32DivU, I32Eq, I32Eqz, I32GeS,
            I32GeU, I32GtS, I32GtU, I32LeS, I32LeU, I32LtS, I32LtU, I32Mul, I32Ne, I32Or,
            I32Popcnt, I32RemS, I32RemU, I32Rotl, I32Rotr, I32Shl, I32ShrS, I32ShrU, I32Sub,
            I32Xor, I64Add, I64And, I64Clz, I64Const, I64Ctz, I64DivS, I64DivU, I64Eq, I64Eqz,
            I64GeS, I64GeU, I64GtS, I64GtU, I64LeS, I64LeU, I64LtS, I64LtU, I64Mul, I64Ne, I64Or,
            I64Popcnt, I64RemS, I64RemU, I64Rotl, I64Rotr, I64Shl, I64ShrS, I64ShrU, I64Sub,
            I64Xor,
        };
        Some(match *operator {
            I32Const { value } => self.constant(value as u64, U32),
            I64Const { value } => self.constant(value as u64, U64),
            I32Add | I64Add => self.sum(),
            I32Sub | I64Sub => self.arithmetic(BinaryOp::Sub),
            I32Mul | I64Mul => self.arithmetic(BinaryOp::Mul),
            I32And | I64And => self.arithmetic(BinaryOp::And),
            I32Or | I64Or => self.arithmetic(BinaryOp::Or),
            I32Xor | I64Xor => self.arithmetic(BinaryOp::Xor),
            I32DivS | I64DivS => self.division(BinaryOp::Div, true),
            I32DivU | I64DivU => self.division(BinaryOp::Div, false),
            I32RemS | I64RemS => self.division(BinaryOp::Rem, true),
            I32RemU | I64RemU => self.division(BinaryOp::Rem, false),
            I32Shl | I64Shl => self.shift(BinaryOp::Shl, false),
            I32ShrS | I64ShrS => self.shift(BinaryOp::Shr, true),
            I32ShrU | I64ShrU => self.shift(BinaryOp::Shr, false),
            I32Rotl | I64Rotl => self.rotation([BinaryOp::Shl, BinaryOp::Shr]),
            I32Rotr | I64Rotr => self.rotation([BinaryOp::Shr, BinaryOp::Shl]),
            I32Eqz | I64Eqz => {
                let value = self.pop();
                self.is_zero(value)
            }
            I32Eq | I64Eq => self.comparison(Comparison::Eq, false),
            I32Ne | I64Ne => self.comparison(Comparison::Ne, false),
            I32LtS | I64LtS => self.comparison(Comparison::Lt, true),
            I32LtU | I64LtU => self.comparison(Comparison::Lt, false),
            I32LeS | I64LeS => self.comparison(Comparison::Le, true),
            I32LeU | I64LeU => self.comparison(Comparison::Le, false),
            I32GtS | I64GtS => self.comparison(Comparison::Gt, true),
            I32GtU | I64GtU => self.comparison(Comparison::Gt, false),
            I32GeS | I64GeS => self.comparison(Comparison::Ge, true),
            I32GeU | I64GeU => self.comparison(Comparison::Ge, false),
            I32Clz => self.count("__i32_clz", U32),
            I32Ctz => self.count("__i32_ctz", U32),
            I32Popcnt => self.count("__i32_popcnt", U32),
            I64Clz => self.count("__i64_clz", U64),
            I64Ctz => self.count("__i64_ctz", U64),
            I64Popcnt => self.count("__i64_popcnt", U64),
            _ => return None,
        })
    }

    fn conversion(&mut self, operator: &Operator) -> Option<Expr> {
        use Operator::{
            F32ConvertI32S, F32ConvertI32U, F32ConvertI64S, F32ConvertI64U, F32ReinterpretI32,
            I32Extend8S, I32Extend16S, I32ReinterpretF32, I32TruncF32S, I32TruncF32U,
            I32TruncSatF32S, I32TruncSatF32U, I32WrapI64, I64Extend8S, I64Extend16S, I64Extend32S,
            I64ExtendI32S, I64ExtendI32U, I64TruncF32S, I64TruncF32U, I64TruncSatF32S,
            I64TruncSatF32U,
        };
        Some(match *operator {
            I32WrapI64 | I32ReinterpretF32 | F32ReinterpretI32 => self.converted(U32, U32),
            I64ExtendI32U => self.converted(U32, U64),
            I32Extend8S => self.converted(IntType::signed(1), U32),
            I32Extend16S => self.converted(IntType::I16, U32),
            I64Extend8S => self.converted(IntType::signed(1), U64),
            I64Extend16S => self.converted(IntType::I16, U64),
            I64Extend32S | I64ExtendI32S => self.converted(IntType::I32, U64),
            I32TruncF32S => self.truncation("__i32_fits_s", "__i32_trunc_s", U32),
            I32TruncF32U => self.truncation("__i32_fits_u", "__i32_trunc_u", U32),
            I64TruncF32S => self.truncation("__i64_fits_s", "__i64_trunc_s", U64),
            I64TruncF32U => self.truncation("__i64_fits_u", "__i64_trunc_u", U64),
            I32TruncSatF32S => self.by_routine("__i32_trunc_s", 1, U32),
            I32TruncSatF32U => self.by_routine("__i32_trunc_u", 1, U32),
            I64TruncSatF32S => self.by_routine("__i64_trunc_s", 1, U64),
            I64TruncSatF32U => self.by_routine("__i64_trunc_u", 1, U64),
            F32ConvertI32S => self.by_routine("__float_from_long", 1, U32),
            F32ConvertI32U => self.by_routine("__float_from_unsigned_long", 1, U32),
            F32ConvertI64S => self.by_routine("__float_from_long_long", 1, U32),
            F32ConvertI64U => self.by_routine("__float_from_unsigned_long_long", 1, U32),
            _ => return None,
        })
    }

    fn float(&mut self, operator: &Operator) -> Option<Expr> {
        use Operator::{
            F32Abs, F32Add, F32Ceil, F32Const, F32Copysign, F32Div, F32Eq, F32Floor, F32Ge, F32Gt,
            F32Le, F32Lt, F32Max, F32Min, F32Mul, F32Ne, F32Nearest, F32Neg, F32Sqrt, F32Sub,
            F32Trunc,
        };
        Some(match *operator {
            F32Const { value } => self.constant(value.bits().into(), U32),
            F32Neg => self.masked(BinaryOp::Xor, SIGN),
            F32Abs => self.masked(BinaryOp::And, !SIGN),
            F32Copysign => {
                let sign = self.masked(BinaryOp::And, SIGN);
                let magnitude = self.masked(BinaryOp::And, !SIGN);
                self.binary(BinaryOp::Or, magnitude, sign)
            }
            F32Add => self.by_routine("__float_add", 2, U32),
            F32Sub => {
                let negated = self.masked(BinaryOp::Xor, SIGN);
                self.push(negated);
                self.by_routine("__float_add", 2, U32)
            }
            F32Mul => self.by_routine("__float_multiply", 2, U32),
            F32Div => self.by_routine("__float_divide", 2, U32),
            F32Min => self.by_routine("__f32_min", 2, U32),
            F32Max => self.by_routine("__f32_max", 2, U32),
            F32Ceil => self.by_routine("__f32_ceil", 1, U32),
            F32Floor => self.by_routine("__f32_floor", 1, U32),
            F32Trunc => self.by_routine("__f32_trunc", 1, U32),
            F32Nearest => self.by_routine("__f32_nearest", 1, U32),
            F32Sqrt => self.by_routine("__f32_sqrt", 1, U32),
            F32Eq => self.float_test("__float_equal", false),
            F32Ne => {
                let is_equal = self.float_test("__float_equal", false);
                self.is_zero(is_equal)
            }
            F32Lt => self.float_test("__float_less", false),
            F32Gt => self.float_test("__float_less", true),
            F32Le => self.float_test("__float_at_most", false),
            F32Ge => self.float_test("__float_at_most", true),
            _ => return None,
        })
    }

    fn with_sign(&mut self, value: Expr, signed: bool) -> Expr {
        let int = self.types().as_int(value.ty);
        self.cast(value, IntType { signed, ..int })
    }

    fn arithmetic(&mut self, op: BinaryOp) -> Expr {
        let (right, left) = (self.pop(), self.pop());
        let left = if as_constant(&right).is_some() { self.unfolded(left) } else { left };
        self.binary(op, left, right)
    }

    /// Constants are added up, and a negative one is subtracted. That reads better as C, and SDCC 4.2
    /// gets a sum of constants wrong if it wraps.
    fn sum(&mut self) -> Expr {
        let (right, left) = (self.pop(), self.pop());
        let Some(bits) = as_constant(&right) else {
            return self.binary(BinaryOp::Add, left, right);
        };
        let (variable, total) = match left.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), inner, step)
                if let Some(step) = as_constant(&step) =>
            {
                let added = if op == BinaryOp::Add { step } else { step.wrapping_neg() };
                (*inner, bits.wrapping_add(added))
            }
            _ => (left, bits),
        };
        let int = IntType { signed: true, ..self.types().as_int(variable.ty) };
        match int.value(total & int.mask()) {
            ..0 => self.with_constant(BinaryOp::Sub, variable, total.wrapping_neg()),
            0.. => self.with_constant(BinaryOp::Add, variable, total),
        }
    }

    fn comparison(&mut self, comparison: Comparison, signed: bool) -> Expr {
        let [right, left] = [self.pop(), self.pop()].map(|value| self.with_sign(value, signed));
        self.compare(comparison, left, right)
    }

    fn is_zero(&mut self, value: Expr) -> Expr {
        match value.kind {
            ExprKind::Compare(comparison, left, right) => {
                self.compare(comparison.negated(), *left, *right)
            }
            _ => self.compare_with(Comparison::Eq, value, 0),
        }
    }

    fn division(&mut self, op: BinaryOp, signed: bool) -> Expr {
        let (mut right, mut left) = (self.pop_simple(), self.pop());
        let int = self.types().as_int(right.ty);
        let is_zero = self.is_zero(right.clone());
        self.trap_if(is_zero, Cause::DivisionByZero);
        if as_constant(&right) == Some(0) {
            return right;
        }
        if signed && as_constant(&right).is_none_or(|bits| bits == int.mask()) {
            let is_minus_one = self.compare_with(Comparison::Eq, right.clone(), int.mask());
            if op == BinaryOp::Div {
                left = self.simple(left);
                let is_least =
                    self.compare_with(Comparison::Eq, left.clone(), 1 << (int.bits() - 1));
                self.when(is_minus_one, |this| this.trap_if(is_least, Cause::Overflow));
            } else {
                // The remainder is the same, and C leaves that of the least number by -1 undefined.
                let divisor = self.temporary(right.ty);
                let one = self.constant(1, int);
                self.assign(divisor, right);
                self.when(is_minus_one, |this| this.assign(divisor, one));
                right = self.read_local(divisor);
            }
        }
        let [left, right] = [left, right].map(|value| self.with_sign(value, signed));
        self.with_sign(self.binary(op, left, right), false)
    }

    fn shifted(&mut self, op: BinaryOp, value: Expr, count: Expr) -> Expr {
        let bits = self.types().as_int(value.ty).bits();
        let count = self.cast(count, IntType::U8);
        self.binary(op, value, self.with_constant(BinaryOp::And, count, (bits - 1).into()))
    }

    fn shift(&mut self, op: BinaryOp, signed: bool) -> Expr {
        let (count, value) = (self.pop(), self.pop());
        let int = self.types().as_int(value.ty);
        // Without the instructions for it, a sign is extended by a shift there and back.
        if signed
            && let ExprKind::Binary(BinaryOp::Shl, inner, first) = &value.kind
            && let Some(bits) = as_constant(first).filter(|&it| as_constant(&count) == Some(it))
            && let kept @ (8 | 16 | 32) = u64::from(int.bits()).wrapping_sub(bits)
        {
            let low = self.cast((**inner).clone(), IntType::signed(kept as u8 / 8));
            return self.cast(low, int);
        }
        let value = if as_constant(&count).is_some() { self.unfolded(value) } else { value };
        let value = self.with_sign(value, signed);
        let shifted = self.shifted(op, value, count);
        self.with_sign(shifted, false)
    }

    fn rotation(&mut self, [forth, back]: [BinaryOp; 2]) -> Expr {
        let (count, value) = (self.pop_simple(), self.pop_simple());
        let rest = match as_constant(&count) {
            Some(bits) => self.constant(bits.wrapping_neg(), IntType::U8),
            None => Expr {
                kind: ExprKind::Unary(UnaryOp::Negate, Box::new(count.clone())),
                ty: count.ty,
                span: self.span,
            },
        };
        let moved = self.shifted(forth, value.clone(), count);
        let wrapped = self.shifted(back, value, rest);
        self.binary(BinaryOp::Or, moved, wrapped)
    }

    fn converted(&mut self, through: IntType, result: IntType) -> Expr {
        let value = self.pop();
        let value = self.cast(value, through);
        self.cast(value, result)
    }

    fn masked(&mut self, op: BinaryOp, mask: u64) -> Expr {
        let value = self.pop();
        self.with_constant(op, value, mask)
    }

    fn by_routine(&mut self, name: &'static str, operands: usize, result: IntType) -> Expr {
        let arguments = self.pop_many(operands);
        self.routine(name, arguments, result)
    }

    fn truncation(&mut self, fits: &'static str, convert: &'static str, result: IntType) -> Expr {
        let value = self.pop_simple();
        let fits = self.routine(fits, vec![value.clone()], IntType::U8);
        let is_outside = self.is_zero(fits);
        self.trap_if(is_outside, Cause::Conversion);
        self.routine(convert, vec![value], result)
    }

    fn count(&mut self, name: &'static str, result: IntType) -> Expr {
        let count = self.by_routine(name, 1, IntType::U8);
        self.cast(count, result)
    }

    fn float_test(&mut self, name: &'static str, is_swapped: bool) -> Expr {
        let mut arguments = self.pop_many(2);
        arguments.rotate_left(is_swapped.into());
        let holds = self.routine(name, arguments, IntType::U8);
        self.cast(holds, U32)
    }
}
