//! Copies a function whose callers pass pointers into different memories, once for each choice.
//!
//! ```text
//! strlen("text"); strlen(buffer)        becomes        strlen("text"); copy_of_strlen(buffer)
//! ```
//!
//! Each copy then needs no tag, and a small buffer no longer follows a large one to external RAM.
//! Objects have no memories yet, so this goes by where each is likely to end up.
//!
//! Labels: none exist yet.

use cranelift_entity::{EntityRef, SecondaryMap};
use lockstep_source::calls::CallGraph;
use lockstep_source::shape::Level;
use lockstep_source::{Expr, FuncId, Function, Program, Role, Space, StmtKind, Symbol, walk_block};

use crate::memory::starts_as_zero;
use crate::memory::{Pointers, size_of};

/// Each round reaches one call deeper.
const ROUNDS: usize = 3;
const MAX_SIZE: usize = 200;
/// At `-Os` only a loop is worth a copy, and only one that is about as short as the tags that it spares.
const MAX_SIZE_OF_LOOP: usize = 40;
const MAX_VERSIONS: usize = 4;
/// In nodes, beyond a tenth of the program.
const GROWTH: usize = 500;
/// A larger object is unlikely to get internal RAM.
const LARGE_BYTES: u32 = 128;

/// For each argument, the one memory that it points into.
type Signature = Vec<Option<Space>>;

pub fn specialise(program: &mut Program, has_external: bool, level: Level) {
    let mut room = GROWTH + program.functions.values().map(Function::size).sum::<usize>() / 10;
    for _ in 0..ROUNDS {
        if !copy_once(program, has_external, level, &mut room) {
            break;
        }
    }
}

/// Returns whether it has made a copy.
fn copy_once(program: &mut Program, has_external: bool, level: Level, room: &mut usize) -> bool {
    let calls = CallGraph::of(program);
    let pointers = Pointers::of(program, &calls);
    let size_if_suited = |(id, function): (FuncId, &Function)| {
        let suits = function.role == Role::Ordinary && !calls.recursive.contains(id);
        let size = function.size();
        let pays = match level {
            Level::Size => size <= MAX_SIZE_OF_LOOP && has_loop(function),
            _ => size <= MAX_SIZE,
        };
        (id, (suits && pays && !function.has_assembly()).then_some(size))
    };
    let sizes: SecondaryMap<_, _> = program.functions.iter().map(size_if_suited).collect();
    let mut versions: SecondaryMap<FuncId, Vec<(Signature, FuncId)>> = SecondaryMap::new();
    let mut originals = Vec::new();
    for caller in program.functions.keys() {
        let mut body = std::mem::take(&mut program.functions[caller].body);
        let guesser = Guesser { program, pointers: &pointers, has_external };
        Function::redirect_calls(&mut body, &mut |callee, arguments| {
            let (Some(size), known) = (sizes[*callee], &mut versions[*callee]) else { return };
            let signature: Signature =
                arguments.iter().map(|it| guesser.memory(caller, it)).collect();
            if let Some(&(_, version)) = known.iter().find(|(other, _)| *other == signature) {
                *callee = version;
            } else if known.is_empty() {
                known.push((signature, *callee));
            } else if known.len() < MAX_VERSIONS && size <= *room {
                *room -= size;
                originals.push(*callee);
                *callee = FuncId::new(program.functions.len() + originals.len() - 1);
                known.push((signature, *callee));
            }
        });
        program.functions[caller].body = body;
    }
    for &id in &originals {
        program.functions.push(program.functions[id].copy(id));
    }
    !originals.is_empty()
}

fn has_loop(function: &Function) -> bool {
    let mut found = false;
    walk_block(&function.body, &mut |stmt| found |= matches!(stmt.kind, StmtKind::Loop(_)));
    found
}

struct Guesser<'a> {
    program: &'a Program,
    pointers: &'a Pointers,
    has_external: bool,
}

impl Guesser<'_> {
    fn memory(&self, caller: FuncId, argument: &Expr) -> Option<Space> {
        self.program.types.pointee(argument.ty)?;
        let targets = self.pointers.targets(self.program, caller, argument);
        let mut spaces = self.pointers.symbols(&targets).map(|object| self.likely_memory(object));
        let first = spaces.next().unwrap_or(Space::Idata);
        (!targets.wild && spaces.all(|space| space == first)).then_some(first)
    }

    fn likely_memory(&self, object: Symbol) -> Space {
        let declared = match object {
            Symbol::Global(id) => {
                let global = &self.program.globals[id];
                let is_table =
                    !self.pointers.is_written(object) && !starts_as_zero(self.program, id);
                global.space.or((global.read_only || is_table).then_some(Space::Code))
            }
            Symbol::Local(function, id) => self.program.functions[function].locals[id].space,
            Symbol::Function(_) => return Space::Code,
        };
        let is_far = self.has_external && size_of(self.program, object) > LARGE_BYTES;
        declared.map_or(if is_far { Space::Xdata } else { Space::Idata }, Space::memory)
    }
}
