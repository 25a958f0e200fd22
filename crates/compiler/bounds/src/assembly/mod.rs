//! The time of assembly. Its instructions are lifted from the image into statements on registers, so
//! that its loops are bounded as those of C are.

mod instructions;
mod lift;

pub use lift::{Lifted, Routine};

use cranelift_entity::EntityRef;
use lockstep_diagnostics::Span;
use lockstep_source::{Assembly, Call, Callee, ExprKind, FuncId, LabelId, StmtKind};

use self::instructions::register_at;
use crate::calls::Outcome;
use crate::code::Code;
use crate::cost::{Cause, Time};
use crate::execute::Analyser;
use crate::masking::Masking;
use crate::state::{Pending, RETURNED, State};
use crate::value::Value;

impl Analyser<'_> {
    /// A block in `function`. `results` has an unknown value for each of its outputs.
    pub(crate) fn run_assembly(
        &mut self,
        function: FuncId,
        assembly: &Assembly,
        arguments: &[Value],
        results: Vec<Value>,
        state: &State,
        span: Span,
    ) -> Outcome {
        if assembly.callees().next().is_some() {
            self.note_stack(function, Some(self.calls.callback_bytes));
        }
        let mut outcome = match assembly.boundary {
            _ if self.input.strays.contains(function) => {
                self.opaque(state, Vec::new(), Time::unbounded(Cause::Assembly(span)))
            }
            Some([start, _]) if self.search.is_none() => {
                let inputs = assembly.code.inputs().iter().map(|&it| register_at(it));
                let known = inputs.zip(arguments).filter_map(|(slot, &value)| Some((slot?, value)));
                self.run_from_label(start, &Vec::from_iter(known), state, span)
            }
            _ => self.opaque(state, Vec::new(), Time::ZERO),
        };
        if let Some(returned) = &mut outcome.returned {
            returned.slots = results;
            self.leave_assembly(function, assembly, returned, span);
        }
        outcome
    }

    /// What the lifted statements leave out: stores to memory, and sleeps.
    fn leave_assembly(
        &mut self,
        function: FuncId,
        assembly: &Assembly,
        state: &mut State,
        span: Span,
    ) {
        let mut written = self.effects.written_by_assembly(assembly);
        for callee in assembly.callees() {
            written.union_with(&self.effects.of_function[callee].writes);
        }
        // A single run would end at the next branch.
        if self.search.is_none() {
            self.forget(state, written.ones());
        }
        let influence = self.influence(assembly);
        if influence.leaves {
            self.write_anything_pointed_to(state, span);
        }
        if influence.may_sleep {
            let sleep = self.wait_at(function, span, &state.masking);
            state.time = self.paths.then(state.time, sleep);
            state.masking.pass(sleep);
        }
    }

    pub(crate) fn run_naked_handler(&mut self, id: FuncId, state: &State) {
        let function = &self.input.program.functions[id];
        let StmtKind::Cost(entry) = function.body[0].kind else {
            unreachable!("a handler starts with a label")
        };
        let mut span = function.span;
        function.walk_assembly(&mut |_, own| span = own);
        let mut outcome = self.run_from_label(entry, &[], state, span);
        self.explain_call(id, None, span, state, &mut outcome);
        if let Some(returned) = &mut outcome.returned {
            function.walk_assembly(&mut |assembly, _| {
                self.leave_assembly(id, assembly, returned, span);
                self.switch_in_assembly(returned, assembly, span, 0);
            });
            self.leave_handler(id, returned.masking.clone());
        }
        self.bounds.functions[id] = outcome.time();
    }

    /// `known` has the values of some registers.
    fn run_from_label(
        &mut self,
        label: LabelId,
        known: &[(usize, Value)],
        caller: &State,
        span: Span,
    ) -> Outcome {
        let Some(&routine) = self.code.starts.get(&label) else {
            return self.opaque(caller, Vec::new(), Time::ZERO);
        };
        let outer = self.assembly_span.replace(span);
        let outcome = self.run_routine(routine, known.iter().copied(), caller);
        self.assembly_span = outer;
        outcome
    }

    fn run_routine(
        &mut self,
        routine: usize,
        known: impl Iterator<Item = (usize, Value)>,
        caller: &State,
    ) -> Outcome {
        let code = &self.code.routines[routine];
        self.work += 12 + code.slots.len() as u64 / 4;
        let mut state = State { slots: code.slots.clone(), ..caller.for_callee() };
        for (slot, value) in known {
            state.slots[slot] = value;
        }
        let mut pending = Pending { states: vec![(0, state)], ..Pending::default() };
        self.pass(code, 0, &mut pending);
        Outcome { returned: pending.take(RETURNED), stopped: pending.stopped }
    }

    /// [`Routine`] says what the callees stand for.
    pub(crate) fn call_from_assembly(
        &mut self,
        code: &Code,
        state: &mut State,
        call: &Call,
        pending: &mut Pending,
    ) -> Option<()> {
        let span = self.assembly_span.expect("a block has led here");
        let unknown = Time::unbounded(Cause::Assembly(span));
        let label = state.masking.label;
        let outcome = match &call.callee {
            Callee::Indirect(number) if let ExprKind::Const(routine) = number.kind => {
                let shared = state.slots.iter().copied().enumerate().take(call.arguments.len());
                self.run_routine(routine as usize, shared, state)
            }
            &Callee::Direct(id) => {
                self.opaque(state, Vec::new(), self.bounds.functions[id].unwrap_or(unknown))
            }
            _ => self.opaque(state, Vec::new(), unknown),
        };
        if let Some(time) = outcome.stopped {
            pending.stop(self.paths.then(state.time, time));
        }
        let returned = outcome.returned?;
        state.time = self.paths.then(state.time, returned.time);
        state.masking = Masking { label, ..returned.masking };
        for slot in call.results.iter().map(|local| local.index()) {
            state.slots[slot] = returned.slots.get(slot).copied().unwrap_or(code.slots[slot]);
        }
        Some(())
    }
}
