//! The program's assembly. It all stands in one naked function, where each part can name the others.
//!
//! SDCC takes a naked function to change no register. So C calls a part by a prototype of its own,
//! and passes values in variables.
//!
//! Labels: assembly adds their costs to a counter in direct RAM, which it can reach in every memory
//! model and without DPTR. Each label of C carries that over to `__cost`.

mod blocks;
mod callbacks;
mod modules;

pub use modules::{keeps_symbol, mark_label};

use std::collections::{BTreeMap, BTreeSet};

use lockstep_assembly::Code;
use lockstep_assembly::instrument::{self, Instrumented, Name, Surroundings};
use lockstep_assembly::symbols::{SAVED, STACK, of_area};
use lockstep_diagnostics::Span;
use lockstep_source::{Assembly, Binding, FuncId, LabelId, LocalId, Program};
use rustc_hash::FxHashMap;

use crate::{Labels, Printer, literal};

/// As assembly spells the counter.
const CYCLES: &str = "___assembly_cycles";

/// What has been printed so far.
#[derive(Default)]
pub struct Parts {
    /// The number of each block, by its register bank and its text.
    blocks: FxHashMap<(u8, Vec<String>), usize>,
    /// For each thread, the registers in which a block may leave a value for another.
    carried: BTreeMap<FuncId, Vec<u8>>,
    has_translator: bool,
    declarations: BTreeSet<String>,
    lines: Vec<String>,
    translations: Vec<(String, String)>,
    /// The costs that have a probe.
    amounts: BTreeSet<u32>,
    pub cramped_entry: Option<Span>,
}

impl Parts {
    pub fn new(program: &Program) -> Self {
        let mut codes = all(program).into_iter().map(|(_, assembly)| Code::of(assembly));
        let has_translator = codes.any(Code::needs_translator);
        Self { has_translator, carried: blocks::carried_registers(program), ..Self::default() }
    }

    /// Declares a byte of direct RAM, and gives its name in C.
    fn byte(&mut self, purpose: &str, owner: FuncId) -> String {
        let name = format!("__assembly_{owner}_{purpose}");
        self.declarations.insert(format!("static volatile __data unsigned char {name};\n"));
        name
    }

    pub fn declarations(&self) -> String {
        self.declarations.iter().map(String::as_str).collect()
    }

    /// Adds what follows a part's running copy.
    fn add_layout(&mut self, part: Instrumented) {
        self.lines.extend(part.layout);
        self.translations.extend(part.translations);
        self.cramped_entry = self.cramped_entry.or(part.cramped_entry);
    }
}

/// Every block and module of the program, with the function that holds it.
pub fn all(program: &Program) -> Vec<(FuncId, &Assembly)> {
    let mut found = Vec::new();
    for (id, function) in &program.functions {
        function.walk_assembly(&mut |assembly, _| found.push((id, assembly)));
    }
    found
}

/// A statement of C with these lines of assembly.
pub fn statement(lines: &[String]) -> String {
    let quoted = |line: &String| literal::string(format!("{line}\n").as_bytes());
    let separator = if lines.len() > 2 { "\n            " } else { " " };
    format!("__asm__({});", Vec::from_iter(lines.iter().map(quoted)).join(separator))
}

/// The object at file scope that stands for a parameter which assembly names.
pub fn named_local(function: FuncId, local: LocalId) -> String {
    format!("__assembly_{function}_{local}")
}

/// How one part is placed. The defaults suit a block.
struct Site<'s> {
    prefix: &'s str,
    bank: u8,
    protected: Option<&'s str>,
    after_piece: &'s dyn Fn(u32) -> Option<String>,
    is_pinned: &'s dyn Fn(u32) -> bool,
}

impl<'s> Site<'s> {
    fn of_block(prefix: &'s str, bank: u8) -> Self {
        Self { prefix, bank, protected: None, after_piece: &|_| None, is_pinned: &|_| false }
    }
}

impl Printer<'_> {
    /// The functions that hold the assembly. All of C must have been printed.
    pub(crate) fn assembly_definitions(&mut self) -> Vec<String> {
        let mut definitions = Vec::new();
        if matches!(self.labels, Labels::Costs(_)) {
            definitions = self.modules();
            self.callbacks();
        }
        let parts = &mut self.assembly;
        let is_atomic = self.program.has_threads();
        for &amount in &parts.amounts {
            parts.lines.extend(instrument::adder(&probe_name(amount), CYCLES, amount, is_atomic));
        }
        if parts.has_translator {
            parts.lines.extend(instrument::translator(&parts.translations));
        }
        if self.start_up.keeps_ram {
            // SDCC's linker then leaves out its own steps of these names.
            let steps = ["__mcs51_genRAMCLEAR::", "__mcs51_genXRAMCLEAR::", "ret"];
            parts.lines.extend(steps.map(str::to_owned));
        }
        if !parts.lines.is_empty() {
            let body = statement(&parts.lines);
            definitions.push(format!("static void __assembly(void) __naked\n{{\n    {body}\n}}\n"));
        }
        definitions
    }

    /// `function` holds the assembly.
    fn instrumented(&mut self, function: FuncId, assembly: &Assembly, site: Site) -> Instrumented {
        let code = Code::of(assembly);
        let Site { prefix, bank, protected, after_piece, is_pinned } = site;
        let names = Vec::from_iter(assembly.bindings.iter().map(|&it| self.name(function, it)));
        let symbols = Vec::from_iter(code.symbols.iter().map(|name| self.linker_symbol(name)));
        let probes = Vec::from_iter(assembly.labels.iter().map(|&label| self.probe(label)));
        code.instrumented(&Surroundings {
            prefix,
            names: &names,
            symbols: &symbols,
            probes: &probes,
            bank,
            protected,
            has_translator: self.assembly.has_translator,
            after_piece,
            is_pinned,
        })
    }

    /// The routine that adds a label's cost, if it has any.
    fn probe(&mut self, label: LabelId) -> Option<String> {
        let Labels::Costs(costs) = self.labels else { return None };
        let amount = Some(costs[label]).filter(|&amount| amount > 0)?;
        self.assembly.amounts.insert(amount);
        Some(probe_name(amount))
    }

    fn name(&self, function: FuncId, binding: Binding) -> Name {
        Name::plain(match binding {
            Binding::Global(id) => format!("_{}", self.names.globals[id].text),
            Binding::Local(id) => format!("_{}", named_local(function, id)),
            Binding::Address(id) | Binding::Handler(id) => {
                format!("_{}", self.names.functions[id].text)
            }
            Binding::Callback(id) => callbacks::label(id),
            Binding::Entry(id, position) => return modules::entry(self.program, id, position),
        })
    }

    /// The extent of an area is the image's, since a program may compute with it or count by it.
    fn linker_symbol(&self, name: &str) -> String {
        match self.link.symbols.get(name) {
            _ if name == SAVED => "0".to_owned(),
            _ if name == STACK || keeps_symbol(self.program, name) => name.to_owned(),
            _ if of_area(name).is_none() => mark_label(name),
            Some(value) => format!("{value:#x}"),
            None => name.to_owned(),
        }
    }
}

fn probe_name(amount: u32) -> String {
    format!("___assembly_add{amount}")
}
