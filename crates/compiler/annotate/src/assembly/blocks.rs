//! Blocks of assembly in a function of C. Each becomes a subroutine.
//!
//! The counting between two blocks changes the registers. So a value that one may leave for another,
//! as in `ACC = x; parity = P;`, waits in a variable.

use std::collections::BTreeMap;

use lockstep_assembly::instrument::Instrumented;
use lockstep_assembly::{Code, Framing, SHARED_REGISTERS};
use lockstep_source::{Assembly, Author, Binding, Call, FuncId, Program, Role};

use super::{Site, all, named_local, statement};
use crate::Labels;
use crate::function::Body;

/// Stands for a block's name until it is known whether another has the same text.
const OWN: &str = "{block}";
const PSW: u8 = 0xd0;
const R7: u8 = 7;

/// For each thread, those that one of its blocks may set and one may read.
pub fn carried_registers(program: &Program) -> BTreeMap<FuncId, Vec<u8>> {
    let mut uses = BTreeMap::<FuncId, [Vec<u8>; 2]>::new();
    for (id, assembly) in all(program) {
        let function = &program.functions[id];
        if assembly.author != Author::Compiler && function.role == Role::Ordinary {
            let [read, written] = uses.entry(function.thread).or_default();
            read.extend(Code::of(assembly).registers_read());
            written.extend(Code::of(assembly).registers_written());
        }
    }
    let common = |[read, written]: [Vec<u8>; 2]| {
        let registers = SHARED_REGISTERS.into_iter();
        registers.filter(|it| read.contains(it) && written.contains(it)).collect()
    };
    uses.into_iter().map(|(thread, sets)| (thread, common(sets))).collect()
}

/// Moves a variable of C to the register at a direct address.
pub fn load(register: u8, variable: &str) -> Vec<String> {
    match register {
        // Only the flags that arithmetic sets.
        PSW => {
            let fetch = format!("mov a,_{variable}");
            [&fetch, "anl a,#0xc4", "anl psw,#0x3b", "orl psw,a"].map(str::to_owned).to_vec()
        }
        _ => vec![format!("mov {},_{variable}", operand(register))],
    }
}

pub fn store(register: u8, variable: &str) -> String {
    format!("mov _{variable},{}", operand(register))
}

fn operand(register: u8) -> String {
    if register <= R7 { format!("r{register}") } else { format!("{register:#04x}") }
}

impl Body<'_, '_> {
    pub fn assembly(&mut self, assembly: &Assembly, call: &Call) -> Vec<String> {
        let is_counted = matches!(self.printer.labels, Labels::Costs(_));
        if is_counted && let Some(statement) = self.printer.mark(Code::of(assembly)) {
            return vec![statement];
        }
        // The way into a callback and out of it runs these blocks, and passes their bytes.
        let is_hoisted = is_counted && self.function.role == Role::Callback;
        let mut statements = Vec::new();
        for (position, argument) in call.arguments.iter().enumerate() {
            statements.push(format!("{} = {};", self.passed(position), self.converted(argument)));
        }
        if !is_hoisted {
            statements.push(self.call_of_block(assembly));
        }
        let first = if is_hoisted { self.received_bytes } else { 0 };
        self.received_bytes += Code::of(assembly).outputs.len();
        for (position, &result) in (first..).zip(&call.results) {
            statements.push(format!("{} = {};", self.local(result), self.passed(position)));
        }
        statements
    }

    fn passed(&mut self, position: usize) -> String {
        self.printer.assembly.passed(position, self.function.thread)
    }

    fn call_of_block(&mut self, assembly: &Assembly) -> String {
        let code = Code::of(assembly);
        let bank = self.printer.program.handler(self.id).map_or(0, |handler| handler.bank);
        let (framing, mut block) = match self.printer.labels {
            Labels::Costs(_) => {
                let site = Site::of_block(OWN, bank);
                (code.framing(), self.printer.instrumented(self.id, assembly, site))
            }
            Labels::Comments(_) => (Framing::Balanced, self.as_written(assembly)),
        };
        let (mut before, mut after) = self.transfers(assembly);
        if framing == Framing::OnCallersStack {
            let (entry, exit) = self.leaving_the_stack(assembly);
            before.splice(..0, entry);
            after.extend(exit);
        }
        let label = vec![format!("{OWN}:")];
        let running = std::mem::take(&mut block.running);
        let lines = [label, before, running, after, vec!["ret".to_owned()]].concat();
        let name = self.printer.assembly.add_block(bank, lines, block);
        match framing {
            Framing::Balanced => {
                let using = if bank == 0 { String::new() } else { format!(" __using({bank})") };
                self.printer.assembly.declarations.insert(format!("void {name}(void){using};\n"));
                format!("{name}();")
            }
            // Around a call that it sees, SDCC may push registers.
            Framing::OnCallersStack => statement(&[format!("lcall _{name}")]),
            Framing::NeverEnds => statement(&[format!("ljmp _{name}")]),
        }
    }

    fn as_written(&self, assembly: &Assembly) -> Instrumented {
        let code = Code::of(assembly);
        let name = |(binding, (own, _)): (&Binding, &(String, _))| match *binding {
            Binding::Global(id) => format!("_{}", self.printer.names.globals[id].text),
            Binding::Local(id) => format!("_{}", named_local(self.id, id)),
            _ => own.clone(),
        };
        let names = Vec::from_iter(assembly.bindings.iter().zip(&code.names).map(name));
        Instrumented { running: code.text(&names), ..Instrumented::default() }
    }

    /// What fills the block's registers before it, and what keeps them after it.
    fn transfers(&mut self, assembly: &Assembly) -> (Vec<String>, Vec<String>) {
        let (code, thread) = (Code::of(assembly), self.function.thread);
        let parts = &mut self.printer.assembly;
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let carried = parts.carried.get(&thread).filter(|_| assembly.author != Author::Compiler);
        let (read, written) = (code.registers_read(), code.registers_written());
        for register in carried.cloned().unwrap_or_default() {
            let variable = parts.byte(&format!("register{register}"), thread);
            // A register that only some ways write keeps its value on the others.
            if read.contains(&register) || written.contains(&register) {
                before.extend(load(register, &variable));
            }
            after.extend(written.contains(&register).then(|| store(register, &variable)));
        }
        for (position, &register) in code.inputs.iter().enumerate() {
            before.extend(load(register, &parts.passed(position, thread)));
        }
        for (position, &register) in code.outputs.iter().enumerate() {
            after.push(store(register, &parts.passed(position, thread)));
        }
        (before, after)
    }

    /// What takes the block's return address off the stack, and what puts it back. SDCC does not
    /// know of this call, so they keep R0 to R7 too.
    fn leaving_the_stack(&mut self, assembly: &Assembly) -> (Vec<String>, Vec<String>) {
        let (code, thread) = (Code::of(assembly), self.function.thread);
        // What the block calls may run other blocks of its thread.
        let owner = if assembly.callees().next().is_some() { self.id } else { thread };
        let kind = if assembly.callees().next().is_some() { "outer" } else { "saved" };
        let parts = &mut self.printer.assembly;
        let mut changed = [code.registers_written(), code.inputs.clone()].concat();
        changed.extend(parts.carried.get(&thread).into_iter().flatten());
        let [low, high] = ["low", "high"].map(|half| parts.byte(&format!("{kind}_{half}"), owner));
        let mut entry = vec![format!("pop _{high}"), format!("pop _{low}")];
        let mut exit = vec![format!("push _{low}"), format!("push _{high}")];
        for register in (0..=R7).filter(|register| changed.contains(register)) {
            let variable = parts.byte(&format!("{kind}{register}"), owner);
            entry.push(store(register, &variable));
            exit.extend(load(register, &variable));
        }
        (entry, exit)
    }
}

impl super::Parts {
    /// The variable for one of the bytes that a block takes or gives.
    pub(super) fn passed(&mut self, position: usize, thread: FuncId) -> String {
        self.byte(&format!("byte{position}"), thread)
    }

    /// Gives its name in C.
    fn add_block(&mut self, bank: u8, lines: Vec<String>, block: Instrumented) -> String {
        let unused = self.blocks.len() + 1;
        let text = [lines.clone(), block.layout.clone()].concat();
        let number = *self.blocks.entry((bank, text)).or_insert(unused);
        let name = format!("__assembly{number}");
        if number == unused {
            let named = |line: &String| line.replace(OWN, &format!("_{name}"));
            self.lines.extend(lines.iter().map(named));
            let pairs = block.translations.iter().map(|(from, to)| (named(from), named(to)));
            let (layout, translations) =
                (block.layout.iter().map(named).collect(), pairs.collect());
            self.add_layout(Instrumented { layout, translations, ..block });
        }
        name
    }
}
