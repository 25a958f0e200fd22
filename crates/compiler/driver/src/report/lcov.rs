//! What a search has crossed, as a tracefile of LCOV. Each label is a branch.

use std::collections::BTreeMap;
use std::fmt::Write;

use lockstep_diagnostics::{FileId, SourceMap};
use lockstep_source::LabelKind;

use super::coverage::{by_place, line_counts};
use super::{is_built_in, line_of};
use crate::{Analysis, Build, Search};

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
            counts.insert(line, count);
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
            let original = build.source.functions[label.function].copy_of.unwrap_or(label.function);
            let name = &*build.source.functions[original].name;
            functions.entry(name).or_insert((line_of(sources, label.span).1, 0)).1 +=
                search.crossings[id];
        }
    }
    functions
}

/// How often each label of each line was crossed.
fn by_line(
    build: &Build,
    sources: &SourceMap,
    search: &Search,
) -> BTreeMap<FileId, BTreeMap<u32, Vec<u64>>> {
    let mut files: BTreeMap<FileId, BTreeMap<u32, Vec<u64>>> = BTreeMap::new();
    for ((span, _), count) in by_place(build, search) {
        let (file, line) = line_of(sources, span);
        if !is_built_in(sources.file(file)) {
            files.entry(file).or_default().entry(line).or_default().push(count);
        }
    }
    files
}
