//! One chip, from reset on.

use lockstep_asl_eval::core::Program;
use lockstep_asl_eval::{Silent, Value};

use crate::bench::{NEVER, Wiring};
use crate::code::Code;
use crate::model::{CUSTOM_TIMES, FED, File, HELD, Model, PROOF, unsigned};
use crate::pins::Drive;
use crate::{Bench, Cell, Core, Image, Outcome, PinScript, Reason, Register, Registers, Times};

const INTERNAL_BYTES: usize = 0x100;
const EXTERNAL_BYTES: usize = 0x10000;
/// Any number would do. It is fixed so that a run can be repeated.
const RAM_SEED: u64 = 0x8052;

/// SDCC's `PSBANK`.
pub const DEFAULT_BANK_REGISTER: u8 = 0xb1;
pub(crate) const P2: u8 = 0xa0;

#[derive(Clone, Debug)]
pub struct Setup {
    pub core: Core,
    /// These replace the times of the classic core. Any other core ignores them.
    pub times: Option<Box<Times>>,
    pub halt: Halt,
    pub ram: Ram,
    /// The instructions and vectors of which the [`Bench`] hears, by full address.
    pub probes: Vec<u32>,
    /// The bytes whose reads the [`Bench`] may replace.
    pub fed: Vec<Cell>,
    pub pins: PinScript,
    /// Whether the [`Bench`] hears of the pins.
    pub watches_pins: bool,
    /// RI always reads as 1, and each read of SBUF takes a byte of input.
    pub has_instant_input: bool,
    /// The special function register that selects a bank of code.
    pub bank_register: u8,
    /// Where the banks start, if not where the image suggests.
    pub bank_window: Option<u16>,
    /// The special function register that gives `MOVX @Ri` its page. Without one, it is page 0.
    pub page_register: Option<u8>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            core: Core::default(),
            times: None,
            halt: Halt::default(),
            ram: Ram::default(),
            probes: Vec::new(),
            fed: Vec::new(),
            pins: PinScript::default(),
            watches_pins: false,
            has_instant_input: false,
            bank_register: DEFAULT_BANK_REGISTER,
            bank_window: None,
            page_register: Some(P2),
        }
    }
}

/// Where a run has reached its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Halt {
    /// A full address.
    At(u32),
    /// At any jump to itself, or in any sleep, that no interrupt can end.
    #[default]
    WhenStuck,
    /// Wherever the image has no byte.
    Outside,
}

/// What RAM holds at reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ram {
    #[default]
    Arbitrary,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Internal RAM.
    Internal,
    /// Its lower half and the special function registers, with the effects of an access.
    Direct,
    External,
    Code,
}

pub struct Chip {
    model: Model,
    halt: Halt,
    drives: std::vec::IntoIter<Drive>,
    code: Code,
    /// A register that the pin file may not hold. No run starts then.
    conflict: Option<u8>,
}

/// The whole state of a chip.
pub struct Snapshot(Vec<Value>);

impl Chip {
    pub fn new(image: &Image, setup: Setup) -> Self {
        let holds_xram = setup.pins.named.keys().any(|it| matches!(it, Register::Xram(_)));
        let mut variants = setup.variants();
        variants.extend(holds_xram.then_some(HELD));
        variants.extend((!setup.fed.is_empty()).then_some(FED));
        let (code, mut model) = Code::load(image, &setup, &variants);
        if !setup.fed.is_empty() {
            let mut words = vec![0u64; Cell::COUNT / 64];
            setup
                .fed
                .iter()
                .for_each(|cell| words[cell.number() / 64] |= 1 << (cell.number() % 64));
            model.set_vectors("FedAddresses", &words);
        }
        if let Some(times) = setup.own_times() {
            set_times(&mut model, times);
        }
        fill_ram(&mut model, image, &setup);
        model.call("Reset", Vec::new(), &mut Silent);
        model.set("IsWatchingPins", Value::Bool(setup.watches_pins));
        model.set("IsInputInstant", Value::Bool(setup.has_instant_input));
        let conflict = setup.pins.conflict_with(&setup.core);
        let drives = setup.pins.drives.into_iter();
        Self { model, halt: setup.halt, drives, code, conflict }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.model.snapshot())
    }

    /// Goes back to a snapshot from before any run, which is far quicker than a new chip. `pins`
    /// must name the same registers as those of its setup.
    pub fn restart(&mut self, snapshot: &Snapshot, pins: PinScript) {
        self.model.restore(&snapshot.0);
        self.drives = pins.drives.into_iter();
    }

    /// Lets a byte of input arrive every so many cycles, in place of at the serial port's own rate.
    pub fn set_arrival_gap(&mut self, cycles: u32) {
        for name in ["ArrivalGap", "NextArrival"] {
            self.model.set(name, Value::Int(cycles.max(1).into()));
        }
    }

    /// Runs on until more than `max_cycles` have passed since reset, at the latest.
    pub fn run(&mut self, max_cycles: u64, bench: &mut dyn Bench) -> Outcome {
        if let Some(register) = self.conflict {
            return self.outcome(Reason::CannotHold(register));
        }
        let limit = max_cycles.min(NEVER / 2);
        let stop = self.call("Run", vec![Value::Int(limit.cast_signed())], bench);
        let reason = match self.model.label(&stop) {
            "Halted" => Reason::Halted,
            "PoweredDown" | "IdleForEver" if self.halt == Halt::WhenStuck => Reason::Halted,
            "PoweredDown" => Reason::PoweredDown,
            "IdleForEver" => Reason::IdleForEver,
            "PastLimit" => Reason::PastLimit(limit),
            "ReservedOpcode" => Reason::ReservedOpcode,
            "StackOverflow" => Reason::StackOverflow,
            "StackUnderflow" => Reason::StackUnderflow,
            "InputEnded" => Reason::InputEnded,
            "MissedWindow" => Reason::MissedWindow,
            "Dismissed" => Reason::Dismissed,
            other => unreachable!("a run does not stop with `{other}`"),
        };
        self.outcome(reason)
    }

    fn outcome(&mut self, reason: Reason) -> Outcome {
        let pc = self.model.get("PC").clone();
        Outcome {
            bank: (unsigned(&self.call("FullAddress", vec![pc], &mut ())) >> 16) as u8,
            reason,
            address: unsigned(self.model.get("Current")) as u32,
            cycles: unsigned(self.model.get("Cycles")),
            highest_sp: unsigned(self.model.get("HighestSP")) as u8,
            missed_register: unsigned(self.model.get("MissedRegister")) as u8,
            registers: Registers::unpack(&self.call("Registers", Vec::new(), &mut ())),
        }
    }

    pub fn read(&mut self, space: Space, address: u16) -> u8 {
        let inputs = vec![Value::Bits(16, address.into())];
        unsigned(&self.call(&format!("Read{space:?}"), inputs, &mut ())) as u8
    }

    pub fn write(&mut self, space: Space, address: u16, value: u8) {
        let inputs = vec![Value::Bits(16, address.into()), Value::Bits(8, value.into())];
        self.call(&format!("Write{space:?}"), inputs, &mut ());
    }

    pub fn set_pc(&mut self, address: u16) {
        self.model.set("PC", Value::Bits(16, address.into()));
    }

    fn call(&mut self, name: &str, inputs: Vec<Value>, bench: &mut dyn Bench) -> Value {
        let Self { model, drives, code, .. } = self;
        model.call(name, inputs, &mut Wiring { bench, drives, code })
    }
}

/// The processor alone, for a backend on undetermined values: the checked model with
/// `variants/proof.asl`, and the value of each global after reset.
pub fn specification(setup: &Setup) -> (Program, Vec<Value>) {
    let mut variants = setup.variants();
    variants.push(PROOF);
    let mut model = Model::load(&variants);
    if let Some(times) = setup.own_times() {
        set_times(&mut model, times);
    }
    model.call("Reset", Vec::new(), &mut Silent);
    model.into_parts()
}

impl Setup {
    fn own_times(&self) -> Option<&Times> {
        self.times.as_deref().filter(|_| self.core == Core::Classic)
    }

    /// Those that make its core.
    fn variants(&self) -> Vec<File> {
        let mut variants = self.core.files();
        variants.extend(self.own_times().map(|_| CUSTOM_TIMES));
        variants
    }
}

fn set_times(model: &mut Model, times: &Times) {
    const RESERVED: usize = 0xa5;
    // A loop that took no time would never reach the limit.
    let mut cycles = times.cycles.map(|cycles| cycles.max(1));
    cycles[RESERVED] = 0;
    model.set_vectors("Durations", &cycles);
    model.set_vectors("TakenExtras", &times.taken_extra);
    model.set("CustomInterruptCycles", Value::Int(times.interrupt.into()));
    model.set("CustomClocksPerCycle", Value::Int(times.clocks_per_cycle.max(1).into()));
}

fn fill_ram(model: &mut Model, image: &Image, setup: &Setup) {
    let mut bytes = vec![0; INTERNAL_BYTES + EXTERNAL_BYTES];
    if setup.ram == Ram::Arbitrary {
        fastrand::Rng::with_seed(RAM_SEED).fill(&mut bytes);
        model.set_vectors("InternalRAM", &bytes[..INTERNAL_BYTES]);
        model.set_vectors("ExternalRAM", &bytes[INTERNAL_BYTES..]);
    }
    if setup.core.shared_bytes() > 0 {
        // What the image leaves of a memory for both code and data is RAM like the rest.
        let mut code = image.bytes()[..EXTERNAL_BYTES].to_vec();
        for address in (0..setup.core.shared_bytes()).filter(|&it| !image.is_used(it.into())) {
            code[usize::from(address)] = bytes[INTERNAL_BYTES + usize::from(address)];
        }
        model.set_vectors("Code", &code);
    }
}
