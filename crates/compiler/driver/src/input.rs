//! The language of an input, which its name tells.

use std::path::Path;

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap, read_bytes};

use crate::Stage;

#[derive(Clone, Copy)]
pub(crate) enum Language {
    /// Also assembly, and an object that holds either.
    C,
    Module,
    Text(Stage),
}

pub fn read_input(path: &Path, sources: &mut SourceMap) -> Result<FileId, Diagnostic> {
    match Language::of(path) {
        Language::C => sources.read_as_bytes(path),
        Language::Module => {
            lockstep_wasm::open(&path.display().to_string(), read_bytes(path)?, sources)
        }
        Language::Text(_) => sources.read(path),
    }
}

impl Language {
    fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default();
        let stage =
            Stage::WITH_PARSER.into_iter().find(|it| extension.eq_ignore_ascii_case(it.name()));
        match stage {
            Some(stage) => Self::Text(stage),
            None if lockstep_wasm::is_module(path) => Self::Module,
            None => Self::C,
        }
    }

    pub fn of_file(file: FileId, sources: &SourceMap) -> Self {
        Self::of(Path::new(sources.file(file).name()))
    }

    /// What to call an input of this language, if it cannot become an object.
    pub fn without_object(self) -> Option<&'static str> {
        match self {
            Self::C => None,
            Self::Module => Some("a WebAssembly module"),
            Self::Text(_) => Some("the text of a stage"),
        }
    }
}
