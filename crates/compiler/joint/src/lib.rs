//! RTL, ERTL, LTL and LIN: their one syntax, text, verifier and interpreter, and the passes on them.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows no source language.

pub mod allocate;
mod carry;
mod copies;
pub mod ertl;
mod lin;
pub mod link;
mod live_registers;
pub mod liveness;
pub mod ltl;
pub mod passes;
pub mod rtl;
pub mod run;
pub mod select;
pub mod syntax;
#[cfg(test)]
mod testing;
pub mod text;
mod use_counts;
pub mod verify;
