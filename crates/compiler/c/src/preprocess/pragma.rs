//! `#pragma` and `_Pragma`: ours, GCC's about files and macros, and SDCC's.
//!
//! SDCC's others steer only its optimiser. Those of other compilers are ignored.

use lockstep_assembly::area;
use lockstep_diagnostics::Diagnostic;

use super::Preprocessor;
use crate::report::{Fallible, Loc};
use crate::settings::{Modes, Standard};
use crate::token::{Token, TokenKind};
use crate::warnings::WarningSet;

const TIMING_PRAGMAS: [&str; 7] =
    ["loopbound", "recursionbound", "budget", "pad", "period", "deadline", "wait"];

/// One of SDCC's pragmas that the compiler heeds.
pub struct SdccPragma {
    /// Of the token that follows it.
    pub position: usize,
    pub text: String,
    /// Those that hold from here on.
    pub modes: Modes,
}

impl Preprocessor<'_> {
    pub(super) fn pragma(&mut self, operands: &[Token], at: Loc) -> Fallible<()> {
        let words: Vec<_> = operands.iter().map(|it| self.names.text(it.text).to_owned()).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        match words[..] {
            [name, ..] if TIMING_PRAGMAS.contains(&name) => {
                // Those of `_Pragma` have no places of their own.
                let operands: Vec<_> =
                    operands.iter().map(|&token| Token { loc: at, ..token }).collect();
                self.timing_pragma(&operands, at)?;
            }
            ["once"] => {
                self.included_once.insert(at.span.file);
            }
            ["push_macro", "(", name, ")"] => {
                let name = self.names.intern(name.trim_matches('"'));
                self.saved_macros.entry(name).or_default().push(self.macros.get(&name).cloned());
            }
            ["pop_macro", "(", name, ")"] => {
                let name = self.names.intern(name.trim_matches('"'));
                if let Some(definition) = self.saved_macros.entry(name).or_default().pop() {
                    self.macros.remove(&name);
                    self.macros.extend(definition.map(|definition| (name, definition)));
                }
            }
            ["preproc_asm", sign @ ("+" | "-")] => self.expands_assembly = sign == "+",
            ["sdcc_hash", sign @ ("+" | "-")] => self.allows_bare_hash = sign == "+",
            _ if self.sdcc_pragma(&words, at) => {
                let text = self.spell(operands).to_string();
                let (position, modes) = (self.position, self.modes);
                self.sdcc_pragmas.push(SdccPragma { position, text, modes });
            }
            _ => {
                if let Some(meant) = misspelt(&words) {
                    let message = format!("this pragma is ignored; is `{meant}` meant?");
                    self.report.warn(at, "pragma", message);
                }
            }
        }
        Ok(())
    }

    /// Says whether it is one that the compiler heeds.
    fn sdcc_pragma(&mut self, words: &[&str], at: Loc) -> bool {
        match *words {
            ["save", ..] => self.saved_modes.push(self.modes),
            ["restore", ..] => {
                // SDCC keeps the excluded registers apart from what it saves.
                let saved = self.saved_modes.pop().unwrap_or(self.modes);
                self.modes = Modes { excludes_registers: self.modes.excludes_registers, ..saved };
            }
            ["stackauto", ..] => self.modes.stack_auto = Some("`#pragma stackauto`"),
            ["exclude", first, ..] => {
                self.modes.excludes_registers = !first.eq_ignore_ascii_case("none");
            }
            [name, ..] if let Some(named) = name.strip_prefix("std_").and_then(Standard::named) => {
                self.modes.standard = named.0;
            }
            ["disable_warning", ref rest @ ..] => {
                let silenced = rest.concat().split(',').map(WarningSet::called).collect::<Vec<_>>();
                self.modes.silenced =
                    silenced.into_iter().fold(self.modes.silenced, WarningSet::union);
            }
            ["noiv", ..] => self.modes.omits_vectors = true,
            ["callee_saves", ref names @ ..] => {
                let named = names.iter().map(|&name| (name.to_owned(), "`#pragma callee_saves`"));
                self.requests.callee_saves.extend(named);
            }
            [kind @ ("codeseg" | "constseg"), name, ..] if !area::takes_functions(name) => {
                let message = format!("`#pragma {kind} {name}` is not supported");
                let note = "that area is in RAM, or is a part of the start-up code";
                self.report.add(at, Diagnostic::error("unsupported", message).note(note));
            }
            ["codeseg", name, ..] => self.areas.code = Some(area::canonical(name)),
            ["constseg", name, ..] => self.areas.constants = Some(area::canonical(name)),
            _ => return false,
        }
        self.report.silenced = self.modes.silenced;
        true
    }
}

/// For `#pragma preproc_asm -`: hides what stands between `__asm` and `__endasm` from macros.
pub fn shield(token: Token, is_in_assembly: &mut bool) -> Token {
    let is_inside = *is_in_assembly && !token.is("__endasm");
    *is_in_assembly = is_inside || token.is("__asm");
    if is_inside { Token { kind: TokenKind::Verbatim, ..token } } else { token }
}

/// The pragma about time that these words come close to.
///
/// One wrong letter is enough. A name that is further off counts only with operands like ours,
/// since other compilers have pragmas such as `loop_count` and `loop_info`.
fn misspelt(words: &[&str]) -> Option<&'static str> {
    let is_key =
        |word: &str| ["min", "max", "exact"].iter().any(|it| word.eq_ignore_ascii_case(it));
    let first_key = words.iter().position(|word| is_key(word));
    let letters = |words: &[&str]| words.concat().to_lowercase().replace(['_', '-', ':', '('], "");
    let first_word = letters(words.get(..1)?);
    let first_two = letters(words.get(..2).unwrap_or_default());
    let before_operands = first_key
        .filter(|&key| words.get(key + 1).is_some_and(|next| !matches!(*next, "(" | "=")))
        .map(|key| letters(&words[..key]));
    TIMING_PRAGMAS.into_iter().find(|ours| {
        let is_within = |name: &str, edits| {
            name.len().abs_diff(ours.len()) <= edits && strsim::osa_distance(name, ours) <= edits
        };
        let is_part = |name: &str| name.contains(ours) || (name.len() > 3 && ours.contains(name));
        is_within(&first_word, 1)
            || is_within(&first_two, 1)
            || before_operands.as_deref().is_some_and(|name| is_within(name, 3) || is_part(name))
    })
}
