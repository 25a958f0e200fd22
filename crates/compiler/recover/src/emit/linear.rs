//! Accesses to linear memory as one array. Each is tested, and its address is two bytes from then on.

use lockstep_diagnostics::Diagnostic;
use lockstep_source::construct::binary;
use lockstep_source::{
    BinaryOp, Cause, Comparison, Expr, ExprKind, Global, IntType, Place, Space, StmtKind, TypeId,
};

use super::access::Target;
use super::body::Body;
use super::storage::Stored;
use crate::demand::{constant, count_bytes};
use crate::ir::{Op, U32};
use crate::plan::{Linear, Plan};

/// The array's name.
pub const LINEAR_MEMORY: &str = "memory";

impl<'a> Body<'_, 'a> {
    fn window(&self) -> &'a Linear {
        let Plan::Linear(linear) = self.emitter.plan else { unreachable!("memory is one array") };
        linear
    }

    pub(super) fn linear_target(
        &mut self,
        linear: &Linear,
        at: usize,
        base: Expr,
        offset: u32,
    ) -> Result<Target, Diagnostic> {
        let offset = u64::from(offset);
        let base = self.simple(base);
        if let Some(limit) = linear.limit {
            let lowest = if linear.wraps { 0 } else { linear.start };
            if let ExprKind::Const(bits) = base.kind
                && !(lowest..limit).contains(&(bits + offset))
                && let Some(device) = self.outside(linear, bits + offset)?
            {
                return Ok(device);
            }
            let count = self.accessed_bytes(at);
            self.test(&base, count, (lowest.saturating_sub(offset), limit.checked_sub(offset)));
        }
        let address = self.cast(base, IntType::U16);
        Ok(Target::Linear(self.plus(address, offset.wrapping_sub(linear.start))))
    }

    /// A constant address outside the array is a device's, or a fault.
    fn outside(&mut self, linear: &Linear, address: u64) -> Result<Option<Target>, Diagnostic> {
        let memory = &self.emitter.prepared.input.memory;
        let is_external = address <= u16::MAX.into();
        if is_external
            && linear.devices.is_some_and(|end| address >= end || linear.start > u16::MAX.into())
        {
            let address = self.constant(address, 2);
            return Ok(Some(self.external(address)));
        }
        if address >= memory.declared {
            return Ok(None);
        }
        let message = format!(
            "this access to {address:#x} lies beyond the {} bytes of linear memory",
            linear.room.bytes
        );
        let advice = "for a device in external RAM, use the imports `xdata_read` and `xdata_write`";
        if memory.linked.is_some() {
            let error = Diagnostic::error("linear-memory", message).at(self.span);
            return Err(error.note("data that starts as zero takes memory too").note(advice));
        }
        let warning = Diagnostic::warning("linear-memory", format!("{message}, and always traps"));
        self.emitter.output.warnings.push(warning.at(self.span).note(advice));
        Ok(None)
    }

    fn accessed_bytes(&mut self, at: usize) -> Expr {
        let bytes = match self.function.code[at].op {
            Op::Load(var, _) => self.function.variables[var].int.bytes.into(),
            Op::Store(_, value) => self.function.int(value).bytes.into(),
            ref op => {
                let count = op.count().expect("it is a copy or a fill");
                let Some(bytes) = constant(self.instance, self.function, count) else {
                    let count = self.expr(count, count_bytes(self.instance, self.function, count));
                    let count = self.cast(count, U32);
                    return self.simple(count);
                };
                bytes
            }
        };
        self.constant(bytes, 4)
    }

    /// Traps unless `count` bytes from `base` on lie from `low` up to `end`.
    fn test(&mut self, base: &Expr, count: Expr, (low, end): (u64, Option<u64>)) {
        self.emitter.output.checks.insert(self.span);
        let is_linked = self.emitter.prepared.input.memory.linked.is_some();
        let tests = match end.and_then(|end| end.checked_sub(low)) {
            Some(size) => {
                let (size, above) =
                    (self.constant(size, 4), self.plus(base.clone(), low.wrapping_neg()));
                let room = binary(self.types(), BinaryOp::Sub, size.clone(), count.clone());
                [
                    self.compare(Comparison::Gt, count.clone(), size),
                    self.compare(Comparison::Gt, above, room),
                ]
                .into()
            }
            None => vec![self.constant(1, 1)],
        };
        // An empty slice may have any address that the module's own memory has.
        let matters = if is_linked { count } else { self.constant(1, 1) };
        let all = |this: &mut Self| {
            for fails in tests {
                this.emitter.output.always_traps |= matches!(fails.kind, ExprKind::Const(1));
                this.choose(fails, |this| this.trap(Cause::Memory), |_| {});
            }
        };
        self.choose(matters, all, |_| {});
    }

    fn memory(&mut self) -> Place {
        let room = self.window().room;
        self.stored(Stored::Memory, |this| {
            let array = this.array(LINEAR_MEMORY.to_owned(), vec![0; room.bytes.max(1) as usize]);
            if room.is_in_place {
                Global { space: Some(Space::Xdata), address: Some(0), ..array }
            } else {
                array
            }
        })
    }

    pub(super) fn in_window(&mut self, address: Expr, ty: TypeId) -> Place {
        let memory = self.memory();
        // Devices lie beyond the array's end, so this is no index.
        if self.window().wraps {
            let start = self.address_of(memory);
            let start = self.cast(start, IntType::U16);
            let address = binary(self.types(), BinaryOp::Add, address, start);
            self.in_external(address, ty)
        } else {
            self.in_array(memory, address, ty)
        }
    }

    pub(super) fn copy_segments(&mut self) {
        let Plan::Linear(linear) = self.emitter.plan else { return };
        for (number, segment) in self
            .emitter
            .prepared
            .input
            .memory
            .segments
            .iter()
            .enumerate()
            .filter(|_| linear.room.bytes > 0)
        {
            let from = self.stored(Stored::Segment(number), |this| Global {
                read_only: true,
                ..this.array(format!("data{number}"), segment.bytes.clone())
            });
            let (memory, index) =
                (self.memory(), self.constant(u64::from(segment.address) - linear.start, 2));
            let to = self.in_array(memory, index, from.ty);
            self.emit(StmtKind::Copy { to, from });
        }
    }
}
