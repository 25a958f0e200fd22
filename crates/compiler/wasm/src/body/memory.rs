//! Linear memory. Each access is an intrinsic, since only the whole program shows where it goes.

use lockstep_recover::Intrinsic;
use lockstep_source::construct::{element, read};
use lockstep_source::{
    BinaryOp, Cause, Comparison, Expr, ExprKind, Global, IntType, Place, Space, StmtKind,
};
use wasmparser::{MemArg, MemArgTarget, MemoryType, Operator};

use super::{Body, U32, U64};
use crate::link::Object;
use crate::refusal::{Refusal, Result};

const MAX_PAGES: u64 = 1 << 16;

impl Body<'_, '_> {
    pub(super) fn memory_instruction(&mut self, operator: &Operator) -> Result<bool> {
        use Operator::{
            DataDrop, F32Load, F32Store, I32Load, I32Load8S, I32Load8U, I32Load16S, I32Load16U,
            I32Store, I32Store8, I32Store16, I64Load, I64Load8S, I64Load8U, I64Load16S, I64Load16U,
            I64Load32S, I64Load32U, I64Store, I64Store8, I64Store16, I64Store32, MemoryCopy,
            MemoryFill, MemoryGrow, MemoryInit, MemorySize,
        };
        let (signed, unsigned) = (IntType::signed, IntType::unsigned);
        match *operator {
            I32Load { memarg } | F32Load { memarg } => self.load(memarg, U32, U32)?,
            I32Load8S { memarg } => self.load(memarg, signed(1), U32)?,
            I32Load8U { memarg } => self.load(memarg, unsigned(1), U32)?,
            I32Load16S { memarg } => self.load(memarg, signed(2), U32)?,
            I32Load16U { memarg } => self.load(memarg, unsigned(2), U32)?,
            I64Load { memarg } => self.load(memarg, U64, U64)?,
            I64Load8S { memarg } => self.load(memarg, signed(1), U64)?,
            I64Load8U { memarg } => self.load(memarg, unsigned(1), U64)?,
            I64Load16S { memarg } => self.load(memarg, signed(2), U64)?,
            I64Load16U { memarg } => self.load(memarg, unsigned(2), U64)?,
            I64Load32S { memarg } => self.load(memarg, signed(4), U64)?,
            I64Load32U { memarg } => self.load(memarg, unsigned(4), U64)?,
            I32Store8 { memarg } | I64Store8 { memarg } => self.store(memarg, 1)?,
            I32Store16 { memarg } | I64Store16 { memarg } => self.store(memarg, 2)?,
            I32Store { memarg } | F32Store { memarg } | I64Store32 { memarg } => {
                self.store(memarg, 4)?
            }
            I64Store { memarg } => self.store(memarg, 8)?,
            MemorySize { mem } => {
                let pages = self.pages(mem)?;
                self.push(read(pages));
            }
            MemoryGrow { mem } => self.grow(mem)?,
            MemoryFill { mem } => {
                let [to, byte, count] = self.pop_three();
                self.require_pages(mem, &[&to, &count])?;
                self.intrinsic(Intrinsic::Fill, vec![to, byte, count], &[]);
            }
            MemoryCopy { dst_mem, src_mem } => {
                let [to, from, count] = self.pop_three();
                self.require_pages(dst_mem.max(src_mem), &[&to, &from, &count])?;
                self.intrinsic(Intrinsic::Copy, vec![to, from, count], &[]);
            }
            MemoryInit { data_index, mem } => self.copy_data(data_index, mem)?,
            DataDrop { data_index } => {
                let length = self.data_length(data_index)?;
                let zero = self.constant(0, U32);
                self.emit(StmtKind::Assign(length, zero));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn pop_three(&mut self) -> [Expr; 3] {
        let [third, second, first] = [self.pop_simple(), self.pop_simple(), self.pop_simple()];
        [first, second, third]
    }

    fn memory_type(&self, index: u32) -> Result<MemoryType> {
        match self.linker.module.types.as_ref().memory_at(index) {
            _ if index > 0 => Err(Refusal::of("a second memory")),
            MemoryType { memory64: true, .. } => Err(Refusal::of("a 64-bit memory")),
            MemoryType { page_size_log2: Some(..16), .. } => Err(Refusal::of("a custom page size")),
            ty => Ok(ty),
        }
    }

    /// How many the module is told that it has. The chip never has a whole one.
    fn pages(&mut self, index: u32) -> Result<Place> {
        let initial = self.memory_type(index)?.initial;
        self.word_variable(Object::Pages, "pages".to_owned(), initial)
    }

    /// Traps if the memory has no page yet, unless all of `operands` are zero.
    fn require_pages(&mut self, index: u32, operands: &[&Expr]) -> Result<()> {
        self.linker.uses_memory = true;
        if self.memory_type(index)?.initial == 0 {
            let pages = read(self.pages(index)?);
            let is_empty = self.compare_with(Comparison::Eq, pages, 0);
            self.when(is_empty, |this| {
                operands.iter().for_each(|&it| this.trap_if(it.clone(), Cause::Memory))
            });
        }
        Ok(())
    }

    fn grow(&mut self, index: u32) -> Result<()> {
        let most = self.constant(self.memory_type(index)?.maximum.unwrap_or(MAX_PAGES), U32);
        let pages = self.pages(index)?;
        let more = self.pop_simple();
        self.settle_for_effect();
        let result = self.temporary(pages.ty);
        let failure = self.constant(u64::MAX, U32);
        self.assign(result, failure);
        let fits = self.compare(
            Comparison::Le,
            more.clone(),
            self.binary(BinaryOp::Sub, most, read(pages.clone())),
        );
        self.when(fits, |this| {
            this.assign(result, read(pages.clone()));
            this.emit(StmtKind::Assign(
                pages.clone(),
                this.binary(BinaryOp::Add, read(pages), more),
            ));
        });
        self.push(self.read_local(result));
        Ok(())
    }

    /// Traps unless `start + count <= size`, where the sum does not wrap.
    pub(super) fn trap_unless_within(
        &mut self,
        start: &Expr,
        count: &Expr,
        size: Expr,
        cause: Cause,
    ) {
        let is_too_long = self.compare(Comparison::Gt, count.clone(), size.clone());
        self.trap_if(is_too_long, cause);
        let is_too_far = self.compare(
            Comparison::Gt,
            start.clone(),
            self.binary(BinaryOp::Sub, size, count.clone()),
        );
        self.trap_if(is_too_far, cause);
    }

    pub(super) fn element_at(&mut self, array: Place, index: Expr) -> Place {
        let index = self.cast(index, IntType::U16);
        element(self.types(), array, index)
    }

    /// The first arguments of an access.
    fn address(&mut self, memarg: MemArg, base: Expr) -> Result<Vec<Expr>> {
        let MemArg { offset, target: MemArgTarget::Memory(memory), ordering: None, .. } = memarg
        else {
            return Err(Refusal::of("an access to an array, or with an ordering (GC or threads)"));
        };
        let always = self.constant(1, U32);
        self.require_pages(memory, &[&always])?;
        Ok(vec![base, self.constant(offset, U32)])
    }

    pub(super) fn load_from(&mut self, memarg: MemArg, base: Expr, bytes: u8) -> Result<Expr> {
        let (address, ty) =
            (self.address(memarg, base)?, self.linker.int(IntType::unsigned(bytes)));
        Ok(self.intrinsic(Intrinsic::Load(bytes), address, &[ty]).remove(0))
    }

    pub(super) fn store_to(
        &mut self,
        memarg: MemArg,
        base: Expr,
        value: Expr,
        bytes: u8,
    ) -> Result<()> {
        let mut arguments = self.address(memarg, base)?;
        let ty = self.linker.int(IntType::unsigned(bytes));
        arguments.push(match value.kind {
            ExprKind::Cast(loaded) if loaded.ty == ty => *loaded,
            _ => self.cast(value, IntType::unsigned(bytes)),
        });
        self.intrinsic(Intrinsic::Store(bytes), arguments, &[]);
        Ok(())
    }

    pub(super) fn load(&mut self, memarg: MemArg, stored: IntType, result: IntType) -> Result<()> {
        let base = self.pop();
        let value = self.load_from(memarg, base, stored.bytes)?;
        let value = self.cast(value, stored);
        let value = self.cast(value, result);
        self.push(value);
        Ok(())
    }

    pub(super) fn store(&mut self, memarg: MemArg, bytes: u8) -> Result<()> {
        let (value, base) = (self.pop(), self.pop());
        self.store_to(memarg, base, value, bytes)
    }

    fn copy_data(&mut self, index: u32, memory: u32) -> Result<()> {
        let [to, from, count] = self.pop_three();
        let (segment, length) = (self.data(index)?, self.data_length(index)?);
        self.trap_unless_within(&from, &count, read(length), Cause::Memory);
        self.require_pages(memory, &[&to, &count])?;
        // This tests the whole range, even an empty one.
        let zero = self.constant(0, U32);
        self.intrinsic(Intrinsic::Fill, vec![to.clone(), zero.clone(), count.clone()], &[]);
        let done = self.temporary(count.ty);
        self.assign(done, zero.clone());
        let (body, ()) = self.nested(|this| {
            let is_done = this.compare(Comparison::Ge, this.read_local(done), count);
            this.when(is_done, |this| this.emit(StmtKind::Break));
            let [to, from] =
                [to, from].map(|start| this.binary(BinaryOp::Add, start, this.read_local(done)));
            let byte = read(this.element_at(segment, from));
            this.intrinsic(Intrinsic::Store(1), vec![to, zero, byte], &[]);
            this.assign(done, this.with_constant(BinaryOp::Add, this.read_local(done), 1));
        });
        self.emit(StmtKind::Loop(body));
        Ok(())
    }

    fn data(&mut self, index: u32) -> Result<Place> {
        self.linker.object(Object::Data(index), self.span, |linker| {
            let bytes = &linker.module.data[index as usize].items;
            if bytes.len() > u16::MAX.into() {
                return Err(Refusal::of("a data segment of more than 65,535 bytes"));
            }
            let array = linker.array(format!("passive{index}"), IntType::U8, bytes.clone());
            Ok(Global { space: Some(Space::Code), read_only: true, ..array })
        })
    }

    fn data_length(&mut self, index: u32) -> Result<Place> {
        let length = self.linker.module.data[index as usize].usable();
        self.word_variable(Object::DataLength(index), format!("data{index}_length"), length)
    }
}
