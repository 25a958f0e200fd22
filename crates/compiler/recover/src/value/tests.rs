use fastrand::Rng;
use lockstep_source::{BinaryOp, Comparison, IntType, arith};

use super::{Base, Piece, Value};

const ROUNDS: usize = 30_000;

fn some_type(rng: &mut Rng) -> IntType {
    IntType { bytes: 1 << rng.u8(0..4), signed: rng.bool() }
}

/// Most lie near zero or near the ends of a type.
fn some_bits(rng: &mut Rng, int: IntType) -> u64 {
    let near = [0, 0, 1 << rng.u32(0..64), rng.u64(..)][rng.usize(0..4)];
    let reach = 1 << rng.u32(0..9);
    near.wrapping_add_signed(rng.i64(-reach..reach)) & int.mask()
}

/// A set, and one of its members.
fn some_set(rng: &mut Rng, int: IntType) -> (Value, u64) {
    let piece = |rng: &mut Rng| {
        let low = some_bits(rng, int);
        let high = [low, low.saturating_add(rng.u64(0..300)), some_bits(rng, int)][rng.usize(0..3)];
        let stride = [1, 1, 1 << rng.u32(0..5), rng.u64(1..20)][rng.usize(0..4)];
        Piece::new(Base::Number, low, high.clamp(low, int.mask()), stride)
    };
    let pieces: Vec<_> = (0..rng.usize(1..3)).map(|_| piece(rng)).collect();
    let Piece { low, high, stride, .. } = pieces[0];
    let member = [low, high, low + rng.u64(0..pieces[0].count()) * stride][rng.usize(0..3)];
    (pieces.into_iter().collect(), member)
}

#[test]
fn each_result_is_in_the_set_of_results() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..ROUNDS {
        let (int, other) = (some_type(rng), some_type(rng));
        let ((left, a), (right, b)) = (some_set(rng, int), some_set(rng, int));
        for op in BinaryOp::ALL {
            let Some(result) = arith::binary(op, int, a, b) else { continue };
            let set = left.binary(op, int, &right);
            assert!(
                set.covers(&Value::number(result)),
                "{a} {op:?} {b} in {int:?}: {left:?} {right:?} {set:?}"
            );
        }
        assert!(left.cast(int, other).covers(&Value::number(arith::convert(int, other, a))));
    }
}

#[test]
fn a_comparison_keeps_each_member_that_passes() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..ROUNDS {
        let int = some_type(rng);
        let ((left, a), (mut right, mut b)) = (some_set(rng, int), some_set(rng, int));
        if rng.u8(0..4) == 0 {
            right.join(&Value::number(a));
            b = a;
        }
        for comparison in Comparison::ALL {
            let holds = arith::compare(comparison, int, a, b);
            assert!(left.compare(comparison, int, &right).covers(&Value::number(holds.into())));
            assert!(!holds || left.satisfying(comparison, int, &right).covers(&Value::number(a)));
        }
    }
}

#[test]
fn widening_keeps_all_members_and_ends() {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..ROUNDS / 30 {
        let int = some_type(rng);
        let (mut set, mut members) = (Value::default(), Vec::new());
        let mut growths = 0;
        for _ in 0..100 {
            let (more, member) = some_set(rng, int);
            growths += u32::from(set.widen(&more, int, growths));
            members.push(member);
        }
        assert!(growths <= 25);
        assert!(members.iter().all(|&member| set.covers(&Value::number(member))));
    }
}

#[test]
fn widening_stops_at_a_limit_that_the_program_tests() {
    let int = IntType::unsigned(4);
    let mut length = Value::number(0);
    for step in 0..6 {
        let room = length.satisfying(Comparison::Lt, int, &Value::number(40));
        length.widen(&room.binary(BinaryOp::Add, int, &Value::number(1)), int, step);
    }
    assert_eq!(length, Value::between(0, 40));
}
