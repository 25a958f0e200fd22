//! The bits that let interrupts in. Each is a switch, and a gate is open while all its switches are on.

use lockstep_mcs51::controller::{EA, Pattern};
use lockstep_source::FuncId;

use crate::Input;
use crate::registers::{Bits, Registers, Watched};
use crate::settings::TimerRegisters;

/// A set of positions in [`Gates::switches`].
pub type Switches = u64;
/// A set of positions in [`Gates::all`].
pub type GateSet = u64;

/// The gate of all interrupts.
pub const GLOBAL: usize = 0;

/// The sets have room for these, and no chip has as many interrupts.
const MAX_GATES: usize = 61;

pub struct Gate {
    /// None for [`GLOBAL`].
    pub handler: Option<FuncId>,
    /// With those of [`GLOBAL`].
    pub switches: Switches,
    pub timer: Option<TimerRegisters>,
}

pub struct Gates {
    pub watched: Watched,
    pub switches: Vec<Pattern>,
    /// [`GLOBAL`], and one for each handler with a vector.
    pub all: Vec<Gate>,
    /// Some handler has none, so only [`GLOBAL`] keeps it out.
    has_ungated: bool,
}

impl Gates {
    pub fn of(input: &Input) -> Self {
        let mut switches = Vec::from_iter([EA].into_iter().chain(input.controller.disable));
        let global = (1 << switches.len()) - 1;
        let mut all = vec![Gate { handler: None, switches: global, timer: None }];
        let handlers = &input.program.handlers;
        for handler in handlers.iter().filter(|it| it.vector.is_some()).take(MAX_GATES) {
            let source = input.controller.source(handler.vector);
            let enable = source.and_then(|it| it.enable);
            let own = enable.map_or(0, |_| 1 << switches.len());
            switches.extend(enable);
            let timer = source.and_then(|it| it.timer.as_ref());
            let timer = timer.map(|timer| TimerRegisters::of(timer.number));
            all.push(Gate { handler: Some(handler.function), switches: global | own, timer });
        }
        let has_ungated = handlers.len() >= all.len() || input.has_foreign_handlers;
        Self { watched: Watched::of(input), switches, all, has_ungated }
    }

    pub fn global(&self) -> Switches {
        self.all[GLOBAL].switches
    }

    /// The switches in a register that `test` accepts.
    pub fn select(&self, register: u8, test: impl Fn(Pattern) -> bool) -> Switches {
        let switches = self.switches.iter().enumerate();
        let selected = switches.filter(|(_, bit)| bit.register == register && test(**bit));
        selected.map(|(position, _)| 1 << position).sum()
    }

    /// The switches for whose bits `test` holds, such as [`Bits::may_match`].
    pub fn such_that(&self, registers: &Registers, test: fn(Bits, Pattern) -> bool) -> Switches {
        let holds = |bit: Pattern| test(self.watched.bits(registers, bit.register), bit);
        let selected = self.switches.iter().enumerate().filter(|(_, bit)| holds(**bit));
        selected.map(|(position, _)| 1 << position).sum()
    }

    /// Those that may be open.
    pub fn open(&self, registers: &Registers) -> GateSet {
        let on = self.such_that(registers, Bits::may_match);
        let open = self.all.iter().enumerate().filter(|(_, gate)| gate.switches & !on == 0);
        open.map(|(position, _)| 1 << position).sum()
    }

    /// The bits of a register in which the timers of these gates make their requests.
    pub fn flags(&self, register: u8, gates: GateSet) -> u8 {
        let timers = self.all.iter().enumerate().filter(|(position, _)| gates >> position & 1 != 0);
        let flags = timers.filter_map(|(_, gate)| Some(gate.timer?.overflow));
        flags.filter(|flag| flag.register == register).fold(0, |all, flag| all | flag.mask)
    }

    /// Whether a handler can run with just these gates open.
    pub fn admit_any(&self, open: GateSet) -> bool {
        open >> 1 != 0 || (self.has_ungated && open != 0)
    }

    pub fn of_handler(&self, handler: FuncId) -> usize {
        self.all.iter().position(|gate| gate.handler == Some(handler)).unwrap_or(GLOBAL)
    }
}
