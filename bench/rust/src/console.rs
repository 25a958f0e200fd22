//! Text on the serial port, for all the programs. `console.h` is its twin.

#![no_std]

use lockstep_rt::{Serial, exit};

pub fn read() -> u8 {
    Serial.read_byte().unwrap_or_else(|| exit(1))
}

/// Reads decimal digits, and the byte that ends them.
pub fn read_number() -> u16 {
    let mut number: u16 = 0;
    while let digit @ b'0'..=b'9' = read() {
        number = number.wrapping_mul(10).wrapping_add(u16::from(digit - b'0'));
    }
    number
}

/// Reads up to a line feed. It gives `None` for a line that does not fit.
pub fn read_line(buffer: &mut [u8]) -> Option<&[u8]> {
    let mut length = 0;
    let mut fits = true;
    loop {
        let byte = read();
        if byte == b'\n' {
            return fits.then(|| &buffer[..length]);
        }
        match buffer.get_mut(length) {
            Some(slot) => {
                *slot = byte;
                length += 1;
            }
            None => fits = false,
        }
    }
}

pub fn put(byte: u8) {
    Serial.write_byte(byte);
}

pub fn print(text: &str) {
    Serial.write_bytes(text.as_bytes());
}

pub fn print_number(mut number: u16) {
    let mut digits = [0; 5];
    let mut count = 0;
    for digit in &mut digits {
        *digit = b'0' + (number % 10) as u8;
        count += 1;
        number /= 10;
        if number == 0 {
            break;
        }
    }
    digits[..count].iter().rev().copied().for_each(put);
}

/// The digit for the low four bits.
pub fn hex_digit(bits: u8) -> u8 {
    b"0123456789ABCDEF"[usize::from(bits & 0x0f)]
}

pub fn print_hex(byte: u8) {
    put(hex_digit(byte >> 4));
    put(hex_digit(byte));
}

pub fn hex_value(digit: u8) -> Option<u8> {
    match digit {
        b'0'..=b'9' => Some(digit - b'0'),
        b'A'..=b'F' => Some(digit - b'A' + 10),
        _ => None,
    }
}
