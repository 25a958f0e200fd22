//! Refuses to share data that the module's compiler lays out otherwise.

use lockstep_diagnostics::Diagnostic;

use crate::Session;
use crate::symbols::SymbolId;
use crate::types::{Int, Ty, Type, Types};

/// `functions` are those that the module calls or defines.
pub fn check(functions: &[SymbolId], session: &mut Session) {
    let types = &session.types;
    let signature = |id: SymbolId| types.signature(session.symbols[id].ty);
    // What C hands out is a handle, which the module only gives back.
    let results = functions.iter().filter_map(|&id| types.pointee(signature(id)?.result));
    let handles = Vec::from_iter(results.filter(|&ty| types.is_record(ty)));
    let mut errors = Vec::new();
    for &id in functions {
        let Some(signature) = signature(id) else { continue };
        let pointed = signature.parameters.iter().flatten().filter_map(|&ty| types.pointee(ty));
        let pointed = pointed.filter(|&ty| handles.iter().all(|&it| types[it] != types[ty]));
        let passed = signature.parameters.iter().flatten().chain([&signature.result]);
        for ty in pointed.chain(passed.copied().filter(|&ty| types.is_record(ty))) {
            let Err(reason) = alignment(types, ty) else { continue };
            let message =
                format!("C and the module cannot share `{}`: {reason}", types.describe(ty));
            let advice = "call it through a C function that takes scalars or bytes, or `void *` if both layouts agree";
            errors.push((session.symbols[id].loc, Diagnostic::error("type", message).note(advice)));
        }
    }
    for (loc, error) in errors {
        session.report.add(loc, error);
    }
}

/// The type's alignment in WebAssembly, or why its bytes differ there.
fn alignment(types: &Types, ty: Ty) -> Result<u32, &'static str> {
    let size = types.size(ty).unwrap_or(1);
    match types[ty] {
        Type::Pointer(_) => Err("a pointer in memory has another form in each"),
        Type::Int(Int::Int | Int::UInt) => Err("an `int` has 2 bytes here, and 4 there"),
        Type::Array(element, _) => alignment(types, element),
        Type::Record(_) => {
            let mut greatest = 1;
            for member in types.body(ty).iter().flat_map(|body| &body.members) {
                let own = if member.bits.is_some() { 1 } else { alignment(types, member.ty)? };
                if !member.offset.is_multiple_of(own) {
                    return Err("only the module has padding between its members");
                }
                greatest = greatest.max(own);
            }
            match size.is_multiple_of(greatest) {
                true => Ok(greatest),
                false => Err("only the module has padding after its members"),
            }
        }
        _ => Ok(size.max(1)),
    }
}
