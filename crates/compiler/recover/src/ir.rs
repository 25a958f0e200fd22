//! The form that this crate works on: a list of instructions, which keeps the source's structure.

use cranelift_entity::{PrimaryMap, entity_impl};
use lockstep_diagnostics::Span;
use lockstep_source::{
    BinaryOp, Cause, Comparison, External, FuncId, GlobalId, GotoLabelId, IntType, TypeId, UnaryOp,
};
use smallvec::SmallVec;

use crate::facts::Side;
use crate::input::{Hint, Loan};

pub const U32: IntType = IntType::unsigned(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);
entity_impl!(Var);

/// An expression. It has one user, so what is known of it holds at just that place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);
entity_impl!(Node);

#[derive(Clone, Default)]
pub struct Function {
    pub parameters: Vec<Var>,
    pub results: Vec<IntType>,
    pub variables: PrimaryMap<Var, Variable>,
    pub nodes: PrimaryMap<Node, Expression>,
    pub code: Vec<Inst>,
    /// The bytes at [`Kind::Frame`].
    pub frame: u32,
    pub is_chooser: bool,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub int: IntType,
    /// The type of a host's pointer, which is only handed on. It counts as an unknown byte.
    pub pointer: Option<TypeId>,
}

#[derive(Clone, Copy)]
pub struct Expression {
    pub kind: Kind,
    pub int: IntType,
    pub span: Span,
}

/// The operations are those of the source tree.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Const(u64),
    Var(Var),
    /// The address of the function's own frame.
    Frame,
    /// A global of the module, or an element of a table.
    Global(GlobalId, Option<Node>),
    Unary(UnaryOp, Node),
    Binary(BinaryOp, Node, Node),
    Compare(Comparison, Node, Node),
    Cast(Node),
}

#[derive(Clone)]
pub struct Inst {
    pub op: Op,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Op {
    Assign(Var, Node),
    /// Reads as many bytes as the variable has.
    Load(Var, Address),
    Store(Address, Node),
    Copy {
        to: Address,
        from: Address,
        count: Node,
    },
    Fill {
        to: Address,
        byte: Node,
        count: Node,
    },
    Lend(Var, Address, Loan),
    Adopt(Var, Node),
    /// Reads a register.
    Input(Var, GlobalId),
    /// Writes a register, a global or an element of a table. With `update` it is one instruction
    /// that reads too.
    Write {
        to: GlobalId,
        index: Option<Node>,
        update: Option<BinaryOp>,
        value: Node,
    },
    Call {
        callee: Callee,
        arguments: Vec<Node>,
        results: Vec<Var>,
    },
    Hint(Hint, Vec<Node>),
    Initialise,
    /// Each has an `Else` and an `End`.
    If(Node),
    Else,
    End,
    Loop,
    /// Ends a loop's body.
    Again,
    Break,
    Label(GotoLabelId),
    Goto(GotoLabelId),
    Return(Vec<Node>),
    Halt(Node),
    Trap(Cause),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Function(FuncId),
    Routine(FuncId),
    External(External),
    /// A function of the host.
    Foreign(FuncId),
}

/// `base + offset`, which does not wrap.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Node,
    pub offset: u32,
    /// It is an address of external RAM, and not of linear memory.
    pub is_external: bool,
}

impl Address {
    pub fn of(base: Node, offset: u32) -> Self {
        Self { base, offset, is_external: false }
    }
}

impl Kind {
    pub fn operands(self) -> impl Iterator<Item = Node> {
        let pair = match self {
            Self::Const(_) | Self::Var(_) | Self::Frame => [None, None],
            Self::Global(_, index) => [index, None],
            Self::Unary(_, operand) | Self::Cast(operand) => [Some(operand), None],
            Self::Binary(_, left, right) | Self::Compare(_, left, right) => {
                [Some(left), Some(right)]
            }
        };
        pair.into_iter().flatten()
    }
}

impl Op {
    pub fn operands(&self) -> SmallVec<[Node; 3]> {
        match self {
            &(Self::Assign(_, node) | Self::Adopt(_, node) | Self::If(node) | Self::Halt(node)) => {
                [node][..].into()
            }
            Self::Load(_, from) | Self::Lend(_, from, _) => [from.base][..].into(),
            Self::Store(to, value) => [to.base, *value][..].into(),
            Self::Copy { to, from, count } => [to.base, from.base, *count].into(),
            Self::Fill { to, byte, count } => [to.base, *byte, *count].into(),
            Self::Write { index, value, .. } => index.iter().chain([value]).copied().collect(),
            Self::Call { arguments: nodes, .. } | Self::Hint(_, nodes) | Self::Return(nodes) => {
                nodes[..].into()
            }
            _ => SmallVec::new(),
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = (Side, Address)> + use<> {
        let (from, to) = match *self {
            Self::Load(_, from) => (Some(from), None),
            Self::Store(to, _) | Self::Fill { to, .. } => (None, Some(to)),
            Self::Copy { to, from, .. } => (Some(from), Some(to)),
            Self::Lend(_, address, loan) => (Some(address), loan.may_write.then_some(address)),
            _ => (None, None),
        };
        from.map(|it| (Side::Read, it)).into_iter().chain(to.map(|it| (Side::Write, it)))
    }

    /// That of a copy or a fill.
    pub fn count(&self) -> Option<Node> {
        if let Self::Copy { count, .. } | Self::Fill { count, .. } = *self {
            Some(count)
        } else {
            None
        }
    }

    pub fn results(&self) -> &[Var] {
        match self {
            Self::Assign(var, _)
            | Self::Load(var, _)
            | Self::Input(var, _)
            | Self::Lend(var, ..)
            | Self::Adopt(var, _) => std::slice::from_ref(var),
            Self::Call { results, .. } => results,
            _ => &[],
        }
    }

    pub fn results_mut(&mut self) -> &mut [Var] {
        match self {
            Self::Assign(var, _)
            | Self::Load(var, _)
            | Self::Input(var, _)
            | Self::Lend(var, ..)
            | Self::Adopt(var, _) => std::slice::from_mut(var),
            Self::Call { results, .. } => results,
            _ => &mut [],
        }
    }

    pub fn callee(&self) -> Option<FuncId> {
        if let Self::Call { callee: Callee::Function(id), .. } = *self { Some(id) } else { None }
    }
}

impl Function {
    pub fn kind(&self, node: Node) -> Kind {
        self.nodes[node].kind
    }

    pub fn int(&self, node: Node) -> IntType {
        self.nodes[node].int
    }

    pub fn as_const(&self, node: Node) -> Option<u64> {
        if let Kind::Const(bits) = self.kind(node) { Some(bits) } else { None }
    }

    pub fn as_var(&self, node: Node) -> Option<Var> {
        if let Kind::Var(var) = self.kind(node) { Some(var) } else { None }
    }

    pub fn add(&mut self, kind: Kind, int: IntType, span: Span) -> Node {
        self.nodes.push(Expression { kind, int, span })
    }

    pub fn temporary(&mut self, int: IntType) -> Var {
        self.variables.push(Variable { name: String::new(), int, pointer: None })
    }

    /// Visits `node` and all inside it.
    pub fn walk(&self, node: Node, visit: &mut impl FnMut(Node)) {
        visit(node);
        for operand in self.kind(node).operands() {
            self.walk(operand, visit);
        }
    }

    /// Visits each read of a variable in the operands of `op`.
    pub fn walk_uses(&self, op: &Op, visit: &mut impl FnMut(Node, Var)) {
        for operand in op.operands() {
            self.walk(operand, &mut |node| {
                self.as_var(node).into_iter().for_each(|it| visit(node, it))
            });
        }
    }

    /// A copy for another user.
    pub fn duplicate(&mut self, node: Node) -> Node {
        let Expression { kind, int, span } = self.nodes[node];
        let kind = match kind {
            Kind::Const(_) | Kind::Var(_) | Kind::Frame => kind,
            Kind::Global(id, index) => Kind::Global(id, index.map(|it| self.duplicate(it))),
            Kind::Unary(op, operand) => Kind::Unary(op, self.duplicate(operand)),
            Kind::Cast(operand) => Kind::Cast(self.duplicate(operand)),
            Kind::Binary(op, left, right) => {
                Kind::Binary(op, self.duplicate(left), self.duplicate(right))
            }
            Kind::Compare(comparison, left, right) => {
                Kind::Compare(comparison, self.duplicate(left), self.duplicate(right))
            }
        };
        self.add(kind, int, span)
    }

    pub fn callees(&self) -> impl Iterator<Item = FuncId> {
        self.code.iter().filter_map(|inst| inst.op.callee())
    }
}
