//! Warnings of objects that a handler shares.

use lockstep_driver::Level;

use crate::{LEVELS, compile_firmware};

/// Whether `main`'s code gets the warning, at every level.
#[track_caller]
fn is_race(handler: &str, main: &str) -> bool {
    let text = format!(
        "volatile uint16_t wide; volatile uint8_t byte, sink; volatile __xdata uint8_t far;
        volatile struct {{ uint16_t ours, theirs; }} pair; __bit saved;
        volatile __xdata __at(0x100) uint16_t placed;
        static uint16_t get(volatile uint16_t *it) {{ return *it; }}
        void tick(void) __interrupt(1) {{ {handler} }}
        void main(void) {{ wide = 1; IE = 0x82; for (;;) {{ {main} }} }}"
    );
    let warns =
        |level: Level| compile_firmware(level, &text).warnings().iter().any(|it| it.0 == "race");
    let found = LEVELS.map(warns);
    assert_eq!(found, [found[0]; 3], "{main}");
    found[0]
}

#[test]
fn several_bytes_can_be_torn() {
    assert!(is_race("wide++;", "sink = wide > 300;"));
    assert!(is_race("wide++;", "sink = get(&wide) > 300;"));
    assert!(is_race("sink = wide > 300;", "wide = P1;"));
    assert!(is_race("placed++;", "sink = placed > 300;"));
    assert!(!is_race("sink = wide > 300;", "sink = wide > 200;"));
    assert!(!is_race("pair.theirs++;", "pair.ours++;"));
}

#[test]
fn an_update_is_lost_unless_it_is_one_instruction() {
    assert!(is_race("far++;", "far--;"));
    assert!(is_race("byte = 0;", "byte = byte * 3;"));
    assert!(is_race("byte = 0;", "uint8_t old = byte; sink = old; byte = old + 5;"));
    assert!(!is_race("byte++;", "byte--; byte |= 4;"));
    assert!(!is_race("sink = far;", "far++;"));
}

#[test]
fn an_access_with_the_handler_kept_out_is_no_race() {
    for main in [
        "__critical { wide++; }",
        "EA = 0; wide++; EA = 1;",
        "ET0 = 0; wide++; ET0 = 1;",
        "saved = EA; EA = 0; wide++; EA = saved;",
        "uint16_t copy; do copy = wide; while (copy != wide); sink = copy;",
    ] {
        assert!(!is_race("wide++;", main), "{main}");
    }
    assert!(is_race("wide++;", "ES = 0; wide++; ES = 1;"));
    assert!(is_race("wide++;", "if (P1) EA = 0; wide++; EA = 1;"));
}
