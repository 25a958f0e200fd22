//! The trip count of a loop whose last test compares a value that steps by one with a limit, or one
//! that steps evenly from a constant to another.

use lockstep_source::{BinaryOp, Comparison, IntType};

use crate::analysis::{Range, Rounds};
use crate::graph::Graph;
use crate::{Condition, Def, Op, Value};

/// Expressions that differ only below this depth count as different.
const MAX_DEPTH: u32 = 6;

pub struct Trips {
    pub tested: Value,
    pub limit: Value,
    /// The loop ends when `tested` is `limit` plus this. None for longer steps.
    past_limit: Option<i128>,
    /// How often it goes back to its start. It is computed before the loop.
    pub repeats: Value,
    /// How many bytes can hold `repeats`.
    pub bytes: u8,
}

impl Trips {
    /// The loop goes on while `condition` holds.
    pub fn of(rounds: &mut Rounds, graph: &Graph, condition: Condition) -> Option<Self> {
        let condition =
            if rounds.is_invariant(condition.right) { condition } else { condition.swapped() };
        let Condition { comparison, signed, left: tested, right: limit } = condition;
        let width = rounds.function.width(tested);
        let step = rounds.constant_step(tested, width).filter(|_| rounds.is_invariant(limit))?;
        let past_limit = match (comparison, step) {
            (Comparison::Lt, 1) | (Comparison::Gt, -1) | (Comparison::Ne, 1 | -1) => 0,
            (Comparison::Le, 1) | (Comparison::Ge, -1) => step,
            (Comparison::Ne, _) => return Self::of_long_steps(rounds, tested, limit, step),
            _ => return None,
        };
        let first = rounds.first(tested);
        let function = &*rounds.function;
        let starts = function.range(if function.is_fixed(first) { first } else { tested });
        let limits = guarded_range(rounds, graph, limit);
        let ends = limits.binary(BinaryOp::Add, false, Range::new(past_limit, past_limit, width));
        let most = if comparison == Comparison::Ne {
            let [from, to] = if step > 0 { [starts, ends] } else { [ends, starts] };
            to.binary(BinaryOp::Sub, false, from).bounds(false).1
        } else {
            let (starts, limits) = (starts.bounds(signed), limits.bounds(signed));
            let ends = (limits.0 + past_limit, limits.1 + past_limit);
            let ty = IntType { bytes: width, signed };
            let (least, most) = if step > 0 {
                (ends.0 - starts.1, ends.1 - starts.0)
            } else {
                (starts.0 - ends.1, starts.1 - ends.0)
            };
            let can_end = ty.min() <= ends.0 && ends.1 <= ty.max();
            (can_end && (least >= 0 || is_guarded(rounds, graph, condition, step)))
                .then_some(most)?
        };

        let (first_limit, past) =
            (rounds.first(limit), rounds.function.constant(past_limit as u64, width));
        let last = rounds.compute(Op::unsigned(BinaryOp::Add, first_limit, past), width);
        let [from, to] = if step > 0 { [first, last] } else { [last, first] };
        let repeats = rounds.compute(Op::unsigned(BinaryOp::Sub, to, from), width);
        let bytes = Range::new(0, most.max(0), width).bytes_as(false);
        Some(Self { tested, limit, past_limit: Some(past_limit), repeats, bytes })
    }

    fn of_long_steps(rounds: &mut Rounds, tested: Value, limit: Value, step: i128) -> Option<Self> {
        let (first, int) = (rounds.first(tested), rounds.function.int_type(tested, false));
        let [first, last] = [first, limit].map(|it| rounds.function.as_const(it).map(i128::from));
        let distance = i128::from(int.wrap((last? - first?) * step.signum()));
        let count =
            distance.checked_div(step.abs()).filter(|count| count * step.abs() == distance)?;
        let repeats = rounds.function.constant(count as u64, int.bytes);
        let bytes = Range::new(0, count, int.bytes).bytes_as(false);
        Some(Self { tested, limit, past_limit: None, repeats, bytes })
    }

    /// Whether `low` compares the low byte of the tested value with that of its last.
    pub fn ends_with(&self, rounds: &mut Rounds, low: Condition) -> bool {
        let Some(past_limit) = self.past_limit.filter(|_| rounds.function.width(low.left) == 1)
        else {
            return false;
        };
        [low, low.swapped()].into_iter().any(|low| {
            let [tested, seen] = [self.tested, low.left].map(|it| low_byte(rounds, it));
            let [limit, last] = [self.limit, low.right].map(|it| low_byte(rounds, it));
            tested.1 == seen.1
                && limit.1.wrapping_add(past_limit as u8) == last.1
                && are_equal(rounds, tested.0, seen.0, MAX_DEPTH)
                && are_equal(rounds, limit.0, last.0, MAX_DEPTH)
        })
    }
}

/// The range of a value, by what the branches before the loop have shown of it.
fn guarded_range(rounds: &Rounds, graph: &Graph, value: Value) -> Range {
    let function = &*rounds.function;
    let guards = rounds.guards(graph).into_iter().filter(|guard| guard.left == value);
    guards.fold(function.range(value), |range, guard| {
        let other = function.range(guard.right);
        range.satisfying(guard.comparison, guard.signed, other).unwrap_or(range)
    })
}

/// The low byte of `value`, as that of another plus a constant.
fn low_byte(rounds: &mut Rounds, value: Value) -> (Value, u8) {
    let value = rounds.function.low_bytes_of(value, 1);
    match (rounds.function.as_const(value), rounds.function.as_step(value)) {
        (Some(bits), _) => (rounds.function.constant(0, 1), bits as u8),
        (_, Some((other, step))) => (rounds.function.low_bytes_of(other, 1), step as u8),
        _ => (value, 0),
    }
}

/// Whether a branch before the loop has tested the value that lies one step before the first.
fn is_guarded(rounds: &mut Rounds, graph: &Graph, condition: Condition, step: i128) -> bool {
    rounds.guards(graph).into_iter().any(|guard| {
        (guard.comparison, guard.signed) == (condition.comparison, condition.signed)
            && are_equal(rounds, guard.right, condition.right, MAX_DEPTH)
            && precedes(rounds, guard.left, condition.left, step)
    })
}

/// Whether `earlier` is what `tested` would be a round before the first.
fn precedes(rounds: &mut Rounds, earlier: Value, tested: Value, step: i128) -> bool {
    let (first, ty) = (rounds.first(tested), rounds.function.int_type(tested, false));
    let function = &*rounds.function;
    match (function.def(earlier), function.def(tested), function.as_step(first)) {
        _ if function.width(earlier) != ty.bytes => false,
        (Def::Const(bits), ..) => {
            function.as_const(first) == Some(ty.wrap(i128::from(bits) + step))
        }
        (
            Def::Op(Op::Resize { signed, operand: earlier }),
            Def::Op(Op::Resize { signed: other, operand }),
            _,
        ) if signed == other
            && function.width(operand) < ty.bytes
            && precedes(rounds, earlier, operand, step) =>
        {
            true
        }
        (.., Some((start, added))) => {
            added == ty.wrap(step) && are_equal(rounds, earlier, start, MAX_DEPTH)
        }
        _ => false,
    }
}

pub fn are_alike(rounds: &mut Rounds, first: Condition, second: Condition) -> bool {
    (first.comparison, first.signed) == (second.comparison, second.signed)
        && are_equal(rounds, first.left, second.left, MAX_DEPTH)
        && are_equal(rounds, first.right, second.right, MAX_DEPTH)
}

/// Whether two values are the same in every round.
fn are_equal(rounds: &mut Rounds, first: Value, second: Value, depth: u32) -> bool {
    let defs = [first, second].map(|it| rounds.function.def(it));
    match defs {
        _ if first == second => true,
        _ if depth == 0 || rounds.function.width(first) != rounds.function.width(second) => false,
        [
            Def::Op(Op::Resize { signed, operand: first }),
            Def::Op(Op::Resize { signed: other, operand: second }),
        ] => signed == other && are_equal(rounds, first, second, depth - 1),
        [
            Def::Op(Op::Binary { op, signed, left, right }),
            Def::Op(Op::Binary {
                op: other_op,
                signed: other,
                left: other_left,
                right: other_right,
            }),
        ] => {
            (op, signed) == (other_op, other)
                && are_equal(rounds, left, other_left, depth - 1)
                && are_equal(rounds, right, other_right, depth - 1)
        }
        [Def::Given, Def::Given] if rounds.is_invariant(first) && rounds.is_invariant(second) => {
            let [first, second] = [first, second].map(|it| rounds.first(it));
            rounds.canonical(first) == rounds.canonical(second)
        }
        _ => false,
    }
}
