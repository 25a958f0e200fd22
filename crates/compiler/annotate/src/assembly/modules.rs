//! Assembly that stands on its own: files, naked functions and start-up code.
//!
//! SDCC's own start-up code and vectors stay where they are. So the program's start-up areas run
//! from `main`, and each vector that its assembly fills gets a handler that jumps there.

use lockstep_assembly::Code;
use lockstep_assembly::area::{HOME, START_UP_STAGES, is_start_up};
use lockstep_assembly::instrument::{Name, layout_label, running_label};
use lockstep_assembly::operation::{EntryKind, Operation, OperationKind, Piece};
use lockstep_assembly::symbols::{STANDARD_AREAS, of_area};
use lockstep_source::linking::{self, Start};
use lockstep_source::{Assembly, FuncId, Program, Role, StmtKind};
use rustc_hash::FxHashMap;

use super::{CYCLES, Site, callbacks, statement};
use crate::Printer;

/// SDCC has no interrupt with a higher number.
const LAST_VECTOR: u32 = 31;
const FIRST_VECTOR_OFFSET: u32 = 3;
const VECTOR_BYTES: u32 = 8;

/// A piece, by its module and the place at which it starts.
type PieceId = (FuncId, u32);

fn prefix(module: FuncId) -> String {
    format!("___assembly_{module}")
}

fn start_of((module, place): PieceId) -> String {
    running_label(&prefix(module), place)
}

fn assembly_of(program: &Program, module: FuncId) -> &Assembly {
    let mut found = None;
    program.functions[module].walk_assembly(&mut |assembly, _| found = Some(assembly));
    found.expect("its body is its assembly")
}

pub fn entry(program: &Program, module: FuncId, position: u32) -> Name {
    Name::of_entry(Code::of(assembly_of(program, module)), &prefix(module), position)
}

/// The label of a place in the pre-main that the link knows by `symbol`.
pub fn mark_label(symbol: &str) -> String {
    format!("___assembly_{}", symbol.trim_start_matches(['.', '_']))
}

/// Whether an area keeps its name, so that the program's options place it as in the image.
fn keeps_area(program: &Program, area: &str) -> bool {
    let mut sections = program.linking.sections.iter();
    sections.any(|section| &*section.name == area && section.base.is_some())
        && !program.linking.is_in_window(area)
        && !STANDARD_AREAS.contains(&area)
}

/// Whether it is the start or the length of an area that holds the same here as in the image.
pub fn keeps_symbol(program: &Program, symbol: &str) -> bool {
    let Some((area, _)) = of_area(symbol) else { return false };
    let site = linking::Site::Section(area.as_str().into());
    keeps_area(program, &area)
        && program.globals.values().all(|global| global.site != site)
        && program.functions.values().all(|function| function.section.as_deref() != Some(&area))
}

/// In the order of the link. Calls between banks are plain here, and need no trampolines.
fn modules(program: &Program) -> Vec<(FuncId, &Assembly)> {
    let is_module = |&id: &FuncId| {
        matches!(program.functions[id].role, Role::Assembly { .. }) && program.handler(id).is_none()
    };
    let mut modules = Vec::from_iter(
        program.functions.keys().filter(is_module).map(|id| (id, assembly_of(program, id))),
    );
    modules.retain(|(_, assembly)| {
        let entries = &Code::of(assembly).entries;
        entries.is_empty() || entries.iter().any(|entry| entry.kind != EntryKind::Routine)
    });
    let kept = &program.linking.kept;
    modules.sort_by_key(|(id, _)| kept.iter().position(|it| it == id).unwrap_or(usize::MAX));
    modules
}

/// The pieces in each area.
fn areas(program: &Program) -> FxHashMap<&str, Vec<PieceId>> {
    let mut areas = FxHashMap::<_, Vec<_>>::default();
    for (id, assembly) in modules(program) {
        for (start, piece, _) in Code::of(assembly).pieces() {
            areas.entry(&*piece.area).or_default().push((id, start));
        }
    }
    areas
}

/// The pieces of a stage of start-up, in the order in which they run.
fn stage(program: &Program, mark: &str) -> Vec<PieceId> {
    let areas = areas(program);
    let names = START_UP_STAGES.iter().filter(|(name, _)| *name == mark).flat_map(|it| it.1);
    names.filter_map(|name| areas.get(name)).flatten().copied().collect()
}

fn mark_of(code: &Code) -> Option<&str> {
    code.operations.iter().find_map(|operation| match operation.kind {
        OperationKind::Mark(symbol) => Some(&*code.symbols[symbol]),
        _ => None,
    })
}

/// Where control goes when it runs off the end of each piece.
fn successors(program: &Program) -> FxHashMap<PieceId, String> {
    let mut successors = FxHashMap::default();
    let mut chain = |pieces: &[PieceId], end: Option<String>| {
        let starts = pieces.iter().skip(1).copied().map(start_of).chain(end);
        successors.extend(pieces.iter().copied().zip(starts));
    };
    for (_, pieces) in areas(program).iter().filter(|(area, _)| !is_start_up(area)) {
        chain(pieces, None);
    }
    program.functions[program.entry].walk_assembly(&mut |assembly, _| {
        if let Some(mark) = mark_of(Code::of(assembly)) {
            chain(&stage(program, mark), Some(mark_label(mark)));
        }
    });
    successors
}

impl Printer<'_> {
    /// The statement for a place in the pre-main that the link fills or names, if `code` is that.
    /// A label would end the scope of SDCC's own in the function, so the place is an equate.
    pub(super) fn mark(&self, code: &Code) -> Option<String> {
        let mark = mark_of(code)?;
        let first = stage(self.program, mark).first().map(|&it| format!("ljmp {}", start_of(it)));
        let lines = first.into_iter().chain([format!("{} = .", mark_label(mark))]);
        Some(statement(&Vec::from_iter(lines)))
    }

    /// The instruction that goes where reset leads, unless that is the pre-main.
    pub(crate) fn own_reset(&self) -> Option<String> {
        let mut entries = self.entered().into_iter();
        let (_, _, first) = match self.program.linking.start {
            Start::Compiled => return None,
            Start::Function(id) => return Some(format!("lcall {}", callbacks::label(id))),
            Start::Assembly => entries.find(|&(address, ..)| address == self.link.reset)?,
            Start::Placed => entries.min_by_key(|&(address, ..)| address)?,
        };
        Some(format!("ljmp {first}"))
    }

    /// The entries that control may come to, each with its address, its piece and its label.
    fn entered(&self) -> Vec<(u32, &Piece, String)> {
        let mut found = Vec::new();
        for (id, assembly) in modules(self.program) {
            let code = Code::of(assembly);
            let mut pieces = FxHashMap::default();
            for (_, piece, operations) in code.pieces() {
                pieces.extend(operations.iter().map(|operation| (operation.place, piece)));
            }
            for (position, entry) in (0..).zip(&code.entries) {
                if matches!(entry.kind, EntryKind::Function | EntryKind::Foreign)
                    && let Some(&address) = self.link.entries.get(&(id, position))
                    && let Some(&piece) = pieces.get(&entry.place)
                {
                    found.push((address, piece, start_of((id, entry.place))));
                }
            }
        }
        found
    }

    /// Prints every module, and gives the handlers that lead into them.
    pub(super) fn modules(&mut self) -> Vec<String> {
        let program = self.program;
        let successors = successors(program);
        for (id, assembly) in modules(program) {
            self.module(id, assembly, &successors);
        }
        for (id, global) in &program.globals {
            if let linking::Site::Assembly(module, position) = global.site {
                let place = Code::of(assembly_of(program, module)).entries[position as usize].place;
                let (name, label) = (&self.names.globals[id], layout_label(&prefix(module), place));
                self.assembly.lines.push(format!("_{} == {label}", name.text));
            }
        }
        let naked = program.handlers.iter().map(|handler| handler.function);
        let naked = naked.filter(|&id| program.functions[id].role != Role::Ordinary);
        let mut handlers = Vec::from_iter(naked.map(|id| self.naked_handler(id)));
        handlers.extend(self.vectors());
        handlers
    }

    fn module(&mut self, id: FuncId, assembly: &Assembly, successors: &FxHashMap<PieceId, String>) {
        let (program, code) = (self.program, Code::of(assembly));
        let Role::Assembly { bank } = program.functions[id].role else { return };
        let pinned = code.pieces().filter(|&(_, piece, run)| self.is_pinned(piece, run));
        let pinned = Vec::from_iter(pinned.map(|(start, ..)| start));
        let site = Site {
            prefix: &prefix(id),
            bank,
            // Start-up code may clear all RAM.
            protected: code
                .pieces()
                .any(|(_, piece, _)| is_start_up(&piece.area))
                .then_some(CYCLES),
            after_piece: &|start| successors.get(&(id, start)).cloned(),
            is_pinned: &|start| pinned.contains(&start),
        };
        let mut module = self.instrumented(id, assembly, site);
        self.assembly.lines.append(&mut module.running);
        self.assembly.add_layout(module);
    }

    /// Code among the vectors gives way to SDCC's own.
    fn is_pinned(&self, piece: &Piece, operations: &[Operation]) -> bool {
        let Some(address) = piece.address else { return keeps_area(self.program, &piece.area) };
        let vectors = self.link.reset..self.link.reset + vector_offset(LAST_VECTOR + 1);
        !vectors.contains(&address) || operations.iter().all(|it| it.mnemonic().is_none())
    }

    /// Its assembly is a jump to a module.
    fn naked_handler(&mut self, id: FuncId) -> String {
        let program = self.program;
        let mut lines = Vec::new();
        if let StmtKind::Cost(label) = program.functions[id].body[0].kind {
            lines.extend(self.probe(label).map(|probe| format!("lcall {probe}")));
        }
        let prefix = prefix(id);
        let site = Site::of_block(&prefix, 0);
        lines.extend(self.instrumented(id, assembly_of(program, id), site).running);
        let heading = self.print_heading(id);
        format!("{} __naked\n{{\n    {}\n}}\n", self.named_heading(id, &heading), statement(&lines))
    }

    fn vectors(&self) -> Vec<String> {
        let entered = self.entered();
        let has_own_home = self.program.linking.start != Start::Compiled;
        let is_fixed = |it: &Piece| it.address.is_some() || (has_own_home && it.area == HOME);
        let handler = |vector: u32| {
            let wanted = self.link.reset + vector_offset(vector);
            let (.., label) = entered.iter().find(|it| it.0 == wanted && is_fixed(it.1))?;
            let jump = statement(&[format!("ljmp {label}")]);
            Some(format!(
                "void __assembly_vector{vector}(void) __interrupt({vector}) __naked\n\
                 {{\n    {jump}\n}}\n"
            ))
        };
        (0..=LAST_VECTOR).filter_map(handler).collect()
    }
}

fn vector_offset(vector: u32) -> u32 {
    FIRST_VECTOR_OFFSET + VECTOR_BYTES * vector
}
