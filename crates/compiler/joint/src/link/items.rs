//! From LIN to the assembler's items.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use lockstep_assembly::Resolved;
use lockstep_assembly::area::CODE;
use lockstep_mcs51::Operand as Asm;
use lockstep_mcs51::{
    Address, Anchor, Byte, CostLabel, Item, ItemKind, Mnemonic, Piece, Word, filler, sfr,
};
use lockstep_mid::{AssemblyId, BlockId, Context, Origin};
use lockstep_source::calls::CalleeSet;
use lockstep_source::linking::Start;
use lockstep_source::{FuncId, GlobalId, LabelId, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::{AT_DPTR, Encoder};
use super::guests::Borrowed;
use super::nesting::Nesting;
use super::runtime::{self, Generic, instruction};
use super::sections::Sections;
use super::symbols::{Symbols, anchor_of};
use super::{LinkError, Ram, Watch};
use crate::ltl::{Lin, Location, Ltl};
use crate::syntax::{
    Access, Callee, Code, Edge, Exit, Fetched, Fixed, Line, Operand, Operation, Reach, Statement,
    Step, UnitId, UnitKind,
};

pub struct Items<'a> {
    pub(super) program: &'a Lin,
    pub(super) context: &'a Context<'a>,
    pub(super) ram: &'a Ram,
    pub encoder: Encoder<'a>,
    pub items: Vec<Item>,
    /// One for each item. The assembler knows an item's origin as a position in these two.
    pub origins: Vec<Origin>,
    pub watches: Vec<Watch>,
    pub sections: Sections,
    /// Up to here, code memory holds only the vectors and what has an address of its own.
    pub vectors_end: u32,
    /// What the piece with each origin holds, where that is an object.
    pub objects: FxHashMap<u32, GlobalId>,
    /// The origins of each function that moves its return address to a frame.
    pub framed: Vec<Range<u32>>,
    /// As [`super::Linked::unsaved`].
    pub unsaved: Vec<FuncId>,
    pub(super) origin: Origin,
    /// The items of each unit.
    pub(super) extents: SecondaryMap<UnitId, Range<usize>>,
    /// As [`super::Linked::assembly_extents`].
    pub(super) assembly_extents: Vec<(AssemblyId, Range<usize>)>,
    /// As [`super::Linked::saved_frames`].
    pub(super) saved_frames: BTreeMap<FuncId, Vec<u8>>,
    /// The places in the pre-main that have names for assembly.
    pub(super) marks: FxHashMap<String, Anchor>,
    /// What each symbol of the linker stands for, if assembly names it.
    pub(super) linker_symbols: FxHashMap<String, Resolved>,
    /// What the unit that is being written must leave as it finds it.
    pub(super) borrowed: Borrowed,
    /// Start-up is not where reset leads, so a jump stands there.
    pub(super) jumps_at_reset: bool,
    /// The unit that is being written.
    pub(super) current: UnitId,
    /// Where the returns of each handler lead.
    pub(super) epilogues: SecondaryMap<UnitId, Option<Anchor>>,
    block_starts: SecondaryMap<BlockId, Option<Anchor>>,
    set_anchors: SecondaryMap<CalleeSet, Option<Arc<[Anchor]>>>,
    pub(super) generics: IndexMap<Generic, Anchor>,
    /// Where the blocks of compiled code start.
    pub(super) block_anchors: FxHashSet<Anchor>,
}

pub(super) fn cost_label(label: LabelId) -> CostLabel {
    CostLabel::from_u32(label.as_u32())
}

impl<'a> Items<'a> {
    pub fn of(
        program: &'a Lin,
        context: &'a Context<'a>,
        ram: &'a Ram,
        priority_levels: Option<u8>,
        jumps_at_reset: bool,
    ) -> Result<(Self, Nesting), LinkError> {
        let symbols = Symbols::new(program, context, ram);
        let mut items = Self {
            program,
            context,
            ram,
            encoder: Encoder { ram: &ram.threads[&context.source.entry], symbols },
            watches: Vec::new(),
            sections: Sections::of(&context.source.linking),
            vectors_end: 0,
            objects: FxHashMap::default(),
            framed: Vec::new(),
            unsaved: Vec::new(),
            extents: SecondaryMap::new(),
            assembly_extents: Vec::new(),
            saved_frames: BTreeMap::new(),
            marks: FxHashMap::default(),
            linker_symbols: FxHashMap::default(),
            borrowed: Borrowed::default(),
            jumps_at_reset,
            current: program.entry,
            epilogues: SecondaryMap::new(),
            items: Vec::new(),
            origins: Vec::new(),
            origin: program.units[program.entry].header.origin,
            block_starts: SecondaryMap::new(),
            set_anchors: SecondaryMap::new(),
            generics: IndexMap::new(),
            block_anchors: FxHashSet::default(),
        };
        let sections = items.sections_of_units();
        for id in items.order() {
            items.start_piece(id, sections[id].unwrap_or(CODE));
            let start = items.items.len();
            items.unit(id)?;
            items.extents[id] = start..items.items.len();
            if program.units[id].header.frame_size > 0 {
                items.framed.push(start as u32..items.items.len() as u32);
            }
        }
        let nesting = items.nesting(priority_levels);
        items.save_registers(&nesting)?;
        for (generic, anchor) in items.generics.clone() {
            let code = generic.code(anchor, &context.core.timing, &mut items.encoder.symbols);
            let alignment = 1 + u16::from(context.core.timing.is_odd_target_slow);
            items.push(ItemKind::Piece(Piece { spot: items.sections.spot(CODE), alignment }));
            for kind in code {
                items.push(kind);
            }
        }
        items.constants();
        items.place_start_up();
        Ok((items, nesting))
    }

    pub fn first_unencodable(&self) -> Option<Origin> {
        let is_unencodable = |item: &&Item| match &item.kind {
            ItemKind::Instruction(instruction) => instruction.form().is_err(),
            ItemKind::Branch { condition, .. } => condition.branch_to(0).form().is_err(),
            _ => false,
        };
        self.items.iter().find(is_unencodable).map(|item| self.origins[item.origin as usize])
    }

    pub(super) fn item(&mut self, kind: ItemKind, watch: Watch) -> Item {
        self.origins.push(self.origin);
        self.watches.push(watch);
        Item { kind, origin: self.origins.len() as u32 - 1 }
    }

    pub(super) fn push(&mut self, kind: ItemKind) {
        self.push_watched(kind, Watch::default());
    }

    fn push_watched(&mut self, kind: ItemKind, watch: Watch) {
        let item = self.item(kind, watch);
        self.items.push(item);
    }

    fn unit(&mut self, id: UnitId) -> Result<(), LinkError> {
        let unit = &self.program.units[id];
        self.origin = unit.header.origin;
        self.encoder.ram = &self.ram.threads[&unit.header.thread];
        self.encoder.symbols.thread = unit.header.thread;
        self.block_starts.clear();
        self.current = id;
        let source = self.context.source;
        let handler = unit.header.function().and_then(|function| source.handler(function));
        let is_reset = id == self.program.entry && source.linking.start == Start::Compiled;
        let has_vector = is_reset || handler.is_some_and(|it| it.vector.is_some());
        if let UnitKind::Function(function) = unit.header.kind
            && let Role::Assembly { .. } = self.context.source.functions[function].role
        {
            // That of a handler stands at its vector.
            return if has_vector { Ok(()) } else { self.standalone_assembly(id) };
        }
        let anchor = anchor_of(id);
        let name = self.program.names[id].clone();
        self.push(match unit.header.kind {
            _ if has_vector => ItemKind::Anchor(anchor),
            UnitKind::Function(_) => ItemKind::Function { anchor, name },
            UnitKind::Routine => ItemKind::Routine { anchor, name },
        });
        let mut lines = Vec::new();
        unit.code.for_each(|starting, fetched| lines.push((starting.to_vec(), fetched)));
        if is_reset {
            self.reset()?;
        }
        self.epilogues[id] = handler.map(|_| self.encoder.symbols.new_anchor());
        self.borrowed = self.borrowed_by(id)?;
        // The first label of a thread with a vector stands there.
        let has_prologue = id == self.program.entry || !self.borrowed.is_empty();
        if has_prologue && !has_vector {
            self.first_label(id)?;
        }
        if id == self.program.entry {
            let below_stack = (self.ram.hardware_stack.start - 1) as u8;
            self.push(instruction(Mnemonic::Mov, &[Asm::Direct(sfr::SP), Asm::imm8(below_stack)]));
        }
        self.borrowed.saving().into_iter().for_each(|kind| self.push(kind));
        for (starting, fetched) in lines.into_iter().skip((has_vector || has_prologue).into()) {
            let start = self.items.len();
            for block in starting {
                let anchor = self.block_anchor(block);
                self.block_anchors.insert(anchor);
                self.push(ItemKind::Anchor(anchor));
            }
            let translated = match fetched {
                Fetched::Step(Statement {
                    step: Step::Call { callee: Callee::Assembly(block), .. },
                    origin,
                }) => {
                    self.origin = *origin;
                    self.assembly(*block, self.encoder.ram.bank)?;
                    continue;
                }
                Fetched::Step(statement) => self.step(statement),
                Fetched::Exit(exit, origin) => self.exit(exit, *origin, self.epilogues[id]),
            };
            translated.ok_or(LinkError::NoInstruction(self.origin))?;
            self.refuse_taken_registers(start)?;
        }
        Ok(())
    }

    pub(super) fn first_label(&mut self, id: UnitId) -> Result<(), LinkError> {
        match self.program.units[id].code.lines.first() {
            Some(Line::Step(Statement { step: Step::Cost(label), .. })) => {
                self.push(ItemKind::Cost(cost_label(*label)));
                Ok(())
            }
            _ => Err(LinkError::NoInstruction(self.origin)),
        }
    }

    fn external(&mut self, external: lockstep_source::External) {
        let (mut watch, code) = runtime::external(external);
        for kind in code {
            self.push_watched(kind, std::mem::take(&mut watch));
        }
    }

    fn is_far(&self, unit: UnitId) -> bool {
        self.program.units[unit].header.is_far
    }

    /// Gives the last item of a call.
    fn call(&mut self, unit: UnitId) -> Option<ItemKind> {
        if !self.is_far(unit) {
            return Some(ItemKind::Call(anchor_of(unit)));
        }
        let address = Address { anchor: anchor_of(unit), offset: 0 };
        for (number, byte) in (0..).zip([Byte::Low, Byte::High, Byte::Bank]) {
            self.push(instruction(Mnemonic::Mov, &[Asm::R(number), Asm::Imm8(byte(address))]));
        }
        Some(ItemKind::CallFar {
            trampoline: self.trampolines()?[0],
            targets: Arc::new([address.anchor]),
        })
    }

    /// Gives the last item of a return.
    fn leave(&mut self) -> Option<ItemKind> {
        if self.is_far(self.current) {
            return Some(ItemKind::Jump { target: self.trampolines()?[1], labels: Vec::new() });
        }
        self.borrowed.restoring().into_iter().for_each(|kind| self.push(kind));
        Some(instruction(Mnemonic::Ret, &[]))
    }

    pub fn trampolines(&mut self) -> Option<[Anchor; 2]> {
        let entries = self.context.source.linking.trampolines?;
        Some(entries.map(|(function, position)| self.encoder.symbols.entry(function, position)))
    }

    fn block_anchor(&mut self, block: BlockId) -> Anchor {
        *self.block_starts[block].get_or_insert_with(|| self.encoder.symbols.new_anchor())
    }

    fn edge(&mut self, edge: &Edge) -> (Anchor, Vec<CostLabel>) {
        (self.block_anchor(edge.target), edge.labels.iter().copied().map(cost_label).collect())
    }

    fn table(&mut self, edges: &[Edge]) {
        let anchor = self.encoder.symbols.new_anchor();
        let table = Asm::Imm16(Word::Address(Address { anchor, offset: 0 }));
        self.push(instruction(Mnemonic::Mov, &[Asm::Dptr, table]));
        self.push(ItemKind::JumpTable(edges.len() as u8));
        self.push(ItemKind::Anchor(anchor));
        for edge in edges {
            let (target, labels) = self.edge(edge);
            self.push(ItemKind::Keep { reach: lockstep_mcs51::Reach::Long, is_exact: true });
            self.push(ItemKind::Jump { target, labels });
        }
    }

    fn pointer_targets(
        &mut self,
        pointer: [Operand<Location>; 2],
        set: CalleeSet,
    ) -> Option<Arc<[Anchor]>> {
        let anchors = || self.program.callee_sets[set].iter().copied().map(anchor_of).collect();
        (pointer == AT_DPTR).then(|| self.set_anchors[set].get_or_insert_with(anchors).clone())
    }

    fn step(&mut self, statement: &Statement<Ltl>) -> Option<()> {
        self.origin = statement.origin;
        let watch = match &statement.step {
            Step::Do(operation) => Watch::of_operation(operation),
            Step::JumpIf { test, .. } => Watch::of_test(test),
            _ => Watch::default(),
        };
        let kind = match statement.step {
            Step::Cost(label) => ItemKind::Cost(cost_label(label)),
            Step::Do(Operation::Pad { cycles, .. }) => {
                let (timing, symbols) = (&self.context.core.timing, &mut self.encoder.symbols);
                filler(cycles, timing, &mut || symbols.new_anchor())
                    .into_iter()
                    .for_each(|kind| self.push(kind));
                return Some(());
            }
            Step::Do(Operation::Store { to, from }) if let Reach::Stream { starts } = to.reach => {
                let pointer = if starts { AT_DPTR } else { [Operand::ZERO; 2] };
                (from == Operand::Place(Location::A)
                    && (to.pointer, to.plus) == (pointer, Fixed::ZERO))
                    .then_some(())?;
                runtime::stream(self.context.core.second_dptr?, starts)
                    .into_iter()
                    .for_each(|kind| self.push(kind));
                return Some(());
            }
            Step::Do(operation) => self.operation(operation)?,
            Step::Call { callee: Callee::Direct(unit), .. } => self.call(unit)?,
            Step::Call { callee: Callee::Indirect(pointer, set), .. } => {
                ItemKind::CallIndirect { targets: self.pointer_targets(pointer, set)? }
            }
            Step::Call { callee: Callee::External(external), .. } => {
                self.external(external);
                return Some(());
            }
            Step::Call { callee: Callee::Assembly(_), .. } => return None,
            Step::JumpIf { test, when, ref edge } => {
                let (target, labels) = self.edge(edge);
                ItemKind::Branch { condition: self.encoder.condition(test, when)?, target, labels }
            }
            Step::Extension(extension) => match extension {},
        };
        self.push_watched(kind, watch);
        Some(())
    }

    fn operation(&mut self, operation: Operation<Location>) -> Option<ItemKind> {
        let reach = Reach::Tagged(Operand::Place(Location::B));
        let is_generic =
            |it: Access<_>| (it.reach, it.pointer, it.plus) == (reach, AT_DPTR, Fixed::ZERO);
        let generic = match operation {
            Operation::Load { to: Location::A, from } if is_generic(from) => Generic::Load,
            Operation::Store { to, from: Operand::Place(Location::A) } if is_generic(to) => {
                Generic::Store
            }
            _ => return self.encoder.instruction(operation).map(ItemKind::Instruction),
        };
        let symbols = &mut self.encoder.symbols;
        Some(ItemKind::Call(*self.generics.entry(generic).or_insert_with(|| symbols.new_anchor())))
    }

    fn exit(&mut self, exit: &Exit<Ltl>, origin: Origin, epilogue: Option<Anchor>) -> Option<()> {
        self.origin = origin;
        let kind = match *exit {
            Exit::Goto(ref edge) => {
                let (target, labels) = self.edge(edge);
                ItemKind::Jump { target, labels }
            }
            Exit::Table { offset: Operand::Place(Location::A), ref edges } => {
                self.table(edges);
                return Some(());
            }
            Exit::Branch { .. }
            | Exit::Table { .. }
            | Exit::TailCall { callee: Callee::Assembly(_), .. } => {
                return None;
            }
            Exit::Return(_) if let Some(target) = epilogue => {
                ItemKind::Jump { target, labels: Vec::new() }
            }
            Exit::Return(_) => self.leave()?,
            Exit::TailCall { callee: Callee::Direct(unit), .. }
                if self.is_far(unit) || self.is_far(self.current) =>
            {
                let call = self.call(unit)?;
                self.push(call);
                self.leave()?
            }
            Exit::TailCall { callee: Callee::Indirect(pointer, set), .. }
                if self.is_far(self.current) =>
            {
                let targets = self.pointer_targets(pointer, set)?;
                self.push(ItemKind::CallIndirect { targets });
                self.leave()?
            }
            Exit::TailCall { callee: Callee::Direct(unit), .. } => {
                ItemKind::Jump { target: anchor_of(unit), labels: Vec::new() }
            }
            Exit::TailCall { callee: Callee::Indirect(pointer, set), .. } => {
                ItemKind::JumpIndirect { targets: self.pointer_targets(pointer, set)? }
            }
            Exit::TailCall { callee: Callee::External(external), .. } => {
                self.external(external);
                self.leave()?
            }
            Exit::Halt(_) => ItemKind::Halt,
        };
        self.push(kind);
        Some(())
    }
}
