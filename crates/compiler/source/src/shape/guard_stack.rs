//! Stops the program, as `abort` does, where a call would overflow its thread's software stack.
//! A counter has the bytes that are left. The caller tests it, since a frame is written before its
//! function's first statement runs.
//!
//! ```text
//! f(x);               ─►  if (room < FRAME) { EA = 0; halt(134); }  f(x);
//! f(x) { ... }        ─►  f(x) { room -= FRAME;  ...  room += FRAME; }
//! ```
//!
//! The counter is volatile, so that the bounds do not take the size of RAM for a depth of recursion.
//!
//! Labels: none exist yet. The test is a branch of the source, so all stages take it alike.

use std::collections::BTreeMap;

use lockstep_diagnostics::Span;

use crate::TRAP;
use crate::calls::CallGraph;
use crate::construct::{branch, compare, constant, read, with_constant};
use crate::{BinaryOp, Block, Callee, Comparison, Expr, ExprKind, FuncId, Global, GlobalId};
use crate::{IntType, LabelId, Local, Place, PlaceKind, Program, Role, Space, Stmt, StmtKind};
use crate::{TypeId, walk_block, walk_block_mut};

const COUNTER: &str = "__stack_room";
const EA: u16 = 0xaf;

/// What the tests count with. Only an image shows the true sizes, so the caller must compare them.
#[derive(Clone, Debug, Default)]
pub struct StackLimits {
    /// The bytes of software stack of each thread that is to test it.
    pub rooms: BTreeMap<FuncId, u16>,
    /// The bytes that each call of a function takes.
    pub frames: BTreeMap<FuncId, u16>,
}

pub fn guard_stacks(program: &mut Program, limits: &StackLimits) {
    if limits.rooms.is_empty() {
        return;
    }
    let calls = CallGraph::of(program);
    // Threads that share code have one counter, which each handler among them saves.
    let mut rooms = BTreeMap::new();
    for (&thread, &room) in &limits.rooms {
        let least = rooms.entry(program.host_of(thread)).or_insert(room);
        *least = room.min(*least);
    }
    let has_interrupts = !program.handlers.is_empty() || !program.linking.kept.is_empty();
    let switch = has_interrupts.then(|| interrupt_switch(program));
    for (host, room) in rooms {
        let guard = Guard { counter: add_counter(program, room), switch, limits, calls: &calls };
        for id in program.functions.keys() {
            if program.host_of(program.functions[id].thread) == host {
                guard.test_calls(program, id);
                guard.count_frame(program, id);
            }
        }
        for &thread in limits.rooms.keys() {
            if program.host_of(thread) == host {
                guard.start_thread(program, thread, room);
            }
        }
    }
}

/// The labels that only a run which overflows a stack crosses.
pub fn overflow_labels(program: &Program) -> Vec<LabelId> {
    let is_counter = |expr: &Expr| match &expr.kind {
        ExprKind::Read(place) if let PlaceKind::Global(id) = place.kind => {
            program.globals[id].name == COUNTER
        }
        _ => false,
    };
    let mut labels = Vec::new();
    if program.globals.values().all(|global| global.name != COUNTER) {
        return labels;
    }
    for function in program.functions.values() {
        walk_block(&function.body, &mut |stmt| {
            if let StmtKind::If { condition, then, .. } = &stmt.kind
                && matches!(&condition.kind, ExprKind::Compare(_, left, _) if is_counter(left))
                && let Some(&Stmt { kind: StmtKind::Cost(label), .. }) = then.first()
            {
                labels.push(label);
            }
        });
    }
    labels
}

fn add_counter(program: &mut Program, room: u16) -> GlobalId {
    let width = if room <= u8::MAX.into() { 1 } else { 2 };
    let ty = program.types.int(IntType::unsigned(width));
    let bytes = room.to_le_bytes()[..width.into()].to_vec();
    program.globals.push(Global { bytes, ..volatile_object(program, COUNTER, ty) })
}

fn interrupt_switch(program: &mut Program) -> GlobalId {
    let ty = program.types.int(IntType::U8);
    let (space, address) = (Some(Space::Bit), Some(EA));
    let object = volatile_object(program, "interrupts_enabled", ty);
    program.globals.push(Global { space, address, has_first_value: false, ..object })
}

fn volatile_object(program: &Program, name: &str, ty: TypeId) -> Global {
    let span = program.functions[program.entry].span;
    Global { volatile: true, ..Global::variable(name.to_owned(), ty, vec![0], span) }
}

struct Guard<'a> {
    counter: GlobalId,
    /// EA, if an interrupt may come.
    switch: Option<GlobalId>,
    limits: &'a StackLimits,
    calls: &'a CallGraph,
}

impl Guard<'_> {
    fn frame(&self, id: FuncId) -> Option<u16> {
        self.limits.frames.get(&id).copied().filter(|_| self.calls.recursive.contains(id))
    }

    fn test_calls(&self, program: &mut Program, id: FuncId) {
        let by_pointer = self.calls.pointed_to(id).iter().filter_map(|&it| self.frame(it)).max();
        let mut body = std::mem::take(&mut program.functions[id].body);
        walk_block_mut(&mut body, &mut |block| {
            for stmt in std::mem::take(block) {
                let frame = match &stmt.kind {
                    StmtKind::Call(call) if let Callee::Direct(callee) = call.callee => {
                        self.frame(callee)
                    }
                    StmtKind::Call(call) if let Callee::Indirect(_) = call.callee => by_pointer,
                    _ => None,
                };
                block.extend(frame.map(|frame| self.test(program, frame, stmt.span)));
                block.push(stmt);
            }
        });
        program.functions[id].body = body;
    }

    fn test(&self, program: &mut Program, frame: u16, span: Span) -> Stmt {
        let (byte, int) = (program.types.int(IntType::U8), program.types.int(IntType::I16));
        let switch = self.switch.map(|id| place(program, id, span));
        let mut stop = Vec::from_iter(switch.map(|it| assign(it, constant(0, byte, span))));
        stop.push(Stmt { kind: StmtKind::Halt(constant(TRAP, int, span)), span });
        let room = read(place(program, self.counter, span));
        let needed = u64::from(frame).min(program.types.as_int(room.ty).mask());
        let needed = constant(needed, room.ty, span);
        branch(compare(&program.types, Comparison::Lt, room, needed, byte), stop, Block::new())
    }

    fn count_frame(&self, program: &mut Program, id: FuncId) {
        let Some(frame) = self.frame(id) else { return };
        let room = place(program, self.counter, program.functions[id].span);
        let step = |op| {
            let value = with_constant(&program.types, op, read(room.clone()), frame.into());
            assign(room.clone(), value)
        };
        let (take, give_back) = (step(BinaryOp::Sub), step(BinaryOp::Add));
        let body = &mut program.functions[id].body;
        before_returns(body, &give_back);
        body.insert(notes_at_start(body), take);
    }

    /// A thread starts with an empty stack, even before objects have their first values.
    fn start_thread(&self, program: &mut Program, thread: FuncId, room: u16) {
        let is_handler = program.handler(thread).is_some();
        let counter = place(program, self.counter, program.functions[thread].span);
        let function = &mut program.functions[thread];
        let span = function.span;
        let mut start = vec![assign(counter.clone(), constant(room.into(), counter.ty, span))];
        let position = match function.role {
            Role::Assembly { .. } => return,
            // Its first blocks find its arguments in registers.
            Role::Callback => {
                let is_block = |it: &&Stmt| match &it.kind {
                    StmtKind::Call(call) => matches!(call.callee, Callee::Assembly(_)),
                    _ => false,
                };
                function.body.iter().take_while(is_block).count()
            }
            Role::Ordinary => notes_at_start(&function.body),
        };
        if is_handler {
            let local = function.locals.push(Local::temporary(counter.ty, span));
            let saved = Place { kind: PlaceKind::Local(local), volatile: false, ..counter.clone() };
            start.insert(0, assign(saved.clone(), read(counter.clone())));
            before_returns(&mut function.body, &assign(counter, read(saved)));
        }
        function.body.splice(position..position, start);
    }
}

/// The notes about a function stay first.
fn notes_at_start(body: &Block) -> usize {
    use crate::Note::{Budget, Depth};
    body.iter().take_while(|it| matches!(it.kind, StmtKind::Note(Budget(_) | Depth(_)))).count()
}

fn before_returns(body: &mut Block, step: &Stmt) {
    walk_block_mut(body, &mut |block| {
        for stmt in std::mem::take(block) {
            block.extend(matches!(stmt.kind, StmtKind::Return(_)).then(|| step.clone()));
            block.push(stmt);
        }
    });
}

fn place(program: &Program, id: GlobalId, span: Span) -> Place {
    Place { kind: PlaceKind::Global(id), ty: program.globals[id].ty, volatile: true, span }
}

fn assign(to: Place, value: Expr) -> Stmt {
    Stmt { span: to.span, kind: StmtKind::Assign(to, value) }
}
