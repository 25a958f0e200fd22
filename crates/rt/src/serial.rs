//! The serial port, through the C library's `putchar` and `getchar`.

use core::fmt;

use crate::imports;

/// The serial port. It does not set the port up: that is for SCON and a timer.
///
/// If the program sets the port up, a write waits until its byte has gone.
///
/// ```no_run
/// use core::fmt::Write;
/// use lockstep_rt::{Serial, sfr::P1};
///
/// writeln!(Serial, "port 1 is {:02x}", P1.read()).ok();
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Serial;

impl Serial {
    /// Sends a byte.
    #[inline(always)]
    pub fn write_byte(self, byte: u8) {
        imports::putchar(byte as u32);
    }

    /// Sends each byte. This takes far less code than `write!`.
    #[inline]
    pub fn write_bytes(self, bytes: &[u8]) {
        for &byte in bytes {
            self.write_byte(byte);
        }
    }

    /// Waits for a byte. It gives `None` only at the end of the input of `lockstep run`, at a stage
    /// before the machine.
    #[inline(always)]
    pub fn read_byte(self) -> Option<u8> {
        let input = imports::getchar();
        (input >= 0).then_some(input as u8)
    }
}

impl fmt::Write for Serial {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.write_bytes(text.as_bytes());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use core::fmt::Write;

    use super::Serial;
    use crate::recorder::{calls, check};

    #[test]
    fn formatted_text_is_sent_as_utf_8() {
        let sent = calls(&[], || write!(Serial, "{:>3} µs", 42).unwrap());
        let expected = " 42 µs".bytes().map(|byte| ("putchar", vec![u32::from(byte)]));
        assert_eq!(sent, Vec::from_iter(expected));
    }

    #[test]
    fn every_byte_is_told_from_the_end_of_the_input() {
        for (input, byte) in [(0, Some(0)), (255, Some(255)), (-1, None)] {
            check(&[input], || assert_eq!(Serial.read_byte(), byte), &[("getchar", &[])]);
        }
    }
}
