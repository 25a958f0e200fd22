//! What the execution needs to know of each function's text.

use cranelift_entity::{EntityRef, SecondaryMap};
use fixedbitset::FixedBitSet;
use lockstep_source::{BinaryOp, FuncId};

use crate::Prepared;
use crate::flow::Flow;
use crate::ir::{Function, Kind, Node, Op, Var};

#[derive(Default)]
pub struct Shape {
    pub flow: Flow,
    pub live: Vec<FixedBitSet>,
    /// The variables from which addresses are worked out. States that differ in them stay apart.
    pub addressing: FixedBitSet,
    /// Likewise for the results.
    pub addressing_results: FixedBitSet,
    /// For each variable, those that some assignment works out from it.
    pub dependents: SecondaryMap<Var, Vec<Var>>,
}

pub fn of(prepared: &Prepared) -> Vec<Shape> {
    let functions = &prepared.functions;
    let mut shapes =
        Vec::from_iter(prepared.input.program.functions.keys().map(|id| shape(&functions[id])));
    let count = |shapes: &[Shape]| -> usize {
        shapes
            .iter()
            .map(|it| it.addressing.count_ones(..) + it.addressing_results.count_ones(..))
            .sum()
    };
    loop {
        let before = count(&shapes);
        for &id in &prepared.bottom_up {
            spread(id, functions, &mut shapes);
        }
        if count(&shapes) == before {
            return shapes;
        }
    }
}

fn shape(function: &Function) -> Shape {
    let flow = Flow::of(function);
    let mut dependents: SecondaryMap<Var, Vec<Var>> = SecondaryMap::new();
    for inst in &function.code {
        if let Op::Assign(to, _) = inst.op {
            function.walk_uses(&inst.op, &mut |_, var| dependents[var].push(to));
        }
    }
    Shape {
        live: flow.liveness(function),
        flow,
        addressing: FixedBitSet::with_capacity(function.variables.len()),
        addressing_results: FixedBitSet::with_capacity(function.results.len()),
        dependents,
    }
}

fn spread(id: FuncId, functions: &SecondaryMap<FuncId, Function>, shapes: &mut [Shape]) {
    let function = &functions[id];
    for inst in function.code.iter().rev() {
        let own = &shapes[id.index()];
        let nodes: Vec<Node> = match &inst.op {
            &Op::Assign(var, value) if own.addressing[var.index()] => vec![value],
            Op::Load(_, address) | Op::Store(address, _) => vec![address.base],
            Op::Copy { to, from, count } => vec![to.base, from.base, *count],
            Op::Fill { to, count, .. } => vec![to.base, *count],
            &Op::If(condition) if function.is_chooser => {
                let mut reads = Vec::new();
                function.walk(condition, &mut |node| reads.push(node));
                reads
            }
            Op::Return(values) => own.addressing_results.ones().map(|at| values[at]).collect(),
            Op::Call { arguments, results, .. } if let Some(callee) = inst.op.callee() => {
                let wanted: Vec<_> =
                    (0..results.len()).filter(|&at| own.addressing[results[at].index()]).collect();
                let theirs = &mut shapes[callee.index()];
                theirs.addressing_results.extend(wanted);
                let passed = arguments.iter().zip(&functions[callee].parameters);
                passed
                    .filter(|(_, it)| theirs.addressing[it.index()])
                    .map(|(&node, _)| node)
                    .collect()
            }
            _ => continue,
        };
        nodes.into_iter().for_each(|node| mark(function, node, &mut shapes[id.index()].addressing));
    }
}

/// It stops at the operations that bound their result anyway.
fn mark(function: &Function, node: Node, addressing: &mut FixedBitSet) {
    match function.kind(node) {
        Kind::Var(var) => addressing.insert(var.index()),
        Kind::Binary(BinaryOp::And, value, mask)
            if matches!(function.as_const(mask), Some(0xff | 0xffff)) =>
        {
            mark(function, value, addressing);
        }
        kind @ (Kind::Cast(_)
        | Kind::Binary(
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl | BinaryOp::Or,
            ..,
        )) => {
            kind.operands().for_each(|operand| mark(function, operand, addressing));
        }
        _ => {}
    }
}
