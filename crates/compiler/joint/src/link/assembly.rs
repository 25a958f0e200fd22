//! The user's assembly as items, with its names resolved.

use lockstep_assembly::Code;
use lockstep_assembly::symbols::{SAVED, STACK, START_UP, of_area};
use lockstep_assembly::{Environment, Resolved};
use lockstep_mcs51::{ItemKind, Word};
use lockstep_mid::memory::DIRECT_BYTES;
use lockstep_mid::{self as mid, AssemblyId};
use lockstep_source::{Binding, FuncId, Role, Symbol};

use super::items::{Items, cost_label};
use super::{LinkError, anchor_of};
use crate::syntax::{Base, Callee, Fixed, Line, Statement, Step, UnitId};

impl Items<'_> {
    /// A unit that is nothing but its assembly.
    pub(super) fn standalone_assembly(&mut self, id: UnitId) -> Result<(), LinkError> {
        for line in &self.program.units[id].code.lines {
            if let Line::Step(Statement { step: Step::Call { callee, .. }, .. }) = line
                && let Callee::Assembly(block) = *callee
                && let function = self.program.assemblies[block].function
                && let Role::Assembly { bank } = self.context.source.functions[function].role
            {
                self.assembly(block, bank)?;
            }
        }
        Ok(())
    }

    pub(super) fn assembly(&mut self, id: AssemblyId, bank: u8) -> Result<(), LinkError> {
        let (function, assembly) = {
            let block = &self.program.assemblies[id];
            (block.function, &block.assembly)
        };
        let names: Vec<_> =
            assembly.bindings.iter().map(|&it| self.resolve(function, it)).collect();
        let labels: Vec<_> = assembly.labels.iter().copied().map(cost_label).collect();
        let entries = 0..Code::of(assembly).entries.len() as u32;
        let entries: Vec<_> =
            entries.map(|position| self.encoder.symbols.entry(function, position)).collect();
        let symbols = Code::of(assembly).symbols.iter().map(|name| self.linker_symbol(name));
        let symbols = symbols.collect::<Vec<_>>();
        self.linker_symbols.extend(Code::of(assembly).symbols.iter().cloned().zip(symbols.clone()));
        let spot = &|piece: &_| self.sections.spot_of(piece);
        let new_anchor = &mut || self.encoder.symbols.new_anchor();
        let environment = Environment {
            names: &names,
            symbols: &symbols,
            spot,
            labels: &labels,
            entries: &entries,
            bank,
            new_anchor,
        };
        let lines = Code::of(assembly).expand(environment).map_err(LinkError::Assembly)?;

        let boundary = |end: usize| assembly.boundary.map(|labels| cost_label(labels[end]));
        if let Some(label) = boundary(0) {
            self.push(ItemKind::Cost(label));
        }
        let start = self.origins.len();
        for (kind, span) in lines {
            self.origin.span = span;
            self.push(kind);
        }
        self.assembly_extents.push((id, start..self.origins.len()));
        if let Some(label) = boundary(1) {
            self.push(ItemKind::Cost(label));
        }
        Ok(())
    }

    fn resolve(&mut self, function: FuncId, binding: Binding) -> Resolved {
        let object = match binding {
            Binding::Global(id) => Symbol::Global(id),
            Binding::Local(id) => Symbol::Local(function, id),
            Binding::Address(id) => Symbol::Function(id),
            Binding::Callback(id) | Binding::Handler(id) => {
                return Resolved::Function(anchor_of(self.encoder.symbols.unit(id)));
            }
            Binding::Entry(id, position) => {
                return Resolved::Function(self.encoder.symbols.entry(id, position));
            }
        };
        let base = Base::Named(mid::Base::Symbol(object));
        Resolved::Object(self.encoder.symbols.word(Fixed::at(base, 0)))
    }

    fn linker_symbol(&mut self, name: &str) -> Resolved {
        let number = |number: u32| Resolved::Object(Word::Literal(number as u16));
        let symbols = &mut self.encoder.symbols;
        let Some((area, is_length)) = of_area(name) else {
            return match name {
                STACK => number(self.ram.hardware_stack.start),
                SAVED => number(self.borrowed.saved_bytes().wrapping_neg()),
                START_UP => Resolved::Function(anchor_of(self.program.entry)),
                _ => Resolved::Function(
                    *self.marks.entry(name.to_owned()).or_insert_with(|| symbols.new_anchor()),
                ),
            };
        };
        if let Some(extent) = self.sections.extent(&area, |_| symbols.new_anchor()) {
            return Resolved::Function(extent[usize::from(is_length)]);
        }
        let ram = self.ram;
        let bytes = match &*area {
            "IRAM" => 0..ram.sizes.internal,
            "DSEG" => 0..DIRECT_BYTES,
            "ISEG" => ram.idata.clone(),
            "SSEG" => ram.hardware_stack.start..ram.stack_limit,
            "PSEG" => ram.pdata.clone(),
            "XSEG" => ram.xdata.clone(),
            "XISEG" => ram.xdata.end..ram.xdata.end,
            _ => 0..0,
        };
        number(if is_length { bytes.len() as u32 } else { bytes.start })
    }
}
