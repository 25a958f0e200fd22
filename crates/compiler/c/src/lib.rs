//! The C front end and the C library: from C files to the source tree.
//!
//! Each translation unit is preprocessed, parsed and checked into a typed tree. Lowering then starts
//! at `main`, and takes only what it reaches. A library file is compiled when it is first needed.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows nothing of 8051 code.

mod assembly;
mod check;
mod fold;
mod foreign;
mod format;
mod hardware;
mod image;
mod keil;
mod lexer;
mod library;
mod limits;
mod link;
mod literal;
mod lower;
mod parse;
mod pre_main;
mod preprocess;
mod report;
mod reset;
mod sections;
mod serial;
mod settings;
mod splice;
mod start_up;
mod symbols;
mod syntax;
mod token;
mod typed;
mod types;
mod unit;
mod warnings;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use lockstep_assembly::area;
pub use lockstep_assembly::symbols::TRAMPOLINES;
use lockstep_diagnostics::{Diagnostic, FileId, SourceMap, Span};
use lockstep_source::{Program, Space, Types};
use rustc_hash::FxHashSet;

pub use crate::foreign::{Foreign, Imported};
use crate::report::{Fallible, Loc, Report};
pub use crate::sections::LinkOptions;
pub use crate::serial::wait_for_serial_port;
pub use crate::settings::{Language, Settings, Standard};
pub use crate::start_up::lowest_stack_pointer;
pub use crate::unit::{Examined, Include, Includes, Linkage, examine, included, preprocessed};
pub use crate::warnings::WarningSet;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub include_dirs: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub undefines: Vec<String>,
    /// What each `#include` finds, in place of a search of the disk.
    pub stored_includes: Option<Includes>,
    /// The inputs that have options of their own.
    pub objects: BTreeMap<FileId, Options>,
    pub model: Model,
    pub settings: Settings,
    pub link: LinkOptions,
}

/// SDCC's memory model: where assembly and `__at` expect an object that names no space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Model {
    #[default]
    Small,
    Medium,
    Large,
    /// As the large one, and every function is `__banked`.
    Huge,
}

impl Model {
    fn space(self) -> Space {
        match self {
            Self::Small => Space::Data,
            Self::Medium => Space::Pdata,
            Self::Large | Self::Huge => Space::Xdata,
        }
    }
}

/// Compiles and links `inputs`. The program has no labels yet, and is absent if there is an error.
///
/// The caller provides the stack: the deepest nesting that is accepted fits in 512 MB.
pub fn compile(
    inputs: &[FileId],
    options: &Options,
    sources: &mut SourceMap,
) -> (Option<Program>, Vec<Diagnostic>) {
    let (linked, mut diagnostics) = compile_part(inputs, options, sources);
    let program = linked.and_then(|(mut program, _)| {
        let outcome = wait_for_serial_port(&mut program, sources);
        outcome.map(|()| program).map_err(|errors| diagnostics.extend(errors)).ok()
    });
    (program, diagnostics)
}

/// Likewise, for a program to which a module is yet to be added. Its output does not wait for the serial port.
pub fn compile_part(
    inputs: &[FileId],
    options: &Options,
    sources: &mut SourceMap,
) -> (Option<(Program, Vec<Imported>)>, Vec<Diagnostic>) {
    let build = |sources: &mut SourceMap, sharing| {
        let mut session = Session { sharing, ..Session::new(sources, options) };
        for &file in inputs {
            translate(file, options.objects.get(&file).unwrap_or(options), &mut session);
        }
        let linked = link_and_lower(options, &mut session).map(|it| (it, session.imported));
        (linked, session.report.finish(), session.sharing)
    };
    let (mut program, mut diagnostics, mut sharing) = build(sources, Sharing::default());
    sharing.heap = program.as_ref().is_ok_and(|it| library::handler_uses_heap(&it.0, sources));
    if sharing.heap || !sharing.counters.is_empty() {
        (program, diagnostics, _) = build(sources, sharing);
    }
    (program.ok(), diagnostics)
}

fn link_and_lower(options: &Options, session: &mut Session) -> Fallible<Program> {
    let roots = link::link(session)?;
    start_up::follow_symbols(options, session);
    format::warn_of_conversions(session);
    let program = lower::lower(&roots, Types::default(), session)?;
    start_up::refuse_own_heap(session);
    settings::refuse_unmet(session)?;
    Ok(program)
}

/// Compiles the functions that another front end calls, from `file` and the library. They are the
/// program's first, in the order of `names`, and its types go on from `types`.
pub fn routines(
    file: FileId,
    names: &[&str],
    defines: Vec<String>,
    types: Types,
    sources: &mut SourceMap,
) -> Result<Program, Vec<Diagnostic>> {
    let options = Options { defines, ..Options::default() };
    let mut session = Session::new(sources, &options);
    translate(file, &options, &mut session);
    let loc = Loc::new(Span { file, start: 0, end: 0 });
    let mut declare = |name: &&str| {
        session.symbols.declare(
            session.names.intern(name),
            symbols::Origin::External,
            types::Ty::VOID,
            loc,
        )
    };
    let roots: Vec<_> = names.iter().map(&mut declare).collect();
    lower::lower(&roots, types, &mut session).map_err(|_| session.report.finish())
}

/// What all the translation units of one program share.
struct Session<'a> {
    sources: &'a mut SourceMap,
    names: token::Names,
    report: Report,
    files: preprocess::Files,
    types: types::Types,
    symbols: symbols::Symbols,
    requests: settings::Requests,
    link: LinkOptions,
    sections: sections::Sections,
    assembly: assembly::Texts,
    /// In the order of the inputs.
    units: Vec<FileId>,
    /// If not, the program's own code starts it, and the pre-main may never run.
    calls_main: bool,
    default_space: Space,
    sharing: Sharing,
    /// The files of the library that have been compiled.
    supplied: FxHashSet<&'static str>,
    imported: Vec<Imported>,
}

/// What handlers share with other code. Only the whole program shows it, so a program that shares
/// any of this is compiled a second time.
#[derive(Default)]
struct Sharing {
    heap: bool,
    /// The static counters of delay loops.
    counters: FxHashSet<symbols::SymbolId>,
}

impl<'a> Session<'a> {
    fn new(sources: &'a mut SourceMap, options: &Options) -> Self {
        Self {
            sources,
            names: token::Names::default(),
            report: Report::default(),
            files: preprocess::Files::default(),
            types: types::Types::default(),
            symbols: symbols::Symbols::default(),
            requests: settings::Requests::default(),
            link: options.link.clone(),
            sections: sections::Sections::new(&options.link),
            assembly: assembly::Texts::default(),
            units: Vec::new(),
            calls_main: true,
            default_space: options.model.space(),
            sharing: Sharing::default(),
            supplied: FxHashSet::default(),
            imported: Vec::new(),
        }
    }

    /// As with SDCC, it may be `static`.
    fn main(&self) -> Option<symbols::SymbolId> {
        let name = self.names.find("main")?;
        let mut in_c = self.symbols.functions.iter().copied();
        self.defined("main").or_else(|| in_c.find(|&id| self.symbols[id].name == name))
    }

    /// The symbol with external linkage and this name, if it has a definition.
    fn defined(&self, name: &str) -> Option<symbols::SymbolId> {
        let id = self.symbols.external(self.names.find(name)?)?;
        self.symbols[id].definition.is_some().then_some(id)
    }
}

/// Adds the declarations and definitions of one translation unit to the session's symbols.
fn translate(file: FileId, options: &Options, session: &mut Session) {
    session.units.push(file);
    if assembly::is_assembly(session.sources.file(file), &options.settings) {
        return assembly::add_file(file, options, session);
    }
    let Ok(preprocessed) = preprocess::preprocess(file, options, session) else { return };
    let areas = preprocessed.areas.clone();
    if let Ok(unit) = parse::parse(preprocessed, &session.names, &mut session.report) {
        check::check(file, unit, &areas, options, session);
    }
}

/// `1 argument`, `2 arguments`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
