use serde_json::Value;

use crate::{Folder, json_lines};

const ANSWER: &str = "int main(void) { return 42; }";

#[test]
fn the_cost_file_describes_the_image() {
    let folder = Folder::with(&[
        ("main.c", "#include <twice.h>\nint main(void) { return twice(BASE); }"),
        ("twice.c", "int twice(int n) { return 2 * n; }"),
        ("include/twice.h", "int twice(int);"),
    ]);
    folder
        .lockstep(
            "cc main.c twice.c -I include -DBASE=21 -o a.hex --costs a.json --annotate a.c --check",
        )
        .success()
        .stdout_eq(
            "code [..] of 65536 bytes\ninternal RAM [..] stack\ncrossed [..]\ndearest run [..]\n",
        );
    let costs: Value = serde_json::from_str(&folder.read("a.json")).unwrap();
    let hex = folder.read("a.hex");
    let lengths = hex.lines().map(|record| u64::from_str_radix(&record[1..3], 16).unwrap());
    assert_eq!(costs["code_bytes"], lengths.sum::<u64>());
    assert_eq!((&costs["version"], &costs["stack_bytes"]), (&1.into(), &2.into()));
    assert_eq!(costs["functions"][1]["name"], "twice");
    assert!(folder.read("a.c").contains("unsigned long __cost"));
}

#[test]
fn a_failed_build_leaves_earlier_outputs_as_they_were() {
    let folder = Folder::with(&[
        ("good.c", ANSWER),
        ("bad.c", "int main(void) { return x; }"),
        ("a.hex", "earlier"),
    ]);
    folder.lockstep("cc bad.c -o a.hex").code(1);
    folder.lockstep("cc good.c -o a.hex --costs missing/a.json").code(1);
    folder.lockstep("cc good.c -o a.hex --code-size 4").code(1);
    assert_eq!((folder.read("a.hex").as_str(), folder.file_count()), ("earlier", 3));
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::with(&[("a.c", ANSWER)]);
    folder.lockstep("cc a.c --annotate ./a.c").code(1).stderr_eq("[..]it is also an input[..]\n");
    assert_eq!(folder.read("a.c"), ANSWER);
}

#[test]
fn one_run_reports_several_errors_as_json() {
    let folder = Folder::with(&[("a.c", "int main(void) {\n  first = 1;\n  return second;\n}")]);
    let failed = folder.lockstep("cc a.c --message-format json").code(1).stdout_eq("");
    let errors = json_lines(&failed.get_output().stderr);
    let places: Vec<_> =
        errors.iter().map(|it| format!("{} {}:{}", it["file"], it["line"], it["column"])).collect();
    assert_eq!(places, [r#""a.c" 2:3"#, r#""a.c" 3:10"#]);
}

#[test]
fn a_wrong_call_exits_with_2_and_a_missing_file_with_1() {
    let folder = Folder::with(&[("a.c", ANSWER)]);
    folder.lockstep("cc").code(2);
    folder.lockstep("cc a.c --iram-size 257").code(2);
    folder.lockstep("cc a.c --emit nothing").code(2);
    folder.lockstep("cc b.c").code(1).stderr_eq("error[io]: cannot read `b.c`: [..]\n");
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let folder =
        Folder::with(&[("examples/checksum.c", include_str!("../../../../examples/checksum.c"))]);
    let readme = include_str!("../../../../README.md");
    let command =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let printed = folder.lockstep(command).success().get_output().stdout.clone();
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(String::from_utf8(printed).unwrap().ends_with(shown), "the README is out of date");
}

#[test]
fn a_budget_may_be_a_time() {
    let program = |pragma: &str| {
        format!(
            "#define ms 2
             __sfr __at(0x90) P1;
             {pragma} void pulse(void) {{ P1 = 1; P1 = 0; }}
             int main(void) {{ pulse(); return 0; }}"
        )
    };
    // Its six cycles take 6.5 us.
    let folder = Folder::with(&[("a.c", &program(""))]);
    folder.lockstep("cc a.c --clock 11.0592MHz --budget pulse=6.6us").success();
    let missed = "error[budget]: `pulse` takes 6 cycles [..], but its budget is 5 cycles [..]\n...";
    folder.lockstep("cc a.c --clock 11.0592MHz --budget pulse=6.5us").code(1).stderr_eq(missed);
    folder.lockstep("cc -c a.c --clock 11.0592MHz --budget pulse=6500ns").success();
    folder.lockstep("cc a.rel").code(1).stderr_eq(missed);
    let no_clock = "error[budget]: a budget in time needs the clock\n...";
    folder.lockstep("cc a.c --budget pulse=1ms").code(1).stderr_eq(no_clock);

    for (words, status) in
        [("max 6.6us", 0), ("max (2 * 3) us", 1), ("exact 6 us", 0), ("max 3 * ms", 0)]
    {
        folder.write("a.c", program(&format!("_Pragma(\"budget {words}\")")));
        folder.lockstep("cc a.c --clock 11.0592MHz").code(status);
    }
    folder.write("a.c", r#"void main(void) { _Pragma("loopbound min 0 max 3 us") for (;;) {} }"#);
    folder.lockstep("cc a.c").code(1).stderr_eq("[..]`loopbound min N max M`\n...");
}
