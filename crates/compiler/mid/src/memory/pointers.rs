//! Which objects and functions each pointer may point to, over the whole program.
//!
//! This is Andersen's analysis on the source tree, with one set for all the pointers in an object, and one
//! for each member of its structs. Members are told apart only in accesses through the object's own type.
//!
//! An array of integers may be an *arena*, from which the program carves nodes. A pointer that is read
//! from it is one that was stored there, whole or as integers. Its members are told apart as long as all
//! accesses to its pointers are through one type.
//!
//! A pointer that was made from an integer, or whose bytes were written as something else, is
//! *wild*: it may point anywhere, so an access through it looks at its tag.

mod arenas;
mod escape;
mod external;
mod parts;
mod solver;
mod worklist;

use cranelift_entity::{EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use lockstep_source::calls::CallGraph;
use lockstep_source::{BinaryOp, Space, Symbol, TypeId, Types};
use lockstep_source::{Expr, ExprKind, FuncId, LocalId, Place, PlaceKind, Program};
use rustc_hash::FxHashMap;

pub(crate) use self::parts::is_function_pointer;
use self::parts::{contains, innermost_element, member_offset};
use super::type_of;

#[derive(Clone, Debug, Default)]
pub struct Targets {
    /// Positions in [`Pointers::objects`].
    pub(crate) objects: FixedBitSet,
    /// Positions in [`CallGraph::address_taken`].
    pub(crate) functions: FixedBitSet,
    pub wild: bool,
    /// As a pointer to data, it may be a number that the program chose: an address of the hardware.
    pub fixed_data: bool,
    /// Likewise as a pointer to a function: the address of code outside the program.
    pub fixed_code: bool,
    /// Its bytes may have been set as an integer's, which could also be the address of such code.
    punned: bool,
}

pub struct Pointers {
    /// Every global, and every local in memory.
    pub objects: Vec<Symbol>,
    numbers: FxHashMap<Symbol, usize>,
    /// As [`CallGraph::address_taken`].
    functions: Vec<FuncId>,
    pub in_memory: SecondaryMap<FuncId, EntitySet<LocalId>>,
    holds: FxHashMap<Holder, Targets>,
    address_taken: FixedBitSet,
    pub written: FixedBitSet,
    /// The objects that assembly or hardware may write.
    pub changed_from_outside: FixedBitSet,
    arenas: FixedBitSet,
    /// The type through which the pointers of each arena are accessed. None if there are several.
    views: FxHashMap<usize, Option<TypeId>>,
    /// What may be in a pointer that was copied as plain bytes.
    in_bytes: Targets,
    /// The space that a pointer to the object has in its type.
    typed_spaces: FxHashMap<usize, Space>,
    /// The objects whose address is cut to a 16-bit integer, which comes back as one in external RAM.
    tag_dropped: FixedBitSet,
}

/// Something that holds pointers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    /// An object, or a local that is not in memory.
    Variable(Symbol),
    /// Those of an object's pointers that were stored as a member at this offset, or else in any other way.
    Part(Symbol, Option<u32>),
    Results(FuncId),
    /// What is passed at this position by any call through a pointer.
    IndirectArgument(usize),
    /// What any function whose address is taken returns.
    IndirectResults,
    /// The pointers whose bytes something may depend on.
    Bytes(Carrier),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Carrier {
    Variable(Symbol),
    Results(FuncId),
    /// Whether a function runs, and which ways it takes.
    Control(FuncId),
    /// All that calls through pointers pass and return.
    Indirect,
    /// All that goes to and comes from assembly, the serial port and addresses given as numbers.
    Outside,
}

impl Targets {
    const NONE: Self = Self {
        objects: FixedBitSet::new(),
        functions: FixedBitSet::new(),
        wild: false,
        fixed_data: false,
        fixed_code: false,
        punned: false,
    };
    const WILD: Self = Self::wild(false, false);
    const FIXED_DATA: Self = Self::wild(true, false);
    const FIXED_CODE: Self = Self::wild(false, true);
    /// What the outside may store.
    const ANYTHING: Self = Self::wild(true, true);

    const fn wild(fixed_data: bool, fixed_code: bool) -> Self {
        let objects = FixedBitSet::new();
        let functions = FixedBitSet::new();
        Self { objects, functions, wild: true, fixed_data, fixed_code, punned: false }
    }

    /// Returns whether that added anything.
    pub(crate) fn add(&mut self, other: &Self) -> bool {
        let flags = |it: &Self| (it.wild, it.fixed_data, it.fixed_code, it.punned);
        let before = flags(self);
        self.wild |= other.wild;
        self.fixed_data |= other.fixed_data;
        self.fixed_code |= other.fixed_code;
        self.punned |= other.punned;
        let grows =
            !other.objects.is_subset(&self.objects) || !other.functions.is_subset(&self.functions);
        if grows {
            self.objects.union_with(&other.objects);
            self.functions.union_with(&other.functions);
        }
        grows || flags(self) != before
    }

    fn with(mut self, other: &Self) -> Self {
        self.add(other);
        self
    }

    fn is_only_null(&self) -> bool {
        !self.wild && self.objects.is_clear() && self.functions.is_clear()
    }
}

impl Pointers {
    pub fn of(program: &Program, calls: &CallGraph) -> Self {
        solver::solve(program, calls)
    }

    fn without_facts(program: &Program, calls: &CallGraph) -> Self {
        let mut objects: Vec<Symbol> = program.globals.keys().map(Symbol::Global).collect();
        let mut in_memory: SecondaryMap<FuncId, EntitySet<LocalId>> = SecondaryMap::new();
        for (id, function) in &program.functions {
            in_memory[id] = function.locals_in_memory(&program.types);
            objects.extend(in_memory[id].iter().map(|local| Symbol::Local(id, local)));
        }
        Self {
            numbers: objects.iter().copied().zip(0..).collect(),
            functions: calls.address_taken.clone(),
            in_bytes: Targets::NONE,
            in_memory,
            holds: FxHashMap::default(),
            address_taken: FixedBitSet::with_capacity(objects.len()),
            written: FixedBitSet::with_capacity(objects.len()),
            changed_from_outside: FixedBitSet::with_capacity(objects.len()),
            arenas: arenas::find(program, &objects),
            views: FxHashMap::default(),
            typed_spaces: FxHashMap::default(),
            tag_dropped: FixedBitSet::with_capacity(objects.len()),
            objects,
        }
    }

    /// Its position in `objects`.
    pub fn number(&self, object: Symbol) -> usize {
        self.numbers[&object]
    }

    /// The objects of `targets`, with all that a wild pointer may reach.
    pub fn widened(&self, Targets { mut objects, wild, .. }: Targets) -> FixedBitSet {
        if wild {
            objects.union_with(&self.address_taken);
        }
        objects
    }

    /// Whether the object may change after start-up.
    pub fn is_written(&self, object: Symbol) -> bool {
        self.written.contains(self.numbers[&object])
    }

    /// Whether assembly or hardware may write the object.
    pub fn is_changed_from_outside(&self, object: Symbol) -> bool {
        self.changed_from_outside.contains(self.numbers[&object])
    }

    pub fn is_address_taken(&self, object: Symbol) -> bool {
        self.address_taken.contains(self.numbers[&object])
    }

    /// The space that a cast of the object's address takes for granted.
    pub(crate) fn assumed_space(&self, object: Symbol) -> Option<Space> {
        let number = self.numbers[&object];
        let without_tag = self.tag_dropped.contains(number).then_some(Space::Xdata);
        self.typed_spaces.get(&number).copied().or(without_tag)
    }

    pub fn symbols<'a>(&'a self, targets: &'a Targets) -> impl Iterator<Item = Symbol> + 'a {
        targets.objects.ones().map(|number| self.objects[number])
    }

    /// The objects that `place` may lie in. None, for a local that is not in memory.
    pub fn objects_at(&self, program: &Program, function: FuncId, place: &Place) -> Targets {
        match &place.root().kind {
            PlaceKind::Deref(pointer) => self.as_base(program, function, pointer),
            PlaceKind::Global(id) => self.only(Symbol::Global(*id)),
            PlaceKind::Local(id) => self.only(Symbol::Local(function, *id)),
            PlaceKind::Field(..) | PlaceKind::Index(..) => unreachable!("not a root"),
        }
    }

    /// Whether `place` may be memory that the program reaches through a number.
    pub fn is_at_fixed_address(&self, program: &Program, function: FuncId, place: &Place) -> bool {
        let PlaceKind::Deref(pointer) = &place.root().kind else { return false };
        let targets = self.as_base(program, function, pointer);
        // A pointer into one memory is seldom wild unless its bytes were set to a number.
        let has_space = program.types.pointer_space(pointer.ty).is_some();
        targets.fixed_data || (targets.wild && (has_space || self.in_bytes.fixed_data))
    }

    /// The functions that a call through a pointer may reach, or none if it may reach any.
    pub fn callees(&self, targets: &Targets) -> Option<impl Iterator<Item = FuncId>> {
        (!targets.wild).then(|| targets.functions.ones().map(|number| self.functions[number]))
    }

    /// Whether a call through a pointer may leave the program.
    pub fn may_leave(&self, targets: &Targets) -> bool {
        targets.fixed_code || targets.punned || (targets.wild && self.in_bytes.fixed_code)
    }

    /// What the value of `expr` may point to.
    pub fn targets(&self, program: &Program, function: FuncId, expr: &Expr) -> Targets {
        let types = &program.types;
        match &expr.kind {
            ExprKind::Const(0) => Targets::NONE,
            _ if types.pointee(expr.ty).is_none() => Targets::WILD,
            ExprKind::Read(place) => self.read(program, function, place),
            ExprKind::AddressOf(place) => self.objects_at(program, function, place),
            &ExprKind::Function(id) => self.only(Symbol::Function(id)),
            ExprKind::Offset(pointer, _) => self.as_base(program, function, pointer),
            ExprKind::Cast(pointer) if types.pointee(pointer.ty).is_some() => {
                let targets = self.targets(program, function, pointer);
                converted(targets, [pointer.ty, expr.ty].map(|ty| is_function_pointer(types, ty)))
            }
            ExprKind::Const(_) if is_function_pointer(types, expr.ty) => {
                Targets { fixed_code: true, ..Targets::NONE }
            }
            _ if is_function_pointer(types, expr.ty) => Targets::FIXED_CODE,
            // Arithmetic on an address, as to align it, does not make a number of it.
            _ if let Some(address) = address_inside(types, expr) => {
                let targets = self.targets(program, function, address);
                if keeps_tag(types, expr) { targets } else { targets.with(&Targets::WILD) }
            }
            _ => Targets::FIXED_DATA,
        }
    }

    /// For a pointer that is followed or moved. If it is null it is then the address 0 of its space.
    fn as_base(&self, program: &Program, function: FuncId, pointer: &Expr) -> Targets {
        let has_space = program.types.pointer_space(pointer.ty).is_some();
        match pointer.kind {
            ExprKind::Const(0) if has_space => Targets::FIXED_DATA,
            _ => self.targets(program, function, pointer),
        }
    }

    fn only(&self, symbol: Symbol) -> Targets {
        if let Symbol::Function(id) = symbol {
            let functions = self.functions.binary_search(&id).into_iter().collect();
            return Targets { functions, ..Targets::NONE };
        }
        let objects = self.numbers.get(&symbol).copied().into_iter().collect();
        Targets { objects, ..Targets::NONE }
    }

    fn held_by(&self, holder: Holder) -> Targets {
        self.holds.get(&holder).cloned().unwrap_or_default()
    }

    /// What the pointers stored at `place` may point to.
    pub(crate) fn read(&self, program: &Program, function: FuncId, place: &Place) -> Targets {
        if let PlaceKind::Local(id) = place.kind {
            return self.held_by(Holder::Variable(Symbol::Local(function, id)));
        }
        self.read_member(program, function, place, member_offset(&program.types, place))
    }

    /// Likewise for the members at `offset` in or around `place`, or for all its pointers.
    fn read_member(
        &self,
        program: &Program,
        function: FuncId,
        place: &Place,
        offset: Option<u32>,
    ) -> Targets {
        let objects = self.objects_at(program, function, place);
        let mut found = if objects.fixed_data { Targets::ANYTHING } else { Targets::NONE };
        found.wild |= objects.wild;
        for number in objects.objects.ones() {
            let object = self.objects[number];
            let is_typed = self.arenas.contains(number)
                || contains(&program.types, type_of(program, object), place.root().ty);
            found.wild |= !is_typed;
            let offset = offset.filter(|_| self.tells_members(program, number, place));
            for held in holders(object, offset).filter_map(|it| self.holds.get(&it)) {
                found.add(held);
            }
        }
        found
    }

    /// Whether `place` names the object's members as all other such accesses do.
    fn tells_members(&self, program: &Program, number: usize, place: &Place) -> bool {
        let view = innermost_element(&program.types, place.root().ty);
        if self.arenas.contains(number) {
            return self.views.get(&number).is_none_or(|&only| only == Some(view));
        }
        view == innermost_element(&program.types, type_of(program, self.objects[number]))
    }
}

/// What a read of the member at `offset` may give, or a read of any pointer in the object.
fn holders(object: Symbol, offset: Option<u32>) -> impl Iterator<Item = Holder> {
    let own =
        if offset.is_some() { Holder::Part(object, offset) } else { Holder::Variable(object) };
    [own].into_iter().chain(offset.map(|_| Holder::Part(object, None)))
}

/// A pointer after a cast, given whether it points to a function before and after.
fn converted(targets: Targets, points_to_function: [bool; 2]) -> Targets {
    match points_to_function {
        [true, false] if targets.fixed_code => targets.with(&Targets::FIXED_DATA),
        [true, false] => targets.with(&Targets::WILD),
        // Machine code in an array is outside the program too.
        [false, true] if targets.fixed_data || !targets.objects.is_clear() => {
            targets.with(&Targets::FIXED_CODE)
        }
        _ => targets,
    }
}

/// Whether it only rounds a generic pointer, or moves it by a few bytes.
fn keeps_tag(types: &Types, expr: &Expr) -> bool {
    const MASK: u64 = 0xff_ff00;
    let is_small = |expr: &Expr| matches!(expr.kind, ExprKind::Const(0..=0xff));
    match &expr.kind {
        _ if types.size(expr.ty) < 3 => false,
        ExprKind::Cast(operand) => {
            types.is_generic_pointer(operand.ty) || keeps_tag(types, operand)
        }
        ExprKind::Binary(BinaryOp::Add, left, right) if is_small(left) => keeps_tag(types, right),
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, left, right) => {
            is_small(right) && keeps_tag(types, left)
        }
        ExprKind::Binary(BinaryOp::And, left, right) => {
            matches!(right.kind, ExprKind::Const(bits) if bits & MASK == MASK)
                && keeps_tag(types, left)
        }
        _ => false,
    }
}

/// The pointer from which an integer is worked out, if there is one.
fn address_inside<'e>(types: &Types, expr: &'e Expr) -> Option<&'e Expr> {
    match &expr.kind {
        ExprKind::Cast(operand) if types.pointee(operand.ty).is_some() => Some(operand),
        ExprKind::Cast(operand) => address_inside(types, operand),
        ExprKind::Binary(_, left, right) => {
            address_inside(types, left).or_else(|| address_inside(types, right))
        }
        _ => None,
    }
}
