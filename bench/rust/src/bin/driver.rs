//! An unchanged `embedded-hal` driver: a parking meter's display, four digits behind a TM1637.

#![no_std]
#![no_main]

use console::{print, print_number, put, read, read_number};
use lockstep_rt::sfr::{P1_0, P1_1};
use lockstep_rt::{Delay, entry};
use tm1637_embedded_hal::{Brightness, TM1637Builder};

const CENTS_PER_MINUTE: u16 = 4;
const MOST_MINUTES: u16 = 10 * 60;
const DIGITS: [u8; 10] = [0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f];
const COLON: u8 = 0x80;
const DASHES: [u8; 4] = [0x40; 4];

/// The segments for hours and minutes, or dashes once the time is up.
fn segments(time: u16) -> [u8; 4] {
    if time == 0 {
        return DASHES;
    }
    let (hours, minutes) = ((time / 60) as u8, (time % 60) as u8);
    let digits = [hours / 10, hours % 10, minutes / 10, minutes % 10];
    let mut segments = digits.map(|digit| DIGITS[usize::from(digit)]);
    if hours < 10 {
        segments[0] = 0;
    }
    segments[1] |= COLON;
    segments
}

fn brightness_for(lux: u16) -> Brightness {
    match lux {
        0..10 => Brightness::L0,
        10..200 => Brightness::L2,
        200..5000 => Brightness::L4,
        _ => Brightness::L7,
    }
}

entry!(main);

fn main() -> u16 {
    let mut display = TM1637Builder::new(P1_0, P1_1, Delay).delay_us(5).build_blocking::<4>();
    display.init().unwrap();
    let mut time_left: u16 = 0;
    let mut takings: u16 = 0;
    loop {
        // Each event is a letter and a number: a coin, minutes that have passed, or the light.
        match read() {
            b'c' => {
                let cents = read_number();
                takings = takings.wrapping_add(cents);
                time_left = (time_left + cents / CENTS_PER_MINUTE).min(MOST_MINUTES);
            }
            b't' => time_left = time_left.saturating_sub(read_number()),
            b'l' => {
                display.set_brightness(brightness_for(read_number())).unwrap();
                continue;
            }
            _ => break,
        }
        display.display_slice(0, &segments(time_left)).unwrap();
        print("left ");
        print_number(time_left);
        put(b'\n');
    }
    display.off().unwrap();
    takings
}
