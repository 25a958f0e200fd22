//! Calls through pointers. Every function that the pointer may lead to is followed, and if it may
//! lead anywhere else, as null does, there is no bound.

use lockstep_diagnostics::Span;
use lockstep_mid::memory::Targets;
use lockstep_source::{Call, Expr, FuncId, Place};

use crate::Input;
use crate::calls::Outcome;
use crate::code::Code;
use crate::cost::{Cause, Time};
use crate::execute::Analyser;
use crate::nulls::leads_to_code;
use crate::state::{Pending, RETURNED, State};
use crate::value::Value;

/// A pointer that is about to be called.
pub struct CodePointer {
    /// The functions that it may lead to.
    functions: Vec<FuncId>,
    /// It may lead to a function of any type.
    is_untyped: bool,
    may_lead_elsewhere: bool,
}

impl Analyser<'_> {
    /// Narrows the pointer that a read of memory gives to what the program can have put there.
    pub(crate) fn narrowed_code_pointer(
        &self,
        code: &Code,
        read: &Expr,
        place: &Place,
        pointer: Value,
    ) -> Value {
        if pointer.extent == 0 {
            return pointer;
        }
        let Input { program, pointers, .. } = *self.input;
        let Some((lowest, highest)) = self.ends(&pointers.targets(program, code.id, read)) else {
            return pointer;
        };
        let objects = pointers.widened(pointers.objects_at(program, code.id, place));
        let is_tested = code.guarded_reads.contains(&std::ptr::from_ref(place))
            && (!place.volatile || self.nulls.stored.is_disjoint(&objects));
        let lowest = if is_tested || self.nulls.held.is_disjoint(&objects) { lowest } else { 0 };
        pointer
            .within(Value::new(lowest, (highest - lowest).into(), 1, 2).range())
            .unwrap_or(pointer)
    }

    /// The lowest and the highest address of the functions. None if there may be other targets.
    fn ends(&self, targets: &Targets) -> Option<(u64, u64)> {
        let functions = self.input.pointers.callees(targets).filter(|_| !targets.fixed_code)?;
        let addresses = functions.map(|id| self.objects.address_of(self.input, id));
        addresses.map(|it| (it, it)).reduce(|(low, high), (it, _)| (low.min(it), high.max(it)))
    }

    pub(crate) fn code_pointer(
        &mut self,
        code: &Code,
        state: &State,
        expr: &Expr,
    ) -> Option<CodePointer> {
        let Input { program, pointers, calls, .. } = *self.input;
        let pointer = self.value(code, state, expr)?;
        let targets = pointers.targets(program, code.id, expr);
        let mut functions: Vec<_> = match pointers.callees(&targets) {
            Some(known) => known.collect(),
            None => calls.pointed_to(code.id).to_vec(),
        };
        self.work += functions.len() as u64 / 4;
        functions.retain(|&id| pointer.contains(self.objects.address_of(self.input, id)));
        // Only null and a pointer that was never set lie outside the range of the functions.
        let is_inside = |(_, highest)| pointer.low > 0 && pointer.low + pointer.extent <= highest;
        let is_exact = pointer.extent == 0;
        Some(CodePointer {
            is_untyped: is_exact || targets.wild || self.may_be_miscast,
            may_lead_elsewhere: if is_exact {
                functions.is_empty()
            } else {
                !self.ends(&targets).is_some_and(is_inside)
            },
            functions,
        })
    }

    /// `results` has an unknown value for each result that the call takes.
    pub(crate) fn call_through(
        &mut self,
        pointer: &CodePointer,
        arguments: &[Value],
        results: &[Value],
        state: &State,
        span: Span,
    ) -> Outcome {
        let mut outcomes = Vec::new();
        for &id in &pointer.functions {
            outcomes.extend(self.call_target(id, pointer, arguments, results, state));
        }
        if outcomes.is_empty() || pointer.may_lead_elsewhere {
            outcomes.push(self.call_outside(results.to_vec(), state, span));
        }
        let mut all = Pending::default();
        for Outcome { returned, stopped } in outcomes {
            let states = Vec::from_iter(returned.map(|state| (RETURNED, state)));
            all.absorb(Pending { states, stopped, keeps_paths_apart: false }, &mut self.work);
        }
        Outcome { returned: all.take(RETURNED), stopped: all.stopped }
    }

    /// None if no pointer of the call's type can lead to the function.
    fn call_target(
        &mut self,
        id: FuncId,
        pointer: &CodePointer,
        arguments: &[Value],
        results: &[Value],
        state: &State,
    ) -> Option<Outcome> {
        let function = &self.input.program.functions[id];
        let slots = &self.code.functions[id].slots;
        let unknown =
            Vec::from_iter(function.parameters.iter().map(|it| slots[it.as_u32() as usize]));
        let widths = |values: &[Value]| Vec::from_iter(values.iter().map(|it| it.width));
        let takes_arguments = widths(&unknown) == widths(arguments);
        let returned = function.results.iter().map(|&ty| self.int(ty).bytes);
        let gives_results = results.is_empty() || returned.eq(widths(results));
        if !(pointer.is_untyped || (takes_arguments && gives_results)) {
            return None;
        }
        // A function of another type finds whatever its registers hold.
        let arguments = if takes_arguments { arguments.to_vec() } else { unknown };
        let mut outcome = self.invoke(id, arguments, state);
        if let Some(state) =
            outcome.returned.as_mut().filter(|_| !gives_results || results.is_empty())
        {
            state.slots = results.to_vec();
        }
        Some(outcome)
    }

    pub(crate) fn call_outside(
        &mut self,
        results: Vec<Value>,
        state: &State,
        span: Span,
    ) -> Outcome {
        let mut state = state.for_callee();
        self.write_anything_pointed_to(&mut state, span);
        self.opaque(&state, results, Time::unbounded(Cause::UnknownCallee(span)))
    }

    /// Code outside the program may write to whatever a pointer can lead it to.
    pub(crate) fn write_anything_pointed_to(&mut self, state: &mut State, call: Span) {
        let reached = &self.objects.pointed_to;
        self.refuted.strays.entry(call).or_default().union_with(reached);
        self.forget(state, reached.ones());
    }

    /// Where a pointer is tested for each function that it could be, `call` follows the last test.
    /// Gives whether a run can come to it.
    pub(crate) fn may_be_no_function(&mut self, code: &Code, state: &State, call: &Call) -> bool {
        let types = &self.input.program.types;
        let mut pointer = None;
        if let Some(address_byte) = call.arguments.last() {
            address_byte
                .walk(&mut |it| pointer = pointer.or(leads_to_code(types, it.ty).then_some(it)));
        }
        pointer
            .and_then(|it| self.code_pointer(code, state, it))
            .is_none_or(|it| it.may_lead_elsewhere)
    }
}
