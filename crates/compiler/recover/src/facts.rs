//! What holds in every run, for each copy of a function.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use fixedbitset::FixedBitSet;
use lockstep_source::FuncId;

use crate::ir::{Function, Node, Var};
use crate::value::{Base, Piece, Value};

/// The addresses of one access are kept in more pieces than a value, since they decide what an object is.
pub const SITE_PIECES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstanceId(u32);
entity_impl!(InstanceId);

#[derive(Clone, Default)]
pub struct Facts {
    pub instances: PrimaryMap<InstanceId, Instance>,
    /// In the order of [`crate::roots::Root::all`].
    pub roots: Vec<InstanceId>,
    /// Pointers that are compared with others of a different base.
    pub compared: Value,
    /// The bytes to which the host may keep a pointer.
    pub kept: Value,
}

/// A function with a frame of its own: there is one for each thread, and for each call of it that
/// can be active at once.
#[derive(Clone)]
pub struct Instance {
    pub function: FuncId,
    /// A bit for each thread that may run it.
    pub threads: u64,
    /// This and the next two are sets of instructions.
    pub reached: FixedBitSet,
    /// The accesses that some run gets past.
    pub passed: FixedBitSet,
    pub interruptible: FixedBitSet,
    /// For the `If` at `n`, bit `2 * n` stands for its first arm and the next bit for its second.
    pub arms: FixedBitSet,
    pub nodes: SecondaryMap<Node, Value>,
    pub variables: SecondaryMap<Var, Value>,
    pub results: Vec<Value>,
    /// These three are by instruction.
    pub loaded: BTreeMap<usize, Value>,
    pub callees: BTreeMap<usize, InstanceId>,
    pub sites: BTreeMap<(usize, Side), Site>,
    /// The instances that may be active when this one is called.
    pub callers: EntitySet<InstanceId>,
    /// The bytes of its frame that may be read before they are written. Those read as zero.
    pub fresh: BTreeSet<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    Read,
    Write,
}

/// What one side of an instruction reaches in memory.
#[derive(Clone, Default)]
pub struct Site {
    /// The addresses of its first byte, in statics and frames.
    pub starts: Value,
    /// Those of all its bytes.
    pub bytes: Value,
    /// Those of all its bytes in external RAM.
    pub external: Value,
    /// It may go elsewhere too, and must then trap.
    pub is_tested: bool,
    /// It only ever writes what is there already.
    pub is_silent: bool,
}

impl Site {
    /// The one place that it always starts at.
    pub fn fixed(&self) -> Option<(Base, u64)> {
        self.starts.as_single().filter(|_| self.external.is_empty() && !self.is_tested)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let meets =
            |ours: &Piece| other.bytes.pieces().iter().any(|&theirs| ours.meet(theirs).is_some());
        self.bytes.pieces().iter().any(meets)
    }
}

impl Facts {
    /// The bytes that an instance knows again in a pointer from the host. Another thread's frames stay foreign.
    pub fn kept_for(&self, id: InstanceId) -> impl Iterator<Item = Piece> {
        let is_own = move |piece: &Piece| match piece.base {
            Base::Number => true,
            Base::Frame(owner) => self.instances[owner].threads == self.instances[id].threads,
        };
        self.kept.pieces().iter().copied().filter(is_own)
    }

    /// Whether it runs once, before any other function.
    pub fn is_first(&self, id: InstanceId) -> bool {
        let mut callees = self.instances[self.roots[0]].callees.values();
        callees.next() == Some(&id) && callees.all(|&it| it != id) && !self.is_called_again(id)
    }

    fn is_called_again(&self, id: InstanceId) -> bool {
        self.instances.iter().any(|(caller, it)| {
            caller != self.roots[0] && it.callees.values().any(|&callee| callee == id)
        })
    }

    /// With numbers in place of all pointers. The sites keep theirs.
    pub fn numbered(&self, number: &dyn Fn(&Value) -> Value) -> Self {
        let mut facts = self.clone();
        for instance in facts.instances.values_mut() {
            let values = instance.nodes.values_mut().chain(instance.variables.values_mut());
            for value in values.chain(&mut instance.results).chain(instance.loaded.values_mut()) {
                if value.has_pointers() {
                    *value = number(value);
                }
            }
        }
        facts
    }
}

impl Instance {
    pub fn taken_arms(&self, at: usize) -> [bool; 2] {
        [self.arms[2 * at], self.arms[2 * at + 1]]
    }

    pub fn new(id: FuncId, function: &Function, threads: u64) -> Self {
        Self {
            function: id,
            threads,
            reached: FixedBitSet::with_capacity(function.code.len()),
            passed: FixedBitSet::with_capacity(function.code.len()),
            interruptible: FixedBitSet::with_capacity(function.code.len()),
            arms: FixedBitSet::with_capacity(2 * function.code.len()),
            nodes: SecondaryMap::new(),
            variables: SecondaryMap::new(),
            results: vec![Value::default(); function.results.len()],
            loaded: BTreeMap::new(),
            callees: BTreeMap::new(),
            sites: BTreeMap::new(),
            callers: EntitySet::new(),
            fresh: BTreeSet::new(),
        }
    }
}
