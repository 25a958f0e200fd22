//! What the compiler tells of a build and of a run, as text and as JSON.

mod bounds;
mod changes;
mod copies;
mod costs;
mod coverage;
mod folded;
mod handlers;
mod lcov;
mod lines;
mod listing;
mod map;
mod page;
mod profile;
mod sdcc_map;
mod sdcc_memory;
mod summary;
mod targets;
mod trace;

pub use bounds::bounds;
pub use changes::changes;
pub use costs::{Checked, Evidence, Proved, costs_json};
pub use coverage::{checked, coverage, dearest_calls};
pub use folded::folded;
pub use lcov::lcov;
pub use lines::lines;
pub use listing::{listing, listings_of_objects};
pub use map::map;
pub use page::page;
pub use profile::{Profile, run_json};
pub use sdcc_map::sdcc_map;
pub use sdcc_memory::sdcc_memory;
pub use summary::summary;
pub use targets::targets;
pub use trace::{Tracer, describe};

use lockstep_diagnostics::{FileId, SourceFile, SourceMap, Span};

/// A file, and a line in it that is counted from 1.
type Line = (FileId, u32);

/// Whether the file is one of the library's.
pub(crate) fn is_built_in(file: &SourceFile) -> bool {
    file.name().starts_with("<lockstep>")
}

pub(crate) fn line_of(sources: &SourceMap, span: Span) -> Line {
    (span.file, sources.file(span.file).line_of(span.start))
}

/// Such as `120 cycles`, and with a clock `120 cycles (130.2 us)`.
pub fn duration(target: &crate::Target, cycles: u64) -> String {
    match target.microseconds(cycles) {
        Some(microseconds) => format!("{cycles} cycles ({microseconds:.2} us)"),
        None => format!("{cycles} cycles"),
    }
}

/// As [`duration`], or such as `118 to 120 cycles`.
pub fn time_of_run(target: &crate::Target, outcome: &crate::Outcome) -> String {
    let (least, most) = (outcome.least_cycles, outcome.cycles);
    match target.microseconds(least).zip(target.microseconds(most)) {
        _ if least == most => duration(target, most),
        Some((shortest, longest)) => {
            format!("{least} to {most} cycles ({shortest:.2} to {longest:.2} us)")
        }
        None => format!("{least} to {most} cycles"),
    }
}

pub(crate) fn bytes(count: impl Into<u64>) -> String {
    let count = count.into();
    if count == 1 { "1 byte".to_owned() } else { format!("{count} bytes") }
}
