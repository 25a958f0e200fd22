//! The copy that control runs in.

use lockstep_mcs51::{Mnemonic, Operand};
use rustc_hash::FxHashSet;

use super::runtime::{self, JUMP, RETURN};
use super::{Instrumenter, reads_beside_itself, running_label};
use crate::operation::{Argument, Operation, OperationKind, Target};
use crate::print::Printer;

impl Instrumenter<'_> {
    pub fn running(&self) -> Vec<String> {
        let operations = &self.code.operations;
        let mut named = FxHashSet::from_iter(self.code.named_places());
        named.extend(self.code.entries.iter().map(|entry| entry.place));
        named.extend(self.code.pieces().map(|(start, ..)| start));
        // A subroutine that reads the bytes after its call returns to an address in the layout.
        let translated_returns = self.flow.reached(self.readers.iter().copied());
        let leave = |piece: Option<u32>| {
            piece.and_then(self.surroundings.after_piece).map(|next| format!("ljmp {next}"))
        };
        let (mut lines, mut piece) = (Vec::new(), None);
        for (index, operation) in operations.iter().enumerate() {
            if let OperationKind::Start(_) = operation.kind {
                lines.extend(leave(piece.replace(operation.place)));
            }
            if named.contains(&operation.place) || self.is_translated(index) {
                lines.push(format!("{}:", self.running_label(index)));
            }
            lines.extend(self.probe(operation.labels.entry.or(operation.labels.landing)));
            if translated_returns[index] && operation.mnemonic() == Some(Mnemonic::Ret) {
                lines.push(format!("ljmp {RETURN}"));
            } else {
                lines.extend(self.operation(index, operation));
            }
            lines.extend(self.probe(operation.labels.next));
        }
        lines.extend(leave(piece));
        lines
    }

    fn probe(&self, label: Option<usize>) -> Option<String> {
        let routine = self.surroundings.probes[label?].as_ref()?;
        Some(format!("lcall {routine}"))
    }

    fn operation(&self, index: usize, operation: &Operation) -> Vec<String> {
        let printer = Printer { spell: &|base| self.spell(base) };
        let (mnemonic, arguments, target) = match &operation.kind {
            OperationKind::Instruction(mnemonic, arguments, target) => {
                (*mnemonic, arguments, *target)
            }
            OperationKind::Data(_) | OperationKind::Skip(_) => return Vec::new(),
            other => return printer.bytes(other),
        };
        let own = self.running_label(index);
        let to = match target {
            None if reads_beside_itself(operation) => return self.read_from_layout(index),
            None => return self.protecting(index, printer.instruction(mnemonic, arguments, None)),
            Some(Target::Pointer | Target::Stacked) => {
                return vec![printer.instruction(mnemonic, arguments, target)];
            }
            Some(Target::Computed { is_return: true }) => RETURN.to_owned(),
            Some(Target::Computed { is_return: false }) => JUMP.to_owned(),
            Some(target) => self.destination(target),
        };
        if self.data_calls.contains(&index) {
            let mut lines = self.push_layout_address(index + 1);
            lines.extend([format!("ljmp {to}"), format!("{own}_next:")]);
            return lines;
        }
        if operation.is_call() {
            return vec![format!("lcall {to}")];
        }
        let mut lines = Vec::from_iter(self.probe(operation.labels.taken));
        lines.push(format!("ljmp {to}"));
        if operation.is_branch() {
            let branch = printer.with_target(mnemonic, arguments, Some(format!("{own}_taken")));
            lines.splice(..0, [branch, format!("sjmp {own}_next"), format!("{own}_taken:")]);
            lines.push(format!("{own}_next:"));
        }
        lines
    }

    /// Where a jump or a call with a fixed target goes.
    pub fn destination(&self, target: Target) -> String {
        match target {
            Target::Place(place) => running_label(self.surroundings.prefix, place),
            Target::Name(name) => self.surroundings.names[name].target.clone(),
            _ => Printer { spell: &|base| self.spell(base) }.target(target),
        }
    }

    /// In place of `movc a,@a+pc`.
    fn read_from_layout(&self, index: usize) -> Vec<String> {
        let point = format!("mov dptr,#({}+1)", self.layout_label(index));
        let lines = ["push dpl", "push dph", &point, "movc a,@a+dptr", "pop dph", "pop dpl"];
        lines.map(str::to_owned).to_vec()
    }

    /// It changes no register, and keeps SP above all that it needs, as an interrupt may come.
    fn push_layout_address(&self, index: usize) -> Vec<String> {
        let address = self.layout_label(index);
        let text = format!(
            "inc sp; inc sp; push acc; mov a,r0; mov r0,sp; dec r0; mov @r0,#>{address}; \
             dec r0; mov @r0,#<{address}; mov r0,a; pop acc"
        );
        runtime::lines(&text)
    }

    /// The instruction, which is skipped if it would store to the protected bytes.
    fn protecting(&self, index: usize, instruction: String) -> Vec<String> {
        let operation = &self.code.operations[index];
        let (Some(protected), Some(Mnemonic::Mov), [Argument::Fixed(Operand::AtR(register)), _]) =
            (self.surroundings.protected, operation.mnemonic(), operation.arguments())
        else {
            return vec![instruction];
        };
        let own = self.running_label(index);
        let text = format!(
            "push psw; push acc; mov a,r{register}; clr c; subb a,#{protected}; add a,#0xfc; \
             pop acc; jc {own}_store; pop psw; sjmp {own}_next; {own}_store:; pop psw; \
             {instruction}; {own}_next:"
        );
        runtime::lines(&text)
    }
}
