//! The search of `cc --check`, and `--replay`.

use serde_json::{Value, json};

use crate::{Folder, json_lines};

const RECEIVE: &str = "#include <8051.h>
#include <stdint.h>
static uint8_t get(void) { while (!RI) {} RI = 0; return SBUF; }
";

/// The severity, the code and the line of each diagnostic that comes with a file of inputs.
fn findings(folder: &Folder, options: &str) -> Vec<String> {
    let command = format!("cc a.c -o a.hex --check --effort 3 --message-format json{options}");
    let output = folder.command(&command).output().unwrap();
    let found =
        json_lines(&output.stderr).into_iter().filter(|it| it.to_string().contains("--replay"));
    let found =
        Vec::from_iter(found.map(|it| {
            format!("{} {} {}", it["severity"], it["code"], it["line"]).replace('"', "")
        }));
    assert_eq!(output.status.success(), !found.iter().any(|it| it.starts_with("error")));
    found
}

fn costs(folder: &Folder, options: &str) -> Value {
    folder.lockstep(&format!("cc a.c --costs a.json --check{options}")).success();
    serde_json::from_str(&folder.read("a.json")).unwrap()
}

fn assert_all_crossed(text: &str) {
    let folder = Folder::with(&[("a.c", text)]);
    let (once, searched) = (costs(&folder, " --effort 0"), costs(&folder, " --effort 4"));
    assert!(once["check"]["crossed"].as_u64() < once["check"]["labels"].as_u64());
    assert_eq!(searched["check"]["crossed"], searched["check"]["labels"]);
}

#[test]
fn the_solver_passes_a_checksum_of_32_bits() {
    assert_all_crossed(&format!(
        "{RECEIVE}
        int main(void) {{
            uint32_t sum = 1, stated = 0;
            for (uint8_t i = 0; i < 4; i++) sum = (sum << 7 ^ sum >> 3) + get();
            for (uint8_t i = 0; i < 4; i++) stated = stated << 8 | get();
            if (stated == sum) P1 = 0;
        }}"
    ));
}

#[test]
fn the_solver_spells_a_keyword_for_getchar() {
    assert_all_crossed(
        "#include <stdio.h>
        #include <string.h>
        int main(void) {
            char word[7] = { 0 };
            for (char i = 0; i < 6; i++) word[i] = getchar();
            if (!strcmp(word, \"reboot\")) putchar('!');
        }",
    );
}

#[test]
fn a_change_behind_a_checksum_with_branches_is_repaired() {
    assert_all_crossed(&format!(
        "{RECEIVE}
        int main(void) {{
            uint8_t command = get();
            uint16_t crc = 0xffff ^ command;
            for (uint8_t i = 0; i < 8; i++) crc = crc & 1 ? crc >> 1 ^ 0xa001 : crc >> 1;
            uint16_t stated = get() << 8;
            stated |= get();
            if (stated == crc && command == 0x6b) P1 = 0;
        }}"
    ));
}

#[test]
fn interrupts_are_raised() {
    assert_all_crossed(
        "#include <8051.h>
        volatile char presses;
        void pressed(void) __interrupt(0) { if (++presses == 3) P1 = 0; }
        void main(void) { IE = 0x81; IT0 = 1; for (;;) {} }",
    );
}

#[test]
fn a_fault_comes_with_inputs_that_run_replays() {
    let text = format!(
        "{RECEIVE}uint8_t table[200];
        int main(void) {{
            uint16_t index = get() << 8;
            index |= get();
            return index == 0x1234 || index < 200 ? table[index] : 0;
        }}"
    );
    let folder = Folder::with(&[("a.c", &text)]);
    assert_eq!(findings(&folder, " --xram-size 256"), ["error out-of-bounds 8"]);
    let inputs: Value = serde_json::from_str(&folder.read("a.inputs-1.json")).unwrap();
    assert_eq!(
        (&inputs["version"], &inputs["reads"]["serial input"]),
        (&json!(1), &json!([0x12, 0x34]))
    );
    assert_eq!(folder.file_count(), 2, "no image is written");
    let replayed = folder
        .lockstep("run a.c --xram-size 256 --replay a.inputs-1.json --message-format json")
        .failure();
    assert_eq!(json_lines(&replayed.get_output().stderr)[0]["code"], "out-of-bounds");
}

#[test]
fn the_inputs_that_a_fault_needs_decide_its_severity() {
    let divided_by = |declaration: &str, divisor: &str| {
        let text = format!(
            "#include <8051.h>\n{declaration}\nint main(void) {{ {divisor} return 100 / (d - 77); }}"
        );
        findings(&Folder::with(&[("a.c", &text)]), "")
    };
    assert_eq!(divided_by("", "int d = P1;"), ["error division-by-zero 3"]);
    assert_eq!(divided_by("__sfr __at(0xc1) ADC;", "int d = ADC;"), ["warning division-by-zero 3"]);
    assert_eq!(divided_by("volatile int d = 1;", ""), ["warning division-by-zero 3"]);
    assert_eq!(divided_by("volatile int d;", "d = 1;"), [""; 0]);
    // 77 needs a pin to be high that the program drives low.
    assert_eq!(divided_by("", "P1 = 0x0f; int d = P1;"), [""; 0]);
}

#[test]
fn serial_input_is_only_what_a_chip_can_receive() {
    let texts = [
        "char counts[10];
        void main(void) {
            SCON = 0x50;
            for (;;) { while (!RI) {} if (SBUF >= '0' && SBUF <= '9') counts[SBUF - '0']++; RI = 0; }
        }",
        "volatile char bytes[4], length;
        void received(void) __interrupt(4) {
            if (RI) { bytes[length++] = SBUF; if (length == 4) REN = 0; RI = 0; }
        }
        void main(void) { SCON = 0x50; IE = 0x90; for (;;) {} }",
    ];
    for text in texts {
        assert_eq!(
            findings(&Folder::with(&[("a.c", &format!("#include <8051.h>\n{text}"))]), ""),
            [""; 0]
        );
    }
}

#[test]
fn a_fault_behind_a_delay_is_found() {
    let text = format!(
        "{RECEIVE}char table[4];
        void main(void) {{
            for (volatile long i = 0; i < 5000; i++) {{}}
            for (;;) P1 = table[get() & 7]++;
        }}"
    );
    assert_eq!(
        findings(&Folder::with(&[("a.c", &text)]), " --max-cycles 1000000"),
        ["error out-of-bounds 7"]
    );
}

#[test]
fn an_object_that_is_also_read_plainly_is_no_input() {
    let text = "union { volatile unsigned char watched; unsigned char plain; } both;
        int main(void) { both.plain = 3; unsigned char seen = both.watched; return seen - both.plain; }";
    assert!(findings(&Folder::with(&[("a.c", text)]), " -O0").is_empty());
}

#[test]
fn a_call_through_null_is_a_warning() {
    let text = "#include <8051.h>
        void on(void) { P2 = 1; } void off(void) { P2 = 0; }
        void (*const actions[4])(void) = { on, off, 0, on };
        void main(void) { for (;;) actions[P1 & 3](); }";
    assert_eq!(
        findings(&Folder::with(&[("a.c", text)]), " --max-cycles 50000"),
        ["warning bad-call 4"]
    );
}

#[test]
fn a_pragma_that_some_input_breaks_is_a_warning() {
    let text = "#include <8051.h>
        int main(void) {
            unsigned char n = ~P1;
            _Pragma(\"loopbound min 0 max 100\") while (n--) P2 = n;
        }";
    assert_eq!(findings(&Folder::with(&[("a.c", text)]), ""), ["warning pragma-exceeded 4"]);
}

#[test]
fn the_dearest_run_stands_beside_the_bound() {
    let text = "volatile unsigned char level = 1, out;
        int main(void) { if (level == 201) { out = 1; out = 2; out = 3; } return 0; }";
    let folder = Folder::with(&[("a.c", text)]);
    let (once, searched) = (costs(&folder, " --effort 0"), costs(&folder, ""));
    assert!(once["dearest_run_cycles"].as_u64() < once["worst_case_cycles"].as_u64());
    assert_eq!(searched["dearest_run_cycles"], searched["worst_case_cycles"]);
}

#[test]
fn the_users_input_is_compared_and_lcov_counts_it() {
    let text = "#include <stdio.h>
        int main(void) {
            while (getchar() != '.')
                putchar('x');
            if (getchar() == '?')
                putchar('y');
        }";
    let folder = Folder::with(&[("a.c", text), ("in.txt", "abc.!")]);
    let run = folder
        .lockstep("cc a.c -O0 -o a.hex --check --effort 0 --input in.txt --lcov a.info")
        .success();
    let report = String::from_utf8_lossy(&run.get_output().stdout).into_owned();
    assert!(report.contains("not crossed  a.c: 6\n"), "{report}");
    let lcov = folder.read("a.info");
    for line in ["SF:a.c", "FNDA:1,main", "DA:4,3", "DA:6,0", "end_of_record"] {
        assert!(lcov.lines().any(|it| it == line), "{line} in {lcov}");
    }
}

#[test]
fn a_file_of_version_1_is_replayed_at_each_stage() {
    let text = "#include <8051.h>
        volatile unsigned seed;
        volatile char came;
        void pressed(void) __interrupt(0) { came = P1_0 + 1; }
        int main(void) { IE = 0x81; while (!came) {} return seed + came; }";
    let inputs = r#"{"version": 1, "reads": {"seed+0": [2], "seed+1": [1], "SFR.0x90.0": [0]},
        "interrupts": [{"cycle": 500, "number": 0}]}"#;
    let folder = Folder::with(&[("a.c", text), ("in.json", inputs)]);
    for stage in ["source", "mid", "lin", "machine"] {
        let run =
            folder.lockstep(&format!("run a.c --replay in.json --json --stage {stage}")).success();
        assert_eq!(json_lines(&run.get_output().stdout)[0]["exit"], 259, "{stage}");
    }
}

#[test]
fn a_wrong_file_of_inputs_is_refused() {
    let folder = Folder::with(&[("a.c", "volatile char x; int main(void) { return x; }")]);
    let refusals = [
        (r#"{"version": 2}"#, "has version 2"),
        (r#"{"version": 1, "reads": {"y": [1]}}"#, "`y`, which is no input"),
        (r#"{"version": 1, "reads": {"x": [256]}}"#, "is no file of inputs"),
        (r#"{"version": 1, "interrupts": [{"cycle": 1, "number": 64}]}"#, "the last is 63"),
    ];
    for (text, cause) in refusals {
        folder.write("in.json", text);
        let run = folder.lockstep("run a.c --replay in.json").failure();
        assert!(String::from_utf8_lossy(&run.get_output().stderr).contains(cause), "{text}");
    }
}
