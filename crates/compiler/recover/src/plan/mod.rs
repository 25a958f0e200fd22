//! Where each byte of linear memory lives.

mod arrays;
mod linear;
mod objects;
mod pool;
mod scalars;
mod stacks;

pub use self::linear::{Linear, Need, Room, need, window};
pub use self::objects::{Arm, Extent, Home, Object, ObjectId, Objects, Role};
use crate::facts::Site;
use crate::ir::U32;
use crate::narrow::Window;
use crate::value::Value;

pub enum Plan<'a> {
    Objects(&'a Objects),
    Linear(&'a Linear),
}

impl Plan<'_> {
    /// How many low bytes of its addresses an instruction with these sites needs.
    pub fn address_bytes(&self, from: Option<&Site>, to: Option<&Site>) -> u8 {
        let sites = || from.into_iter().chain(to);
        let objects = match self {
            Self::Linear(linear) if linear.limit.is_none() => return 2,
            Self::Objects(objects) if sites().all(|site| !site.is_tested) => objects,
            _ => return U32.bytes,
        };
        let arms: Vec<_> = sites().map(|site| objects.arms(site)).collect();
        let ordered = |arms: &[Arm]| {
            let (low, high) =
                (arms.iter().map(|it| it.low).min(), arms.iter().map(|it| it.high).max());
            low.zip(high).map_or(1, |(low, high)| Window::spanning(low, high))
        };
        let own = |arms: &Vec<Arm>| {
            let index = arms.iter().map(|arm| arm.index_bytes()).max().unwrap_or(1);
            if arms.len() > 1 { index.max(ordered(arms)) } else { index }
        };
        // The direction of a copy depends on the order of its addresses.
        let direction =
            from.zip(to).filter(|(from, to)| from.overlaps(to)).map(|_| ordered(&arms.concat()));
        arms.iter().map(own).chain(direction).max().unwrap_or(1)
    }
}

/// A stand-in for a value with pointers, until frames have their addresses.
pub fn any_number(value: &Value) -> Value {
    let highest = value.pieces().iter().map(|piece| piece.high).fold(U32.mask(), u64::max);
    if value.as_single().is_some() { Value::number(1) } else { Value::between(0, highest) }
}
