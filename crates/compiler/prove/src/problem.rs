//! Why a stretch is not proved, with a state that shows it.

use std::fmt;

use lockstep_logic::Wire;
use lockstep_mid::Origin;
use rustc_hash::FxHashSet;

use crate::check::effects::Space;
use crate::check::place::Place;
use crate::check::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Some state that meets the facts shows a difference.
    Differs,
    Unknown,
}

/// Where an unknown byte comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Place(Place),
    /// A volatile read, with its address if that is constant.
    Read(Space, Option<u16>),
    /// A byte of memory.
    Load(Space, u16),
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub verdict: Verdict,
    pub message: String,
    /// The statement at which the upper side stood.
    pub origin: Origin,
    /// The addresses of the instructions that lead to it.
    pub trail: Vec<u32>,
    /// The place that has the wrong value.
    pub place: Option<Place>,
    /// The unknown bytes that it depends on, with values that show it.
    pub state: Vec<(Source, u8)>,
}

impl Problem {
    /// `sample` is a lane that shows it, and the wire that is false there.
    pub(crate) fn new(
        world: &mut World,
        verdict: Verdict,
        message: String,
        sample: Option<(u32, Wire)>,
    ) -> Self {
        let state = sample.map(|(lane, goal)| state(world, lane, goal)).unwrap_or_default();
        Self {
            verdict,
            message,
            origin: world.origin,
            trail: world.trail.clone(),
            place: None,
            state,
        }
    }
}

fn state(world: &mut World, lane: u32, goal: Wire) -> Vec<(Source, u8)> {
    let roots = [&[goal], &world.conditions[..]].concat();
    let cone = FxHashSet::from_iter(world.solver.circuit.cone(&roots, |_| false));
    let matters = |wire: &Wire| wire.as_bool().is_none() && cone.contains(&wire.gate());
    let mut unknowns = world.unknowns.clone();
    for &(access, byte) in &world.loads {
        if byte.iter().any(matters) {
            let address = world.solver.number(&access.address.bits, lane) as u16;
            unknowns.push((Source::Load(access.space, address), byte));
        }
    }
    // Of several names for one byte, the machine's says most.
    unknowns.sort_by_key(|(source, _)| !matches!(source, Source::Place(Place::Machine(_))));
    let mut shown = FxHashSet::default();
    unknowns.retain(|(_, byte)| byte.iter().any(matters) && shown.insert(*byte));
    unknowns
        .into_iter()
        .map(|(source, byte)| (source, world.solver.number(&byte, lane) as u8))
        .collect()
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Place(place) => write!(f, "{place}"),
            Self::Read(space, Some(address)) => write!(f, "volatile {space}[{address:#04x}]"),
            Self::Read(space, None) => write!(f, "a volatile read of {space}"),
            Self::Load(space, address) => write!(f, "{space}[{address:#04x}]"),
        }
    }
}
