//! Expressions, at the widths that `narrow` chooses.

use lockstep_source::construct::{self, element, read};
use lockstep_source::{BinaryOp, Comparison, Expr, ExprKind, IntType, TypeId};

use super::body::Body;
use crate::ir::{Expression, Kind, Node};
use crate::narrow::{self, Fill, Form, Window};
use crate::value::Value;

impl Body<'_, '_> {
    /// The low `bytes` of the node's value, as an unsigned integer.
    pub(super) fn expr(&mut self, node: Node, bytes: u8) -> Expr {
        let Expression { kind, int: own, span } = self.function.nodes[node];
        let int = match narrow::form(self.function, self.instance, node, bytes) {
            Form::Extended(window) => {
                let low = (window.bytes > 0).then(|| self.expr(node, window.bytes));
                return self.extended(low, window, bytes);
            }
            Form::Computed(int) => int,
        };
        let wanted = narrow::operands(self.function, node, int);
        let mut operands =
            Vec::from_iter(wanted.map(|(operand, bytes)| self.expr(operand, bytes))).into_iter();
        let mut next =
            |this: &mut Self, int| this.cast(operands.next().expect("it has the operand"), int);
        let value = match kind {
            Kind::Var(var) => {
                let kept = self.variables[var].map(|local| read(self.local(local)));
                self.widened(kept, &self.instance.variables[var], own, bytes)
            }
            Kind::Global(id, None) => read(self.given(id)),
            Kind::Global(id, Some(index)) => {
                let (array, index) = (self.given(id), next(self, self.function.int(index)));
                read(element(self.types(), array, index))
            }
            Kind::Unary(op, _) => {
                let operand = next(self, int);
                Expr { ty: operand.ty, kind: ExprKind::Unary(op, Box::new(operand)), span }
            }
            Kind::Binary(op, ..) => {
                let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
                let (left, right) =
                    (next(self, int), next(self, if is_shift { IntType::U8 } else { int }));
                match op {
                    BinaryOp::Add | BinaryOp::Sub => self.sum(op, left, right),
                    _ => self.operation(node, op, left, right),
                }
            }
            Kind::Compare(comparison, tested, _) => match (next(self, int), next(self, int)) {
                (truth, Expr { kind: ExprKind::Const(0), .. })
                    if comparison == Comparison::Ne
                        && Value::between(0, 1).covers(&self.instance.nodes[tested]) =>
                {
                    truth
                }
                (left, right) => self.compare(comparison, left, right),
            },
            Kind::Cast(_) => next(self, int),
            Kind::Const(_) | Kind::Frame => unreachable!("it has one value"),
        };
        Expr { span, ..self.cast(value, IntType::unsigned(bytes)) }
    }

    /// The node's value in its own type.
    pub(super) fn whole(&mut self, node: Node) -> Expr {
        if let Some(pointer) = self.host_pointer(node) {
            return pointer;
        }
        let int = self.function.int(node);
        let value = self.expr(node, int.bytes);
        self.cast(value, int)
    }

    pub(super) fn condition(&mut self, node: Node) -> Expr {
        let mut value = self.expr(node, narrow::truth_bytes(self.function, self.instance, node));
        // A test reads what it is made from more cheaply.
        while let ExprKind::Cast(inner) = &value.kind
            && self.types().size(inner.ty) <= self.types().size(value.ty)
        {
            value = (**inner).clone();
        }
        value
    }

    /// The low `bytes` of one of `values`, of which `kept` has all that the window needs.
    pub(super) fn widened(
        &mut self,
        kept: Option<Expr>,
        values: &Value,
        int: IntType,
        bytes: u8,
    ) -> Expr {
        match kept {
            Some(kept) if self.types().size(kept.ty) >= bytes.into() => {
                self.cast(kept, IntType::unsigned(bytes))
            }
            _ => {
                let window = Window::of(values, int, bytes);
                let low = kept
                    .filter(|_| window.bytes > 0)
                    .map(|it| self.cast(it, IntType::unsigned(window.bytes)));
                self.extended(low, window, bytes)
            }
        }
    }

    fn extended(&mut self, low: Option<Expr>, window: Window, bytes: u8) -> Expr {
        let int = IntType::unsigned(bytes);
        match (low, window.fill) {
            (None, Fill::Bits(bits)) => self.constant(bits, bytes),
            (None, Fill::Sign) => unreachable!("the low bytes are kept"),
            (Some(low), Fill::Bits(bits)) => {
                let wide = self.cast(low, int);
                construct::with_constant(self.types(), BinaryOp::Or, wide, bits)
            }
            (Some(low), Fill::Sign) => {
                let signed = self.cast(low, IntType::signed(window.bytes));
                self.cast(signed, int)
            }
        }
    }

    pub(super) fn ty(&mut self, bytes: u8) -> TypeId {
        self.program().types.int(IntType::unsigned(bytes))
    }

    pub(super) fn constant(&mut self, bits: u64, bytes: u8) -> Expr {
        construct::constant(bits & IntType::unsigned(bytes).mask(), self.ty(bytes), self.span)
    }

    /// A cast of a cast is one cast, if the first loses nothing that the second keeps.
    pub(super) fn cast(&mut self, value: Expr, int: IntType) -> Expr {
        let ty = self.program().types.int(int);
        match value.kind {
            ExprKind::Cast(inner)
                if self.types().size(value.ty) >= int.bytes.into()
                    && self.types().pointee(inner.ty).is_none() =>
            {
                self.cast(*inner, int)
            }
            _ => construct::cast(self.types(), value, ty),
        }
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: Expr, right: Expr) -> Expr {
        let ty = self.ty(1);
        construct::compare(self.types(), comparison, left, right, ty)
    }

    pub(super) fn compare_with(&mut self, comparison: Comparison, left: Expr, bits: u64) -> Expr {
        let right = self.constant(bits, self.types().size(left.ty) as u8);
        self.compare(comparison, left, right)
    }

    /// It drops the masks with which LLVM keeps a narrow value in 32 bits, where they change nothing.
    fn operation(&mut self, node: Node, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        let mask = self.types().as_int(left.ty).mask();
        let Kind::Binary(_, operand, _) = self.function.kind(node) else {
            unreachable!("it has two operands")
        };
        match (op, &left.kind, &right.kind) {
            (BinaryOp::And, _, &ExprKind::Const(kept))
                if self.instance.nodes[operand].possible_bits() & mask & !kept == 0 =>
            {
                left
            }
            (
                BinaryOp::Shr,
                ExprKind::Binary(BinaryOp::And, inner, kept),
                &ExprKind::Const(count @ ..64),
            ) if matches!(kept.kind, ExprKind::Const(kept) if (mask & !kept) >> count == 0) => {
                construct::binary(self.types(), op, (**inner).clone(), right)
            }
            _ => construct::binary(self.types(), op, left, right),
        }
    }

    /// The constants of both sides come last, as one.
    pub(super) fn sum(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        let bytes = self.types().size(left.ty) as u8;
        let ((left, first), (right, second)) = (split_constant(left), split_constant(right));
        let total = if op == BinaryOp::Add {
            first.wrapping_add(second)
        } else {
            first.wrapping_sub(second)
        };
        let variable = match (left, right) {
            (Some(left), Some(right)) => construct::binary(self.types(), op, left, right),
            (None, Some(right)) if op == BinaryOp::Sub => {
                let total = self.constant(total, bytes);
                return construct::binary(self.types(), op, total, right);
            }
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => return self.constant(total, bytes),
        };
        self.plus(variable, total)
    }

    /// A negative constant is subtracted. That reads better as C, and SDCC 4.2 gets a sum of constants
    /// wrong if it wraps.
    pub(super) fn plus(&mut self, value: Expr, bits: u64) -> Expr {
        let int = IntType::signed(self.types().size(value.ty) as u8);
        let (variable, step) = split_constant(value);
        let total = bits.wrapping_add(step) & int.mask();
        match (variable, int.value(total)) {
            (None, _) => self.constant(total, int.bytes),
            (Some(it), ..0) => {
                construct::with_constant(self.types(), BinaryOp::Sub, it, total.wrapping_neg())
            }
            (Some(it), 0..) => construct::with_constant(self.types(), BinaryOp::Add, it, total),
        }
    }
}

/// The part that varies, and the constant that is added to it.
pub fn split_constant(value: Expr) -> (Option<Expr>, u64) {
    match value.kind {
        ExprKind::Const(bits) => (None, bits),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), inner, step)
            if let ExprKind::Const(step) = step.kind =>
        {
            (Some(*inner), if op == BinaryOp::Add { step } else { step.wrapping_neg() })
        }
        _ => (Some(value), 0),
    }
}
