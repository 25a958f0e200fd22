//! What a chip is connected to, and the functions of `bench.asl` that lead there.

use std::ops::ControlFlow;

use lockstep_asl_eval::{Fault, Host, Value};

use crate::code::Code;
use crate::hook::Hook;
use crate::model::unsigned;
use crate::pins::{Drive, Register, Setting};

/// The model's constants of the same names.
const INPUT_ENDED: i64 = -1;
const NO_INPUT_YET: i64 = -2;
pub(crate) const NEVER: u64 = 1 << 62;
/// The bits above the address in the model's `Drive`.
const HOLDS_SFR: u64 = 1 << 16;
const HOLDS_XRAM: u64 = 1 << 17;
const REQUESTS: u64 = 1 << 18;

/// A method may break to end the run after the current instruction.
pub trait Bench {
    /// A byte has been written to SBUF.
    fn send(&mut self, _byte: u8) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The serial port is ready for a byte. If the program `is_waiting`, it does nothing else.
    fn receive(&mut self, _is_waiting: bool) -> Input {
        Input::Ended
    }

    /// The instruction at this full address reads a byte of [`Setup::fed`](crate::Setup::fed), which
    /// holds `value`. Gives what it is to see.
    fn feed(&mut self, _instruction: u32, _cell: Cell, value: u8) -> u8 {
        value
    }

    /// An instruction with a probe has run.
    fn executed(&mut self, _step: Step) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// An interrupt has called a vector with a probe.
    fn interrupted(&mut self, _vector: u16, _cycles: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The processor has been idle for this long.
    fn idled(&mut self, _cycles: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The levels of the pins, from P0.0 upwards, if they are watched.
    fn pins_changed(&mut self, _cycles: u64, _levels: u32) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Nothing is connected.
impl Bench for () {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Byte(u8),
    NotYet,
    Ended,
}

/// A byte that an instruction can read as data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cell {
    Internal(u8),
    Sfr(u8),
    External(u16),
}

impl Cell {
    /// How many have a [`Self::number`].
    pub(crate) const COUNT: usize = 3 << 16;

    /// Its address, with the model's `Memory` on top.
    pub(crate) fn number(self) -> usize {
        match self {
            Self::Internal(address) => address.into(),
            Self::Sfr(address) => 1 << 16 | usize::from(address),
            Self::External(address) => 2 << 16 | usize::from(address),
        }
    }

    fn new(memory: u64, address: u64) -> Self {
        match memory {
            0 => Self::Internal(address as u8),
            1 => Self::Sfr(address as u8),
            _ => Self::External(address as u16),
        }
    }
}

/// An instruction, and the state after it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// With its bank, as in an [`Image`](crate::Image). One below the window has bank 0.
    pub address: u32,
    /// That of PC, likewise.
    pub next: u32,
    /// Since reset.
    pub cycles: u64,
    /// For a conditional branch, whether it was taken.
    pub branched: bool,
    pub registers: Registers,
    /// R0 to R7.
    pub bank: [u8; 8],
    /// The last bytes that have passed from and to internal RAM or a special function register.
    pub last_read: u8,
    pub last_written: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub pc: u16,
    pub dptr: u16,
    pub a: u8,
    pub b: u8,
    pub psw: u8,
    pub sp: u8,
}

impl Registers {
    pub(crate) fn unpack(packed: &Value) -> Self {
        let packed = unsigned(packed);
        let [.., a, b, psw, sp] = packed.to_be_bytes();
        Self { pc: (packed >> 48) as u16, dptr: (packed >> 32) as u16, a, b, psw, sp }
    }
}

pub(crate) struct Wiring<'a> {
    pub bench: &'a mut dyn Bench,
    /// Those still to come.
    pub drives: &'a mut std::vec::IntoIter<Drive>,
    pub code: &'a Code,
}

impl Host for Wiring<'_> {
    fn print(&mut self, _: &str) -> Result<(), Fault> {
        Err(Fault::new("host", "the model may not print"))
    }

    fn call(&mut self, function: u32, inputs: &[&Value]) -> Result<Value, Fault> {
        let number = |position: usize| unsigned(inputs[position]);
        let holds = |position: usize| matches!(inputs[position], Value::Bool(true));
        let goes_on = |flow: ControlFlow<()>| Value::Bool(flow.is_continue());
        Ok(match Hook::ALL[function as usize] {
            Hook::SerialOutput => goes_on(self.bench.send(number(0) as u8)),
            Hook::SerialInput => Value::Int(match self.bench.receive(holds(0)) {
                Input::Byte(byte) => byte.into(),
                Input::NotYet => NO_INPUT_YET,
                Input::Ended => INPUT_ENDED,
            }),
            Hook::CycleOfNextDrive => {
                let next = self.drives.as_slice().first();
                Value::Int(next.map_or(NEVER, |drive| drive.cycle.min(NEVER)).cast_signed())
            }
            Hook::TakeDrive => {
                let Drive { levels, setting, .. } = self.drives.next().unwrap_or(Drive::NOTHING);
                let (subject, value) = setting.map_or((0, 0), pack);
                Value::Bits(64, subject << 40 | u64::from(value) << 32 | u64::from(levels))
            }
            Hook::SourcesYetToRise => {
                Value::Bits(64, self.drives.as_slice().first().map_or(0, |drive| drive.yet_to_rise))
            }
            Hook::PinsChanged => goes_on(self.bench.pins_changed(number(0), number(1) as u32)),
            Hook::Executed => goes_on(self.bench.executed(Step {
                address: number(0) as u32,
                next: number(1) as u32,
                cycles: number(2),
                branched: holds(3),
                registers: Registers::unpack(inputs[4]),
                bank: number(5).to_le_bytes(),
                last_read: number(6) as u8,
                last_written: (number(6) >> 8) as u8,
            })),
            Hook::Feed => {
                let cell = Cell::new(number(1), number(2));
                Value::Bits(8, self.bench.feed(number(0) as u32, cell, number(3) as u8).into())
            }
            Hook::BankedCode => self.code.byte(number(0)),
            Hook::BankedBreakpoint => self.code.breakpoint(number(0)),
            Hook::HardwareRead | Hook::HardwareWrite | Hook::ChooseHandler => {
                return Err(Fault::new("host", "only a comparison has generic hardware"));
            }
            Hook::Idled => goes_on(self.bench.idled(number(0))),
            Hook::Interrupted => goes_on(self.bench.interrupted(number(0) as u16, number(1))),
        })
    }
}

/// The address of the model's `Drive` with the bits above it, and its value.
fn pack(setting: Setting) -> (u64, u8) {
    match setting {
        Setting::Hold(Register::Sfr(address), value) => (HOLDS_SFR | u64::from(address), value),
        Setting::Hold(Register::Xram(address), value) => (HOLDS_XRAM | u64::from(address), value),
        Setting::Request(number, is_raised) => (REQUESTS | u64::from(number), is_raised.into()),
    }
}
