//! A critical section may open with `if (EA) { EA = 0; saved = 1; } else saved = 0;`. Joined, the two
//! constants would not show that they are the old EA, so the branch itself sets `saved` instead.

use lockstep_mcs51::controller::EA;
use lockstep_source::{Expr, ExprKind, Place, Stmt, StmtKind};

use crate::access::slot_of;
use crate::code::{Code, Exit};
use crate::registers::{Field, Watched};

pub const EA_FIELD: Field = Field { register: EA.register, mask: EA.mask };

pub fn find_saved_enables(code: &mut Code, watched: &Watched) {
    let is_ea = |place: &Place| watched.field(place) == Some(EA_FIELD);
    // Nothing but labels and a clearing of EA come before the last statement.
    let clears_ea_only = |statements: &[&Stmt]| {
        statements.iter().rev().skip(1).all(|stmt| match &stmt.kind {
            StmtKind::Assign(to, value) => is_ea(to) && matches!(value.kind, ExprKind::Const(0)),
            kind => matches!(kind, StmtKind::Cost(_)),
        })
    };
    for position in 0..code.blocks.len() {
        let Exit::Branch { condition, otherwise, .. } = code.blocks[position].exit else {
            continue;
        };
        let last_constant = |arm: usize| match &code.blocks[arm].statements.last()?.kind {
            StmtKind::Assign(place, Expr { kind: ExprKind::Const(bits), .. }) => {
                Some((slot_of(code, place)?, *bits))
            }
            _ => None,
        };
        let arms = [position + 1, otherwise];
        if let [Some((saved, 1)), Some((same, 0))] = arms.map(last_constant)
            && matches!(&condition.kind, ExprKind::Read(it) if is_ea(it))
            && saved == same
            && arms.iter().all(|&arm| clears_ea_only(&code.blocks[arm].statements))
        {
            code.blocks[position].saves_enable = Some(saved);
            for arm in arms {
                code.blocks[arm].statements.pop();
            }
        }
    }
}
