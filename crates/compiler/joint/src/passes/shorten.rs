//! A peephole pass on the machine's instructions, which knows the registers that are still to be read.
//!
//! ```text
//! A = R7; A = xor A, 1; R7 = A     ─►  R7 = xor R7, 1      if nothing reads A
//! DPL = low(@a); DPH = high(@a)    ─►  DPTR = @a
//! R6 = A; A = idata[R0]            ─►  A = add A, idata[R0]
//! A = add A, R6
//! R6 = A                           ─►                      if nothing reads R6
//! ```
//!
//! Labels: untouched.

use smallvec::SmallVec;

use crate::live_registers::Live;
use crate::ltl::Location::{self, A};
use crate::ltl::{DPTR, Ltl};
use crate::syntax::Operation::{Load, Move, Op2Load};
use crate::syntax::{Access, Fixed, Op1, Op2, Operand, Operation, Reach, Statement, Step, Unit};

type Instruction = Operation<Location>;

const ACC: Operand<Location> = Operand::Place(A);
/// The longest sequence that a rule replaces.
const WINDOW: usize = 4;

pub fn run(unit: &mut Unit<Ltl>) {
    let code = &mut unit.code;
    let order = code.graph().order;
    let entering = Live::entering(code, &order);
    for id in order {
        let live = Live::before_exit(&code.blocks[id], &entering);
        shorten(&mut code.blocks[id].statements, live);
    }
}

fn shorten(statements: &mut Vec<Statement<Ltl>>, mut live: Live) {
    let mut kept = Vec::with_capacity(statements.len());
    while let Some(&Statement { origin, .. }) = statements.last() {
        let as_instruction =
            |it: &Statement<Ltl>| if let Step::Do(done) = it.step { Some(done) } else { None };
        let mut window: SmallVec<[_; WINDOW]> =
            statements.iter().rev().take(WINDOW).map_while(as_instruction).collect();
        window.reverse();
        if let Some((count, shorter)) = rule(&window, live) {
            statements.truncate(statements.len() - count);
            statements
                .extend(shorter.into_iter().map(|it| Statement { step: Step::Do(it), origin }));
        } else if let Some(last) = statements.pop() {
            live = live.before(&last.step);
            kept.push(last);
        }
    }
    kept.reverse();
    *statements = kept;
}

/// Fewer instructions for so many of the last ones. `live` holds after them.
fn rule(window: &[Instruction], live: Live) -> Option<(usize, Vec<Instruction>)> {
    let is_spare = |location: Location| location != A && live.is_dead(location);
    let is_steady = |byte: Operand<Location>| !byte.place().is_some_and(Location::is_volatile);
    Some(match *window {
        [.., Move { to, from }] if live.is_dead(to) && is_steady(from) => (1, vec![]),
        [.., Move { to: first, from: low }, Move { to, from: high }] if [first, to] == DPTR => {
            (2, vec![set_dptr([low, high])?])
        }
        [.., Move { to: first, from: high }, Move { to, from: low }] if [to, first] == DPTR => {
            (2, vec![set_dptr([low, high])?])
        }
        [.., Move { to: first, from: low }, Move { to: A, from: high }, Move { to, from: ACC }]
            if [first, to] == DPTR && live.is_dead(A) =>
        {
            (3, vec![set_dptr([low, high])?])
        }
        [.., Move { to: A, from }, work, Move { to, from: ACC }]
            if from == Operand::Place(to) && live.is_dead(A) && !to.is_volatile() =>
        {
            (3, vec![in_place(work, to)?])
        }
        [.., Operation::Op2 { op, to, left, right: ACC }, Move { to: A, from }]
            if from == Operand::Place(to) && is_spare(to) =>
        {
            (2, vec![Operation::Op2 { op, to: A, left: ACC, right: left }])
        }
        [.., Move { to, from: ACC }, second, Operation::Op2 { op, to: A, right, .. }]
            if right == Operand::Place(to) && is_spare(to) && !second.reads().contains(&to) =>
        {
            match second {
                Load { to: A, from } if op.commutes() && is_operand(from) => {
                    (3, vec![on_memory(op, from)])
                }
                // To take A from a register that is then dead, it is enough to exchange the two.
                Move { to: A, from: right @ Operand::Place(other) }
                    if op == Op2::Subtract && is_spare(other) =>
                {
                    (
                        3,
                        vec![
                            Operation::Exchange([A, other]),
                            Operation::Op2 { op, to: A, left: ACC, right },
                        ],
                    )
                }
                Move { to: A, from: other }
                    if let [Load { to: A, from }, _, _, _] = *window
                        && other != ACC
                        && is_steady(other)
                        && is_operand(from)
                        && from.pointer[0] != right =>
                {
                    (4, vec![second, on_memory(op, from)])
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn is_operand(access: Access<Location>) -> bool {
    access.reach == Reach::Internal && !access.volatile
}

fn on_memory(op: Op2, from: Access<Location>) -> Instruction {
    Op2Load { op, to: A, left: ACC, from }
}

/// What `work` does to A, done to `to`.
fn in_place(work: Instruction, to: Location) -> Option<Instruction> {
    let target = Operand::Place(to);
    match work {
        Operation::Op1 { op: op @ (Op1::Increment | Op1::Decrement), to: A, .. } => {
            Some(Operation::Op1 { op, to, from: target })
        }
        Operation::Op2 { op, to: A, right: right @ Operand::Constant(_), .. }
            if op.is_bitwise() =>
        {
            Some(Operation::Op2 { op, to, left: target, right })
        }
        _ => None,
    }
}

fn set_dptr(bytes: [Operand<Location>; 2]) -> Option<Operation<Location>> {
    let plus = match bytes {
        [Operand::Constant(low), Operand::Constant(high)] => {
            Fixed::number(u16::from_le_bytes([low, high]))
        }
        [Operand::Low(plus), Operand::High(same)] if plus == same => plus,
        _ => return None,
    };
    Some(Operation::Address { to: DPTR, from: [Operand::ZERO; 2], plus })
}

#[cfg(test)]
mod tests;
