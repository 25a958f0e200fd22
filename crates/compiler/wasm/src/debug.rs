//! A module's DWARF: the line of source that each instruction comes from, and the names of statics.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gimli::{AttributeValue, EndianSlice, LittleEndian, Operation, UnitOffset, constants};
use lockstep_diagnostics::{FileId, SourceMap, Span};
use rustc_hash::FxHashMap;
use wasmparser::{FunctionBody, Parser, Payload};

use crate::names::printable;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// No other file is read, whatever a module names.
const SOURCE_EXTENSIONS: [&str; 10] =
    ["rs", "zig", "c", "h", "cc", "cpp", "cxx", "hpp", "ts", "go"];
/// A file that is missing stands as empty lines, up to this many.
const MAX_LINES: u32 = 1 << 20;
const MAX_TYPE_DEPTH: u32 = 16;

#[derive(Default)]
pub struct Debug {
    /// For each body, the place of its start and then that of each operator.
    pub places: Vec<Vec<Option<Span>>>,
    pub statics: Vec<(Range<u32>, String)>,
}

#[derive(Clone)]
struct Position {
    path: PathBuf,
    line: u32,
    column: u32,
}

/// `main` is the number of a body in the user's own code. Damaged information counts as none.
pub fn read(binary: &[u8], main: Option<usize>, sources: &mut SourceMap) -> Option<Debug> {
    let (mut sections, mut bodies, mut code_start) = (FxHashMap::default(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(binary) {
        match payload.ok()? {
            Payload::CustomSection(section) => _ = sections.insert(section.name(), section.data()),
            Payload::CodeSectionStart { unchecked_range, .. } => code_start = unchecked_range.start,
            Payload::CodeSectionEntry(body) => bodies.push(body),
            _ => {}
        }
    }
    sections.get(".debug_line")?;
    let load = || {
        gimli::Dwarf::load(|id| {
            Ok::<_, ()>(Reader::new(sections.get(id.name()).unwrap_or(&&[][..]), LittleEndian))
        })
    };
    let context = addr2line::Context::from_dwarf(load().ok()?).ok()?;
    let offsets = |body: &FunctionBody| {
        let operators = body
            .get_operators_reader()
            .into_iter()
            .flat_map(|it| it.into_iter_with_offsets())
            .flatten();
        Vec::from_iter(
            [body.range().start]
                .into_iter()
                .chain(operators.map(|it| it.1))
                .map(|it| it - code_start),
        )
    };
    let (project, root_folder) = main
        .or(bodies.len().checked_sub(1).map(|_| 0))
        .map_or((None, None), |it| folders_of_unit(&context, offsets(&bodies[it])[0]));
    let folders = Vec::from_iter(project.iter().cloned().chain(root_folder));
    let positions = Vec::from_iter(bodies.iter().map(|body| {
        let frames = offsets(body).into_iter().map(|offset| frames(&context, offset));
        choose(&Vec::from_iter(frames), &folders)
    }));
    let files = open_files(positions.iter().flatten().flatten(), project.as_deref(), sources);
    let span =
        |position: Option<Position>| position.map(|it| span_of(files[&it.path], &it, sources));
    let places = positions.into_iter().map(|body| body.into_iter().map(span).collect()).collect();
    Some(Debug { places, statics: statics(&load().ok()?).unwrap_or_default() })
}

/// For the code at this offset, where the compiler ran and where the file that it was given lies.
fn folders_of_unit(
    context: &addr2line::Context<Reader>,
    offset: u64,
) -> (Option<PathBuf>, Option<PathBuf>) {
    let Some(unit) = context.find_dwarf_and_unit(offset).skip_all_loads() else {
        return (None, None);
    };
    let project = unit.comp_dir.map(|it| PathBuf::from(&*it.to_string_lossy()));
    let root_folder = unit.name.and_then(|name| {
        let name = name.to_string_lossy();
        // rustc adds the name of the codegen unit.
        let file = Path::new(name.split("/@/").next()?);
        Some(project.as_ref()?.join(file.parent()?))
    });
    (project, root_folder)
}

/// The innermost inlined call comes first.
fn frames(context: &addr2line::Context<Reader>, offset: u64) -> Vec<Position> {
    let Ok(mut frames) = context.find_frames(offset).skip_all_loads() else { return Vec::new() };
    let locations =
        std::iter::from_fn(|| frames.next().ok().flatten()).filter_map(|frame| frame.location);
    let position = |it: addr2line::Location| {
        Some(Position {
            path: it.file?.into(),
            line: it.line.filter(|line| (1..=MAX_LINES).contains(line))?,
            column: it.column.unwrap_or(0),
        })
    };
    locations.filter_map(position).collect()
}

/// One position for each instruction of a body. What a library has inlined counts as the user's call
/// of it, and what a macro has written as the user's nearest code.
fn choose(frames: &[Vec<Position>], folders: &[PathBuf]) -> Vec<Option<Position>> {
    let is_own = |it: &&Position| folders.iter().any(|folder| it.path.starts_with(folder));
    let mut nearest = frames.iter().flatten().find(is_own);
    let mut chosen = Vec::new();
    for calls in frames {
        nearest = calls.iter().find(is_own).or(nearest);
        chosen.push(nearest.or(calls.last()).cloned());
    }
    chosen
}

fn open_files<'a>(
    positions: impl Iterator<Item = &'a Position>,
    project: Option<&Path>,
    sources: &mut SourceMap,
) -> FxHashMap<PathBuf, FileId> {
    let mut last_lines = std::collections::BTreeMap::new();
    for Position { path, line, .. } in positions {
        last_lines
            .entry(path)
            .and_modify(|last: &mut u32| *last = (*line).max(*last))
            .or_insert(*line);
    }
    let here = std::env::current_dir().unwrap_or_default();
    let open = |(path, last): (&PathBuf, u32)| {
        // The project may have moved since it was built.
        let moved =
            project.and_then(|folder| path.strip_prefix(folder).ok()).filter(|_| !path.exists());
        let shown = moved.or(path.strip_prefix(&here).ok()).unwrap_or(path);
        let is_source = shown.is_file()
            && shown
                .extension()
                .is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|known| it == *known));
        let text = is_source
            .then(|| lockstep_diagnostics::read_bytes(shown).ok())
            .flatten()
            .map(|it| lockstep_diagnostics::decode(&it));
        let text = text.filter(|text| text.lines().count() >= last as usize);
        (
            path.clone(),
            sources.add(
                printable(&shown.to_string_lossy()),
                text.unwrap_or_else(|| "\n".repeat(last as usize)),
            ),
        )
    };
    last_lines.into_iter().map(open).collect()
}

/// The word at the position.
fn span_of(file: FileId, position: &Position, sources: &SourceMap) -> Span {
    let (line_start, line) =
        (sources.file(file).line_start(position.line), sources.file(file).line(position.line));
    let column = line
        .char_indices()
        .nth(position.column.saturating_sub(1) as usize)
        .filter(|_| position.column > 0);
    let start = column.map_or(line.len() - line.trim_start().len(), |it| it.0);
    let rest = &line[start..];
    let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
    let length = word.max(rest.chars().next().map_or(0, char::len_utf8));
    Span { file, start: line_start + start as u32, end: line_start + (start + length) as u32 }
}

fn statics(dwarf: &gimli::Dwarf<Reader>) -> gimli::Result<Vec<(Range<u32>, String)>> {
    let (mut found, mut headers) = (Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            if entry.tag() == constants::DW_TAG_variable
                && let Some(AttributeValue::Exprloc(location)) =
                    entry.attr_value(constants::DW_AT_location)
                && let Ok(Some(Operation::Address { address })) =
                    location.operations(unit.encoding()).next()
                && let Some(name) = entry.attr_value(constants::DW_AT_name)
                && let Some(AttributeValue::UnitRef(ty)) = entry.attr_value(constants::DW_AT_type)
            {
                let (start, size) =
                    (address as u32, size_of(&unit, ty, MAX_TYPE_DEPTH).unwrap_or(1) as u32);
                found.push((
                    start..start.saturating_add(size),
                    printable(&dwarf.attr_string(&unit, name)?.to_string_lossy()),
                ));
            }
        }
    }
    Ok(found)
}

fn size_of(unit: &gimli::Unit<Reader>, ty: UnitOffset, depth: u32) -> Option<u64> {
    let mut entries = unit.entries_at_offset(ty).ok()?;
    let entry = entries.next_dfs().ok()??.clone();
    if let Some(size) = entry.attr_value(constants::DW_AT_byte_size) {
        return size.udata_value();
    }
    let AttributeValue::UnitRef(inner) = entry.attr_value(constants::DW_AT_type)? else {
        return None;
    };
    let size = size_of(unit, inner, depth.checked_sub(1)?)?;
    match entry.tag() {
        constants::DW_TAG_array_type => size.checked_mul(
            entries.next_dfs().ok()??.attr_value(constants::DW_AT_count)?.udata_value()?,
        ),
        constants::DW_TAG_pointer_type => Some(4),
        _ => Some(size),
    }
}
