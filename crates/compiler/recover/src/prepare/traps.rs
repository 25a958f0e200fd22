//! Replaces each call of a function that can only trap by the trap.
//!
//! ```text
//! panic_bounds_check(index, length, &location)        becomes        trap "index out of bounds"
//! ```
//!
//! The formatting that Rust prepares for a panic's message is then dead, and the trap has the
//! caller's place.

use cranelift_entity::SecondaryMap;
use lockstep_source::{Cause, FuncId};

use crate::flow::Flow;
use crate::input::Input;
use crate::ir::{Function, Node, Op};
use crate::roots::Root;

/// How the names of Rust's and Zig's own functions start.
const LIBRARIES: [&str; 4] = ["core::", "__rustc::", "rust_begin_unwind", "builtin."];
/// Zig's default handlers format a message that nothing shows.
const ZIG_PANICS: &str = "debug.FullPanic((function 'defaultPanic')).";
/// A part of the path of each function that starts a panic, with the first match counting.
const PANICS: [(&str, Cause); 15] = [
    ("outOfBounds", Cause::Index),
    ("integerOverflow", Cause::Overflow),
    ("divideByZero", Cause::DivisionByZero),
    ("panic_bounds_check", Cause::Index),
    ("core::slice::", Cause::Index),
    ("core::str::slice_error", Cause::Index),
    ("_by_zero", Cause::DivisionByZero),
    ("_overflow", Cause::Overflow),
    ("unwrap_failed", Cause::Unwrap),
    ("expect_failed", Cause::Unwrap),
    ("assert_failed", Cause::Assertion),
    ("core::panicking::", Cause::Panic),
    ("core::cell::panic_", Cause::Panic),
    ("rust_begin_unwind", Cause::Panic),
    ("builtin.default_panic", Cause::Panic),
];

pub fn find(
    functions: &mut SecondaryMap<FuncId, Function>,
    input: &Input,
    roots: &[Root],
    bottom_up: &[FuncId],
) {
    let mut causes: SecondaryMap<FuncId, Option<Cause>> = SecondaryMap::new();
    let program = &input.program;
    for &id in bottom_up {
        let is_root = roots.iter().any(|root| root.function == id);
        for inst in functions[id].code.iter_mut().filter(|_| !is_root) {
            if let Some(cause) = inst.op.callee().and_then(|callee| causes[callee]) {
                inst.op = Op::Trap(cause);
            }
        }
        trap_at_branches(&mut functions[id]);
        causes[id] = only_traps(&functions[id], &program.functions[id].name, input);
    }
}

/// LLVM lets several tests share one trap, which then has no place in the source.
fn trap_at_branches(function: &mut Function) {
    let flow = Flow::of(function);
    for at in 0..function.code.len() {
        if let Op::Goto(_) = function.code[at].op {
            let mut ops = function.code[flow.partner[at]..].iter().map(|inst| &inst.op);
            if let Some(&Op::Trap(cause)) = ops.find(|op| !matches!(op, Op::Label(_))) {
                function.code[at].op = Op::Trap(cause);
            }
        }
    }
}

fn only_traps(function: &Function, name: &str, input: &Input) -> Option<Cause> {
    if let Some(kind) = name.strip_prefix(ZIG_PANICS) {
        return Some(cause_named(kind).unwrap_or(Cause::Panic));
    }
    let is_library = LIBRARIES.iter().any(|start| name.starts_with(start));
    let named = cause_named(name).filter(|_| is_library);
    let (mut found, mut has_choice) = (None, false);
    for inst in &function.code {
        match inst.op {
            Op::Trap(cause) => found = found.or(Some(cause)),
            // A panic handler that only spins is better off with interrupts disabled too.
            Op::Loop | Op::Again if named.is_some() => {}
            Op::If(_) | Op::Else | Op::End | Op::Label(_) | Op::Goto(_) => has_choice = true,
            Op::Assign(..) | Op::Load(..) | Op::Copy { .. } | Op::Fill { .. } => {}
            Op::Store(to, _) if is_in_frame(function, to.base) => {}
            Op::Write { to, .. } if Some(to) == input.memory.stack_pointer() => {}
            _ => return None,
        }
    }
    // A function of the user's with several traps keeps their places.
    let is_plain = !has_choice || found == Some(Cause::Panic);
    named.or(found.filter(|_| is_plain && !function.is_chooser))
}

fn cause_named(name: &str) -> Option<Cause> {
    PANICS.iter().find(|(part, _)| name.contains(part)).map(|&(_, cause)| cause)
}

/// A store to a constant address may be meant for a device, or for a debugger.
fn is_in_frame(function: &Function, base: Node) -> bool {
    function.as_const(base).is_none()
}
