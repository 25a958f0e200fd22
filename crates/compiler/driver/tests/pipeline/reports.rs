//! The reports, and what a run says of a faulty program.

use insta::assert_snapshot;
use lockstep_diagnostics::Severity;
use lockstep_driver::report::{self, Profile};
use lockstep_driver::{DEFAULT_MAX_CYCLES, Stage, check};

use crate::compile;

const BITS: &str = "\
volatile unsigned char port = 0x35;
unsigned char count(unsigned char bits) {
    unsigned char ones = 0;
    for (; bits; bits >>= 1)
        ones += bits & 1;
    return ones;
}
int main(void) { return count(port) + count(3); }
";

#[test]
fn lines() {
    let compiled = compile(BITS);
    assert_snapshot!(report::lines(&compiled.build, &compiled.sources));
}

#[test]
fn each_stage_as_text() {
    let texts = Stage::ALL
        .map(|it| crate::compile_for(&crate::emitting(it.name()), "test.c", BITS).unwrap().emitted);
    // A new pass would change the line that names the last one.
    let texts = texts.join("\n----\n");
    let lines = texts.split_inclusive('\n').filter(|line| !line.starts_with("after "));
    assert_snapshot!(String::from_iter(lines));
}

#[test]
fn a_profile_accounts_for_every_cycle() {
    let compiled = compile(BITS);
    let (outcome, _) = compiled.run(Stage::Source);
    let profile =
        serde_json::to_value(Profile::of(&compiled.build, &compiled.sources, &outcome.crossings))
            .unwrap();
    for table in ["functions", "lines"] {
        let rows = profile[table].as_array().unwrap();
        assert_eq!(
            rows.iter().map(|row| row["cycles"].as_u64().unwrap()).sum::<u64>(),
            outcome.cycles
        );
    }
    assert_eq!(
        (&profile["functions"][0]["name"], &profile["functions"][0]["calls"]),
        (&"count".into(), &2.into())
    );
}

#[test]
fn a_run_names_the_line_of_a_fault() {
    let faults = [
        ("null-access", "int *volatile p = 0;\nreturn *p;"),
        ("out-of-bounds", "int a[2] = {0}; volatile int i = 2;\nreturn a[i];"),
        ("division-by-zero", "volatile int zero = 0;\nreturn 1 / zero;"),
        ("uninitialised", "int x;\nif (x) return 1;\nreturn 0;"),
    ];
    for (code, body) in faults {
        let compiled = compile(&format!("int main(void) {{ {body} }}"));
        let error = compiled.run(Stage::Source).0.result(DEFAULT_MAX_CYCLES).unwrap_err();
        assert_eq!(
            (error.code, &*compiled.sources.describe(error.span.unwrap())),
            (code, "test.c:2")
        );
    }
}

#[test]
fn an_uninitialised_branch_that_changes_only_the_cycles_is_a_warning() {
    let compiled =
        compile("int seen; int main(void) { int x[1]; if (*x == 5) seen = 1; return 7; }");
    let [warning] = &compiled.check().unwrap()[..] else { panic!("one warning") };
    assert_eq!((warning.severity, warning.code), (Severity::Warning, "uninitialised"));
}

#[test]
fn a_program_that_never_ends_is_compared_up_to_the_limit() {
    let compiled = compile("volatile char port; int main(void) { for (;;) port++; }");
    let [warning] = &check(&compiled.build, &compiled.sources, 50_000, &[])
        .map(|(warnings, _)| warnings)
        .unwrap()[..]
    else {
        panic!("one warning")
    };
    assert_eq!(warning.code, "cycle-limit");
}
