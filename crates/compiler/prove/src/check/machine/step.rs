//! One instruction: what the model does, how long it takes, and which labels it crosses.

use lockstep_joint::link::Watch;
use lockstep_logic::{Answer, Bits, Wire, as_number, constant};
use lockstep_mcs51::{CostLabel, Exit, Instruction, Mnemonic, Operand};
use lockstep_source::LabelId;

use super::bus::{Bus, Manner, Notes};
use super::value::Value;
use super::{Call, Counter, Machine};
use crate::check::place::{Home, Place};
use crate::check::world::{BRIEF, Outcome, Role, World};
use crate::contract::Kind;

/// No routine takes nearly as long.
const MAX_ROUTINE_CYCLES: u64 = 1 << 20;

impl Machine<'_> {
    pub(super) fn step(&mut self, world: &mut World, address: u32) -> Outcome<()> {
        world.step()?;
        world.trail.push(address);
        let (instruction, next) = self.program.decode(address);
        let watch = self.watch(address);
        self.processor.set("PC", &constant(address.into(), 16));
        self.processor.set("Current", &constant(address.into(), 24));
        self.processor.set("Branched", &[Wire::FALSE]);
        let manner = self.manner(address, &instruction, watch);
        let bank = self.processor.get("Bank");
        let (_, notes) = self.execute(world, "Execute", Vec::new(), manner)?;
        self.keep_bank(world, &bank);
        let target = self.processor.get("PC");
        let image = &self.program.linked.image;
        let timing = self.program.timing;
        let arrive = |target: u64| image.in_bank(address, 0) & !0xffff | target as u32;
        let (labels, extra) = match instruction.mnemonic {
            Mnemonic::Ret | Mnemonic::Reti => return self.come_back(world, &notes),
            Mnemonic::Jmp if !image.tables.contains_key(&address) => {
                self.counter = Counter::Dispatched(target);
                return self.spend(world, &notes.cycles, &[], 0);
            }
            mnemonic => {
                let target = arrive(world.fix(&target)?);
                self.counter = Counter::At(target);
                let has_branched = world.decide(Role::Lower, self.processor.get("Branched")[0])?;
                match mnemonic {
                    Mnemonic::Acall | Mnemonic::Lcall => {
                        self.calls.push(Call { address, next, watch });
                        (&[][..], 0)
                    }
                    Mnemonic::Jmp => {
                        let entry = image.tables[&address].iter().find(|it| it.address == target);
                        (entry.map_or(&[][..], |it| &it.labels), timing.arrival(target))
                    }
                    Mnemonic::Sjmp | Mnemonic::Ajmp | Mnemonic::Ljmp => {
                        (image.labels(address, Exit::Taken), 0)
                    }
                    _ if has_branched => {
                        let opcode = self.program.code_byte(address);
                        let extra = timing.jump(opcode, address) + timing.arrival(target);
                        (image.labels(address, Exit::Taken), extra)
                    }
                    _ => (image.labels(address, Exit::Next), 0),
                }
            }
        };
        self.spend(world, &notes.cycles, labels, extra.into())
    }

    /// A handler that counts on bank 0 may come between any two instructions.
    fn keep_bank(&self, world: &mut World, before: &[Wire]) {
        let bank = self.processor.get("Bank");
        if self.program.counts_on_bank_zero && bank[..] != *before {
            let is_zero = !world.circuit().any(bank);
            world.prove(is_zero, |_| {
                "it leaves register bank 0, on which a handler counts".to_owned()
            });
        }
    }

    /// Calls a function of the model.
    pub(super) fn execute(
        &mut self,
        world: &mut World,
        function: &'static str,
        inputs: Vec<Value>,
        manner: Manner,
    ) -> Outcome<(Value, Notes)> {
        let Self { program, unit, stack_base, .. } = *self;
        let (depth, notes) = (self.depth.unwrap_or(0), Notes::default());
        let mut bus = Bus { world, program, unit, stack_base, depth, manner, notes };
        let result = self.processor.call(function, inputs, &mut bus)?;
        let pointer = self.processor.get("SP");
        let below_stack = u64::from(program.linked.layout.ram.hardware_stack.start) - 1;
        let (found, notes) = (bus.depth_of(&pointer), bus.notes);
        self.has_selected_pointer |= notes.selects_pointer && function == "Execute";
        let is_set_up = self.contract.kind == Kind::Reset
            && self.depth.unwrap_or(0) == 0
            && as_number(&pointer) == Some(below_stack);
        match found {
            Some(depth) => self.set_depth(world, depth),
            None if self.depth.is_none() && !is_set_up => {}
            // Start-up has set SP, or assembly has moved the stack, which is its own affair.
            None if is_set_up || manner.is_assembly => {
                self.depth.get_or_insert(0);
                self.set_stack_pointer(world);
            }
            None => return Err(world.fail("it overwrites SP")),
        }
        Ok((result, notes))
    }

    /// An interrupt may overwrite any byte above the top of the stack.
    pub(super) fn set_depth(&mut self, world: &mut World, depth: u8) {
        let highest = self.depth.unwrap_or(0).saturating_add(2);
        for freed in (depth..highest).map(|below| below + 1) {
            world.bytes.remove(&Place::Machine(Home::Stack(freed)));
        }
        self.depth = Some(depth);
    }

    /// A routine makes the volatile access of the instruction that has called it.
    fn watch(&self, address: u32) -> Watch {
        let linked = &self.program.linked;
        let own = linked.image.origin(address).map(|origin| linked.watches[origin as usize]);
        let own = own.filter(|&watch| watch != Watch::default());
        own.or(self.calls.last().map(|call| call.watch)).unwrap_or_default()
    }

    fn manner(&self, address: u32, instruction: &Instruction, watch: Watch) -> Manner {
        let bit = match instruction.operands.first() {
            Some(&Operand::Bit(bit)) => Some(bit % 8),
            _ => None,
        };
        let only_writes =
            matches!(instruction.mnemonic, Mnemonic::Setb | Mnemonic::Clr | Mnemonic::Mov);
        Manner {
            address,
            reads_code: instruction.mnemonic == Mnemonic::Movc,
            is_read_volatile: watch.read.is_some(),
            is_write_volatile: watch.write.is_some() || watch.clears,
            rereads: watch.rereads,
            bit,
            ignores_old_bit: bit.is_some() && only_writes,
            is_assembly: self.program.assembly_at(address).is_some(),
        }
    }

    /// The model has taken an address from the stack.
    pub(super) fn come_back(&mut self, world: &mut World, notes: &Notes) -> Outcome<()> {
        let to = self.processor.get("PC");
        let Some(target) = as_number(&to).map(|it| it as u32) else {
            // Where a return to an odd address takes longer, the caller pays for that.
            let is_own = |cycles: &&Bits| notes.ends_interrupt || !cycles.contains(&to[0]);
            let cycles = Vec::from_iter(notes.cycles.iter().filter(is_own).cloned());
            self.counter = Counter::Returned { to, ends_interrupt: notes.ends_interrupt };
            return self.spend(world, &cycles, &[], 0);
        };
        if notes.ends_interrupt {
            return Err(world.fail("it ends an interrupt in the middle of its code"));
        }
        // A trampoline returns to the callee.
        let Some(call) = self.calls.pop_if(|call| call.next & 0xffff == target) else {
            self.counter = Counter::At(target);
            return self.spend(world, &notes.cycles, &[], 0);
        };
        self.counter = Counter::At(call.next);
        let labels = self.program.linked.image.labels(call.address, Exit::Next);
        self.spend(world, &notes.cycles, labels, self.program.timing.arrival(target).into())
    }

    /// If the edge has labels, the first pays for `extra` of the cycles.
    pub(super) fn spend(
        &mut self,
        world: &mut World,
        cycles: &[Bits],
        labels: &[CostLabel],
        extra: u64,
    ) -> Outcome<()> {
        for part in cycles {
            let [least, most] = extremes(world, part);
            self.spent = [self.spent[0] + least, self.spent[1] + most];
        }
        if !labels.is_empty() {
            self.labels.extend(labels.iter().map(|label| LabelId::from_u32(label.as_u32())));
            self.carried = extra.min(self.spent[0]);
            self.spent = self.spent.map(|spent| spent - self.carried);
        }
        // This also ends a loop that has no label.
        match self.label.map(|label| (label, self.program.cost(label)[1])) {
            Some((label, cost)) if self.spent[0] > cost => {
                Err(world.fail(format!("{label} costs {cost} cycles, but takes more")))
            }
            None if self.spent[0] > MAX_ROUTINE_CYCLES => {
                Err(world.fail("the routine does not end"))
            }
            _ => Ok(()),
        }
    }
}

/// The least and the greatest value that a small number may have.
fn extremes(world: &mut World, number: &[Wire]) -> [u64; 2] {
    if let Some(number) = as_number(number) {
        return [number; 2];
    }
    let mut is_possible = |&value: &u64| {
        let is_it = world.circuit().equal(number, &constant(value, number.len()));
        world.solver.find(is_it, BRIEF) != Answer::Impossible
    };
    let values = 0..1 << number.len();
    [values.clone().find(&mut is_possible), values.rev().find(is_possible)]
        .map(|it| it.unwrap_or(0))
}
