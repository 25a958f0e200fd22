//! `--check` looks for inputs that cross every label, that show a fault, and that cost most.
//!
//! Each trial runs on the machine, and the source follows it to find the program's faults. A trial
//! that does something new is kept, and all stages are compared on it if it crosses a new label or
//! is the dearest. Guesses change what is kept, and the solver turns its branches. Work is counted and
//! never timed, so the same build always gives the same result.

mod corpus;
mod dearest;
mod guess;
mod path;
mod searcher;
mod shadow;
mod solve;
mod streaks;
mod trial;

pub(crate) use dearest::Dearest;

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::{Diagnostic, SourceMap};
use lockstep_source::LabelId;

use self::searcher::Searcher;
use crate::check::check;
use crate::inputs::Inputs;
use crate::{Analysis, Ending, Stage};

pub const DEFAULT_EFFORT: u32 = 10;

#[derive(Clone, Copy)]
pub struct SearchOptions<'a> {
    pub max_cycles: u64,
    /// With 0, there is only the run with `input`.
    pub effort: u32,
    /// What the serial port receives in the first run.
    pub input: &'a [u8],
}

pub struct Search {
    /// Of what could not be compared.
    pub warnings: Vec<Diagnostic>,
    pub findings: Vec<Finding>,
    /// The runs on which all stages were compared.
    pub runs: usize,
    /// How often they have crossed each label.
    pub(crate) crossings: SecondaryMap<LabelId, u64>,
    /// The labels that are not shown to be unreachable.
    pub(crate) labels: Vec<LabelId>,
    pub(crate) dearest: Dearest,
}

impl Search {
    /// The most cycles of any run that has ended.
    pub fn dearest_run(&self) -> Option<u64> {
        self.dearest.program
    }
}

/// Something wrong that chosen inputs show.
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The file for `--replay`.
    pub inputs: String,
}

/// Fails if the first run does, which has only the user's inputs.
pub fn search(
    analysis: &Analysis,
    sources: &SourceMap,
    options: SearchOptions,
) -> Result<Search, Diagnostic> {
    let build = analysis.build;
    let (warnings, first) = check(build, sources, options.max_cycles, options.input)?;
    let mut search = Search {
        warnings,
        findings: Vec::new(),
        runs: 1,
        crossings: first.crossings.clone(),
        labels: labels(analysis, &first.crossings),
        dearest: Dearest::default(),
    };
    if let Ending::Halted(_) = first.ending {
        search.dearest.program = Some(first.cycles);
    }
    let inputs = Inputs::of(build);
    if options.effort > 0 && !inputs.is_empty() && build.first_stage() == Stage::Source {
        Searcher::new(analysis, &inputs, options, &first, &mut search).run();
    }
    search.labels = labels(analysis, &search.crossings);
    Ok(search)
}

fn labels(analysis: &Analysis, crossings: &SecondaryMap<LabelId, u64>) -> Vec<LabelId> {
    let build = analysis.build;
    let image = &build.back.linked.image;
    let lists = image.edges.iter().map(|it| &it.labels).chain([&image.reset_labels]);
    let lists = lists.chain(image.entries.iter().map(|it| &it.labels));
    let lists = lists.chain(image.tables.values().flatten().map(|it| &it.labels));
    let mut in_image = EntitySet::new();
    in_image.extend(lists.flatten().map(|it| LabelId::from_u32(it.as_u32())));
    let is_reached = |label| build.pointers.is_none() || analysis.bounds().reached.contains(label);
    let counts =
        |&label: &LabelId| crossings[label] > 0 || in_image.contains(label) && is_reached(label);
    build.source.labels.keys().filter(counts).collect()
}
