//! Timed input on the pins, from a file. `docs/sim.md` gives the format.

use std::collections::BTreeMap;
use std::fmt;

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap};

use crate::Core;
use crate::lines::lines;

/// That of a file which names none.
const VERSION: u64 = 2;
pub const LAST_INTERRUPT: u8 = 63;

/// The addresses of the 8052's special function registers.
pub const REGISTERS: [u8; 26] = [
    0x80, 0x81, 0x82, 0x83, 0x87, 0x88, 0x89, 0x8a, 0x8b, 0x8c, 0x8d, 0x90, 0x98, 0x99, 0xa0, 0xa8,
    0xb0, 0xb8, 0xc8, 0xca, 0xcb, 0xcc, 0xcd, 0xd0, 0xe0, 0xf0,
];

pub const PORTS: [u8; 4] = [0x80, 0x90, 0xa0, 0xb0];

/// The pins that have a second use, by their number from P0.0.
pub(crate) const NAMED_PINS: [(&str, u32); 8] = [
    ("T2", 8),
    ("T2EX", 9),
    ("RXD", 24),
    ("TXD", 25),
    ("INT0", 26),
    ("INT1", 27),
    ("T0", 28),
    ("T1", 29),
];

#[derive(Clone, Debug, Default)]
pub struct PinScript {
    /// By rising cycle.
    pub(crate) drives: Vec<Drive>,
    /// Each register and port that the file names.
    pub(crate) named: BTreeMap<Register, Levels>,
}

/// The bits of a register that a file ever sets to 0, and those that it ever sets to 1.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Levels {
    low: u8,
    high: u8,
}

impl Levels {
    fn add(&mut self, mask: u8, value: u8) {
        self.low |= mask & !value;
        self.high |= mask & value;
    }

    /// Sets the bits of `value` to which the file gives only one level.
    pub fn hold(self, value: u8) -> u8 {
        let steady = self.low ^ self.high;
        value & !steady | self.high & steady
    }
}

/// What the world outside does to all 32 pins from a cycle on: 0 pulls one low.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Drive {
    pub cycle: u64,
    pub levels: u32,
    pub setting: Option<Setting>,
    /// A bit for each interrupt that this drive or a later one raises.
    pub yet_to_rise: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Setting {
    /// A register that the model only stores, and the value that it keeps from then on.
    Hold(Register, u8),
    /// The number of an interrupt, and whether it is raised.
    Request(u8, bool),
}

/// A special function register, or a register in external RAM, by its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Register {
    Sfr(u8),
    Xram(u16),
}

impl fmt::Display for Register {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sfr(address) => write!(formatter, "SFR.{address:#04x}"),
            Self::Xram(address) => write!(formatter, "XRAM.{address:#06x}"),
        }
    }
}

impl Drive {
    pub const NOTHING: Self = Self { cycle: 0, levels: u32::MAX, setting: None, yet_to_rise: 0 };
}

impl PinScript {
    pub fn parse(file: FileId, sources: &SourceMap) -> Result<Self, Diagnostic> {
        let mut script = Self::default();
        let mut version = VERSION;
        for (line, span) in lines(file, sources) {
            let line = line.split('#').next().unwrap_or_default().to_ascii_uppercase();
            let words = line.split(|it: char| it.is_whitespace() || it == '=');
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            let fail = |message| Diagnostic::error("pins", message).at(span);
            match words[..] {
                [] => {}
                ["VERSION", word] if matches!(number(word), Some(1..=VERSION)) => {
                    version = number(word).unwrap_or(VERSION);
                }
                ["VERSION", ..] => {
                    return Err(fail(format!("only versions 1 to {VERSION} are known")));
                }
                [time, ref settings @ ..] => {
                    add_line(&mut script, version, time, settings).map_err(fail)?;
                }
            }
        }
        script.look_ahead();
        Ok(script)
    }

    /// With these interrupts raised too, each by its cycle and its number.
    #[must_use]
    pub fn with_requests(&self, requests: impl IntoIterator<Item = (u64, u8)>) -> Self {
        let mut script = self.clone();
        for (cycle, number) in requests {
            let earlier = &self.drives[..self.drives.partition_point(|it| it.cycle <= cycle)];
            let levels = earlier.last().unwrap_or(&Drive::NOTHING).levels;
            let setting = Some(Setting::Request(number, true));
            script.drives.push(Drive { cycle, levels, setting, ..Drive::NOTHING });
        }
        script.drives.sort_by_key(|drive| drive.cycle);
        script.look_ahead();
        script
    }

    pub fn last_cycle(&self) -> u64 {
        self.drives.last().map_or(0, |drive| drive.cycle)
    }

    fn look_ahead(&mut self) {
        let mut raised = 0;
        for drive in self.drives.iter_mut().rev() {
            if let Some(Setting::Request(number, true)) = drive.setting {
                raised |= 1 << number;
            }
            drive.yet_to_rise = raised;
        }
    }

    /// A register that the file holds, though the core does more than store it.
    pub(crate) fn conflict_with(&self, core: &Core) -> Option<u8> {
        self.drives.iter().find_map(|drive| match drive.setting {
            Some(Setting::Hold(Register::Sfr(at), _)) if core.has_register(at) => Some(at),
            _ => None,
        })
    }
}

/// line: `+`? cycle (name `=` level)+
fn add_line(
    script: &mut PinScript,
    version: u64,
    time: &str,
    settings: &[&str],
) -> Result<(), String> {
    let PinScript { drives, named } = script;
    let last = drives.last().copied().unwrap_or(Drive::NOTHING);
    let cycle = match time.strip_prefix('+') {
        Some(delay) => number(delay).and_then(|delay| last.cycle.checked_add(delay)),
        None => number(time),
    };
    let cycle = cycle.ok_or("a line must start with a number of cycles, as in `100 P3.2=0`")?;
    if cycle < last.cycle {
        return Err(format!("cycle {cycle} is earlier than the {} before it", last.cycle));
    }
    let (pairs @ [_, ..], []) = settings.as_chunks() else {
        return Err("the cycle must be followed by pins and levels, as in `100 P3.2=0`".into());
    };
    let mut levels = last.levels;
    for [name, level] in pairs {
        if let Some(interrupt) = name.strip_prefix("IRQ.") {
            let setting = Some(request(version, interrupt, level)?);
            drives.push(Drive { cycle, levels, setting, ..Drive::NOTHING });
            continue;
        }
        if let Some(register) = register_called(name)? {
            let value = byte(level).ok_or("a register takes a number from 0 to 255")?;
            let setting = Some(Setting::Hold(register, value));
            drives.push(Drive { cycle, levels, setting, ..Drive::NOTHING });
            named.entry(register).or_default().add(0xff, value);
            continue;
        }
        let (lowest, most) = pins_called(name)
            .ok_or_else(|| format!("`{name}` is no port or pin, such as `P1`, `P3.2` or `INT0`"))?;
        let level = number(level).and_then(|level| u32::try_from(level).ok());
        let level = level.filter(|&level| level <= most);
        let level = level.ok_or_else(|| format!("`{name}` takes a number from 0 to {most}"))?;
        levels = levels & !(most << lowest) | level << lowest;
        let (port, pin) = (Register::Sfr(PORTS[lowest as usize / 8]), lowest % 8);
        named.entry(port).or_default().add((most << pin) as u8, (level << pin) as u8);
    }
    drives.push(Drive { cycle, levels, ..Drive::NOTHING });
    Ok(())
}

fn request(version: u64, interrupt: &str, level: &str) -> Result<Setting, String> {
    if version < 2 {
        return Err("`IRQ.` needs version 2".into());
    }
    let interrupt = byte(interrupt).filter(|&it| it <= LAST_INTERRUPT);
    let interrupt =
        interrupt.ok_or_else(|| format!("`IRQ.` takes a number from 0 to {LAST_INTERRUPT}"))?;
    let level = byte(level).filter(|&it| it <= 1).ok_or("an interrupt takes 0 or 1")?;
    Ok(Setting::Request(interrupt, level == 1))
}

fn register_called(name: &str) -> Result<Option<Register>, &'static str> {
    Ok(match name.split_once('.') {
        Some(("SFR", address)) => {
            let address = byte(address).filter(|it| *it >= 0x80 && !Core::all_have_register(*it));
            let problem = "`SFR.` takes an address from 0x80 up at which the model only stores";
            Some(Register::Sfr(address.ok_or(problem)?))
        }
        Some(("XRAM", address)) => {
            let address = number(address).and_then(|address| u16::try_from(address).ok());
            Some(Register::Xram(address.ok_or("`XRAM.` takes an address from 0 to 0xffff")?))
        }
        _ => None,
    })
}

fn byte(word: &str) -> Option<u8> {
    u8::try_from(number(word)?).ok()
}

/// The number of the lowest, and their value when all are high.
fn pins_called(name: &str) -> Option<(u32, u32)> {
    let digit = |character: u8| u32::from(character - b'0');
    match *name.as_bytes() {
        [b'P', port @ b'0'..=b'3'] => Some((8 * digit(port), 0xff)),
        [b'P', port @ b'0'..=b'3', b'.' | b'_', pin @ b'0'..=b'7'] => {
            Some((8 * digit(port) + digit(pin), 1))
        }
        _ => NAMED_PINS.iter().find(|(known, _)| *known == name).map(|&(_, pin)| (pin, 1)),
    }
}

fn number(word: &str) -> Option<u64> {
    match word.split_at_checked(2) {
        Some(("0X", digits)) => u64::from_str_radix(digits, 16).ok(),
        Some(("0B", digits)) => u64::from_str_radix(digits, 2).ok(),
        _ => word.parse().ok(),
    }
}
