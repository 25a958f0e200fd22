//! The compiler's pipeline, the runs and checks of its stages, and its reports.
//!
//! This crate is internal to `lockstep` and has no stable API. It neither prints nor writes files.

mod analysis;
mod blame;
mod build;
mod check;
mod chip;
mod compile;
mod emit;
mod failure;
mod fit;
mod header;
mod input;
mod inputs;
pub mod library;
mod link_inputs;
mod machine;
mod module;
pub mod object;
mod options;
pub mod passes;
mod pipeline;
mod proof;
mod replay;
pub mod report;
mod run;
pub mod sdcc;
mod search;
mod stack_guard;
mod stage;
mod stated;
mod target;
mod text;

pub use analysis::Analysis;
pub use build::Build;
pub use check::check;
pub use compile::{Attempt, build, build_to_run};
pub use emit::Emit;
pub use input::read_input;
pub use lockstep_bounds::Wanted;
pub use lockstep_c as c;
pub use lockstep_joint::link::Sizes;
pub use lockstep_mcs51::to_hex;
pub use lockstep_source::Duration;
pub use lockstep_source::shape::Level;
pub use options::Options;
pub use proof::{Proof, prove};
pub use run::{DEFAULT_MAX_CYCLES, Ending, Event, Outcome, RunOptions, Terminal, run};
pub use search::{DEFAULT_EFFORT, Finding, Search, SearchOptions, search};
pub use stage::Stage;
pub use target::Target;

use lockstep_diagnostics::Diagnostic;

/// The front end recurses on the user's nesting, up to its limit, and so do the walks of its tree.
pub const STACK_BYTES: usize = 512 << 20;

/// Runs `work` with enough stack to make, use and drop any [`Build`].
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Diagnostic> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread
            .map_err(|error| Diagnostic::error("io", format!("cannot start a thread: {error}")))?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
