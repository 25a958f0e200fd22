//! Makes volatile every access to memory that can change behind the code's back: an object that a
//! handler or assembly shares with other code, that has an address of its own or whose address is
//! given to hardware, a constant in a bank, and all that is reached through a number.
//!
//! ```text
//! char is_ready;  /* a handler sets it */    ─►  volatile char is_ready;
//! ```
//!
//! Such a program then works even where it forgets `volatile`. And all that each root learns from
//! outside passes through volatile reads, so each can be replayed on its own.
//!
//! Labels: untouched.

use cranelift_entity::{EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use lockstep_source::calls::CallGraph;
use lockstep_source::linking::Site;
use lockstep_source::{
    FuncId, Global, Place, Program, Role, Space, StmtKind, Symbol, walk_block_mut,
};

use super::updates::keep_updates_whole;
use crate::memory::Pointers;

#[derive(Default)]
pub struct Marked {
    /// Only the machine can run the program unaided.
    pub touches_hardware: bool,
    /// The objects that the program's own text never accesses as volatile.
    pub plain: FixedBitSet,
    /// Those of them that have been made volatile, though only the program's own code changes them.
    pub private: FixedBitSet,
    /// The objects that some access still reaches without `volatile`, as through a union.
    pub cached: FixedBitSet,
    /// The objects that may hold anything when `main` starts.
    pub uninitialised: FixedBitSet,
}

pub fn mark_shared(program: &mut Program, calls: &CallGraph, pointers: &Pointers) -> Marked {
    let mut touches_hardware = program.has_threads();
    let mut plain = FixedBitSet::from_iter(0..pointers.objects.len());
    let mut accessed: SecondaryMap<FuncId, FixedBitSet> = SecondaryMap::new();
    for_accesses(program, &mut |program, function, place| {
        let targets = pointers.objects_at(program, function, place);
        if place.volatile {
            plain.difference_with(&targets.objects);
        }
        place.volatile |= pointers.is_at_fixed_address(program, function, place);
        touches_hardware |= targets.wild && place.volatile;
        accessed[function].union_with(&pointers.widened(targets));
    });
    touches_hardware |= program.has_assembly();

    let mut private = shared_by_roots(program, calls, &accessed);
    private.intersect_with(&pointers.written);
    // A start-up hook may leave the globals as a warm reset finds them.
    let start = &program.functions[program.entry].body;
    let may_be_kept = !start.iter().any(|stmt| matches!(stmt.kind, StmtKind::Initialise));
    let is_uninitialised = |it: &Global| {
        (may_be_kept && !it.read_only) || (it.address.is_none() && !it.has_first_value)
    };
    let uninitialised = program.globals.iter().filter(|(_, global)| is_uninitialised(global));
    let uninitialised = uninitialised.map(|(id, _)| pointers.number(Symbol::Global(id))).collect();
    private.union_with(&uninitialised);
    let mut from_outside = pointers.changed_from_outside.clone();
    // What a bank holds is there only while it is selected, which the program may do by hand.
    let may_change = |global: &Global| match &global.site {
        Site::Anywhere => false,
        Site::Section(name) => global.volatile || program.linking.is_in_window(name),
        Site::Assembly(..) => true,
    };
    let placed = program.globals.iter().filter(|(_, global)| may_change(global));
    from_outside.extend(placed.map(|(id, _)| pointers.number(Symbol::Global(id))));
    let shared = &private | &from_outside;
    private.difference_with(&from_outside);
    private.intersect_with(&plain);
    if !shared.is_clear() {
        touches_hardware = true;
        for_accesses(program, &mut |program, function, place| {
            let objects = pointers.widened(pointers.objects_at(program, function, place));
            place.volatile |= !objects.is_disjoint(&shared);
        });
    }
    mark_objects(program, pointers, &shared);
    let mut cached = FixedBitSet::new();
    for_accesses(program, &mut |program, function, place| {
        if !place.volatile {
            cached.union_with(&pointers.widened(pointers.objects_at(program, function, place)));
        }
    });
    Marked { touches_hardware, plain, private, cached, uninitialised }
}

fn mark_objects(program: &mut Program, pointers: &Pointers, shared: &FixedBitSet) {
    let (mut in_ram, mut made_volatile) = (EntitySet::new(), EntitySet::new());
    for number in shared.ones() {
        match pointers.objects[number] {
            Symbol::Global(id) => {
                let global = &mut program.globals[id];
                let was_volatile = std::mem::replace(&mut global.volatile, true);
                // A device may count on each access that the program makes, and on no other.
                let is_internal = global.space.map(Space::memory) == Some(Space::Idata);
                if global.address.is_none() || is_internal {
                    in_ram.insert(id);
                    made_volatile.extend((!was_volatile).then_some(id));
                }
            }
            Symbol::Local(function, id) => program.functions[function].locals[id].volatile = true,
            Symbol::Function(_) => {}
        }
    }
    keep_updates_whole(program, &in_ram, &made_volatile);
}

fn shared_by_roots(
    program: &Program,
    calls: &CallGraph,
    accessed: &SecondaryMap<FuncId, FixedBitSet>,
) -> FixedBitSet {
    let (mut seen, mut shared) = (FixedBitSet::new(), FixedBitSet::new());
    for root in program.roots() {
        let mut own = FixedBitSet::new();
        let reached = calls.reached(root, |id| program.functions[id].role == Role::Ordinary);
        for id in reached.iter() {
            own.union_with(&accessed[id]);
        }
        shared.union_with(&(&own & &seen));
        seen.union_with(&own);
    }
    shared
}

fn for_accesses(program: &mut Program, visit: &mut dyn FnMut(&Program, FuncId, &mut Place)) {
    for id in program.functions.keys() {
        let mut body = std::mem::take(&mut program.functions[id].body);
        walk_block_mut(&mut body, &mut |block| {
            for stmt in block {
                stmt.walk_accesses(&mut |place| visit(program, id, place));
            }
        });
        program.functions[id].body = body;
    }
}
