//! Looks for inputs that take an access outside its object.
//!
//! Sets of values cannot tell a missing check from one that they are too coarse to see. So an access
//! that may leave its object is reported only with a witness: a run on single values in which it
//! does. Inputs are drawn from a fixed sequence, and favour the numbers that the program tests for.

use std::collections::BTreeMap;

use cranelift_entity::EntitySet;
use fastrand::Rng;
use lockstep_diagnostics::Span;
use lockstep_source::{
    Assembly, Callee, ExprKind, FuncId, Place, PlaceKind, Program, Space, StmtKind,
};
use lockstep_source::{Symbol, walk_block};
use rustc_hash::FxHashSet;

use crate::access::{Direction, Site};
use crate::code::{Code, Exit};
use crate::execute::{Analyser, Pace};
use crate::state::{Pending, RETURNED, State};
use crate::value::Value;
use crate::{Bounds, Input, Overrun};

/// The work of all runs together, of the first one, and of each other.
const WORK: u64 = 2_000_000;
const FIRST_RUN: u64 = 1_000_000;
const SHORT_RUN: u64 = 20_000;
const MAX_RUNS: u64 = 500;
const MAX_DEPTH: usize = 200;
const BLOCKS_AT_HALT: u32 = 4000;

const IE: u16 = 0xa8;
const EA_MASK: u8 = 0x80;
const TI: u16 = 0x99;
/// SCON and SBUF, and as bits RI and TI.
const SERIAL: [u16; 2] = [0x98, 0x99];
/// The interrupts that the outside asks for: those of two pins, and that of the serial port.
const OUTSIDE_VECTORS: [u8; 3] = [0, 2, 4];
const TIMER_VECTORS: [u8; 3] = [1, 3, 5];
/// Timers come once for this many of those, so that `main` keeps up with them as it does on a chip.
const TIMER_RARITY: u8 = 64;

pub struct Search {
    /// By the place of the access.
    pub overruns: BTreeMap<Span, Overrun>,
    /// The accesses that have gone to no object at all, as through null.
    pub strays: FxHashSet<Span>,
    /// The places of the active calls.
    pub calls: Vec<Span>,
    /// The functions that only pass time. Runs skip them, to get past the delays of start-up.
    pub delays: EntitySet<FuncId>,
    /// The numbers that the program compares with, and their neighbours.
    dictionary: Vec<u64>,
    run: u64,
    random: Rng,
    has_drawn: bool,
    /// What IE holds.
    enabled: u8,
    is_in_handler: bool,
}

impl Search {
    fn new(program: &Program, delays: EntitySet<FuncId>) -> Self {
        Self {
            overruns: BTreeMap::new(),
            strays: FxHashSet::default(),
            calls: Vec::new(),
            delays,
            dictionary: dictionary(program),
            run: 0,
            random: Rng::with_seed(0),
            has_drawn: false,
            enabled: 0,
            is_in_handler: false,
        }
    }

    pub fn note_overrun(&mut self, access: Span, object: Symbol, offset: Value) {
        if offset.extent == 0 {
            let overrun = || Overrun { access, calls: self.calls.clone(), object };
            self.overruns.entry(access).or_insert_with(overrun);
        }
    }

    pub fn note_stray(&mut self, access: Span) {
        self.strays.insert(access);
    }

    /// One of the lowest `mask + 1` numbers. In the first run, every input has all its bits set.
    pub fn draw(&mut self, mask: u64, width: u8) -> Value {
        let seed = self.random.u64(..);
        self.draw_with(seed, mask, width)
    }

    fn draw_with(&mut self, seed: u64, mask: u64, width: u8) -> Value {
        self.has_drawn = true;
        let mut random = Rng::with_seed(seed);
        let bits = match random.u8(..4) {
            _ if self.run == 0 => u64::MAX,
            0 => u64::MAX,
            1 => random.u64(..),
            _ => random.choice(&self.dictionary).copied().unwrap_or(0),
        };
        Value::exactly(bits & mask, width)
    }

    fn read_register(&mut self, space: Space, address: u16) -> Value {
        match (space, address) {
            (Space::Sfr, IE) => Value::exactly(self.enabled.into(), 1),
            (Space::Bit, _) if address & !7 == IE => {
                Value::exactly((self.enabled >> (address & 7) & 1).into(), 1)
            }
            // Only the program itself can make the serial port ask for more to send.
            (Space::Bit, TI) if self.is_in_handler => Value::exactly(0, 1),
            _ => {
                // In every other run the pins stay as they are, as a button that is held down does.
                let steady = self.run << 32 | u64::from(address);
                let is_steady = self.run % 2 == 1 && !SERIAL.contains(&address);
                let seed = if is_steady { steady } else { self.random.u64(..) };
                self.draw_with(seed, if space == Space::Bit { 1 } else { 0xff }, 1)
            }
        }
    }

    pub fn note_write(&mut self, program: &Program, place: &Place, value: Value) {
        let bits = value.as_const().unwrap_or(0) as u8;
        match register(program, place) {
            Some((Space::Sfr, IE)) => self.enabled = bits,
            Some((Space::Bit, address)) if address & !7 == IE => {
                let position = address & 7;
                self.enabled = self.enabled & !(1 << position) | (bits & 1) << position;
            }
            _ => {}
        }
    }
}

impl Analyser<'_> {
    /// The objects must be those for single runs.
    pub(crate) fn search_for_overruns(mut self, bounds: &Bounds) -> Search {
        self.search = Some(Search::new(self.input.program, self.delays(bounds)));
        self.trials += 1;
        for run in 0..MAX_RUNS {
            self.limit = WORK.min(self.work + if run == 0 { FIRST_RUN } else { SHORT_RUN });
            let search = self.searching();
            (search.run, search.enabled) = (run, 0);
            self.run_main();
            if self.work >= WORK || !self.searching().has_drawn {
                break;
            }
        }
        self.search.expect("it has been set")
    }

    /// The functions that are sure to return, and that give and change nothing.
    fn delays(&self, bounds: &Bounds) -> EntitySet<FuncId> {
        let Input { program, calls, .. } = *self.input;
        let mut delays = EntitySet::new();
        for &id in calls.components.iter().flatten() {
            let function = &program.functions[id];
            let is_own = |it: usize| match self.objects.all[it].symbol {
                Symbol::Local(owner, _) => owner == id || delays.contains(owner),
                _ => false,
            };
            let mut is_delay = bounds.functions[id].is_some_and(|time| time.worst().is_ok())
                && function.results.is_empty()
                && !calls.may_halt.contains(id)
                && calls.set_of(id).is_none()
                && calls.callees[id].direct.iter().all(|&callee| delays.contains(callee))
                && self.effects.of_function[id].writes.ones().all(is_own)
                && function.locals.values().all(|local| program.types.is_scalar(local.ty));
            function.walk_assembly(&mut |assembly, _| is_delay &= !may_mask(assembly));
            delays.extend(is_delay.then_some(id));
        }
        delays
    }

    fn searching(&mut self) -> &mut Search {
        self.search.as_mut().expect("a search is under way")
    }

    /// Follows one run through a function. It ends at a branch that the values leave open.
    pub(crate) fn walk(
        &mut self,
        code: &Code,
        mut state: State,
        pending: &mut Pending,
    ) -> Option<()> {
        let mut position = 0;
        while self.pace() < Pace::Exhausted && self.searching().calls.len() < MAX_DEPTH {
            self.work += 2;
            self.raise_interrupt(&mut state)?;
            let block = &code.blocks[position];
            if let Some(round) = block.round {
                self.count_round(&mut state, round)?;
            }
            for stmt in &block.statements {
                self.searching().calls.push(stmt.span);
                let after = self.statement(code, &mut state, stmt, pending);
                self.searching().calls.pop();
                after?;
                if let StmtKind::Call(call) = &stmt.kind
                    && matches!(&call.callee, Callee::Assembly(it) if may_mask(it))
                {
                    self.searching().enabled = 0;
                }
            }
            let next = match block.exit {
                Exit::Jump(target) => target,
                Exit::Branch { condition, otherwise, .. } => {
                    let holds = self.value(code, &state, condition)?.as_const()? != 0;
                    if let Some(slot) = block.saves_enable {
                        state.slots[slot] = Value::exactly(holds.into(), state.slots[slot].width);
                    }
                    if holds { position + 1 } else { otherwise }
                }
                Exit::Return(values) => {
                    let values = values.iter().map(|value| self.value(code, &state, value));
                    state.slots = values.collect::<Option<_>>()?;
                    pending.states.push((RETURNED, state));
                    break;
                }
                Exit::Halt | Exit::Trap => {
                    // The loop at the halt address still takes interrupts.
                    for _ in 0..BLOCKS_AT_HALT {
                        self.raise_interrupt(&mut state)?;
                    }
                    break;
                }
            };
            for round in code.regions_entered(position, next).filter_map(|it| it.round) {
                state.slots[round.slot] = code.slots[round.slot];
            }
            position = next;
        }
        Some(())
    }

    /// Now and then, runs a handler that is enabled.
    fn raise_interrupt(&mut self, state: &mut State) -> Option<()> {
        let handlers = &self.input.program.handlers;
        let search = self.searching();
        if search.enabled & EA_MASK == 0 || search.is_in_handler || search.random.u8(..4) != 0 {
            return Some(());
        }
        let is_timer = search.random.u8(..TIMER_RARITY) == 0;
        let vectors = if is_timer { TIMER_VECTORS } else { OUTSIDE_VECTORS };
        let vector = search.random.choice(vectors).filter(|it| search.enabled >> it & 1 != 0);
        let Some(handler) = handlers.iter().find(|it| vector.is_some() && it.vector == vector)
        else {
            return Some(());
        };
        (search.is_in_handler, search.has_drawn) = (true, true);
        let start = State::new(state.memory.clone(), self.masking_at_any_time());
        let outcome = self.follow(handler.function, &[], &start);
        self.searching().is_in_handler = false;
        state.memory = outcome.returned?.memory;
        Some(())
    }

    /// Memory that only the outside writes keeps its value for a whole run. Registers do not.
    pub(crate) fn read_in_search(
        &mut self,
        code: &Code,
        state: &State,
        place: &Place,
    ) -> Option<Value> {
        if let Some((space, address)) = register(self.input.program, place) {
            return Some(self.searching().read_register(space, address));
        }
        let int = self.int(place.ty);
        let site = self.locate(code, state, place, Direction::Read)?;
        let value = self.load(state, &site, int.bytes);
        let objects = self.objects;
        let search = self.searching();
        Some(match site {
            Site::Cells { object, first, .. }
                if value.extent > 0 && objects.all[object].is_input =>
            {
                let mask = if objects.all[object].memory == Space::Bit { 1 } else { int.mask() };
                search.draw_with(search.run << 32 | first as u64, mask, int.bytes)
            }
            // Memory outside the objects may hold anything.
            Site::Untracked
                if search.strays.contains(&place.span)
                    || search.overruns.contains_key(&place.span) =>
            {
                search.draw(int.mask(), int.bytes)
            }
            _ => value,
        })
    }
}

/// Whether it may disable an interrupt, or leads to code that may.
fn may_mask(assembly: &Assembly) -> bool {
    let code = &assembly.code;
    code.writes_register(IE as u8) || code.leaves() || assembly.callees().next().is_some()
}

/// The space and the address of a special function register, or of one of its bits.
fn register(program: &Program, place: &Place) -> Option<(Space, u16)> {
    let PlaceKind::Global(id) = place.kind else { return None };
    let global = &program.globals[id];
    let is_register = |it: &(Space, u16)| matches!(it, (Space::Sfr | Space::Bit, 0x80..));
    global.space.zip(global.address).filter(is_register)
}

fn dictionary(program: &Program) -> Vec<u64> {
    let mut numbers = vec![0, 1];
    for function in program.functions.values() {
        walk_block(&function.body, &mut |stmt| {
            stmt.walk_exprs(&mut |expr| {
                let ExprKind::Compare(_, left, right) = &expr.kind else { return };
                for side in [left, right] {
                    if let ExprKind::Const(bits) = side.kind {
                        numbers.extend([bits.wrapping_sub(1), bits, bits.wrapping_add(1)]);
                    }
                }
            });
        });
    }
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}
