//! What a module shows of how its linear memory is laid out.

use lockstep_recover::{Linked, Memory, Segment};

use crate::Module;
use crate::link::{Linker, Object};
use crate::module::Mode;
use crate::refusal::{Refusal, Result};

const PAGE_BYTES: u64 = 1 << 16;

pub fn memory(linker: &Linker) -> Result<Memory> {
    let module = linker.module;
    let stack_pointer =
        module.survey.stack_pointer.and_then(|it| linker.objects.get(&Object::Global(it)));
    let linked =
        linked(module).map(|linked| Linked { stack_pointer: stack_pointer.copied(), ..linked });
    if !linker.uses_memory {
        return Ok(Memory { linked, ..Memory::default() });
    }
    let mut segments = Vec::new();
    for segment in
        module.data.iter().filter(|segment| !segment.items.is_empty() && segments_fit(module))
    {
        if let Mode::Active { target: 0, offset } = segment.mode {
            let address = offset.ok_or_else(|| Refusal::of("data at an imported address"))?;
            segments.push(Segment {
                address: address as u32,
                bytes: segment.items.clone(),
                is_read_only: segment.name == ".rodata",
                is_whole: matches!(&segment.name[..], ".rodata" | ".data"),
            });
        }
    }
    Ok(Memory {
        segments,
        declared: module.types.as_ref().memory_at(0).initial.saturating_mul(PAGE_BYTES),
        can_grow: linker.objects.contains_key(&Object::Pages),
        linked,
        symbols: module.statics.clone(),
    })
}

/// None unless the module bears a linker's marks. One that has frames must show its stack pointer.
fn linked(module: &Module) -> Option<Linked> {
    let value = |index: usize| module.globals[index].value.map(|bits| bits as u32);
    let named =
        |name: &str| module.globals.iter().position(|global| global.name == name).and_then(value);
    let (data_end, heap_base) = (named("__data_end"), named("__heap_base"));
    let stack_top = module.survey.stack_pointer.and_then(|index| value(index as usize));
    let is_linked = stack_top.is_some() || (data_end.is_some() && !module.survey.writes_globals);
    is_linked.then_some(Linked { stack_pointer: None, stack_top, data_end, heap_base })
}

/// If not, the module traps as it is instantiated.
pub fn segments_fit(module: &Module) -> bool {
    let types = module.types.as_ref();
    let fits = |mode, length: usize, size: &dyn Fn(u32) -> u64| match mode {
        Mode::Active { target, offset: Some(offset) } => {
            offset.saturating_add(length as u64) <= size(target)
        }
        _ => true,
    };
    let memory_size = |index| types.memory_at(index).initial.saturating_mul(PAGE_BYTES);
    module.data.iter().all(|segment| fits(segment.mode, segment.items.len(), &memory_size))
        && module
            .elements
            .iter()
            .all(|it| fits(it.mode, it.items.len(), &|index| types.table_at(index).initial))
}
