//! Exact delays for constant times, and `embedded-hal`'s for any.

use embedded_hal::delay::DelayNs;

use crate::{Time, imports};

/// Takes exactly this constant [`Time`], rounded up to whole cycles. An interrupt lengthens it.
///
/// ```no_run
/// # use lockstep_rt::{Time, delay, sfr::P1_0};
/// P1_0.clear();
/// delay!(Time::us(480));
/// P1_0.set();
/// ```
///
/// A variable needs [`Delay`]:
///
/// ```compile_fail,E0435
/// # use lockstep_rt::{Time, delay};
/// fn pause(count: u32) {
///     delay!(Time::us(count));
/// }
/// ```
#[macro_export]
macro_rules! delay {
    ($time:expr $(,)?) => {
        $crate::__call_with_time!(delay, $time)
    };
}

/// The `DelayNs` of [`embedded_hal`]: it takes at least the time given, and needs `--clock`.
///
/// A time below 128 µs is made of exact delays, so that a driver's short pulses stay short. A longer
/// one takes about 100 cycles more. Nanoseconds are rounded up to microseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Delay;

impl DelayNs for Delay {
    #[inline]
    fn delay_ns(&mut self, ns: u32) {
        self.delay_us(ns.div_ceil(1000));
    }

    #[inline]
    fn delay_us(&mut self, us: u32) {
        if us < 128 {
            delay_by_bits(us as u8);
        } else {
            wait_in_parts(us, imports::wait_us);
        }
    }

    #[inline]
    fn delay_ms(&mut self, ms: u32) {
        wait_in_parts(ms, imports::wait_ms);
    }
}

/// One exact delay for each bit of `us` that is set. For a constant, the tests fold away.
#[inline(always)]
fn delay_by_bits(us: u8) {
    delay_for_bit::<1>(us);
    delay_for_bit::<2>(us);
    delay_for_bit::<4>(us);
    delay_for_bit::<8>(us);
    delay_for_bit::<16>(us);
    delay_for_bit::<32>(us);
    delay_for_bit::<64>(us);
}

#[inline(always)]
fn delay_for_bit<const MASK: u8>(us: u8) {
    if us & MASK != 0 {
        delay!(Time::us(MASK as u32));
    }
}

/// The imports that wait take a count of 16 bits.
#[inline(always)]
fn wait_in_parts(mut count: u32, wait: impl Fn(u32)) {
    const LONGEST: u32 = u16::MAX as u32;
    while count > LONGEST {
        wait(LONGEST);
        count -= LONGEST;
    }
    wait(count);
}

#[cfg(test)]
mod tests {
    use embedded_hal::delay::DelayNs;

    use super::Delay;
    use crate::Time;
    use crate::recorder::{calls, check};

    /// The nanoseconds that `action` asks lockstep for.
    fn nanoseconds(action: impl FnOnce()) -> u64 {
        let time_of = |(name, operands): (&str, Vec<u32>)| match (name, &operands[..]) {
            ("delay", &[us, 2]) | ("wait_us", &[us @ ..=0xffff]) => u64::from(us) * 1000,
            ("wait_ms", &[ms @ ..=0xffff]) => u64::from(ms) * 1_000_000,
            call => panic!("{call:?} is no delay that lockstep takes"),
        };
        calls(&[], action).into_iter().map(time_of).sum()
    }

    #[test]
    fn an_exact_delay_names_its_unit() {
        check(&[], || delay!(Time::cycles(7)), &[("delay", &[7, 0])]);
        check(&[], || delay!(Time::ns(350)), &[("delay", &[350, 1])]);
        check(&[], || delay!(Time::us(480)), &[("delay", &[480, 2])]);
        check(&[], || delay!(Time::ms(20)), &[("delay", &[20, 3])]);
    }

    #[test]
    fn the_parts_of_a_delay_add_up_to_it() {
        for count in (0..300).chain([65_535, 65_536, 131_070, 131_071, u32::MAX]) {
            let wide = u64::from(count);
            assert_eq!(nanoseconds(|| Delay.delay_us(count)), wide * 1000);
            assert_eq!(nanoseconds(|| Delay.delay_ms(count)), wide * 1_000_000);
        }
    }

    #[test]
    fn nanoseconds_are_rounded_up() {
        for (ns, rounded) in [(0, 0), (1, 1000), (1000, 1000), (u32::MAX, 4_294_968_000)] {
            assert_eq!(nanoseconds(|| Delay.delay_ns(ns)), rounded);
        }
    }

    #[test]
    fn a_short_delay_is_made_of_exact_ones() {
        check(&[], || Delay.delay_us(65), &[("delay", &[1, 2]), ("delay", &[64, 2])]);
    }
}
