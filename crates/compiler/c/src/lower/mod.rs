//! Lowering: from typed C to the source tree, whose expressions neither branch, call nor write.
//!
//! It works outwards from the pre-main, the handlers and the objects that have addresses. A function
//! is built with each symbol's number standing for its id. Its dead code is then pruned, and only the
//! symbols that remain get real ids and join the queue, so `if (0) missing();` needs no `missing`.

mod bit_field;
mod bit_int;
mod builder;
mod call;
mod condition;
mod delay;
mod environment;
mod expression;
mod float;
mod global;
mod initializer;
mod inline;
mod long_jump;
mod names;
mod place;
mod reached;
mod record;
mod register;
mod rename;
mod standalone;
mod statement;
mod type_map;
mod unnamed;

use cranelift_entity::{EntityRef, PrimaryMap};
use lockstep_assembly::symbols::TRAMPOLINES;
use lockstep_source::linking::{Banking, Linking, Site, Start};
use lockstep_source::{
    self as source, Binding, FuncId, Function, Global, GlobalId, Handler, Sharing,
};
use lockstep_source::{Program, Space};

use self::builder::Shared;
use self::reached::Reached;
pub use self::standalone::unshareable;
use self::type_map::TypeMap;
use crate::assembly::{find, synthesise};
use crate::report::{Failed, Fallible, Loc};
use crate::symbols::SymbolId;
use crate::typed::Form;
use crate::{Session, hardware, start_up};

/// What has been lowered so far.
struct Lowering<'a, 's> {
    session: &'a mut Session<'s>,
    types: TypeMap,
    reached: Reached,
    shared: Shared,
    functions: PrimaryMap<FuncId, Function>,
    globals: PrimaryMap<GlobalId, Global>,
    /// Where assembly expects each global.
    spaces: PrimaryMap<GlobalId, Space>,
}

/// The first of `roots` is the entry.
pub fn lower(roots: &[SymbolId], types: source::Types, session: &mut Session) -> Fallible<Program> {
    let mut lowering = Lowering {
        session,
        types: TypeMap::after(types),
        reached: Reached::default(),
        shared: Shared::default(),
        functions: PrimaryMap::new(),
        globals: PrimaryMap::new(),
        spaces: PrimaryMap::new(),
    };
    let vectored = hardware::handlers(lowering.session);
    let objects = hardware::absolute_objects(lowering.session);
    for &root in roots.iter().chain(&vectored).chain(&objects) {
        lowering.reached.root(root, lowering.session);
    }
    let mut linking = lowering.linking();
    lowering.drain()?;
    let handlers = lowering.handlers(&vectored);
    linking.trampolines = lowering.trampolines(&linking);
    lowering.drain()?;
    lowering.keep_named_assembly(&mut linking);

    let Lowering { types, reached, shared, functions, mut globals, spaces, .. } = lowering;
    place_named_globals(&functions, &spaces, &mut globals);
    let mut program = Program {
        types: types.finish(session),
        globals,
        functions,
        entry: FuncId::new(0),
        handlers,
        default_space: session.default_space,
        is_shaped: false,
        linking,
        labels: PrimaryMap::new(),
    };
    environment::refuse_loose_ends(&program, &shared, &reached, session);
    environment::refuse_unprepared_recursion(&program, session);
    environment::follow_page_register(&mut program, session);
    if session.report.has_errors() {
        return Err(Failed);
    }
    if !program.handlers.is_empty() && !shared.bypassed_counters.is_empty() {
        let globals = delay::shared_globals(&program);
        let is_shared = |symbol: &SymbolId| {
            reached.ids.get(symbol).is_some_and(|&id| globals.contains(GlobalId::new(id)))
        };
        session.sharing.counters.extend(shared.bypassed_counters.into_iter().filter(is_shared));
    }
    long_jump::unwind_by_returns(&mut program, session)?;
    unnamed::add_objects(&mut program, start_up::clears_internal_ram(session));
    Ok(program)
}

impl Lowering<'_, '_> {
    /// Lowers all that has been reached, and all that it reaches.
    fn drain(&mut self) -> Fallible<()> {
        let Self { session, types, reached, shared, .. } = self;
        if session.report.has_errors() {
            return Err(Failed);
        }
        while let Some(symbol) = reached.queue.pop_front() {
            if session.symbols[symbol].function().is_some() {
                let mut function = builder::build(symbol, session, types, shared);
                source::prune::prune(&mut function.body);
                rename::rename(&mut function.body, &mut |symbol, span| {
                    reached.id(symbol, span, session)
                });
                self.functions.push(function);
            } else {
                self.globals.push(global::lower(symbol, session, types, reached));
                self.spaces.push(
                    session.symbols[symbol]
                        .space_for_assembly(&session.types, session.default_space),
                );
            }
        }
        if session.report.has_errors() { Err(Failed) } else { Ok(()) }
    }

    fn root(&mut self, symbol: SymbolId) -> FuncId {
        FuncId::new(self.reached.root(symbol, self.session))
    }

    /// The session's, with the ids of functions for the numbers of their symbols.
    fn linking(&mut self) -> Linking {
        let mut linking = self.session.sections.linking.clone();
        let Linking { start, kept, tasks, guests, .. } = &mut linking;
        let first = if let Start::Function(first) = start { Some(first) } else { None };
        for id in
            kept.iter_mut().chain(tasks).chain(guests.iter_mut().map(|(id, _)| id)).chain(first)
        {
            *id = self.root(SymbolId::new(id.index()));
        }
        linking
    }

    /// One that assembly or a pointer leads to is a thread without a vector. Its vector only jumps there.
    fn handlers(&mut self, vectored: &[SymbolId]) -> Vec<Handler> {
        let named = self.reached.named_handlers.clone();
        let unvectored = named.iter().map(|&symbol| (symbol, false));
        let all = unvectored.chain(vectored.iter().map(|&symbol| (symbol, true)));
        let handler = |(mut symbol, has_vector)| {
            let crate::symbols::Symbol { name, loc, attributes, .. } = self.session.symbols[symbol];
            let mut bank = attributes.bank.unwrap_or(0);
            if has_vector && named.contains(&symbol) {
                (symbol, bank) = (synthesise(name, Form::Vector(symbol), loc, self.session), 0);
            }
            Handler {
                function: self.root(symbol),
                vector: attributes.vector.filter(|_| has_vector),
                bank,
                sharing: Sharing::Nothing,
            }
        };
        all.map(handler).collect()
    }

    /// The program's own or the library's, if it has banks and a banked function.
    fn trampolines(&mut self, linking: &Linking) -> Option<[(FuncId, u32); 2]> {
        linking.window()?;
        let loc =
            Loc::new(self.functions.values().find(|it| it.banking == Banking::Declared)?.span);
        let [call, leave] = TRAMPOLINES.map(|name| {
            let symbol = find(loc.span.file, name, loc, self.session)?;
            let symbol = &self.session.symbols[symbol];
            if let Some(&Form::Entry { code, index }) = symbol.function().map(|it| &it.form) {
                return Some((self.root(code), index));
            }
            self.session.report.unsupported(symbol.loc, "a trampoline that is not assembly");
            None
        });
        Some([call?, leave?])
    }

    /// No call leads to trampolines, nor to assembly of which only a table is used.
    fn keep_named_assembly(&self, linking: &mut Linking) {
        let holders = self.globals.values().filter_map(|global| match global.site {
            Site::Assembly(code, _) => Some(code),
            _ => None,
        });
        for code in holders.chain(linking.trampolines.into_iter().flatten().map(|(code, _)| code)) {
            if !linking.kept.contains(&code) {
                linking.kept.push(code);
            }
        }
    }
}

/// Assembly reaches an object in only one way, so the compiler cannot choose where that lives.
fn place_named_globals(
    functions: &PrimaryMap<FuncId, Function>,
    spaces: &PrimaryMap<GlobalId, Space>,
    globals: &mut PrimaryMap<GlobalId, Global>,
) {
    for function in functions.values() {
        function.walk_assembly(&mut |assembly, _| {
            for binding in &assembly.bindings {
                if let Binding::Global(id) = *binding {
                    globals[id].space = Some(spaces[id]);
                }
            }
        });
    }
}
