//! Bounds on sums of several variables, which intervals alone lose.
//!
//! ```text
//! if (used + length > 24) panic;  copy(buffer + used, text, length)
//! ```
//!
//! Each of `used` and `length` may be 24, but the copy still ends within the buffer.

use lockstep_source::{BinaryOp, Comparison};
use smallvec::SmallVec;

use super::state::State;
use super::{Executor, Scope};
use crate::ir::{Kind, Node, U32, Var};
use crate::value::Value;

/// Older ones are forgotten.
const MAX_RELATIONS: usize = 6;
const DEFINITIONS: u32 = 4;

/// Variables with their factors, by rising variable. Like all of this, the sum wraps at 32 bits.
type Terms = SmallVec<[(Var, u32); 3]>;

#[derive(Clone)]
pub struct Relation {
    pub terms: Terms,
    pub sum: Value,
}

struct Sum {
    terms: Terms,
    rest: Value,
}

impl Sum {
    fn add_term(&mut self, var: Var, factor: u32) {
        match self.terms.binary_search_by_key(&var, |term| term.0) {
            Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
            Err(at) => self.terms.insert(at, (var, factor)),
        }
        self.terms.retain(|term| term.1 != 0);
    }
}

fn plus_times(sum: &Value, value: &Value, factor: u32) -> Value {
    match factor {
        1 => sum.binary(BinaryOp::Add, U32, value),
        u32::MAX => sum.binary(BinaryOp::Sub, U32, value),
        _ => sum.binary(
            BinaryOp::Add,
            U32,
            &value.binary(BinaryOp::Mul, U32, &Value::number(factor.into())),
        ),
    }
}

impl Executor<'_> {
    /// Notes that two unsigned values compare so.
    pub(super) fn relate(
        &mut self,
        scope: Scope,
        state: &mut State,
        comparison: Comparison,
        (left, right): (Node, Node),
    ) {
        let (lower, upper, least) = match comparison {
            Comparison::Lt => (left, right, 1),
            Comparison::Le => (left, right, 0),
            Comparison::Gt => (right, left, 1),
            Comparison::Ge => (right, left, 0),
            Comparison::Eq | Comparison::Ne => return,
        };
        let difference = self.sum(scope, state, &[(upper, 1), (lower, u32::MAX)]);
        if difference.terms.len() > 1
            && !difference.rest.has_pointers()
            && let Some((_, most)) =
                self.sharpest(scope, state, upper).bounds().filter(|it| it.1 >= least)
        {
            let sum = plus_times(&Value::between(least, most), &difference.rest, u32::MAX);
            state.relations.insert(0, Relation { terms: difference.terms, sum });
            state.relations.truncate(MAX_RELATIONS);
        }
    }

    /// The values of the sum of `nodes`, as far as the relations bound it.
    pub(super) fn related_sum(
        &mut self,
        scope: Scope,
        state: &State,
        nodes: &[(Node, u32)],
    ) -> Value {
        let whole = self.sum(scope, state, nodes);
        let mut value = self.evaluate_sum(scope, state, &whole);
        for Relation { terms, sum } in &state.relations {
            // The factor that makes the first term cancel, for a relation whose own is 1 or -1.
            let Some(&(_, own)) = whole.terms.iter().find(|term| term.0 == terms[0].0) else {
                continue;
            };
            let factor = own.wrapping_mul(terms[0].1);
            let mut rest =
                Sum { terms: whole.terms.clone(), rest: plus_times(&whole.rest, sum, factor) };
            terms.iter().for_each(|&(var, theirs)| {
                rest.add_term(var, theirs.wrapping_mul(factor).wrapping_neg())
            });
            if rest.terms.len() < whole.terms.len() {
                value = narrowed(value, &self.evaluate_sum(scope, state, &rest));
            }
        }
        value
    }

    fn evaluate_sum(&self, scope: Scope, state: &State, sum: &Sum) -> Value {
        sum.terms.iter().fold(sum.rest.clone(), |all, &(var, factor)| {
            plus_times(&all, &self.held(scope, state, var), factor)
        })
    }

    fn sum(&mut self, scope: Scope, state: &State, nodes: &[(Node, u32)]) -> Sum {
        let mut sum = Sum { terms: Terms::new(), rest: Value::number(0) };
        nodes.iter().for_each(|&(node, factor)| {
            self.expand(scope, state, (node, factor), DEFINITIONS, &mut sum)
        });
        sum
    }

    fn expand(
        &mut self,
        scope: Scope,
        state: &State,
        (node, factor): (Node, u32),
        depth: u32,
        sum: &mut Sum,
    ) {
        let function = scope.function;
        let parts = match function.kind(node) {
            Kind::Var(var) => match state.get(var) {
                Some(held) if held.value.as_single().is_some() => Vec::new(),
                held => match held
                    .and_then(|it| it.definition)
                    .filter(|&it| depth > 0 && is_linear(scope, it))
                {
                    Some(definition) => {
                        return self.expand(scope, state, (definition, factor), depth - 1, sum);
                    }
                    None => return sum.add_term(var, factor),
                },
            },
            Kind::Binary(BinaryOp::Add, left, right) => vec![(left, factor), (right, factor)],
            Kind::Binary(BinaryOp::Sub, left, right) => {
                vec![(left, factor), (right, factor.wrapping_neg())]
            }
            Kind::Binary(BinaryOp::Mul, left, right)
                if let Some(times) = function.as_const(right) =>
            {
                vec![(left, factor.wrapping_mul(times as u32))]
            }
            Kind::Binary(BinaryOp::Shl, left, right)
                if let Some(count) = function.as_const(right) =>
            {
                vec![(left, factor.unbounded_shl(count as u32))]
            }
            _ => Vec::new(),
        };
        if parts.is_empty() {
            sum.rest = plus_times(&sum.rest, &self.sharpest(scope, state, node), factor);
        }
        parts.into_iter().for_each(|part| self.expand(scope, state, part, depth, sum));
    }
}

fn is_linear(scope: Scope, node: Node) -> bool {
    match scope.function.kind(node) {
        Kind::Var(_) | Kind::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => true,
        Kind::Binary(BinaryOp::Mul | BinaryOp::Shl, _, right) => {
            scope.function.as_const(right).is_some()
        }
        _ => false,
    }
}

/// Two ways to work a pointer out may differ in its base, if one has had to blur it.
pub fn narrowed(value: Value, other: &Value) -> Value {
    if value.mixes_bases(other) { value } else { value.meet(other) }
}
