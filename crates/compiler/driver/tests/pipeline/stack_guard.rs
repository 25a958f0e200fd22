//! Recursion that is not shown to fit stops at the end of its software stack.

use lockstep_driver::report::map;
use lockstep_driver::{DEFAULT_MAX_CYCLES, Level, Options, Sizes, Stage, Target};

use crate::{Compiled, LARGE, LEVELS, compile_for};

const INTERNAL: Sizes = Sizes { external: 0, ..LARGE };
const EXTERNAL: Sizes = Sizes { external: 2000, ..LARGE };

/// No bound follows from a `long` that is read from outside.
const DOWN: &str = "
    volatile long depth = DEPTH;
    volatile int deepest;
    int down(long n) { deepest++; return n ? 3 - down(n - 1) : 0; }";

fn compile(sizes: Sizes, level: Level, depth: u32, rest: &str) -> Compiled {
    let text = format!("#include <8052.h>\n#define DEPTH {depth}\n{DOWN}\n{rest}");
    let options =
        Options { level, target: Target { sizes, ..Target::default() }, ..Options::default() };
    compile_for(&options, "test.c", &text).unwrap_or_else(|it| panic!("{it}"))
}

fn is_guarded(compiled: &Compiled) -> bool {
    map(&compiled.build).contains("__stack_room")
}

/// The result on which all stages and the chip alone agree.
#[track_caller]
fn result(compiled: &Compiled) -> i16 {
    let (result, _) = compiled.checked_result();
    assert_eq!(compiled.on_chip().registers.dptr, result.cast_unsigned());
    result
}

const MAIN: &str = "int main(void) { return down(depth); }";

#[test]
fn an_overflow_ends_as_abort_does_at_every_stage() {
    for (sizes, level) in
        [INTERNAL, EXTERNAL].into_iter().flat_map(|it| LEVELS.map(|level| (it, level)))
    {
        assert_eq!(result(&compile(sizes, level, 9, MAIN)), 3);
        let deep = compile(sizes, level, 100_000, MAIN);
        assert_eq!(result(&deep), 134);
        let cycles = deep.on_chip().cycles;
        for stage in Stage::ALL {
            let (outcome, _) = deep.run(stage);
            assert_eq!(
                (outcome.result(DEFAULT_MAX_CYCLES), outcome.cycles),
                (Ok(134), cycles),
                "{stage}"
            );
            assert!(outcome.warnings().any(|it| it.code == "stack-overflow"), "{stage}");
        }
    }
}

#[test]
fn the_last_frame_that_fits_is_taken() {
    let probe = compile(INTERNAL, Level::None, 9, MAIN);
    let costs = probe.costs();
    let down =
        costs["functions"].as_array().unwrap().iter().find(|it| it["name"] == "down").unwrap();
    let map = map(&probe.build);
    let line = map.lines().find(|line| line.contains("software stack")).unwrap();
    let mut words = line.split_whitespace().skip_while(|it| !it.starts_with("0x"));
    let room: u32 = words.nth(1).unwrap().parse().unwrap();
    let calls = room / down["frame_bytes"].as_u64().unwrap() as u32;
    assert_ne!(result(&compile(INTERNAL, Level::None, calls - 1, MAIN)), 134);
    assert_eq!(result(&compile(INTERNAL, Level::None, calls, MAIN)), 134);
}

#[test]
fn recursion_that_fits_has_no_test() {
    let bounded = compile(INTERNAL, Level::Speed, 0, "int main(void) { return down(depth & 7); }");
    assert!(!is_guarded(&bounded));
    assert!(is_guarded(&compile(INTERNAL, Level::Speed, 0, MAIN)));
}

#[test]
fn a_call_through_a_pointer_is_tested() {
    let rest = "int ping(long n); int last(long n) { return n; }
        int (*const next[])(long) = {last, ping};
        int ping(long n) { volatile char row[9]; row[n & 7] = 1; return next[n != 0](n - 1) + row[n & 7]; }
        int main(void) { return ping(depth); }";
    for sizes in [INTERNAL, EXTERNAL] {
        assert_eq!(result(&compile(sizes, Level::Speed, 5, rest)), 5);
        assert_eq!(result(&compile(sizes, Level::Speed, 5000, rest)), 134);
    }
}

#[test]
fn a_handler_has_a_test_of_its_own_and_stops_interrupts() {
    let rest = "volatile int seen = -1;
        void tick(void) __interrupt(1) { seen = down(depth); }
        int main(void) { IE = 0x82; TF0 = 1; while (seen < 0) {} IE = 0; return seen + down(depth & 3); }";
    for (sizes, level) in
        [INTERNAL, EXTERNAL].into_iter().flat_map(|it| LEVELS.map(|level| (it, level)))
    {
        assert_eq!(result(&compile(sizes, level, 5, rest)), 6);
        assert_eq!(result(&compile(sizes, level, 5000, rest)), 134);
    }
    // The timer would interrupt the halt for ever.
    let ticking = "void tick(void) __interrupt(1) { P1++; }
        int main(void) { TMOD = 2; TR0 = 1; IE = 0x82; return down(depth); }";
    let stopped = compile(INTERNAL, Level::Speed, 5000, ticking).on_chip();
    assert_eq!(stopped.registers.dptr, 134);
    assert!(stopped.cycles < 100_000);
}

#[test]
fn a_handler_that_shares_code_starts_with_an_empty_stack() {
    let steps = String::from_iter((1..12).map(|it| format!("if (P1 == {it}) P2 = n + {it};")));
    let rest = format!(
        "volatile int seen = -1; volatile char is_first = 1;
         int walk(long n) {{ {steps} if (!n && is_first) {{ is_first = 0; TF0 = 1; while (seen < 0) {{}} }}
             return n ? 3 - walk(n - 1) : 0; }}
         void tick(void) __interrupt(1) {{ seen = walk(depth); }}
         int main(void) {{ IE = 0x82; int sum = walk(depth) + walk(depth); IE = 0; return sum + seen; }}"
    );
    // Each thread has 1,000 bytes, and takes more than half of them.
    let shared = compile(EXTERNAL, Level::Size, 301, &rest);
    assert!(map(&shared.build).contains("handlers share the functions of main"));
    assert_eq!(result(&shared), 9);
    assert_eq!(result(&compile(EXTERNAL, Level::Size, 700, &rest)), 134);
}

#[test]
fn a_task_has_a_test_of_its_own() {
    let rest = r#"volatile int seen = -1;
        void work(void) { seen = down(depth); }
        void vectors(void) __naked { __asm
            .area VECTORS (ABS)
            .org 0xb
            lcall _work
            reti
            .area CSEG (CODE)
        __endasm; }
        int main(void) { IE = 0x82; TF0 = 1; __asm__("nop\n nop"); IE = 0; return seen; }"#;
    for sizes in [INTERNAL, EXTERNAL] {
        let on_chip = |depth| compile(sizes, Level::Speed, depth, rest).on_chip().registers.dptr;
        assert_eq!([on_chip(5), on_chip(5000)], [3, 134]);
    }
}

#[test]
fn the_text_of_a_stage_keeps_the_tests() {
    let text = format!("#define DEPTH 5000\n{DOWN}\n{MAIN}");
    Compiled::assert_round_trips(&[("a.c", &text)], &[]);
}
