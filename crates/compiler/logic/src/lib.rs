//! Circuits for words and memories, and the solver that answers questions about them.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows C's operators, but neither a
//! language nor the 8051.
//!
//! Two computations that do the same steps get the same wires, so most questions need no solver.
//! The others go to random samples, then to SAT, and then to SAT with sweeping.

mod adder;
mod circuit;
mod gates;
mod memory;
mod samples;
mod sat;
mod solver;
mod sweep;
#[cfg(test)]
mod tests;
mod window;
mod words;

pub use circuit::{Bits, Byte, Circuit, Wire, as_number, byte, bytes_of, constant, resize};
pub use memory::{Address, Memory};
pub use solver::{Answer, Effort, Solver};
