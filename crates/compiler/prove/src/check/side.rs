//! What the checker asks of the two programs.

use lockstep_joint::syntax::UnitId;
use lockstep_logic::Byte;
use lockstep_mid::{AssemblyId, BlockId};
use lockstep_source::LabelId;
use lockstep_source::calls::CalleeSet;

use super::world::{Outcome, World};

/// Where the two must meet.
#[derive(Clone, PartialEq, Eq)]
pub enum Stop {
    Label(LabelId),
    /// With the arguments. The results are in [`super::place::Place::Result`].
    Call(Target, Vec<Byte>),
    Return(Vec<Byte>),
    Halt(Vec<Byte>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Unit(UnitId),
    Pointer([Byte; 2], CalleeSet),
    Assembly(AssemblyId),
}

/// With the facts, it tells all that one side needs to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Position {
    Entry,
    /// RTL has pushed `depth` bytes.
    Statement {
        block: BlockId,
        index: u32,
        depth: u8,
    },
    /// The stack holds `depth` bytes, and the last label has paid for `spent` cycles so far.
    Instruction {
        address: u32,
        depth: u8,
        label: LabelId,
        spent: u64,
        /// The labels that it has yet to cross on the edge that it has come by.
        pending: [Option<LabelId>; 2],
    },
}

/// The program that gives the meaning.
pub trait Upper {
    fn run(&mut self, world: &mut World) -> Outcome<Stop>;

    /// Takes the results of the call at which it has stopped.
    fn resume(&mut self, world: &mut World);

    /// None between the labels of one edge.
    fn position(&self) -> Option<Position>;

    /// Whether only labels stand before it in its block, which is not the first.
    fn leads_block(&self) -> bool;

    /// Runs the store that the lower side has made before the last label, if that comes next. Gives
    /// false if another label comes first.
    fn catch_up(&mut self, _world: &mut World) -> Outcome<bool> {
        Ok(true)
    }
}

/// The program that must have that meaning.
pub trait Lower {
    /// Runs until it comes to the same stop.
    fn reach(&mut self, world: &mut World, stop: &Stop) -> Outcome<()>;

    /// Goes on after the call that it has reached.
    fn resume(&mut self, world: &mut World, target: Target) -> Outcome<()>;

    /// None where it would be a poor place for a cut, or between the labels of one edge.
    fn position(&self) -> Option<Position>;

    /// Whether its last branch has also cleared a bit.
    fn is_ahead(&self) -> bool {
        false
    }
}
