//! The whole program, compiled and linked.

use std::path::PathBuf;

use lockstep_diagnostics::{FileId, SourceMap};
use lockstep_driver as driver;

use super::stack::{Deep, on_large_thread};
use super::{Compiler, Warnings, emit};
use crate::sources::Sources;
use crate::{Diagnostic, Error};

type Pipeline = fn(&[FileId], &driver::Options, &mut SourceMap) -> driver::Attempt;

/// What has come of [`Compiler::build`].
#[must_use]
#[non_exhaustive]
pub struct Attempt {
    pub result: Result<Build, Error>,
    /// The text that [`Compiler::emit`] has asked for, or why the program has no such text. A
    /// build that has failed before that point gives the last text that it has reached, if any.
    pub emitted: Option<Result<String, Error>>,
}

/// A program at every stage. [`Self::artifacts`] has its image, and a [`Runner`](super::Runner) runs it.
pub struct Build {
    pub(super) inner: Deep<driver::Build>,
    pub(super) sources: Sources,
    pub(super) on_warnings: Warnings,
    pub(super) max_cycles: u64,
    warnings: Vec<Diagnostic>,
    files_read: Vec<PathBuf>,
}

impl Compiler {
    /// Compiles and links the inputs.
    pub fn build(&self) -> Attempt {
        self.attempt(driver::build)
    }

    /// As [`Self::build`], but a program that would be refused for want of external RAM is given
    /// all of it, as in `lockstep run`.
    pub fn build_to_run(&self) -> Attempt {
        self.attempt(driver::build_to_run)
    }

    fn attempt(&self, pipeline: Pipeline) -> Attempt {
        on_large_thread(|| self.run_pipeline(pipeline))
            .unwrap_or_else(|error| Attempt { result: Err(error), emitted: None })
    }

    fn run_pipeline(&self, pipeline: Pipeline) -> Attempt {
        let mut map = SourceMap::default();
        let attempt = self.open_inputs(&mut map).and_then(|files| {
            let emit = self.emit.as_deref().map(emit::find).transpose()?;
            let facts = self.facts.iter().map(|path| map.read(path)).collect::<Result<_, _>>()?;
            let replay = self.replay.as_ref().map(|path| map.read(path)).transpose()?;
            let verifies_each_pass = self.check;
            let options =
                driver::Options { emit, facts, replay, verifies_each_pass, ..self.options.clone() };
            Ok(pipeline(&files, &options, &mut map))
        });
        let sources = Sources::new(map);
        let driver::Attempt { build: inner, diagnostics: found, emitted } = match attempt {
            Ok(attempt) => attempt,
            Err(error) => return Attempt { result: Err(sources.error(error)), emitted: None },
        };
        let emitted = emitted.map(|text| text.map_err(|error| sources.error(error)));
        let result = self.warnings.judge(inner, found, &sources).map(|(inner, warnings)| Build {
            inner: Deep::new(inner),
            on_warnings: self.warnings.clone(),
            max_cycles: self.max_cycles,
            warnings,
            files_read: self.files_read(&sources),
            sources,
        });
        Attempt { result, emitted }
    }
}

impl Build {
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The target file, the inputs and the headers. Text that is in no file is listed by its name.
    pub fn files_read(&self) -> &[PathBuf] {
        &self.files_read
    }
}
