//! Lets the first levels of a recursion use the hardware stack, which is several times as fast as
//! the software stack. A counter sends the deeper levels to copies that use the software stack, so
//! the hardware stack keeps its bound and the recursion keeps its room.
//!
//! ```text
//! f(x) { if (--left == 0) { left = 1; return copy_of_f(x); }  ...  left++; return y; }
//! ```
//!
//! Labels: none exist yet. The test is a branch of the source, so its cost is exact.

use rustc_hash::FxHashMap;

use crate::calls::CallGraph;
use crate::construct::{branch, constant, read, with_constant};
use crate::{BinaryOp, Call, Callee, FuncId, Function, Global, GlobalId, IntType, Local, LocalId};
use crate::{Place, PlaceKind, Program, Role, Stmt, StmtKind, Types, walk_block_mut};

/// A larger function spends too little of its time on calls to be worth a copy.
const MAX_SIZE: usize = 600;

pub fn add_shallow_copies(program: &mut Program) {
    let graph = CallGraph::of(program);
    for group in &graph.components {
        let suits = |&id: &FuncId| {
            let function = &program.functions[id];
            graph.recursive.contains(id)
                && function.role == Role::Ordinary
                && graph.address_taken.binary_search(&id).is_err()
                && function.locals_in_memory(&program.types).is_empty()
                && !function.has_assembly()
        };
        let size: usize = group.iter().map(|&id| program.functions[id].size()).sum();
        if size <= MAX_SIZE && group.iter().all(suits) {
            split(program, group);
        }
    }
}

/// At most `depth` calls of each group are on the hardware stack at once. It is at least 1.
pub fn set_shallow_depth(program: &mut Program, depth: u8) {
    for counter in program.functions.values().filter_map(|function| function.depth_counter) {
        program.globals[counter].bytes = vec![depth];
    }
}

fn split(program: &mut Program, group: &[FuncId]) {
    let first = &program.functions[group[0]];
    let (name, byte) = (format!("{}_levels_left", first.name), program.types.int(IntType::U8));
    let counter = program.globals.push(Global::variable(name, byte, vec![1], first.span));
    let copy = |&id: &FuncId| (id, program.functions.push(program.functions[id].copy(id)));
    let copies: FxHashMap<FuncId, FuncId> = group.iter().map(copy).collect();
    for id in group {
        Function::redirect_calls(&mut program.functions[copies[id]].body, &mut |callee, _| {
            *callee = copies.get(callee).copied().unwrap_or(*callee);
        });
        count_levels(&mut program.types, &mut program.functions[*id], counter, copies[id]);
    }
}

fn count_levels(types: &mut Types, function: &mut Function, counter: GlobalId, deep: FuncId) {
    let byte = types.int(IntType::U8);
    let span = function.span;
    let stmt = |kind| Stmt { kind, span };
    let left = Place { kind: PlaceKind::Global(counter), ty: byte, volatile: false, span };
    let step =
        |op| stmt(StmtKind::Assign(left.clone(), with_constant(types, op, read(left.clone()), 1)));
    walk_block_mut(&mut function.body, &mut |block| {
        for old in std::mem::take(block) {
            block.extend(matches!(old.kind, StmtKind::Return(_)).then(|| step(BinaryOp::Add)));
            block.push(old);
        }
    });

    let temporary = |&ty| Local::temporary(ty, span);
    let results: Vec<_> =
        function.results.iter().map(|ty| function.locals.push(temporary(ty))).collect();
    let value = |&id: &LocalId| {
        read(Place {
            kind: PlaceKind::Local(id),
            ty: function.locals[id].ty,
            volatile: false,
            span,
        })
    };
    let arguments = function.parameters.iter().map(value).collect();
    let returned = results.iter().map(value).collect();
    let go_deep = vec![
        stmt(StmtKind::Assign(left.clone(), constant(1, byte, span))),
        stmt(StmtKind::Call(Call { callee: Callee::Direct(deep), arguments, results })),
        stmt(StmtKind::Return(returned)),
    ];
    function
        .body
        .splice(..0, [step(BinaryOp::Sub), branch(read(left.clone()), Vec::new(), go_deep)]);
    function.depth_counter = Some(counter);
}
