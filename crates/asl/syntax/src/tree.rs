//! The syntax tree. Two trees are equal if they differ only in where their text is.

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use lockstep_diagnostics::Span;

use crate::{BinaryOp, Name, UnaryOp};

#[derive(Clone, Copy, Debug)]
pub struct At<T> {
    pub kind: T,
    pub span: Span,
}

impl<T: PartialEq> PartialEq for At<T> {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

pub type Ident = At<Name>;
pub type Expr = Box<At<ExprKind>>;
pub type Type = Box<At<TypeKind>>;
pub type Stmt = At<StmtKind>;
pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub enum Declaration {
    Function(Box<Function>),
    Global(Global),
    Type { name: Ident, definition: Type },
    Pragma(Vec<Expr>),
}

/// An accessor is two of these: a getter, and a setter whose first argument is the new value.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Ident,
    pub kind: FunctionKind,
    pub notation: Notation,
    pub qualifier: Option<Qualifier>,
    pub overriding: Option<Overriding>,
    pub parameters: Vec<(Ident, Option<Type>)>,
    pub arguments: Vec<(Ident, Type)>,
    /// The position of the argument that ASL0 marks with `&`.
    pub by_reference: Option<usize>,
    pub result: Option<Type>,
    pub recurse_limit: Option<Expr>,
    /// Empty if ASL0 only announces the function.
    pub body: Block,
}

/// What surrounds the arguments. ASL1 has only parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    Parentheses,
    /// `Name[a, b]`. As parsed, it may yet turn out to be an element or bits of a variable.
    Brackets,
    /// `Name`
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Function,
    Procedure,
    Getter,
    Setter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    Pure,
    Readonly,
    Noreturn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overriding {
    Impdef,
    Implementation,
}

/// It has a type, a value or both.
#[derive(Clone, Debug)]
pub struct Global {
    pub storage: Storage,
    pub name: Ident,
    pub ty: Option<Type>,
    pub value: Option<Expr>,
}

/// A local is only ever `Let` or `Var`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Constant,
    Config,
    Let,
    Var,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// Without constraints it is any integer.
    Integer(Vec<Constraint>),
    /// `integer{}`: it takes the constraints of its initial value.
    PendingInteger,
    Real,
    String,
    Boolean,
    Bits(Expr, Vec<Bitfield>),
    Tuple(Vec<Type>),
    Array {
        length: Expr,
        element: Type,
    },
    /// ASL0's `array [first..last] of element`.
    BoundedArray {
        first: Expr,
        last: Expr,
        element: Type,
    },
    /// ASL0's `type Name;`, which another declaration may define.
    Opaque,
    /// ASL0's `typeof(expr)`. The expression is not evaluated.
    Of(Expr),
    Named(Name),
    Enumeration(Vec<Ident>),
    Record(RecordKind, Vec<(Ident, Type)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Record,
    Exception,
    Collection,
}

/// One value, or the range from it to a second.
pub type Constraint = (Expr, Option<Expr>);

#[derive(Clone, Debug, PartialEq)]
pub struct Bitfield {
    pub name: Ident,
    pub slices: Vec<Slice>,
    pub inner: BitfieldInner,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BitfieldInner {
    Plain,
    Nested(Vec<Bitfield>),
    Typed(Type),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    Variable(Name),
    Unary(UnaryOp, Expr),
    Binary(BinaryOp, Expr, Expr),
    If { condition: Expr, then: Expr, otherwise: Expr },
    Call(Call),
    Select(Expr, Selector),
    As(Expr, Type),
    In(Expr, Patterns),
    Arbitrary(Type),
    Record(Ident, Vec<(Ident, Expr)>),
    Tuple(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Boolean(bool),
    Integer(IBig),
    Real(Box<RBig>),
    Bits { width: usize, bits: UBig },
    String(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: Ident,
    pub notation: Notation,
    pub parameters: Vec<Expr>,
    pub arguments: Vec<Expr>,
}

/// A part of a value, to read or to write.
#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    /// `[7:0, 15]`
    Slices(Vec<Slice>),
    /// `[[i]]`
    Element(Expr),
    /// `.name`
    Field(Ident),
    /// `.[high, low]`
    Fields(Vec<Ident>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Slice {
    Single(Expr),
    Range {
        high: Expr,
        low: Expr,
    },
    Length {
        low: Expr,
        length: Expr,
    },
    /// EAC1's `index *: length`, which starts at their product.
    Scaled {
        index: Expr,
        length: Expr,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Patterns {
    pub any_of: Vec<At<Pattern>>,
    pub negated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Any,
    Equal(Expr),
    AtLeast(Expr),
    AtMost(Expr),
    Between(Expr, Expr),
    /// The bits in `cared_for` must be those of `bits`.
    Mask {
        width: usize,
        cared_for: UBig,
        bits: UBig,
    },
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Pass,
    /// One name takes the value, and several take the items of a tuple. None discards one.
    Declare {
        storage: Storage,
        names: Vec<Option<Ident>>,
        ty: Option<Type>,
        value: Option<Expr>,
    },
    /// One target takes the value, and several take the items of a tuple. None discards one.
    Assign {
        targets: Vec<Option<Target>>,
        value: Expr,
    },
    /// With selectors, it calls the getter first and changes that part.
    Set {
        accessor: Call,
        path: Vec<Selector>,
        value: Expr,
    },
    /// ASL0's assignment, which may also declare variables and call setters.
    Write {
        destination: Destination,
        value: Expr,
    },
    Call(Call),
    Return(Option<Expr>),
    If {
        arms: Vec<(Expr, Block)>,
        otherwise: Block,
    },
    Case {
        subject: Expr,
        arms: Vec<CaseArm>,
        otherwise: Option<Block>,
    },
    While {
        condition: Expr,
        limit: Option<Expr>,
        body: Block,
    },
    Repeat {
        body: Block,
        until: Expr,
        limit: Option<Expr>,
    },
    For {
        index: Ident,
        first: Expr,
        downwards: bool,
        last: Expr,
        limit: Option<Expr>,
        body: Block,
    },
    Assert(Expr),
    Throw(Expr),
    Try {
        body: Block,
        catchers: Vec<Catcher>,
        otherwise: Option<Block>,
    },
    Print {
        values: Vec<Expr>,
        new_line: bool,
    },
    Pragma(Vec<Expr>),
    Unreachable,
    /// In ASL0, the words of `UNDEFINED`, `UNPREDICTABLE`, `SEE` or `IMPLEMENTATION_DEFINED`.
    Stop(String),
}

#[derive(Clone, Debug)]
pub struct Target {
    pub variable: Ident,
    pub path: Vec<Selector>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Destination {
    Discard,
    /// A variable or an accessor, or a part of one, written as it would be read.
    Place(Expr),
    Tuple(Vec<Destination>),
    /// `<a, b>` or `a:b`: vectors that share the value's bits, the first taking the highest.
    Joined(Vec<Expr>),
}

#[derive(Clone, Debug)]
pub struct CaseArm {
    pub patterns: Patterns,
    pub guard: Option<Expr>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Catcher {
    pub name: Option<Ident>,
    pub ty: Type,
    pub body: Block,
}

impl ExprKind {
    pub fn at(self, span: Span) -> Expr {
        Box::new(At { kind: self, span })
    }

    pub fn integer(value: u8) -> Self {
        Self::Literal(Literal::Integer(value.into()))
    }
}
