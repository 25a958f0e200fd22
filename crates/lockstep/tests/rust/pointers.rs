//! Trait objects on the stack, and a list that runs from a frame into constants.

#![cfg_attr(target_arch = "wasm32", no_std)]
#![no_main]

mod serial;

use serial::{get, put};

trait Shape {
    fn area(&self) -> u16;
    fn grow(&mut self, by: u8);
}

struct Rectangle(u8, u8);
struct Strips([u8; 3]);

impl Shape for Rectangle {
    fn area(&self) -> u16 {
        u16::from(self.0) * u16::from(self.1)
    }

    fn grow(&mut self, by: u8) {
        self.0 = self.0.wrapping_add(by);
    }
}

impl Shape for Strips {
    fn area(&self) -> u16 {
        self.0.iter().map(|&it| u16::from(it)).sum()
    }

    fn grow(&mut self, by: u8) {
        self.0.rotate_left(1);
        self.0[0] ^= by;
    }
}

struct Node<'a>(u8, Option<&'a Node<'a>>);

static LAST: Node = Node(1, None);
static TAIL: Node = Node(2, Some(&LAST));

#[inline(never)]
fn walk(first: &Node) {
    core::iter::successors(Some(first), |node| node.1).for_each(|node| put(node.0));
}

fn run() {
    let shapes: [&mut dyn Shape; 2] =
        [&mut Rectangle(get(), get()), &mut Strips([get(), 5, get()])];
    for _ in 0..8 {
        let shape = &mut *shapes[usize::from(get() % 2)];
        shape.grow(get());
        shape.area().to_le_bytes().into_iter().for_each(put);
    }
    let middle = Node(get(), Some(&TAIL));
    walk(&Node(get(), Some(if get() % 2 == 0 { &middle } else { &LAST })));
}
