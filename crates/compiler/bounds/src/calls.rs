//! Calls. Each is followed with its arguments and its memory. A recursion that does not end that
//! way, and any call once time is short, is summed up for unknown memory, once for its arguments.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::Span;
use lockstep_source::{Call, Callee, External, FuncId, LocalId, Role};
use rustc_hash::FxHashMap;

use crate::SoftwareUse;
use crate::code::Code;
use crate::cost::{Cause, Time};
use crate::execute::{Analyser, Pace};
use crate::findings::{Assumption, Ending};
use crate::input::Wait;
use crate::masking::{Masking, Stretch};
use crate::state::{Pending, RETURNED, State};
use crate::value::Value;

/// How deeply calls are followed, and how deeply a function whose arguments are in doubt.
const MAX_DEPTH: usize = 5000;
const DOUBTFUL_DEPTH: u32 = 300;
const DOUBTFUL_WORK: u64 = 400_000;
/// After this many summaries within one recursion, the next is for any arguments.
const MAX_CONTEXTS: u32 = 1000;

#[derive(Default)]
pub struct Calls {
    /// The active calls, each with the bytes that it and those before it take from the software stack.
    stack: Vec<(FuncId, u64)>,
    /// The calls that count towards a pragma: the function's original, and the height of `stack`.
    counted: Vec<(FuncId, usize)>,
    depths: BTreeMap<FuncId, u32>,
    /// The work when the outermost active call of each function began.
    started: SecondaryMap<FuncId, u64>,
    never_followed: EntitySet<FuncId>,
    /// A summary is none while it is being made.
    summaries: FxHashMap<Context, Option<Summary>>,
    contexts: SecondaryMap<FuncId, u32>,
    /// The most that the software stack has taken in the current summary.
    deepest: u64,
    /// The most that it takes for a function that assembly calls.
    pub callback_bytes: u64,
    /// All that each function has been passed.
    pub arguments: SecondaryMap<FuncId, Vec<Value>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Context {
    function: FuncId,
    arguments: Vec<Value>,
    depths: BTreeMap<FuncId, u32>,
    masking: Masking,
    is_recording: bool,
}

#[derive(Clone)]
struct Summary {
    outcome: Outcome,
    stack_bytes: u64,
}

/// How a call may end, with its own time.
#[derive(Clone, Default)]
pub struct Outcome {
    pub returned: Option<State>,
    pub stopped: Option<Time>,
}

impl Calls {
    /// Counts the innermost call towards the pragma of `original`, and gives how many are active.
    pub fn count(&mut self, original: FuncId) -> u32 {
        self.counted.push((original, self.stack.len()));
        let depth = self.depths.entry(original).or_default();
        *depth += 1;
        *depth
    }

    pub fn height(&self) -> usize {
        self.stack.len()
    }

    /// What a summary records belongs to one thread.
    pub fn forget_summaries(&mut self) {
        self.summaries.clear();
    }

    /// How many calls are active of each function that has a pragma.
    pub fn depths(&self) -> &BTreeMap<FuncId, u32> {
        &self.depths
    }
}

impl Outcome {
    /// All its times, with those of the stretches that it leaves running.
    fn times(&mut self) -> impl Iterator<Item = &mut Time> {
        let returned = self.returned.iter_mut().flat_map(|State { time, masking, .. }| {
            masking.stretches.iter_mut().map(|it| &mut it.time).chain([time])
        });
        returned.chain(&mut self.stopped)
    }

    pub fn time(&self) -> Option<Time> {
        self.returned.iter().map(|state| state.time).chain(self.stopped).reduce(Time::join)
    }
}

impl Analyser<'_> {
    pub(crate) fn run_main(&mut self) {
        let state = State::new(self.objects.at_reset.clone(), self.masking_at_reset());
        self.invoke(self.input.program.entry, Vec::new(), &state);
    }

    /// A handler or a function that assembly calls. It may run any number of times.
    pub(crate) fn run_repeatedly(&mut self, id: FuncId) {
        let mut state = State::new(self.objects.initial.clone(), self.masking_at_any_time());
        self.forget(&mut state, self.effects.written_by_others[id].ones());
        if let Role::Assembly { .. } = self.input.program.functions[id].role {
            return self.run_naked_handler(id, &state);
        }
        self.trials += 1;
        for trial in 0.. {
            let Some(after) = self.invoke(id, Vec::new(), &state).returned else { break };
            let widen = |location, old: Value, new| {
                if old.join(new) == old {
                    old
                } else {
                    self.code.widened(location, old.join(new), trial)
                }
            };
            if !state.memory.merge(&after.memory, widen, &mut self.work) {
                break;
            }
        }
        self.trials -= 1;
        if let Some(State { masking, .. }) = self.invoke(id, Vec::new(), &state).returned {
            self.leave_handler(id, masking);
        }
        if self.input.program.functions[id].role == Role::Callback {
            self.calls.callback_bytes = self.calls.deepest;
        }
    }

    pub(crate) fn call(
        &mut self,
        code: &Code,
        state: &mut State,
        call: &Call,
        span: Span,
        pending: &mut Pending,
    ) -> Option<()> {
        let arguments: Vec<_> =
            call.arguments.iter().map(|it| self.value(code, state, it)).collect::<Option<_>>()?;
        let unknown = || -> Vec<_> {
            call.results.iter().map(|&local| code.slots[local.as_u32() as usize]).collect()
        };
        let callers_label = state.masking.label;
        let mut outcome = match &call.callee {
            Callee::Direct(id)
                if self.search.as_ref().is_some_and(|it| it.delays.contains(*id)) =>
            {
                return Some(());
            }
            Callee::Direct(id) => self.invoke(*id, arguments, state),
            Callee::Indirect(pointer) => {
                let pointer = self.code_pointer(code, state, pointer)?;
                self.call_through(&pointer, &arguments, &unknown(), state, span)
            }
            Callee::External(External::Ready) => {
                let drawn = self.search.as_mut().map(|search| search.draw(1, 1));
                self.opaque(state, vec![drawn.unwrap_or(Value::new(0, 1, 1, 1))], Time::ZERO)
            }
            Callee::External(External::Receive) => {
                let drawn = self.search.as_mut().map(|search| search.draw(0xff, 2));
                self.opaque(state, vec![drawn.unwrap_or(Value::new(0xffff, 256, 1, 2))], Time::ZERO)
            }
            Callee::External(External::Send) => return Some(()),
            Callee::Assembly(assembly) if assembly.is_outside_call() => {
                let may_leave = self.may_be_no_function(code, state, call);
                may_leave.then(|| self.call_outside(unknown(), state, span))?
            }
            Callee::Assembly(assembly) => {
                self.run_assembly(code.id, assembly, &arguments, unknown(), state, span)
            }
        };
        let callee = if let Callee::Direct(id) = call.callee { Some(id) } else { None };
        self.explain_call(code.id, callee, span, state, &mut outcome);
        if let Some(time) = outcome.stopped {
            pending.stop(self.paths.then(state.time, time));
        }
        let mut returned = outcome.returned?;
        let was_open = state.masking.is_open;
        if let Callee::Assembly(assembly) = &call.callee {
            self.switch_in_assembly(&mut returned, assembly, span, callers_label.cycles);
        }
        state.time = self.paths.then(state.time, returned.time);
        state.memory = returned.memory;
        state.masking = returned.masking;
        // The last label of an inlined function or of a block pays for what follows, too.
        let is_in_line = match &call.callee {
            Callee::Direct(id) => self.input.program.functions[*id].inlined,
            Callee::Assembly(assembly) => assembly.boundary.is_some(),
            Callee::Indirect(_) | Callee::External(_) => false,
        };
        if !is_in_line {
            state.masking.label = callers_label;
        }
        self.return_to_label(state, was_open);
        for (&local, value) in call.results.iter().zip(returned.slots) {
            self.set_local(code, state, local, value);
        }
        Some(())
    }

    /// A call that has no bound takes the time that the user has stated. Or else its place is noted, if
    /// the cause is there or in the library.
    pub(crate) fn explain_call(
        &mut self,
        caller: FuncId,
        callee: Option<FuncId>,
        span: Span,
        before: &State,
        outcome: &mut Outcome,
    ) {
        if outcome.time().is_none_or(|time| time.worst().is_ok()) {
            return;
        }
        let stated = self.input.stated;
        match stated.waits.get(&span) {
            Some(Wait::ForEver) => {
                self.note_assumption(caller, span, Assumption::NoReturn);
                self.note_final_stretches(&before.masking);
                *outcome = Outcome { returned: None, stopped: Some(Time::ZERO) };
                return;
            }
            Some(&Wait::AtMost(cycles)) => {
                self.note_assumption(caller, span, Assumption::Takes(cycles));
                let may_be_open = outcome.time().is_some_and(|time| time.open > 0);
                let time = Time::waiting(span, Some(cycles), may_be_open || before.masking.is_open);
                outcome.stopped = outcome.returned.is_none().then_some(time);
                if let Some(State { time: own, masking, .. }) = &mut outcome.returned {
                    *own = time;
                    for stretch in &mut masking.stretches {
                        let earlier = before.masking.stretch_like(stretch);
                        stretch.time = earlier.map_or(Time::ZERO, |it| it.time).plus(1, time);
                    }
                }
                return;
            }
            None => {}
        }
        let is_hidden = |inner: Span| stated.is_in_library(inner) && !stated.is_in_library(span);
        for time in outcome.times() {
            time.wait = time.wait.map(|inner| if is_hidden(inner) { span } else { inner });
            if let (Err(cause), Some(callee)) = (time.around, callee)
                && cause.span().is_some_and(is_hidden)
            {
                time.around = Err(Cause::Library(span, callee));
            }
        }
        let time = outcome.time().expect("it has one");
        let causes = time.around.err().into_iter().chain(time.wait.map(Cause::Wait));
        for cause in causes.filter(|cause| cause.span() == Some(span)) {
            self.note_obstacle(caller, cause);
        }
    }

    /// A call that changes nothing that is known.
    pub(crate) fn opaque(&self, state: &State, results: Vec<Value>, time: Time) -> Outcome {
        let mut returned = State { slots: results, time, ..state.for_callee() };
        returned.masking.pass(time);
        Outcome { returned: Some(returned), stopped: time.around.is_err().then_some(time) }
    }

    fn set_local(&mut self, code: &Code, state: &mut State, local: LocalId, value: Value) {
        if let Some(slot) = code.slot(local) {
            state.slots[slot] = value;
        } else if let Some(object) =
            self.objects.locals[code.id][local].and_then(|pointer| pointer.object)
            && let Some(cells) = self.objects.all[usize::from(object)].cells
        {
            state.memory.store(cells, value);
        }
    }

    pub(crate) fn invoke(&mut self, id: FuncId, arguments: Vec<Value>, state: &State) -> Outcome {
        if self.irrelevant.contains(id) && self.pace() >= Pace::Hasty {
            let mut state = state.clone();
            self.forget(&mut state, self.effects.of_function[id].writes.ones());
            return self.opaque(&state, Vec::new(), Time::ZERO);
        }
        if self.activations[id] == 0 {
            self.calls.started[id] = self.work;
            self.calls.contexts[id] = 0;
        }
        let is_long = self.activations[id] >= DOUBTFUL_DEPTH
            || self.work.saturating_sub(self.calls.started[id]) > DOUBTFUL_WORK;
        let is_doubtful = is_long && arguments.iter().any(|it| it.extent > 0);
        let is_lost =
            is_doubtful || self.calls.stack.len() >= MAX_DEPTH || self.pace() >= Pace::Thrifty;
        if is_lost && self.activations[id] > 0 {
            self.calls.never_followed.insert(id);
        }
        if self.calls.never_followed.contains(id)
            || (self.pace() >= Pace::Hasty && !self.calls.stack.is_empty())
        {
            return self.sum_up_call(id, arguments, state);
        }
        let before = self.work;
        let mut outcome = self.follow(id, &arguments, state);
        if self.is_recording() {
            self.refine(id, &arguments, state, self.work - before, &mut outcome);
            self.record(id, &arguments, &outcome);
        }
        outcome
    }

    fn record(&mut self, id: FuncId, arguments: &[Value], outcome: &Outcome) {
        let known = &mut self.bounds.functions[id];
        *known = known.iter().copied().chain(outcome.time()).reduce(Time::join);
        let passed = &mut self.calls.arguments[id];
        passed.extend(&arguments[passed.len()..]);
        for (known, &new) in passed.iter_mut().zip(arguments) {
            *known = known.join(new);
        }
    }

    /// Runs the function's body on the caller's memory. After its own arguments may come the values that
    /// its [`Code::inputs`] are held to.
    pub(crate) fn follow(&mut self, id: FuncId, arguments: &[Value], caller: &State) -> Outcome {
        let code = &self.code.functions[id];
        self.work += 12 + code.slots.len() as u64 / 4;
        let mut state = State { slots: code.slots.clone(), ..caller.for_callee() };
        let locals = self.objects.locals[id]
            .values()
            .filter_map(|pointer| (*pointer)?.object.map(usize::from));
        self.forget(&mut state, locals.clone());
        for (&local, &value) in self.input.program.functions[id].parameters.iter().zip(arguments) {
            self.set_local(code, &mut state, local, value);
        }
        let held = arguments.iter().skip(self.input.program.functions[id].parameters.len());
        for (input, &value) in code.inputs.iter().zip(held) {
            state.slots[input.limit] = value;
        }
        self.refiner.observed[id].clear();
        self.calls
            .stack
            .push((id, self.stack_bytes() + u64::from(self.input.layout.frame_sizes[id])));
        self.activations[id] += 1;

        let mut pending = Pending::default();
        if self.search.is_some() {
            self.walk(code, state, &mut pending);
        } else {
            pending.states.push((0, state));
            self.pass(code, 0, &mut pending);
        }
        let mut returned = pending.take(RETURNED);
        // A call that its pragma rules out takes no stack.
        if returned.is_some() || pending.stopped.is_some() {
            self.note_stack(id, Some(0));
        }
        if let Some(state) = &mut returned {
            self.forget(state, locals.clone());
        }

        self.activations[id] -= 1;
        let height = self.calls.stack.len();
        while let Some((original, _)) = self.calls.counted.pop_if(|(_, at)| *at == height) {
            self.calls.depths.entry(original).and_modify(|depth| *depth -= 1);
            if self.calls.depths[&original] == 0 {
                self.calls.depths.remove(&original);
                if returned.is_none() {
                    self.refute_depth(id, pending.stopped);
                }
            }
        }
        self.calls.stack.pop();
        Outcome { returned, stopped: pending.stopped }
    }

    fn stack_bytes(&self) -> u64 {
        self.calls.stack.last().map_or(0, |&(_, bytes)| bytes)
    }

    /// The function takes `more` bytes beyond the active calls, or has no bound.
    pub(crate) fn note_stack(&mut self, id: FuncId, more: Option<u64>) {
        let bytes = more.map(|more| self.stack_bytes().saturating_add(more));
        self.calls.deepest = self.calls.deepest.max(bytes.unwrap_or(0));
        if bytes == Some(0) || !self.is_recording() {
            return;
        }
        let thread = self.input.program.functions[id].thread;
        let known =
            self.bounds.software_stacks.entry(thread).or_insert(SoftwareUse::AtMost(0, Vec::new()));
        match (&*known, bytes) {
            (&SoftwareUse::AtMost(most, _), Some(bytes)) if bytes > most => {
                *known = SoftwareUse::AtMost(
                    bytes,
                    self.calls.stack.iter().map(|&(id, _)| id).collect(),
                );
            }
            (SoftwareUse::AtMost(..), None) => *known = SoftwareUse::Unbounded(id),
            _ => {}
        }
    }

    fn sum_up_call(&mut self, id: FuncId, mut arguments: Vec<Value>, caller: &State) -> Outcome {
        if self.input.calls.recursive.contains(id) && self.calls.contexts[id] >= MAX_CONTEXTS {
            for value in &mut arguments {
                *value = Value::any(value.width);
            }
        }
        // For races it matters only which objects a call reaches.
        for value in arguments.iter_mut().filter(|it| self.wanted.races && it.object.is_none()) {
            *value = Value { saved: value.saved, ..Value::any(value.width) };
        }
        let masking = caller.masking.restarted();
        let depths = self.calls.depths.clone();
        let is_recording = self.is_recording();
        let context = Context { function: id, arguments, depths, masking, is_recording };
        self.work += 10;
        let mut outcome = match self.calls.summaries.get(&context).cloned() {
            Some(Some(Summary { outcome, stack_bytes })) => {
                self.note_stack(id, Some(stack_bytes));
                outcome
            }
            None if self.calls.stack.len() < 2 * MAX_DEPTH => self.summarise(context),
            known => {
                // A call that is too deep to follow may pass on what no other has.
                if known.is_none() && is_recording && !self.abandoned.contains(id) {
                    self.give_up(id, Time::unbounded(Cause::Recursion(id)));
                }
                self.note_stack(id, None);
                let types = &self.input.program.types;
                let results = self.input.program.functions[id].results.iter();
                let results = results.map(|&ty| Value::any(types.size(ty) as u8)).collect();
                let restarted =
                    State { masking: caller.masking.restarted(), ..caller.for_callee() };
                self.opaque(&restarted, results, Time::unbounded(Cause::Recursion(id)))
            }
        };
        if let Some(returned) = &mut outcome.returned {
            returned.memory = caller.memory.clone();
            self.forget(returned, self.effects.of_function[id].writes.ones());
            for stretch in returned.masking.stretches.iter_mut().filter(|it| it.depth > 0) {
                stretch.depth = usize::MAX;
            }
            returned.masking.resume(&caller.masking);
            // The summary has noted only its own part of the stretches that it ends.
            for &stretch in &caller.masking.stretches {
                let time = stretch.time.plus(1, returned.time);
                self.note_stretch(Stretch { time, ..stretch }, Ending::Enabled);
            }
        }
        outcome
    }

    fn summarise(&mut self, context: Context) -> Outcome {
        let id = context.function;
        self.calls.contexts[id] += 1;
        self.calls.summaries.insert(context.clone(), None);
        let base = self.stack_bytes();
        let outer_deepest = std::mem::take(&mut self.calls.deepest);
        let start = State::new(self.objects.constants.clone(), context.masking.clone());
        let outcome = self.follow(id, &context.arguments, &start);
        if self.is_recording() {
            self.record(id, &context.arguments, &outcome);
        }
        let stack_bytes = self.calls.deepest.saturating_sub(base);
        self.calls.deepest = self.calls.deepest.max(outer_deepest);
        // What is left when the work runs out lacks runs.
        if self.pace() == Pace::Exhausted {
            self.calls.summaries.remove(&context);
        } else {
            let summary = Summary { outcome: outcome.clone(), stack_bytes };
            self.calls.summaries.insert(context, Some(summary));
        }
        outcome
    }
}
