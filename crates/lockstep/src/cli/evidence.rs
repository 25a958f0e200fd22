//! `--check` and `--prove` of `lockstep cc`.

use std::path::{Path, PathBuf};

use clap::Args;
use lockstep::cc::{self, Artifacts, Build, Check, Checker, DEFAULT_EFFORT, Proof};

use crate::cc::write;
use crate::console::{Console, Failed};

/// Ten thousand times the default would take days.
const MAX_EFFORT: i64 = 100_000;

#[derive(Args)]
pub struct Evidence {
    /// Search for inputs that cross every label, and fail unless all stages agree on them
    #[arg(long)]
    pub check: bool,
    /// How hard --check searches; with 0, it makes only one run
    #[arg(long, value_name = "N", requires = "check", default_value_t = DEFAULT_EFFORT)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=MAX_EFFORT))]
    effort: u32,
    /// The serial port receives this file in the first run of --check
    #[arg(long, value_name = "FILE", requires = "check")]
    input: Option<PathBuf>,
    /// Write the lines and labels that --check has crossed here, for LCOV
    #[arg(long, value_name = "OUT.info", requires = "check")]
    pub lcov: Option<PathBuf>,
    /// Prove that the image does what the optimised program does, in just its labels' cycles
    #[arg(long)]
    prove: bool,
    /// Prove this image, which has the same layout, in place of the build's own
    #[arg(long, value_name = "IMAGE.hex", requires = "prove")]
    pub against: Option<PathBuf>,
}

impl Evidence {
    pub fn files_read(&self) -> Vec<PathBuf> {
        self.input.iter().chain(&self.against).cloned().collect()
    }

    /// Writes the inputs of each finding beside `output`.
    pub fn check(
        &self,
        artifacts: &mut Artifacts,
        output: &Path,
        files_read: &[PathBuf],
        console: &Console,
    ) -> Result<Option<Check>, Failed> {
        if !self.check {
            return Ok(None);
        }
        let input = console.accept(self.input.as_deref().map(cc::read).transpose())?;
        let checker = Checker::default().effort(self.effort).input(input.unwrap_or_default());
        let check = console.accept(artifacts.check(&checker))?;
        console.report_all(&check.warnings);
        let paths = (1..).map(|number| output.with_extension(format!("inputs-{number}.json")));
        let mut files = Vec::new();
        for (finding, path) in
            check.findings.iter().zip(paths.filter(|it| !files_read.contains(it)))
        {
            let note = format!("`lockstep run` repeats this with `--replay {}`", path.display());
            console.report_all(&[finding.diagnostic.clone().with_note(note)]);
            files.push((path, finding.inputs.clone().into()));
        }
        write(&files, files_read, console)?;
        let has_failed = check.findings.iter().any(|finding| finding.diagnostic.is_error());
        if has_failed { Err(Failed) } else { Ok(Some(check)) }
    }

    /// An image that is to be written is proved too, even with `--against`.
    pub fn prove(
        &self,
        build: &Build,
        writes_image: bool,
        console: &Console,
    ) -> Result<Option<Proof>, Failed> {
        if !self.prove {
            return Ok(None);
        }
        let bar = console.progress("proving {wide_bar} {percent}% in {elapsed}");
        let prove = |image| {
            build.prove(image, |done, total| {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            })
        };
        let proof = match prove(self.against.as_deref()) {
            Ok(proof) if proof.errors.is_empty() && self.against.is_some() && writes_image => {
                prove(None)
            }
            proof => proof,
        };
        bar.finish_and_clear();
        console.accept(proof).map(Some)
    }
}
