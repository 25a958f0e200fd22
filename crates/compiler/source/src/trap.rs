//! Why a module's program traps.

use crate::{LabelId, Note, Program, Stmt, StmtKind, walk_block};
use lockstep_diagnostics::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Unreachable,
    Memory,
    Table,
    Callee,
    Alignment,
    Conversion,
    DivisionByZero,
    Overflow,
    StackOverflow,
    Panic,
    Index,
    Unwrap,
    Assertion,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Unreachable => "it has reached `unreachable`",
            Self::Memory => "an access lies outside linear memory",
            Self::Table => "an access lies outside a table",
            Self::Callee => "an indirect call finds no function of its type",
            Self::Alignment => "an atomic access is not aligned",
            Self::Conversion => "a float does not fit the integer",
            Self::DivisionByZero => "a divisor is zero",
            Self::Overflow => "an integer overflows",
            Self::StackOverflow => "the stack in linear memory is full",
            Self::Panic => "it has panicked",
            Self::Index => "an index is out of bounds",
            Self::Unwrap => "it has unwrapped a `None` or an `Err`",
            Self::Assertion => "an assertion has failed",
        })
    }
}

impl Program {
    /// The label before each trap, with the trap's cause and place.
    pub fn traps(&self) -> Vec<(LabelId, Cause, Span)> {
        let mut traps = Vec::new();
        let mut previous: Option<&Stmt> = None;
        for function in self.functions.values() {
            walk_block(&function.body, &mut |stmt| {
                if let (Some(&StmtKind::Cost(label)), &StmtKind::Note(Note::Trap(cause))) =
                    (previous.replace(stmt).map(|it| &it.kind), &stmt.kind)
                {
                    traps.push((label, cause, stmt.span));
                }
            });
        }
        traps
    }
}
