//! How often a label is crossed within one call of its function.
//!
//! A longer streak is progress that no total shows, such as one more letter of a keyword that matches.

use cranelift_entity::SecondaryMap;
use lockstep_source::{FuncId, LabelId, LabelKind, Program};

/// Up to here, each further crossing is news.
pub const EXACT_STREAK: u64 = 16;

pub struct Streaks<'a> {
    program: &'a Program,
    calls: SecondaryMap<FuncId, u64>,
    /// With the number of the call in which it was counted.
    current: SecondaryMap<LabelId, (u64, u64)>,
}

impl<'a> Streaks<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, calls: SecondaryMap::new(), current: SecondaryMap::new() }
    }

    pub fn of(&self, label: LabelId) -> u64 {
        let (streak, call) = self.current[label];
        if call == self.calls[self.program.labels[label].function] { streak } else { 0 }
    }

    /// Gives the label's streak.
    pub fn cross(&mut self, id: LabelId) -> u64 {
        let label = &self.program.labels[id];
        self.calls[label.function] += u64::from(label.kind == LabelKind::Entry);
        self.current[id] = (self.of(id) + 1, self.calls[label.function]);
        self.current[id].0
    }
}

/// Streaks of the same grade count as alike.
pub fn grade(streak: u64) -> u64 {
    if streak <= EXACT_STREAK { streak } else { EXACT_STREAK + u64::from(streak.ilog2()) }
}
