//! Places: variables, and accesses to memory.

use lockstep_source::{
    BinaryOp, Expr, ExprKind, IntType, LocalId, Place, PlaceKind, Space, Symbol, Type, Types,
};

use super::Lowering;
use crate::{Access, Base, Def, InstKind, Reach, Value};

/// A longer copy or clear is a loop.
pub const UNROLLED_BYTES: u32 = 8;
/// The bytes that an unrolled copy holds in registers at a time.
const CHUNK_BYTES: u32 = 4;

/// An index that is an unsigned byte plus a constant, which can then join the array's address.
fn displaced_byte<'e>(types: &Types, index: &'e Expr) -> Option<(&'e Expr, u32)> {
    let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) = &index.kind else {
        return None;
    };
    let (ExprKind::Cast(byte), &ExprKind::Const(bits)) = (&left.kind, &right.kind) else {
        return None;
    };
    let step = if *op == BinaryOp::Add { bits as u16 } else { (bits as u16).wrapping_neg() };
    (types[byte.ty] == Type::Int(IntType::U8) && types.size(index.ty) > 1)
        .then_some((byte, step.into()))
}

impl Lowering<'_> {
    fn is_variable(&self, local: LocalId) -> bool {
        !self.pointers.in_memory[self.id].contains(local)
    }

    pub(super) fn read(&mut self, place: &Place) -> Value {
        let width = self.context.width(place.ty);
        match place.kind {
            PlaceKind::Local(local) if self.is_variable(local) => {
                self.builder.read((self.id, local), width)
            }
            _ => {
                let access = self.access(place);
                if !self.holds_external_pointer(place) {
                    return self.load(access, width);
                }
                let (address, tag) = (self.load(access, 2), self.tag(Reach::Known(Space::Xdata)));
                self.generic(address, tag)
            }
        }
    }

    /// The tag of such a pointer need not be read, since null has it too.
    fn holds_external_pointer(&self, place: &Place) -> bool {
        let crate::Context { source, placement, .. } = self.context;
        let space = || placement.common_space(&self.pointers.read(source, self.id, place));
        !place.volatile
            && source.types.is_generic_pointer(place.ty)
            && space().map(Space::memory) == Some(Space::Xdata)
    }

    pub(super) fn assign(&mut self, place: &Place, value: Value) {
        match place.kind {
            PlaceKind::Local(local) if self.is_variable(local) => self.set_local(local, value),
            _ => {
                let access = self.access(place);
                self.builder.emit(InstKind::Store(access, value));
            }
        }
    }

    /// Receiving an argument or a result is no access of the program's, so it is never volatile.
    pub(super) fn set_local(&mut self, local: LocalId, value: Value) {
        if self.is_variable(local) {
            return self.builder.write((self.id, local), value);
        }
        let access = self.object(Symbol::Local(self.id, local));
        self.builder.emit(InstKind::Store(access, value));
    }

    pub(super) fn address_of(&mut self, place: &Place, width: u8) -> Value {
        let (access, pointer) = self.locate(place, false);
        if width < 3 {
            return self.builder.resize(access.address, false, width);
        }
        // A pointer that may be null keeps its own tag, as in `&p->first`.
        let tag = match pointer {
            Some(pointer) if self.builder.function.width(pointer) == 3 => self.tag_of(pointer),
            _ => self.tag(access.reach),
        };
        self.generic(access.address, tag)
    }

    pub(super) fn access(&mut self, place: &Place) -> Access {
        Access { volatile: place.volatile, ..self.locate(place, true).0 }
    }

    pub(super) fn object(&mut self, object: Symbol) -> Access {
        let reach = Reach::of(self.context.placement.space_of(object));
        let address = self.builder.function.address(Base::Symbol(object), 0);
        Access { reach, address, volatile: false }
    }

    /// Also gives the pointer that the place is reached through, if there is one.
    fn locate(&mut self, place: &Place, accessed: bool) -> (Access, Option<Value>) {
        let (crate::Context { source, placement, .. }, pointers) = (self.context, self.pointers);
        match &place.kind {
            PlaceKind::Local(local) => (self.object(Symbol::Local(self.id, *local)), None),
            PlaceKind::Global(global) => (self.object(Symbol::Global(*global)), None),
            PlaceKind::Deref(pointer)
                if accessed
                    && source.types.is_generic_pointer(pointer.ty)
                    && let Some(inner @ Place { kind: PlaceKind::Index(array, _), .. }) =
                        place.viewed()
                    && matches!(array.kind, PlaceKind::Local(_) | PlaceKind::Global(_)) =>
            {
                self.locate(inner, accessed)
            }
            PlaceKind::Deref(pointer) => {
                let space = source.types.pointer_space(pointer.ty).or_else(|| {
                    placement.common_space(&pointers.targets(source, self.id, pointer))
                });
                let pointer = self.expr(pointer);
                let reach = space.map_or_else(|| Reach::Tagged(self.tag_of(pointer)), Reach::of);
                let address = self.builder.resize(pointer, false, 2);
                (Access { reach, address, volatile: false }, Some(pointer))
            }
            PlaceKind::Field(base, field) => {
                let (access, pointer) = self.locate(base, accessed);
                (self.displaced(access, source.types.field(base.ty, *field).offset), pointer)
            }
            PlaceKind::Index(base, index) => {
                let (access, pointer) = self.locate(base, accessed);
                if source.types.size(place.ty) == 1
                    && let Some((byte, step)) = displaced_byte(&source.types, index)
                {
                    let (access, offset) = (self.displaced(access, step), self.scaled(byte, 1));
                    let address = self.builder.binary(BinaryOp::Add, false, access.address, offset);
                    return (Access { address, ..access }, pointer);
                }
                let mut offset = self.scaled(index, source.types.size(place.ty));
                // An access stays inside its object, so a small array needs one byte of offset.
                let is_object = matches!(base.kind, PlaceKind::Local(_) | PlaceKind::Global(_));
                let has_wide_address =
                    matches!(access.reach, Reach::Known(Space::Code | Space::Xdata));
                // A further index may come back from the row just past the end, as in `a[n][-1]`.
                let largest = if source.types.is_scalar(place.ty) { 256 } else { 255 };
                if accessed
                    && is_object
                    && has_wide_address
                    && source.types.size(base.ty) <= largest
                {
                    let low = self.builder.resize(offset, false, 1);
                    offset = self.builder.resize(low, false, 2);
                }
                let address = self.builder.binary(BinaryOp::Add, false, access.address, offset);
                (Access { address, ..access }, pointer)
            }
        }
    }

    pub(super) fn displaced(&mut self, access: Access, offset: u32) -> Access {
        // A bit or a register must keep its fixed address.
        if offset == 0 {
            return access;
        }
        let address = self.builder.with_constant(BinaryOp::Add, access.address, offset.into());
        Access { address, ..access }
    }

    fn load(&mut self, access: Access, width: u8) -> Value {
        let value = self.builder.function.new_value(Def::Given, width);
        self.builder.emit(InstKind::Load(value, access));
        value
    }

    pub(super) fn copy(&mut self, to: Access, from: Access, size: u32) {
        if size > UNROLLED_BYTES {
            return self.builder.emit(InstKind::Copy { to, from, size: size as u16 });
        }
        // Volatile bytes move in the same order as in the loop.
        let step = if to.volatile && from.volatile { 1 } else { CHUNK_BYTES };
        for offset in (0..size).step_by(step as usize) {
            let (from, to) = (self.displaced(from, offset), self.displaced(to, offset));
            let chunk = self.load(from, step.min(size - offset) as u8);
            self.builder.emit(InstKind::Store(to, chunk));
        }
    }

    pub(super) fn clear(&mut self, to: Access, size: u32) {
        if size > UNROLLED_BYTES {
            self.builder.emit(InstKind::Clear { to, size: size as u16 });
        } else if size > 0 {
            let zero = self.builder.function.constant(0, size as u8);
            self.builder.emit(InstKind::Store(to, zero));
        }
    }
}
