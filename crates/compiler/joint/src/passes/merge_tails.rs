//! Tail merging, or cross-jumping: blocks that end alike and go on to the same place keep one copy of
//! that end.
//!
//! ```text
//!     R7 = 1                    R7 = 1
//!     call @g                   goto b3
//!     goto b2        ─►     b1: R7 = 2
//! b1: R7 = 2                b3: call @g
//!     call @g                   ...
//! b2: ...
//! ```
//!
//! If the copy that stays falls through, the jump only comes sooner, which takes no time. Any other
//! merge adds a jump, so it is made only for size, and not in a hot loop. For size, an arm that is all
//! tail also goes, and its branch leads straight to the copy. No jump moves into a run of volatile accesses.
//!
//! Labels: a tail holds none. Each label before it pays for the one copy.

mod shortcuts;
#[cfg(test)]
mod tests;

use std::ops::Range;

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use lockstep_mid::{BlockId, Context};
use rustc_hash::FxHashMap;

use crate::lin::{
    Action, Edits, block_start_lines, bytes_of, can_invert, hot_lines, inside_volatile_runs,
    untouchable_units,
};
use crate::ltl::{Lin, Ltl};
use crate::syntax::{Callee, Edge, Exit, Line, List, Operation, Statement, Step, UnitId};

/// Merging whole blocks can give others the same destination.
const ROUNDS: usize = 3;
const LONG_JUMP_BYTES: u32 = 3;
/// A branch surely reaches across so many lines.
const NEAR_LINES: usize = 40;

pub fn run(lin: &mut Lin, context: &Context) {
    let untouchable = untouchable_units(lin, context);
    for id in lin.units.keys().filter(|&id| !untouchable.contains(id)) {
        for _ in 0..ROUNDS {
            let code = &lin.units[id].code;
            let mut merger = Merger {
                code,
                may_add_jumps: context.level.saves_bytes_in(context.source),
                is_block_start: block_start_lines(code),
                is_inside_run: inside_volatile_runs(code),
                is_hot: hot_lines(lin, code),
                merges: Vec::new(),
            };
            for (destination, ends) in ends_by_destination(code) {
                merger.merge(destination, &ends);
            }
            let merges = merger.merges;
            if merges.is_empty() {
                break;
            }
            apply(&mut lin.units[id].code, merges);
            shortcuts::take(&mut lin.units[id].code);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Destination {
    Line(usize),
    Return,
    TailCall(UnitId),
}

/// The lines from `start` through the exit at `end` become a jump to `target`.
struct Merge {
    start: usize,
    end: usize,
    target: usize,
}

/// The exits that lead to each place, the last first, so that new jumps go forward.
fn ends_by_destination(code: &List<Ltl>) -> IndexMap<Destination, Vec<usize>> {
    let mut ends: IndexMap<_, Vec<_>> = IndexMap::new();
    for (position, line) in code.lines.iter().enumerate().rev() {
        let destination = match line {
            Line::Exit(Exit::Goto(Edge { labels, target }), _) if labels.is_empty() => {
                code.block_starts[*target].map(|line| Destination::Line(line as usize))
            }
            Line::Exit(Exit::Return(_), _) => Some(Destination::Return),
            Line::Exit(Exit::TailCall { callee: Callee::Direct(unit), .. }, _) => {
                Some(Destination::TailCall(*unit))
            }
            _ => None,
        };
        if let Some(destination) = destination {
            ends.entry(destination).or_default().push(position);
        }
    }
    ends
}

struct Merger<'a> {
    code: &'a List<Ltl>,
    may_add_jumps: bool,
    is_block_start: Vec<bool>,
    is_inside_run: Vec<bool>,
    is_hot: Vec<bool>,
    merges: Vec<Merge>,
}

/// The tails that stay, as a trie that is read backwards. A node is the line at which its tail
/// starts, and the root is none.
type Trie = FxHashMap<(Option<usize>, Action), Kept>;

#[derive(Clone, Copy)]
struct Kept {
    line: usize,
    falls_through: bool,
}

impl Merger<'_> {
    fn merge(&mut self, destination: Destination, ends: &[usize]) {
        let mut trie = Trie::default();
        if let Destination::Line(line) = destination {
            self.insert(&mut trie, line, true);
        }
        let mut kept_end = None;
        for &end in ends {
            let merge = self.longest_merge(&trie, destination, end, kept_end);
            kept_end = if merge.is_none() { Some(end) } else { kept_end };
            self.merges.extend(merge);
            if self.may_add_jumps {
                self.insert(&mut trie, end, false);
            }
        }
    }

    /// Whether only a branch leads to the tail, and can go to `target` in its place.
    fn needs_no_jump(&self, Range { start, end }: Range<usize>, target: usize) -> bool {
        let is_label =
            |line: &Line<Ltl>| matches!(line, Line::Step(Statement { step: Step::Cost(_), .. }));
        let before = self.code.lines[..start].iter().rposition(|line| !is_label(line));
        let is_bypassed = before.is_some_and(|before| match &self.code.lines[before] {
            Line::Exit(..) => before + 1 == start,
            Line::Step(Statement { step: Step::JumpIf { test, edge, .. }, .. }) => {
                can_invert(*test) && self.code.block_starts[edge.target] == Some(end as u32)
            }
            Line::Step(_) => false,
        });
        is_bypassed && self.may_add_jumps && start.abs_diff(target) <= NEAR_LINES
    }

    /// The lines before `end`, backwards, as far as control can only come from the line before. Jumps
    /// to `end` itself do no harm to a tail that stays.
    fn tail(&self, end: usize, stays: bool) -> impl Iterator<Item = (usize, Action)> {
        (0..end).rev().map_while(move |line| {
            let is_entered = self.is_block_start[line + 1] && !(stays && line + 1 == end);
            let content = &self.code.lines[line];
            let is_step = matches!(content, Line::Step(_));
            Some((line, Action::of(content).filter(|_| is_step && !is_entered)?))
        })
    }

    fn insert(&self, trie: &mut Trie, end: usize, falls_through: bool) {
        let mut node = None;
        for (line, action) in self.tail(end, true) {
            node = Some(trie.entry((node, action)).or_insert(Kept { line, falls_through }).line);
        }
    }

    fn longest_merge(
        &self,
        trie: &Trie,
        destination: Destination,
        end: usize,
        kept_end: Option<usize>,
    ) -> Option<Merge> {
        // A jump is longer than a return, and a further one should be worth its time.
        let least_bytes = if destination == Destination::Return { LONG_JUMP_BYTES } else { 2 };
        let (mut node, mut bytes, mut needs_carry) = (None, 0, false);
        let mut longest = None;
        if destination == Destination::Return {
            let target = kept_end.filter(|&target| self.needs_no_jump(end..end + 1, target));
            longest = target.map(|target| Merge { start: end, end, target });
        }
        for (start, action) in self.tail(end, false) {
            let Some(kept) = trie.get(&(node, action)) else { break };
            node = Some(kept.line);
            bytes += bytes_of(action, LONG_JUMP_BYTES);
            needs_carry = needs_carry_before(action, needs_carry);
            let pays = kept.falls_through
                || self.needs_no_jump(start..end + 1, kept.line)
                || (bytes >= least_bytes && !self.is_hot[start]);
            if pays && !needs_carry && !self.is_inside_run[start] {
                longest = Some(Merge { start, end, target: kept.line });
            }
        }
        longest
    }
}

/// The carry is never live at the start of a block.
fn needs_carry_before(action: Action, is_needed_after: bool) -> bool {
    let Action::Do(operation) = action else { return false };
    let is_access = operation.access().is_some() || matches!(operation, Operation::Address { .. });
    operation.reads_carry() || (is_needed_after && (is_access || !operation.may_change_carry()))
}

fn apply(code: &mut List<Ltl>, merges: Vec<Merge>) {
    let mut edits = Edits::default();
    let mut blocks = FxHashMap::default();
    for Merge { start, end, target } in merges {
        let unused = BlockId::new(code.block_starts.keys().len());
        let block = *blocks.entry(target).or_insert(unused);
        code.block_starts[block] = Some(target as u32);
        let origin = code.lines[end].fetched().origin();
        edits.replace(start..end + 1, vec![Line::Exit(Exit::Goto(Edge::to(block)), origin)]);
    }
    edits.apply(code);
}
