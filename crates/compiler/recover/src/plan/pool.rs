//! Gives each frame a number for its address.
//!
//! An access that may reach several frames needs no branch if they lie in one array, the pool, each at
//! its own number. Frames that are never active at once overlay there. Of the others, only the
//! offsets matter.

use std::collections::{BTreeMap, BTreeSet};

use lockstep_source::BinaryOp;

use super::arrays::{Runs, can_overlay};
use super::objects::{Home, Object, Objects, Role};
use crate::Prepared;
use crate::facts::{Facts, InstanceId, Site};
use crate::ir::Kind;
use crate::prepare::frames::ALIGNMENT;
use crate::value::{Base, LOW_ADDRESSES, Piece, Value};

/// Within one of these, the low byte of a pointer tells the rest.
const PAGE: u64 = 256;

/// Takes what goes into pools out of `runs`. All numbers come after `top`.
pub fn lay_out(
    objects: &mut Objects,
    prepared: &Prepared,
    facts: &Facts,
    indexed: &[&Site],
    runs: &mut Runs,
    top: u64,
) {
    let size_of =
        |id: InstanceId| u64::from(prepared.functions[facts.instances[id].function].frame);
    let hulls = hulls(facts, indexed, runs, &size_of);
    let alignments = alignments(prepared, facts);
    let mut offsets: BTreeMap<InstanceId, u64> = BTreeMap::new();
    for (&id, &(start, end)) in &hulls {
        let rivals = offsets.iter().filter(|&(&other, _)| !can_overlay(facts, id, other));
        let rivals = rivals
            .filter(|&(&other, _)| facts.instances[other].threads == facts.instances[id].threads);
        let taken =
            Vec::from_iter(rivals.map(|(other, &at)| (at, at + hulls[other].1 - hulls[other].0)));
        let alignment = alignments.get(&id).copied().unwrap_or(1);
        let aligned = |at: u64| at + start.wrapping_sub(at) % alignment;
        let is_free =
            |&at: &u64| taken.iter().all(|&(first, last)| last <= at || at + end - start <= first);
        let candidates = taken.iter().map(|it| it.1).chain([0]).map(aligned);
        offsets.insert(id, candidates.filter(is_free).min().expect("the last place is free"));
    }

    let beside_frames =
        indexed.iter().filter(|site| site.bytes.has_pointers()).map(|site| &site.external);
    let numbers = beside_frames
        .chain([&facts.compared])
        .flat_map(Value::pieces)
        .filter(|it| it.base == Base::Number);
    let top = numbers
        .map(|it| it.high + 1)
        .filter(|&it| it <= top + u64::from(u16::MAX))
        .fold(top, u64::max);
    let largest = facts.instances.keys().map(size_of).max().unwrap_or(0);
    let mut next = top.max(LOW_ADDRESSES + largest).next_multiple_of(ALIGNMENT.into());
    let mut take = |size: u64| {
        let start = if next % PAGE + size < PAGE { next } else { next.next_multiple_of(PAGE) };
        next = (start + size + 1).next_multiple_of(ALIGNMENT.into());
        start
    };
    for threads in BTreeSet::from_iter(hulls.keys().map(|&id| facts.instances[id].threads)) {
        let members = Vec::from_iter(
            hulls.keys().copied().filter(|&id| facts.instances[id].threads == threads),
        );
        let size = members
            .iter()
            .map(|id| offsets[id] + hulls[id].1 - hulls[id].0)
            .max()
            .expect("it has one");
        let first = take(size);
        let object = objects.objects.push(Object {
            size,
            role: Role::Array,
            home: Home::Shared(members.clone()),
        });
        for id in members {
            objects.frames[id] = first + offsets[&id] - hulls[&id].0;
            objects.add(Base::Frame(id), hulls[&id], object, offsets[&id]);
        }
    }
    // An access may reach one of these frames and statics, but no other frame.
    let rest = take(largest);
    facts
        .instances
        .keys()
        .filter(|id| !hulls.contains_key(id))
        .for_each(|id| objects.frames[id] = rest);
}

/// The bytes of each frame that must be in its pool.
fn hulls(
    facts: &Facts,
    indexed: &[&Site],
    runs: &mut Runs,
    size_of: &dyn Fn(InstanceId) -> u64,
) -> BTreeMap<InstanceId, (u64, u64)> {
    let in_frames = |value: &Value| {
        Vec::from_iter(value.pieces().iter().copied().filter(|it| it.base != Base::Number))
    };
    let shared = indexed.iter().map(|site| in_frames(&site.bytes));
    let shared = shared.filter(|pieces| pieces.iter().any(|it| it.base != pieces[0].base));
    let mut hulls = BTreeMap::new();
    for Piece { base, low, high, .. } in shared.flatten().chain(in_frames(&facts.compared)) {
        let Base::Frame(id) = base else { continue };
        let last = size_of(id) - 1;
        let (start, end) = hulls.entry(id).or_insert((u64::MAX, 0));
        (*start, *end) = (low.min(last).min(*start), (high.min(last) + 1).max(*end));
    }
    for (&id, (start, end)) in &mut hulls {
        let base = Base::Frame(id);
        runs.add(base, *start, *end, 0);
        *start = runs.find(base, *start, *end).expect("it has been added");
        *end = runs.0.remove(&(base, *start)).expect("it has been found");
    }
    hulls
}

/// LLVM adds to an aligned address with `or`, and keeps flags in its low bits.
fn alignments(prepared: &Prepared, facts: &Facts) -> BTreeMap<InstanceId, u64> {
    let mut alignments = BTreeMap::new();
    for instance in facts.instances.values() {
        let function = &prepared.functions[instance.function];
        for (node, value) in instance.nodes.iter().filter(|(_, value)| value.count() > 1) {
            let Kind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor), left, right) =
                function.kind(node)
            else {
                continue;
            };
            let mask = function.as_const(right).map(|it| it as u32);
            let bits =
                mask.map_or(u32::MAX, |it| if op == BinaryOp::And { it.min(!it) } else { it });
            let alignment = u64::from(bits.min(ALIGNMENT - 1) + 1).next_power_of_two();
            let operands = [&instance.nodes[left], &instance.nodes[right], value];
            for piece in operands.into_iter().flat_map(Value::pieces) {
                if let Base::Frame(id) = piece.base {
                    alignments
                        .entry(id)
                        .and_modify(|it: &mut u64| *it = alignment.max(*it))
                        .or_insert(alignment);
                }
            }
        }
    }
    alignments
}
