//! The proof of a build.

use std::path::Path;

use lockstep_driver as driver;

use super::Build;
use crate::{Diagnostic, Error};

/// What `--prove` has shown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proof {
    /// One for each label of compiled code, and one for each arithmetic routine.
    pub stretches: usize,
    pub proved: usize,
    /// What was proved, what was only tested, and what is trusted.
    pub summary: String,
    /// Why the proof has failed. It is empty if the image is proved.
    pub errors: Vec<Diagnostic>,
}

impl Build {
    /// As `--prove`: proves that the image does what the optimised program does, in just the cycles
    /// of its labels. With `against`, it proves that HEX file in place of its own image.
    ///
    /// It uses all cores. Any of them may tell `progress` how much of how much work is done.
    pub fn prove(
        &self,
        against: Option<&Path>,
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<Proof, Error> {
        let read = |path| {
            crate::sources::with_scratch(|map| lockstep_sim::Image::from_hex(map.read(path)?, map))
        };
        let against = against.map(read).transpose()?;
        let proof = self.inner.with(|build| driver::prove(build, against.as_ref(), &progress));
        let driver::Proof { stretches, proved, summary, errors } =
            proof.map_err(|error| self.sources.error(error))?;
        Ok(Proof { stretches, proved, summary, errors: self.sources.diagnostics(errors) })
    }
}
