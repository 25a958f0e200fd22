//! The checker: all that a proof must trust, besides the solver and the model.
//!
//! It runs two programs side by side on unknown values, from one cut to the next. The upper one
//! leads, and the lower must cross the same labels, make the same calls and have the same effects.
//! It believes nothing that it is told: each fact and each contract is assumed in one place and
//! proved in every other.

pub mod effects;
pub mod facts;
pub mod machine;
pub mod meaning;
pub mod mid;
pub mod place;
mod rtl;
pub mod side;
pub mod stretch;
pub mod world;
