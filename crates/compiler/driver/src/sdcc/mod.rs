//! SDCC's options that are not also ours. Each is honoured, or changes nothing in the program at
//! hand, or is refused. `docs/sdcc.md` lists them.

mod linker;
mod unmet;

use lockstep_c::{Language, Model, Standard, WarningSet, area};
use lockstep_diagnostics::Diagnostic;
use serde::{Deserialize, Serialize};

pub(crate) use self::linker::{Libraries, configure_link, reset_jump, stack_size};
pub(crate) use self::unmet::check_build;

/// One option, as SDCC spells it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Flag {
    pub name: String,
    /// It is empty for a switch.
    pub value: String,
}

/// These steer SDCC's optimiser, messages or listings, or ask for what always holds here.
#[rustfmt::skip]
const WITHOUT_EFFECT: &[&str] = &[
    "--allow-unsafe-read", "--cyclomatic", "--debug", "--dump-ast", "--dump-graphs", "--dump-i-code",
    "--fdollars-in-identifiers", "--float-reent", "--fomit-frame-pointer",
    "--fverbose-asm", "--i-code-in-asm", "--less-pedantic", "--main-return", "--no-c-code-in-asm",
    "--no-optsdcc-in-asm", "--no-pack-iram", "--no-peep", "--no-peep-comments", "--no-peep-return",
    "--no-reg-params", "--no-ret-without-call", "--nogcse", "--noinduction", "--noinvariant",
    "--nolabelopt", "--noloopreverse", "--nolospre", "--nostdinc", "--nostdlibcall",
    "--out-fmt-ihx", "--pack-iram", "--pedantic-parse-number", "-pedantic-parse-number",
    "--peep-asm", "--peep-return", "--stack-probe", "--use-stdout", "--vc", "--verbose", "-V", "-Wall",
];

#[rustfmt::skip]
const HEEDED: &[&str] = &[
    "--acall-ajmp", "--all-callee-saves", "--fsigned-char", "--funsigned-char",
    "--int-long-reent", "--jump-at-reset", "--no-xinit-opt", "--nooverlay", "--nostdlib",
    "--opt-code-size", "--opt-code-speed", "--parms-in-bank1", "--stack-auto", "--use-non-free",
    "--xram-movc", "-MG",
];

const REFUSED: &[&str] = &["--c1mode", "--out-fmt-elf", "--out-fmt-s19", "--xstack", "-C"];

/// A value follows these, in the same word or the next.
#[rustfmt::skip]
pub const WITH_VALUE: &[&str] = &[
    "--bit-loc", "--callee-saves", "--codeseg", "--constseg", "--dataseg", "--disable-warning",
    "--idata-loc", "--include", "--lib-path", "--max-allocs-per-node", "--peep-file", "--stack-loc",
    "--stack-size", "--std", "--xstack-loc", "-A", "-L", "-Wa", "-Wl", "-d", "-l", "-m", "-p", "-std",
    "-x",
];

/// As in SDCC, these count only at the link.
#[rustfmt::skip]
const FOR_THE_LINKER: &[&str] = &[
    "--bit-loc", "--idata-loc", "--jump-at-reset", "--lib-path", "--nostdlib", "--stack-loc",
    "--stack-size", "-L", "-Wl", "-l",
];

const MODELS: [(&str, Model); 4] = [
    ("--model-small", Model::Small),
    ("--model-medium", Model::Medium),
    ("--model-large", Model::Large),
    ("--model-huge", Model::Huge),
];

const MACROS: [(&str, &str); 9] = [
    ("--all-callee-saves", "__SDCC_ALL_CALLEE_SAVES"),
    ("--int-long-reent", "__SDCC_INT_LONG_REENT"),
    ("--nooverlay", "__SDCC_NOOVERLAY"),
    ("--opt-code-size", "__SDCC_OPTIMIZE_SIZE"),
    ("--opt-code-speed", "__SDCC_OPTIMIZE_SPEED"),
    ("--parms-in-bank1", "SDCC_PARMS_IN_BANK1"),
    ("--stack-auto", "__SDCC_INT_LONG_REENT"),
    ("--stack-auto", "__SDCC_STACK_AUTO"),
    ("--use-non-free", "__SDCC_USE_NON_FREE"),
];

/// The names of the warnings that come after the C front end.
#[rustfmt::skip]
const LATER_WARNINGS: &[&str] = &[
    "address", "budget", "deadline", "library", "linear-memory", "may-overrun", "pragma-exceeded", "race",
    "shared-local", "stack-overflow", "stack-pointer", "unbounded",
];

/// The assembler's switches that concern listings and debugging. `g` only widens what a file may import.
const HARMLESS_TO_ASSEMBLE: &str = "abcdfgjlnopqsuwxy";

pub fn is_switch(name: &str) -> bool {
    [WITHOUT_EFFECT, HEEDED, REFUSED].iter().any(|names| names.contains(&name))
        || MODELS.iter().any(|(known, _)| *known == name)
        || name.strip_prefix("--std-").and_then(Standard::named).is_some()
}

/// Gives the options of a translation unit what `flags` ask for.
pub fn configure(flags: &[Flag], options: &mut lockstep_c::Options) -> Result<(), Diagnostic> {
    let settings = &mut options.settings;
    for flag in flags {
        let (name, value) = (flag.name.as_str(), flag.value.as_str());
        match name {
            "--stack-auto" => settings.stack_auto = true,
            "--all-callee-saves" => settings.all_callee_saves = true,
            "--callee-saves" => settings.callee_saves.extend(words(value).map(str::to_owned)),
            "--no-xinit-opt" => settings.keeps_external_ram = true,
            "--fsigned-char" | "--funsigned-char" => {
                settings.has_signed_char = name == "--fsigned-char"
            }
            "--disable-warning" => settings.silenced = settings.silenced.union(flag.warnings()?),
            _ if let Some(rest) = name.strip_prefix("--std").or(name.strip_prefix("-std")) => {
                let dialect = rest.strip_prefix('-').unwrap_or(value.trim_start_matches('='));
                (settings.standard, settings.is_strict) =
                    Standard::named(dialect).ok_or_else(|| flag.refused())?;
            }
            "--codeseg" | "--constseg" if !area::takes_functions(value) => {
                return Err(flag.refused().note("that area is in RAM, or is a part of start-up"));
            }
            "--codeseg" => settings.areas.code = Some(area::canonical(value)),
            "--constseg" => settings.areas.constants = Some(area::canonical(value)),
            "--include" => settings.first_includes.push(value.to_owned()),
            "-MG" => settings.lists_missing_headers = true,
            "-d" if value == "M" => settings.lists_macros = true,
            "-m" if value != "mcs51" => return Err(flag.refused()),
            "-x" => {
                settings.language = match value {
                    "c" | "c-header" => Some(Language::C),
                    "assembler" => Some(Language::Assembly),
                    "none" => None,
                    _ => return Err(flag.refused()),
                }
            }
            "-Wa" => {
                for word in words(value) {
                    match word.strip_prefix("-I") {
                        Some(folder) => options.include_dirs.push(folder.into()),
                        None if is_harmless(word, HARMLESS_TO_ASSEMBLE) => {
                            settings.exports_all_labels |= word.contains('a')
                        }
                        None => return Err(flag.refused()),
                    }
                }
            }
            "--peep-file" | "-A" | "-d" => return Err(flag.refused()),
            _ if REFUSED.contains(&name) => return Err(flag.refused()),
            _ => {}
        }
    }
    let macros = MACROS.iter().filter(|(name, _)| find(flags, name).is_some());
    options.defines.splice(..0, macros.map(|&(_, name)| name.to_owned()));
    options.model = model(flags).map_or(options.model, |(_, model)| model);
    Ok(())
}

/// The last that is named, with its option.
pub(crate) fn model(flags: &[Flag]) -> Option<(&'static str, Model)> {
    flags.iter().rev().find_map(|flag| MODELS.into_iter().find(|(name, _)| *name == flag.name))
}

/// Those that an object must take to the link.
pub(crate) fn for_the_compiler(flags: &[Flag]) -> Vec<Flag> {
    let is_kept = |flag: &&Flag| {
        !FOR_THE_LINKER.contains(&&*flag.name) && !WITHOUT_EFFECT.contains(&&*flag.name)
    };
    flags.iter().filter(is_kept).cloned().collect()
}

/// Whether `--disable-warning` has turned this off.
pub fn silences(flags: &[Flag], warning: &Diagnostic) -> bool {
    let mut values = flags.iter().filter(|it| it.name == "--disable-warning").map(|it| &it.value);
    !warning.is_error()
        && values.any(|it| it == warning.name || WarningSet::called(it).contains(warning))
}

impl Flag {
    /// Those of the front end that it names. A number that we have no warning for names none.
    fn warnings(&self) -> Result<WarningSet, Diagnostic> {
        let named = WarningSet::called(&self.value);
        let is_known = named != WarningSet::EMPTY
            || LATER_WARNINGS.contains(&&*self.value)
            || self.value.parse::<u32>().is_ok();
        let message = format!("no warning is called `{}`", self.value);
        if is_known { Ok(named) } else { Err(Diagnostic::error("option", message)) }
    }

    fn refused(&self) -> Diagnostic {
        let is_apart = self.name.starts_with("--") && !self.value.is_empty();
        let space = if is_apart { " " } else { "" };
        let message = format!("SDCC's `{}{space}{}` is not supported", self.name, self.value);
        Diagnostic::error("option", message)
    }
}

fn find<'a>(flags: &'a [Flag], name: &str) -> Option<&'a Flag> {
    flags.iter().rfind(|flag| flag.name == name)
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

fn is_harmless(word: &str, letters: &str) -> bool {
    word.strip_prefix('-').is_some_and(|switches| switches.chars().all(|it| letters.contains(it)))
}
