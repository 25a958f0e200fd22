//! Enters each critical section with one `JBC`, in a program whose handlers switch interrupts.
//!
//! ```text
//! saved = EA; EA = 0        becomes        if (EA) { EA = 0; saved = 1; } else saved = 0;
//! ```
//!
//! A handler that cleared EA between the read and the write would be undone at the section's end.
//! In other programs nothing can change EA there, and the plain form is quicker.
//!
//! Labels: none exist yet.

use crate::calls::CallGraph;
use crate::construct::{branch, constant};
use crate::{ExprKind, Function, InterruptSwitches, Place, PlaceKind, Program, Stmt};
use crate::{StmtKind, walk_block, walk_block_mut};

const IE: u8 = 0xa8;

pub fn enter_sections_at_once(program: &mut Program) {
    let switches = program.interrupt_switches();
    if program.handlers.is_empty() || switches.is_empty() {
        return;
    }
    let calls = CallGraph::of(program);
    let reached = program.handlers.iter().map(|it| calls.reached(it.function, |_| true));
    let mut in_handlers = reached.flat_map(|functions| Vec::from_iter(functions.iter()));
    if !in_handlers.any(|id| switches_interrupts(&program.functions[id], &switches)) {
        return;
    }
    for function in program.functions.values_mut() {
        let mut body = std::mem::take(&mut function.body);
        walk_block_mut(&mut body, &mut |block| {
            for stmt in std::mem::take(block) {
                let save = block.pop_if(|last| is_entry(last, &stmt, function, &switches));
                block.push(match save {
                    Some(save) => test_and_clear(save, stmt),
                    None => stmt,
                });
            }
        });
        function.body = body;
    }
}

/// Whether the two statements open a critical section.
fn is_entry(save: &Stmt, clear: &Stmt, function: &Function, switches: &InterruptSwitches) -> bool {
    let (StmtKind::Assign(saved, old), StmtKind::Assign(switch, new)) = (&save.kind, &clear.kind)
    else {
        return false;
    };
    let is_ea = |place: &Place| switches.threshold(place) == Some(1);
    matches!(saved.kind, PlaceKind::Local(id) if function.locals[id].name.is_empty())
        && matches!(&old.kind, ExprKind::Read(read) if is_ea(read))
        && is_ea(switch)
        && matches!(new.kind, ExprKind::Const(0))
}

/// Whether it writes EA or IE, other than to open a section, to restore a saved value or to halt.
fn switches_interrupts(function: &Function, switches: &InterruptSwitches) -> bool {
    let (mut found, mut previous, mut is_suspect) = (false, None, false);
    walk_block(&function.body, &mut |stmt| {
        found |= std::mem::take(&mut is_suspect) && !matches!(stmt.kind, StmtKind::Halt(_));
        if let StmtKind::Assign(place, value) = &stmt.kind
            && switches.threshold(place).is_some()
        {
            let restores =
                matches!(&value.kind, ExprKind::Read(it) if matches!(it.kind, PlaceKind::Local(_)));
            let opens = previous.is_some_and(|save| is_entry(save, stmt, function, switches));
            is_suspect = !restores && !opens;
        }
        previous = Some(stmt);
    });
    function.walk_assembly(&mut |assembly, _| found |= assembly.code.writes_register(IE));
    found || is_suspect
}

fn test_and_clear(save: Stmt, clear: Stmt) -> Stmt {
    let StmtKind::Assign(saved, enabled) = save.kind else { unreachable!("it opens a section") };
    let set = |bits| {
        let value = constant(bits, saved.ty, save.span);
        Stmt { kind: StmtKind::Assign(saved.clone(), value), span: save.span }
    };
    branch(enabled, vec![clear, set(1)], vec![set(0)])
}
