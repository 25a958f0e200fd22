//! The digital traits of `embedded-hal`.

use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, InputPin, OutputPin, PinState, StatefulOutputPin};

use crate::Bit;

impl<const ADDRESS: u8> ErrorType for Bit<ADDRESS> {
    type Error = Infallible;
}

impl<const ADDRESS: u8> InputPin for Bit<ADDRESS> {
    #[inline(always)]
    fn is_high(&mut self) -> Result<bool, Infallible> {
        Ok(self.read())
    }

    #[inline(always)]
    fn is_low(&mut self) -> Result<bool, Infallible> {
        Ok(!self.read())
    }
}

impl<const ADDRESS: u8> OutputPin for Bit<ADDRESS> {
    #[inline(always)]
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.clear();
        Ok(())
    }

    #[inline(always)]
    fn set_high(&mut self) -> Result<(), Infallible> {
        self.set();
        Ok(())
    }

    #[inline(always)]
    fn set_state(&mut self, state: PinState) -> Result<(), Infallible> {
        self.write(state == PinState::High);
        Ok(())
    }
}

/// A pin that knows the level it is set to, for a driver that needs a `StatefulOutputPin`.
///
/// A read of a port gives its pins, and a load can hold a pin low that is set high. So this keeps a
/// copy of the latch, which is right as long as nothing else writes the pin. `toggle` inverts the
/// latch itself.
#[derive(Debug)]
pub struct StatefulPin<const ADDRESS: u8> {
    bit: Bit<ADDRESS>,
    is_set_high: bool,
}

impl<const ADDRESS: u8> StatefulPin<ADDRESS> {
    /// Sets the pin to `state`.
    #[inline(always)]
    pub fn new(bit: Bit<ADDRESS>, state: PinState) -> Self {
        let is_set_high = state == PinState::High;
        bit.write(is_set_high);
        Self { bit, is_set_high }
    }
}

impl<const ADDRESS: u8> ErrorType for StatefulPin<ADDRESS> {
    type Error = Infallible;
}

impl<const ADDRESS: u8> InputPin for StatefulPin<ADDRESS> {
    #[inline(always)]
    fn is_high(&mut self) -> Result<bool, Infallible> {
        self.bit.is_high()
    }

    #[inline(always)]
    fn is_low(&mut self) -> Result<bool, Infallible> {
        self.bit.is_low()
    }
}

impl<const ADDRESS: u8> OutputPin for StatefulPin<ADDRESS> {
    #[inline(always)]
    fn set_low(&mut self) -> Result<(), Infallible> {
        self.set_state(PinState::Low)
    }

    #[inline(always)]
    fn set_high(&mut self) -> Result<(), Infallible> {
        self.set_state(PinState::High)
    }

    #[inline(always)]
    fn set_state(&mut self, state: PinState) -> Result<(), Infallible> {
        self.is_set_high = state == PinState::High;
        self.bit.set_state(state)
    }
}

impl<const ADDRESS: u8> StatefulOutputPin for StatefulPin<ADDRESS> {
    #[inline(always)]
    fn is_set_high(&mut self) -> Result<bool, Infallible> {
        Ok(self.is_set_high)
    }

    #[inline(always)]
    fn is_set_low(&mut self) -> Result<bool, Infallible> {
        Ok(!self.is_set_high)
    }

    #[inline(always)]
    fn toggle(&mut self) -> Result<(), Infallible> {
        self.is_set_high = !self.is_set_high;
        self.bit.toggle();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use embedded_hal::digital::{InputPin, OutputPin, PinState, StatefulOutputPin};

    use super::StatefulPin;
    use crate::recorder::check;
    use crate::sfr::P1_2;

    const LOW: (&str, &[u32]) = ("bit_write", &[0x92, 0]);
    const HIGH: (&str, &[u32]) = ("bit_write", &[0x92, 1]);
    const READ: (&str, &[u32]) = ("bit_read", &[0x92]);

    fn drive(mut pin: impl OutputPin) {
        pin.set_low().unwrap();
        pin.set_high().unwrap();
        pin.set_state(PinState::Low).unwrap();
    }

    fn sense_high_then_low(mut pin: impl InputPin) {
        assert_eq!([pin.is_high().unwrap(), pin.is_low().unwrap()], [true, false]);
        assert_eq!([pin.is_high().unwrap(), pin.is_low().unwrap()], [false, true]);
    }

    #[test]
    fn an_output_writes_its_bit() {
        check(&[], || drive(P1_2), &[LOW, HIGH, LOW]);
        check(&[], || drive(StatefulPin::new(P1_2, PinState::High)), &[HIGH, LOW, HIGH, LOW]);
    }

    #[test]
    fn an_input_reads_the_pin_each_time() {
        check(&[1, 1, 0, 0], || sense_high_then_low(P1_2), &[READ; 4]);
        let stateful = || sense_high_then_low(StatefulPin::new(P1_2, PinState::High));
        check(&[1, 1, 0, 0], stateful, &[HIGH, READ, READ, READ, READ]);
    }

    #[test]
    fn the_state_follows_writes_and_toggles_without_a_read_of_the_pin() {
        let action = || {
            let mut pin = StatefulPin::new(P1_2, PinState::Low);
            assert_eq!((pin.is_set_high(), pin.is_set_low()), (Ok(false), Ok(true)));
            pin.toggle().unwrap();
            assert_eq!((pin.is_set_high(), pin.is_set_low()), (Ok(true), Ok(false)));
            pin.set_low().unwrap();
            assert_eq!(pin.is_set_high(), Ok(false));
        };
        check(&[], action, &[LOW, ("sfr_xor", &[0x90, 0x04]), LOW]);
    }
}
