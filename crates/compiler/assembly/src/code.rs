//! Assembly that has been read and checked, and whose branches have their cost labels.

use std::any::Any;
use std::collections::BTreeSet;

use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_mcs51::{Anchor, Byte, CostLabel, Mnemonic, Operand, Spot, Word, sfr};
use lockstep_source::{Assembly, AssemblyCode};

use crate::bank::BankSwitch;
use crate::operation::{Argument, Base, Entry, Operation, OperationKind, Piece};
use crate::registers::Registers;
use crate::{fail, label};

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// The names that it uses and does not define, as it spells them, each at its first use.
    pub names: Vec<(String, Span)>,
    /// Where each of its cost labels stands. Code of constant time has none.
    pub labels: Vec<Span>,
    /// The names that the linker gives values. [`crate::symbols`] has them.
    pub symbols: Vec<String>,
    /// An inline block has none.
    pub entries: Vec<Entry>,
    /// No jump in it may change its size.
    pub is_rigid: bool,
    /// The registers in which an inline block takes its bytes, by their direct addresses: DPL, DPH,
    /// B, and 2 to 7 for R2 to R7. Never A.
    pub inputs: Vec<u8>,
    /// Likewise, where it leaves its results.
    pub outputs: Vec<u8>,
    /// Those of R0 to R7, B, DPL and DPH that its own instructions may change, named as above.
    pub clobbers: Vec<u8>,
    /// It writes memory through R0, R1 or DPTR.
    pub stores_indirectly: bool,
    /// It may go to code that is not followed, such as an address outside the program.
    pub leaves: bool,
    /// The special function registers that it writes, whole or a bit at a time.
    pub written_registers: BTreeSet<u8>,
    pub bank_switches: BTreeSet<BankSwitch>,
    /// The bytes of internal RAM that it names by number, whole or a bit at a time.
    pub numbered_ram: BTreeSet<u8>,
    /// A `movx` through R0 or R1.
    pub paged_access: Option<Span>,
    /// An instruction that has SP as an operand.
    pub stack_pointer_read: Option<Span>,
    /// An instruction that gives SP a value which is no constant, as a switch of tasks does.
    pub stack_switch: Option<Span>,
    /// The constants that it sets SP to, unless it has such a switch.
    pub stack_pointers: BTreeSet<u8>,
    pub computed_jump: Option<Span>,
    pub operations: Vec<Operation>,
}

/// What a [`Code`] is made from.
#[derive(Default)]
pub struct Parts {
    pub operations: Vec<Operation>,
    pub names: Vec<(String, Span)>,
    pub symbols: Vec<String>,
    pub entries: Vec<Entry>,
    pub is_rigid: bool,
}

/// What the program around a piece of assembly supplies.
pub struct Environment<'a> {
    /// One for each of [`Code::names`].
    pub names: &'a [Resolved],
    /// One for each of [`Code::symbols`].
    pub symbols: &'a [Resolved],
    /// Where each piece goes.
    pub spot: &'a dyn Fn(&Piece) -> Spot,
    /// One for each of [`Code::labels`].
    pub labels: &'a [CostLabel],
    /// One for each of [`Code::entries`].
    pub entries: &'a [Anchor],
    /// The register bank that `ar0` to `ar7` are in.
    pub bank: u8,
    pub new_anchor: &'a mut dyn FnMut() -> Anchor,
}

/// The address that a name stands for.
#[derive(Clone, Copy, Debug)]
pub enum Resolved {
    /// In any memory. For a bit, it is the bit's address.
    Object(Word),
    /// A function, or an entry of other assembly.
    Function(Anchor),
}

impl AssemblyCode for Code {
    fn inputs(&self) -> &[u8] {
        &self.inputs
    }

    fn outputs(&self) -> &[u8] {
        &self.outputs
    }

    fn labels(&self) -> &[Span] {
        &self.labels
    }

    fn name_count(&self) -> usize {
        self.names.len()
    }

    fn leaves(&self) -> bool {
        self.leaves
    }

    fn writes_register(&self, address: u8) -> bool {
        self.written_registers.contains(&address)
    }
}

impl Code {
    /// The instructions of a block in the source tree.
    pub fn of(assembly: &Assembly) -> &Self {
        let code: &dyn Any = &*assembly.code;
        code.downcast_ref().expect("only this crate makes the code of a block")
    }

    /// Whether it may store through a register to internal RAM, and to external RAM.
    pub fn memories_stored_to(&self) -> [bool; 2] {
        let stores =
            || self.operations.iter().filter(|it| it.stores_indirectly()).map(Operation::mnemonic);
        let is_external =
            |mnemonic: Option<Mnemonic>| mnemonic.is_none_or(|it| it == Mnemonic::Movx);
        [stores().any(|it| it != Some(Mnemonic::Movx)), stores().any(is_external)]
    }

    /// As [`Self::new`], for operations that no parser of this crate has made. They name only their
    /// own places.
    pub fn checked(parts: Parts) -> Result<Self, Diagnostic> {
        let mut places = BTreeSet::new();
        for operation in &parts.operations {
            if !places.insert(operation.place) {
                return fail(operation.span, "this place is defined twice");
            }
            if !operation.is_encodable() {
                return fail(operation.span, "this is no 8051 instruction");
            }
        }
        Ok(Self::new(parts))
    }

    /// Labels checked operations, and sums up what they do.
    pub(crate) fn new(parts: Parts) -> Self {
        let Parts { mut operations, names, symbols, entries, is_rigid } = parts;
        let labels = label::label(&mut operations, &entries);
        let leaves = operations.iter().any(Operation::leaves);
        let stack_switch = operations.iter().find(|it| switches_stack(it)).map(|it| it.span);
        let is_entered = operations.iter().any(|it| matches!(it.kind, OperationKind::Mark(_)));
        let is_known = !leaves && !is_entered && stack_switch.is_none();
        let clobbers = if is_known { Registers::written_by(&operations) } else { Registers::ALL };
        let instructions = || operations.iter().filter_map(Operation::likeness);
        let mut written_registers = BTreeSet::new();
        for instruction in instructions() {
            written_registers.extend(instruction.writes().filter(|&address| address >= 0x80));
        }
        let paged = operations.iter().find(|it| it.is_paged_access());
        let names_stack_pointer = |operation: &&Operation| {
            operation.likeness().is_some_and(|it| it.operands.contains(&Operand::Direct(sfr::SP)))
        };
        let numbered = |argument: &Argument| match argument {
            Argument::Fixed(operand) => operand.direct_address().filter(|&address| address < 0x80),
            Argument::Open(..) => None,
        };
        Self {
            names,
            labels,
            entries,
            inputs: Vec::new(),
            outputs: Vec::new(),
            clobbers: clobbers.without(Registers::A).addresses().collect(),
            stores_indirectly: operations.iter().any(Operation::stores_indirectly),
            leaves,
            written_registers,
            bank_switches: instructions().filter_map(|it| BankSwitch::by(&it)).collect(),
            numbered_ram: operations
                .iter()
                .flat_map(Operation::arguments)
                .filter_map(numbered)
                .collect(),
            paged_access: paged.map(|it| it.span),
            stack_pointer_read: operations.iter().find(names_stack_pointer).map(|it| it.span),
            stack_switch,
            stack_pointers: operations
                .iter()
                .filter(|_| stack_switch.is_none())
                .filter_map(constant_stack_pointer)
                .collect(),
            computed_jump: operations.iter().find(|it| it.is_computed_jump()).map(|it| it.span),
            symbols,
            is_rigid,
            operations,
        }
    }
}

fn constant_stack_pointer(operation: &Operation) -> Option<u8> {
    match (operation.mnemonic()?, operation.arguments()) {
        (
            Mnemonic::Mov,
            &[
                Argument::Fixed(Operand::Direct(sfr::SP)),
                Argument::Fixed(Operand::Imm8(Byte::Literal(value))),
            ],
        ) => Some(value),
        _ => None,
    }
}

fn switches_stack(operation: &Operation) -> bool {
    let is_of_linker = |it: &Argument| matches!(it, Argument::Open(_, value) if matches!(value.base, Some(Base::Symbol(_))));
    operation.likeness().is_some_and(|it| it.writes().any(|address| address == sfr::SP))
        && !matches!(operation.mnemonic(), Some(Mnemonic::Inc | Mnemonic::Dec))
        && constant_stack_pointer(operation).is_none()
        && !operation.arguments().iter().any(is_of_linker)
}
