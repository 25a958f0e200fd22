//! What a function of the host does with a pointer that it is given.

use cranelift_entity::EntitySet;
use lockstep_recover::Loan;
use lockstep_source::{
    Callee, Expr, ExprKind, FuncId, LocalId, Place, PlaceKind, Program, StmtKind, walk_block,
};
use rustc_hash::FxHashSet;

const ANYTHING: Loan = Loan { may_write: true, may_keep: true };

/// The `stubs` stand for the module's own functions.
pub fn loan(program: &Program, stubs: &[FuncId], callee: FuncId, position: usize) -> Loan {
    let mut loan = Loan { may_write: false, may_keep: false };
    let (mut pending, mut seen) = (vec![(callee, position)], FxHashSet::default());
    while let Some((id, position)) = pending.pop().filter(|_| loan != ANYTHING) {
        let function = &program.functions[id];
        if stubs.contains(&id) || function.has_assembly() {
            return ANYTHING;
        }
        if !seen.insert((id, position)) {
            continue;
        }
        let mut holders = Holders(EntitySet::new());
        holders.0.insert(function.parameters[position]);
        let in_memory = function.locals_in_memory(&program.types);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            walk_block(&function.body, &mut |stmt| match &stmt.kind {
                StmtKind::Assign(Place { kind: PlaceKind::Local(local), .. }, value) => {
                    has_grown |= holders.carries(value) && holders.0.insert(*local);
                }
                StmtKind::Assign(to, value) => {
                    loan.may_keep |= holders.carries(value);
                    loan.may_write |= holders.reaches(to);
                }
                StmtKind::Copy { to, .. } | StmtKind::Clear(to) => {
                    loan.may_write |= holders.reaches(to)
                }
                StmtKind::Return(values) => {
                    loan.may_keep |= values.iter().any(|it| holders.carries(it))
                }
                StmtKind::Call(call) => {
                    for position in
                        (0..call.arguments.len()).filter(|&at| holders.carries(&call.arguments[at]))
                    {
                        match call.callee {
                            Callee::Direct(next) => pending.push((next, position)),
                            _ => loan.may_keep = true,
                        }
                    }
                }
                _ => {}
            });
        }
        loan.may_keep |= holders.0.iter().any(|local| in_memory.contains(local));
        // Nothing is known of what happens to a pointer that is kept.
        loan.may_write |= loan.may_keep;
    }
    loan
}

/// The locals that may hold the pointer, or a number made from it.
struct Holders(EntitySet<LocalId>);

impl Holders {
    fn carries(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::Read(place) => {
                matches!(place.kind, PlaceKind::Local(local) if self.0.contains(local))
            }
            ExprKind::AddressOf(place) => self.reaches(place),
            ExprKind::Cast(inner) | ExprKind::Unary(_, inner) | ExprKind::Offset(inner, _) => {
                self.carries(inner)
            }
            ExprKind::Binary(_, left, right) => self.carries(left) || self.carries(right),
            ExprKind::Const(_)
            | ExprKind::Function(_)
            | ExprKind::Compare(..)
            | ExprKind::Distance(..) => false,
        }
    }

    fn reaches(&self, place: &Place) -> bool {
        matches!(&place.root().kind, PlaceKind::Deref(pointer) if self.carries(pointer))
    }
}
