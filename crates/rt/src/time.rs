//! Times, as lockstep takes them: a count and a unit.

/// A time for [`delay!`](crate::delay!), [`budget!`](crate::budget!) or
/// [`handler!`](crate::handler!). Any unit but cycles needs lockstep's `--clock`.
///
/// ```
/// # use lockstep_rt::Time;
/// const BIT_TIME: Time = Time::us(104);
/// ```
///
/// A count is below 2^31:
///
/// ```compile_fail,E0080
/// # use lockstep_rt::Time;
/// const TOO_LONG: Time = Time::ns(3_000_000_000);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Time {
    count: u32,
    unit: Unit,
}

/// The numbers are those that the imports take.
#[derive(Clone, Copy, Debug)]
enum Unit {
    Cycles = 0,
    Nanoseconds = 1,
    Microseconds = 2,
    Milliseconds = 3,
}

impl Time {
    /// So many machine cycles.
    pub const fn cycles(count: u32) -> Self {
        Self::new(count, Unit::Cycles)
    }

    /// So many nanoseconds.
    pub const fn ns(count: u32) -> Self {
        Self::new(count, Unit::Nanoseconds)
    }

    /// So many microseconds.
    pub const fn us(count: u32) -> Self {
        Self::new(count, Unit::Microseconds)
    }

    /// So many milliseconds.
    pub const fn ms(count: u32) -> Self {
        Self::new(count, Unit::Milliseconds)
    }

    const fn new(count: u32, unit: Unit) -> Self {
        assert!(count <= i32::MAX as u32, "the count of a time must be below 2^31");
        Self { count, unit }
    }

    #[doc(hidden)]
    pub const fn __operands(self) -> (u32, u32) {
        (self.count, self.unit as u32)
    }
}

/// Calls an import with the count and the unit of a constant time.
#[doc(hidden)]
#[macro_export]
macro_rules! __call_with_time {
    ($import:ident, $time:expr) => {{
        let (count, unit) = const { $crate::Time::__operands($time) };
        $crate::__private::$import(count, unit)
    }};
}
