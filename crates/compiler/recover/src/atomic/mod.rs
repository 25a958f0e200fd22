//! Finds the accesses that must run with interrupts off.
//!
//! For a module without threads, LLVM turns an atomic access into a plain one, and an atomic update
//! into a load and a store. It may then reorder the accesses between two branches or calls. Nothing
//! tells them from other accesses, so all those that a handler could come between are kept together.

mod updates;

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;

use crate::Prepared;
use crate::demand::{Demand, constant};
use crate::facts::{Facts, InstanceId, Side, Site};
use crate::ir::{Inst, Op};
use crate::value::Value;

/// The widest atomic.
const MAX_BYTES: u64 = 8;

/// What the code that may interrupt does to memory.
pub struct Rivals<'a> {
    /// Each with the threads that make it.
    accesses: Vec<(u64, Side, &'a Site)>,
    /// The threads that may interrupt themselves.
    reentrant: u64,
    /// The bytes to which a handler of the host's may have a pointer.
    lent: Value,
}

impl<'a> Rivals<'a> {
    pub fn of(prepared: &Prepared, facts: &'a Facts, demand: &Demand) -> Self {
        let roots = || prepared.roots.iter().filter(|root| root.may_interrupt());
        let interrupting = roots().fold(0, |threads, root| threads | 1 << root.thread);
        let reentrant = roots()
            .filter(|root| root.is_export())
            .fold(0, |threads, root| threads | 1 << root.thread);
        let mut accesses = Vec::new();
        for (id, instance) in
            facts.instances.iter().filter(|(_, it)| it.threads & interrupting != 0)
        {
            let sites =
                instance.sites.iter().filter(|((at, _), _)| demand.instances[id].accesses(*at));
            accesses.extend(
                sites.map(|(&(_, side), site)| (instance.threads & interrupting, side, site)),
            );
        }
        let host = prepared.input.host.as_ref();
        let has_handlers = host.is_some_and(|host| host.program.roots().count() > 1);
        let lent = if has_handlers { facts.kept.clone() } else { Value::default() };
        Self { accesses, reentrant, lent }
    }

    /// Whether a rival may interrupt one of `threads`, and write the site or, if `side` writes, read it.
    fn meet(&self, threads: u64, site: &Site, side: Side) -> bool {
        if !site.bytes.meet(&self.lent).is_empty() {
            return true;
        }
        self.accesses.iter().any(|&(theirs, their_side, other)| {
            let are_two =
                theirs != threads || !threads.is_power_of_two() || threads & self.reentrant != 0;
            are_two && (side == Side::Write || their_side == Side::Write) && site.overlaps(other)
        })
    }

    fn is_shared(&self, facts: &Facts, demand: &Demand, id: InstanceId, at: usize) -> bool {
        let instance = &facts.instances[id];
        let mut sites = instance.sites.range((at, Side::Read)..=(at, Side::Write));
        demand.instances[id].accesses(at)
            && sites.any(|(&(_, side), site)| self.meet(instance.threads, site, side))
    }

    /// The runs of instructions to guard, in order and apart.
    pub fn sections(
        &self,
        prepared: &Prepared,
        facts: &Facts,
        demand: &Demand,
        id: InstanceId,
    ) -> Vec<RangeInclusive<usize>> {
        let (instance, widths) = (&facts.instances[id], &demand.instances[id]);
        let function = &prepared.functions[instance.function];
        let bytes = |at: usize| match function.code[at].op.count() {
            Some(count) => constant(instance, function, count).unwrap_or(u64::MAX),
            None => widths.moved[at].into(),
        };
        let is_shared = |id, at| self.is_shared(facts, demand, id, at);
        let contested: FixedBitSet =
            instance.interruptible.ones().filter(|&at| is_shared(id, at)).collect();
        let (mut sections, mut run) = (Vec::new(), Vec::new());
        let mut at = 0;
        while let Some(inst) = function.code.get(at) {
            match inst.op {
                Op::Assign(..) | Op::Lend(..) => {}
                Op::If(_) if let Some(length) = select_length(&function.code[at..]) => {
                    at += length - 1
                }
                _ if inst.op.addresses().next().is_some() && bytes(at) <= MAX_BYTES => {
                    run.extend(contested.contains(at).then_some(at))
                }
                _ => match std::mem::take(&mut run)[..] {
                    [only] if bytes(only) > 1 => sections.push(only..=only),
                    [first, .., last] => sections.push(first..=last),
                    _ => {}
                },
            }
            at += 1;
        }
        let finder = updates::Finder { prepared, facts, is_shared: &is_shared };
        let update = |load| Some(load..=finder.store_after(id, load)?);
        sections.extend(contested.ones().filter_map(update));
        joined(sections)
    }
}

fn joined(mut sections: Vec<RangeInclusive<usize>>) -> Vec<RangeInclusive<usize>> {
    sections.sort_by_key(|section| *section.start());
    sections.dedup_by(|next, section| {
        let overlaps = next.start() <= section.end();
        if overlaps {
            *section = *section.start()..=*section.end().max(next.end());
        }
        overlaps
    });
    sections
}

/// How many instructions the `select` at the start of `code` has, if that is one.
fn select_length(code: &[Inst]) -> Option<usize> {
    let is_arm = |inst: &&Inst| matches!(inst.op, Op::Assign(..) | Op::Else);
    let inside = code[1..].iter().take_while(is_arm).count();
    matches!(code[inside + 1].op, Op::End).then_some(inside + 2)
}
