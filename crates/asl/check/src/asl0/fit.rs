//! Compares widths and types by the rules of ASL0, which leave to the run what cannot be proved.

use lockstep_asl_eval::core::{Constraint, Expr, ExprKind, Type, TypeKind};
use lockstep_asl_syntax::tree::Storage;
use lockstep_asl_syntax::{BinaryOp, with_stack};

use super::Inference;

/// Whether a value has a type. The variants are ordered from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Always,
    /// Only the run can tell.
    Perhaps,
    Never,
}

pub fn width_of(ty: &Type) -> Option<&Expr> {
    if let TypeKind::Bits(width, _) = ty.shape() { Some(width) } else { None }
}

impl Inference<'_> {
    /// As `normalize`, but also within the operators that no polynomial has.
    pub fn fold(&self, expr: &Expr) -> Expr {
        match expr.kind {
            ExprKind::Unary(..) | ExprKind::Binary(..)
                if self.prover.polynomial(expr).is_none() =>
            {
                let folded = expr.map_operands(|operand| with_stack(|| self.fold(operand)));
                self.prover.normalize(&folded.at(expr.span))
            }
            _ => self.prover.normalize(expr),
        }
    }

    pub fn fit(&self, found: &Type, wanted: &Type) -> Fit {
        match (found.shape(), wanted.shape()) {
            (TypeKind::Bits(found, _), TypeKind::Bits(wanted, _)) => self.fit_widths(found, wanted),
            (TypeKind::Tuple(found), TypeKind::Tuple(wanted)) if found.len() == wanted.len() => {
                let items = found.iter().zip(wanted);
                let fits = items.map(|(found, wanted)| with_stack(|| self.fit(found, wanted)));
                fits.max().unwrap_or(Fit::Always)
            }
            (
                TypeKind::Array { length, element },
                TypeKind::Array { length: wanted_length, element: wanted_element },
            ) => {
                let elements = with_stack(|| self.fit(element, wanted_element));
                self.fit_widths(length, wanted_length).max(elements)
            }
            (TypeKind::Integer(_), TypeKind::Integer(_))
                if !self.prover.is_subtype(found, wanted) =>
            {
                Fit::Perhaps
            }
            (TypeKind::Record(..), _) if !self.prover.satisfies(found, wanted) => Fit::Never,
            _ if self.prover.is_subtype(found, wanted) => Fit::Always,
            _ => Fit::Never,
        }
    }

    fn fit_widths(&self, found: &Expr, wanted: &Expr) -> Fit {
        if self.prover.are_equal(found, wanted) {
            return Fit::Always;
        }
        match self.fold(&Expr::binary(BinaryOp::Sub, found, wanted)).as_integer() {
            Some(difference) if difference.is_zero() => Fit::Always,
            Some(_) => Fit::Never,
            None => Fit::Perhaps,
        }
    }

    /// The type without the constraints that a literal or a function in ASL1 gives it.
    pub fn unconstrained(&self, ty: &Type) -> Type {
        match ty.kind() {
            TypeKind::Integer(_) => self.prover.basic.integer.clone(),
            TypeKind::Tuple(items) => {
                let items = items.iter().map(|item| with_stack(|| self.unconstrained(item)));
                TypeKind::Tuple(items.collect()).into()
            }
            _ => ty.clone(),
        }
    }

    /// As `unconstrained`, with its widths in their simplest form.
    pub fn widened(&self, ty: &Type) -> Type {
        self.unconstrained(ty).map_expressions(&mut |width| *width = self.fold(width))
    }

    /// Whether its value cannot change, and it reads no local from the slot `end` on.
    pub fn is_fixed(&self, expr: &Expr, end: u32) -> bool {
        match expr.kind {
            ExprKind::Local(local) => {
                local.slot < end && self.prover.scope.binding(local).storage != Storage::Var
            }
            ExprKind::Global(global) => self.prover.program.globals[global].storage != Storage::Var,
            ExprKind::Call(..) | ExprKind::Arbitrary(_) => false,
            _ => expr.operands().iter().all(|operand| with_stack(|| self.is_fixed(operand, end))),
        }
    }

    pub fn checked_index(&self, index: Expr, length: &Expr) -> Expr {
        let Some(first) = self.asl0.first_indices.get(&length.span) else { return index };
        let last = self.fold(&Expr::binary(BinaryOp::Sub, length, &Expr::integer(1, length.span)));
        let span = index.span;
        let indices = Constraint::Range(first.clone(), last);
        ExprKind::As(index, Type::constrained([indices], true)).at(span)
    }
}
