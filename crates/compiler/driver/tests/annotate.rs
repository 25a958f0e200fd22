//! The C that `--annotate` and `--emit source` print.
//!
//! Each test also compiles the annotated text again and runs it: it must give the program's result
//! and output, and leave in `__cost` the sum of the costs of the labels that the program crosses.

use cranelift_entity::SecondaryMap;
use insta::assert_snapshot;
use lockstep_diagnostics::SourceMap;
use lockstep_source::host::{Host, Stopped};
use lockstep_source::layout::Layout;
use lockstep_source::{LabelId, LabelKind, Program, label, run, shape};

type Costs = SecondaryMap<LabelId, u32>;

/// Follows an annotated file whose `main` and `exit` are renamed, and sends `__cost` at the end.
const DRIVER: &str = "
#undef main
#undef exit
int putchar(int);
void exit(int);
void finish(int result)
{
    for (int shift = 0; shift < 32; shift += 8)
        putchar(__cost >> shift);
    exit(result);
}
int main(void) { finish(annotated_main()); }
";

/// The annotated text where each label costs its own number, once other costs have proved exact too.
fn check(text: &str) -> String {
    check_with(text, |_, _| 0);
    check_with(text, |number, _| number % 2 * 1000);
    check_with(text, |number, _| (number + 1) % 2);
    check_with(text, |number, _| number)
}

/// The text with no costs, which shows the shape of the code alone.
fn plain(text: &str) -> String {
    check(text);
    check_with(text, |_, _| 0)
}

/// What follows the counter's definition in the annotated text.
fn check_with(text: &str, cost: impl Fn(u32, LabelKind) -> u32) -> String {
    let program = compile("test.c", text, &mut SourceMap::default());
    let labels = program.labels.iter();
    let costs: Costs = labels.map(|(id, label)| (id, cost(id.as_u32(), label.kind))).collect();
    let annotated = lockstep_annotate::annotated(&program, &costs, &Default::default()).unwrap();

    let (result, mut output, cycles) = execute(&program, &costs);
    output.extend(cycles.to_le_bytes());
    let driven = format!("#define main annotated_main\n#define exit finish\n{annotated}{DRIVER}");
    let again = compile("annotated.c", &driven, &mut SourceMap::default());
    assert_eq!(execute(&again, &Costs::new()), (result, output, 0), "{annotated}");
    annotated.split_once("unsigned long __cost;\n\n").unwrap().1.to_owned()
}

fn compile(name: &str, text: &str, sources: &mut SourceMap) -> Program {
    let file = sources.add(name, text);
    let (program, diagnostics) = lockstep_c::compile(&[file], &Default::default(), sources);
    let mut program = program.unwrap_or_else(|| panic!("{diagnostics:#?}\n{text}"));
    shape::inline_calls(&mut program, shape::Level::Speed);
    shape::rotate_loops(&mut program);
    label::label(&mut program);
    program
}

/// The result, the output and the cycles.
fn execute(program: &Program, costs: &Costs) -> (i16, Vec<u8>, u32) {
    let mut meter = Meter { costs, output: Vec::new(), cycles: 0 };
    let result =
        run::run(program, program.entry, &Layout::flat(program).unwrap(), &mut meter).unwrap();
    (result, meter.output, meter.cycles)
}

struct Meter<'a> {
    costs: &'a Costs,
    output: Vec<u8>,
    cycles: u32,
}

impl Host for Meter<'_> {
    fn cross(&mut self, label: LabelId) -> Result<(), Stopped> {
        self.cycles += self.costs[label];
        Ok(())
    }

    fn send(&mut self, byte: u8) {
        self.output.push(byte);
    }

    fn receive(&mut self) -> Option<u8> {
        None
    }
}

#[test]
fn a_loop_pays_for_its_test_in_each_round_and_once_after() {
    let text = "
        int limit = 3;
        int main(void) { int sum = 0; for (int i = 0; i < limit; i++) sum += i; return sum; }";
    assert_snapshot!(check(text), @r"
    int limit = 3;

    static int program_main(void)
    {
        int sum;
        int i;

        __cost += 1;
        sum = 0;
        for (i = 0; i < limit; i++) {
            __cost += 5;
            sum += i;
        }
        __cost += 6;
        return sum;
    }

    int main(void)
    {
        return program_main();
    }
    ");
}

#[test]
fn loops_get_their_forms_back() {
    let text = r#"
        char text[8];
        int main(void) {
            char *to = text, *from = "a b";
            unsigned char left = 3;
            int spaces = 0;
            while (left--) *to++ = *from++;
            for (to = text; *to; to++) { if (*to != ' ') continue; spaces++; }
            do { spaces *= 2; if (spaces > 50) break; } while (spaces < 9);
            return spaces;
        }"#;
    assert_snapshot!(plain(text), @r#"
    unsigned char text[8];

    static int program_main(void)
    {
        unsigned char *to;
        unsigned char *from;
        unsigned char left;
        int spaces;
        unsigned char *t1;

        to = text;
        from = "a b";
        left = 3;
        spaces = 0;
        while (left--) {
            t1 = from;
            from = t1 + 1;
            *to++ = *t1;
        }
        for (to = text; *to; to++) {
            if (*to != 32) {
                continue;
            }
            spaces++;
        }
        do {
            spaces *= 2;
            if (spaces > 50) {
                break;
            }
        } while (spaces < 9);
        return spaces;
    }

    int main(void)
    {
        return program_main();
    }
    "#);
}

#[test]
fn jumps_and_early_ends_are_billed_exactly() {
    check(
        r#"
        #include <stdio.h>
        #include <stdlib.h>
        int calls, limit = 6;
        int next(void) { if (++calls > 20) exit(calls); return calls; }
        int main(void) {
            int i = 2, sum = 0;
            goto inside;
            while (i < limit) { sum++; inside: i++; if (sum == 9) break; }
            do { switch (next()) { case 1: continue; case 2: sum++; default: sum *= 2; } } while (calls < 4);
            printf("%d %s %ld\n", sum && next() ? getchar() : 0, "text", 70000L);
            for (;;) next();
        }"#,
    );
}

#[test]
fn start_up_is_billed_once_when_main_is_recursive() {
    assert_snapshot!(check("int depth; int main(void) { return ++depth < 3 ? main() : 7; }"), @r"
    static int program_main(void) __reentrant;

    int depth;

    static int program_main(void) __reentrant
    {
        int t2;
        int t1;

        __cost += 1;
        t1 = depth + 1;
        depth = t1;
        if (t1 < 3) {
            __cost += 2;
            t2 = program_main();
        } else {
            __cost += 3;
            t2 = 7;
        }
        return t2;
    }

    int main(void)
    {
        return program_main();
    }
    ");
}

#[test]
fn initialisers_follow_their_types() {
    let text = r#"
        struct node { struct node *next; const char *name; int values[4]; };
        extern struct node second;
        struct node first = {&second, "first", {1, -2}}, second = {&first};
        union { char small; long large; int *pointer; } cells[3] = {{1}, {.large = -1}, {.pointer = &first.values[1]}};
        const long long extremes[] = {-9223372036854775807 - 1, 5};
        int main(void) { static char word[6] = "hi"; return *cells[2].pointer + extremes[cells[0].small] + word[1]; }"#;
    assert_snapshot!(plain(text), @r#"
    union record1 {
        unsigned char small;
        long large;
        int *pointer;
    };

    struct node {
        struct node *next;
        unsigned char *name;
        int values[4];
    };

    extern struct node first;
    extern struct node second;
    const long long extremes[2] = {-9223372036854775807LL - 1, 5};
    static unsigned char word[6] = "hi";
    union record1 cells[3] = {{1}, {.large = -1}, {.pointer = &first.values[1]}};
    struct node first = {&second, "first", {1, -2}};
    struct node second = {&first, 0, {0}};

    static int program_main(void)
    {
        return *cells[2].pointer + extremes[cells[0].small] + word[1];
    }

    int main(void)
    {
        return program_main();
    }
    "#);
}

#[test]
fn main_stores_the_pointers_that_no_initialiser_can_hold() {
    let text = "
        int twice(int x) { return x + x; }
        long number = 0x0300;
        void *const pointers[] = {twice, (char *)&number + 1};
        int main(void) { return ((int (*)(int))pointers[0])(*(char *)pointers[1]); }";
    assert_snapshot!(plain(text), @r"
    typedef int (*__function1)(int);

    int twice(int x);

    long number = 768;
    void *pointers[2] = {0, 0};

    int twice(int x)
    {
        return x + x;
    }

    static int program_main(void)
    {
        return ((__function1)pointers[0])(*(unsigned char *)pointers[1]);
    }

    int main(void)
    {
        pointers[0] = (void *)(unsigned char *)twice;
        pointers[1] = (void *)((unsigned char *)&number + 1);
        return program_main();
    }
    ");
}

#[test]
fn casts_stay_only_where_c_or_sdcc_needs_them() {
    let text = "
        unsigned char byte = 200; signed char small = -3; unsigned word = 9; long wide;
        int *table[2][2], **slot, other;
        int main(void) {
            wide = (long)word * byte + (unsigned char)(byte + 100);
            word = small / byte + (small < word) + (-2 | byte);
            slot = &table[1][byte & 1];
            return (&table[0][0] != slot) + (&other == (int *)&word) + wide + word;
        }";
    assert_snapshot!(plain(text), @r"
    /* Hides an object's memory space from SDCC, which compares no addresses across spaces. */
    static void *__generic(void *pointer)
    {
        return pointer;
    }

    long wide;
    unsigned word = 9;
    unsigned char byte = 200;
    signed char small = -3;
    int **slot;
    int *table[2][2];
    int other;

    static int program_main(void)
    {
        wide = (long)word * byte + (unsigned char)(byte + 100);
        word = (int)small / (int)byte + ((unsigned)small < word) + ((int)-2 | (int)byte);
        slot = (int **)table + 1 * 2 + (byte & 1);
        return (slot != (int **)table) + ((int *)__generic(&other) == (int *)&word) + wide + word;
    }

    int main(void)
    {
        return program_main();
    }
    ");
}

#[test]
fn every_operator_keeps_its_meaning_on_every_type() {
    let types = ["signed char", "unsigned char", "int", "unsigned", "long", "unsigned long long"];
    let operators = ["+", "-", "*", "/", "%", "&", "|", "^", "<", "=="];
    for left in types {
        let mut body = String::new();
        for (right, op) in types.into_iter().flat_map(|ty| operators.map(|op| (ty, op))) {
            body += &format!(
                "mix(a {op} ({right})b); mix(({right})-2 {op} a); mix(({left})(a {op} ({right})200) >> 1);\n"
            );
        }
        let text = format!(
            "#include <stdio.h>
            {left} a = -77; long b = -70001;
            void mix(long long value) {{ for (int i = 0; i < 64; i += 8) putchar(value >> i); }}
            int main(void) {{ {body} }}"
        );
        check_with(&text, |number, _| number);
    }
}

#[test]
fn names_and_strings_cannot_change_the_code() {
    let text = r#"
        #include <stdio.h>
        int bp = 1, seed = 2, __cost = 3;
        int putchar(int c) { static int seed; seed += c; return seed; }
        int main(void) { int seed_2 = putchar("\"?\?/\n#include */\3771"[seed]); return seed_2 + bp + __cost; }"#;
    assert_snapshot!(plain(text), @r#"
    int seed = 2;
    static int program_bp = 1;
    static int cost = 3;
    static int seed_2;

    static int program_putchar(int c)
    {
        seed_2 += c;
        return seed_2;
    }

    static int program_main(void)
    {
        int seed_2_2;

        seed_2_2 = program_putchar("\"?\?/\n#include */\3771"[seed]);
        return seed_2_2 + program_bp + cost;
    }

    int main(void)
    {
        return program_main();
    }
    "#);
}

#[test]
fn copies_are_merged_when_they_cost_the_same() {
    let text =
        "int n = 1; int more(int x) { return x + 1; } int main(void) { return more(more(n)); }";
    let definitions = |text: String| text.matches("(int x)").count();
    assert_eq!(definitions(check_with(text, |_, kind| u32::from(kind == LabelKind::Entry))), 1);
    assert_eq!(definitions(check_with(text, |number, _| number)), 2);
}

#[test]
fn records_pass_by_value_and_may_end_in_a_flexible_array() {
    check(
        "
        struct pair { int a[2]; unsigned low : 3; signed high : 6; };
        struct packet { char length; int words[]; };
        char buffer[9];
        struct pair swap(struct pair p) { return (struct pair){{p.a[1], p.a[0]}, p.low + 7, -p.high}; }
        int main(void) {
            struct pair (*by_pointer)(struct pair) = swap, pair = {{1, 2}, 3, 4};
            struct packet *packet = (struct packet *)buffer;
            int (*row)[2] = &pair.a;
            pair = by_pointer(pair);
            packet->words[1] = (*row)[0];
            return buffer[3] * 100 + pair.low * 10 + pair.high;
        }",
    );
}

#[test]
fn many_labels_are_added_by_a_function() {
    let text = format!(
        "int n; int main(void) {{ {} return n; }}",
        "if (n & 1) n += 3; else n++;".repeat(200)
    );
    assert_eq!(check(&text).matches("__cost +=").count(), 1);
}

#[test]
fn labels_show_their_kind_and_line() {
    let mut sources = SourceMap::default();
    let text = "int n;\nint main(void) {\n    if (n)\n        n = 2;\n    return n;\n}";
    let program = compile("odd*/name\n.c", text, &mut sources);
    assert_snapshot!(lockstep_annotate::labelled(&program, &sources), @r"
    int n;

    static int program_main(void)
    {
        /* L1: entry, odd* /name .c:2 */
        if (n) {
            /* L2: then, odd* /name .c:3 */
            n = 2;
        } else {
            /* L3: else, odd* /name .c:3 */
        }
        return n;
    }

    int main(void)
    {
        /* L0: entry, odd* /name .c:2 */
        return program_main();
    }
    ");
}
