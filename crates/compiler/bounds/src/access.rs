//! Where an access may be, and what reading and writing there does to the state.

use fixedbitset::FixedBitSet;
use lockstep_source::{BinaryOp, Comparison, Place, PlaceKind, Symbol};

use crate::code::Code;
use crate::execute::Analyser;
use crate::findings::Assumption;
use crate::footprint::Footprint;
use crate::state::State;
use crate::value::Value;

/// An access that may be at more places than this knows nothing, or forgets its whole object.
const MAX_PLACES: u64 = 256;

/// Where an access may be.
pub enum Site {
    /// At `count + 1` places, `stride` apart.
    Cells { object: usize, first: usize, count: u64, stride: usize },
    /// A read learns nothing there, and a write changes nothing that is known.
    Untracked,
    /// A write, anywhere in these objects.
    Among(FixedBitSet),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

struct Access<'a> {
    place: &'a Place,
    direction: Direction,
    footprint: Footprint,
}

impl Analyser<'_> {
    /// None if the access is sure to leave its object, in a loop that some runs have left. The
    /// others are taken to have left it too, which is what bounds a search for the end of a string.
    pub(crate) fn locate(
        &mut self,
        code: &Code,
        state: &State,
        place: &Place,
        direction: Direction,
    ) -> Option<Site> {
        let site = self.find_site(code, state, place, direction)?;
        let unsteady = &self.effects.unsteady[code.id];
        let is_unsteady = matches!(site, Site::Cells { object, .. } if unsteady.contains(object));
        let is_hidden = is_unsteady && direction == Direction::Read && self.search.is_none();
        Some(if is_hidden { Site::Untracked } else { site })
    }

    fn find_site(
        &mut self,
        code: &Code,
        state: &State,
        place: &Place,
        direction: Direction,
    ) -> Option<Site> {
        let (pointer, space) = self.address(code, state, place)?;
        let size = self.input.program.types.size(place.ty);
        let footprint = Footprint { pointer, space, size };
        let access = Access { place, direction, footprint };
        let Some(number) = pointer.object.map(usize::from) else {
            return Some(self.locate_by_address(code, &access, false));
        };
        let object = &self.objects.all[number];
        // A cast to a pointer into another memory keeps nothing but the address.
        if footprint.memory().is_some_and(|it| it != object.memory && space.is_some()) {
            return Some(self.locate_by_address(code, &access, true));
        }
        let width = pointer.width.min(object.memory.address_bytes());
        let start = Value::exactly(object.address.into(), 2).resize(false, width);
        let offset =
            pointer.resize(false, width).binary(BinaryOp::Sub, false, start).resize(false, 2);
        let last = object.size.checked_sub(size).map(u64::from);
        let is_inside = |offset: Value| last.is_some_and(|last| offset.low + offset.extent <= last);
        if is_inside(offset) {
            return Some(self.cells(number, offset));
        }

        // Null joins a pointer into any object, and may itself be the address of one.
        let may_be_at_zero = self.objects.at_zero.iter().any(|&it| {
            it != number && pointer.extent > 0 && footprint.starts_in(&self.objects.all[it])
        });
        if !object.has_size || may_be_at_zero || self.refuted.accesses.contains(&place.span) {
            return Some(self.locate_by_address(code, &access, true));
        }
        if object.is_placed && direction == Direction::Read {
            return Some(Site::Untracked);
        }
        self.assume_inside(code, place);
        if let Some(search) = &mut self.search {
            search.note_overrun(place.span, object.symbol, offset);
            return Some(Site::Untracked);
        }
        let last = last.map(|last| Value::exactly(last, 2));
        match last.and_then(|last| Some((offset.satisfying(Comparison::Le, false, last)?, last))) {
            Some((offset, _)) if is_inside(offset) => Some(self.cells(number, offset)),
            Some((_, last)) => Some(self.cells(number, Value::new(0, last.low.into(), 1, 2))),
            None if self.doubtful_loops == 0 || object.is_placed || self.covers_overruns => {
                Some(Site::Untracked)
            }
            None => {
                self.has_dropped_overrun = true;
                None
            }
        }
    }

    fn assume_inside(&mut self, code: &Code, place: &Place) {
        self.assumed.insert(place.span);
        self.note_assumption(code.id, place.span, Assumption::StaysInObject);
    }

    fn cells(&self, object: usize, offset: Value) -> Site {
        self.objects.all[object].cells.map_or(Site::Untracked, |cells| Site::Cells {
            object,
            first: cells + offset.low as usize,
            count: offset.steps(),
            stride: offset.stride as usize,
        })
    }

    /// For a pointer that is not known to stay in one object. No path ends here. Unless it
    /// `may_stray`, it is taken to stay in those that the points-to analysis names.
    fn locate_by_address(&mut self, code: &Code, access: &Access, may_stray: bool) -> Site {
        let Access { place, direction, footprint } = *access;
        let is_exact = footprint.pointer.extent == 0;
        if direction == Direction::Read && !is_exact {
            return Site::Untracked;
        }
        let (objects, pointers) = (self.objects, self.input.pointers);
        let targets = pointers.objects_at(self.input.program, code.id, place);
        let is_number = targets.wild || pointers.symbols(&targets).next().is_none();
        let allowed = pointers.widened(targets);
        self.work += allowed.count_ones(..) as u64 / 4;
        for number in allowed.ones().filter(|&it| is_exact && self.is_alive(it)) {
            if let Some(offset) = footprint.offset_in(&objects.all[number]) {
                return self.cells(number, Value::exactly(offset, 2));
            }
        }
        if let Some(search) = self.search.as_mut().filter(|_| is_exact) {
            search.note_stray(place.span);
        }
        if direction == Direction::Read {
            return Site::Untracked;
        }
        if !(may_stray || is_number || is_exact || self.refuted.accesses.contains(&place.span)) {
            self.assume_inside(code, place);
            return Site::Among(allowed);
        }
        // The summaries and the other threads must learn of what it reaches against that analysis.
        self.work += objects.all.len() as u64 / 4;
        let is_hit =
            |&it: &usize| objects.all[it].is_in_ram() && footprint.overlaps(&objects.all[it]);
        let hit: FixedBitSet = (0..objects.all.len()).filter(is_hit).collect();
        if !hit.is_subset(&allowed) {
            self.refuted.strays.entry(place.span).or_default().union_with(&hit);
        }
        Site::Among(hit)
    }

    /// Locals of functions that are never active together share their bytes.
    fn is_alive(&self, object: usize) -> bool {
        match self.objects.all[object].symbol {
            Symbol::Local(function, id) => {
                self.activations[function] > 0 && self.objects.locals[function][id].is_some()
            }
            _ => true,
        }
    }

    pub(crate) fn load(&mut self, state: &State, site: &Site, width: u8) -> Value {
        let Site::Cells { first, count: count @ ..MAX_PLACES, stride, .. } = *site else {
            return Value::any(width);
        };
        let mut value = state.memory.load(first, width);
        for position in 1..=count as usize {
            if value == Value::any(width) {
                break;
            }
            self.work += 3;
            value = value.join(state.memory.load(first + position * stride, width));
        }
        value
    }

    pub(crate) fn store(&mut self, state: &mut State, site: &Site, value: Value) {
        match *site {
            Site::Cells { first, count: 0, .. } => state.memory.store(first, value),
            Site::Cells { first, count: count @ ..MAX_PLACES, stride, .. }
                if stride >= value.width.into() =>
            {
                self.work += 2 * count;
                for at in (first..).step_by(stride).take(count as usize + 1) {
                    let old = state.memory.load(at, value.width);
                    state.memory.store(at, old.join(value));
                }
            }
            _ => self.forget_site(state, site),
        }
    }

    pub(crate) fn forget_site(&mut self, state: &mut State, site: &Site) {
        match site {
            &Site::Cells { object, .. } => self.forget(state, [object]),
            Site::Untracked => {}
            Site::Among(objects) => self.forget(state, objects.ones()),
        }
    }

    pub(crate) fn forget(&mut self, state: &mut State, objects: impl IntoIterator<Item = usize>) {
        for object in objects.into_iter().map(|number| &self.objects.all[number]) {
            self.work += 1 + u64::from(object.size) / 64;
            state.memory.take_leaves(&self.objects.constants, object.leaves());
        }
    }
}

pub fn slot_of(code: &Code, place: &Place) -> Option<usize> {
    match place.kind {
        PlaceKind::Local(local) if !place.volatile => code.slot(local),
        _ => None,
    }
}
