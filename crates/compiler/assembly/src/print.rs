//! Prints code for SDCC's assembler.

use lockstep_mcs51::{Mnemonic, Operand, Shape};
use rustc_hash::FxHashMap;

use crate::Code;
use crate::operation::{Argument, Base, OperationKind, Part, Target, Value};

impl Code {
    /// An inline block as lines for SDCC, with the instructions that serve its inputs and outputs,
    /// and with `names` in place of its own. It may be followed by a `ret`.
    pub fn text(&self, names: &[String]) -> Vec<String> {
        let mut labels = FxHashMap::default();
        for place in self.named_places() {
            let unused = labels.len() + 1;
            labels.entry(place).or_insert_with(|| format!("{unused:05}$"));
        }
        let spell = &|base| match base {
            Base::Bank => "0".to_owned(),
            Base::Place(place) => labels[&place].clone(),
            Base::Name(name) => names[name].clone(),
            Base::Symbol(symbol) => self.symbols[symbol].clone(),
        };
        let printer = Printer { spell };
        let mut lines = Vec::new();
        for operation in &self.operations {
            lines.extend(labels.get(&operation.place).map(|label| format!("{label}:")));
            match operation.kind {
                OperationKind::Instruction(mnemonic, ref arguments, target) => {
                    let mnemonic = movable(mnemonic, target);
                    lines.push(printer.instruction(mnemonic, arguments, target));
                }
                ref other => lines.extend(printer.bytes(other)),
            }
        }
        lines
    }
}

/// The form that reaches its target wherever SDCC puts the code.
fn movable(mnemonic: Mnemonic, target: Option<Target>) -> Mnemonic {
    match (mnemonic, target) {
        (Mnemonic::Ajmp, _) | (Mnemonic::Sjmp, Some(Target::Address(_))) => Mnemonic::Ljmp,
        (Mnemonic::Acall, _) => Mnemonic::Lcall,
        _ => mnemonic,
    }
}

pub(crate) struct Printer<'a> {
    pub spell: &'a dyn Fn(Base) -> String,
}

impl Printer<'_> {
    pub fn instruction(
        &self,
        mnemonic: Mnemonic,
        arguments: &[Argument],
        target: Option<Target>,
    ) -> String {
        match target {
            Some(Target::Stacked | Target::Computed { is_return: true }) => "ret".to_owned(),
            _ => self.with_target(mnemonic, arguments, target.map(|it| self.target(it))),
        }
    }

    pub fn with_target(
        &self,
        mnemonic: Mnemonic,
        arguments: &[Argument],
        target: Option<String>,
    ) -> String {
        let operands = Vec::from_iter(arguments.iter().map(|&it| self.argument(it)).chain(target));
        format!("{} {}", mnemonic.to_string().to_lowercase(), operands.join(",")).trim_end().into()
    }

    pub fn target(&self, target: Target) -> String {
        match target {
            Target::Place(place) => (self.spell)(Base::Place(place)),
            Target::Name(name) => (self.spell)(Base::Name(name)),
            Target::Symbol(symbol) => (self.spell)(Base::Symbol(symbol)),
            Target::Address(address) => format!("{address:#06x}"),
            Target::Beyond(value) => self.value(value),
            Target::Pointer | Target::Stacked | Target::Computed { .. } => "@a+dptr".to_owned(),
        }
    }

    /// The lines of an operation that is no instruction.
    pub fn bytes(&self, kind: &OperationKind) -> Vec<String> {
        match kind {
            OperationKind::Skip(count) => vec![format!(".ds {count}")],
            OperationKind::Pad(count) => vec!["nop".to_owned(); usize::from(*count)],
            OperationKind::Data(bytes) | OperationKind::Undecoded(bytes) => {
                bytes.iter().map(|&byte| format!(".db {}", self.value(byte))).collect()
            }
            // SDCC's assembler would leave an alignment's padding empty, and its linker ignores it.
            _ => Vec::new(),
        }
    }

    fn argument(&self, argument: Argument) -> String {
        match argument {
            Argument::Fixed(Operand::Bit(bit)) => format!("{bit:#04x}"),
            Argument::Fixed(Operand::NotBit(bit)) => format!("/{bit:#04x}"),
            Argument::Fixed(operand) => operand.to_string().to_lowercase(),
            Argument::Open(Shape::Imm8 | Shape::Imm16, value) => format!("#{}", self.value(value)),
            Argument::Open(Shape::NotBit, value) => format!("/{}", self.value(value)),
            Argument::Open(_, value) => self.value(value),
        }
    }

    pub fn value(&self, value: Value) -> String {
        let base = value.base.map_or("0".to_owned(), self.spell);
        let sum = match (&*base, value.offset) {
            (_, 0) => base,
            ("0", offset) => offset.to_string(),
            (_, offset) => format!("({base}{offset:+})"),
        };
        match value.part {
            Part::Whole => sum,
            Part::Low => format!("<{sum}"),
            Part::High => format!(">{sum}"),
            Part::Bank => format!("({sum}>>16)"),
        }
    }
}
