//! Chooses the calls to inline, and gives each of them its own copy of the callee.
//!
//! ```text
//! twice(1) + twice(2)    ─►  twice(1) + copy_of_twice(2)  /* both marked as inlined */
//! ```
//!
//! The call stays a call in the source tree; the callee is only marked, and its code is spliced in
//! when the tree becomes a graph. Each copy may then be optimised to a different cost.
//!
//! A function with a delay loop or assembly stays out of line, since its callers may count on the
//! time of the call. But SDCC always inlines what is declared `inline`, and a timed access may count
//! on that. So a small one that touches hardware is inlined at every level.
//!
//! No code leaves its section unless it is declared `inline`, since the program may need it there.
//!
//! Labels: none exist yet. A copy's labels are the pairs of a source edge and this call site.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Level;
use crate::calls::CallGraph;
use crate::linking::Banking;
use crate::{
    Author, Call, Callee, ExprKind, FuncId, Function, Place, PlaceKind, Program, Stmt, StmtKind,
    walk_block,
};

/// A body of at most this many nodes is no larger than the code to call it.
const TINY: usize = 4;
/// Up to this size, a call takes a good part of the time.
const SMALL: usize = 14;
/// Likewise for a function that a loop calls, where speed counts.
const SMALL_IN_LOOP: usize = 24;
/// Likewise for a formula whose few calls each pass a constant, which folds much of the copy away.
const SMALL_WITH_CONSTANT: usize = 40;
const FEW_CALLS: usize = 4;
/// With a single call nothing is copied, but a huge function is slow to compile and hard to read.
const CALLED_ONCE: usize = 400;
/// For a function that is declared `inline` and touches hardware.
const DECLARED: usize = 80;
/// A function that writes it counts on its return address.
const STACK_POINTER: u8 = 0x81;
/// A caller stops growing here.
const FULL: usize = 4000;

pub fn inline_calls(program: &mut Program, level: Level) {
    let graph = CallGraph::of(program);
    let level = if level.saves_bytes_in(program) { Level::Size } else { level };
    let chosen = choose(program, &graph, level);
    let originals = program.functions.clone();
    let mut in_use = EntitySet::new();
    in_use.extend(graph.address_taken.iter().copied());
    let stays = |&id: &FuncId| !chosen.contains(id) || in_use.contains(id);
    let mut pending: Vec<FuncId> = originals.keys().filter(stays).collect();
    while let Some(caller) = pending.pop() {
        let mut body = std::mem::take(&mut program.functions[caller].body);
        Function::redirect_calls(&mut body, &mut |callee, _| {
            if chosen.contains(*callee) {
                if !in_use.insert(*callee) {
                    *callee = program.functions.push(originals[*callee].copy(*callee));
                }
                program.functions[*callee].inlined = true;
                pending.push(*callee);
            }
        });
        program.functions[caller].body = body;
    }
}

/// The functions to inline at every direct call.
fn choose(program: &Program, graph: &CallGraph, level: Level) -> EntitySet<FuncId> {
    let small = if level == Level::Size { TINY } else { SMALL };
    let mut callers: SecondaryMap<FuncId, Vec<FuncId>> = SecondaryMap::new();
    let mut sizes: SecondaryMap<FuncId, usize> = SecondaryMap::new();
    let mut called_in_loops = EntitySet::new();
    let mut only_variables = EntitySet::new();
    for (id, function) in &program.functions {
        sizes[id] = function.size();
        note_calls_in_loops(&function.body, &mut called_in_loops);
        walk_block(&function.body, &mut |stmt| {
            if let StmtKind::Call(call) = &stmt.kind
                && let Callee::Direct(callee) = call.callee
            {
                callers[callee].push(id);
                if !call.arguments.iter().any(|it| matches!(it.kind, ExprKind::Const(_))) {
                    only_variables.insert(callee);
                }
            }
        });
    }

    let mut chosen = EntitySet::new();
    for &id in graph.components.iter().flatten() {
        let mut stays = graph.recursive.contains(id) || callers[id].contains(&program.entry);
        let function = &program.functions[id];
        stays |= function.budgets().next().is_some();
        stays |= function.banking == Banking::Far;
        stays |= !function.is_declared_inline
            && callers[id].iter().any(|&it| program.functions[it].section != function.section);
        let mut is_timed = function.has_delay_loop();
        function.walk_assembly(&mut |assembly, _| {
            is_timed |= assembly.author == Author::Program;
            stays |= assembly.code.writes_register(STACK_POINTER);
        });
        let is_promised = function.is_declared_inline
            && sizes[id] <= DECLARED
            && (is_timed || has_volatile_access(function))
            && !has_entangled_assembly(function);
        let only_caller = match callers[id][..] {
            [caller] if graph.address_taken.binary_search(&id).is_err() => Some(caller),
            _ => None,
        };
        let worthwhile = match only_caller {
            Some(caller) => sizes[id] <= CALLED_ONCE && sizes[caller] <= FULL,
            None if level == Level::Speed
                && !only_variables.contains(id)
                && is_pure(function)
                && callers[id].len() <= FEW_CALLS =>
            {
                sizes[id] <= SMALL_WITH_CONSTANT && !callers[id].is_empty()
            }
            None if level == Level::Speed && called_in_loops.contains(id) => {
                sizes[id] <= SMALL_IN_LOOP
            }
            None => sizes[id] <= small && !callers[id].is_empty(),
        };
        let pays = worthwhile && !is_timed && level != Level::None;
        if (pays || (is_promised && !callers[id].is_empty())) && !stays {
            chosen.insert(id);
            for &caller in &callers[id] {
                sizes[caller] += sizes[id];
            }
        }
    }
    chosen
}

/// Whether it only works its results out from its locals.
fn is_pure(function: &Function) -> bool {
    let is_local = |place: &Place| matches!(place.kind, PlaceKind::Local(_));
    let mut is_pure = true;
    walk_block(&function.body, &mut |stmt| {
        is_pure &= match &stmt.kind {
            StmtKind::Assign(place, _) => is_local(place),
            kind => !matches!(kind, StmtKind::Call(_) | StmtKind::Loop(_)),
        };
        stmt.walk_exprs(&mut |it| {
            is_pure &= !matches!(&it.kind, ExprKind::Read(from) if !is_local(from))
        });
    });
    is_pure
}

fn note_calls_in_loops(block: &[Stmt], callees: &mut EntitySet<FuncId>) {
    for stmt in block {
        match &stmt.kind {
            StmtKind::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|arm| note_calls_in_loops(arm, callees))
            }
            StmtKind::Loop(body) => walk_block(body, &mut |stmt| {
                if let StmtKind::Call(Call { callee: Callee::Direct(callee), .. }) = stmt.kind {
                    callees.insert(callee);
                }
            }),
            _ => {}
        }
    }
}

fn has_volatile_access(function: &Function) -> bool {
    let mut found = false;
    walk_block(&function.body, &mut |stmt| {
        found |= matches!(&stmt.kind, StmtKind::Assign(place, _) if place.volatile);
        stmt.walk_exprs(&mut |it| found |= matches!(&it.kind, ExprKind::Read(it) if it.volatile));
    });
    found
}

/// Such assembly may count on being in a function of its own, with a return address on the stack.
fn has_entangled_assembly(function: &Function) -> bool {
    let mut found = false;
    function.walk_assembly(&mut |assembly, _| {
        found |= assembly.author == Author::Program && !assembly.takes_constant_time();
    });
    found
}
