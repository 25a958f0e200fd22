//! The 8051 for Rust programs that are built for `wasm32-unknown-unknown` and then compiled by
//! `lockstep cc`.
//!
//! ```no_run
//! use lockstep_rt::sfr::{ET0, P1_0, TMOD, TR0};
//! use lockstep_rt::{entry, handler, interrupt};
//!
//! entry!(start);
//! handler!(TIMER0, blink);
//!
//! fn start() -> ! {
//!     TMOD.write(0x01);
//!     ET0.set();
//!     TR0.set();
//!     // SAFETY: this is not in a critical section.
//!     unsafe { interrupt::enable() };
//!     loop {}
//! }
//!
//! fn blink() {
//!     P1_0.toggle();
//! }
//! ```
//!
//! | For | See |
//! | --- | --- |
//! | Start and end | [`entry!`], [`exit`] |
//! | Registers | [`sfr`], [`Register`], [`Bit`], [`XdataRegister`] |
//! | Interrupts | [`handler!`], [`interrupt`], [`critical_section`] |
//! | Time | [`delay!`], [`loop_bound!`], [`budget!`], [`Time`] |
//! | Drivers | [`Bit`], [`StatefulPin`] and [`Delay`], which implement [`embedded_hal`] |
//! | Text | [`Serial`] |
//!
//! A panic turns interrupts off and ends the program with 134, unless the default feature
//! `panic-handler` is off.
//!
//! The crate also builds for other targets, so that a program's logic can be tested there. Whatever
//! needs the chip then panics.

#![cfg_attr(not(test), no_std)]

mod delay;
mod entry;
mod facts;
mod handler;
mod imports;
pub mod interrupt;
mod pin;
#[cfg(test)]
mod recorder;
mod register;
mod serial;
pub mod sfr;
mod time;

pub use critical_section;
pub use embedded_hal;

pub use crate::delay::Delay;
pub use crate::entry::exit;
pub use crate::pin::StatefulPin;
pub use crate::register::{Bit, Register, XdataRegister};
pub use crate::serial::Serial;
pub use crate::time::Time;

/// What the macros expand to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::entry::Main;
    pub use crate::facts::loop_tag;
    pub use crate::imports::{budget, deadline, delay, loop_enter, loop_round, period};
}

/// lockstep reports the cause and the place from the call. Leaving the message unread keeps the
/// code that formats it out of the image.
#[cfg(all(feature = "panic-handler", target_family = "wasm"))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    imports::panic()
}
