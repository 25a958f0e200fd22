//! What a program tells lockstep's analysis of time. None of it has code in the image.

/// Fails the build unless each call of this function is known to take at most this constant
/// [`Time`](crate::Time).
///
/// Mark the function `#[inline(never)]`. If it is inlined, the budget is for all of its caller.
///
/// ```no_run
/// # use lockstep_rt::{Time, budget};
/// #[inline(never)]
/// fn checksum(frame: &[u8; 8]) -> u8 {
///     budget!(Time::cycles(200));
///     frame.iter().fold(0, |sum, byte| sum ^ byte)
/// }
/// ```
#[macro_export]
macro_rules! budget {
    ($time:expr $(,)?) => {
        $crate::__call_with_time!(budget, $time)
    };
}

/// States that the body of a `for`, `while` or `loop` runs at most so many times each time that the
/// loop is entered. The bounds on time trust it, and nothing tests it on the chip.
///
/// ```no_run
/// # use lockstep_rt::{loop_bound, sfr::P3_2};
/// loop_bound!(40, while P3_2.read() {});
/// ```
///
/// It takes nothing but a loop:
///
/// ```compile_fail
/// # use lockstep_rt::{loop_bound, sfr::P3_2};
/// loop_bound!(40, if P3_2.read() {});
/// ```
#[macro_export]
macro_rules! loop_bound {
    ($max:expr, $($label:lifetime:)? for $($rest:tt)+) => {
        $crate::__bound_loop!($max, [$($label:)? for] $($rest)+)
    };
    ($max:expr, $($label:lifetime:)? while $($rest:tt)+) => {
        $crate::__bound_loop!($max, [$($label:)? while] $($rest)+)
    };
    ($max:expr, $($label:lifetime:)? loop $($rest:tt)+) => {
        $crate::__bound_loop!($max, [$($label:)? loop] $($rest)+)
    };
}

/// Moves tokens into the brackets until only the body is left. A pattern cannot split a loop at
/// once, since no block may follow an `expr` there.
#[doc(hidden)]
#[macro_export]
macro_rules! __bound_loop {
    ($max:expr, [$($head:tt)+] { $($body:tt)* } $(,)?) => {{
        // All the loops that one use of a macro makes have the same place, so the text counts too.
        let tag = const {
            $crate::__private::loop_tag(::core::concat!(
                ::core::file!(), ":", ::core::line!(), ":", ::core::column!(),
                ::core::stringify!($($head)+ $($body)*),
            ))
        };
        $crate::__private::loop_enter(tag);
        $($head)+ {
            $crate::__private::loop_round(tag, const { $max });
            $($body)*
        }
    }};
    ($max:expr, [$($head:tt)+] $next:tt $($rest:tt)+) => {
        $crate::__bound_loop!($max, [$($head)+ $next] $($rest)+)
    };
}

/// The FNV-1a hash of a loop's place and text, as a positive `i32`.
pub const fn loop_tag(text: &str) -> u32 {
    let mut hash: u32 = 0x811c_9dc5;
    let mut bytes = text.as_bytes();
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
        bytes = rest;
    }
    hash >> 1
}

#[cfg(test)]
mod tests {
    use crate::Time;
    use crate::recorder::{calls, check};

    /// The calls of `action`, with the tags numbered in the order of their first use.
    fn marks(action: impl FnOnce()) -> String {
        let mut tags = Vec::new();
        let mut marks = Vec::new();
        for (name, operands) in calls(&[], action) {
            if !tags.contains(&operands[0]) {
                tags.push(operands[0]);
            }
            let number = tags.iter().position(|&tag| tag == operands[0]).unwrap();
            marks.push(match (name, &operands[1..]) {
                ("loop_enter", []) => format!("enter {number}"),
                ("loop_round", [max]) => format!("round {number} of {max}"),
                call => panic!("{call:?} marks no loop"),
            });
        }
        marks.join(", ")
    }

    #[test]
    fn a_budget_gives_its_time() {
        check(&[], || budget!(Time::us(50)), &[("budget", &[50, 2])]);
    }

    #[test]
    fn each_round_is_marked_even_if_it_continues() {
        let action = || {
            let mut sum = 0;
            loop_bound!(
                5,
                for number in 1..=2 {
                    if number == 1 {
                        continue;
                    }
                    sum += number;
                }
            );
            assert_eq!(sum, 2);
        };
        assert_eq!(marks(action), "enter 0, round 0 of 5, round 0 of 5");
    }

    #[test]
    fn the_test_that_ends_a_loop_is_no_round() {
        let mut stack = vec![1];
        let action = || {
            loop_bound!(
                1,
                while let Some(top) = { stack.pop() } {
                    assert_eq!(top, 1)
                }
            )
        };
        assert_eq!(marks(action), "enter 0, round 0 of 1");
    }

    #[test]
    fn a_loop_keeps_its_label_and_its_value() {
        let action = || {
            let value = loop_bound!(
                2,
                'outer: loop {
                    loop_bound!(
                        3,
                        for number in 6.. {
                            if number == 7 {
                                break 'outer number;
                            }
                        }
                    );
                }
            );
            assert_eq!(value, 7);
        };
        assert_eq!(marks(action), "enter 0, round 0 of 2, enter 1, round 1 of 3, round 1 of 3");
    }

    #[test]
    fn the_loops_of_one_macro_have_different_tags() {
        macro_rules! nest {
            () => {
                loop_bound!(
                    1,
                    for _ in 0..1 {
                        loop_bound!(1, for _ in 0..1 {})
                    }
                )
            };
        }
        assert_eq!(marks(|| nest!()), "enter 0, round 0 of 1, enter 1, round 1 of 1");
    }
}
