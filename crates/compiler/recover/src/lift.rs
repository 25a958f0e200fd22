//! From the front end's tree to a list of instructions.

use lockstep_diagnostics::Span;
use lockstep_source::{self as source, Expr, ExprKind, LocalId, Place, PlaceKind, Stmt, StmtKind};
use lockstep_source::{IntType, TypeId, Types};

use crate::input::{FunctionKind, Input, Intrinsic};
use crate::ir::{Address, Callee, Function, Inst, Kind, Node, Op, Var, Variable};

pub fn lift(input: &Input, id: source::FuncId) -> Function {
    let (types, source) = (&input.program.types, &input.program.functions[id]);
    let variable = |local: &source::Local| Variable {
        name: local.name.clone(),
        int: int_of(types, local.ty),
        pointer: types.pointee(local.ty).map(|_| local.ty),
    };
    let function = Function {
        parameters: source.parameters.iter().copied().map(var).collect(),
        results: source.results.iter().map(|&ty| int_of(types, ty)).collect(),
        variables: source.locals.values().map(variable).collect(),
        is_chooser: input.kinds.get(&id) == Some(&FunctionKind::Chooser),
        ..Function::default()
    };
    let mut lifter = Lifter { input, function };
    lifter.block(&source.body);
    lifter.function
}

fn int_of(types: &Types, ty: TypeId) -> IntType {
    if types.pointee(ty).is_some() { IntType::U8 } else { types.as_int(ty) }
}

fn var(local: LocalId) -> Var {
    Var::from_u32(local.as_u32())
}

struct Lifter<'a> {
    input: &'a Input,
    function: Function,
}

impl Lifter<'_> {
    fn emit(&mut self, op: Op, span: Span) {
        self.function.code.push(Inst { op, span });
    }

    fn block(&mut self, block: &[Stmt]) {
        for Stmt { kind, span } in block {
            let op = match kind {
                StmtKind::Assign(place, value) => self.assignment(place, value),
                StmtKind::Call(call) => self.call(call),
                StmtKind::Initialise => Op::Initialise,
                StmtKind::If { condition, then, otherwise } => {
                    let condition = self.node(condition);
                    self.emit(Op::If(condition), *span);
                    self.block(then);
                    self.emit(Op::Else, *span);
                    self.block(otherwise);
                    Op::End
                }
                StmtKind::Loop(body) => {
                    self.emit(Op::Loop, *span);
                    self.block(body);
                    Op::Again
                }
                StmtKind::Break => Op::Break,
                &StmtKind::GotoLabel(label) => Op::Label(label),
                &StmtKind::Goto(label) => Op::Goto(label),
                StmtKind::Return(values) => Op::Return(self.nodes(values)),
                StmtKind::Halt(result) => Op::Halt(self.node(result)),
                other => unreachable!("the front end writes no {other:?}"),
            };
            self.emit(op, *span);
        }
    }

    fn assignment(&mut self, place: &Place, value: &Expr) -> Op {
        let register = |value: &Expr| match value.kind {
            ExprKind::Read(ref from)
                if let (PlaceKind::Global(id), true) = (&from.kind, from.volatile) =>
            {
                Some(*id)
            }
            _ => None,
        };
        if let PlaceKind::Local(local) = place.kind {
            return match register(value) {
                Some(register) => Op::Input(var(local), register),
                None => Op::Assign(var(local), self.node(value)),
            };
        }
        let (to, index) = self.global(place);
        let (update, value) = match &value.kind {
            ExprKind::Binary(op, old, operand) if register(old) == Some(to) => {
                (Some(*op), &**operand)
            }
            _ => (None, value),
        };
        Op::Write { to, index, update, value: self.node(value) }
    }

    fn global(&mut self, place: &Place) -> (source::GlobalId, Option<Node>) {
        match &place.kind {
            &PlaceKind::Global(id) => (id, None),
            PlaceKind::Index(array, index) => (self.global(array).0, Some(self.node(index))),
            other => unreachable!("the front end writes no {other:?}"),
        }
    }

    fn call(&mut self, call: &source::Call) -> Op {
        let arguments = self.nodes(&call.arguments);
        let results: Vec<_> = call.results.iter().copied().map(var).collect();
        let callee = match call.callee {
            source::Callee::External(external) => Callee::External(external),
            source::Callee::Direct(id) => match self.input.kinds.get(&id) {
                Some(&FunctionKind::Intrinsic(intrinsic)) => {
                    return self.intrinsic(intrinsic, arguments, &results);
                }
                Some(FunctionKind::Routine) => Callee::Routine(id),
                Some(&FunctionKind::Foreign(host)) => Callee::Foreign(host),
                Some(FunctionKind::Chooser) | None => Callee::Function(id),
            },
            _ => unreachable!("the front end makes only direct calls"),
        };
        Op::Call { callee, arguments, results }
    }

    fn intrinsic(&self, intrinsic: Intrinsic, arguments: Vec<Node>, results: &[Var]) -> Op {
        let plain = |position: usize| Address::of(arguments[position], 0);
        let external = || Address { is_external: true, ..plain(0) };
        let displaced = || {
            let offset = self.function.as_const(arguments[1]).expect("the offset is a constant");
            Address::of(arguments[0], offset as u32)
        };
        match intrinsic {
            Intrinsic::Load(_) => Op::Load(results[0], displaced()),
            Intrinsic::Store(_) => Op::Store(displaced(), arguments[2]),
            Intrinsic::ReadExternal => Op::Load(results[0], external()),
            Intrinsic::WriteExternal => Op::Store(external(), arguments[1]),
            Intrinsic::Copy => Op::Copy { to: plain(0), from: plain(1), count: arguments[2] },
            Intrinsic::Fill => Op::Fill { to: plain(0), byte: arguments[1], count: arguments[2] },
            Intrinsic::Lend(loan) => Op::Lend(results[0], plain(0), loan),
            Intrinsic::Adopt => Op::Adopt(results[0], arguments[0]),
            Intrinsic::Trap(cause) => Op::Trap(cause),
            Intrinsic::Hint(hint) => Op::Hint(hint, arguments),
        }
    }

    fn nodes(&mut self, values: &[Expr]) -> Vec<Node> {
        values.iter().map(|value| self.node(value)).collect()
    }

    fn node(&mut self, expr: &Expr) -> Node {
        let kind = match &expr.kind {
            &ExprKind::Const(bits) => Kind::Const(bits),
            ExprKind::Read(place) if let PlaceKind::Local(local) = place.kind => {
                Kind::Var(var(local))
            }
            ExprKind::Read(place) => {
                let (id, index) = self.global(place);
                Kind::Global(id, index)
            }
            ExprKind::Unary(op, operand) => Kind::Unary(*op, self.node(operand)),
            ExprKind::Binary(op, left, right) => {
                Kind::Binary(*op, self.node(left), self.node(right))
            }
            ExprKind::Compare(comparison, left, right) => {
                Kind::Compare(*comparison, self.node(left), self.node(right))
            }
            ExprKind::Cast(operand) => Kind::Cast(self.node(operand)),
            other => unreachable!("the front end writes no {other:?}"),
        };
        self.function.add(kind, int_of(&self.input.program.types, expr.ty), expr.span)
    }
}
