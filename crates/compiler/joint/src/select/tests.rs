use lockstep_diagnostics::{SourceMap, Span};
use lockstep_mid::text::{items, parse};
use lockstep_source::shape::Level;

use crate::testing::{assert_code, code};

#[track_caller]
fn check(before: &str, after: &str) {
    let file = SourceMap::default().add("test.mid", before);
    let start = Span { file, start: 0, end: 0 };
    let (program, declared) =
        parse::program(items(file, before).unwrap(), 0..0x100, start).unwrap();
    let context = &declared.context(Level::Speed);
    assert_code(&code(&super::select(&program, context).0, context), after);
}

#[test]
fn a_word_is_subtracted_through_the_carry() {
    let before = "
        object @n data size 2
        function @start() entry
            cost L0
            v0:2 = data[@n]
            v1:2 = xdata[0x100]
            v2:2 = v0 - v1
            halt v2";
    let after = "
        function @start() entry
          b0:
            cost L0
            %0 = data[@n]
            %1 = data[@n+1]
            %2 = xdata[256]
            %3 = xdata[257]
            C = 0
            %4 = subb %0, %2
            %5 = subb %1, %3
            halt %4, %5";
    check(before, after);
}

#[test]
fn only_the_demanded_byte_is_computed_and_a_whole_shift_is_free() {
    let before = "
        object @n data size 2
        function @start() entry
            cost L0
            v0:2 = data[@n]
            v1:2 = v0 ^ 0x1234
            v2:2 = v1 >> 8
            halt v2";
    let after = "
        function @start() entry
          b0:
            cost L0
            %0 = data[@n+1]
            %1 = xor %0, 18
            halt %1, 0";
    check(before, after);
}
