//! How often a loop can go round, once a fixed point covers all its rounds.

use std::cell::Cell;

use lockstep_diagnostics::Span;
use lockstep_source::{FuncId, IntType};

use crate::code::Code;
use crate::cost::{Cause, Time};
use crate::counters::{Counter, Walk};
use crate::execute::Analyser;
use crate::findings::{Assumption, Verdict};
use crate::masking::Masking;
use crate::slice::Slice;
use crate::state::State;

#[derive(Clone, Copy)]
pub enum Repeats {
    AtMost(u64, Verdict),
    /// Until the outside ends it, which takes at most the cycles that the user has stated.
    Waiting(Option<u64>),
    Unbounded(Cause),
}

/// How a loop was entered, and how often it has come back since.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    /// None if it was entered elsewhere than at its start.
    pub entry: Option<&'a State>,
    pub rounds: u64,
    /// It is set to the most rounds that there can be, if those are fewer.
    pub overshot: &'a Cell<Option<u64>>,
}

impl Repeats {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::AtMost(_, verdict) => verdict,
            Self::Waiting(Some(_)) => Verdict::Stated,
            Self::Waiting(None) => Verdict::Wait,
            Self::Unbounded(Cause::Endless(_)) => Verdict::Endless,
            Self::Unbounded(_) => Verdict::Unknown,
        }
    }
}

impl<'a> Analyser<'a> {
    /// `back` covers all that comes back to the loop's start from now on.
    pub(crate) fn repeats(
        &mut self,
        code: &'a Code,
        id: usize,
        past: Past,
        back: &State,
    ) -> Repeats {
        let span = code.regions[id].span;
        let counted = rounds_by_counters(code, id, back);
        if let Some(stated) = self.input.stated.time_at(span)
            && counted.is_none_or(|most| most.saturating_mul(back.time.rank()) > stated)
            && !code.is_endless(id)
        {
            return Repeats::Waiting(Some(stated));
        }
        if let Some(most) = counted {
            return Repeats::AtMost(most, Verdict::Counted);
        }
        if code.is_endless(id) {
            return Repeats::Unbounded(Cause::Endless(span));
        }
        // A run of a slice needs no time.
        if self.sliced.is_some() {
            return Repeats::Unbounded(Cause::Loop(span));
        }
        if self.slice(code, id).is_wait {
            return Repeats::Waiting(None);
        }
        let remaining = |all: u64| {
            past.overshot.set((all < past.rounds).then_some(all));
            all.saturating_sub(past.rounds)
        };
        if let Some(all) = past.entry.and_then(|entry| self.rounds_by_orbits(code, id, entry)) {
            return Repeats::AtMost(remaining(all), Verdict::Counted);
        }
        match self.rounds_by_objects(code, id, past.entry.unwrap_or(back)) {
            // The first round may have started in the middle.
            Some(all) => {
                Repeats::AtMost(remaining(all + u64::from(past.entry.is_none())), Verdict::Object)
            }
            None => Repeats::Unbounded(Cause::Loop(span)),
        }
    }

    pub(crate) fn slice(&self, code: &'a Code, id: usize) -> &'a Slice {
        code.regions[id].slice.get_or_init(|| Slice::of(&self.context(), code, id))
    }

    /// Of all the rounds that come back, if one takes `round`.
    pub(crate) fn time_of_rounds(&mut self, repeats: Repeats, round: Time, span: Span) -> Time {
        match repeats {
            Repeats::AtMost(most, _) => self.paths.then_up_to(Time::ZERO, most, round),
            // The outside may get ready just after a test, so one more round follows.
            Repeats::Waiting(stated) => {
                let mut wait = Time::waiting(span, stated, round.open > 0);
                wait.openings = round.openings.saturating_mul(stated.unwrap_or(0));
                self.paths.then_up_to(wait, 1, round)
            }
            Repeats::Unbounded(cause) => Time::unbounded(cause),
        }
    }

    /// The time of a sleep, which only an interrupt ends.
    pub(crate) fn wait_at(&mut self, function: FuncId, span: Span, masking: &Masking) -> Time {
        let stated = self.input.stated.time_at(span);
        match stated {
            Some(cycles) => self.note_assumption(function, span, Assumption::Takes(cycles)),
            None => self.note_obstacle(function, Cause::Wait(span)),
        }
        Time::waiting(span, stated, masking.is_open)
    }

    /// An access that every round makes, and that a counter moves, must stay in its object.
    fn rounds_by_objects(&mut self, code: &Code, id: usize, entry: &State) -> Option<u64> {
        let mut best = None;
        for position in code.regions[id].blocks.clone() {
            for walk in &code.blocks[position].walks {
                let counter = code.moving(id).iter().find(|it| it.variable == walk.variable);
                let rounds = counter.and_then(|&it| self.rounds_by_walk(code, id, walk, it, entry));
                if let Some(rounds) = rounds.filter(|&it| best.is_none_or(|(least, _)| it < least))
                    && code.is_in_every_round(id, position)
                {
                    best = Some((rounds, walk.place.span));
                }
            }
        }
        let (rounds, access) = best?;
        self.assumed.insert(access);
        Some(rounds)
    }

    fn rounds_by_walk(
        &self,
        code: &Code,
        id: usize,
        walk: &Walk,
        counter: Counter,
        entry: &State,
    ) -> Option<u64> {
        if self.refuted.accesses.contains(&walk.place.span) {
            return None;
        }
        let base = walk.base.and_then(|base| code.variable_read_by(base));
        let base = base.filter(|&variable| code.is_invariant(id, variable));
        let pointer = if walk.is_pointer { Some(walk.variable) } else { base };
        let size = self.largest_object(code, walk, pointer.and_then(|it| entry.get(it).object))?;
        // A base that moves may start at either end of the object.
        let ends = if walk.base.is_some() && base.is_none() { 2 } else { 1 };
        let extent = ends * u64::from(size.checked_sub(1)? / walk.scale);
        let gap = room(code.width(walk.variable)).checked_sub(extent)?;
        // A pointer cannot leave its object and wrap round to it, but an index can.
        (gap >= counter.most || walk.is_pointer).then(|| extent / counter.least + 1)
    }

    /// None if the access may be to no object, or to one without a size.
    fn largest_object(&self, code: &Code, walk: &Walk, known: Option<u16>) -> Option<u32> {
        let pointers = self.input.pointers;
        let targets = pointers.objects_at(self.input.program, code.id, walk.place);
        let numbers = match known {
            Some(number) => vec![usize::from(number)],
            None if targets.fixed_data => return None,
            None => pointers.widened(targets).ones().collect(),
        };
        let objects = numbers.into_iter().map(|number| &self.objects.all[number]);
        let sizes = objects.map(|object| object.has_size.then_some(object.size));
        sizes.collect::<Option<Vec<_>>>()?.into_iter().max()
    }
}

/// The largest value of a counter. The tag of a pointer is no part of it.
fn room(width: u8) -> u64 {
    IntType::unsigned(if width == 3 { 2 } else { width }).mask()
}

/// How often a run can come `back`. A counter never has the same value twice there, unless it can
/// step over the values that it never has.
pub fn rounds_by_counters(code: &Code, id: usize, back: &State) -> Option<u64> {
    let rounds = |counter: Counter| {
        let value = back.get(counter.variable);
        let gap = room(value.width).checked_sub(value.extent)?;
        (gap >= counter.most).then(|| value.extent / counter.least + 1)
    };
    code.counters(id).filter_map(rounds).min()
}
