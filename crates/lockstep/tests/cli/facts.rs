//! Facts outside the source, and the comparison of two cost files.

use serde_json::Value;

use crate::Folder;

const VENDOR: &str = r#"#include <8052.h>
volatile unsigned char sink;
void send(void) {
    while (!TI);
    while (sink != P1) sink++;
    do sink--; while (sink != P2);
}
void boot(void) { __asm__("lcall 0x3800"); }
unsigned depth(unsigned long n) { return n ? depth(n >> P1) * 3 + 1 : 0; }
void tick(void) __interrupt(0) { sink = 0; }
int main(void) { IE = 0x81; send(); if (P3) boot(); return depth(P1); }
"#;

/// Version 1 of the format. Later releases must read it as it is.
const FACTS: &str = r#"version = 1
facts = [
    { function = "send", line = 4, wait = "1ms" },
    { function = "send", loop = 2, loopbound = 10 },
    { file = "vendor.c", line = 6, loopbound = 20 },
    { function = "boot", returns = false },
    { function = "depth", recursionbound = 3 },
    { function = "send", budget = "1.3ms" },
    { function = "tick", period = 500, deadline = "20us" },
]
"#;

const BUILD: &str = "cc vendor.c --target at89s52 --clock 12MHz --facts facts.toml";

fn with_facts(facts: &str) -> Folder {
    Folder::with(&[("vendor.c", VENDOR), ("facts.toml", facts)])
}

#[test]
fn facts_give_a_program_its_worst_case() {
    for facts in [FACTS.to_owned(), format!("\u{feff}{}", FACTS.replace('\n', "\r\n"))] {
        let folder = with_facts(&facts);
        folder.lockstep(&format!("{BUILD} --costs a.json")).success().stderr_eq("");
        let costs: Value = serde_json::from_str(&folder.read("a.json")).unwrap();
        assert!((1213..1800).contains(&costs["worst_case_cycles"].as_u64().unwrap()), "{costs}");
        assert_eq!(costs["handlers"][0]["deadline_cycles"], 20);
        assert_eq!(costs["budgets"][0]["allowed_cycles"], 1300);
    }
}

#[test]
fn a_loopbound_of_the_file_is_as_tight_as_the_pragma() {
    let worst = |source: &str, facts: &str| {
        let folder = Folder::with(&[("a.c", source), ("f.toml", &format!("version = 1\n{facts}"))]);
        folder.lockstep("cc a.c --facts f.toml --costs a.json").success();
        serde_json::from_str::<Value>(&folder.read("a.json")).unwrap()["worst_case_cycles"]
            .as_u64()
            .unwrap()
    };
    for statement in
        ["while (v && v > 3) v--;", "do v--; while (v);", "for (;; v--) if (!v) break;"]
    {
        let source = |pragma| format!("volatile char v; int main(void) {{ {pragma} {statement} }}");
        let stated = worst(&source(""), "[[facts]]\nfunction = \"main\"\nloopbound = 7");
        assert_eq!(stated, worst(&source(r#"_Pragma("loopbound max 7")"#), ""), "{statement}");
    }
}

#[test]
fn a_fact_that_matches_nothing_is_an_error() {
    for (fact, message) in [
        (r#"function = "sned", loopbound = 1"#, "the program uses no such function"),
        (r#"function = "send", line = 3, loopbound = 1"#, "this fact matches nothing"),
        (r#"function = "send", loop = 4, loopbound = 1"#, "this fact matches nothing"),
        (r#"file = "other.c", line = 4, wait = 1"#, "this fact matches nothing"),
        (r#"function = "send", loopbound = 1"#, "this fact matches several places"),
        (r#"function = "send", period = 100"#, "`send` has a period, but is no handler"),
        (r#"function = "send", line = 4, wait = "1s""#, "a time is a number of cycles"),
        (r#"function = "send", line = 4"#, "this fact states nothing"),
        (r#"function = "send", lopbound = 4"#, "unknown field `lopbound`"),
    ] {
        let folder = with_facts(&format!("version = 1\nfacts = [{{ {fact} }}]"));
        folder
            .lockstep(BUILD)
            .code(1)
            .stderr_eq(format!("error[..]: {message}[..]\n[..]facts.toml:2:[..]\n...\n"));
    }
    with_facts("version = 2").lockstep(BUILD).code(1).stderr_eq("[..]files of version 1\n...\n");
}

#[test]
fn two_builds_are_compared() {
    let folder = with_facts(FACTS);
    folder.lockstep(&format!("{BUILD} --costs old.json")).success();
    folder.write("facts.toml", FACTS.replace("loopbound = 20", "loopbound = 25"));
    folder.lockstep(&format!("{BUILD} --costs new.json")).success();
    let changes =
        "...\n[..]+[..]%)  send\n...\n[..]near its limit[..]\n[..] 1300 [..]%  budget of send\n...";
    folder.lockstep("costs old.json new.json").success().stdout_eq(changes);
    folder.lockstep("costs old.json old.json").success().stdout_eq("no figure has changed\n...");
    folder
        .lockstep("costs old.json facts.toml")
        .code(1)
        .stderr_eq("error[costs]: `facts.toml` is no file[..]\n...");
    folder.write("first.json", include_str!("../stored/1/costs.json"));
    folder.lockstep("costs first.json new.json").success().stdout_eq("...\n[..] new  send\n...");
}

#[test]
fn facts_of_several_files_add_up_but_may_not_repeat() {
    let (first, second) = FACTS.split_once("    { function = \"boot\"").unwrap();
    let first = format!("{first}]");
    let second = format!("version = 1\nfacts = [{{ function = \"boot\"{second}");
    let folder =
        Folder::with(&[("vendor.c", VENDOR), ("facts.toml", &first), ("more.toml", &second)]);
    folder.lockstep(&format!("{BUILD} --facts more.toml --costs a.json")).success().stderr_eq("");
    let costs: Value = serde_json::from_str(&folder.read("a.json")).unwrap();
    assert!(costs["worst_case_cycles"].is_u64(), "{costs}");

    let repeated = FACTS.replace("\n]", "\n{ function = \"depth\", recursionbound = 9 }]");
    with_facts(&repeated).lockstep(&format!("{BUILD} --bounds")).failure();
}
