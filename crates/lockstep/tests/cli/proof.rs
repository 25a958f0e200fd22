//! `cc --prove` and `--against`.

use serde_json::Value;

use crate::{Folder, json_lines};

const PROGRAM: &str = "#include <8051.h>
void main(void) {
    unsigned char sum = 0;
    for (;;) {
        sum = (sum + P1) ^ MASK;
        if (P3_2)
            P2 = sum;
    }
}";

#[test]
fn another_image_is_refuted_at_its_instruction() {
    let folder = Folder::with(&[("a.c", PROGRAM)]);
    folder.lockstep("cc a.c -DMASK=0x5a -o own.hex").success();
    folder.lockstep("cc a.c -DMASK=0x5b -o other.hex").success();
    let proof = || serde_json::from_str::<Value>(&folder.read("a.json")).unwrap()["proof"].clone();

    folder.lockstep("cc a.c -DMASK=0x5a --costs a.json --prove --against own.hex").success();
    assert_eq!(proof()["proved"], proof()["stretches"]);

    let command = "cc a.c -DMASK=0x5a -o a.hex --costs a.json --prove --against other.hex --message-format json";
    let error = &json_lines(&folder.lockstep(command).failure().get_output().stderr)[0];
    assert_eq!((error["code"].as_str(), error["line"].as_u64()), (Some("proof-failed"), Some(5)));
    let notes = error["notes"].to_string();
    assert!(notes.contains("`XRL A,#0x5b`") && notes.contains("state shows it"), "{notes}");
    assert!(proof()["proved"].as_u64() < proof()["stretches"].as_u64());
    assert_eq!(folder.file_count(), 4, "no image is written");
}

#[test]
fn the_report_tells_proved_routines_from_tested_ones() {
    let text = "volatile unsigned long a = 9, b = 4; int main(void) { return a * b + a / b; }";
    let folder = Folder::with(&[("a.c", text)]);
    let run = folder.lockstep("cc a.c -Os -o a.hex --prove").success();
    let report = String::from_utf8_lossy(&run.get_output().stdout).into_owned();
    let tested = report.lines().find(|line| line.starts_with("only tested")).unwrap();
    assert!(tested.contains("div") && !tested.contains("mul"), "{report}");
}

/// `DJNZ` would test the latch that it has written, where C reads the pins.
#[test]
fn a_port_is_read_again_after_its_decrement() {
    let text = "#include <8051.h>
        int main(void) { P1 = 5; P1--; if (P1) return 1; return 2; }";
    let folder = Folder::with(&[("a.c", text), ("low.txt", "0 P1=0")]);
    folder.lockstep("cc a.c -o a.hex --prove").success();
    let run = folder.lockstep("run a.c --stage machine --pins low.txt --json").success();
    assert_eq!(json_lines(&run.get_output().stdout)[0]["exit"], 2);
}

#[test]
fn firmware_of_unusual_shapes_is_proved() {
    let texts = [
        // Its stack starts where reset leaves it.
        "void tick(void) __interrupt(1) { P1_0 = !P1_0; } void main(void) { TR0 = ET0 = EA = 1; for (;;) {} }",
        // No label of its loop stands apart from those of the assembly.
        "void main(void) { do { __asm__(\"jb _P1_0,1$\\n cpl _P1_1\\n1$: cpl _P1_2\"); } while (P2); }",
    ];
    for text in texts {
        let folder = Folder::with(&[("a.c", &format!("#include <8051.h>\n{text}"))]);
        folder.lockstep("cc a.c -o a.hex --prove").success();
        folder.lockstep("cc a.c -o a.hex --prove --code-loc 0x2000").success();
    }
}
