//! A module's text, which places point into unless it has debug information.

use std::collections::BTreeMap;
use std::path::Path;

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap};
use lockstep_wat::{Failure, Input, Options, Rewrite};

pub fn is_module(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("wasm") || extension.eq_ignore_ascii_case("wat")
}

/// Adds a module's text. That of a binary is what `lockstep wat fold` makes of it.
pub fn open(name: &str, bytes: Vec<u8>, sources: &mut SourceMap) -> Result<FileId, Diagnostic> {
    let input = Input::new(name, bytes.clone(), sources)?;
    if let Input::Text { file, .. } = input {
        return Ok(file);
    }
    let mut scratch = SourceMap::default();
    lockstep_wat::check(&input, &scratch, &Options::default())
        .map_err(|mut errors| errors.swap_remove(0))?;
    let linear = input.into_text(&mut scratch)?;
    Ok(sources.add_printed(name, folded(linear, &scratch)?, bytes))
}

/// The module's text, folded, with each comment before the word that starts at its offset.
pub fn commented(text: &str, comments: &BTreeMap<u32, String>) -> Result<String, Diagnostic> {
    let mut result = String::new();
    let mut done = 0;
    for (&offset, comment) in comments {
        let before = &text[done..offset as usize];
        let before = before.strip_suffix('(').unwrap_or(before);
        result += &format!(
            "{}\n;; {comment}\n",
            before.trim_end_matches([' ', '\t']).trim_end_matches('\n')
        );
        done += before.len();
    }
    let mut scratch = SourceMap::default();
    let file = scratch.add("", result + &text[done..]);
    folded(file, &scratch)
}

/// An error has no place, since `scratch` is not the caller's.
fn folded(file: FileId, scratch: &SourceMap) -> Result<String, Diagnostic> {
    let mut text = Vec::new();
    match lockstep_wat::rewrite(file, scratch, Rewrite::Fold, &Options::default(), &mut text) {
        Ok(_) => Ok(String::from_utf8(text).expect("it is made of whole tokens")),
        Err(Failure::Rejected(error)) => Err(Diagnostic::error(error.code, error.message)),
        Err(Failure::Output(_)) => unreachable!("a vector takes all that is written"),
    }
}
