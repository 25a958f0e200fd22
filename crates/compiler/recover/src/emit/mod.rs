//! Writes the source tree: a function for each instance, and an object for each part of the plan.

mod access;
mod body;
mod bulk;
mod expr;
mod hints;
mod linear;
mod loans;
mod nest;
mod program;
mod storage;

use cranelift_entity::PrimaryMap;
use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_source::{FuncId, GlobalId, Program, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use self::body::Body;
pub use self::linear::LINEAR_MEMORY;
use self::storage::Stored;
use crate::Prepared;
use crate::atomic::Rivals;
use crate::demand::Demand;
use crate::facts::{Facts, InstanceId};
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
    functions: PrimaryMap<InstanceId, FuncId>,
    globals: FxHashMap<Stored, GlobalId>,
    /// The notes that must start these functions.
    headings: Vec<(InstanceId, Stmt)>,
}

pub fn emit(
    prepared: &Prepared,
    facts: &Facts,
    demand: &Demand,
    plan: &Plan,
) -> Result<Output, Diagnostic> {
    let (program, functions) = program::declare(prepared, facts)?;
    let output = Output {
        program,
        routines: Vec::new(),
        checks: FxHashSet::default(),
        always_traps: false,
        warnings: Vec::new(),
    };
    let rivals = Rivals::of(prepared, facts, demand);
    let mut emitter = Emitter {
        prepared,
        facts,
        demand,
        plan,
        rivals,
        output,
        functions,
        globals: FxHashMap::default(),
        headings: Vec::new(),
    };
    for id in facts.instances.keys() {
        Body::write(&mut emitter, id)?;
    }
    for (id, note) in std::mem::take(&mut emitter.headings) {
        emitter.output.program.functions[emitter.functions[id]].body.insert(0, note);
    }
    emitter.refuse_reentry()?;
    Ok(emitter.output)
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
