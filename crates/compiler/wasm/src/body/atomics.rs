//! Atomic accesses. They become plain ones, as LLVM makes them without threads, and `recover` keeps
//! each whole where a handler could come between.

use lockstep_source::{BinaryOp, Cause, Comparison, IntType};
use wasmparser::{MemArg, Operator};

use super::{Body, U32, U64};
use crate::refusal::Result;

#[derive(Clone, Copy)]
enum Access {
    Load,
    Store,
    Update(BinaryOp),
    Swap,
    SwapIfEqual,
}

/// The bytes in memory and the type on the stack, in the order of each row below.
const SIZES: [(u8, IntType); 7] =
    [(4, U32), (1, U32), (2, U32), (8, U64), (1, U64), (2, U64), (4, U64)];

macro_rules! accesses {
    ($($access:expr => $($operator:ident)*;)*) => {
        fn classify(operator: &Operator) -> Option<(Access, MemArg, (u8, IntType))> {
            $(
                let row = [$(if let Operator::$operator { memarg } = *operator { Some(memarg) } else { None }),*];
                if let Some((memarg, size)) = row.into_iter().zip(SIZES).find_map(|(it, size)| Some((it?, size))) {
                    return Some(($access, memarg, size));
                }
            )*
            None
        }
    };
}

accesses! {
    Access::Load =>
        I32AtomicLoad I32AtomicLoad8U I32AtomicLoad16U
        I64AtomicLoad I64AtomicLoad8U I64AtomicLoad16U I64AtomicLoad32U;
    Access::Store =>
        I32AtomicStore I32AtomicStore8 I32AtomicStore16
        I64AtomicStore I64AtomicStore8 I64AtomicStore16 I64AtomicStore32;
    Access::Update(BinaryOp::Add) =>
        I32AtomicRmwAdd I32AtomicRmw8AddU I32AtomicRmw16AddU
        I64AtomicRmwAdd I64AtomicRmw8AddU I64AtomicRmw16AddU I64AtomicRmw32AddU;
    Access::Update(BinaryOp::Sub) =>
        I32AtomicRmwSub I32AtomicRmw8SubU I32AtomicRmw16SubU
        I64AtomicRmwSub I64AtomicRmw8SubU I64AtomicRmw16SubU I64AtomicRmw32SubU;
    Access::Update(BinaryOp::And) =>
        I32AtomicRmwAnd I32AtomicRmw8AndU I32AtomicRmw16AndU
        I64AtomicRmwAnd I64AtomicRmw8AndU I64AtomicRmw16AndU I64AtomicRmw32AndU;
    Access::Update(BinaryOp::Or) =>
        I32AtomicRmwOr I32AtomicRmw8OrU I32AtomicRmw16OrU
        I64AtomicRmwOr I64AtomicRmw8OrU I64AtomicRmw16OrU I64AtomicRmw32OrU;
    Access::Update(BinaryOp::Xor) =>
        I32AtomicRmwXor I32AtomicRmw8XorU I32AtomicRmw16XorU
        I64AtomicRmwXor I64AtomicRmw8XorU I64AtomicRmw16XorU I64AtomicRmw32XorU;
    Access::Swap =>
        I32AtomicRmwXchg I32AtomicRmw8XchgU I32AtomicRmw16XchgU
        I64AtomicRmwXchg I64AtomicRmw8XchgU I64AtomicRmw16XchgU I64AtomicRmw32XchgU;
    Access::SwapIfEqual =>
        I32AtomicRmwCmpxchg I32AtomicRmw8CmpxchgU I32AtomicRmw16CmpxchgU
        I64AtomicRmwCmpxchg I64AtomicRmw8CmpxchgU I64AtomicRmw16CmpxchgU I64AtomicRmw32CmpxchgU;
}

impl Body<'_, '_> {
    pub(super) fn atomic_instruction(&mut self, operator: &Operator) -> Result<bool> {
        let Some((access, memarg, (bytes, int))) = classify(operator) else {
            // All that handlers share is volatile, and so keeps its order.
            return Ok(matches!(operator, Operator::AtomicFence { .. }));
        };
        let count = match access {
            Access::Load => 0,
            Access::SwapIfEqual => 2,
            _ => 1,
        };
        let mut operands = Vec::from_iter((0..count).map(|_| self.pop_simple()));
        let base = self.pop_simple();
        let address = self.with_constant(BinaryOp::Add, base.clone(), memarg.offset);
        self.trap_if(
            self.with_constant(BinaryOp::And, address, u64::from(bytes) - 1),
            Cause::Alignment,
        );
        if let Access::Store = access {
            self.store_to(memarg, base, operands.remove(0), bytes)?;
            return Ok(true);
        }
        let old = self.load_from(memarg, base.clone(), bytes)?;
        let old = self.cast(old, int);
        let new = match access {
            Access::Load | Access::Store => None,
            Access::Update(op) => Some(self.binary(op, old.clone(), operands.remove(0))),
            Access::Swap => operands.pop(),
            Access::SwapIfEqual => {
                let expected = self.with_constant(
                    BinaryOp::And,
                    operands.remove(1),
                    IntType::unsigned(bytes).mask(),
                );
                let is_equal = self.compare(Comparison::Eq, old.clone(), expected);
                Some(self.select(is_equal, operands.remove(0), old.clone()))
            }
        };
        if let Some(new) = new {
            self.store_to(memarg, base, new, bytes)?;
        }
        self.push(old);
        Ok(true)
    }
}
