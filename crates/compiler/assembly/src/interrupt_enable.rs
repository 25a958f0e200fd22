//! What assembly does to a bit that enables interrupts, such as EA. It is read in the order of its
//! text, and a label is taken to be reached in any state that the code ever has.

use lockstep_mcs51::controller::Pattern;
use lockstep_mcs51::{
    Anchor, Byte, CostLabel, Instruction, ItemKind, Mnemonic, Operand, Spot, Word,
};

use crate::{Code, Environment, Resolved};

// One anchor stands for all the places of a kind.
const ELSEWHERE: u32 = 0;
const OWN_ENTRY: u32 = 1;
const OWN_LABEL: u32 = 2;

/// What the bit may be. It counts as set if it has the value that enables.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Enable {
    pub as_found: bool,
    pub set: bool,
    pub clear: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Switching {
    /// At any point.
    pub ever: Enable,
    /// Where the code is left.
    pub last: Enable,
    /// It pops the bit's register.
    pub restores: bool,
}

impl Enable {
    const UNREACHED: Self = Self { as_found: false, set: false, clear: false };
    const AS_FOUND: Self = Self { as_found: true, set: false, clear: false };
    pub const SET: Self = Self { as_found: false, set: true, clear: false };
    const UNKNOWN: Self = Self { as_found: false, set: true, clear: true };
    const CLEAR: Self = Self { as_found: false, set: false, clear: true };

    fn or(self, other: Self) -> Self {
        Self {
            as_found: self.as_found || other.as_found,
            set: self.set || other.set,
            clear: self.clear || other.clear,
        }
    }
}

impl Switching {
    /// What either may do.
    pub fn or(self, other: Self) -> Self {
        let restores = self.restores || other.restores;
        Self { ever: self.ever.or(other.ever), last: self.last.or(other.last), restores }
    }
}

/// The instructions. `addresses` has that of each name which is an object.
fn items(code: &Code, addresses: &[Option<u16>]) -> Option<Vec<ItemKind>> {
    let resolve = |address: &Option<u16>| match *address {
        Some(address) => Resolved::Object(Word::Literal(address)),
        None => Resolved::Function(Anchor::from_u32(ELSEWHERE)),
    };
    let environment = Environment {
        names: &Vec::from_iter(addresses.iter().map(resolve)),
        symbols: &vec![Resolved::Function(Anchor::from_u32(OWN_LABEL)); code.symbols.len()],
        spot: &|_| Spot::In(0),
        labels: &vec![CostLabel::from_u32(0); code.labels.len()],
        entries: &vec![Anchor::from_u32(OWN_ENTRY); code.entries.len()],
        bank: 0,
        new_anchor: &mut || Anchor::from_u32(OWN_LABEL),
    };
    let lines = code.expand(environment).ok()?;
    Some(lines.into_iter().map(|(item, _)| item).collect())
}

/// `addresses` has the address of each of the code's names that is an object. `called` covers all
/// the other assembly that it leads to.
pub fn switching(
    code: &Code,
    addresses: &[Option<u16>],
    bit: Pattern,
    called: Switching,
) -> Switching {
    let Some(items) = items(code, addresses) else {
        return Switching { ever: Enable::UNKNOWN, last: Enable::UNKNOWN, restores: false };
    };
    let written = |item: &ItemKind| written(item, bit);
    let moves = |item: &ItemKind, mnemonic| {
        *item == ItemKind::Instruction(Instruction::new(mnemonic, [Operand::Direct(bit.register)]))
    };
    // To pop what has been pushed brings no new value.
    let is_pushed = items.iter().any(|item| moves(item, Mnemonic::Push));
    let new_values = items.iter().filter(|item| !(is_pushed && moves(item, Mnemonic::Pop)));
    let ever = new_values.filter_map(written).fold(Enable::AS_FOUND, Enable::or).or(called.ever);
    let mut now = Enable::AS_FOUND;
    let mut last = Enable::UNREACHED;
    let mut pushed: Option<Enable> = None;
    for item in &items {
        if moves(item, Mnemonic::Push) {
            pushed = Some(now.or(pushed.unwrap_or(now)));
        } else if moves(item, Mnemonic::Pop) {
            now = pushed.unwrap_or(Enable::UNKNOWN);
        } else if let Some(value) = written(item) {
            now = if value.as_found { now.or(Enable { as_found: false, ..value }) } else { value };
        }
        match item {
            ItemKind::Anchor(anchor) if anchor.as_u32() == OWN_LABEL => now = ever,
            ItemKind::Function { anchor, .. } if anchor.as_u32() == OWN_LABEL => now = ever,
            ItemKind::Anchor(_)
            | ItemKind::Function { .. }
            | ItemKind::Foreign { .. }
            | ItemKind::Routine { .. } => {
                now = now.or(Enable::AS_FOUND);
            }
            ItemKind::Call(callee) if callee.as_u32() == ELSEWHERE => now = now.or(called.last),
            ItemKind::Call(_) => now = ever,
            ItemKind::Jump { target, .. } | ItemKind::Branch { target, .. } => {
                match target.as_u32() {
                    ELSEWHERE => last = last.or(now).or(called.last),
                    OWN_ENTRY => last = ever,
                    _ => {}
                }
            }
            ItemKind::Instruction(Instruction {
                mnemonic: Mnemonic::Ret | Mnemonic::Reti, ..
            }) => {
                last = last.or(now);
                now = Enable::UNREACHED;
            }
            _ => {}
        }
    }
    let restores = called.restores || items.iter().any(|item| moves(item, Mnemonic::Pop));
    Switching { ever, last: last.or(now), restores }
}

/// None if it leaves the bit alone.
fn written(item: &ItemKind, bit: Pattern) -> Option<Enable> {
    use Mnemonic::{Anl, Clr, Jbc, Mov, Orl, Setb, Xrl};
    let instruction = match item {
        ItemKind::Instruction(instruction) => instruction.clone(),
        ItemKind::Branch { condition, .. } => condition.branch_to(0),
        _ => return None,
    };
    if !instruction.writes().any(|address| address == bit.register) {
        return None;
    }
    let [zero, one] =
        [0, bit.mask].map(|value| if value == bit.value { Enable::SET } else { Enable::CLEAR });
    match (instruction.mnemonic, &instruction.operands[..]) {
        (_, &[Operand::Bit(address), ..]) if 1 << (address % 8) != bit.mask => None,
        (Setb, _) => Some(one),
        (Clr | Jbc, _) => Some(zero),
        (mnemonic, &[_, Operand::Imm8(Byte::Literal(byte))]) => {
            match (mnemonic, byte & bit.mask != 0) {
                (Mov | Orl, true) => Some(one),
                (Mov | Anl, false) => Some(zero),
                (Xrl, true) => Some(Enable::UNKNOWN),
                _ => None,
            }
        }
        (Orl, _) => Some(one.or(Enable::AS_FOUND)),
        _ => Some(Enable::UNKNOWN),
    }
}

/// The bits of a special function register that the code may set, other than by restoring it.
pub fn bits_set(code: &Code, addresses: &[Option<u16>], register: u8) -> u8 {
    let Some(mut items) = items(code, addresses) else { return u8::MAX };
    let pop = ItemKind::Instruction(Instruction::new(Mnemonic::Pop, [Operand::Direct(register)]));
    items.retain(|item| *item != pop);
    let may_set = |&position: &u8| {
        let bit = Pattern::bit(register, position);
        items.iter().filter_map(|item| written(item, bit)).any(|it| it.set)
    };
    (0..8).filter(may_set).map(|position| 1 << position).sum()
}
