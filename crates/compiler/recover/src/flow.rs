//! Where each instruction leads, and which variables are live there.

use cranelift_entity::{EntityRef, SecondaryMap};
use fixedbitset::FixedBitSet;
use lockstep_source::GotoLabelId;

use crate::ir::{Function, Op};

#[derive(Default)]
pub struct Flow {
    /// For `If` its `Else`, for `Else` its `End`, for `Loop` and `Break` the loop's `Again`, for
    /// `Again` its `Loop`, and for `Goto` its `Label`.
    pub partner: Vec<usize>,
    /// A cycle of tail calls has one.
    pub has_backward_goto: bool,
}

impl Flow {
    pub fn of(function: &Function) -> Self {
        let mut partner = vec![0; function.code.len()];
        let (mut branches, mut loops) = (Vec::new(), Vec::<Vec<usize>>::new());
        let mut labels: SecondaryMap<GotoLabelId, usize> = SecondaryMap::new();
        for (at, inst) in function.code.iter().enumerate() {
            match inst.op {
                Op::If(_) => branches.push(at),
                Op::Else | Op::End => {
                    partner[branches.pop().expect("an arm is open")] = at;
                    branches.extend(matches!(inst.op, Op::Else).then_some(at));
                }
                Op::Loop => loops.push(vec![at]),
                Op::Break => loops.last_mut().expect("a loop is open").push(at),
                Op::Again => {
                    let waiting = loops.pop().expect("a loop is open");
                    partner[at] = waiting[0];
                    waiting.into_iter().for_each(|it| partner[it] = at);
                }
                Op::Label(label) => labels[label] = at,
                _ => {}
            }
        }
        let mut has_backward_goto = false;
        for (at, inst) in function.code.iter().enumerate() {
            if let Op::Goto(label) = inst.op {
                partner[at] = labels[label];
                has_backward_goto |= labels[label] < at;
            }
        }
        Self { partner, has_backward_goto }
    }

    /// For an `If`, the start of its first arm and then of its second.
    pub fn successors(&self, op: &Op, at: usize) -> impl Iterator<Item = usize> + use<> {
        let partner = self.partner[at];
        let pair = match op {
            Op::If(_) => [Some(at + 1), Some(partner + 1)],
            Op::Else | Op::Again | Op::Goto(_) => [Some(partner), None],
            Op::Break => [Some(partner + 1), None],
            Op::Return(_) | Op::Halt(_) | Op::Trap(_) => [None, None],
            _ => [Some(at + 1), None],
        };
        let end = self.partner.len();
        pair.into_iter().flatten().filter(move |&next| next < end)
    }

    /// The variables that are live before each instruction.
    pub fn liveness(&self, function: &Function) -> Vec<FixedBitSet> {
        let none = FixedBitSet::with_capacity(function.variables.len());
        let mut live = vec![none.clone(); function.code.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (at, inst) in function.code.iter().enumerate().rev() {
                let mut here = none.clone();
                self.successors(&inst.op, at).for_each(|next| here.union_with(&live[next]));
                inst.op.results().iter().for_each(|var| here.remove(var.index()));
                function.walk_uses(&inst.op, &mut |_, var| here.insert(var.index()));
                has_grown |= here != live[at];
                live[at] = here;
            }
        }
        live
    }
}

/// Whether more than one way may lead to this instruction.
pub fn is_join(function: &Function, at: usize) -> bool {
    matches!(function.code[at].op, Op::Label(_) | Op::End | Op::Loop)
        || (at > 0 && matches!(function.code[at - 1].op, Op::Again))
}
