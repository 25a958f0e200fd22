//! Finds the global that points to LLVM's stack in linear memory.

use std::collections::BTreeSet;

use wasmparser::Operator::{
    self, GlobalGet, GlobalSet, I32Add, I32Const, I32Sub, LocalGet, LocalSet, LocalTee,
};
use wasmparser::ValType;

use crate::Module;

/// LLVM keeps its stack aligned to this.
const FRAME_ALIGNMENT: u32 = 16;

/// What the code shows of global 0, which is the stack pointer if a linker has made the module.
#[derive(Default)]
pub struct Evidence {
    makes_frames: bool,
    is_written_otherwise: bool,
    is_used: bool,
}

impl Evidence {
    pub fn note_function(&mut self, operators: &[Operator]) {
        let copies = operators.windows(2).filter_map(|pair| match *pair {
            [
                GlobalGet { global_index: 0 },
                LocalSet { local_index } | LocalTee { local_index },
            ] => Some(local_index),
            _ => None,
        });
        let copies = copies.collect();
        let has_frame = operators.windows(4).any(|it| makes_frame(it, &copies));
        let last_write =
            operators.windows(2).rfind(|pair| matches!(pair[1], GlobalSet { global_index: 0 }));
        // Code that has no frame of a fixed size still ends by putting an earlier value back.
        let restores = last_write.is_none_or(|pair| matches!(pair[0], LocalGet { .. }));
        self.makes_frames |= has_frame;
        let uses = |it: &Operator| {
            matches!(it, GlobalGet { global_index: 0 } | GlobalSet { global_index: 0 })
        };
        self.is_used |= operators.iter().any(uses);
        self.is_written_otherwise |= !has_frame && !restores;
    }

    /// A name decides. Only a global without one is judged by its use.
    pub fn stack_pointer(&self, module: &Module) -> Option<u32> {
        let named = module.globals.iter().position(|global| global.name == "__stack_pointer");
        let index = named.or(self.suits_first_global(module).then_some(0))? as u32;
        let ty = module.types.as_ref().global_at(index);
        (ty.mutable && ty.content_type == ValType::I32).then_some(index)
    }

    fn suits_first_global(&self, module: &Module) -> bool {
        let Some(global) = module.globals.first() else { return false };
        (self.makes_frames || !self.is_used)
            && !self.is_written_otherwise
            && module.types.as_ref().memory_count() > 0
            && global.name.is_empty()
            && global.value.is_some_and(|top| is_aligned(top as i32))
    }
}

/// How LLVM starts a function that has a frame, also after Binaryen has rewritten it.
/// `copies` are the locals that get the global's value.
fn makes_frame(operators: &[Operator], copies: &BTreeSet<u32>) -> bool {
    let is_pointer = match operators[0] {
        GlobalGet { global_index } => global_index == 0,
        LocalGet { local_index } => copies.contains(&local_index),
        _ => false,
    };
    let lowers = match operators[1..] {
        [.., GlobalSet { .. }] => false,
        [I32Const { value }, I32Sub, _] => is_aligned(value),
        [I32Const { value }, I32Add, _] => is_aligned(value.wrapping_neg()),
        _ => false,
    };
    is_pointer && lowers
}

fn is_aligned(bytes: i32) -> bool {
    bytes > 0 && bytes.unsigned_abs().is_multiple_of(FRAME_ALIGNMENT)
}
