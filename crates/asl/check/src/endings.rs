//! The ways in which a block can end: TypingRule.ApproxStmt.

use std::ops::BitOr;

use lockstep_asl_eval::core::{ExprKind, Stmt, StmtKind};
use lockstep_asl_syntax::tree::Qualifier;
use lockstep_asl_syntax::with_stack;

use crate::declarations::Declarations;

/// An exception or an error is always possible, so it is not listed.
#[derive(Clone, Copy, Default)]
pub struct Endings {
    pub continues: bool,
    pub returns: bool,
}

const CONTINUES: Endings = Endings { continues: true, returns: false };

impl BitOr for Endings {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            continues: self.continues || other.continues,
            returns: self.returns || other.returns,
        }
    }
}

pub fn endings(block: &[Stmt], declarations: &Declarations) -> Endings {
    let mut so_far = CONTINUES;
    for statement in block {
        so_far = Endings { continues: false, ..so_far }
            | with_stack(|| statement_endings(&statement.kind, declarations));
        if !so_far.continues {
            break;
        }
    }
    so_far
}

fn statement_endings(statement: &StmtKind, declarations: &Declarations) -> Endings {
    match statement {
        StmtKind::Return(_) => Endings { continues: false, returns: true },
        StmtKind::Throw(..) | StmtKind::Unreachable(_) => Endings::default(),
        StmtKind::Evaluate(call) if let ExprKind::Call(callee, _) = call.kind => Endings {
            continues: declarations.qualifier(callee) != Some(Qualifier::Noreturn),
            returns: false,
        },
        StmtKind::If { .. } | StmtKind::Case { .. } | StmtKind::Try { .. } => {
            let each = statement.blocks().into_iter().map(|block| endings(block, declarations));
            each.fold(Endings::default(), BitOr::bitor)
        }
        StmtKind::Repeat { body, .. } => endings(body, declarations),
        StmtKind::While { body, .. } | StmtKind::For { body, .. } => {
            endings(body, declarations) | CONTINUES
        }
        _ => CONTINUES,
    }
}
