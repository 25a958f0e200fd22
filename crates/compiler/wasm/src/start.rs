//! The code that the chip starts: the pre-main, and a handler for each exported `interrupt_N`.

use lockstep_diagnostics::Diagnostic;
use lockstep_recover::{Export, MAX_THREADS};
use lockstep_source::{Handler, Sharing};
use wasmparser::ValType::I32;

use crate::Module;
use crate::body::Body;
use crate::host::Host;
use crate::link::{Callable, Linker};
use crate::names::printable;
use crate::refusal::Result;

const HANDLER: &str = "interrupt";
/// What other toolchains call one.
const SYNONYMS: [&str; 5] = ["int", "irq", "isr", "vector", "handler"];
const MAX_TYPOS: usize = 2;
const LAST_VECTOR: u8 = 31;
/// A linker exports it if the module has constructors that nothing else calls.
const CONSTRUCTORS: &str = "_initialize";

/// Writes their code, and has what they call translated.
pub fn roots(linker: &mut Linker) -> Result<()> {
    let module = linker.module;
    let main = module.export("main");
    if main.is_none() && linker.host.is_none() {
        let error = Diagnostic::error("undefined", "the module does not export a function `main`");
        return Err(error.at(module.span).into());
    }
    if let Some(main) = main
        && let signature = module.signature(module.type_of(main))
        && !matches!((signature.params(), signature.results()), ([] | [I32, I32], [] | [I32]))
    {
        return Err(wrong(
            module,
            main,
            "`main` must take nothing or two `i32`, and give an `i32`",
        )
        .into());
    }
    let handlers = handlers(module)?;
    for &(vector, name, index) in &handlers {
        let function = linker.declare(name.to_owned(), module.functions[index as usize].span);
        linker.program.functions[function].external_linkage = true;
        let handler =
            Handler { function, vector: Some(vector), bank: 0, sharing: Sharing::Nothing };
        linker.program.handlers.push(handler);
    }
    let constructors = module.export(CONSTRUCTORS).filter(|&it| is_procedure(module, it));
    let first = Vec::from_iter(module.start.into_iter().chain(constructors));
    Body::new(linker, linker.program.entry).pre_main(&first, main)?;
    for (handler, (_, name, index)) in linker.program.handlers.clone().into_iter().zip(handlers) {
        // The handler stands for it in reports, and has all of its time.
        let id = linker.id(Callable::Function(index), module.span);
        let function = &mut linker.program.functions[id];
        if function.name == name {
            function.name = format!("{name}.body");
            function.external_linkage = false;
        }
        Body::new(linker, handler.function).handler(id);
    }
    Ok(())
}

/// Writes the functions through which the host calls the module.
pub fn exports(linker: &mut Linker, host: &Host) -> Result<Vec<Export>> {
    let module = linker.module;
    let stubs = host.stubs(module);
    let mut asynchronous = host.asynchronous(false);
    if !linker.program.handlers.is_empty() || stubs.iter().any(|it| asynchronous.contains(&it.1)) {
        asynchronous = host.asynchronous(true);
    }
    let mut exports = Vec::new();
    for (name, stub, index) in stubs.into_iter().filter(|it| it.0 != "main") {
        let entry = linker.declare(name.to_owned(), module.functions[index as usize].span);
        Body::new(linker, entry).export(stub, index)?;
        exports.push(Export { stub, entry, is_asynchronous: asynchronous.contains(&stub) });
    }
    if linker.program.handlers.len() + exports.iter().filter(|it| it.is_asynchronous).count() + 2
        > MAX_THREADS
    {
        let message = format!(
            "the module has more than the limit of {} handlers and exports that handlers call",
            MAX_THREADS - 2
        );
        return Err(Diagnostic::error("limit", message).into());
    }
    Ok(exports)
}

fn wrong(module: &Module, function: u32, message: &str) -> Diagnostic {
    Diagnostic::error("type", message).at(module.functions[function as usize].span)
}

fn is_procedure(module: &Module, function: u32) -> bool {
    let signature = module.signature(module.type_of(function));
    signature.params().is_empty() && signature.results().is_empty()
}

/// The vector, the name and the function of each, by rising vector.
fn handlers(module: &Module) -> Result<Vec<(u8, &str, u32)>> {
    let mut handlers = Vec::new();
    for (name, index) in &module.exports {
        let Some(number) = meant_vector(name, is_procedure(module, *index)) else { continue };
        let vector = number.parse().ok().filter(|&it| it <= LAST_VECTOR);
        let problem = match vector.map(|vector: u8| (vector, format!("{HANDLER}_{vector}"))) {
            None => format!("must end in the number of an interrupt, from 0 to {LAST_VECTOR}"),
            Some((_, right)) if *name != right => {
                format!("looks like a handler, which must be called `{right}`")
            }
            Some(_) if !is_procedure(module, *index) => {
                "is a handler, so it can have no parameters or results".to_owned()
            }
            Some((vector, _)) => {
                handlers.push((vector, &name[..], *index));
                continue;
            }
        };
        return Err(wrong(module, *index, &format!("`{}` {problem}", printable(name))).into());
    }
    handlers.sort_unstable();
    Ok(handlers)
}

/// What follows the word, in a name that spells a handler's or nearly so.
fn meant_vector(name: &str, is_procedure: bool) -> Option<&str> {
    let (word, number) =
        name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
    let letters = word.to_lowercase().replace(|it: char| !it.is_alphabetic(), "");
    let is_near = strsim::damerau_levenshtein(&letters, HANDLER) <= MAX_TYPOS;
    let is_synonym =
        is_procedure && SYNONYMS.contains(&&letters[..]) && number.parse::<u8>().is_ok();
    (is_synonym || (is_near && (!number.is_empty() || (is_procedure && letters == HANDLER))))
        .then_some(number)
}

/// Warns of each export that could be a handler, and that nothing calls.
pub fn warn_of_idle_exports(linker: &mut Linker) {
    let module = linker.module;
    for (name, index) in &module.exports {
        if is_procedure(module, *index)
            && !linker.has(Callable::Function(*index))
            && !name.starts_with('_')
        {
            let warning = Diagnostic::warning(
                "unused",
                format!("nothing calls the export `{}`", printable(name)),
            );
            let warning = warning.at(module.functions[*index as usize].span);
            linker.warnings.push(
                warning
                    .note(format!("a handler is called `{HANDLER}_N`, where N is its interrupt")),
            );
        }
    }
}
