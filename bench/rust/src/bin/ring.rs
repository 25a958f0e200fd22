//! A ring buffer shared with a handler: a line monitor that dumps its input in hexadecimal, through
//! the serial port's interrupt. The port stays in mode 0, so a byte goes at once. A `~` ends it.

#![no_std]
#![no_main]

use core::cell::RefCell;
use core::hint::spin_loop;
use core::sync::atomic::{AtomicBool, AtomicU16, Ordering::Relaxed};

use console::{hex_digit, read};
use lockstep_rt::critical_section::{self, Mutex};
use lockstep_rt::sfr::{ES, SBUF, TI};
use lockstep_rt::{entry, handler, interrupt};

const ROW: usize = 8;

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

handler!(SERIAL, on_serial);

fn on_serial() {
    TI.clear();
    match critical_section::with(|cs| OUTPUT.borrow_ref_mut(cs).pop()) {
        Some(byte) => {
            SBUF.write(byte);
            SENT.fetch_add(1, Relaxed);
        }
        None => SENDING.store(false, Relaxed),
    }
}

/// Has the handler send all that is in the ring.
fn start_sending() {
    if !SENDING.swap(true, Relaxed) {
        TI.set();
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
    ES.set();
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
