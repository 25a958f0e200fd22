//! The search for inputs, and the comparison of all stages on them.

use lockstep_driver::{self as driver, Analysis, SearchOptions, report};

use super::Build;
use crate::{Diagnostic, Error};

/// How hard [`Checker::default`] searches.
pub const DEFAULT_EFFORT: u32 = driver::DEFAULT_EFFORT;

/// The options of [`Artifacts::check`](super::Artifacts::check).
#[derive(Clone, Debug)]
pub struct Checker {
    effort: u32,
    input: Vec<u8>,
}

/// What `--check` has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// Those that are not shown to be unreachable.
    pub labels: usize,
    pub crossed: usize,
    /// The most cycles of any run that has ended.
    pub dearest_run: Option<u64>,
    /// Of what could not be compared.
    pub warnings: Vec<Diagnostic>,
    /// The check has failed if any of them is an error.
    pub findings: Vec<Finding>,
    /// The labels crossed, the lines that were not, and the dearest run beside the bound.
    pub summary: String,
    /// A table of each function's dearest call beside its bound.
    pub dearest_calls: String,
    /// As `--lcov`.
    pub lcov: String,
}

/// Something wrong that chosen inputs show.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The text of a file for [`Compiler::replay`](super::Compiler::replay).
    pub inputs: String,
}

impl Default for Checker {
    fn default() -> Self {
        Self { effort: DEFAULT_EFFORT, input: Vec::new() }
    }
}

impl Checker {
    /// As `--effort`. With 0 there is no search, and only one run.
    #[must_use]
    pub fn effort(mut self, effort: u32) -> Self {
        self.effort = effort;
        self
    }

    /// As `--input`: what the serial port receives in the first run, from which the search starts.
    #[must_use]
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    pub(super) fn run(&self, build: &Build, analysis: &Analysis) -> Result<Check, Error> {
        let sources = &build.sources;
        let options =
            SearchOptions { max_cycles: build.max_cycles, effort: self.effort, input: &self.input };
        let search =
            driver::search(analysis, sources, options).map_err(|error| sources.error(error))?;
        let report::Checked { labels, crossed } = report::checked(&search);
        let finding = |driver::Finding { diagnostic, inputs }| Finding {
            diagnostic: sources.diagnostic(diagnostic),
            inputs,
        };
        Ok(Check {
            labels,
            crossed,
            dearest_run: search.dearest_run(),
            summary: report::coverage(analysis, sources, &search),
            dearest_calls: report::dearest_calls(analysis, &search),
            lcov: report::lcov(analysis, sources, &search),
            warnings: sources.diagnostics(search.warnings),
            findings: search.findings.into_iter().map(finding).collect(),
        })
    }
}

impl Build {
    /// As `--check`: runs the program at every stage on inputs that it chooses, and fails unless all
    /// agree. Gives warnings of what could not be compared.
    ///
    /// [`Artifacts::check`](super::Artifacts::check) tells more.
    pub fn check(&self) -> Result<Vec<Diagnostic>, Error> {
        let analysis = self.analysis(super::Detail::Image);
        analysis.with(|analysis| Checker::default().run(self, analysis))?.into_warnings()
    }
}

impl Check {
    pub(super) fn into_warnings(self) -> Result<Vec<Diagnostic>, Error> {
        let findings = self.findings.into_iter().map(|finding| finding.diagnostic);
        let (errors, warnings): (Vec<_>, _) = findings.partition(Diagnostic::is_error);
        if errors.is_empty() { Ok([self.warnings, warnings].concat()) } else { Err(Error(errors)) }
    }
}
