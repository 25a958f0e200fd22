//! Calls between the module and the host. An integer is cut or extended as C would, and a pointer is converted.

use lockstep_diagnostics::Diagnostic;
use lockstep_recover::{Intrinsic, Loan};
use lockstep_source::{Expr, FuncId, IntType, StmtKind, Type, TypeId};
use wasmparser::{FuncType, ValType};

use super::{Body, U32};
use crate::host::Host;
use crate::link::Callable;
use crate::refusal::Result;

impl<'a> Body<'_, 'a> {
    fn host(&self) -> &'a Host {
        self.linker.host.expect("the program is mixed")
    }

    pub(super) fn call_host(
        &mut self,
        function: u32,
        name: &str,
        id: FuncId,
        arguments: Vec<Expr>,
    ) -> Result<Vec<Expr>> {
        let (module, host) = (self.linker.module, self.host());
        let signature = module.signature(module.type_of(function));
        let (parameters, results) = self.host_signature(id, signature, true)?;
        let mut passed = Vec::new();
        self.linker.uses_memory |= self.has_pointer(&parameters, &results);
        for (position, (argument, ty)) in arguments.into_iter().zip(parameters).enumerate() {
            passed.push(self.give(argument, ty, || host.loan(module, name, position)));
        }
        let given = self.invoke(Callable::Foreign(id), passed, &results);
        given
            .into_iter()
            .zip(signature.results())
            .map(|(value, &ty)| self.take(value, ty))
            .collect()
    }

    /// Makes this function take the place of the host's `stub`, and call the module's `function`.
    pub fn export(mut self, stub: FuncId, function: u32) -> Result<()> {
        let module = self.linker.module;
        let signature = module.signature(module.type_of(function));
        let (parameters, results) = self.host_signature(stub, signature, false)?;
        self.linker.uses_memory |= self.has_pointer(&parameters, &results);
        let locals = Vec::from_iter(
            parameters.into_iter().map(|ty| self.new_local("argument".to_owned(), ty)),
        );
        let arguments = locals
            .iter()
            .zip(signature.params())
            .map(|(&local, &ty)| self.take(self.read_local(local), ty));
        let arguments = arguments.collect::<Result<_>>()?;
        let given = self.call(function, arguments)?;
        let forever = || Loan { may_write: true, may_keep: true };
        let values = given
            .into_iter()
            .zip(&results)
            .map(|(value, &ty)| self.give(value, ty, forever))
            .collect();
        self.emit(StmtKind::Return(values));
        self.finish(locals, results);
        Ok(())
    }

    /// The types of the parameters and the results of a host's function, which must suit the module's.
    fn host_signature(
        &self,
        id: FuncId,
        signature: &FuncType,
        is_import: bool,
    ) -> Result<(Vec<TypeId>, Vec<TypeId>)> {
        let function = &self.host().program.functions[id];
        let parameters =
            Vec::from_iter(function.parameters.iter().map(|&it| function.locals[it].ty));
        let types = self.types();
        let suits = |(&ours, &theirs): (&ValType, &TypeId)| match ours {
            ValType::I32 => types.size(theirs) <= 4,
            ValType::F32 => types[theirs] == Type::Int(U32),
            _ => ours == ValType::I64 && types.size(theirs) == 8,
        };
        // The caller may leave a result out.
        let (wanted, given) = (signature.results().len(), function.results.len());
        let has_result = if is_import { wanted <= given } else { given <= wanted };
        let mut pairs = signature
            .params()
            .iter()
            .zip(&parameters)
            .chain(signature.results().iter().zip(&function.results));
        let is_code = |&ty: &TypeId| {
            types.pointee(ty).is_some_and(|to| matches!(types[to], Type::Function { .. }))
        };
        let (problem, advice) = if parameters.iter().chain(&function.results).any(is_code) {
            (
                "passes a pointer to a function, which C and the module cannot share",
                "export the function, and name it in C",
            )
        } else if parameters.len() != signature.params().len() || !has_result || !pairs.all(suits) {
            (
                "has different types in C and in the module",
                "a routine of assembly needs a declaration in a C file",
            )
        } else {
            return Ok((parameters, function.results.clone()));
        };
        let error = Diagnostic::error("type", format!("`{}` {problem}", function.name));
        Err(error
            .note_at(function.span, format!("the module's type is `{signature}`"))
            .note(advice)
            .into())
    }

    fn has_pointer(&self, parameters: &[TypeId], results: &[TypeId]) -> bool {
        let has_memory = self.linker.module.types.as_ref().memory_count() > 0;
        has_memory && parameters.iter().chain(results).any(|&ty| self.types().pointee(ty).is_some())
    }

    fn give(&mut self, value: Expr, ty: TypeId, loan: impl FnOnce() -> Loan) -> Expr {
        match self.types()[ty] {
            Type::Int(int) => self.cast(value, int),
            _ => self.intrinsic(Intrinsic::Lend(loan()), vec![value], &[ty]).remove(0),
        }
    }

    fn take(&mut self, value: Expr, ty: ValType) -> Result<Expr> {
        let wanted = self.linker.value_type(ty)?;
        let int: IntType = self.types().as_int(wanted);
        Ok(match self.types()[value.ty] {
            Type::Int(_) => self.cast(value, int),
            _ => self.intrinsic(Intrinsic::Adopt, vec![value], &[wanted]).remove(0),
        })
    }
}
