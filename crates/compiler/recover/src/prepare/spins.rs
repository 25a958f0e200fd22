//! Puts the load that a spin loop waits on back into the loop.
//!
//! ```text
//! x = load(FLAG); loop { if (x) break }        becomes        loop { x = load(FLAG); if (x) break }
//! ```
//!
//! LLVM takes a module to have one thread, so it hoists even an atomic load. It does that last: an
//! exit whose test was the same in each round of the source has left the loop before.

use cranelift_entity::EntitySet;
use lockstep_source::BinaryOp;

use crate::flow::Flow;
use crate::ir::{Address, Function, Inst, Kind, Node, Op, Var};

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

/// The variables of the body's tests that no round can change. None if it does more than compute.
fn tested_by_spin(function: &Function, body: &[Inst]) -> Option<EntitySet<Var>> {
    let mut assigned = EntitySet::new();
    for inst in body {
        match inst.op {
            Op::Assign(var, _) => _ = assigned.insert(var),
            Op::If(_) | Op::Else | Op::End | Op::Break | Op::Goto(_) | Op::Label(_) => {}
            _ => return None,
        }
    }
    let reads = |node| {
        let mut all = Vec::new();
        function.walk(node, &mut |part| all.extend(function.as_var(part)));
        all
    };
    let (mut tested, mut computed_with) = (Vec::new(), EntitySet::new());
    for (at, inst) in body.iter().enumerate() {
        let leaves = |inst: &Inst| matches!(inst.op, Op::Break | Op::Goto(_));
        let is_exit = matches!(inst.op, Op::If(_)) && body[at..].iter().take(3).any(leaves);
        for part in inst.op.operands().into_iter().flat_map(|it| clauses(function, it)) {
            let variables = reads(part);
            let is_fixed = variables.iter().all(|&var| !assigned.contains(var));
            if is_fixed && (is_exit || assigned.is_empty()) {
                tested.extend(variables);
            } else {
                variables.into_iter().for_each(|var| _ = computed_with.insert(var));
            }
        }
    }
    let mut wanted = EntitySet::new();
    tested
        .into_iter()
        .filter(|&it| !computed_with.contains(it))
        .for_each(|it| _ = wanted.insert(it));
    Some(wanted)
}

/// The parts of a condition that `and` and `or` join.
fn clauses(function: &Function, node: Node) -> Vec<Node> {
    let compares = |it| matches!(function.kind(it), Kind::Compare(..));
    match function.kind(node) {
        Kind::Binary(BinaryOp::And | BinaryOp::Or, left, right)
            if compares(left) || compares(right) =>
        {
            [clauses(function, left), clauses(function, right)].concat()
        }
        _ => vec![node],
    }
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
