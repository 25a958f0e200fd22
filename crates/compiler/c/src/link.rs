//! Joins the translation units, and checks that they agree.

use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_source::Space;

use crate::report::{Failed, Fallible, Loc};
use crate::symbols::{Definition, SymbolId};
use crate::types::{Qualifiers, Type};
use crate::{Session, assembly, check, foreign, hardware, library, pre_main, reset, sections};

/// Returns the pre-main, and then what counts although nothing in C may name it.
pub fn link(session: &mut Session) -> Fallible<Vec<SymbolId>> {
    let Some(&file) = session.units.first() else {
        return Err(session.report.add_unplaced(Diagnostic::error("inputs", "there is no input")));
    };
    let top = Loc::new(Span { file, start: 0, end: 0 });
    assembly::define_numbers(top, session);
    foreign::define_exports(top, session);
    assembly::define_exports(reset::first_unit(session), session);
    let imports = foreign::imports(session);
    compare_views(session);
    check::refuse_writes_to_constants(session);
    if session.report.has_errors() {
        return Err(Failed);
    }
    sections::warn_of_idle_bases(session);
    let main = reset::choose(session)?;
    hardware::drop_vectors(main, session);
    let entry = pre_main::build(main, top, session)?;
    Ok([entry].into_iter().chain(sections::pin_constants(session)).chain(imports).collect())
}

/// Compares what each unit declares with the definition.
fn compare_views(session: &mut Session) {
    let Session { sources, names, report, types, symbols, default_space, .. } = session;
    report.start_unit();
    for view in &std::mem::take(&mut symbols.views) {
        // A declaration may name the space that SDCC would choose for the definition.
        let implied = symbols[view.symbol].space_for_assembly(types, *default_space);
        if view.ty.qualifiers.space == Some(implied) && !view.ty.is_register() {
            let space = Qualifiers { space: Some(implied), ..Qualifiers::NONE };
            symbols[view.symbol].ty = types.qualified(symbols[view.symbol].ty, space);
        }
        let symbol = &symbols[view.symbol];
        // A program may replace a library function by one of another type, such as `void putchar(char)`.
        let is_built_in = library::owns(sources.file(view.loc.span.file));
        let is_placed = symbol.definition.is_some() || symbol.attributes.address.is_some();
        // A label of assembly has a memory, but no type.
        let is_label = matches!(symbol.definition, Some((Definition::Alias(..), _)))
            && !types.is_function(view.ty)
            && assembly::agrees(view.ty, symbols[symbols.unaliased(view.symbol).0].ty);
        if !is_placed || is_built_in || is_label || types.compatible(view.ty, symbol.ty) {
            continue;
        }
        let name = names.text(symbol.name);
        let declared = types.describe(view.ty);
        let defined = types.describe(symbol.ty);
        let message = format!("`{name}` is declared as `{declared}`, but defined as `{defined}`");
        let space = view.ty.qualifiers.space;
        // Code that sends an object out often declares it as its bytes.
        let is_bytes = matches!(types[view.ty], Type::Array(element, None) if types.size(element) == Some(1))
            && types.is_record(symbol.ty);
        // On the FX2 these are one memory, and the object may change through either name.
        let spaces = [space, symbol.ty.qualifiers.space];
        let is_aliased =
            spaces.contains(&Some(Space::Code)) && spaces.contains(&Some(Space::Xdata));
        let is_harmless = (is_bytes || types.same_representation(view.ty, symbol.ty))
            && view.ty.is_register() == symbol.ty.is_register()
            && (space.is_none() || is_aliased || space == symbol.ty.qualifiers.space);
        let mut diagnostic = if is_harmless {
            Diagnostic::warning("conflict", message)
        } else {
            Diagnostic::error("conflict", message)
        };
        if types.mixes_plain_chars(view.ty, symbol.ty) {
            diagnostic = diagnostic.note("only one of the two files has `--fsigned-char`");
        } else if declared == defined {
            diagnostic = diagnostic.note("the two files give the type different members");
        }
        if is_aliased {
            diagnostic =
                diagnostic.note("that works only on a chip whose code and data share one RAM");
        }
        report.add(view.loc, diagnostic.note_at(symbol.loc.span, "it is defined here"));
        symbols[view.symbol].attributes.is_pinned |= is_aliased;
    }
}
