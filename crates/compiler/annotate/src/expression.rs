//! Expressions. The tree spells out every conversion, and C makes many of them unasked.
//!
//! The text of an expression has the tree's value, and the tree's type once both are promoted.
//! A cast is left out wherever the context converts in the same way.

use crate::function::Body;
use crate::literal::{self, Radix, holds, promoted};
use crate::operation::stays_in_range;
use crate::text::Text;
use crate::types::int_name;
use lockstep_source::{BinaryOp, Expr, ExprKind, IntType, Type, TypeId, UnaryOp};

impl Body<'_, '_> {
    pub fn expr(&mut self, expr: &Expr) -> Text {
        match &expr.kind {
            ExprKind::Const(bits) => match self.int(expr.ty) {
                Some(int) => literal::typed(int, int.value(*bits), Radix::Decimal),
                None => self.printer.pointer_constant(expr.ty, *bits),
            },
            ExprKind::Read(place) => self.place(place),
            ExprKind::AddressOf(place) => self.address(place, expr.ty),
            ExprKind::Function(id) => Text::atom(&self.printer.names.functions[*id].text),
            ExprKind::Unary(..) | ExprKind::Binary(..) => {
                let int = self.types.as_int(expr.ty);
                let result = self.arithmetic(expr);
                if int.bytes == 1 && !stays_in_range(expr, int) {
                    result.cast(int_name(int))
                } else {
                    result
                }
            }
            ExprKind::Compare(comparison, left, right) => {
                let (left, comparison, right) = self.compared(*comparison, left, right);
                let int = self.types.as_int(expr.ty);
                let result = left.compare(comparison.symbol(), right);
                if promoted(int) == IntType::I16 { result } else { result.cast(int_name(int)) }
            }
            ExprKind::Cast(operand) => self.cast(operand, expr.ty),
            ExprKind::Offset(pointer, count) => self.offset(pointer, count),
            ExprKind::Distance(left, right) => self.distance(left, right).cast("long"),
        }
    }

    /// An expression that is assigned, passed or returned, and so is converted to its own type.
    pub fn converted(&mut self, expr: &Expr) -> Text {
        match &expr.kind {
            ExprKind::Const(bits) => self.printer.converted_constant(expr.ty, *bits),
            ExprKind::Cast(operand) if self.is_between_integers(operand, expr) => {
                self.cut_to(expr.ty, |body| body.unconverted(operand))
            }
            ExprKind::Cast(operand)
                if self.is_void_pointer(expr.ty) && self.types.is_generic_pointer(operand.ty) =>
            {
                self.expr(operand)
            }
            ExprKind::Unary(..) | ExprKind::Binary(..) => self.arithmetic(expr),
            _ => self.unconverted(expr),
        }
    }

    /// An expression with the tree's value, in whichever type is the easiest to write.
    pub fn unconverted(&mut self, expr: &Expr) -> Text {
        match &expr.kind {
            ExprKind::Const(bits) => self.printer.converted_constant(expr.ty, *bits),
            ExprKind::Cast(operand) if self.keeps_value(operand, expr) => self.unconverted(operand),
            ExprKind::Compare(comparison, left, right) => {
                let (left, comparison, right) = self.compared(*comparison, left, right);
                left.compare(comparison.symbol(), right)
            }
            ExprKind::Distance(left, right) => self.distance(left, right),
            _ => self.expr(expr),
        }
    }

    /// The operator and the operands of an expression that is [`Self::converted`], if it has two.
    pub fn converted_operation(&mut self, expr: &Expr) -> Option<(Text, BinaryOp, Text)> {
        match &expr.kind {
            ExprKind::Cast(operand)
                if self.is_between_integers(operand, expr)
                    && self.types.size(operand.ty) >= self.types.size(expr.ty) =>
            {
                self.cut_to(expr.ty, |body| body.converted_operation(operand))
            }
            ExprKind::Binary(op, left, right) => Some(self.operation(*op, left, right)),
            ExprKind::Offset(pointer, count) if self.has_arithmetic(pointer.ty) => {
                let (op, count) = self.signed_count(count);
                Some((self.expr(pointer), op, count))
            }
            _ => None,
        }
    }

    /// Prints an integer that is then converted to `ty`.
    fn cut_to<T>(&mut self, ty: TypeId, print: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.is_cut_to_byte;
        self.is_cut_to_byte |= self.types.size(ty) == 1;
        let text = print(self);
        self.is_cut_to_byte = outer;
        text
    }

    fn cast(&mut self, operand: &Expr, ty: TypeId) -> Text {
        if operand.ty == ty {
            return self.expr(operand);
        }
        let value = match (self.int(operand.ty), self.int(ty), &operand.kind) {
            (Some(from), Some(to), _) if promoted(from) == promoted(to) && holds(to, from) => {
                return self.expr(operand);
            }
            (Some(from), Some(to), ExprKind::Cast(inner))
                if to.bytes <= from.bytes && self.int(inner.ty).is_some() =>
            {
                return self.cast(inner, ty);
            }
            (Some(_), Some(_), _) => self.cut_to(ty, |body| body.unconverted(operand)),
            // SDCC would leave the tag zero, where the tree extends the sign into it.
            (Some(from), None, _) if from.signed && from.bytes < 4 => {
                self.unconverted(operand).cast("long")
            }
            (None, None, ExprKind::AddressOf(place))
                if self.types.is_generic_pointer(operand.ty)
                    && self.types.is_generic_pointer(ty) =>
            {
                return self.address(place, ty);
            }
            (None, None, ExprKind::Cast(inner))
                if [inner.ty, operand.ty, ty]
                    .iter()
                    .all(|&ty| self.types.is_generic_pointer(ty)) =>
            {
                return self.cast(inner, ty);
            }
            _ => self.expr(operand),
        };
        value.cast(&self.printer.types.name(ty))
    }

    fn offset(&mut self, pointer: &Expr, count: &Expr) -> Text {
        let base = self.expr(pointer);
        let (op, count) = self.signed_count(count);
        if self.has_arithmetic(pointer.ty) {
            return base.binary(op, count);
        }
        let step = self.types.pointee(pointer.ty).map_or(1, |pointee| self.types.size(pointee));
        let bytes = if step == 1 {
            count
        } else {
            count.binary(BinaryOp::Mul, Text::atom(step.to_string()))
        };
        base.cast("unsigned char *").binary(op, bytes).cast(&self.printer.types.name(pointer.ty))
    }

    /// A number of elements, and whether to add or to subtract it.
    fn signed_count(&mut self, count: &Expr) -> (BinaryOp, Text) {
        let int = self.types.as_int(count.ty);
        match &count.kind {
            ExprKind::Const(bits) if int.value(*bits) < 0 && int.value(*bits) > int.min() => {
                (BinaryOp::Sub, literal::converted(int, -int.value(*bits), Radix::Decimal))
            }
            ExprKind::Unary(UnaryOp::Negate, operand) if int.bytes > 1 => {
                (BinaryOp::Sub, self.unconverted(operand))
            }
            _ => (BinaryOp::Add, self.unconverted(count)),
        }
    }

    fn distance(&mut self, left: &Expr, right: &Expr) -> Text {
        let (first, second) = (self.expr(left), self.expr(right));
        if self.has_arithmetic(left.ty) {
            return first.binary(BinaryOp::Sub, second);
        }
        first.cast("unsigned char *").binary(BinaryOp::Sub, second.cast("unsigned char *"))
    }

    /// Whether C steps a pointer of this type as the tree does.
    pub fn has_arithmetic(&self, pointer: TypeId) -> bool {
        self.types.pointee(pointer).is_some_and(|to| {
            !matches!(self.types[to], Type::Void | Type::Function { .. }) && self.types.size(to) > 0
        })
    }

    pub fn int(&self, ty: TypeId) -> Option<IntType> {
        match self.types[ty] {
            Type::Int(int) => Some(int),
            _ => None,
        }
    }

    fn is_between_integers(&self, operand: &Expr, cast: &Expr) -> bool {
        self.int(operand.ty).is_some() && self.int(cast.ty).is_some()
    }

    pub fn keeps_value(&self, operand: &Expr, cast: &Expr) -> bool {
        self.int(cast.ty).zip(self.int(operand.ty)).is_some_and(|(to, from)| holds(to, from))
    }

    fn is_void_pointer(&self, ty: TypeId) -> bool {
        self.types.is_generic_pointer(ty)
            && self.types.pointee(ty).is_some_and(|to| self.types[to] == Type::Void)
    }

    pub fn is_function_pointer(&self, ty: TypeId) -> bool {
        self.types.pointee(ty).is_some_and(|to| matches!(self.types[to], Type::Function { .. }))
    }
}

pub fn is_zero(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Const(0))
}
