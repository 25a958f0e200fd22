//! Shares the work out among guesses, the solver and longer runs.

use fastrand::Rng;
use lockstep_diagnostics::{Diagnostic, Severity};

use super::corpus::Corpus;
use super::solve::{Path, Solving};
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
const MAX_FINDINGS: usize = 10;
/// Any number would do.
const SEED: u64 = 0x8051;

pub struct Searcher<'a> {
    inputs: &'a Inputs,
    options: SearchOptions<'a>,
    search: &'a mut Search,
    bench: Bench<'a>,
    corpus: Corpus,
    solving: Solving,
    rng: Rng,
    /// That of the least trusted inputs that are changed by now.
    trust: Trust,
    /// Whether some trial has come to an input of each trust.
    met: [bool; 3],
    has_read: bool,
    work: u64,
    budget: u64,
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
            solving: Solving::default(),
            rng: Rng::with_seed(SEED),
            trust: Trust::Sure,
            met,
            has_read: false,
            work: 0,
            budget: u64::from(options.effort) * WORK_PER_EFFORT,
        }
    }

    /// The surest inputs come first, so that no false alarm hides a fault.
    pub fn run(&mut self) {
        for trust in [Trust::Sure, Trust::Doubtful, Trust::Stored] {
            self.trust = trust;
            if trust == Trust::Sure || self.met[trust as usize] {
                self.try_plan(self.first_plan());
            }
            if self.has_read && trust == Trust::Sure || self.met[trust as usize] {
                self.explore();
            }
        }
    }

    fn first_plan(&self) -> Plan {
        let mut plan = self.bench.first_plan();
        let input = self.options.input;
        if !input.is_empty() {
            plan.scenario.reads.insert(Key::SBUF, input.to_vec());
            plan.scenario.reads.insert(Key::RI, vec![1; input.len()]);
        }
        plan
    }

    fn explore(&mut self) {
        let (start, mut stall, mut solver_work) = (self.work, 0, 0);
        let mut last_gain = start;
        loop {
            let later = self.met[self.trust as usize + 1..].iter().filter(|&&it| it).count();
            let share = self.budget.saturating_sub(start) / (1 + later as u64);
            let (before, end) = (self.work, start + share);
            if before >= end || self.search.findings.len() >= MAX_FINDINGS {
                return;
            }
            let most_stall = if self.has_read {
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
            } else if later == 0 && self.outwait(end) {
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
        let mut patience = plan.patience;
        while !self.bench.ends && self.uncrossed() == before && self.work + 8 * patience < end {
            patience *= 4;
            plan.patience = patience;
            let mut plan = plan.clone();
            guess::keep_raising(&mut plan, &mut self.rng);
            self.try_plan(plan);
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
        self.work += path.work;
        let mut has_gained = false;
        while self.work < end
            && let Some(query) = path.queries.pop()
        {
            if !is_thorough && !query.is_promising(&self.search.crossings) {
                continue;
            }
            let (scenario, work) =
                self.solving.answer(&mut path, &query, &trial, &self.search.crossings);
            self.work += work;
            let Some(scenario) = scenario else { continue };
            if self.try_plan(Plan { scenario, ..trial.plan }) {
                self.solving.reward(&query);
                has_gained = true;
            }
        }
        if !is_thorough {
            self.corpus.put_off(trial);
        }
        has_gained
    }

    /// Gives whether the trial has done something new.
    fn try_plan(&mut self, plan: Plan) -> bool {
        let max_cycles = self.options.max_cycles.min(self.budget.saturating_sub(self.work));
        let is_first = plan.is_natural;
        let mut trial = self.bench.run(plan, self.trust, max_cycles, self.rng.fork());
        self.work += trial.work;
        self.met.iter_mut().zip(trial.withheld).for_each(|(met, withheld)| *met |= withheld);
        self.has_read |= !trial.given.is_empty();
        let is_new = self.corpus.is_new(&trial, &self.search.dearest);
        if is_new && trial.problem.is_none() {
            self.work += self.bench.compare(&mut trial);
        }
        if let Some(problem) = trial.problem.take() {
            return self.report(problem, &trial.plan);
        }
        if is_new {
            self.search.runs += 1;
            trial.crossings.iter().for_each(|(label, count)| self.search.crossings[label] += count);
            self.corpus.add(trial, &mut self.search.dearest);
        } else if is_first {
            self.corpus.remember(false, trial);
        }
        is_new
    }

    /// Gives whether it is news.
    fn report(&mut self, problem: Diagnostic, plan: &Plan) -> bool {
        let is_same = |it: &Diagnostic| (it.code, it.span) == (problem.code, problem.span);
        let known =
            self.search.findings.iter().map(|it| &it.diagnostic).chain(&self.search.warnings);
        if known.into_iter().any(is_same) {
            return false;
        }
        let is_ours = problem.code == "stage-mismatch";
        let mut scenario = plan.scenario.clone();
        let mut trust = self.trust;
        if trust != Trust::Sure {
            let surer = Plan { scenario: self.sure_part(&scenario), is_natural: true, ..*plan };
            let trial =
                self.bench.run(surer, Trust::Sure, self.options.max_cycles, self.rng.fork());
            self.work += trial.work;
            if trial.problem.as_ref().is_some_and(is_same) {
                (scenario, trust) = (trial.plan.scenario, Trust::Sure);
            }
        }
        let diagnostic = match trust {
            _ if is_ours => problem,
            Trust::Sure => problem,
            Trust::Doubtful => {
                let note = "this needs values of registers or volatile objects, or an interrupt, that the chip may never give";
                Diagnostic { severity: Severity::Warning, ..problem }.note(note)
            }
            Trust::Stored => return false,
        };
        self.search.findings.push(Finding { diagnostic, inputs: scenario.to_json(self.inputs) });
        true
    }

    fn sure_part(&self, scenario: &Scenario) -> Scenario {
        let mut part = scenario.clone();
        part.reads.retain(|&key, _| matches!(self.inputs.trust(key), Some((Trust::Sure, _))));
        part.interrupts.retain(|it| self.inputs.interrupts.get(&it.number) == Some(&Trust::Sure));
        part
    }
}
