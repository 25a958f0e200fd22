//! The trials that have done something new.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use fastrand::Rng;
use lockstep_source::{FuncId, LabelId};

use super::dearest::Dearest;
use super::streaks::{EXACT_STREAK, grade};
use super::trial::{Plan, Trial};
use crate::Analysis;

/// Their tapes take memory.
const MAX_UNSOLVED: usize = 32;

/// The most that a trial has done for the first time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    Little,
    Streak,
    Label,
}

#[derive(Default)]
pub struct Corpus {
    plans: Vec<(Plan, u64)>,
    /// The most that one trial has crossed each label, in all and in one streak.
    counts: SecondaryMap<LabelId, u64>,
    pub streaks: SecondaryMap<LabelId, u64>,
    /// The plan with the dearest run of the program, and of each function that has a bound.
    dearest: BTreeMap<Option<FuncId>, usize>,
    /// The functions that have a bound. Any other can be made as dear as one likes.
    is_bounded: SecondaryMap<FuncId, bool>,
    /// The most labels that one plan has crossed, and that plan.
    widest: Option<(usize, usize)>,
    unsolved: Vec<(News, Trial)>,
    /// Their promising questions have been asked.
    put_off: Vec<Trial>,
}

impl Corpus {
    pub fn new(analysis: &Analysis) -> Self {
        let times = analysis.bounds().functions.iter();
        let is_bounded =
            times.map(|(id, time)| (id, time.is_some_and(|it| it.worst().is_ok()))).collect();
        Self { is_bounded, ..Self::default() }
    }

    pub fn is_new(&self, trial: &Trial, dearest: &Dearest) -> bool {
        let is_more = |(label, &count): (LabelId, &u64)| {
            count.checked_ilog2() > self.counts[label].checked_ilog2()
        };
        self.plans.is_empty()
            || trial.crossings.iter().any(is_more)
            || self.longer_streaks(trial).next().is_some()
            || self.records(trial, dearest).next().is_some()
    }

    fn longer_streaks<'a>(
        &'a self,
        trial: &'a Trial,
    ) -> impl Iterator<Item = (LabelId, &'a (u64, u64))> {
        let is_longer = |&(label, &(streak, _)): &(LabelId, &(u64, u64))| {
            grade(streak) > grade(self.streaks[label])
        };
        trial.streaks.iter().filter(is_longer)
    }

    fn records<'a>(
        &'a self,
        trial: &'a Trial,
        dearest: &'a Dearest,
    ) -> impl Iterator<Item = Option<FuncId>> {
        let is_dearer = |(id, cycles): &(&FuncId, &u64)| {
            self.is_bounded[**id] && Some(*cycles) > dearest.calls.get(id)
        };
        let calls = trial.dearest.calls.iter().filter(is_dearer).map(|(&id, _)| Some(id));
        calls.chain((trial.dearest.program > dearest.program).then_some(None))
    }

    pub fn add(&mut self, mut trial: Trial, has_new_label: bool, dearest: &mut Dearest) {
        let records = Vec::from_iter(self.records(&trial, dearest));
        self.dearest.extend(records.into_iter().map(|record| (record, self.plans.len())));
        dearest.program = dearest.program.max(trial.dearest.program);
        for (&id, &cycles) in &trial.dearest.calls {
            dearest.calls.entry(id).and_modify(|most| *most = cycles.max(*most)).or_insert(cycles);
        }
        let short = self.longer_streaks(&trial).filter(|(_, (streak, _))| *streak <= EXACT_STREAK);
        let last = short.map(|(label, &(streak, cycle))| (cycle, (label, streak))).max();
        let last_news = last.map(|(cycle, _)| cycle);
        trial.news = last.map(|(_, news)| news);
        let mut labels = 0;
        for (label, &count) in trial.crossings.iter().filter(|(_, count)| **count > 0) {
            labels += 1;
            self.counts[label] = self.counts[label].max(count);
            self.streaks[label] = self.streaks[label].max(trial.streaks[label].0);
        }
        self.widest = self.widest.max(Some((labels, self.plans.len())));
        self.plans.push((trial.plan.clone(), trial.cycles));
        // Guesses favour the last values of a plan, which are then those that have led to the news.
        if let Some(cycle) = last_news {
            let scenario = trial.plan.scenario.until(cycle, &trial.moments);
            self.plans.push((Plan { scenario, ..trial.plan }, trial.cycles));
        }
        let news = if last_news.is_some() { News::Streak } else { News::Little };
        self.remember(if has_new_label { News::Label } else { news }, trial);
    }

    /// Keeps a trial for the solver.
    pub fn remember(&mut self, news: News, trial: Trial) {
        if !trial.given.is_empty() {
            self.unsolved.push((news, trial));
            self.unsolved.sort_by_key(|&(news, _)| news);
            self.unsolved.drain(..self.unsolved.len().saturating_sub(MAX_UNSOLVED));
        }
    }

    /// The latest of those with the greatest news.
    pub fn next_to_solve(&mut self, is_thorough: bool) -> Option<Trial> {
        let unsolved = self.unsolved.pop().map(|(_, trial)| trial);
        unsolved.or_else(|| self.put_off.pop_if(|_| is_thorough))
    }

    pub fn put_off(&mut self, trial: Trial) {
        self.put_off.push(trial);
        self.put_off.drain(..self.put_off.len().saturating_sub(MAX_UNSOLVED));
    }

    pub fn widest(&self) -> Option<&Plan> {
        self.widest.map(|(_, position)| &self.plans[position].0)
    }

    /// With the cycles of its run.
    pub fn choose(&self, rng: &mut Rng) -> Option<&(Plan, u64)> {
        let count = Some(self.plans.len()).filter(|&count| count > 0)?;
        let position = match rng.u8(..6) {
            0 => self.dearest.get(&None).copied(),
            1 => rng.choice(self.dearest.values()).copied(),
            2 => self.widest.map(|(_, position)| position),
            3 => Some(count - 1 - rng.usize(..count.min(4))),
            _ => None,
        };
        self.plans.get(position.unwrap_or_else(|| rng.usize(..count).max(rng.usize(..count))))
    }
}
