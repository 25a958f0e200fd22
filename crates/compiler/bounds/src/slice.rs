//! The part of a loop that decides when it ends: a backward slice from the branches that leave it.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use lockstep_source::{Comparison, Expr, ExprKind, Stmt, StmtKind, Symbol};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::code::{Code, Exit};
use crate::effects::{Effect, add_read};
use crate::variables::Variable;

/// The work of a slice grows with the square of its loop's size, so a longer loop gets an empty one.
const MAX_STEPS: usize = 400;

#[derive(Default)]
pub struct Slice {
    pub blocks: Range<usize>,
    pub statements: FxHashSet<*const Stmt>,
    /// The blocks whose branches are in it.
    pub branches: FxHashSet<usize>,
    /// Those that it reads.
    pub variables: Vec<Variable>,
    /// Those of them that one round leaves for the next.
    pub carried: Vec<Variable>,
    /// It reads memory that is followed but is no variable.
    pub reads_memory: bool,
    pub calls: bool,
    /// It reads through a pointer or an index that a carried variable moves.
    pub walks: bool,
    /// The objects that the loop may write.
    pub written: FixedBitSet,
    /// Only the outside can end it: no round leaves the next anything that it has worked out itself.
    pub is_wait: bool,
    /// The block of a branch that every round comes to, and that leaves the loop if a value equals one
    /// that never changes there. Also which side has the latter.
    pub meeting: Option<(usize, usize)>,
}

/// A statement or a branch.
struct Step<'a> {
    block: usize,
    stmt: Option<&'a Stmt>,
    assigned: Vec<Variable>,
    used: Vec<Variable>,
    /// Its `reads` leave out the variables that it names.
    effect: Effect,
    is_in_slice: bool,
}

impl Step<'_> {
    fn writes(&self, variable: Variable) -> bool {
        self.assigned.contains(&variable)
            || variable.object().is_some_and(|it| self.effect.writes.contains(it))
    }

    fn reads(&self, variable: Variable) -> bool {
        self.used.contains(&variable)
            || variable.object().is_some_and(|it| self.effect.reads.contains(it))
    }
}

impl Slice {
    pub fn of(context: &Context, code: &Code, region: usize) -> Self {
        let blocks = code.regions[region].blocks.clone();
        let mut steps = steps(context, code, &blocks);
        if steps.len() > MAX_STEPS {
            return Self::default();
        }
        let (variables, read) = close(code, region, &mut steps);
        let mut all = Effect::default();
        for step in &steps {
            all.add(&step.effect);
            all.writes.extend(step.assigned.iter().filter_map(|it| it.object()));
        }
        steps.retain(|step| step.is_in_slice);
        let is_carried = |&it: &Variable| {
            steps.iter().any(|step| step.writes(it)) && is_read_first(code, &blocks, &steps, it)
        };
        let carried = Vec::from_iter(variables.iter().copied().filter(is_carried));
        // A local of a callee is gone by the next round.
        let lasts = |object: usize| match context.objects.all[object].symbol {
            Symbol::Local(function, _) => function == code.id,
            _ => !context.objects.all[object].is_placed,
        };
        let is_wait = read.has_input
            && !read.reads.intersection(&all.computes).any(lasts)
            && !carried.iter().any(|&it| feeds_itself(&steps, it));
        let mut walks = false;
        for step in steps.iter().filter(|it| it.effect.has_input || !it.effect.reads.is_clear()) {
            walks |= code.blocks[step.block].walks.iter().any(|it| carried.contains(&it.variable));
        }
        let branches = steps.iter().filter(|it| it.stmt.is_none()).map(|it| it.block);
        Self {
            statements: steps.iter().filter_map(|it| it.stmt.map(std::ptr::from_ref)).collect(),
            meeting: branches.clone().find_map(|it| Some((it, meeting_side(code, region, it)?))),
            branches: branches.collect(),
            walks,
            reads_memory: read.reads.ones().any(|it| context.objects.all[it].cells.is_some()),
            calls: steps.iter().any(is_call),
            written: all.writes,
            blocks,
            variables,
            carried,
            is_wait,
        }
    }
}

fn is_call(step: &Step) -> bool {
    step.stmt.is_some_and(|stmt| matches!(stmt.kind, StmtKind::Call(_)))
}

fn steps<'a>(context: &Context, code: &Code<'a>, blocks: &Range<usize>) -> Vec<Step<'a>> {
    let read = |step: &mut Step, expr: &Expr| {
        let ExprKind::Read(place) = &expr.kind else { return };
        match code.variable(place) {
            Some(variable) => step.used.push(variable),
            None if code.is_lifted => step.effect.has_input = true,
            None => add_read(context.input, code.id, place, &mut step.effect),
        }
    };
    let mut steps = Vec::new();
    for block in blocks.clone() {
        let new = |stmt, assigned, effect| Step {
            block,
            stmt,
            assigned,
            used: Vec::new(),
            effect,
            is_in_slice: false,
        };
        let statements = code.blocks[block].statements.iter().copied();
        for stmt in statements.filter(|it| !matches!(it.kind, StmtKind::Cost(_))) {
            let mut effect = code.effect_of(context, stmt);
            match stmt.kind {
                StmtKind::Assign(..) => {
                    effect = Effect { reads: FixedBitSet::new(), has_input: false, ..effect };
                }
                StmtKind::Call(_) => effect.has_input |= code.is_lifted,
                _ => {}
            }
            let mut step = new(Some(stmt), code.assigned_by(stmt), effect);
            stmt.walk_exprs(&mut |expr| read(&mut step, expr));
            steps.push(step);
        }
        if let Exit::Branch { condition, .. } = code.blocks[block].exit {
            let mut step = new(None, Vec::new(), Effect::default());
            condition.walk(&mut |expr| read(&mut step, expr));
            steps.push(step);
        }
    }
    // What the hardware gives does not depend on what a round leaves there.
    let objects = context.objects.all.iter().enumerate();
    let placed =
        FixedBitSet::from_iter(objects.filter(|(_, it)| it.is_placed).map(|(number, _)| number));
    steps.iter_mut().for_each(|step| step.effect.writes.difference_with(&placed));
    steps
}

/// Marks the steps of the slice. Gives the variables that they read, and what else they do.
fn close(code: &Code, region: usize, steps: &mut [Step]) -> (Vec<Variable>, Effect) {
    let blocks = &code.regions[region].blocks;
    let reaches = Vec::from_iter(steps.iter().map(|it| match it.stmt {
        None => reach_of_branch(code, region, it.block),
        Some(_) => Some(0..0),
    }));
    let (mut variables, mut read) = (Vec::new(), Effect::default());
    let mut is_marked = vec![false; blocks.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (step, reach) in steps.iter_mut().zip(&reaches).rev().filter(|it| !it.0.is_in_slice) {
            let decides =
                reach.clone().is_none_or(|mut it| it.any(|it| is_marked[it - blocks.start]));
            let mut cells = step.assigned.iter().filter_map(|it| it.object());
            if decides
                || variables.iter().any(|&it| step.writes(it))
                || cells.any(|it| read.reads.contains(it))
                || !step.effect.writes.is_disjoint(&read.reads)
            {
                (step.is_in_slice, has_grown) = (true, true);
                is_marked[step.block - blocks.start] = true;
                read.add(&step.effect);
                variables.extend(&step.used);
                variables.sort_unstable();
                variables.dedup();
            }
        }
    }
    (variables, read)
}

/// The blocks for which a branch may decide whether they run. None if it may leave the loop.
fn reach_of_branch(code: &Code, region: usize, position: usize) -> Option<Range<usize>> {
    let blocks = &code.regions[region].blocks;
    let Exit::Branch { end, .. } = code.blocks[position].exit else { unreachable!("it branches") };
    let mut reach = position + 1..end;
    if let Some(inner) = code.region_within(region, position) {
        let inner = &code.regions[inner].blocks;
        reach = inner.start..inner.end.max(end);
    }
    for inside in position + 1..end {
        match code.blocks[inside].exit {
            Exit::Return(_) | Exit::Halt => return None,
            Exit::Jump(target) if !blocks.contains(&target) => return None,
            Exit::Jump(target) if target <= position => {
                reach = blocks.start..reach.end.max(blocks.end)
            }
            Exit::Jump(target) => reach.end = reach.end.max(target),
            Exit::Branch { .. } | Exit::Trap => {}
        }
    }
    (reach.end <= blocks.end).then_some(reach)
}

/// Whether a round may read the variable before it assigns it.
fn is_read_first(code: &Code, blocks: &Range<usize>, steps: &[Step], variable: Variable) -> bool {
    let (mut pending, mut seen) = (vec![blocks.start], FxHashSet::default());
    while let Some(block) = pending.pop() {
        let mut own = steps.iter().filter(|step| step.block == block);
        match own.find(|step| step.reads(variable) || step.assigned.contains(&variable)) {
            Some(step) if step.reads(variable) => return true,
            Some(_) => {}
            None => {
                let next = code.blocks[block].successors(block);
                pending.extend(next.filter(|it| blocks.contains(it) && seen.insert(*it)));
            }
        }
    }
    false
}

fn feeds_itself(steps: &[Step], variable: Variable) -> bool {
    let (mut pending, mut seen) = (vec![variable], Vec::new());
    while let Some(source) = pending.pop() {
        for step in steps.iter().filter(|step| step.reads(source)) {
            if step.writes(variable) {
                return true;
            }
            let new = Vec::from_iter(step.assigned.iter().filter(|it| !seen.contains(*it)));
            pending.extend(new.iter().copied());
            seen.extend(new);
        }
    }
    false
}

fn meeting_side(code: &Code, region: usize, position: usize) -> Option<usize> {
    let Exit::Branch { condition, otherwise, .. } = code.blocks[position].exit else { return None };
    let (if_equal, sides) = match &condition.kind {
        ExprKind::Compare(Comparison::Eq, left, right) => (position + 1, [left, right]),
        ExprKind::Compare(Comparison::Ne, left, right) => (otherwise, [left, right]),
        _ => return None,
    };
    let is_invariant = |side: &Expr| {
        let mut is_invariant = true;
        side.walk(&mut |part| {
            is_invariant &= !matches!(part.kind, ExprKind::Read(_))
                || code.variable_read_by(part).is_some_and(|it| code.is_invariant(region, it));
        });
        is_invariant
    };
    let is_sure =
        code.is_in_every_round(region, position) && !code.goes_round(region, if_equal, None);
    sides.iter().position(|side| is_invariant(side)).filter(|_| is_sure)
}
