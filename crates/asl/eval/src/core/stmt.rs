//! Statements.

use lockstep_asl_syntax::Name;
use lockstep_diagnostics::Span;

use super::{Expr, Local, Patterns, Slice, Type, Variable};

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Declare(Local, Type, Expr),
    /// Evaluates the value, then the path from left to right, and changes that part in place.
    Assign {
        variable: Variable,
        path: Box<[Selector]>,
        value: Expr,
    },
    /// Drops the value. A procedure's call is one.
    Evaluate(Expr),
    Return(Option<Expr>),
    /// Runs the block of the first condition that holds.
    If {
        arms: Box<[(Expr, Block)]>,
        otherwise: Block,
    },
    /// Without `otherwise`, it is an error if no arm matches.
    Case {
        subject: Local,
        arms: Box<[CaseArm]>,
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
        index: Local,
        first: Expr,
        downwards: bool,
        last: Expr,
        limit: Option<Expr>,
        body: Block,
    },
    Assert(Expr),
    /// The name is that of the exception's type.
    Throw(Name, Expr),
    Try {
        body: Block,
        catchers: Box<[Catcher]>,
    },
    Print {
        values: Box<[Expr]>,
        new_line: bool,
    },
    /// With what to tell the user.
    Unreachable(Box<str>),
}

#[derive(Clone, Debug)]
pub enum Selector {
    Field(u32),
    Element(Expr),
    Slices(Box<[Slice]>),
}

#[derive(Clone, Debug)]
pub struct CaseArm {
    pub patterns: Patterns,
    pub guard: Option<Expr>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Catcher {
    /// None for `otherwise`.
    pub exception: Option<Name>,
    pub variable: Option<Local>,
    pub body: Block,
}

impl StmtKind {
    pub fn at(self, span: Span) -> Stmt {
        Stmt { kind: self, span }
    }

    /// Visits the expressions that it evaluates itself, outside its blocks.
    pub fn for_expressions(&self, visit: &mut dyn FnMut(&Expr)) {
        match self {
            Self::Declare(_, _, value)
            | Self::Evaluate(value)
            | Self::Assert(value)
            | Self::Throw(_, value) => visit(value),
            Self::Assign { path, value, .. } => {
                visit(value);
                for selector in path {
                    match selector {
                        Selector::Field(_) => {}
                        Selector::Element(index) => visit(index),
                        Selector::Slices(slices) => {
                            slices
                                .iter()
                                .flat_map(|it| [&it.low, &it.length])
                                .for_each(&mut *visit);
                        }
                    }
                }
            }
            Self::Return(value) => value.iter().for_each(visit),
            Self::If { arms, .. } => {
                for (condition, _) in arms {
                    visit(condition);
                }
            }
            Self::Case { arms, .. } => {
                for arm in arms {
                    arm.patterns.clone().for_operands(&mut |operand| visit(operand));
                    arm.guard.iter().for_each(&mut *visit);
                }
            }
            Self::While { condition, limit, .. } | Self::Repeat { until: condition, limit, .. } => {
                limit.iter().chain([condition]).for_each(visit);
            }
            Self::For { first, last, limit, .. } => {
                [first, last].into_iter().chain(limit).for_each(visit);
            }
            Self::Print { values, .. } => values.iter().for_each(visit),
            Self::Try { .. } | Self::Unreachable(_) => {}
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If { arms, otherwise } => {
                arms.iter().map(|(_, body)| body).chain([otherwise]).collect()
            }
            Self::Case { arms, otherwise, .. } => {
                arms.iter().map(|arm| &arm.body).chain(otherwise).collect()
            }
            Self::While { body, .. } | Self::Repeat { body, .. } | Self::For { body, .. } => {
                vec![body]
            }
            Self::Try { body, catchers } => {
                std::iter::once(body).chain(catchers.iter().map(|it| &it.body)).collect()
            }
            _ => Vec::new(),
        }
    }
}
