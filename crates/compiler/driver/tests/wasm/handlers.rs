//! A module's handlers, and what they share with other code.

use crate::{REGISTERS, large_chip, refusal, result, with_external};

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

/// The handler runs every 97 cycles, so that it meets each instruction of `main`'s loop.
fn shared(handler: &str, main: &str) -> String {
    format!(
        "{REGISTERS} (memory 17) (global $__stack_pointer (mut i32) (i32.const 1048576))
        (global (export \"__data_end\") i32 (i32.const 1048584))
        (func (export \"interrupt_1\") {handler})
        (func (export \"main\") (result i32) (local $n i32) (local $other i32)
          (call $write (i32.const 0x8c) (i32.const 159)) {START_TIMER} {main})"
    )
}

fn add(address: u32, step: i32) -> String {
    let old = format!("(i32.load16_u (i32.const {address}))");
    format!("(i32.store16 (i32.const {address}) (i32.add {old} (i32.const {step})))")
}

const FIRST: u32 = 1_048_576;
const SECOND: u32 = FIRST + 4;
const AGAIN: &str =
    "(br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 1000)))";

#[test]
fn an_update_that_a_handler_shares_is_not_lost() {
    let text = shared(
        &(add(FIRST, 1) + &add(SECOND, 1)),
        &format!(
            "(loop {} {AGAIN}) (call $set (i32.const 0xaf) (i32.const 0))
            (i32.sub (i32.load16_u (i32.const {FIRST})) (i32.load16_u (i32.const {SECOND})))",
            add(FIRST, 3)
        ),
    );
    assert_eq!(result(&text, &with_external(0)), 3000);
}

#[test]
fn a_word_that_a_handler_writes_is_not_torn() {
    let flip = format!(
        "(i32.store (i32.const {FIRST}) (i32.xor (i32.load (i32.const {FIRST})) (i32.const -1)))"
    );
    let main = format!(
        "(loop (if (i32.gt_u (i32.add (i32.load (i32.const {FIRST})) (i32.const 1)) (i32.const 1))
           (then (return (i32.const 1)))) {AGAIN}) (i32.const 0)"
    );
    assert_eq!(result(&shared(&flip, &main), &with_external(0)), 0);
}

#[test]
fn a_wait_whose_load_is_hoisted_still_ends() {
    let main = format!(
        "(local.set $n (i32.load16_u (i32.const {FIRST})))
        (loop (br_if 0 (i32.lt_u (local.get $n) (i32.const 5)))) (local.get $n)"
    );
    assert_eq!(result(&shared(&add(FIRST, 1), &main), &with_external(0)), 5);
}

#[test]
fn a_name_that_nearly_spells_a_handler_is_refused() {
    for name in ["interrupt1", "Interrupt_1", "interrupt_01", "interrupt_32", "interupt_1"] {
        let text = format!(
            "(func (export \"{name}\")) (func (export \"main\") (result i32) (i32.const 0))"
        );
        let message = refusal(&text, &large_chip());
        assert!(message.contains(&format!("`{name}`")), "{message}");
    }
}

#[test]
fn an_update_stays_whole_around_what_only_computes() {
    let port = "(call $read (i32.const 0x90))";
    for step in [
        "(call $three (local.get $other))",
        "(i32.sub (i32.popcnt (local.get $other)) (i32.const 5))",
        "(i32.div_u (i32.const 765) (local.get $other))",
    ] {
        let main = format!(
            "(loop (local.set $other {port})
              (i32.store16 (i32.const {FIRST}) (i32.add (i32.load16_u (i32.const {FIRST})) {step})) {AGAIN})
            (call $set (i32.const 0xaf) (i32.const 0))
            (i32.sub (i32.load16_u (i32.const {FIRST})) (i32.load16_u (i32.const {SECOND})))"
        );
        let text = shared(&(add(FIRST, 1) + &add(SECOND, 1)), &main)
            + "(func $three (param i32) (result i32) (i32.shr_u (local.get 0) (i32.const 6)))";
        assert_eq!(result(&text, &with_external(0)), 3000, "{step}");
    }
}

#[test]
fn a_wait_with_a_limit_sees_its_flag() {
    let main = format!(
        "(block $done (local.set $other (i32.load8_u (i32.const {FIRST})))
          (loop (br_if $done (local.get $other)) {AGAIN}))
        (i32.lt_u (local.get $n) (i32.const 1000))"
    );
    assert_eq!(result(&shared(&add(FIRST, 1), &main), &with_external(0)), 1);
}

#[test]
fn handlers_run_where_memory_stays_one_array() {
    let main = format!(
        "(drop (memory.grow (i32.const 0)))
        (loop (br_if 0 (i32.lt_u (i32.load16_u (i32.const {FIRST})) (i32.const 3)))) (i32.const 1)"
    );
    assert_eq!(result(&shared(&add(FIRST, 1), &main), &with_external(1024)), 1);
}

#[test]
fn an_idle_loop_is_no_panic_whatever_its_name() {
    let text = "(import \"env\" \"exit\" (func $exit (param i32)))".to_owned()
        + &shared("(call $exit (i32.const 5))", "(call $wait_for_overflow) (i32.const 0)")
        + "(func $wait_for_overflow (loop (br 0)))";
    assert_eq!(result(&text, &with_external(0)), 5);
}
