//! Recovers objects from linear memory, so that the passes for C apply to a WebAssembly module.
//!
//! ```text
//! tree ─► lift ─► prepare ─► execute ─► demand ─► plan ─► demand ─► emit ─► tree
//! ```
//!
//! Addresses stay the module's own numbers, and an access subtracts the start of its object. So no
//! constant has to be told from an address. What cannot be recovered stays one array.
//!
//! This crate is internal to `lockstep` and has no stable API. It knows neither WebAssembly's
//! instructions nor the 8051's.

mod atomic;
mod coarse;
mod demand;
mod emit;
mod execute;
mod facts;
mod flow;
mod input;
mod ir;
mod lift;
mod narrow;
mod obstacle;
mod plan;
mod prepare;
mod roots;
mod value;

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::Diagnostic;
use lockstep_source::FuncId;

use crate::demand::Demand;
pub use crate::emit::{LINEAR_MEMORY, Output};
use crate::execute::Statics;
pub use crate::input::{
    Export, FunctionKind, Hint, Host, Input, Intrinsic, Linked, Loan, Memory, Segment,
};
use crate::ir::{Address, Function, Kind, Op};
pub use crate::obstacle::{Obstacle, Unrecovered};
pub use crate::plan::{Need, Room};
use crate::plan::{Objects, Plan};
pub use crate::roots::MAX_THREADS;
use crate::roots::Root;

/// An access is followed through each byte that it may reach, so larger statics or frames are not tried.
const MAX_AREA_BYTES: u64 = 1 << 18;

/// A program that is ready to be given its memory in either way.
#[derive(Clone)]
pub struct Prepared<'a> {
    input: &'a Input,
    roots: Vec<Root>,
    functions: SecondaryMap<FuncId, Function>,
    /// Those that the roots reach, each after its callees but for recursion.
    bottom_up: Vec<FuncId>,
    /// One of those that are too large or too tangled to analyse.
    unanalysable: Option<FuncId>,
}

impl<'a> Prepared<'a> {
    pub fn new(input: &'a Input) -> Self {
        let mut prepared = Self {
            input,
            roots: Root::all(input),
            functions: SecondaryMap::new(),
            bottom_up: Vec::new(),
            unanalysable: None,
        };
        for id in input.program.functions.keys() {
            if matches!(input.kinds.get(&id), None | Some(FunctionKind::Chooser)) {
                prepared.functions[id] = lift::lift(input, id);
            }
        }
        prepared.find_reached();
        prepare::traps::find(&mut prepared.functions, input, &prepared.roots, &prepared.bottom_up);
        prepared.find_reached();
        for &id in &prepared.bottom_up {
            if !prepare::prepare(
                &mut prepared.functions[id],
                input.host.is_some() || prepared.roots.len() > 1,
            ) {
                prepared.unanalysable = Some(id);
            }
        }
        prepared
    }

    /// The program on objects. `has_external` says that the chip has external RAM.
    pub fn recover(&self, has_external: bool) -> Result<Result<Output, Diagnostic>, Unrecovered> {
        let memory = &self.input.memory;
        let at = |obstacle, id: FuncId| Unrecovered {
            obstacle,
            span: Some(self.input.program.functions[id].span),
        };
        if let Some(id) = self.unanalysable {
            return Err(at(Obstacle::TooComplex, id));
        }
        if self.touches_memory() && (memory.can_grow || (memory.linked.is_none() && has_external)) {
            let obstacle = if memory.can_grow { Obstacle::Growth } else { Obstacle::NoLayout };
            return Err(Unrecovered { obstacle, span: None });
        }
        let mut fixed = self.clone();
        for &id in &self.bottom_up {
            if memory
                .stack_pointer()
                .is_some_and(|it| !prepare::frames::make_static(&mut fixed.functions[id], it))
            {
                return Err(at(Obstacle::IrregularFrame, id));
            }
        }
        let statics = Statics {
            has_foreign: self.adopts(),
            ..Statics::of(memory, self.has_heap(), has_external)
        };
        let frames = fixed.reached().map(|function| u64::from(function.frame));
        let known_statics = statics.is_end_known.then(|| statics.end.saturating_sub(statics.start));
        if frames.chain(known_statics).any(|bytes| bytes > MAX_AREA_BYTES) {
            return Err(Unrecovered { obstacle: Obstacle::TooComplex, span: None });
        }
        let facts = execute::execute(&fixed, statics)?;
        let rough = facts.numbered(&plan::any_number);
        let mut objects =
            Objects::arrays(&fixed, &facts, &Demand::of(&fixed, &rough, None), statics)?;
        let facts = facts.numbered(&|value| objects.numbers(value));
        let demand = Demand::of(&fixed, &facts, Some(&Plan::Objects(&objects)));
        objects.add_scalars(&fixed, &facts, &demand);
        Ok(emit::emit(&fixed, &facts, &demand, &Plan::Objects(&objects)))
    }

    /// What the program needs if linear memory stays one array. None if it touches none.
    pub fn need(&self) -> Result<Option<Need>, Diagnostic> {
        self.touches_memory().then(|| plan::need(self)).transpose()
    }

    /// The program with linear memory as one array, which must have at least the size that it needs.
    pub fn linear(&self, room: Room) -> Result<Output, Diagnostic> {
        let mut guarded = self.clone();
        let window = plan::window(&mut guarded, room)?;
        let (facts, plan) = (coarse::facts(&guarded), Plan::Linear(&window));
        emit::emit(&guarded, &facts, &Demand::of(&guarded, &facts, Some(&plan)), &plan)
    }

    fn find_reached(&mut self) {
        let mut seen = EntitySet::new();
        self.bottom_up =
            self.roots.iter().flat_map(|root| self.post_order(root.function, &mut seen)).collect();
    }

    /// What `root` reaches that has not been `seen`, with callees first.
    fn post_order(&self, root: FuncId, seen: &mut EntitySet<FuncId>) -> Vec<FuncId> {
        let (mut order, mut pending) = (Vec::new(), vec![(root, false)]);
        while let Some((id, is_done)) = pending.pop() {
            if is_done {
                order.push(id);
            } else if seen.insert(id) {
                pending.push((id, true));
                pending.extend(self.functions[id].callees().map(|callee| (callee, false)));
            }
        }
        order
    }

    fn reached(&self) -> impl Iterator<Item = &Function> {
        self.bottom_up.iter().map(|&id| &self.functions[id])
    }

    fn addresses(&self) -> impl Iterator<Item = Address> {
        let code = self.reached().flat_map(|function| &function.code);
        code.flat_map(|inst| inst.op.addresses()).map(|(_, address)| address)
    }

    fn touches_memory(&self) -> bool {
        self.addresses().any(|address| !address.is_external)
    }

    fn adopts(&self) -> bool {
        self.reached().flat_map(|it| &it.code).any(|inst| matches!(inst.op, Op::Adopt(..)))
    }

    /// Whether it may use memory beyond its statics. An allocator must know where that starts.
    fn has_heap(&self) -> bool {
        let memory = &self.input.memory;
        let Some(base) = memory.linked.and_then(|linked| linked.heap_base) else {
            return memory.can_grow;
        };
        // A linker adds constants to it. Those further off are plain numbers, such as `char::MAX`.
        let reach = if base > u16::MAX.into() { 1 << 14 } else { 64 };
        let is_near = |bits: u64| (u64::from(base)..u64::from(base) + reach).contains(&bits);
        let mut nodes = self.reached().flat_map(|function| function.nodes.values());
        let mut words = memory.segments.iter().flat_map(|segment| segment.bytes.windows(4));
        memory.can_grow
            || nodes.any(|node| matches!(node.kind, Kind::Const(bits) if is_near(bits)))
            || self.addresses().any(|address| is_near(address.offset.into()))
            || words.any(|word| word == base.to_le_bytes())
    }
}
