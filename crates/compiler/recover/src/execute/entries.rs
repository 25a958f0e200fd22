//! Keeps the fields of a table's entry together.

use super::state::State;
use super::{Executor, Scope};
use crate::ir::{Address, Kind, Node, Var};
use crate::value::Piece;

impl Executor<'_> {
    /// A table of slices has a length for each pointer. One state for each entry keeps the two together.
    pub(super) fn split_by_entry(
        &mut self,
        scope: Scope,
        to: Var,
        from: Address,
        state: &State,
    ) -> Option<Vec<State>> {
        let limit = self.effort.states as u64 / state.splits.max(1);
        if scope.function.variables[to].int.bytes != 4
            || scope.function.as_const(from.base).is_some()
        {
            return None;
        }
        let (low, high) =
            self.sharpest(scope, state, from.base).bounds().filter(|(low, high)| low < high)?;
        let [low, high] = [low, high].map(|it| it + u64::from(from.offset));
        let segments = &self.prepared.input.memory.segments;
        let is_initialised =
            segments.iter().any(|it| u64::from(it.address) <= low && high < it.end().into());
        if !is_initialised || state.statics.is_written(low, high) {
            return None;
        }
        let index = index_of(scope, state, from.base, limit)?;
        let values = &state.get(index)?.value;
        let split = |(base, bits)| {
            let mut copy = State { splits: state.splits.max(1) * values.count(), ..state.clone() };
            copy.get_mut(index).expect("it is live").value =
                values.meet(&Piece::single(base, bits).into());
            copy
        };
        Some(values.members().map(split).collect())
    }
}

/// The earliest variable with 2 to `limit` values from which alone `node` is worked out.
fn index_of(scope: Scope, state: &State, node: Node, limit: u64) -> Option<Var> {
    match scope.function.kind(node) {
        Kind::Var(var) => {
            let held = state.get(var).filter(|held| held.value.count() > 1)?;
            let earlier = held.definition.and_then(|it| index_of(scope, state, it, limit));
            earlier.or((held.value.count() <= limit).then_some(var))
        }
        kind => kind.operands().find_map(|operand| index_of(scope, state, operand, limit)),
    }
}
