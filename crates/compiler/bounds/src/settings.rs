//! What the program's writes make of each interrupt: its priority, and the period of its timer.

use std::ops::RangeInclusive;

use lockstep_diagnostics::Span;
use lockstep_mcs51::controller::{Pattern, Source, Timer};
use lockstep_source::{FuncId, Handler};
use rustc_hash::FxHashMap;

use crate::execute::Analyser;
use crate::gates::{GLOBAL, GateSet, Switches};
use crate::masking::Masking;
use crate::registers::{Bits, Effect, Registers};

const TCON: u8 = 0x88;
const TMOD: u8 = 0x89;
const T2CON: u8 = 0xc8;
const T2MOD: u8 = 0xc9;
const RCAP2: [u8; 2] = [0xca, 0xcb];
const CLOCKS_PER_COUNT: u32 = 12;

/// How a handler's interrupt is set up, whenever it is enabled.
#[derive(Clone, Debug)]
pub struct Interrupt {
    pub handler: Handler,
    /// If not, the handler never runs.
    pub may_be_enabled: bool,
    /// The priorities that it may have. None if they are unknown.
    pub levels: Option<RangeInclusive<u8>>,
    pub may_be_unmaskable: bool,
    /// The fewest clocks between two overflows of its timer.
    pub timer_clocks: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct TimerRegisters {
    pub run: Pattern,
    pub overflow: Pattern,
    /// The low and the high byte.
    count: [u8; 2],
}

#[derive(Default)]
pub struct Settings {
    /// What assembly that no call leads to may write.
    pub by_start_up: Registers,
    /// What may be written while `main` runs: by a handler, or by any assembly.
    pub by_other_threads: Registers,
    /// What each thread writes.
    pub written: FxHashMap<FuncId, Registers>,
    /// What each handler leaves.
    pub at_return: Vec<(FuncId, Registers)>,
    /// For each gate, what `main` has in the registers once that has been open.
    once_open: FxHashMap<usize, Registers>,
    /// Likewise, once its timer has also run.
    once_live: FxHashMap<usize, Registers>,
    /// The gates whose timers' counts are then set by other code than their own handlers.
    pub disturbed: GateSet,
    /// The gates whose own switches may be turned on after they have been open.
    pub enabled_again: GateSet,
    /// The bits that some write is sure to set.
    pub set_outright: Registers,
    /// Where a handler writes the low byte of its timer's count.
    low_counts: FxHashMap<usize, Span>,
    /// Some code has not been followed.
    pub is_incomplete: bool,
}

impl TimerRegisters {
    pub fn of(number: u8) -> Self {
        let (control, run, overflow, count) = match number {
            0 => (TCON, 4, 5, [0x8a, 0x8c]),
            1 => (TCON, 6, 7, [0x8b, 0x8d]),
            _ => (T2CON, 2, 7, [0xcc, 0xcd]),
        };
        Self { run: Pattern::bit(control, run), overflow: Pattern::bit(control, overflow), count }
    }

    /// Whether writing these bits may bring a request forward.
    pub fn is_disturbed_by(self, register: u8, bits: Bits) -> bool {
        self.count.contains(&register) || self.is_requested_by(register, bits)
    }

    fn is_requested_by(self, register: u8, bits: Bits) -> bool {
        register == self.overflow.register && bits.may_match(self.overflow)
    }
}

impl Analyser<'_> {
    /// `masking` is from before the write.
    pub(crate) fn note_write(
        &mut self,
        masking: &Masking,
        register: u8,
        effect: Effect,
        span: Span,
    ) {
        if !self.is_recording() {
            return;
        }
        let position = self.gates.watched.position(register);
        let written = &mut self.settings.written.entry(self.root).or_default().0[position];
        *written = written.or(effect.bits);
        self.settings.set_outright.0[position].ones |= effect.bits.ones & !effect.bits.zeros;
        for (position, gate) in self.gates.all.iter().enumerate() {
            let is_live = (masking.opened & masking.started) >> position & 1 != 0;
            let disturbs = gate.timer.is_some_and(|timer| {
                let is_foreign = is_live && gate.handler != Some(self.root);
                // Between two such writes, the count may carry into its high byte.
                let is_second = gate.handler == Some(self.root)
                    && register == timer.count[0]
                    && *self.settings.low_counts.entry(position).or_insert(span) != span;
                is_second
                    || timer.is_requested_by(register, effect.bits)
                    || (is_foreign && timer.is_disturbed_by(register, effect.bits))
            });
            self.settings.disturbed |= GateSet::from(disturbs) << position;
        }
    }

    /// These switches may be turned on.
    pub(crate) fn note_enabling(&mut self, masking: &Masking, on: Switches) {
        let own = on & !self.gates.global();
        for (position, gate) in self.gates.all.iter().enumerate() {
            let is_again = gate.switches & own != 0 && masking.opened >> position & 1 != 0;
            self.settings.enabled_again |=
                GateSet::from(is_again && self.is_recording()) << position;
        }
    }

    pub(crate) fn note_settings(&mut self, masking: &Masking) {
        if !self.is_recording() || self.root != self.input.program.entry {
            return;
        }
        let Settings { once_open, once_live, .. } = &mut self.settings;
        for gate in (0..self.gates.all.len()).filter(|gate| masking.opened >> gate & 1 != 0) {
            once_open.entry(gate).or_default().join(&masking.registers);
            if masking.started >> gate & 1 != 0 {
                once_live.entry(gate).or_default().join(&masking.registers);
            }
        }
    }

    /// From here on, what the threads so far have written may turn up at any time. But they run only
    /// while all interrupts are on, and a switch that they turn off is a stretch of their own.
    pub(crate) fn share_settings(&mut self) {
        let gates = self.gates;
        let shared = &mut self.settings.by_other_threads;
        for (&root, written) in &self.settings.written {
            shared.join(written);
            // Assembly may call a callback, or start a task, before `main` enables anything.
            if self.input.program.handler(root).is_none() {
                self.settings.by_start_up.join(written);
            }
        }
        if self.settings.is_incomplete {
            *shared = Registers::ANY;
        }
        for (position, bit) in gates.switches.iter().enumerate() {
            let bits = &mut shared.0[gates.watched.position(bit.register)];
            bits.zeros &= !bit.mask;
            if gates.global() >> position & 1 != 0 {
                bits.ones &= !bit.mask;
            }
        }
    }

    pub(crate) fn interrupt(&self, handler: Handler) -> Interrupt {
        let gate = self.gates.of_handler(handler.function);
        let seen = self.settings.once_open.get(&gate);
        let registers = seen.filter(|_| !self.settings.is_incomplete).unwrap_or(&Registers::ANY);
        let bits = |pattern: Pattern| self.gates.watched.bits(registers, pattern.register);
        let source = self.input.controller.source(handler.vector);
        let may_be_unmaskable =
            source.and_then(|it| it.unmaskable).is_some_and(|it| bits(it).may_match(it));
        let priority = source.and_then(|it| it.priority.as_ref()).filter(|_| !may_be_unmaskable);
        let levels = priority.map(|priority| {
            let level = |is_set: &dyn Fn(Pattern) -> bool| {
                priority.iter().rev().fold(0, |level, &bit| 2 * level + u8::from(is_set(bit)))
            };
            level(&|bit| !bits(bit).may_differ(bit))..=level(&|bit| bits(bit).may_match(bit))
        });
        let is_unmaskable = source.is_some_and(|it| it.unmaskable.is_some());
        Interrupt {
            handler,
            may_be_enabled: seen.is_some()
                || !self.input.program.linking.tasks.is_empty()
                || self.settings.is_incomplete
                || is_unmaskable,
            levels,
            may_be_unmaskable,
            timer_clocks: source.filter(|_| gate != GLOBAL).and_then(|it| self.period(gate, it)),
        }
    }

    /// The vectors that have no handler, though the program may enable them.
    pub(crate) fn unhandled(&self) -> Vec<u8> {
        let is_known = !self.input.has_boot_loader && !self.settings.is_incomplete;
        let Some(registers) = self.settings.once_open.get(&GLOBAL).filter(|_| is_known) else {
            return Vec::new();
        };
        let is_on = |bit: Pattern| {
            let has = |registers| self.gates.watched.bits(registers, bit.register).may_match(bit);
            has(registers) && has(&self.settings.set_outright)
        };
        let has_handler =
            |vector| self.input.program.handlers.iter().any(|it| it.vector == Some(vector));
        let enabled =
            self.input.controller.sources.iter().filter(|it| it.enable.is_some_and(is_on));
        enabled.map(|source| source.vector).filter(|&vector| !has_handler(vector)).collect()
    }

    /// In clocks.
    fn period(&self, gate: usize, source: &Source) -> Option<u64> {
        let Settings { once_live, disturbed, is_incomplete, .. } = &self.settings;
        let live = once_live.get(&gate).filter(|_| disturbed >> gate & 1 == 0 && !is_incomplete)?;
        let timer = source.timer.as_ref()?;
        let counts = match timer.number {
            2 => self.counts_of_timer_2(gate, live)?,
            _ => self.counts_of_timer(gate, timer, live)?,
        };
        let mut quickest = u32::MAX;
        for &(when, clocks) in &timer.clocks {
            let bits = self.gates.watched.bits(live, when.register);
            if bits.may_match(when) {
                quickest = quickest.min(clocks);
            }
            if !bits.may_differ(when) {
                return Some(counts * u64::from(quickest));
            }
        }
        Some(counts * u64::from(quickest.min(CLOCKS_PER_COUNT)))
    }

    /// The value that a gate's own handler writes to a register, or else 0.
    fn reloaded(&self, gate: usize, register: u8) -> Option<u64> {
        let written = self.gates.all[gate].handler.and_then(|id| self.settings.written.get(&id));
        let bits = written.map_or(Bits::default(), |it| self.gates.watched.bits(it, register));
        if bits == Bits::default() { Some(0) } else { bits.as_const().map(u64::from) }
    }

    fn counts_of_timer(&self, gate: usize, timer: &Timer, live: &Registers) -> Option<u64> {
        let bits = |register| self.gates.watched.bits(live, register);
        let [low, high] = TimerRegisters::of(timer.number).count;
        // In mode 3, timer 0 has the flag of timer 1 too.
        if bits(TMOD).may_match(Pattern { register: TMOD, mask: 3, value: 3 }) {
            return None;
        }
        // The third bit makes it count the edges of a pin.
        let Bits { zeros, ones } = bits(TMOD).only(7 << (4 * timer.number));
        let mode = (zeros & ones == 0).then_some(ones >> (4 * timer.number))?;
        let held = |register| bits(register).as_const().map(u64::from);
        let written = || Some([self.reloaded(gate, low)?, self.reloaded(gate, high)?]);
        Some(match mode {
            0 if timer.reloads_in_mode_0 => 0x10000 - (held(high)? << 8 | held(low)?),
            0 => written().map(|[low, high]| 0x2000 - (high << 5 | low & 0x1f))?,
            1 => written().map(|[low, high]| 0x10000 - (high << 8 | low))?,
            2 => 0x100 - held(high)?.max(self.reloaded(gate, low)?),
            _ => return None,
        })
    }

    /// It must reload by itself, and its handler must clear the flag, which the hardware leaves set.
    fn counts_of_timer_2(&self, gate: usize, live: &Registers) -> Option<u64> {
        let watched = &self.gates.watched;
        let TimerRegisters { run, overflow, count } = TimerRegisters::of(2);
        let counts_up = watched.bits(live, T2MOD).ones & 1 == 0;
        let is_plain = counts_up && watched.bits(live, T2CON).ones & !run.mask == 0;
        let handler = self.gates.all[gate].handler?;
        let (_, left) = self.settings.at_return.iter().find(|(id, _)| *id == handler)?;
        let is_cleared = !watched.bits(left, T2CON).may_match(overflow);
        let is_left_alone = count.iter().all(|&it| self.reloaded(gate, it) == Some(0));
        let [low, high] = RCAP2.map(|register| watched.bits(live, register).as_const());
        let reload = u64::from(u16::from_le_bytes([low?, high?]));
        (is_plain && is_cleared && is_left_alone).then_some(0x10000 - reload)
    }
}
