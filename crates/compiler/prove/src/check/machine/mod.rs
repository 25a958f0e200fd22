//! The image, on the model of its processor. It is the lower side for RTL.
//!
//! A call is not followed. The caller proves that it meets the callee's contract, and then assumes
//! only what that promises.

mod bus;
mod calls;
mod processor;
mod step;
mod value;

pub use processor::Processor;

use std::collections::VecDeque;

use lockstep_joint::link::Watch;
use lockstep_joint::syntax::UnitId;
use lockstep_logic::{Bits, Byte, Wire, bytes_of, constant, resize};
use lockstep_source::{LabelId, LabelKind};

use super::place::{Home, Place};
use super::side::{Lower, Position, Stop, Target};
use super::world::{Outcome, World};
use crate::contract::Contract;
use crate::program::Program;

/// The model's globals that make each register, lowest first.
const REGISTERS: [(&[&str], &[Home]); 6] = [
    (&["ACC"], &[Home::A]),
    (&["B"], &[Home::B]),
    (&["DPTR"], &[Home::Dpl, Home::Dph]),
    (&["CY", "AC", "OV"], &[Home::Flags]),
    (&["F0", "F1"], &[Home::UserFlags]),
    (&["Bank"], &[Home::Bank]),
];

/// The globals of some cores that compiled code changes, and of which nothing is known at a cut.
const FORGOTTEN: [&str; 3] = ["OtherDPTR", "CodeLine", "ConstantLine"];

pub struct Machine<'a> {
    program: &'a Program<'a>,
    unit: UnitId,
    contract: &'a Contract,
    processor: &'a mut Processor,
    counter: Counter,
    stack_base: Byte,
    /// None until start-up has set SP.
    depth: Option<u8>,
    /// Those of the last edge that it has yet to cross.
    labels: VecDeque<LabelId>,
    /// The label that pays for what runs now. A routine has none.
    label: Option<LabelId>,
    /// The least and the most cycles since that label.
    spent: [u64; 2],
    /// The cycles of the last edge, which its first label pays for.
    carried: u64,
    /// The calls that have not returned. They only tell where labels and volatile accesses are.
    calls: Vec<Call>,
    has_selected_pointer: bool,
}

#[derive(Clone, PartialEq, Eq)]
enum Counter {
    At(u32),
    /// It has jumped through DPTR, and not into a table.
    Dispatched(Bits),
    /// It has returned, but not from a call that this stretch has made.
    Returned {
        to: Bits,
        ends_interrupt: bool,
    },
}

#[derive(Clone, Copy)]
struct Call {
    address: u32,
    next: u32,
    watch: Watch,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program,
        unit: UnitId,
        processor: &'a mut Processor,
        at: Position,
        world: &mut World,
    ) -> Outcome<Self> {
        processor.reset();
        let contract = &program.contracts[unit];
        let mut machine = Self {
            program,
            unit,
            contract,
            processor,
            counter: Counter::At(contract.entry),
            stack_base: world.circuit().unknown(),
            depth: None,
            labels: VecDeque::new(),
            label: None,
            spent: [0; 2],
            carried: 0,
            calls: Vec::new(),
            has_selected_pointer: false,
        };
        machine.forget(world);
        // A boot loader leaves SP anywhere.
        if program.linked.layout.ram.sizes.code_start != 0 {
            machine.processor.set("SP", &world.circuit().unknown());
        }
        match at {
            Position::Instruction { address, depth, label, spent, pending } => {
                machine.labels.extend(pending.into_iter().flatten());
                (machine.counter, machine.depth) = (Counter::At(address), Some(depth));
                (machine.label, machine.spent) = (Some(label), [spent; 2]);
            }
            _ => machine.enter(world)?,
        }
        Ok(machine)
    }

    pub fn spent(&self) -> [u64; 2] {
        self.spent
    }

    fn forget(&mut self, world: &mut World) {
        for name in FORGOTTEN {
            if let Some(width) = self.processor.width(name) {
                let bits = Bits::from_iter((0..width / 8).flat_map(|_| world.circuit().unknown()));
                self.processor.set(name, &bits);
            }
        }
    }

    /// Runs `work` with the registers in the model. At other times the world has them.
    fn running<T>(
        &mut self,
        world: &mut World,
        work: impl FnOnce(&mut Self, &mut World) -> Outcome<T>,
    ) -> Outcome<T> {
        for (names, homes) in REGISTERS {
            let bits = Bits::from_iter(homes.iter().flat_map(|&it| world.get(Place::Machine(it))));
            let mut rest = &bits[..];
            for name in names {
                let (own, later) = rest.split_at(self.processor.get(name).len());
                self.processor.set(name, own);
                rest = later;
            }
        }
        self.set_stack_pointer(world);
        let result = work(self, world)?;
        for (names, homes) in REGISTERS {
            let bits = Bits::from_iter(names.iter().flat_map(|name| self.processor.get(name)));
            for (&home, &byte) in homes.iter().zip(bytes_of(&resize(&bits, false, 16))) {
                world.set(Place::Machine(home), byte);
            }
        }
        Ok(result)
    }

    fn set_stack_pointer(&mut self, world: &mut World) {
        if let Some(depth) = self.depth {
            self.processor.set("SP", &world.circuit().plus(&self.stack_base, depth.into()));
        }
    }

    /// Runs compiled code until `has_arrived`. It must not cross a label or return before.
    fn run_until(
        &mut self,
        world: &mut World,
        stop: &Stop,
        has_arrived: impl Fn(&Self) -> bool,
    ) -> Outcome<()> {
        self.running(world, |this, world| {
            while !has_arrived(this) {
                let found = match (this.labels.front(), &this.counter) {
                    (Some(&label), _) => this.program.describe(&Stop::Label(label)),
                    (_, Counter::Dispatched(_)) => "a jump through DPTR".to_owned(),
                    (_, Counter::Returned { .. }) => "a return".to_owned(),
                    (_, &Counter::At(address)) if this.may_run(address, stop) => {
                        this.step(world, address)?;
                        continue;
                    }
                    (_, Counter::At(address)) => format!("the assembly at {address:#06x}"),
                };
                return Err(this.program.parted(world, stop, &found));
            }
            Ok(())
        })
    }

    /// The only assembly that RTL does not show is the trampolines and the program's own start-up.
    fn may_run(&self, address: u32, stop: &Stop) -> bool {
        let is_far = |unit: UnitId| self.program.rtl.units[unit].header.is_far;
        let Some(block) = self.program.assembly_at(address) else { return true };
        let goes_far = match *stop {
            Stop::Call(Target::Unit(callee), _) => is_far(callee),
            Stop::Return(_) => is_far(self.unit),
            _ => false,
        };
        (goes_far || self.unit == self.program.rtl.entry) && self.program.is_standalone(block)
    }

    fn cross(&mut self, world: &mut World, stop: &Stop, label: LabelId) -> Outcome<()> {
        self.run_until(world, stop, |this| this.labels.front() == Some(&label))?;
        self.settle(world);
        self.labels.pop_front();
        self.label = Some(label);
        self.spent = [std::mem::take(&mut self.carried); 2];
        Ok(())
    }

    /// Proves that the last label has paid for just the cycles since.
    fn settle(&mut self, world: &mut World) {
        let Some(label) = self.label else { return };
        let ([least, most], [low, high]) = (self.program.cost(label), self.spent);
        let range =
            |low, high| if low == high { format!("{low}") } else { format!("{low} to {high}") };
        world.prove(Wire::of(least <= low && high <= most), |_| {
            format!("{label} costs {} cycles, but takes {}", range(least, most), range(low, high))
        });
    }

    /// Proves what all other code counts on, though no fact says it.
    fn check_invariants(&mut self, world: &mut World) -> Outcome<()> {
        if self.depth.is_none() {
            return Err(world.fail("SP is not set"));
        }
        if std::mem::take(&mut self.has_selected_pointer) {
            let selector = self.program.pointer_registers[0];
            let address = vec![value::Value::vector(&constant(selector.into(), 8))];
            let now =
                self.execute(world, "PointerRegister", address.clone(), Default::default())?.0;
            self.processor.reset();
            self.set_stack_pointer(world);
            let first = self.execute(world, "PointerRegister", address, Default::default())?.0;
            let [now, first] = [now, first].map(|it| it.bits().expect("it is a byte"));
            world.expect(&first, &now, || "the register that selects DPTR".to_owned());
            self.forget(world);
        }
        Ok(())
    }
}

impl Lower for Machine<'_> {
    fn reach(&mut self, world: &mut World, stop: &Stop) -> Outcome<()> {
        match stop {
            // The first label comes before start-up has set SP.
            Stop::Label(label) if self.label.is_none() => return self.cross(world, stop, *label),
            Stop::Label(label) => self.cross(world, stop, *label)?,
            Stop::Call(target, arguments) => self.reach_call(world, stop, *target, arguments)?,
            Stop::Return(results) => self.reach_return(world, stop, results)?,
            Stop::Halt(result) => {
                let halt = self.program.linked.image.halt.map(Counter::At);
                let has_halted =
                    |it: &Self| it.labels.is_empty() && Some(&it.counter) == halt.as_ref();
                self.run_until(world, stop, has_halted)?;
                self.settle(world);
                let found = [Home::Dpl, Home::Dph].map(|home| world.get(Place::Machine(home)));
                for (expected, found) in result.iter().zip(&found) {
                    world.expect(expected, found, || "a byte of the result".to_owned());
                }
            }
        }
        self.check_invariants(world)
    }

    fn resume(&mut self, world: &mut World, target: Target) -> Outcome<()> {
        self.finish_call(world, target)
    }

    fn position(&self) -> Option<Position> {
        let Counter::At(address) = self.counter else { return None };
        // A loop that starts with assembly crosses its labels along with those of the assembly.
        let labels = &self.program.subject.source.labels;
        let pending = [0, 1].map(|it| self.labels.get(it).copied());
        let is_assembly = self.labels.iter().all(|&it| labels[it].kind == LabelKind::Assembly);
        let may_cut = is_assembly && self.labels.len() <= pending.len();
        let (depth, label) = self.depth.zip(self.label).filter(|_| may_cut)?;
        Some(Position::Instruction { address, depth, label, spent: self.spent[0], pending })
    }
}
