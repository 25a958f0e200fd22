//! A function as blocks in the order of its text, with the stretches that are loops or have budgets.

use std::cell::OnceCell;
use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use lockstep_diagnostics::Span;
use lockstep_source::{
    Budget, Expr, ExprKind, FuncId, GotoLabelId, LocalId, Note, Place, PlaceKind,
};
use lockstep_source::{Stmt, StmtKind, TRAP};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::assembly::Routine;
use crate::counters::{Counter, Kin, Steps, Walk};
use crate::slice::Slice;
use crate::value::Value;
use crate::variables::Cell;

/// The width of the slots that count rounds for pragmas.
pub const ROUNDS_BYTES: u8 = 8;
const MAX_INPUTS: usize = 4;

pub struct Code<'a> {
    pub id: FuncId,
    pub blocks: Vec<Block<'a>>,
    /// Outer ones first. The first is the whole function.
    pub regions: Vec<Region>,
    /// The locals, a count of rounds for each loop with a pragma, and the limits of the inputs, as a call
    /// finds them.
    pub slots: Vec<Value>,
    /// The first few values that come from outside, at most once in a call.
    pub inputs: Vec<Arrival<'a>>,
    in_memory: EntitySet<LocalId>,
    pub cells: FxHashMap<*const Place, Cell>,
    /// It is a [`Routine`] of the function's assembly, and its locals are registers.
    pub is_lifted: bool,
    /// See [`crate::guards`].
    pub guarded_reads: FxHashSet<*const Place>,
}

/// A `loopbound`.
#[derive(Clone, Copy)]
pub struct Round {
    /// The slot that counts the rounds.
    pub slot: usize,
    pub most: u32,
    pub span: Span,
}

/// A statement that gives a slot a volatile value or the result of a call.
pub struct Arrival<'a> {
    pub stmt: &'a Stmt,
    pub slot: usize,
    /// The slot with the values that are being considered for it.
    pub limit: usize,
}

pub struct Block<'a> {
    /// None of them branches.
    pub statements: Vec<&'a Stmt>,
    /// The pragma whose round starts with this block.
    pub round: Option<Round>,
    pub exit: Exit<'a>,
    /// Its branch opens a critical section, and leaves the old EA in this slot.
    pub saves_enable: Option<usize>,
    /// The innermost that holds it.
    pub region: usize,
    pub steps: Steps,
    pub walks: Vec<Walk<'a>>,
}

pub enum Exit<'a> {
    Jump(usize),
    /// It goes on to the next block if the condition holds.
    Branch {
        condition: &'a Expr,
        otherwise: usize,
        /// Where its arms come together.
        end: usize,
        kin: Vec<Kin>,
    },
    Return(&'a [Expr]),
    Halt,
    /// It halts too, after a fault such as a full stack. No loop is meant to end so.
    Trap,
}

pub struct Region {
    pub blocks: Range<usize>,
    pub parent: usize,
    pub kind: RegionKind,
    pub span: Span,
    pub is_innermost: bool,
    pub round: Option<Round>,
    pub counters: OnceCell<Vec<Counter>>,
    pub slice: OnceCell<Slice>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegionKind {
    Function,
    /// Only jumps from inside it go back to its first block.
    Loop,
    Budget(Budget),
    /// A block with a budget, which a loop starts in and ends outside.
    Broken(Budget),
}

impl<'a> Code<'a> {
    pub fn of(context: &Context<'a>, id: FuncId) -> Self {
        let types = &context.input.program.types;
        let function = &context.input.program.functions[id];
        let unknown = |ty| Value::any(if types.is_scalar(ty) { types.size(ty) as u8 } else { 1 });
        let slots = function.locals.values().map(|local| unknown(local.ty)).collect();
        let mut code = Self::of_body(id, &function.body, slots, function.span);
        code.in_memory.clone_from(&context.input.pointers.in_memory[id]);
        code.cells = crate::variables::find_cells(context, &code, &function.body);
        crate::counters::find_steps(&mut code, context);
        crate::critical::find_saved_enables(&mut code, &context.gates.watched);
        code.find_inputs();
        code.guarded_reads = crate::guards::guarded_reads(&code, types, &function.body);
        code
    }

    pub fn of_routine(context: &Context, routine: &'a Routine) -> Self {
        let slots = vec![Value::any(1); routine.locals];
        let mut code = Self::of_body(routine.function, &routine.body, slots, routine.span);
        code.is_lifted = true;
        // Its loops are made of jumps, and a stated bound follows the place that they go back to.
        for region in code.regions.iter_mut().filter(|it| it.kind == RegionKind::Loop) {
            let mut blocks = code.blocks[region.blocks.clone()].iter().filter_map(|it| it.round);
            region.round = blocks.find(|round| round.span == region.span);
        }
        crate::counters::find_steps(&mut code, context);
        code
    }

    fn of_body(id: FuncId, body: &'a [Stmt], slots: Vec<Value>, span: Span) -> Self {
        let code = Self {
            id,
            blocks: Vec::new(),
            regions: Vec::new(),
            slots,
            inputs: Vec::new(),
            in_memory: EntitySet::new(),
            cells: FxHashMap::default(),
            is_lifted: false,
            guarded_reads: FxHashSet::default(),
        };
        let mut builder = Builder {
            code,
            goto_labels: SecondaryMap::new(),
            gotos: Vec::new(),
            breaks: Vec::new(),
            open_budgets: Vec::new(),
            round: None,
        };
        builder.start_block();
        builder.statements(body);
        builder.end_block(Exit::Halt);
        builder.finish(span)
    }

    fn find_inputs(&mut self) {
        let outside_loops = self
            .blocks
            .iter()
            .filter(|block| block.region == 0)
            .flat_map(|block| &block.statements);
        let arrivals = outside_loops.filter_map(|&stmt| match &stmt.kind {
            StmtKind::Assign(place, value)
                if let PlaceKind::Local(local) = place.kind
                    && value.reads_volatile() =>
            {
                Some((stmt, self.slot(local)?))
            }
            StmtKind::Call(call) => Some((stmt, self.slot(*call.results.first()?)?)),
            _ => None,
        });
        for (stmt, slot) in Vec::from_iter(arrivals.take(MAX_INPUTS)) {
            self.inputs.push(Arrival { stmt, slot, limit: self.slots.len() });
            self.slots.push(self.slots[slot]);
        }
    }

    /// The slot of a local that is not in memory.
    pub fn slot(&self, local: LocalId) -> Option<usize> {
        (!self.in_memory.contains(local)).then(|| local.index())
    }

    /// The region just inside `outer` that holds the block.
    pub fn region_within(&self, outer: usize, block: usize) -> Option<usize> {
        let mut region = self.blocks[block].region;
        while region != outer && self.regions[region].parent != outer {
            region = self.regions[region].parent;
        }
        (region != outer).then_some(region)
    }

    /// The regions that a jump between two blocks leads into.
    pub fn regions_entered(&self, from: usize, to: usize) -> impl Iterator<Item = &Region> {
        let innermost = &self.regions[self.blocks[to].region];
        std::iter::successors(Some(innermost), |region| Some(&self.regions[region.parent]))
            .take_while(move |region| !region.blocks.contains(&from))
    }

    /// Whether a run can get from a block back to the start of a loop, without passing `avoided`.
    pub fn goes_round(&self, region: usize, from: usize, avoided: Option<usize>) -> bool {
        let blocks = &self.regions[region].blocks;
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        while let Some(block) = pending.pop() {
            if blocks.contains(&block) && Some(block) != avoided && seen.insert(block) {
                if self.blocks[block].successors(block).any(|next| next == blocks.start) {
                    return true;
                }
                pending.extend(self.blocks[block].successors(block));
            }
        }
        false
    }

    /// Whether each round that comes back passes the block just once.
    pub fn is_in_every_round(&self, region: usize, block: usize) -> bool {
        let start = self.regions[region].blocks.start;
        self.blocks[block].region == region && !self.goes_round(region, start, Some(block))
    }

    /// Whether a loop has no way out.
    pub fn is_endless(&self, region: usize) -> bool {
        let blocks = &self.regions[region].blocks;
        let stays = |position: usize| {
            let block = &self.blocks[position];
            !matches!(block.exit, Exit::Return(_) | Exit::Halt)
                && block.successors(position).all(|next| blocks.contains(&next))
        };
        blocks.clone().all(stays)
    }
}

impl Block<'_> {
    pub fn successors(&self, position: usize) -> impl Iterator<Item = usize> {
        let targets = match self.exit {
            Exit::Jump(target) => [Some(target), None],
            Exit::Branch { otherwise, .. } => [Some(position + 1), Some(otherwise)],
            Exit::Return(_) | Exit::Halt | Exit::Trap => [None, None],
        };
        targets.into_iter().flatten()
    }
}

struct Builder<'a> {
    code: Code<'a>,
    /// The block and the place of each goto label.
    goto_labels: SecondaryMap<GotoLabelId, Option<(usize, Span)>>,
    gotos: Vec<(usize, GotoLabelId)>,
    breaks: Vec<usize>,
    open_budgets: Vec<(usize, Budget)>,
    /// The pragma of the innermost loop.
    round: Option<Round>,
}

impl<'a> Builder<'a> {
    /// The last block goes on to the new one, unless it has ended otherwise.
    fn start_block(&mut self) -> usize {
        let position = self.code.blocks.len();
        let exit = Exit::Jump(position + 1);
        let steps = Steps::default();
        self.code.blocks.push(Block {
            statements: Vec::new(),
            round: None,
            exit,
            saves_enable: None,
            region: 0,
            steps,
            walks: Vec::new(),
        });
        position
    }

    fn end_block(&mut self, exit: Exit<'a>) -> usize {
        let position = self.code.blocks.len() - 1;
        self.code.blocks[position].exit = exit;
        position
    }

    fn leave(&mut self, exit: Exit<'a>) -> usize {
        let position = self.end_block(exit);
        self.start_block();
        position
    }

    fn add_region(&mut self, blocks: Range<usize>, kind: RegionKind, span: Span) {
        self.code.regions.push(Region {
            blocks,
            parent: 0,
            kind,
            span,
            is_innermost: true,
            round: None,
            counters: OnceCell::new(),
            slice: OnceCell::new(),
        });
    }

    fn statements(&mut self, statements: &'a [Stmt]) {
        for stmt in statements {
            match &stmt.kind {
                StmtKind::If { condition, then, otherwise } => {
                    self.choice(condition, then, otherwise);
                }
                StmtKind::Loop(body) => self.repeat(body, stmt.span),
                StmtKind::Break => {
                    let jump = self.leave(Exit::Halt);
                    self.breaks.push(jump);
                }
                StmtKind::GotoLabel(goto_label) => {
                    self.goto_labels[*goto_label] = Some((self.start_block(), stmt.span))
                }
                StmtKind::Goto(goto_label) => {
                    let jump = self.leave(Exit::Halt);
                    self.gotos.push((jump, *goto_label));
                }
                StmtKind::Return(values) => {
                    self.leave(Exit::Return(values));
                }
                StmtKind::Halt(result) => {
                    let is_trap = matches!(result.kind, ExprKind::Const(TRAP));
                    self.leave(if is_trap { Exit::Trap } else { Exit::Halt });
                }
                &StmtKind::Note(Note::Rounds(most)) => {
                    let block = self.start_block();
                    let round = Round { slot: self.code.slots.len(), most, span: stmt.span };
                    self.code.blocks[block].round = Some(round);
                    self.round = Some(round);
                    self.code.slots.push(Value::exactly(0, ROUNDS_BYTES));
                }
                &StmtKind::Note(Note::Begin(budget)) => {
                    let start = self.start_block();
                    self.open_budgets.push((start, budget));
                }
                StmtKind::Note(Note::End) => {
                    let (start, budget) = self.open_budgets.pop().expect("they come in pairs");
                    let end = self.start_block();
                    self.add_region(start..end, RegionKind::Budget(budget), stmt.span);
                }
                _ => self.code.blocks.last_mut().expect("one is open").statements.push(stmt),
            }
        }
    }

    fn choice(&mut self, condition: &'a Expr, then: &'a [Stmt], otherwise: &'a [Stmt]) {
        let test = self.leave(Exit::Halt);
        self.statements(then);
        let skip = self.leave(Exit::Halt);
        self.statements(otherwise);
        let end = self.start_block();
        self.code.blocks[test].exit =
            Exit::Branch { condition, otherwise: skip + 1, end, kin: Vec::new() };
        self.code.blocks[skip].exit = Exit::Jump(end);
    }

    fn repeat(&mut self, body: &'a [Stmt], span: Span) {
        let outer_breaks = std::mem::take(&mut self.breaks);
        let outer_round = self.round.take();
        let start = self.start_block();
        self.statements(body);
        let end = self.leave(Exit::Jump(start)) + 1;
        self.add_region(start..end, RegionKind::Loop, span);
        let region = self.code.regions.last_mut().expect("it has just been added");
        region.round = std::mem::replace(&mut self.round, outer_round);
        for jump in std::mem::replace(&mut self.breaks, outer_breaks) {
            self.code.blocks[jump].exit = Exit::Jump(end);
        }
    }

    fn finish(mut self, span: Span) -> Code<'a> {
        // The last jump back to a goto label ends its loop.
        let mut has_loop = EntitySet::new();
        for (jump, goto_label) in std::mem::take(&mut self.gotos).into_iter().rev() {
            let (target, span) = self.goto_labels[goto_label].expect("the program is verified");
            self.code.blocks[jump].exit = Exit::Jump(target);
            if target <= jump && has_loop.insert(goto_label) {
                self.add_region(target..jump + 1, RegionKind::Loop, span);
            }
        }
        self.code.regions.sort_by_key(|region| region.blocks.start);
        self.add_region(0..self.code.blocks.len(), RegionKind::Function, span);
        self.code.regions.rotate_right(1);
        nest(&mut self.code);
        self.code
    }
}

/// Stretches each region over those that start in it, and links them all.
fn nest(code: &mut Code) {
    let regions = &mut code.regions;
    let mut open: Vec<usize> = Vec::new();
    for id in 0..regions.len() {
        let Range { start, end } = regions[id].blocks;
        open.retain(|&outer| regions[outer].blocks.end > start);
        for &outer in &open {
            let region = &mut regions[outer];
            if let (RegionKind::Budget(budget), true) = (region.kind, region.blocks.end < end) {
                region.kind = RegionKind::Broken(budget);
            }
            // A jump back into a loop enters it anew, which one region for both cannot count.
            if let Some(round) = region.round.take_if(|_| region.blocks.end < end) {
                let blocks = code.blocks[region.blocks.clone()].iter_mut();
                blocks.for_each(|block| _ = block.round.take_if(|it| it.slot == round.slot));
            }
            region.blocks.end = region.blocks.end.max(end);
            region.is_innermost = false;
        }
        regions[id].parent = open.last().copied().unwrap_or(0);
        open.push(id);
    }
    for (id, region) in regions.iter().enumerate() {
        for block in &mut code.blocks[region.blocks.clone()] {
            block.region = id;
        }
    }
}
