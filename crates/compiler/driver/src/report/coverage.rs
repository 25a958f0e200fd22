//! What a search has crossed, and how near it has come to the bounds.

use std::collections::BTreeMap;
use std::fmt::Write;

use itertools::Itertools;
use lockstep_diagnostics::{SourceMap, Span};
use lockstep_mcs51::CostLabel;
use lockstep_source::LabelId;

use super::{Checked, Line, duration, is_built_in, line_of};
use crate::{Analysis, Build, Search};

/// The lcov file has the rest.
const MAX_RANGES: usize = 40;

pub fn checked(search: &Search) -> Checked {
    let crossed = search.labels.iter().filter(|&&label| search.crossings[label] > 0).count();
    Checked { labels: search.labels.len(), crossed }
}

pub fn coverage(analysis: &Analysis, sources: &SourceMap, search: &Search) -> String {
    let build = analysis.build;
    let Checked { labels, crossed } = checked(search);
    let runs = if search.runs == 1 { "1 run".to_owned() } else { format!("{} runs", search.runs) };
    let mut text = format!(
        "crossed      {crossed:>6} of {labels:>5} labels, with all stages alike in {runs}\n"
    );
    text += &not_crossed(build, sources, search);
    if let Some(cycles) = search.dearest.program {
        let bound = analysis.worst_case().filter(|&bound| bound > 0);
        let share = bound
            .map_or(String::new(), |it| format!(", {}% of the bound of {it}", percent(cycles, it)));
        _ = writeln!(text, "dearest run  {}{share}", duration(&build.target, cycles));
    }
    text
}

/// The lines that have never run, and those of the other labels that no run has crossed.
fn not_crossed(build: &Build, sources: &SourceMap, search: &Search) -> String {
    let (counts, places) = (line_counts(build, sources, search), by_place(build, search));
    // For each line, whether some copy of all that it lacks has run.
    let mut missed: BTreeMap<Line, bool> = BTreeMap::new();
    for &id in search.labels.iter().filter(|&&id| search.crossings[id] == 0) {
        let label = &build.source.labels[id];
        let lines = paid_by(build, id)
            .map(|origin| line_of(sources, build.back.linked.origins[origin].span));
        let mut lines = Vec::from_iter(lines.filter(|line| counts.get(line) == Some(&0)));
        let is_in_copy = lines.is_empty() && places.get(&(label.span, label.kind as u8)) > Some(&0);
        if lines.is_empty() {
            lines.push(line_of(sources, label.span));
        }
        lines.into_iter().for_each(|line| *missed.entry(line).or_insert(true) &= is_in_copy);
    }
    let (library, own): (Vec<_>, Vec<_>) =
        missed.iter().partition(|((file, _), _)| is_built_in(sources.file(*file)));
    let files = own.chunk_by(|one, other| one.0.0 == other.0.0).map(|lines| {
        let kinds = [(false, ""), (true, "in some copies only: ")].into_iter().filter_map(
            |(is_in_copy, kind)| {
                let numbers =
                    Vec::from_iter(lines.iter().filter(|it| *it.1 == is_in_copy).map(|it| it.0.1));
                (!numbers.is_empty()).then(|| format!("{kind}{}", ranges(&numbers)))
            },
        );
        format!("{}: {}", sources.file(lines[0].0.0).name(), kinds.format("; "))
    });
    let library =
        (!library.is_empty()).then(|| format!("{} of the library's lines", library.len()));
    let headings = ["not crossed"].into_iter().chain(std::iter::repeat(""));
    headings
        .zip(files.chain(library))
        .map(|(heading, text)| format!("{heading:<13}{text}\n"))
        .collect()
}

/// Such as `3, 7-9`.
fn ranges(lines: &[u32]) -> String {
    let runs = lines.chunk_by(|line, next| line + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let mut runs = Vec::from_iter(runs);
    if runs.len() > MAX_RANGES {
        runs.truncate(MAX_RANGES);
        runs.push("and more".to_owned());
    }
    runs.join(", ")
}

/// Each function that has a bound and has been called.
pub fn dearest_calls(analysis: &Analysis, search: &Search) -> String {
    let rows = analysis.timings().into_iter().filter_map(|timing| {
        let bound = timing.time?.worst().ok().filter(|&bound| bound > 0)?;
        let &cycles = timing.copies.iter().filter_map(|id| search.dearest.calls.get(id)).max()?;
        let name = &analysis.build.source.functions[timing.function].name;
        Some(format!("{cycles:>12} {bound:>12} {:>4}%  {name}\n", percent(cycles, bound)))
    });
    match rows.collect::<String>() {
        rows if rows.is_empty() => rows,
        rows => format!("dearest call        bound        function\n{rows}\n"),
    }
}

/// Rounded down, so that 100 means that the bound is met.
fn percent(cycles: u64, bound: u64) -> u128 {
    u128::from(cycles) * 100 / u128::from(bound)
}

/// How often each label was crossed, by its place and its kind, so that its copies count as one.
pub(super) fn by_place(build: &Build, search: &Search) -> BTreeMap<(Span, u8), u64> {
    let mut places = BTreeMap::new();
    // Start-up would count as a second call of `main`.
    let is_start_up = |id: LabelId| build.source.labels[id].function == build.source.entry;
    for &id in search.labels.iter().filter(|&&id| !is_start_up(id)) {
        let label = &build.source.labels[id];
        *places.entry((label.span, label.kind as u8)).or_default() += search.crossings[id];
    }
    places
}

/// The origins of the instructions that a label pays for.
fn paid_by(build: &Build, label: LabelId) -> impl Iterator<Item = usize> {
    let cost = &build.back.costs[CostLabel::from_u32(label.as_u32())];
    cost.by_origin.iter().map(|&(origin, _)| origin as usize)
}

/// How often the most run instruction of each line has run.
pub(super) fn line_counts(
    build: &Build,
    sources: &SourceMap,
    search: &Search,
) -> BTreeMap<Line, u64> {
    let mut instructions: BTreeMap<usize, u64> = BTreeMap::new();
    for &label in &search.labels {
        for origin in paid_by(build, label) {
            *instructions.entry(origin).or_default() += search.crossings[label];
        }
    }
    let mut lines = BTreeMap::new();
    for (origin, count) in instructions {
        let origin = build.back.linked.origins[origin];
        if origin.function != build.source.entry {
            let most = lines.entry(line_of(sources, origin.span)).or_default();
            *most = count.max(*most);
        }
    }
    lines
}
