//! The 8052 and its successors in ASL, and the host that runs images on them.
//!
//! This crate is internal to `lockstep` and has no stable API. All that the chip does is in the
//! folder `model`, which shares nothing with the compiler, so each checks the other. Only the text
//! of a [`Tracer`] and the search for handlers in [`compare`] use the compiler's table.

mod bench;
mod chip;
mod code;
pub mod compare;
mod cores;
mod hook;
mod image;
mod input;
mod lines;
mod model;
mod outcome;
mod pins;
mod trace;
mod waveform;

pub use bench::{Bench, Cell, Input, Registers, Step};
pub use chip::{Chip, DEFAULT_BANK_REGISTER, Halt, Ram, Setup, Snapshot, Space, specification};
pub use cores::{Core, Times};
pub use image::Image;
pub use input::InputStream;
pub use outcome::{Outcome, Reason};
pub use pins::{LAST_INTERRUPT, PORTS, PinScript, REGISTERS, Register};
pub use trace::Tracer;
pub use waveform::Waveform;
