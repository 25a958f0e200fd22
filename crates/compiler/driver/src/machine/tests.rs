//! Each test spoils a finished build, in a way that only the machine can show.

use lockstep_diagnostics::SourceMap;
use lockstep_mcs51::Mnemonic;

use crate::{Build, Options, RunOptions, Stage, build, check, run};

const ENDS: &str = "
    volatile unsigned char limit = 9;
    int twice(int n) { return n ? 2 + twice(n - 1) : 0; }
    int main(void) { return twice(limit) ^ 0x5a; }";
const NEVER_ENDS: &str = "volatile char count; int main(void) { for (;;) count++; }";

fn compile(text: &str) -> (Build, SourceMap) {
    let mut sources = SourceMap::default();
    let file = sources.add("test.c", text);
    (build(&[file], &Options::default(), &mut sources).build.unwrap(), sources)
}

fn complaint(text: &str, spoil: impl FnOnce(&mut Build)) -> String {
    let (mut build, sources) = compile(text);
    assert!(check(&build, &sources, 10_000, &[]).map(|(warnings, _)| warnings).is_ok());
    spoil(&mut build);
    let error = check(&build, &sources, 10_000, &[]).map(|(warnings, _)| warnings).unwrap_err();
    assert_eq!(error.code, "stage-mismatch");
    error.message.strip_prefix("the machine stage is wrong: ").unwrap().to_owned()
}

fn last(build: &Build, mnemonic: Mnemonic) -> usize {
    let image = &build.back.linked.image;
    let mut addresses = image.instructions.iter().map(|placed| placed.address);
    addresses.rfind(|&at| image.decode(at).unwrap().0.mnemonic == mnemonic).unwrap() as usize
}

#[test]
fn a_wrong_constant_in_the_image() {
    let complaint = complaint(ENDS, |build| {
        let at = last(build, Mnemonic::Xrl);
        let bytes = &mut build.back.linked.image.bytes[at..];
        *bytes.iter_mut().find(|byte| **byte == 0x5a).unwrap() = 0;
    });
    assert_eq!(complaint, "it comes to the result 18 where the source comes to the result 72");
}

#[test]
fn a_reserved_opcode_in_the_image() {
    let complaint = complaint(ENDS, |build| build.back.linked.image.bytes[0] = 0xa5);
    assert!(complaint.contains("at 0x0000, after 0 cycles, the opcode 0xa5"), "{complaint}");
}

#[test]
fn a_wrong_cost_even_if_the_program_never_ends() {
    for text in [ENDS, NEVER_ENDS] {
        let complaint = complaint(text, |build| {
            for cycles in build.cycles.values_mut().chain(build.least_cycles.values_mut()) {
                *cycles += 1;
            }
        });
        assert!(complaint.contains(" cycles, but takes "), "{complaint}");
    }
}

#[test]
fn a_label_on_the_wrong_edge() {
    let complaint = complaint(ENDS, |build| build.back.linked.image.edges.clear());
    assert!(complaint.contains(" cycles, but takes "), "{complaint}");
}

/// The stages before would see this one first, so the machine runs alone.
#[test]
fn a_stack_bound_that_is_too_low() {
    let (mut build, _) = compile("int main(void) { return 1; }");
    build.back.linked.layout.ram.hardware_stack.end -= 1;
    let input = &mut std::iter::empty();
    let observer = &mut |_, _| true;
    let options = RunOptions { stage: Stage::Machine, max_cycles: 10_000, input, observer };
    let error = run(&build, options).result(10_000).unwrap_err();
    assert!(error.message.contains("SP rises to "), "{}", error.message);
}
