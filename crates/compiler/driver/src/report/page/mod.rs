//! The report as one HTML page. The template escapes every text that it is given.

mod call_graph;
mod listing;
mod timeline;

use askama::Template;
use lockstep_diagnostics::{Diagnostic, SourceMap, Span};

use self::call_graph::CallGraph;
use self::listing::File;
use self::timeline::{Timeline, timelines};
use super::bounds::{Row, Tables};
use super::handlers::{HEADINGS, HandlerRow};
use super::map::{Extent, MEMORIES, extents};
use super::summary;
use crate::{Analysis, Build};
use lockstep_source::Space;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    title: &'a str,
    target: &'a str,
    has_clock: bool,
    usage: String,
    facts: Vec<(&'static str, String)>,
    /// Each with the anchor of its line.
    functions: Vec<(Row, String)>,
    has_interrupted: bool,
    headings: [&'static str; 6],
    handlers: Vec<(HandlerRow, String)>,
    timelines: Vec<Timeline>,
    assumptions: Vec<String>,
    /// Each has its words, its anchor and its advice.
    warnings: Vec<(String, String, Vec<String>)>,
    graph: CallGraph<'a>,
    memories: Vec<Memory>,
    files: Vec<File<'a>>,
}

struct Memory {
    title: &'static str,
    /// The addresses that its bar covers.
    start: u32,
    end: u32,
    extents: Vec<Extent>,
}

/// The analysis must have been asked for worst paths.
pub fn page(analysis: &Analysis, sources: &SourceMap) -> String {
    let build = analysis.build;
    let files = listing::files(analysis, sources);
    let main = build.source.functions.values().find(|function| function.name == "main");
    let tables = Tables::of(analysis, sources);
    let warnings = analysis.problems(sources).into_iter().chain(analysis.missing_bounds(sources));
    let warning = |it: Diagnostic| {
        let place = it.span.map_or(String::new(), |span| format!("{}: ", sources.describe(span)));
        let anchor = it.span.map_or(String::new(), |span| anchor(sources, span));
        (place + &it.message, anchor, it.notes.into_iter().map(|note| note.message).collect())
    };
    let page = Page {
        title: main.map_or("lockstep", |main| sources.file(main.span.file).name()),
        target: &build.target.name,
        has_clock: build.target.clock.is_some(),
        usage: summary(build),
        has_interrupted: tables.has_interrupted(),
        facts: tables.facts,
        functions: with_anchors(tables.functions, |row| row.span, sources),
        headings: HEADINGS,
        handlers: with_anchors(tables.handlers, |row| row.span, sources),
        timelines: timelines(analysis, sources),
        assumptions: tables.assumptions,
        warnings: warnings.map(warning).collect(),
        graph: CallGraph::of(build),
        memories: MEMORIES
            .into_iter()
            .filter_map(|(space, title)| memory(build, space, title))
            .collect(),
        files,
    };
    page.render().expect("a string takes any text")
}

fn with_anchors<T>(rows: Vec<T>, span: fn(&T) -> Span, sources: &SourceMap) -> Vec<(T, String)> {
    let anchors = Vec::from_iter(rows.iter().map(|row| anchor(sources, span(row))));
    rows.into_iter().zip(anchors).collect()
}

fn anchor(sources: &SourceMap, span: Span) -> String {
    listing::anchor(super::line_of(sources, span))
}

/// Internal RAM is drawn whole. The others are mostly empty, so only their used part is.
fn memory(build: &Build, space: Space, title: &'static str) -> Option<Memory> {
    let extents = extents(build, space);
    let used = extents.first()?.address..extents.iter().map(|it| it.address + it.size).max()?;
    let drawn =
        if space == Space::Idata { 0..build.target.sizes.internal.max(used.end) } else { used };
    Some(Memory { title, start: drawn.start, end: drawn.end, extents })
}
