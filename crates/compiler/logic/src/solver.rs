//! Answers whether a wire can be true, under assumptions that only grow.

use crate::circuit::{Circuit, Gate, Wire};
use crate::samples::{Samples, is_free};
use crate::sat::Sat;
use crate::sweep::{Conditional, Local, Sweep};

/// The conflicts of the first try, which comes before sweeping.
const FIRST_CONFLICTS: u64 = 500;
/// Every value of so many inputs is tried before sweeping, and of so many after all else.
const FEW_INPUTS: [usize; 2] = [16, 22];
/// A new model takes at least so many lanes.
const MODEL_LANES: u64 = 0xffff;
/// The six lowest inputs take all their values within a word.
const PATTERNS: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Impossible,
    /// The sample in this lane shows it, until the next question.
    Possible(u32),
    Unknown,
}

/// When to give up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// One short search, in which products and quotients may have any value.
    Brief,
    /// One search of so many conflicts, for a goal that is probably possible.
    Limited(u64),
    /// With sweeping, and then so many conflicts.
    Thorough(u64),
}

#[derive(Default)]
pub struct Solver {
    pub circuit: Circuit,
    assumptions: Vec<Wire>,
    /// How many of those `sat` has.
    asserted: usize,
    samples: Samples,
    /// Most solvers never need it.
    sat: Option<Sat>,
    local_sweep: Sweep<Local>,
    conditional_sweep: Sweep<Conditional>,
    /// How many models have been found.
    pub(crate) models: u32,
}

impl Solver {
    pub fn assume(&mut self, wire: Wire) {
        if wire != Wire::TRUE && !self.is_assumed(wire) {
            self.assumptions.push(wire);
        }
    }

    pub fn is_assumed(&self, wire: Wire) -> bool {
        self.assumptions.contains(&wire)
    }

    /// A measure of the time that SAT has taken, which is the same in every run.
    pub fn work(&self) -> u64 {
        self.sat.as_ref().map_or(0, Sat::propagations)
    }

    /// The lanes whose samples meet the assumptions.
    pub fn live(&mut self) -> u64 {
        let lanes = self.assumptions.iter().map(|&wire| self.samples.of(&self.circuit, wire));
        lanes.fold(u64::MAX, |live, lanes| live & lanes)
    }

    /// The lanes in which the wire is true, live or not.
    pub fn lanes(&mut self, wire: Wire) -> u64 {
        self.samples.of(&self.circuit, wire)
    }

    /// The value of a word in one lane.
    pub fn number(&mut self, bits: &[Wire], lane: u32) -> u64 {
        bits.iter().rev().fold(0, |number, &bit| number << 1 | self.lanes(bit) >> lane & 1)
    }

    /// Looks for values that make `goal` and all assumptions true.
    pub fn find(&mut self, goal: Wire, effort: Effort) -> Answer {
        if let Effort::Limited(conflicts) = effort {
            return self.search(goal, conflicts, true);
        }
        let answer = self.search(goal, FIRST_CONFLICTS, false);
        let (Answer::Unknown, Effort::Thorough(conflicts)) = (answer, effort) else {
            return answer;
        };
        // Multipliers and dividers with few inputs are as hard for SAT as they are easy to try.
        if let Some(answer) = self.exhaust(goal, FEW_INPUTS[0]) {
            return answer;
        }
        // The goal's counterpart may be among the assumptions, so those are swept too.
        let roots = [&[goal], &self.assumptions[..]].concat();
        let mut sweep = std::mem::take(&mut self.local_sweep);
        let roots = sweep.run(self, &roots);
        self.local_sweep = sweep;
        roots[1..].iter().for_each(|&assumption| self.assume(assumption));
        let answer = self.search(roots[0], FIRST_CONFLICTS, false);
        if answer != Answer::Unknown {
            return answer;
        }
        let mut sweep = std::mem::take(&mut self.conditional_sweep);
        let swept = sweep.run(self, &roots)[0];
        self.conditional_sweep = sweep;
        match self.search(swept, conflicts, true) {
            Answer::Unknown => self.exhaust(swept, FEW_INPUTS[1]).unwrap_or(Answer::Unknown),
            answer => answer,
        }
    }

    /// After a brief search without an answer: whether the wire is true in the model that no sample
    /// bore out. None if there was no model.
    pub fn suspects(&self, wire: Wire) -> Option<bool> {
        let holds = self.sat.as_ref()?.model(wire.gate())?;
        Some(holds != wire.is_inverted())
    }

    /// Tries so many rounds of random samples, and never answers that the goal is impossible.
    pub fn guess(&mut self, goal: Wire, rounds: u32) -> Answer {
        for _ in 0..rounds {
            if let Some(answer) = self.sampled(goal) {
                return answer;
            }
            self.samples.redraw();
        }
        Answer::Unknown
    }

    fn sampled(&mut self, goal: Wire) -> Option<Answer> {
        let lanes = self.live() & self.lanes(goal);
        (lanes != 0).then(|| Answer::Possible(lanes.trailing_zeros()))
    }

    /// Only a sample shows that a goal is possible, so a model is never taken on trust.
    pub(crate) fn search(&mut self, goal: Wire, mut conflicts: u64, may_expand: bool) -> Answer {
        if goal == Wire::FALSE || self.is_assumed(!goal) {
            return Answer::Impossible;
        }
        if let Some(answer) = self.sampled(goal) {
            return answer;
        }
        loop {
            let (sat, circuit) = self.sat();
            match sat.allows(circuit, goal, &mut conflicts) {
                Some(true) => self.import_model(),
                Some(false) => return Answer::Impossible,
                None => return Answer::Unknown,
            }
            if let Some(answer) = self.sampled(goal) {
                return answer;
            }
            let (sat, circuit) = self.sat();
            // A round without conflicts must count too.
            conflicts = conflicts.saturating_sub(FIRST_CONFLICTS / 16);
            if !sat.refine(circuit, may_expand) {
                return Answer::Unknown;
            }
        }
    }

    /// Tells SAT of two wires that are equal under the assumptions.
    pub(crate) fn equate(&mut self, first: Wire, second: Wire) {
        let (sat, circuit) = self.sat();
        sat.equate(circuit, first, second);
    }

    fn sat(&mut self) -> (&mut Sat, &mut Circuit) {
        let sat = self.sat.get_or_insert_default();
        for &assumption in &self.assumptions[self.asserted..] {
            sat.require(&mut self.circuit, assumption);
        }
        self.asserted = self.assumptions.len();
        (sat, &mut self.circuit)
    }

    fn import_model(&mut self) {
        self.models += 1;
        let lanes = !self.live() | MODEL_LANES.rotate_left(self.models.wrapping_mul(16));
        let sat = self.sat.as_ref().expect("it has found the model");
        self.samples.import(&self.circuit, lanes, |position| sat.model(position));
    }

    fn cone(&self, goal: Wire) -> Vec<usize> {
        self.circuit.cone(&[&[goal], &self.assumptions[..]].concat(), |_| false)
    }

    /// None if the goal and the assumptions read memory, or more than `limit` inputs.
    fn exhaust(&mut self, goal: Wire, limit: usize) -> Option<Answer> {
        let cone = self.cone(goal);
        let inputs = Vec::from_iter(cone.iter().copied().filter(|&it| is_free(&self.circuit, it)));
        if inputs.len() > limit || inputs.iter().any(|&it| self.circuit.gates[it] != Gate::Input) {
            return None;
        }
        self.sampled(goal);
        let rounds = 1u64 << inputs.len().saturating_sub(PATTERNS.len());
        let found = (0..rounds).find_map(|round| {
            for (number, &position) in inputs.iter().enumerate() {
                let lanes = match number.checked_sub(PATTERNS.len()) {
                    Some(bit) => (round >> bit & 1).wrapping_neg(),
                    None => PATTERNS[number],
                };
                self.samples.set(position, lanes);
            }
            self.samples.evaluate(&self.circuit, &cone);
            self.sampled(goal)
        });
        // The gates outside the cone are out of date.
        self.models += 1;
        self.samples.forget();
        Some(found.unwrap_or(Answer::Impossible))
    }
}
