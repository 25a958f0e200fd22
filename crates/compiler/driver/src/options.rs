//! What the user has asked of one compilation.

use lockstep_diagnostics::FileId;
use lockstep_source::Duration;
use lockstep_source::shape::{Level, StackLimits};

use crate::{Emit, Target, sdcc};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub c: lockstep_c::Options,
    pub target: Target,
    pub level: Level,
    /// Whether the user has chosen it. If not, the text of a stage may.
    pub is_level_stated: bool,
    /// Functions by name, each with the most cycles that a call may take.
    pub budgets: Vec<(String, Duration)>,
    /// Handlers by name, each with the least time between two of its requests.
    pub periods: Vec<(String, Duration)>,
    pub facts: Vec<FileId>,
    pub sdcc: Vec<sdcc::Flag>,
    pub emit: Option<Emit>,
    /// For runs on the machine.
    pub pins: lockstep_sim::PinScript,
    /// A file of inputs that `--check` has written.
    pub replay: Option<FileId>,
    /// As `--check` does. A debug build of the compiler always does.
    pub verifies_each_pass: bool,
    /// The software stacks that the image tests. [`crate::build`] fills it in.
    pub stack_limits: StackLimits,
}

impl Options {
    pub(crate) fn has_xram(&self) -> bool {
        self.target.sizes.may_use_external()
    }
}
