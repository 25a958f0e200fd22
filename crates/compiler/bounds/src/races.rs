//! Finds where a handler may come between the instructions of one access to an object that it shares.

use std::collections::BTreeMap;
use std::ops::Range;

use lockstep_diagnostics::Span;
use lockstep_source::{BinaryOp, StmtKind, Symbol};
use lockstep_source::{Comparison, Expr, ExprKind, FuncId, LocalId, Place, PlaceKind, Space, Stmt};
use rustc_hash::FxHashSet;

use crate::code::{Code, Exit, RegionKind};
use crate::execute::Analyser;
use crate::gates::GateSet;
use crate::guards::is_same_place;
use crate::state::State;

#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub kind: RaceKind,
    pub object: Symbol,
    /// The access that may be interrupted, and its function.
    pub span: Span,
    pub function: FuncId,
    pub handler: FuncId,
    /// That handler's access.
    pub other: Span,
    pub other_writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RaceKind {
    /// A read and then a write, which may undo the handler's. For one byte, it takes the image to
    /// tell whether they are two instructions.
    Update {
        is_byte: bool,
    },
    /// Of several bytes.
    Write,
    Read,
}

#[derive(Clone, Copy)]
pub enum Use<'a> {
    Read,
    Write(&'a Stmt),
}

#[derive(Default)]
pub struct Accesses(FxHashSet<Access>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Access {
    root: FuncId,
    function: FuncId,
    span: Span,
    object: usize,
    bytes: Range<u64>,
    writes: bool,
    /// None if no handler can come in the middle of it, or if it is not known which bytes it has.
    danger: Option<RaceKind>,
    open: GateSet,
}

impl Analyser<'_> {
    pub(crate) fn note_shared(&mut self, code: &Code, state: &State, place: &Place, how: Use) {
        if self.accesses.is_none() || !place.volatile || code.is_lifted || !self.is_recording() {
            return;
        }
        let Some((pointer, _)) = self.address(code, state, place) else { return };
        let Some(number) = pointer.object.map(usize::from) else { return };
        let object = &self.objects.all[number];
        let is_register = object.is_placed && matches!(object.memory, Space::Sfr | Space::Bit);
        let is_own = matches!(object.symbol, Symbol::Local(..))
            && !self.input.pointers.is_address_taken(object.symbol);
        if is_register || is_own {
            return;
        }
        let size = u64::from(self.input.program.types.size(place.ty));
        let address = pointer.resize(false, pointer.width.min(object.memory.address_bytes()));
        let offset = address.as_const().and_then(|it| it.checked_sub(object.address.into()));
        let danger = match how {
            Use::Write(stmt) if is_update(code, stmt) => {
                Some(RaceKind::Update { is_byte: size == 1 })
            }
            _ if size == 1 => None,
            Use::Read if self.byte_read == Some(std::ptr::from_ref(place)) => None,
            Use::Write(_) => Some(RaceKind::Write),
            Use::Read => (!is_read_until_stable(code, place)).then_some(RaceKind::Read),
        };
        let access = Access {
            root: self.root,
            function: code.id,
            span: place.span,
            object: number,
            bytes: offset.map_or(0..object.size.into(), |offset| offset..offset + size),
            writes: matches!(how, Use::Write(_)),
            danger: danger.filter(|_| offset.is_some()),
            open: state.masking.open,
        };
        self.accesses.as_mut().expect("races are sought").0.insert(access);
    }

    /// Notes the read in `operand`, if a cast to a byte keeps only one of its bytes.
    pub(crate) fn note_byte_read(&mut self, mut operand: &Expr) {
        loop {
            operand = match &operand.kind {
                ExprKind::Cast(inner) => inner,
                ExprKind::Binary(BinaryOp::And, inner, mask)
                    if matches!(mask.kind, ExprKind::Const(_)) =>
                {
                    inner
                }
                ExprKind::Binary(BinaryOp::Shr, inner, count)
                    if matches!(count.kind, ExprKind::Const(8 | 16 | 24)) =>
                {
                    inner
                }
                ExprKind::Read(place) => return self.byte_read = Some(&raw const **place),
                _ => return,
            };
        }
    }

    /// One for each place and object, with the gravest kind.
    pub(crate) fn races(&self) -> Vec<Race> {
        let mut by_object = BTreeMap::<usize, Vec<&Access>>::new();
        for access in self.accesses.iter().flat_map(|it| &it.0) {
            by_object.entry(access.object).or_default().push(access);
        }
        let mut races = Vec::new();
        for accesses in by_object.values() {
            for own in accesses {
                races.extend(accesses.iter().filter_map(|other| self.race(own, other)));
            }
        }
        races.sort_by_key(|it| {
            (it.span, it.object, it.kind, !it.other_writes, it.other, it.function)
        });
        races.dedup_by_key(|it| (it.span, it.object, it.kind, it.function));
        races
    }

    fn race(&self, own: &Access, other: &Access) -> Option<Race> {
        let kind = own.danger?;
        let overlaps = own.bytes.start < other.bytes.end && other.bytes.start < own.bytes.end;
        let sees_half = own.writes && own.bytes.end - own.bytes.start > 1;
        let is_harmed = overlaps && (other.writes || sees_half);
        let is_let_in = own.open >> self.gates.of_handler(other.root) & 1 != 0;
        (is_harmed && is_let_in && self.is_known_to_interrupt(other.root, own.root)).then(|| Race {
            kind: if other.writes { kind } else { RaceKind::Write },
            object: self.objects.all[own.object].symbol,
            span: own.span,
            function: own.function,
            handler: other.root,
            other: other.span,
            other_writes: other.writes,
        })
    }

    /// Handlers whose priorities are unknown are left alone, since they mostly have the same.
    fn is_known_to_interrupt(&self, handler: FuncId, root: FuncId) -> bool {
        let interrupt = |id| self.bounds.interrupts.iter().find(|it| it.handler.function == id);
        let Some(ours) = interrupt(handler).filter(|it| it.may_be_enabled && handler != root)
        else {
            return false;
        };
        match interrupt(root) {
            Some(theirs) => {
                let levels = ours.levels.as_ref().zip(theirs.levels.as_ref());
                levels.is_some_and(|(ours, theirs)| ours.end() > theirs.start())
            }
            None => {
                root == self.input.program.entry || self.input.program.linking.tasks.contains(&root)
            }
        }
    }
}

/// Whether the statement stores what it, or one before it in its block, has made of the same place.
fn is_update(code: &Code, stmt: &Stmt) -> bool {
    let StmtKind::Assign(place, value) = &stmt.kind else { return false };
    let mut holders: Vec<LocalId> = Vec::new();
    let is_derived = |value: &Expr, holders: &[LocalId]| {
        let mut found = false;
        value.walk(&mut |part| {
            let ExprKind::Read(read) = &part.kind else { return };
            found |= is_same_place(read, place)
                || matches!(read.kind, PlaceKind::Local(id) if holders.contains(&id));
        });
        found
    };
    let is_other = |it: &&&Stmt| !std::ptr::eq(**it, stmt);
    let block = code.blocks.iter().find(|block| !block.statements.iter().all(|it| is_other(&it)));
    for earlier in block.iter().flat_map(|block| block.statements.iter().take_while(is_other)) {
        if let StmtKind::Assign(Place { kind: PlaceKind::Local(id), .. }, held) = &earlier.kind {
            let is_holder = is_derived(held, &holders);
            holders.retain(|it| it != id);
            holders.extend(is_holder.then_some(*id));
        }
    }
    is_derived(value, &holders)
}

/// As in `do copy = ticks; while (copy != ticks);`.
fn is_read_until_stable(code: &Code, place: &Place) -> bool {
    let is_constant = |side: &Expr| matches!(side.kind, ExprKind::Const(_));
    let mut loops = code.regions.iter().filter(|it| it.kind == RegionKind::Loop && it.is_innermost);
    loops.any(|region| {
        let (mut reads, mut compares) = (Vec::new(), false);
        let mut visit = |expr: &Expr| match &expr.kind {
            ExprKind::Read(read) if is_same_place(read, place) => {
                reads.push(std::ptr::from_ref(&**read))
            }
            _ => {}
        };
        for block in &code.blocks[region.blocks.clone()] {
            block.statements.iter().for_each(|stmt| stmt.walk_exprs(&mut visit));
            if let Exit::Branch { condition, .. } = block.exit {
                condition.walk(&mut visit);
                if let ExprKind::Compare(Comparison::Eq | Comparison::Ne, left, right) =
                    &condition.kind
                {
                    compares |= !is_constant(left) && !is_constant(right);
                }
            }
        }
        compares && reads.len() > 1 && reads.contains(&std::ptr::from_ref(place))
    })
}
