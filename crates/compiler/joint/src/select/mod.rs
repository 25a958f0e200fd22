//! Instruction selection: from graphs on words to RTL on bytes.
//!
//! ```text
//! v2:2 = v0 - v1    ─►  C = 0
//!                       %4 = subb %0, %2
//!                       %5 = subb %1, %3
//! ```
//!
//! A value becomes the operands that hold its bytes, so truncating, extending with zeros and
//! shifting by whole bytes cost nothing. Only the bytes that are demanded and that the value's range
//! does not imply are computed, passed or returned.
//!
//! Labels: each stays in its place, but the pre-main's first moves ahead of the start-up code. The
//! loops that this pass adds run a constant number of times, and have no labels.

mod builder;
mod compare;
mod divide;
mod fill;
mod memory;
mod multiply;
mod operation;
mod routines;
mod second_dptr;
mod shift;
mod table;
#[cfg(test)]
mod tests;

pub use divide::Divisor;
pub use routines::Routine;

use std::collections::BTreeMap;
use std::sync::Arc;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use lockstep_mid::analysis::{ByteMask, Demand};
use lockstep_mid::graph::Graph;
use lockstep_mid::{self as mid, BlockId, Context, Def, InstKind, Origin, Value};
use lockstep_source::FuncId;
use lockstep_source::linking::Banking;
use lockstep_source::shape::Level;

use self::builder::{Builder, Byte, Word, ZERO, constant, padded};
use self::routines::Routines;
use self::table::Table;
use crate::rtl::{Place, Rtl};
use crate::syntax::{
    Callee, Edge, Exit, Header, Operand, Operation, Program, Step, Unit, UnitId, UnitKind,
};

const ALL: ByteMask = 0xff;

/// What selection has decided, and RTL does not show.
#[derive(Clone)]
pub struct Selection {
    /// The bytes of each parameter that a caller passes.
    pub parameters: SecondaryMap<FuncId, Vec<ByteMask>>,
    /// The bytes of each result that the function returns.
    pub results: SecondaryMap<FuncId, Vec<ByteMask>>,
    /// What each routine computes.
    pub routines: BTreeMap<UnitId, Routine>,
    /// The bytes of each frame that mid knows of. Later passes save values above them.
    pub frame_sizes: SecondaryMap<FuncId, u32>,
}

pub fn select(program: &mid::Program, context: &Context) -> (Program<Rtl>, Selection) {
    let demand = &Demand::of(program, context);
    let ids = program.functions.keys().enumerate().map(|(index, &id)| (id, UnitId::new(index)));
    let ids: BTreeMap<FuncId, UnitId> = ids.collect();
    let mut routines = Routines::after(ids.len(), &context.core.timing);
    let second_dptr = second_dptr::if_free(program, context)
        .filter(|_| context.source.sharing_handlers().next().is_none());
    let divides_quickly = match context.level {
        Level::None => false,
        Level::Speed => true,
        Level::Size => divide::has_one_divisor(program),
    };
    let mut units = Vec::new();
    for (&id, function) in &program.functions {
        let thread = context.source.functions[id].thread;
        let header = Header {
            kind: UnitKind::Function(id),
            origin: Origin { function: id, span: context.source.functions[id].span },
            thread,
            host: context.source.host_of(thread),
            pseudos: 0,
            is_recursive: context.calls.recursive.contains(id),
            frame_size: context.placement.frame_sizes[id],
            is_far: context.source.functions[id].banking == Banking::Far,
            taken_registers: context.source.registers_with_objects(thread),
        };
        let selector = Selector {
            context,
            demand,
            second_dptr: second_dptr.filter(|_| header.thread == context.source.entry),
            divides_quickly,
            ids: &ids,
            id,
            function,
            builder: Builder::new(header, &mut routines),
            words: SecondaryMap::new(),
            blocks: SecondaryMap::new(),
            needed_whole: needed_whole(function),
            loaded: EntitySet::new(),
        };
        units.push(selector.unit());
    }
    let functions = program.functions.keys().map(|&id| context.source.functions[id].name.clone());
    let (routines, code): (Vec<_>, Vec<_>) = routines.into_units().into_iter().unzip();
    let names = Arc::new(functions.chain(routines.iter().map(Routine::to_string)).collect());
    let selection = Selection {
        parameters: demand.parameters.clone(),
        results: demand.results.clone(),
        routines: (ids.len()..).map(UnitId::new).zip(routines).collect(),
        frame_sizes: context.placement.frame_sizes.clone(),
    };
    let units = units.into_iter().chain(code).collect();
    let rtl = Program::assemble(units, names, &program.assemblies, context.calls, program.entry);
    (rtl, selection)
}

/// The values that an access cannot absorb. They are used for something else than an address, or
/// by an access that directly follows a volatile one, where there is no time to add.
pub fn needed_whole(function: &mid::Function) -> EntitySet<Value> {
    let mut used = EntitySet::new();
    for block in function.blocks.values() {
        let mut follows_volatile = false;
        for inst in &block.insts {
            match inst.kind {
                _ if follows_volatile && inst.kind.is_volatile() => {
                    used.extend(function.operands(inst));
                }
                InstKind::Load(..) => {}
                InstKind::Store(_, value) | InstKind::Modify { operand: value, .. } => {
                    used.insert(value);
                }
                _ => used.extend(function.operands(inst)),
            }
            if !function.is_free(&inst.kind) {
                follows_volatile = inst.kind.is_volatile();
            }
        }
        block.exit.clone().for_operands(|value| used.extend([*value]));
    }
    used
}

struct Selector<'a> {
    context: &'a Context<'a>,
    demand: &'a Demand,
    second_dptr: Option<lockstep_mcs51::SecondDptr>,
    /// Each constant divisor gets a routine of its own.
    divides_quickly: bool,
    ids: &'a BTreeMap<FuncId, UnitId>,
    id: FuncId,
    function: &'a mid::Function,
    builder: Builder<'a>,
    /// The bytes of each value that lie within its shape. Those that nothing demands are zero.
    words: SecondaryMap<Value, Word>,
    blocks: SecondaryMap<BlockId, Option<BlockId>>,
    needed_whole: EntitySet<Value>,
    /// The values that have come from memory through a pointer register.
    loaded: EntitySet<Value>,
}

impl Selector<'_> {
    fn unit(mut self) -> Unit<Rtl> {
        let function = self.function;
        let graph = Graph::of(function);
        self.blocks[function.entry] = Some(self.builder.current());
        let parameters = self.receive(function.parameters(), &self.demand.parameters[self.id]);
        for &block in &graph.order[1..] {
            self.blocks[block] = Some(self.builder.new_block());
            for &parameter in &function.blocks[block].parameters {
                self.receive(&[parameter], &[self.demand.bytes(self.id, parameter)]);
            }
        }
        let mut in_tables = EntitySet::new();
        for &block in &graph.order {
            self.body(block);
            if in_tables.contains(block) {
                continue;
            }
            let may_merge = self.context.level != Level::None;
            let exit = match may_merge
                .then(|| Table::rooted_at(function, &graph, block, self.context))
                .flatten()
            {
                Some(table) => {
                    in_tables.extend(table.inner.iter());
                    self.table(table)
                }
                None => self.exit(&function.blocks[block].exit),
            };
            self.builder.end(exit);
        }
        self.builder.finish(parameters)
    }

    fn body(&mut self, id: BlockId) {
        self.builder.switch_to(self.edge(id).target);
        let block = &self.function.blocks[id];
        let mut insts = block.insts.clone();
        if id == self.function.entry
            && let Some(label) = insts.iter().position(|it| matches!(it.kind, InstKind::Cost(_)))
        {
            insts[..=label].rotate_right(1);
        }
        let mut run_end = 0;
        for (position, inst) in insts.iter().enumerate() {
            self.builder.origin = inst.origin;
            if position >= run_end && self.function.starts_volatile_run(&insts[position..]) {
                run_end = position + self.prepare_run(&insts[position..]);
            }
            self.instruction(&inst.kind);
        }
        self.builder.origin = block.exit_origin;
    }

    /// A sign is extended where it is first needed, but that must not be between volatile accesses
    /// that follow one another. So this extends the operands of such a run, and gives its length.
    fn prepare_run(&mut self, insts: &[mid::Inst]) -> usize {
        let function = self.function;
        let is_in_run = |inst: &&mid::Inst| inst.kind.is_volatile() || function.is_free(&inst.kind);
        let run = insts.iter().take_while(is_in_run);
        for operand in run.clone().flat_map(|inst| function.operands(inst)) {
            if !self.words[operand].is_empty() {
                self.word(operand);
            }
        }
        run.count()
    }

    fn edge(&self, target: BlockId) -> Edge {
        Edge::to(self.blocks[target].expect("the block is reachable"))
    }

    fn instruction(&mut self, inst: &InstKind) {
        match *inst {
            InstKind::Compute(value) => {
                let word = self.compute(value);
                self.define(value, &word);
            }
            InstKind::Load(value, from) => {
                let word = self.load(value, from);
                self.define(value, &word);
            }
            InstKind::Store(to, value) => self.store(to, value),
            InstKind::Modify { to, op, operand } => self.modify(to, op, operand),
            InstKind::Copy { to, from, size } => self.fill(to, Some(from), size),
            InstKind::Clear { to, size } => self.fill(to, None, size),
            InstKind::Call { callee, ref arguments, ref results } => {
                self.call(callee, arguments, results);
            }
            InstKind::Cost(label) => self.builder.step(Step::Cost(label)),
            InstKind::Pad(label) => self.builder.emit(Operation::Pad { label, cycles: 0 }),
        }
    }

    fn call(&mut self, callee: mid::Callee, arguments: &[Value], results: &[Value]) {
        let all = vec![ALL; arguments.len().max(results.len())];
        let (callee, passed, returned) = match callee {
            mid::Callee::Direct(id) => (
                Callee::Direct(self.ids[&id]),
                &self.demand.parameters[id],
                &self.demand.results[id],
            ),
            mid::Callee::Indirect(pointer, set) => {
                (Callee::Indirect(self.pair(pointer), set), &all, &all)
            }
            mid::Callee::External(external) => (Callee::External(external), &all, &all),
            mid::Callee::Assembly(id) => (Callee::Assembly(id), &all, &all),
        };
        let arguments = self.pass(arguments, passed);
        let results = self.receive(results, returned);
        self.builder.step(Step::Call { callee, arguments, results });
    }

    fn exit(&mut self, exit: &mid::Exit) -> Exit<Rtl> {
        match *exit {
            mid::Exit::Jump(target, ref arguments) => {
                let mut moves = Vec::new();
                let parameters = &self.function.blocks[target].parameters;
                for (&parameter, &argument) in parameters.iter().zip(arguments) {
                    let pairs = self.word(argument).into_iter().zip(&self.words[parameter]);
                    moves.extend(pairs.filter_map(|(from, to)| Some((to.place()?, from))));
                }
                self.move_at_once(moves);
                Exit::Goto(self.edge(target))
            }
            mid::Exit::Branch { condition, then, otherwise } => {
                let decision = self.decide(condition);
                let arms = if decision.when { [then, otherwise] } else { [otherwise, then] };
                let [then, otherwise] = arms.map(|arm| self.edge(arm));
                Exit::Branch { test: decision.test, then, otherwise }
            }
            mid::Exit::Return(ref results) => {
                Exit::Return(self.pass(results, &self.demand.results[self.id]))
            }
            mid::Exit::Halt(result) => Exit::Halt(self.word(result)),
        }
    }

    /// Orders the moves so that none overwrites what a later one reads.
    fn move_at_once(&mut self, mut moves: Vec<(Place, Byte)>) {
        moves.retain(|&(to, from)| from != Operand::Place(to));
        while let Some(&(first, _)) = moves.first() {
            let is_read = |place| moves.iter().any(|&(_, from)| from == Operand::Place(place));
            if let Some(ready) = moves.iter().position(|&(to, _)| !is_read(to)) {
                let (to, from) = moves.remove(ready);
                self.builder.emit(Operation::Move { to, from });
                continue;
            }
            let saved = Operand::Place(self.builder.variable(Operand::Place(first)));
            let readers = moves.iter_mut().filter(|(_, from)| *from == Operand::Place(first));
            for (_, from) in readers {
                *from = saved;
            }
        }
    }

    /// The bytes of the values that their masks name.
    fn pass(&mut self, values: &[Value], masks: &[ByteMask]) -> Word {
        let mut bytes = Word::new();
        for (&value, mask) in values.iter().zip(masks) {
            let word = self.word(value).into_iter().enumerate();
            bytes.extend(word.filter(|(index, _)| mask >> index & 1 != 0).map(|(_, byte)| byte));
        }
        bytes
    }

    /// New places for the bytes of the values that their masks name.
    fn receive(&mut self, values: &[Value], masks: &[ByteMask]) -> Vec<Place> {
        let mut places = Vec::new();
        for (&value, mask) in values.iter().zip(masks) {
            let mut word = vec![ZERO; self.function.width(value).into()];
            for (_, byte) in word.iter_mut().enumerate().filter(|(index, _)| mask >> index & 1 != 0)
            {
                let place = self.builder.fresh();
                places.push(place);
                *byte = Operand::Place(place);
            }
            self.define(value, &word);
        }
        places
    }

    fn define(&mut self, value: Value, word: &[Byte]) {
        self.words[value] = padded(word, ZERO, self.function.shape(value).bytes.into());
    }

    /// All bytes of a value. It may emit code that changes the carry.
    fn word(&mut self, value: Value) -> Word {
        let width = self.function.width(value).into();
        match (self.function.def(value), self.fixed(value)) {
            (Def::Const(bits), _) => constant(bits, width),
            (_, Some(address)) => self.builder.address([ZERO; 2], address).to_vec(),
            _ => self.builder.resize(&self.words[value], self.function.shape(value).signed, width),
        }
    }

    /// The two low bytes of a value.
    fn pair(&mut self, value: Value) -> [Byte; 2] {
        let word = self.word(value);
        [word[0], word[1]]
    }
}
