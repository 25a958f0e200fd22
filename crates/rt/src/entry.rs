//! The start and the end of a program.

use crate::imports;

/// Makes a function the start of a `#![no_main]` program.
///
/// | It returns | The program's result is |
/// | --- | --- |
/// | `!` | none |
/// | `()` | 0 |
/// | `u8`, `u16`, `i16` | that number |
/// | a `Result` of one of the last two rows | that of `Ok`, or 1 for `Err` |
///
/// ```
/// lockstep_rt::entry!(start);
///
/// fn start() -> u8 {
///     lockstep_rt::sfr::P1.read()
/// }
/// ```
#[macro_export]
macro_rules! entry {
    ($function:path) => {
        const _: () = {
            // On any other target, `main` belongs to the test harness.
            #[cfg_attr(target_family = "wasm", unsafe(export_name = "main"))]
            #[cfg_attr(not(target_family = "wasm"), unsafe(export_name = "lockstep_main"))]
            extern "C" fn __lockstep_main(_argc: i32, _argv: i32) -> i32 {
                let function: fn() -> _ = $function;
                $crate::__private::Main::run(function) as i32
            }
        };
    };
}

/// Ends the program with `result`, as a return from its [`entry!`](crate::entry!) does.
#[inline(always)]
pub fn exit(result: u16) -> ! {
    imports::exit(result as u32)
}

/// A function that can start a program. The trait is on the function, since stable Rust cannot
/// implement one for `!`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot start a program",
    note = "return `!`, `()`, `u8`, `u16`, `i16` or a `Result`"
)]
pub trait Main {
    /// Calls the function, and gives the program's result.
    fn run(self) -> u16;
}

impl Main for fn() -> ! {
    #[inline(always)]
    fn run(self) -> u16 {
        self()
    }
}

impl<T: Termination> Main for fn() -> T {
    #[inline(always)]
    fn run(self) -> u16 {
        self().result()
    }
}

#[diagnostic::on_unimplemented(
    message = "a program cannot end with a `{Self}`",
    note = "return `!`, `()`, `u8`, `u16`, `i16` or a `Result`"
)]
pub trait Termination {
    fn result(self) -> u16;
}

impl Termination for () {
    #[inline]
    fn result(self) -> u16 {
        0
    }
}

impl Termination for u8 {
    #[inline]
    fn result(self) -> u16 {
        self.into()
    }
}

impl Termination for u16 {
    #[inline]
    fn result(self) -> u16 {
        self
    }
}

impl Termination for i16 {
    #[inline]
    fn result(self) -> u16 {
        self.cast_unsigned()
    }
}

impl<T: Termination, E> Termination for Result<T, E> {
    #[inline]
    fn result(self) -> u16 {
        self.map_or(1, T::result)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::{Main, Termination, exit};
    use crate::recorder::check;

    entry!(main);

    fn main() -> u16 {
        0x1234
    }

    unsafe extern "C" {
        safe fn lockstep_main(argc: i32, argv: i32) -> i32;
    }

    #[test]
    fn the_export_gives_what_the_function_returns() {
        assert_eq!(lockstep_main(0, 0), 0x1234);
    }

    #[test]
    fn each_type_has_its_result() {
        assert_eq!([().result(), 200u8.result(), (-2i16).result()], [0, 200, 0xfffe]);
        assert_eq!([Ok(7u8), Err("broken")].map(Termination::result), [7, 1]);
    }

    #[test]
    fn a_function_that_never_returns_can_exit() {
        let start: fn() -> ! = || exit(3);
        check(&[], || assert!(catch_unwind(|| start.run()).is_err()), &[("exit", &[3])]);
    }
}
