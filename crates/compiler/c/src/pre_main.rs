//! The function that runs first: it gives objects their values, calls `main` and halts.
//!
//! ```text
//! early areas;  if (!hook()) { middle areas;  first values;  late areas; }  halt(main());
//! ```

use std::rc::Rc;

use lockstep_assembly::area::START_UP_STAGES;
use lockstep_assembly::symbols::{PROGRAM, START_UP};

use crate::image::Image;
use crate::report::{Fallible, Loc};
use crate::symbols::{Definition, Origin, Strength, SymbolId};
use crate::typed::{Builtin, Expr, ExprKind, Form, Function, Stmt, StmtKind};
use crate::types::{Signature, Ty, Type};
use crate::{Session, reset};

/// SDCC gave the start-up hook a second underscore after version 4.2.
pub const HOOKS: [&str; 2] = ["_sdcc_external_startup", "__sdcc_external_startup"];

/// Without `main`, it stands at `top`.
pub fn build(main: Option<SymbolId>, top: Loc, session: &mut Session) -> Fallible<SymbolId> {
    let loc = main.map_or(top, |main| session.symbols[main].loc);
    let mut body = Vec::new();
    if session.sections.linking.has_pre_main() {
        body = start_up(loc, session)?;
    }
    session.calls_main = main.is_some();
    body.extend(match main {
        Some(main) => run_main(main, session)?,
        None => vec![halt(Expr::constant(0, Ty::INT, loc))],
    });
    let signature = Rc::new(Signature::returning(Ty::VOID));
    let ty = session.types.intern(Type::Function(signature.clone()));
    let form = Form::Compiled { unit: loc.span.file };
    let function = Function { body, ..Function::bodiless(signature, form, loc) };
    let start = session.symbols.declare(session.names.intern("__start"), Origin::Internal, ty, loc);
    session.symbols[start].definition =
        Some((Definition::Function(Rc::new(function)), Strength::Firm));
    Ok(start)
}

fn statement(expr: Expr) -> Stmt {
    Stmt { loc: expr.loc, kind: StmtKind::Expr(expr) }
}

pub fn halt(result: Expr) -> Stmt {
    statement(Expr {
        loc: result.loc,
        kind: ExprKind::Builtin(Builtin::Halt, vec![result]),
        ty: Ty::VOID,
    })
}

fn run_main(main: SymbolId, session: &mut Session) -> Fallible<Vec<Stmt>> {
    let loc = session.symbols[main].loc;
    let signature = session.symbols[main].function().expect("`main` is defined").signature.clone();
    let parameters = signature.parameters.iter().flatten();
    let arguments =
        parameters.map(|&ty| argument_of_main(ty, loc, session)).collect::<Fallible<_>>()?;
    let call = call(main, arguments, session);
    if signature.result.is_void() {
        Ok(vec![statement(call), halt(Expr::constant(0, Ty::INT, loc))])
    } else if session.types.is_integer(signature.result) {
        Ok(vec![halt(Expr { kind: ExprKind::Convert(Box::new(call)), ty: Ty::INT, loc })])
    } else {
        Err(session.report.error(loc, "type", "`main` must return `int` or `void`"))
    }
}

fn start_up(loc: Loc, session: &mut Session) -> Fallible<Vec<Stmt>> {
    let kept = reset::kept_modules(session);
    let mark = |symbol, entries| Stmt { kind: StmtKind::Mark(symbol, entries), loc };
    let [early, middle, late] = START_UP_STAGES.map(|(symbol, areas)| {
        let in_stage = kept
            .iter()
            .filter(|(_, it)| it.module.pieces().any(|piece| areas.contains(&&*piece.area)));
        let entries = Vec::from_iter(
            in_stage.filter_map(|(code, it)| Some((*code, it.module.start_up_entry?))),
        );
        (!entries.is_empty()).then(|| mark(symbol, entries))
    });
    let start = Stmt { kind: StmtKind::StartObjects, loc };
    let objects = Vec::from_iter(middle.into_iter().chain([start]).chain(late));

    let has_own_areas = kept.iter().any(|(_, it)| it.module.start_up_entry.is_some());
    let own =
        session.defined(&START_UP[1..]).filter(|&id| session.symbols[id].function().is_some());
    let mut body = Vec::from_iter(early);
    match own {
        // The program's own start-up code calls the hook, if it wants that.
        Some(_) if has_own_areas => body.extend(objects),
        Some(own) => {
            body.extend(objects.into_iter().chain([statement(call(own, Vec::new(), session))]))
        }
        None => body.extend(after_hook(objects, session)?),
    }
    body.extend(session.assembly.imports(PROGRAM).then(|| mark(PROGRAM, Vec::new())));
    Ok(body)
}

fn call(function: SymbolId, arguments: Vec<Expr>, session: &mut Session) -> Expr {
    let (ty, loc) = (session.symbols[function].ty, session.symbols[function].loc);
    let result = session.types.signature(ty).expect("only a function is called").result;
    let callee = Box::new(Expr { kind: ExprKind::Symbol(function), ty, loc });
    let callee = Expr { kind: ExprKind::AddressOf(callee), ty: session.types.pointer(ty), loc };
    Expr { kind: ExprKind::Call(Box::new(callee), arguments), ty: result, loc }
}

/// A start-up hook runs first, and `steps` follow only if it returns 0.
fn after_hook(steps: Vec<Stmt>, session: &mut Session) -> Fallible<Vec<Stmt>> {
    let hooks = HOOKS.iter().filter_map(|name| session.defined(name));
    let hooks: Vec<_> =
        hooks.filter_map(|id| Some((id, session.symbols[id].function()?.clone()))).collect();
    let Some((hook, function)) = hooks.last() else { return Ok(steps) };
    let loc = session.symbols[*hook].loc;
    let result = function.signature.result;
    if hooks.len() > 1 {
        return Err(session.report.error(loc, "conflict", "the program has two start-up hooks"));
    }
    if !result.is_void() && !session.types.is_integer(result) {
        return Err(session.report.error(loc, "type", "the start-up hook returns `unsigned char`"));
    }
    let call = call(*hook, Vec::new(), session);
    let is_compiled = matches!(function.form, Form::Compiled { .. });
    Ok(if result.is_void() || (is_compiled && returns_only_zero(&function.body)) {
        [statement(call)].into_iter().chain(steps).collect()
    } else {
        vec![Stmt { kind: StmtKind::If(call, Vec::new(), steps), loc }]
    })
}

/// Assembly may give a result of its own.
fn returns_only_zero(block: &[Stmt]) -> bool {
    block.iter().all(|statement| match &statement.kind {
        StmtKind::Return(value) => value.as_ref().is_none_or(|it| it.bits() == Some(0)),
        StmtKind::Assembly(_) => false,
        StmtKind::If(_, then, otherwise) => returns_only_zero(then) && returns_only_zero(otherwise),
        StmtKind::For { body, .. }
        | StmtKind::Do(body, _)
        | StmtKind::Switch { body, .. }
        | StmtKind::Critical(body) => returns_only_zero(body),
        _ => true,
    })
}

/// `argc` is 0, and `argv` points to a null pointer.
fn argument_of_main(ty: Ty, loc: Loc, session: &mut Session) -> Fallible<Expr> {
    if session.types.is_integer(ty) {
        return Ok(Expr::constant(0, ty, loc));
    }
    let Some(element) = session.types.pointee(ty).filter(|&to| session.types.is_pointer(to)) else {
        let message = "`main` takes no parameters, or `int argc, char **argv`";
        return Err(session.report.error(loc, "type", message));
    };
    let null = Image::zeroed(session.types.layout(element).bytes.into());
    let list = session.symbols.literal(session.names.intern("argv"), element, null, loc);
    let list = Box::new(Expr { kind: ExprKind::Symbol(list), ty: element, loc });
    Ok(Expr { kind: ExprKind::AddressOf(list), ty, loc })
}
