//! What a module can do on the chip, and what it is told when it cannot.

use insta::assert_snapshot;
use lockstep_driver::report::{folded, listing};

use crate::{REGISTERS, compile, large_chip, refusal, result, with_external};

#[test]
fn a_feature_is_refused_by_name_only_where_it_can_be_reached() {
    for (code, name) in [
        ("(drop (f64.const 1))", "`f64.const` (f64)"),
        ("(local f64) (drop (local.get 0))", "the type `f64`"),
        ("(drop (v128.const i64x2 0 0))", "`v128.const` (SIMD)"),
        ("(drop (ref.i31 (i32.const 1)))", "`ref.i31` (GC)"),
    ] {
        let module = |main: &str| {
            format!(
                "(func $_ZN3app4work17h0123456789abcdefE {code}) (func (export \"main\") (result i32) {main})"
            )
        };
        let reached = refusal(&module("(call 0) (i32.const 1)"), &large_chip());
        assert_eq!(reached, format!("`app::work` uses {name}, which is not supported"));
        assert_eq!(
            result(&module("(return (i32.const 7)) (call 0) (i32.const 1)"), &large_chip()),
            7
        );
    }
}

#[test]
fn a_register_at_a_constant_address_is_one_instruction() {
    let text = format!(
        "{REGISTERS} (func (export \"main\") (result i32)
          (call $write (i32.const 0x90) (i32.const 0x0f)) (call $xor (i32.const 0x90) (i32.const 3))
          (call $set (i32.const 0x97) (i32.const 1)) (call $read (i32.const 0x90)))"
    );
    let (build, sources) = compile(&text, &large_chip()).unwrap();
    let listing = listing(&build, &sources);
    let main = listing.split("main:").nth(1).unwrap().lines().filter(|line| line.starts_with('0'));
    assert_eq!(
        Vec::from_iter(main.map(|line| &line[20..]).take(4)),
        ["MOV 0x90,#0x0f", "XRL 0x90,#0x03", "SETB 0x90.7", "MOV R7,0x90"]
    );
    assert_eq!(result(&text, &large_chip()), 0x8c);
    assert!(
        refusal(&text.replace("0x97", "0xe0"), &large_chip())
            .starts_with("`bit_write` cannot reach 0xe0")
    );
}

#[test]
fn a_register_may_be_chosen_at_run_time() {
    let text = format!(
        "{REGISTERS} (func (export \"main\") (result i32) (local $port i32)
          (local.set $port (i32.sub (call $read (i32.const 0x80)) (i32.const 0x5f)))
          (call $write (local.get $port) (i32.const 6)) (call $test (i32.add (local.get $port) (i32.const 1))))"
    );
    assert_eq!(result(&text, &large_chip()), 1);
}

#[test]
fn a_threaded_interpreter_grows_as_its_opcodes_do() {
    let code_bytes = |opcodes: u32| {
        let next = "(i32.add (local.get 0) (i32.const 1))";
        let mut text =
            "(type $op (func (param i32 i32) (result i32))) (func (type $op) (local.get 1))"
                .to_owned();
        for opcode in 1..opcodes {
            text += &format!(
                "(func (type $op) (return_call_indirect (type $op) {next}
                   (i32.add (local.get 1) (i32.const {opcode})) (i32.load8_u (local.get 0))))"
            );
        }
        let all: String = (0..opcodes).map(|opcode| format!(" {opcode}")).collect();
        text += &format!(
            "(table funcref (elem{all})) (memory 1) (data (i32.const 0) \"\\01\\02\\07\\00\")
            (func (export \"main\") (result i32)
              (call_indirect (type $op) (i32.const 1) (i32.const 0) (i32.load8_u (i32.const 0))))"
        );
        assert_eq!(result(&text, &with_external(512)), 10);
        compile(&text, &with_external(512)).unwrap().0.hex().len()
    };
    assert!(code_bytes(32) < 5 * code_bytes(8));
}

#[test]
fn values_that_a_branch_carries_may_change_places() {
    let text = "(func $turn (param $n i32) (param $a i32) (param $b i32) (result i32)
          (if (i32.eqz (local.get $n)) (then (return (i32.sub (local.get $a) (local.get $b)))))
          (return_call $turn (i32.sub (local.get $n) (i32.const 1)) (local.get $b) (local.get $a)))
        (func (export \"main\") (result i32) (call $turn (i32.const 3) (i32.const 1) (i32.const 9)))";
    assert_eq!(result(text, &large_chip()), 8);
}

#[test]
fn tail_calls_take_no_stack() {
    let text = "
        (func $even (param i32) (result i32) (local $zero i32)
          (if (i32.eq (local.get 0) (local.get $zero)) (then (return (i32.const 1))))
          (local.set $zero (i32.const 9)) (return_call $odd (i32.sub (local.get 0) (i32.const 1)) (i64.const 0)))
        (func $odd (param i32 i64) (result i32)
          (if (i32.eqz (local.get 0)) (then (return (i32.const 2))))
          (return_call_indirect (param i32) (result i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))
        (table funcref (elem $even))
        (func (export \"main\") (result i32) (call $even (i32.const 20001)))";
    assert_eq!(result(text, &with_external(0)), 2);
}

#[test]
fn an_operand_keeps_its_value_past_a_write() {
    let text = "(memory 1) (global $g (mut i32) (i32.const 100))
        (func (export \"main\") (result i32) (local $x i32)
          (local.set $x (i32.const 1)) (i32.store (i32.const 0) (i32.const 10))
          local.get $x  global.get $g  (i32.load (i32.const 0))
          (local.set $x (i32.const 2)) (global.set $g (i32.const 200)) (i32.store (i32.const 0) (i32.const 20))
          i32.add  i32.add)";
    assert_eq!(result(text, &large_chip()), 111);
}

#[test]
fn costs_stand_in_the_folded_text() {
    let text = "\
(module
  (import \"env\" \"putchar\" (func $putchar (param i32)))
  (func (export \"main\") (result i32) (local $n i32)
    ;; Three stars.
    loop $next
      i32.const 42
      call $putchar
      local.get $n
      i32.const 1
      i32.add
      local.tee $n
      i32.const 3
      i32.lt_u
      br_if $next
    end
    i32.const 0))";
    let (build, sources) = compile(text, &large_chip()).unwrap();
    assert_snapshot!(folded(&build, &sources).unwrap());
}
