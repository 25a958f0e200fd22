//! An index that the input puts out of bounds.

#![cfg_attr(target_arch = "wasm32", no_std)]
#![no_main]

mod serial;

use serial::{get, put};

fn run() {
    put(b"abc"[usize::from(get())]);
}
