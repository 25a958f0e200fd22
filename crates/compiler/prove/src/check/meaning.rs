//! What each arithmetic routine must compute.

use lockstep_joint::select::{Divisor, Routine};
use lockstep_logic::{Bits, Byte, Wire, bytes_of, constant, resize};
use lockstep_source::{BinaryOp, Comparison};

use super::place::Place;
use super::side::{Position, Stop, Upper};
use super::world::{Outcome, Role, World};

/// The upper side of a routine's own proof.
pub struct Meaning(pub Routine);

impl Upper for Meaning {
    fn run(&mut self, world: &mut World) -> Outcome<Stop> {
        let (left, right) = self.0.operand_bytes();
        let arguments = (0..(left + right) as u16).map(|it| world.get(Place::Argument(it)));
        let arguments = Vec::from_iter(arguments);
        Ok(Stop::Return(apply(world, Role::Upper, self.0, &arguments)?))
    }

    fn resume(&mut self, _: &mut World) {
        unreachable!("a meaning makes no call")
    }

    fn position(&self) -> Option<Position> {
        None
    }

    fn leads_block(&self) -> bool {
        false
    }
}

/// The routine may assume what its callers must prove.
pub fn apply(
    world: &mut World,
    role: Role,
    routine: Routine,
    arguments: &[Byte],
) -> Outcome<Vec<Byte>> {
    let (left_bytes, right_bytes) = routine.operand_bytes();
    if arguments.len() != left_bytes + right_bytes {
        return Err(world.fail(format!("`{routine}` gets {} bytes", arguments.len())));
    }
    let (left, right) = arguments.as_flattened().split_at(8 * left_bytes);
    let width = 8 * routine.result_bytes();
    let result = match routine {
        Routine::Multiply { left: first, right: second, .. } => {
            let (left, right) =
                (resize(left, first.signed, width), resize(right, second.signed, width));
            world.circuit().binary(BinaryOp::Mul, false, &left, &right)
        }
        Routine::Divide { divisor, .. } => {
            let divisor = checked_divisor(world, role, divisor, right)?;
            let (quotient, remainder) = world.circuit().divide(left, &divisor);
            [quotient, remainder].concat().into()
        }
        Routine::DivideSigned { op, dividend, divisor: kind, .. } => {
            let divisor = checked_divisor(world, role, kind, right)?;
            // One more byte gives an operand without a sign room for one.
            let width = width.max(8 + left.len().max(divisor.len()));
            let divisor = resize(&divisor, matches!(kind, Divisor::Signed { .. }), width);
            world.circuit().binary(op, true, &resize(left, dividend.signed, width), &divisor)
        }
        Routine::ShiftLeft { bounded, .. } => {
            require_count(world, role, bounded, left, right)?;
            world.circuit().binary(BinaryOp::Shl, false, left, right)
        }
        Routine::ShiftRight { shape, bounded } => {
            require_count(world, role, bounded, left, right)?;
            world.circuit().binary(BinaryOp::Shr, shape.signed, left, right)
        }
    };
    Ok(bytes_of(&resize(&result, false, width)).to_vec())
}

fn checked_divisor(world: &mut World, role: Role, kind: Divisor, given: &[Wire]) -> Outcome<Bits> {
    let divisor = match kind {
        Divisor::Small(small) => constant(small.into(), 8),
        Divisor::Constant(large) => constant(large.into(), 8 * (large.ilog2() as usize / 8 + 1)),
        Divisor::Unsigned { .. } | Divisor::Signed { .. } => Bits::from_slice(given),
    };
    let is_not_zero = world.circuit().any(divisor.iter().copied());
    world.require(role, is_not_zero, "it divides by zero")?;
    if let Divisor::Unsigned { spare_bit: true, .. } = kind {
        let half = constant(1 << (divisor.len() - 1), divisor.len());
        let fits = world.circuit().compare(Comparison::Le, false, &divisor, &half);
        world.require(role, fits, "a divisor is too large for its routine")?;
    }
    Ok(divisor)
}

fn require_count(
    world: &mut World,
    role: Role,
    is_bounded: bool,
    word: &[Wire],
    count: &[Wire],
) -> Outcome<()> {
    let bound = constant(word.len().next_power_of_two() as u64, 8);
    let is_below = world.circuit().compare(Comparison::Lt, false, count, &bound);
    let fits = if is_bounded { is_below } else { Wire::TRUE };
    world.require(role, fits, "a shift is too long for its routine")
}
