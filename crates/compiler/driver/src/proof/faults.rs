//! Plants faults in the output of each late pass and in the image's bytes. None that changes what
//! the program does may be proved.
//!
//! The program tries every 16-bit input itself, so one run of it tells whether a fault matters.

use std::cell::Cell;

use fastrand::Rng;
use lockstep_diagnostics::SourceMap;
use lockstep_joint::syntax::{Exit, Language, Line, Op2, Operand, Operation, Program, Step, Test};
use lockstep_sim::Image;

use crate::passes::PassId;
use crate::pipeline::Stages;
use crate::{Build, Ending, Level, Options, Proof, RunOptions, Stage, build, prove, run};

const PROGRAM: &str = "
    #include <stdint.h>
    static const uint8_t weights[4] = { 3, 17, 29, 101 };
    static uint8_t history[4];
    static uint16_t below;

    static uint16_t mix(uint16_t sum, uint8_t byte) {
        sum = (sum << 1 | sum >> 15) ^ byte;
        return sum + 0x0123;
    }

    static uint8_t step(uint16_t x) {
        uint8_t low = x, high = x >> 8;
        if (x < 0x6b4d)
            below++;
        history[low & 3] += weights[high & 3] ^ low;
        return high > low ? high - low : low * 5;
    }

    int main(void) {
        uint16_t x = 0, sum = 0;
        do {
            sum = mix(sum, step(x));
            sum = mix(sum, history[x >> 14]);
        } while (++x);
        return sum + below;
    }";
/// The low byte of that limit. One more changes the result of a single input.
const LIMIT: u8 = 0x4d;
const FAULTS_PER_PASS: usize = 4;
const CHANGED_BYTES: usize = 60;

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// The seed chooses the place and the kind.
    Random(u64),
    Limit,
}

thread_local! {
    static FAULT: Cell<Option<(PassId, Fault)>> = const { Cell::new(None) };
    static IS_PLANTED: Cell<bool> = const { Cell::new(false) };
}

/// The pipeline calls this after each pass.
pub(crate) fn plant(pass: PassId, stages: &mut Stages) {
    let Some((_, fault)) = FAULT.get().filter(|&(wanted, _)| wanted == pass) else { return };
    let is_planted = match pass.stage() {
        Stage::Rtl => plant_in(fault, in_graphs(Stages::made_mut(&mut stages.rtl))),
        Stage::Ertl => plant_in(fault, in_graphs(Stages::made_mut(&mut stages.ertl))),
        Stage::Ltl => plant_in(fault, in_graphs(Stages::made_mut(&mut stages.ltl))),
        _ => {
            let units = Stages::made_mut(&mut stages.lin).units.values_mut();
            let sites = units.flat_map(|unit| &mut unit.code.lines).map(|line| match line {
                Line::Step(statement) => Site::Step(&mut statement.step),
                Line::Exit(exit, _) => Site::Exit(exit),
            });
            plant_in(fault, sites.collect())
        }
    };
    IS_PLANTED.set(is_planted);
}

enum Site<'a, L: Language> {
    Step(&'a mut Step<L>),
    Exit(&'a mut Exit<L>),
}

fn in_graphs<L: Language>(program: &mut Program<L>) -> Vec<Site<'_, L>> {
    let blocks = program.units.values_mut().flat_map(|unit| unit.code.blocks.values_mut());
    let sites = blocks.flat_map(|block| {
        let steps = block.statements.iter_mut().map(|it| Site::Step(&mut it.step));
        steps.chain([Site::Exit(&mut block.exit)])
    });
    sites.collect()
}

fn plant_in<L: Language>(fault: Fault, mut sites: Vec<Site<L>>) -> bool {
    let Fault::Random(seed) = fault else {
        let mut constants = sites.iter_mut().filter_map(constant);
        // The comparison may subtract the limit or add its negation.
        let Some(limit) = constants.find(|it| [LIMIT, LIMIT.wrapping_neg()].contains(it)) else {
            return false;
        };
        *limit = if *limit == LIMIT { *limit + 1 } else { *limit - 1 };
        return true;
    };
    let rng = &mut Rng::with_seed(seed);
    rng.shuffle(&mut sites);
    sites.iter_mut().any(|site| damage(site, rng))
}

fn constant<'a, L: Language>(site: &'a mut Site<L>) -> Option<&'a mut u8> {
    match site {
        Site::Step(Step::Do(
            Operation::Move { from: Operand::Constant(number), .. }
            | Operation::Op2 { right: Operand::Constant(number), .. },
        ))
        | Site::Step(Step::JumpIf { test: Test::Differ(_, Operand::Constant(number)), .. }) => {
            Some(number)
        }
        _ => None,
    }
}

fn damage<L: Language>(site: &mut Site<L>, rng: &mut Rng) -> bool {
    if let Some(number) = constant(site).filter(|_| rng.bool()) {
        *number ^= 1 << rng.u8(..8);
        return true;
    }
    match site {
        Site::Step(Step::Do(Operation::Op2 { op, .. })) => {
            *op = match *op {
                Op2::Add => Op2::AddWithCarry,
                Op2::AddWithCarry | Op2::Subtract => Op2::Add,
                Op2::And | Op2::Xor => Op2::Or,
                Op2::Or => Op2::Xor,
            }
        }
        Site::Step(Step::Do(Operation::Move { from: from @ Operand::Place(_), .. })) => {
            *from = Operand::Constant(0);
        }
        Site::Step(Step::JumpIf { when, .. }) => *when = !*when,
        Site::Exit(Exit::Branch { then, otherwise, .. }) => std::mem::swap(then, otherwise),
        _ => return false,
    }
    true
}

/// None if the compiler's own checks refuse the fault.
fn compile(level: Level, fault: Option<(PassId, Fault)>) -> Option<Build> {
    compile_text(PROGRAM, level, fault)
}

fn compile_text(text: &str, level: Level, fault: Option<(PassId, Fault)>) -> Option<Build> {
    let mut sources = SourceMap::default();
    let file = sources.add("test.c", text);
    FAULT.set(fault);
    IS_PLANTED.set(false);
    let attempt = build(&[file], &Options { level, ..Options::default() }, &mut sources);
    assert_eq!(
        IS_PLANTED.get(),
        FAULT.take().is_some(),
        "{:?}",
        fault.map(|it| (it.0.name(), it.1))
    );
    attempt.build
}

/// The result, and how often each label is crossed. The machine holds each label to its cost.
fn behaviour(build: &Build) -> (Ending, Vec<u64>) {
    let (input, observer) = (&mut std::iter::empty(), &mut |_, _| true);
    let outcome =
        run(build, RunOptions { stage: Stage::Machine, max_cycles: 30_000_000, input, observer });
    (outcome.ending, outcome.crossings.values().copied().collect())
}

fn proof(build: &Build, against: Option<&Image>) -> Proof {
    prove(build, against, &|_, _| {}).unwrap()
}

fn late_passes() -> impl Iterator<Item = PassId> {
    PassId::all().filter(|pass| (Stage::Rtl..Stage::Machine).contains(&pass.stage()))
}

fn faults_in_passes(level: Level) {
    let sound = compile(level, None).unwrap();
    assert_eq!(proof(&sound, None).errors, []);
    let (expected, mut seeds) = (behaviour(&sound), level as u64 * 1000..);
    for pass in late_passes() {
        let mut refuted = 0;
        for seed in seeds.by_ref().take(FAULTS_PER_PASS) {
            let Some(build) = compile(level, Some((pass, Fault::Random(seed)))) else { continue };
            if proof(&build, None).errors.is_empty() {
                assert!(behaviour(&build) == expected, "`{}` with the seed {seed}", pass.name());
            } else {
                refuted += 1;
            }
        }
        assert!(refuted > 0, "no fault in `{}` has come as far as the proof", pass.name());
    }
}

#[test]
fn no_fault_in_a_pass_for_speed_is_proved() {
    faults_in_passes(Level::Speed);
}

#[test]
fn no_fault_in_a_pass_for_size_is_proved() {
    faults_in_passes(Level::Size);
}

#[test]
fn a_fault_that_one_input_in_65536_shows_is_refuted_after_each_pass() {
    let Ending::Halted(result) = behaviour(&compile(Level::Speed, None).unwrap()).0 else {
        panic!()
    };
    for (position, pass) in late_passes().enumerate() {
        let build = compile(Level::Speed, Some((pass, Fault::Limit))).unwrap();
        if position == 0 {
            assert_eq!(behaviour(&build).0, Ending::Halted(result + 1));
        }
        let Proof { stretches, proved, errors, .. } = proof(&build, None);
        assert!(proved < stretches && errors[0].code == "proof-failed", "{}", pass.name());
        let shows = |byte| errors[0].notes.iter().any(|note| note.message.contains(byte));
        assert!(shows("= 0x6b") && shows("= 0x4d"), "{}: {errors:?}", pass.name());
    }
}

#[test]
fn no_changed_byte_that_matters_is_proved() {
    let mut build = compile(Level::Speed, None).unwrap();
    let (expected, own) = (behaviour(&build), build.back.linked.image.bytes.clone());
    let (mut rng, mut refuted) = (Rng::with_seed(1), 0);
    for _ in 0..CHANGED_BYTES {
        let (mut bytes, at) = (own.clone(), rng.usize(..own.len()));
        bytes[at] ^= 1 << rng.u8(..8);
        if !proof(&build, Some(&Image::new(&bytes))).errors.is_empty() {
            refuted += 1;
            continue;
        }
        build.back.linked.image.bytes = bytes;
        assert!(behaviour(&build) == expected, "the byte at {at:#x}");
        build.back.linked.image.bytes.clone_from(&own);
    }
    assert!(refuted > CHANGED_BYTES / 2);
}

const FIRMWARE: &str = "
    #include <8051.h>
    volatile unsigned char shared;
    void tick(void) __interrupt(1) { shared = shared * 3 + P1; }
    int main(void) {
        IE = 0x82;
        shared = 5;
        P1 = 5;
        if (P0) {
            P3 = 1;
        } else {
            __asm
                jb _P1_0,00001$
                cpl _P1_1
            00001$: cpl _P1_2
            __endasm;
        }
        P0 = 2;
        return 3;
    }";

fn refutation(build: &Build, patch: impl FnOnce(&mut Vec<u8>)) -> Option<String> {
    let mut bytes = build.back.linked.image.bytes.clone();
    patch(&mut bytes);
    proof(build, Some(&Image::new(&bytes))).errors.first().map(|error| error.message.clone())
}

fn position(bytes: &[u8], code: &[u8]) -> usize {
    bytes.windows(code.len()).position(|window| window == code).unwrap()
}

#[test]
fn no_branch_of_firmware_may_go_elsewhere() {
    let build = compile_text(FIRMWARE, Level::Speed, None).unwrap();
    assert_eq!(refutation(&build, |_| {}), None);
    let image = &build.back.linked.image;
    let branches = image.instructions.iter().filter_map(|placed| {
        let (instruction, form) = image.decode(placed.address)?;
        instruction.target().map(|_| placed.address as usize + usize::from(form.bytes) - 1)
    });
    for at in branches {
        for distance in (-4..=12).filter(|&it| it != 0) {
            let moved = |bytes: &mut Vec<u8>| bytes[at] = bytes[at].wrapping_add_signed(distance);
            assert_ne!(refutation(&build, moved), None, "{distance} at {at:#x}");
        }
    }
}

#[test]
fn a_volatile_byte_is_no_copy_of_what_was_stored() {
    let build = compile_text(FIRMWARE, Level::Speed, None).unwrap();
    let refutation = refutation(&build, |bytes| {
        // `MOV P1,#5` follows `MOV shared,#5`, and becomes `MOV P1,shared`.
        let at = position(bytes, &[0x75, 0x90, 5]);
        let shared = bytes[at - 2];
        bytes[at..at + 3].copy_from_slice(&[0x85, shared, 0x90]);
    });
    assert!(refutation.unwrap().contains("which the program does not"));
}

#[test]
fn no_byte_may_be_added() {
    let build = compile_text(FIRMWARE, Level::Speed, None).unwrap();
    assert!(refutation(&build, |bytes| bytes.push(0)).unwrap().contains("must be 0xff"));
}
