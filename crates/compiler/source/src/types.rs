//! Types, with the sizes of SDCC's data model. Nothing is padded or aligned.

use std::ops::Index;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordId(u32);
entity_impl!(RecordId, "record");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Only ever pointed to.
    Void,
    Int(IntType),
    /// Without a space, a pointer to data is generic: a 16-bit address and then a [`Space::tag`].
    /// A pointer to a function is a 16-bit address, and has no space.
    Pointer {
        to: TypeId,
        space: Option<Space>,
    },
    /// A length of zero stands for an unknown one, as in a flexible array member.
    Array {
        element: TypeId,
        length: u32,
    },
    Record(RecordId),
    /// Only ever pointed to. Parameters and results are scalars.
    Function {
        parameters: Vec<TypeId>,
        results: Vec<TypeId>,
        passing: Passing,
    },
}

/// How SDCC hands a function's values over, which matters to a call that leaves the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Passing {
    /// The first argument and the result are in registers, and other arguments on the stack.
    #[default]
    Bytes,
    /// Likewise, but the result is in the carry.
    BitResult,
    /// It has a bit parameter, a record by value or variadic arguments.
    Unsupported,
}

/// A two's complement integer of 1 to 8 bytes. The source tree uses 1, 2, 4 and 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    pub bytes: u8,
    pub signed: bool,
}

impl IntType {
    pub const U8: Self = Self::unsigned(1);
    pub const U16: Self = Self::unsigned(2);
    pub const I16: Self = Self::signed(2);
    pub const I32: Self = Self::signed(4);
    pub const GENERIC_POINTER: Self = Self::unsigned(3);

    pub const fn unsigned(bytes: u8) -> Self {
        Self { bytes, signed: false }
    }

    pub const fn signed(bytes: u8) -> Self {
        Self { bytes, signed: true }
    }
}

/// One of the 8051's memories, and the way it is addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// The first 128 bytes of internal RAM, which an instruction can name directly.
    Data,
    /// All of internal RAM, reached through R0 or R1. It includes `Data`.
    Idata,
    /// The first 256 bytes of external RAM, which one byte can address.
    Pdata,
    /// External RAM.
    Xdata,
    /// Program memory, which cannot be written.
    Code,
    /// The special function registers. Only a global of one byte is here, and nothing points to it.
    Sfr,
    /// The bits that an instruction can name. Only a global byte that is always 0 or 1 is here, and
    /// nothing points to it.
    Bit,
}

impl Space {
    /// The space that has all of this one's memory.
    pub fn memory(self) -> Self {
        match self {
            Self::Data => Self::Idata,
            Self::Pdata => Self::Xdata,
            whole => whole,
        }
    }

    /// The third byte of a generic pointer into this space, as in SDCC.
    pub fn tag(self) -> u8 {
        match self {
            Self::Pdata | Self::Xdata => 0x00,
            Self::Data | Self::Idata | Self::Sfr | Self::Bit => 0x40,
            Self::Code => 0x80,
        }
    }

    /// The space that a generic pointer with this third byte reaches.
    pub fn of_tag(tag: u8) -> Self {
        match tag {
            0x00..0x40 => Self::Xdata,
            0x40..0x80 => Self::Idata,
            0x80.. => Self::Code,
        }
    }

    pub fn address_bytes(self) -> u8 {
        match self {
            Self::Data | Self::Idata | Self::Pdata | Self::Sfr | Self::Bit => 1,
            Self::Xdata | Self::Code => 2,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Idata => "idata",
            Self::Xdata => "xdata",
            Self::Code => "code",
            Self::Pdata => "pdata",
            Self::Sfr => "sfr",
            Self::Bit => "bit",
        }
    }
}

/// A struct or a union. Bit-fields appear as the single bytes that store them.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// A hint for printing. It may be empty, and need not be unique.
    pub name: String,
    pub is_union: bool,
    /// A struct's fields follow one another without gaps; a union's all start at 0.
    /// A record that is only pointed to may have none.
    pub fields: Vec<Field>,
    pub size: u32,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// A hint for printing. It may be empty, and need not be unique.
    pub name: String,
    pub ty: TypeId,
    pub offset: u32,
}

/// Interned types: equal types have equal ids.
#[derive(Clone, Debug, Default)]
pub struct Types {
    types: PrimaryMap<TypeId, Type>,
    ids: FxHashMap<Type, TypeId>,
    pub records: PrimaryMap<RecordId, Record>,
}

impl Types {
    pub fn intern(&mut self, ty: Type) -> TypeId {
        *self.ids.entry(ty).or_insert_with_key(|ty| self.types.push(ty.clone()))
    }

    /// None if it has not been interned.
    pub fn find(&self, ty: &Type) -> Option<TypeId> {
        self.ids.get(ty).copied()
    }

    pub fn int(&mut self, int: IntType) -> TypeId {
        self.intern(Type::Int(int))
    }

    /// A generic pointer to `to`.
    pub fn pointer(&mut self, to: TypeId) -> TypeId {
        self.intern(Type::Pointer { to, space: None })
    }

    /// The size in bytes. `void` and functions count as 1, which is the step of a pointer to them.
    pub fn size(&self, ty: TypeId) -> u32 {
        match &self[ty] {
            Type::Void | Type::Function { .. } => 1,
            Type::Int(int) => int.bytes.into(),
            Type::Pointer { .. } => {
                self.pointer_space(ty).map_or(3, |space| space.address_bytes().into())
            }
            Type::Array { element, length } => self.size(*element).saturating_mul(*length),
            Type::Record(record) => self.records[*record].size,
        }
    }

    pub fn is_scalar(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Int(_) | Type::Pointer { .. })
    }

    /// A scalar as an integer. Pointers are unsigned.
    #[inline]
    pub fn as_int(&self, ty: TypeId) -> IntType {
        match self[ty] {
            Type::Int(int) => int,
            _ => IntType::unsigned(self.size(ty) as u8),
        }
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty] {
            Type::Pointer { to, .. } => Some(to),
            _ => None,
        }
    }

    /// The space that a pointer's type fixes: `Code` for a function, none if it is generic.
    pub fn pointer_space(&self, ty: TypeId) -> Option<Space> {
        match self[ty] {
            Type::Pointer { to, .. } if matches!(self[to], Type::Function { .. }) => {
                Some(Space::Code)
            }
            Type::Pointer { space, .. } => space,
            _ => None,
        }
    }

    pub fn is_generic_pointer(&self, ty: TypeId) -> bool {
        self.pointee(ty).is_some() && self.pointer_space(ty).is_none()
    }

    pub fn record(&self, ty: TypeId) -> Option<&Record> {
        match self[ty] {
            Type::Record(record) => Some(&self.records[record]),
            _ => None,
        }
    }

    /// Whether `ty` or any part of it passes `test`.
    pub fn any_part(&self, ty: TypeId, test: &impl Fn(TypeId) -> bool) -> bool {
        let mut seen = EntitySet::new();
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if test(ty) {
                return true;
            }
            match self[ty] {
                Type::Array { element, .. } => pending.push(element),
                Type::Record(id) if seen.insert(id) => {
                    pending.extend(self.records[id].fields.iter().map(|field| field.ty));
                }
                _ => {}
            }
        }
        false
    }

    /// Whether the value in `bytes` has a scalar that is not zero, and whose type passes `test`.
    pub fn any_nonzero_part(
        &self,
        ty: TypeId,
        bytes: &[u8],
        test: &impl Fn(TypeId) -> bool,
    ) -> bool {
        if bytes.iter().all(|&byte| byte == 0) || !self.any_part(ty, test) {
            return false;
        }
        match self[ty] {
            Type::Array { element, .. } => bytes
                .chunks(self.size(element).max(1) as usize)
                .any(|bytes| self.any_nonzero_part(element, bytes, test)),
            Type::Record(id) => self.records[id].fields.iter().any(|field| {
                let range = field.offset as usize..(field.offset + self.size(field.ty)) as usize;
                bytes.get(range).is_some_and(|bytes| self.any_nonzero_part(field.ty, bytes, test))
            }),
            _ => true,
        }
    }

    /// Field number `index` of the record type `ty`.
    pub fn field(&self, ty: TypeId, index: u32) -> &Field {
        &self.record(ty).expect("only a record has fields").fields[index as usize]
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, ty: TypeId) -> &Type {
        &self.types[ty]
    }
}
