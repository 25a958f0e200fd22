//! Each test breaks the program at one stage, and `--check` must name that stage.

use lockstep_diagnostics::SourceMap;
use lockstep_joint::ltl::Location;
use lockstep_joint::syntax::{Exit, Language, Line, Op2, Operation, Program, Statement, Step};
use lockstep_mid as mid;

use crate::pipeline::Stages;
use crate::{DEFAULT_MAX_CYCLES, Options, build, check};

const PROGRAM: &str = "
    volatile unsigned char limit = 9;
    int main(void) {
        int sum = 250;
        for (unsigned char i = 0; i < limit; i++)
            if (i & 1) sum += i;
        return sum;
    }";

/// What `--check` says once `damage` is done.
fn complaint(damage: impl FnOnce(&mut Stages)) -> String {
    let mut sources = SourceMap::default();
    let file = sources.add("test.c", PROGRAM);
    let mut build = build(&[file], &Options::default(), &mut sources).build.unwrap();
    assert_eq!(
        check(&build, &sources, DEFAULT_MAX_CYCLES, &[]).map(|(warnings, _)| warnings),
        Ok(Vec::new())
    );
    damage(&mut build.back.stages);
    let error =
        check(&build, &sources, DEFAULT_MAX_CYCLES, &[]).map(|(warnings, _)| warnings).unwrap_err();
    assert_eq!(error.code, "stage-mismatch");
    error.message
}

fn steps<L: Language>(program: &mut Option<Program<L>>) -> impl Iterator<Item = &mut Step<L>> {
    let units = Stages::made_mut(program).units.values_mut();
    let blocks = units.flat_map(|unit| unit.code.blocks.values_mut());
    blocks.flat_map(|block| &mut block.statements).map(|statement| &mut statement.step)
}

#[test]
fn exchanged_arms_show_in_mid() {
    let complaint = complaint(|stages| {
        let functions = Stages::made_mut(&mut stages.mid).functions.values_mut();
        for block in functions.flat_map(|function| function.blocks.values_mut()) {
            if let mid::Exit::Branch { then, otherwise, .. } = &mut block.exit {
                std::mem::swap(then, otherwise);
            }
        }
    });
    assert!(complaint.starts_with("the mid stage is wrong: it comes to `L"), "{complaint}");
}

#[test]
fn a_lost_carry_shows_in_rtl() {
    let complaint = complaint(|stages| {
        for step in steps(&mut stages.rtl) {
            if let Step::Do(Operation::Op2 { op: op @ Op2::AddWithCarry, .. }) = step {
                *op = Op2::Add;
            }
        }
    });
    assert_eq!(
        complaint,
        "the rtl stage is wrong: it comes to the result 10 where the source comes to the result 266"
    );
}

#[test]
fn exchanged_arms_show_in_ertl() {
    let complaint = complaint(|stages| {
        let units = Stages::made_mut(&mut stages.ertl).units.values_mut();
        for block in units.flat_map(|unit| unit.code.blocks.values_mut()) {
            if let Exit::Branch { then, otherwise, .. } = &mut block.exit {
                std::mem::swap(then, otherwise);
            }
        }
    });
    assert!(complaint.starts_with("the ertl stage is wrong: it comes to `L"), "{complaint}");
}

#[test]
fn a_wrong_register_shows_in_ltl() {
    let complaint = complaint(|stages| {
        for step in steps(&mut stages.ltl) {
            if let Step::Do(Operation::Move { to: to @ Location::R(7), .. }) = step {
                *to = Location::R(2);
            }
        }
    });
    assert!(complaint.starts_with("the ltl stage is wrong: it comes to a fault"), "{complaint}");
}

/// The result is right, and the object code has exact costs. Only the labels tell.
#[test]
fn a_misplaced_label_shows_in_lin() {
    let complaint = complaint(|stages| {
        let units = Stages::made_mut(&mut stages.lin).units.values_mut();
        let mut labels =
            units.flat_map(|unit| &mut unit.code.lines).filter_map(|line| match line {
                Line::Step(Statement { step: Step::Cost(label), .. }) => Some(label),
                _ => None,
            });
        std::mem::swap(labels.next().unwrap(), labels.next().unwrap());
    });
    assert!(complaint.starts_with("the lin stage is wrong: it comes to `L1 "), "{complaint}");
}
