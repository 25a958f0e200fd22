//! What a search has crossed, and how near it has come to the bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use itertools::Itertools;
use lockstep_diagnostics::{FileId, SourceMap};
use lockstep_source::{FuncId, LabelId, LabelKind};

use super::{Checked, duration, is_built_in, line_of};
use crate::{Analysis, Build, Search};

/// The lcov file has the rest.
const MAX_LINES: usize = 40;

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
    let mut heading = "not crossed";
    let uncrossed = search.labels.iter().filter(|&&label| search.crossings[label] == 0);
    let uncrossed =
        BTreeSet::from_iter(uncrossed.map(|&it| line_of(sources, build.source.labels[it].span)));
    for (file, lines) in by_line(build, sources, search) {
        let missed = lines.iter().filter(|(line, _)| uncrossed.contains(&(file, **line)));
        let (wholly, partly): (Vec<_>, _) = missed.partition(|(_, counts)| counts.contains(&0));
        let parts = [("", wholly), ("in some copies only: ", partly)];
        let parts = parts.iter().filter(|(_, lines)| !lines.is_empty());
        let parts = parts
            .map(|(kind, lines)| format!("{kind}{}", list(lines.iter().map(|it| *it.0))))
            .join("; ");
        if !parts.is_empty() {
            _ = writeln!(
                text,
                "{:<13}{}: {parts}",
                std::mem::take(&mut heading),
                sources.file(file).name()
            );
        }
    }
    let in_library = uncrossed.iter().filter(|&&(file, _)| is_built_in(sources.file(file))).count();
    if in_library > 0 {
        _ = writeln!(text, "{heading:<13}{in_library} of the library's lines");
    }
    if let Some(cycles) = search.dearest.program {
        let bound = analysis.worst_case().filter(|&bound| bound > 0);
        let share = bound
            .map_or(String::new(), |it| format!(", {}% of the bound of {it}", percent(cycles, it)));
        _ = writeln!(text, "dearest run  {}{share}", duration(&build.target, cycles));
    }
    text
}

fn list(lines: impl ExactSizeIterator<Item = u32>) -> String {
    let more = Some(lines.len().saturating_sub(MAX_LINES)).filter(|&more| more > 0);
    lines.take(MAX_LINES).join(", ")
        + &more.map_or(String::new(), |more| format!(" and {more} more"))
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

/// How often each label of each line was crossed. The copies of a label count as one.
fn by_line(
    build: &Build,
    sources: &SourceMap,
    search: &Search,
) -> BTreeMap<FileId, BTreeMap<u32, Vec<u64>>> {
    let mut places: BTreeMap<_, u64> = BTreeMap::new();
    for &id in &search.labels {
        let label = &build.source.labels[id];
        *places.entry((label.span, label.kind as u8)).or_default() += search.crossings[id];
    }
    let mut files: BTreeMap<FileId, BTreeMap<u32, Vec<u64>>> = BTreeMap::new();
    for ((span, _), count) in places {
        let (file, line) = line_of(sources, span);
        if !is_built_in(sources.file(file)) {
            files.entry(file).or_default().entry(line).or_default().push(count);
        }
    }
    files
}

/// A tracefile of LCOV. Each label is a branch, and a line counts as often as its most run code.
pub fn lcov(analysis: &Analysis, sources: &SourceMap, search: &Search) -> String {
    let build = analysis.build;
    let lines = line_counts(build, sources, search);
    let mut text = String::new();
    for (file, labels) in by_line(build, sources, search) {
        let path = sources.file(file).path().to_string_lossy().replace(['\n', '\r'], " ");
        _ = writeln!(text, "TN:\nSF:{path}");
        let functions = functions_in(build, sources, search, file);
        for (name, (line, count)) in &functions {
            _ = writeln!(text, "FN:{line},{name}\nFNDA:{count},{name}");
        }
        totals(&mut text, "FN", functions.values().map(|&(_, count)| count));
        for (line, counts) in &labels {
            for (number, count) in counts.iter().enumerate() {
                _ = writeln!(text, "BRDA:{line},0,{number},{count}");
            }
        }
        totals(&mut text, "BR", labels.values().flatten().copied());
        let mut counts = BTreeMap::from_iter(
            labels.iter().map(|(&line, it)| (line, it.iter().copied().max().unwrap_or(0))),
        );
        for (&(_, line), &count) in lines.range((file, 0)..=(file, u32::MAX)) {
            counts.entry(line).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        counts.iter().for_each(|(line, count)| _ = writeln!(text, "DA:{line},{count}"));
        totals(&mut text, "L", counts.into_values());
        text += "end_of_record\n";
    }
    text
}

fn totals(text: &mut String, kind: &str, counts: impl Iterator<Item = u64>) {
    let (found, hit) =
        counts.fold((0, 0), |(found, hit), count| (found + 1, hit + u32::from(count > 0)));
    _ = writeln!(text, "{kind}F:{found}\n{kind}H:{hit}");
}

/// Each by name, with its line and its calls.
fn functions_in<'a>(
    build: &'a Build,
    sources: &SourceMap,
    search: &Search,
    file: FileId,
) -> BTreeMap<&'a str, (u32, u64)> {
    let mut functions = BTreeMap::new();
    for &id in &search.labels {
        let label = &build.source.labels[id];
        if label.kind == LabelKind::Entry
            && label.span.file == file
            && label.function != build.source.entry
        {
            let original: FuncId =
                build.source.functions[label.function].copy_of.unwrap_or(label.function);
            let name = &*build.source.functions[original].name;
            functions.entry(name).or_insert((line_of(sources, label.span).1, 0)).1 +=
                search.crossings[id];
        }
    }
    functions
}

/// An instruction runs as often as the labels that pay for it.
fn line_counts(build: &Build, sources: &SourceMap, search: &Search) -> BTreeMap<super::Line, u64> {
    let mut instructions: BTreeMap<u32, u64> = BTreeMap::new();
    let cost =
        |label: LabelId| &build.back.costs[lockstep_mcs51::CostLabel::from_u32(label.as_u32())];
    for &label in &search.labels {
        for &(origin, _) in &cost(label).by_origin {
            *instructions.entry(origin).or_default() += search.crossings[label];
        }
    }
    let mut lines = BTreeMap::new();
    for (origin, count) in instructions {
        let origin = build.back.linked.origins[origin as usize];
        if origin.function != build.source.entry {
            let most = lines.entry(line_of(sources, origin.span)).or_default();
            *most = count.max(*most);
        }
    }
    lines
}
