//! Recursion with frames, so that memory stays one array.

#![cfg_attr(target_arch = "wasm32", no_std)]
#![no_main]

mod serial;

use serial::{get, put};

fn descend(depth: u8, above: &[u8; 4]) -> u8 {
    let own = [get(), get(), depth, get()];
    if depth == 0 {
        return own[1] ^ above[2];
    }
    let below = descend(depth - 1, &own);
    put(below);
    below.wrapping_add(own[usize::from(below % 4)])
}

fn run() {
    put(descend(get() % 2 + 1, &[1, 2, 3, 4]));
}
