//! Finds the facts at each cut of a unit. Nothing here is trusted, since the checker proves them.
//!
//! A cut starts with all that holds on the first path to it. Each later path weakens that to what it
//! shares, and the cut's own paths then run again, until nothing changes.

mod candidates;
mod weaken;

use std::collections::{BTreeMap, BTreeSet};

use lockstep_joint::syntax::UnitId;
use lockstep_source::LabelId;

use self::candidates::Candidates;
use crate::check::facts::Facts;
use crate::check::machine::Processor;
use crate::check::stretch::{Cut, ENTRY, Step, Stretch};
use crate::check::world::Mode;
use crate::program::Program;

/// The facts at each cut that a run can reach, with the label that stands there.
pub type Statement = BTreeMap<Cut, (Option<LabelId>, Facts)>;

/// If it `is_hasty`, a byte that changes in a loop loses all its known bits at once. That saves a round
/// for each bit of a counter.
pub fn search(
    program: &Program,
    unit: UnitId,
    step: Step,
    is_hasty: bool,
    processor: &mut Processor,
) -> Statement {
    let candidates = Candidates::new(program, unit, step);
    let mut statement = Statement::from([(ENTRY, (None, Facts::default()))]);
    let mut pending = BTreeSet::from([(0, ENTRY)]);
    while let Some((rank, cut)) = pending.pop_first() {
        let facts = &statement[&cut].1.clone();
        let stretch = Stretch { program, unit, step, cut, facts, mode: Mode::Search { is_hasty } };
        stretch.explore(processor, |world, next, label| {
            let next_rank = candidates.rank(next);
            let weaker = match statement.get(&next) {
                Some((_, old)) => weaken::weaken(world, old, is_hasty && next_rank <= rank),
                None => {
                    let (places, offsets) = candidates.at(world, next);
                    weaken::first(world, places, offsets)
                }
            };
            if let Some(facts) = weaker {
                statement.insert(next, (Some(label), facts));
                pending.insert((next_rank, next));
            }
        });
    }
    statement
}
