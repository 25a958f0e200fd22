//! The output of `-c`. It holds a translation unit's text, its headers and its options, so that the
//! link still compiles the whole program, and still reports on lines of the user's files.

use std::collections::BTreeSet;

use lockstep_c::{Examined, Include, Includes, Linkage, Model, Settings};
use lockstep_diagnostics::{Diagnostic, FileId, SourceMap};
use lockstep_source::Duration;
use serde::{Deserialize, Serialize};

use crate::input::Language;
use crate::sdcc::{self, Flag};
use crate::{Level, Options, Target, header};

const FORMAT: &str = "lockstep object";
const VERSION: u32 = 2;
/// What `-S` writes: this, and then the object on the same line.
const ASSEMBLY_START: &str = "\
; lockstep compiles the whole program at the link, which writes each unit's code to its .rst file.
; This file holds the unit. Assembling it gives its object.
;";

#[derive(Deserialize, Serialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Object {
    #[serde(flatten)]
    header: Header,
    defines: Vec<String>,
    undefines: Vec<String>,
    /// Version 1 has none.
    options: Option<StoredOptions>,
    /// The first is the unit's own.
    files: Vec<File>,
    /// What each `#include` found, but for built-in headers.
    includes: Vec<Found>,
    /// Version 1 has none.
    symbols: Option<Symbols>,
}

/// The names with external linkage, as assembly spells them.
#[derive(Clone, Deserialize, Serialize)]
pub struct Symbols {
    pub defines: BTreeSet<String>,
    pub uses: BTreeSet<String>,
}

impl From<Linkage> for Symbols {
    fn from(Linkage { defines, uses }: Linkage) -> Self {
        Self { defines, uses }
    }
}

/// An object's unit, once its files are among the sources.
pub(crate) struct Unit {
    /// The first is its own.
    pub files: Vec<FileId>,
    pub options: lockstep_c::Options,
    stored: Option<StoredOptions>,
}

fn budgets_in(options: &Options, unit: fn(u64) -> Duration) -> Vec<(String, u64)> {
    let in_unit = |(name, time): &(String, Duration)| {
        let (Duration::Cycles(count) | Duration::Nanoseconds(count)) = *time;
        (unit(count) == *time).then(|| (name.clone(), count))
    };
    options.budgets.iter().filter_map(in_unit).collect()
}

#[derive(Deserialize, Serialize)]
struct StoredOptions {
    #[serde(with = "StoredLevel")]
    level: Level,
    budgets: Vec<(String, u64)>,
    /// Those that are given as times, in nanoseconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    timed_budgets: Vec<(String, u64)>,
    sdcc: Vec<Flag>,
    /// The target's name, unless that is the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clock: Option<u64>,
}

#[derive(Deserialize, Serialize)]
#[serde(remote = "Level", rename_all = "lowercase")]
enum StoredLevel {
    None,
    Speed,
    Size,
}

#[derive(Deserialize, Serialize)]
struct File {
    name: String,
    text: Bytes,
}

/// `from` and `file` are positions in [`Object::files`].
#[derive(Deserialize, Serialize)]
struct Found {
    from: usize,
    name: Bytes,
    quoted: bool,
    /// It is an `#embed` or an `.incbin`. Version 1 has none.
    #[serde(default)]
    is_resource: bool,
    file: usize,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Bytes {
    Utf8(String),
    /// It has code point N for each byte N.
    Other {
        bytes: String,
    },
}

impl Bytes {
    fn new(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::Utf8(text.to_owned()),
            Err(_) => Self::Other { bytes: bytes.iter().copied().map(char::from).collect() },
        }
    }

    fn into_vec(self) -> Option<Vec<u8>> {
        match self {
            Self::Utf8(text) => Some(text.into_bytes()),
            Self::Other { bytes } => bytes.chars().map(|it| u8::try_from(it).ok()).collect(),
        }
    }
}

/// Checks one translation unit. There is no object if there is an error.
pub fn compile(
    input: FileId,
    options: &Options,
    sources: &mut SourceMap,
) -> (Option<(String, Symbols)>, Vec<Diagnostic>) {
    let file = sources.file(input);
    if file.bytes().starts_with(ASSEMBLY_START.as_bytes()) {
        return match Object::read(file.name(), file.bytes()).map(|object| object.symbols) {
            Ok(symbols) => {
                (symbols.map(|it| (file.text()[ASSEMBLY_START.len()..].to_owned(), it)), Vec::new())
            }
            Err(error) => (None, vec![error]),
        };
    }
    if let Some(name) = Language::of_file(input, sources).without_object() {
        let message = format!("{name} has no object, so give it to the link as it is");
        return (None, vec![Diagnostic::error("inputs", message)]);
    }
    let mut own = options.c.clone();
    if let Err(error) = sdcc::configure(&options.sdcc, &mut own) {
        return (None, vec![error]);
    }
    let Examined { includes, linkage, diagnostics } = lockstep_c::examine(input, &own, sources);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return (None, diagnostics);
    }
    let mut files = vec![input];
    let mut position = |file| {
        files.iter().position(|&known| known == file).unwrap_or_else(|| {
            files.push(file);
            files.len() - 1
        })
    };
    let includes =
        includes.into_iter().map(|(Include { from, name, quoted, is_resource }, file)| Found {
            from: position(from),
            name: Bytes::new(&name),
            quoted,
            is_resource,
            file: position(file),
        });
    let includes = includes.collect();
    let files = files.into_iter().map(|id| sources.file(id));
    let files = files.map(|it| File { name: it.name().into(), text: Bytes::new(it.bytes()) });
    let symbols = Symbols::from(linkage);
    let object = Object {
        header: Header { format: FORMAT.to_owned(), version: VERSION },
        defines: options.c.defines.clone(),
        undefines: options.c.undefines.clone(),
        options: Some(StoredOptions {
            level: options.level,
            budgets: budgets_in(options, Duration::Cycles),
            timed_budgets: budgets_in(options, Duration::Nanoseconds),
            sdcc: sdcc::for_the_compiler(&options.sdcc),
            target: Some(options.target.name.clone())
                .filter(|name| *name != Target::default().name),
            clock: options.target.clock,
        }),
        files: files.collect(),
        includes,
        symbols: Some(symbols.clone()),
    };
    let text = serde_json::to_string(&object).expect("every key is a string") + "\n";
    (Some((text, symbols)), diagnostics)
}

/// An object in the form that `-S` writes.
pub fn as_assembly(object: &[u8]) -> Vec<u8> {
    [ASSEMBLY_START.as_bytes(), object].concat()
}

/// Whether these bytes are meant as an object, be it of SDCC.
pub fn is_object(bytes: &[u8]) -> bool {
    bytes.starts_with(ASSEMBLY_START.as_bytes())
        || bytes.starts_with(format!("{{\"format\":\"{FORMAT}\"").as_bytes())
        || is_of_sdcc(bytes)
}

/// Its first line gives the radix, the byte order and the width of an address. The header line follows.
fn is_of_sdcc(bytes: &[u8]) -> bool {
    let mut lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b";"));
    let has_format = matches!(
        lines.next().map(<[u8]>::trim_ascii),
        Some([b'X' | b'D' | b'Q', b'H' | b'L', b'2'..=b'4'])
    );
    has_format && lines.next().is_some_and(|line| line.starts_with(b"H "))
}

impl Object {
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        if is_of_sdcc(bytes) {
            return Err(refusal(name, "was made by SDCC, whose objects lockstep cannot link"));
        }
        let bytes = bytes.strip_prefix(ASSEMBLY_START.as_bytes()).unwrap_or(bytes);
        let header = serde_json::from_slice::<Header>(bytes).ok().filter(|it| it.format == FORMAT);
        let version = match header.map(|header| header.version) {
            Some(version @ 1..=VERSION) => version,
            Some(_) => return Err(refusal(name, "comes from a later release of lockstep")),
            None if is_object(bytes) => return Err(refusal(name, "is damaged")),
            None => return Err(refusal(name, "is not an object file of lockstep")),
        };
        let mut object: Self =
            serde_json::from_slice(bytes).map_err(|_| refusal(name, "is damaged"))?;
        for file in object.files.iter_mut().filter(|_| version == 1) {
            if let Bytes::Utf8(text) = &mut file.text {
                *text = text.split_inclusive(['\n', '\r']).map(migrate_line).collect();
            }
        }
        Ok(object)
    }

    pub fn symbols(&self) -> Option<Symbols> {
        self.symbols.clone()
    }

    /// `link` has the link's own options.
    pub fn open(
        self,
        name: &str,
        link: &lockstep_c::Options,
        sources: &mut SourceMap,
    ) -> Result<Unit, Diagnostic> {
        let damaged = || refusal(name, "is damaged");
        let mut files = Vec::new();
        for File { name, text } in self.files {
            files.push(sources.add_bytes(name, text.into_vec().ok_or_else(damaged)?));
        }
        let file = |position: usize| files.get(position).copied().ok_or_else(damaged);
        let mut includes = Includes::new();
        for Found { from, name, quoted, is_resource, file: found } in self.includes {
            let name = name.into_vec().ok_or_else(damaged)?;
            includes.insert(Include { from: file(from)?, name, quoted, is_resource }, file(found)?);
        }
        let mut options = lockstep_c::Options {
            defines: self.defines,
            undefines: self.undefines,
            stored_includes: Some(includes),
            model: link.model,
            ..Default::default()
        };
        match &self.options {
            Some(stored) => sdcc::configure(&stored.sdcc, &mut options)?,
            // The link's options are the best guess, but for those that would change its text.
            None => {
                let Settings {
                    stack_auto,
                    callee_saves,
                    all_callee_saves,
                    keeps_external_ram,
                    silenced,
                    ..
                } = link.settings.clone();
                options.settings = Settings {
                    stack_auto,
                    callee_saves,
                    all_callee_saves,
                    keeps_external_ram,
                    silenced,
                    ..Settings::default()
                };
            }
        }
        file(0)?;
        Ok(Unit { files, options, stored: self.options })
    }
}

/// Version 1 has U+FFFD for bytes that were not UTF-8. In a `//` comment with such bytes, it took
/// a last backslash for half of a character, so that must not join two lines now.
fn migrate_line(line: &str) -> String {
    let comment = line.split_once("//").map_or("", |(_, comment)| comment);
    match line.trim_ascii_end().strip_suffix('\\') {
        Some(before)
            if comment.contains(char::REPLACEMENT_CHARACTER)
                && before.ends_with(|last: char| !last.is_ascii()) =>
        {
            [before, &line[before.len() + 1..]].concat()
        }
        _ => line.to_owned(),
    }
}

impl Unit {
    /// Adds it to the options of the link, with what it asks of the whole program.
    pub fn join(self, name: &str, options: &mut Options) -> Result<FileId, Diagnostic> {
        options.c.objects.insert(self.files[0], self.options);
        self.stored.map_or(Ok(()), |stored| merge(name, stored, options))?;
        Ok(self.files[0])
    }
}

fn merge(name: &str, stored: StoredOptions, options: &mut Options) -> Result<(), Diagnostic> {
    if let Some((own, model)) = sdcc::model(&stored.sdcc) {
        // The huge model differs from the large one only in its own functions.
        let shared = |model| if model == Model::Huge { Model::Large } else { model };
        match sdcc::model(&options.sdcc) {
            Some((other, known)) if shared(known) != shared(model) => {
                let message =
                    format!("`{name}` was compiled with `{own}`, but the program has `{other}`");
                return Err(Diagnostic::error("option", message));
            }
            Some(_) => {}
            None => options.c.model = shared(model),
        }
    }
    if let Some(target) = stored.target.filter(|it| *it != options.target.name) {
        let is_open = options.target.name == Target::default().name;
        let Some(own) = Target::built_in(&target).filter(|_| is_open) else {
            let message = format!(
                "`{name}` was compiled for `{target}`, but the link is for `{}`",
                options.target.name
            );
            return Err(Diagnostic::error("target", message).note("give both the same `--target`"));
        };
        options.target = header::overridden(own, &options.target);
    }
    options.target.clock = options.target.clock.or(stored.clock);
    // One level serves the whole program. The default gives way, and a wish for size wins.
    if options.level == Level::Speed || stored.level == Level::Size {
        options.level = stored.level;
    }
    let in_cycles = stored.budgets.into_iter().map(|(name, it)| (name, Duration::Cycles(it)));
    let timed =
        stored.timed_budgets.into_iter().map(|(name, it)| (name, Duration::Nanoseconds(it)));
    for budget in in_cycles.chain(timed) {
        if !options.budgets.contains(&budget) {
            options.budgets.push(budget);
        }
    }
    options.sdcc.extend(stored.sdcc);
    Ok(())
}

fn refusal(name: &str, problem: &str) -> Diagnostic {
    Diagnostic::error("object", format!("`{name}` {problem}"))
        .note("compile its source with `lockstep cc -c`")
}
