//! Periods, latencies, responses and deadlines. `bench/responses.py` compares them with random runs.

use lockstep_driver::{Duration, Options, Target};
use serde_json::{Value, json};

use crate::{Compiled, compile_for};

const PRELUDE: &str = "#include <8052.h>\nvolatile unsigned char sink;\n";
const WORK: &str = "for (unsigned i = 0; i < 3000; i++) sink = i;";

fn build(target: &str, periods: &[(&str, u64)], text: &str) -> Compiled {
    let periods =
        periods.iter().map(|&(name, it)| (name.to_owned(), Duration::Cycles(it))).collect();
    let options =
        Options { periods, target: Target::built_in(target).unwrap(), ..Options::default() };
    compile_for(&options, "test.c", &format!("{PRELUDE}{text}")).unwrap_or_else(|it| panic!("{it}"))
}

fn timer(vector: u8, handler: &str, set_up: &str) -> String {
    format!(
        "void tick(void) __interrupt({vector}) {{ {handler} sink += P1; }}
        int main(void) {{ {set_up} IE = 0x80 | 1 << {vector}; {WORK} EA = 0; return 0; }}"
    )
}

impl Compiled {
    fn of_handler(&self, name: &str, field: &str) -> Value {
        let costs = self.costs();
        let mut handlers = costs["handlers"].as_array().unwrap().iter();
        handlers.find(|it| it["name"] == name).expect(name)[field].clone()
    }

    fn latency(&self, name: &str) -> u64 {
        self.of_handler(name, "latency_cycles").as_u64().expect("a latency")
    }
}

#[test]
fn one_path_with_one_timer_is_bounded_within_five_percent() {
    for (target, vector, handler, set_up, period) in [
        ("8052", 1, "", "TMOD = 2; TH0 = 156; TR0 = 1;", 100),
        (
            "8052",
            3,
            "TH1 = 0xfe; TL1 = 0x0c;",
            "TMOD = TMOD & 0x0f | 0x10; TH1 = 0xff; TR1 = 1;",
            500,
        ),
        ("8052", 5, "TF2 = 0;", "RCAP2H = TH2 = 0xff; RCAP2L = 0x38; TR2 = 1;", 200),
        ("cip51", 1, "", "TMOD = 2; TH0 = 206; TR0 = 1;", 600),
        ("ch552", 1, "", "T2MOD = 0x10; TMOD = 2; TH0 = 156; TR0 = 1;", 400),
        ("stc8", 1, "", "TH0 = 0xff; TL0 = 0xce; TR0 = 1;", 600),
    ] {
        let text = format!("__sfr __at(0xc9) T2MOD; {}", timer(vector, handler, set_up));
        let compiled = build(target, &[], &text);
        assert_eq!(compiled.of_handler("tick", "period_cycles"), period, "{set_up}");
        let worst = compiled.worst_case().unwrap();
        let cycles = compiled.run(lockstep_driver::Stage::Machine).0.cycles;
        assert!(cycles <= worst && worst * 100 <= cycles * 105, "{worst} for {cycles}: {set_up}");
    }
}

#[test]
fn a_timer_that_is_not_left_alone_has_no_period() {
    let plain = "TMOD = 2; TH0 = 156; TR0 = 1;";
    for (vector, handler, set_up) in [
        (1, "TH0 = P1;", plain),
        (1, "TF0 = P1;", plain),
        (1, "TCON = TCON & 0xfe | P1 & 1;", plain),
        (1, "", "TMOD = 6; TH0 = 156; TR0 = 1;"),
        (1, "", "TMOD = P1; TR0 = 1;"),
        (1, "", "TMOD = 2; TR0 = 1; IE = 0x82; TL0 = 255;"),
        (1, "", r#"TMOD = 2; TR0 = 1; __asm__("mov 0x8a,#255");"#),
        (1, "", "TMOD = 2; TR0 = 1; CKCON = 8;"),
        (5, "", "RCAP2H = 0xff; TR2 = 1;"),
    ] {
        let compiled = build(
            "8052",
            &[],
            &format!("__sfr __at(0x8e) CKCON; {}", timer(vector, handler, set_up)),
        );
        assert_eq!(compiled.of_handler("tick", "period_cycles"), Value::Null, "{handler} {set_up}");
        assert_eq!(compiled.worst_case(), None);
    }
}

fn two_handlers(main: &str) -> String {
    format!(
        "void slow(void) __interrupt(0) {{ for (char i = 0; i < 50; i++) sink = i; }}
        void quick(void) __interrupt(2) {{ sink = 0; }}
        int main(void) {{ {main} return 0; }}"
    )
}

const PERIODS: &[(&str, u64)] = &[("slow", 5000), ("quick", 5000)];

#[test]
fn priorities_are_taken_from_the_program() {
    let with = |main: &str| build("8052", PERIODS, &two_handlers(main));
    let above = with("PX1 = 1; IE = 0x85;");
    assert_eq!(above.of_handler("quick", "levels"), json!([1, 1]));
    assert!(above.latency("quick") < 15);
    for main in
        ["IE = 0x85;", "IE = 0x85; PX1 = 1;", "PX1 = 1; IE = 0x85; IP = P1;", "IP = 5; IE = 0x85;"]
    {
        assert!(with(main).latency("quick") > 250, "{main}");
    }
}

#[test]
fn the_worst_case_needs_a_period_for_each_handler_that_is_enabled() {
    let with = |periods, enabled| {
        build("8052", periods, &two_handlers(&format!("IE = {enabled}; {WORK}")))
    };
    let (alone, both) = (with(&PERIODS[..1], 0x81).worst_case(), with(PERIODS, 0x85).worst_case());
    assert!(alone.is_some() && alone < both);
    assert_eq!(with(&PERIODS[..1], 0x85).worst_case(), None);
    // Timer 0 has no handler.
    assert_eq!(with(PERIODS, 0x87).worst_case(), None);
}

#[test]
fn every_way_to_keep_an_interrupt_out_adds_to_its_latency() {
    let work = "for (char i = 0; i < 20; i++) sink = i;";
    let latency = |code: &str| {
        let main = format!("PX1 = 1; IE = 0x85; {}", code.replace("WORK", work));
        build("8052", PERIODS, &two_handlers(&main)).latency("quick")
    };
    for code in [
        "EA = 0; WORK EA = 1;",
        "EX1 = 0; WORK EX1 = 1;",
        "IE &= ~4; WORK IE |= 4;",
        "EA = 0; WORK EA = P1;",
        "__bit was = EA; EA = 0; WORK if (was) EA = 1;",
        "static __bit was; was = EX1; EX1 = 0; WORK EX1 = was;",
        r#"__asm__("clr 0xaa"); WORK __asm__("setb 0xaa");"#,
    ] {
        assert!((100..800).contains(&latency(code)), "{}: {code}", latency(code));
    }
    assert!(latency("EX0 = 0; WORK EX0 = 1;") < 15);
    // No interrupt is taken between two writes to IE.
    assert!(latency("EA = 0; WORK EA = 1; EA = 0; WORK EA = 1;") > 200);
    assert!(latency("EA = 0; WORK EA = 1; sink = 0; EA = 0; WORK EA = 1;") < 150);
}

#[test]
fn a_jump_out_of_the_program_hides_no_other_stretch() {
    let main = r#"IE = 0x85; for (;;) { if (P1) { EA = 0; __asm__("lcall 0x3800"); } __critical { sink++; } }"#;
    let costs = build("at89s52", &[], &two_handlers(main)).costs();
    let cycles = Vec::from_iter(
        costs["stretches"].as_array().unwrap().iter().map(|it| it["cycles"].as_u64()),
    );
    assert!(matches!(cycles[..], [None, Some(..20)]), "{cycles:?}");
}

#[test]
fn code_with_interrupts_off_is_not_interrupted() {
    let text = format!(
        "_Pragma(\"budget max 99999\") void guarded(void) {{ {WORK} }}
        _Pragma(\"budget max 99999\") void exposed(void) {{ {WORK} }}
        {}",
        two_handlers("guarded(); IE = 0x85; exposed();")
    );
    let costs = build("8052", PERIODS, &text).costs();
    let added = |name: &str| {
        let found =
            costs["functions"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        found["cycles_with_interrupts"].as_u64().unwrap()
            - found["worst_case_cycles"].as_u64().unwrap()
    };
    assert_eq!(added("guarded"), 0);
    assert!(added("exposed") > 1000);
}

#[test]
fn a_deadline_that_can_be_missed_is_an_error() {
    let problems = |periods: &[(&str, u64)], pragma: &str| {
        let text =
            two_handlers("IE = 0x85;").replace("void quick", &format!("{pragma} void quick"));
        let compiled = build("8052", periods, &text);
        let problems = compiled.analysis().problems(&compiled.sources);
        Vec::from_iter(problems.iter().map(|it| (it.code, it.is_error())))
    };
    assert_eq!(problems(PERIODS, r#"_Pragma("deadline max 2000")"#), []);
    assert_eq!(problems(PERIODS, r#"_Pragma("deadline max 100")"#), [("deadline", true)]);
    assert_eq!(problems(&PERIODS[..1], r#"_Pragma("period min 100")"#), [("deadline", true)]);
    // `slow` is served first, so there is no answer without its period.
    assert_eq!(problems(&PERIODS[1..], ""), [("deadline", false)]);
    assert_eq!(problems(&[], r#"_Pragma("deadline max 2000")"#), [("deadline", true)]);
}

/// The latency of a handler whose program does this over and over. `work` takes over 500 cycles.
fn latency_beside(round: &str) -> Option<u64> {
    let text = format!(
        "void edge(void) __interrupt(0) {{ P0++; }}
        static void work(void) {{ for (unsigned char i = 0; i < 130; i++) {{ P1 = i; P1 = i; }} }}
        void main(void) {{ EX0 = 1; for (;;) {{ {round} P2++; }} }}"
    );
    build("8052", &[("edge", 9000)], &text).of_handler("edge", "latency_cycles").as_u64()
}

#[test]
fn a_stretch_counts_however_it_is_written() {
    assert!(matches!(latency_beside("EA = 1; work();"), Some(..20)));
    for (round, least) in [
        ("EA = 1; EX0 = 0; work(); EX0 = 1;", 500),
        (r#"EA = 1; __asm__("clr _EA"); work(); __asm__("setb _EA");"#, 500),
        ("EA = 1; unsigned char was = EX0; EX0 = 0; work(); EX0 = was;", 500),
        ("EA = 1; unsigned char was = IE & 1; IE &= 0xfe; work(); IE |= was;", 500),
        ("_Bool was = EA; EA = 1; P2++; EA = was; work();", 500),
        ("EA = 1; __critical { work(); } EX0 = 0; work(); EX0 = 1;", 1000),
    ] {
        let latency = latency_beside(round);
        assert!(latency.is_some_and(|it| it > least), "{latency:?} for {round}");
    }
}

#[test]
fn a_stretch_counts_if_assembly_may_restore_the_bit() {
    let section = r"push ie\n clr ea\n mov r7,#100\n djnz r7,.\n pop ie";
    for assembly in
        [format!(r"mov r7,#3\n djnz r7,.\n {section}"), format!(r"{section}\n nop\n clr ea")]
    {
        let text = two_handlers(&format!(r#"IE = 0x85; __asm__("{assembly}");"#));
        assert!(build("8052", PERIODS, &text).latency("slow") > 200, "{assembly}");
    }
}

#[test]
fn an_interrupt_that_is_left_off_for_a_while_needs_a_fact() {
    let round =
        |fact: &str| format!("EA = 1; if (P3 & 1) {{\n{fact} EX0 = 0; }} if (P3 & 2) EX0 = 1;");
    assert_eq!(latency_beside(&round("")), None);
    let stated = latency_beside(&round(r#"_Pragma("wait max 700")"#));
    assert!(matches!(stated, Some(700..730)), "{stated:?}");
}
