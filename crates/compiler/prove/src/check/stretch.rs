//! Follows every path from a cut to the next ones.

use lockstep_joint::syntax::UnitId;
use lockstep_source::LabelId;

use super::facts::Facts;
use super::machine::{Machine, Processor};
use super::meaning::Meaning;
use super::mid::Mid;
use super::rtl::Rtl;
use super::side::{Lower, Position, Stop, Upper};
use super::world::{End, Mode, Outcome, Role, World};
use crate::problem::Problem;
use crate::program::Program;

/// Paths part only at jump tables and at generic pointers.
const MAX_PATHS: u32 = 20_000;
/// How often a path may come round to a label at which it cannot be cut.
const MAX_ROUNDS: usize = 3;

/// What is compared with what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// RTL with mid, or a routine with its meaning.
    Selection,
    /// The image with RTL.
    Image,
}

/// The positions of the upper and the lower side.
pub type Cut = [Position; 2];

pub const ENTRY: Cut = [Position::Entry; 2];

/// What the paths from one cut have shown.
#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// The labels that the paths have crossed, without those at which they end.
    pub labels: Vec<LabelId>,
    /// A path has failed before it came to a cut, so what lies beyond may not be explored.
    pub is_broken: bool,
    /// The least and the most cycles of a routine.
    pub cycles: Option<[u64; 2]>,
}

pub struct Stretch<'a> {
    pub program: &'a Program<'a>,
    pub unit: UnitId,
    pub step: Step,
    pub cut: Cut,
    pub facts: &'a Facts,
    pub mode: Mode,
}

impl Stretch<'_> {
    /// `arrive` hears of each path that comes to a cut, with the label there.
    pub fn explore(
        &self,
        processor: &mut Processor,
        mut arrive: impl FnMut(&mut World, Cut, LabelId),
    ) -> Findings {
        let mut findings = Findings::default();
        let mut choices = Some(Vec::new());
        let mut paths = 0;
        while let Some(taken) = choices {
            let origin = self.program.rtl.units[self.unit].header.origin;
            let mut world = World::new(self.mode, origin, taken);
            world.volatile_cells = self.program.volatile_cells;
            let mut labels = Vec::new();
            paths += 1;
            let outcome = match paths {
                MAX_PATHS => Err(world.give_up("it has too many paths between two labels")),
                _ => self.path(&mut world, processor, &mut labels, &mut findings),
            };
            if self.mode == Mode::Test {
                world.test();
            }
            match outcome {
                // A choice that was not made again would leave paths out.
                Ok(_) | Err(End::Impossible) if world.is_replaying() => {
                    world.give_up("its paths cannot be told apart");
                    findings.is_broken = true;
                }
                Ok(Some(cut)) => arrive(&mut world, cut, labels.pop().expect("a cut has a label")),
                Ok(None) | Err(End::Impossible) => {}
                Err(End::Failed) => findings.is_broken = true,
            }
            findings.labels.append(&mut labels);
            findings.problems.append(&mut world.problems);
            // One fault is enough to tell, and the paths of faulty code can be countless.
            let gives_up = !self.mode.is_search() && !findings.problems.is_empty();
            choices = world.next_path().filter(|_| paths < MAX_PATHS && !gives_up);
        }
        findings.labels.sort_unstable();
        findings.labels.dedup();
        findings
    }

    fn path(
        &self,
        world: &mut World,
        processor: &mut Processor,
        labels: &mut Vec<LabelId>,
        findings: &mut Findings,
    ) -> Outcome<Option<Cut>> {
        let Self { program, unit, cut: [above, below], .. } = *self;
        self.facts.assume(world);
        if self.step == Step::Image {
            let upper = &mut Rtl::new(program, unit, Role::Upper, above, world);
            let lower = &mut Machine::new(program, unit, processor, below, world)?;
            let cut = follow(world, upper, lower, labels)?;
            let [least, most] = lower.spent();
            let [low, high] = findings.cycles.unwrap_or([least, most]);
            findings.cycles = Some([least.min(low), most.max(high)]);
            return Ok(cut);
        }
        let lower = &mut Rtl::new(program, unit, Role::Lower, below, world);
        match program.routine(unit) {
            Some(routine) => follow(world, &mut Meaning(routine), lower, labels),
            None => {
                let upper = &mut Mid::new(program, unit, above, world);
                follow(world, upper, lower, labels)
            }
        }
    }
}

/// Gives the cut that the path comes to, unless it returns or halts.
///
/// A cut stands at the label that starts a block, where the compiler knows least. Any other label is
/// a cut only if the path comes round to it again.
fn follow(
    world: &mut World,
    upper: &mut dyn Upper,
    lower: &mut dyn Lower,
    labels: &mut Vec<LabelId>,
) -> Outcome<Option<Cut>> {
    let mut wants_cut = false;
    loop {
        world.circuit().set_second(false);
        let stop = upper.run(world)?;
        world.circuit().set_second(true);
        lower.reach(world, &stop)?;
        match stop {
            Stop::Label(label) => {
                if labels.iter().filter(|&&it| it == label).count() == MAX_ROUNDS {
                    return Err(world.give_up("a loop has no label at which facts can be stated"));
                }
                wants_cut |= upper.leads_block() || labels.contains(&label);
                labels.push(label);
                if wants_cut && lower.is_ahead() && !upper.catch_up(world)? {
                    continue;
                }
                if let Some(cut) = upper.position().zip(lower.position()).filter(|_| wants_cut) {
                    world.compare_effects();
                    return Ok(Some(cut.into()));
                }
            }
            Stop::Call(target, _) => {
                world.compare_effects();
                world.forget_memory();
                upper.resume(world);
                lower.resume(world, target)?;
            }
            Stop::Return(_) | Stop::Halt(_) => {
                world.compare_effects();
                return Ok(None);
            }
        }
    }
}
