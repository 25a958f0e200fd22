//! Runs the blocks of a function in the order of its text, so that states are joined before they go on.

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::Span;
use lockstep_mcs51::holds::LONGEST_GAP;
use lockstep_source::{
    Assembly, Expr, ExprKind, FuncId, GlobalId, Note, Place, Role, Stmt, StmtKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::access::{Direction, Site, slot_of};
use crate::calls::Calls;
use crate::code::{Code, Exit, RegionKind};
use crate::cost::{Cause, Paths, Time};
use crate::counters::Kin;
use crate::critical::EA_FIELD;
use crate::effects::Effects;
use crate::enable::Influence;
use crate::findings::{Assumption, Ending, StretchKey};
use crate::gates::Gates;
use crate::interrupts::Saved;
use crate::nulls::Nulls;
use crate::objects::Objects;
use crate::orbits::Orbits;
use crate::races::{Accesses, Use};
use crate::refine::Refiner;
use crate::search::Search;
use crate::settings::Settings;
use crate::slice::Slice;
use crate::state::{Pending, RETURNED, State};
use crate::thresholds::Thresholds;
use crate::value::Value;
use crate::{Bounds, Codes, Context, Input, Refuted, Wanted};

/// Work is counted in units of about one node of an expression. Past these amounts, first the
/// innermost loops and then all loops and calls are summed up in place of being followed.
const THRIFTY: u64 = 10_000_000;
const HASTY: u64 = 14_000_000;
/// Here it gives up.
const EXHAUSTED: u64 = 50_000_000;
/// What a brief analysis does of each root before it is hasty.
const BRIEF: u64 = 200_000;
/// A large program with handlers has no one path to follow, so more work gains it little.
const THOROUGH_IN_FIRMWARE: u64 = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    Thorough,
    Thrifty,
    Hasty,
    Exhausted,
}

pub struct Analyser<'a> {
    pub input: &'a Input<'a>,
    pub objects: &'a Objects,
    pub effects: &'a Effects,
    pub gates: &'a Gates,
    pub code: &'a Codes<'a>,
    /// The thread or the callback that is being followed.
    pub root: FuncId,
    pub bounds: Bounds,
    pub paths: Paths,
    pub calls: Calls,
    pub refiner: Refiner,
    /// How many calls of each function are active.
    pub activations: SecondaryMap<FuncId, u32>,
    /// For each loop whose fixed point is being sought.
    pub thresholds: Vec<Thresholds>,
    /// How many trials enclose this point. What a trial sees does not go into the bounds.
    pub trials: u32,
    pub work: u64,
    /// Where the count of each root starts.
    first_work: u64,
    /// The functions that a brief analysis passes over once it is hasty.
    pub irrelevant: EntitySet<FuncId>,
    /// The work at which it gives up.
    pub limit: u64,
    /// How many of the loops around this point some run has left already.
    pub doubtful_loops: u32,
    /// Whether a path goes on past an access that is sure to leave its object.
    pub covers_overruns: bool,
    /// The function whose runs are being followed only where they pass no [`Note::Seldom`].
    pub skips_seldom_in: Option<FuncId>,
    /// Whether a path has ended at such an access since the innermost loop began.
    pub has_dropped_overrun: bool,
    pub nulls: &'a Nulls,
    /// See [`Program::has_miscast_functions`](lockstep_source::Program::has_miscast_functions).
    pub may_be_miscast: bool,
    pub refuted: Refuted,
    /// The accesses that are taken to stay in their objects, though the values do not show it.
    pub assumed: FxHashSet<Span>,
    /// The pragmas that have dropped a run since their loop or their recursion began.
    pub exceeded: FxHashSet<Span>,
    /// The pragmas whose loops have been followed round by round once.
    pub tested_pragmas: FxHashSet<Span>,
    /// The functions that are called in contexts which have not been followed.
    pub abandoned: EntitySet<FuncId>,
    /// With one, a single run is followed.
    pub search: Option<Search>,
    /// With one, only that part of this code runs.
    pub sliced: Option<(&'a Code<'a>, &'a Slice)>,
    pub orbits: Orbits,
    pub wanted: Wanted,
    /// Whether the program names EA or IE.
    pub has_switches: bool,
    pub saves: Vec<Saved>,
    /// See [`Self::note_save`].
    pub saving: EntitySet<GlobalId>,
    pub spoilt_saves: EntitySet<GlobalId>,
    pub settings: Settings,
    /// For each block of assembly that has been met.
    pub influences: FxHashMap<*const Assembly, Influence>,
    /// The place of the block of assembly that is being followed.
    pub assembly_span: Option<Span>,
    /// With them, races are sought.
    pub accesses: Option<Accesses>,
    /// See [`Self::note_byte_read`].
    pub byte_read: Option<*const Place>,
}

impl<'a> Analyser<'a> {
    /// Where the count of a trial starts that should sum up all it can.
    pub const HASTY_TRIAL: u64 = HASTY;
    /// Where the count of a trial starts that should not be thorough for long.
    pub const SHORT_TRIAL: u64 = THRIFTY - 500_000;

    pub fn new(
        Context { input, effects, gates, objects }: Context<'a>,
        code: &'a Codes<'a>,
        nulls: &'a Nulls,
        refuted: Refuted,
        wanted: Wanted,
    ) -> Self {
        Self {
            input,
            objects,
            effects,
            gates,
            code,
            root: input.program.entry,
            bounds: Bounds { least_gap: LONGEST_GAP, ..Bounds::default() },
            paths: Paths::new(wanted.worst_paths),
            calls: Calls::default(),
            refiner: Refiner::new(wanted.is_rough, input.is_large_firmware()),
            activations: SecondaryMap::new(),
            thresholds: Vec::new(),
            trials: 0,
            work: 0,
            first_work: match input.is_large_firmware() {
                _ if wanted.is_brief => HASTY - BRIEF,
                true => THRIFTY - THOROUGH_IN_FIRMWARE,
                false => 0,
            },
            irrelevant: if wanted.is_brief && !wanted.races {
                without_effect_on_depth(input)
            } else {
                EntitySet::new()
            },
            limit: EXHAUSTED,
            doubtful_loops: 0,
            covers_overruns: false,
            skips_seldom_in: None,
            has_dropped_overrun: false,
            nulls,
            may_be_miscast: input.program.has_miscast_functions(),
            refuted,
            assumed: FxHashSet::default(),
            exceeded: FxHashSet::default(),
            tested_pragmas: FxHashSet::default(),
            abandoned: EntitySet::new(),
            search: None,
            sliced: None,
            orbits: Orbits::default(),
            wanted,
            has_switches: !input.program.interrupt_switches().is_empty(),
            saves: Vec::new(),
            saving: EntitySet::new(),
            spoilt_saves: EntitySet::new(),
            settings: Settings::default(),
            influences: FxHashMap::default(),
            assembly_span: None,
            byte_read: None,
            accesses: wanted.races.then(Accesses::default),
        }
    }

    pub fn run_roots(&mut self) {
        let Input { program, calls, reentered, .. } = *self.input;
        for &handler in reentered {
            self.refuted.exposed.union_with(&self.effects.of_function[handler].writes);
        }
        self.note_writes_of_assembly();
        // Assembly needs the time of the functions that it calls.
        let is_callback = |id: &FuncId| program.functions[*id].role == Role::Callback;
        let callbacks = calls.components.iter().flatten().copied().filter(is_callback);
        let mut others = Vec::from_iter(program.threads().skip(1).filter(|id| !is_callback(id)));
        others.sort_by_key(|&id| program.functions[id].role != Role::Ordinary);
        for id in callbacks.chain(others) {
            self.run_root(id, |this| this.run_repeatedly(id));
        }
        self.share_settings();
        self.run_root(program.entry, Self::run_main);
        self.bounds.interrupts = program.handlers.iter().map(|&it| self.interrupt(it)).collect();
        self.settle_stretches();
        self.bounds.unhandled = self.unhandled();
        self.bounds.races = self.races();
    }

    /// Each root has its own count of work. If that runs out, not every context has been seen.
    fn run_root(&mut self, root: FuncId, run: impl FnOnce(&mut Self)) {
        (self.root, self.work) = (root, self.first_work);
        self.calls.forget_summaries();
        run(self);
        if self.pace() == Pace::Exhausted {
            let span = self.input.program.functions[root].span;
            self.give_up(root, Time::unbounded(Cause::TooMuchWork(span)));
        }
    }

    /// Nothing that `root` leads to has a bound.
    pub fn give_up(&mut self, root: FuncId, unknown: Time) {
        let span = self.input.program.functions[root].span;
        let bounds = &mut self.bounds;
        for id in self.input.calls.reached(root, |_| true).iter() {
            bounds.functions[id] = Some(unknown);
            self.abandoned.insert(id);
            for region in &self.code.functions[id].regions {
                if let RegionKind::Budget(budget) | RegionKind::Broken(budget) = region.kind {
                    bounds.add_block(region.span, budget, unknown);
                }
            }
            if self.input.layout.frame_sizes[id] > 0 {
                bounds.software_stacks.insert(
                    self.input.program.functions[id].thread,
                    crate::SoftwareUse::Unbounded(id),
                );
            }
        }
        bounds.reached.extend(self.input.program.labels.keys());
        self.settings.is_incomplete = true;
        if self.input.program.has_assembly() || self.has_switches {
            let (thread, ending) = (self.root, Ending::Enabled);
            let key = StretchKey { handler: None, start: Some(span), thread, ending };
            bounds.stretches.insert(key, unknown);
        }
    }

    pub fn note_obstacle(&mut self, function: FuncId, cause: Cause) {
        if self.is_recording() {
            self.bounds.obstacles.insert((function, cause));
        }
    }

    pub fn note_assumption(&mut self, function: FuncId, span: Span, assumption: Assumption) {
        if self.is_recording() {
            self.bounds.assumptions.insert((function, span, assumption));
        }
    }

    /// The slice that runs in place of this block, if there is one.
    fn slice_at(&self, code: &Code, block: usize) -> Option<&'a Slice> {
        let (sliced, slice) = self.sliced?;
        (std::ptr::addr_eq(sliced, code) && slice.blocks.contains(&block)).then_some(slice)
    }

    pub fn pace(&self) -> Pace {
        match self.work {
            work if work >= self.limit => Pace::Exhausted,
            ..THRIFTY => Pace::Thorough,
            THRIFTY..HASTY => Pace::Thrifty,
            HASTY.. => Pace::Hasty,
        }
    }

    pub fn is_recording(&self) -> bool {
        self.trials == 0
    }

    /// Runs once through a region. The states that leave it or go back to its start remain.
    pub fn pass(&mut self, code: &'a Code, region: usize, pending: &mut Pending) {
        let mut blocks = code.regions[region].blocks.clone();
        while let Some(block) = pending.first_in(blocks.clone()) {
            if self.pace() == Pace::Exhausted {
                pending.states.clear();
            } else if let Some(inner) = code.region_within(region, block) {
                let entering = pending.split_off(&code.regions[inner].blocks);
                let leaving = match code.regions[inner].kind {
                    RegionKind::Loop => self.repeat(code, inner, entering),
                    _ => self.measure(code, inner, entering),
                };
                pending.absorb(leaving, &mut self.work);
                blocks.start = code.regions[inner].blocks.end;
            } else {
                let first = pending.take(block).expect("it is waiting");
                let others = Vec::from_iter(std::iter::from_fn(|| pending.take(block)));
                for state in std::iter::once(first).chain(others) {
                    self.block(code, block, state, pending);
                }
                blocks.start = block + 1;
            }
        }
    }

    /// A block with a budget.
    fn measure(&mut self, code: &'a Code, id: usize, mut pending: Pending) -> Pending {
        let region = &code.regions[id];
        let (RegionKind::Budget(budget) | RegionKind::Broken(budget)) = region.kind else {
            unreachable!("it is no loop")
        };
        let mut before = Time::ZERO;
        let is_plain = match &mut pending.states[..] {
            [(block, state)] if *block == region.blocks.start => {
                before = std::mem::replace(&mut state.time, Time::ZERO);
                region.kind == RegionKind::Budget(budget)
            }
            _ => false,
        };
        self.pass(code, id, &mut pending);
        let time = pending.time().map(|time| {
            if is_plain { time } else { Time::unbounded(Cause::JumpIntoBlock(region.span)) }
        });
        if let Some(time) = time.filter(|_| self.is_recording()) {
            self.bounds.add_block(region.span, budget, time);
        }
        for time in pending.times() {
            *time = self.paths.then(before, *time);
        }
        pending
    }

    /// Gives none if no run comes to the block's end.
    fn block(
        &mut self,
        code: &Code,
        position: usize,
        mut state: State,
        pending: &mut Pending,
    ) -> Option<()> {
        self.work += 2;
        let block = &code.blocks[position];
        if let Some(round) = block.round {
            self.count_round(&mut state, round)?;
        }
        let slice = self.slice_at(code, position);
        for &stmt in &block.statements {
            if slice.is_some_and(|it| !it.statements.contains(&std::ptr::from_ref(stmt))) {
                continue;
            }
            self.statement(code, &mut state, stmt, pending)?;
            if block.region == 0 {
                self.receive(code, &mut state, stmt)?;
            }
        }
        if let Some(slot) = block.saves_enable {
            let saved = self.save(&state.masking, EA_FIELD);
            state.slots[slot] = Value { saved, ..Value::new(0, 1, 1, state.slots[slot].width) };
        }
        match &block.exit {
            Exit::Jump(target) => pending.add(*target, state, &mut self.work),
            &Exit::Branch { otherwise, .. }
                if slice.is_some_and(|it| !it.branches.contains(&position)) =>
            {
                pending.add(otherwise, state.clone(), &mut self.work);
                pending.add(position + 1, state, &mut self.work);
            }
            Exit::Branch { condition, otherwise, kin, .. } => {
                if slice.and_then(|it| it.meeting).is_some_and(|(at, _)| at == position)
                    && let ExprKind::Compare(_, left, right) = &condition.kind
                {
                    let sides = [self.value(code, &state, left)?, self.value(code, &state, right)?];
                    self.orbits.compared = Some(sides);
                }
                self.branch(code, state, (condition, kin), [position + 1, *otherwise], pending)?;
            }
            Exit::Return(values) => {
                state.slots = values
                    .iter()
                    .map(|value| self.value(code, &state, value))
                    .collect::<Option<_>>()?;
                if !code.is_lifted && !self.input.program.functions[code.id].inlined {
                    self.advance(&mut state.masking, 0);
                }
                pending.add(RETURNED, state, &mut self.work);
            }
            Exit::Halt | Exit::Trap => {
                self.note_final_stretches(&state.masking);
                pending.stop(state.time);
            }
        }
        Some(())
    }

    /// `targets` are where it goes if the condition holds, and if it fails.
    fn branch(
        &mut self,
        code: &Code,
        state: State,
        (condition, kin): (&Expr, &[Kin]),
        targets: [usize; 2],
        pending: &mut Pending,
    ) -> Option<()> {
        let outcome = self.value(code, &state, condition)?;
        if !self.thresholds.is_empty() {
            self.note_thresholds(code, &state, condition, kin);
        }
        if let Some(bits) = outcome.as_const() {
            pending.add(targets[usize::from(bits == 0)], state, &mut self.work);
            return Some(());
        }
        self.work += 4 + state.slots.len() as u64 / 4;
        let slice = self.slice_at(code, targets[0] - 1);
        for (holds, mut state) in [(true, state.clone()), (false, state)] {
            if let Some(saved) = outcome.saved.filter(|_| !holds) {
                self.find_saved_off(&mut state.masking, saved);
            }
            let is_possible = self.assume(code, &mut state, condition, holds).is_some();
            // What lies outside a slice has not been kept up to date.
            let is_current = |kin: &&Kin| slice.is_none_or(|it| it.variables.contains(&kin.other));
            if is_possible && follow_kin(&mut state, kin.iter().filter(is_current)).is_some() {
                pending.add(targets[usize::from(!holds)], state, &mut self.work);
            }
        }
        Some(())
    }

    pub fn statement(
        &mut self,
        code: &Code,
        state: &mut State,
        stmt: &Stmt,
        pending: &mut Pending,
    ) -> Option<()> {
        self.work += 1;
        match &stmt.kind {
            &StmtKind::Cost(label) => {
                if self.is_recording() {
                    self.bounds.reached.insert(label);
                }
                self.cross_label(state, label);
            }
            StmtKind::Assign(place, expr) => {
                let value = self.value(code, state, expr)?;
                if let Some(search) = &mut self.search {
                    search.note_write(self.input.program, place, value);
                }
                if let Some(slot) = slot_of(code, place) {
                    state.slots[slot] = value;
                } else if let Some(field) = self.gates.watched.field(place) {
                    self.write_field(code, state, (place, field), expr, stmt.span)?;
                } else {
                    self.note_shared(code, state, place, Use::Write(stmt));
                    self.note_save(place, value);
                    let site = self.locate(code, state, place, Direction::Write)?;
                    self.store(state, &site, value);
                }
            }
            StmtKind::Copy { to, from } => {
                self.note_shared(code, state, from, Use::Read);
                self.note_shared(code, state, to, Use::Write(stmt));
                self.copy(code, state, to, Some(from))?;
            }
            StmtKind::Clear(place) => {
                self.note_shared(code, state, place, Use::Write(stmt));
                self.copy(code, state, place, None)?;
            }
            StmtKind::Call(call) if code.is_lifted => {
                return self.call_from_assembly(code, state, call, pending);
            }
            StmtKind::Call(call) => return self.call(code, state, call, stmt.span, pending),
            StmtKind::Initialise => state.memory = self.objects.initial.clone(),
            StmtKind::Note(Note::Seldom) if self.skips_seldom_in == Some(code.id) => return None,
            &StmtKind::Note(Note::Depth(most)) => self.count_depth(code.id, most, stmt.span)?,
            _ => {}
        }
        Some(())
    }

    /// With nothing to copy from, it clears.
    fn copy(
        &mut self,
        code: &Code,
        state: &mut State,
        to: &Place,
        from: Option<&Place>,
    ) -> Option<()> {
        let size = self.input.program.types.size(to.ty);
        let source = match from {
            Some(from) if from.volatile => Some(Site::Untracked),
            Some(from) => Some(self.locate(code, state, from, Direction::Read)?),
            None => None,
        };
        let site = self.locate(code, state, to, Direction::Write)?;
        let Site::Cells { first, count: 0, .. } = site else {
            self.forget_site(state, &site);
            return Some(());
        };
        self.work += u64::from(size);
        let mut offset = 0;
        while offset < size as usize {
            let value = match source {
                None => Value::exactly(0, 1),
                Some(Site::Cells { first, count: 0, .. }) => {
                    let width = usize::from(state.memory.width_at(first + offset))
                        .min(size as usize - offset);
                    state.memory.load(first + offset, width as u8)
                }
                Some(_) => Value::any(1),
            };
            state.memory.store(first + offset, value);
            offset += usize::from(value.width);
        }
        Some(())
    }
}

fn follow_kin<'a>(state: &mut State, kin: impl Iterator<Item = &'a Kin>) -> Option<()> {
    for &Kin { tested, other, difference } in kin {
        let tested = state.get(tested);
        let difference = Value::exactly(difference as u64, 8);
        let implied = match tested.width {
            3 => tested.advanced(difference.resize(false, 2)),
            width => tested.plus(difference.resize(false, width)),
        };
        state.set(other, state.get(other).within(implied.range())?);
    }
    Some(())
}

/// The functions that give no result and surely lead to no recursion.
fn without_effect_on_depth(&Input { program, calls, .. }: &Input) -> EntitySet<FuncId> {
    let mut leads_to_recursion = EntitySet::new();
    let mut found = EntitySet::new();
    for &id in calls.components.iter().flatten() {
        let callees = &calls.callees[id];
        if calls.recursive.contains(id)
            || !callees.through_pointers.is_empty()
            || callees.direct.iter().any(|&it| leads_to_recursion.contains(it))
        {
            leads_to_recursion.insert(id);
        } else if program.functions[id].results.is_empty() {
            found.insert(id);
        }
    }
    found
}
