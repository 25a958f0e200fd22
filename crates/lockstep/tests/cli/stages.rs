//! `--emit`, and the text of a stage as an input.

use snapbox::str;

use crate::Folder;

const DRAIN: &str = include_str!("../../../../examples/drain.c");
const BITS: &str = include_str!("../../../../examples/bits.rtl");

fn printed(folder: &Folder, arguments: &str) -> String {
    String::from_utf8(folder.lockstep(arguments).success().get_output().stdout.clone()).unwrap()
}

#[test]
fn each_listed_pass_can_be_emitted() {
    let folder = Folder::with(&[("drain.c", DRAIN)]);
    let list = printed(&folder, "cc --emit passes");
    assert!(list.contains("licm"));
    for pass in list.lines().filter_map(|line| line.split(' ').next()) {
        assert!(
            printed(&folder, &format!("cc drain.c -O0 --emit {pass}")).contains("drain"),
            "{pass}"
        );
    }
    folder.lockstep("cc drain.c --emit lcim").code(2);
    folder.lockstep("cc --emit licm").code(1);
}

#[test]
fn the_architecture_shows_what_is_printed() {
    let folder = Folder::with(&[("examples/drain.c", DRAIN)]);
    let page = include_str!("../../../../docs/architecture.md");
    let blocks = page.split("```text ").skip(1).map(|it| it.split_once("```").unwrap().0);
    let blocks = Vec::from_iter(blocks.filter_map(|block| block.split_once('\n')));
    assert_eq!(blocks.len(), 7);
    for (stage, shown) in blocks {
        let text = printed(&folder, &format!("cc examples/drain.c -O0 --emit {stage}"));
        assert!(text.contains(shown), "at {stage} it is now:\n{text}");
    }
}

#[test]
fn a_failed_build_prints_its_text_and_writes_nothing() {
    let folder = Folder::with(&[("drain.c", DRAIN)]);
    let failed = folder.lockstep("cc drain.c --code-size 8 --emit ltl -o drain.hex").code(1);
    failed.stdout_eq("after [..]\n...\n");
    folder.lockstep("cc drain.c --emit ltl -o drain.ltl").code(1);
    assert_eq!(folder.file_count(), 1);
}

#[test]
fn an_option_overrides_the_level_of_a_text() {
    let folder = Folder::with(&[("bits.rtl", &format!("level size\n{BITS}"))]);
    assert!(printed(&folder, "cc bits.rtl --emit ltl").contains("level size"));
    assert!(!printed(&folder, "cc bits.rtl --emit ltl -O2").contains("level size"));
}

#[test]
fn text_as_windows_saves_it_gives_the_same_run() {
    let saved = format!("\u{feff}{}", BITS.replace('\n', "\r\n").replace("    ", "\t"));
    let folder = Folder::with(&[("bits.rtl", BITS), ("BITS2.RTL", &saved)]);
    assert_eq!(printed(&folder, "run BITS2.RTL --json"), printed(&folder, "run bits.rtl --json"));
}

#[test]
fn an_error_stands_at_its_word() {
    let folder = Folder::with(&[("bits.rtl", &BITS.replace("addc", "adc"))]);
    folder.lockstep("cc bits.rtl --message-format gnu").code(1).stderr_eq(str![[r#"
bits.rtl:19:10: error[syntax]: expected a place such as `%1` or `data[@x]`, found `adc`

"#]]);
}

#[test]
fn a_text_is_a_whole_program() {
    let folder = Folder::with(&[("drain.c", DRAIN), ("bits.rtl", BITS)]);
    folder.lockstep("cc drain.c bits.rtl").code(1).stderr_eq("[..]must be the only input\n");
    folder.lockstep("cc -c bits.rtl").code(1).stderr_eq("[..]has no object, [..]\n");
}
