//! Annotated C for programs with assembly. It is built again and run, and must end with the image's
//! result, and with its cycles in `__cost`.

use std::process::Command;

use crate::{Folder, json_lines};

/// Around the annotated file, so that its handlers get their vectors. It sends `__cost` at the end.
const DRIVER: &str = r#"
#define main annotated_main
#define exit finish
#define abort give_up
#include "counted.c"
#undef main
__sfr __at(0x99) serial;
__sfr __at(0xa8) enables;
volatile __data int status;
void finish(int result)
{
    enables = 0;
    status = result;
    for (unsigned char shift = 0; shift < 32; shift += 8)
        serial = __cost >> shift;
    __asm__("mov dpl,_status\n mov dph,_status+1\n sjmp .");
}
void give_up(void) { finish(134); }
void main(void) { finish(annotated_main()); }
"#;

struct Case {
    name: &'static str,
    c: &'static str,
    assembly: &'static str,
    flags: &'static str,
    result: u64,
}

const PLAIN: Case = Case { name: "", c: "", assembly: "", flags: "", result: 0 };

/// Both compilers can build the annotated files of these.
const CASES: &[Case] = &[
    Case {
        name: "a loop and a branch in a block, between values that C keeps",
        c: r#"volatile char seed = 0xb5;
            char ones(char byte) { byte; __asm
                mov a,dpl
                mov dpl,#0
                mov r7,#8
            1$: rrc a
                jnc 2$
                inc dpl
            2$: djnz r7,1$
            __endasm; }
            int main(void) {
                char sum = 0;
                for (char i = 0; i < seed % 16; i++) {
                    sum += ones(seed + i);
                    __asm__("mov r7,#0\n mov r6,#0\n mov r5,#0");
                }
                return sum;
            }"#,
        result: 25,
        ..PLAIN
    },
    Case {
        name: "a jump to a boot loader that the run does not take",
        c: r#"volatile char wanted; int main(void) { if (wanted) __asm__("ljmp 0x3800"); return 3; }"#,
        result: 3,
        ..PLAIN
    },
    Case {
        name: "core registers and flags, from one statement to the next",
        c: r#"volatile char seed = 7;
            int main(void) {
                char sum = 0;
                for (char i = 0; i < 4; i++) {
                    ACC = seed + i;
                    sum += P;
                    B = 3; ACC = seed; CY = 1;
                    __asm__("addc a,b");
                    sum += ACC;
                }
                return sum;
            }"#,
        result: 46,
        ..PLAIN
    },
    Case {
        name: "a push in one block and its pop in another",
        c: r#"volatile char seed = 5;
            char twice(char n) { return n + n + seed; }
            int main(void) {
                char kept = seed;
                P1 = 0x21;
                __asm__("push _P1\n mov r7,#0");
                P1 = twice(kept) + twice(seed);
                __asm__("pop _P1");
                return P1 + kept;
            }"#,
        result: 0x26,
        ..PLAIN
    },
    Case {
        name: "a block that names a parameter",
        c: r#"volatile char seed = 9;
            char minus(char a, __data char b) { a; b; __asm
                mov a,dpl
                clr c
                subb a,_minus_PARM_2
                mov dpl,a
            __endasm; }
            int main(void) { return minus(seed, 2) + minus(20, seed); }"#,
        result: 18,
        ..PLAIN
    },
    Case {
        name: "calls into a module and back, with arguments in registers, in objects and on the stack",
        c: "long weigh(long a, int b, long c) __reentrant { return a + b * 2 + c; }
            char step(char n, __data char by) { return n + by; }
            int drive(char rounds, int last, char more) __reentrant;
            int main(void) { return drive(3, 0x100, 1); }",
        assembly: "
            .area CSEG (CODE)
            _drive:: mov r2,dpl
                mov dpl,#0
            again: push 2
                mov _step_PARM_2,r2
                lcall _step
                pop 2
                djnz r2,again
                clr a
                mov r3,#5
                push 3
                push acc
                push acc
                push acc
                mov a,sp
                add a,#-7
                mov r0,a
                mov a,@r0
                push acc
                inc r0
                mov a,@r0
                push acc
                clr a
                mov dph,a
                mov b,a
                lcall _weigh
                mov a,sp
                add a,#-6
                mov sp,a
                ret",
        result: 6 + 0x200 + 5,
        ..PLAIN
    },
    Case {
        name: "branches that the probes push out of reach",
        c: "char walk(char n); int main(void) { return walk(3); }",
        assembly: "
            .area CSEG (CODE)
            _walk:: mov r7,dpl
                mov dpl,#0
            top: mov a,r7
                .rept 24
                jnb acc.0,.+5
                inc dpl
                .endm
                djnz r7,top
                ret",
        result: 48,
        ..PLAIN
    },
    Case {
        name: "a table of short jumps, and one that is read relative to PC",
        c: "char pick(char n); int main(void) { return pick(0) + pick(1) + pick(2) * 10; }",
        assembly: "
            .area CSEG (CODE)
            _pick:: mov a,dpl
                rl a
                mov dptr,#table
                jmp @a+dptr
            table: sjmp zero
                sjmp one
                sjmp two
            zero: mov dpl,#1
                ret
            one: nop
            two: jz zero
                rr a
                add a,#digits-here
                movc a,@a+pc
            here: mov dpl,a
                ret
            digits: .db 0, 4, 7",
        result: 75,
        ..PLAIN
    },
    Case {
        name: "a table of addresses, which only the link knows",
        c: "extern __code const unsigned char table[];
            int main(void) { return *(__code const char *)(table[0] << 8 | table[1]) + table[2]; }",
        assembly: ".area TABLES (CODE)\n_table:: .dw text\n.db end-text\ntext: .ascii /*x/\nend:",
        flags: " -Wl-bTABLES=0x3000",
        result: 44,
    },
    Case {
        name: "a naked handler, and a compiled one with a block in its own bank",
        c: r#"volatile __data char count;
            void tick(void) __interrupt(1) __naked { __asm
                jb _count_is_odd,1$
                inc _count
            1$: inc _count
                cpl _count_is_odd
                reti
            __endasm; }
            void tock(void) __interrupt(3) __using(1) { __asm__("mov r2,_count\n 1$: inc _count\n djnz ar2,1$"); }
            __bit count_is_odd;
            int main(void) {
                IE = 0x8a;
                for (char i = 0; i < 2; i++) { TF0 = 1; __asm__("nop\n nop"); }
                TF1 = 1;
                __asm__("nop\n nop");
                IE = 0;
                return count;
            }"#,
        result: 6,
        ..PLAIN
    },
    Case {
        name: "a vector that assembly fills",
        c: r#"volatile __data char count;
            void tick(void) __interrupt { count += 5; }
            int main(void) { IE = 0x82; TF0 = 1; __asm__("nop\n nop"); IE = 0; return count; }"#,
        assembly: ".area VECTORS (ABS)\n.org 0xb\n jb f0,skip\n ljmp _tick\nskip: reti",
        result: 5,
        ..PLAIN
    },
    Case {
        name: "a start-up hook whose writes the first values replace",
        c: "int seen = 4; char spare; char _sdcc_external_startup(void) { seen = 9; spare = 1; return P1 == 0; }
            int main(void) { return seen + spare; }",
        result: 4,
        ..PLAIN
    },
    Case {
        name: "a table of jumps to functions of C",
        c: r#"char low(void) { return 1; } char high(void) { return P1 - 0xf0; }
            char choose(char n) __naked {
                __asm__("mov a,dpl\n add a,acc\n add a,dpl\n mov dptr,#ways\n jmp @a+dptr\n ways: ljmp _low\n ljmp _high");
            }
            int main(void) { return choose(0) + choose(1) * 2; }"#,
        result: 31,
        ..PLAIN
    },
    Case {
        name: "two tasks, each on its own stack",
        c: r#"__idata char stack[48]; __data char other; volatile char turns;
            void yield(void) __naked { __asm
                .irp n,0,1,2,3,4,5,6,7
                push n
                .endm
                mov a,sp
                xch a,_other
                mov sp,a
                .irp n,7,6,5,4,3,2,1,0
                pop n
                .endm
                ret
            __endasm; }
            void task(void) { for (;;) { turns += 2; yield(); } }
            int main(void) {
                stack[0] = (unsigned)task; stack[1] = (unsigned)task >> 8; other = (char)stack + 9;
                while (turns < 10) { turns++; yield(); }
                return turns;
            }"#,
        result: 12,
        ..PLAIN
    },
    Case {
        name: "code at a fixed address, which C calls by that number",
        c: "int main(void) { return ((char (*)(void))0x2000)(); }",
        assembly: ".area ROM (ABS)\n.org 0x2000\n mov dpl,#4\n jb p1.0,done\n nop\ndone: ret",
        result: 4,
        ..PLAIN
    },
    Case {
        name: "a bit with an address, and a wide register that is cut to a byte",
        c: "__bit __at(0x34) is_set = 1; __sfr16 __at(0xcdcc) pair; volatile char low;
            int main(void) { pair = 0x1234; low = pair; return low + is_set; }",
        result: 0x35,
        ..PLAIN
    },
    Case {
        name: "recursion that fills the software stack",
        c: "volatile long depth = 5000; int down(long n) { return n ? 1 - down(n - 1) : 0; }
            int main(void) { return down(depth); }",
        flags: " -O0 --xram-size 24",
        result: 134,
        ..PLAIN
    },
];

/// Their annotated files jump into the middle of `main`, or need SDCC's page for `__pdata`.
const FOR_SDCC: &[Case] = &[
    Case {
        name: "start-up code that sets SP and clears RAM",
        c: "__data char first = 7; __xdata int far = 0x100; char zero;
            char _sdcc_external_startup(void) { return 0; }
            int main(void) { return first + far + zero + P1; }",
        assembly: "
            .area GSINIT0 (CODE)
            __sdcc_gsinit_startup:: mov sp,#__start__stack - 1
            .area GSINIT2 (CODE)
                lcall __sdcc_external_startup
                mov a,dpl
                jz go_on
                ljmp __sdcc_program_startup
            go_on:
            .area GSINIT4 (CODE)
                clr a
                mov r0,#l_IRAM - 1
            clear: mov @r0,a
                djnz r0,clear
            .area GSFINAL (CODE)
                mov p1,#0x20",
        result: 0x127,
        ..PLAIN
    },
    Case {
        name: "a reset vector of the program's own",
        c: "char first = 7; int main(void) { return first + P1; }",
        assembly: "
            .area RESET (ABS)
            .org 0
                sjmp start
            .org 0x30
            start: mov p1,#0x80
            count: inc p1
                jnb p1.2,count
                ljmp __sdcc_gsinit_startup",
        result: 0x8b,
        ..PLAIN
    },
    Case {
        name: "`__pdata` in another page",
        c: "__pdata char row[3] = {1, 2, 3}; __pdata char *volatile at = row; int main(void) { return at[2] + row[1]; }",
        flags: " --xram-loc 0x300",
        result: 5,
        ..PLAIN
    },
];

impl Case {
    /// Writes the annotated file, and gives the image's result and cycles.
    fn annotate(&self) -> (Folder, (u64, u64)) {
        let c = format!("#include <8052.h>\n{}", self.c);
        let folder = Folder::with(&[("a.c", &c), ("b.asm", self.assembly), ("driver.c", DRIVER)]);
        folder
            .lockstep(&format!("cc a.c b.asm -o a.ihx --annotate counted.c{}", self.flags))
            .success();
        let run = simulate(&folder, "a.ihx");
        assert_eq!(run["dptr"], self.result, "{}", self.name);
        (folder, (self.result, run["cycles"].as_u64().unwrap()))
    }
}

fn simulate(folder: &Folder, image: &str) -> serde_json::Value {
    let run = folder.lockstep(&format!("sim {image} --json --max-cycles 2000000")).success();
    json_lines(&run.get_output().stdout).remove(0)
}

/// The result and `__cost`.
fn ending(folder: &Folder) -> (u64, u64) {
    let run = simulate(folder, "driver.ihx");
    let bytes = run["output"].as_str().unwrap().chars().rev();
    (run["dptr"].as_u64().unwrap(), bytes.fold(0, |cost, byte| cost << 8 | u64::from(byte)))
}

fn build_with_sdcc(folder: &Folder, flags: &str) {
    let mut sdcc = Command::new("sdcc");
    sdcc.arg("driver.c").args(flags.split(' ')).current_dir(folder.0.path());
    let run = sdcc.output().unwrap();
    let messages = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success(), "{messages}\n{}", folder.read("counted.c"));
}

#[test]
fn assembly_counts_its_own_cycles() {
    for case in CASES {
        let (folder, expected) = case.annotate();
        folder.lockstep("cc driver.c -o driver.ihx --xram-size 65536").success();
        assert_eq!(ending(&folder), expected, "{}\n{}", case.name, folder.read("counted.c"));
    }
}

#[test]
#[ignore = "needs SDCC"]
fn sdcc_builds_it_in_each_model() {
    for case in CASES.iter().chain(FOR_SDCC) {
        let (folder, expected) = case.annotate();
        let placement = if case.flags.contains("--xram-size") { "" } else { case.flags };
        for model in
            ["--model-small", "--model-medium", "--model-large", "--model-large --stack-auto"]
        {
            build_with_sdcc(&folder, &format!("{model}{placement}"));
            let text = folder.read("counted.c");
            assert_eq!(ending(&folder), expected, "{}, {model}\n{text}", case.name);
        }
    }
}

#[test]
#[ignore = "needs SDCC"]
fn another_page_for_pdata_stops_the_program() {
    let case = FOR_SDCC.iter().find(|case| case.flags.contains("--xram-loc")).unwrap();
    let (folder, _) = case.annotate();
    build_with_sdcc(&folder, "--model-small");
    assert_eq!(ending(&folder).0, 134);
}

#[test]
fn time_outside_the_image_is_not_counted() {
    // MOV A,DPL; INC A; MOV DPL,A; RET
    let c = "__code __at(0x3000) char rom[] = {0xe5, 0x82, 0x04, 0xf5, 0x82, 0x22};
        int main(void) { return ((char (*)(char, long, long))0x3000)(rom[0] - 0xe0, 1, 2); }";
    let (folder, (result, cycles)) = Case { c, result: 6, ..PLAIN }.annotate();
    folder.lockstep("cc driver.c -o driver.ihx").success();
    assert_eq!(ending(&folder), (result, cycles - 5));
}

#[test]
fn a_subroutine_finds_the_bytes_after_its_call() {
    let assembly = "
        .area CSEG (CODE)
        _sum:: lcall add_up
            .db 3, 4, 0x61, 0
            mov dpl,r2
            ret
        add_up: pop dph
            pop dpl
            mov r2,#0
        next: clr a
            movc a,@a+dptr
            inc dptr
            jz done
            add a,r2
            mov r2,a
            sjmp next
        done: jmp @a+dptr";
    let c = "char sum(void); int main(void) { return sum(); }";
    let (folder, (result, _)) = Case { c, assembly, result: 0x68, ..PLAIN }.annotate();
    folder.lockstep("cc driver.c -o driver.ihx").success();
    assert_eq!(ending(&folder).0, result);
}

#[test]
fn a_subroutine_may_skip_the_instruction_after_its_call() {
    let assembly = "
        .area CSEG (CODE)
        _go:: mov dpl,#1
            lcall skip
            inc dpl
            ljmp _twice
        skip: mov r0,sp
            dec r0
            mov a,@r0
            add a,#2
            mov @r0,a
            inc r0
            clr a
            addc a,@r0
            mov @r0,a
            ret";
    let c = "char go(void); char twice(char n) { return n * 2; } int main(void) { return go(); }";
    let (folder, (result, _)) = Case { c, assembly, result: 2, ..PLAIN }.annotate();
    folder.lockstep("cc driver.c -o driver.ihx").success();
    assert_eq!(ending(&folder).0, result);
}

#[test]
#[ignore = "needs SDCC"]
fn objects_that_survive_a_reset_do_so_under_sdcc() {
    let c = "__data char resets; __data int mark; char step = 2;
        int main(void) {
            if (mark != 0x1234) { mark = 0x1234; resets = 0; }
            resets += step++;
            if (resets < 5) __asm__(\"ljmp 0\");
            return resets;
        }";
    let (folder, _) = Case { c, assembly: "__mcs51_genRAMCLEAR::", result: 6, ..PLAIN }.annotate();
    build_with_sdcc(&folder, "--model-small");
    assert_eq!(ending(&folder).0, 6);
}

#[test]
fn an_area_that_sdcc_lays_out_anew_can_be_measured_but_not_read() {
    let c = "int size(void); int main(void) { return size() > 0; }";
    let measure = ".area CSEG (CODE)\n_size:: mov dptr,#l_CSEG\n ret";
    let (folder, expected) = Case { c, assembly: measure, result: 1, ..PLAIN }.annotate();
    folder.lockstep("cc driver.c -o driver.ihx").success();
    assert_eq!(ending(&folder), expected);

    folder.write("b.asm", measure.replace("ret", "movc a,@a+dptr\n ret"));
    let refusal =
        "error[annotate]: `--annotate` cannot count assembly that reaches memory by `l_CSEG`\n...";
    folder.lockstep("cc a.c b.asm --annotate counted.c").code(1).stderr_eq(refusal);
}

#[test]
fn an_entry_with_no_room_for_a_jump_is_refused() {
    let assembly = ".area ROM (ABS)\n.org 0x2000\nret\nret";
    let folder = Folder::with(&[("a.c", "int main(void) { return 1; }"), ("b.asm", assembly)]);
    let refusal = "error[annotate]: `--annotate` cannot count this entry at a fixed address\n...";
    folder.lockstep("cc a.c b.asm --annotate counted.c").code(1).stderr_eq(refusal);
}

#[test]
#[ignore = "needs SDCC"]
fn a_handler_counts_in_a_program_that_has_taken_all_the_bits() {
    let c = r#"__data __at(0x20) volatile char flags[16] = {1};
        void tick(void) __interrupt(1) { flags[0] += 4; }
        int main(void) { IE = 0x82; TF0 = 1; __asm__("nop\n nop"); IE = 0; return flags[0]; }"#;
    let (folder, expected) = Case { c, result: 5, ..PLAIN }.annotate();
    build_with_sdcc(&folder, "--model-small");
    assert_eq!(ending(&folder), expected);
}
