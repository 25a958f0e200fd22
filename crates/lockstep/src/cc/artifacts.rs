//! The image of a build and the reports on it.

use std::path::PathBuf;

use lockstep_driver::{Analysis, Wanted, report};

use super::stack::Deep;
use super::{Build, Check, Checker, Proof};
use crate::{Diagnostic, Error};

/// What `lockstep cc` can write or print. Each is made when it is asked for.
pub struct Artifacts<'a> {
    build: &'a Build,
    analysis: Deep<Analysis<'a>>,
    detail: Detail,
    warnings: Vec<Diagnostic>,
    evidence: report::Evidence,
}

/// How far to analyse a build, since bounds take time. Each level includes those before it.
///
/// A report that needs more is still right, but repeats the analysis and adds no warnings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// Only as far as the budgets and the stack need.
    Image,
    /// Enough for [`Artifacts::costs`] and [`Artifacts::bounds`].
    Bounds,
    /// Enough for [`Artifacts::html`].
    WorstPaths,
}

impl Detail {
    fn wanted(self) -> Wanted {
        Wanted {
            formulas: self >= Self::Bounds,
            worst_paths: self >= Self::WorstPaths,
            ..Wanted::default()
        }
    }
}

impl Build {
    /// Fails if a budget or a deadline may be missed, or if a recursion does not fit.
    pub fn artifacts(&self, detail: Detail) -> Result<Artifacts<'_>, Error> {
        let analysis = self.analysis(detail);
        let problems = analysis.with(|analysis| analysis.problems(&self.sources));
        let (analysis, warnings) =
            self.on_warnings.judge(Some(analysis), problems, &self.sources)?;
        Ok(Artifacts { build: self, analysis, detail, warnings, evidence: Default::default() })
    }

    pub(super) fn analysis(&self, detail: Detail) -> Deep<Analysis<'_>> {
        self.inner.with(|build| Deep::new(Analysis::new(build, detail.wanted())))
    }
}

impl Artifacts<'_> {
    /// Those of the analysis. [`Build::warnings`] has the compiler's.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// A warning for each reason why a function has no bound.
    pub fn missing_bounds(&self) -> Vec<Diagnostic> {
        let mut warnings =
            self.analysed(Detail::Bounds, |it| it.missing_bounds(&self.build.sources));
        warnings.retain(|it| !self.build.on_warnings.silences(it));
        self.build.sources.diagnostics(warnings)
    }

    /// The image, in Intel HEX.
    pub fn hex(&self) -> String {
        self.build.inner.with(|build| build.hex())
    }

    /// As `--bin`: the image from its first byte to its last, with 0xff in the gaps.
    pub fn binary(&self) -> Vec<u8> {
        self.build.inner.with(|build| build.binary().to_vec())
    }

    /// As `--annotate`: the program as C that counts its own cycles. It fails on assembly that C
    /// cannot count.
    pub fn annotated(&self) -> Result<String, Error> {
        let text = self.build.inner.with(|build| build.annotated());
        text.map_err(|error| self.build.sources.error(error))
    }

    /// As `--costs`: the cost file, in JSON.
    pub fn costs(&self) -> String {
        self.analysed(Detail::Bounds, |analysis| {
            report::costs_json(analysis, &self.build.sources, self.evidence)
        })
    }

    /// As `--check`: searches for inputs, compares all stages on them, and puts the figures into the
    /// cost file. It fails if the first run does, which has only the user's own inputs.
    pub fn check(&mut self, checker: &Checker) -> Result<Check, Error> {
        let check = self.analysis.with(|analysis| checker.run(self.build, analysis))?;
        self.evidence.check =
            Some(report::Checked { labels: check.labels, crossed: check.crossed });
        self.evidence.dearest_run_cycles = check.dearest_run;
        Ok(check)
    }

    /// Puts the figures of a proof into the cost file.
    pub fn add_proof(&mut self, proof: &Proof) {
        self.evidence.proof =
            Some(report::Proved { stretches: proof.stretches, proved: proof.proved });
    }

    /// As `--bounds`: a table of each function's best and worst case.
    pub fn bounds(&self) -> String {
        self.analysed(Detail::Bounds, |analysis| report::bounds(analysis, &self.build.sources))
    }

    /// As `--report`: a page with the bounds, the assembly, the calls and the memories.
    pub fn html(&self) -> String {
        self.analysed(Detail::WorstPaths, |analysis| report::page(analysis, &self.build.sources))
    }

    /// As `--lines`: the source, with cycles in the margin.
    pub fn lines(&self) -> String {
        self.build.inner.with(|build| report::lines(build, &self.build.sources))
    }

    /// As `--map`: the address of every function and object.
    pub fn map(&self) -> String {
        self.build.inner.with(report::map)
    }

    /// The areas and the global symbols, in the form of SDCC's `.map` file.
    pub fn sdcc_map(&self) -> String {
        self.build.inner.with(|build| report::sdcc_map(build, &self.build.sources))
    }

    /// The use of memory, in the form of SDCC's `.mem` file.
    pub fn sdcc_memory(&self) -> String {
        self.build.inner.with(report::sdcc_memory)
    }

    /// For each object among the inputs, its path and the code that comes from it.
    pub fn listings(&self) -> Vec<(PathBuf, String)> {
        self.build.inner.with(|build| report::listings_of_objects(build, &self.build.sources))
    }

    /// As `--emit asm`: the whole image as assembly.
    pub fn listing(&self) -> String {
        self.build.inner.with(|build| report::listing(build, &self.build.sources))
    }

    /// How much of each memory the program uses.
    pub fn summary(&self) -> String {
        self.build.inner.with(report::summary)
    }

    fn analysed<T>(&self, needed: Detail, work: impl FnOnce(&Analysis) -> T) -> T {
        if self.detail >= needed {
            self.analysis.with(work)
        } else {
            self.build.analysis(needed).with(work)
        }
    }
}
