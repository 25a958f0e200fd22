//! Linear memory, as objects and as one array.

use lockstep_driver::report::summary;

use crate::{REGISTERS, compile, large_chip, refusal, result, with_external};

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
        text.contains("linear memory  2048 bytes of that RAM; an access beyond them traps"),
        "{text}"
    );
    assert_eq!(
        [2046, 2047, 0x10010].map(|address| result(&module(address), &small)),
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

/// Laid out as rustc does, with a stack of 1 MiB below 64 bytes of statics. `$one` gives 1, but not as a constant.
fn linked(fields: &str) -> String {
    format!(
        "{REGISTERS} (memory 17) (global $__stack_pointer (mut i32) (i32.const 1048576))
        (global (export \"__data_end\") i32 (i32.const 1048640))
        (data $.rodata (i32.const 1048576) \"\\0a\\14\\1e\\28\")
        (func $one (result i32) (call $test (i32.const 0x90))) {fields}"
    )
}

const ENTER: &str = "(local $frame i32) (global.set $__stack_pointer
    (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 16))))";
const LEAVE: &str = "(global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 16)))";

#[test]
fn statics_and_frames_become_objects() {
    let text = linked(&format!(
        "(func $fill (param $to i32)
          (i32.store8 (i32.add (local.get $to) (call $one)) (i32.load8_u offset=1048577 (call $one))))
        (func (export \"main\") (result i32) {ENTER}
          (i32.store16 (local.get $frame) (i32.const 7))
          (call $fill (local.get $frame)) (call $fill (i32.const 1048600))
          (i32.add (i32.load16_u (local.get $frame)) (i32.load8_u (i32.const 1048601))) {LEAVE})"
    ));
    for options in [with_external(0), large_chip()] {
        assert_eq!(result(&text, &options), 30 * 256 + 7 + 30);
        let text = summary(&compile(&text, &options).unwrap().0);
        assert!(!text.contains("linear memory") && text.contains("external RAM      0"), "{text}");
    }
}

fn recursion(depth: u32) -> String {
    linked(&format!(
        "(func $sum (param $n i32) (result i32) {ENTER}
          (i32.store (local.get $frame) (local.get $n))
          (if (result i32) (local.get $n)
            (then (i32.add (call $sum (i32.sub (local.get $n) (call $one))) (i32.load (local.get $frame))))
            (else (i32.load8_u (i32.const 1048576))))
          {LEAVE})
        (func (export \"main\") (result i32) (call $sum (i32.const {depth})))"
    ))
}

#[test]
fn a_stack_that_stays_in_linear_memory_takes_the_free_ram_and_then_traps() {
    let options = with_external(1024);
    assert_eq!([20, 70].map(|depth| result(&recursion(depth), &options)), [220, 134]);
    let text = summary(&compile(&recursion(20), &options).unwrap().0);
    assert!(text.contains("a recursive function has a frame"), "{text}");
}

#[test]
fn statics_that_start_as_zero_count_towards_the_size() {
    let text = recursion(2).replace("1048640", "1058576");
    let message = refusal(&text, &with_external(1024));
    assert!(message.contains("needs 10064 bytes of linear memory"), "{message}");
}

#[test]
fn a_frame_may_be_made_from_a_copy_of_an_unnamed_stack_pointer() {
    let text = format!(
        "{REGISTERS} (memory 17) (global (mut i32) (i32.const 1048576))
        (func (export \"main\") (result i32) (local $frame i32)
          (local.set $frame (global.get 0))
          (local.set $frame (i32.sub (local.get $frame) (i32.const 16)))
          (i32.store16 (local.get $frame) (i32.const 0x0904))
          (i32.load8_u (i32.add (local.get $frame) (call $test (i32.const 0x90)))))"
    );
    assert_eq!(result(&text, &with_external(0)), 9);
}

#[test]
fn a_pointer_that_hardware_is_given_is_an_address_in_external_ram() {
    let text = format!(
        "(import \"env\" \"xdata_read\" (func $peek (param i32) (result i32))) {}",
        linked(
            "(func (export \"main\") (result i32)
              (i32.store8 (i32.const 1048600) (i32.const 77))
              (call $write (i32.const 0x8a) (i32.const 1048600))
              (call $write (i32.const 0x8c) (i32.shr_u (i32.const 1048600) (i32.const 8)))
              (call $peek (i32.or (call $read (i32.const 0x8a))
                (i32.shl (call $read (i32.const 0x8c)) (i32.const 8)))))"
        )
    );
    assert_eq!(result(&text, &with_external(1024)), 77);
}

fn main_of(body: &str) -> String {
    linked(&format!("(func (export \"main\") (result i32) {body})"))
}

#[test]
fn a_byte_that_may_be_stored_into_a_word_is_seen_in_it() {
    let word =
        "(i32.store16 (i32.const 1048600) (select (i32.const 0xffff) (i32.const 0) (call $one)))";
    for byte in [
        "(i32.store8 offset=1048600 (call $one) (i32.const 0))",
        "(if (call $one) (then (i32.store8 (i32.const 1048601) (i32.const 0))))",
    ] {
        let text = main_of(&format!("{word} {byte} (i32.load16_u (i32.const 1048600))"));
        assert_eq!(result(&text, &with_external(0)), 0xff);
    }
}

#[test]
fn a_load_may_go_on_past_the_end_of_a_segment() {
    let text = main_of("(i32.load16_u offset=1048576 (i32.shl (call $one) (i32.const 1)))");
    for name in ["$.rodata", ""] {
        let trimmed = text.replace("\\28", "").replace("$.rodata", name);
        assert_eq!(result(&trimmed, &with_external(0)), 30);
    }
}

#[test]
fn an_access_outside_memory_traps_in_one_arm_too() {
    let text = main_of(
        "(if (call $one) (then (i32.store (i32.const 0x7000000) (i32.const 1)))) (i32.const 7)",
    );
    assert_eq!(result(&text, &with_external(0)), 134);
}

#[test]
fn frames_that_are_active_at_once_lie_apart() {
    let text = linked(&format!(
        "(func $owns (param $at i32) (result i32) {ENTER}
          (i32.lt_u (i32.sub (local.get $at) (local.get $frame)) (i32.const 16)) {LEAVE})
        (func (export \"main\") (result i32) {ENTER} (call $owns (local.get $frame)) {LEAVE})"
    ));
    assert_eq!(result(&text, &with_external(0)), 0);
}

#[test]
fn an_array_of_variable_length_in_a_leaf_is_kept_and_tested() {
    let module = |bytes: u32| {
        main_of(&format!(
            "(local $frame i32) (local $array i32)
            (local.set $frame (i32.sub (global.get $__stack_pointer) (i32.const 16)))
            (local.set $array (i32.sub (local.get $frame) (i32.mul (call $one) (i32.const {bytes}))))
            (i32.store8 (local.get $array) (i32.const 5)) (i32.load8_u (local.get $array))"
        ))
    };
    assert_eq!([32, 1008].map(|it| result(&module(it), &with_external(1024))), [5, 134]);
}

#[test]
fn zeroed_statics_below_the_stack_are_not_taken_for_a_device() {
    let text = format!(
        "{REGISTERS} (memory 2) (global $__stack_pointer (mut i32) (i32.const 66576))
        (func (export \"main\") (result i32)
          (i32.store (i32.const 1024) (i32.add (i32.load (i32.const 1024)) (call $read (i32.const 0x90))))
          (i32.load (i32.const 1024)))"
    );
    assert_eq!(result(&text, &with_external(0)), 0xff);
}

#[test]
fn a_heap_is_known_by_an_address_near_its_base() {
    let text = main_of(
        "(i32.store8 offset=1048644 (call $one) (i32.const 42)) (i32.load8_u offset=1048644 (call $one))",
    ) + "(global (export \"__heap_base\") i32 (i32.const 1048640))";
    assert_eq!(result(&text, &with_external(1024)), 42);
}
