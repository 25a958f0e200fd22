//! What a module can do on the chip, and what it is told when it cannot.

use insta::assert_snapshot;
use lockstep_driver::report::{folded, listing, summary};
use lockstep_driver::{DEFAULT_MAX_CYCLES, Options, RunOptions, Stage, check, run};

use crate::compile;
use crate::large_chip;

fn with_external(bytes: u32) -> Options {
    let mut options = large_chip();
    options.target.sizes.state_external(bytes);
    options
}

/// The result on which all stages agree.
#[track_caller]
fn result(text: &str, options: &Options) -> i16 {
    let (build, sources) = compile(text, options).unwrap();
    check(&build, &sources, DEFAULT_MAX_CYCLES, &[]).map(|(warnings, _)| warnings).unwrap();
    let input = &mut std::iter::empty();
    let observer = &mut |_, _| true;
    let options =
        RunOptions { stage: Stage::Machine, max_cycles: DEFAULT_MAX_CYCLES, input, observer };
    run(&build, options).result(DEFAULT_MAX_CYCLES).unwrap()
}

#[track_caller]
fn refusal(text: &str, options: &Options) -> String {
    let error = compile(text, options).err().unwrap().remove(0);
    error.notes.iter().fold(error.message, |text, note| text + "; " + &note.message)
}

#[test]
fn a_feature_is_refused_by_name_only_where_it_can_be_reached() {
    for (code, name) in [
        ("(drop (f64.const 1))", "`f64.const` (f64)"),
        ("(local f64) (drop (local.get 0))", "the type `f64`"),
        ("(drop (v128.const i64x2 0 0))", "`v128.const` (SIMD)"),
        ("(drop (ref.i31 (i32.const 1)))", "`ref.i31` (GC)"),
        ("(atomic.fence)", "`atomic.fence` (threads)"),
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
fn memory_ends_where_external_ram_does() {
    let module = |address: u32| {
        format!("{REGISTERS} (memory 1) (func (export \"main\") (result i32) (local $at i32)
              (local.set $at (i32.add (i32.const {address}) (i32.xor (call $read (i32.const 0x90)) (i32.const 0xff))))
              (local.set $at (i32.add (local.get $at) (i32.shl (i32.eqz (call $test (i32.const 0x90))) (i32.const 20))))
              (i32.store8 offset=1 (local.get $at) (i32.const 5)) (i32.load16_u (local.get $at)))")
    };
    let small = with_external(2048);
    let text = summary(&compile(&module(0), &small).unwrap().0);
    assert!(
        text.contains("linear memory  2047 bytes of that RAM; an access beyond them traps"),
        "{text}"
    );
    assert_eq!(
        [2045, 2046, 0x10010].map(|address| result(&module(address), &small)),
        [0x500, 134, 134]
    );
    assert_eq!(result(&module(60_000), &large_chip()), 0x500);
}

#[test]
fn memory_that_nothing_can_reach_is_left_out() {
    let text = format!(
        "{REGISTERS} (memory 1) (func (export \"main\") (result i32) (i32.load8_u offset=300 (call $read (i32.const 0x90))))"
    );
    assert!(
        summary(&compile(&text, &large_chip()).unwrap().0)
            .contains("1024 bytes of that RAM; no access can go")
    );
    let filled = "(memory 1) (func (export \"main\") (result i32)
        (memory.fill (i32.const 5000) (i32.const 1) (i32.const 9)) (i32.const 1))";
    assert_eq!(result(filled, &large_chip()), 1);
    let unused = "(memory 17) (data (i32.const 1048576) \"x\") (func (export \"main\") (result i32) (memory.size))";
    assert_eq!(result(unused, &with_external(0)), 17);
}

#[test]
fn data_or_a_stack_beyond_ram_is_refused_with_the_linker_flags() {
    for field in [
        "(data (i32.const 1048576) \"x\") (global (mut i32) (i32.const 0))",
        "(global $__stack_pointer (mut i32) (i32.const 1048576))",
    ] {
        let text = format!(
            "(memory 17) {field} (func (export \"main\") (result i32) (i32.load (global.get 0)))"
        );
        let message = refusal(&text, &large_chip());
        assert!(
            message.contains("end at 104857") && message.contains("stack-size=1024"),
            "{message}"
        );
    }
}

const REGISTERS: &str = r#"
    (import "env" "sfr_read" (func $read (param i32) (result i32)))
    (import "env" "sfr_write" (func $write (param i32 i32)))
    (import "env" "sfr_xor" (func $xor (param i32 i32)))
    (import "env" "bit_read" (func $test (param i32) (result i32)))
    (import "env" "bit_write" (func $set (param i32 i32)))"#;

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

/// `main` keeps a value below the stack pointer, as a function that calls nothing may.
#[test]
fn a_handler_runs_on_its_interrupt_and_spares_the_stack() {
    let text = format!(
        "{REGISTERS} (memory 1) (global $__stack_pointer (mut i32) (i32.const 1024)) (global $ticks (mut i32) (i32.const 0))
        (func (export \"interrupt_1\")
          (i32.store (i32.sub (global.get $__stack_pointer) (i32.const 16)) (i32.const 99))
          (global.set $ticks (i32.add (global.get $ticks) (i32.const 1))))
        (func (export \"main\") (result i32) (local $frame i32)
          (i32.store (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 16))) (i32.const 42))
          {START_TIMER}
          (loop (br_if 0 (i32.lt_u (global.get $ticks) (i32.const 3))))
          (i32.load (local.get $frame)))"
    );
    assert_eq!(result(&text, &with_external(2048)), 42);
}

/// Timer 0 interrupts every 256 cycles.
const START_TIMER: &str =
    "(call $write (i32.const 0x89) (i32.const 2)) (call $write (i32.const 0xa8) (i32.const 0x82))
    (call $set (i32.const 0x8c) (i32.const 1))";

#[test]
fn a_stack_pointer_without_a_name_is_known_by_its_use() {
    for frame in
        ["(i32.sub (global.get 0) (i32.const 16))", "(i32.add (global.get 0) (i32.const -16))"]
    {
        let text = format!(
            "{REGISTERS} (memory 1) (global (mut i32) (i32.const 1024)) (global (mut i32) (i32.const 0))
            (func (export \"interrupt_1\") (i32.store {frame} (i32.const 99)) (global.set 1 (i32.const 1)))
            (func (export \"main\") (result i32) (local $frame i32)
              (i32.store (local.tee $frame {frame}) (i32.const 42)) {START_TIMER}
              (loop (br_if 0 (i32.eqz (global.get 1))))
              (i32.load (local.get $frame)))"
        );
        assert_eq!(result(&text, &with_external(2048)), 42);
    }
}

#[test]
fn a_counter_is_not_taken_for_the_stack_pointer() {
    let text = format!(
        "{REGISTERS} (memory 1) (global (mut i32) (i32.const 16))
        (func (export \"interrupt_1\") (global.set 0 (i32.add (global.get 0) (i32.const 1))))
        (func (export \"main\") (result i32) (local $left i32) {START_TIMER}
          (loop (br_if 0 (i32.lt_s (local.tee $left (i32.sub (global.get 0) (i32.const 32))) (i32.const 0))))
          (i32.const 7))"
    );
    assert_eq!(result(&text, &with_external(2048)), 7);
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
