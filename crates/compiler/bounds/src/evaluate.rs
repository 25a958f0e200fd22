//! Expressions on sets of values.

use std::num::NonZeroU16;

use lockstep_source::{
    BinaryOp, Comparison, Expr, ExprKind, IntType, Place, PlaceKind, Space, Symbol, TypeId,
};

use crate::access::{Direction, slot_of};
use crate::code::Code;
use crate::critical::EA_FIELD;
use crate::execute::Analyser;
use crate::guards::is_same_value;
use crate::interrupts::Saved;
use crate::nulls::leads_to_code;
use crate::races::Use;
use crate::registers::Field;
use crate::state::State;
use crate::value::Value;

/// None stands for a path that [`Analyser::locate`] drops.
impl Analyser<'_> {
    pub(crate) fn int(&self, ty: TypeId) -> IntType {
        self.input.program.types.as_int(ty)
    }

    pub(crate) fn value(&mut self, code: &Code, state: &State, expr: &Expr) -> Option<Value> {
        let value = self.compute(code, state, expr)?;
        let saved = match &expr.kind {
            ExprKind::Read(place) if !place.volatile => value.saved,
            ExprKind::Read(_) => value.saved.or_else(|| self.saved_in(code, state, expr)),
            _ if !self.has_switches || value.extent == 0 => None,
            _ => self.saved_in(code, state, expr),
        };
        Some(Value { saved, ..value })
    }

    /// What a value says of the switches of interrupts, if it has only been converted or masked.
    fn saved_in(&mut self, code: &Code, state: &State, expr: &Expr) -> Option<NonZeroU16> {
        match &expr.kind {
            ExprKind::Cast(operand) => self.saved_in(code, state, operand),
            ExprKind::Read(place) => match self.gates.watched.field(place) {
                Some(field) => self.save(&state.masking, field),
                None => {
                    let own = code.variable(place).and_then(|variable| state.get(variable).saved);
                    own.or_else(|| self.saved_in_shared(state, place))
                }
            },
            ExprKind::Compare(Comparison::Ne, operand, zero)
                if matches!(zero.kind, ExprKind::Const(0)) =>
            {
                let number = self.saved_in(code, state, operand)?;
                self.saved(number).field.mask.is_power_of_two().then_some(number)
            }
            ExprKind::Binary(BinaryOp::And, operand, mask)
                if let ExprKind::Const(mask) = mask.kind =>
            {
                let number = self.saved_in(code, state, operand)?;
                let whole = Some(self.saved(number)).filter(|it| it.field.mask == 0xff)?;
                let field = Field { mask: u8::try_from(mask).ok()?, ..whole.field };
                let bit = Saved { field, bits: whole.bits.only(field.mask), ..whole };
                self.number_saved(bit).filter(|_| mask.is_power_of_two())
            }
            _ => None,
        }
    }

    /// All threads may save EA in one global. A handler then stores that it is on, and can do so only
    /// while that is true anyway.
    fn saved_in_shared(&self, state: &State, place: &Place) -> Option<NonZeroU16> {
        let PlaceKind::Global(id) = place.kind else { return None };
        let symbol = Symbol::Global(Some(id).filter(|&id| self.saving.contains(id))?);
        let is_spoilt =
            self.spoilt_saves.contains(id) || self.input.pointers.is_address_taken(symbol);
        let cells =
            self.objects.all[self.input.pointers.number(symbol)].cells.filter(|_| !is_spoilt)?;
        state.memory.load(cells, self.int(place.ty).bytes).saved
    }

    /// Notes the globals that hold it, and those in which a handler stores anything else.
    pub(crate) fn note_save(&mut self, place: &Place, value: Value) {
        let is_on = |number| matches!(self.saved(number), Saved { field: EA_FIELD, held: 0, .. });
        let PlaceKind::Global(id) = place.kind else { return };
        if self.root != self.input.program.entry && !value.saved.is_some_and(is_on) {
            self.spoilt_saves.insert(id);
        }
        self.saving.extend(value.saved.map(|_| id));
    }

    fn compute(&mut self, code: &Code, state: &State, expr: &Expr) -> Option<Value> {
        self.work += 1;
        let IntType { bytes: width, signed } = self.int(expr.ty);
        Some(match &expr.kind {
            ExprKind::Const(bits) => Value::exactly(*bits, width),
            ExprKind::Read(place) => match slot_of(code, place) {
                Some(slot) => state.slots[slot],
                None if leads_to_code(&self.input.program.types, expr.ty) => {
                    let pointer = self.read(code, state, place)?;
                    self.narrowed_code_pointer(code, expr, place, pointer)
                }
                None => self.read(code, state, place)?,
            },
            ExprKind::AddressOf(place) => {
                let (pointer, space) = self.address(code, state, place)?;
                converted(pointer, space, width)
            }
            ExprKind::Function(id) => {
                self.objects.pointer_to(self.input, Symbol::Function(*id)).resize(false, 2)
            }
            ExprKind::Unary(op, operand) => self.value(code, state, operand)?.unary(*op),
            ExprKind::Binary(BinaryOp::And, left, right)
                if let Some(whole) = loses_lowest_bit(left, right) =>
            {
                self.value(code, state, whole)?.without_lowest_bit()
            }
            ExprKind::Binary(op, left, right) => {
                let left = self.value(code, state, left)?;
                let mut right = self.value(code, state, right)?;
                if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
                    right = right.resize(false, 1);
                }
                self.work += 2 * u64::from(left.extent | right.extent != 0);
                left.binary(*op, signed, right)
            }
            ExprKind::Compare(comparison, left, right) => {
                let (signed, [left, right]) =
                    self.operands(code, state, *comparison, left, right)?;
                let may_hold = left.satisfying(*comparison, signed, right).is_some();
                let may_fail = left.satisfying(comparison.negated(), signed, right).is_some();
                Value::new((!may_fail).into(), (may_hold && may_fail).into(), 1, width)
            }
            ExprKind::Cast(operand) => {
                if width == 1 && self.wanted.races {
                    self.note_byte_read(operand);
                }
                let types = &self.input.program.types;
                let value = self.value(code, state, operand)?;
                match types.pointee(operand.ty).and(types.pointee(expr.ty)) {
                    Some(_) => converted(value, types.pointer_space(operand.ty), width),
                    None => value.resize(self.int(operand.ty).signed, width),
                }
            }
            ExprKind::Offset(pointer, count) => {
                let element = self.input.program.types.pointee(expr.ty)?;
                self.value(code, state, pointer)?
                    .advanced(self.scaled(code, state, count, element)?)
            }
            ExprKind::Distance(left, right) => {
                let types = &self.input.program.types;
                let size = Value::exactly(types.size(types.pointee(left.ty)?).max(1).into(), width);
                let pointers = [self.value(code, state, left)?, self.value(code, state, right)?];
                let [left, right] = pointers.map(|it| it.resize(false, 2).resize(false, width));
                left.binary(BinaryOp::Sub, true, right).binary(BinaryOp::Div, true, size)
            }
        })
    }

    fn read(&mut self, code: &Code, state: &State, place: &Place) -> Option<Value> {
        if self.search.is_some() {
            return self.read_in_search(code, state, place);
        }
        let width = self.int(place.ty).bytes;
        self.note_shared(code, state, place, Use::Read);
        if !self.is_followed(code, state, place)? {
            return Some(self.volatile_value(place, width));
        }
        let site = self.locate(code, state, place, Direction::Read)?;
        Some(self.load(state, &site, width))
    }

    /// A volatile read is unknown, unless it is volatile only for the sake of another thread, or
    /// nothing else can reach its object.
    pub(crate) fn is_followed(
        &mut self,
        code: &Code,
        state: &State,
        place: &Place,
    ) -> Option<bool> {
        if !place.volatile || code.is_lifted {
            return Some(!place.volatile);
        }
        let object = self.address(code, state, place)?.0.object;
        let object = object.map(|number| &self.objects.all[usize::from(number)]);
        Some(object.is_some_and(|it| it.cells.is_some() && !it.is_read_anew))
    }

    fn volatile_value(&self, place: &Place, width: u8) -> Value {
        match place.kind {
            PlaceKind::Global(id) if self.input.program.globals[id].space == Some(Space::Bit) => {
                Value::new(0, 1, 1, 1)
            }
            _ => Value::any(width),
        }
    }

    /// Generic pointers with one known tag are ordered by their addresses. Others may be in any order.
    pub(crate) fn operands(
        &mut self,
        code: &Code,
        state: &State,
        comparison: Comparison,
        left: &Expr,
        right: &Expr,
    ) -> Option<(bool, [Value; 2])> {
        let values = [self.value(code, state, left)?, self.value(code, state, right)?];
        self.work += 3 * u64::from(values[0].extent | values[1].extent != 0);
        if values[0].width != 3 || matches!(comparison, Comparison::Eq | Comparison::Ne) {
            return Some((self.int(left.ty).signed, values));
        }
        let tags = values.map(|it| [it.low >> 16, (it.low + it.extent) >> 16]);
        let share_tag = tags.as_flattened().iter().all(|&tag| tag == tags[0][0]);
        Some((false, values.map(|it| if share_tag { it.resize(false, 2) } else { Value::any(3) })))
    }

    fn scaled(
        &mut self,
        code: &Code,
        state: &State,
        count: &Expr,
        element: TypeId,
    ) -> Option<Value> {
        let count = self.value(code, state, count)?.resize(self.int(count.ty).signed, 2);
        Some(count.times(self.input.program.types.size(element).into()))
    }

    /// A pointer to the place, and its space unless it is generic.
    pub(crate) fn address(
        &mut self,
        code: &Code,
        state: &State,
        place: &Place,
    ) -> Option<(Value, Option<Space>)> {
        self.work += 1;
        let types = &self.input.program.types;
        let (base, bytes) = match &place.kind {
            PlaceKind::Local(id) => {
                return Some((self.objects.locals[code.id][*id].unwrap_or(Value::any(3)), None));
            }
            PlaceKind::Global(id) => {
                return Some((self.objects.globals[*id].unwrap_or(Value::any(3)), None));
            }
            PlaceKind::Deref(pointer) => {
                return Some((self.value(code, state, pointer)?, types.pointer_space(pointer.ty)));
            }
            PlaceKind::Field(base, index) => {
                (base, Value::exactly(types.field(base.ty, *index).offset.into(), 2))
            }
            PlaceKind::Index(base, index) => (base, self.scaled(code, state, index, place.ty)?),
        };
        let (pointer, space) = self.address(code, state, base)?;
        Some((pointer.advanced(bytes), space))
    }
}

/// The `x` of `x & (x - 1)`.
fn loses_lowest_bit<'a>(left: &'a Expr, right: &'a Expr) -> Option<&'a Expr> {
    let precedes = |less: &Expr, whole: &Expr| match &less.kind {
        ExprKind::Binary(BinaryOp::Sub, from, step) => {
            matches!(step.kind, ExprKind::Const(1)) && is_same_value(from, whole)
        }
        _ => false,
    };
    if precedes(right, left) { Some(left) } else { precedes(left, right).then_some(right) }
}

/// A pointer into `space` as one of `width` bytes.
fn converted(pointer: Value, space: Option<Space>, width: u8) -> Value {
    let plain = pointer.resize(false, width);
    let tag = space.filter(|_| width == 3).map_or(0, |space| u64::from(space.tag()) << 16);
    let converted = Value { low: plain.low | tag, ..plain };
    converted.pointing_into(pointer.object)
}
