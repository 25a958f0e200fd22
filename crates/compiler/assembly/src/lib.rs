//! 8051 assembly in the syntax of SDCC's assembler: inline blocks, naked functions and files.
//!
//! Lines are read into a [`Text`], laid out, and resolved into operations, which get their cost
//! labels. The result is a [`Code`], which becomes the assembler's items once the program around it
//! has its addresses.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows nothing of C.

pub mod area;
mod bank;
mod code;
mod counted;
mod effects;
mod evaluate;
mod expand;
mod flow;
mod glue;
mod inline;
pub mod instrument;
pub mod interrupt_enable;
mod label;
mod layout;
mod module;
mod opcodes;
pub mod operation;
mod outside;
mod parse;
mod predefined;
mod print;
mod read;
mod registers;
mod resolve;
pub mod symbols;
mod syntax;
mod text;

use lockstep_diagnostics::{Diagnostic, Span};

pub use bank::BankSwitch;
pub use code::{Code, Environment, Parts, Resolved};
pub use effects::{Framing, SHARED_REGISTERS};
pub use evaluate::{Lookup, Meaning, Memory, Usage};
pub use inline::{Block, Ending, Interface, Outcome, Setting, inline};
pub use layout::{Location, Object};
pub use module::{Declared, Export, Exported, Module, Surroundings};
pub use outside::OutsideCall;
pub use read::{Include, Reader};
pub use registers::Registers;
pub use syntax::{Line, lines_of};
pub use text::Text;

type Fallible<T> = Result<T, Diagnostic>;

fn fail<T>(span: Span, message: impl Into<String>) -> Fallible<T> {
    Err(Diagnostic::error("assembly", message).at(span))
}

fn refuse<T>(span: Span, what: &str, reason: &str) -> Fallible<T> {
    let message = format!("{what} is not supported");
    Err(Diagnostic::error("unsupported", message).at(span).note(reason))
}

fn past_limit<T>(span: Span, message: String) -> Fallible<T> {
    Err(Diagnostic::error("limit", message).at(span))
}
