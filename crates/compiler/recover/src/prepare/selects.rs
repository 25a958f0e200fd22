//! Makes one branch of the `select`s that follow one another on the same condition.
//!
//! ```text
//! if (c) a = x; else a = y;  if (c) b = p; else b = q        becomes        if (c) { a = x; b = p } else { a = y; b = q }
//! ```
//!
//! LLVM has flattened a branch into them, but the 8051 has no instruction that selects.

use crate::ir::{Function, Inst, Kind, Op, Var};

/// The copies between two selects go into both arms, so only a few may stand there.
const MAX_COPIES: usize = 3;

/// The instructions of a branch on a variable, whose arms only assign.
struct Select {
    head: Inst,
    condition: Var,
    arms: [Vec<Inst>; 2],
    /// The copies that have followed it.
    after: Vec<Inst>,
}

pub fn merge(function: &mut Function) {
    let code = std::mem::take(&mut function.code);
    let (mut open, mut at): (Option<Select>, _) = (None, 0);
    while let Some(inst) = code.get(at) {
        let next = select_at(function, &code[at..]);
        at += next.as_ref().map_or(1, |it| it.arms[0].len() + it.arms[1].len() + 3);
        match (&mut open, next) {
            (Some(first), Some(second))
                if first.condition == second.condition && !first.changes_condition() =>
            {
                for (arm, more) in first.arms.iter_mut().zip(second.arms) {
                    arm.extend(first.after.iter().map(|it| duplicate(function, it)).chain(more));
                }
                first.after.clear();
            }
            (Some(first), None) if first.after.len() < MAX_COPIES && is_copy(function, inst) => {
                first.after.push(inst.clone())
            }
            (_, next) => {
                function.code.extend(open.take().into_iter().flat_map(Select::instructions));
                function.code.extend(next.is_none().then(|| inst.clone()));
                open = next;
            }
        }
    }
    function.code.extend(open.into_iter().flat_map(Select::instructions));
}

fn select_at(function: &Function, code: &[Inst]) -> Option<Select> {
    let Op::If(condition) = code[0].op else { return None };
    let arm = |start: usize| {
        Vec::from_iter(
            code[start..].iter().take_while(|it| matches!(it.op, Op::Assign(..))).cloned(),
        )
    };
    let then = arm(1);
    let otherwise = matches!(code[1 + then.len()].op, Op::Else).then(|| arm(2 + then.len()))?;
    matches!(code[2 + then.len() + otherwise.len()].op, Op::End).then_some(())?;
    Some(Select {
        head: code[0].clone(),
        condition: function.as_var(condition)?,
        arms: [then, otherwise],
        after: Vec::new(),
    })
}

fn is_copy(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Assign(_, value) if matches!(function.kind(value), Kind::Var(_)))
}

fn duplicate(function: &mut Function, inst: &Inst) -> Inst {
    let Op::Assign(var, value) = inst.op else { unreachable!("it is a copy") };
    Inst { op: Op::Assign(var, function.duplicate(value)), span: inst.span }
}

impl Select {
    fn changes_condition(&self) -> bool {
        self.arms
            .iter()
            .flatten()
            .chain(&self.after)
            .any(|inst| inst.op.results().contains(&self.condition))
    }

    fn instructions(self) -> Vec<Inst> {
        let marker = |op| vec![Inst { op, span: self.head.span }];
        let [then, otherwise] = self.arms;
        [vec![self.head.clone()], then, marker(Op::Else), otherwise, marker(Op::End), self.after]
            .concat()
    }
}
