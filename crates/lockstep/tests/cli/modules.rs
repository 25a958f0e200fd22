use std::fs;

use serde_json::Value;

use crate::{Folder, json_lines};

#[test]
fn the_rust_example_blinks_and_prints() {
    let folder = Folder::with(&[]);
    fs::write(
        folder.0.path().join("BLINK.WASM"),
        include_bytes!("../../../../examples/blink.wasm"),
    )
    .unwrap();
    folder.lockstep("cc BLINK.WASM -o a.hex --costs a.json --budget interrupt_1=60").success();
    let costs: Value = serde_json::from_str(&folder.read("a.json")).unwrap();
    assert!(costs["functions"].as_array().unwrap().iter().any(|it| it["name"] == "blink::send"));

    let ran = folder.lockstep("sim a.hex --max-cycles 2000000 --vcd a.vcd");
    assert_eq!(ran.get_output().stdout, b"blink 1\r\nblink 2\r\n");
    let waves = folder.read("a.vcd");
    let pin = waves.lines().find(|line| line.contains(" P1_0")).unwrap().split(' ').nth(3).unwrap();
    let levels: String =
        waves.lines().filter(|line| line.get(1..) == Some(pin)).map(|line| &line[..1]).collect();
    assert_eq!(levels, "10101");
}

#[test]
fn a_refusal_points_into_the_users_text() {
    let text = r#"(module
  (func (export "main") (result i32)
    (@if $precise (@then (drop (f64.const 1))))
    i32.const 3))"#;
    let folder = Folder::with(&[("a.wat", text), ("b.wat", text)]);
    let failed = folder.lockstep("run a.wat -D precise --message-format json").code(1);
    let error = &json_lines(&failed.get_output().stderr)[0];
    assert_eq!(
        (&error["code"], &error["line"], &error["column"]),
        (&"unsupported".into(), &3.into(), &33.into())
    );
    folder.lockstep("run a.wat -D precise=false").success().stderr_eq("exit 3 after [..] cycles\n");
    folder.lockstep("cc a.wat b.wat").code(1).stderr_eq("[..]one WebAssembly module[..]\n");
}

#[test]
fn a_trap_tells_its_cause_and_its_place() {
    let text = r#"(module (import "env" "bit_read" (func $pin (param i32) (result i32)))
  (func (export "main") (result i32)
    (i32.div_u (i32.const 9) (i32.eqz (call $pin (i32.const 0x90))))))"#;
    let folder = Folder::with(&[("a.wat", text)]);
    for command in ["run", "sim"] {
        let ran = folder.lockstep(&format!("{command} a.wat --message-format json"));
        let line = ran.get_output().stderr.split_inclusive(|&byte| byte == b'\n').next().unwrap();
        let warning = &json_lines(line)[0];
        assert!(warning["message"].as_str().unwrap().contains("a divisor is zero"), "{warning}");
        assert_eq!(warning["line"], 3);
    }
}

#[test]
fn a_module_links_with_c_and_assembly() {
    let module = r#"(module
  (import "env" "shout" (func $shout (param i32) (result i32)))
  (import "env" "twice" (func $twice (param i32) (result i32)))
  (import "env" "putchar" (func $putchar (param i32)))
  (memory 17) (global $__stack_pointer (mut i32) (i32.const 1048576))
  (global (export "__data_end") i32 (i32.const 1048580))
  (data (i32.const 1048576) "abc\00")
  (func (export "show") (param $at i32) (call $putchar (i32.load8_u (local.get $at))))
  (func (export "main") (result i32)
    (i32.add (call $twice (call $shout (i32.const 1048576))) (i32.load8_u (i32.const 1048577)))))"#;
    let c = "void show(const char *at);
unsigned char twice(unsigned char n);
signed char shout(char *text) {
    static const char end = '!';
    signed char count = 0;
    for (; *text; count++) { *text -= 32; show(text++); }
    show(&end);
    return count;
}";
    let assembly = ".globl _twice\n.area CSEG (CODE)\n_twice:\nmov a,dpl\nrl a\nmov dpl,a\nret\n";
    let folder = Folder::with(&[("a.wat", module), ("b.c", c), ("c.asm", assembly)]);
    let ran = folder.lockstep("run a.wat b.c c.asm").success();
    ran.stdout_eq("ABC!").stderr_eq("\nexit 72 after [..] cycles\n");
    folder.lockstep("sim a.wat b.c c.asm -o a.hex").success().stdout_eq("ABC!");
    folder.lockstep("sim a.hex").success().stdout_eq("ABC!");
    folder.lockstep("cc a.wat b.c c.asm --check --prove -o a.hex").success();
}

#[test]
fn data_that_has_another_layout_in_c_is_refused() {
    let module = r#"(module (import "env" "take" (func $take (param i32))) (memory 1)
  (func (export "main") (result i32) (call $take (i32.const 8)) (i32.const 0)))"#;
    for (members, reason) in [
        ("short b; char a, c;", None),
        ("char a; short b; char c;", Some("padding between")),
        ("short b; char a;", Some("padding after")),
        ("int a;", Some("2 bytes here")),
        ("char *a;", Some("a pointer in memory")),
    ] {
        let c = format!("struct s {{ {members} }}; void take(struct s *p) {{ p->a = 0; }}");
        let folder = Folder::with(&[("a.wat", module), ("b.c", &c)]);
        let built = folder.lockstep("cc a.wat b.c -o a.hex");
        let errors = String::from_utf8_lossy(&built.get_output().stderr).into_owned();
        assert_eq!(errors.contains("cannot share `struct s`"), reason.is_some(), "{errors}");
        assert!(errors.contains(reason.unwrap_or_default()), "{errors}");
    }
}
