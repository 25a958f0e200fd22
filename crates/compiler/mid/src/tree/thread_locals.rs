//! Gives each thread its own element of the objects in memory that shared functions have.
//!
//! ```text
//! void f(void) { char b[4]; g(b); }    ─►    static char b[2][4];
//!                                            void f(void) { char thread = __thread_number; g(b[thread]); }
//! ```
//!
//! `__thread_number` is 0 in `main`. A handler that reaches such an array sets it to its own number, and restores it.
//! An object's address so differs between threads, and stays good for another thread and for DMA.
//!
//! Labels: none exist yet.

use cranelift_entity::EntitySet;
use lockstep_source::calls::CallGraph;
use lockstep_source::construct::{constant, element, read};
use lockstep_source::rewrite::rewrite_roots;
use lockstep_source::{
    Expr, FuncId, Function, Global, GlobalId, IntType, Local, Place, PlaceKind, Program,
    Relocation, Sharing, Space, Stmt, StmtKind, Type, TypeId, walk_block_mut,
};

use super::static_locals::make_static;

pub fn index_by_thread(program: &mut Program) {
    if program.sharing_handlers().next().is_none() {
        return;
    }
    let calls = CallGraph::of(program);
    let (mut objects, mut handlers) = (EntitySet::new(), Vec::new());
    for position in 0..program.handlers.len() {
        let handler = program.handlers[position];
        let own = if handler.shares_code() {
            objects_of(program, &calls, handler.function)
        } else {
            Vec::new()
        };
        if !own.is_empty() {
            program.handlers[position].sharing = Sharing::CodeAndArrays;
            handlers.push(handler.function);
            objects.extend(own);
        }
    }
    if handlers.is_empty() {
        return;
    }
    for id in objects.iter() {
        make_array(program, id, 1 + handlers.len() as u32);
    }
    let current = add_current_thread(program);
    for id in program.functions.keys() {
        index_accesses(program, id, &objects, &current);
    }
    // The start-up hook runs before globals get their first values.
    let start = assign(current.clone(), constant(0, current.ty, current.span));
    program.functions[program.entry].body.insert(0, start);
    for (number, handler) in (1..).zip(handlers) {
        switch_thread(&mut program.functions[handler], &current, number);
    }
}

/// The globals that a handler needs for itself. The static frames of shared functions join them.
fn objects_of(program: &mut Program, calls: &CallGraph, handler: FuncId) -> Vec<GlobalId> {
    let mut objects = Vec::new();
    for id in calls.reached(handler, |_| true).iter() {
        if program.is_in_main_thread(id) && !calls.recursive.contains(id) {
            for local in program.functions[id].locals_in_memory(&program.types).iter() {
                make_static(program, id, local);
            }
        }
        rewrite_roots(&mut program.functions[id].body, &mut |place| {
            if let PlaceKind::Global(global) = place.kind
                && program.globals[global].is_per_thread
            {
                objects.push(global);
            }
        });
    }
    objects
}

fn make_array(program: &mut Program, id: GlobalId, length: u32) {
    let global = &mut program.globals[id];
    let size = global.bytes.len() as u32;
    let moved = |thread| {
        let shift = move |it: &Relocation| Relocation { offset: it.offset + thread * size, ..*it };
        global.relocations.iter().map(shift)
    };
    global.relocations = (0..length).flat_map(moved).collect();
    global.bytes = global.bytes.repeat(length as usize);
    global.ty = program.types.intern(Type::Array { element: global.ty, length });
}

fn add_current_thread(program: &mut Program) -> Place {
    let (ty, span) = (program.types.int(IntType::U8), program.functions[program.entry].span);
    let id = program.globals.push(Global {
        // Other RAM may not work until the program has set it up.
        space: Some(Space::Data),
        volatile: true,
        ..Global::variable("__thread_number".to_owned(), ty, vec![0], span)
    });
    Place { kind: PlaceKind::Global(id), ty, volatile: true, span }
}

/// The function reads the thread's number once, so that no volatile read joins its own.
fn index_accesses(
    program: &mut Program,
    id: FuncId,
    objects: &EntitySet<GlobalId>,
    current: &Place,
) {
    let Program { functions, globals, types, .. } = program;
    let function = &mut functions[id];
    let mut body = std::mem::take(&mut function.body);
    let mut thread = None;
    // A place that has the array's type has been indexed already, and is skipped.
    rewrite_roots(&mut body, &mut |place| {
        if let PlaceKind::Global(global) = place.kind
            && objects.contains(global)
            && place.ty != globals[global].ty
        {
            let thread = thread.get_or_insert_with(|| add_local(function, "thread", current.ty));
            let array = Place { ty: globals[global].ty, ..place.clone() };
            *place = element(types, array, read(Place { span: place.span, ..thread.clone() }));
        }
    });
    function.body = body;
    if let Some(thread) = thread {
        prepend(function, [assign(thread, read(Place { span: function.span, ..current.clone() }))]);
    }
}

fn switch_thread(handler: &mut Function, current: &Place, number: u64) {
    let current = Place { span: handler.span, ..current.clone() };
    let interrupted = add_local(handler, "interrupted", current.ty);
    walk_block_mut(&mut handler.body, &mut |block| {
        for stmt in std::mem::take(block) {
            if matches!(stmt.kind, StmtKind::Return(_)) {
                block.push(assign(current.clone(), read(interrupted.clone())));
            }
            block.push(stmt);
        }
    });
    let own = constant(number, current.ty, current.span);
    prepend(handler, [assign(interrupted, read(current.clone())), assign(current, own)]);
}

fn add_local(function: &mut Function, name: &str, ty: TypeId) -> Place {
    let span = function.span;
    let local = Local { name: name.to_owned(), ty, space: None, volatile: false, span };
    Place { kind: PlaceKind::Local(function.locals.push(local)), ty, volatile: false, span }
}

fn prepend(function: &mut Function, statements: impl IntoIterator<Item = Stmt>) {
    function.body.splice(0..0, statements);
}

fn assign(to: Place, value: Expr) -> Stmt {
    Stmt { span: to.span, kind: StmtKind::Assign(to, value) }
}
