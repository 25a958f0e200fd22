//! What the front end hands over.

use std::ops::Range;

use lockstep_source::{Cause, FuncId, GlobalId, Program};
use rustc_hash::FxHashMap;

/// Where wasm-ld starts the statics, unless the stack comes first.
pub const GLOBAL_BASE: u32 = 1024;

pub struct Input {
    /// It has only integers, but for the pointers that the host takes and gives, and reaches
    /// linear memory through intrinsics.
    pub program: Program,
    /// The functions that are not plain code of the module.
    pub kinds: FxHashMap<FuncId, FunctionKind>,
    pub memory: Memory,
    pub host: Option<Host>,
}

/// The part of a mixed program that is written in C and assembly. The module's types go on from its own.
pub struct Host {
    pub program: Program,
    /// Its function that the module's pre-main replaces, if the module has `main`.
    pub main: Option<FuncId>,
    pub exports: Vec<Export>,
}

/// A function of the module that the host calls.
#[derive(Clone, Copy)]
pub struct Export {
    /// The host's function, and the one of the module that has its signature and replaces it.
    pub stub: FuncId,
    pub entry: FuncId,
    /// A handler may call it.
    pub is_asynchronous: bool,
}

/// What the host does with a pointer into linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loan {
    pub may_write: bool,
    /// It may use the pointer after the call, or hand it back.
    pub may_keep: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Intrinsic(Intrinsic),
    /// Run-time support, which gets its code later and does not touch linear memory.
    Routine,
    /// It only chooses what to call or which register to reach, so each call gets its own copy.
    Chooser,
    /// This function of the host.
    Foreign(FuncId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `(address, offset) -> value`, of so many bytes. The offset is a constant.
    Load(u8),
    /// `(address, offset, value)`
    Store(u8),
    /// `(address) -> byte`, in external RAM.
    ReadExternal,
    /// `(address, byte)`
    WriteExternal,
    /// `(to, from, count)`, where the two may overlap.
    Copy,
    /// `(to, byte, count)`
    Fill,
    /// `(address) -> pointer`: the host's pointer to that byte.
    Lend(Loan),
    /// `(pointer) -> address`, the other way.
    Adopt,
    Trap(Cause),
    Hint(Hint),
}

/// What a module says of its own time. All operands are constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hint {
    /// `(count, unit)`, and likewise the next three.
    Delay,
    Budget,
    Period,
    Deadline,
    /// `(tag)`, before a loop.
    LoopEnter,
    /// `(tag, most)`, in each round of that loop.
    LoopRound,
}

#[derive(Clone, Default)]
pub struct Memory {
    /// In the order in which start-up copies them.
    pub segments: Vec<Segment>,
    /// The bytes that the module starts with.
    pub declared: u64,
    pub can_grow: bool,
    /// None unless a linker has laid the memory out.
    pub linked: Option<Linked>,
    /// The statics that debug information names.
    pub symbols: Vec<(Range<u32>, String)>,
}

#[derive(Clone)]
pub struct Segment {
    pub address: u32,
    pub bytes: Vec<u8>,
    /// Its name says so.
    pub is_read_only: bool,
    /// It has a linker's name. A tool may have cut the zeros off any other, in the middle of an object.
    pub is_whole: bool,
}

/// The layout of a module from a compiler, whose language keeps each pointer within its object.
#[derive(Clone, Copy, Default)]
pub struct Linked {
    /// None if no code uses it.
    pub stack_pointer: Option<GlobalId>,
    pub stack_top: Option<u32>,
    /// Where the statics end, with those that start as zero.
    pub data_end: Option<u32>,
    pub heap_base: Option<u32>,
}

impl Segment {
    pub fn end(&self) -> u32 {
        self.address.saturating_add(self.bytes.len() as u32)
    }
}

impl Memory {
    pub fn stack_pointer(&self) -> Option<GlobalId> {
        self.linked?.stack_pointer
    }

    /// Where the initialised data ends.
    pub fn segments_end(&self) -> u32 {
        self.segments.iter().map(Segment::end).max().unwrap_or(0)
    }

    /// Whether the stack lies below the statics.
    pub fn is_stack_first(&self) -> bool {
        let Some(Linked { stack_top: Some(top), data_end, .. }) = self.linked else { return false };
        if self.segments.is_empty() && data_end.is_none() {
            // Its top is then the size that was asked for. After zeroed statics it is no round number.
            return top <= GLOBAL_BASE || top.is_power_of_two();
        }
        self.segments.iter().all(|segment| segment.address >= top)
            && data_end.is_none_or(|end| end >= top)
    }

    /// A name for an object that starts at `address`.
    pub fn name_at(&self, address: u32) -> String {
        match self.symbols.iter().find(|(range, _)| range.contains(&address)) {
            Some((range, name)) if range.start == address => name.clone(),
            Some((range, name)) => format!("{name}.{}", address - range.start),
            None => format!("static_{address:x}"),
        }
    }

    pub fn first_byte(&self, address: u32) -> u8 {
        let byte = |segment: &Segment| {
            segment.bytes.get(address.checked_sub(segment.address)? as usize).copied()
        };
        self.segments.iter().rev().find_map(byte).unwrap_or(0)
    }
}
