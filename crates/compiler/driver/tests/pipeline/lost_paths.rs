//! Runs that a bound could overlook: through odd pointers, past pragmas, and after the work runs out.

use lockstep_driver::{Options, Stage, with_large_stack};
use lockstep_source::shape::Level;

use crate::{Compiled, LARGE, compile, compile_for};

/// A port reads 0xff, so `P1` is an input to the analysis and 255 to the run.
const PRELUDE: &str = "#include <8051.h>
    #include <string.h>
    volatile unsigned char sink;
    void spin(unsigned char n) { while (n--) sink = n; }
";

fn program(text: &str) -> Compiled {
    compile(&format!("{PRELUDE}{text}"))
}

impl Compiled {
    pub fn worst_case(&self) -> Option<u64> {
        self.costs()["worst_case_cycles"].as_u64()
    }

    #[track_caller]
    fn assert_bound_covers_run(&self, text: &str) {
        let worst = self.worst_case().unwrap_or_else(|| panic!("no bound: {text}"));
        let cycles = self.run(Stage::Machine).0.cycles;
        assert!(worst >= cycles, "{worst} for {cycles}: {text}");
    }

    /// The code of each warning, and the text of its line.
    pub fn warnings(&self) -> Vec<(&'static str, String)> {
        let problems = with_large_stack(|| self.analysis().problems(&self.sources)).unwrap();
        let described = problems.into_iter().map(|problem| {
            let span = problem.span.unwrap();
            let file = self.sources.file(span.file);
            (problem.code, file.line(file.line_of(span.start)).trim().to_owned())
        });
        described.collect()
    }
}

#[track_caller]
fn assert_covered(text: &str) {
    program(text).assert_bound_covers_run(text);
}

#[test]
fn a_pointer_to_address_zero_is_not_null() {
    for first in ["low", "(__xdata char *)(unsigned)low", "(__xdata char *)0"] {
        assert_covered(&format!(
            "__xdata __at(0) char low[4]; __xdata char high[4] = {{250}};
            int main(void) {{ __xdata char *p = P1 ? {first} : high; *p = 1; spin(*high); }}"
        ));
    }
}

#[test]
fn a_read_through_a_number_ends_no_path() {
    assert_covered(
        "const char odd[3] = {1, 2, 3}; const char *volatile kept = odd;
        int main(void) {
            const __code long *p = (const __code long *)1;
            for (unsigned char n = P1; n; n--) sink = *p++;
            return *kept;
        }",
    );
}

#[test]
fn a_write_through_a_number_may_hit_any_variable() {
    for write in [
        "for (unsigned at = 0; at < 9; at++) *(__xdata char *)at = 250;",
        "((__xdata char *)0)[P1 & 1] = 250;",
        "*(__xdata long *)0 = -1;",
    ] {
        assert_covered(&format!(
            "__xdata char rounds[2];
            int main(void) {{ rounds[P1 & 1] = 1; rounds[0] = 1; {write} spin(rounds[~P1 & 1]); }}"
        ));
    }
}

#[test]
fn a_write_to_a_register_in_external_space_forgets_nothing() {
    let compiled = program(
        "__xdata unsigned char rounds = 3;
        int main(void) { rounds++; ((volatile __xdata char *)0x8000)[P1] = 1; spin(rounds); }",
    );
    assert_eq!(compiled.worst_case(), Some(compiled.run(Stage::Machine).0.cycles));
}

#[test]
fn what_lies_at_a_fixed_address_is_unknown() {
    let worst = |rounds: u8| {
        let text = format!(
            "__code __at(0x400) unsigned char rounds[] = {{{rounds}, {rounds}}};
            int main(void) {{ spin(rounds[P1 & 1]); }}"
        );
        program(&text).worst_case().unwrap()
    };
    assert_eq!(worst(1), worst(255));
}

#[test]
fn a_division_by_zero_gives_anything() {
    let worst = |divisor: &str| {
        let text = format!("int main(void) {{ unsigned char d = {divisor}; spin(3u % d); }}");
        program(&text).worst_case().unwrap()
    };
    assert!(worst("P1 & 3") > worst("(P1 & 3) + 1") + 500);
}

#[test]
fn a_call_is_bounded_anew_at_each_depth_of_a_recursion() {
    let text = format!(
        "{PRELUDE} volatile unsigned char level;
        void relay(unsigned char way);
        _Pragma(\"recursionbound max 2\") void work(unsigned char way) {{
            spin(200); if (++level < 2) relay(way); level--;
        }}
        void relay(unsigned char way) {{ if (way) sink = 1; if (!way) sink = 2; work(way); }}
        int main(void) {{ work(P1 & 1); relay(P1 & 1); }}"
    );
    let mut options = Options { level: Level::Size, ..Options::default() };
    options.target.sizes = LARGE;
    compile_for(&options, "test.c", &text).unwrap().assert_bound_covers_run(&text);
}

const COMMANDS: &str = "typedef void Command(char);
    void quick(char c) { sink = c; }
    void slow(void) { spin(250); }";

#[test]
fn a_call_through_a_cast_is_covered() {
    for body in [
        "static Command *const table[] = {quick, (Command *)slow}; table[P1 & 1](0);",
        "Command *volatile chosen = P1 ? (Command *)slow : quick; chosen(0);",
        "void (*plain)(void) = slow; (P1 ? (Command *)plain : quick)(0);",
    ] {
        assert_covered(&format!("{COMMANDS} int main(void) {{ {body} }}"));
    }
}

#[test]
fn a_handler_s_call_through_a_cast_is_covered() {
    let compiled = program(&format!(
        "{COMMANDS} Command *const table[] = {{quick, (Command *)slow}};
        void tick(void) __interrupt(1) {{ table[P1 & 1](0); }}
        int main(void) {{ table[0](0); IE = 0x82; TF0 = 1; sink = 0; sink = 0; }}"
    ));
    assert!(compiled.bounds()["tick"].1.unwrap() > 750);
    compiled.check().unwrap();
}

#[test]
fn a_call_that_may_go_through_null_has_no_bound() {
    let is_bounded = |body: &str| {
        let text = format!(
            "{COMMANDS} Command *hook, *volatile shared, *table[4] = {{quick, 0, quick}};
            int main(void) {{ if (P2) hook = shared = quick; {body} }}"
        );
        program(&text).worst_case().is_some()
    };
    for body in [
        "hook(0);",
        "shared(0);",
        "table[P1 & 3](0);",
        "if (table[P1 & 3]) table[P1 & 3](0);",
        "char i = P1 & 1; if (table[i]) { i ^= 1; table[i](0); }",
        "Command *unset; if (P1) unset = quick; unset(0);",
        "static const struct H { Command *f[2]; } both = {{quick, quick}}; \
                 struct H h; if (P1) goto late; h = both; late: h.f[P3 & 1](0);",
        "static Command *kept = quick; Command *unset; if (P1) unset = quick; kept = unset; kept(0);",
        "if (P1) shared = 0; if (shared) shared(0);",
        "union { unsigned number; Command *call; } u = {P1}; if (P3) u.call = quick; if (u.call) u.call(0);",
        "if (P1) *(char *)&hook = P1; if (hook) hook(0);",
        "(*(Command *__code *)0x3ffe)(0);",
    ] {
        assert!(!is_bounded(body), "{body}");
    }
    for body in [
        "if (hook) hook(0);",
        "if (shared) shared(0);",
        "char i = P1 & 3; if (table[i]) table[i](0);",
        "char i = P1 & 3; if (!table[i]) return 1; table[i](0);",
        "char i = P1; if (i < 4 && table[i]) table[i](0);",
        "Command *copy = shared; if (copy) copy(0);",
    ] {
        assert!(is_bounded(body), "{body}");
    }
}

#[test]
fn a_handler_must_test_its_hook_too() {
    let bound = |call: &str| {
        let text = format!(
            "{COMMANDS} void other(char c) {{ sink = -c; }} Command *hook, *own = quick;
            void tick(void) __interrupt(1) {{ {call} }}
            int main(void) {{ own(0); hook = P1 ? quick : other; }}"
        );
        program(&text).bounds()["tick"].1
    };
    assert!(bound("hook(1);").is_none() && bound("if (hook) hook(1);").is_some());
}

#[test]
fn a_function_is_bounded_even_if_its_pointer_may_lead_elsewhere() {
    let compiled = program(&format!(
        "{COMMANDS} int main(void) {{ (P1 ? slow : (void (*)(void))0x3800)(); }}"
    ));
    assert!(compiled.worst_case().is_none() && compiled.bounds()["slow"].1.unwrap() > 750);
}

#[test]
fn running_out_of_work_leaves_no_bound() {
    let loops = "for (unsigned i = 0; i < sink; i++) ".repeat(10);
    let compiled = program(&format!("int main(void) {{ {loops} P1 = 0; spin(sink); }}"));
    assert!(compiled.warnings().is_empty());
    assert!(compiled.worst_case().is_none() && compiled.bounds()["spin"].1.is_none());
}

const BUFFER: &str = "__xdata char buffer[20], other[300]; char used;
    char get(void) { while (!RI); RI = 0; return SBUF; }
    void pause(void) { for (long n = 0; n < 900000; n++); }
    char fits(char n) { return n <= sizeof buffer; }";

#[test]
fn an_input_that_overruns_an_object_is_reported_at_its_line() {
    for line in [
        "for (char i = 0, n = get(); i < n; i++) buffer[i] = 1;",
        "for (char i = 0, n = P1; i < n; i++) sink = buffer[i];",
        "buffer[P1] = 1;",
        "(P2 ? buffer : other)[P1] = 1;",
        "char n = get(); if (n <= 20) buffer[n] = 1;",
        "if (get() == 'W') if (get() == 3) buffer[get()] = 1;",
        "for (char *p = buffer; (*p = get()) != '\\n';) p++;",
        "memset(buffer, 0, get());",
        "pause(); buffer[P1] = 1;",
    ] {
        let compiled = program(&format!("{BUFFER} int main(void) {{\n{line}\n}}"));
        assert_eq!(compiled.warnings(), [("may-overrun", line.to_owned())]);
    }
    let line = "void serial(void) __interrupt(4) { if (RI) buffer[used++] = SBUF; }";
    let compiled = program(&format!("{BUFFER}\n{line}\nint main(void) {{ IE = 0x90; }}"));
    assert_eq!(compiled.warnings(), [("may-overrun", line.to_owned())]);
}

#[test]
fn no_bound_rests_on_an_access_that_is_known_to_overrun() {
    assert_covered(&format!(
        "{BUFFER} int main(void) {{ for (char i = 0, n = P1; i < n; i++) sink = buffer[i]; }}"
    ));
}

#[test]
fn a_counted_loop_is_not_cut_short_at_the_end_of_its_array() {
    // The search for an overrun does not get past the delay.
    assert_covered(&format!(
        "{BUFFER} int main(void) {{
            for (long wait = 0; wait < 200000; wait++);
            for (char i = 0, n = P1; i < n; i++) sink = buffer[i];
        }}"
    ));
}

#[test]
fn an_overrun_that_needs_a_steady_input_is_found() {
    let line = "for (char i = 0; i < 21; i++) if (!P3_2 && P3_3) buffer[used++] = 1;";
    let compiled = program(&format!("{BUFFER} int main(void) {{\n{line}\n}}"));
    assert_eq!(compiled.warnings(), [("may-overrun", line.to_owned())]);
}

#[test]
fn assembly_may_store_in_any_variable() {
    assert_covered(
        r#"__xdata char n;
        int main(void) { n = !P1; __asm__("mov dptr,#1\n mov a,#200\n movx @dptr,a"); spin(n); }"#,
    );
}

#[test]
fn a_checked_input_gets_no_warning() {
    for body in [
        "char n = get(); if (fits(n)) memset(buffer, 1, n);",
        r#"used = 99; __asm__("mov _used, #0"); buffer[used] = 1;"#,
        "char n = get(); if (!(n & 0xf0)) buffer[n] = 1;",
        "char at = get(), n = get(); if (at + n <= 20) while (n--) buffer[at++] = 1;",
        "while (used < 19 && (buffer[used] = get())) used++; sink = strlen(buffer);",
        "char n = get(); _Pragma(\"loopbound min 0 max 20\") while (n--) buffer[used++] = 1;",
        "IE = 0x90; for (;;) if (tail != head) { sink = buffer[tail]; tail = (tail + 1) % 20; }",
    ] {
        let compiled = program(&format!(
            "{BUFFER} volatile char head, tail;
            void serial(void) __interrupt(4) {{ buffer[head] = SBUF; if (++head == 20) head = 0; }}
            int main(void) {{ {body} }}"
        ));
        assert_eq!(compiled.warnings(), [], "{body}");
    }
}

#[test]
fn a_false_pragma_is_reported_and_ignored() {
    let pragma = "_Pragma(\"loopbound min 0 max 5\")";
    for (before, line) in [
        ("", "for (char i = 0; i < 6; i++) sink = i;"),
        ("", "for (char i = 0, n = 40 + (P1 & 7); i < n; i++) sink = i;"),
        ("", "for (char i = 0, n = P1 | 8; i < n; i++) sink = i;"),
        (
            "if (!P2) for (long i = 0; i < 3000000; i++) sink = 0;",
            "for (int i = 0; i < 900; i++) sink = i;",
        ),
    ] {
        let text = format!("int main(void) {{ {before} {pragma}\n{line}\nspin(9); }}");
        let compiled = program(&text);
        assert_eq!(compiled.warnings(), [("pragma-exceeded", line.to_owned())]);
        compiled.assert_bound_covers_run(&text);
    }
    let endless = program(&format!("int main(void) {{ {pragma} for (;;) sink = 1; }}"));
    assert_eq!((endless.warnings().len(), endless.worst_case()), (1, None));

    let text =
        "_Pragma(\"recursionbound max 3\") void down(char n) { if (n) down(n - 1); sink = n; }
        int main(void) { down(9 + (P1 & 3)); }";
    let compiled = program(text);
    assert_eq!(compiled.warnings()[0].0, "pragma-exceeded");
    compiled.assert_bound_covers_run(text);
}

#[test]
fn a_pragma_that_inputs_can_keep_is_believed() {
    let compiled = program(
        "int main(void) { _Pragma(\"loopbound min 0 max 5\") for (char i = 0; i < 200; i++) if (P1) break; }",
    );
    assert!(compiled.warnings().is_empty() && compiled.worst_case().unwrap() < 200);
}

#[test]
fn a_jump_back_into_a_loop_starts_its_count_again() {
    let compiled = program(
        "int main(void) {
            unsigned char again = 20, i = 0;
            _Pragma(\"loopbound min 0 max 3\") while (i < (P1 & 3)) { inside: spin(50); i++; }
            i = 0;
            if (--again) goto inside;
        }",
    );
    let cycles = compiled.run(Stage::Machine).0.cycles;
    assert!(compiled.worst_case().is_none_or(|worst| worst >= cycles));
}
