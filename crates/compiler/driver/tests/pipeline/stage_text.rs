//! The text of a stage as an input.

use std::fs;
use std::path::Path;

use lockstep_diagnostics::SourceMap;
use lockstep_driver::passes::PassId;
use lockstep_driver::{
    Analysis, DEFAULT_MAX_CYCLES, Level, Options, Sizes, Stage, Target, Wanted, build, check,
    report,
};

use crate::{Compiled, compile_for, emitting};

const BITS: &str = include_str!("../../../../../examples/bits.rtl");

/// Each C file of a folder, with its name.
fn programs(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|it| it == "c"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
        .iter()
        .map(|path| (path.display().to_string(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// With no options, so the text must carry them.
#[track_caller]
fn read(stage: Stage, text: &str) -> Compiled {
    compile_for(&Options::default(), &format!("test.{stage}"), text)
        .unwrap_or_else(|it| panic!("{it}"))
}

fn error(options: &Options, name: &str, text: &str) -> String {
    compile_for(options, name, text).err().expect("it is refused")
}

fn reads_back(folder: &str, change: impl Fn(&mut Options)) {
    for (name, text) in programs(folder) {
        for stage in Stage::WITH_PARSER {
            let mut options = emitting(stage.name());
            change(&mut options);
            let first = compile_for(&options, &name, &text).unwrap();
            let second = read(stage, &first.emitted);
            assert!(
                first.build.hex() == second.build.hex(),
                "{name} has another image from {stage}"
            );
            let [expected, found] = [first, second].map(|compiled| {
                let (outcome, output) = compiled.run(stage);
                (outcome.result(DEFAULT_MAX_CYCLES), outcome.cycles, output)
            });
            assert_eq!(found, expected, "{name} at {stage}");
        }
    }
}

#[test]
fn programs_read_back_to_the_same_image_and_result() {
    reads_back("../c/tests/programs", |_| {});
}

#[test]
fn so_does_firmware_with_its_options() {
    reads_back("tests/firmware", |options| {
        let target = Target::built_in("cip51").unwrap();
        options.target =
            Target { sizes: Sizes { code_start: 0x200, ..options.target.sizes }, ..target };
        options.level = Level::Size;
    });
}

#[test]
fn the_result_of_any_pass_compiles_on() {
    let text = include_str!("../../../../../examples/checksum.c");
    for id in PassId::all().filter(|id| Stage::WITH_PARSER.contains(&id.stage())) {
        let emitted = compile_for(&emitting(id.name()), "test.c", text).unwrap().emitted;
        assert!(emitted.starts_with(&format!("after {}\n", id.name())));
        assert_eq!(
            read(id.stage(), &emitted).checked_result(),
            (0, b"valid\n".to_vec()),
            "{}",
            id.name()
        );
    }
}

#[test]
fn a_written_program_has_costs_but_no_bounds() {
    let compiled = read(Stage::Rtl, BITS);
    assert_eq!(compiled.checked_result().0, 5);
    assert_eq!(Analysis::new(&compiled.build, Wanted::default()).worst_case(), None);
    let budget = Options {
        budgets: vec![("count".to_owned(), lockstep_driver::Duration::Cycles(1000))],
        ..Options::default()
    };
    assert!(error(&budget, "test.rtl", BITS).contains("can have no budget"));
}

#[test]
fn an_earlier_stage_is_refused() {
    let compiled = read(Stage::Rtl, BITS);
    let message = "the input is rtl text, so the program has no source stage";
    assert_eq!(compiled.run(Stage::Source).0.result(0).unwrap_err().message, message);
    assert_eq!(compiled.build.annotated().unwrap_err().message, message);
    assert!(error(&emitting("narrow"), "test.rtl", BITS).contains("can show nothing before"));
}

#[test]
fn what_only_the_link_finds_is_the_text_s_fault_at_its_line() {
    let unlabelled =
        error(&Options::default(), "test.rtl", &BITS.replace("cost L2", "").replace("cost L3", ""));
    assert!(
        unlabelled.starts_with("error[invalid]") && unlabelled.contains("test.rtl:"),
        "{unlabelled}"
    );
    let text = "function @start()\n    cost L0\n    R7 = add R6, R5\n    halt 2 bytes";
    let no_instruction = error(&Options::default(), "test.lin", text);
    assert!(
        no_instruction.contains("no 8051 instruction") && no_instruction.contains("test.lin:3"),
        "{no_instruction}"
    );
}

#[test]
fn a_failed_build_gives_what_it_has_reached() {
    let attempt = |emit, sizes| {
        let mut sources = SourceMap::default();
        let file = sources.add("test.c", "char big[200]; int main(void) { return ++big[big[0]]; }");
        let options = Options { target: Target { sizes, ..Target::default() }, ..emitting(emit) };
        let attempt = build(&[file], &options, &mut sources);
        assert!(attempt.build.is_none());
        attempt.emitted.unwrap().unwrap()
    };
    let tiny = Sizes { code: 8, ..Sizes::LARGEST };
    let header = |stage| format!("after {}\n", PassId::last_of(stage).name());
    assert!(attempt("rtl", tiny).starts_with(&header(Stage::Rtl)));
    assert!(attempt("asm", tiny).starts_with(&header(Stage::Lin)));
}

#[test]
fn a_false_claim_of_the_text_is_a_fault_of_its_run() {
    let start = "function @start()\n cost L0\n";
    let callees = "function @f()\n cost L1\n return\nfunction @g()\n cost L2\n return";
    let deep = "function @f() recursive depth 3\n cost L1\n call @f()\n return";
    let cases = [
        (Stage::Mid, " v0:2 = 5 / 0\n halt v0", "", "division by zero"),
        (Stage::Mid, " bit[@b] = 8:1\n halt 0", "object @b bit", "8 is stored in a bit"),
        (Stage::Mid, " call [@g] of @s()\n halt 0\nset @s = @f", callees, "not in its set"),
        (Stage::Mid, " call @f()\n halt 0", deep, "`depth 3`"),
        (Stage::Rtl, " call @f()\n halt 0, 0", deep, "`depth 3`"),
        (Stage::Rtl, " halt data[@x], 0", "object @x data", "result is undefined"),
        (Stage::Rtl, " table 1 of b1\n b1:\n cost L1\n halt 0, 0", "", "no entry"),
        (
            Stage::Rtl,
            " call [high(@g):low(@g)] of @s()\n halt 0, 0\nset @s = @f",
            callees,
            "not in its set",
        ),
    ];
    for (stage, code, rest, expected) in cases {
        let (outcome, _) = read(stage, &format!("{start}{code}\n{rest}")).run(stage);
        let message = outcome.result(DEFAULT_MAX_CYCLES).unwrap_err().message;
        assert!(message.contains(expected), "{code}: {message}");
    }
}

#[test]
fn check_compares_with_the_text_before_any_pass() {
    let text = "
        object @a data
        object @b data
        function @start()
            cost L0
            data[@b] = 1:1
            data[@a+1] = 2:1
            v0:1 = data[@b]
            v1:2 = resize v0
            halt v1";
    let Compiled { build, sources, .. } = read(Stage::Mid, text);
    assert_eq!(
        check(&build, &sources, DEFAULT_MAX_CYCLES, &[])
            .map(|(warnings, _)| warnings)
            .unwrap_err()
            .code,
        "stage-mismatch"
    );
}

#[test]
fn text_that_could_not_run_as_written_is_refused() {
    let kept = " R2 = 9\n call @f()\n DPL = R2\n DPH = 0\n halt 2 bytes";
    let kept = format!("{kept}\nfunction @f()\n cost L1\n R2 = 1\n return");
    let cases = [
        ("test.ertl", &kept[..], "a call overwrites every register"),
        ("test.rtl", " data[7] = 1\n halt 0, 0", "a register that compiled code changes"),
        ("test.mid", " sfr[0xe0] = 1:1\n halt 0", "a register that compiled code changes"),
        ("test.rtl", " halt 0, 0\nchip iram_size 0", "overflows"),
    ];
    for (name, code, expected) in cases {
        let found = error(&Options::default(), name, &format!("function @s()\n cost L0\n{code}"));
        assert!(found.contains(expected), "{found}");
    }
}

/// Moves, drops or replaces a line or a word.
fn mutated(text: &str, random: &mut fastrand::Rng) -> String {
    let pieces = if random.bool() { text.split_inclusive('\n').collect() } else { words(text) };
    let mut pieces: Vec<&str> = pieces;
    let [a, b] = [(); 2].map(|()| random.usize(..pieces.len()));
    match random.u8(..4) {
        0 => pieces.swap(a, b),
        1 => pieces[a] = "",
        2 => pieces[a] = pieces[b],
        _ => pieces[a] = ["0", "1", "255", "65535"][b % 4],
    }
    pieces.concat()
}

fn words(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_@%".contains(byte);
    let pieces = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
    pieces.map(|piece| str::from_utf8(piece).unwrap()).collect()
}

/// `LOCKSTEP_MUTANTS` makes it try more.
#[test]
fn damaged_text_is_compiled_or_refused_at_a_place() {
    let count = std::env::var("LOCKSTEP_MUTANTS").map_or(25, |it| it.parse().unwrap());
    let random = &mut fastrand::Rng::with_seed(count);
    for (name, text) in programs("tests/firmware") {
        for stage in Stage::WITH_PARSER {
            let valid = compile_for(&emitting(stage.name()), &name, &text).unwrap().emitted;
            for _ in 0..count {
                let text = mutated(&valid, random);
                let is_sound = std::panic::catch_unwind(|| build_and_use(stage, &text)).is_ok();
                assert!(is_sound, "this {stage} text breaks the compiler:\n{text}");
            }
        }
    }
}

fn build_and_use(stage: Stage, text: &str) {
    let mut sources = SourceMap::default();
    let file = sources.add(format!("test.{stage}"), text);
    let attempt = build(&[file], &Options::default(), &mut sources);
    for error in &attempt.diagnostics {
        assert!(
            error.code != "internal" && (error.span.is_some() || error.code == "memory-overflow"),
            "{error:?}"
        );
    }
    if let Some(build) = attempt.build {
        let _ = check(&build, &sources, 2000, &[]).map(|(warnings, _)| warnings);
        report::costs_json(&Analysis::new(&build, Wanted::default()), &sources, Default::default());
    }
}
