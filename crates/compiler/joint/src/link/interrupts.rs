//! The vectors, and the code around each handler that saves what it changes.
//!
//! What it changes is read from the finished instructions, its callees' and its assembly's included.
//! A register bank of its own needs no saving, unless it can interrupt another user of that bank.
//! A handler that can interrupt itself saves its slots and its frames too, and one that shares code
//! saves those of `main`'s slots that it changes.
//!
//! Labels: a handler's first stands at its vector, so that it pays for the jump and the saves.

use std::collections::BTreeSet;

use lockstep_assembly::{BankSwitch, Code};
use lockstep_diagnostics::Diagnostic;
use lockstep_mcs51::Mnemonic::{Mov, Pop, Push, Reti};
use lockstep_mcs51::{Byte, Instruction, Item, ItemKind, Operand, sfr};
use lockstep_mid::Context;
use lockstep_mid::memory::{BANK_BYTES, Spot, size_of};
use lockstep_source::{FuncId, Handler, Role, Sharing, Space, Symbol};

use super::items::Items;
use super::nesting::Nesting;
use super::runtime::instruction;
use super::{LinkError, Watch, anchor_of};
use crate::syntax::UnitId;

const RETI: u8 = 0x32;
const BANKS: u8 = 4;
/// Where PSW holds the number of the register bank.
const BANK_SHIFT: u8 = 3;

/// How far an interrupt's code lies after that of reset.
pub fn vector_offset(vector: u8) -> u32 {
    8 * u32::from(vector) + 3
}

/// What some code changes.
#[derive(Default)]
struct Changes {
    /// Direct addresses, with R0 to R7 as in bank 0.
    written: BTreeSet<u8>,
    flags: bool,
    uses_registers: bool,
}

impl Items<'_> {
    /// One that has no handler only returns, unless something else wants its byte.
    pub(super) fn vectors(&mut self) -> Result<(), LinkError> {
        let source = self.context.source;
        let Some(last) = source.handlers.last().and_then(|it| it.vector) else { return Ok(()) };
        for vector in 0..=last {
            self.vectors_end = u32::from(self.ram.sizes.code_start) + vector_offset(vector);
            if let Some(handler) = source.handlers.iter().find(|it| it.vector == Some(vector)) {
                self.vector(handler)?;
            } else {
                self.push(ItemKind::piece(lockstep_mcs51::Spot::Filler(self.vectors_end)));
                self.push(ItemKind::Data(vec![Byte::Literal(RETI)]));
            }
        }
        Ok(())
    }

    fn vector(&mut self, handler: &Handler) -> Result<(), LinkError> {
        let function = &self.context.source.functions[handler.function];
        let id = self.encoder.symbols.unit(handler.function);
        self.origin = self.program.units[id].header.origin;
        let anchor = self.encoder.symbols.new_anchor();
        self.push(ItemKind::piece(lockstep_mcs51::Spot::At(self.vectors_end)));
        self.push(ItemKind::Handler { anchor, name: function.name.clone() });
        self.first_label(id)?;
        if function.role != Role::Ordinary {
            return self.standalone_assembly(id);
        }
        self.push(ItemKind::Jump { target: anchor_of(id), labels: Vec::new() });
        Ok(())
    }

    /// Gives each compiled handler its prologue and its epilogue.
    pub(super) fn save_registers(&mut self, nesting: &Nesting) -> Result<(), LinkError> {
        let handlers = &self.context.source.handlers;
        let mut everything = Changes::default();
        for item in &self.items {
            everything.add(&item.kind);
        }
        let bank_may_differ =
            handlers.iter().any(|it| it.bank != 0) || everything.written.contains(&sfr::PSW);
        let mut plans = Vec::new();
        for handler in handlers {
            let id = self.encoder.symbols.unit(handler.function);
            let is_reentered = nesting.reentered.contains_key(&handler.function);
            let frames = is_reentered.then(|| self.static_frames(handler));
            if handler.shares_code() {
                self.check_sharing(handler)?;
            }
            let frames = match frames {
                Some(Err(_)) if nesting.repeats_priorities => {
                    self.unsaved.push(handler.function);
                    Vec::new()
                }
                frames => frames.transpose()?.unwrap_or_default(),
            };
            if self.epilogues[id].is_some() {
                let saves_bank = is_reentered || self.shares_bank(handler, nesting);
                let changes = self.changes(id);
                let (mut saved, switch) = changes.saves(handler.bank, saves_bank, bank_may_differ);
                let taken = self.program.units[id].header.taken_registers;
                saved.retain(|&byte| byte / 8 != handler.bank || taken >> (byte % 8) & 1 == 0);
                saved.extend(&frames);
                self.saved_frames.insert(handler.function, frames);
                if handler.shares_code() {
                    let bytes = self.ram.direct_bytes(handler.function);
                    saved.extend(bytes.filter(|byte| changes.written.contains(byte)));
                }
                plans.push((id, (saved, switch)));
            }
        }
        // From the last, so that the positions of the others hold.
        plans.sort_by_key(|&(id, _)| std::cmp::Reverse(self.extents[id].start));
        for (id, (saved, switch)) in plans {
            self.surround(id, &saved, switch);
        }
        Ok(())
    }

    /// Refuses a handler that shares code if it would overwrite RAM that its prologue does not save.
    fn check_sharing(&self, handler: &Handler) -> Result<(), LinkError> {
        let Context { source, placement, facts, .. } = self.context;
        let is_common = |&(object, owner): &(Symbol, FuncId)| {
            owner == handler.function
                && matches!(object, Symbol::Local(id, _) if source.is_in_main_thread(id))
                && !matches!(placement.spots[&object], Spot::Frame(_))
        };
        if self.ram.spill_area.is_empty() && !facts.handler_locals.iter().any(is_common) {
            return Ok(());
        }
        let function = &source.functions[handler.function];
        let message =
            format!("`{}` shares code with `main`, and cannot save its RAM", function.name);
        Err(LinkError::Assembly(Diagnostic::error("unsupported", message).at(function.span)))
    }

    /// Refuses the items from `start` on if they overwrite a register that is an object.
    pub(super) fn refuse_taken_registers(&self, start: usize) -> Result<(), LinkError> {
        let thread = self.program.units[self.current].header.thread;
        if self.encoder.ram.bank == 0 {
            return Ok(());
        }
        let taken = self.context.source.registers_with_objects(thread);
        let overwritten = |item: &Item| match &item.kind {
            ItemKind::Instruction(it) => it.writes().find(|&byte| byte < 8),
            ItemKind::Call(callee) => self.generics.values().any(|it| it == callee).then_some(0),
            _ => None,
        };
        let mut overwritten = self.items[start..].iter().filter_map(overwritten);
        let Some(number) = overwritten.find(|number| taken >> number & 1 != 0) else {
            return Ok(());
        };
        let message =
            format!("this needs R{number}, where its handler's register bank has an object");
        let error = Diagnostic::error("address", message).at(self.origin.span);
        Err(LinkError::Assembly(error.note("move the object, or give the handler another bank")))
    }

    /// Whether the code that a handler interrupts may have values in its bank.
    fn shares_bank(&self, handler: &Handler, nesting: &Nesting) -> bool {
        let source = self.context.source;
        let mut others = source.handlers.iter().filter(|it| it.function != handler.function);
        let interrupts_sharer = nesting.preempting.contains(&handler.function)
            && others.any(|other| other.bank == handler.bank);
        let leads_there = |it: &BankSwitch| {
            (0..BANKS).any(|from| from != handler.bank && it.applied_to(from) == handler.bank)
        };
        let is_selected = self.program.assemblies.values().any(|block| {
            source.functions[block.function].thread != handler.function
                && Code::of(&block.assembly).bank_switches.iter().any(leads_there)
        });
        handler.bank == 0 || interrupts_sharer || is_selected
    }

    /// The direct bytes in which a handler and its callees keep their locals. It is an error if they
    /// keep any where a prologue cannot save them.
    fn static_frames(&self, handler: &Handler) -> Result<Vec<u8>, LinkError> {
        let source = self.context.source;
        let function = &source.functions[handler.function];
        let ram = &self.ram.threads[&handler.function];
        let reached = self.context.calls.reached(handler.function, |_| true);
        // One that shares code saves its slots in any case.
        let mut bytes =
            BTreeSet::from_iter(ram.slots.iter().copied().filter(|_| !handler.shares_code()));
        let mut can_save = handler.sharing != Sharing::CodeAndArrays
            && reached.iter().all(|id| !self.context.calls.recursive.contains(id));
        let locals = self.context.facts.handler_locals.iter();
        for &(object, _) in locals.filter(|&&(_, owner)| owner == handler.function) {
            match self.context.placement.spots[&object] {
                Spot::At(Space::Data, start) => {
                    bytes.extend(
                        (0..size_of(source, object)).map(|it| (start as u8).wrapping_add(it as u8)),
                    );
                }
                _ => can_save = false,
            }
        }
        if can_save && (function.role == Role::Ordinary || bytes.is_empty()) {
            return Ok(Vec::from_iter(bytes));
        }
        let message =
            format!("`{}` can interrupt itself, and its locals cannot be saved", function.name);
        let error = Diagnostic::error("unsupported", message)
            .at(function.span)
            .note("a handler may raise its priority while it is active; set priorities outside the handlers");
        Err(LinkError::Assembly(error))
    }

    fn changes(&self, handler: UnitId) -> Changes {
        let units = self.program.reachable(&[handler]);
        let mut changes = Changes::default();
        for item in units.into_iter().flat_map(|id| &self.items[self.extents[id].clone()]) {
            changes.add(&item.kind);
            if let ItemKind::Call(callee) = &item.kind
                && self.generics.values().any(|generic| generic == callee)
            {
                changes.written.extend([0, sfr::ACC]);
                changes.uses_registers = true;
            }
        }
        changes
    }

    fn surround(&mut self, id: UnitId, saved: &[u8], bank: Option<u8>) {
        let extent = self.extents[id].clone();
        let epilogue = self.epilogues[id].expect("it has one");
        let is_return =
            |kind: &ItemKind| matches!(kind, ItemKind::Jump { target, .. } if *target == epilogue);
        if saved.is_empty() {
            let returns = self.items[extent].iter_mut().filter(|item| is_return(&item.kind));
            return returns.for_each(|item| item.kind = instruction(Reti, &[]));
        }
        let on_stack = |mnemonic| move |&at: &u8| instruction(mnemonic, &[Operand::Direct(at)]);
        let switch = bank.map(|bank| {
            instruction(Mov, &[Operand::Direct(sfr::PSW), Operand::imm8(bank << BANK_SHIFT)])
        });
        let before = saved.iter().map(on_stack(Push)).chain(switch).collect();
        let mut after = vec![ItemKind::Anchor(epilogue)];
        after.extend(saved.iter().rev().map(on_stack(Pop)).chain([instruction(Reti, &[])]));

        let last = extent.end - usize::from(is_return(&self.items[extent.end - 1].kind));
        self.origin = self.program.units[id].header.origin;
        // Without a vector, the handler has its first label here.
        let is_label = matches!(self.items[extent.start].kind, ItemKind::Function { .. });
        let first = extent.start + 1 + usize::from(is_label);
        for (place, kinds) in [(last..extent.end, after), (first..first, before)] {
            let items: Vec<_> =
                kinds.into_iter().map(|it| self.item(it, Watch::default())).collect();
            self.items.splice(place, items);
        }
    }
}

impl Changes {
    fn add(&mut self, item: &ItemKind) {
        match item {
            ItemKind::Instruction(instruction) => self.instruction(instruction),
            ItemKind::Branch { condition, .. } => self.instruction(&condition.branch_to(0)),
            // A trampoline may use the flags too.
            ItemKind::CallFar { .. } => {
                self.written.insert(sfr::ACC);
                self.flags = true;
            }
            ItemKind::CallIndirect { .. } | ItemKind::JumpIndirect { .. } => {
                self.written.insert(sfr::ACC);
            }
            ItemKind::Outside(_)
            | ItemKind::OutsideAt(..)
            | ItemKind::ComputedJump { .. }
            | ItemKind::Undecoded { .. } => {
                self.written.extend((0..BANK_BYTES as u8).chain(CORE));
                self.flags = true;
                self.uses_registers = true;
            }
            _ => {}
        }
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let is_register = |it: &Operand| matches!(it, Operand::R(_) | Operand::AtR(_));
        self.written.extend(instruction.writes());
        self.flags |= instruction.changes_flags();
        self.uses_registers |= instruction.operands.iter().any(is_register);
    }

    /// The direct addresses to push, and the bank to switch to.
    fn saves(&self, bank: u8, saves_bank: bool, bank_may_differ: bool) -> (Vec<u8>, Option<u8>) {
        let switch = (self.uses_registers && bank_may_differ).then_some(bank);
        let is_written = |address: &u8| self.written.contains(address);
        let address = |number: u8| bank * BANK_BYTES as u8 + number;
        let registers = (0..BANK_BYTES as u8)
            .filter(|&it| saves_bank && [it, address(it)].iter().any(is_written));
        let mut saved =
            Vec::from_iter(registers.map(address).chain(CORE.into_iter().filter(is_written)));
        saved.extend((self.flags || switch.is_some()).then_some(sfr::PSW));
        (saved, switch)
    }
}

/// The special function registers that compiled code keeps values in.
const CORE: [u8; 4] = [sfr::ACC, sfr::B, sfr::DPL, sfr::DPH];
