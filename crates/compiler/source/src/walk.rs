//! Traversals of the tree, and the simple questions that they answer.

use cranelift_entity::EntitySet;
use lockstep_diagnostics::Span;

use crate::{Assembly, Block, Call, Callee, Expr, ExprKind, Function, LocalId, Place, PlaceKind};
use crate::{FuncId, GlobalId, GotoLabelId, Stmt, StmtKind, Types};

/// Visits every statement in `block`, each before those inside it.
pub fn walk_block<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        match &stmt.kind {
            StmtKind::If { then, otherwise, .. } => {
                walk_block(then, visit);
                walk_block(otherwise, visit);
            }
            StmtKind::Loop(body) => walk_block(body, visit),
            _ => {}
        }
    }
}

/// Whether a statement at any depth of `block` is wanted.
pub(crate) fn contains(block: &[Stmt], is_wanted: impl Fn(&StmtKind) -> bool) -> bool {
    let mut found = false;
    walk_block(block, &mut |stmt| found |= is_wanted(&stmt.kind));
    found
}

/// How many statements and expressions it has.
pub(crate) fn size(block: &[Stmt]) -> usize {
    let mut size = 0;
    walk_block(block, &mut |stmt| {
        size += usize::from(!matches!(stmt.kind, StmtKind::Note(_)));
        stmt.walk_exprs(&mut |_| size += 1);
    });
    size
}

/// Visits `block` and every block inside it, inner ones first.
pub fn walk_block_mut(block: &mut Block, visit: &mut impl FnMut(&mut Block)) {
    for stmt in block.iter_mut() {
        match &mut stmt.kind {
            StmtKind::If { then, otherwise, .. } => {
                walk_block_mut(then, visit);
                walk_block_mut(otherwise, visit);
            }
            StmtKind::Loop(body) => walk_block_mut(body, visit),
            _ => {}
        }
    }
    visit(block);
}

/// The goto labels that a `Goto` names.
pub(crate) fn goto_targets(body: &[Stmt]) -> EntitySet<GotoLabelId> {
    let mut targets = EntitySet::new();
    walk_block(body, &mut |stmt| {
        if let StmtKind::Goto(goto_label) = stmt.kind {
            targets.insert(goto_label);
        }
    });
    targets
}

/// The goto labels that a later `Goto` names. Every cycle passes one of them or the start of a loop.
pub(crate) fn backward_targets(body: &[Stmt]) -> EntitySet<GotoLabelId> {
    let mut passed = EntitySet::new();
    let mut targets = EntitySet::new();
    walk_block(body, &mut |stmt| match stmt.kind {
        StmtKind::GotoLabel(goto_label) => {
            passed.insert(goto_label);
        }
        StmtKind::Goto(goto_label) if passed.contains(goto_label) => {
            targets.insert(goto_label);
        }
        _ => {}
    });
    targets
}

impl Stmt {
    /// Visits every expression of this statement, but none of the statements inside it.
    pub fn walk_exprs<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &self.kind {
            StmtKind::Assign(place, value) => {
                value.walk(visit);
                place.walk_exprs(visit);
            }
            StmtKind::Copy { to, from } => {
                from.walk_exprs(visit);
                to.walk_exprs(visit);
            }
            StmtKind::Clear(place) => place.walk_exprs(visit),
            StmtKind::Call(call) => {
                if let Callee::Indirect(pointer) = &call.callee {
                    pointer.walk(visit);
                }
                for argument in &call.arguments {
                    argument.walk(visit);
                }
            }
            StmtKind::If { condition: value, .. } | StmtKind::Halt(value) => value.walk(visit),
            StmtKind::Return(values) => {
                for value in values {
                    value.walk(visit);
                }
            }
            StmtKind::Loop(_)
            | StmtKind::Initialise
            | StmtKind::Note(_)
            | StmtKind::Break
            | StmtKind::GotoLabel(_)
            | StmtKind::Goto(_)
            | StmtKind::Cost(_) => {}
        }
    }
}

type Accesses<'a> = dyn FnMut(&mut Place) + 'a;

impl Stmt {
    /// Visits every place that this statement reads or writes, but none of the statements inside it.
    pub fn walk_accesses(&mut self, visit: &mut Accesses) {
        match &mut self.kind {
            StmtKind::Assign(place, value) => {
                value.walk_accesses(visit);
                place.walk_access(visit);
            }
            StmtKind::Copy { to, from } => {
                from.walk_access(visit);
                to.walk_access(visit);
            }
            StmtKind::Clear(place) => place.walk_access(visit),
            StmtKind::Call(call) => {
                if let Callee::Indirect(pointer) = &mut call.callee {
                    pointer.walk_accesses(visit);
                }
                for argument in &mut call.arguments {
                    argument.walk_accesses(visit);
                }
            }
            StmtKind::If { condition: value, .. } | StmtKind::Halt(value) => {
                value.walk_accesses(visit);
            }
            StmtKind::Return(values) => {
                for it in values.iter_mut() {
                    it.walk_accesses(visit);
                }
            }
            _ => {}
        }
    }
}

impl Expr {
    fn walk_accesses(&mut self, visit: &mut Accesses) {
        match &mut self.kind {
            ExprKind::Const(_) | ExprKind::Function(_) => {}
            ExprKind::Read(place) => place.walk_access(visit),
            ExprKind::AddressOf(place) => place.walk_inner_accesses(visit),
            ExprKind::Unary(_, operand) | ExprKind::Cast(operand) => operand.walk_accesses(visit),
            ExprKind::Binary(_, left, right)
            | ExprKind::Compare(_, left, right)
            | ExprKind::Offset(left, right)
            | ExprKind::Distance(left, right) => {
                left.walk_accesses(visit);
                right.walk_accesses(visit);
            }
        }
    }

    pub fn reads_volatile(&self) -> bool {
        let mut found = false;
        self.walk(&mut |part| found |= matches!(&part.kind, ExprKind::Read(it) if it.volatile));
        found
    }

    /// Visits this expression and then every one inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        match &self.kind {
            ExprKind::Const(_) | ExprKind::Function(_) => {}
            ExprKind::Read(place) | ExprKind::AddressOf(place) => place.walk_exprs(visit),
            ExprKind::Unary(_, operand) | ExprKind::Cast(operand) => operand.walk(visit),
            ExprKind::Binary(_, left, right)
            | ExprKind::Compare(_, left, right)
            | ExprKind::Offset(left, right)
            | ExprKind::Distance(left, right) => {
                left.walk(visit);
                right.walk(visit);
            }
        }
    }
}

impl Place {
    fn walk_access(&mut self, visit: &mut Accesses) {
        self.walk_inner_accesses(visit);
        visit(self);
    }

    fn walk_inner_accesses(&mut self, visit: &mut Accesses) {
        match &mut self.kind {
            PlaceKind::Local(_) | PlaceKind::Global(_) => {}
            PlaceKind::Deref(pointer) => pointer.walk_accesses(visit),
            PlaceKind::Field(base, _) => base.walk_inner_accesses(visit),
            PlaceKind::Index(base, index) => {
                base.walk_inner_accesses(visit);
                index.walk_accesses(visit);
            }
        }
    }

    pub fn walk_exprs<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &self.kind {
            PlaceKind::Local(_) | PlaceKind::Global(_) => {}
            PlaceKind::Deref(pointer) => pointer.walk(visit),
            PlaceKind::Field(base, _) => base.walk_exprs(visit),
            PlaceKind::Index(base, index) => {
                base.walk_exprs(visit);
                index.walk(visit);
            }
        }
    }

    /// For `*(T *)&inner`, the inner place.
    pub fn viewed(&self) -> Option<&Place> {
        let PlaceKind::Deref(pointer) = &self.kind else { return None };
        let ExprKind::Cast(address) = &pointer.kind else { return None };
        if let ExprKind::AddressOf(inner) = &address.kind { Some(inner) } else { None }
    }

    /// The local, global or dereference that this place is a part of.
    pub fn root(&self) -> &Place {
        match &self.kind {
            PlaceKind::Field(base, _) | PlaceKind::Index(base, _) => base.root(),
            _ => self,
        }
    }
}

impl Function {
    /// How many statements and expressions it has.
    pub fn size(&self) -> usize {
        size(&self.body)
    }

    /// A copy of the function `id`, to be given labels of its own.
    pub fn copy(&self, id: FuncId) -> Self {
        Self { external_linkage: false, copy_of: self.copy_of.or(Some(id)), ..self.clone() }
    }

    /// Lets `visit` change each call of a function by name.
    pub fn redirect_calls(body: &mut Block, visit: &mut dyn FnMut(&mut FuncId, &[Expr])) {
        walk_block_mut(body, &mut |block| {
            for stmt in block {
                if let StmtKind::Call(Call { callee: Callee::Direct(callee), arguments, .. }) =
                    &mut stmt.kind
                {
                    visit(callee, arguments);
                }
            }
        });
    }

    /// Lets `rename` change each global that is read or written as a whole.
    pub fn rename_scalars(body: &mut Block, rename: &mut dyn FnMut(GlobalId) -> GlobalId) {
        walk_block_mut(body, &mut |block| {
            for stmt in block {
                stmt.walk_accesses(&mut |place| {
                    if let PlaceKind::Global(id) = &mut place.kind {
                        *id = rename(*id);
                    }
                });
            }
        });
    }

    pub fn has_assembly(&self) -> bool {
        let mut found = false;
        self.walk_assembly(&mut |_, _| found = true);
        found
    }

    /// Visits each of its blocks of assembly.
    pub fn walk_assembly<'a>(&'a self, visit: &mut impl FnMut(&'a Assembly, Span)) {
        walk_block(&self.body, &mut |stmt| {
            if let StmtKind::Call(Call { callee: Callee::Assembly(assembly), .. }) = &stmt.kind {
                visit(assembly, stmt.span);
            }
        });
    }

    /// The locals that need an address: aggregates, volatile ones, those with a space, those whose
    /// address is taken, and the surplus where very many are in use. The others are plain values.
    pub fn locals_in_memory(&self, types: &Types) -> EntitySet<LocalId> {
        let mut in_memory = EntitySet::new();
        for (id, local) in &self.locals {
            if local.volatile || local.space.is_some() || !types.is_scalar(local.ty) {
                in_memory.insert(id);
            }
        }
        walk_block(&self.body, &mut |stmt| {
            stmt.walk_exprs(&mut |expr| {
                if let ExprKind::AddressOf(place) = &expr.kind
                    && let PlaceKind::Local(local) = place.root().kind
                {
                    in_memory.insert(local);
                }
            });
        });
        crate::register_pressure::spill_surplus(self, &mut in_memory);
        in_memory
    }
}
