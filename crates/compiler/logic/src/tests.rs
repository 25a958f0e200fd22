use lockstep_source::{BinaryOp, Comparison, IntType, arith};
use proptest::prelude::{ProptestConfig, Strategy, any, prop_oneof};
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use proptest::{prop_assert_eq, proptest};

use crate::{Answer, Bits, Effort, Solver, Wire, byte, constant, resize};

const EFFORT: Effort = Effort::Thorough(100_000);

fn unknown(solver: &mut Solver, bytes: usize) -> Bits {
    (0..bytes).flat_map(|_| solver.circuit.unknown()).collect()
}

/// A constant, or an unknown word that may be the extension of a shorter one.
#[derive(Clone, Copy, Debug)]
enum Operand {
    Constant(u64),
    Unknown(usize, bool),
}

fn operand() -> impl Strategy<Value = Operand> {
    let number = prop_oneof![any::<u64>(), 0..300u64, (0..300u64).prop_map(u64::wrapping_neg)];
    let unknown = (1..=8usize, any::<bool>()).prop_map(|(it, signed)| Operand::Unknown(it, signed));
    prop_oneof![number.prop_map(Operand::Constant), unknown]
}

fn word(solver: &mut Solver, operand: Operand, width: usize) -> Bits {
    match operand {
        Operand::Constant(number) => constant(number, width),
        Operand::Unknown(bytes, signed) => resize(&unknown(solver, bytes), signed, width),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 600, ..ProptestConfig::default() })]

    /// Each result is the next left operand, so sums of sums meet the adder's normal form.
    #[test]
    fn operations_agree_with_the_interpreters(
        (bytes, signed) in (select(vec![1u8, 2, 3, 4, 8]), any::<bool>()),
        first in operand(),
        steps in proptest::collection::vec((select(&BinaryOp::ALL[..]), any::<bool>(), operand()), 1..5),
        comparison in select(&Comparison::ALL[..]),
    ) {
        let (ty, solver) = (IntType { bytes, signed }, &mut Solver::default());
        let mut left = word(solver, first, ty.bits() as usize);
        for (op, only_adds, operand) in steps {
            let op = if only_adds { BinaryOp::Add } else { op };
            let right = word(solver, operand, left.len());
            let result = solver.circuit.binary(op, signed, &left, &right);
            let holds = solver.circuit.compare(comparison, signed, &left, &right);
            for lane in 0..64 {
                let [a, b, found] = [&left, &right, &result].map(|it| solver.number(it, lane));
                prop_assert_eq!(found, arith::binary(op, ty, a, b).unwrap_or(found));
                let expected = arith::compare(comparison, ty, a, b);
                prop_assert_eq!(solver.number(&[holds], lane), u64::from(expected));
            }
            left = result;
        }
    }

    #[test]
    fn a_load_gives_the_last_store_to_its_address(
        accesses in proptest::collection::vec((0..3usize, 0..3u64, any::<bool>()), 1..12),
    ) {
        let solver = &mut Solver::default();
        // Two bits make addresses meet often.
        let narrow = |solver: &mut Solver| resize(&unknown(solver, 1)[..2], false, 16);
        let bases = [constant(0, 16), narrow(solver), narrow(solver)];
        let mut memory = solver.circuit.unknown_memory();
        let mut expected = vec![std::collections::BTreeMap::new(); 64];
        for (base, offset, stores) in accesses {
            let bits = solver.circuit.plus(&bases[base], offset);
            let address = solver.circuit.address(&bits);
            let mut value = solver.circuit.unknown();
            if stores {
                memory.store(&mut solver.circuit, address, value);
            } else {
                value = memory.load(&mut solver.circuit, address);
            }
            for (lane, bytes) in (0..).zip(&mut expected) {
                let found = solver.number(&value, lane);
                let old = bytes.insert(solver.number(&bits, lane), found);
                prop_assert_eq!(old.filter(|_| !stores).unwrap_or(found), found);
            }
        }
    }
}

#[test]
fn steps_of_a_pointer_add_up() {
    let solver = &mut Solver::default();
    let pointer = unknown(solver, 2);
    let circuit = &mut solver.circuit;
    let once = circuit.plus(&pointer, 0x0101);
    let (low, carry) = circuit.add(&once[..8], &byte(2), Wire::FALSE);
    let (high, _) = circuit.add(&byte(0), &once[8..], carry);
    assert_eq!([low, high].concat(), circuit.plus(&pointer, 0x0103).to_vec());
}

#[test]
fn it_finds_the_one_value_in_four_billion() {
    let solver = &mut Solver::default();
    let word = unknown(solver, 4);
    let scrambled = solver.circuit.binary(BinaryOp::Mul, false, &word, &constant(77, 32));
    let goal =
        solver.circuit.equal(&scrambled, &constant(0x1234_5678u32.wrapping_mul(77).into(), 32));
    let Answer::Possible(lane) = solver.find(goal, EFFORT) else { panic!("no value is found") };
    assert_eq!(solver.number(&word, lane), 0x1234_5678);
}

#[test]
fn equal_addresses_hold_equal_bytes() {
    let solver = &mut Solver::default();
    let [first, second] = [(); 2].map(|()| unknown(solver, 2));
    let mut memory = solver.circuit.unknown_memory();
    let [one, other] = [&first, &second].map(|bits| {
        let address = solver.circuit.address(bits);
        memory.load(&mut solver.circuit, address)
    });
    let differ = !solver.circuit.equal(&one, &other);
    assert!(matches!(solver.find(differ, EFFORT), Answer::Possible(_)));
    let same = solver.circuit.equal(&first, &second);
    solver.assume(same);
    assert_eq!(solver.find(differ, EFFORT), Answer::Impossible);
}

#[test]
fn a_quotient_and_its_remainder_make_the_dividend() {
    let solver = &mut Solver::default();
    let [dividend, divisor] = [(); 2].map(|()| unknown(solver, 1));
    let circuit = &mut solver.circuit;
    let (quotient, remainder) = circuit.divide(&dividend, &divisor);
    let multiple = circuit.binary(BinaryOp::Mul, false, &quotient, &divisor);
    let sum = circuit.binary(BinaryOp::Add, false, &multiple, &remainder);
    let differ = !circuit.equal(&sum, &dividend);
    assert_eq!(solver.find(differ, EFFORT), Answer::Impossible);
}
