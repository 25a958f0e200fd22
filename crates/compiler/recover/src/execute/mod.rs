//! Abstract execution of the whole program, which finds the values and addresses at each instruction.
//!
//! Each call is followed with its own arguments. States that differ in an address stay apart, and a
//! loop that steps an address is followed round by round, so a slice's pointer keeps its own length
//! without any relation between variables. All else is joined and widened.
//!
//! A thread sees, at each load, all that the other threads may ever store there. So the threads are
//! run in turn until none stores anything new.

mod access;
mod area;
mod bulk;
mod calls;
mod control;
mod entries;
mod evaluate;
mod loans;
mod locate;
mod memory;
mod relations;
mod remainder;
mod shapes;
mod state;
mod step;

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, EntitySet};
use lockstep_diagnostics::Span;
use lockstep_source::FuncId;
use rustc_hash::FxHashMap;

use self::area::Area;
use self::calls::{Active, Identity};
pub use self::loans::ADOPTED;
pub use self::locate::{FOREIGN, Statics};
use self::shapes::Shape;
use self::state::State;
use crate::facts::{Facts, InstanceId};
use crate::ir::Function;
use crate::roots::Root;
use crate::value::{Piece, Value};
use crate::{Obstacle, Prepared, Unrecovered};

#[derive(Clone, Copy)]
struct Effort {
    /// How many states may stay apart at one place.
    states: usize,
    /// How many rounds of a loop may stay apart.
    rounds: u32,
    /// Roughly in operations on sets.
    work: u64,
}

/// Each is tried if the one before has run out of work.
const EFFORTS: [Effort; 3] = [
    Effort { states: 32, rounds: 300, work: 12_000_000 },
    Effort { states: 4, rounds: 40, work: 8_000_000 },
    Effort { states: 1, rounds: 0, work: 8_000_000 },
];

enum Stop {
    /// The choice of instances has changed.
    Restart,
    OutOfWork,
    Unrecovered(Unrecovered),
}

type Result<T> = std::result::Result<T, Stop>;

pub fn execute(prepared: &Prepared, statics: Statics) -> std::result::Result<Facts, Unrecovered> {
    let shapes = shapes::of(prepared);
    let mut choices = Choices::default();
    for effort in EFFORTS {
        let mut work = 0;
        loop {
            let mut executor = Executor {
                prepared,
                shapes: &shapes,
                statics,
                effort,
                work,
                choices: &mut choices,
                facts: Facts::default(),
                instances: FxHashMap::default(),
                stack: Vec::new(),
                thread: 0,
                is_export: false,
                sharing: Sharing::default(),
                tables: FxHashMap::default(),
            };
            match executor.run_threads() {
                Ok(()) => return Ok(executor.facts),
                Err(Stop::Restart) => work = executor.work,
                Err(Stop::OutOfWork) => break,
                Err(Stop::Unrecovered(unrecovered)) => return Err(unrecovered),
            }
        }
    }
    Err(Unrecovered { obstacle: Obstacle::TooComplex, span: None })
}

/// What a restart keeps.
#[derive(Default)]
struct Choices {
    /// Which of a function's instances a call reaches, by the caller and the instruction.
    versions: FxHashMap<(Identity, usize), u8>,
    /// The functions for which a few instances are not enough.
    recursive: EntitySet<FuncId>,
}

#[derive(Default)]
struct Sharing {
    /// For each thread, all that it has stored in statics, and what the others assume of that.
    stored: Vec<Area>,
    assumed: Vec<Area>,
    /// For each thread, the address and the size of each store that nothing could interrupt.
    withheld: Vec<BTreeSet<(u64, u8)>>,
    /// For each byte, the address and the size of its stores, unless they differ.
    shapes: FxHashMap<u64, Option<(u64, u8)>>,
    /// The bytes that the host may write at any time.
    exposed: Value,
    /// `shapes` or `exposed` has changed, so each thread must run again.
    has_news: bool,
}

struct Executor<'a> {
    prepared: &'a Prepared<'a>,
    shapes: &'a [Shape],
    statics: Statics,
    effort: Effort,
    work: u64,
    choices: &'a mut Choices,
    facts: Facts,
    instances: FxHashMap<Identity, InstanceId>,
    stack: Vec<Active>,
    thread: usize,
    /// The thread may start again within a call of the host.
    is_export: bool,
    sharing: Sharing,
    /// What a load of so many bytes gives from statics that have their first values.
    tables: FxHashMap<(Piece, u8), Value>,
}

/// The running instance.
#[derive(Clone, Copy)]
struct Scope<'a> {
    id: InstanceId,
    function: &'a Function,
    shape: &'a Shape,
}

impl<'a> Executor<'a> {
    fn run_threads(&mut self) -> Result<()> {
        let roots = &self.prepared.roots;
        let threads = roots.iter().map(|root| root.thread + 1).max().unwrap_or(1);
        self.sharing.stored = vec![Area::default(); threads];
        self.sharing.assumed = self.sharing.stored.clone();
        self.sharing.withheld = vec![BTreeSet::new(); threads];
        for root in roots {
            let id = self.instance(Identity::root(root.thread, root.function));
            self.facts.roots.push(id);
        }
        let mut steps = vec![0; threads];
        loop {
            let mut has_news = self.run_root(roots[0], &mut steps[0])? && self.is_shared();
            // Handlers are short, so they settle before the pre-main runs again.
            loop {
                let mut has_grown = false;
                for &root in &roots[1..] {
                    has_grown |= self.run_root(root, &mut steps[root.thread])?;
                }
                has_news |= has_grown;
                if !has_grown {
                    break;
                }
            }
            if !has_news {
                return Ok(());
            }
        }
    }

    fn is_shared(&self) -> bool {
        self.prepared.roots.len() > 1 || self.prepared.input.host.is_some()
    }

    /// Returns whether it has stored anything new.
    fn run_root(&mut self, root: Root, step: &mut u32) -> Result<bool> {
        let thread = root.thread;
        (self.thread, self.is_export) = (thread, root.is_export());
        let statics =
            if thread == 0 { Area::default() } else { self.sharing.assumed[thread].clone() };
        let is_masked = thread == 0 && self.prepared.input.host.is_none();
        let mut state = State { statics, is_masked, ..State::default() };
        let identity = Identity::root(thread, root.function);
        let id = self.instance(identity);
        let scope = self.scope(id);
        for &var in &scope.function.parameters {
            self.assign_any(scope, &mut state, var);
        }
        self.enter(identity, state)?.iter().for_each(|exit| self.publish(exit));
        let first = self.first_values();
        let Sharing { stored, assumed, has_news, .. } = &mut self.sharing;
        let has_grown = assumed[thread].absorb(&stored[thread], *step, &first, &mut self.work);
        *step += u32::from(has_grown);
        Ok(has_grown | std::mem::take(has_news))
    }

    fn scope(&self, id: InstanceId) -> Scope<'a> {
        let function = self.facts.instances[id].function;
        Scope {
            id,
            function: &self.prepared.functions[function],
            shape: &self.shapes[function.index()],
        }
    }

    /// The statics as start-up leaves them.
    fn first_values(&self) -> impl Fn(u64, u8) -> Value + use<'a> {
        let (memory, statics) = (&self.prepared.input.memory, self.statics);
        move |address, bytes| {
            let bytes = (address..address + u64::from(bytes)).rev();
            statics.number(
                bytes.fold(0, |bits, at| bits << 8 | u64::from(memory.first_byte(at as u32))),
            )
        }
    }

    fn absorb(&mut self, state: &mut State, other: &State, step: u32) -> bool {
        state.absorb(other, step, &self.first_values(), &mut self.work)
    }
}

fn give_up<T>(obstacle: Obstacle, span: Span) -> Result<T> {
    Err(Stop::Unrecovered(Unrecovered { obstacle, span: Some(span) }))
}
