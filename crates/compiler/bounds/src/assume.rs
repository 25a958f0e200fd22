//! What a branch teaches of the values that it tests.

use lockstep_source::{BinaryOp, Comparison, Expr, ExprKind};

use crate::access::{Direction, Site, slot_of};
use crate::code::Code;
use crate::counters::Kin;
use crate::execute::Analyser;
use crate::state::State;
use crate::value::Value;

impl Analyser<'_> {
    /// Tells the loop whose fixed point is being sought what this branch compares.
    pub(crate) fn note_thresholds(
        &mut self,
        code: &Code,
        state: &State,
        condition: &Expr,
        kin: &[Kin],
    ) -> Option<()> {
        let sides = match &condition.kind {
            ExprKind::Compare(comparison, left, right) => {
                let [first, second] = self.operands(code, state, *comparison, left, right)?.1;
                vec![(&**left, second), (&**right, first)]
            }
            _ => vec![(condition, Value::exactly(0, 1))],
        };
        let thresholds = self.thresholds.last_mut()?;
        for (side, limit) in sides {
            side.walk(&mut |part| {
                if let Some(tested) = code.variable_read_by(part) {
                    let others = kin.iter().filter(|kin| kin.tested == tested).map(|kin| kin.other);
                    for variable in others.chain([tested]) {
                        thresholds.note(code.id, variable, limit);
                    }
                }
            });
        }
        Some(())
    }

    /// Keeps the part of the state in which the condition has this outcome.
    pub(crate) fn assume(
        &mut self,
        code: &Code,
        state: &mut State,
        condition: &Expr,
        holds: bool,
    ) -> Option<()> {
        let ExprKind::Compare(comparison, left, right) = &condition.kind else {
            let value = self.value(code, state, condition)?;
            let comparison = if holds { Comparison::Ne } else { Comparison::Eq };
            return self.narrow(
                code,
                state,
                condition,
                value.satisfying(comparison, false, Value::exactly(0, value.width))?,
            );
        };
        let comparison = if holds { *comparison } else { comparison.negated() };
        let (signed, [first, second]) = self.operands(code, state, comparison, left, right)?;

        self.narrow(code, state, left, first.satisfying(comparison, signed, second)?)?;
        self.narrow(code, state, right, second.satisfying(comparison.swapped(), signed, first)?)
    }

    /// Records that `expr` lies in `value`, which for a generic pointer may lack the tag.
    fn narrow(&mut self, code: &Code, state: &mut State, expr: &Expr, value: Value) -> Option<()> {
        self.work += 2;
        let restricted = |old: Value| match old.width == value.width {
            true => old.within(value.range()),
            false if (old.low & 0xffff) + old.extent > 0xffff => Some(old),
            false => old.within(Value::exactly(old.low & 0xff_0000, 3).advanced(value).range()),
        };
        match &expr.kind {
            ExprKind::Read(place) if let Some(slot) = slot_of(code, place) => {
                state.slots[slot] = restricted(state.slots[slot])?;
            }
            ExprKind::Read(place) if self.is_followed(code, state, place)? => {
                let width = self.int(expr.ty).bytes;
                if let Site::Cells { first, count: 0, .. } =
                    self.locate(code, state, place, Direction::Read)?
                {
                    let old = state.memory.load(first, width);
                    state.memory.store(first, restricted(old)?);
                }
            }
            ExprKind::Cast(inner)
                if self.int(inner.ty).bytes <= value.width && self.int(expr.ty).bytes != 3 =>
            {
                self.narrow(code, state, inner, value.resize(false, self.int(inner.ty).bytes))?;
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), inner, step)
                if let ExprKind::Const(bits) = step.kind =>
            {
                let inverse = if *op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
                self.narrow(
                    code,
                    state,
                    inner,
                    value.binary(inverse, false, Value::exactly(bits, value.width)),
                )?;
            }
            _ => {}
        }
        Some(())
    }
}
