//! Blocks and branches. A `block` is only a goto label at its end, so any depth of them costs no stack.

use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_source::construct::{element, read};
use lockstep_source::shape::Level;
use lockstep_source::switch::{self, Case};
use lockstep_source::{
    Block, Cause, Comparison, Expr, Global, GotoLabelId, IntType, LocalId, PlaceKind, Stmt,
    StmtKind, TypeId,
};
use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{BlockType, BrTable, Operator};

use super::Body;
use super::stack::reads;
use crate::link::Object;
use crate::refusal::Result;

/// Of loops and `if`s, on which later passes recurse.
const MAX_NESTING: usize = 2000;
/// A `br_table` that has this many more entries than targets looks its target up in a list.
const REPEATED_TARGETS: usize = 24;
/// A target that has this many entries and half of all takes the place of the default.
const MIN_HOLES: usize = 2;

pub struct Frame {
    kind: Kind,
    span: Span,
    /// It tells this block or arm from others of its function at the same depth.
    pub number: u32,
    /// That of the operand stack, without its parameters.
    height: usize,
    /// Where a branch to it goes, once there is one.
    goto_label: Option<GotoLabelId>,
    /// The temporaries that such a branch fills.
    carried: Vec<LocalId>,
    results: Vec<TypeId>,
    holds_temporaries: bool,
    /// How many loops and `if`s are open, with this one.
    nesting: usize,
}

/// `outer` has the statements before the block.
enum Kind {
    Function,
    Block,
    Loop { outer: Block },
    Then { outer: Block, condition: Expr, parameters: Vec<Expr> },
    Else { outer: Block, condition: Expr, then: Block, then_ends: bool },
}

impl Frame {
    pub fn function(results: Vec<TypeId>, span: Span) -> Self {
        let kind = Kind::Function;
        let carried = Vec::new();
        Self {
            kind,
            span,
            number: 0,
            height: 0,
            goto_label: None,
            carried,
            results,
            holds_temporaries: false,
            nesting: 0,
        }
    }

    /// How many values a branch to it takes.
    fn arity(&self) -> usize {
        if matches!(self.kind, Kind::Function) { self.results.len() } else { self.carried.len() }
    }
}

impl Body<'_, '_> {
    pub(super) fn control_instruction(&mut self, operator: &Operator) -> Result<bool> {
        match *operator {
            Operator::Nop => {}
            Operator::Unreachable => {
                self.trap(Cause::Unreachable);
                self.is_live = false;
            }
            Operator::Block { blockty } | Operator::Loop { blockty } | Operator::If { blockty } => {
                self.open(operator, blockty)?;
            }
            Operator::Else => self.start_else(),
            Operator::End => self.close(),
            Operator::Br { relative_depth } => {
                self.leave(self.frames.len() - 1 - relative_depth as usize);
            }
            Operator::Return => self.leave(0),
            Operator::BrIf { relative_depth } => {
                let condition = self.pop();
                let target = self.frames.len() - 1 - relative_depth as usize;
                let values = self.pop_carried(target);
                self.when(condition, |this| this.branch(target, values.clone()));
                for value in values {
                    self.push(value);
                }
            }
            Operator::BrTable { ref targets } => self.branch_by_table(targets)?,
            Operator::Select | Operator::TypedSelect { .. } => {
                let condition = self.pop();
                let second = self.pop();
                let first = self.pop();
                let chosen = self.select(condition, first, second);
                self.push(chosen);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn select(&mut self, condition: Expr, first: Expr, second: Expr) -> Expr {
        let chosen = self.temporary(first.ty);
        let [then, otherwise] =
            [first, second].map(|value| self.nested(|this| this.assign(chosen, value)).0);
        self.emit(StmtKind::If { condition, then, otherwise });
        self.read_local(chosen)
    }

    /// In code that no run reaches, only the ends of blocks matter.
    pub(super) fn skip(&mut self, operator: &Operator) {
        use Operator::{Block, Delegate, Else, End, If, Loop, Try, TryTable};
        match (operator, self.dead_depth) {
            (Block { .. } | Loop { .. } | If { .. } | Try { .. } | TryTable { .. }, _) => {
                self.dead_depth += 1;
            }
            (End | Delegate { .. }, 1..) => self.dead_depth -= 1,
            (Else, 0) => self.start_else(),
            (End, 0) => self.close(),
            _ => {}
        }
    }

    fn open(&mut self, operator: &Operator, ty: BlockType) -> Result<()> {
        let (parameters, results) = match ty {
            BlockType::Empty => (0, Vec::new()),
            BlockType::Type(ty) => (0, vec![self.linker.value_type(ty)?]),
            BlockType::FuncType(index) => {
                let signature = self.linker.module.signature(self.linker.module.type_at(index));
                (signature.params().len(), self.linker.value_types(signature.results())?)
            }
        };
        let condition = matches!(operator, Operator::If { .. }).then(|| self.pop());
        self.settle();
        let mut values = self.pop_many(parameters);
        let is_loop = matches!(operator, Operator::Loop { .. });
        let carried_types =
            if is_loop { values.iter().map(|value| value.ty).collect() } else { results.clone() };
        let carried: Vec<_> = carried_types.into_iter().map(|ty| self.temporary(ty)).collect();
        if is_loop {
            for (&local, value) in carried.iter().zip(values) {
                self.assign(local, value);
            }
            values = carried.iter().map(|&local| self.read_local(local)).collect();
        }
        let kind = match condition {
            Some(condition) => Kind::Then {
                outer: std::mem::take(&mut self.statements),
                condition,
                parameters: values.clone(),
            },
            None if is_loop => Kind::Loop { outer: std::mem::take(&mut self.statements) },
            None => Kind::Block,
        };
        let nesting =
            self.frames[self.frames.len() - 1].nesting + usize::from(!matches!(kind, Kind::Block));
        if nesting > MAX_NESTING {
            let message = format!("loops and `if`s nest deeper than the limit of {MAX_NESTING}");
            return Err(Diagnostic::error("limit", message).into());
        }
        let holds_temporaries = parameters + results.len() > 0;
        self.stack.holders += u32::from(holds_temporaries);
        let span = self.span;
        let number = self.next_number();
        let height = self.height();
        self.frames.push(Frame {
            kind,
            span,
            number,
            height,
            goto_label: None,
            carried,
            results,
            holds_temporaries,
            nesting,
        });
        for value in values {
            self.push(value);
        }
        Ok(())
    }

    fn next_number(&mut self) -> u32 {
        self.blocks += 1;
        self.blocks
    }

    /// Hands the results of a block or an arm on, and empties its part of the stack.
    fn end_arm(&mut self, frame: &Frame) {
        let values = self.pop_many(self.height() - frame.height);
        if self.is_live {
            for (&local, value) in frame.carried.iter().zip(values) {
                self.assign(local, value);
            }
        }
    }

    fn start_else(&mut self) {
        let mut frame = self.frames.pop().expect("the module is valid");
        self.end_arm(&frame);
        let Kind::Then { outer, condition, parameters } = frame.kind else {
            unreachable!("the module is valid")
        };
        let then = std::mem::take(&mut self.statements);
        let then_ends = std::mem::replace(&mut self.is_live, true);
        frame.kind = Kind::Else { outer, condition, then, then_ends };
        frame.number = self.next_number();
        self.frames.push(frame);
        for value in parameters {
            self.push(value);
        }
    }

    fn close(&mut self) {
        match self.frames[self.frames.len() - 1].kind {
            Kind::Then { .. } => self.start_else(),
            Kind::Function if self.is_live => self.leave(0),
            _ => {}
        }
        let frame = self.frames.pop().expect("the module is valid");
        self.stack.holders -= u32::from(frame.holds_temporaries);
        if let Kind::Loop { outer } = frame.kind {
            return self.close_loop(outer, frame.goto_label, frame.height, frame.span);
        }
        self.end_arm(&frame);
        if let Kind::Else { outer, condition, then, then_ends } = frame.kind {
            let otherwise = std::mem::replace(&mut self.statements, outer);
            self.statements
                .push(Stmt { kind: StmtKind::If { condition, then, otherwise }, span: frame.span });
            self.is_live |= then_ends;
        }
        if let Some(goto_label) = frame.goto_label {
            self.emit(StmtKind::GotoLabel(goto_label));
            self.is_live = true;
        }
        if self.is_live {
            for &local in &frame.carried {
                self.push(self.read_local(local));
            }
        }
    }

    /// The results of a loop stay where its last instructions have left them.
    fn close_loop(&mut self, outer: Block, again: Option<GotoLabelId>, height: usize, span: Span) {
        if self.is_live {
            self.settle();
        } else {
            self.pop_many(self.height() - height);
        }
        let mut body = std::mem::replace(&mut self.statements, outer);
        let Some(again) = again else { return self.statements.append(&mut body) };
        let goes_again = |block: &Block| match block[..] {
            [Stmt { kind: StmtKind::Goto(goto_label), .. }] => goto_label == again,
            _ => false,
        };
        match body.last_mut() {
            Some(Stmt { kind: StmtKind::If { then, otherwise, .. }, span })
                if goes_again(then) && otherwise.is_empty() =>
            {
                *then = Vec::new();
                *otherwise = vec![Stmt { kind: StmtKind::Break, span: *span }];
            }
            _ if self.is_live => body.push(self.statement(StmtKind::Break)),
            _ => {}
        }
        body.push(self.statement(StmtKind::GotoLabel(again)));
        self.statements.push(Stmt { kind: StmtKind::Loop(body), span });
    }

    fn pop_carried(&mut self, target: usize) -> Vec<Expr> {
        let values = self.pop_many(self.frames[target].arity());
        values.into_iter().map(|value| self.simple(value)).collect()
    }

    fn leave(&mut self, target: usize) {
        let values = self.pop_many(self.frames[target].arity());
        self.branch(target, values);
        self.is_live = false;
    }

    /// `target` is a position among the open blocks.
    fn branch(&mut self, target: usize, values: Vec<Expr>) {
        let name = match self.frames[target].kind {
            Kind::Function => return self.emit(StmtKind::Return(values)),
            Kind::Loop { .. } => {
                // In debug information, only the jump back has the line of a loop's head.
                if self
                    .current
                    .is_some_and(|it| !self.linker.module.functions[it as usize].places.is_empty())
                {
                    self.frames[target].span = self.span;
                }
                "again"
            }
            _ => "end",
        };
        self.assign_at_once(&self.frames[target].carried.clone(), values);
        let goto_label = self.frames[target].goto_label.unwrap_or_else(|| self.new_mark(name));
        self.frames[target].goto_label = Some(goto_label);
        self.emit(StmtKind::Goto(goto_label));
    }

    /// The values may read the locals.
    pub(super) fn assign_at_once(&mut self, locals: &[LocalId], values: Vec<Expr>) {
        let mut written = FxHashSet::default();
        let mut early = 0;
        for (position, (&local, value)) in locals.iter().zip(&values).enumerate() {
            if reads(
                value,
                |place| matches!(place.kind, PlaceKind::Local(it) if written.contains(&it)),
            ) {
                early = position + 1;
            }
            written.insert(local);
        }
        // Those before the last such value are copied too, which keeps all reads in order.
        let mut values = values.into_iter();
        let copies: Vec<_> = values.by_ref().take(early).map(|value| self.copied(value)).collect();
        for (&local, value) in locals.iter().zip(copies.into_iter().chain(values)) {
            self.assign(local, value);
        }
    }

    fn branch_by_table(&mut self, table: &BrTable) -> Result<()> {
        let mut index = self.pop_simple();
        let innermost = self.frames.len() - 1;
        let values = self.pop_carried(innermost - table.default() as usize);
        // The targets are numbered as they first appear, from the default's 0.
        let mut targets = vec![table.default()];
        let mut numbers = FxHashMap::from_iter([(table.default(), 0)]);
        let mut entries = Vec::new();
        for depth in table.targets() {
            entries.push(*numbers.entry(depth?).or_insert_with_key(|&depth| {
                targets.push(depth);
                targets.len() - 1
            }));
        }
        self.spend(targets.len() * values.len())?;
        let goto_labels: Vec<_> = targets.iter().map(|_| self.new_mark("case")).collect();
        if entries.len() > targets.len() + REPEATED_TARGETS
            && targets.len() <= 256
            && entries.len() <= u16::MAX.into()
        {
            let is_outside = self.compare_with(Comparison::Ge, index.clone(), entries.len() as u64);
            self.when(is_outside, |this| this.emit(StmtKind::Goto(goto_labels[0])));
            index = self.look_up(index, &entries)?;
            entries = (0..targets.len()).collect();
        }
        // LLVM fills the holes of a table with one target, which is then the cheaper default.
        let mut counts = vec![0; targets.len()];
        entries.iter().for_each(|&number| counts[number] += 1);
        let usual = counts
            .iter()
            .position(|&count| count >= MIN_HOLES && 2 * count >= entries.len())
            .unwrap_or(0);
        if usual > 0 {
            let is_outside = self.compare_with(Comparison::Ge, index.clone(), entries.len() as u64);
            self.when(is_outside, |this| this.emit(StmtKind::Goto(goto_labels[0])));
        }
        let cases: Vec<_> = (0..)
            .zip(entries)
            .map(|(value, number)| Case { value, target: goto_labels[number] })
            .collect();
        self.switch(&index, &cases, goto_labels[usual]);
        for (depth, goto_label) in targets.into_iter().zip(goto_labels) {
            self.emit(StmtKind::GotoLabel(goto_label));
            self.branch(innermost - depth as usize, values.clone());
        }
        self.is_live = false;
        Ok(())
    }

    fn look_up(&mut self, index: Expr, entries: &[usize]) -> Result<Expr> {
        let list =
            self.linker.object(Object::Targets(self.linker.instructions), self.span, |linker| {
                let bytes = entries.iter().map(|&number| number as u8).collect();
                Ok(Global {
                    read_only: true,
                    ..linker.array("targets".to_owned(), IntType::U8, bytes)
                })
            })?;
        let index = self.cast(index, IntType::U16);
        Ok(self.copied(read(element(self.types(), list, index))))
    }

    /// Its branches all have the place of the current instruction.
    pub(super) fn switch(&mut self, value: &Expr, cases: &[Case], default: GotoLabelId) {
        let value = Expr { span: self.span, ..value.clone() };
        self.statements.extend(switch::dispatch(
            &mut self.linker.program.types,
            &value,
            cases,
            default,
            Level::Speed,
        ));
    }
}
