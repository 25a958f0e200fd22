//! The WebAssembly front end: from a folded module to the source tree.
//!
//! It works outwards from `main` and the handlers, and takes only what they reach. Every value is an
//! unsigned integer: a float is its bits, and a reference is its function's number plus one.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows nothing of 8051 code.

mod body;
mod debug;
mod host;
mod layout;
mod link;
mod loans;
mod module;
mod names;
mod refusal;
mod runtime;
mod stack_pointer;
mod start;
mod survey;
mod text;

pub use host::Host;
pub use link::{Translation, translate};
pub use module::Module;
pub use text::{commented, is_module, open};
