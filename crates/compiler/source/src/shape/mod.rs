//! The passes that copy or move branches. They run before labelling, so each copy of a branch gets
//! labels of its own, and the interpreter and the annotated C see the shape that the image has.

mod constants;
mod counted;
mod critical;
mod guard_stack;
mod inline;
mod invert;
mod rotate;
mod shallow;
mod split_divisions;
mod split_tests;
mod tail_recursion;
mod unroll;

pub use critical::enter_sections_at_once;
pub use guard_stack::{StackLimits, guard_stacks, overflow_labels};
pub use inline::inline_calls;
pub use invert::invert_loops;
pub use rotate::rotate_loops;
pub use shallow::{add_shallow_copies, set_shallow_depth};
pub use split_divisions::split_divisions;
pub use split_tests::split_loop_tests;
pub use tail_recursion::remove_tail_recursion;
pub use unroll::unroll_loops;

/// What to optimise for. Costs are exact at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// No code is copied, or moved out of its function or its loop, but as `inline` asks.
    None,
    #[default]
    Speed,
    Size,
}

impl Level {
    /// Whether repeated code is to be shared, where that costs few cycles.
    pub fn saves_bytes_in(self, program: &crate::Program) -> bool {
        self == Self::Size || (self == Self::Speed && program.is_shaped)
    }
}
