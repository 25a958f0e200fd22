//! The constraints of `a op b`, from those of `a` and `b`: TypingRule.AnnotateConstraintBinop.

use std::hash::Hasher;
use std::mem::discriminant;
use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, DivRemEuclid};
use lockstep_asl_eval::core::{Constraint, Expr, ExprKind};
use lockstep_asl_eval::{Value, value};
use lockstep_asl_syntax::BinaryOp::{self, Add, Div, DivFloor, Mod, Mul, Pow, Shl, Shr, Sub};
use lockstep_diagnostics::Span;
use rustc_hash::{FxHashMap, FxHasher};

use super::Prover;
use super::equality::{are_written_alike, hash_as_written};
use super::known_results::{Combined, Operation};
use crate::algebra::IntSet;

/// The Reference's limits: on the values of a range that is taken one by one, and on the pairs.
const MAX_EXPLODED_RANGE: usize = (1 << 14) + 1;
const MAX_PAIRS: usize = 1 << 17;
/// Ours: on the bits of all the results of a power or a shift together.
const MAX_RESULT_BITS: usize = 1 << 29;
/// Ours: symbolic results with more terms would make a type past its limit, and have no known hull.
const MAX_SYMBOLIC_TERMS: usize = 3 * MAX_PAIRS;

/// Why an operation has no constraints.
pub enum Impossible {
    NoValidOperand,
    NeverExact,
    TooManyCases,
}

#[derive(Clone)]
enum Bound {
    Number(IBig),
    Symbolic(Expr),
}

#[derive(Clone)]
enum Item {
    Exact(Bound),
    Range(Bound, Bound),
}

impl Bound {
    fn number(&self) -> Option<&IBig> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    fn expr(&self, span: Span) -> Expr {
        match self {
            Self::Number(number) => Expr::integer(number.clone(), span),
            Self::Symbolic(expr) => expr.clone(),
        }
    }

    fn negated(&self) -> Self {
        match self {
            Self::Number(number) => Self::Number(-number),
            Self::Symbolic(expr) => Self::Symbolic(expr.negated()),
        }
    }
}

impl Item {
    fn bounds(&self) -> (&Bound, &Bound) {
        match self {
            Self::Exact(value) => (value, value),
            Self::Range(low, high) => (low, high),
        }
    }

    /// The least value and the number of values, if it is a range of numbers.
    fn extent(&self) -> Option<(&IBig, usize)> {
        let Self::Range(Bound::Number(low), Bound::Number(high)) = self else { return None };
        Some((low, usize::try_from((high - low + IBig::ONE).max(IBig::ZERO)).unwrap_or(usize::MAX)))
    }
}

impl Prover<'_> {
    /// `combine`, but one large result serves all its uses.
    pub fn combine_shared(
        &self,
        op: BinaryOp,
        left: &Rc<[Constraint]>,
        right: &Rc<[Constraint]>,
        span: Span,
    ) -> Result<Combined, Impossible> {
        let operation = Operation::of(op, left, right);
        if let Some(known) = self.memo.known_results.borrow().get(&operation) {
            return Ok(known);
        }
        let result = self.combine(op, left, right, span)?;
        self.memo.known_results.borrow_mut().insert(operation, [left, right], &result);
        Ok(result)
    }

    pub(super) fn combine(
        &self,
        op: BinaryOp,
        left: &[Constraint],
        right: &[Constraint],
        span: Span,
    ) -> Result<Combined, Impossible> {
        let mut left = self.items(left, matches!(op, Div | DivFloor | Shr | Pow));
        let mut right = valid_operands(op, self.items(right, false))?;
        let mut is_precise = true;
        if !matches!(op, Add | Sub) {
            let (left_count, left_whole) = exploded_count(&left);
            let (right_count, right_whole) = exploded_count(&right);
            let pairs =
                if op == Mod { right_count } else { left_count.saturating_mul(right_count) };
            let fits = pairs < MAX_PAIRS
                && pairs.saturating_mul(result_bits(op, &left, &right)) < MAX_RESULT_BITS;
            is_precise = fits && left_whole && right_whole;
            if fits {
                right = exploded(right);
                left = if op == Mod { left } else { exploded(left) };
            }
        }
        let pairs = left.len().saturating_mul(right.len());
        let is_too_long = pairs.saturating_mul(result_bits(op, &left, &right)) >= MAX_RESULT_BITS;
        if op != Mod && (pairs > 16 * MAX_PAIRS || is_too_long) {
            left = hull(left);
            right = hull(right);
            is_precise = false;
        }
        let mut results = Results {
            prover: *self,
            op,
            span,
            known: Vec::new(),
            symbolic: Vec::new(),
            terms: 0,
            by_hash: FxHashMap::default(),
        };
        for right in &right {
            match op {
                Mod => results.add_remainder(right),
                Pow => {
                    for left in &left {
                        results.add_power(left, right);
                    }
                }
                _ => {
                    for left in &left {
                        results.add_extremes(left, right);
                    }
                }
            }
            if results.terms > MAX_SYMBOLIC_TERMS {
                return Err(Impossible::TooManyCases);
            }
        }
        let known: IntSet = results.known.into_iter().collect();
        let constraints: Rc<[_]> = known.constraints(span).chain(results.symbolic).collect();
        if op == Div && constraints.is_empty() {
            Err(Impossible::NeverExact)
        } else {
            Ok((constraints, is_precise))
        }
    }

    fn bound(&self, expr: &Expr) -> Bound {
        let normal = self.normalize(expr);
        normal.as_integer().map_or(Bound::Symbolic(normal), Bound::Number)
    }

    /// TypingRule.ToIR works some operators out only on literals, and `-5` is none.
    fn items(&self, constraints: &[Constraint], needs_literals: bool) -> Vec<Item> {
        let item = |constraint: &Constraint| match constraint {
            Constraint::Exact(value)
                if needs_literals && matches!(value.kind, ExprKind::Unary(..)) =>
            {
                Item::Exact(Bound::Symbolic(value.clone()))
            }
            Constraint::Exact(value) => Item::Exact(self.bound(value)),
            Constraint::Range(low, high) => Item::Range(self.bound(low), self.bound(high)),
        };
        constraints.iter().map(item).collect()
    }
}

/// TypingRule.BinopFilterRhs
fn valid_operands(op: BinaryOp, items: Vec<Item>) -> Result<Vec<Item>, Impossible> {
    let least = match op {
        Shl | Shr | Pow => IBig::ZERO,
        Div | DivFloor | Mod => IBig::ONE,
        _ => return Ok(items),
    };
    let is_invalid = |bound: &Bound| bound.number().is_some_and(|number| *number < least);
    let valid = items.into_iter().filter_map(|item| match item {
        _ if is_invalid(item.bounds().1) => None,
        Item::Range(low, high) if is_invalid(&low) => {
            Some(Item::Range(Bound::Number(least.clone()), high))
        }
        item => Some(item),
    });
    Some(valid.collect::<Vec<_>>())
        .filter(|valid| !valid.is_empty())
        .ok_or(Impossible::NoValidOperand)
}

/// How many items `exploded` gives, and whether it takes every range of numbers apart.
fn exploded_count(items: &[Item]) -> (usize, bool) {
    items.iter().fold((0, true), |(count, whole), item| match item.extent() {
        Some((_, size)) if size > MAX_EXPLODED_RANGE => (count + 1, false),
        extent => (count + extent.map_or(1, |(_, size)| size), whole),
    })
}

/// TypingRule.ExplodeIntervals
fn exploded(items: Vec<Item>) -> Vec<Item> {
    let mut values = Vec::new();
    for item in items {
        match item.extent() {
            Some((low, size @ ..=MAX_EXPLODED_RANGE)) => {
                values.extend((0..size).map(|step| Item::Exact(Bound::Number(low + step))));
            }
            _ => values.push(item),
        }
    }
    values
}

/// One range for all the numbers, and the symbolic items as they are.
fn hull(items: Vec<Item>) -> Vec<Item> {
    let (known, mut rest): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| {
        let (low, high) = item.bounds();
        low.number().is_some() && high.number().is_some()
    });
    let low = known.iter().filter_map(|item| item.bounds().0.number()).min().cloned();
    let high = known.iter().filter_map(|item| item.bounds().1.number()).max().cloned();
    rest.extend(
        low.zip(high).map(|(low, high)| Item::Range(Bound::Number(low), Bound::Number(high))),
    );
    rest
}

/// About the size of the largest result, for the operators that make long numbers.
fn result_bits(op: BinaryOp, left: &[Item], right: &[Item]) -> usize {
    let numbers = |items: &[Item]| -> Vec<IBig> {
        items
            .iter()
            .flat_map(|item| <[_; 2]>::from(item.bounds()))
            .filter_map(Bound::number)
            .cloned()
            .collect()
    };
    if !matches!(op, Shl | Pow) {
        return 0;
    }
    let count =
        numbers(right).into_iter().max().map_or(0, |count| usize::try_from(count).unwrap_or(0));
    let base_bits = numbers(left).iter().map(BitTest::bit_len).max().unwrap_or(0);
    // A number past the limit on integers is never worked out.
    (if op == Shl { count } else { count.saturating_mul(base_bits) }).min(value::MAX_BITS)
}

struct Results<'a> {
    prover: Prover<'a>,
    op: BinaryOp,
    span: Span,
    known: Vec<(IBig, IBig)>,
    symbolic: Vec<Constraint>,
    terms: usize,
    /// The position of the last of those that has each hash.
    by_hash: FxHashMap<u64, usize>,
}

impl Results<'_> {
    /// An inexact quotient is rounded down, or else up.
    fn apply(&self, op: BinaryOp, left: &Bound, right: &Bound, rounds_up: bool) -> Bound {
        let number = left.number().zip(right.number()).and_then(|(left, right)| match op {
            Div if *right > IBig::ZERO => {
                let (quotient, remainder) = left.div_rem_euclid(right);
                Some(quotient + u8::from(rounds_up && !remainder.is_zero()))
            }
            _ => {
                let [left, right] = [left, right].map(|number| Value::integer(number.clone()));
                Some(value::binary(op, &left, &right).ok()?.as_integer()?.into_owned())
            }
        });
        let symbolic =
            || self.prover.bound(&Expr::binary(op, &left.expr(self.span), &right.expr(self.span)));
        number.map_or_else(symbolic, Bound::Number)
    }

    fn add(&mut self, item: Item) {
        let constraint = match item {
            Item::Exact(Bound::Number(value)) => return self.known.push((value.clone(), value)),
            Item::Range(Bound::Number(low), Bound::Number(high)) => {
                return self.known.push((low, high));
            }
            Item::Exact(value) => Constraint::Exact(value.expr(self.span)),
            Item::Range(low, high) => Constraint::Range(low.expr(self.span), high.expr(self.span)),
        };
        let (low, high) = constraint.bounds();
        let mut hasher = FxHasher::default();
        hash_as_written(low, &mut hasher);
        hash_as_written(high, &mut hasher);
        let is_repeat = |known: &Constraint| {
            discriminant(known) == discriminant(&constraint)
                && are_written_alike(known.bounds().0, low)
                && are_written_alike(known.bounds().1, high)
        };
        let hash = hasher.finish();
        if !self.by_hash.get(&hash).is_some_and(|&at| is_repeat(&self.symbolic[at])) {
            self.terms += low.size() + if low.is(high) { 0 } else { high.size() };
            self.by_hash.insert(hash, self.symbolic.len());
            self.symbolic.push(constraint);
        }
    }

    /// TypingRule.ApplyBinopExtremities
    fn add_extremes(&mut self, left: &Item, right: &Item) {
        let op = self.op;
        if let (Item::Exact(left), Item::Exact(right)) = (left, right) {
            let result = self.apply(op, left, right, false);
            let is_inexact =
                op == Div && result.number() != self.apply(op, left, right, true).number();
            if !is_inexact {
                self.add(Item::Exact(result));
            }
            return;
        }
        let neutral = Bound::Number(u8::from(matches!(op, Div | DivFloor)).into());
        let lefts = match left {
            Item::Range(a, b) if op == Mul => vec![(a, a), (a, b), (b, a), (b, b)],
            _ => vec![left.bounds()],
        };
        let rights = match (right, op) {
            (Item::Exact(_), _) | (_, Add) => vec![right.bounds()],
            (Item::Range(c, d), Sub) => vec![(d, c)],
            (Item::Range(c, d), Mul) => vec![(c, c), (c, d), (d, c), (d, d)],
            (Item::Range(_, d), _) => vec![(d, &neutral), (&neutral, d)],
        };
        for (a, b) in lefts {
            for &(c, d) in &rights {
                self.add(Item::Range(self.apply(op, a, c, true), self.apply(op, b, d, false)));
            }
        }
    }

    /// TypingRule.ConstraintMod
    fn add_remainder(&mut self, divisor: &Item) {
        let greatest = self.apply(Sub, divisor.bounds().1, &Bound::Number(IBig::ONE), false);
        self.add(Item::Range(Bound::Number(IBig::ZERO), greatest));
    }

    /// TypingRule.ConstraintPow
    fn add_power(&mut self, base: &Item, exponent: &Item) {
        let (least, greatest) = base.bounds();
        let highest = exponent.bounds().1;
        let largest = self.apply(Pow, greatest, highest, false);
        if let (Item::Exact(_), Item::Exact(_)) = (base, exponent) {
            return self.add(Item::Exact(largest));
        }
        let mirrored = self.apply(Pow, &least.negated(), highest, false);
        self.add(Item::Range(Bound::Number(IBig::ZERO), largest));
        self.add(Item::Range(mirrored.negated(), mirrored));
        if let Item::Range(..) = exponent {
            self.add(Item::Exact(Bound::Number(IBig::ONE)));
        }
    }
}
