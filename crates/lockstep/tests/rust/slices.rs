//! Copies that overlap, with lengths from the input.

#![cfg_attr(target_arch = "wasm32", no_std)]
#![no_main]

mod serial;

use serial::{get, put};

fn run() {
    let mut bytes = [0; 12];
    let length = usize::from(4 + get() % 8);
    bytes[..length].fill_with(get);
    bytes[..length].reverse();
    bytes.copy_within(1..length, 0);
    bytes.copy_within(..length - 2, 2);
    let (left, right) = bytes.split_at_mut(6);
    left.swap_with_slice(right);
    bytes.into_iter().for_each(put);
}
