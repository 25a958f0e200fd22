//! One abstract state: the variables of the running function, and all memory.

use lockstep_source::IntType;

use super::area::{Area, First};
use super::relations::Relation;
use crate::facts::InstanceId;
use crate::ir::{Node, U32, Var};
use crate::value::{Base, Value};

#[derive(Clone, Default)]
pub struct State {
    /// By rising variable.
    pub variables: Vec<Held>,
    pub relations: Vec<Relation>,
    pub statics: Area,
    /// Those of the active calls.
    pub frames: Vec<(InstanceId, Area)>,
    /// Interrupts are sure to be off.
    pub is_masked: bool,
    /// Into how many this state has been split since the last join.
    pub splits: u64,
}

#[derive(Clone)]
pub struct Held {
    pub var: Var,
    pub int: IntType,
    pub value: Value,
    /// An expression that it still equals, so that a test of one tells of the other.
    pub definition: Option<Node>,
}

pub fn zeros(_: u64, _: u8) -> Value {
    Value::number(0)
}

impl State {
    fn position(&self, var: Var) -> Result<usize, usize> {
        self.variables.binary_search_by_key(&var, |held| held.var)
    }

    pub fn get(&self, var: Var) -> Option<&Held> {
        self.position(var).ok().map(|at| &self.variables[at])
    }

    pub fn get_mut(&mut self, var: Var) -> Option<&mut Held> {
        self.position(var).ok().map(|at| &mut self.variables[at])
    }

    pub fn set(&mut self, held: Held) {
        match self.position(held.var) {
            Ok(at) => self.variables[at] = held,
            Err(at) => self.variables.insert(at, held),
        }
    }

    /// None for the frame of a call that has returned.
    pub fn area(&self, base: Base) -> Option<&Area> {
        let Base::Frame(id) = base else { return Some(&self.statics) };
        self.frames.iter().find(|frame| frame.0 == id).map(|frame| &frame.1)
    }

    pub fn area_mut(&mut self, base: Base) -> Option<&mut Area> {
        let Base::Frame(id) = base else { return Some(&mut self.statics) };
        self.frames.iter_mut().find(|frame| frame.0 == id).map(|frame| &mut frame.1)
    }

    /// Widens by a state at the same place, or at step 0 only joins. Returns whether it has grown.
    pub fn absorb(&mut self, other: &Self, step: u32, first: First, work: &mut u64) -> bool {
        let mut has_grown = self.is_masked && !other.is_masked;
        self.is_masked &= other.is_masked;
        for theirs in &other.variables {
            let Some(ours) = self.get_mut(theirs.var) else {
                self.set(Held { definition: None, ..theirs.clone() });
                has_grown = true;
                continue;
            };
            has_grown |= ours.value.widen(&theirs.value, ours.int, step);
            has_grown |= ours.definition.take_if(|it| Some(*it) != theirs.definition).is_some();
        }
        let relations = self.relations.len();
        self.relations.retain_mut(|ours| {
            let theirs = other.relations.iter().find(|it| it.terms == ours.terms);
            theirs.map(|it| has_grown |= ours.sum.widen(&it.sum, U32, step)).is_some()
        });
        has_grown |= self.relations.len() < relations;
        *work += other.variables.len() as u64;
        has_grown |= self.statics.absorb(&other.statics, step, first, work);
        for ((_, ours), (_, theirs)) in self.frames.iter_mut().zip(&other.frames) {
            has_grown |= ours.absorb(theirs, step, &zeros, work);
        }
        has_grown
    }
}
