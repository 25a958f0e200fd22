//! `--check` looks for inputs that cross every label, that show a fault, and that cost most.
//!
//! Each trial runs on the machine, and the source follows it to find the program's faults. A trial
//! that does something new is kept, and all stages are compared on it. Guesses change what is kept.
//! When they stall, the solver turns the branches of what is kept. Work is counted and never timed,
//! so the same build always gives the same result.

mod corpus;
mod dearest;
mod guess;
mod shadow;
mod solve;
mod trial;

pub(crate) use dearest::Dearest;

use cranelift_entity::{EntitySet, SecondaryMap};
use fastrand::Rng;
use lockstep_diagnostics::{Diagnostic, Severity, SourceMap};
use lockstep_source::LabelId;

use self::corpus::Corpus;
use self::solve::Solving;
use self::trial::{Bench, Plan, Trial};
use crate::check::check;
use crate::inputs::{Inputs, Key, Scenario, Trust};
use crate::{Analysis, Ending, Outcome, Stage};

pub const DEFAULT_EFFORT: u32 = 10;
/// The work of a trial is about its cycles.
const WORK_PER_EFFORT: u64 = 2_000_000;
/// So many guesses in a row may do nothing new, for each unit of effort.
const STALL_PER_EFFORT: u32 = 6;
const MAX_FINDINGS: usize = 10;
/// Any number would do.
const SEED: u64 = 0x8051;

#[derive(Clone, Copy)]
pub struct SearchOptions<'a> {
    pub max_cycles: u64,
    /// With 0, there is only the run with `input`.
    pub effort: u32,
    /// What the serial port receives in the first run.
    pub input: &'a [u8],
}

pub struct Search {
    /// Of what could not be compared.
    pub warnings: Vec<Diagnostic>,
    pub findings: Vec<Finding>,
    /// The runs on which all stages were compared.
    pub runs: usize,
    /// How often they have crossed each label.
    pub(crate) crossings: SecondaryMap<LabelId, u64>,
    /// The labels that are not shown to be unreachable.
    pub(crate) labels: Vec<LabelId>,
    pub(crate) dearest: Dearest,
}

impl Search {
    /// The most cycles of any run that has ended.
    pub fn dearest_run(&self) -> Option<u64> {
        self.dearest.program
    }
}

/// Something wrong that chosen inputs show.
pub struct Finding {
    pub diagnostic: Diagnostic,
    /// The file for `--replay`.
    pub inputs: String,
}

/// Fails if the first run does, which has only the user's inputs.
pub fn search(
    analysis: &Analysis,
    sources: &SourceMap,
    options: SearchOptions,
) -> Result<Search, Diagnostic> {
    let build = analysis.build;
    let (warnings, first) = check(build, sources, options.max_cycles, options.input)?;
    let mut search = Search {
        warnings,
        findings: Vec::new(),
        runs: 1,
        crossings: first.crossings.clone(),
        labels: Vec::new(),
        dearest: Dearest::default(),
    };
    if let Ending::Halted(_) = first.ending {
        search.dearest.program = Some(first.cycles);
    }
    let inputs = Inputs::of(build);
    if options.effort > 0 && !inputs.is_empty() && build.first_stage() == Stage::Source {
        Searcher::new(analysis, &inputs, options, &first, &mut search).run();
    }
    search.labels = labels(analysis, &search.crossings);
    Ok(search)
}

fn labels(analysis: &Analysis, crossings: &SecondaryMap<LabelId, u64>) -> Vec<LabelId> {
    let build = analysis.build;
    let image = &build.back.linked.image;
    let lists = image.edges.iter().map(|it| &it.labels).chain([&image.reset_labels]);
    let lists = lists.chain(image.entries.iter().map(|it| &it.labels));
    let lists = lists.chain(image.tables.values().flatten().map(|it| &it.labels));
    let mut in_image = EntitySet::new();
    in_image.extend(lists.flatten().map(|it| LabelId::from_u32(it.as_u32())));
    let is_reached = |label| build.pointers.is_none() || analysis.bounds().reached.contains(label);
    let counts =
        |&label: &LabelId| crossings[label] > 0 || in_image.contains(label) && is_reached(label);
    build.source.labels.keys().filter(counts).collect()
}

struct Searcher<'a> {
    inputs: &'a Inputs,
    options: SearchOptions<'a>,
    search: &'a mut Search,
    bench: Bench<'a>,
    corpus: Corpus,
    solving: Solving,
    rng: Rng,
    trust: Trust,
    /// The kinds of input that some trial has come to.
    met: [bool; 3],
    work: u64,
}

impl<'a> Searcher<'a> {
    fn new(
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
            work: 0,
        }
    }

    /// The surest inputs come first, so that no false alarm hides a fault.
    fn run(&mut self) {
        let budget = u64::from(self.options.effort) * WORK_PER_EFFORT;
        let mut first = self.bench.first_plan();
        if !self.options.input.is_empty() {
            first.scenario.reads.insert(Key::SBUF, self.options.input.to_vec());
            first.scenario.reads.insert(Key::RI, vec![1; self.options.input.len()]);
        }
        for trust in [Trust::Sure, Trust::Doubtful, Trust::Stored] {
            self.trust = trust;
            if trust != Trust::Sure && !self.met[trust as usize] {
                continue;
            }
            let left = budget.saturating_sub(self.work);
            let has_read = self.try_plan(first.clone(), left).1;
            if has_read || self.met[trust as usize] {
                let later = self.met[trust as usize + 1..].iter().filter(|&&it| it).count();
                self.explore(self.work + left / (1 + later as u64));
            }
        }
    }

    fn explore(&mut self, end: u64) {
        let patience = self.options.effort.saturating_mul(STALL_PER_EFFORT);
        let mut stall = 0;
        // The solver gets its share even if guesses keep finding something.
        let mut solved_work = 0;
        let start = self.work;
        while self.work < end && self.search.findings.len() < MAX_FINDINGS {
            let is_due =
                stall >= patience || 3 * solved_work + (end - start) / 8 < self.work - start;
            let before = self.work;
            if is_due && let Some(trial) = self.corpus.next_to_solve() {
                stall = if self.solve(&trial, end) { stall / 2 } else { stall };
                solved_work += self.work - before;
            } else if stall < patience {
                let plan =
                    guess::plan(&self.corpus, &self.bench, self.inputs, self.trust, &mut self.rng);
                stall = if self.try_plan(plan, end - before).0 { 0 } else { stall + 1 };
            } else {
                break;
            }
        }
    }

    /// Gives whether that has led to anything new.
    fn solve(&mut self, trial: &Trial, end: u64) -> bool {
        let mut path = self.solving.path(self.bench.build(), trial, &self.search.crossings);
        self.work += path.work;
        let mut has_gained = false;
        while self.work < end
            && let Some(query) = path.queries.pop()
        {
            let (scenario, work) =
                self.solving.answer(&mut path, &query, trial, &self.search.crossings);
            self.work += work;
            let Some(scenario) = scenario else { continue };
            let plan = Plan { scenario, ..trial.plan.clone() };
            if self.try_plan(plan, end.saturating_sub(self.work)).0 {
                self.solving.reward(&query);
                has_gained = true;
            }
        }
        has_gained
    }

    /// Gives whether the trial has done something new, and whether it has read any input.
    fn try_plan(&mut self, plan: Plan, work_left: u64) -> (bool, bool) {
        let max_cycles = self.options.max_cycles.min(work_left);
        let is_first = plan.is_natural;
        let mut trial = self.bench.run(plan, self.trust, max_cycles, self.rng.fork());
        self.work += trial.work;
        self.met.iter_mut().zip(trial.withheld).for_each(|(met, withheld)| *met |= withheld);
        let has_read = !trial.given.is_empty();
        let is_new = self.corpus.is_new(&trial, &self.search.dearest);
        if is_new && trial.problem.is_none() {
            self.work += self.bench.compare(&mut trial);
        }
        if let Some(problem) = trial.problem.take() {
            return (self.report(problem, &trial.plan), has_read);
        }
        if is_new {
            self.search.runs += 1;
            trial.crossings.iter().for_each(|(label, count)| self.search.crossings[label] += count);
            self.corpus.add(trial, &mut self.search.dearest);
        } else if is_first {
            self.corpus.remember(0, trial);
        }
        (is_new, has_read)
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
