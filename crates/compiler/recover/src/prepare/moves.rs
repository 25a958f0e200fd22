//! Makes a copy of a load whose value is only stored again.
//!
//! ```text
//! t = load8(p); store8(q, t)        becomes        copy(q, p, 8)
//! ```
//!
//! LLVM moves a small struct as one integer. As a copy, its fields stay apart.

use super::Counts;
use crate::ir::{Function, Inst, Kind, Op, U32};

pub fn find(function: &mut Function) {
    let counts = Counts::of(function);
    for inst in std::mem::take(&mut function.code) {
        let op = match (function.code.last().map(|last| &last.op), inst.op) {
            (Some(&Op::Load(var, from)), Op::Store(to, value))
                if function.as_var(value) == Some(var)
                    && counts.reads[var] == 1
                    && function.int(value).bytes > 1 =>
            {
                function.code.pop();
                let count = Kind::Const(function.int(value).bytes.into());
                Op::Copy { to, from, count: function.add(count, U32, inst.span) }
            }
            (_, op) => op,
        };
        function.code.push(Inst { op, span: inst.span });
    }
}
