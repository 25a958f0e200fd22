//! Shares the units and their stretches out among the cores, and sums up what they have found.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use lockstep_joint::select::{Divisor, Routine};
use lockstep_joint::syntax::{self, Code, Fetched, UnitId};
use lockstep_source::LabelId;

use crate::Subject;
use crate::check::facts::Facts;
use crate::check::machine::Processor;
use crate::check::stretch::{Cut, ENTRY, Findings, Step, Stretch};
use crate::check::world::Mode;
use crate::contract::Kind;
use crate::problem::Problem;
use crate::program::Program;
use crate::search::{Statement, search};

/// A division is proved if its operands have no more bytes than this together.
const PROVED_DIVISION_BYTES: usize = 2;
/// Likewise for the result of a multiplication.
const PROVED_PRODUCT_BYTES: u8 = 4;
/// ASL's checker recurses on the model.
const STACK_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Report {
    /// One for each label of compiled code, and one for each routine.
    pub stretches: usize,
    pub proved: usize,
    /// The routines that are proved to compute what they should.
    pub proved_routines: Vec<UnitId>,
    /// Those for which that is only tested. Their images are proved all the same.
    pub tested_routines: Vec<UnitId>,
    pub failures: Vec<Failure>,
    /// The first byte outside compiled code that is not the image's own.
    pub changed_byte: Option<u32>,
}

pub struct Failure {
    pub unit: UnitId,
    pub step: Step,
    /// The label at which the stretch starts. A routine has none.
    pub label: Option<LabelId>,
    pub problem: Problem,
}

/// Hears how much of the work is done, and how much there is. Any thread may call it.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// One step of one unit.
#[derive(Clone, Copy)]
struct Task {
    unit: UnitId,
    step: Step,
    size: usize,
}

/// What the check of a task has found at each cut.
type Checked = Vec<(Option<LabelId>, Findings)>;

/// `code` has the bytes that are proved. They are the image's own, or have the same layout.
pub fn prove(subject: &Subject, code: &[u8], progress: Progress) -> Report {
    let mut program = Program::new(subject, code);
    let mut results = time_routines(&mut program);
    let program = &program;
    let own = (code != subject.linked.image.bytes).then(|| {
        let mut own = Program::new(subject, &subject.linked.image.bytes);
        own.routine_cycles.clone_from(&program.routine_cycles);
        own
    });
    let mut tasks = tasks(program);
    tasks.retain(|task| {
        task.step == Step::Selection || program.contracts[task.unit].kind != Kind::Routine
    });
    tasks.sort_by_key(|task| Reverse(task.size));

    let (done, total) = (AtomicUsize::new(0), tasks.iter().map(|task| task.size).sum());
    let checked = in_parallel(program, &tasks, |&task, processor| {
        let checked = prove_task(program, own.as_ref(), task, processor);
        progress(done.fetch_add(task.size, Ordering::Relaxed) + task.size, total);
        checked
    });
    results.extend(tasks.into_iter().zip(checked));
    report(program, results)
}

fn tasks(program: &Program) -> Vec<Task> {
    let steps = [Step::Image].into_iter().chain(program.subject.mid.map(|_| Step::Selection));
    let units = program.rtl.units.iter().filter(|&(id, _)| program.contracts[id].is_compiled);
    let tasks = units.flat_map(|(id, unit)| {
        let size = unit.code.blocks.values().map(|block| 1 + block.statements.len()).sum();
        steps.clone().map(move |step| Task { unit: id, step, size })
    });
    tasks.collect()
}

/// A caller pays for a routine, so these come first, each after those that it calls.
fn time_routines(program: &mut Program) -> Vec<(Task, Checked)> {
    let is_routine = |&id: &UnitId| {
        program.contracts[id].kind == Kind::Routine && program.contracts[id].is_compiled
    };
    let routines =
        Vec::from_iter(program.rtl.components().into_iter().flatten().filter(is_routine));
    let mut processor = None;
    let mut results = Vec::new();
    for unit in routines {
        let processor = processor.get_or_insert_with(|| Processor::new(program.subject.setup));
        let task = Task { unit, step: Step::Image, size: 0 };
        let checked = prove_task(program, None, task, processor);
        program.routine_cycles.extend(checked[0].1.cycles.map(|cycles| (unit, cycles)));
        results.push((task, checked));
    }
    results
}

fn in_parallel<J: Sync, R: Send>(
    program: &Program,
    jobs: &[J],
    work: impl Fn(&J, &mut Processor) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let processor = &mut Processor::new(program.subject.setup);
        let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(positions.map_while(|it| Some((it, work(jobs.get(it)?, processor)))))
    };
    let cores = thread::available_parallelism().map_or(1, usize::from).min(jobs.len());
    let mut results = thread::scope(|scope| {
        let spawn =
            |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).ok();
        let helpers = Vec::from_iter((1..cores).map_while(spawn));
        let mut results = worker();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(position, _)| position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// `own` is the build's own image, if another is proved.
fn prove_task(
    program: &Program,
    own: Option<&Program>,
    task: Task,
    processor: &mut Processor,
) -> Checked {
    if program.contracts[task.unit].kind == Kind::Routine {
        return check(
            program,
            task,
            &Statement::from([(ENTRY, (None, Facts::default()))]),
            processor,
        );
    }
    // The facts of its own image come first, since they fail just where the other starts to differ.
    let guides = own.into_iter().chain([program]);
    let mut first = None;
    for (guide, is_hasty) in guides.flat_map(|guide| [(guide, true), (guide, false)]) {
        let statement = search(guide, task.unit, task.step, is_hasty, processor);
        let checked = check(program, task, &statement, processor);
        if checked.iter().all(|(_, findings)| findings.problems.is_empty()) {
            return checked;
        }
        first.get_or_insert(checked);
        if statement.len() == 1 {
            break;
        }
    }
    first.expect("there is a guide")
}

fn check(
    program: &Program,
    task: Task,
    statement: &Statement,
    processor: &mut Processor,
) -> Checked {
    let mode = if is_tested(program, task) { Mode::Test } else { Mode::Prove };
    let check_from = |(&cut, (label, facts)): (&Cut, &(Option<LabelId>, Facts))| {
        let stretch = Stretch { program, unit: task.unit, step: task.step, cut, facts, mode };
        let mut is_broken = false;
        let mut findings =
            stretch.explore(processor, |world, next, _| match statement.get(&next) {
                Some((_, facts)) => facts.prove(world),
                None => {
                    world.fail("it comes to a label from where no fact is stated");
                    is_broken = true;
                }
            });
        findings.is_broken |= is_broken;
        (*label, findings)
    };
    let starts_free = statement.get(&ENTRY).is_some_and(|(_, facts)| *facts == Facts::default());
    assert!(starts_free, "nothing may be assumed at the entry");
    statement.iter().map(check_from).collect()
}

fn is_tested(program: &Program, task: Task) -> bool {
    let routine = program.routine(task.unit).filter(|_| task.step == Step::Selection);
    routine.is_some_and(|routine| match routine {
        // The other signed divisions call an unsigned one.
        Routine::Divide { .. } | Routine::DivideSigned { divisor: Divisor::Constant(_), .. } => {
            let (left, right) = routine.operand_bytes();
            left + right > PROVED_DIVISION_BYTES
        }
        Routine::Multiply { bytes, .. } => bytes > PROVED_PRODUCT_BYTES,
        Routine::DivideSigned { .. } | Routine::ShiftLeft { .. } | Routine::ShiftRight { .. } => {
            false
        }
    })
}

fn labels_of(program: &Program, unit: UnitId) -> BTreeSet<LabelId> {
    let mut labels = BTreeSet::new();
    program.rtl.units[unit].code.for_each(|_, fetched| match fetched {
        Fetched::Step(statement) => {
            if let syntax::Step::Cost(label) = statement.step {
                labels.insert(label);
            }
        }
        Fetched::Exit(exit, _) => labels.extend(exit.edges().iter().flat_map(|edge| &edge.labels)),
    });
    labels
}

fn report(program: &Program, mut results: Vec<(Task, Checked)>) -> Report {
    results.sort_by_key(|(task, _)| (task.unit, task.step == Step::Image));
    let mut report = Report { changed_byte: program.changed_byte(), ..Report::default() };
    for results in results.chunk_by(|one, other| one.0.unit == other.0.unit) {
        let unit = results[0].0.unit;
        let labels = labels_of(program, unit);
        let mut doubted = BTreeSet::new();
        let failures = report.failures.len();
        for (task, checked) in results {
            let mut unvisited = labels.clone();
            for (label, findings) in checked {
                let crossed = || label.iter().chain(&findings.labels);
                crossed().for_each(|label| _ = unvisited.remove(label));
                if let Some(problem) = findings.problems.first().cloned() {
                    doubted.extend(crossed());
                    let label = crossed().next().copied();
                    report.failures.push(Failure { unit, step: task.step, label, problem });
                }
            }
            // Otherwise, no run comes to a label that no path has visited.
            if checked.iter().any(|(_, findings)| findings.is_broken) {
                doubted.extend(unvisited);
            }
        }
        let has_failed = report.failures.len() > failures;
        let stretches = labels.len().max(1);
        report.stretches += stretches;
        report.proved += stretches - labels.intersection(&doubted).count().max(has_failed.into());
        if program.routine(unit).is_some() && !has_failed {
            let is_tested = results.iter().any(|&(task, _)| is_tested(program, task));
            if is_tested { &mut report.tested_routines } else { &mut report.proved_routines }
                .push(unit);
        }
    }
    report
}
