//! Puts a value that has one use back into the next statement, where that is.
//!
//! ```text
//! t = table[i]; sum = sum + t        becomes        sum = sum + table[i]
//! ```
//!
//! The passes on the source tree then see the shapes and the sizes that they know from C.

use cranelift_entity::SecondaryMap;
use lockstep_source::{
    Block, Expr, ExprKind, LocalId, Place, PlaceKind, Stmt, StmtKind, walk_block, walk_block_mut,
};

/// Later passes recurse on an expression.
const MAX_NODES: usize = 48;

pub fn nest(body: &mut Block, parameters: &[LocalId]) {
    // A write and a read each count as one.
    let mut mentions: SecondaryMap<LocalId, u32> = SecondaryMap::new();
    parameters.iter().for_each(|&local| mentions[local] += 1);
    walk_block(body, &mut |stmt| {
        stmt.walk_exprs(&mut |expr| match &expr.kind {
            ExprKind::Read(place) | ExprKind::AddressOf(place) => {
                as_local(place).into_iter().for_each(|it| mentions[it] += 1)
            }
            _ => {}
        });
        match &stmt.kind {
            StmtKind::Assign(place, _) => {
                as_local(place).into_iter().for_each(|it| mentions[it] += 1)
            }
            StmtKind::Call(call) => call.results.iter().for_each(|&it| mentions[it] += 1),
            _ => {}
        }
    });
    walk_block_mut(body, &mut |block| {
        for mut stmt in std::mem::take(block) {
            while let Some(Stmt { kind: StmtKind::Assign(to, value), .. }) = block.last()
                && let Some(local) = as_local(to).filter(|&it| mentions[it] == 2)
                && can_wait(value, &stmt)
                && substitute(&mut stmt, local, value)
            {
                block.pop();
            }
            block.push(stmt);
        }
    });
}

fn as_local(place: &Place) -> Option<LocalId> {
    if let PlaceKind::Local(local) = place.kind { Some(local) } else { None }
}

/// Reads of memory keep their order, since a later pass may find them to be volatile.
fn can_wait(value: &Expr, user: &Stmt) -> bool {
    let (mut nodes, mut reads) = (0, [false; 2]);
    let mut note = |side: usize, expr: &Expr| {
        nodes += 1;
        reads[side] |= matches!(&expr.kind, ExprKind::Read(place) if as_local(place).is_none());
    };
    value.walk(&mut |expr| note(0, expr));
    user.walk_exprs(&mut |expr| note(1, expr));
    let writes_register = matches!(&user.kind, StmtKind::Assign(place, _) if place.volatile);
    // A read of a port beside a write of it would be taken for an update of its latch.
    nodes <= MAX_NODES && reads != [true; 2] && !(writes_register && value.reads_volatile())
}

/// Returns whether the statement reads the local.
fn substitute(stmt: &mut Stmt, local: LocalId, value: &Expr) -> bool {
    match &mut stmt.kind {
        StmtKind::Assign(place, expr) => {
            in_expr(expr, local, value) || in_place(place, local, value)
        }
        StmtKind::If { condition: expr, .. } | StmtKind::Halt(expr) => in_expr(expr, local, value),
        StmtKind::Return(values)
        | StmtKind::Call(lockstep_source::Call { arguments: values, .. }) => {
            values.iter_mut().any(|expr| in_expr(expr, local, value))
        }
        _ => false,
    }
}

fn in_expr(expr: &mut Expr, local: LocalId, value: &Expr) -> bool {
    match &mut expr.kind {
        ExprKind::Read(place) if as_local(place) == Some(local) => {
            *expr = value.clone();
            true
        }
        ExprKind::Read(place) | ExprKind::AddressOf(place) => in_place(place, local, value),
        ExprKind::Unary(_, operand) | ExprKind::Cast(operand) => in_expr(operand, local, value),
        ExprKind::Binary(_, left, right) | ExprKind::Compare(_, left, right) => {
            in_expr(left, local, value) || in_expr(right, local, value)
        }
        _ => false,
    }
}

fn in_place(place: &mut Place, local: LocalId, value: &Expr) -> bool {
    match &mut place.kind {
        PlaceKind::Deref(expr) | PlaceKind::Index(_, expr) => in_expr(expr, local, value),
        _ => false,
    }
}
