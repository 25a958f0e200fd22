//! Calls, and the choice of an instance for each.

use cranelift_entity::EntityRef;
use lockstep_source::FuncId;

use super::area::Area;
use super::state::{Held, State};
use super::{Executor, Result, Scope, Stop, give_up};
use crate::Obstacle;
use crate::facts::{Instance, InstanceId};
use crate::ir::Var;
use crate::value::Value;

/// Formatting a struct enters `fmt::write` again for its fields. Any deeper is taken for recursion.
const MAX_VERSIONS: u8 = 4;
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    thread: usize,
    function: FuncId,
    version: u8,
    /// For a chooser, the function and the version that call it, and the instruction.
    call: Option<(FuncId, u8, usize)>,
}

impl Identity {
    pub fn root(thread: usize, function: FuncId) -> Self {
        Self { thread, function, version: 0, call: None }
    }
}

pub struct Active {
    identity: Identity,
    id: InstanceId,
    recursion: Recursion,
}

/// All the calls of a recursive function, as one.
#[derive(Default)]
struct Recursion {
    entry: Option<State>,
    exit: Option<State>,
    step: u32,
    has_grown: bool,
}

impl Executor<'_> {
    pub(super) fn instance(&mut self, identity: Identity) -> InstanceId {
        *self.instances.entry(identity).or_insert_with(|| {
            let function = &self.prepared.functions[identity.function];
            self.facts.instances.push(Instance::new(
                identity.function,
                function,
                1 << identity.thread,
            ))
        })
    }

    /// Gives the states after the call.
    pub(super) fn call(
        &mut self,
        scope: Scope,
        at: usize,
        callee: FuncId,
        arguments: Vec<Value>,
        mut state: State,
    ) -> Result<Vec<State>> {
        let inst = &scope.function.code[at];
        if self.stack.len() > MAX_DEPTH {
            return give_up(Obstacle::TooComplex, inst.span);
        }
        let identity = self.choose(at, callee)?;
        let id = self.instance(identity);
        self.facts.instances[scope.id].callees.insert(at, id);
        let outer = std::mem::take(&mut state.variables);
        let relations = std::mem::take(&mut state.relations);
        let inner = self.scope(id);
        for (&var, value) in inner.function.parameters.iter().zip(arguments) {
            self.assign(inner, &mut state, var, value, None);
        }
        let mut exits = match self.stack.iter().position(|active| active.id == id) {
            Some(depth)
                if state
                    .frames
                    .iter()
                    .any(|it| self.stack[depth..].iter().any(|active| active.id == it.0)) =>
            {
                return give_up(Obstacle::RecursiveFrame, inst.span);
            }
            Some(depth) => self.recurse(depth, &state),
            None => self.enter(identity, state)?,
        };
        for exit in &mut exits {
            exit.relations = relations.clone();
            let results = std::mem::replace(&mut exit.variables, outer.clone());
            for (&var, Held { value, .. }) in inst.op.results().iter().zip(results) {
                self.assign(scope, exit, var, value, None);
            }
        }
        Ok(exits)
    }

    /// An instruction always calls the same instance, which must not be active already.
    fn choose(&mut self, at: usize, function: FuncId) -> Result<Identity> {
        let caller = self.stack.last().expect("a function is running").identity;
        let first = Identity::root(self.thread, function);
        if self.prepared.functions[function].is_chooser {
            return Ok(Identity { call: Some((caller.function, caller.version, at)), ..first });
        }
        if self.choices.recursive.contains(function) {
            return Ok(first);
        }
        let earlier = self.choices.versions.get(&(caller, at)).copied();
        let is_free = |&version: &u8| {
            self.stack.iter().all(|it| it.identity != Identity { version, ..first })
        };
        let Some(version) = (earlier.unwrap_or(0)..MAX_VERSIONS).find(is_free) else {
            self.choices.recursive.insert(function);
            self.choices.versions.clear();
            return Err(Stop::Restart);
        };
        self.choices.versions.insert((caller, at), version);
        if earlier.is_some_and(|it| it != version) {
            return Err(Stop::Restart);
        }
        Ok(Identity { version, ..first })
    }

    /// The results are the variables of the states that it gives.
    pub(super) fn enter(&mut self, identity: Identity, mut state: State) -> Result<Vec<State>> {
        let id = self.instance(identity);
        let scope = self.scope(id);
        self.facts.instances[id].callers.extend(self.stack.iter().map(|active| active.id));
        self.stack.push(Active { identity, id, recursion: Recursion::default() });
        if scope.function.frame > 0 {
            state.frames.push((id, Area::default()));
        }
        let mut exits = match self.choices.recursive.contains(identity.function) {
            true => self.run_recursion(scope, state)?,
            false => self.run_function(scope, state)?,
        };
        self.stack.pop();
        exits.iter_mut().for_each(|exit| _ = exit.frames.pop_if(|frame| frame.0 == id));
        Ok(exits)
    }

    fn run_recursion(&mut self, scope: Scope, mut entry: State) -> Result<Vec<State>> {
        let depth = self.stack.len() - 1;
        loop {
            self.stack[depth].recursion.entry = Some(entry.clone());
            let exits = self.run_function(scope, entry)?;
            let mut recursion = std::mem::take(&mut self.stack[depth].recursion);
            for exit in exits {
                recursion.has_grown |= recursion.exit.is_none();
                let all = recursion.exit.get_or_insert_with(|| exit.clone());
                recursion.has_grown |= self.absorb(all, &exit, recursion.step);
            }
            if !recursion.has_grown {
                return Ok(Vec::from_iter(recursion.exit));
            }
            entry = recursion.entry.take().expect("it has been set");
            self.stack[depth].recursion =
                Recursion { step: recursion.step + 1, has_grown: false, ..recursion };
        }
    }

    fn recurse(&mut self, depth: usize, state: &State) -> Vec<State> {
        let mut recursion = std::mem::take(&mut self.stack[depth].recursion);
        let entry = recursion.entry.as_mut().expect("only a recursive function is entered again");
        recursion.has_grown |= self.absorb(entry, state, recursion.step);
        let exits = Vec::from_iter(recursion.exit.clone());
        self.stack[depth].recursion = recursion;
        exits
    }

    /// Makes `values` the state's only variables.
    pub(super) fn leave(&mut self, scope: Scope, values: Vec<Value>, state: &mut State) {
        state.variables.clear();
        state.relations.clear();
        for (at, value) in values.into_iter().enumerate() {
            self.facts.instances[scope.id].results[at].join(&value);
            let int = scope.function.results[at];
            state.variables.push(Held { var: Var::new(at), int, value, definition: None });
        }
    }
}
