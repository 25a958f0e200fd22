//! Prints code for SDCC's assembler with a *probe*, a call, at each of its cost labels.
//!
//! Probes move what follows them, so the code is printed twice. Control runs in the *running copy*,
//! where every jump is long. Addresses that the code takes lead into the *layout*, which has the
//! data, and if anything counts on their sizes, the instructions as they were:
//!
//! ```text
//!        mov  dptr,#table          mov  dptr,#at_table      at_table: sjmp at_x
//!        jmp  @a+dptr       ─►     ljmp JUMP                          sjmp at_y
//! table: sjmp x             table: lcall probe
//!        sjmp y                    ljmp x
//! ```
//!
//! A computed jump looks its target up, as in a binary translator, and so gets back to the running
//! copy. For all other comers, an entry in the layout is overwritten with a jump there.

mod layout;
mod running;
mod runtime;

pub use runtime::{adder, translator};

use lockstep_diagnostics::Span;
use lockstep_mcs51::Operand;
use rustc_hash::FxHashSet;

use crate::Code;
use crate::flow::Flow;
use crate::operation::{Base, EntryKind, Operation, OperationKind, Piece, Target};

/// What the file around the code supplies.
pub struct Surroundings<'a> {
    /// It starts each of the code's labels.
    pub prefix: &'a str,
    /// One for each of [`Code::names`].
    pub names: &'a [Name],
    /// One for each of [`Code::symbols`].
    pub symbols: &'a [String],
    /// For each of [`Code::labels`], the routine to call there, if any.
    pub probes: &'a [Option<String>],
    /// The register bank that `ar0` to `ar7` are in.
    pub bank: u8,
    /// Four bytes of direct RAM that a store through R0 or R1 must leave alone.
    pub protected: Option<&'a str>,
    /// Whether the file has a [`translator`], which needs [`Instrumented::translations`].
    pub has_translator: bool,
    /// Where control goes from the end of the piece that starts at a place.
    pub after_piece: &'a dyn Fn(u32) -> Option<String>,
    /// Whether the piece that starts at a place keeps its area or its address.
    pub is_pinned: &'a dyn Fn(u32) -> bool,
}

#[derive(Clone)]
pub struct Name {
    /// Its value.
    pub address: String,
    /// Where a jump or a call of it goes.
    pub target: String,
    /// As [`Code::reads_after_call`].
    pub reads_after_call: bool,
}

#[derive(Default)]
pub struct Instrumented {
    /// Control enters an inline block at the first line, and leaves it after the last.
    pub running: Vec<String>,
    /// It starts and ends in the area of ordinary code.
    pub layout: Vec<String>,
    /// Each instruction's label in the layout, with its label in the running copy.
    pub translations: Vec<(String, String)>,
    /// An entry that only the outside can come to, and that has no room for a jump.
    pub cramped_entry: Option<Span>,
}

pub fn running_label(prefix: &str, place: u32) -> String {
    format!("{prefix}_{place}")
}

pub fn layout_label(prefix: &str, place: u32) -> String {
    format!("{prefix}_at{place}")
}

impl Name {
    pub fn plain(text: String) -> Self {
        Self { address: text.clone(), target: text, reads_after_call: false }
    }

    /// For one of the entries of code that is printed with `prefix`.
    pub fn of_entry(code: &Code, prefix: &str, position: u32) -> Self {
        let entry = &code.entries[position as usize];
        let target = running_label(prefix, entry.place);
        let is_in_layout = code.is_rigid || entry.kind == EntryKind::Data;
        let address = if is_in_layout { layout_label(prefix, entry.place) } else { target.clone() };
        Self { address, target, reads_after_call: code.reads_after_call(entry.place) }
    }
}

impl Code {
    pub fn instrumented(&self, surroundings: &Surroundings) -> Instrumented {
        let instrumenter = Instrumenter::new(self, surroundings);
        let (layout, cramped_entry) = instrumenter.layout();
        let translated = (0..self.operations.len()).filter(|&it| instrumenter.is_translated(it));
        let translations = translated
            .map(|index| (instrumenter.layout_label(index), instrumenter.arrival_label(index)));
        Instrumented {
            running: instrumenter.running(),
            layout,
            translations: translations.collect(),
            cramped_entry,
        }
    }

    /// Whether its running copy calls on the [`translator`].
    pub fn needs_translator(&self) -> bool {
        let flow = Flow::of(&self.operations);
        self.computed_jump.is_some() || !self.inline_data_readers(&flow).is_empty()
    }

    fn inline_data_readers(&self, flow: &Flow) -> FxHashSet<usize> {
        let entries = self.entries.iter().filter(|entry| entry.kind == EntryKind::Function);
        let entries = entries.map(|entry| flow.index(entry.place));
        let mut starts = FxHashSet::from_iter(entries.chain(flow.subroutines()));
        starts.retain(|&index| self.takes_inline_data(flow, self.operations[index].place));
        starts
    }

    /// Each piece, with the place at which it starts and its operations.
    pub fn pieces(&self) -> impl Iterator<Item = (u32, &Piece, &[Operation])> {
        let runs =
            self.operations.chunk_by(|_, next| !matches!(next.kind, OperationKind::Start(_)));
        runs.filter_map(|run| match &run[0].kind {
            OperationKind::Start(piece) => Some((run[0].place, piece, run)),
            _ => None,
        })
    }
}

/// It names operations by their indices.
struct Instrumenter<'a> {
    code: &'a Code,
    flow: Flow<'a>,
    surroundings: &'a Surroundings<'a>,
    /// The subroutines that read the bytes after their calls, and those calls.
    readers: FxHashSet<usize>,
    data_calls: FxHashSet<usize>,
    /// Whether the layout has the instructions too, and not only the data.
    has_full_layout: bool,
}

impl<'a> Instrumenter<'a> {
    fn new(code: &'a Code, surroundings: &'a Surroundings<'a>) -> Self {
        let flow = Flow::of(&code.operations);
        let readers = code.inline_data_readers(&flow);
        let has_data = |&index: &usize| match code.operations[index].target() {
            _ if !code.operations[index].is_call() => false,
            Some(Target::Name(name)) => surroundings.names[name].reads_after_call,
            _ => flow.target(index).is_some_and(|callee| readers.contains(&callee)),
        };
        let followed = 0..code.operations.len().saturating_sub(1);
        let data_calls = FxHashSet::from_iter(followed.filter(has_data));
        let is_seen_from_outside = code.entries.iter().any(|entry| match entry.kind {
            EntryKind::Foreign => true,
            EntryKind::Data => code.operations[flow.index(entry.place)].mnemonic().is_some(),
            EntryKind::Function | EntryKind::Routine => false,
        });
        let has_full_layout = code.is_rigid
            || is_seen_from_outside
            || !data_calls.is_empty()
            || code.operations.iter().any(reads_beside_itself)
            || code.pieces().any(|(start, ..)| (surroundings.is_pinned)(start));
        Self { code, flow, surroundings, readers, data_calls, has_full_layout }
    }

    fn spell(&self, base: Base) -> String {
        let Surroundings { prefix, names, symbols, bank, .. } = self.surroundings;
        match base {
            Base::Bank => (8 * bank).to_string(),
            Base::Place(place) => layout_label(prefix, place),
            Base::Name(name) => names[name].address.clone(),
            Base::Symbol(symbol) => symbols[symbol].clone(),
        }
    }

    fn running_label(&self, index: usize) -> String {
        running_label(self.surroundings.prefix, self.code.operations[index].place)
    }

    fn layout_label(&self, index: usize) -> String {
        layout_label(self.surroundings.prefix, self.code.operations[index].place)
    }

    /// Where a jump to the operation's address in the layout goes on. After a call, that is a return.
    fn arrival_label(&self, index: usize) -> String {
        match index.checked_sub(1).filter(|before| self.data_calls.contains(before)) {
            Some(call) => format!("{}_next", self.running_label(call)),
            None => self.running_label(index),
        }
    }

    fn is_translated(&self, index: usize) -> bool {
        let takes_control = !matches!(
            self.code.operations[index].kind,
            OperationKind::Data(_) | OperationKind::Skip(_) | OperationKind::Start(_)
        );
        self.surroundings.has_translator && self.has_full_layout && takes_control
    }
}

fn reads_beside_itself(operation: &Operation) -> bool {
    operation.has_operand(|operand| operand == Operand::AtAPlusPc)
}
