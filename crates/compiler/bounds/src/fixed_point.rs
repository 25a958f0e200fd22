//! Sums up the rounds of a loop that are not unrolled.

use lockstep_source::{Note, StmtKind};

use crate::Codes;
use crate::code::Code;
use crate::cost::{Cause, Time};
use crate::execute::Analyser;
use crate::findings::{Ending, Verdict};
use crate::gates::GLOBAL;
use crate::masking::{Masking, Stretch};
use crate::memory::Location;
use crate::repeats::{Past, Repeats, rounds_by_counters};
use crate::state::{Pending, State};
use crate::thresholds::Thresholds;
use crate::value::Value;
use crate::variables::Variable;

const SELDOM_PERIOD: u64 = 256;
/// How many trials may widen a counter before it is given up.
const PATIENT_TRIALS: u32 = 16;

impl<'a> Analyser<'a> {
    /// All further rounds from `start`, which is at the loop's first block.
    pub(crate) fn sum_up(
        &mut self,
        code: &'a Code,
        id: usize,
        mut start: State,
        past: Past,
    ) -> (Pending, Verdict) {
        let span = code.regions[id].span;
        let mut before = std::mem::replace(&mut start.time, Time::ZERO);
        let restarted = State { masking: start.masking.restarted(), ..start.clone() };
        self.trials += 1;
        self.thresholds.push(Thresholds::of(code, id));
        let back = self.fixed_point(code, id, restarted);
        self.thresholds.pop();
        self.trials -= 1;

        let mut repeats = Repeats::AtMost(0, Verdict::Counted);
        if let Some(mut back) = back {
            repeats = self.repeats(code, id, past, &back);
            let all_rounds = self.time_of_rounds(repeats, back.time, span);
            self.stretch_over_rounds(&mut back.masking, all_rounds);
            back.masking.resume(&start.masking);
            start.join(&back, &mut self.work);
            start.time = Time::ZERO;
        }
        let usual = self.usual_round(code, id, &start);
        let (back, mut leaving) = self.round(code, id, start);
        if let Some(back) = back {
            if let (Repeats::AtMost(most, _), Some(fewer)) =
                (&mut repeats, rounds_by_counters(code, id, &back))
            {
                *most = fewer.min(*most);
            }
            let usual = usual.filter(|usual| usual.rank() < back.time.rank());
            if let (Repeats::AtMost(most, _), Some(usual)) = (&mut repeats, usual) {
                let dear = most.div_ceil(SELDOM_PERIOD);
                before = self.paths.then_up_to(before, *most - dear, usual);
                *most = dear;
            }
            let rounds = self.time_of_rounds(repeats, back.time, span);
            before = self.paths.then(before, rounds);
            if let Repeats::Unbounded(_) = repeats {
                leaving.stop(Time::exactly(u64::MAX));
            }
        }
        for time in leaving.times() {
            *time = self.paths.then(before, *time);
        }
        (leaving, repeats.verdict())
    }

    /// A stretch that one round may leave running may last for all of them.
    fn stretch_over_rounds(&mut self, masking: &mut Masking, all_rounds: Time) {
        let are_all_off = masking.stretches.iter().any(|it| it.gate == GLOBAL && it.is_unbroken);
        let is_endless = matches!(all_rounds.around, Err(Cause::Endless(_)));
        for mut stretch in std::mem::take(&mut masking.stretches) {
            if stretch.is_unbroken || (are_all_off && stretch.gate != GLOBAL) {
                stretch.time = all_rounds;
                match stretch {
                    _ if !is_endless => {}
                    // It ends too close to where it starts again for any interrupt to come between.
                    Stretch { holders: 0, .. } => self.note_stretch(stretch, Ending::Enabled),
                    Stretch { gate: GLOBAL, .. } => self.note_stretch(stretch, Ending::Never),
                    _ => {
                        self.note_stretch(stretch, Ending::Suspended);
                        continue;
                    }
                }
            }
            masking.stretches.push(stretch);
        }
    }

    /// The time of a round that passes no [`Note::Seldom`], if the loop has one.
    fn usual_round(&mut self, code: &'a Code, id: usize, start: &State) -> Option<Time> {
        let region = &code.regions[id];
        let mut statements =
            code.blocks[region.blocks.clone()].iter().flat_map(|block| &block.statements);
        let has_note = statements.any(|stmt| matches!(stmt.kind, StmtKind::Note(Note::Seldom)));
        if !has_note || !region.is_innermost || self.input.calls.recursive.contains(code.id) {
            return None;
        }
        let outer = self.skips_seldom_in.replace(code.id);
        self.trials += 1;
        let (back, _) = self.round(code, id, start.clone());
        self.trials -= 1;
        self.skips_seldom_in = outer;
        Some(back?.time)
    }

    /// What comes back to the loop's start, and what leaves it.
    pub(crate) fn round(
        &mut self,
        code: &'a Code,
        id: usize,
        state: State,
    ) -> (Option<State>, Pending) {
        let start = code.regions[id].blocks.start;
        let mut pending = Pending { states: vec![(start, state)], ..Pending::default() };
        self.pass(code, id, &mut pending);
        (pending.take(start), pending)
    }

    /// Gives a state that covers all that ever comes back to the loop's start, with one round's time.
    fn fixed_point(&mut self, code: &'a Code, id: usize, mut state: State) -> Option<State> {
        let counter_at = |location: Location, width: u8| {
            code.counters(id).find(|counter| match counter.variable {
                Variable::Slot(slot) => location == Location::Slot(slot),
                Variable::Cell(cell) => {
                    location == Location::Memory(cell.at) && cell.width == width
                }
            })
        };
        for trial in 0.. {
            let back = self.round(code, id, state.clone()).0?;
            let thresholds = self.thresholds.last().expect("it has been pushed");
            let widen = |location: Location, old: Value, new: Value| {
                let joined = old.join(new);
                match counter_at(location, old.width) {
                    _ if joined == old => old,
                    Some(counter) if trial < PATIENT_TRIALS => thresholds.stretch(joined, counter),
                    _ => self.code.widened(location, joined, trial),
                }
            };
            if !state.merge(&back, widen, &mut self.work) {
                return Some(back);
            }
            state.time = Time::ZERO;
            state.masking = state.masking.restarted();
        }
        unreachable!("widening ends")
    }
}

impl Codes<'_> {
    /// A value that is still growing at this trial of a fixed point.
    pub fn widened(&self, location: Location, value: Value, trial: u32) -> Value {
        let ceiling = match location {
            Location::Memory(at) => self.ceilings.get(&at),
            Location::Slot(_) => None,
        };
        let is_above =
            |&&it: &&u64| value.range().bounds(false).1 <= it.into() && value.object.is_none();
        match (trial, ceiling.filter(is_above)) {
            (0 | 1, _) => value,
            (_, Some(&ceiling)) => Value::new(0, ceiling.into(), 1, value.width),
            (2, None) => value.widened(),
            _ => Value::any(value.width).pointing_into(value.object),
        }
    }
}
