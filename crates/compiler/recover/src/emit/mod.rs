//! Writes the source tree: a function for each instance, and an object for each part of the plan.

mod access;
mod body;
mod bulk;
mod expr;
mod hints;
mod linear;
mod nest;
mod storage;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_source::{FuncId, Function, GlobalId, Handler, Program};
use rustc_hash::{FxHashMap, FxHashSet};

use self::body::Body;
use self::storage::Stored;
use crate::Prepared;
use crate::atomic::Rivals;
use crate::demand::Demand;
use crate::facts::{Facts, Instance, InstanceId};
use crate::plan::Plan;

pub struct Output {
    /// It has no labels yet.
    pub program: Program,
    /// The routines that it calls: each one's id in the input, and the id that waits for its code.
    pub routines: Vec<(FuncId, FuncId)>,
    /// The accesses that trap if they go beyond linear memory.
    pub checks: FxHashSet<Span>,
    /// One of them needs no test to do so.
    pub always_traps: bool,
    pub warnings: Vec<Diagnostic>,
}

struct Emitter<'a> {
    prepared: &'a Prepared<'a>,
    facts: &'a Facts,
    demand: &'a Demand,
    plan: &'a Plan<'a>,
    rivals: Rivals<'a>,
    output: Output,
    globals: FxHashMap<Stored, GlobalId>,
}

/// Each instance keeps its number as a function.
fn function_id(id: InstanceId) -> FuncId {
    FuncId::new(id.index())
}

pub fn emit(
    prepared: &Prepared,
    facts: &Facts,
    demand: &Demand,
    plan: &Plan,
) -> Result<Output, Diagnostic> {
    let old = &prepared.input.program;
    let handler =
        |(handler, &root): (&Handler, _)| Handler { function: function_id(root), ..*handler };
    let program = Program {
        types: old.types.clone(),
        globals: PrimaryMap::new(),
        functions: declarations(old, facts),
        entry: function_id(facts.roots[0]),
        handlers: old.handlers.iter().zip(&facts.roots[1..]).map(handler).collect(),
        default_space: old.default_space,
        linking: old.linking.clone(),
        is_shaped: prepared.input.memory.linked.is_some(),
        labels: PrimaryMap::new(),
    };
    let output = Output {
        program,
        routines: Vec::new(),
        checks: FxHashSet::default(),
        always_traps: false,
        warnings: Vec::new(),
    };
    let rivals = Rivals::of(facts, demand);
    let mut emitter =
        Emitter { prepared, facts, demand, plan, rivals, output, globals: FxHashMap::default() };
    for id in facts.instances.keys() {
        Body::write(&mut emitter, id)?;
    }
    Ok(emitter.output)
}

fn declarations(old: &Program, facts: &Facts) -> PrimaryMap<FuncId, Function> {
    let mut firsts: SecondaryMap<FuncId, Option<FuncId>> = SecondaryMap::new();
    let declare = |(id, instance): (InstanceId, &Instance)| {
        let original = &old.functions[instance.function];
        let copy_of = firsts[instance.function];
        firsts[instance.function].get_or_insert(function_id(id));
        let external_linkage = original.external_linkage && copy_of.is_none();
        Function {
            copy_of,
            external_linkage,
            thread: function_id(facts.roots[0]),
            ..original.clone()
        }
    };
    facts.instances.iter().map(declare).collect()
}

impl Emitter<'_> {
    fn routine(&mut self, id: FuncId) -> FuncId {
        let Output { program, routines, .. } = &mut self.output;
        if let Some(&(_, new)) = routines.iter().find(|(old, _)| *old == id) {
            return new;
        }
        let new = program.functions.push(self.prepared.input.program.functions[id].clone());
        routines.push((id, new));
        new
    }
}
