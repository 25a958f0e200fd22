//! Finds the translation units of a link: sources, objects, and the members of libraries that those need.
//!
//! A member is taken only for a name that is used and that nothing taken so far defines. So a
//! library can hold defaults which the program replaces.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use lockstep_c::{Foreign, Model};
use lockstep_diagnostics::{Diagnostic, FileId, SourceMap};
use rustc_hash::FxHashMap;

use crate::object::{Object, Symbols, Unit, is_object};
use crate::{Options, library};

const OBJECT_EXTENSIONS: [&str; 3] = ["rel", "o", "obj"];

pub struct Units {
    pub files: Vec<FileId>,
    pub objects: Vec<Linked>,
}

/// An object among the inputs.
pub struct Linked {
    pub path: PathBuf,
    pub files: Vec<FileId>,
}

/// A member of a library. It is opened at once only if it does not list its symbols.
struct Candidate {
    name: String,
    symbols: Symbols,
    contents: Contents,
}

enum Contents {
    Closed(Object),
    Open(Unit),
}

/// Puts what each object was compiled with in `options`.
pub fn open(
    inputs: &[FileId],
    options: &mut Options,
    sources: &mut SourceMap,
) -> Result<Units, Diagnostic> {
    let mut units = Units { files: Vec::new(), objects: Vec::new() };
    let (mut listed, mut candidates) = (Vec::new(), Vec::new());
    for &input in inputs {
        let file = sources.file(input);
        let (path, name) = (file.path().to_owned(), file.name().to_owned());
        let extension = path.extension().unwrap_or_default();
        if library::is_archive(file.bytes()) || extension.eq_ignore_ascii_case("lib") {
            candidates.extend(members(input, options, sources)?);
        } else if is_object(file.bytes())
            || OBJECT_EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it))
        {
            let object = Object::read(&name, file.bytes())?;
            listed.push(object.symbols());
            let unit = object.open(&name, &options.c, sources)?;
            units.objects.push(Linked { path, files: unit.files.clone() });
            units.files.push(unit.join(&name, options)?);
        } else {
            listed.push(None);
            units.files.push(input);
        }
    }
    if !candidates.is_empty() {
        let mut symbols = |(&file, listed): (&FileId, Option<Symbols>)| {
            listed.unwrap_or_else(|| {
                examine(file, options.c.objects.get(&file).unwrap_or(&options.c), sources)
            })
        };
        let mut given = Vec::from_iter(units.files.iter().zip(listed).map(&mut symbols));
        let Foreign { imports, exports } = &options.c.link.foreign;
        let spelled = |names: &[String]| names.iter().map(|name| format!("_{name}")).collect();
        given.push(Symbols { defines: spelled(exports), uses: spelled(imports) });
        for Candidate { name, contents, .. } in needed(&given, candidates) {
            let unit = match contents {
                Contents::Closed(object) => object.open(&name, &options.c, sources)?,
                Contents::Open(unit) => unit,
            };
            units.files.push(unit.join(&name, options)?);
        }
    }
    let model = if options.c.model == Model::Huge { Model::Large } else { options.c.model };
    for own in options.c.objects.values_mut().filter(|own| own.model != Model::Huge) {
        own.model = model;
    }
    Ok(units)
}

/// The link reports the unit's errors.
fn examine(file: FileId, options: &lockstep_c::Options, sources: &mut SourceMap) -> Symbols {
    lockstep_c::examine(file, options, sources).linkage.into()
}

fn members(
    input: FileId,
    options: &Options,
    sources: &mut SourceMap,
) -> Result<Vec<Candidate>, Diagnostic> {
    let file = sources.file(input);
    let members = match library::is_archive(file.bytes()) {
        true => library::read_archive(file.path(), file.bytes())?,
        false => library::read_list(file.path(), file.text())?,
    };
    let library = file.name().to_owned();
    let mut candidates = Vec::new();
    for member in members {
        let name = format!("{library}({})", member.name);
        let object = Object::read(&name, &member.bytes)?;
        let (symbols, contents) = match object.symbols() {
            Some(symbols) => (symbols, Contents::Closed(object)),
            None => {
                let unit = object.open(&name, &options.c, sources)?;
                (examine(unit.files[0], &unit.options, sources), Contents::Open(unit))
            }
        };
        candidates.push(Candidate { name, symbols, contents });
    }
    Ok(candidates)
}

/// Of several members that define a name, the first counts.
fn needed(given: &[Symbols], candidates: Vec<Candidate>) -> Vec<Candidate> {
    let mut providers = FxHashMap::default();
    for (position, candidate) in candidates.iter().enumerate().rev() {
        providers.extend(candidate.symbols.defines.iter().map(|name| (name.as_str(), position)));
    }
    let mut defined =
        BTreeSet::from_iter(given.iter().flat_map(|it| &it.defines).map(String::as_str));
    let mut wanted = VecDeque::from_iter(
        given.iter().flat_map(|it| &it.uses).map(String::as_str).chain(["_main"]),
    );
    let mut taken = BTreeSet::new();
    while let Some(name) = wanted.pop_front() {
        if let Some(&position) = providers.get(name).filter(|_| !defined.contains(name)) {
            let Symbols { defines, uses } = &candidates[position].symbols;
            defined.extend(defines.iter().map(String::as_str));
            wanted.extend(uses.iter().map(String::as_str));
            taken.insert(position);
        }
    }
    let numbered = candidates.into_iter().enumerate();
    numbered
        .filter(|(position, _)| taken.contains(position))
        .map(|(_, candidate)| candidate)
        .collect()
}
