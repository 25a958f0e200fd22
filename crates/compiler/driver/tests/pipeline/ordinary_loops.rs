//! Loops without a plain counter, waits, loops in the library and loops in assembly.

use serde_json::Value;

use crate::{Compiled, compile};

/// A port reads 0xff, so `P1` is an input to the analysis and 255 to the run.
const PRELUDE: &str = "#include <8052.h>
#include <stdlib.h>
#include <string.h>
volatile unsigned char sink;
";

fn program(text: &str) -> Compiled {
    compile(&format!("{PRELUDE}{text}"))
}

/// The bound covers the run, and is at most `slack` times as long.
#[track_caller]
fn assert_bounded(slack: f64, text: &str) {
    let compiled = program(text);
    let worst = compiled.worst_case().unwrap_or_else(|| panic!("no bound: {text}"));
    let cycles = compiled.on_chip().cycles;
    assert!(
        worst >= cycles && worst as f64 <= slack * cycles as f64,
        "{worst} for {cycles}: {text}"
    );
}

#[track_caller]
fn assert_unbounded(text: &str) {
    let costs = program(text).costs();
    let mut functions = costs["functions"].as_array().unwrap().iter();
    assert_eq!(
        functions.find(|it| it["name"] == "main").unwrap()["cycles_around_waits"],
        Value::Null,
        "{text}"
    );
}

fn in_main(body: &str) -> String {
    format!("int main(void) {{ {body} return 0; }}")
}

#[test]
fn counters_in_memory_are_followed() {
    assert_bounded(1.0, &in_main("for (volatile unsigned i = 0; i < 1000; i++);"));
    assert_bounded(
        1.2,
        &in_main("static unsigned long left; left = 70000; while (P1 != 7 && left--);"),
    );
    assert_bounded(
        1.2,
        &in_main("static struct { char a; int n; } s; for (s.n = 9000; P1 && --s.n;);"),
    );
    assert_unbounded(&in_main("static volatile unsigned left; left = 5; while (left--);"));
    assert_unbounded(&in_main(
        "static unsigned left; left = 5; while (--*(volatile unsigned *)&left);",
    ));
}

#[test]
fn a_shared_counter_is_followed_unless_a_handler_writes_it() {
    let shared = |body: &str| {
        format!(
            "unsigned char n; void h(void) __interrupt(0) {{ {body} }} {}",
            in_main("for (n = 0; n < 9; n++);")
        )
    };
    assert!(program(&shared("sink = n;")).worst_case_of("main").is_some());
    assert_unbounded(&shared("n = 0;"));
}

#[test]
fn an_index_that_wraps_meets_its_limit() {
    let ring = |step: &str, head: &str| {
        in_main(&format!(
            "unsigned tail = ~P2 & 7, head = {head}; while (tail != head) {{ sink = 0; {step}; }}"
        ))
    };
    assert_bounded(1.1, &ring("tail = (tail + 1) & 1023", "(P1 << 8 | P1) & 1023"));
    assert_bounded(1.3, &ring("if (++tail == 128) tail = 0", "P1 & 127"));
    assert_bounded(1.2, &in_main("for (unsigned char i = ~P2, end = P1; i != end; i++) sink = i;"));
    assert_unbounded(&ring("tail = (tail + 1) & 15", "P1 & 31"));
    assert_unbounded(&ring("tail = (tail + 2) & 15", "P1 & 15"));
    assert_unbounded(&ring("tail = (tail + 1) & 15; head = P1 & 15", "P1 & 15"));
}

#[test]
fn the_indices_of_a_ring_stay_under_its_mask_in_an_endless_loop() {
    let compiled = program(
        "unsigned char head, tail;
        void drain(void) { while (tail != head) { sink = 0; tail = (tail + 1) & 15; } }
        int main(void) { for (;;) { if (P1) head = (head + 1) & 15; if (P2) drain(); } }",
    );
    assert!(compiled.worst_case_of("drain").is_some_and(|it| it < 400));
}

#[test]
fn a_length_goes_down_in_chunks() {
    let send = |least: u8| {
        in_main(&format!(
            "unsigned left = P1 << 8 | P2;
            while (left) {{
                unsigned char most = P3 & 63 | {least}, chunk = left > most ? most : left;
                left -= chunk;
                sink = chunk;
            }}"
        ))
    };
    assert_bounded(4.0, &send(64));
    assert_unbounded(&send(0));
    assert_bounded(30.0, &in_main("unsigned n = P1 << 8 | P2 & 0xf1; while (n % 16) sink = n++;"));
}

#[test]
fn a_string_ends_within_its_object() {
    let fill = "for (char i = 0; i < 15; i++) text[i] = P1 & (i & 1 ? ' ' : '7');";
    let with_text =
        |body: &str| format!("volatile char text[16]; {}", in_main(&format!("{fill} {body}")));
    assert_bounded(1.3, &with_text("sink = strlen((char *)text);"));
    let plain = |body: &str| with_text(body).replace("volatile char text", "char text");
    assert_bounded(
        20.0,
        &plain(r#"for (char *it = strtok(text, " "); it; it = strtok(0, " ")) sink = *it;"#),
    );
    assert_bounded(200.0, &plain("sink = atof(text);"));
    assert_unbounded(&in_main("for (__xdata char *it = (__xdata char *)(P1 << 8); *it; it++);"));
    assert_unbounded(&format!(
        "volatile char all[256]; {}",
        in_main("for (unsigned char i = 0; all[i]; i++);")
    ));
}

#[test]
fn allocations_are_bounded_by_their_number() {
    assert_bounded(1.5, &in_main("sink = malloc(P1) == malloc(P2);"));
}

#[test]
fn what_the_library_lacks_a_bound_for_is_reported_at_the_call() {
    let compiled = program("int main(void) {\nreturn strlen((__xdata char *)(P1 << 8));\n}");
    let [warning] = &compiled.analysis().missing_bounds(&compiled.sources)[..] else {
        panic!("one warning")
    };
    assert_eq!(compiled.sources.describe(warning.span.unwrap()), "test.c:6");
    assert!(warning.message.contains("`strlen`"), "{}", warning.message);
}

#[test]
fn a_wait_is_told_from_a_loop_that_makes_its_own_way() {
    let ended_by = |body: &str| {
        let text = format!(
            "volatile unsigned char tail; char ready(void) {{ return P1 & 1; }} {}",
            in_main(body)
        );
        program(&text).costs()["loops"][0]["ended_by"].as_str().unwrap().to_owned()
    };
    for wait in [
        "while (!RI);",
        "while (!ready()) sink = 0;",
        "char now = 0, before; do { before = now; now = P1; } while (now != before);",
        r#"__asm__("1$: jnb 0x98,1$");"#,
    ] {
        assert_eq!(ended_by(wait), "wait", "{wait}");
    }
    assert_eq!(ended_by("while (tail != sink) tail++;"), "unknown");
    assert_eq!(ended_by("for (long x = P1; x != 1;) x = x & 1 ? 3 * x + 1 : x / 2;"), "unknown");
}

#[test]
fn the_time_around_a_wait_is_no_worst_case() {
    for wait in ["while (!P1);", "PCON |= 1;"] {
        let costs = program(&format!("int main(void) {{\n{wait}\n}}")).costs();
        let main = &costs["functions"][0];
        assert_eq!(
            (&costs["worst_case_cycles"], &main["worst_case_cycles"]),
            (&Value::Null, &Value::Null)
        );
        assert!(main["cycles_around_waits"].is_u64(), "{main}");
        assert_eq!(main["waits"][0]["line"], 6);
    }
}

#[test]
fn a_stated_wait_gives_a_bound() {
    let worst = program(&in_main(r#"_Pragma("wait max 1000") while (!P1);"#)).worst_case().unwrap();
    assert!((1000..1030).contains(&worst), "{worst}");
}

fn naked(parameter: &str, code: &str, argument: &str) -> String {
    let call = in_main(&format!("spin({argument});"));
    format!("void spin({parameter} n) __naked {{ (void)n; __asm\n{code}\nret\n__endasm; }} {call}")
}

#[test]
fn assembly_is_counted_on_its_argument() {
    let byte = "mov r7,dpl\n1$: nop\ndjnz r7,1$";
    assert_bounded(1.0, &naked("char", byte, "10"));
    assert_bounded(1.01, &naked("char", byte, "P1"));
    let word = "mov r6,dpl\nmov r7,dph\n1$: dec r6\ncjne r6,#0xff,2$\ndec r7\n2$: mov a,r6\norl a,r7\njnz 1$";
    assert_bounded(1.0, &naked("int", word, "3000"));
    assert_bounded(1.2, &naked("int", word, "P1 << 8 | P2"));
    let nested = "mov r7,dpl\n1$: push ar7\nmov r7,#9\nlcall 3$\npop ar7\ndjnz r7,1$\nret\n3$: mov a,r7\n4$: dec a\njnz 4$";
    assert_bounded(1.01, &naked("char", nested, "P1"));
}

#[test]
fn assembly_that_may_change_its_counter_has_no_bound() {
    for change in ["mov r7,0x90", "inc 7", "setb 0xd3", "mov r0,#0x30\nmov @r0,a\nmov r7,0x30"] {
        let text = naked("char", &format!("mov r7,dpl\n1$: {change}\ndjnz r7,1$"), "10");
        assert_eq!(program(&text).worst_case(), None, "{change}");
    }
}

#[test]
fn assembly_may_state_a_bound() {
    let scan = |comment: &str| {
        naked(
            "char",
            &format!(
                "mov r0,dpl\n1$: inc r0\nmov a,@r0\nanl a,0x90\ncjne a,#77,2$\nret\n2$: sjmp 1$ {comment}"
            ),
            "10",
        )
    };
    assert_unbounded(&scan("; until it is found"));
    let worst = program(&scan("; loopbound max 100")).worst_case().unwrap();
    assert!((700..800).contains(&worst), "{worst}");
}

#[test]
fn a_formula_covers_the_worst_case() {
    let compiled = program(&in_main("memset((__xdata char *)0x8000, 0, P1 << 8 | P2);"));
    let costs = lockstep_driver::report::costs_json(
        &compiled.analysis(),
        &compiled.sources,
        Default::default(),
    );
    let costs: Value = serde_json::from_str(&costs).unwrap();
    let memset =
        costs["functions"].as_array().unwrap().iter().find(|it| it["name"] == "memset").unwrap();
    let formula = memset["formula"].as_str().unwrap();
    let numbers =
        formula.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse::<u64>().ok());
    let [base, slope, _, last, ..] = Vec::from_iter(numbers)[..] else { panic!("{formula}") };
    assert!(
        last == 0xffff && base + slope * last >= memset["worst_case_cycles"].as_u64().unwrap(),
        "{formula}"
    );
}
