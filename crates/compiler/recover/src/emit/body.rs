//! The statements of one instance.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_source::construct::{binary, element, read};
use lockstep_source::prune::prune;
use lockstep_source::{
    self as source, Block, Cause, Expr, ExprKind, GotoLabelId, IntType, Local, LocalId,
};
use lockstep_source::{Note, Place, PlaceKind, Program, Stmt, StmtKind, TRAP, TypeId, Types};
use rustc_hash::FxHashMap;

use super::{Emitter, nest};
use crate::demand::Widths;
use crate::facts::{Instance, InstanceId};
use crate::flow::Flow;
use crate::ir::{Callee, Function, Node, Op, Var, Variable};
use crate::plan::{ObjectId, Objects, Plan};

pub struct Body<'e, 'a> {
    pub emitter: &'e mut Emitter<'a>,
    pub id: InstanceId,
    pub function: &'a Function,
    pub instance: &'a Instance,
    pub widths: &'a Widths,
    pub flow: Flow,
    pub locals: PrimaryMap<LocalId, Local>,
    /// None for one of which no byte is kept.
    pub variables: SecondaryMap<Var, Option<LocalId>>,
    pub frame: FxHashMap<ObjectId, LocalId>,
    /// Those of the innermost loop or arm.
    pub statements: Block,
    /// The current instruction's.
    pub span: Span,
    goto_labels: PrimaryMap<GotoLabelId, String>,
    trap: Option<GotoLabelId>,
    /// The ends of the loops that never go round, by their `Again`.
    exits: FxHashMap<usize, GotoLabelId>,
    /// Those still to come, and what holds the interrupts' state in the open one.
    sections: VecDeque<RangeInclusive<usize>>,
    saved: Option<Expr>,
}

impl<'e, 'a> Body<'e, 'a> {
    pub fn write(emitter: &'e mut Emitter<'a>, id: InstanceId) -> Result<(), Diagnostic> {
        let Emitter { prepared, facts, demand, .. } = *emitter;
        let instance = &facts.instances[id];
        let (function, declared) = (
            &prepared.functions[instance.function],
            &prepared.input.program.functions[instance.function],
        );
        let mut body = Self {
            sections: emitter.rivals.sections(prepared, facts, demand, id).into(),
            emitter,
            id,
            function,
            instance,
            widths: &demand.instances[id],
            flow: Flow::of(function),
            locals: PrimaryMap::new(),
            variables: SecondaryMap::new(),
            frame: FxHashMap::default(),
            statements: Vec::new(),
            span: declared.span,
            goto_labels: declared.goto_labels.clone(),
            trap: None,
            exits: FxHashMap::default(),
            saved: None,
        };
        for (var, &bytes) in body.widths.variables.iter().filter(|(_, bytes)| **bytes > 0) {
            let Variable { ref name, pointer, .. } = function.variables[var];
            let local = Local {
                name: name.clone(),
                ..Local::temporary(pointer.unwrap_or_else(|| body.ty(bytes)), body.span)
            };
            body.variables[var] = Some(body.locals.push(local));
        }
        let parameters = body.parameters();
        body.clear_fresh_bytes();
        body.range(0, function.code.len())?;
        body.span = declared.span;
        body.finish(parameters);
        Ok(())
    }

    fn is_root(&self) -> bool {
        self.emitter.facts.roots.contains(&self.id)
    }

    /// A root keeps its signature. Any other function takes only the bytes that it needs.
    fn parameters(&mut self) -> Vec<LocalId> {
        let vars = self.function.parameters.iter().copied();
        if !self.is_root() {
            return vars.filter_map(|var| self.variables[var]).collect();
        }
        let receive = |var| {
            let local = self.receiver(var);
            self.receive(var, local);
            local
        };
        vars.map(receive).collect()
    }

    /// A local that has the variable's own type.
    fn receiver(&mut self, var: Var) -> LocalId {
        let Variable { int, pointer, .. } = self.function.variables[var];
        let ty = pointer.unwrap_or_else(|| self.program().types.int(int));
        self.variables[var]
            .filter(|&own| self.locals[own].ty == ty)
            .unwrap_or_else(|| self.temporary(ty))
    }

    fn receive(&mut self, var: Var, local: LocalId) {
        if self.variables[var] != Some(local) {
            self.assign(var, read(self.local(local)));
        }
    }

    fn finish(mut self, parameters: Vec<LocalId>) {
        // Only a run that the analysis has ruled out comes here, or a trap.
        let trap = self.trap_label();
        self.emit(StmtKind::GotoLabel(trap));
        if !self.program().handlers.is_empty() {
            let (switch, zero) = (self.switch(), self.constant(0, 1));
            self.emit(StmtKind::Assign(switch, zero));
        }
        let result = self.constant(TRAP, 2);
        let result = self.cast(result, IntType::I16);
        self.emit(StmtKind::Halt(result));
        let mut body = std::mem::take(&mut self.statements);
        prune(&mut body);
        nest::nest(&mut body, &parameters);
        let results = match self.is_root() {
            true => self.emitter.prepared.input.program.functions[self.instance.function]
                .results
                .clone(),
            false => self
                .widths
                .results
                .iter()
                .filter(|&&bytes| bytes > 0)
                .map(|&it| self.ty(it))
                .collect(),
        };
        let function = &mut self.emitter.output.program.functions[self.emitter.functions[self.id]];
        (function.parameters, function.results, function.body) = (parameters, results, body);
        (function.locals, function.goto_labels) = (self.locals, self.goto_labels);
    }

    fn range(&mut self, mut at: usize, end: usize) -> Result<(), Diagnostic> {
        while at < end {
            let (inst, partner) = (&self.function.code[at], self.flow.partner[at]);
            self.span = inst.span;
            let last = match inst.op {
                Op::If(_) => self.flow.partner[partner],
                Op::Loop => partner,
                _ => at,
            };
            self.open_section(at);
            match inst.op {
                Op::Label(label) => self.emit(StmtKind::GotoLabel(label)),
                _ if !self.instance.reached[at] => {}
                Op::If(condition) => self.branch(at, condition)?,
                Op::Loop => self.repeat(at)?,
                _ if self.widths.live[at] => self.instruction(at)?,
                _ => {}
            }
            self.close_section(last);
            at = last + 1;
        }
        Ok(())
    }

    fn branch(&mut self, at: usize, condition: Node) -> Result<(), Diagnostic> {
        let middle = self.flow.partner[at];
        let arms = [(at + 1, middle), (middle + 1, self.flow.partner[middle])];
        match self.instance.taken_arms(at) {
            [false, false] => self.trap(Cause::Unreachable),
            [true, true] if self.widths.live[at] => {
                let (condition, span) = (self.condition(condition), self.span);
                let [then, otherwise] =
                    arms.map(|(start, end)| self.nested(|this| this.range(start, end)));
                then.1.and(otherwise.1)?;
                self.statements.push(Stmt {
                    kind: StmtKind::If { condition, then: then.0, otherwise: otherwise.0 },
                    span,
                });
            }
            [is_first, _] => {
                let (start, end) = arms[usize::from(!is_first)];
                self.range(start, end)?;
            }
        }
        Ok(())
    }

    fn repeat(&mut self, at: usize) -> Result<(), Diagnostic> {
        let (again, span) = (self.flow.partner[at], self.span);
        if !self.widths.live[at] {
            let exit = self.goto_labels.push("end".to_owned());
            self.exits.insert(again, exit);
            self.range(at + 1, again)?;
            self.emit(StmtKind::GotoLabel(exit));
            return Ok(());
        }
        let (body, outcome) = self.nested(|this| this.range(at + 1, again));
        self.statements.push(Stmt { kind: StmtKind::Loop(body), span });
        outcome
    }

    fn instruction(&mut self, at: usize) -> Result<(), Diagnostic> {
        match self.function.code[at].op {
            Op::Assign(var, node) => {
                let value = self.expr(node, self.widths.variables[var]);
                self.assign(var, value);
            }
            Op::Load(..) | Op::Store(..) | Op::Copy { .. } | Op::Fill { .. } => self.access(at)?,
            Op::Input(var, register) => {
                let value = read(self.given(register));
                match self.variables[var] {
                    Some(_) => self.assign(var, value),
                    None => _ = self.copied(value),
                }
            }
            Op::Write { to, index, update, value } => {
                let (mut place, mut value) = (self.given(to), self.whole(value));
                if let Some(index) = index {
                    let index = self.whole(index);
                    place = element(self.types(), place, index);
                }
                if let Some(op) = update {
                    value = binary(self.types(), op, read(place.clone()), value);
                }
                self.emit(StmtKind::Assign(place, value));
            }
            Op::Call { callee, ref arguments, ref results } => {
                self.call(at, callee, arguments, results)
            }
            Op::Hint(hint, ref operands) => self.hint(at, hint, operands)?,
            Op::Lend(var, address, _) => self.lend(at, var, address.base),
            Op::Adopt(var, pointer) => self.adopt(var, pointer),
            Op::Initialise => {
                if self.emitter.prepared.input.host.is_none() {
                    self.emit(StmtKind::Initialise);
                }
                self.copy_segments();
            }
            Op::Break => {
                let exit = self.exits.get(&self.flow.partner[at]);
                self.emit(exit.map_or(StmtKind::Break, |&label| StmtKind::Goto(label)));
            }
            Op::Goto(label) => self.emit(StmtKind::Goto(label)),
            Op::Return(ref values) if self.is_root() => {
                let values = values.iter().map(|&value| self.whole(value)).collect();
                self.emit(StmtKind::Return(values));
            }
            Op::Return(ref values) => {
                let kept = values.iter().zip(&self.widths.results).filter(|(_, bytes)| **bytes > 0);
                let values = kept.map(|(&value, &bytes)| self.expr(value, bytes)).collect();
                self.emit(StmtKind::Return(values));
            }
            Op::Halt(result) => {
                let result = self.whole(result);
                self.emit(StmtKind::Halt(result));
            }
            Op::Trap(cause) => self.trap(cause),
            Op::If(_) | Op::Else | Op::End | Op::Loop | Op::Again | Op::Label(_) => {
                unreachable!("`range` has them")
            }
        }
        Ok(())
    }

    fn call(&mut self, at: usize, callee: Callee, arguments: &[Node], results: &[Var]) {
        let callee = match callee {
            Callee::Function(_) => return self.call_instance(at, arguments, results),
            Callee::Routine(id) => source::Callee::Direct(self.emitter.routine(id)),
            Callee::Foreign(id) => source::Callee::Direct(id),
            Callee::External(external) => source::Callee::External(external),
        };
        let arguments = arguments.iter().map(|&it| self.whole(it)).collect();
        let locals: Vec<_> = results.iter().map(|&var| self.receiver(var)).collect();
        self.emit(StmtKind::Call(source::Call { callee, arguments, results: locals.clone() }));
        results.iter().zip(locals).for_each(|(&var, local)| self.receive(var, local));
    }

    fn call_instance(&mut self, at: usize, arguments: &[Node], results: &[Var]) {
        let Some(&id) = self.instance.callees.get(&at) else {
            return self.trap(Cause::Unreachable);
        };
        let (facts, widths) =
            (&self.emitter.facts.instances[id], &self.emitter.demand.instances[id]);
        let parameters = self.emitter.prepared.functions[facts.function].parameters.iter();
        let passed =
            arguments.iter().zip(parameters.map(|&it| widths.variables[it])).filter(|it| it.1 > 0);
        let arguments = passed.map(|(&argument, bytes)| self.expr(argument, bytes)).collect();
        let mut receive = |(&var, &bytes): (&Var, &u8)| {
            let ty = (bytes > 0).then(|| self.ty(bytes))?;
            Some(
                self.variables[var]
                    .filter(|&it| self.locals[it].ty == ty)
                    .unwrap_or_else(|| self.temporary(ty)),
            )
        };
        let locals: Vec<_> = results.iter().zip(&widths.results).map(&mut receive).collect();
        let callee = source::Callee::Direct(self.emitter.functions[id]);
        self.emit(StmtKind::Call(source::Call {
            callee,
            arguments,
            results: locals.iter().flatten().copied().collect(),
        }));
        if !self.instance.reached.contains(at + 1) {
            let trap = self.trap_label();
            return self.emit(StmtKind::Goto(trap));
        }
        for ((&var, local), values) in results.iter().zip(locals).zip(&facts.results) {
            if self.variables[var].is_some_and(|own| Some(own) != local) {
                let kept = local.map(|it| read(self.local(it)));
                let value = self.widened(
                    kept,
                    values,
                    self.function.variables[var].int,
                    self.widths.variables[var],
                );
                self.assign(var, value);
            }
        }
    }

    fn open_section(&mut self, at: usize) {
        if self.sections.front().is_some_and(|section| *section.start() == at) {
            let (switch, zero) = (self.switch(), self.constant(0, 1));
            self.saved = Some(self.copied(read(switch.clone())));
            self.emit(StmtKind::Assign(switch, zero));
        }
    }

    fn close_section(&mut self, at: usize) {
        if self.sections.pop_front_if(|section| *section.end() == at).is_some() {
            let (switch, saved) = (self.switch(), self.saved.take().expect("it has been opened"));
            self.emit(StmtKind::Assign(switch, saved));
        }
    }

    fn trap_label(&mut self) -> GotoLabelId {
        *self.trap.get_or_insert_with(|| self.goto_labels.push("trap".to_owned()))
    }

    pub fn trap(&mut self, cause: Cause) {
        let label = self.trap_label();
        self.emit(StmtKind::Note(Note::Trap(cause)));
        self.emit(StmtKind::Goto(label));
    }

    pub fn program(&mut self) -> &mut Program {
        &mut self.emitter.output.program
    }

    pub fn types(&self) -> &Types {
        &self.emitter.output.program.types
    }

    pub fn objects(&self) -> &'a Objects {
        let Plan::Objects(objects) = self.emitter.plan else { unreachable!("memory is recovered") };
        objects
    }

    pub fn emit(&mut self, kind: StmtKind) {
        self.statements.push(Stmt { kind, span: self.span });
    }

    pub fn local(&self, id: LocalId) -> Place {
        Place {
            kind: PlaceKind::Local(id),
            ty: self.locals[id].ty,
            volatile: false,
            span: self.span,
        }
    }

    pub fn temporary(&mut self, ty: TypeId) -> LocalId {
        self.locals.push(Local::temporary(ty, self.span))
    }

    pub fn copied(&mut self, value: Expr) -> Expr {
        let local = self.temporary(value.ty);
        self.emit(StmtKind::Assign(self.local(local), value));
        read(self.local(local))
    }

    /// The same value, in a form that costs nothing to use twice.
    pub fn simple(&mut self, value: Expr) -> Expr {
        match &value.kind {
            ExprKind::Const(_) => value,
            ExprKind::Read(place) if matches!(place.kind, PlaceKind::Local(_)) => value,
            _ => self.copied(value),
        }
    }

    /// `value` has at least the bytes that are kept of the variable.
    pub fn assign(&mut self, var: Var, value: Expr) {
        if let Some(local) = self.variables[var] {
            let value = self.cast(value, IntType::unsigned(self.widths.variables[var]));
            self.emit(StmtKind::Assign(self.local(local), value));
        }
    }

    /// The statements that `write` emits, apart from the others.
    pub fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.statements);
        let result = write(self);
        (std::mem::replace(&mut self.statements, outer), result)
    }

    pub fn choose(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        match condition.kind {
            ExprKind::Const(0) => otherwise(self),
            ExprKind::Const(_) => then(self),
            _ => {
                let (then, otherwise) = (self.nested(then).0, self.nested(otherwise).0);
                self.emit(StmtKind::If { condition, then, otherwise });
            }
        }
    }
}
