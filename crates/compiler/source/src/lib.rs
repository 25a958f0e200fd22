//! The typed source tree: its labelling and its interpreter.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows neither C's syntax nor the
//! 8051's instructions: of a block of assembly it sees only what it takes, gives and names.

pub mod arith;
mod assembly;
pub mod calls;
pub mod construct;
mod flat_layout;
pub mod host;
pub mod label;
pub mod layout;
pub mod linking;
mod miscast;
mod note;
pub mod prune;
mod register_pressure;
pub mod rewrite;
pub mod run;
pub mod shape;
pub mod switch;
mod trap;
pub mod tree;
pub mod types;
pub mod update;
pub mod verify;
mod walk;

pub use assembly::{Assembly, AssemblyCode, Author, Binding};
pub use note::{Budget, Duration, InterruptSwitches, Note, Padding, Work};
pub use trap::Cause;
pub use tree::{
    BinaryOp, Block, Call, Callee, Comparison, Expr, ExprKind, External, FuncId, Function, Global,
    GlobalId, GotoLabelId, Handler, Label, LabelId, LabelKind, Local, LocalId, Place, PlaceKind,
    Program, Relocation, Role, Sharing, Stmt, StmtKind, Symbol, TRAP, UnaryOp,
};
pub use types::{Field, IntType, Passing, Record, RecordId, Space, Type, TypeId, Types};
pub use walk::{walk_block, walk_block_mut};
