//! The scalars that a function's text names, and whose values are followed: its slots, and the cells
//! of memory that lie at a fixed place in an object.

use lockstep_source::{Expr, ExprKind, Place, PlaceKind, Stmt, StmtKind, Symbol, walk_block};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::access::slot_of;
use crate::code::Code;
use crate::effects::Effect;
use crate::execute::Analyser;
use crate::state::State;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    Slot(usize),
    Cell(Cell),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    pub object: usize,
    /// Where it is in the analysis's memory.
    pub at: usize,
    pub width: u8,
}

impl Variable {
    /// The object that it lies in, if it is in memory.
    pub fn object(self) -> Option<usize> {
        if let Self::Cell(cell) = self { Some(cell.object) } else { None }
    }
}

impl State {
    pub fn get(&self, variable: Variable) -> Value {
        match variable {
            Variable::Slot(slot) => self.slots[slot],
            Variable::Cell(Cell { at, width, .. }) => self.memory.load(at, width),
        }
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        match variable {
            Variable::Slot(slot) => self.slots[slot] = value,
            Variable::Cell(Cell { at, .. }) => self.memory.store(at, value),
        }
    }
}

impl Code<'_> {
    pub fn variable(&self, place: &Place) -> Option<Variable> {
        let cell = || self.cells.get(&std::ptr::from_ref(place)).copied().map(Variable::Cell);
        slot_of(self, place).map(Variable::Slot).or_else(cell)
    }

    pub fn variable_read_by(&self, expr: &Expr) -> Option<Variable> {
        if let ExprKind::Read(place) = &expr.kind { self.variable(place) } else { None }
    }

    pub fn width(&self, variable: Variable) -> u8 {
        match variable {
            Variable::Slot(slot) => self.slots[slot].width,
            Variable::Cell(cell) => cell.width,
        }
    }

    /// Those that a statement writes by name.
    pub fn assigned_by(&self, stmt: &Stmt) -> Vec<Variable> {
        match &stmt.kind {
            StmtKind::Assign(place, _) => Vec::from_iter(self.variable(place)),
            StmtKind::Call(call) => {
                call.results.iter().filter_map(|&it| self.slot(it)).map(Variable::Slot).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Its `writes` leave out a cell that the statement assigns.
    pub fn effect_of(&self, context: &Context, stmt: &Stmt) -> Effect {
        let mut effect = Effect::default();
        if !self.is_lifted {
            context.effects.add(context.input, self.id, stmt, &mut effect);
        }
        if matches!(&stmt.kind, StmtKind::Assign(place, _) if self.variable(place).is_some()) {
            effect.writes.clear();
        }
        effect
    }
}

/// The places of a function that are cells. Those that overlap others, as in a union, are none.
pub fn find_cells(context: &Context, code: &Code, body: &[Stmt]) -> FxHashMap<*const Place, Cell> {
    let mut cells = FxHashMap::default();
    let mut add = |place: &Place| {
        cells.extend(cell_at(context, code, place).map(|cell| (std::ptr::from_ref(place), cell)));
    };
    walk_block(body, &mut |stmt| {
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Read(place) = &expr.kind {
                add(place);
            }
        });
        if let StmtKind::Assign(place, _) = &stmt.kind {
            add(place);
        }
    });
    let mut distinct = Vec::from_iter(cells.values().copied());
    distinct.sort_unstable();
    distinct.dedup();
    let overlap = |pair: &&[Cell]| {
        pair[0].object == pair[1].object && pair[1].at < pair[0].at + usize::from(pair[0].width)
    };
    let mixed = FxHashSet::from_iter(distinct.windows(2).filter(overlap).map(|it| it[0].object));
    cells.retain(|_, cell| !mixed.contains(&cell.object));
    cells
}

fn cell_at(context: &Context, code: &Code, place: &Place) -> Option<Cell> {
    let types = &context.input.program.types;
    let (symbol, offset) = fixed_place(context, code, place)?;
    let object = context.input.pointers.number(symbol);
    let found = &context.objects.all[object];
    let width = types.size(place.ty);
    let is_followed = !context.effects.unsteady[code.id].contains(object) && !found.is_read_anew;
    let at =
        found.cells.filter(|_| is_followed && offset + u64::from(width) <= found.size.into())?;
    Some(Cell { object, at: at + offset as usize, width: width as u8 })
}

/// The object and the offset of a place whose text gives both.
fn fixed_place(context: &Context, code: &Code, place: &Place) -> Option<(Symbol, u64)> {
    let types = &context.input.program.types;
    let (base, offset) = match &place.kind {
        PlaceKind::Global(id) => return Some((Symbol::Global(*id), 0)),
        PlaceKind::Local(id) => {
            return code.slot(*id).is_none().then_some((Symbol::Local(code.id, *id), 0));
        }
        PlaceKind::Deref(_) => return None,
        PlaceKind::Field(base, index) => (base, types.field(base.ty, *index).offset.into()),
        PlaceKind::Index(base, index) => {
            let ExprKind::Const(bits) = index.kind else { return None };
            let index = u16::try_from(types.as_int(index.ty).value(bits)).ok()?;
            (base, u64::from(index) * u64::from(types.size(place.ty)))
        }
    };
    fixed_place(context, code, base).map(|(symbol, start)| (symbol, start + offset))
}

impl<'a> Analyser<'a> {
    pub(crate) fn context(&self) -> Context<'a> {
        Context {
            input: self.input,
            effects: self.effects,
            gates: self.gates,
            objects: self.objects,
        }
    }
}
