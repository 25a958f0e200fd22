//! Small chips, and programs that do not fit.

use insta::assert_snapshot;
use lockstep_diagnostics::SourceMap;
use lockstep_driver::c::Model;
use lockstep_driver::report::summary;
use lockstep_driver::{DEFAULT_MAX_CYCLES, Options, Sizes, Stage, Target, build_to_run};

use crate::{LARGE, compile_for, compile_with};

const BARE_8051: Sizes = Sizes { internal: 128, external: 0, code: 4096, ..LARGE };

fn refusal(sizes: Sizes, text: &str) -> String {
    compile_with(sizes, "test.c", text).err().expect("it does not fit")
}

/// With a sum in place of the difference, it would become a loop.
fn triangle(depth: u32) -> String {
    format!(
        "int triangle(int n) {{ return n ? triangle(n - 1) - -n : 0; }}
         volatile int depth = {depth};
         int main(void) {{ return triangle(depth); }}"
    )
}

#[test]
fn recursion_works_without_external_ram() {
    let compiled = compile_with(BARE_8051, "test.c", &triangle(20)).unwrap();
    assert_eq!(compiled.checked_result().0, 210);
}

#[test]
fn every_interpreter_sees_the_software_stack_overflow() {
    // The image trusts the pragma, and so has no test.
    let text = format!("_Pragma(\"recursionbound max 9\") {}", triangle(40));
    let compiled = compile_with(BARE_8051, "test.c", &text).unwrap();
    for stage in Stage::ALL.into_iter().filter(|&stage| stage != Stage::Machine) {
        let error = compiled.run(stage).0.result(DEFAULT_MAX_CYCLES).unwrap_err();
        assert!(error.message.contains("stack overflow"), "{stage}: {}", error.message);
    }
}

#[test]
fn frames_that_are_never_active_together_share_ram() {
    let text = "
        #define USER(name) int name(int n) { \\
            volatile char buffer[80]; buffer[n] = n; buffer[0] = 1; return buffer[n] + buffer[0]; }
        USER(first) USER(second)
        int main(void) { return first(3) + second(70) + first(4) + second(5); }";
    let compiled = compile_with(BARE_8051, "test.c", text).unwrap();
    assert_eq!(compiled.checked_result().0, 86);
}

#[test]
fn internal_ram_overflows() {
    let text = "char log[100], line[40]; volatile int i; int main(void) { log[i] = line[i]++; }";
    assert_snapshot!(refusal(BARE_8051, text));
}

#[test]
fn external_ram_overflows() {
    let text = "char a[40000], b[30000]; volatile int i; int main(void) { return a[i] = b[i]++; }";
    assert_snapshot!(refusal(LARGE, text));
}

#[test]
fn code_memory_overflows() {
    let text = "const char font[5000] = {1}; volatile int i; int main(void) { return font[i]; }";
    assert_snapshot!(refusal(BARE_8051, text));
}

#[test]
fn a_local_of_a_recursive_function_cannot_choose_its_space() {
    let text =
        "int f(int n) { __idata int a = n; __idata int *p = &a; return n ? f(n - 1) + *p : 0; }
                int main(void) { return f(3); }";
    assert!(refusal(LARGE, text).contains("`a` cannot have this address space"));
}

fn untold() -> Sizes {
    Target::default().sizes
}

#[test]
fn external_ram_is_not_used_unless_something_tells_of_it() {
    let compiled = compile_with(untold(), "test.c", &triangle(20)).unwrap();
    assert_eq!(compiled.checked_result().0, 210);
    let summary = summary(&compiled.build);
    assert!(summary.contains("left in internal RAM"), "{summary}");
    assert!(!summary.contains("external"), "{summary}");
}

const BUFFER: &str = "char log[300]; volatile int i = 299; int main(void) { return ++log[i]; }";

#[test]
fn a_program_that_needs_external_ram_is_told_the_option() {
    assert!(refusal(untold(), BUFFER).contains("`--xram-size N`"));
}

#[test]
fn a_declaration_or_a_model_opens_external_ram() {
    let declared = compile_with(untold(), "test.c", &format!("__xdata {BUFFER}"));
    assert_eq!(declared.unwrap().checked_result().0, 1);
    let mut options = Options::default();
    options.c.model = Model::Large;
    let by_model = compile_for(&options, "test.c", BUFFER);
    assert_eq!(by_model.unwrap().checked_result().0, 1);
}

#[test]
fn a_run_assumes_external_ram_only_where_the_image_is_refused() {
    let uses_external = |text: &str| {
        let mut sources = SourceMap::default();
        let file = sources.add("test.c", text);
        let build = || {
            build_to_run(&[file], &Options::default(), &mut sources).build.map(|it| summary(&it))
        };
        lockstep_driver::with_large_stack(build).unwrap().unwrap().contains("external")
    };
    let fixed_depth = |depth| triangle(depth).replace("volatile", "");
    assert!(uses_external(BUFFER));
    assert!(uses_external(&fixed_depth(200)));
    assert!(!uses_external(&fixed_depth(20)));
}

#[test]
fn the_software_stack_finds_room_beside_an_object_at_zero() {
    let text = format!("__xdata __at(0) char endpoint[64]; {}", triangle(300));
    let compiled = compile_with(LARGE, "test.c", &text).unwrap();
    assert_eq!(compiled.checked_result().0, (300 * 301 / 2) as u16 as i16);
}

#[test]
fn a_pointer_to_external_ram_is_not_made_from_an_object_that_cannot_be_there() {
    let uses = [
        "int main(void) { return *(volatile __xdata char *)buffer; }",
        "__xdata char *volatile p = (__xdata char *)buffer; int main(void) { return *p; }",
    ];
    for code in uses {
        let text = format!("char buffer[4] = {{9}}; {code}");
        assert!(refusal(untold(), &text).contains("`--xram-size N`"));
        let told = compile_with(LARGE, "test.c", &text).unwrap();
        assert_eq!(told.checked_result().0, 9);
    }
}

#[test]
fn two_software_stacks_lie_above_the_hardware_stack() {
    let text = "
        __sfr __at(0xa8) IE; __sbit __at(0x8d) TF0;
        static int down(char n) { return n ? n - down(n - 1) : 0; }
        volatile char depth = 20; volatile int seen;
        void tick(void) __interrupt(1) { seen = down(depth); }
        int main(void) { IE = 0x82; TF0 = 1; while (!seen) {} return down(depth) + seen; }";
    let compiled = compile_with(untold(), "test.c", text).unwrap();
    assert_eq!(compiled.checked_result().0, 20);
    let map = lockstep_driver::report::map(&compiled.build);
    let listing = compiled.listing();
    let stacks = Vec::from_iter(map.lines().filter(|line| line.contains("software stack")));
    assert_eq!(stacks.len(), 2, "{map}");
    for line in stacks {
        let mut words = line.split_whitespace().skip_while(|it| !it.starts_with("0x"));
        let start = u32::from_str_radix(&words.next().unwrap()[2..], 16).unwrap();
        let top = format!(",#{:#04x}", start + words.next().unwrap().parse::<u32>().unwrap());
        assert!(listing.iter().any(|(_, it)| it.ends_with(&top)), "{top} of {line}");
    }
}

#[test]
fn assembly_finds_a_parameter_in_the_space_that_it_names() {
    let c = "char go(void); char f(char a, __xdata char b) { return a + b; }
             int main(void) { return go(); }";
    let assembly = "
        .globl _go
        .area CSEG (CODE)
        _go: mov dptr,#_f_PARM_2
        mov a,#5
        movx @dptr,a
        mov dpl,#2
        ljmp _f";
    let linked = crate::link(&[("a.c", c), ("b.asm", assembly)], &[]).unwrap();
    assert_eq!(linked.checked_result().0, 7);
}
