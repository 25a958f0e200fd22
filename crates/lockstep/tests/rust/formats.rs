//! Derived formatting of an enum with data.

#![cfg_attr(target_arch = "wasm32", no_std)]
#![no_main]

mod serial;

use core::fmt::Write;

use serial::{Serial, get};

#[derive(Debug)]
#[allow(dead_code)]
enum Command {
    Stop,
    Go(u8),
    Turn { angle: i8, speed: Option<u8> },
}

fn run() {
    for _ in 0..6 {
        let command = match get() % 3 {
            0 => Command::Stop,
            1 => Command::Go(get()),
            _ => Command::Turn { angle: get() as i8, speed: get().checked_sub(100) },
        };
        let _ = writeln!(Serial, "{command:?} {:02x}", get());
    }
}
