//! The 8051's instructions, the assembler, and the time and stack that object code takes.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows no source language: a cost
//! label is a number, and so is the place that an instruction comes from.
//!
//! [`assemble`] turns [`Item`]s into an [`Image`]. [`costs`] and [`stack_use`] then decode the
//! image's own bytes, so they also check the assembler and whatever came before it.

mod assemble;
pub mod controller;
mod core;
mod costs;
mod error;
mod filler;
pub mod flow;
mod hex;
pub mod holds;
mod image;
mod instruction;
mod item;
mod label_flow;
mod listing;
mod stack;
mod table;
mod timing;

pub use assemble::{BANK_BYTES, Plan, Section, assemble};
pub use core::{Core, SecondDptr};
pub use costs::{Costs, LabelCost, costs};
pub use error::{AssembleError, Claim, CodeError, Problem};
pub use filler::filler;
pub use hex::to_hex;
pub use image::{Edge, Entry, EntryKind, Exit, Image, Placed, Target};
pub use instruction::{Instruction, Operand, sfr};
pub use item::{
    Address, Anchor, Byte, Condition, CostLabel, Item, ItemKind, Piece, Reach, Spot, Word,
};
pub use label_flow::{Onward, label_flow};
pub use listing::listing;
pub use stack::{Doubt, Frame, Interrupts, Known, StackUse, stack_use};
pub use table::{FORMS, Form, Mnemonic, RESERVED, Shape};
pub use timing::{Stretch, Timing, Variation};
