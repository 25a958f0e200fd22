//! The internal RAM that objects must leave free.

use std::collections::BTreeSet;

use lockstep_joint::allocate::Room;
use lockstep_joint::link::{Needs, Ram, Sizes};
use lockstep_joint::ltl::Slots;
use lockstep_joint::passes::outline;
use lockstep_mid::Context;
use lockstep_mid::memory::{Budget, DIRECT_BYTES, Reserved};
use lockstep_source::{FuncId, Space};

use super::Shortfall;

const INTERNAL_BYTES: u32 = 0x100;
const FIRST_SLOTS: u32 = 24;
const FIRST_STACK: u32 = 16;
const FIRST_SHALLOW_DEPTH: u8 = 24;

#[derive(Clone)]
pub struct Reserves {
    sizes: Sizes,
    pub fixed: Reserved,
    /// How many levels of a recursion may be on the hardware stack.
    pub shallow_depth: u8,
    /// The stack gets no room for interrupts that nest more deeply than on usual chips.
    pub assumes_usual_nesting: bool,
    /// Each round of outlining may take two more bytes of the stack.
    pub outline_rounds: u8,
    pub(super) slots: u32,
    stack: u32,
    /// The least by which a reserve grows next. It doubles, so there are few attempts.
    step: u32,
    /// The text of a stage gives each object its place, so no reserve could move one.
    objects_can_move: bool,
}

impl Reserves {
    /// Takes on all that `earlier` has grown to.
    pub fn resume(&mut self, earlier: &Self) {
        *self = Self { sizes: self.sizes, fixed: self.fixed.clone(), step: 2, ..*earlier };
    }

    pub fn first_guess(sizes: Sizes, mut fixed: Reserved, has_shallow_copies: bool) -> Self {
        sizes.stack().into_iter().for_each(|bytes| fixed.keep_for_stack(bytes));
        Self {
            sizes,
            fixed,
            shallow_depth: FIRST_SHALLOW_DEPTH,
            assumes_usual_nesting: false,
            outline_rounds: outline::ROUNDS,
            slots: FIRST_SLOTS,
            stack: FIRST_STACK + if has_shallow_copies { sizes.internal / 4 } else { 0 },
            step: 2,
            objects_can_move: true,
        }
    }

    /// `stack` is what [`Self::stated_stack`] gave when the text was printed.
    pub fn of_text(sizes: Sizes, fixed: Reserved, stack: Option<u32>) -> Self {
        let stack = stack.unwrap_or(FIRST_STACK);
        Self {
            stack,
            shallow_depth: 1,
            objects_can_move: false,
            ..Self::first_guess(sizes, fixed, false)
        }
    }

    /// The stack's reserve, unless it is the usual one. It limits the slots.
    pub fn stated_stack(&self) -> Option<u32> {
        (self.stack != FIRST_STACK).then_some(self.stack)
    }

    pub fn keep_for_stack(&mut self, bytes: u32) {
        self.stack = self.stack.max(bytes);
    }

    pub fn budget(&self) -> Budget {
        let stack = if self.fixed.stack.is_some() { 0 } else { self.stack };
        Budget {
            direct: self.fixed.free_below(DIRECT_BYTES).saturating_sub(self.slots),
            internal: self.fixed.free_below(INTERNAL_BYTES).saturating_sub(self.slots + stack),
            has_external: self.sizes.may_use_external(),
        }
    }

    pub fn plan(&self, context: &Context, slots: &Slots, frames: &BTreeSet<FuncId>) -> Ram {
        let Context { source, placement, .. } = context;
        let needs =
            Needs { source, reserved: &self.fixed, placement, slots, threads_with_frames: frames };
        Ram::plan(&needs, self.sizes)
    }

    /// Slots may take what the objects and the stack leave.
    pub fn room(&self, context: &Context, frames: &BTreeSet<FuncId>) -> Room {
        let ram = self.plan(context, &Slots::default(), frames);
        let mut slots = ram.spare_direct.max(0) as u32;
        if ram.spill_space == Space::Xdata && self.fixed.stack.is_none() {
            let usable = INTERNAL_BYTES - self.fixed.unusable;
            slots = slots.min(usable.saturating_sub(ram.internal_bytes.saturating_add(self.stack)));
        }
        Room { direct_slots: slots.max(1) as u16, spill_space: ram.spill_space }
    }

    pub(super) fn can_take_more_slots(&self) -> bool {
        self.objects_can_move && self.budget().direct > 0
    }

    /// Objects make way for the stack only by going to external RAM.
    pub(super) fn can_take_more_stack(&self) -> bool {
        let can_grow = self.fixed.stack.is_none() && self.stack < self.sizes.internal;
        self.objects_can_move && self.sizes.may_use_external() && can_grow
    }

    pub(super) fn make_up_for(&mut self, shortfall: Shortfall) {
        match shortfall {
            Shortfall::Slots { taken, lacking } => self.slots = taken + self.growth(lacking),
            Shortfall::Stack { needed, slots } => {
                self.stack = (self.stack + self.growth(1)).max(needed);
                self.slots = self.slots.max(slots);
            }
            Shortfall::Routines => self.outline_rounds -= 1,
            Shortfall::Nesting => {
                self.assumes_usual_nesting = true;
                self.outline_rounds = outline::ROUNDS;
            }
            Shortfall::Levels(excess) => {
                self.shallow_depth -= excess.min(u32::from(self.shallow_depth) - 1) as u8;
            }
        }
    }

    fn growth(&mut self, lacking: u32) -> u32 {
        self.step *= 2;
        lacking.max(self.step / 2)
    }
}
