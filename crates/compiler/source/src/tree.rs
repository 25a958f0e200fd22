//! The source tree: a whole program with explicit widths and conversions.
//!
//! Expressions neither branch, call nor write, and are evaluated from left to right. Every branch
//! is an [`StmtKind::If`], so labelling its arms labels every choice that a run makes.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use lockstep_diagnostics::Span;

use crate::linking::{Banking, Linking, SectionName, Site};
use crate::{Assembly, Space, TypeId, Types};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "f");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "g");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(u32);
entity_impl!(LocalId, "l");

/// The target of a `goto`, within one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GotoLabelId(u32);
entity_impl!(GotoLabelId, "m");

/// A cost label.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelId(u32);
entity_impl!(LabelId, "L");

/// A linked program. It holds only what `entry` and the handlers can reach, and the objects that
/// have an address of their own.
#[derive(Clone, Debug)]
pub struct Program {
    pub types: Types,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub functions: PrimaryMap<FuncId, Function>,
    /// The pre-main: it calls `main` and halts with the result. Nothing calls it.
    pub entry: FuncId,
    /// By rising vector, after those that have none.
    pub handlers: Vec<Handler>,
    /// Where assembly expects an object that names no space, unless it is read-only.
    pub default_space: Space,
    pub linking: Linking,
    /// Another compiler has already chosen what to inline and to unroll.
    pub is_shaped: bool,
    /// Empty until labelling.
    pub labels: PrimaryMap<LabelId, Label>,
}

/// A function that an interrupt calls. No compiled code calls it, and it has neither parameters nor
/// results.
#[derive(Clone, Copy, Debug)]
pub struct Handler {
    pub function: FuncId,
    /// The interrupt's number. Its code starts `8 * vector + 3` bytes after that of reset.
    /// Without one, assembly jumps to it.
    pub vector: Option<u8>,
    /// The register bank that it switches to. With 0 it saves the registers instead.
    pub bank: u8,
    pub sharing: Sharing,
}

/// What a handler has in common with the pre-main's thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Nothing,
    /// It calls that thread's functions, and saves the slots that it changes.
    Code,
    /// Likewise, and it has one element of each array that stands for their locals.
    CodeAndArrays,
}

impl Handler {
    pub fn shares_code(self) -> bool {
        self.sharing != Sharing::Nothing
    }
}

/// An object that lives for the whole run: a global, a static local or a string.
#[derive(Clone, Debug)]
pub struct Global {
    /// Unique only among the names with external linkage.
    pub name: String,
    pub external_linkage: bool,
    pub ty: TypeId,
    /// The space that the program asks for. Otherwise the compiler chooses.
    pub space: Option<Space>,
    /// The address in `space` that the program asks for. It may overlap other such objects.
    pub address: Option<u16>,
    pub site: Site,
    /// If not, nothing ever writes `bytes` to it: it holds what the hardware does.
    pub has_first_value: bool,
    /// A write to it is an error, so it may live in code memory.
    pub read_only: bool,
    pub volatile: bool,
    /// `main` and each handler get a copy of their own. Until threads are separated, it is a scalar that
    /// nothing points to.
    pub is_per_thread: bool,
    /// Its first value, as long as its type. Bytes under a relocation are zero.
    pub bytes: Vec<u8>,
    /// The pointers in its first value, by rising offset.
    pub relocations: Vec<Relocation>,
    pub span: Span,
}

impl Global {
    /// A variable that a pass adds, with `bytes` as its first value.
    pub fn variable(name: String, ty: TypeId, bytes: Vec<u8>, span: Span) -> Self {
        Self {
            name,
            external_linkage: false,
            ty,
            space: None,
            address: None,
            site: Site::Anywhere,
            has_first_value: true,
            read_only: false,
            volatile: false,
            is_per_thread: false,
            bytes,
            relocations: Vec::new(),
            span,
        }
    }
}

/// The low `width` bytes of a generic pointer to `target` plus `addend`, stored at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub width: u8,
    /// The space that the initialiser's pointer type takes for granted, if any.
    pub space: Option<Space>,
    pub target: Symbol,
    pub addend: i32,
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Global(GlobalId),
    /// One of [`Function::locals_in_memory`].
    Local(FuncId, LocalId),
    Function(FuncId),
}

/// Parameters and results are scalars. A front end passes a record by its address, and variadic
/// arguments by the address of a buffer.
#[derive(Clone, Debug)]
pub struct Function {
    /// Unique only among the names with external linkage.
    pub name: String,
    pub external_linkage: bool,
    pub parameters: Vec<LocalId>,
    pub results: Vec<TypeId>,
    pub locals: PrimaryMap<LocalId, Local>,
    /// Each goto label's name, as a hint for printing.
    pub goto_labels: PrimaryMap<GotoLabelId, String>,
    /// It never runs off its end.
    pub body: Block,
    /// Its name, where it is defined.
    pub span: Span,
    /// The function that this one was cloned from, to give it labels of its own.
    pub copy_of: Option<FuncId>,
    /// It has one call, and its code takes the place of that call.
    pub inlined: bool,
    pub role: Role,
    /// The pre-main, the handler or the task under which it runs. A front end leaves the pre-main here.
    pub thread: FuncId,
    /// If it recurses on the hardware stack, the global whose first value bounds the depth.
    pub depth_counter: Option<GlobalId>,
    /// What its calls through pointers may reach, in rising order. Equal lists are one allocation.
    /// If it is not known, they may reach any function whose address is taken.
    pub pointer_callees: Option<Arc<[FuncId]>>,
    /// The program declares it `inline`.
    pub is_declared_inline: bool,
    /// The program counts on each call having its own locals, whatever their spaces.
    pub is_declared_reentrant: bool,
    /// None for the ordinary code.
    pub section: Option<SectionName>,
    pub banking: Banking,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// Only assembly calls it. It has neither parameters nor results: it takes its arguments and
    /// gives its results through blocks of assembly, which are its first and last statements.
    Callback,
    /// Assembly that stands on its own, and that only other assembly or an interrupt enters. Its
    /// body is a call of that assembly and a return, and neither runs. `ar0` to `ar7` are in `bank`.
    Assembly {
        bank: u8,
    },
}

/// A parameter, a variable or a temporary. It starts each call undefined.
#[derive(Clone, Debug)]
pub struct Local {
    /// A hint for printing. It is empty for a temporary, and need not be unique.
    pub name: String,
    pub ty: TypeId,
    /// The space that the program asks for. Otherwise the compiler chooses.
    pub space: Option<Space>,
    pub volatile: bool,
    pub span: Span,
}

impl Local {
    pub fn temporary(ty: TypeId, span: Span) -> Self {
        Self { name: String::new(), ty, space: None, volatile: false, span }
    }
}

/// Where a cost label stands.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub function: FuncId,
    pub kind: LabelKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    Entry,
    Then,
    Else,
    Loop,
    GotoLabel,
    /// After a call that may halt instead of returning.
    Resume,
    /// In a block of assembly, or at its start or its end.
    Assembly,
    /// At an end of a block with a budget, or of a stretch with interrupts off.
    Timed,
    /// Before a trap, so that a run tells which it was.
    Trap,
}

pub type Block = Vec<Stmt>;

/// The result of `abort`, and of any other fault that stops a program.
pub const TRAP: u64 = 134;

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// Evaluates the value, then the place, and stores. Both have the same scalar type.
    Assign(Place, Expr),
    /// Copies an array or a record. The two places are the same or do not overlap.
    Copy {
        to: Place,
        from: Place,
    },
    /// Sets every byte of an array or a record to zero.
    Clear(Place),
    Call(Call),
    /// Gives the globals their first values. Only the pre-main has it, and once.
    Initialise,
    /// Runs `then` if the integer `condition` is not zero, and `otherwise` if it is.
    If {
        condition: Expr,
        then: Block,
        otherwise: Block,
    },
    /// Runs its body again and again.
    Loop(Block),
    /// Leaves the innermost loop.
    Break,
    /// Does nothing; a `Goto` lands here. It may stand at any depth.
    GotoLabel(GotoLabelId),
    Goto(GotoLabelId),
    Return(Vec<Expr>),
    /// Ends the program with a 16-bit result. A trap is a halt with [`TRAP`].
    Halt(Expr),
    Note(crate::Note),
    /// Does nothing, but crossing it is an event.
    Cost(LabelId),
}

/// The arguments have exactly the types of the callee's parameters.
#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Expr>,
    /// Locals of exactly the results' types, or none if the results are not wanted.
    pub results: Vec<LocalId>,
}

#[derive(Clone, Debug)]
pub enum Callee {
    Direct(FuncId),
    Indirect(Expr),
    External(External),
    /// It takes a `u8` for each input of its code, and gives one for each output.
    Assembly(Box<Assembly>),
}

/// The program's input and output. Each takes constant time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum External {
    /// `(u8) -> ()`: writes the byte to SBUF.
    Send,
    /// `() -> u8`: 1 if a byte has arrived, else 0.
    Ready,
    /// `() -> i16`: takes the byte that has arrived, or gives -1 at the end of the host's input.
    Receive,
}

/// Somewhere that holds a value of type `ty`.
#[derive(Clone, Debug)]
pub struct Place {
    pub kind: PlaceKind,
    pub ty: TypeId,
    /// An access to it is never added, dropped or reordered.
    pub volatile: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PlaceKind {
    Local(LocalId),
    Global(GlobalId),
    /// What a pointer to `ty` points to.
    Deref(Box<Expr>),
    /// A record's field, by its position.
    Field(Box<Place>, u32),
    /// An array's element. The index is an integer of any type.
    Index(Box<Place>, Box<Expr>),
}

/// A scalar value of type `ty`.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    pub span: Span,
}

/// Arithmetic wraps, and takes its width and its sign from the operands' type: see [`crate::arith`].
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer or a pointer as its bits, with those above its width zero.
    Const(u64),
    Read(Box<Place>),
    /// A pointer to the place's type: generic, or in the space that the place is declared in.
    AddressOf(Box<Place>),
    /// A pointer to a function.
    Function(FuncId),
    Unary(UnaryOp, Box<Expr>),
    /// Both operands have the result's integer type, but a shift's count may have any.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// 1 or 0, in any integer type. The operands have one type. Pointers are equal if all their
    /// bytes are or both addresses are zero, and are ordered by all their bytes, the tag first.
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// Truncates or extends, by the operand's sign, with one exception: a pointer into one space
    /// that becomes generic gains that space's tag. So does null, which is also its address 0.
    Cast(Box<Expr>),
    /// A pointer plus a number of elements, an integer of any type. The address wraps; a tag stays.
    Offset(Box<Expr>, Box<Expr>),
    /// The first pointer's address minus the second's, in elements, as a signed 32-bit integer.
    Distance(Box<Expr>, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Rounds towards zero. A divisor of zero is an error of the program.
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// Only the count's low byte counts, and a count past the width shifts everything out.
    Shl,
    /// As `Shl`, and fills with the sign if the type has one.
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}
