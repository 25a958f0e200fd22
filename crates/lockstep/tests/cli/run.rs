use crate::{Folder, json_lines};

const SHOUT: &str = "#include <ctype.h>
#include <stdio.h>
int main(void) {
    for (int c; (c = getchar()) != EOF;) putchar(toupper(c));
    return -2;
}";

#[test]
fn every_stage_gives_the_same_json() {
    let folder = Folder::with(&[("a.c", SHOUT)]);
    let results = ["source", "rtl", "ertl", "ltl", "lin"].map(|stage| {
        let run = folder
            .command(&format!("run a.c --json --stage {stage}"))
            .stdin(&b"ab\xe9"[..])
            .assert();
        json_lines(&run.success().get_output().stdout).remove(0)
    });
    assert_eq!((&results[0]["exit"], &results[0]["output"]), (&(-2).into(), &"ABé".into()));
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn standard_output_holds_only_the_programs_output() {
    let run = Folder::with(&[("a.c", SHOUT)]);
    run.command("run a.c")
        .stdin("hi\n")
        .assert()
        .success()
        .stdout_eq("HI\n")
        .stderr_eq("exit -2 after [..] cycles\n");
}

#[test]
fn a_trace_shows_labels_calls_input_and_output() {
    let folder = Folder::with(&[("a.c", SHOUT)]);
    let expected = "[..] call __start\n[..] L0 +[..] (entry, a.c:3)\n[..] call main\n...\n\
                    [..] receive 'q'\n...\n[..] send 'Q'\n...\n[..] return\n...\n";
    folder.command("run a.c --trace").stdin("q").assert().success().stdout_eq(expected);
}

#[test]
fn a_program_that_does_not_end_is_stopped() {
    let folder = Folder::with(&[("a.c", "int main(void) {\n  for (;;);\n}")]);
    let stopped = folder
        .lockstep("run a.c --max-cycles 1000 --json --message-format json")
        .code(1)
        .stdout_eq("");
    let error = json_lines(&stopped.get_output().stderr).remove(0);
    assert_eq!((&error["code"], &error["line"]), (&"cycle-limit".into(), &2.into()));
}

#[test]
fn the_machine_gives_what_the_source_gives() {
    let folder = Folder::with(&[("a.c", &SHOUT.replace("EOF", "'.'"))]);
    let [source, machine] = ["source", "machine"].map(|stage| {
        let run = folder.command(&format!("run a.c --json --stage {stage}")).stdin("ab.").assert();
        json_lines(&run.success().get_output().stdout).remove(0)
    });
    assert_eq!((&machine["output"], &machine), (&"AB".into(), &source));
}

#[test]
fn the_machine_cannot_read_past_the_end_of_the_input() {
    let folder = Folder::with(&[("a.c", SHOUT)]);
    let run = folder.command("run a.c --stage machine").stdin("a").assert();
    run.code(1).stdout_eq("A").stderr_eq("error[end-of-input]: [..]\n...");
    let warning = "warning[end-of-input]: the machine was compared only until [..]\n...";
    folder.lockstep("cc a.c --check").success().stderr_eq(warning);
}

const DEEP: &str = "int f(int n) { return n ? n - f(n - 1) : 0; }
    volatile int n = 90; int main(void) { return f(n); }";

#[test]
fn a_full_software_stack_aborts_with_a_warning() {
    let folder = Folder::with(&[("a.c", DEEP)]);
    let run = folder.lockstep("run a.c --stage machine --xram-size 0 --json").success();
    run.stdout_eq("[..]134[..]\n").stderr_eq("warning[stack-overflow]: [..]\n --> a.c:1:31\n...");
    // Where nothing states the size of RAM, an overflow without any input fails the build.
    folder.lockstep("cc a.c").code(1).stderr_eq("error[stack-overflow]: [..]\n...");
}

#[test]
fn the_source_names_the_cause_of_a_crash_on_the_machine() {
    // The image trusts the pragma, and so has no test.
    let deep = format!("_Pragma(\"recursionbound max 9\") {DEEP}");
    let folder = Folder::with(&[("a.c", &deep)]);
    let run = folder.lockstep("run a.c --stage machine --xram-size 0 --max-cycles 20000");
    run.code(1).stderr_eq("error[stack-overflow]: [..]\n...");
}
