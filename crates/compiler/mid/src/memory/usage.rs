//! Estimates how much each object is used, and which objects are reached by the same accesses.

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use lockstep_source::calls::{CallGraph, CalleeSet};
use lockstep_source::update::Update;
use lockstep_source::{Callee, Expr, ExprKind, FuncId, Place, PlaceKind, Program, Stmt, StmtKind};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxBuildHasher;

use super::Pointers;

/// How often a loop is taken to run.
const ROUNDS: f64 = 8.0;
const MAX_FREQUENCY: f64 = 1e12;

/// Indexed by positions in [`Pointers::objects`].
pub struct Usage {
    /// The bytes read or written in a run.
    pub traffic: Vec<f64>,
    /// The part of the traffic that is at a fixed address.
    pub fixed_traffic: Vec<f64>,
    /// Objects that one access may reach are in one set: apart, they would make it generic.
    pub sharing: UnionFind<usize>,
    /// The volatile objects with an update that is one instruction only in direct RAM.
    pub updated_in_place: FixedBitSet,
}

pub fn estimate(program: &Program, calls: &CallGraph, pointers: &Pointers) -> Usage {
    let count = pointers.objects.len();
    let usage = Usage {
        traffic: vec![0.0; count],
        fixed_traffic: vec![0.0; count],
        sharing: UnionFind::new(count),
        updated_in_place: FixedBitSet::with_capacity(count),
    };
    let mut counter = Counter {
        program,
        calls,
        pointers,
        usage,
        runs: SecondaryMap::new(),
        runs_of_sets: SecondaryMap::new(),
        traffic_of_sets: IndexMap::default(),
    };
    for &id in calls.components.iter().flatten().rev() {
        for &set in &calls.member_of[id] {
            counter.runs[id] += counter.runs_of_sets[set] / calls.sets[set].len() as f64;
        }
        let repeats = if calls.recursive.contains(id) { ROUNDS } else { 1.0 };
        let frequency = counter.runs[id].max(1.0) * repeats;
        counter.block(id, &program.functions[id].body, frequency);
    }
    counter.finish()
}

struct Counter<'a> {
    program: &'a Program,
    calls: &'a CallGraph,
    pointers: &'a Pointers,
    usage: Usage,
    runs: SecondaryMap<FuncId, f64>,
    runs_of_sets: SecondaryMap<CalleeSet, f64>,
    /// By the objects that an access may reach, and whether it is wild. Many accesses share those.
    traffic_of_sets: IndexMap<(FixedBitSet, bool), f64, FxBuildHasher>,
}

impl Counter<'_> {
    fn block(&mut self, function: FuncId, block: &[Stmt], frequency: f64) {
        let frequency = frequency.min(MAX_FREQUENCY);
        for stmt in block {
            stmt.walk_exprs(&mut |expr| {
                if let ExprKind::Read(place) = &expr.kind {
                    self.access(function, place, frequency);
                }
            });
            match &stmt.kind {
                StmtKind::Assign(place, value) => {
                    self.access(function, place, frequency);
                    self.note_update(function, place, value);
                }
                StmtKind::Clear(place) => self.access(function, place, frequency),
                StmtKind::Copy { to, from } => {
                    self.access(function, to, frequency);
                    self.access(function, from, frequency);
                }
                StmtKind::Call(call) => self.call(function, &call.callee, frequency),
                StmtKind::If { then, otherwise, .. } => {
                    self.block(function, then, frequency * 0.6);
                    self.block(function, otherwise, frequency * 0.6);
                }
                StmtKind::Loop(body) => self.block(function, body, frequency * ROUNDS),
                _ => {}
            }
        }
    }

    fn note_update(&mut self, function: FuncId, place: &Place, value: &Expr) {
        let types = &self.program.types;
        let is_volatile_byte = place.volatile && types.size(place.ty) == 1;
        if is_volatile_byte && Update::of(types, place, value).is_some() {
            let targets = self.pointers.objects_at(self.program, function, place);
            self.usage.updated_in_place.union_with(&targets.objects);
        }
    }

    fn call(&mut self, caller: FuncId, callee: &Callee, frequency: f64) {
        match callee {
            Callee::Direct(callee) => self.runs[*callee] += frequency,
            Callee::Indirect(_) => {
                let set = self.calls.set_of(caller).expect("it calls through a pointer");
                self.runs_of_sets[set] += frequency;
            }
            Callee::External(_) | Callee::Assembly(_) => {}
        }
    }

    fn access(&mut self, function: FuncId, place: &Place, frequency: f64) {
        let targets = self.pointers.objects_at(self.program, function, place);
        let Some(first) = targets.objects.minimum() else { return };
        let bytes = frequency * f64::from(self.program.types.size(place.ty));
        if has_fixed_address(place) {
            self.usage.fixed_traffic[first] += bytes;
        }
        if matches!(place.root().kind, PlaceKind::Deref(_)) {
            *self.traffic_of_sets.entry((targets.objects, targets.wild)).or_default() += bytes;
        } else {
            self.usage.traffic[first] += bytes;
        }
    }

    fn finish(mut self) -> Usage {
        for ((objects, is_wild), bytes) in self.traffic_of_sets {
            let share = bytes / objects.count_ones(..) as f64;
            let first = objects.minimum().expect("an empty set is not counted");
            for number in objects.ones() {
                self.usage.traffic[number] += share;
                if !is_wild {
                    self.usage.sharing.union(first, number);
                }
            }
        }
        self.usage
    }
}

fn has_fixed_address(place: &Place) -> bool {
    match &place.kind {
        PlaceKind::Local(_) | PlaceKind::Global(_) => true,
        PlaceKind::Deref(_) => place.viewed().is_some_and(has_fixed_address),
        PlaceKind::Field(base, _) => has_fixed_address(base),
        PlaceKind::Index(base, index) => {
            matches!(index.kind, ExprKind::Const(_)) && has_fixed_address(base)
        }
    }
}
