//! Shares RAM between objects, registers and the stack.
//!
//! Objects are placed before the code is compiled, but only the code shows how many slots and how
//! much stack it needs. So the back end runs on a guess, and again with more reserved while that
//! falls short.

mod overflow;
mod pointers;
mod reserves;

pub use overflow::{objects_outside_memory, overflow, suggest_external};
pub use pointers::check_pointers;
pub use reserves::Reserves;

use std::collections::BTreeSet;

use lockstep_diagnostics::Diagnostic;
use lockstep_joint::link::{Linked, Ram};
use lockstep_joint::ltl::{Lin, Slots};
use lockstep_mid::Context;

use self::overflow::{check_direct, check_external, check_internal};
use crate::failure::Failure;

/// Why an attempt has failed.
pub enum Misfit {
    /// Another attempt may do better.
    Short(Shortfall),
    Final(Failure),
}

/// What the reserves lack.
#[derive(Clone, Copy, Debug)]
pub enum Shortfall {
    /// Objects leave `lacking` direct bytes too few for slots, beside the `taken` ones.
    Slots { taken: u32, lacking: u32 },
    /// The hardware stack needs so many bytes, and slots need so many.
    Stack { needed: u32, slots: u32 },
    /// The hardware stack has no room for this many of the levels of recursion that it was given.
    Levels(u32),
    /// It has no room for all the nesting of interrupts that an unknown chip might allow.
    Nesting,
    /// It may have room if outlined routines nest less deeply.
    Routines,
}

impl From<Shortfall> for Misfit {
    fn from(shortfall: Shortfall) -> Self {
        Self::Short(shortfall)
    }
}

impl From<Failure> for Misfit {
    fn from(failure: Failure) -> Self {
        Self::Final(failure)
    }
}

impl From<Diagnostic> for Misfit {
    fn from(error: Diagnostic) -> Self {
        Self::Final(error.into())
    }
}

/// It ends, since a shortfall is reported only while the reserve that it names can grow.
pub fn fit<T>(
    reserves: &mut Reserves,
    mut attempt: impl FnMut(&Reserves) -> Result<T, Misfit>,
) -> Result<T, Failure> {
    loop {
        match attempt(reserves) {
            Ok(result) => return Ok(result),
            Err(Misfit::Short(shortfall)) => reserves.make_up_for(shortfall),
            Err(Misfit::Final(failure)) => return Err(failure),
        }
    }
}

/// Refuses objects that cannot fit whatever the code needs, before any offset is cut to 16 bits.
/// Direct objects that the budget has room for may still fall between the holes.
pub fn check_objects(context: &Context, reserves: &Reserves) -> Result<(), Misfit> {
    let ram = reserves.plan(context, &Slots::default(), &BTreeSet::new());
    if ram.spare_direct < 0 && reserves.can_take_more_slots() {
        return Err(Shortfall::Slots { taken: reserves.slots, lacking: 1 }.into());
    }
    check_direct(context, &ram, &reserves.fixed)?;
    let deepest_frame = context.placement.frame_sizes.values().max().copied().unwrap_or(0);
    Ok(check_external(context, &ram, deepest_frame)?)
}

pub fn check_ram(context: &Context, ram: &Ram, reserves: &Reserves) -> Result<(), Misfit> {
    let lacking = ram.spill_area.len() as u32 + (-ram.spare_direct).max(0) as u32;
    let has_direct_objects = context.placement.taken != reserves.fixed.internal;
    let can_make_room =
        has_direct_objects || (!ram.idata.is_empty() && ram.sizes.may_use_external());
    if lacking > 0 && can_make_room && reserves.can_take_more_slots() {
        return Err(Shortfall::Slots { taken: ram.slot_bytes(), lacking }.into());
    }
    if ram.hardware_stack.end > ram.stack_limit && reserves.can_take_more_stack() {
        let needed = ram.hardware_stack.len() as u32;
        return Err(Shortfall::Stack { needed, slots: ram.slot_bytes() }.into());
    }
    Ok(check_direct(context, ram, &reserves.fixed)?)
}

/// Until the image shows the hardware stack's depth, an overflow would be told too small.
fn check_stacks(
    context: &Context,
    program: &Lin,
    ram: &Ram,
    reserves: &Reserves,
) -> Result<(), Misfit> {
    let frames = program.units.values().map(|unit| unit.header.frame_size);
    let sharers = program.threads_with_frames().len() as u32;
    let deepest_frames = frames.max().unwrap_or(0).saturating_mul(sharers);
    check_internal(context, ram, &reserves.fixed, deepest_frames)?;
    Ok(check_external(context, ram, deepest_frames)?)
}

/// As [`check_ram`], now that the depth of the hardware stack is known.
pub fn check_image(
    context: &Context,
    program: &Lin,
    linked: &Linked,
    reserves: &Reserves,
) -> Result<(), Misfit> {
    let ram = &linked.layout.ram;
    let excess = ram.hardware_stack.end.saturating_sub(ram.stack_limit);
    if excess > 0 && linked.stack.per_level > 0 && reserves.shallow_depth > 1 {
        return Err(Shortfall::Levels(excess.div_ceil(linked.stack.per_level)).into());
    }
    check_ram(context, ram, reserves)?;
    let can_assume = linked.stack.handlers.len() > 1 && !reserves.assumes_usual_nesting;
    let can_outline_less =
        context.level.saves_bytes_in(context.source) && reserves.outline_rounds > 0;
    check_stacks(context, program, ram, reserves).map_err(|misfit| match misfit {
        _ if can_outline_less => Shortfall::Routines.into(),
        _ if can_assume => Shortfall::Nesting.into(),
        misfit => misfit,
    })
}
