//! Reads what a text declares beside its code.
//!
//! The result stands in for the source: a program whose functions have no bodies, and a placement.
//! The parser of each stage resolves its names here, which also gathers the labels and the calls.

use std::collections::BTreeSet;
use std::ops::Range;

use std::sync::LazyLock;

use crate::facts::Padded;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_mcs51::Core;
use lockstep_source::calls::{CallGraph, CalleeSet, CalleeSets, Callees};
use lockstep_source::linking::Linking;
use lockstep_source::shape::Level;
use lockstep_source::{
    Assembly, External, FuncId, GlobalId, Label, LabelId, LabelKind, Program, Role, Space, Symbol,
    Types, Work,
};
use lockstep_source::{Duration, Padding};
use rustc_hash::FxHashMap;

use super::UnitText;
use crate::facts::{Delay, Facts};
use crate::memory::{Placement, Reserved};
use crate::text::{Cursor, Item, Parsed};
use crate::{Assemblies, AssemblyId, Base, Context};

/// Far more than fit in code memory.
const MAX_LABEL: u32 = 1 << 20;

/// What a name stands for.
#[derive(Clone, Copy)]
pub enum Entity {
    Object(GlobalId),
    /// The first values of the run that starts with this object.
    Image(GlobalId),
    /// A position among the functions and routines. A routine is no function of the source.
    Unit(usize, Option<FuncId>),
    Set(CalleeSet),
    Assembly(AssemblyId),
}

/// All that the passes need beside the code.
pub struct Declared {
    pub source: Program,
    pub calls: CallGraph,
    pub placement: Placement,
    pub reserved: Reserved,
    pub facts: Facts,
}

pub struct Declarations<'a> {
    pub source: Program,
    pub placement: Placement,
    pub facts: Facts,
    pub(super) reserved: Reserved,
    pub(super) names: FxHashMap<&'a str, Entity>,
    /// Each with the function that calls it, once that is known.
    pub(super) assemblies: PrimaryMap<AssemblyId, (Option<FuncId>, Assembly, Span)>,
    pub(super) address_taken: BTreeSet<FuncId>,
    pub(super) recursive: Vec<FuncId>,
    callees: SecondaryMap<FuncId, Callees<FuncId>>,
    sets: CalleeSets<FuncId>,
    /// That of the indirect calls which name none.
    default_set: Option<CalleeSet>,
    has_label: SecondaryMap<FuncId, bool>,
    whole: Span,
}

impl Declared {
    /// For the classic core.
    pub fn context(&self, level: Level) -> Context<'_> {
        static CLASSIC: LazyLock<Core> = LazyLock::new(Core::default);
        let Self { source, calls, placement, facts, .. } = self;
        Context { source, calls, placement, facts, level, core: &CLASSIC }
    }
}

impl<'a> Declarations<'a> {
    /// Gives the functions and routines too, with their code still to be read.
    pub fn read(
        mut items: Vec<Item<'a>>,
        usable: Range<u32>,
        whole: Span,
    ) -> Parsed<(Self, Vec<UnitText<'a>>)> {
        let mut this = Self::new(whole);
        this.name_all(&items)?;
        let mut take = |keywords: &[&str]| {
            Vec::from_iter(items.extract_if(.., |it| keywords.contains(&it.head.peek())))
        };
        let units = this.units(take(&["function", "routine"]), whole)?;
        this.objects(take(&["object"]), take(&["image"]), usable)?;
        for item in take(&["assembly"]) {
            this.assembly(item)?;
        }
        for item in items {
            let line = &mut item.joined();
            this.directive(line)?;
            line.expect_end()?;
        }
        Ok((this, units))
    }

    fn new(whole: Span) -> Self {
        let source = Program {
            types: Types::default(),
            globals: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            entry: FuncId::new(0),
            handlers: Vec::new(),
            default_space: Space::Data,
            is_shaped: false,
            linking: Linking::default(),
            labels: PrimaryMap::new(),
        };
        Self {
            source,
            placement: Placement::empty(),
            facts: Facts::default(),
            reserved: Reserved::default(),
            names: FxHashMap::default(),
            assemblies: PrimaryMap::new(),
            address_taken: BTreeSet::new(),
            recursive: Vec::new(),
            callees: SecondaryMap::new(),
            sets: CalleeSets::new(),
            default_set: None,
            has_label: SecondaryMap::new(),
            whole,
        }
    }

    /// A name may be used above its item.
    fn name_all(&mut self, items: &[Item<'a>]) -> Parsed {
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        let mut next = |kind| {
            let count = counts.entry(kind).or_default();
            std::mem::replace(count, *count + 1)
        };
        for item in items {
            let mut line = item.head.clone();
            let entity = match line.advance() {
                "object" => Entity::Object(GlobalId::new(next("object"))),
                // The run is read with the objects, before any use of it.
                "image" => Entity::Image(GlobalId::new(0)),
                "function" => Entity::Unit(next("unit"), Some(FuncId::new(next("function")))),
                "routine" => Entity::Unit(next("unit"), None),
                "set" => Entity::Set(CalleeSet::new(next("set"))),
                "assembly" => Entity::Assembly(AssemblyId::new(next("assembly"))),
                "frames" | "hardware" | "assume" | "cleared" | "delay" | "padded" | "link" => {
                    continue;
                }
                _ => {
                    let error = item.head.expected("a declaration such as `function` or `object`");
                    return Err(error.note("the code of a function is indented"));
                }
            };
            let name = line.symbol()?;
            if self.names.insert(name, entity).is_some() {
                return Err(line.error_behind(format!("`@{name}` is declared twice")));
            }
        }
        Ok(())
    }

    fn directive(&mut self, line: &mut Cursor) -> Parsed {
        match line.advance() {
            "frames" => {
                let space = line.eat_one_of(&[Space::Idata, Space::Xdata], Space::name);
                self.placement.spill_space =
                    space.ok_or_else(|| line.expected("`idata` or `xdata`"))?;
            }
            "hardware" => self.facts.touches_hardware = true,
            "assume" => {
                line.expect("no_external_registers")?;
                self.facts.spares_external_registers = true;
            }
            "cleared" => {
                let first = line.number()?;
                line.expect("..")?;
                self.placement.start_up.direct_zeros = vec![first, line.number()?];
            }
            "set" => {
                line.symbol()?;
                line.expect("=")?;
                let mut members = line.optional_list(|line| self.function(line))?;
                members.sort_unstable();
                members.dedup();
                self.address_taken.extend(&members);
                self.sets.push(members);
            }
            "link" => self.linking(line)?,
            "padded" => self.padded(line)?,
            _ => self.delay(line)?,
        }
        Ok(())
    }

    fn padded(&mut self, line: &mut Cursor) -> Parsed {
        let is_round = line.eat("round");
        let is_minimum = line.eat("min");
        let time = Duration::of(line.number()?, line.advance());
        let time = time.ok_or_else(|| line.error_behind("this is no unit of time"))?;
        let start = line.expect("from").and_then(|()| self.label_number(line))?;
        let rest = line.expect("rest").and_then(|()| self.label_number(line))?;
        line.expect("arms")?;
        let arms = line.optional_list(|line| self.label_number(line))?;
        self.facts.padded.push(Padded {
            padding: Padding { time, is_round, is_minimum },
            start,
            rest,
            arms,
        });
        Ok(())
    }

    /// `delay L5 plain 3 moves 2 jumps 1 paid 1 * L5, -1 * L6`
    fn delay(&mut self, line: &mut Cursor) -> Parsed {
        let label = self.label_number(line)?;
        let mut count = |kind| line.expect(kind).and_then(|()| line.number::<u16>()).map(u32::from);
        let work = Work { plain: count("plain")?, moves: count("moves")?, jumps: count("jumps")? };
        line.expect("paid")?;
        let round = line.optional_list(|line| {
            let factor = line.signed_number()?.clamp(i16::MIN.into(), i16::MAX.into()) as i64;
            line.expect("*")?;
            Ok((self.label_number(line)?, factor))
        })?;
        self.facts.delays.push(Delay { label, work, round: round.into_iter().collect() });
        Ok(())
    }

    pub fn entity(&self, line: &mut Cursor) -> Parsed<Entity> {
        let name = line.symbol()?;
        let entity = self.names.get(name).copied();
        entity.ok_or_else(|| line.error_behind(format!("`@{name}` is not declared")))
    }

    pub(super) fn function(&self, line: &mut Cursor) -> Parsed<FuncId> {
        match self.entity(line)? {
            Entity::Unit(_, Some(id)) => Ok(id),
            _ => Err(line.error_behind("this is no function")),
        }
    }

    /// `@name` or `powers_of_two`, and an offset.
    pub fn address(&mut self, line: &mut Cursor) -> Parsed<(Base, u16)> {
        let base =
            if line.eat("powers_of_two") { Base::PowersOfTwo } else { self.named_base(line)? };
        Ok((base, line.offset()? as u16))
    }

    fn named_base(&mut self, line: &mut Cursor) -> Parsed<Base> {
        match self.entity(line)? {
            Entity::Object(id) => Ok(Base::Symbol(Symbol::Global(id))),
            Entity::Image(first) => Ok(Base::Image(first)),
            Entity::Unit(_, Some(id)) => {
                self.address_taken.insert(id);
                Ok(Base::Symbol(Symbol::Function(id)))
            }
            _ => Err(line.error_behind("this has no address")),
        }
    }

    /// The code names this byte by its direct address, so nothing else may be put there.
    pub fn note_direct_byte(&mut self, line: &Cursor, address: u8, volatile: bool) -> Parsed {
        use lockstep_mcs51::sfr::{ACC, B, DPH, DPL, PSW, SP};
        match address {
            ..8 | ACC | B | DPH | DPL | PSW | SP if !volatile => {
                return Err(line.error_behind("this is a register that compiled code changes"));
            }
            ..=0x7f => self.placement.taken.insert(address.into()),
            _ => self.facts.touches_hardware = true,
        }
        Ok(())
    }

    pub fn label_number(&mut self, line: &mut Cursor) -> Parsed<LabelId> {
        let number = line.eat_numbered("L").ok_or_else(|| line.expected("a label such as `L1`"))?;
        if number > MAX_LABEL {
            return Err(line.error_behind(format!("the last label is `L{MAX_LABEL}`")));
        }
        let unused =
            Label { function: self.source.entry, kind: LabelKind::GotoLabel, span: self.whole };
        while self.source.labels.len() <= number as usize {
            self.source.labels.push(unused);
        }
        Ok(LabelId::from_u32(number))
    }

    /// A label that stands in the code of `function`. The first is that of its entry.
    pub fn label(&mut self, line: &mut Cursor, function: FuncId) -> Parsed<LabelId> {
        let id = self.label_number(line)?;
        let is_first = !std::mem::replace(&mut self.has_label[function], true);
        let label = &mut self.source.labels[id];
        if label.span != self.whole
            && (label.function != function || label.kind != LabelKind::GotoLabel)
        {
            return Err(line.error_behind(format!("`{id}` stands elsewhere too")));
        }
        let kind = if is_first { LabelKind::Entry } else { LabelKind::GotoLabel };
        *label = Label { function, kind, span: line.span };
        Ok(id)
    }

    pub fn external(line: &mut Cursor) -> Parsed<External> {
        let all = [External::Send, External::Ready, External::Receive];
        line.eat_one_of(&all, External::name)
            .ok_or_else(|| line.expected("`send`, `ready` or `receive`"))
    }

    /// What `caller` calls by name.
    pub fn callee(&mut self, line: &mut Cursor, caller: FuncId) -> Parsed<Entity> {
        let callee = self.entity(line)?;
        match callee {
            Entity::Unit(_, function) => self.callees[caller].direct.extend(function),
            Entity::Assembly(id) => {
                let (holder, assembly, _) = &mut self.assemblies[id];
                if holder.replace(caller).is_some() {
                    return Err(line.error_behind("a block of assembly stands in one place only"));
                }
                self.callees[caller].direct.extend(assembly.callees());
                for &label in assembly.labels.iter().chain(assembly.boundary.iter().flatten()) {
                    self.source.labels[label].function = caller;
                }
            }
            _ => return Err(line.error_behind("this cannot be called")),
        }
        Ok(callee)
    }

    /// `of @set`. Without it, a call may reach any function whose address is taken.
    pub fn callee_set(&mut self, line: &mut Cursor, caller: FuncId) -> Parsed<CalleeSet> {
        let set = if line.eat("of") {
            let Entity::Set(set) = self.entity(line)? else {
                return Err(line.error_behind("this is no set"));
            };
            set
        } else {
            *self.default_set.get_or_insert_with(|| self.sets.push(Vec::new()))
        };
        self.callees[caller].through_pointers.push(set);
        Ok(set)
    }

    pub fn finish(mut self) -> Parsed<(Declared, Assemblies)> {
        self.check_entries()?;
        let address_taken = Vec::from_iter(self.address_taken);
        if let Some(set) = self.default_set {
            self.sets[set].clone_from(&address_taken);
        }
        for callees in self.callees.values_mut() {
            callees.normalise();
        }
        let mut calls = CallGraph::from_calls(&self.source, self.callees, self.sets, address_taken);
        if let Some(id) =
            calls.recursive.iter().find(|id| self.recursive.binary_search(id).is_err())
        {
            let message =
                "this function may call itself, so it must be declared `recursive frame 2`";
            return Err(Diagnostic::error("invalid", message).at(self.source.functions[id].span));
        }
        calls.recursive.extend(self.recursive);
        let mut assemblies = Assemblies::new();
        for (_, (holder, assembly, span)) in self.assemblies {
            let invalid = |message| Diagnostic::error("invalid", message).at(span);
            let holder = holder.ok_or_else(|| invalid("nothing calls this assembly"))?;
            let is_naked = matches!(self.source.functions[holder].role, Role::Assembly { .. });
            if !is_naked && assembly.needs_boundary() && assembly.boundary.is_none() {
                return Err(invalid("this assembly needs `between`, with a label for each end"));
            }
            assemblies.push((holder, assembly));
        }
        self.facts.touches_hardware |= !assemblies.is_empty() || !self.source.handlers.is_empty();
        let Self { source, placement, reserved, facts, .. } = self;
        Ok((Declared { source, calls, placement, reserved, facts }, assemblies))
    }
}
