//! Expressions, and the arithmetic that pointers stand for.

use lockstep_source::{BinaryOp, Comparison, Expr, ExprKind, IntType, PlaceKind};
use lockstep_source::{Space, Symbol, Type, TypeId, UnaryOp};

use super::Lowering;
use crate::{Base, Condition, Op, Reach, Value};

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Value {
        let types = &self.context.source.types;
        let width = self.context.width(expr.ty);
        match &expr.kind {
            ExprKind::Const(bits) => self.builder.function.constant(*bits, width),
            ExprKind::Read(place) => self.read(place),
            ExprKind::AddressOf(place) => self.address_of(place, width),
            ExprKind::Function(id) => {
                self.builder.function.address(Base::Symbol(Symbol::Function(*id)), 0)
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.expr(operand);
                self.builder.compute(Op::Unary(*op, operand), width)
            }
            ExprKind::Binary(op, left, right) => {
                let (left, mut right) = (self.expr(left), self.expr(right));
                if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
                    right = self.builder.resize(right, false, 1);
                }
                self.builder.binary(*op, types.as_int(expr.ty).signed, left, right)
            }
            ExprKind::Compare(comparison, left, right) => {
                let condition = self.condition(*comparison, left, right);
                let holds = self.builder.compute(Op::Test(condition), 1);
                self.builder.resize(holds, false, width)
            }
            ExprKind::Cast(operand) if self.is_first_external_address(operand, expr.ty) => {
                self.builder.function.constant(0, width)
            }
            ExprKind::Cast(operand) => {
                let value = self.expr(operand);
                self.cast(value, operand.ty, expr.ty)
            }
            ExprKind::Offset(pointer, index) => {
                let pointer = self.expr(pointer);
                let bytes = self.scaled(index, self.element_size(expr.ty));
                let address = self.builder.resize(pointer, false, 2);
                let moved = self.builder.binary(BinaryOp::Add, false, address, bytes);
                if width < 3 {
                    return self.builder.resize(moved, false, width);
                }
                let tag = self.tag_of(pointer);
                self.generic(moved, tag)
            }
            ExprKind::Distance(left, right) => {
                let size = self.element_size(left.ty).max(1);
                let [left, right] = [left, right].map(|pointer| {
                    let pointer = self.expr(pointer);
                    let address = self.builder.resize(pointer, false, 2);
                    self.builder.resize(address, false, width)
                });
                let bytes = self.builder.binary(BinaryOp::Sub, false, left, right);
                let size = self.builder.function.constant(size.into(), width);
                self.builder.binary(BinaryOp::Div, true, bytes, size)
            }
        }
    }

    fn element_size(&self, pointer: TypeId) -> u32 {
        let types = &self.context.source.types;
        types.size(types.pointee(pointer).expect("only a pointer has elements"))
    }

    /// `index * size`, in two bytes.
    pub(super) fn scaled(&mut self, index: &Expr, size: u32) -> Value {
        let signed = self.context.source.types.as_int(index.ty).signed;
        let index = self.expr(index);
        let index = self.builder.resize(index, signed, 2);
        self.builder.with_constant(BinaryOp::Mul, index, size.into())
    }

    pub(super) fn tag_of(&mut self, pointer: Value) -> Value {
        let shifted = self.builder.with_constant(BinaryOp::Shr, pointer, 16);
        self.builder.resize(shifted, false, 1)
    }

    pub(super) fn generic(&mut self, address: Value, tag: Value) -> Value {
        self.builder.compute(Op::Concat { low: address, high: tag }, 3)
    }

    pub(super) fn tag(&mut self, reach: Reach) -> Value {
        match reach {
            Reach::Known(space) => self.builder.function.constant(space.tag().into(), 1),
            Reach::Tagged(tag) => tag,
        }
    }

    /// Whether the cast gives the number of an object that starts external RAM, as linear memory may.
    fn is_first_external_address(&self, operand: &Expr, to: TypeId) -> bool {
        let source = self.context.source;
        match &operand.kind {
            ExprKind::Cast(inner) if source.types.pointee(operand.ty).is_some() => {
                self.is_first_external_address(inner, to)
            }
            ExprKind::AddressOf(place) if let PlaceKind::Global(id) = place.kind => {
                let global = &source.globals[id];
                source.types[to] == Type::Int(IntType::U16)
                    && (global.space, global.address) == (Some(Space::Xdata), Some(0))
            }
            _ => false,
        }
    }

    fn cast(&mut self, value: Value, from: TypeId, to: TypeId) -> Value {
        let types = &self.context.source.types;
        let width = self.context.width(to);
        let Some(space) = types.pointer_space(from).filter(|_| width == 3) else {
            return self.builder.resize(value, types.as_int(from).signed, width);
        };
        let tag = self.tag(Reach::Known(space));
        let address = self.builder.resize(value, false, 2);
        self.generic(address, tag)
    }

    fn condition(&mut self, comparison: Comparison, left: &Expr, right: &Expr) -> Condition {
        let ty = self.context.source.types.as_int(left.ty);
        let is_equality = matches!(comparison, Comparison::Eq | Comparison::Ne);
        let is_generic = ty == IntType::GENERIC_POINTER;
        let width =
            if is_generic { self.telling_bytes(left, right, is_equality) } else { ty.bytes };
        let may_both_be_null = is_equality && width == 3 && may_be_null(left) && may_be_null(right);
        let [mut left, mut right] = [left, right].map(|operand| {
            let value = self.expr(operand);
            self.builder.resize(value, false, width)
        });
        if may_both_be_null {
            [left, right] = self.without_tags_if_null(left, right);
        }
        Condition { comparison, signed: ty.signed, left, right }
    }

    /// Clears both tags if the first address is zero, since null has the tag of any space.
    fn without_tags_if_null(&mut self, first: Value, second: Value) -> [Value; 2] {
        let left = self.builder.resize(first, false, 2);
        let right = self.builder.function.constant(0, 2);
        let not_null = Condition { comparison: Comparison::Ne, signed: false, left, right };
        let not_null = self.builder.compute(Op::Test(not_null), 1);
        let mask = self.builder.compute(Op::Unary(UnaryOp::Negate, not_null), 1);
        [first, second].map(|pointer| {
            let tag = self.tag_of(pointer);
            let tag = self.builder.binary(BinaryOp::And, false, tag, mask);
            let address = self.builder.resize(pointer, false, 2);
            self.generic(address, tag)
        })
    }

    /// How many bytes of two generic pointers can tell them apart.
    fn telling_bytes(&self, left: &Expr, right: &Expr, is_equality: bool) -> u8 {
        let (crate::Context { source, placement, .. }, pointers) = (self.context, self.pointers);
        let targets = [left, right].map(|pointer| pointers.targets(source, self.id, pointer));
        let [first, second] = targets.each_ref().map(|to| placement.common_space(to));
        let is_null =
            |pointer: &Expr| matches!(pointer.kind, ExprKind::Const(it) if it as u16 == 0);
        let address_bytes = |space: Option<Space>| space.map_or(2, Space::address_bytes);
        match (first, second) {
            // No object has the address zero.
            _ if is_equality && is_null(right) => address_bytes(first),
            _ if is_equality && is_null(left) => address_bytes(second),
            // A pointer may have strayed past 0xff, as an end pointer that is never reached does.
            (Some(first), Some(second)) if first == second => 2,
            _ => 3,
        }
    }
}

fn may_be_null(pointer: &Expr) -> bool {
    match &pointer.kind {
        ExprKind::Const(bits) => *bits as u16 == 0,
        ExprKind::AddressOf(place) => matches!(place.root().kind, PlaceKind::Deref(_)),
        ExprKind::Cast(base) | ExprKind::Offset(base, _) => may_be_null(base),
        _ => true,
    }
}
