//! The link with a WebAssembly module, which another front end compiles.

mod layout;

use std::rc::Rc;

use lockstep_diagnostics::Diagnostic;

use crate::Session;
use crate::report::Loc;
use crate::symbols::{Definition, Origin, Strength, SymbolId};
use crate::typed::{Expr, Form, Function, Variable};
use crate::types::{Signature, Ty, Type};

/// The names of its functions.
#[derive(Clone, Debug, Default)]
pub struct Foreign {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

/// A function of C or of assembly that the module imports.
#[derive(Clone, Debug)]
pub struct Imported {
    pub name: String,
    /// For each parameter, whether it points to something `const`.
    pub is_read_only: Vec<bool>,
}

/// Gives each export that C declares a body, which the other front end replaces.
pub fn define_exports(top: Loc, session: &mut Session) {
    for name in session.link.foreign.exports.clone() {
        if name == "main" {
            let ty = session.types.intern(Type::Function(Rc::new(Signature::returning(Ty::INT))));
            session.symbols.declare(session.names.intern("main"), Origin::External, ty, top);
        }
        let Some(id) = session.names.find(&name).and_then(|it| session.symbols.external(it)) else {
            continue;
        };
        let (loc, signature) =
            (session.symbols[id].loc, session.types.signature(session.symbols[id].ty));
        let problem = match signature {
            _ if session.symbols[id].definition.is_some() => {
                "is defined here, and in the module too"
            }
            None => "is a function of the module",
            Some(signature) if signature.variadic => {
                "is a function of the module, so it cannot be variadic"
            }
            Some(signature) => {
                let function = stub(
                    Signature {
                        parameters: Some(signature.parameters.clone().unwrap_or_default()),
                        ..**signature
                    },
                    loc,
                );
                session.symbols[id].definition =
                    Some((Definition::Function(Rc::new(function)), Strength::Firm));
                continue;
            }
        };
        session.report.add(loc, Diagnostic::error("conflict", format!("`{name}` {problem}")));
    }
}

/// It has an effect, so that no loop around a call of it is taken for a delay.
fn stub(signature: Signature, loc: Loc) -> Function {
    let types = signature.parameters.clone().unwrap_or_default();
    let mut function =
        Function::bodiless(Rc::new(signature), Form::Compiled { unit: loc.span.file }, loc);
    for ty in types {
        let variable =
            Variable { name: None, ty, address_taken: false, named_by_assembly: false, loc };
        function.parameters.push(function.variables.push(variable));
    }
    function.body.push(crate::pre_main::halt(Expr::constant(0, Ty::INT, loc)));
    function
}

/// The imports that the program defines.
pub fn imports(session: &mut Session) -> Vec<SymbolId> {
    let mut found = Vec::new();
    for name in session.link.foreign.imports.clone() {
        let Some(id) = session.defined(&name) else { continue };
        let symbol = &session.symbols[id];
        let problem = match symbol.function() {
            None => "is no function",
            Some(_) if symbol.is_handler() => "is a handler",
            Some(function) if function.signature.variadic => "is variadic",
            Some(function) => {
                let Signature { result, parameters, .. } = &*function.signature;
                let is_const = |&ty: &Ty| {
                    session
                        .types
                        .pointee(ty)
                        .map_or(session.types.is_record(ty), |to| to.qualifiers.constant)
                };
                // The address for a record that it returns comes first.
                let hidden = session.types.is_record(*result).then_some(false);
                let is_read_only =
                    hidden.into_iter().chain(parameters.iter().flatten().map(is_const)).collect();
                session.imported.push(Imported { name, is_read_only });
                found.push(id);
                continue;
            }
        };
        let message = format!("the module imports `{name}`, but it {problem}");
        session.report.add(symbol.loc, Diagnostic::error("conflict", message));
    }
    let exports = session.link.foreign.exports.iter().filter(|name| *name != "main");
    let exports = exports.filter_map(|name| session.symbols.external(session.names.find(name)?));
    layout::check(&Vec::from_iter(exports.chain(found.iter().copied())), session);
    found
}
