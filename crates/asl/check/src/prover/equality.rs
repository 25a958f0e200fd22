//! Whether two expressions must have the same value: TypingRule.ExprEqual.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use lockstep_asl_eval::core::{Constraint, Expr, ExprKind, Pattern, Patterns, Slice};
use lockstep_asl_syntax::with_stack;

use super::Prover;

impl Prover<'_> {
    pub fn are_equal(&self, first: &Expr, second: &Expr) -> bool {
        if let (Some(first), Some(second)) = (first.as_literal(), second.as_literal()) {
            return first == second;
        }
        first.is(second)
            || self
                .polynomial(first)
                .is_some_and(|polynomial| Some(polynomial) == self.polynomial(second))
            || with_stack(|| self.have_equal_parts(first, second))
    }

    fn have_equal_parts(&self, first: &Expr, second: &Expr) -> bool {
        use ExprKind::{
            Array, As, Binary, Call, Element, Field, Global, If, JoinedFields, Local, Matches,
            Record, Slices, Unary,
        };
        let same_form = match (&first.kind, &second.kind) {
            (Local(first), Local(second)) => first == second,
            (Global(first), Global(second)) => first == second,
            (Unary(first, _), Unary(second, _)) => first == second,
            (Binary(op, left, right), Binary(other_op, other_left, other_right)) => {
                return op == other_op
                    && self.are_equal(left, other_left)
                    && self.are_equal(right, other_right);
            }
            (Call(first, _), Call(second, _)) => first == second,
            (Field(_, first), Field(_, second)) => first == second,
            (JoinedFields(_, first), JoinedFields(_, second)) => first == second,
            (Record(first), Record(second)) => {
                first.iter().map(|it| it.0).eq(second.iter().map(|it| it.0))
            }
            (Matches(_, first), Matches(_, second)) => have_same_form(first, second),
            (As(value, ty), As(other, other_ty)) => {
                return self.are_equal(value, other) && self.same_type(ty, other_ty);
            }
            (If { .. }, If { .. })
            | (Slices(..), Slices(..))
            | (Element(..), Element(..))
            | (Array { .. }, Array { .. }) => true,
            _ => false,
        };
        same_form
            && pairwise(&first.operands(), &second.operands(), |first, second| {
                self.are_equal(first, second)
            })
    }

    pub fn same_constraint(&self, first: &Constraint, second: &Constraint) -> bool {
        match (first, second) {
            (Constraint::Exact(first), Constraint::Exact(second)) => self.are_equal(first, second),
            (Constraint::Range(low, high), Constraint::Range(other_low, other_high)) => {
                self.are_equal(low, other_low) && self.are_equal(high, other_high)
            }
            _ => false,
        }
    }

    pub fn same_slices(&self, first: &[Slice], second: &[Slice]) -> bool {
        pairwise(first, second, |first, second| {
            self.are_equal(&first.low, &second.low) && self.are_equal(&first.length, &second.length)
        })
    }
}

/// A quick test for expressions in normal form. It may miss equal ones.
pub fn are_written_alike(first: &Expr, second: &Expr) -> bool {
    match (&first.kind, &second.kind) {
        (ExprKind::Literal(first), ExprKind::Literal(second)) => first == second,
        (
            ExprKind::Binary(op, left, right),
            ExprKind::Binary(other_op, other_left, other_right),
        ) => {
            op == other_op
                && with_stack(|| {
                    are_written_alike(right, other_right) && are_written_alike(left, other_left)
                })
        }
        (ExprKind::Unary(op, operand), ExprKind::Unary(other_op, other)) => {
            op == other_op && with_stack(|| are_written_alike(operand, other))
        }
        _ => {
            first.is(second)
                || first.as_variable().is_some_and(|it| second.as_variable() == Some(it))
        }
    }
}

/// Expressions that are written alike have one hash.
pub fn hash_as_written(expr: &Expr, hasher: &mut impl Hasher) {
    match &expr.kind {
        ExprKind::Binary(op, left, right) => {
            discriminant(op).hash(hasher);
            with_stack(|| [left, right].into_iter().for_each(|it| hash_as_written(it, hasher)));
        }
        ExprKind::Unary(_, operand) => with_stack(|| hash_as_written(operand, hasher)),
        _ => (expr.as_integer(), expr.as_variable()).hash(hasher),
    }
}

fn have_same_form(first: &Patterns, second: &Patterns) -> bool {
    use Pattern::{Any, Between, Compare, Mask};
    first.negated == second.negated
        && pairwise(&first.any_of, &second.any_of, |first, second| match (first, second) {
            (Any, Any) | (Between(..), Between(..)) => true,
            (Compare(first, _), Compare(second, _)) => first == second,
            (
                Mask { cared_for, bits, .. },
                Mask { cared_for: other_mask, bits: other_bits, .. },
            ) => cared_for == other_mask && bits == other_bits,
            _ => false,
        })
}

/// Whether the lists are as long, and `holds` of each pair.
pub fn pairwise<A, B>(first: &[A], second: &[B], mut holds: impl FnMut(&A, &B) -> bool) -> bool {
    first.len() == second.len()
        && first.iter().zip(second).all(|(first, second)| holds(first, second))
}
