//! Shares the work out among guesses, the solver and longer runs.

use std::collections::BTreeMap;

use fastrand::Rng;
use lockstep_diagnostics::{Diagnostic, Severity};

use super::corpus::{Corpus, News};
use super::path::{Aim, Path};
use super::solve::{Query, queries, repair};
use super::trial::{Bench, Plan, Trial};
use super::{Finding, Search, SearchOptions, guess};
use crate::inputs::{Inputs, Key, Scenario, Trust};
use crate::{Analysis, Outcome};

/// The work of a trial is about its cycles.
const WORK_PER_EFFORT: u64 = 2_000_000;
/// So many guesses in a row may do nothing new, for each unit of effort.
const STALL_PER_EFFORT: u32 = 6;
/// Or so many, while no run has read an input.
const BLIND_STALL: u32 = 6;
const MAX_ATTEMPTS: u32 = 8;
const MAX_LONG_SHOTS: u32 = 2;
/// A checksum may be compared a byte at a time.
const MAX_REPAIRS: usize = 3;
/// A byte at 9600 baud on a classic chip, or at 115,200 on one with a clock for each cycle.
const REAL_SERIAL_GAP: u32 = 1000;
/// Delays before the last new label raise the budget, up to so many cycles of them.
const MAX_PAID_LULLS: u64 = 3_000_000;
/// The search starts from so much of the user's input.
const MAX_SEED_BYTES: usize = 1000;
const MAX_FINDINGS: usize = 10;
/// Any number would do.
const SEED: u64 = 0x8051;

pub struct Searcher<'a> {
    inputs: &'a Inputs,
    options: SearchOptions<'a>,
    search: &'a mut Search,
    bench: Bench<'a>,
    corpus: Corpus,
    /// How often the solver has tried each in vain.
    attempts: BTreeMap<Aim, u32>,
    /// How often with inputs that leave the path before.
    long_shots: BTreeMap<Aim, u32>,
    rng: Rng,
    /// That of the least trusted inputs that are changed by now.
    trust: Trust,
    /// Whether some trial has come to an input of each trust.
    met: [bool; 3],
    has_read: bool,
    work: u64,
}

impl<'a> Searcher<'a> {
    pub fn new(
        analysis: &'a Analysis,
        inputs: &'a Inputs,
        options: SearchOptions<'a>,
        first: &Outcome,
        search: &'a mut Search,
    ) -> Self {
        let mut met = [false; 3];
        inputs.interrupts.values().for_each(|&trust| met[trust as usize] = true);
        Self {
            inputs,
            options,
            search,
            bench: Bench::new(analysis, inputs, first),
            corpus: Corpus::new(analysis),
            attempts: BTreeMap::new(),
            long_shots: BTreeMap::new(),
            rng: Rng::with_seed(SEED),
            trust: Trust::Sure,
            met,
            has_read: false,
            work: 0,
        }
    }

    /// The surest inputs come first, so that no false alarm hides a fault.
    pub fn run(&mut self) {
        for trust in [Trust::Sure, Trust::Doubtful, Trust::Stored] {
            self.trust = trust;
            if self.work >= self.budget() {
                return;
            }
            if trust == Trust::Sure || self.met[trust as usize] {
                self.try_plan(self.first_plan());
                self.explore();
            }
        }
    }

    fn budget(&self) -> u64 {
        u64::from(self.options.effort)
            * (WORK_PER_EFFORT + 2 * self.bench.all_lulls().min(MAX_PAID_LULLS))
    }

    fn first_plan(&self) -> Plan {
        let mut plan = self.bench.first_plan();
        let input = self.options.input;
        if !input.is_empty() {
            plan.scenario.reads.insert(Key::SBUF, input.to_vec());
            plan.patience += input.len().min(MAX_SEED_BYTES) as u64
                * u64::from(plan.scenario.serial_gap.unwrap_or(0));
        }
        plan
    }

    fn explore(&mut self) {
        let (start, mut stall, mut solver_work) = (self.work, 0, 0);
        let mut last_gain = start;
        loop {
            let later = self.met[self.trust as usize + 1..].iter().filter(|&&it| it).count();
            let share = self.budget().saturating_sub(start) / (1 + later as u64);
            let (before, end) = (self.work, start + share);
            if before >= end || self.search.findings.len() >= MAX_FINDINGS {
                return;
            }
            let most_stall = if self.has_read || later == 0 && self.met[self.trust as usize] {
                self.options.effort.saturating_mul(STALL_PER_EFFORT)
            } else {
                BLIND_STALL
            };
            let is_stalled = stall >= most_stall || before - last_gain > share / 4;
            // Guesses get their share even if the solver has more to do, unless it crosses new labels.
            let is_solver_due = is_stalled || 2 * solver_work <= before - start;
            let unsolved = is_solver_due.then(|| self.corpus.next_to_solve(is_stalled)).flatten();
            let has_gained = if let Some(trial) = unsolved {
                let uncrossed = self.uncrossed();
                let has_gained = self.solve(trial, is_stalled, end);
                solver_work += if self.uncrossed() < uncrossed { 0 } else { self.work - before };
                has_gained
            } else if !is_stalled {
                stall += 1;
                let plan =
                    guess::plan(&self.corpus, &self.bench, self.inputs, self.trust, &mut self.rng);
                self.try_plan(plan)
            } else if (later == 0 || !self.has_read) && self.outwait(end) {
                true
            } else {
                return;
            };
            if has_gained {
                (stall, last_gain) = (0, self.work);
            }
        }
    }

    /// Runs the widest plan for longer and longer, in case a delay holds it up. Gives whether that has
    /// crossed a new label.
    fn outwait(&mut self, end: u64) -> bool {
        let before = self.uncrossed();
        let Some(mut plan) = self.corpus.widest().filter(|_| before > 0).cloned() else {
            return false;
        };
        while !self.bench.ends && self.uncrossed() == before && self.work + 6 * plan.patience < end
        {
            plan.patience *= 4;
            guess::keep_raising(&mut plan, self.inputs, self.trust, &mut self.rng);
            self.try_plan(plan.clone());
        }
        self.uncrossed() < before
    }

    fn uncrossed(&self) -> usize {
        self.search.labels.iter().filter(|&&label| self.search.crossings[label] == 0).count()
    }

    /// Unless it `is_thorough`, it aims only at new labels and at faults. Gives whether that has led to
    /// anything new.
    fn solve(&mut self, trial: Trial, is_thorough: bool, end: u64) -> bool {
        let mut path = Path::of(self.bench.build(), &trial);
        let mut has_gained = false;
        let mut queries = queries(&path);
        let is_known =
            |query: &Query| matches!(query.aim, Aim::Label(it) if self.corpus.streaks[it] > 0);
        queries.sort_by_key(is_known);
        for query in queries {
            self.work += std::mem::take(&mut path.work);
            let is_promising = query.is_promising(&self.corpus.streaks);
            let attempts = self.attempts.entry(query.aim).or_default();
            if self.work >= end || *attempts >= MAX_ATTEMPTS || !is_thorough && !is_promising {
                continue;
            }
            *attempts += 1;
            let scenario = &trial.plan.scenario;
            let before = self.streak_of(query.aim);
            has_gained |= match path.turn(query.condition, &[], scenario) {
                Some(scenario) => self.try_plan(Plan { scenario, ..trial.plan }),
                // Another way to the same place may allow what this one does not.
                None if is_promising
                    && before == 0
                    && *self.long_shots.entry(query.aim).or_default() < MAX_LONG_SHOTS =>
                {
                    *self.long_shots.entry(query.aim).or_default() += 1;
                    let scenario = path.turn_loosely(query.condition, scenario);
                    scenario.is_some_and(|scenario| self.try_and_repair(scenario, &trial))
                }
                // That has taken no trial.
                None => {
                    self.attempts.entry(query.aim).and_modify(|attempts| *attempts -= 1);
                    false
                }
            };
            if self.streak_of(query.aim) > before {
                self.attempts.remove(&query.aim);
            }
        }
        self.work += path.work;
        if !is_thorough {
            self.corpus.put_off(trial);
        }
        has_gained
    }

    fn streak_of(&self, aim: Aim) -> u64 {
        if let Aim::Label(label) = aim { self.corpus.streaks[label] } else { 0 }
    }

    fn try_and_repair(&mut self, mut scenario: Scenario, parent: &Trial) -> bool {
        let mut has_gained = false;
        for _ in 0..MAX_REPAIRS {
            let trial = self.trial(Plan { scenario, ..parent.plan }, self.trust);
            let mut path = Path::of(self.bench.build(), &trial);
            let repaired = repair(&mut path, &trial, parent);
            self.work += path.work;
            has_gained |= self.judge(trial, false);
            let Some(repaired) = repaired else { return has_gained };
            scenario = repaired;
        }
        self.try_plan(Plan { scenario, ..parent.plan }) || has_gained
    }

    fn trial(&mut self, plan: Plan, trust: Trust) -> Trial {
        let trial = self.bench.run(
            plan,
            trust,
            self.options.max_cycles.min(self.budget()),
            self.rng.fork(),
        );
        self.work += trial.work;
        self.met.iter_mut().zip(trial.withheld).for_each(|(met, withheld)| *met |= withheld);
        self.has_read |= !trial.given.is_empty();
        trial
    }

    /// Gives whether the trial has done something new.
    fn try_plan(&mut self, plan: Plan) -> bool {
        let is_first = plan.is_natural;
        let trial = self.trial(plan, self.trust);
        self.judge(trial, is_first)
    }

    fn judge(&mut self, mut trial: Trial, is_first: bool) -> bool {
        let is_new = self.corpus.is_new(&trial, &self.search.dearest);
        let is_first_to_cross = |(label, &count)| count > 0 && self.search.crossings[label] == 0;
        let has_new_label = trial.crossings.iter().any(is_first_to_cross);
        let is_compared = has_new_label || trial.dearest.program > self.search.dearest.program;
        if is_compared && trial.problem.is_none() {
            self.work += self.bench.compare(&mut trial);
        }
        if let Some(problem) = trial.problem.take() {
            return self.report(problem, &trial);
        }
        if is_compared {
            self.search.runs += 1;
            trial.crossings.iter().for_each(|(label, count)| self.search.crossings[label] += count);
        }
        if is_new {
            self.corpus.add(trial, has_new_label, &mut self.search.dearest);
        } else if is_first {
            self.corpus.remember(News::Little, trial);
        }
        is_new
    }

    /// Gives whether it is news.
    fn report(&mut self, problem: Diagnostic, trial: &Trial) -> bool {
        let is_same = |it: &Diagnostic| (it.code, it.span) == (problem.code, problem.span);
        let known =
            self.search.findings.iter().map(|it| &it.diagnostic).chain(&self.search.warnings);
        if known.into_iter().any(is_same) {
            return false;
        }
        let is_ours = problem.code == "stage-mismatch";
        let mut scenario = trial.plan.scenario.clone();
        let mut trust = self.trust.max(Trust::Doubtful);
        let sure = self.sure_plan(trial);
        let repeated = self.trial(sure, Trust::Sure);
        if repeated.problem.as_ref().is_some_and(is_same) {
            (scenario, trust) = (repeated.plan.scenario, Trust::Sure);
        }
        let diagnostic = match trust {
            _ if is_ours => problem,
            Trust::Sure => problem,
            Trust::Doubtful => {
                let note = "this needs inputs that the chip may never give, or not so quickly";
                Diagnostic { severity: Severity::Warning, ..problem }.note(note)
            }
            Trust::Stored => return false,
        };
        self.search.findings.push(Finding { diagnostic, inputs: scenario.to_json(self.inputs) });
        true
    }

    /// A trial's plan, with only what the world can surely do.
    fn sure_plan(&self, trial: &Trial) -> Plan {
        let mut plan = Plan { is_natural: true, ..trial.plan.clone() };
        let Scenario { reads, interrupts, serial_gap } = &mut plan.scenario;
        reads.retain(|&key, _| matches!(self.inputs.trust(key), Some((Trust::Sure, _))));
        interrupts.retain(|it| self.inputs.interrupts.get(&it.number) == Some(&Trust::Sure));
        *serial_gap = (*serial_gap).max(Some(REAL_SERIAL_GAP));
        let bytes = reads.get(&Key::SBUF).map_or(0, Vec::len);
        plan.patience += trial.cycles + bytes as u64 * u64::from(REAL_SERIAL_GAP);
        plan
    }
}
