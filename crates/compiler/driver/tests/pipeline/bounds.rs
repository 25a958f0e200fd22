//! Bounds on time, beside the cycles of real runs.

use std::collections::BTreeMap;

use lockstep_driver::report::{self, costs_json};
use lockstep_driver::{Analysis, Event, RunOptions, Stage, Wanted, run, with_large_stack};
use serde_json::Value;

use crate::{Compiled, compile};

/// The least and the most cycles.
type Range = (u64, Option<u64>);

impl Compiled {
    pub fn analysis(&self) -> Analysis<'_> {
        Analysis::new(
            &self.build,
            Wanted { worst_paths: true, formulas: true, ..Wanted::default() },
        )
    }

    pub fn costs(&self) -> Value {
        let costs = || {
            costs_json(
                &Analysis::new(&self.build, Wanted::default()),
                &self.sources,
                Default::default(),
            )
        };
        serde_json::from_str(&with_large_stack(costs).unwrap()).unwrap()
    }

    pub fn bounds(&self) -> BTreeMap<String, Range> {
        let costs = self.costs();
        let range = |it: &Value| {
            (it["best_case_cycles"].as_u64().unwrap_or(u64::MAX), it["worst_case_cycles"].as_u64())
        };
        let functions = costs["functions"].as_array().unwrap().iter();
        functions.map(|it| (it["name"].as_str().unwrap().to_owned(), range(it))).collect()
    }

    /// The quickest and the slowest call of each function that returns within `max_cycles`.
    pub fn measured(&self, max_cycles: u64) -> BTreeMap<String, (u64, u64)> {
        let (mut active, mut by_id) = (Vec::new(), BTreeMap::new());
        let observer = &mut |event, now: u64| {
            match event {
                Event::Enter(function) => active.push((function, now)),
                Event::Leave => {
                    let (function, start) = active.pop().unwrap();
                    let (least, most) = by_id.entry(function).or_insert((u64::MAX, 0));
                    *least = (now - start).min(*least);
                    *most = (now - start).max(*most);
                }
                _ => {}
            }
            true
        };
        let input = &mut std::iter::empty();
        let outcome =
            run(&self.build, RunOptions { stage: Stage::Source, max_cycles, input, observer });
        assert!(
            outcome.result(max_cycles).err().is_none_or(|it| it.code == "cycle-limit"),
            "{:?}",
            outcome.ending
        );
        let mut by_name = BTreeMap::new();
        for (function, (least, most)) in by_id {
            let call = report::describe(&self.build, &self.sources, Event::Enter(function));
            let known = by_name.entry(call["call ".len()..].to_owned()).or_insert((least, most));
            *known = (least.min(known.0), most.max(known.1));
        }
        by_name
    }
}

#[track_caller]
fn assert_exact(text: &str) {
    let compiled = compile(text);
    let costs = compiled.costs();
    let cycles = compiled.run(Stage::Machine).0.cycles;
    assert_eq!(
        (&costs["best_case_cycles"], &costs["worst_case_cycles"]),
        (&cycles.into(), &cycles.into())
    );
}

#[test]
fn one_possible_path_is_bounded_exactly() {
    for body in [
        "for (int i = 0; i < 40; i++) for (int j = 0; j < i; j++) port = j;",
        "for (char *p = text; p != text + sizeof text; p++) port = *p;",
        "for (unsigned long bit = 1; bit; bit <<= 1) port++;",
        "send(3); send(200); send(0);",
        "void (*volatile_free[2])(unsigned char) = {send, skip}; for (int i = 0; i < 5; i++) volatile_free[i & 1](i);",
        "port = fib(11);",
        r#"printf("%s %5d %lx\n", text, -17, 0xbeef123L);"#,
        "int i = 0; again: port = i; if (++i < 300) goto again;",
        "for (long i = 0; i < 70000; i++) port = 1;",
        "if (sizeof text) exit(3);",
    ] {
        assert_exact(&format!(
            r#"#include <stdio.h>
            #include <stdlib.h>
            volatile char port; char text[] = "lockstep";
            void send(unsigned char n) {{ while (n--) port = n; }}
            void skip(unsigned char n) {{ port = n; }}
            int fib(int n) {{ return n < 2 ? n : fib(n - 1) + fib(n - 2); }}
            int main(void) {{ {body} }}"#
        ));
    }
}

/// The first loop uses up the work that the analysis spends on following rounds one by one.
#[test]
fn a_counter_bounds_a_loop_that_is_too_long_to_follow() {
    for head in [
        "unsigned i = 100; i != 1024; i++",
        "unsigned char i = 200; i-- > 3;",
        "char *i = text; i != text + 900; i += 3",
    ] {
        let compiled = compile(&format!(
            "volatile char port; char text[900];
    int main(void) {{ for (long n = 0; n < 1200000; n++) port = 1; for ({head}) port = 2; }}"
        ));
        let worst = compiled.costs()["worst_case_cycles"].as_u64().expect(head);
        let cycles = compiled.run(Stage::Source).0.cycles;
        assert!((cycles..cycles + 100).contains(&worst), "{head}: {worst} for {cycles}");
    }
}

#[test]
fn a_volatile_read_is_unknown() {
    let compiled = compile(
        "volatile unsigned char n = 2, port; int main(void) { for (int i = n; i; i--) port++; }",
    );
    let worst = compiled.costs()["worst_case_cycles"].as_u64().unwrap();
    let slowest = compile(
        "volatile unsigned char n = 255, port; int main(void) { for (int i = n; i; i--) port++; }",
    );
    assert_eq!(worst, slowest.run(Stage::Source).0.cycles);
}

/// The type of the argument, and the body of `long f(TYPE x)`.
const SMALL_INPUTS: [(&str, &str); 12] = [
    ("uint16_t", "uint8_t ones = 0; for (; x; x &= x - 1) ones++; return ones;"),
    ("uint16_t", "uint8_t bits = 0; while (x) { x >>= 1; bits++; } return bits;"),
    ("uint16_t", "uint8_t a = x, b = x >> 8; while (b) { uint8_t r = a % b; a = b; b = r; } return a;"),
    ("uint8_t", "for (uint8_t i = 0; i < 8; i++) x = x & 0x80 ? x << 1 ^ 0x31 : x << 1; return x;"),
    (
        "uint16_t",
        "uint16_t root = 0, bit = 1 << 14; while (bit > x) bit >>= 2;
        for (; bit; bit >>= 2) if (x >= root + bit) { x -= root + bit; root = (root >> 1) + bit; } else root >>= 1;
        return root;",
    ),
    (
        "uint8_t",
        "static const uint8_t keys[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 200};
        int8_t low = 0, high = sizeof keys - 1;
        while (low <= high) { int8_t mid = (low + high) / 2; if (keys[mid] == x) return mid;
            if (keys[mid] < x) low = mid + 1; else high = mid - 1; }
        return -1;",
    ),
    ("uint8_t", "uint8_t tens = 0, hundreds = 0; while (x >= 100) { x -= 100; hundreds++; }
        while (x >= 10) { x -= 10; tens++; } return hundreds << 8 | tens << 4 | x;"),
    ("int16_t", "if (x < -400) return 0; if (x > 1250) return 255; if (x < 0) return (x + 400) / 8; return 50 + x / 7;"),
    ("uint8_t", "if (x < 2) return 0; for (uint8_t d = 2; d * d <= x; d++) if (x % d == 0) return 0; return 1;"),
    (
        "uint8_t",
        "switch (x) { case '0': case '1': case '2': case '3': return x - '0'; case 'a': case 'b': return x * 3;
        case ' ': case '\\t': return -1; case 0x7f: return (long)x * x; default: return x > 0x80 ? -2 : -3; }",
    ),
    (
        "uint16_t",
        "uint8_t a = x, b = x >> 8; uint16_t sum = 0, step = a;
        for (; b; b >>= 1, step <<= 1) if (b & 1) sum += step;
        return sum;",
    ),
    ("uint8_t", "static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
        uint8_t month = 0; while (x >= days[month]) x -= days[month++]; return month << 8 | x;"),
];

#[test]
fn small_inputs_are_bounded_closely() {
    let mut product = 1.0;
    for (ty, body) in SMALL_INPUTS {
        let compiled = compile(&format!(
            "#include <stdint.h>
            long f({ty} x) {{ {body} }}
            volatile {ty} input; volatile long output; long (*volatile call)({ty}) = f;
            int main(void) {{ do output = call(input); while (++input); }}"
        ));
        let (best, worst) = compiled.bounds()["f"];
        let (least, most) = compiled.measured(u64::MAX)["f"];
        let worst = worst.unwrap_or_else(|| panic!("no bound for {body}"));
        println!("{worst} for {most}: {body:.50}");
        assert!(
            best <= least && most <= worst,
            "{body}: {least}..{most} is outside {best}..{worst}"
        );
        product *= worst as f64 / most as f64;
    }
    assert!(product.powf(1.0 / SMALL_INPUTS.len() as f64) <= 1.05, "{product}");
}

#[test]
fn a_formula_gives_the_time_of_each_length() {
    let program = |call: &str| {
        compile(&format!(
            "volatile unsigned char port, size;
            _Pragma(\"budget max 9999\") void send(unsigned char len) {{ while (len--) port = len; }}
            int main(void) {{ {call} }}"
        ))
    };
    let compiled = program("size = 77; send(size);");
    let text = report::bounds(&compiled.analysis(), &compiled.sources);
    let formula =
        text.split("send: ").nth(1).unwrap().split("*len, for len from 0 to 255").next().unwrap();
    let (base, slope) = formula.split_once(" + ").unwrap();
    let predicted = base.parse::<u64>().unwrap() + 77 * slope.parse::<u64>().unwrap();
    assert_eq!(predicted, compiled.measured(u64::MAX)["send"].1);
}

const WAITS: &str = "volatile char busy = 9;
    int main(void) {
        PRAGMA while (busy) busy--;
    }";

#[test]
fn a_loop_without_a_bound_is_named_and_a_pragma_gives_one() {
    let open = compile(&WAITS.replace("PRAGMA", ""));
    let [warning] = &open.analysis().missing_bounds(&open.sources)[..] else {
        panic!("one warning")
    };
    assert_eq!(open.sources.describe(warning.span.unwrap()), "test.c:3");
    assert!(
        warning.notes[0].message.contains("loopbound")
            && open.costs()["worst_case_cycles"].is_null()
    );

    let bounded = compile(&WAITS.replace("PRAGMA", r#"_Pragma("loopbound min 0 max 9")"#));
    let (outcome, _) = bounded.run(Stage::Source);
    assert_eq!(
        (bounded.costs()["worst_case_cycles"].as_u64(), outcome.exceeded.len()),
        (Some(outcome.cycles), 0)
    );
}

#[test]
fn a_run_warns_of_a_pragma_that_it_exceeds() {
    let too_few = WAITS.replace("PRAGMA", r#"_Pragma("loopbound min 0 max 8")"#);
    let on_hardware = format!("__sfr __at(0x90) P1;\n{}", too_few.replace("busy--", "P1 = busy--"));
    let too_deep = r#"volatile int n = 4, seen;
        _Pragma("recursionbound max 4") void down(int n) { if (n) down(n - 1); seen++; }
        int main(void) { down(n); }"#;
    for text in [&too_few, &on_hardware, too_deep] {
        let compiled = compile(text);
        assert_eq!(compiled.run(Stage::Source).0.exceeded.len(), 1, "{text}");
        assert!(compiled.check().unwrap().iter().any(|it| it.code == "pragma-exceeded"), "{text}");
    }
    let enough = compile(&too_deep.replace("max 4", "max 5"));
    assert_eq!(enough.costs()["worst_case_cycles"], enough.run(Stage::Source).0.cycles);
}

#[test]
fn assembly_is_bounded_by_its_dearest_way() {
    let text = "__sbit __at(0x90) PIN; int main(void) { __asm
        jnb _PIN, 1$
        mov r7, #20
    2$: djnz r7, 2$
    1$: nop
        __endasm; return 0; }";
    let compiled = compile(text);
    let costs = compiled.costs();
    let cycles = compiled.run(Stage::Machine).0.cycles;
    assert_eq!(
        (&costs["best_case_cycles"], &costs["worst_case_cycles"]),
        (&(cycles - 41).into(), &cycles.into())
    );
    assert!(
        compile(&text.replace("jnb _PIN, 1$", "3$: jnb _PIN, 3$")).costs()["worst_case_cycles"]
            .is_null()
    );
}

#[test]
fn the_stretch_with_interrupts_off_covers_its_calls() {
    let off = |rounds: u32| {
        let text = format!(
            "#include <8051.h>
            void pulse(void) {{ for (unsigned char i = 0; i < {rounds}; i++) P1 = i; }}
            int main(void) {{ EA = 1; pulse(); __critical {{ pulse(); }} EA = 0; P2 = 1; EA = 1; }}"
        );
        let compiled = compile(&text);
        (
            compiled.costs()["interrupts_off_cycles"].as_u64().unwrap(),
            compiled.bounds()["pulse"].1.unwrap(),
        )
    };
    let ((short, short_call), (long, long_call)) = (off(10), off(100));
    assert_eq!(long - short, long_call - short_call);
    assert!((short_call..short_call + 20).contains(&short), "{short} for {short_call}");
}

#[test]
fn a_stretch_lasts_until_interrupts_are_sure_to_be_on() {
    let off = |code: &str| {
        let text = format!(
            "#include <8051.h>
            volatile unsigned char in;
            void work(void) {{ for (unsigned char i = 0; i < 200; i++) P1 = 1; }}
            int main(void) {{ unsigned char saved; {code} EA = 1; }}"
        );
        compile(&text).costs()["interrupts_off_cycles"].as_u64().unwrap()
    };
    for code in [
        "IE |= 0x82; IE &= ~0x80; work();",
        "EA = 1; EA = 0; saved = IE; IE = saved; work();",
        "EA = 1; EA = 0; IE ^= 2; work();",
        "EA = 1; EA = in; work();",
        "EA = 1; IE &= in; work();",
        "EA = 1; __critical { __critical { P1 = 0; } work(); }",
        "EA = 1; EA = 0; work(); return 0;",
    ] {
        assert!(off(code) >= 800, "{code}");
    }
    for code in [
        "__critical { P1 = 0; } work();",
        "EA = 1; saved = IE; IE = 0; IE = saved; work();",
        "IE = 0x80; IE |= 2; work();",
    ] {
        assert!(off(code) < 20, "{code}");
    }
}

#[test]
fn a_section_ends_its_stretch_where_handlers_switch_interrupts_too() {
    let compiled = compile(
        "#include <8051.h>
        void tick(void) __interrupt(1) { EA = 0; P2 = 1; EA = 1; }
        int main(void) { EA = 1; __critical { P1 = 0; } for (unsigned char i = 0; i < 200; i++) P1 = 1; }",
    );
    assert!(compiled.costs()["interrupts_off_cycles"].as_u64().unwrap() < 20);
}

#[test]
fn assembly_starts_and_ends_stretches_too() {
    let off = |code: &str| {
        let text = format!(
            r#"#include <8051.h>
            void work(void) {{ for (unsigned char i = 0; i < 200; i++) P1 = 1; }}
            void mask(void) __naked {{ __asm__("clr ea\n ret"); }}
            void pulse(void) __naked {{ __asm__("push ie\n clr ea\n cpl 0x90\n pop ie\n ret"); }}
            int main(void) {{ EA = 1; {code} EA = 1; }}"#
        );
        compile(&text).costs()["interrupts_off_cycles"].as_u64().unwrap()
    };
    for code in [
        r#"__asm__("clr _EA"); work();"#,
        r#"__asm__("anl ie, #0x7f"); work();"#,
        r#"__asm__("clr ea\n jb 0x90, 1$\n setb ea\n 1$: nop"); work();"#,
        r#"__asm__("clr ea\n mov r7, #250\n 1$: mul ab\n djnz r7, 1$\n setb ea");"#,
        "mask(); work();",
    ] {
        assert!(off(code) >= 800, "{code}");
    }
    for code in [
        r#"__asm__("clr ea\n nop\n setb ea"); work();"#,
        r#"EA = 0; __asm__("setb ea"); work();"#,
        "pulse(); work();",
    ] {
        assert!((1..40).contains(&off(code)), "{code}");
    }
    assert_eq!(off(r#"__asm__("clr es\n anl ie, #0xfd"); work();"#), 0);
}

#[test]
fn no_path_is_lost_at_an_address_without_an_object() {
    for start in ["P1 = *(__code char *)0;", "*(__xdata char *)0 = 1;", "frame[100] = 1;"] {
        let compiled = compile(&format!(
            "#include <8051.h>
            extern __xdata __at(0x4000) char frame[];
            int main(void) {{ {start} for (int i = 0; i < 300; i++) P1 = 1; }}"
        ));
        assert!(compiled.costs()["worst_case_cycles"].as_u64().unwrap() > 900, "{start}");
    }
}

#[test]
fn a_parameter_in_memory_differs_from_call_to_call() {
    let compiled = compile(
        "volatile unsigned char in = 1, out;
        void send(unsigned char *count, unsigned char on) { if (on) for (unsigned char i = *count; i; i--) out = 1; }
        void g(unsigned char n) { send(&n, in); }
        int main(void) { g(1); g(200); }",
    );
    assert_eq!(compiled.costs()["worst_case_cycles"], compiled.run(Stage::Source).0.cycles);
}

#[test]
fn a_pointer_has_a_bound_unless_it_may_leave_the_program() {
    let handler_bound = |second: &str| {
        let text = format!(
            "volatile char out; void f(void) {{ out = 1; }} void g(void) {{ out = 2; }}
            void (*hooks[2])(void) = {{f, {second}}};
            void tick(void) __interrupt(1) {{ if (hooks[out & 1]) hooks[out & 1](); }}
            int main(void) {{ hooks[out & 1](); }}"
        );
        let bounds = compile(&text).bounds();
        (bounds["tick"].1.is_some(), bounds["main"].1.is_some())
    };
    assert_eq!(
        (handler_bound("g"), handler_bound("(void (*)(void))0x3800")),
        ((true, true), (false, false))
    );
}

#[test]
fn branches_that_depend_on_one_another_are_told_apart() {
    for body in [
        "unsigned char m = in; if (m & 1) spin(); if (!(m & 1)) spin();",
        "unsigned char low = 0, high = 32;
        while (low < high) {
            unsigned char mid = (low + high) / 2;
            if (keys[mid] < in) low = mid + 1; else high = mid;
            spin();
        }",
    ] {
        let compiled = compile(&format!(
            "volatile unsigned char in, keys[32];
            void spin(void) {{ for (unsigned char i = 0; i < 100; i++) keys[0] = 0; }}
            int main(void) {{ {body} }}"
        ));
        let worst = compiled.costs()["worst_case_cycles"].as_u64().expect(body);
        let cycles = compiled.run(Stage::Source).0.cycles;
        assert!((cycles..cycles + cycles / 20).contains(&worst), "{body}: {worst} for {cycles}");
    }
}
