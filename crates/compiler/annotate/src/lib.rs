//! Prints the source tree as C, with its labels as costs or as comments.
//!
//! The C takes the same branches as the tree and holds its data in objects of the same shapes. It
//! assumes SDCC's integer widths and nothing else of SDCC, but keeps to what SDCC 4.2 compiles.
//!
//! This crate is internal to `lockstep` and has no stable API.

mod assembly;
mod comparison;
mod data;
mod expression;
mod flow;
mod fold;
mod function;
mod lines;
mod literal;
mod names;
mod obstacles;
mod operation;
mod place;
mod prelude;
mod relocation;
mod start_up;
mod text;
mod types;

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::{Diagnostic, SourceMap};
use rustc_hash::FxHashMap;

use self::names::Names;
use self::prelude::Prelude;
use self::start_up::StartUp;
use self::types::CTypes;
use lockstep_source::calls::CallGraph;
use lockstep_source::{FuncId, GlobalId, LabelId, Program, Role};

/// What the link has decided, as far as assembly can tell.
#[derive(Default)]
pub struct Link {
    /// The address at which the image starts.
    pub reset: u32,
    /// The address of each entry of standalone assembly.
    pub entries: BTreeMap<(FuncId, u32), u32>,
    /// The values of the linker's symbols.
    pub symbols: BTreeMap<String, u32>,
}

/// A self-contained program that adds each label's cost to `__cost` as it crosses the label.
pub fn annotated(
    program: &Program,
    costs: &SecondaryMap<LabelId, u32>,
    link: &Link,
) -> Result<String, Diagnostic> {
    obstacles::check_areas(program)?;
    let mut printer = Printer::new(program, Labels::Costs(costs), link);
    let file = printer.file();
    printer.assembly.cramped_entry.map_or(Ok(file), |span| Err(obstacles::cramped_entry(span)))
}

/// The same program with a comment for each label, which gives its name, its kind and its line.
pub fn labelled(program: &Program, sources: &SourceMap) -> String {
    Printer::new(program, Labels::Comments(sources), &Link::default()).file()
}

/// How labels are shown.
#[derive(Clone, Copy)]
enum Labels<'a> {
    Costs(&'a SecondaryMap<LabelId, u32>),
    Comments(&'a SourceMap),
}

impl Labels<'_> {
    fn shows(self, label: LabelId) -> bool {
        match self {
            Self::Costs(costs) => costs[label] != 0,
            Self::Comments(_) => true,
        }
    }
}

struct Printer<'a> {
    program: &'a Program,
    labels: Labels<'a>,
    calls: CallGraph,
    names: Names,
    types: CTypes<'a>,
    prelude: Prelude,
    /// The strings that are written where they are used, and so have no definition.
    literals: EntitySet<GlobalId>,
    /// The statements that store the pointers and the bits that no initialiser can express.
    late_stores: Vec<String>,
    /// The statements that give the objects in RAM their first values, if `main` does that.
    first_values: Vec<String>,
    /// The functions that `main` and a handler may be in at once.
    shared: EntitySet<FuncId>,
    start_up: StartUp,
    assembly: assembly::Parts,
    link: &'a Link,
}

impl<'a> Printer<'a> {
    fn new(program: &'a Program, labels: Labels<'a>, link: &'a Link) -> Self {
        let literals = data::literals(program);
        let calls = CallGraph::of(program);
        let mut shared = EntitySet::new();
        for handler in program.sharing_handlers() {
            let reached = calls.reached(handler, |_| true);
            shared.extend(reached.iter().filter(|&id| program.is_in_main_thread(id)));
        }
        let (start_up, assembly) = match labels {
            Labels::Costs(_) => (StartUp::of(program, &calls), assembly::Parts::new(program)),
            Labels::Comments(_) => Default::default(),
        };
        Self {
            program,
            labels,
            calls,
            names: Names::of(program, &literals),
            types: CTypes::new(&program.types),
            prelude: Prelude::new(program, labels, start_up.is_own),
            literals,
            late_stores: Vec::new(),
            first_values: Vec::new(),
            shared,
            start_up,
            assembly,
            link,
        }
    }

    fn file(&mut self) -> String {
        let globals = self.globals();
        let prototypes = self.prototypes();
        let functions = self.functions();
        let assembly = self.assembly_definitions();
        let (types, uses_spaces) = self.types.definitions();
        let is_reentrant = types.contains("__reentrant")
            || prototypes.contains("__reentrant")
            || !self.shared.is_empty();
        let mut sections = self.prelude.sections(self.labels, uses_spaces, is_reentrant);
        let variables = self.prelude.variables.iter().map(String::as_str).collect();
        sections.extend([types, prototypes, variables, globals, self.assembly.declarations()]);
        sections.extend(functions);
        sections.extend(assembly);
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    /// Callees come before their callers, so only these functions are named ahead of their text.
    fn needs_prototype(&self, id: FuncId) -> bool {
        self.calls.recursive.contains(id) || self.calls.address_taken.binary_search(&id).is_ok()
    }

    fn prototypes(&mut self) -> String {
        let mut text = String::new();
        for id in self.program.functions.keys() {
            if self.needs_prototype(id) {
                let function = &self.program.functions[id];
                if function.copy_of.is_some() {
                    self.names.functions[id] = self.names.for_copy(&function.name);
                }
                let heading = self.print_heading(id);
                text += &format!("{};\n", self.named_heading(id, &heading));
            }
        }
        text
    }

    /// Every function's definition. With costs, copies of one function that read the same are
    /// printed once. Otherwise the text is for watching the passes, which make those copies.
    fn functions(&mut self) -> Vec<String> {
        let entry = self.program.entry;
        let mut order: Vec<FuncId> = self.calls.components.iter().flatten().copied().collect();
        let is_assembly =
            |id: FuncId| matches!(self.program.functions[id].role, Role::Assembly { .. });
        order.retain(|&id| !is_assembly(id) || matches!(self.labels, Labels::Comments(_)));
        order.sort_by_key(|&id| id == entry);
        let mut definitions = Vec::new();
        let mut printed = FxHashMap::default();
        // The first text of a function gets its name, even if that text is a copy's.
        let mut unclaimed = self.names.functions.clone();
        for id in order {
            let (heading, body) = self.print_function(id);
            if self.program.threads().all(|root| root != id) && !self.needs_prototype(id) {
                let original = self.program.functions[id].copy_of.unwrap_or(id);
                // An interrupt must not enter a function that is running.
                let thread = self.program.functions[id].thread;
                let first = *printed.entry((original, thread, body.clone())).or_insert(id);
                if first != id && matches!(self.labels, Labels::Costs(_)) {
                    self.names.functions[id] = self.names.functions[first].clone();
                    continue;
                }
                let name = std::mem::take(&mut unclaimed[original]);
                self.names.functions[id] = if name.text.is_empty() || self.needs_prototype(original)
                {
                    self.names.for_copy(&self.program.functions[id].name)
                } else {
                    name
                };
            }
            let is_watched = matches!(self.labels, Labels::Comments(_));
            let remark = if is_watched && self.program.functions[id].inlined {
                "/* inlined */\n"
            } else {
                ""
            };
            definitions
                .push(format!("{remark}{}\n{{\n{body}}}\n", self.named_heading(id, &heading)));
        }
        definitions
    }
}
