//! Exports a function as the handler of an interrupt.

/// Makes a `fn()` the handler of an interrupt.
///
/// The interrupt is a number from 0 to 31, or one of the 8052's, which are 0 to 5: `INT0`, `TIMER0`,
/// `INT1`, `TIMER1`, `SERIAL` and `TIMER2`. Constant [`Time`](crate::Time)s may follow:
///
/// | Key | Means |
/// | --- | --- |
/// | `period` | two requests are at least this far apart |
/// | `deadline` | the build fails unless the handler is known to end within this time of each request |
/// | `budget` | the build fails unless it is known to take at most this time |
///
/// ```
/// # use lockstep_rt::{Time, handler};
/// handler!(INT0, on_pulse, period = Time::us(500), deadline = Time::us(80));
/// handler!(8, on_usb);
/// # fn on_pulse() {}
/// # fn on_usb() {}
/// ```
///
/// Another name is an error, and so are a number past 31 and a second handler of one interrupt:
///
/// ```compile_fail
/// lockstep_rt::handler!(TIMER_0, on_timer);
/// # fn on_timer() {}
/// ```
///
/// ```compile_fail,E0080
/// lockstep_rt::handler!(32, on_timer);
/// # fn on_timer() {}
/// ```
///
/// ```compile_fail
/// lockstep_rt::handler!(TIMER0, on_timer);
/// lockstep_rt::handler!(1, on_timer);
/// # fn on_timer() {}
/// ```
#[macro_export]
macro_rules! handler {
    (INT0, $($rest:tt)+) => { $crate::handler!(0, $($rest)+); };
    (TIMER0, $($rest:tt)+) => { $crate::handler!(1, $($rest)+); };
    (INT1, $($rest:tt)+) => { $crate::handler!(2, $($rest)+); };
    (TIMER1, $($rest:tt)+) => { $crate::handler!(3, $($rest)+); };
    (SERIAL, $($rest:tt)+) => { $crate::handler!(4, $($rest)+); };
    (TIMER2, $($rest:tt)+) => { $crate::handler!(5, $($rest)+); };
    ($name:ident, $($rest:tt)+) => {
        ::core::compile_error!(::core::concat!(
            "no interrupt is named `", ::core::stringify!($name),
            "`: use INT0, TIMER0, INT1, TIMER1, SERIAL, TIMER2 or a number",
        ));
    };
    ($number:literal, $function:path $(, $key:ident = $time:expr)* $(,)?) => {
        const _: () = {
            ::core::assert!(::core::matches!($number, 0..32u8), "an interrupt's number is from 0 to 31");

            #[unsafe(export_name = ::core::concat!("interrupt_", $number))]
            extern "C" fn __lockstep_handler() {
                $($crate::__handler_fact!($key, $time);)*
                let function: fn() = $function;
                function();
            }
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __handler_fact {
    (period, $time:expr) => {
        $crate::__call_with_time!(period, $time)
    };
    (deadline, $time:expr) => {
        $crate::__call_with_time!(deadline, $time)
    };
    (budget, $time:expr) => {
        $crate::__call_with_time!(budget, $time)
    };
    ($key:ident, $time:expr) => {
        ::core::compile_error!(::core::concat!(
            "a handler has no `",
            ::core::stringify!($key),
            "`: use period, deadline or budget",
        ))
    };
}

#[cfg(test)]
mod tests {
    use crate::recorder::check;
    use crate::{Serial, Time};

    fn send<const BYTE: u8>() {
        Serial.write_byte(BYTE);
    }

    handler!(INT0, send::<0>);
    handler!(TIMER0, send::<1>);
    handler!(INT1, send::<2>);
    handler!(TIMER1, send::<3>);
    handler!(SERIAL, send::<4>);
    handler!(TIMER2, send::<5>);
    handler!(
        0x1f,
        send::<31>,
        period = Time::ms(1),
        deadline = Time::us(80),
        budget = Time::cycles(30)
    );

    unsafe extern "C" {
        safe fn interrupt_0();
        safe fn interrupt_1();
        safe fn interrupt_2();
        safe fn interrupt_3();
        safe fn interrupt_4();
        safe fn interrupt_5();
        safe fn interrupt_31();
    }

    #[test]
    fn each_name_exports_the_handler_of_its_vector() {
        let exports =
            [interrupt_0, interrupt_1, interrupt_2, interrupt_3, interrupt_4, interrupt_5];
        for (number, export) in (0..).zip(exports) {
            check(&[], || export(), &[("putchar", &[number])]);
        }
    }

    #[test]
    fn a_handler_states_its_times() {
        check(
            &[],
            || interrupt_31(),
            &[
                ("period", &[1, 3]),
                ("deadline", &[80, 2]),
                ("budget", &[30, 0]),
                ("putchar", &[31]),
            ],
        );
    }
}
