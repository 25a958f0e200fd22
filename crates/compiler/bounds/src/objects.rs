//! Where each object lies, on the chip and in the analysis's own memory, and who may touch it.

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;
use lockstep_mid::memory::size_of;
use lockstep_source::layout::Home;
use lockstep_source::{FuncId, GlobalId, LocalId, Role, Space, Symbol};

use crate::Input;
use crate::effects::{Effect, Effects};
use crate::memory::{LEAF_BYTES, Memory};
use crate::value::Value;

pub struct Object {
    pub symbol: Symbol,
    pub memory: Space,
    pub address: u16,
    pub size: u32,
    /// An array may be declared without a length.
    pub has_size: bool,
    /// Where its leaves start. None if nothing is known of its contents, since it is volatile, placed
    /// or exposed, or is in the frame of a recursive function.
    pub cells: Option<usize>,
    pub is_written: bool,
    /// The program accesses it as volatile, and something else can reach it.
    pub is_read_anew: bool,
    /// The program has chosen its address.
    pub is_placed: bool,
    /// What it holds comes from outside, until the program writes it.
    pub is_input: bool,
}

/// Whose contents are followed.
#[derive(Clone, Copy)]
pub enum Tracking<'a> {
    /// For all runs at once: those that nothing changes behind the code's back, but for these.
    Private(&'a FixedBitSet),
    /// For a single run: also the volatile ones, unless assembly or hardware may write them.
    All,
}

/// Objects have the numbers that the points-to analysis gives them.
pub struct Objects {
    pub all: Vec<Object>,
    /// A generic pointer to each.
    pub globals: SecondaryMap<GlobalId, Option<Value>>,
    pub locals: SecondaryMap<FuncId, SecondaryMap<LocalId, Option<Value>>>,

    /// Those that lie at address 0 of their memory.
    pub at_zero: Vec<usize>,
    /// Those in RAM whose address is taken, and that may be written.
    pub pointed_to: FixedBitSet,

    /// Before start-up, only code memory is known.
    pub at_reset: Memory,
    /// As start-up leaves it.
    pub initial: Memory,
    /// Only what never changes is known.
    pub constants: Memory,
    /// Whether what a call does may depend on more than its arguments and constants.
    pub reads_state: SecondaryMap<FuncId, bool>,
}

impl Object {
    pub fn is_in_ram(&self) -> bool {
        self.memory != Space::Code
    }

    pub fn leaves(&self) -> std::ops::Range<usize> {
        self.cells.map_or(0..0, |start| start..start + self.size as usize)
    }
}

impl Objects {
    pub fn of(input: &Input, effects: &Effects, tracking: Tracking) -> Self {
        let mut objects = Self {
            all: Vec::new(),
            globals: SecondaryMap::new(),
            locals: SecondaryMap::new(),
            at_zero: Vec::new(),
            pointed_to: FixedBitSet::new(),
            at_reset: Memory::unknown(0),
            initial: Memory::unknown(0),
            constants: Memory::unknown(0),
            reads_state: SecondaryMap::new(),
        };
        let mut end = 0;
        for &symbol in &input.pointers.objects {
            objects.add(input, symbol, tracking, &mut end);
        }
        for number in effects.clobbered.ones() {
            objects.all[number].is_written = true;
        }
        objects.initialise(input, effects, end);
        let is_state = |it: usize| objects.all[it].is_written && objects.all[it].cells.is_some();
        let reads_state = |(id, effect): (FuncId, &Effect)| (id, effect.reads.ones().any(is_state));
        objects.reads_state = effects.of_function.iter().map(reads_state).collect();
        if let Tracking::All = tracking {
            let functions = input.program.functions.iter();
            for (callback, _) in functions.filter(|(_, it)| it.role == Role::Callback) {
                for number in effects.of_function[callback].writes.ones() {
                    objects.all[number].cells = None;
                }
            }
        }
        objects
    }

    fn add(&mut self, input: &Input, symbol: Symbol, tracking: Tracking, end: &mut usize) {
        let program = input.program;
        let (ty, is_volatile, global) = match symbol {
            Symbol::Global(id) => {
                let global = &program.globals[id];
                (global.ty, global.volatile, Some(global))
            }
            Symbol::Local(function, id) => {
                let local = &program.functions[function].locals[id];
                (local.ty, local.volatile, None)
            }
            Symbol::Function(_) => unreachable!("a function is not an object"),
        };
        let number = u16::try_from(self.all.len()).ok();
        let (memory, address, pointer) = match input.layout.homes[&symbol] {
            Home::Fixed(space, address) => {
                let bits = u64::from(space.tag()) << 16 | u64::from(address);
                (space.memory(), address, Some(Value::exactly(bits, 3).pointing_into(number)))
            }
            Home::Frame(_) => (Space::Xdata, 0, None),
        };
        let size = size_of(program, symbol);
        let is_placed = global.is_some_and(|it| it.address.is_some());
        let is_private = global.is_none()
            && !input.pointers.is_address_taken(symbol)
            && !input.pointers.is_changed_from_outside(symbol);
        let is_tracked = match tracking {
            Tracking::Private(exposed) => {
                let is_only_shared = input.marked.private.contains(self.all.len());
                (!is_volatile || is_private || is_only_shared)
                    && !is_placed
                    && !exposed.contains(self.all.len())
            }
            Tracking::All => is_placed || !input.pointers.is_changed_from_outside(symbol),
        };
        let cells = (is_tracked && pointer.is_some() && number.is_some()).then_some(*end);
        *end += cells.map_or(0, |_| (size as usize).next_multiple_of(LEAF_BYTES));
        match symbol {
            Symbol::Global(id) => self.globals[id] = pointer,
            Symbol::Local(function, id) => self.locals[function][id] = pointer,
            Symbol::Function(_) => {}
        }
        let is_constant = global.is_some_and(|it| it.read_only);
        let is_written = global.is_none() || (!is_constant && input.pointers.is_written(symbol));
        // A volatile object that the program gives no value is there for the outside to write.
        let is_blank = global
            .is_some_and(|it| it.relocations.is_empty() && it.bytes.iter().all(|&byte| byte == 0));
        let is_input = global.is_some_and(|it| !it.has_first_value)
            || (is_volatile && !is_written && is_blank);
        if address == 0 && pointer.is_some() && memory != Space::Bit {
            self.at_zero.push(self.all.len());
        }
        if !is_constant && memory != Space::Code && input.pointers.is_address_taken(symbol) {
            self.pointed_to.grow_and_insert(self.all.len());
        }
        let has_size = program.types.size(ty) > 0;
        self.all.push(Object {
            symbol,
            memory,
            address,
            size,
            has_size,
            cells,
            is_written,
            is_read_anew: !input.marked.plain.contains(self.all.len()) && !is_private,
            is_placed,
            is_input,
        });
    }

    /// That of a function whose address is taken.
    pub fn address_of(&self, input: &Input, function: FuncId) -> u64 {
        self.pointer_to(input, Symbol::Function(function)).low & 0xffff
    }

    /// A generic pointer to a global or a function.
    pub fn pointer_to(&self, input: &Input, symbol: Symbol) -> Value {
        match (symbol, input.layout.homes.get(&symbol)) {
            (Symbol::Global(id), _) => self.globals[id].unwrap_or(Value::any(3)),
            (_, Some(&Home::Fixed(space, address))) => {
                Value::exactly(u64::from(space.tag()) << 16 | u64::from(address), 3)
            }
            _ => Value::any(3),
        }
    }

    fn initialise(&mut self, input: &Input, effects: &Effects, bytes: usize) {
        let mut initial = Memory::unknown(bytes);
        let (mut constants, mut at_reset) = (initial.clone(), initial.clone());
        for (number, object) in self.all.iter().enumerate() {
            if effects.by_start_up.contains(number) {
                continue;
            }
            let (Symbol::Global(id), Some(start)) = (object.symbol, object.cells) else { continue };
            let global = &input.program.globals[id];
            for (offset, &byte) in global.bytes.iter().enumerate().filter(|_| !object.is_input) {
                initial.store(start + offset, Value::exactly(byte.into(), 1));
            }
            for it in &global.relocations {
                let pointer = self
                    .pointer_to(input, it.target)
                    .advanced(Value::exactly(u64::from(it.addend as u16), 2));
                initial.store(
                    start + it.offset as usize,
                    pointer.resize(false, it.width).pointing_into(pointer.object),
                );
            }
            if !object.is_written {
                constants.take_leaves(&initial, object.leaves());
            }
            if !object.is_in_ram() {
                at_reset.take_leaves(&initial, object.leaves());
            }
        }
        self.at_reset = at_reset;
        self.initial = initial;
        self.constants = constants;
    }
}
