//! What a caller must know of its callees, and so what each statement reads and overwrites.

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;
use lockstep_mid::BlockId;
use lockstep_source::calls::CalleeSet;

use crate::ertl::Ertl;
use crate::liveness::{Effect, Node};
use crate::ltl::Count;
use crate::ltl::{DPTR, Location, Ltl};
use crate::syntax::{
    Access, Blocks, Callee, Exit, Language, Operation, Program, Reach, Statement, Step, UnitId,
};

/// A place that a pseudo-register may take: R0 to R7, B, DPL, DPH and then the slots.
pub type Colour = usize;
pub type Colours = FixedBitSet;

pub const FIRST_SLOT: Colour = 11;

impl Location {
    pub(super) fn colour(self) -> Option<Colour> {
        match self {
            Self::R(number) => Some(number.into()),
            Self::B => Some(8),
            Self::Dpl => Some(9),
            Self::Dph => Some(10),
            Self::Slot(slot) => Some(FIRST_SLOT + usize::from(slot)),
            Self::A | Self::FramePointer(_) | Self::Cell(_) => None,
        }
    }

    pub(super) fn of_colour(colour: Colour) -> Self {
        match colour {
            0..8 => Self::R(colour as u8),
            8 => Self::B,
            9 => Self::Dpl,
            10 => Self::Dph,
            _ => Self::Slot((colour - FIRST_SLOT) as u16),
        }
    }
}

pub struct Conventions<'a> {
    program: &'a Program<Ertl>,
    /// Empty for a unit that takes its arguments in the standard places.
    arguments: SecondaryMap<UnitId, Vec<Location>>,
    /// Empty until the unit's whole component is done. Nothing is live across a call within one.
    clobbers: SecondaryMap<UnitId, Colours>,
    /// Those of all the units in each set.
    set_clobbers: SecondaryMap<CalleeSet, Colours>,
    memberships: SecondaryMap<UnitId, Vec<CalleeSet>>,
}

fn standard(Count(count): Count) -> impl Iterator<Item = Location> {
    (0..count).map(Location::standard)
}

fn implied_writes<L: Language>(exit: &Exit<L>) -> Vec<Location> {
    if let Exit::Table { .. } = exit { DPTR.to_vec() } else { Vec::new() }
}

fn include(colours: &mut Colours, locations: impl IntoIterator<Item = Location>) {
    let added = locations.into_iter().filter_map(Location::colour);
    for colour in added {
        colours.grow_and_insert(colour);
    }
}

impl<'a> Conventions<'a> {
    pub fn new(program: &'a Program<Ertl>) -> Self {
        Self {
            program,
            arguments: SecondaryMap::new(),
            clobbers: SecondaryMap::new(),
            set_clobbers: SecondaryMap::new(),
            memberships: program.memberships(),
        }
    }

    pub fn choose_arguments(&mut self, unit: UnitId, places: Vec<Location>) {
        self.arguments[unit] = places;
    }

    pub fn argument(&self, unit: UnitId, position: u16) -> Location {
        let chosen = self.arguments[unit].get(usize::from(position)).copied();
        chosen.unwrap_or(Location::standard(position))
    }

    pub fn arguments<P>(&self, callee: &Callee<P>, count: Count) -> Vec<Location> {
        match *callee {
            Callee::Direct(unit) => (0..count.0).map(|it| self.argument(unit, it)).collect(),
            Callee::Assembly(id) => self.program.assemblies[id].inputs(),
            _ => standard(count).collect(),
        }
    }

    pub fn results<P>(&self, callee: &Callee<P>, count: Count) -> Vec<Location> {
        match *callee {
            Callee::Assembly(id) => self.program.assemblies[id].outputs(),
            _ => standard(count).collect(),
        }
    }

    /// The units of `component` overwrite what their `code` does, and `others` too.
    pub fn record_clobbers<'c>(
        &mut self,
        component: &[UnitId],
        code: impl Iterator<Item = &'c Blocks<Ltl>>,
        others: &[Location],
    ) {
        let mut clobbers = Colours::new();
        include(&mut clobbers, others.iter().copied());
        for block in code.flat_map(|code| code.blocks.values()) {
            for Statement { step, .. } in &block.statements {
                include(&mut clobbers, step.writes());
                clobbers.union_with(&self.clobbers(step));
            }
            include(
                &mut clobbers,
                block.exit.writes().into_iter().chain(implied_writes(&block.exit)),
            );
            if let Exit::TailCall { callee, .. } = &block.exit {
                clobbers.union_with(&self.callee_clobbers(callee));
            }
        }
        for &unit in component {
            for &set in &self.memberships[unit] {
                self.set_clobbers[set].union_with(&clobbers);
            }
            self.clobbers[unit] = clobbers.clone();
        }
    }

    /// What the step overwrites without naming it.
    pub fn clobbers<L: Language>(&self, step: &Step<L>) -> Colours {
        let mut clobbers = Colours::new();
        match step {
            Step::Call { callee, .. } => return self.callee_clobbers(callee),
            Step::Do(Operation::OpAccs { .. }) => include(&mut clobbers, [Location::B]),
            Step::Do(operation) => {
                let is_generic =
                    matches!(operation.access(), Some(Access { reach: Reach::Tagged(_), .. }));
                include(&mut clobbers, is_generic.then_some(Location::R(0)));
            }
            _ => {}
        }
        clobbers
    }

    pub fn callee_clobbers<P>(&self, callee: &Callee<P>) -> Colours {
        let mut clobbers = Colours::new();
        match *callee {
            Callee::Direct(unit) => clobbers.union_with(&self.clobbers[unit]),
            Callee::Indirect(_, set) => clobbers.union_with(&self.set_clobbers[set]),
            Callee::Assembly(id) => {
                let block = &self.program.assemblies[id];
                include(&mut clobbers, block.clobbers());
                for &unit in &block.callees {
                    clobbers.union_with(&self.clobbers[unit]);
                }
            }
            Callee::External(external) => {
                include(&mut clobbers, standard(Count(external.result_bytes() as u16)));
            }
        }
        clobbers
    }

    /// What each statement and exit reads and writes, by name or by convention.
    pub fn effects<L: Language<Given = Count, Taken = Count>>(
        &self,
        code: &Blocks<L>,
        node_of_place: impl Fn(L::Place) -> Option<Node>,
        node_of_location: impl Fn(Location) -> Option<Node>,
    ) -> SecondaryMap<BlockId, Vec<Effect>> {
        let nodes = |named: &[L::Place], implied: Vec<Location>| {
            let named = named.iter().copied().filter_map(&node_of_place);
            named.chain(implied.into_iter().filter_map(&node_of_location)).collect()
        };
        let mut effects: SecondaryMap<BlockId, Vec<Effect>> = SecondaryMap::new();
        for (id, block) in &code.blocks {
            for Statement { step, .. } in &block.statements {
                let (reads, writes) = match step {
                    Step::Call { callee, arguments, results } => {
                        (self.arguments(callee, *arguments), self.results(callee, *results))
                    }
                    _ => (vec![], vec![]),
                };
                let (reads, writes) = (nodes(&step.reads(), reads), nodes(&step.writes(), writes));
                effects[id].push(Effect { reads, writes });
            }
            let reads = match &block.exit {
                Exit::Return(results) => standard(*results).collect(),
                Exit::TailCall { callee, arguments } => self.arguments(callee, *arguments),
                Exit::Halt(_) => DPTR.to_vec(),
                Exit::Goto(_) | Exit::Branch { .. } | Exit::Table { .. } => vec![],
            };
            let writes = nodes(block.exit.writes().as_slice(), implied_writes(&block.exit));
            effects[id].push(Effect { reads: nodes(&block.exit.reads(), reads), writes });
        }
        effects
    }
}
