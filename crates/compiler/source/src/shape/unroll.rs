//! Unrolls a short loop with a fixed number of rounds, where another loop repeats it.
//!
//! ```text
//! i = 0; loop { BODY; i = i + 1; if (i < 2) {} else break }
//! i = 0; BODY; i = i + 1; BODY; i = i + 1
//! ```
//!
//! The test goes, and the counter is a constant in each copy. Flash is scarce, so the whole program
//! grows by a fixed amount at most. A loop that touches hardware or has a pragma keeps its shape.
//!
//! Labels: none exist yet.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::constants::{constant_in, evaluate};
use super::counted::{as_exit, assigns, counted};
use crate::calls::CallGraph;
use crate::note::is_about_time;
use crate::walk::{contains, size};
use crate::walk_block;
use crate::{Block, Call, Callee, FuncId, LocalId, PlaceKind, Program, Stmt, StmtKind, Types};

const MAX_ROUNDS: usize = 8;
/// In a body of more nodes, the test takes too little of the time.
const MAX_BODY: usize = 36;
/// The nodes that the program may gain.
const MAX_GROWTH: usize = 600;

pub fn unroll_loops(program: &mut Program) {
    let (mut repeated, mut room) =
        (EntitySet::new(), if program.is_shaped { 0 } else { MAX_GROWTH });
    for &id in CallGraph::of(program).components.iter().flatten().rev() {
        let function = &mut program.functions[id];
        if !contains(&function.body, is_about_time) {
            let in_memory = function.locals_in_memory(&program.types);
            let is_repeated = repeated.contains(id);
            let (types, repeated, room) = (&program.types, &mut repeated, &mut room);
            Unroller { types, in_memory, repeated, room }.block(&mut function.body, is_repeated);
        }
    }
}

struct Unroller<'a> {
    types: &'a Types,
    in_memory: EntitySet<LocalId>,
    /// The functions that a loop calls, at any remove.
    repeated: &'a mut EntitySet<FuncId>,
    room: &'a mut usize,
}

impl Unroller<'_> {
    fn block(&mut self, block: &mut Block, is_repeated: bool) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt.kind {
                StmtKind::If { then, otherwise, .. } => {
                    self.block(then, is_repeated);
                    self.block(otherwise, is_repeated);
                }
                StmtKind::Loop(body) if is_repeated && self.unroll(body, block).is_some() => {
                    continue;
                }
                StmtKind::Loop(body) => {
                    // Nearly all firmware lies in an endless loop, which says nothing of what is hot.
                    let has_end = body.iter().any(|it| as_exit(it).is_some());
                    self.block(body, is_repeated || has_end);
                }
                &mut StmtKind::Call(Call { callee: Callee::Direct(callee), .. }) if is_repeated => {
                    self.repeated.insert(callee);
                }
                _ => {}
            }
            block.push(stmt);
        }
    }

    /// Appends the rounds of the loop to the statements before it.
    fn unroll(&mut self, body: &[Stmt], before: &mut Block) -> Option<()> {
        let (_, work) = body.split_last()?;
        if size(work) > MAX_BODY || !is_plain(work) {
            return None;
        }
        let rounds = self.rounds(body, before)?;
        *self.room = self.room.checked_sub((rounds - 1) * size(work))?;
        (0..rounds).for_each(|_| before.extend_from_slice(work));
        Some(())
    }

    /// Runs the loop on the locals whose values are known, until its test ends it.
    fn rounds(&self, body: &[Stmt], before: &[Stmt]) -> Option<usize> {
        let counter = counted(self.types, body, body.len() - 1)?.counter;
        let (test, work) = body.split_last()?;
        let (condition, goes_on_if) =
            as_exit(test).filter(|_| !self.in_memory.contains(counter))?;
        let mut known = FxHashMap::from_iter([(counter, constant_in(counter, before)?)]);
        for round in 1..=MAX_ROUNDS {
            work.iter().for_each(|stmt| self.follow(stmt, &mut known));
            let holds = evaluate(self.types, condition, &|it| known.get(&it).copied())? != 0;
            if holds != goes_on_if {
                return Some(round);
            }
        }
        None
    }

    fn follow(&self, stmt: &Stmt, known: &mut FxHashMap<LocalId, u64>) {
        if let StmtKind::Assign(place, value) = &stmt.kind
            && let PlaceKind::Local(local) = place.kind
            && !self.in_memory.contains(local)
            && let Some(bits) = evaluate(self.types, value, &|it| known.get(&it).copied())
        {
            known.insert(local, bits);
        } else {
            let stmt = std::slice::from_ref(stmt);
            walk_block(stmt, &mut |inner| known.retain(|&local, _| !assigns(inner, local)));
        }
    }
}

/// Whether it only computes, and always comes to its end.
fn is_plain(work: &[Stmt]) -> bool {
    let mut is_plain = true;
    walk_block(work, &mut |stmt| {
        is_plain &= match &stmt.kind {
            StmtKind::Assign(place, _) => !place.volatile,
            kind => matches!(kind, StmtKind::If { .. }),
        };
        stmt.walk_exprs(&mut |expr| is_plain &= !expr.reads_volatile());
    });
    is_plain
}
