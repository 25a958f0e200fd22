//! What the text shows of variables that move by constants: which differ by a constant at a branch,
//! which a loop steps in every round, and which lead an access through its object.

use fixedbitset::FixedBitSet;
use lockstep_source::{BinaryOp, Expr, ExprKind, IntType, LabelKind, Place, PlaceKind, Program};
use lockstep_source::{Stmt, StmtKind, Types};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::code::{Code, Exit};
use crate::variables::Variable;

/// At a branch, `other` is `tested` plus `difference`.
pub struct Kin {
    pub tested: Variable,
    pub other: Variable,
    pub difference: i64,
}

/// What a block does to variables.
#[derive(Default)]
pub struct Steps {
    /// For each that it writes by name, what it adds, if that is all that it does.
    named: FxHashMap<Variable, Option<i64>>,
    /// The objects that it may write in other ways.
    clobbered: FixedBitSet,
}

/// A variable that every round of a loop moves in the same direction.
#[derive(Clone, Copy)]
pub struct Counter {
    pub variable: Variable,
    pub rises: bool,
    pub least: u64,
    /// It is `u64::MAX` if an inner loop moves it too.
    pub most: u64,
}

/// An access whose address moves with the value that `variable` has when its block starts.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub place: &'a Place,
    pub variable: Variable,
    /// The bytes that a step of 1 moves it.
    pub scale: u32,
    /// The variable is the pointer itself, and no index.
    pub is_pointer: bool,
    /// The pointer to which the variable is added, if it is an index to one.
    pub base: Option<&'a Expr>,
}

/// A value as a constant plus the value of a variable when the block starts, or plus one made in it.
type Sum = (Root, i64);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    Variable(Variable),
    Made(usize),
}

/// With more, the search for kin would be quadratic.
const MAX_KIN: usize = 32;

pub fn find_steps<'a>(code: &mut Code<'a>, context: &Context) {
    let Program { types, labels, .. } = context.input.program;
    let mut inherited = FxHashMap::<usize, Vec<Kin>>::default();
    for position in 0..code.blocks.len() {
        let mut scan = Scan::new(code, types);
        let block = &code.blocks[position];
        if let Some(rounds) = block.round.map(|round| Variable::Slot(round.slot)) {
            scan.sums.insert(rounds, (Root::Variable(rounds), 1));
        }
        for stmt in &block.statements {
            scan.statement(context, stmt);
        }
        let mut found = inherited.remove(&position).unwrap_or_default();
        if let Exit::Branch { condition, otherwise, .. } = block.exit {
            condition.walk(&mut |part| scan.note_read(part));
            found.extend(scan.kin(condition));
            // An arm that only tests again, as after a fast path, has the same relations.
            for arm in [position + 1, otherwise] {
                let is_idle = |it: &&Stmt| matches!(it.kind, StmtKind::Cost(_) | StmtKind::Note(_));
                let statements = &code.blocks[arm].statements;
                let is_labelled_arm = statements.first().is_some_and(|it| match it.kind {
                    StmtKind::Cost(label) => {
                        matches!(labels[label].kind, LabelKind::Then | LabelKind::Else)
                    }
                    _ => false,
                });
                if let Exit::Branch { condition, .. } = code.blocks[arm].exit
                    && is_labelled_arm
                    && statements.iter().all(is_idle)
                {
                    inherited.insert(arm, scan.kin(condition));
                }
            }
        }
        let Scan { sums, clobbered, walks, .. } = scan;
        let step = |(variable, (root, step))| {
            (variable, (root == Root::Variable(variable)).then_some(step))
        };
        let block = &mut code.blocks[position];
        block.steps = Steps { named: sums.into_iter().map(step).collect(), clobbered };
        block.walks = walks;
        if let Exit::Branch { kin, .. } = &mut block.exit {
            *kin = found;
        }
    }
}

struct Scan<'c, 'a> {
    code: &'c Code<'a>,
    types: &'c Types,
    sums: FxHashMap<Variable, Sum>,
    made: usize,
    clobbered: FixedBitSet,
    walks: Vec<Walk<'a>>,
}

impl<'c, 'a> Scan<'c, 'a> {
    fn new(code: &'c Code<'a>, types: &'c Types) -> Self {
        let (sums, clobbered) = Default::default();
        Self { code, types, sums, made: 0, clobbered, walks: Vec::new() }
    }

    fn statement(&mut self, context: &Context, stmt: &'a Stmt) {
        stmt.walk_exprs(&mut |expr| self.note_read(expr));
        let mut sum = None;
        if let StmtKind::Assign(place, value) = &stmt.kind {
            self.note_access(place);
            sum = self.sum(value, self.types.size(value.ty));
        }
        if !self.code.cells.is_empty() {
            let written = self.code.effect_of(context, stmt).writes;
            self.sums
                .retain(|variable, _| !variable.object().is_some_and(|it| written.contains(it)));
            self.clobbered.union_with(&written);
        }
        for variable in self.code.assigned_by(stmt) {
            self.made += 1;
            self.sums.insert(variable, sum.unwrap_or((Root::Made(self.made), 0)));
        }
    }

    fn is_clobbered(&self, variable: Variable) -> bool {
        variable.object().is_some_and(|object| self.clobbered.contains(object))
    }

    fn held_by(&self, variable: Variable) -> Option<Sum> {
        let at_start = (!self.is_clobbered(variable)).then_some((Root::Variable(variable), 0));
        self.sums.get(&variable).copied().or(at_start)
    }

    fn note_read(&mut self, expr: &'a Expr) {
        if let ExprKind::Read(place) = &expr.kind {
            self.note_access(place);
        }
    }

    fn note_access(&mut self, place: &'a Place) {
        let types = self.types;
        let mut part = place;
        loop {
            let (moving, element, base) = match &part.kind {
                PlaceKind::Local(_) | PlaceKind::Global(_) => return,
                PlaceKind::Field(record, _) => {
                    part = record;
                    continue;
                }
                PlaceKind::Index(_, index) => (&**index, types.size(part.ty), None),
                PlaceKind::Deref(pointer) => match &pointer.kind {
                    ExprKind::Offset(base, index) if !matches!(index.kind, ExprKind::Const(_)) => {
                        (&**index, types.size(part.ty), Some(&**base))
                    }
                    _ => (&**pointer, 1, None),
                },
            };
            let sum = (1..=types.size(moving.ty)).rev().find_map(|width| self.sum(moving, width));
            if let Some((Root::Variable(variable), _)) = sum {
                let is_pointer = types.pointee(moving.ty).is_some();
                self.walks.push(Walk { place, variable, scale: element.max(1), is_pointer, base });
            }
            let PlaceKind::Index(array, _) = &part.kind else { return };
            part = array;
        }
    }

    /// The low `width` bytes of the value, from a variable of that width.
    fn sum(&self, expr: &Expr, width: u32) -> Option<Sum> {
        let types = self.types;
        let number = |expr: &Expr| match expr.kind {
            ExprKind::Const(bits) => {
                i32::try_from(IntType::signed(types.size(expr.ty) as u8).value(bits)).ok()
            }
            _ => None,
        };
        let (inner, step) = match &expr.kind {
            _ if types.size(expr.ty) < width => return None,
            ExprKind::Read(_) if types.size(expr.ty) == width => {
                return self.held_by(self.code.variable_read_by(expr)?);
            }
            ExprKind::Cast(inner) => (inner, 0),
            ExprKind::Binary(BinaryOp::Add, inner, step) => (inner, number(step)?.into()),
            ExprKind::Binary(BinaryOp::Sub, inner, step) => (inner, -i64::from(number(step)?)),
            ExprKind::Offset(inner, count) if let ExprKind::Const(bits) = count.kind => {
                let count = i16::try_from(types.as_int(count.ty).value(bits)).ok()?;
                (inner, i64::from(count) * i64::from(types.size(types.pointee(expr.ty)?)))
            }
            _ => return None,
        };
        self.sum(inner, width).map(|(root, before)| (root, before + step))
    }

    fn kin(&self, condition: &Expr) -> Vec<Kin> {
        let mut kin = Vec::new();
        condition.walk(&mut |part| {
            let tested = self.code.variable_read_by(part).filter(|_| self.sums.len() <= MAX_KIN);
            let Some((tested, (root, offset))) =
                tested.and_then(|it| Some((it, self.held_by(it)?)))
            else {
                return;
            };
            let unwritten = match root {
                Root::Variable(it) if !self.sums.contains_key(&it) => Some(it),
                _ => None,
            };
            for other in self.sums.keys().copied().chain(unwritten).filter(|&it| it != tested) {
                if let Some((_, step)) = self.held_by(other).filter(|sum| sum.0 == root) {
                    kin.push(Kin { tested, other, difference: step - offset });
                }
            }
        });
        kin
    }
}

impl Steps {
    /// What the block adds to the variable. None if it may do anything else to it.
    pub fn of(&self, variable: Variable) -> Option<i64> {
        let is_clobbered = variable.object().is_some_and(|it| self.clobbered.contains(it));
        self.named.get(&variable).copied().unwrap_or(Some(0)).filter(|_| !is_clobbered)
    }
}

impl Code<'_> {
    /// Those that no inner loop moves.
    pub fn counters(&self, region: usize) -> impl Iterator<Item = Counter> {
        self.moving(region).iter().copied().filter(|counter| counter.most < u64::MAX)
    }

    pub fn has_counters(&self, region: usize) -> bool {
        self.counters(region).next().is_some()
    }

    pub fn moving(&self, region: usize) -> &[Counter] {
        self.regions[region].counters.get_or_init(|| {
            let blocks = &self.blocks[self.regions[region].blocks.clone()];
            let steps = blocks.iter().flat_map(|block| &block.steps.named);
            let mut stepped = Vec::from_iter(steps.filter_map(|(&it, step)| step.and(Some(it))));
            stepped.sort_unstable();
            stepped.dedup();
            stepped.into_iter().filter_map(|variable| self.counter(region, variable)).collect()
        })
    }

    pub fn is_invariant(&self, region: usize, variable: Variable) -> bool {
        let blocks = &self.blocks[self.regions[region].blocks.clone()];
        blocks.iter().all(|block| block.steps.of(variable) == Some(0))
    }

    /// Follows the least and the greatest step from the loop's start to each block.
    fn counter(&self, region: usize, variable: Variable) -> Option<Counter> {
        let mut inner_steps = Vec::new();
        let blocks = self.regions[region].blocks.clone();
        let mut reach: Vec<Option<(i64, i64)>> = vec![None; blocks.len()];
        let mut round: Option<(i64, i64)> = None;
        reach[0] = Some((0, 0));
        for position in blocks.clone() {
            let block = &self.blocks[position];
            let mut step = block.steps.of(variable)?;
            if block.region != region && step != 0 {
                inner_steps.push(std::mem::take(&mut step));
            }
            // An inner loop may reach this block only by going back.
            let inner =
                self.region_within(region, position).map(|it| self.regions[it].blocks.start);
            let Some((least, most)) = reach[inner.unwrap_or(position) - blocks.start] else {
                continue;
            };
            let (least, most) = (least + step, most + step);
            for next in block.successors(position).filter(|next| blocks.contains(next)) {
                let next_inner =
                    self.region_within(region, next).map(|it| self.regions[it].blocks.start);
                let known = match next_inner.unwrap_or(next) - blocks.start {
                    0 => &mut round,
                    offset => &mut reach[offset],
                };
                *known = Some(known.map_or((least, most), |it| (it.0.min(least), it.1.max(most))));
            }
        }
        let (least, most) = round.filter(|&(least, most)| least > 0 || most < 0)?;
        let [small, large] =
            if least > 0 { [least, most] } else { [most, least] }.map(i64::unsigned_abs);
        let rises = least > 0;
        let most = if inner_steps.is_empty() { large } else { u64::MAX };
        let counter = Counter { variable, rises, least: small, most };
        inner_steps.iter().all(|&step| (step > 0) == rises).then_some(counter)
    }
}
