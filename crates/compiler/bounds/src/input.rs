//! What the analysis is given.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::{FileId, Span};
use lockstep_mcs51::controller::Controller;
use lockstep_mcs51::flow::Graph;
use lockstep_mcs51::holds::Holds;
use lockstep_mid::memory::Pointers;
use lockstep_mid::tree::Marked;
use lockstep_source::calls::CallGraph;
use lockstep_source::layout::Layout;
use lockstep_source::{FuncId, LabelId, Program};

pub struct Input<'a> {
    pub program: &'a Program,
    pub calls: &'a CallGraph,
    pub pointers: &'a Pointers,
    pub marked: &'a Marked,
    pub layout: &'a Layout,
    pub stated: &'a Stated,
    /// The most that each label costs, and the least.
    pub cycles: &'a SecondaryMap<LabelId, u32>,
    pub least_cycles: &'a SecondaryMap<LabelId, u32>,
    /// The image. It is needed only if the program has assembly.
    pub graph: Option<&'a Graph<'a>>,
    pub holds: &'a Holds,
    pub controller: &'a Controller,
    /// The handlers that may interrupt another.
    pub preempting: &'a [FuncId],
    /// The handlers that may start again while they are active.
    pub reentered: &'a [FuncId],
    /// Assembly takes interrupts at vectors of its own.
    pub has_foreign_handlers: bool,
    /// Other code runs first, and may leave anything in the registers.
    pub has_boot_loader: bool,
    /// The functions whose return may go astray, since their assembly moves SP.
    pub strays: &'a EntitySet<FuncId>,
}

/// What the user has stated beside the code, in cycles.
#[derive(Clone, Debug, Default)]
pub struct Stated {
    /// By the span of a handler.
    pub periods: BTreeMap<Span, u64>,
    pub deadlines: BTreeMap<Span, u64>,
    /// By the span of a loop, a call, a sleep or the start of a stretch. It counts only where that has no bound of its own.
    pub waits: BTreeMap<Span, Wait>,
    /// By the span of a backward jump in assembly, how often the body of its loop runs.
    pub assembly_rounds: BTreeMap<Span, u32>,
    /// All the loops that a fact can be about.
    pub loops: BTreeSet<Span>,
    /// What has no bound in these is reported at the user's call.
    pub library_files: Vec<FileId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    AtMost(u64),
    /// The program ends there.
    ForEver,
}

const MANY_LABELS: usize = 500;

impl Input<'_> {
    pub(crate) fn is_large_firmware(&self) -> bool {
        self.program.labels.len() > MANY_LABELS && !self.program.handlers.is_empty()
    }

    pub(crate) fn period_of(&self, handler: FuncId) -> Option<u64> {
        self.stated.periods.get(&self.program.functions[handler].span).copied()
    }
}

impl Stated {
    pub fn is_in_library(&self, span: Span) -> bool {
        self.library_files.contains(&span.file)
    }

    pub(crate) fn time_at(&self, span: Span) -> Option<u64> {
        match self.waits.get(&span)? {
            Wait::AtMost(cycles) => Some(*cycles),
            Wait::ForEver => None,
        }
    }
}
