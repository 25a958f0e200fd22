//! Where to widen a value to, so that a fixed point stops where the program does.

use lockstep_source::{BinaryOp, Comparison, Expr, ExprKind, FuncId, IntType, StmtKind};
use rustc_hash::FxHashMap;

use crate::code::{Code, Exit};
use crate::counters::Counter;
use crate::value::Value;
use crate::variables::Variable;

/// The numbers that a loop compares its counters with. A counter is likely to stop at one of them.
pub struct Thresholds {
    function: FuncId,
    counters: Vec<Variable>,
    /// Each with its counter.
    all: Vec<(Variable, u64)>,
}

/// By where a cell is in memory, the greatest value that it is likely to have, since it wraps round
/// there as the index of a ring does.
pub fn ceilings<'a>(functions: impl Iterator<Item = &'a Code<'a>>) -> FxHashMap<usize, u64> {
    let mut ceilings = FxHashMap::default();
    let mut note = |variable: Option<Variable>, ceiling: u64| {
        if let Some(Variable::Cell(cell)) = variable {
            let known = ceilings.entry(cell.at).or_insert(ceiling);
            *known = ceiling.max(*known);
        }
    };
    for code in functions {
        for block in &code.blocks {
            for stmt in &block.statements {
                if let StmtKind::Assign(place, value) = &stmt.kind
                    && let Some(ceiling) = ceiling_of(value)
                {
                    note(code.variable(place), ceiling);
                }
            }
            if let Exit::Branch { condition, kin, .. } = &block.exit
                && let ExprKind::Compare(comparison, left, right) = &condition.kind
                && let ExprKind::Const(limit @ 2..) = right.kind
            {
                let is_reached = matches!(comparison, Comparison::Gt | Comparison::Le);
                let tested = code.variable_read_by(without_casts(left));
                for variable in kin.iter().map(|it| it.other).chain(tested) {
                    note(Some(variable), limit - u64::from(!is_reached));
                }
            }
        }
    }
    ceilings
}

fn ceiling_of(value: &Expr) -> Option<u64> {
    let ExprKind::Binary(op, _, right) = &without_casts(value).kind else { return None };
    match (op, &right.kind) {
        (BinaryOp::And, &ExprKind::Const(mask)) => Some(mask),
        (BinaryOp::Rem, &ExprKind::Const(divisor)) => divisor.checked_sub(1),
        _ => None,
    }
}

fn without_casts(mut expr: &Expr) -> &Expr {
    while let ExprKind::Cast(inner) = &expr.kind {
        expr = inner;
    }
    expr
}

impl Thresholds {
    const MAX: usize = 48;

    /// At first they are those of the loop's pragmas.
    pub fn of(code: &Code, id: usize) -> Self {
        let pragmas =
            code.blocks[code.regions[id].blocks.clone()].iter().filter_map(|block| block.round);
        let all = pragmas.map(|round| (Variable::Slot(round.slot), round.most.into())).collect();
        Self { function: code.id, counters: code.counters(id).map(|it| it.variable).collect(), all }
    }

    /// A branch compares the variable with `limit`.
    pub fn note(&mut self, function: FuncId, variable: Variable, limit: Value) {
        if function != self.function || !self.counters.contains(&variable) {
            return;
        }
        let limit = if limit.width == 3 { limit.resize(false, 2) } else { limit };
        let ty = IntType::signed(limit.width);
        for end in [limit.low, limit.low.wrapping_add(limit.extent)] {
            let new = (variable, ty.value(end & ty.mask()) as u64);
            if !self.all.contains(&new) && self.all.len() < Self::MAX {
                self.all.push(new);
            }
        }
    }

    /// Stretches `value` to the nearest of them that does not lie inside it, in the counter's direction.
    pub fn stretch(&self, value: Value, counter: Counter) -> Value {
        let ty = IntType::unsigned(if value.width == 3 { 2 } else { value.width });
        let high = value.low.wrapping_add(value.extent);
        let distance = |end: u64| {
            let (from, to) = if counter.rises { (value.low, end) } else { (end, high) };
            to.wrapping_sub(from) & ty.mask()
        };
        let own = self.all.iter().filter(|(it, _)| *it == counter.variable).map(|&(_, end)| end);
        let ends = own.chain([ty.mask() / 2, ty.mask()]).map(distance);
        let stride = value.stride.max(1);
        let nearby =
            ends.flat_map(|end| [end.wrapping_sub(1), end, end.wrapping_add(counter.most)]);
        let extents = nearby.map(|extent| (extent & ty.mask()) / stride * stride);
        let Some(extent) = extents.filter(|&extent| extent >= value.extent).min() else {
            return value;
        };
        let low = if counter.rises { value.low } else { high.wrapping_sub(extent) };
        Value::new(low, extent.into(), stride.into(), value.width).pointing_into(value.object)
    }
}
