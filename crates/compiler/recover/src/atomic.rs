//! Finds the accesses that must run with interrupts off.
//!
//! For a module without threads, LLVM turns an atomic access into a plain one, and an atomic update
//! into a load and a store with no branch or call between them. Nothing is left to tell them from
//! other accesses, so every such access and pair is kept whole if a handler could come between.

use std::ops::RangeInclusive;

use crate::Prepared;
use crate::demand::{Demand, constant};
use crate::facts::{Facts, InstanceId, Side, Site};
use crate::ir::{Function, Op};

/// The widest atomic.
const MAX_BYTES: u64 = 8;
/// LLVM's code for one update is far shorter.
const MAX_DISTANCE: usize = 64;

/// What the handlers do to memory.
pub struct Rivals<'a>(Vec<(u64, Side, &'a Site)>);

impl<'a> Rivals<'a> {
    pub fn of(facts: &'a Facts, demand: &Demand) -> Self {
        let mut rivals = Vec::new();
        for (id, instance) in facts.instances.iter().filter(|(_, it)| it.threads > 1) {
            let sites = instance.sites.iter().filter(|((at, _), _)| demand.instances[id].accesses(*at));
            rivals.extend(sites.map(|(&(_, side), site)| (instance.threads & !1, side, site)));
        }
        Self(rivals)
    }

    /// Whether a handler may interrupt one of `threads`, and write the site or, if `side` writes, read it.
    fn meet(&self, threads: u64, site: &Site, side: Side) -> bool {
        self.0.iter().any(|&(theirs, their_side, other)| {
            let are_two = theirs != threads || !threads.is_power_of_two();
            are_two && (side == Side::Write || their_side == Side::Write) && site.overlaps(other)
        })
    }

    /// The runs of instructions to guard, in order and apart.
    pub fn sections(&self, prepared: &Prepared, facts: &Facts, demand: &Demand, id: InstanceId) -> Vec<RangeInclusive<usize>> {
        let (instance, widths) = (&facts.instances[id], &demand.instances[id]);
        let function = &prepared.functions[instance.function];
        let mut sections: Vec<RangeInclusive<usize>> = Vec::new();
        for (&(at, side), site) in &instance.sites {
            let op = &function.code[at].op;
            let bytes = op.count().map_or(Some(widths.moved[at].into()), |it| constant(instance, function, it));
            if !widths.accesses(at) || !instance.interruptible[at] || bytes.is_none_or(|it| it > MAX_BYTES) {
                continue;
            }
            if !self.meet(instance.threads, site, side) {
                continue;
            }
            let is_half = op.addresses().any(|(_, address)| address.is_half);
            let writes_back = |&later: &usize| {
                widths.accesses(later) && instance.sites.get(&(later, Side::Write)).is_some_and(|it| it.overlaps(site))
            };
            let store = straight_after(function, at).filter(writes_back).last().filter(|_| side == Side::Read);
            let Some(end) = store.or((bytes > Some(1) || is_half).then_some(at)) else { continue };
            match sections.last_mut() {
                Some(last) if at <= *last.end() || (is_half && at == last.end() + 1) => {
                    *last = *last.start()..=end.max(*last.end());
                }
                _ => sections.push(at..=end),
            }
        }
        sections
    }
}

/// The instructions that are sure to follow the one at `start`. A `select` is no branch here.
fn straight_after(function: &Function, start: usize) -> impl Iterator<Item = usize> {
    let mut depth = 0usize;
    let following = function.code.iter().enumerate().skip(start + 1).take(MAX_DISTANCE);
    following.map_while(move |(at, inst)| {
        match inst.op {
            Op::If(_) => depth += 1,
            Op::Else => _ = depth.checked_sub(1)?,
            Op::End => depth = depth.checked_sub(1)?,
            Op::Assign(..) => {}
            Op::Load(..) | Op::Store(..) | Op::Copy { .. } | Op::Fill { .. } if depth == 0 => {}
            _ => return None,
        }
        Some(at)
    })
}
