//! Linear memory as one array: a window on the module's addresses, around its statics and its stack.
//!
//! A linker reserves far more stack than a chip has, so the stack gets only what it needs. Where
//! the chip allows, the low 16 bits of a pointer are its address in external RAM.

use lockstep_diagnostics::Diagnostic;

use super::stacks::Stacks;
use crate::Prepared;
use crate::execute::Statics;
use crate::prepare::frames::ALIGNMENT;

const ADDRESS_SPACE: u64 = 1 << 16;
/// A stack that has no bound gets at least this.
const LEAST_STACK: u64 = 64;

#[derive(Clone, Copy)]
pub struct Need {
    /// The bytes of the statics and the stack.
    pub least: u64,
    /// Likewise if each must lie at its own address in external RAM.
    pub least_in_place: u64,
    /// More would be of no use.
    pub is_exact: bool,
}

#[derive(Clone, Copy)]
pub struct Room {
    pub bytes: u32,
    /// They start at the address 0 of external RAM.
    pub is_in_place: bool,
}

pub struct Linear {
    /// The address of the array's first byte.
    pub start: u64,
    pub room: Room,
    /// The first address that traps, unless no access can go astray.
    pub limit: Option<u64>,
    /// The statics start at a multiple of 64 KiB, and so at the start of external RAM. The stack is
    /// at the array's end, which has the same low 16 bits as the addresses 64 KiB below it.
    pub wraps: bool,
    /// The first value of the stack pointer.
    pub stack_top: u64,
    /// An address above this that is a constant is a device's.
    pub devices: Option<u64>,
}

/// The parts of a module's memory.
struct Layout {
    statics: Statics,
    /// As far as they are known to go.
    end: u64,
    stacks: Stacks,
    /// The most that the stack can have, below the statics or else above them.
    stack_room: u64,
    is_stack_below: bool,
}

impl Layout {
    fn of(prepared: &Prepared) -> Result<Self, Diagnostic> {
        if prepared.adopts() {
            return Err(Diagnostic::error(
                "linear-memory",
                "the module cannot take a pointer from C",
            ));
        }
        let memory = &prepared.input.memory;
        let statics = Statics::of(memory, prepared.has_heap(), false);
        let linked = memory.linked.unwrap_or_default();
        let end = statics.start.max(memory.segments_end().max(linked.data_end.unwrap_or(0)).into());
        let above = linked.data_end.zip(linked.stack_top).filter(|_| !memory.is_stack_first());
        let above = above.map(|(_, top)| u64::from(top).saturating_sub(aligned(end)));
        let stacks = Stacks::of(prepared)?;
        let layout = Self {
            statics,
            end,
            stacks,
            stack_room: above.unwrap_or(statics.start),
            is_stack_below: above.is_none(),
        };
        if layout.least_stack() > layout.stack_room && !layout.wraps() {
            let message = format!(
                "the stack in linear memory needs {} bytes, but has room for {}",
                layout.least_stack(),
                layout.stack_room
            );
            return Err(Diagnostic::error("linear-memory", message)
                .note("link with a larger stack below the data: `-z stack-size=N --stack-first`"));
        }
        Ok(layout)
    }

    fn least_stack(&self) -> u64 {
        self.stacks.of_handlers() + self.stacks.main.unwrap_or(LEAST_STACK.min(self.stack_room))
    }

    /// Whether the statics start where the low 16 bits of an address are zero.
    fn wraps(&self) -> bool {
        self.statics.start > 0 && self.statics.start.is_multiple_of(ADDRESS_SPACE)
    }

    fn need(&self) -> Need {
        let statics = self.end - self.statics.start;
        let least =
            self.least_stack() + if self.least_stack() > 0 { aligned(statics) } else { statics };
        let below = if self.is_stack_below { self.least_stack() } else { 0 };
        let least_in_place = if self.wraps() { least } else { least + self.statics.start - below };
        Need {
            least,
            least_in_place,
            is_exact: self.statics.is_end_known && self.stacks.main.is_some(),
        }
    }
}

fn aligned(bytes: u64) -> u64 {
    bytes.next_multiple_of(ALIGNMENT.into())
}

pub fn need(prepared: &Prepared) -> Result<Need, Diagnostic> {
    Ok(Layout::of(prepared)?.need())
}

/// Also sets the stacks up in the program.
pub fn window(prepared: &mut Prepared, room: Room) -> Result<Linear, Diagnostic> {
    let layout = Layout::of(prepared)?;
    let (need, Statics { start, is_end_known, .. }) = (layout.need(), layout.statics);
    let bytes = u64::from(room.bytes);
    let spare =
        bytes.saturating_sub(if room.is_in_place { need.least_in_place } else { need.least });
    let wraps = room.is_in_place && layout.wraps();
    let more = match layout.stacks.main {
        Some(_) => 0,
        None if room.is_in_place && layout.is_stack_below && !wraps => layout.stack_room,
        // What is left over may be a heap, or zeroed statics.
        None if is_end_known => spare,
        None => spare / 2,
    };
    let stack = (layout.least_stack() + more - more % u64::from(ALIGNMENT)).min(layout.stack_room);
    let (first, top, limit) = match (wraps, layout.is_stack_below) {
        (true, _) => {
            let end = start + bytes - bytes % u64::from(ALIGNMENT);
            (start, end - ADDRESS_SPACE, end - stack)
        }
        (false, is_below) => {
            let (lowest, top) = if is_below {
                (start - stack, start)
            } else {
                (start, aligned(layout.end) + stack)
            };
            let first = if room.is_in_place { 0 } else { lowest };
            (first, top, first + bytes)
        }
    };
    let stack_top = layout.stacks.install(prepared, top, top - stack);
    // A device above the array would be taken for a part of it, unless it is tested for.
    let limit = Some(limit).filter(|_| !is_end_known || !wraps);
    Ok(Linear {
        start: first,
        room,
        limit,
        wraps,
        stack_top,
        devices: is_end_known.then_some(layout.end),
    })
}
