//! The way from assembly into a function of C, and back.
//!
//! A callback starts with blocks that take its arguments from registers and from the stack, and ends
//! with one that puts its result in registers. SDCC's own code around a function would disturb
//! those, so they run before its call and after it.

use lockstep_assembly::Code;
use lockstep_source::{Assembly, FuncId, Role};

use super::Site;
use super::blocks::{load, store};
use crate::Printer;

/// Where assembly calls it.
pub fn label(callback: FuncId) -> String {
    format!("___assembly_{callback}")
}

impl Printer<'_> {
    pub(super) fn callbacks(&mut self) {
        let functions = self.program.functions.iter();
        for (id, function) in functions.filter(|(_, function)| function.role == Role::Callback) {
            let mut blocks = Vec::new();
            function.walk_assembly(&mut |assembly, _| blocks.push(assembly));
            let mut lines = vec![format!("{}:", label(id))];
            let mut positions = 0..;
            for block in blocks.iter().filter(|block| !Code::of(block).outputs.is_empty()) {
                lines.extend(self.glue(id, block));
                for (&register, position) in Code::of(block).outputs.iter().zip(&mut positions) {
                    lines.push(store(register, &self.assembly.passed(position, function.thread)));
                }
            }
            lines.push(format!("lcall _{}", self.names.functions[id].text));
            if let Some(reply) = blocks.iter().find(|block| !Code::of(block).inputs.is_empty()) {
                for (position, &register) in Code::of(reply).inputs.iter().enumerate() {
                    lines.extend(load(register, &self.assembly.passed(position, function.thread)));
                }
                lines.extend(self.glue(id, reply));
            }
            lines.push("ret".to_owned());
            self.assembly.lines.extend(lines);
        }
    }

    /// Such a block runs straight, and so has no labels of any kind.
    fn glue(&mut self, callback: FuncId, block: &Assembly) -> Vec<String> {
        self.instrumented(callback, block, Site::of_block(&label(callback), 0)).running
    }
}
