//! Arithmetic on integers, with only the casts that C or SDCC needs.

use crate::function::Body;
use crate::literal::{self, Radix, promoted};
use crate::text::Text;
use lockstep_source::{BinaryOp, Expr, ExprKind, IntType, UnaryOp};

impl Body<'_, '_> {
    /// A unary or binary operation, not yet cut down to a byte if its type is one.
    pub fn arithmetic(&mut self, expr: &Expr) -> Text {
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Negate, operand) => self.expr(operand).prefix("-"),
            ExprKind::Unary(UnaryOp::Complement, operand) => self.expr(operand).prefix("~"),
            ExprKind::Binary(op, left, right) => {
                let (left, op, right) = self.operation(*op, left, right);
                left.binary(op, right)
            }
            _ => self.expr(expr),
        }
    }

    pub fn operation(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> (Text, BinaryOp, Text) {
        let radix = match op {
            BinaryOp::Shl | BinaryOp::Shr => return self.shift(op, left, right),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => Radix::Hexadecimal,
            _ => Radix::Decimal,
        };
        let (mut first, mut second) = self.balanced(left, right, radix);
        // SDCC does these in a byte if both operands look like bytes, and then loses the sign.
        let is_narrowed =
            matches!(op, BinaryOp::Div | BinaryOp::Rem | BinaryOp::Or | BinaryOp::Xor);
        if is_narrowed
            && promoted(self.types.as_int(left.ty)) == IntType::I16
            && let (Some(a), Some(b)) = (self.as_byte(left), self.as_byte(right))
            && (a.signed || b.signed)
        {
            first = first.cast("int");
            second = second.cast("int");
        }
        (first, op, second)
    }

    fn shift(&mut self, op: BinaryOp, value: &Expr, count: &Expr) -> (Text, BinaryOp, Text) {
        let int = self.types.as_int(value.ty);
        let text = self.expr(value);
        let ExprKind::Const(bits) = count.kind else {
            // SDCC may rotate the carry into a signed byte that it shifts right.
            let is_signed_byte = promoted(int) == IntType::I16
                && self.as_byte(value).is_some_and(|byte| byte.signed);
            let text = if is_signed_byte && op == BinaryOp::Shr { text.cast("int") } else { text };
            return (text, op, self.unconverted(count));
        };
        // C does not say what a shift past the width gives.
        match u32::from(bits as u8) {
            // SDCC 4.2 crashes where it cuts such a shift down to a byte.
            count
                if op == BinaryOp::Shl
                    && self.is_cut_to_byte
                    && (8..int.bits()).contains(&count) =>
            {
                (
                    text,
                    BinaryOp::Mul,
                    literal::typed(int, int.value(1 << count), Radix::Hexadecimal),
                )
            }
            count if count < int.bits() => (text, op, Text::atom(count.to_string())),
            _ if op == BinaryOp::Shr && int.signed => {
                (text, op, Text::atom((int.bits() - 1).to_string()))
            }
            _ => (text, BinaryOp::And, Text::atom("0")),
        }
    }

    /// Two integers of one type. If one shows that type, the other may leave it to C's usual
    /// arithmetic conversions. A constant cannot show it, since SDCC takes `5U` for a byte.
    pub fn balanced(&mut self, left: &Expr, right: &Expr, radix: Radix) -> (Text, Text) {
        let int = self.types.as_int(left.ty);
        let constant = |bits| literal::converted(int, int.value(bits), radix);
        match (&left.kind, &right.kind) {
            (ExprKind::Const(_), ExprKind::Const(_)) => (self.expr(left), self.expr(right)),
            (_, ExprKind::Const(bits)) => (self.expr(left), constant(*bits)),
            (ExprKind::Const(bits), _) => (constant(*bits), self.expr(right)),
            _ => match (self.widened(left), self.widened(right)) {
                (_, Some(narrow)) => (self.expr(left), self.expr(narrow)),
                (Some(narrow), None) => (self.expr(narrow), self.expr(right)),
                (None, None) => (self.expr(left), self.expr(right)),
            },
        }
    }

    /// The type of a byte that SDCC takes an integer for, if it does.
    fn as_byte(&self, expr: &Expr) -> Option<IntType> {
        let expr = self.widened(expr).unwrap_or(expr);
        let int = self.types.as_int(expr.ty);
        match expr.kind {
            ExprKind::Const(bits) => {
                let mut bytes = [IntType::U8, IntType::signed(1)].into_iter();
                bytes.find(|byte| (byte.min()..=byte.max()).contains(&int.value(bits)))
            }
            ExprKind::Compare(..) => Some(IntType::U8),
            _ => (int.bytes == 1).then_some(int),
        }
    }

    /// The operand of a cast to a wider type that has all of its values.
    pub fn widened<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Cast(operand) = &expr.kind else { return None };
        self.keeps_value(operand, expr).then_some(operand)
    }
}

/// Whether an operation on bytes gives a byte's value even when C computes it in `int`.
pub fn stays_in_range(expr: &Expr, int: IntType) -> bool {
    match expr.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl, ..) => {
            false
        }
        ExprKind::Binary(BinaryOp::Div, ..) => !int.signed,
        ExprKind::Binary(..) => true,
        _ => false,
    }
}
