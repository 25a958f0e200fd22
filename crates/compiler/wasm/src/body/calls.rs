//! Calls. One through a table becomes a choice among direct calls, which keeps the call graph exact.
//! Functions that call one another in tail position share one body, in which such a call is a jump.

use std::collections::BTreeMap;

use lockstep_diagnostics::Span;
use lockstep_recover::Intrinsic;
use lockstep_source::switch::Case;
use lockstep_source::{Call, Callee, Cause, Expr, GotoLabelId, IntType, LocalId, StmtKind, TypeId};
use wasmparser::Operator;
use wasmparser::types::CoreTypeId;

use super::{Body, U32};
use crate::link::Callable;
use crate::refusal::Result;

/// The parameters and the types of the results.
pub type Signature = (Vec<LocalId>, Vec<TypeId>);

#[derive(Clone)]
pub struct Entrance {
    goto_label: GotoLabelId,
    parameters: Vec<LocalId>,
    /// That of the first jump to it.
    span: Span,
}

impl Body<'_, '_> {
    pub(super) fn call_instruction(&mut self, operator: &Operator) -> Result<bool> {
        let module = self.linker.module;
        match *operator {
            Operator::Call { function_index } => {
                let arguments = self.pop_arguments(module.type_of(function_index));
                for result in self.call(function_index, arguments)? {
                    self.push(result);
                }
            }
            Operator::ReturnCall { function_index } => {
                let arguments = self.pop_arguments(module.type_of(function_index));
                self.tail_call(function_index, arguments)?;
            }
            Operator::CallIndirect { type_index, table_index } => {
                let index = self.pop();
                let ty = module.type_at(type_index);
                self.table_size(table_index)?;
                let mut arguments = self.pop_arguments(ty);
                arguments.push(index);
                let results = self.linker.value_types(module.signature(ty).results())?;
                let results = self.invoke(
                    Callable::Dispatcher { table: table_index, ty },
                    arguments,
                    &results,
                );
                for result in results {
                    self.push(result);
                }
            }
            Operator::ReturnCallIndirect { type_index, table_index } => {
                let index = self.pop();
                let ty = module.type_at(type_index);
                let mut arguments = self.pop_arguments(ty);
                arguments.push(index);
                self.jump_to(Callable::Dispatcher { table: table_index, ty }, arguments)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn function(&mut self, index: u32) -> Result<Signature> {
        let module = self.linker.module;
        self.groups.insert(module.survey.tail_groups[index as usize]);
        self.starting_at(Callable::Function(index), module.type_of(index))
    }

    pub(super) fn dispatcher(&mut self, table: u32, ty: CoreTypeId) -> Result<Signature> {
        self.starting_at(Callable::Dispatcher { table, ty }, ty)
    }

    fn starting_at(&mut self, first: Callable, ty: CoreTypeId) -> Result<Signature> {
        let results = self.linker.value_types(self.linker.module.signature(ty).results())?;
        let parameters = self.entrance(first)?.parameters;
        while let Some(next) = self.unread.pop() {
            let Entrance { goto_label, parameters, span } = self.entrances[&next].clone();
            self.span = span;
            self.emit(StmtKind::GotoLabel(goto_label));
            match next {
                Callable::Function(index) => self.read_code(index, &parameters)?,
                Callable::Dispatcher { table, ty } => {
                    // Called from outside, each function of such a group would need a copy of the rest.
                    self.groups.extend(&self.linker.module.survey.shared_groups);
                    let mut arguments: Vec<_> =
                        parameters.iter().map(|&local| self.read_local(local)).collect();
                    let index = arguments.pop().expect("the index is the last parameter");
                    self.dispatch(table, ty, index, &arguments)?;
                }
                _ => unreachable!("nothing jumps to it"),
            }
        }
        Ok((parameters, results))
    }

    fn entrance(&mut self, to: Callable) -> Result<Entrance> {
        if let Some(entrance) = self.entrances.get(&to) {
            return Ok(entrance.clone());
        }
        let module = self.linker.module;
        let mut parameters = Vec::new();
        let goto_label = match to {
            Callable::Function(index) => {
                for (at, &ty) in (0..).zip(module.signature(module.type_of(index)).params()) {
                    let ty = self.linker.value_type(ty)?;
                    parameters.push(self.new_local(self.name_of_local(index, at), ty));
                }
                self.new_mark(&module.functions[index as usize].name)
            }
            Callable::Dispatcher { ty, .. } => {
                for ty in self.linker.value_types(module.signature(ty).params())? {
                    parameters.push(self.new_local("argument".to_owned(), ty));
                }
                let word = self.linker.int(U32);
                parameters.push(self.new_local("index".to_owned(), word));
                self.new_mark("dispatch")
            }
            _ => unreachable!("nothing jumps to it"),
        };
        let entrance = Entrance { goto_label, parameters, span: self.span };
        self.entrances.insert(to, entrance.clone());
        self.unread.push(to);
        Ok(entrance)
    }

    fn jump_to(&mut self, to: Callable, arguments: Vec<Expr>) -> Result<()> {
        let Entrance { goto_label, parameters, .. } = self.entrance(to)?;
        self.assign_at_once(&parameters, arguments);
        self.emit(StmtKind::Goto(goto_label));
        self.is_live = false;
        Ok(())
    }

    /// Calls a table's entry in tail position, or traps if that is no function of the type.
    fn dispatch(
        &mut self,
        table: u32,
        ty: CoreTypeId,
        index: Expr,
        arguments: &[Expr],
    ) -> Result<()> {
        let (key, callees) = self.callees_in(table, index)?;
        let (mut goto_labels, mut cases) = (BTreeMap::new(), Vec::new());
        for (value, function) in callees {
            if self.linker.module.has_type(function, ty) {
                let target =
                    *goto_labels.entry(function).or_insert_with(|| self.new_mark("callee"));
                cases.push(Case { value: value.into(), target });
            }
        }
        self.spend(cases.len() + goto_labels.len() * arguments.len())?;
        let default = self.new_mark("no_callee");
        self.switch(&key, &cases, default);
        self.emit(StmtKind::GotoLabel(default));
        self.trap(Cause::Callee);
        for (function, goto_label) in goto_labels {
            self.emit(StmtKind::GotoLabel(goto_label));
            self.tail_call(function, arguments.to_vec())?;
        }
        self.is_live = false;
        Ok(())
    }

    fn pop_arguments(&mut self, ty: CoreTypeId) -> Vec<Expr> {
        self.pop_many(self.linker.module.signature(ty).params().len())
    }

    pub(super) fn call(&mut self, function: u32, arguments: Vec<Expr>) -> Result<Vec<Expr>> {
        let module = self.linker.module;
        if module.body(function).is_none() {
            return self.call_import(function, arguments);
        }
        let results =
            self.linker.value_types(module.signature(module.type_of(function)).results())?;
        Ok(self.invoke(Callable::Function(function), arguments, &results))
    }

    pub(super) fn tail_call(&mut self, function: u32, arguments: Vec<Expr>) -> Result<()> {
        if self.groups.contains(&self.linker.module.survey.tail_groups[function as usize]) {
            return self.jump_to(Callable::Function(function), arguments);
        }
        self.call_and_return(function, arguments)
    }

    pub(super) fn call_and_return(&mut self, function: u32, arguments: Vec<Expr>) -> Result<()> {
        let results = self.call(function, arguments)?;
        self.emit(StmtKind::Return(results));
        self.is_live = false;
        Ok(())
    }

    pub(super) fn invoke(
        &mut self,
        callable: Callable,
        arguments: Vec<Expr>,
        results: &[TypeId],
    ) -> Vec<Expr> {
        self.settle_for_effect();
        let callee = Callee::Direct(self.linker.id(callable, self.span));
        self.emit_call(callee, arguments, results)
    }

    /// It changes nothing that a waiting operand may read.
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: Vec<Expr>,
        results: &[TypeId],
    ) -> Vec<Expr> {
        let callee = Callee::Direct(self.linker.id(Callable::Intrinsic(intrinsic), self.span));
        self.emit_call(callee, arguments, results)
    }

    /// A routine that gives one value, and changes nothing.
    pub(super) fn routine(
        &mut self,
        name: &'static str,
        arguments: Vec<Expr>,
        result: IntType,
    ) -> Expr {
        let callee = self.linker.id(Callable::Routine(name), self.span);
        let result = self.linker.int(result);
        self.emit_call(Callee::Direct(callee), arguments, &[result]).remove(0)
    }

    pub(super) fn emit_call(
        &mut self,
        callee: Callee,
        arguments: Vec<Expr>,
        results: &[TypeId],
    ) -> Vec<Expr> {
        let results: Vec<_> = results.iter().map(|&ty| self.temporary(ty)).collect();
        let values = results.iter().map(|&local| self.read_local(local)).collect();
        self.emit(StmtKind::Call(Call { callee, arguments, results }));
        values
    }
}
