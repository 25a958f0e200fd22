//! The bodies of the pre-main and of the handlers.

use lockstep_source::{Callee, Cause, FuncId, IntType, StmtKind};

use super::{Body, U32};
use crate::layout::segments_fit;
use crate::link::Callable;
use crate::refusal::Result;

impl Body<'_, '_> {
    /// `first` are the functions that run before `main`. In a mixed program it returns to the host's pre-main.
    pub fn pre_main(mut self, first: &[u32], main: Option<u32>) -> Result<()> {
        let module = self.linker.module;
        self.span = main.map_or(module.span, |it| module.functions[it as usize].span);
        self.linker.program.functions[self.id].span = self.span;
        self.emit(StmtKind::Initialise);
        let is_unsound = self.constant((!segments_fit(module)).into(), U32);
        self.trap_if(is_unsound, Cause::Memory);
        for &index in first {
            self.invoke(Callable::Function(index), Vec::new(), &[]);
        }
        let Some(main) = main else {
            self.emit(StmtKind::Return(Vec::new()));
            self.finish(Vec::new(), Vec::new());
            return Ok(());
        };
        let signature = module.signature(module.type_of(main));
        let zero = self.constant(0, U32);
        let results = self.linker.value_types(signature.results())?;
        let result = self
            .invoke(
                Callable::Function(main),
                vec![zero.clone(); signature.params().len()],
                &results,
            )
            .pop();
        let result = self.cast(result.unwrap_or(zero), IntType::I16);
        let Some(stub) =
            self.linker.host.and_then(|host| Some(&host.program.functions[host.function("main")?]))
        else {
            self.emit(StmtKind::Halt(result));
            self.finish(Vec::new(), Vec::new());
            return Ok(());
        };
        let values = stub
            .results
            .iter()
            .map(|&ty| self.cast(result.clone(), self.types().as_int(ty)))
            .collect();
        self.emit(StmtKind::Return(values));
        let parameters = stub
            .parameters
            .iter()
            .map(|&it| self.new_local(String::new(), stub.locals[it].ty))
            .collect();
        self.finish(parameters, stub.results.clone());
        Ok(())
    }

    pub fn handler(mut self, callee: FuncId) {
        self.emit_call(Callee::Direct(callee), Vec::new(), &[]);
        self.emit(StmtKind::Return(Vec::new()));
        self.finish(Vec::new(), Vec::new());
    }
}
