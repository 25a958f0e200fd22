//! The places in a program that a fact can be about.

use std::collections::BTreeSet;

use lockstep_assembly::Code;
use lockstep_assembly::operation::{OperationKind, Target};
use lockstep_diagnostics::{SourceMap, Span};
use lockstep_source::{Callee, FuncId, PlaceKind, Program, Space, Stmt, StmtKind, walk_block};

#[derive(Default)]
pub struct Places {
    /// With those of assembly, and the labels that a `goto` goes back to.
    pub loops: BTreeSet<Span>,
    /// The calls, the blocks of assembly, and the writes to registers, which may start a sleep or a stretch
    /// with interrupts off.
    pub others: BTreeSet<Span>,
}

impl Places {
    pub fn of(program: &Program, functions: impl IntoIterator<Item = FuncId>) -> Self {
        let mut places = Self::default();
        for id in functions {
            let mut goto_labels = Vec::new();
            walk_block(&program.functions[id].body, &mut |stmt| match &stmt.kind {
                StmtKind::Loop(_) => _ = places.loops.insert(stmt.span),
                StmtKind::GotoLabel(label) => goto_labels.push((*label, stmt.span)),
                StmtKind::Goto(label) => {
                    places
                        .loops
                        .extend(goto_labels.iter().filter(|it| it.0 == *label).map(|it| it.1));
                }
                StmtKind::Call(call) => {
                    places.others.insert(stmt.span);
                    if let Callee::Assembly(assembly) = &call.callee {
                        places.loops.extend(jumps(Code::of(assembly)));
                    }
                }
                _ => places.others.extend(writes_register(program, stmt).then_some(stmt.span)),
            });
        }
        places
    }

    pub fn all(&self) -> impl Iterator<Item = Span> {
        self.loops.union(&self.others).copied()
    }

    pub fn filtered(mut self, keeps: impl Fn(Span) -> bool) -> Self {
        self.loops.retain(|&span| keeps(span));
        self.others.retain(|&span| keeps(span));
        self
    }

    pub fn on_line_of(self, span: Span, sources: &SourceMap) -> Self {
        let line = |it: Span| (it.file, sources.file(it.file).line_of(it.start));
        self.filtered(|it| line(it) == line(span))
    }
}

fn writes_register(program: &Program, stmt: &Stmt) -> bool {
    let StmtKind::Assign(place, _) = &stmt.kind else { return false };
    let PlaceKind::Global(id) = place.kind else { return false };
    matches!(
        (program.globals[id].space, program.globals[id].address),
        (Some(Space::Sfr | Space::Bit), Some(0x80..))
    )
}

/// The jumps and branches that go back.
pub fn jumps(code: &Code) -> Vec<Span> {
    let (mut passed, mut found) = (BTreeSet::new(), Vec::new());
    for operation in &code.operations {
        passed.insert(operation.place);
        if let OperationKind::Instruction(_, _, Some(Target::Place(place))) = operation.kind
            && passed.contains(&place)
            && !operation.is_call()
        {
            found.push(operation.span);
        }
    }
    found
}
