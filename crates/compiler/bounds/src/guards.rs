//! The reads of a pointer to a function that a test has just shown not to be null, as in
//! `if (hooks[i]) hooks[i]();`. The state cannot tell, if it does not know which element that is.

use lockstep_source::{
    Comparison, Expr, ExprKind, LocalId, Place, PlaceKind, Stmt, StmtKind, Types,
};
use rustc_hash::FxHashSet;

use crate::code::Code;
use crate::nulls::leads_to_code;

pub fn guarded_reads(code: &Code, types: &Types, body: &[Stmt]) -> FxHashSet<*const Place> {
    let mut finder = Finder { code, types, found: FxHashSet::default() };
    finder.block(body, None);
    finder.found
}

struct Finder<'a> {
    code: &'a Code<'a>,
    types: &'a Types,
    found: FxHashSet<*const Place>,
}

impl Finder<'_> {
    /// `tested` is not null at the start. Gives the place that is not null at the end.
    fn block<'t>(&mut self, block: &'t [Stmt], mut tested: Option<&'t Place>) -> Option<&'t Place> {
        for stmt in block {
            if let Some(tested) = tested {
                stmt.walk_exprs(&mut |expr| match &expr.kind {
                    ExprKind::Read(place) if is_same_place(place, tested) => {
                        self.found.insert(&**place);
                    }
                    _ => {}
                });
            }
            tested = match &stmt.kind {
                StmtKind::Cost(_) | StmtKind::Note(_) => tested,
                StmtKind::Assign(Place { kind: PlaceKind::Local(local), .. }, _)
                    if self.code.slot(*local).is_some() =>
                {
                    tested.filter(|place| !depends_on(place, *local))
                }
                StmtKind::If { condition, then, otherwise } => {
                    let [if_true, if_false] = self.test(condition).map(|it| it.or(tested));
                    let ends = [self.block(then, if_true), self.block(otherwise, if_false)];
                    match [then, otherwise].map(|arm| jumps_away(arm)) {
                        [true, _] => ends[1],
                        [_, true] => ends[0],
                        _ => None,
                    }
                }
                StmtKind::Loop(body) => {
                    self.block(body, None);
                    None
                }
                _ => None,
            };
        }
        tested
    }

    /// The place that is not null if the condition holds, and if it fails.
    fn test<'t>(&self, condition: &'t Expr) -> [Option<&'t Place>; 2] {
        let ExprKind::Compare(comparison, pointer, null) = &condition.kind else {
            return [None, None];
        };
        match (comparison, &pointer.kind, &null.kind) {
            _ if !leads_to_code(self.types, pointer.ty) => [None, None],
            (Comparison::Ne, ExprKind::Read(place), ExprKind::Const(0)) => [Some(place), None],
            (Comparison::Eq, ExprKind::Read(place), ExprKind::Const(0)) => [None, Some(place)],
            _ => [None, None],
        }
    }
}

fn jumps_away(block: &[Stmt]) -> bool {
    use StmtKind::{Break, Goto, Halt, Return};
    block.last().is_some_and(|last| matches!(last.kind, Break | Goto(_) | Halt(_) | Return(_)))
}

fn depends_on(place: &Place, local: LocalId) -> bool {
    let is_local = |place: &Place| matches!(place.kind, PlaceKind::Local(it) if it == local);
    let mut found = is_local(place);
    place.walk_exprs(&mut |expr| found |= matches!(&expr.kind, ExprKind::Read(it) if is_local(it)));
    found
}

pub fn is_same_place(left: &Place, right: &Place) -> bool {
    use PlaceKind::{Deref, Field, Global, Index, Local};
    match (&left.kind, &right.kind) {
        _ if left.ty != right.ty => false,
        (Local(left), Local(right)) => left == right,
        (Global(left), Global(right)) => left == right,
        (Deref(left), Deref(right)) => is_same_value(left, right),
        (Field(left, i), Field(right, j)) => i == j && is_same_place(left, right),
        (Index(left, i), Index(right, j)) => is_same_value(i, j) && is_same_place(left, right),
        _ => false,
    }
}

/// Whether the two have one value, if nothing is written between them.
pub fn is_same_value(left: &Expr, right: &Expr) -> bool {
    use ExprKind::{AddressOf, Binary, Cast, Const, Offset, Read};
    match (&left.kind, &right.kind) {
        _ if left.ty != right.ty => false,
        (Const(left), Const(right)) => left == right,
        (Read(left), Read(right)) => !left.volatile && is_same_place(left, right),
        (AddressOf(left), AddressOf(right)) => is_same_place(left, right),
        (Cast(left), Cast(right)) => is_same_value(left, right),
        (Offset(left, i), Offset(right, j)) => is_same_value(left, right) && is_same_value(i, j),
        (Binary(op, left, i), Binary(other, right, j)) => {
            op == other && is_same_value(left, right) && is_same_value(i, j)
        }
        _ => false,
    }
}
