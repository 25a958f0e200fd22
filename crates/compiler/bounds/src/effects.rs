//! What each function may read and write, and what other threads may change while it runs.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use lockstep_assembly::Code;
use lockstep_diagnostics::Span;
use lockstep_source::layout::Home;
use lockstep_source::{Assembly, Callee, Expr, ExprKind, FuncId, Place, PlaceKind, Role, Space};
use lockstep_source::{Stmt, StmtKind, Symbol, walk_block};

use crate::Input;

/// By the span of a write or of a call out of the program, the objects that it may reach.
pub type Strays = BTreeMap<Span, FixedBitSet>;

/// Each set has the numbers of objects.
#[derive(Clone, Default)]
pub struct Effect {
    pub reads: FixedBitSet,
    pub writes: FixedBitSet,
    /// Those that it gives values of its own making, and not only constants and what hardware gives.
    pub computes: FixedBitSet,
    /// It reads something volatile, or takes a value from assembly or from the serial port.
    pub has_input: bool,
}

pub struct Effects {
    /// Of one call.
    pub of_function: SecondaryMap<FuncId, Effect>,
    /// The objects that another thread may write while the function runs.
    pub unsteady: SecondaryMap<FuncId, FixedBitSet>,
    /// For each root, the objects that others may write between two of its runs.
    pub written_by_others: SecondaryMap<FuncId, FixedBitSet>,
    /// The functions that some thread leads to.
    pub called: EntitySet<FuncId>,
    strays: Strays,
    /// The objects that may not keep their first values, though the points-to analysis finds no write.
    pub clobbered: FixedBitSet,
    /// The objects that assembly may write to which no call leads, such as start-up code.
    pub by_start_up: FixedBitSet,
    /// Those that a pointer can lead to in internal RAM, and in external RAM.
    ram: [FixedBitSet; 2],
}

impl Effect {
    pub fn add(&mut self, other: &Self) {
        self.reads.union_with(&other.reads);
        self.writes.union_with(&other.writes);
        self.computes.union_with(&other.computes);
        self.has_input |= other.has_input;
    }
}

impl Effects {
    pub fn of(input: &Input, strays: Strays) -> Self {
        let mut effects = Self {
            of_function: SecondaryMap::new(),
            unsteady: SecondaryMap::new(),
            written_by_others: SecondaryMap::new(),
            called: EntitySet::new(),
            clobbered: strays
                .values()
                .chain([&input.marked.uninitialised])
                .flat_map(FixedBitSet::ones)
                .collect(),
            strays,
            by_start_up: FixedBitSet::new(),
            ram: [false, true].map(|is_external| objects_in_ram(input, is_external)),
        };
        for group in &input.calls.components {
            let mut effect = Effect::default();
            for &id in group {
                let function = &input.program.functions[id];
                walk_block(&function.body, &mut |stmt| effects.add(input, id, stmt, &mut effect));
                function.walk_assembly(&mut |assembly, _| {
                    let written = effects.written_by_assembly(assembly);
                    effects.clobbered.union_with(&written);
                });
            }
            // A call finds nothing in its own locals.
            let is_own = |object: usize| match input.pointers.objects[object] {
                Symbol::Local(function, _) => {
                    group[..] == [function] && !input.calls.recursive.contains(function)
                }
                _ => false,
            };
            for object in Vec::from_iter(effect.reads.ones().filter(|&it| is_own(it))) {
                effect.reads.remove(object);
            }
            for &id in group {
                effects.of_function[id] = effect.clone();
            }
        }
        effects.find_unsteady(input);
        effects
    }

    /// Adds the effect of a statement of `function`, without the statements inside it.
    pub fn add(&self, input: &Input, function: FuncId, stmt: &Stmt, effect: &mut Effect) {
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Read(place) = &expr.kind {
                add_read(input, function, place, effect);
            }
        });
        if let StmtKind::Assign(to, _) | StmtKind::Copy { to, .. } | StmtKind::Clear(to) =
            &stmt.kind
            && let Some(hit) = self.strays.get(&to.span)
        {
            effect.writes.union_with(hit);
        }
        match &stmt.kind {
            StmtKind::Assign(to, value) if is_given(input, function, value) => {
                effect.writes.union_with(&objects_at(input, function, to));
            }
            StmtKind::Assign(to, _) | StmtKind::Copy { to, .. } | StmtKind::Clear(to) => {
                let objects = objects_at(input, function, to);
                effect.writes.union_with(&objects);
                effect.computes.union_with(&objects);
                if let StmtKind::Copy { from, .. } = &stmt.kind {
                    add_read(input, function, from, effect);
                }
            }
            StmtKind::Call(call) => {
                effect
                    .writes
                    .extend(self.strays.get(&stmt.span).into_iter().flat_map(FixedBitSet::ones));
                self.add_call(input, function, &call.callee, effect);
                let in_memory = &input.pointers.in_memory[function];
                let results = call.results.iter().filter(|&&local| in_memory.contains(local));
                let number = |&local| input.pointers.number(Symbol::Local(function, local));
                effect.writes.extend(results.map(number));
            }
            _ => {}
        }
    }

    fn add_call(&self, input: &Input, function: FuncId, callee: &Callee, effect: &mut Effect) {
        let callees = match callee {
            Callee::Direct(id) => vec![*id],
            Callee::Indirect(_) => input.calls.pointed_to(function).to_vec(),
            Callee::External(_) => Vec::new(),
            Callee::Assembly(assembly) => {
                effect.writes.union_with(&self.written_by_assembly(assembly));
                assembly.callees().collect()
            }
        };
        effect.has_input |= matches!(callee, Callee::External(_) | Callee::Assembly(_));
        for id in callees {
            effect.add(&self.of_function[id]);
        }
    }

    /// What its own instructions store through a register may land anywhere in that memory.
    pub fn written_by_assembly(&self, assembly: &Assembly) -> FixedBitSet {
        let mut written = FixedBitSet::new();
        for (ram, may_store) in self.ram.iter().zip(Code::of(assembly).memories_stored_to()) {
            if may_store {
                written.union_with(ram);
            }
        }
        written
    }

    fn find_unsteady(&mut self, input: &Input) {
        let Input { program, calls, .. } = *input;
        let is_callback = |id: &FuncId| program.functions[*id].role == Role::Callback;
        let roots = program.threads().chain(program.functions.keys().filter(is_callback));
        let roots = Vec::from_iter(roots);
        for &root in &roots {
            self.called.extend(calls.reached(root, |_| true).iter());
        }
        let mut uncalled = FixedBitSet::new();
        for (_, function) in program.functions.iter().filter(|it| !self.called.contains(it.0)) {
            function.walk_assembly(&mut |it, _| uncalled.union_with(&self.written_by_assembly(it)));
        }
        // If it is not start-up code, an interrupt or a switch of tasks may lead there.
        let may_interrupt = input.has_foreign_handlers || !program.linking.tasks.is_empty();
        let at_any_time = if may_interrupt { uncalled.clone() } else { FixedBitSet::new() };
        self.by_start_up = uncalled;
        for &root in &roots {
            let is_handler = |id| program.handler(id).is_some();
            let (mut by_others, mut unsteady) =
                (&at_any_time | &input.marked.uninitialised, at_any_time.clone());
            for &other in roots.iter().filter(|&&other| other != root) {
                let written = &self.of_function[other].writes;
                by_others.union_with(written);
                let is_above = is_handler(root)
                    && (other == program.entry
                        || (is_handler(other) && !input.preempting.contains(&other)));
                if !is_above {
                    unsteady.union_with(written);
                }
            }
            // Assembly may start a task or a callback while it is active.
            if root != program.entry && !is_handler(root) {
                unsteady.union_with(&(&self.of_function[root].writes & &input.marked.private));
            }
            for id in calls.reached(root, |id| id == root || !is_callback(&id)).iter() {
                self.unsteady[id].union_with(&unsteady);
            }
            self.written_by_others[root] = by_others;
        }
    }
}

pub fn objects_at(input: &Input, function: FuncId, place: &Place) -> FixedBitSet {
    input.pointers.widened(input.pointers.objects_at(input.program, function, place))
}

pub fn add_read(input: &Input, function: FuncId, place: &Place, effect: &mut Effect) {
    effect.reads.union_with(&objects_at(input, function, place));
    effect.has_input |= place.volatile;
}

/// Whether the value is a constant, or comes straight from the hardware.
fn is_given(input: &Input, function: FuncId, value: &Expr) -> bool {
    let is_hardware = |place: &Place| match place.root().kind {
        PlaceKind::Global(id) => input.program.globals[id].address.is_some(),
        _ => input.pointers.is_at_fixed_address(input.program, function, place),
    };
    let mut is_given = true;
    value.walk(&mut |part| {
        is_given &= !matches!(&part.kind, ExprKind::Read(it) if !is_hardware(it))
    });
    is_given
}

fn objects_in_ram(input: &Input, is_external: bool) -> FixedBitSet {
    let is_there = |symbol: &Symbol| match input.layout.homes[symbol] {
        Home::Fixed(Space::Code | Space::Sfr, _) => false,
        Home::Fixed(space, _) => (space.memory() == Space::Xdata) == is_external,
        Home::Frame(_) => true,
    };
    let numbered = input.pointers.objects.iter().enumerate();
    numbered.filter(|(_, symbol)| is_there(symbol)).map(|(number, _)| number).collect()
}
