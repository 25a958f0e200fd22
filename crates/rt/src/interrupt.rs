//! EA, the switch of all interrupts, and the implementation of [`critical_section`] on it.
//!
//! ```no_run
//! use core::cell::Cell;
//! use lockstep_rt::critical_section::{self, Mutex};
//!
//! static POSITION: Mutex<Cell<(i16, i16)>> = Mutex::new(Cell::new((0, 0)));
//!
//! fn position() -> (i16, i16) {
//!     critical_section::with(|cs| POSITION.borrow(cs).get())
//! }
//! ```

use crate::Bit;

// SAFETY: it is set only by `enable`, whose callers answer for that, and by the end of the
// outermost critical section.
const EA: Bit<0xaf> = unsafe { Bit::new() };

/// Lets each interrupt in whose own enable bit is set. They are off after reset.
///
/// # Safety
///
/// It must not be called in a critical section.
#[inline(always)]
pub unsafe fn enable() {
    EA.set();
}

/// Turns all interrupts off.
#[inline(always)]
pub fn disable() {
    EA.clear();
}

/// Whether interrupts are on.
#[inline(always)]
pub fn is_enabled() -> bool {
    EA.read()
}

// Other targets are left to bring their own, as with the feature `std` of `critical-section`.
#[cfg(any(target_family = "wasm", test))]
mod single_core {
    use super::EA;
    use crate::imports;

    struct SingleCore;
    critical_section::set_impl!(SingleCore);

    // SAFETY: nothing else runs while EA is clear. A handler may touch any shared memory, and so may
    // an import for all that LLVM knows, so it moves no such access out of the section.
    unsafe impl critical_section::Impl for SingleCore {
        #[inline(always)]
        unsafe fn acquire() -> bool {
            imports::disable_interrupts() != 0
        }

        #[inline(always)]
        unsafe fn release(was_enabled: bool) {
            EA.write(was_enabled);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::recorder::check;

    const DISABLE: (&str, &[u32]) = ("disable_interrupts", &[]);
    const OFF: (&str, &[u32]) = ("bit_write", &[0xaf, 0]);
    const ON: (&str, &[u32]) = ("bit_write", &[0xaf, 1]);

    #[test]
    fn the_switch_is_ea() {
        // SAFETY: this is not in a critical section.
        check(&[], || unsafe { super::enable() }, &[ON]);
        check(&[], super::disable, &[OFF]);
        check(&[1], || assert!(super::is_enabled()), &[("bit_read", &[0xaf])]);
    }

    #[test]
    fn only_the_outer_section_turns_interrupts_on_again() {
        let nested = || critical_section::with(|_| critical_section::with(|_| ()));
        check(&[1, 0], nested, &[DISABLE, DISABLE, OFF, ON]);
    }
}
