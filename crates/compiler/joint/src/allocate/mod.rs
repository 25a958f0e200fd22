//! Register allocation, from ERTL to LTL: gives each pseudo-register a place on the machine.
//!
//! ```text
//! %2 = add %0, %1    ─►  A = R7
//! R7 = %2                A = add A, R6
//!                        R7 = A
//! ```
//!
//! It colours the interference graph of one unit at a time, callees first. So a caller knows where
//! their arguments go and exactly what they overwrite, and saves nothing around a call: a value that
//! outlives one just takes a place that the callee leaves alone. Past R0 to R7, B and DPTR the places
//! are slots in direct RAM, which are nearly as fast, so the same colouring also overlays the frames.
//! Each thread has slots of its own. Those for which direct RAM has no room are spilled.
//!
//! Colouring, rewriting and the removal of dead moves are one pass, since a unit must be through all
//! three before its callers can start.
//!
//! Labels: untouched.

mod check;
mod colour;
mod conventions;
mod dead_moves;
mod emit;
mod interference;
mod spill;
#[cfg(test)]
mod tests;

use cranelift_entity::SecondaryMap;
use lockstep_mid::verify::Violation;
use lockstep_source::{FuncId, Space};

use self::check::Assignment;
use self::conventions::Conventions;
use self::interference::Problem;
use crate::ertl::Ertl;
use crate::ltl::{FAR_ADDRESS, Location, Ltl, Slots};
use crate::syntax::{Callee, Program, Unit, UnitId};

/// Where slots may be.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// How many fit in direct RAM: at least one.
    pub direct_slots: u16,
    /// The space of the others, and of the software stack.
    pub spill_space: Space,
}

pub struct Allocation<'a> {
    pub program: Program<Ltl>,
    pub slots: Slots,
    before: &'a Program<Ertl>,
    assignment: Assignment<'a>,
}

/// What a caller relies on.
#[derive(Clone, Default)]
pub struct Signatures {
    pub arguments: SecondaryMap<UnitId, Vec<Location>>,
    /// What a call may overwrite, besides the accumulator and the flags.
    pub clobbers: SecondaryMap<UnitId, Vec<Location>>,
    /// From this one on, the slots of the pre-main's thread are in the spill area.
    pub first_spilled_slot: Option<u16>,
}

pub fn allocate(program: &Program<Ertl>, room: Room) -> Allocation<'_> {
    let main = program.units[program.entry].header.thread;
    let first = colour_units(program, main, room, false);
    let needed = first.slots.direct[&main];
    let of_handlers =
        first.slots.direct.values().fold(0, |sum: u16, &it| sum.saturating_add(it)) - needed;
    let room = Room { direct_slots: room.direct_slots.saturating_sub(of_handlers).max(1), ..room };
    if needed <= room.direct_slots {
        return first;
    }
    let mut allocation = colour_units(program, main, room, true);
    let Allocation { program, slots, assignment, .. } = &mut allocation;
    for unit in program.units.values_mut().filter(|unit| unit.header.host == main) {
        spill::insert_spill_code(&mut unit.code, &assignment.conventions, room);
    }
    slots.spilled = slots.direct[&main].saturating_sub(room.first_spilled_slot());
    slots.direct.insert(main, room.direct_slots);
    assignment.first_spilled_slot = Some(room.first_spilled_slot());
    allocation
}

impl Allocation<'_> {
    /// Whether the final code does what the ERTL does.
    pub fn check(&self) -> Result<(), Violation> {
        check::check(self.before, &self.program, &self.assignment)
    }

    pub fn signatures(&self) -> Signatures {
        let Assignment { conventions, first_spilled_slot, .. } = &self.assignment;
        let mut signatures =
            Signatures { first_spilled_slot: *first_spilled_slot, ..Signatures::default() };
        for (id, unit) in &self.before.units {
            let callee = Callee::<Location>::Direct(id);
            signatures.arguments[id] = conventions.arguments(&callee, unit.parameters);
            let clobbers = conventions.callee_clobbers(&callee);
            signatures.clobbers[id] = clobbers.ones().map(Location::of_colour).collect();
        }
        signatures
    }
}

/// If it `will_spill`, callers are told of the pointer register that spill code needs.
fn colour_units(
    program: &Program<Ertl>,
    main: FuncId,
    room: Room,
    will_spill: bool,
) -> Allocation<'_> {
    let (mut conventions, mut homes) = (Conventions::new(program), SecondaryMap::new());
    let mut units: SecondaryMap<_, Option<Unit<Ltl>>> = SecondaryMap::new();
    for component in program.components() {
        let mut spills = false;
        for &id in &component {
            let problem = Problem::of(program, id, &conventions);
            let colours = colour::colour(&problem);
            let is_main = problem.unit.header.host == main;
            let room = if is_main { room } else { Room { direct_slots: u16::MAX, ..room } };
            let mut unit = emit::emit(&problem, &colours, room);
            homes[id] = problem.homes(&colours);
            if !program.has_standard_arguments(id) {
                conventions.choose_arguments(id, problem.arguments(&colours));
            }
            dead_moves::remove(&mut unit.code, &conventions);
            spills |= will_spill && Slots::used_by(&unit.code) > room.first_spilled_slot();
            units[id] = Some(unit);
        }
        let code = |&id: &_| &units[id].as_ref().expect("allocated above").code;
        let pointer = if spills { spill::pointer_register(room) } else { &[] };
        let is_far = component.iter().any(|&id| program.units[id].header.is_far);
        let others = [pointer, if is_far { &FAR_ADDRESS } else { &[] }].concat();
        conventions.record_clobbers(&component, component.iter().map(code), &others);
    }
    let units = program.units.keys().map(|id| units[id].take().expect("each is in a component"));
    let allocated = program.with_units(units);
    let mut slots = Slots::default();
    slots.cover(&allocated);
    let frame_pointer_bytes = room.spill_space.address_bytes();
    let assignment =
        Assignment { conventions, homes, first_spilled_slot: None, frame_pointer_bytes };
    Allocation { program: allocated, slots, before: program, assignment }
}

impl Room {
    /// The last slot in direct RAM is the scratch byte for those that are not.
    fn first_spilled_slot(self) -> u16 {
        self.direct_slots - 1
    }
}
