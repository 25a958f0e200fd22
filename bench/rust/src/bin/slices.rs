//! Slices: a Modbus ASCII server with eight holding registers. An empty line ends it.

#![no_std]
#![no_main]

use console::{hex_value, print_hex, put, read_line};
use lockstep_rt::entry;

const STATION: u8 = 0x11;
const REGISTERS: usize = 8;
const READ: u8 = 0x03;
const WRITE_ONE: u8 = 0x06;
const WRITE_MANY: u8 = 0x10;

enum Exception {
    Function = 1,
    Address = 2,
    Value = 3,
}

fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, &byte| sum.wrapping_add(byte))
}

/// Gives the bytes of a sound frame, without its checksum.
fn decode<'a>(line: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let digits = line.strip_prefix(b":")?;
    if digits.len() % 2 != 0 {
        return None;
    }
    let frame = buffer.get_mut(..digits.len() / 2)?;
    for (byte, pair) in frame.iter_mut().zip(digits.chunks_exact(2)) {
        *byte = hex_value(pair[0])? << 4 | hex_value(pair[1])?;
    }
    let (_checksum, message) = frame.split_last()?;
    (sum(frame) == 0).then_some(message)
}

fn send(head: &[u8], data: &[u8]) {
    put(b':');
    for &byte in head.iter().chain(data) {
        print_hex(byte);
    }
    print_hex(sum(head).wrapping_add(sum(data)).wrapping_neg());
    put(b'\n');
}

/// The bytes of `count` registers.
fn select(bank: &mut [u8], first: u16, count: u16) -> Result<&mut [u8], Exception> {
    if count == 0 {
        return Err(Exception::Value);
    }
    let start = 2 * usize::from(first);
    bank.get_mut(start..start + 2 * usize::from(count)).ok_or(Exception::Address)
}

fn serve(bank: &mut [u8], function: u8, request: &[u8]) -> Result<(), Exception> {
    if !matches!(function, READ | WRITE_ONE | WRITE_MANY) {
        return Err(Exception::Function);
    }
    let (fields, rest) = request.split_at_checked(4).ok_or(Exception::Value)?;
    let first = u16::from_be_bytes([fields[0], fields[1]]);
    let count = u16::from_be_bytes([fields[2], fields[3]]);
    match (function, rest) {
        (READ, []) => {
            let values = select(bank, first, count)?;
            send(&[STATION, READ, values.len() as u8], values);
        }
        (WRITE_ONE, []) => {
            select(bank, first, 1)?.copy_from_slice(&fields[2..]);
            send(&[STATION, WRITE_ONE], fields);
        }
        (WRITE_MANY, [length, values @ ..]) if usize::from(*length) == values.len() => {
            let registers = select(bank, first, count)?;
            if registers.len() != values.len() {
                return Err(Exception::Value);
            }
            registers.copy_from_slice(values);
            send(&[STATION, WRITE_MANY], fields);
        }
        _ => return Err(Exception::Value),
    }
    Ok(())
}

entry!(main);

fn main() -> u16 {
    let mut bank = [0; 2 * REGISTERS];
    let mut line = [0; 33];
    let mut frame = [0; 16];
    let mut dropped: u8 = 0;
    loop {
        let line = read_line(&mut line);
        if let Some([]) = line {
            return u16::from_be_bytes([dropped, sum(&bank)]);
        }
        match line.and_then(|line| decode(line, &mut frame)) {
            Some(&[STATION, function, ref request @ ..]) => {
                if let Err(exception) = serve(&mut bank, function, request) {
                    send(&[STATION, function | 0x80, exception as u8], &[]);
                }
            }
            Some(_) => {}
            None => dropped = dropped.wrapping_add(1),
        }
    }
}
