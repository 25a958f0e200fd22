//! Loads and stores.

use lockstep_diagnostics::Diagnostic;
use lockstep_source::construct::{binary, cast, deref, element, read, with_constant};
use lockstep_source::{
    BinaryOp, Cause, Comparison, Expr, ExprKind, Global, IntType, Place, Space, StmtKind, Type,
    TypeId,
};

use super::body::Body;
use super::expr::split_constant;
use super::storage::Stored;
use crate::facts::{Side, Site};
use crate::ir::Op;
use crate::narrow::Window;
use crate::plan::{Arm, Extent, Plan, Role};
use crate::value::Base;

/// A wider range of external addresses is taken for a monitor's, and not for one device's.
const MAX_DEVICE_BYTES: u64 = 4096;

/// Where one side of an instruction goes.
#[derive(Clone)]
pub enum Target {
    Fixed(Base, u64),
    /// The low bytes of the address, and the places that it may lead to.
    Varying {
        address: Expr,
        arms: Vec<Arm>,
        is_tested: bool,
    },
    /// The low two bytes of an address in linear memory, which has passed its test.
    Linear(Expr),
}

impl Body<'_, '_> {
    pub(super) fn access(&mut self, at: usize) -> Result<(), Diagnostic> {
        let (op, moved) = (&self.function.code[at].op, self.widths.moved[at]);
        if !self.instance.passed[at] {
            self.trap(Cause::Memory);
            return Ok(());
        }
        let (from, to) = match moved {
            0 => (None, None),
            _ => (self.target(at, Side::Read)?, self.target(at, Side::Write)?),
        };
        match (op, from, to) {
            (&Op::Load(var, _), from, _) => {
                let kept = from.map(|from| self.load(&from, moved));
                let (int, bytes) = (self.function.variables[var].int, self.widths.variables[var]);
                if bytes > 0 {
                    let value = self.widened(kept, &self.instance.loaded[&at], int, bytes);
                    self.assign(var, value);
                } else if let Some(value) = kept.filter(Expr::reads_volatile) {
                    self.copied(value);
                }
            }
            (&Op::Store(_, value), _, Some(to)) => {
                let value = self.expr(value, moved);
                self.store(&to, value);
            }
            (_, from, Some(to)) => self.bulk(at, from, to),
            _ => unreachable!("it is live"),
        }
        Ok(())
    }

    pub(super) fn site(&self, at: usize, side: Side) -> Option<&Site> {
        self.instance.sites.get(&(at, side))
    }

    fn target(&mut self, at: usize, side: Side) -> Result<Option<Target>, Diagnostic> {
        let instance = self.instance;
        let Some((_, address)) = self.function.code[at].op.addresses().find(|it| it.0 == side)
        else {
            return Ok(None);
        };
        let site = &instance.sites[&(at, side)];
        if let Some((base, start)) = site.fixed() {
            return Ok(Some(Target::Fixed(base, start)));
        }
        self.reserve_devices(site);
        let plan = self.emitter.plan;
        let base = self.expr(
            address.base,
            plan.address_bytes(self.site(at, Side::Read), self.site(at, Side::Write)),
        );
        Ok(Some(match plan {
            _ if address.is_external => self.external(base),
            Plan::Linear(linear) => self.linear_target(linear, at, base, address.offset)?,
            Plan::Objects(objects) => {
                let address = self.plus(base, address.offset.into());
                Target::Varying { address, arms: objects.arms(site), is_tested: site.is_tested }
            }
        }))
    }

    pub(super) fn external(&mut self, address: Expr) -> Target {
        let arms = vec![Arm { low: 0, high: u16::MAX.into(), object: None }];
        Target::Varying { address, arms, is_tested: false }
    }

    fn reserve_devices(&mut self, site: &Site) {
        for piece in site
            .external
            .pieces()
            .iter()
            .filter(|it| it.high - it.low < MAX_DEVICE_BYTES && it.high <= u16::MAX.into())
        {
            let bytes = vec![0; (piece.high - piece.low + 1) as usize];
            let (key, address) = (Stored::Device(piece.low, piece.high), Some(piece.low as u16));
            self.stored(key, |this| {
                let array = this.array(format!("xdata_{:04x}", piece.low), bytes);
                Global {
                    space: Some(Space::Xdata),
                    address,
                    has_first_value: false,
                    volatile: true,
                    ..array
                }
            });
        }
    }

    /// The same target, `step` bytes further on.
    pub(super) fn moved(&mut self, target: &Target, step: u64) -> Target {
        match target.clone() {
            Target::Fixed(base, start) => Target::Fixed(base, start + step),
            Target::Varying { address, arms, is_tested } => {
                Target::Varying { address: self.plus(address, step), arms, is_tested }
            }
            Target::Linear(address) => Target::Linear(self.plus(address, step)),
        }
    }

    pub(super) fn load(&mut self, from: &Target, bytes: u8) -> Expr {
        let ty = self.ty(bytes);
        if let Target::Fixed(base, start) = *from {
            return self.load_fixed(base, start, bytes);
        }
        if let Some(place) = self.only_place(from, ty) {
            return read(place);
        }
        let local = self.temporary(ty);
        self.at_each_arm(from, ty, &|this, place| {
            this.emit(StmtKind::Assign(this.local(local), read(place)))
        });
        read(self.local(local))
    }

    pub(super) fn store(&mut self, to: &Target, value: Expr) {
        if let Target::Fixed(base, start) = *to {
            return self.store_fixed(base, start, value);
        }
        if let Some(place) = self.only_place(to, value.ty) {
            return self.emit(StmtKind::Assign(place, value));
        }
        let value = self.simple(value);
        self.at_each_arm(to, value.ty, &|this, place| {
            this.emit(StmtKind::Assign(place, value.clone()))
        });
    }

    /// None if it takes a branch to find, or lies in several objects.
    pub(super) fn only_place(&mut self, target: &Target, ty: TypeId) -> Option<Place> {
        match *target {
            Target::Fixed(base, start) => {
                let end = start + u64::from(self.types().size(ty));
                let extent = self
                    .objects()
                    .extents(base, start, end)
                    .next()
                    .filter(|it| it.start <= start && end <= it.end)?;
                Some(self.in_extent(extent, start, ty))
            }
            Target::Varying { ref address, ref arms, is_tested: false } if let [arm] = arms[..] => {
                Some(self.in_arm(arm, address.clone(), ty))
            }
            Target::Varying { .. } => None,
            Target::Linear(ref address) => Some(self.in_window(address.clone(), ty)),
        }
    }

    fn at_each_arm(&mut self, target: &Target, ty: TypeId, access: &dyn Fn(&mut Self, Place)) {
        let Target::Varying { address, arms, is_tested } = target else {
            unreachable!("it has one place")
        };
        let address = self.simple(address.clone());
        self.search(&address, arms, *is_tested, ty, access);
    }

    fn search(
        &mut self,
        address: &Expr,
        arms: &[Arm],
        is_tested: bool,
        ty: TypeId,
        access: &dyn Fn(&mut Self, Place),
    ) {
        let size = u64::from(self.types().size(ty));
        let (arm, rest) = match *arms {
            [] => return self.trap(Cause::Memory),
            [arm, ref rest @ ..] => (arm, rest),
        };
        let Some(last) = (arm.high + 1 - arm.low).checked_sub(size) else {
            return self.search(address, rest, is_tested, ty, access);
        };
        let is_here = match rest {
            _ if is_tested => {
                let above = self.plus(address.clone(), arm.low.wrapping_neg());
                self.compare_with(Comparison::Le, above, last)
            }
            [] => self.constant(1, 1),
            [next, .., last] | [next @ last] => {
                let low = self
                    .cast(address.clone(), IntType::unsigned(Window::spanning(arm.low, last.high)));
                self.compare_with(Comparison::Lt, low, next.low)
            }
        };
        let here = |this: &mut Self| {
            let place = this.in_arm(arm, address.clone(), ty);
            access(this, place);
        };
        self.choose(is_here, here, |this| this.search(address, rest, is_tested, ty, access));
    }

    fn in_arm(&mut self, arm: Arm, address: Expr, ty: TypeId) -> Place {
        let address = self.low_bytes(address, arm.index_bytes());
        if arm.is_foreign() {
            let pointer = self.foreign_pointer(address, ty);
            return deref(self.types(), pointer, false);
        }
        let Some((object, offset)) = arm.object else { return self.in_external(address, ty) };
        let array = self.object(object);
        let (variable, step) = split_constant(address.clone());
        let first = arm.low.wrapping_sub(step) & u64::from(u8::MAX);
        let index = match variable {
            _ if arm.index_bytes() > 1 => self.plus(address, offset.wrapping_sub(arm.low)),
            // Unless the byte wraps within the arm, the constant can join the array's address.
            Some(byte) if first + arm.high - arm.low <= u8::MAX.into() => {
                self.wide_plus(byte, offset.wrapping_sub(first))
            }
            _ => {
                let within = self.plus(address, arm.low.wrapping_neg());
                self.wide_plus(within, offset)
            }
        };
        self.in_array(array, index, ty)
    }

    fn wide_plus(&mut self, byte: Expr, bits: u64) -> Expr {
        if bits == 0 {
            return byte;
        }
        let wide = self.cast(byte, IntType::U16);
        self.plus(wide, bits)
    }

    /// The cast goes inside a sum, so that its constant can join others.
    pub(super) fn low_bytes(&mut self, value: Expr, bytes: u8) -> Expr {
        match value.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right)
                if self.types().size(value.ty) > bytes.into() =>
            {
                let [left, right] = [*left, *right].map(|it| self.low_bytes(it, bytes));
                self.sum(op, left, right)
            }
            _ => self.cast(value, IntType::unsigned(bytes)),
        }
    }

    pub(super) fn in_external(&mut self, address: Expr, ty: TypeId) -> Place {
        let pointer =
            self.program().types.intern(Type::Pointer { to: ty, space: Some(Space::Xdata) });
        deref(self.types(), cast(self.types(), address, pointer), true)
    }

    /// The bytes of an array from `index` on, as a place of type `ty`.
    pub(super) fn in_array(&mut self, array: Place, index: Expr, ty: TypeId) -> Place {
        if array.ty == ty {
            return array;
        }
        let first = element(self.types(), array, index);
        if first.ty == ty {
            return first;
        }
        let (pointer, wider) = (self.address_of(first), self.program().types.pointer(ty));
        deref(self.types(), cast(self.types(), pointer, wider), false)
    }

    pub(super) fn in_extent(&mut self, extent: Extent, start: u64, ty: TypeId) -> Place {
        let (object, index) =
            (self.object(extent.object), self.constant(extent.offset + start - extent.start, 2));
        self.in_array(object, index, ty)
    }

    /// The bytes from `start` on that are in RAM, in parts that one access can move.
    pub(super) fn parts(&self, base: Base, start: u64, count: u64) -> Vec<(Extent, u64, u8)> {
        let (objects, mut parts) = (self.objects(), Vec::new());
        for extent in objects
            .extents(base, start, start + count)
            .filter(|it| objects.objects[it.object].role != Role::Table)
        {
            let (mut at, end) = (start.max(extent.start), extent.end.min(start + count));
            while at < end {
                let bytes = 1 << (end - at).min(8).ilog2();
                parts.push((extent, at, bytes));
                at += u64::from(bytes);
            }
        }
        parts
    }

    fn load_fixed(&mut self, base: Base, start: u64, bytes: u8) -> Expr {
        let parts = self.parts(base, start, bytes.into());
        let is_constant = |byte: &u64| {
            base == Base::Number
                && !parts.iter().any(|&(_, at, size)| (at..at + u64::from(size)).contains(byte))
        };
        let first = |byte: u64| {
            u64::from(self.emitter.prepared.input.memory.first_byte(byte as u32))
                << (8 * (byte - start))
        };
        let bits = (start..start + u64::from(bytes)).filter(is_constant).map(first).sum();
        let mut value = self.constant(bits, bytes);
        for (extent, at, size) in parts {
            let part = match self.objects().objects[extent.object].role {
                Role::Scalar => {
                    let whole = read(self.object(extent.object));
                    let shifted =
                        with_constant(self.types(), BinaryOp::Shr, whole, 8 * (at - extent.start));
                    self.cast(shifted, IntType::unsigned(size))
                }
                _ => {
                    let ty = self.ty(size);
                    read(self.in_extent(extent, at, ty))
                }
            };
            let wide = self.cast(part, IntType::unsigned(bytes));
            value = binary(
                self.types(),
                BinaryOp::Or,
                with_constant(self.types(), BinaryOp::Shl, wide, 8 * (at - start)),
                value,
            );
        }
        value
    }

    fn store_fixed(&mut self, base: Base, start: u64, value: Expr) {
        let parts = self.parts(base, start, self.types().size(value.ty).into());
        let value = if parts.len() > 1 { self.simple(value) } else { value };
        for (extent, at, size) in parts {
            let shifted =
                with_constant(self.types(), BinaryOp::Shr, value.clone(), 8 * (at - start));
            let part = self.cast(shifted, IntType::unsigned(size));
            let place = self.in_extent(extent, at, part.ty);
            self.emit(StmtKind::Assign(place, part));
        }
    }
}
