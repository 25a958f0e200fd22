//! The proof that an image does what its mid does, in just the cycles of its labels.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows no pass of the compiler.
//!
//! ```text
//! mid ◄── selection ── RTL ◄── image ── the bytes, on the model in ASL
//! ```
//!
//! Each of the two steps is proved a unit at a time. `search` states facts, and `check` proves them.

mod check;
mod contract;
mod problem;
mod program;
mod schedule;
mod search;

pub use check::place::{Home, Place};
pub use check::stretch::Step;
pub use problem::{Problem, Verdict};
pub use schedule::{Failure, Progress, Report, prove};

use lockstep_joint::allocate::Signatures;
use lockstep_joint::link::Linked;
use lockstep_joint::ltl::Lin;
use lockstep_joint::rtl::Rtl;
use lockstep_joint::select::Selection;
use lockstep_joint::syntax::Program;
use lockstep_mcs51::{Costs, SecondDptr, Timing};

/// A compilation.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub source: &'a lockstep_source::Program,
    /// Without it, the proof starts at RTL.
    pub mid: Option<(&'a lockstep_mid::Program, &'a Selection)>,
    pub rtl: &'a Program<Rtl>,
    pub signatures: &'a Signatures,
    pub lin: &'a Lin,
    pub linked: &'a Linked,
    pub costs: &'a Costs,
    pub timing: &'a Timing,
    pub second_dptr: Option<SecondDptr>,
    pub setup: &'a lockstep_sim::Setup,
}
