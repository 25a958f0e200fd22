//! Translates one function, an instruction at a time.
//!
//! An operand that folding has put inside its user stays an expression. Any other value goes to a
//! temporary, and so does an operand whose value a statement would change.

mod atomics;
mod calls;
mod control;
mod foreign;
mod imports;
mod memory;
mod numeric;
mod roots;
mod stack;
mod table;
mod variables;

pub use imports::RegisterAccess;

use std::collections::BTreeSet;

use cranelift_entity::PrimaryMap;
use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_recover::Intrinsic;
use lockstep_source::construct::{self, constant, read};
use lockstep_source::prune::prune;
use lockstep_source::{
    BinaryOp, Block, Cause, Comparison, Expr, ExprKind, FuncId, IntType, Local, LocalId,
};
use lockstep_source::{GotoLabelId, Place, PlaceKind, Stmt, StmtKind, TypeId, Types};
use lockstep_wat::Instruction;
use rustc_hash::FxHashMap;
use wasmparser::Operator;

use self::calls::Entrance;
use self::control::Frame;
use self::stack::Stack;
use self::variables::Variables;
use crate::link::{Callable, Linker};
use crate::refusal::{Refusal, Result, feature_of};

const U32: IntType = IntType::unsigned(4);
const U64: IntType = IntType::unsigned(8);
/// Far more than fit in 64 KiB of code.
const MAX_INSTRUCTIONS: usize = 500_000;

pub struct Body<'l, 'a> {
    linker: &'l mut Linker<'a>,
    id: FuncId,
    locals: PrimaryMap<LocalId, Local>,
    goto_labels: PrimaryMap<GotoLabelId, String>,
    /// Those of the innermost loop or arm.
    statements: Block,
    /// The current instruction's.
    span: Span,
    stack: Stack,
    frames: Vec<Frame>,
    /// How many blocks and arms there have been.
    blocks: u32,
    variables: Variables,
    /// Whether a run can come to the current instruction.
    is_live: bool,
    /// How many blocks have opened since the code became dead.
    dead_depth: u32,
    /// The function whose code is being read.
    current: Option<u32>,
    /// A tail call of a function in one of these groups is a jump.
    groups: BTreeSet<usize>,
    /// What tail calls jump to. Its code is part of this function's.
    entrances: FxHashMap<Callable, Entrance>,
    unread: Vec<Callable>,
}

/// Gives the function `id` its signature and its body.
pub fn translate(
    linker: &mut Linker,
    callable: Callable,
    id: FuncId,
) -> std::result::Result<(), Diagnostic> {
    let mut body = Body::new(linker, id);
    let signature = match callable {
        Callable::Function(index) => body.function(index),
        Callable::Dispatcher { table, ty } => body.dispatcher(table, ty),
        Callable::Register(access) => body.any_register(access),
        Callable::Routine(_) | Callable::Intrinsic(_) | Callable::Foreign(_) => {
            unreachable!("it has no code here")
        }
    };
    let (parameters, results) = signature.map_err(|refusal| {
        let own = &body.linker.program.functions[id].name;
        let name =
            body.current.map_or(own, |index| &body.linker.module.functions[index as usize].name);
        refusal.explained(&format!("`{name}`")).at(body.span)
    })?;
    body.finish(parameters, results);
    Ok(())
}

impl<'l, 'a> Body<'l, 'a> {
    pub fn new(linker: &'l mut Linker<'a>, id: FuncId) -> Self {
        Self {
            span: linker.program.functions[id].span,
            linker,
            id,
            locals: PrimaryMap::new(),
            goto_labels: PrimaryMap::new(),
            statements: Vec::new(),
            stack: Stack::default(),
            frames: Vec::new(),
            blocks: 0,
            variables: Variables::default(),
            is_live: true,
            dead_depth: 0,
            current: None,
            groups: BTreeSet::new(),
            entrances: FxHashMap::default(),
            unread: Vec::new(),
        }
    }

    fn finish(mut self, parameters: Vec<LocalId>, results: Vec<TypeId>) {
        prune(&mut self.statements);
        let function = &mut self.linker.program.functions[self.id];
        function.parameters = parameters;
        function.results = results;
        function.locals = self.locals;
        function.goto_labels = self.goto_labels;
        function.body = self.statements;
    }

    /// Reads the code of a function whose parameters are in these locals.
    fn read_code(&mut self, index: u32, parameters: &[LocalId]) -> Result<()> {
        let module = self.linker.module;
        let function = &module.functions[index as usize];
        let signature = module.signature(module.type_of(index));
        let Some((body, instructions)) = module.body(index) else {
            let arguments = parameters.iter().map(|&local| self.read_local(local)).collect();
            return self.call_and_return(index, arguments);
        };
        self.current = Some(index);
        self.span = function.span;
        self.is_live = true;
        self.variables = Variables::new(&body, parameters)?;
        let results = self.linker.value_types(signature.results())?;
        self.frames.push(Frame::function(results, function.span));
        let start = self.statements.len();
        for (position, operator) in body.get_operators_reader()?.into_iter().enumerate() {
            let last = Instruction { span: self.span, is_operand: false };
            let Instruction { span, is_operand } =
                instructions.get(position).copied().unwrap_or(last);
            self.span = function.places.get(position).copied().unwrap_or(span);
            self.step(&operator?, span, is_operand)?;
        }
        self.span = function.span;
        let zeros = self.first_values();
        self.statements.splice(start..start, zeros);
        Ok(())
    }

    fn step(&mut self, operator: &Operator, keyword: Span, is_operand: bool) -> Result<()> {
        if !self.is_live {
            self.skip(operator);
            return Ok(());
        }
        self.spend(1)?;
        let is_known = self.variable_instruction(operator)?
            || self.numeric_instruction(operator)
            || self.control_instruction(operator)?
            || self.memory_instruction(operator)?
            || self.call_instruction(operator)?
            || self.table_instruction(operator)?
            || self.atomic_instruction(operator)?;
        if !is_known {
            let text = self.linker.sources.file(keyword.file).text();
            let keyword = &text[keyword.start as usize..keyword.end as usize];
            return Err(Refusal::of(format!("`{keyword}` ({})", feature_of(operator))));
        }
        if self.is_live {
            self.end_instruction(is_operand);
        }
        Ok(())
    }

    fn spend(&mut self, instructions: usize) -> Result<()> {
        self.linker.instructions += instructions;
        if self.linker.instructions > MAX_INSTRUCTIONS {
            let message =
                format!("the program has more than the limit of {MAX_INSTRUCTIONS} instructions");
            return Err(Diagnostic::error("limit", message).into());
        }
        Ok(())
    }

    fn types(&self) -> &Types {
        &self.linker.program.types
    }

    fn statement(&self, kind: StmtKind) -> Stmt {
        Stmt { kind, span: self.span }
    }

    fn emit(&mut self, kind: StmtKind) {
        self.statements.push(self.statement(kind));
    }

    fn new_mark(&mut self, name: &str) -> GotoLabelId {
        self.goto_labels.push(name.to_owned())
    }

    fn new_local(&mut self, name: String, ty: TypeId) -> LocalId {
        self.locals.push(Local { name, ty, space: None, volatile: false, span: self.span })
    }

    fn local(&self, id: LocalId) -> Place {
        Place {
            kind: PlaceKind::Local(id),
            ty: self.locals[id].ty,
            volatile: false,
            span: self.span,
        }
    }

    fn read_local(&self, id: LocalId) -> Expr {
        read(self.local(id))
    }

    fn assign(&mut self, id: LocalId, value: Expr) {
        self.emit(StmtKind::Assign(self.local(id), value));
    }

    fn constant(&mut self, bits: u64, int: IntType) -> Expr {
        constant(bits & int.mask(), self.linker.int(int), self.span)
    }

    fn cast(&mut self, value: Expr, int: IntType) -> Expr {
        let ty = self.linker.int(int);
        let value = if int.bytes < U32.bytes { self.unfolded(value) } else { value };
        construct::cast(self.types(), value, ty)
    }

    /// Hides a constant that may be an address from folding, so that its bytes can be followed to hardware.
    fn unfolded(&mut self, value: Expr) -> Expr {
        let may_be_address =
            as_constant(&value).is_some_and(|bits| (0x100..0x8000_0000).contains(&bits));
        if may_be_address { self.copied(value) } else { value }
    }

    fn binary(&self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        construct::binary(self.types(), op, left, right)
    }

    fn with_constant(&self, op: BinaryOp, left: Expr, bits: u64) -> Expr {
        construct::with_constant(self.types(), op, left, bits)
    }

    fn compare(&mut self, comparison: Comparison, left: Expr, right: Expr) -> Expr {
        let ty = self.linker.int(U32);
        construct::compare(self.types(), comparison, left, right, ty)
    }

    fn compare_with(&mut self, comparison: Comparison, left: Expr, bits: u64) -> Expr {
        let right = constant(bits, left.ty, self.span);
        self.compare(comparison, left, right)
    }

    /// The statements that `write` emits, apart from the others.
    fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.statements);
        let result = write(self);
        (std::mem::replace(&mut self.statements, outer), result)
    }

    /// What `write` emits runs only if the condition holds.
    fn when(&mut self, condition: Expr, write: impl FnOnce(&mut Self)) {
        let (then, ()) = self.nested(write);
        self.emit(StmtKind::If { condition, then, otherwise: Vec::new() });
    }

    fn trap(&mut self, cause: Cause) {
        self.intrinsic(Intrinsic::Trap(cause), Vec::new(), &[]);
    }

    fn trap_if(&mut self, condition: Expr, cause: Cause) {
        if as_constant(&condition) != Some(0) {
            self.when(condition, |this| this.trap(cause));
        }
    }
}

fn as_constant(value: &Expr) -> Option<u64> {
    if let ExprKind::Const(bits) = value.kind { Some(bits) } else { None }
}
