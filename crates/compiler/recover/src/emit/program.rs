//! The output's functions and roots, which join those of the host if there is one.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use lockstep_diagnostics::Diagnostic;
use lockstep_source::calls::CallGraph;
use lockstep_source::{Call, Callee, FuncId, Function, Handler, Program, Stmt, StmtKind};

use super::Emitter;
use crate::Prepared;
use crate::facts::{Facts, InstanceId};
use crate::plan::{Home, Plan};
use crate::roots::Start;

/// Also gives the function of each instance, which has yet to get its body.
pub fn declare(
    prepared: &Prepared,
    facts: &Facts,
) -> Result<(Program, PrimaryMap<InstanceId, FuncId>), Diagnostic> {
    let (old, host) = (&prepared.input.program, prepared.input.host.as_ref());
    let alone = || Program {
        globals: PrimaryMap::new(),
        functions: PrimaryMap::new(),
        handlers: Vec::new(),
        entry: FuncId::from_u32(facts.roots[0].as_u32()),
        is_shaped: prepared.input.memory.linked.is_some(),
        ..old.clone()
    };
    let mut program = Program {
        types: old.types.clone(),
        ..host.map_or_else(alone, |host| host.program.clone())
    };
    let stub_of = |id| match prepared.roots[facts.roots.iter().position(|&root| root == id)?].start
    {
        Start::Reset => host?.main,
        Start::Interrupt => None,
        Start::Call { stub, .. } => Some(stub),
    };
    let (mut functions, mut firsts) =
        (PrimaryMap::new(), SecondaryMap::<FuncId, Option<FuncId>>::new());
    for (id, instance) in &facts.instances {
        let (original, copy_of) = (&old.functions[instance.function], firsts[instance.function]);
        let mut function = Function { copy_of, thread: program.entry, ..original.clone() };
        // The stub stands for it in reports.
        let is_taken = host
            .is_some_and(|host| host.program.functions.values().any(|it| it.name == original.name));
        function.name += if is_taken { ".body" } else { "" };
        function.external_linkage &= copy_of.is_none() && !is_taken;
        let new = stub_of(id).unwrap_or_else(|| program.functions.push(function));
        program.functions[new].span = original.span;
        firsts[instance.function].get_or_insert(new);
        functions.push(new);
    }
    for (handler, &root) in old.handlers.iter().zip(&facts.roots[1..]) {
        add_handler(&mut program, Handler { function: functions[root], ..*handler })?;
    }
    if host.is_some_and(|host| host.main.is_none()) {
        call_before_main(&mut program, functions[facts.roots[0]]);
    }
    Ok((program, functions))
}

fn add_handler(program: &mut Program, handler: Handler) -> Result<(), Diagnostic> {
    let position = program.handlers.partition_point(|it| it.vector < handler.vector);
    if let Some(other) = program.handlers.get(position).filter(|it| it.vector == handler.vector) {
        let [ours, theirs] = [handler, *other].map(|it| &program.functions[it.function]);
        let error = Diagnostic::error(
            "conflict",
            format!("`{}` and `{}` handle the same interrupt", ours.name, theirs.name),
        );
        return Err(error.at(ours.span).note_at(theirs.span, "the other one is here"));
    }
    program.handlers.insert(position, handler);
    Ok(())
}

fn call_before_main(program: &mut Program, start: FuncId) {
    let body = &mut program.functions[program.entry].body;
    let position = body
        .iter()
        .rposition(|stmt| matches!(stmt.kind, StmtKind::Call(_)))
        .unwrap_or(body.len() - 1);
    let call = Call { callee: Callee::Direct(start), arguments: Vec::new(), results: Vec::new() };
    body.insert(position, Stmt { kind: StmtKind::Call(call), span: body[position].span });
}

impl Emitter<'_> {
    /// A frame that callees reach is a global, so its thread must not start again while it is in use.
    pub(super) fn refuse_reentry(&self) -> Result<(), Diagnostic> {
        let (Plan::Objects(objects), program) = (self.plan, &self.output.program) else {
            return Ok(());
        };
        let shared = objects
            .objects
            .values()
            .filter_map(|it| if let Home::Shared(frames) = &it.home { Some(frames) } else { None });
        let threads =
            shared.flatten().fold(0, |threads, &id| threads | self.facts.instances[id].threads);
        let exports = self
            .prepared
            .roots
            .iter()
            .zip(&self.facts.roots)
            .filter(|(root, _)| root.is_export() && threads & 1 << root.thread != 0);
        let exports = Vec::from_iter(exports.map(|(root, &id)| (root.thread, self.functions[id])));
        let Some(calls) = (!exports.is_empty()).then(|| CallGraph::of(program)) else {
            return Ok(());
        };
        for &(thread, id) in &exports {
            let reaches = |from| calls.reached(from, |_| true).contains(id);
            let is_nested =
                exports.iter().any(|&(other, from)| other == thread && from != id && reaches(from));
            if is_nested
                || calls.recursive.contains(id)
                || program.roots().filter(|&root| reaches(root)).count() > 1
            {
                let function = &program.functions[id];
                let message = format!(
                    "`{}` may be called while the module's frames for such calls are in use",
                    function.name
                );
                let advice = "call it from one handler only or from none, and not from within another export";
                return Err(Diagnostic::error("unsupported", message)
                    .at(function.span)
                    .note(advice));
            }
        }
        Ok(())
    }
}
