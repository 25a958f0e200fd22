//! One run with chosen inputs.

use cranelift_entity::{EntitySet, SecondaryMap};
use fastrand::Rng;
use lockstep_diagnostics::Diagnostic;
use lockstep_sim::Ram;
use lockstep_source::{FuncId, LabelId};
use rustc_hash::FxHashMap;

use super::dearest::{Dearest, Stopwatch};
use super::streaks::Streaks;
use crate::inputs::{Draw, Feed, Given, Inputs, Key, Moments, Scenario, Trust};
use crate::machine::{END_OF_INPUT, Machine};
use crate::replay::{Followed, Onlooker, Recorder, Replay, Tapes, conclude};
use crate::run::{Meter, Uninitialised};
use crate::{Analysis, Build, Ending, Event, Outcome, RunOptions, Stage};

const LEAST_PATIENCE: u64 = 12_000;
/// Serial input comes quicker than any port would bring it, so that trials are short.
const SERIAL_GAP: u32 = 120;
/// A run of a program that does not end takes at most so many times its patience.
const LONGEST_RUN: u64 = 8;
/// The work of starting the machine, and of starting a stage for each byte of the image.
const START_WORK: u64 = 4000;
const WORK_PER_BYTE: u64 = 1;

#[derive(Clone)]
pub struct Plan {
    pub scenario: Scenario,
    /// The run stops once it has crossed no new label for so many cycles more than any run has needed there.
    pub patience: u64,
    /// Reads that the scenario lacks give what the chip holds.
    pub is_natural: bool,
}

pub struct Trial {
    /// With the values that the run has read, and no others.
    pub plan: Plan,
    pub cycles: u64,
    pub crossings: SecondaryMap<LabelId, u64>,
    /// The longest streak of each label, and about the cycle at which it was reached.
    pub streaks: SecondaryMap<LabelId, (u64, u64)>,
    /// The last streak that no earlier trial has reached.
    pub news: Option<(LabelId, u64)>,
    pub moments: Moments,
    pub dearest: Dearest,
    /// A fault, a pragma that does not hold, or a stage that goes another way.
    pub problem: Option<Diagnostic>,
    pub tapes: Tapes,
    pub given: FxHashMap<u32, Given>,
    pub withheld: [bool; 3],
    pub work: u64,
    ending: Ending,
}

pub struct Bench<'a> {
    analysis: &'a Analysis<'a>,
    inputs: &'a Inputs,
    machine: Machine<'a>,
    roots: Vec<FuncId>,
    /// Enough for all that the first run has done.
    first_patience: u64,
    /// The most cycles that have passed from the first crossing of each label to that of another.
    lulls: SecondaryMap<LabelId, u64>,
    crossed: EntitySet<LabelId>,
    /// Whether the first run has ended.
    pub ends: bool,
}

impl<'a> Bench<'a> {
    pub fn new(analysis: &'a Analysis, inputs: &'a Inputs, first: &Outcome) -> Self {
        let build = analysis.build;
        let ends = matches!(first.ending, Ending::Halted(_));
        let needed = if ends { 2 * first.cycles } else { first.longest_lull };
        Self {
            analysis,
            inputs,
            machine: Machine::new(build, Ram::Arbitrary, true, Some(inputs)),
            roots: build.source.roots().collect(),
            first_patience: needed + LEAST_PATIENCE,
            lulls: SecondaryMap::new(),
            crossed: EntitySet::new(),
            ends,
        }
    }

    pub fn build(&self) -> &'a Build {
        self.analysis.build
    }

    pub fn first_plan(&self) -> Plan {
        let mut scenario = self.build().replay.clone().unwrap_or_default();
        scenario.serial_gap.get_or_insert(SERIAL_GAP);
        let patience =
            if self.crossed.is_empty() { self.first_patience } else { self.usual_patience() };
        Plan { scenario, patience, is_natural: true }
    }

    pub fn usual_patience(&self) -> u64 {
        if self.ends { self.first_patience } else { LEAST_PATIENCE }
    }

    pub fn all_lulls(&self) -> u64 {
        self.lulls.values().sum()
    }

    /// Runs the machine, and lets the source follow.
    pub fn run(&mut self, plan: Plan, trust: Trust, max_cycles: u64, rng: Rng) -> Trial {
        let Plan { scenario, patience, is_natural } = plan;
        let build = self.build();
        let max_cycles = max_cycles.min((patience + self.all_lulls()).saturating_mul(LONGEST_RUN));
        let (mut seen, mut deadline, mut last) = (EntitySet::new(), patience, None);
        let (lulls, mut news) = (&self.lulls, Vec::new());
        let (mut current, mut streaks) =
            (Streaks::new(&build.source), SecondaryMap::<_, (u64, u64)>::new());
        let observer = &mut |event, cycles: u64| {
            let Event::Label(label) = event else { return true };
            let streak = current.cross(label);
            if streak > streaks[label].0 {
                streaks[label] = (streak, cycles);
            }
            if seen.insert(label) {
                let lull = last
                    .replace((label, cycles))
                    .map(|(earlier, then)| (earlier, label, cycles - then));
                news.extend(lull);
                deadline = deadline.max(cycles + patience + lulls[label] + lulls[label] / 4);
            }
            cycles <= deadline
        };
        let options = RunOptions {
            stage: Stage::Machine,
            max_cycles,
            input: &mut std::iter::empty(),
            observer,
        };
        let mut meter = Meter::new(build, options, Uninitialised::Fault);
        let mut recorder = Recorder::new(build).with_tapes();
        let mut feed = Feed::new(self.inputs, scenario).drawing(Draw::new(rng, trust, is_natural));
        let (ending, cycles) = self.machine.run(&mut meter, Some(&mut recorder), Some(&mut feed));
        // Time in which the chip sleeps is no work.
        let Outcome { ending, cycles: busy, crossings, mut exceeded, .. } =
            meter.outcome(ending, None);
        for (earlier, label, lull) in news {
            // Only a long wait for a label that no run has crossed is worth repeating.
            if self.crossed.insert(label) && lull > LEAST_PATIENCE / 2 && patience > LEAST_PATIENCE
            {
                self.lulls[earlier] = self.lulls[earlier].max(lull);
            }
        }
        streaks.values_mut().for_each(|(_, cycle)| *cycle += cycles.saturating_sub(busy));
        let scenario = feed.scenario.until(cycles, &feed.taken);
        // A period is a promise that raised interrupts and quick input need not keep.
        let is_hurried =
            scenario.reads.contains_key(&Key::SBUF) && self.inputs.has_serial_handler();
        let keeps_periods = scenario.interrupts.is_empty() && !is_hurried;
        let mut trial = Trial {
            plan: Plan { scenario, patience, is_natural: false },
            cycles,
            crossings,
            streaks,
            news: None,
            moments: feed.taken,
            dearest: Dearest::default(),
            problem: None,
            tapes: recorder.finish(),
            given: feed.given,
            withheld: feed.withheld,
            work: busy + START_WORK,
            ending,
        };
        let mut stopwatch = Stopwatch::new(build);
        let followed = self.follow(&trial, Stage::Source, &mut stopwatch);
        trial.work += self.start_work(followed.len());
        trial.dearest = stopwatch.dearest;
        let ending = conclude(trial.ending.clone(), followed.into_iter(), &mut exceeded);
        if matches!(ending, Ending::Halted(_)) && keeps_periods {
            trial.dearest.program = Some(cycles);
        }
        trial.problem = problem_of(ending).or(exceeded.into_iter().next());
        trial.problem = trial.problem.or_else(|| trial.dearest.excess(self.analysis));
        trial
    }

    /// Lets the other stages follow too, and gives the work.
    pub fn compare(&self, trial: &mut Trial) -> u64 {
        let stages =
            self.build().stages().filter(|it| ![Stage::Source, Stage::Machine].contains(it));
        let followed = Vec::from_iter(stages.flat_map(|stage| self.follow(trial, stage, &mut ())));
        let work = 2 * trial.work + self.start_work(followed.len()) / 4;
        trial.problem =
            problem_of(conclude(trial.ending.clone(), followed.into_iter(), &mut Vec::new()));
        work
    }

    fn follow(&self, trial: &Trial, stage: Stage, onlooker: &mut dyn Onlooker) -> Vec<Followed> {
        let follow = |root| {
            onlooker.start();
            Replay::new(self.build(), &mut trial.tapes[root].iter().cloned(), onlooker)
                .follow(stage, root)
        };
        self.roots.iter().copied().filter(|&root| trial.has_run(root)).map(follow).collect()
    }

    fn start_work(&self, stages: usize) -> u64 {
        (stages * self.build().back.linked.image.size()) as u64 * WORK_PER_BYTE
    }
}

impl Trial {
    pub fn has_run(&self, root: FuncId) -> bool {
        self.tapes[root].iter().any(|chunk| !chunk.is_empty())
    }
}

fn problem_of(ending: Ending) -> Option<Diagnostic> {
    match ending {
        _ if ending.is_unmodelled() => None,
        Ending::Faulted(error) if error.code != END_OF_INPUT => Some(error),
        _ => None,
    }
}
