//! A ring buffer shared with a handler: a line monitor that dumps its input in hexadecimal. A
//! timer's handler sends a byte at each tick, and stops the timer once all have gone. A `~` ends it.

#![no_std]
#![no_main]

use core::cell::RefCell;
use core::hint::spin_loop;
use core::sync::atomic::{AtomicBool, AtomicU16, Ordering::Relaxed};

use console::{hex_digit, put, read};
use lockstep_rt::critical_section::{self, Mutex};
use lockstep_rt::sfr::{ET0, TH0, TL0, TMOD, TR0};
use lockstep_rt::{entry, handler, interrupt};

const ROW: usize = 8;
/// Short enough for the output to keep up, so that next to no time goes in waiting.
const CYCLES_PER_TICK: u8 = 64;
const TIMER0_RELOADS: u8 = 0x02;

struct Ring<const N: usize> {
    bytes: [u8; N],
    first: usize,
    length: usize,
}

struct Full;

impl<const N: usize> Ring<N> {
    const fn new() -> Self {
        Self { bytes: [0; N], first: 0, length: 0 }
    }

    fn push(&mut self, byte: u8) -> Result<(), Full> {
        if self.length == N {
            return Err(Full);
        }
        self.bytes[(self.first + self.length) % N] = byte;
        self.length += 1;
        Ok(())
    }

    fn pop(&mut self) -> Option<u8> {
        if self.length == 0 {
            return None;
        }
        let byte = self.bytes[self.first];
        self.first = (self.first + 1) % N;
        self.length -= 1;
        Some(byte)
    }
}

static OUTPUT: Mutex<RefCell<Ring<32>>> = Mutex::new(RefCell::new(Ring::new()));
static SENDING: AtomicBool = AtomicBool::new(false);
static SENT: AtomicU16 = AtomicU16::new(0);

handler!(TIMER0, on_tick);

fn on_tick() {
    match critical_section::with(|cs| OUTPUT.borrow_ref_mut(cs).pop()) {
        Some(byte) => {
            put(byte);
            SENT.fetch_add(1, Relaxed);
        }
        None => {
            TR0.clear();
            SENDING.store(false, Relaxed);
        }
    }
}

/// Has the handler send all that is in the ring.
fn start_sending() {
    if !SENDING.swap(true, Relaxed) {
        TR0.set();
    }
}

fn queue(byte: u8) {
    while critical_section::with(|cs| OUTPUT.borrow_ref_mut(cs).push(byte)).is_err() {
        start_sending();
    }
}

fn queue_hex(byte: u8) {
    queue(hex_digit(byte >> 4));
    queue(hex_digit(byte));
}

fn dump(offset: u16, row: &[u8]) {
    offset.to_be_bytes().into_iter().for_each(queue_hex);
    queue(b':');
    for &byte in row {
        queue(b' ');
        queue_hex(byte);
    }
    queue(b' ');
    for &byte in row {
        queue(if byte.is_ascii_graphic() { byte } else { b'.' });
    }
    queue(b'\n');
    start_sending();
}

entry!(main);

fn main() -> u16 {
    TMOD.write(TIMER0_RELOADS);
    TH0.write(CYCLES_PER_TICK.wrapping_neg());
    TL0.write(CYCLES_PER_TICK.wrapping_neg());
    ET0.set();
    // SAFETY: this is not in a critical section.
    unsafe { interrupt::enable() };
    let mut row = [0; ROW];
    let mut length = 0;
    let mut offset: u16 = 0;
    loop {
        let byte = read();
        if byte == b'~' {
            break;
        }
        row[length] = byte;
        length += 1;
        if length == ROW {
            dump(offset, &row);
            offset = offset.wrapping_add(ROW as u16);
            length = 0;
        }
    }
    dump(offset, &row[..length]);
    while SENDING.load(Relaxed) {
        spin_loop();
    }
    interrupt::disable();
    SENT.load(Relaxed)
}
