//! The names of the bytes that either side holds.

use std::fmt;

use lockstep_joint::syntax::Pseudo;
use lockstep_mid::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// A byte of a value of mid.
    Value(Value, u8),
    Pseudo(Pseudo),
    /// RTL's carry, in its lowest bit.
    Carry,
    /// A byte of RTL's second data pointer.
    Stream(u8),
    /// A byte that RTL has pushed, counted from the bottom.
    Pushed(u8),
    /// A byte of the frame in which RTL keeps a value across a call, by its offset.
    Saved(u16),
    /// A byte of the address of the running function's frame.
    Frame(u8),
    /// A byte of the program's own in direct RAM. Both sides have the same there at a cut.
    Cell(u8),
    /// A byte of what the unit was given.
    Argument(u16),
    /// A byte of what the last call gave.
    Result(u16),
    /// A byte of the address at which the unit must return.
    Return(u8),
    /// What the machine held there when the unit was entered.
    Entry(Home),
    Machine(Home),
}

/// Where the machine keeps a byte that no object of the program has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Home {
    A,
    B,
    Dpl,
    Dph,
    /// CY, AC and OV.
    Flags,
    /// F0 and F1.
    UserFlags,
    Bank,
    /// A register, a slot, a frame pointer or a byte of the spill area.
    Internal(u8),
    External(u16),
    /// Counted from 1, which is the low byte of the return address.
    Stack(u8),
    /// A byte of the return address in a frame.
    Frame(u8),
}

impl Home {
    /// Those that are in no memory.
    pub const REGISTERS: [Self; 7] =
        [Self::A, Self::B, Self::Dpl, Self::Dph, Self::Flags, Self::UserFlags, Self::Bank];
}

impl fmt::Display for Home {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::A => write!(f, "A"),
            Self::B => write!(f, "B"),
            Self::Dpl => write!(f, "DPL"),
            Self::Dph => write!(f, "DPH"),
            Self::Flags => write!(f, "OV:AC:CY"),
            Self::UserFlags => write!(f, "F1:F0"),
            Self::Bank => write!(f, "the register bank"),
            Self::Internal(number @ 0..8) => write!(f, "R{number}"),
            Self::Internal(address) => write!(f, "data[{address:#04x}]"),
            Self::External(address) => write!(f, "xdata[{address:#06x}]"),
            Self::Stack(depth) => write!(f, "stack[{depth}]"),
            Self::Frame(offset) => write!(f, "frame[{offset}]"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(value, byte) => write!(f, "byte {byte} of {value}"),
            Self::Pseudo(pseudo) => write!(f, "{pseudo}"),
            Self::Carry => write!(f, "C"),
            Self::Stream(byte) => write!(f, "byte {byte} of the second DPTR"),
            Self::Pushed(depth) => write!(f, "pushed[{depth}]"),
            Self::Saved(offset) => write!(f, "frame[{offset}]"),
            Self::Frame(byte) => write!(f, "byte {byte} of the frame's address"),
            Self::Cell(address) => write!(f, "data[{address:#04x}]"),
            Self::Argument(byte) => write!(f, "byte {byte} of the arguments"),
            Self::Result(byte) => write!(f, "byte {byte} of a call's result"),
            Self::Return(byte) => write!(f, "byte {byte} of the return address"),
            Self::Entry(home) => write!(f, "{home} on entry"),
            Self::Machine(home) => write!(f, "{home}"),
        }
    }
}
