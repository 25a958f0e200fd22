//! A block of assembly inside a compiled function.
//!
//! Such a block counts on SDCC's calling convention: it finds the function's first argument in DPL,
//! DPH, B and A, leaves the result there, and may return with `ret`. Compiled code has its own
//! convention, so the block states what it takes and gives, and always ends at its end.

use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_mcs51::{Mnemonic, sfr};

use crate::evaluate::Lookup;
use crate::flow::{Flow, settle};
use crate::glue::{CONVENTION, Editor, FLAG, carrier};
use crate::layout::Layout;
use crate::operation::{Operation, OperationKind, Target};
use crate::registers::Registers;
use crate::resolve::resolve;
use crate::{Code, Fallible, Parts, Text, fail, refuse};

/// What a function takes and gives in registers.
#[derive(Clone, Copy, Debug)]
pub struct Interface {
    /// At most 8.
    pub argument_bytes: u8,
    pub result: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// At most 8, and none for a function without a result.
    Bytes(u8),
    /// A bit. As an input or an output it is a byte, 0 or 1.
    Carry,
}

pub struct Block {
    /// Its outputs are the result's bytes, if it gives that, and then the flag, if it has one.
    pub code: Code,
    /// For each of the code's inputs, which byte of the argument it is, counted from the lowest.
    pub argument_bytes: Vec<u8>,
    pub gives_result: bool,
    pub ending: Ending,
    pub written: Registers,
    pub warnings: Vec<Diagnostic>,
}

/// What the function must do after a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    GoesOn,
    Returns,
    /// It returns if the last output is not zero.
    ReturnsIfFlagged,
}

impl Outcome {
    pub fn bytes(self) -> u8 {
        match self {
            Self::Bytes(count) => count,
            Self::Carry => 1,
        }
    }

    fn registers(self) -> Registers {
        match self {
            Self::Bytes(count) => Registers::at(CONVENTION.into_iter().take(count.into())),
            Self::Carry => Registers::NONE,
        }
    }

    /// Once earlier assembly has `set` DPL or DPH, the other registers alone are taken for scratch.
    fn is_set_by(self, operation: &Operation, set: Registers) -> bool {
        let is_first = set & Registers::DPTR == Registers::NONE;
        let telling = if is_first { Registers::ALL } else { Registers::DPTR };
        let Some(instruction) = operation.likeness() else { return false };
        let mut written = instruction.writes();
        match self {
            Self::Bytes(0) => false,
            _ if operation.is_call() || operation.is_exit() => true,
            Self::Bytes(_) => written.any(|it| (self.registers() & telling).has(it)),
            Self::Carry => instruction.changes_flags() || written.any(|it| it == sfr::PSW),
        }
    }
}

/// Where a block stands.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    /// They hold what earlier assembly has left, and not the argument.
    pub set: Registers,
    /// They are objects of the program, which have addresses in the function's register bank.
    pub variables: Registers,
    /// A `reti` returns from its function as a `ret` does.
    pub may_end_interrupt: bool,
}

pub fn inline(
    text: &Text,
    span: Span,
    interface: Interface,
    Setting { set, variables, may_end_interrupt }: Setting,
    lookup: &mut Lookup,
) -> Result<Block, Diagnostic> {
    let Parts { mut operations, names, symbols, mut is_rigid, .. } =
        resolve(&Layout::of_block(text)?, span, lookup)?;
    settle(&mut operations, &[0], &[]);
    is_rigid |= operations.iter().any(Operation::is_computed_jump);
    let flow = Flow::of(&operations);
    let (is_exit, falls_through) = exits(&flow, may_end_interrupt)?;
    let ending = match (is_exit.contains(&true), falls_through) {
        (false, _) => Ending::GoesOn,
        (true, false) => Ending::Returns,
        (true, true) => Ending::ReturnsIfFlagged,
    };
    let gives_result =
        operations.iter().any(|operation| interface.result.is_set_by(operation, set));
    let result = if gives_result { interface.result } else { Outcome::Bytes(0) };

    let passed = &CONVENTION[..interface.argument_bytes.into()];
    let live = live_on_entry(&flow, result.registers()).without(set);
    let argument_bytes: Vec<u8> =
        (0..interface.argument_bytes).filter(|&byte| live.has(passed[usize::from(byte)])).collect();
    let inputs: Vec<u8> = argument_bytes.iter().map(|&byte| passed[usize::from(byte)]).collect();
    let is_followed = !operations.iter().any(Operation::is_computed_jump);
    let known = Registers::at(inputs.iter().copied()) | variables;
    let warnings = Vec::from_iter(unset_read(&flow, known).filter(|_| is_followed));
    let written = Registers::written_by(&operations);

    let mut editor = Editor::new(operations.len() as u32, span);
    editor.fetch(&inputs);
    if is_rigid && grows_inside(&operations, &is_exit) {
        call_as_it_is(&mut editor, operations, ending)?;
    } else {
        redirect_exits(&mut editor, operations, &is_exit, ending);
    }
    (editor.symbols, editor.is_rigid) = (symbols, is_rigid);
    let mut outputs = editor.deliver(result);
    outputs.extend((ending == Ending::ReturnsIfFlagged).then_some(FLAG));
    let code = editor.finish(names, inputs.into_iter().map(carrier).collect(), outputs);
    Ok(Block { code, argument_bytes, gives_result, ending, written, warnings })
}

/// Which operations leave the function, and whether control gets to the block's end.
fn exits(flow: &Flow, may_end_interrupt: bool) -> Fallible<(Vec<bool>, bool)> {
    let in_subroutine = flow.reached(flow.subroutines());
    if let (Some(true), Some(end)) = (in_subroutine.last(), flow.operations.last()) {
        return fail(end.span, "control runs off the end of this assembly; is a `ret` missing?");
    }
    // The end is where a computed jump leads only if the block takes its address, or runs into it.
    let mut landings = flow.landings(&[0, flow.operations.len() - 1]);
    landings.retain(|&index| !in_subroutine[index]);
    let reached = flow.reached(landings.into_iter().chain([0]));
    let mut is_exit = Vec::new();
    for (index, operation) in flow.operations.iter().enumerate() {
        if operation.is_branch() && flow.target(index).is_none() {
            return refuse(
                operation.span,
                "a branch out of its block",
                "branch over an `ljmp` instead",
            );
        }
        if reached[index] && in_subroutine[index] {
            let what = "code that its block both calls and runs into";
            return refuse(operation.span, what, "make the function `__naked`");
        }
        if reached[index] && operation.mnemonic() == Some(Mnemonic::Reti) && !may_end_interrupt {
            let reason = "a handler must restore what it has saved; make it `__naked`";
            return refuse(operation.span, "`reti` in a compiled function", reason);
        }
        is_exit.push(reached[index] && operation.is_exit());
    }
    Ok((is_exit, reached[reached.len() - 1]))
}

/// For each operation, the registers that may still hold what they did on entry. `after_call` are
/// those that a call is taken to leave alone.
fn untouched(flow: &Flow, after_call: impl Fn(&Operation) -> Registers) -> Vec<Registers> {
    let mut untouched = vec![Registers::NONE; flow.operations.len()];
    let starts = flow.landings(&[0]).into_iter().chain([0]);
    let mut pending = Vec::from_iter(starts.map(|start| (start, Registers::ALL)));
    while let Some((index, arriving)) = pending.pop() {
        let new = arriving.without(untouched[index]);
        if new == Registers::NONE {
            continue;
        }
        untouched[index] = untouched[index] | new;
        let operation = &flow.operations[index];
        let left = new.without(Registers::written_by(std::slice::from_ref(operation)));
        let onward = if operation.is_call() { left & after_call(operation) } else { left };
        pending.extend(flow.target(index).map(|target| (target, left)));
        pending.extend(flow.next(index).map(|next| (next, onward)));
    }
    untouched
}

/// Code elsewhere may read any register, and the function's caller reads `result`.
pub(crate) fn live_on_entry(flow: &Flow, result: Registers) -> Registers {
    let is_local = |it: &Operation| matches!(it.target(), None | Some(Target::Place(_)));
    let kept = |call: &Operation| if is_local(call) { Registers::ALL } else { Registers::NONE };
    let mut live = Registers::NONE;
    for (operation, untouched) in flow.operations.iter().zip(untouched(flow, kept)) {
        let read = match operation.likeness() {
            _ if !is_local(operation) || operation.leaves() => Registers::ALL,
            Some(instruction) if !operation.is_return() => Registers::read_by(&instruction),
            None if !matches!(operation.kind, OperationKind::Empty) => Registers::NONE,
            _ => result,
        };
        live = live | (read & untouched);
    }
    live
}

/// Code that counts on where SDCC happens to keep a variable would read something else here.
fn unset_read(flow: &Flow, inputs: Registers) -> Option<Diagnostic> {
    let mut states = flow.operations.iter().zip(untouched(flow, |_| Registers::NONE));
    states.find_map(|(operation, untouched)| {
        let instruction = operation.likeness().filter(|it| it.mnemonic != Mnemonic::Push)?;
        let unset = Registers::read_by(&instruction) & untouched & Registers::BANK.without(inputs);
        let message =
            format!("this reads R{}, which its block has not set", unset.addresses().next()?);
        let note = "variables are not in the registers that SDCC would give them";
        Some(Diagnostic::warning("assembly", message).at(operation.span).note(note))
    })
}

/// Whether [`redirect_exits`] would change the distance between two of the block's own bytes.
fn grows_inside(operations: &[Operation], is_exit: &[bool]) -> bool {
    is_exit[..operations.len().saturating_sub(2)].contains(&true)
}

/// Calls the block, so that its returns can stay as they are.
fn call_as_it_is(editor: &mut Editor, operations: Vec<Operation>, ending: Ending) -> Fallible<()> {
    if ending != Ending::Returns {
        let what =
            "a block that counts on the sizes of its instructions, and both returns and runs on";
        return refuse(editor.span, what, "make the function `__naked`");
    }
    let done = editor.new_place();
    editor.transfer(Mnemonic::Acall, Target::Place(0));
    editor.transfer(Mnemonic::Sjmp, Target::Place(done));
    editor.operations.extend(operations);
    editor.mark(done);
    Ok(())
}

/// ```text
/// ret          jump returned            at the end:  mov r2,#0; jump done
/// ljmp _f      lcall _f; jump returned    returned:  mov r2,#1
///                                             done:
/// ```
fn redirect_exits(
    editor: &mut Editor,
    operations: Vec<Operation>,
    is_exit: &[bool],
    ending: Ending,
) {
    let (returned, done) = (editor.new_place(), editor.new_place());
    let last = operations.len().saturating_sub(2);
    for (index, mut operation) in operations.into_iter().enumerate() {
        editor.span = operation.span;
        if is_exit[index] {
            operation.kind = match operation.target() {
                None => OperationKind::Empty,
                function => OperationKind::Instruction(Mnemonic::Lcall, Vec::new(), function),
            };
        }
        editor.operations.push(operation);
        if is_exit[index] && (index != last || ending == Ending::ReturnsIfFlagged) {
            editor.transfer(Mnemonic::Sjmp, Target::Place(returned));
        }
    }
    if ending == Ending::ReturnsIfFlagged {
        editor.text(&format!("mov r{FLAG},#0"));
        editor.transfer(Mnemonic::Sjmp, Target::Place(done));
    }
    editor.mark(returned);
    if ending == Ending::ReturnsIfFlagged {
        editor.text(&format!("mov r{FLAG},#1"));
    }
    editor.mark(done);
}
