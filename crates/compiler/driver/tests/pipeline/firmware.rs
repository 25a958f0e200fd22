//! Programs that touch hardware: the machine leads, and every other stage follows it.

use std::fs;
use std::path::Path;

use lockstep_driver::{Level, Options, Sizes, Stage, Target, check};

use crate::{LARGE, compile, compile_for};

fn run_all(sizes: Sizes, level: Level) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/firmware");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let programs: Vec<_> = paths.filter(|path| path.extension().unwrap() == "c").collect();
    assert!(!programs.is_empty());
    for path in programs {
        let name = path.to_str().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        let target = Target { sizes, ..Target::default() };
        let compiled = compile_for(&Options { target, level, ..Options::default() }, name, &text);
        let (exit, _) = compiled.unwrap_or_else(|error| panic!("{error}")).checked_result();
        assert_eq!(exit, 0, "{name} fails at this line");
    }
}

#[test]
fn on_an_8052() {
    run_all(LARGE, Level::Speed);
}

#[test]
fn in_small_code() {
    run_all(LARGE, Level::Size);
}

#[test]
fn behind_a_boot_loader() {
    run_all(Sizes { code_start: 0x200, data_start: 0x30, ..LARGE }, Level::Speed);
}

#[test]
fn a_handler_saves_only_what_it_changes() {
    let program = |body: &str| {
        format!(
            "volatile char n; void tick(void) __interrupt(1) {{ {body} }}\nvoid main(void) {{}}"
        )
    };
    let saves = |body| {
        let code = compile(&program(body)).instructions("tick");
        code.into_iter().filter(|it| it.starts_with("PUSH")).collect::<Vec<_>>()
    };
    assert_eq!(saves("n++;"), [""; 0]);
    assert_eq!(saves("n += 3;"), ["PUSH ACC", "PUSH PSW"]);
}

#[test]
fn check_says_what_it_has_not_compared() {
    let compiled = compile(
        "#include <8051.h>
         __sfr __at(0x8e) AUXR;
         void idle(void) __interrupt(0) { P1 = 0; }
         void main(void) { for (;;) { AUXR = P3; __asm__(\"nop\"); } }",
    );
    let warnings =
        check(&compiled.build, &compiled.sources, 5000, &[]).map(|(warnings, _)| warnings).unwrap();
    let texts = warnings.iter().map(|it| it.to_text(&compiled.sources, crate::Style::Plain));
    insta::assert_snapshot!(texts.collect::<String>());
}

#[test]
fn idle_time_passes_until_an_interrupt() {
    let compiled = compile(
        "#include <8051.h>
         volatile char ticks;
         void tick(void) __interrupt(1) { ticks++; }
         int main(void) { TMOD = 2; IE = 0x82; TR0 = 1; while (ticks < 5) PCON |= 1; return ticks; }",
    );
    assert_eq!(compiled.checked_result().0, 5);
    assert!((1280..1350).contains(&compiled.run(Stage::Machine).0.cycles));
}
