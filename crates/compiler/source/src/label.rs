//! Puts cost labels in a program, so that every choice and every cycle crosses one.
//!
//! ```text
//! void f(void) {     ─►  void f(void) { L0:
//!     if (n) g();            if (n) { L1: g(); } else { L2: }
//! }                      }
//! ```
//!
//! The code from one label to the next then runs either whole or not at all, and has one cost.
//! A call that may halt would break that, so a label follows it.

use cranelift_entity::{EntitySet, PrimaryMap};
use lockstep_diagnostics::Span;

use crate::calls::CallGraph;
use crate::walk::backward_targets;
use crate::{
    Assembly, Block, Call, Callee, FuncId, GotoLabelId, Label, LabelId, LabelKind, Program,
};
use crate::{InterruptSwitches, Note, Role, Stmt, StmtKind};

/// Labels a program that has no labels yet. They are numbered in the order of its text.
pub fn label(program: &mut Program) {
    let calls = CallGraph::of(program);
    let switches = program.interrupt_switches();
    for (id, function) in &mut program.functions {
        let mut labeller = Labeller {
            function: id,
            calls: &calls,
            switches: &switches,
            backward_targets: backward_targets(&function.body),
            labels: &mut program.labels,
            paddings: 0,
        };
        let is_handler = program.handlers.iter().any(|handler| handler.function == id);
        if !matches!(function.role, Role::Assembly { .. }) {
            labeller.block(&mut function.body, LabelKind::Entry, function.span);
            continue;
        }
        let entry = is_handler.then(|| labeller.cost(LabelKind::Entry, function.span));
        if let StmtKind::Call(Call { callee: Callee::Assembly(assembly), .. }) =
            &mut function.body[0].kind
        {
            labeller.branches(assembly);
        }
        function.body.splice(..0, entry);
    }
}

struct Labeller<'a> {
    function: FuncId,
    calls: &'a CallGraph,
    switches: &'a InterruptSwitches,
    backward_targets: EntitySet<GotoLabelId>,
    labels: &'a mut PrimaryMap<LabelId, Label>,
    /// How many padded blocks are around the current statement.
    paddings: u32,
}

impl Labeller<'_> {
    fn block(&mut self, block: &mut Block, kind: LabelKind, span: Span) {
        let unlabelled = std::mem::replace(block, vec![self.cost(kind, span)]);
        for mut stmt in unlabelled {
            let span = stmt.span;
            let mut after = None;
            match &mut stmt.kind {
                StmtKind::If { then, otherwise, .. } => {
                    self.make_room([then, otherwise], span);
                    self.block(then, LabelKind::Then, span);
                    self.block(otherwise, LabelKind::Else, span);
                }
                StmtKind::Loop(body) => self.block(body, LabelKind::Loop, span),
                StmtKind::GotoLabel(goto_label) if self.backward_targets.contains(*goto_label) => {
                    after = Some(self.cost(LabelKind::GotoLabel, span));
                }
                StmtKind::Call(Call { callee: Callee::Assembly(assembly), .. }) => {
                    self.assembly(assembly, span);
                }
                StmtKind::Call(call) if self.calls.call_may_halt(self.function, &call.callee) => {
                    after = Some(self.cost(LabelKind::Resume, span));
                }
                StmtKind::Note(Note::PadBegin(_)) => {
                    self.paddings += 1;
                    after = Some(self.cost(LabelKind::Timed, span));
                }
                StmtKind::Note(Note::Trap(_))
                    if !matches!(block[..], [.., Stmt { kind: StmtKind::Cost(_), .. }]) =>
                {
                    block.push(self.cost(LabelKind::Trap, span));
                }
                StmtKind::Note(Note::PadRest) => block.push(self.cost(LabelKind::Timed, span)),
                StmtKind::Note(Note::PadEnd) => {
                    self.paddings -= 1;
                    after = Some(self.cost(LabelKind::Timed, span));
                }
                StmtKind::Note(Note::Begin(_) | Note::End) => {
                    after = Some(self.cost(LabelKind::Timed, span));
                }
                StmtKind::Assign(place, _) if self.switches.threshold(place).is_some() => {
                    block.push(self.cost(LabelKind::Timed, span));
                    after = Some(self.cost(LabelKind::Timed, span));
                }
                _ => {}
            }
            block.push(stmt);
            block.extend(after);
        }
    }

    /// Gives each arm of a padded branch a place for its padding. The test of a loop needs none.
    fn make_room(&self, arms: [&mut Block; 2], span: Span) {
        let leaves = |arm: &&mut Block| matches!(arm[..], [Stmt { kind: StmtKind::Break, .. }]);
        if self.paddings > 0 && !arms.iter().any(leaves) {
            for arm in arms {
                arm.insert(0, Stmt { kind: StmtKind::Note(Note::PadArm), span });
            }
        }
    }

    /// The machine's registers are recorded at the two labels around a block.
    fn assembly(&mut self, assembly: &mut Assembly, span: Span) {
        if !assembly.needs_boundary() {
            return;
        }
        let start = self.label(LabelKind::Assembly, span);
        self.branches(assembly);
        assembly.boundary = Some([start, self.label(LabelKind::Assembly, span)]);
    }

    fn branches(&mut self, assembly: &mut Assembly) {
        let spans = assembly.code.labels().iter();
        assembly.labels = spans.map(|&span| self.label(LabelKind::Assembly, span)).collect();
    }

    fn label(&mut self, kind: LabelKind, span: Span) -> LabelId {
        self.labels.push(Label { function: self.function, kind, span })
    }

    fn cost(&mut self, kind: LabelKind, span: Span) -> Stmt {
        Stmt { kind: StmtKind::Cost(self.label(kind, span)), span }
    }
}
