//! What the program has written to the registers that govern interrupts and timers, bit by bit.

use cranelift_entity::SecondaryMap;
use lockstep_mcs51::controller::Pattern;
use lockstep_source::{BinaryOp, GlobalId, Place, PlaceKind, Space, StmtKind, walk_block};

use crate::Input;
use crate::value::Value;

pub const PCON: u8 = 0x87;
/// PCON, and the registers of the 8052's timers.
const CLASSIC: [u8; 13] =
    [PCON, 0x88, 0x89, 0x8a, 0x8b, 0x8c, 0x8d, 0xc8, 0xc9, 0xca, 0xcb, 0xcc, 0xcd];
const MAX_REGISTERS: usize = 32;
/// How many others a chip's description may name.
pub const MAX_CHIP_REGISTERS: usize = MAX_REGISTERS - CLASSIC.len();

/// The bits that may be 0, and those that may be 1. Nothing has been written to a bit in neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bits {
    pub zeros: u8,
    pub ones: u8,
}

/// A byte that is worked out from a register: `bits`, or that register's own bit where it is `kept`.
#[derive(Clone, Copy)]
pub struct Effect {
    pub bits: Bits,
    pub kept: u8,
}

/// By the positions that [`Watched`] gives them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Registers(pub [Bits; MAX_REGISTERS]);

/// A watched register, or one of its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Field {
    pub register: u8,
    pub mask: u8,
}

pub struct Watched {
    addresses: Vec<u8>,
    fields: SecondaryMap<GlobalId, Option<Field>>,
    /// Those that the program writes under two names, as on a chip with pages of registers.
    pub ambiguous: Vec<u8>,
}

impl From<Pattern> for Field {
    fn from(Pattern { register, mask, .. }: Pattern) -> Self {
        Self { register, mask }
    }
}

impl Bits {
    pub const ANY: Self = Self { zeros: 0xff, ones: 0xff };

    pub fn exactly(byte: u8) -> Self {
        Self { zeros: !byte, ones: byte }
    }

    /// Those of its low byte.
    pub fn of(value: Value) -> Self {
        let members = value.resize(false, 1).members();
        members.map(|byte| Self::exactly(byte as u8)).fold(Self::default(), Self::or)
    }

    pub fn or(self, other: Self) -> Self {
        Self { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    pub fn only(self, mask: u8) -> Self {
        Self { zeros: self.zeros & mask, ones: self.ones & mask }
    }

    pub fn as_const(self) -> Option<u8> {
        (self.zeros == !self.ones).then_some(self.ones)
    }

    pub fn may_match(self, Pattern { mask, value, .. }: Pattern) -> bool {
        (value & self.ones | !value & self.zeros) & mask == mask
    }

    pub fn may_differ(self, Pattern { mask, value, .. }: Pattern) -> bool {
        (value & self.zeros | !value & self.ones) & mask != 0
    }
}

impl Effect {
    pub const NONE: Self = Self { bits: Bits { zeros: 0, ones: 0 }, kept: 0xff };

    pub fn writing(bits: Bits) -> Self {
        Self { bits, kept: 0 }
    }

    /// It changes only the bits of `mask`.
    pub fn only(self, mask: u8) -> Self {
        Self { bits: self.bits.only(mask), kept: self.kept | !mask }
    }

    pub fn after(self, old: Bits) -> Bits {
        self.bits.or(old.only(self.kept))
    }

    pub fn combined(self, op: BinaryOp, Bits { zeros, ones }: Bits) -> Self {
        let Self { bits, kept } = self;
        let (zeros, ones, kept) = match op {
            BinaryOp::And => (bits.zeros | zeros, bits.ones & ones, kept & ones),
            BinaryOp::Or => (bits.zeros & zeros, bits.ones | ones, kept & zeros),
            _ => (bits.zeros | ones, bits.ones | ones, kept & zeros),
        };
        Self { bits: Bits { zeros, ones }, kept }
    }
}

impl Registers {
    pub const ANY: Self = Self([Bits::ANY; MAX_REGISTERS]);

    /// Returns whether that has changed any.
    pub fn join(&mut self, other: &Self) -> bool {
        let old = *self;
        for (ours, &theirs) in self.0.iter_mut().zip(&other.0) {
            *ours = ours.or(theirs);
        }
        old != *self
    }
}

impl Watched {
    pub fn of(input: &Input) -> Self {
        let mut addresses = input.controller.registers();
        addresses.extend(CLASSIC);
        addresses.sort_unstable();
        addresses.dedup();
        let mut fields = SecondaryMap::new();
        for (id, global) in &input.program.globals {
            let field = match (global.space, global.address.map(|it| it as u8)) {
                (Some(Space::Sfr), Some(register)) => Field { register, mask: 0xff },
                (Some(Space::Bit), Some(bit)) => Field { register: bit & !7, mask: 1 << (bit % 8) },
                _ => continue,
            };
            fields[id] = addresses.contains(&field.register).then_some(field);
        }
        let mut watched = Self { addresses, fields, ambiguous: Vec::new() };
        watched.find_ambiguous(input);
        watched
    }

    fn find_ambiguous(&mut self, &Input { program, .. }: &Input) {
        let mut names = Vec::new();
        for function in program.functions.values() {
            walk_block(&function.body, &mut |stmt| {
                if let StmtKind::Assign(place, _) = &stmt.kind
                    && let PlaceKind::Global(id) = place.kind
                    && let Some(Field { register, mask: 0xff }) = self.fields[id]
                    && program.globals[id].name.starts_with(char::is_uppercase)
                {
                    names.push((register, &program.globals[id].name));
                }
            });
        }
        names.sort_unstable();
        names.dedup();
        let pairs = names.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        self.ambiguous = pairs.map(|pair| pair[0].0).collect();
    }

    pub fn addresses(&self) -> &[u8] {
        &self.addresses
    }

    pub fn position(&self, address: u8) -> usize {
        self.addresses.binary_search(&address).expect("the register is watched")
    }

    pub fn field(&self, place: &Place) -> Option<Field> {
        if let PlaceKind::Global(id) = place.kind { self.fields[id] } else { None }
    }

    pub fn bits(&self, registers: &Registers, address: u8) -> Bits {
        registers.0[self.position(address)]
    }
}
