//! Blinks a lamp on P1.0 five times, and counts the blinks on the serial port at 9600 baud.
//! The numbers are for the clock in `.cargo/config.toml`, 11.0592 MHz.

#![no_std]
#![no_main]

use core::cell::Cell;

use lockstep_rt::critical_section::{self, Mutex};
use lockstep_rt::sfr::{ET2, P1_0, RCAP2H, RCAP2L, SCON, TF2, TH1, TH2, TL2, TMOD, TR1, TR2};
use lockstep_rt::{Serial, Time, entry, handler, interrupt};

/// Timer 2 overflows 50 ms after it holds this.
const RELOAD: u16 = 0u16.wrapping_sub(46_080);
const TICKS_IN_HALF_A_SECOND: u8 = 10;

static TICKS: Mutex<Cell<u8>> = Mutex::new(Cell::new(0));

entry!(main);
handler!(TIMER2, on_tick, budget = Time::us(100));

fn main() {
    start_serial_port();
    start_ticks();
    for digit in b'1'..=b'5' {
        Serial.write_bytes(b"blink ");
        Serial.write_bytes(&[digit, b'\r', b'\n']);
        for _ in 0..2 {
            P1_0.toggle();
            wait_ticks(TICKS_IN_HALF_A_SECOND);
        }
    }
    // The simulator ends once nothing more can happen.
    interrupt::disable();
}

fn on_tick() {
    TF2.clear();
    critical_section::with(|cs| TICKS.borrow(cs).update(|ticks| ticks.wrapping_add(1)));
}

fn ticks() -> u8 {
    critical_section::with(|cs| TICKS.borrow(cs).get())
}

fn wait_ticks(count: u8) {
    let start = ticks();
    while ticks().wrapping_sub(start) < count {}
}

fn start_serial_port() {
    // Timer 1 reloads itself, and gives the baud rate for frames of 8 bits.
    TMOD.write(0x20);
    TH1.write(0xfd);
    TR1.set();
    SCON.write(0x50);
}

fn start_ticks() {
    let [low, high] = RELOAD.to_le_bytes();
    RCAP2L.write(low);
    RCAP2H.write(high);
    TL2.write(low);
    TH2.write(high);
    TR2.set();
    ET2.set();
    // SAFETY: this is not in a critical section.
    unsafe { interrupt::enable() };
}
