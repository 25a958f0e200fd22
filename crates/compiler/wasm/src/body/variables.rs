//! Locals and globals. Each exists from its first use.

use std::collections::BTreeMap;

use lockstep_source::construct::{constant, read};
use lockstep_source::{Block, Global, LocalId, Place, PlaceKind, StmtKind};
use wasmparser::{FunctionBody, Operator, ValType};

use super::{Body, U32};
use crate::link::Object;
use crate::refusal::{Refusal, Result};

#[derive(Default)]
pub struct Variables {
    /// The type of each run of declared locals, after the index at which the run ends.
    runs: Vec<(u32, ValType)>,
    used: BTreeMap<u32, Variable>,
}

struct Variable {
    local: LocalId,
    /// The depth and the number of a block in which it has been set. It keeps a value of the
    /// program's own for as long as that block is open.
    set_in: Option<(usize, u32)>,
    /// Its first value of zero may be read.
    needs_zero: bool,
}

impl Variables {
    pub fn new(body: &FunctionBody, parameters: &[LocalId]) -> Result<Self> {
        let parameter = |&local| Variable { local, set_in: Some((0, 0)), needs_zero: false };
        let mut variables =
            Self { runs: Vec::new(), used: (0..).zip(parameters.iter().map(parameter)).collect() };
        let mut end = parameters.len() as u32;
        for run in body.get_locals_reader()? {
            let (count, ty) = run?;
            end += count;
            variables.runs.push((end, ty));
        }
        Ok(variables)
    }
}

impl Body<'_, '_> {
    /// Returns whether the instruction is one of these. So do the other kinds.
    pub(super) fn variable_instruction(&mut self, operator: &Operator) -> Result<bool> {
        match *operator {
            Operator::LocalGet { local_index } => self.get_local(local_index)?,
            Operator::LocalSet { local_index } => self.set_local(local_index)?,
            Operator::LocalTee { local_index } => {
                self.set_local(local_index)?;
                self.get_local(local_index)?;
            }
            Operator::GlobalGet { global_index } => {
                let global = self.global(global_index)?;
                self.push(read(global));
            }
            Operator::GlobalSet { global_index } => {
                let global = self.global(global_index)?;
                let value = self.pop();
                self.settle_for_effect();
                self.emit(StmtKind::Assign(global, value));
            }
            Operator::Drop => {
                self.pop();
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn name_of_local(&self, function: u32, index: u32) -> String {
        let name = self.linker.module.functions[function as usize].local_names.get(&index);
        name.filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| format!("local{index}"))
    }

    /// Also says whether every way to this point has set it.
    fn variable(&mut self, index: u32) -> Result<(&mut Variable, bool)> {
        if !self.variables.used.contains_key(&index) {
            let runs = &self.variables.runs;
            let ty =
                self.linker.value_type(runs[runs.partition_point(|&(end, _)| end <= index)].1)?;
            let name = self.name_of_local(self.current.expect("code is being read"), index);
            let local = self.new_local(name, ty);
            self.variables.used.insert(index, Variable { local, set_in: None, needs_zero: false });
        }
        let variable = self.variables.used.get_mut(&index).expect("it has been added");
        let is_open = |(depth, number): (usize, u32)| {
            self.frames.get(depth).is_some_and(|it| it.number == number)
        };
        let is_set = variable.set_in.is_some_and(is_open);
        Ok((variable, is_set))
    }

    fn get_local(&mut self, index: u32) -> Result<()> {
        let (variable, is_set) = self.variable(index)?;
        variable.needs_zero |= !is_set;
        let local = variable.local;
        self.push(self.read_local(local));
        Ok(())
    }

    fn set_local(&mut self, index: u32) -> Result<()> {
        let depth = self.frames.len() - 1;
        let here = (depth, self.frames[depth].number);
        let (variable, is_set) = self.variable(index)?;
        if !is_set {
            variable.set_in = Some(here);
        }
        let local = variable.local;
        let value = self.pop();
        self.settle_readers(|place| matches!(place.kind, PlaceKind::Local(read) if read == local));
        self.assign(local, value);
        Ok(())
    }

    /// The statements that start the function, once all of it has been read.
    pub(super) fn first_values(&self) -> Block {
        let zeroed = self.variables.used.values().filter(|variable| variable.needs_zero);
        let places = zeroed.map(|variable| self.local(variable.local));
        places
            .map(|place| {
                self.statement(StmtKind::Assign(place.clone(), constant(0, place.ty, self.span)))
            })
            .collect()
    }

    /// A global of 32 bits that the module does not name.
    pub(super) fn word_variable(
        &mut self,
        object: Object,
        name: String,
        first: u64,
    ) -> Result<Place> {
        self.linker.object(object, self.span, |linker| {
            let word = linker.int(U32);
            Ok(linker.scalar(name, word, first))
        })
    }

    pub(super) fn global(&mut self, index: u32) -> Result<Place> {
        let module = self.linker.module;
        self.linker.object(Object::Global(index), self.span, |linker| {
            let global = &module.globals[index as usize];
            let declared = module.types.as_ref().global_at(index);
            let ty = linker.value_type(declared.content_type)?;
            let bits = global.value.ok_or_else(|| {
                Refusal::of("a global whose value comes from an import or from GC")
            })?;
            let name =
                if global.name.is_empty() { format!("global{index}") } else { global.name.clone() };
            Ok(Global {
                external_linkage: global.is_exported,
                read_only: !declared.mutable,
                ..linker.scalar(name, ty, bits)
            })
        })
    }
}
