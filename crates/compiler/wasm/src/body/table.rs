//! Tables and references. A table takes RAM only if an instruction other than a call uses it.

use std::collections::BTreeMap;

use lockstep_source::construct::read;
use lockstep_source::{BinaryOp, Cause, Comparison, Expr, Global, Place, StmtKind};
use wasmparser::Operator;

use super::{Body, U32};
use crate::Module;
use crate::link::Object;
use crate::module::{Constant, Mode, reference_to, referent};
use crate::refusal::{Refusal, Result};

const MAX_STORED_ENTRIES: u64 = 8192;

impl Body<'_, '_> {
    pub(super) fn table_instruction(&mut self, operator: &Operator) -> Result<bool> {
        use Operator::{RefFunc, RefIsNull, RefNull, TableGet, TableGrow, TableSize};
        let value = match *operator {
            RefNull { .. } => self.constant(0, U32),
            RefFunc { function_index } => self.constant(reference_to(function_index), U32),
            RefIsNull => {
                let reference = self.pop();
                self.compare_with(Comparison::Eq, reference, 0)
            }
            TableSize { table } => self.table_size(table)?,
            TableGet { table } => {
                let index = self.pop_simple();
                read(self.entry(table, index)?)
            }
            // A table never grows, which the standard allows: the result is -1 unless nothing is asked for.
            TableGrow { table } => {
                let (more, _, size) = (self.pop(), self.pop(), self.table_size(table)?);
                let is_empty = self.compare_with(Comparison::Eq, more, 0);
                self.binary(BinaryOp::Or, self.with_constant(BinaryOp::Sub, is_empty, 1), size)
            }
            _ => return self.table_update(operator),
        };
        self.push(value);
        Ok(true)
    }

    fn table_update(&mut self, operator: &Operator) -> Result<bool> {
        use Operator::{ElemDrop, TableCopy, TableFill, TableInit, TableSet};
        match *operator {
            TableSet { table } => {
                let (value, index) = (self.pop(), self.pop_simple());
                let entry = self.entry(table, index)?;
                self.settle_for_effect();
                self.emit(StmtKind::Assign(entry, value));
            }
            TableFill { table } => {
                let count = self.pop_simple();
                let value = self.pop_simple();
                let to = self.pop_simple();
                self.write_entries(table, to, count, None, |_, _| value)?;
            }
            TableCopy { dst_table, src_table } => {
                let (array, size) = (self.table(src_table)?, self.table_size(src_table)?);
                self.copy_entries(dst_table, array, size)?;
            }
            TableInit { elem_index, table } => {
                let array =
                    self.linker.object(Object::Elements(elem_index), self.span, |linker| {
                        let bytes = encoded(&linker.module.elements[elem_index as usize].items)?;
                        Ok(Global {
                            read_only: true,
                            ..linker.array(format!("elem{elem_index}"), U32, bytes)
                        })
                    })?;
                let length = self.elements_length(elem_index)?;
                self.copy_entries(table, array, read(length))?;
            }
            ElemDrop { elem_index } => {
                let length = self.elements_length(elem_index)?;
                let zero = self.constant(0, U32);
                self.emit(StmtKind::Assign(length, zero));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn table_size(&mut self, table: u32) -> Result<Expr> {
        let ty = self.linker.module.types.as_ref().table_at(table);
        if ty.table64 {
            return Err(Refusal::of("a 64-bit table"));
        }
        Ok(self.constant(ty.initial, U32))
    }

    /// A value that tells which function is at `index`, and the function for each such value.
    pub(super) fn callees_in(
        &mut self,
        table: u32,
        index: Expr,
    ) -> Result<(Expr, Vec<(u64, u32)>)> {
        let module = self.linker.module;
        self.table_size(table)?;
        if module.survey.changing_tables.contains(&table)
            || module.tables[table as usize] != Some(0)
        {
            let reference = read(self.entry(table, index)?);
            let referenced = module.survey.referenced.iter();
            return Ok((
                self.copied(reference),
                referenced.map(|&it| (reference_to(it), it)).collect(),
            ));
        }
        let entries = first_entries(module, table)?.into_iter();
        Ok((
            index,
            entries.filter_map(|(at, reference)| Some((at, referent(reference)?))).collect(),
        ))
    }

    fn table(&mut self, table: u32) -> Result<Place> {
        self.linker.object(Object::Table(table), self.span, |linker| {
            let module = linker.module;
            let size = linker.module.types.as_ref().table_at(table).initial;
            let first = first_entries(module, table)?;
            let entry = |index| first.get(&index).copied().or(module.tables[table as usize]);
            let entries: Vec<_> = (0..size.min(MAX_STORED_ENTRIES + 1)).map(entry).collect();
            known(module.tables[table as usize])?;
            Ok(linker.array(format!("table{table}"), U32, encoded(&entries)?))
        })
    }

    fn elements_length(&mut self, index: u32) -> Result<Place> {
        let length = self.linker.module.elements[index as usize].usable();
        self.word_variable(Object::ElementsLength(index), format!("elem{index}_length"), length)
    }

    fn entry(&mut self, table: u32, index: Expr) -> Result<Place> {
        let (size, array) = (self.table_size(table)?, self.table(table)?);
        let is_outside = self.compare(Comparison::Ge, index.clone(), size);
        self.trap_if(is_outside, Cause::Table);
        Ok(self.element_at(array, index))
    }

    fn copy_entries(&mut self, table: u32, array: Place, size: Expr) -> Result<()> {
        let count = self.pop_simple();
        let from = self.pop_simple();
        let to = self.pop_simple();
        self.trap_unless_within(&from, &count, size, Cause::Table);
        let is_upwards = self.compare(Comparison::Le, to.clone(), from.clone());
        self.write_entries(table, to, count, Some(is_upwards), |this, step| {
            read(this.element_at(array, this.binary(BinaryOp::Add, from, step)))
        })
    }

    /// Writes `value(step)` at each `to + step`, from the last step down unless `is_upwards` holds.
    fn write_entries(
        &mut self,
        table: u32,
        to: Expr,
        count: Expr,
        is_upwards: Option<Expr>,
        value: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> Result<()> {
        let (size, array) = (self.table_size(table)?, self.table(table)?);
        self.trap_unless_within(&to, &count, size, Cause::Table);
        self.settle_for_effect();
        let (left, step) = (self.temporary(count.ty), self.temporary(count.ty));
        self.assign(left, count.clone());
        let (body, ()) = self.nested(|this| {
            let is_done = this.compare_with(Comparison::Eq, this.read_local(left), 0);
            this.when(is_done, |this| this.emit(StmtKind::Break));
            this.assign(step, this.with_constant(BinaryOp::Sub, this.read_local(left), 1));
            if let Some(is_upwards) = is_upwards {
                this.when(is_upwards, |this| {
                    this.assign(step, this.binary(BinaryOp::Sub, count, this.read_local(left)));
                });
            }
            let entry =
                this.element_at(array, this.binary(BinaryOp::Add, to, this.read_local(step)));
            let value = value(this, this.read_local(step));
            this.emit(StmtKind::Assign(entry, value));
            this.assign(left, this.with_constant(BinaryOp::Sub, this.read_local(left), 1));
        });
        self.emit(StmtKind::Loop(body));
        Ok(())
    }
}

fn known(constant: Constant) -> Result<u64> {
    constant.ok_or_else(|| Refusal::of("a table whose contents come from an import or from GC"))
}

/// Those that the active segments set.
fn first_entries(module: &Module, table: u32) -> Result<BTreeMap<u64, u64>> {
    let mut entries = BTreeMap::new();
    for segment in &module.elements {
        if let Mode::Active { target, offset } = segment.mode
            && target == table
        {
            for (index, &item) in (known(offset)?..).zip(&segment.items) {
                entries.insert(index, known(item)?);
            }
        }
    }
    Ok(entries)
}

fn encoded(references: &[Constant]) -> Result<Vec<u8>> {
    if references.len() as u64 > MAX_STORED_ENTRIES {
        return Err(Refusal::of(format!(
            "a changing table of more than {MAX_STORED_ENTRIES} entries"
        )));
    }
    let words = references.iter().map(|&reference| Ok((known(reference)? as u32).to_le_bytes()));
    Ok(words.collect::<Result<Vec<_>>>()?.concat())
}
