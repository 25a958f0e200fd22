//! The C and the assembly that a module is linked with.

use lockstep_c::{Foreign, Imported};
use lockstep_recover::Loan;
use lockstep_source::calls::CallGraph;
use lockstep_source::{FuncId, Program, Role};

use crate::module::Origin;
use crate::{Module, loans};

pub struct Host {
    pub program: Program,
    pub imported: Vec<Imported>,
}

impl Module {
    /// What the C front end must know of it.
    pub fn foreign(&self) -> Foreign {
        let imports = self.functions.iter().filter_map(|function| match &function.origin {
            Origin::Imported { module, name } if module == "env" => Some(name.clone()),
            _ => None,
        });
        Foreign {
            imports: imports.collect(),
            exports: self.exports.iter().map(|it| it.0.clone()).collect(),
        }
    }
}

impl Host {
    /// The function that has this name for the link.
    pub fn function(&self, name: &str) -> Option<FuncId> {
        let mut functions = self.program.functions.iter();
        functions
            .find(|(_, it)| it.name == name && it.external_linkage && it.role == Role::Ordinary)
            .map(|it| it.0)
    }

    /// None unless the host defines the import.
    pub fn import(&self, name: &str) -> Option<(FuncId, &Imported)> {
        self.function(name).zip(self.imported.iter().find(|it| it.name == name))
    }

    /// The exports that it calls, each with its stub and the module's function.
    pub fn stubs<'m>(&self, module: &'m Module) -> Vec<(&'m str, FuncId, u32)> {
        let stub =
            |(name, index): &'m (String, u32)| Some((&name[..], self.function(name)?, *index));
        module.exports.iter().filter_map(stub).collect()
    }

    pub fn loan(&self, module: &Module, name: &str, position: usize) -> Loan {
        let (id, imported) = self.import(name).expect("the host defines it");
        let stubs = Vec::from_iter(self.stubs(module).into_iter().map(|it| it.1));
        let loan = loans::loan(&self.program, &stubs, id, position);
        Loan {
            may_write: loan.may_write && imported.is_read_only.get(position) != Some(&true),
            ..loan
        }
    }

    /// The functions that may run in a handler or a task. With `via_imports`, one of the module's may call any import.
    pub fn asynchronous(&self, via_imports: bool) -> Vec<FuncId> {
        let calls = CallGraph::of(&self.program);
        let imports =
            self.imported.iter().filter(|_| via_imports).filter_map(|it| self.function(&it.name));
        let starts = self.program.roots().filter(|&root| root != self.program.entry).chain(imports);
        starts.flat_map(|root| Vec::from_iter(calls.reached(root, |_| true).iter())).collect()
    }
}
