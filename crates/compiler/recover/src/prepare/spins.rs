//! Puts the load that a spin loop waits on back into the loop.
//!
//! ```text
//! x = load(FLAG); loop { if (x) break }        becomes        loop { x = load(FLAG); if (x) break }
//! ```
//!
//! LLVM takes a module to have one thread, so it hoists even an atomic load. A loop that changes
//! nothing runs once or forever, so no program can count on the value staying the same.

use cranelift_entity::EntitySet;

use crate::flow::Flow;
use crate::ir::{Address, Function, Inst, Op, Var};

pub fn reload(function: &mut Function) {
    let flow = Flow::of(function);
    for at in (0..function.code.len()).rev() {
        // Later insertions have moved the ends of the loops around them, but those are no spins.
        if matches!(function.code[at].op, Op::Loop)
            && let Some(tested) = tested_by_spin(function, &function.code[at + 1..flow.partner[at]])
        {
            let repeated = inputs(function, at, tested);
            function.code.splice(at + 1..at + 1, repeated);
        }
    }
}

/// The variables that the body tests, if it does nothing else.
fn tested_by_spin(function: &Function, body: &[Inst]) -> Option<EntitySet<Var>> {
    let mut tested = EntitySet::new();
    for inst in body {
        match inst.op {
            Op::If(_) => function.walk_uses(&inst.op, &mut |_, var| _ = tested.insert(var)),
            Op::Else | Op::End | Op::Break | Op::Goto(_) | Op::Label(_) => {}
            _ => return None,
        }
    }
    Some(tested)
}

/// Copies of the instructions just before `end` that work the `wanted` variables out.
fn inputs(function: &mut Function, end: usize, mut wanted: EntitySet<Var>) -> Vec<Inst> {
    let (mut chosen, mut overwritten) = (Vec::new(), EntitySet::new());
    for inst in function.code[..end].iter().rev() {
        let (Op::Assign(var, _) | Op::Load(var, _)) = inst.op else { break };
        overwritten.insert(var);
        if wanted.contains(var) {
            let mut is_stale = false;
            function.walk_uses(&inst.op, &mut |_, read| {
                is_stale |= overwritten.contains(read);
                wanted.insert(read);
            });
            if is_stale {
                return Vec::new();
            }
            chosen.push(inst.clone());
        }
    }
    let copy = |Inst { op, span }| {
        let op = match op {
            Op::Assign(var, value) => Op::Assign(var, function.duplicate(value)),
            Op::Load(var, from) => {
                Op::Load(var, Address { base: function.duplicate(from.base), ..from })
            }
            _ => unreachable!("only those are chosen"),
        };
        Inst { op, span }
    };
    chosen.into_iter().rev().map(copy).collect()
}
