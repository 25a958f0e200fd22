//! The two ways in which a sweep finds an earlier gate that equals a new one.

use rustc_hash::FxHashMap;

use crate::circuit::Wire;
use crate::samples::Samples;
use crate::solver::{Answer, Solver};
use crate::window;

/// The sets of 64 samples that tell gates apart before a window compares them.
const SAMPLE_SETS: usize = 8;
/// A gate is compared with so many of the latest that look like it.
const RIVALS: usize = 4;
/// The most that SAT spends on one pair of gates.
const CONFLICTS: u64 = 300;
/// After so many pairs that looked equal and could not be merged, a sweep only builds.
const MAX_MISSES: u32 = 400;

pub(crate) trait Leaders {
    fn start(&mut self) {}

    /// An earlier wire that is proved equal, or else the wire itself. Only the first computation leads.
    fn leader_of(&mut self, solver: &mut Solver, wire: Wire, is_second: bool) -> Wire;
}

/// Merges what is equal whatever is assumed, by a look at the gates nearby.
#[derive(Default)]
pub(crate) struct Local {
    samples: Vec<Samples>,
    classes: FxHashMap<[u64; SAMPLE_SETS], Vec<Wire>>,
}

impl Leaders for Local {
    fn leader_of(&mut self, solver: &mut Solver, wire: Wire, is_second: bool) -> Wire {
        self.samples.extend(
            (self.samples.len()..SAMPLE_SETS).map(|seed| Samples::with_any_products(seed as u64)),
        );
        let lanes: [u64; SAMPLE_SETS] =
            std::array::from_fn(|set| self.samples[set].of(&solver.circuit, wire));
        let inverts = lanes[0] & 1 == 1;
        let pattern = lanes.map(|lanes| if inverts { !lanes } else { lanes });
        if pattern == [0; SAMPLE_SETS] {
            return wire;
        }
        let class = self.classes.entry(pattern).or_default();
        if !is_second {
            class.push(wire.inverted_if(inverts));
            return wire;
        }
        let mut rivals = class.iter().rev().take(RIVALS).map(|it| it.inverted_if(inverts));
        rivals.find(|&rival| window::are_equal(&solver.circuit, wire, rival)).unwrap_or(wire)
    }
}

/// Merges what SAT shows to be equal under the assumptions.
#[derive(Default)]
pub(crate) struct Conditional {
    /// The wires that no other is known to equal.
    leaders: Vec<Wire>,
    /// The last of those with each pattern of samples.
    classes: FxHashMap<u64, Wire>,
    /// The count of models and the live lanes for which `classes` holds.
    sampled_at: Option<(u32, u64)>,
    misses: u32,
}

impl Leaders for Conditional {
    fn start(&mut self) {
        self.misses = 0;
    }

    fn leader_of(&mut self, solver: &mut Solver, wire: Wire, is_second: bool) -> Wire {
        while self.misses < MAX_MISSES {
            let live = self.update_classes(solver);
            let (pattern, inverts) = pattern(solver, wire, live);
            let leader = self.classes.get(&pattern).filter(|_| is_second || pattern == 0);
            let Some(leader) = leader.map(|it| it.inverted_if(inverts)).filter(|&it| it != wire)
            else {
                break;
            };
            // A gate that is seldom true looks like many others, so it gets little effort.
            let is_telling = pattern.count_ones().min((live & !pattern).count_ones()) > 2;
            let differ = solver.circuit.xor(wire, leader);
            let answer = match is_telling && window::are_equal(&solver.circuit, wire, leader) {
                true => Answer::Impossible,
                false => solver.search(differ, CONFLICTS, is_telling),
            };
            if answer == Answer::Impossible {
                solver.equate(wire, leader);
                return leader;
            }
            self.misses += 1;
            if answer == Answer::Unknown {
                break;
            }
        }
        if !is_second {
            let live = self.update_classes(solver);
            let (pattern, inverts) = pattern(solver, wire, live);
            self.classes.extend((pattern != 0).then_some((pattern, wire.inverted_if(inverts))));
            self.leaders.push(wire);
        }
        wire
    }
}

impl Conditional {
    /// Gives the live lanes.
    fn update_classes(&mut self, solver: &mut Solver) -> u64 {
        let live = solver.live();
        if self.sampled_at.replace((solver.models, live)) != Some((solver.models, live)) {
            self.classes.clear();
            for &leader in self.leaders.iter().chain([&Wire::FALSE]) {
                let (pattern, inverts) = pattern(solver, leader, live);
                self.classes.insert(pattern, leader.inverted_if(inverts));
            }
        }
        live
    }
}

/// The live samples, inverted so that the first is false, and whether they were inverted.
fn pattern(solver: &mut Solver, wire: Wire, live: u64) -> (u64, bool) {
    let lanes = solver.lanes(wire);
    let inverts = lanes & live & live.wrapping_neg() != 0;
    ((if inverts { !lanes } else { lanes }) & live, inverts)
}
