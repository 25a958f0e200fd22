//! Recognises `x - x / c * c`, as which LLVM writes a remainder beside its quotient.
//! Intervals alone would find no bound for it.

use lockstep_source::{BinaryOp, IntType};

use super::state::State;
use crate::ir::{Function, Kind, Node};

/// The `c`, if `node` is such a remainder. It may have been worked out in the low bits alone.
pub fn divisor(function: &Function, state: &State, node: Node) -> Option<u64> {
    let mut reader = Reader { function, state, mask: function.int(node).mask() };
    let mut sum = node;
    if let Kind::Binary(BinaryOp::And, inner, mask) = function.kind(node) {
        reader.mask = function.as_const(mask).filter(|it| it.wrapping_add(1).is_power_of_two())?;
        sum = reader.plain(inner);
    }
    let Kind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) = function.kind(sum) else {
        return None;
    };
    let swapped = (op == BinaryOp::Add).then_some((right, left));
    [(left, right)].into_iter().chain(swapped).find_map(|(whole, product)| {
        let (quotient, factor) = reader.with_constant(product, BinaryOp::Mul)?;
        let (dividend, divisor) = reader.with_constant(quotient, BinaryOp::Div)?;
        let taken = if op == BinaryOp::Sub { factor } else { factor.wrapping_neg() };
        let is_unsigned = matches!(function.int(dividend), IntType { signed: false, .. });
        let fits = (1..=reader.mask).contains(&divisor) && taken & reader.mask == divisor;
        (is_unsigned && fits && reader.are_same(whole, dividend)).then_some(divisor)
    })
}

/// Only the bits under `mask` matter to it.
struct Reader<'a> {
    function: &'a Function,
    state: &'a State,
    mask: u64,
}

impl Reader<'_> {
    /// Looks through a definition, or a mask that keeps those bits.
    fn inner(&self, node: Node) -> Option<Node> {
        match self.function.kind(node) {
            Kind::Var(var) => self.state.get(var)?.definition,
            Kind::Binary(BinaryOp::And, inner, mask)
                if self.function.as_const(mask)? & self.mask == self.mask =>
            {
                Some(inner)
            }
            _ => None,
        }
    }

    fn readings(&self, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node), |&it| self.inner(it))
    }

    fn plain(&self, node: Node) -> Node {
        self.readings(node).last().expect("it is the first")
    }

    fn with_constant(&self, node: Node, wanted: BinaryOp) -> Option<(Node, u64)> {
        match self.function.kind(self.plain(node)) {
            Kind::Binary(op, left, right) if op == wanted => {
                Some((left, self.function.as_const(right)?))
            }
            _ => None,
        }
    }

    fn are_same(&self, first: Node, second: Node) -> bool {
        let variables = |node| self.readings(node).filter_map(|it| self.function.as_var(it));
        variables(first).any(|var| variables(second).any(|other| other == var))
    }
}
