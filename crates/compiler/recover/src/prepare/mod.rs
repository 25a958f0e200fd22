//! Undoes what LLVM has done to a function: what hides it from analysis, and what assumes one thread.

pub mod frames;
mod moves;
mod pairs;
mod selects;
mod spins;
pub mod traps;
mod webs;

use cranelift_entity::SecondaryMap;

use crate::flow::Flow;
use crate::ir::{Function, Var};

/// Liveness takes a bit for each instruction and variable, so a function with more is left as it is.
const MAX_BITS: usize = 1 << 28;

/// Returns whether the function can be analysed.
pub fn prepare(function: &mut Function, has_handlers: bool) -> bool {
    let flow = Flow::of(function);
    let size = function.code.len();
    if flow.has_backward_goto || size.saturating_mul(size + function.variables.len()) > MAX_BITS {
        return false;
    }
    webs::split(function, &flow);
    selects::merge(function);
    moves::find(function);
    pairs::split(function);
    if has_handlers {
        spins::reload(function);
    }
    true
}

/// How often each variable is read and written.
pub struct Counts {
    pub reads: SecondaryMap<Var, u32>,
    pub writes: SecondaryMap<Var, u32>,
}

impl Counts {
    pub fn of(function: &Function) -> Self {
        let (mut reads, mut writes) = (SecondaryMap::new(), SecondaryMap::new());
        function.parameters.iter().for_each(|&var| writes[var] += 1);
        for inst in &function.code {
            function.walk_uses(&inst.op, &mut |_, var| reads[var] += 1);
            inst.op.results().iter().for_each(|&var| writes[var] += 1);
        }
        Self { reads, writes }
    }
}
