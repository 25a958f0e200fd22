//! Follows the writes to the registers that govern interrupts. A stretch starts where code may turn
//! a switch off, and ends where it is sure to turn it on, which includes restoring what it has saved.

use std::num::NonZeroU16;
use std::rc::Rc;

use lockstep_diagnostics::Span;
use lockstep_mcs51::CostLabel;
use lockstep_mcs51::controller::Pattern;
use lockstep_mcs51::holds::{Gaps, LONGEST_GAP};
use lockstep_source::update::Update;
use lockstep_source::{BinaryOp, Expr, ExprKind, FuncId, LabelId, Place, UnaryOp};

use crate::code::Code;
use crate::cost::{Cause, Time};
use crate::execute::Analyser;
use crate::findings::{Ending, StretchKey};
use crate::gates::{GLOBAL, Switches};
use crate::input::Wait;
use crate::masking::{Masking, Prepaid, Stretch};
use crate::registers::{Bits, Effect, Field, PCON, Registers};
use crate::state::State;

/// The bits of PCON that stop the processor.
pub const SLEEP_BITS: u8 = 0x03;

/// What a value that was read from a register of switches says of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Saved {
    /// If it is a single bit, the value is 0 or else not.
    pub field: Field,
    pub bits: Bits,
    /// The switches that were off, or that may have been keeping a gate shut.
    pub held: Switches,
    /// The gate and the start of the longest such stretch.
    pub longest: Option<(usize, Span)>,
}

/// A write to a register, and what it does to the switches there.
#[derive(Clone, Copy)]
pub struct Write {
    pub register: u8,
    pub effect: Effect,
    /// Those that it may turn off, and those that it is sure to turn on.
    pub off: Switches,
    pub on: Switches,
    /// What it puts back, if the register has held that before.
    pub restores: Option<Saved>,
    pub span: Span,
}

impl Analyser<'_> {
    pub(crate) fn masking_at_reset(&mut self) -> Masking {
        let gates = self.gates;
        let mut registers = Registers::default();
        for (position, &address) in gates.watched.addresses().iter().enumerate() {
            // A boot loader is taken to start the program with interrupts off, and no more.
            let global = gates.switches[..gates.global().count_ones() as usize].iter();
            let off: u8 = global.filter(|bit| bit.register == address).map(|bit| bit.mask).sum();
            let left = if self.input.has_boot_loader { !off } else { 0 };
            let ones = left | self.settings.by_start_up.0[position].ones;
            registers.0[position] = Bits { zeros: 0xff, ones };
        }
        let mut masking =
            Masking { registers: registers.into(), gap: LONGEST_GAP, ..Masking::default() };
        for (position, gate) in gates.all.iter().enumerate().filter(|(_, it)| it.timer.is_none()) {
            if gate.handler.is_some_and(|id| self.input.period_of(id).is_some()) {
                masking.add(self.new_stretch(&masking, position, None, gate.switches));
            }
        }
        self.settle(&mut masking);
        masking
    }

    /// In a handler, and in any other code that may run at any time.
    pub(crate) fn masking_at_any_time(&self) -> Masking {
        let gates = self.gates;
        let mut registers = Registers::ANY;
        for bit in &gates.switches[..gates.global().count_ones() as usize] {
            let on = Effect::writing(Bits::exactly(bit.value)).only(bit.mask);
            let bits = &mut registers.0[gates.watched.position(bit.register)];
            *bits = on.after(*bits);
        }
        let open = gates.open(&registers);
        let is_open = gates.admit_any(open);
        let (opened, started, gap) = (open, open, LONGEST_GAP);
        Masking {
            registers: registers.into(),
            open,
            is_open,
            opened,
            started,
            gap,
            ..Masking::default()
        }
    }

    pub(crate) fn cross_label(&mut self, state: &mut State, label: LabelId) {
        let cycles = self.input.cycles[label];
        let Gaps { leading, trailing } = self.input.holds.gaps[CostLabel::from_u32(label.as_u32())];
        state.masking.label = Prepaid { cycles, trailing };
        self.paths.cross(&mut state.time, label, self.input);
        if state.masking.is_open {
            state.time.open = state.time.open.saturating_add(cycles.into());
        }
        if !state.masking.stretches.is_empty() || state.masking.gap < LONGEST_GAP {
            self.advance(&mut state.masking, leading);
            state.masking.pass(Time::exactly(cycles.into()));
        }
    }

    /// The current label has run out, and then so many `more` instructions that let interrupts in.
    pub(crate) fn advance(&mut self, masking: &mut Masking, more: u8) {
        let instructions = std::mem::take(&mut masking.trailing) + more;
        for stretch in masking.advance(instructions) {
            self.note_stretch(stretch, Ending::Enabled);
        }
    }

    /// The value of `expr` goes to a watched register.
    pub(crate) fn write_field(
        &mut self,
        code: &Code,
        state: &mut State,
        (place, field): (&Place, Field),
        expr: &Expr,
        span: Span,
    ) -> Option<()> {
        let saved = self.value(code, state, expr)?.saved.map(|number| self.saved(number));
        let write = match saved.filter(|saved| saved.field == field) {
            Some(saved) => self.restoring(saved, span),
            None if let Some(saved) = self.set_again(code, state, field, expr) => {
                self.restoring(saved, span)
            }
            None => {
                let mut effect = self.effect(code, state, field, expr)?;
                // A flag that is read and then written back may make a request that has been served.
                let update = Update::of(&self.input.program.types, place, expr);
                if field.mask == 0xff && !update.is_some_and(Update::is_bitwise) {
                    effect.bits.ones |=
                        effect.kept & self.gates.flags(field.register, state.masking.started);
                }
                self.writing(field.register, effect, span)
            }
        };
        if field.register == PCON && write.effect.bits.ones & SLEEP_BITS != 0 {
            let sleep = self.wait_at(code.id, span, &state.masking);
            state.time = self.paths.then(state.time, sleep);
            state.masking.pass(sleep);
        }
        self.write_register(state, write);
        Some(())
    }

    /// The saved bit of `IE |= saved`, after `saved = IE & 0x80`.
    fn set_again(
        &mut self,
        code: &Code,
        state: &State,
        field: Field,
        expr: &Expr,
    ) -> Option<Saved> {
        let (left, right) = match &expr.kind {
            ExprKind::Cast(inner) => return self.set_again(code, state, field, inner),
            ExprKind::Binary(BinaryOp::Or, left, right) => (left, right),
            _ => return None,
        };
        let values = [self.value(code, state, left)?, self.value(code, state, right)?];
        let mut saves = values.map(|it| Some((self.saved(it.saved?), it.low + it.extent)));
        saves.sort_by_key(|it| it.map(|(saved, _)| saved.field.mask));
        let [(bit, greatest), (whole, _)] = [saves[0]?, saves[1]?];
        let is_own = whole.field == field && bit.field.register == field.register;
        let is_in_place = greatest == u64::from(bit.field.mask);
        (is_own && is_in_place && whole.bits.ones & bit.field.mask == 0).then_some(bit)
    }

    fn effect(&mut self, code: &Code, state: &State, field: Field, expr: &Expr) -> Option<Effect> {
        if field.mask != 0xff {
            let value = self.value(code, state, expr)?;
            let all_if = |holds: bool| if holds { 0xff } else { 0 };
            let (zeros, ones) = (all_if(value.contains(0)), all_if(value.as_const() != Some(0)));
            return Some(Effect::writing(Bits { zeros, ones }).only(field.mask));
        }
        let watched = &self.gates.watched;
        let reads_field = |side: &Expr| {
            let mut found = false;
            side.walk(&mut |it| {
                found |= matches!(&it.kind, ExprKind::Read(it) if watched.field(it) == Some(field));
            });
            found
        };
        Some(match &expr.kind {
            ExprKind::Read(place) if watched.field(place) == Some(field) => Effect::NONE,
            ExprKind::Cast(inner) if reads_field(inner) => {
                self.effect(code, state, field, inner)?
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), left, right) => {
                let (own, other) = if reads_field(right) { (right, left) } else { (left, right) };
                let operand = self.effect(code, state, field, other)?.after(Bits::ANY);
                self.effect(code, state, field, own)?.combined(*op, operand)
            }
            ExprKind::Unary(UnaryOp::Complement, inner) => {
                let Bits { zeros, ones } = self.effect(code, state, field, inner)?.after(Bits::ANY);
                Effect::writing(Bits { zeros: ones, ones: zeros })
            }
            _ => Effect::writing(Bits::of(self.value(code, state, expr)?)),
        })
    }

    pub(crate) fn writing(&self, register: u8, effect: Effect, span: Span) -> Write {
        let is_sure = |bit: Pattern| !effect.after(Bits::ANY).may_differ(bit);
        let off = self.gates.select(register, |bit| effect.bits.may_differ(bit));
        let on = self.gates.select(register, is_sure);
        Write { register, effect, off, on, restores: None, span }
    }

    pub(crate) fn restoring(&self, saved: Saved, span: Span) -> Write {
        let Saved { field, bits, held, .. } = saved;
        let switches = self.gates.select(field.register, |bit| bit.mask & field.mask != 0);
        let effect = Effect::writing(bits).only(field.mask);
        let (off, on) = (switches & held, switches & !held);
        Write { register: field.register, effect, off, on, restores: Some(saved), span }
    }

    /// What a read of a watched register remembers, if that has switches.
    pub(crate) fn save(&mut self, masking: &Masking, field: Field) -> Option<NonZeroU16> {
        let switches = self.gates.select(field.register, |bit| bit.mask & field.mask != 0);
        let holding = || {
            masking.stretches.iter().filter(|it| it.start.is_some() && it.holders & switches != 0)
        };
        let off = switches & !self.gates.such_that(&masking.registers, Bits::may_match);
        let held = holding().fold(off, |held, it| held | it.holders) & switches;
        let longest = holding().max_by_key(|it| (it.gate == GLOBAL, it.time.rank()));
        let longest = longest.and_then(|it| Some((it.gate, it.start?)));
        let bits = self.gates.watched.bits(&masking.registers, field.register).only(field.mask);
        self.number_saved(Saved { field, bits, held, longest }).filter(|_| switches != 0)
    }

    pub(crate) fn number_saved(&mut self, saved: Saved) -> Option<NonZeroU16> {
        let position = self.saves.iter().position(|it| *it == saved).unwrap_or_else(|| {
            self.saves.push(saved);
            self.saves.len() - 1
        });
        NonZeroU16::new(u16::try_from(position + 1).ok()?)
    }

    pub(crate) fn saved(&self, number: NonZeroU16) -> Saved {
        self.saves[usize::from(number.get()) - 1]
    }

    /// A branch has found a saved switch to be off, as in `if (was_on) EA = 1;`. If it was not holding
    /// a stretch, no interrupt has been kept out since.
    pub(crate) fn find_saved_off(&mut self, masking: &mut Masking, number: NonZeroU16) {
        let Saved { field, held, .. } = self.saved(number);
        let free = self.gates.select(field.register, |bit| bit.mask == field.mask) & !held;
        masking.stretches.retain_mut(|it| {
            let was_held = it.holders != 0;
            it.holders &= if it.start.is_some() { !free } else { !0 };
            it.holders != 0 || !was_held
        });
    }

    pub(crate) fn write_register(&mut self, state: &mut State, write: Write) {
        let Write { register, mut effect, off, on, restores, span } = write;
        let gates = self.gates;
        if gates.watched.ambiguous.contains(&register) {
            effect.kept = 0xff;
        }
        if restores.is_none() {
            self.note_write(&state.masking, register, effect, span);
        }
        let masking = &mut state.masking;
        let may_be_off = gates.such_that(&masking.registers, Bits::may_differ);
        let may_be_on = gates.select(register, |bit| effect.bits.may_match(bit));
        // Where a stretch may end, it counts as one that does, whatever becomes of it later.
        let ending = if restores.is_some() { on } else { may_be_on };
        for &stretch in masking.stretches.iter().filter(|it| it.holders & ending != 0) {
            self.note_stretch(stretch, Ending::Enabled);
        }
        self.note_enabling(masking, if restores.is_some() { 0 } else { may_be_on });
        let may_open = may_be_on & may_be_off != 0;
        if off != 0 && !self.wanted.races {
            self.shut(masking, off, span);
        }
        let is_sure = gates.select(register, |bit| !effect.after(Bits::ANY).may_differ(bit));
        let heir = restores.and_then(|saved| masking.hand_over(saved.longest?));
        for stretch in masking.stretches.iter_mut().filter(|it| it.holders != 0) {
            stretch.holders &= !match stretch.start {
                None => is_sure,
                Some(start) if heir.is_some_and(|it| it.0 == stretch.gate && it.1 != start) => {
                    on | off
                }
                Some(_) => on,
            };
            if stretch.holders == 0 && stretch.start.is_some() {
                (masking.gap, masking.trailing) = (0, masking.label.trailing);
            }
        }
        // It may have been off when it was saved, and has been turned on since.
        let undone = gates.select(register, |bit| effect.bits.may_differ(bit)) & on & !may_be_off;
        if undone != 0 && !self.wanted.races {
            self.shut(masking, undone, span);
        }
        let bits = &mut Rc::make_mut(&mut masking.registers).0[gates.watched.position(register)];
        *bits = effect.after(*bits);
        self.settle(masking);
        if may_open && masking.is_open {
            // The label has paid in advance for what follows the write.
            state.time.open = state.time.open.saturating_add(masking.label.cycles.into());
            state.time.openings = state.time.openings.saturating_add(1);
        }
    }

    /// These switches may go off at `span`.
    fn shut(&mut self, masking: &mut Masking, off: Switches, span: Span) {
        let gates = self.gates;
        let on = gates.such_that(&masking.registers, Bits::may_match);
        for stretch in &mut masking.stretches {
            stretch.holders |= off & gates.all[stretch.gate].switches;
        }
        let (so_far, held) = masking.all_off();
        for (position, gate) in gates.all.iter().enumerate() {
            let own = gate.switches & if position == GLOBAL { !0 } else { !gates.global() };
            if own & off == 0 || own & !on != 0 || masking.opened >> position & 1 == 0 {
                continue;
            }
            let mut stretch = self.new_stretch(masking, position, Some(span), off & gate.switches);
            if position != GLOBAL {
                stretch.time = stretch.time.plus(1, so_far);
                stretch.holders |= held;
            }
            masking.add(stretch);
            if self.is_recording() {
                self.bounds.least_gap = self.bounds.least_gap.min(masking.gap.max(1));
            }
        }
    }

    fn new_stretch(
        &self,
        masking: &Masking,
        gate: usize,
        start: Option<Span>,
        holders: Switches,
    ) -> Stretch {
        let (time, depth) = (Time::exactly(masking.label.cycles.into()), self.calls.height());
        Stretch { gate, start, holders, time, is_unbroken: false, depth }
    }

    /// Draws what follows from the registers.
    fn settle(&mut self, masking: &mut Masking) {
        let gates = self.gates;
        if gates.open(&masking.registers) != 0 {
            Rc::make_mut(&mut masking.registers).join(&self.settings.by_other_threads);
        }
        masking.open = gates.open(&masking.registers);
        masking.is_open = gates.admit_any(masking.open);
        for (position, gate) in gates.all.iter().enumerate() {
            let Some(run) = gate.timer.map(|timer| timer.run) else { continue };
            let runs = gates.watched.bits(&masking.registers, run.register).may_match(run);
            if runs && masking.started >> position & 1 == 0 {
                masking.started |= 1 << position;
                let holders = gate.switches & gates.such_that(&masking.registers, Bits::may_differ);
                if !self.wanted.races {
                    masking.add(self.new_stretch(masking, position, None, holders));
                }
            }
        }
        masking.opened |= masking.open;
        self.note_settings(masking);
    }

    /// The label of a call has paid in advance for what follows it.
    pub(crate) fn return_to_label(&mut self, state: &mut State, was_open: bool) {
        let (cycles, depth) = (u64::from(state.masking.label.cycles), self.calls.height());
        for stretch in state.masking.stretches.iter_mut().filter(|it| it.depth > depth) {
            stretch.time.pass(cycles);
            stretch.depth = depth;
        }
        if state.masking.is_open && !was_open {
            state.time.open = state.time.open.saturating_add(cycles);
        }
    }

    /// Nothing says when the code that a handler or a callback returns to turns a switch on again.
    pub(crate) fn leave_handler(&mut self, id: FuncId, mut masking: Masking) {
        self.advance(&mut masking, 0);
        self.settings.at_return.push((id, *masking.registers));
        for mut stretch in masking.stretches {
            let ending = match stretch {
                Stretch { holders: 0, .. } => Ending::Enabled,
                Stretch { gate: GLOBAL, start: Some(start), .. } => {
                    stretch.time = Time::unbounded(Cause::LeftOff(start));
                    Ending::Enabled
                }
                _ => Ending::Suspended,
            };
            self.note_stretch(stretch, ending);
        }
    }

    /// The program has come to its end, or to a loop that it never leaves.
    pub(crate) fn note_final_stretches(&mut self, masking: &Masking) {
        for &stretch in &masking.stretches {
            let ending = if stretch.holders == 0 { Ending::Enabled } else { Ending::Never };
            self.note_stretch(stretch, ending);
        }
    }

    pub(crate) fn note_stretch(&mut self, stretch: Stretch, ending: Ending) {
        if self.is_recording() {
            let handler = self.gates.all[stretch.gate].handler;
            let key = StretchKey { handler, start: stretch.start, thread: self.root, ending };
            self.bounds.add_stretch(key, stretch.time);
        }
    }

    /// A handler that has been left disabled is kept out for some time, and not for good, if any code
    /// may enable it again. A stretch without a bound takes the time that the user has stated.
    pub(crate) fn settle_stretches(&mut self) {
        for (mut key, mut time) in std::mem::take(&mut self.bounds.stretches) {
            let gate = key.handler.map(|handler| self.gates.of_handler(handler));
            let is_enabled_again =
                gate.is_some_and(|it| self.settings.enabled_again >> it & 1 != 0);
            if let Some(start) = key.start.filter(|_| key.ending == Ending::Suspended) {
                key.ending = if is_enabled_again { Ending::Enabled } else { Ending::Never };
                time = Time::unbounded(Cause::LeftOff(start));
            }
            if let Some(start) = key.start.filter(|_| time.worst().is_err()) {
                match self.input.stated.waits.get(&start) {
                    Some(&Wait::AtMost(cycles)) => time = Time::exactly(cycles),
                    Some(Wait::ForEver) => key.ending = Ending::Never,
                    None => {}
                }
            }
            self.bounds.add_stretch(key, time);
        }
    }
}
