//! Finds the store that belongs to the load of an atomic update.
//!
//! ```text
//! k = f(x); fetch_add(A, k)        comes as        old = load(A); k = f(x); store(A, old + k)
//! ```
//!
//! LLVM may move any computation that has no effect between the two, even a call.

use cranelift_entity::EntitySet;

use crate::Prepared;
use crate::facts::{Facts, InstanceId, Side};
use crate::ir::{Callee, Op};

/// No operand takes more instructions than this.
const MAX_DISTANCE: usize = 1000;

pub struct Finder<'a> {
    pub prepared: &'a Prepared<'a>,
    pub facts: &'a Facts,
    /// Whether the access of an instance, at an instruction, may meet a handler's.
    pub is_shared: &'a dyn Fn(InstanceId, usize) -> bool,
}

impl Finder<'_> {
    pub fn store_after(&self, id: InstanceId, load: usize) -> Option<usize> {
        let instance = &self.facts.instances[id];
        let function = &self.prepared.functions[instance.function];
        let Op::Load(old, _) = function.code[load].op else { return None };
        let (mut derived, mut depth) = (EntitySet::new(), 0usize);
        derived.insert(old);
        for (at, inst) in function.code.iter().enumerate().skip(load + 1).take(MAX_DISTANCE) {
            let mut uses_old = false;
            function.walk_uses(&inst.op, &mut |_, var| uses_old |= derived.contains(var));
            match inst.op {
                Op::Store(..) => {
                    let written = instance.sites.get(&(at, Side::Write))?;
                    let is_same = written.overlaps(&instance.sites[&(load, Side::Read)]);
                    return (depth == 0 && uses_old && is_same).then_some(at);
                }
                Op::Assign(var, _) if uses_old => _ = derived.insert(var),
                Op::Assign(..) | Op::Load(..) | Op::Else | Op::Trap(_) => {}
                Op::If(_) => depth += 1,
                Op::End => depth = depth.checked_sub(1)?,
                Op::Call { callee: Callee::Routine(_), .. } if !uses_old => {}
                Op::Call { callee: Callee::Function(_), .. }
                    if !uses_old && self.only_computes(*instance.callees.get(&at)?) => {}
                _ => return None,
            }
        }
        None
    }

    /// Whether a call has no effect on the hardware, and cannot wait for a handler.
    fn only_computes(&self, first: InstanceId) -> bool {
        let (mut pending, mut seen) = (vec![first], EntitySet::new());
        let (mut loops, mut shares) = (false, false);
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let instance = &self.facts.instances[id];
            pending.extend(instance.callees.values());
            for at in instance.reached.ones() {
                shares |= (self.is_shared)(id, at);
                match self.prepared.functions[instance.function].code[at].op {
                    Op::Loop => loops = true,
                    Op::Write { to, .. }
                        if Some(to) == self.prepared.input.memory.stack_pointer() => {}
                    Op::Write { .. }
                    | Op::Input(..)
                    | Op::Hint(..)
                    | Op::Call { callee: Callee::External(_) | Callee::Foreign(_), .. } => {
                        return false;
                    }
                    _ => {}
                }
            }
            if instance.sites.values().any(|site| !site.external.is_empty()) {
                return false;
            }
        }
        !(loops && shares)
    }
}
