//! Bounds that are linear in a parameter. Each is checked at every value that the program may pass:
//! at the first few one by one, and at the others in runs.

use lockstep_source::{FuncId, LocalId, Type};

use crate::execute::Analyser;
use crate::state::State;
use crate::value::Value;

/// How many single values or runs are checked.
const MAX_VALUES: u64 = 256;
/// How many single values come before the runs.
const FIRST_VALUES: u64 = 64;
const WORK: u64 = 6_000_000;
const WORK_OF_RUN: u64 = 100_000;

/// A call takes at most `base + slope * parameter` cycles. The program passes from `first` to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Formula {
    pub base: i64,
    pub slope: u64,
    pub parameter: LocalId,
    pub first: u64,
    pub last: u64,
    /// Above the first number, the parameter is to be rounded up to a multiple of the second.
    pub rounding: Option<(u64, u64)>,
}

impl Formula {
    /// One that holds for the calls of two copies of a function.
    pub fn join(self, other: Self) -> Option<Self> {
        let roundings = self.rounding.into_iter().chain(other.rounding);
        (self.parameter == other.parameter).then_some(Self {
            base: self.base.max(other.base),
            slope: self.slope.max(other.slope),
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            rounding: roundings.reduce(|ours, theirs| (ours.0.min(theirs.0), ours.1.max(theirs.1))),
            ..self
        })
    }

    /// Its greatest value.
    pub fn most(self) -> i128 {
        i128::from(self.base) + i128::from(self.slope) * i128::from(self.last)
    }
}

impl Analyser<'_> {
    pub(crate) fn find_formulas(&mut self) {
        let mut spent = 0;
        for (id, function) in &self.input.program.functions {
            let varies = self.bounds.functions[id].is_some_and(|time| !time.is_exact());
            if varies && !self.abandoned.contains(id) {
                let mut parameters = 0..function.parameters.len();
                self.bounds.formulas[id] =
                    parameters.find_map(|position| self.formula(id, position, &mut spent));
            }
        }
    }

    fn formula(&mut self, id: FuncId, position: usize, spent: &mut u64) -> Option<Formula> {
        let types = &self.input.program.types;
        let function = &self.input.program.functions[id];
        let parameter = function.parameters[position];
        let Type::Int(int) = types[function.locals[parameter].ty] else { return None };
        let mut arguments = self.calls.arguments[id].clone();
        let (least, greatest) = arguments[position].range().bounds(int.signed);
        let first = u64::try_from(least.max(0)).ok()?;
        let greatest = u64::try_from(greatest).ok()?;
        let last = if greatest - first < MAX_VALUES { greatest } else { first + FIRST_VALUES };
        let state = State::new(self.objects.constants.clone(), self.masking_at_any_time());
        let mut worst_within = |from: i128, to: u64| {
            let extent = (i128::from(to) - from).unsigned_abs();
            arguments[position] = Value::new(from as u64, extent, 1, int.bytes);
            let follow = |this: &mut Self| this.follow(id, &arguments, &state);
            let (outcome, work) = match extent {
                _ if *spent >= WORK => return None,
                0 => self.apart(follow),
                _ => self.apart_within(Self::HASTY_TRIAL..Self::HASTY_TRIAL + WORK_OF_RUN, follow),
            };
            *spent += work;
            i64::try_from(outcome?.time()?.worst().ok()?).ok()
        };
        let mut worst = |number: u64| worst_within(number.into(), number);
        // The last step gives the slope, since a loop's first round is often not like the others.
        let at_last = worst(last)?;
        let slope = at_last - worst(last.checked_sub(1).filter(|&it| it > first)?)?;
        let excess = |number: u64, cycles: i64| {
            cycles.checked_sub(slope.checked_mul(number.try_into().ok()?)?)
        };
        let mut base = excess(first, worst(first).filter(|_| slope > 0)?)?;
        let at_end = excess(last, at_last)?;
        // If the start lies far off the line, the time is not linear.
        let is_near = |excess: i64| excess.abs_diff(at_end) <= 2 * slope.unsigned_abs() + 20;
        for number in first..=last {
            base = base.max(excess(number, worst(number).filter(|_| is_near(base))?)?);
        }
        if least < 0 {
            base = base.max(worst_within(least, 0)?);
        }
        let is_linear = is_near(base);
        let step = (greatest / MAX_VALUES + 1).next_power_of_two();
        let (mut done, mut steepest) = (last, slope.unsigned_abs());
        // A counter of two bytes takes a little longer every 256 rounds.
        while done < greatest && is_linear {
            let end = (done / step + 1).saturating_mul(step).min(greatest);
            let cycles = worst_within(i128::from(done) + 1, end)?.saturating_sub(base);
            steepest = steepest.max(cycles.max(0).unsigned_abs().div_ceil(end));
            done = end;
        }
        let rounding = (last < greatest).then_some((last, step));
        let formula = Formula { base, slope: steepest, parameter, first, last: greatest, rounding };
        (is_linear && 4 * steepest <= 5 * slope.unsigned_abs() + 4).then_some(formula)
    }
}
