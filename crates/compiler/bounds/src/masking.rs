//! Which interrupts may come at a point of a run, and for how long the others have been kept out.

use std::rc::Rc;

use lockstep_diagnostics::Span;
use lockstep_mcs51::holds::LONGEST_GAP;

use crate::cost::Time;
use crate::gates::{GLOBAL, GateSet, Switches};
use crate::registers::Registers;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Masking {
    pub registers: Rc<Registers>,
    /// The gates that may be open, as `registers` have it.
    pub open: GateSet,
    /// Whether a handler can come through them.
    pub is_open: bool,
    /// The gates that may have been open, and those whose timers may have run.
    pub opened: GateSet,
    pub started: GateSet,
    /// The fewest instructions since a switch was turned on that ended a stretch.
    pub gap: u8,
    /// How many more the current label is sure to run.
    pub trailing: u8,
    pub label: Prepaid,
    /// Those that may be running.
    pub stretches: Vec<Stretch>,
}

/// The label that has paid for the code at a point, up to the next label.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Prepaid {
    pub cycles: u32,
    /// As [`Gaps::trailing`](lockstep_mcs51::holds::Gaps::trailing).
    pub trailing: u8,
}

/// A time in which a gate stays shut.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stretch {
    pub gate: usize,
    /// None if the gate has never been open.
    pub start: Option<Span>,
    /// The switches that may be off. With none, it ends with the next instruction that lets an
    /// interrupt in.
    pub holders: Switches,
    pub time: Time,
    /// It may have been running when the count was last restarted.
    pub is_unbroken: bool,
    /// How many calls were active when it started, or when it last paid for a caller's label.
    pub depth: usize,
}

impl Stretch {
    fn is_same(&self, other: &Self) -> bool {
        (self.gate, self.start) == (other.gate, other.start)
    }
}

impl Masking {
    pub fn pass(&mut self, time: Time) {
        for stretch in &mut self.stretches {
            stretch.time = stretch.time.plus(1, time);
        }
    }

    /// So many instructions have run that let interrupts in. Gives the stretches that this ends.
    pub fn advance(&mut self, instructions: u8) -> Vec<Stretch> {
        self.gap = LONGEST_GAP.min(self.gap + instructions);
        self.stretches.extract_if(.., |it| instructions > 0 && it.holders == 0).collect()
    }

    /// The same, with the counts started afresh.
    pub fn restarted(&self) -> Self {
        let restart = |&it| Stretch { time: Time::ZERO, is_unbroken: true, depth: 0, ..it };
        let stretches = self.stretches.iter().map(restart).collect();
        Self { stretches, label: Prepaid::default(), ..self.clone() }
    }

    /// Undoes [`Self::restarted`]: the stretches that have been running since then count from `before`.
    pub fn resume(&mut self, before: &Self) {
        for stretch in &mut self.stretches {
            let earlier = before.stretch_like(stretch).filter(|_| stretch.is_unbroken);
            let mut so_far = earlier.map_or(Time::ZERO, |it| it.time);
            if stretch.gate != GLOBAL && stretch.start.is_some() {
                so_far = so_far.join(before.all_off().0);
            }
            stretch.time = so_far.plus(1, stretch.time);
            stretch.is_unbroken = earlier.is_some_and(|it| it.is_unbroken);
            stretch.depth = stretch.depth.max(earlier.map_or(0, |it| it.depth));
        }
    }

    /// For how long all interrupts may have been off, and by which switches. A handler whose own switch
    /// goes off meanwhile has been kept out for that long already.
    pub fn all_off(&self) -> (Time, Switches) {
        let global = self.stretches.iter().filter(|it| it.gate == GLOBAL);
        global.fold((Time::ZERO, 0), |(time, held), it| (time.join(it.time), held | it.holders))
    }

    /// A switch is restored that may have been off already, in the stretch with this gate and start.
    /// Only that one then goes on, so that it does not make every section inside it look as long.
    /// None if it has ended since.
    pub fn hand_over(&mut self, (gate, start): (usize, Span)) -> Option<(usize, Span)> {
        let of_gate = self.stretches.iter().filter(|it| it.gate == gate && it.start.is_some());
        let longest = of_gate.fold(Time::ZERO, |longest, it| longest.join(it.time));
        let heir =
            self.stretches.iter_mut().find(|it| (it.gate, it.start) == (gate, Some(start)))?;
        heir.time = heir.time.join(longest);
        Some((gate, start))
    }

    pub fn stretch_like(&self, stretch: &Stretch) -> Option<&Stretch> {
        self.stretches.iter().find(|it| it.is_same(stretch))
    }

    /// Returns whether more than its count has changed.
    pub fn add(&mut self, new: Stretch) -> bool {
        let Some(known) = self.stretches.iter_mut().find(|it| it.is_same(&new)) else {
            self.stretches.push(new);
            return true;
        };
        known.time = known.time.join(new.time);
        known.is_unbroken |= new.is_unbroken;
        known.depth = known.depth.max(new.depth);
        let holders = known.holders | new.holders;
        std::mem::replace(&mut known.holders, holders) != holders
    }

    /// Returns whether more than the counts has changed.
    pub fn join(&mut self, other: &Self) -> bool {
        let summary = |it: &Self| (it.open, it.opened, it.started, it.gap, it.trailing);
        let old = summary(self);
        self.open |= other.open;
        self.is_open |= other.is_open;
        self.opened |= other.opened;
        self.started |= other.started;
        self.gap = self.gap.min(other.gap);
        self.trailing = self.trailing.min(other.trailing);
        self.label.cycles = self.label.cycles.max(other.label.cycles);
        self.label.trailing = self.label.trailing.min(other.label.trailing);
        let mut changed = old != summary(self);
        if self.registers != other.registers {
            changed |= Rc::make_mut(&mut self.registers).join(&other.registers);
        }
        for &stretch in &other.stretches {
            changed |= self.add(stretch);
        }
        changed
    }
}
