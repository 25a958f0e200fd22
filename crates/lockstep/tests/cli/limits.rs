//! Input past a limit of `docs/limits.md` is refused by name, under caps on memory and time.

use std::fs::File;

use snapbox::cmd::Command;

use crate::Folder;

/// The memory has room for the compiler's stack of 512 MiB, which is reserved but hardly touched.
const CAPPED: &str = r#"ulimit -d 1500000 && ulimit -t 20 && exec "$0" "$@""#;
const DEEP: usize = 100_000;

#[track_caller]
fn assert_refused_in(folder: &Folder, arguments: &str, cause: &str) {
    let command = Command::new("sh").args(["-c", CAPPED, env!("CARGO_BIN_EXE_lockstep")]);
    let command = command.args(arguments.split(' ')).args(["--message-format", "gnu"]);
    let refusal = command.current_dir(folder.0.path()).assert().code(1);
    let message = String::from_utf8_lossy(&refusal.get_output().stderr);
    assert!(message.contains(cause), "{arguments}: {message}");
}

#[track_caller]
fn assert_refused(command: &str, name: &str, text: &str, cause: &str) {
    assert_refused_in(&Folder::with(&[(name, text)]), &format!("{command} {name}"), cause);
}

fn nested(open: &str, core: &str, close: &str) -> String {
    format!("{}{core}{}", open.repeat(DEEP), close.repeat(DEEP))
}

#[test]
fn files_that_are_too_large() {
    let folder = Folder::with(&[]);
    for (command, name, limit) in [
        ("cc", "a.c", "16 MiB"),
        ("cc", "a.wasm", "16 MiB"),
        ("sim", "a.hex", "16 MiB"),
        ("asl check", "a.asl", "512 MiB"),
        ("wat fold", "a.wat", "2 GiB"),
    ] {
        // The file is one hole, and takes no room.
        File::create(folder.0.path().join(name)).unwrap().set_len(3 << 30).unwrap();
        assert_refused_in(&folder, &format!("{command} {name}"), limit);
    }
}

#[test]
fn c() {
    let refused = |text: &str, cause| assert_refused("cc", "a.c", text, cause);
    refused("#include \"a.c\"\n", "200");
    refused(&format!("int x = {};", nested("(", "1", ")")), "2000");
    refused(&format!("void f(void) {}", nested("{", "", "}")), "2000");
    refused(&format!("int {}p;", "*".repeat(DEEP)), "2000");
    refused(&format!("#define F(x) x\n{}", "F(".repeat(300) + &")".repeat(300)), "256");
    let doubling: String = (0..60).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    refused(&format!("{doubling}M60"), "4000000");
    refused("char huge[4000000000];", "65535");
    refused(
        &format!("void main(void) {{ __asm__(\"mov a,#{}\"); }}", nested("(", "1", ")")),
        "200",
    );
}

#[test]
fn modules_for_the_8051() {
    let refused = |body: &str, cause| {
        let text = format!("(func (export \"main\") (result i32) {body} i32.const 0)");
        assert_refused("cc", "a.wat", &text, cause);
    };
    refused(&nested("loop ", "", "end "), "2000");
    refused(&"nop ".repeat(600_000), "500000");
}

#[test]
fn asl() {
    let refused = |body: &str, cause| {
        let text = format!("func main() => integer begin {body} return 0; end;");
        assert_refused("asl run", "a.asl", &text, cause);
    };
    refused(&format!("let x = {};", nested("(", "1", ")")), "5000");
    refused("var x: bits(2^40); println x;", "16777216");
    refused("var x: integer = 3; while TRUE do x = x * x; end;", "16777216");
    refused("var x = \"ab\"; while TRUE do x = x ++ x; end;", "67108864");
    refused("println main();", "1000000");
}

#[test]
fn webassembly_text() {
    let condition = nested("(not ", "$x", ")");
    assert_refused("wat check", "a.wat", &format!("(@if {condition} (@then))"), "200");
    let choices: String = (0..40).map(|n| format!("(@if $x{n} (@then (func)))")).collect();
    assert_refused("wat check", "a.wat", &choices, "4096");
}

#[test]
fn asl_arrays_that_fill_the_memory() {
    for (engine, ty, element, value) in [
        ("interpreter", "array [[2^40]] of bits(8)", "[[64 * i]]", "Ones{8}"),
        ("native", "array [[2^14]] of array [[2^14]] of integer", "[[i]][[0]]", "i"),
        ("native", "array [[2^14]] of bits(2^20)", "[[i]]", "i[0+:2^20]"),
        ("auto", "array [[2^40]] of integer", "[[i]]", "(1 << 100000) + i"),
    ] {
        let text = format!(
            "var Memory: {ty};
            func main() => integer begin
                for i = 0 to 2^30 do Memory{element} = {value}; end;
                return 0;
            end;"
        );
        assert_refused(&format!("asl run --engine {engine}"), "a.asl", &text, "limit of 1 GiB");
    }
}
