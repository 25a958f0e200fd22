//! The routines that instrumented code calls. They change no register and no flag, in any bank.

/// In place of `jmp @a+dptr`, and of a `ret` that may lead into a layout.
pub const JUMP: &str = "___assembly_jump";
pub const RETURN: &str = "___assembly_return";

/// A probe called `name`, which adds `amount` to the four direct bytes at `counter`. If it
/// `is_atomic`, no interrupt comes in between.
pub fn adder(name: &str, counter: &str, amount: u32, is_atomic: bool) -> Vec<String> {
    let mut text = format!("{name}:; push psw; push acc; ");
    if is_atomic {
        text += &format!("setb c; jbc ea,{name}_off; clr c; {name}_off:; push psw; ");
    }
    for (position, byte) in amount.to_le_bytes().into_iter().enumerate() {
        let add = if position == 0 { "add" } else { "addc" };
        let cell = format!("({counter}+{position})");
        text += &format!("mov a,{cell}; {add} a,#{byte}; mov {cell},a; ");
    }
    if is_atomic {
        text += "pop psw; mov ea,c; ";
    }
    lines(&(text + "pop acc; pop psw; ret"))
}

/// The routines for computed jumps. Each goes to its target, or to what `translations` has for that.
pub fn translator(translations: &[(String, String)]) -> Vec<String> {
    // Both put the target on the stack, where R0 finds it, and end by returning to it.
    let start = format!(
        "{JUMP}:; push dpl; push dph; push psw; push acc; sjmp {JUMP}_add; \
         {RETURN}:; push psw; push acc; clr a; \
         {JUMP}_add:; xch a,r0; push acc; mov a,sp; add a,#-4; xch a,r0; \
         add a,@r0; mov @r0,a; inc r0; clr a; addc a,@r0; mov @r0,a"
    );
    // R0 points at the high byte. Each row has an address and its translation, high bytes first.
    let search = format!(
        "push dpl; push dph; mov dptr,#{JUMP}_rows; \
         {JUMP}_test:; mov a,dpl; cjne a,#<{JUMP}_end,{JUMP}_row; \
         mov a,dph; cjne a,#>{JUMP}_end,{JUMP}_row; sjmp {JUMP}_go; \
         {JUMP}_row:; clr a; movc a,@a+dptr; xrl a,@r0; jnz {JUMP}_miss; \
         dec r0; inc a; movc a,@a+dptr; xrl a,@r0; jz {JUMP}_hit; inc r0; \
         {JUMP}_miss:; inc dptr; inc dptr; inc dptr; inc dptr; sjmp {JUMP}_test; \
         {JUMP}_hit:; mov a,#3; movc a,@a+dptr; mov @r0,a; inc r0; \
         mov a,#2; movc a,@a+dptr; mov @r0,a; \
         {JUMP}_go:; pop dph; pop dpl; pop acc; mov r0,a; pop acc; pop psw; ret; {JUMP}_rows:"
    );
    let mut lines = lines(&format!("{start}; {search}"));
    lines.extend(translations.iter().map(|(from, to)| format!(".dw {from},{to}")));
    lines.extend([format!("{JUMP}_end:"), ".db 0".to_owned()]);
    lines
}

/// The lines of a text in which a semicolon ends each.
pub fn lines(text: &str) -> Vec<String> {
    text.split("; ").map(str::to_owned).collect()
}
