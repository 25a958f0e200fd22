//! What one instruction does to the registers that are followed, as statements of the source tree.
//! All else that it reads is unknown, and all else that it writes is left out.

use cranelift_entity::EntityRef;
use lockstep_diagnostics::Span;
use lockstep_mcs51::{Byte, Instruction, Mnemonic, Operand, Word, sfr};
use lockstep_source::construct::{binary, branch, cast, compare, constant, read, with_constant};
use lockstep_source::{
    BinaryOp, Block, Comparison, Expr, LocalId, Place, PlaceKind, Stmt, StmtKind,
};
use lockstep_source::{TypeId, Types};

// The locals of a routine. Up to `TEMPORARY`, its callees share them.
const A: usize = 0;
const B: usize = 1;
const DPL: usize = 2;
const DPH: usize = 3;
const CARRY: usize = 4;
const R0: usize = 5;
const FIRST_COUNTER: usize = R0 + 8;
pub const MAX_COUNTERS: usize = 8;
pub const SHARED: usize = FIRST_COUNTER + MAX_COUNTERS;
const TEMPORARY: usize = SHARED;
const STACK: usize = TEMPORARY + 1;
const MAX_PUSHED: usize = 12;
pub const LOCALS: usize = STACK + MAX_PUSHED;

const CARRY_BIT: u8 = 0xd7;
const BANK_BITS: [u8; 2] = [0xd3, 0xd4];
pub const BANKS_END: u8 = 0x20;
const PORTS: [u8; 4] = [0x80, 0x90, 0xa0, 0xb0];

/// What holds for all the assembly of a program.
pub struct Machine<'a> {
    pub types: &'a Types,
    pub byte: TypeId,
    pub word: TypeId,
    /// R0 to R7 are always at the addresses 0 to 7.
    pub has_one_bank: bool,
    /// R0 or R1 is set to an address among the register banks, so a store through it may be meant
    /// for a register.
    pub points_to_banks: bool,
    /// The direct addresses in RAM that are followed.
    pub counters: Vec<u8>,
}

pub struct Emitter<'a> {
    pub machine: &'a Machine<'a>,
    pub block: Block,
    pub span: Span,
    /// How many bytes the routine has pushed, if that is known.
    pub pushed: Option<usize>,
}

/// The local for a register in which a block of assembly takes a byte.
pub fn register_at(address: u8) -> Option<usize> {
    match address {
        0..8 => Some(R0 + usize::from(address)),
        sfr::ACC => Some(A),
        sfr::B => Some(B),
        sfr::DPL => Some(DPL),
        sfr::DPH => Some(DPH),
        _ => None,
    }
}

impl Emitter<'_> {
    fn place(&self, local: usize, volatile: bool) -> Place {
        let kind = PlaceKind::Local(LocalId::new(local));
        Place { kind, ty: self.machine.byte, volatile, span: self.span }
    }

    pub fn local(&self, local: usize) -> Expr {
        read(self.place(local, false))
    }

    pub fn number(&self, bits: u64) -> Expr {
        constant(bits, self.machine.byte, self.span)
    }

    pub fn unknown(&self) -> Expr {
        read(self.place(TEMPORARY, true))
    }

    fn unknown_bit(&self) -> Expr {
        self.with(BinaryOp::And, self.unknown(), 1)
    }

    fn combine(&self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        binary(self.machine.types, op, left, right)
    }

    fn with(&self, op: BinaryOp, left: Expr, bits: u64) -> Expr {
        with_constant(self.machine.types, op, left, bits)
    }

    fn test(&self, comparison: Comparison, left: Expr, right: Expr) -> Expr {
        compare(self.machine.types, comparison, left, right, self.machine.byte)
    }

    fn is_zero(&self, value: Expr) -> Expr {
        self.test(Comparison::Eq, value, self.number(0))
    }

    fn assign(&mut self, local: usize, value: Expr) {
        let kind = StmtKind::Assign(self.place(local, false), value);
        self.block.push(Stmt { kind, span: self.span });
    }

    fn forget(&mut self, locals: impl IntoIterator<Item = usize>) {
        for local in locals {
            self.assign(local, if local == CARRY { self.unknown_bit() } else { self.unknown() });
        }
    }

    pub fn forget_pushed(&mut self) {
        self.forget(STACK..LOCALS);
    }

    fn local_for(&self, operand: Operand) -> Option<usize> {
        let counter = |address| self.machine.counters.iter().position(|&it| it == address);
        match operand {
            Operand::A => Some(A),
            Operand::C | Operand::Bit(CARRY_BIT) => Some(CARRY),
            Operand::R(number) => register_at(number),
            Operand::Direct(..BANKS_END) if !self.machine.has_one_bank => None,
            Operand::Direct(address) => {
                register_at(address).or_else(|| Some(FIRST_COUNTER + counter(address)?))
            }
            _ => None,
        }
    }

    fn read(&self, operand: Operand) -> Expr {
        // What a pointer leads to depends on it, so a loop that steps one is no wait.
        let through = |pointer| self.combine(BinaryOp::Xor, self.unknown(), pointer);
        match operand {
            _ if let Some(local) = self.local_for(operand) => self.local(local),
            Operand::Imm8(Byte::Literal(byte)) => self.number(byte.into()),
            Operand::NotBit(bit) => self.is_zero(self.read(Operand::Bit(bit))),
            Operand::Bit(bit) => {
                let byte = self.read(Operand::Direct(operand.direct_address().unwrap_or(bit)));
                self.test(
                    Comparison::Ne,
                    self.with(BinaryOp::And, byte, 1 << (bit % 8)),
                    self.number(0),
                )
            }
            Operand::AtR(number) => through(self.read(Operand::R(number))),
            Operand::AtDptr => through(self.local(DPL)),
            Operand::AtAPlusDptr | Operand::AtAPlusPc => {
                through(self.combine(BinaryOp::Xor, self.local(A), self.local(DPL)))
            }
            _ => self.unknown(),
        }
    }

    fn write(&mut self, operand: Operand, value: Expr) {
        match operand {
            _ if let Some(local) = self.local_for(operand) => self.assign(local, value),
            Operand::AtR(pointer) => {
                self.forget(FIRST_COUNTER..SHARED);
                self.forget_pushed();
                if self.machine.points_to_banks {
                    let end = if self.machine.has_one_bank { 8 } else { BANKS_END };
                    let is_low = self.test(
                        Comparison::Lt,
                        self.read(Operand::R(pointer)),
                        self.number(end.into()),
                    );
                    let outer = std::mem::take(&mut self.block);
                    self.forget(R0..FIRST_COUNTER);
                    let then = std::mem::replace(&mut self.block, outer);
                    self.block.push(branch(is_low, then, Block::new()));
                }
            }
            Operand::Direct(address @ ..BANKS_END) if !self.machine.has_one_bank => {
                self.forget(register_at(address % 8));
            }
            Operand::Direct(sfr::PSW) => self.forget(CARRY..FIRST_COUNTER),
            Operand::Bit(bit) if BANK_BITS.contains(&bit) => self.forget(R0..FIRST_COUNTER),
            Operand::Bit(_) => {
                let byte = operand.direct_address().map(Operand::Direct);
                self.forget(byte.and_then(|byte| self.local_for(byte)));
            }
            // It may select another DPTR.
            Operand::Direct(address @ 0x80..) if !PORTS.contains(&address) => {
                self.forget([DPL, DPH])
            }
            _ => {}
        }
    }

    fn update(&mut self, operand: Operand, op: BinaryOp, other: Expr) {
        self.write(operand, self.combine(op, self.read(operand), other));
    }

    /// All that a call of compiled code, or of code outside the program, may change.
    pub fn all_shared() -> impl Iterator<Item = LocalId> {
        (0..SHARED).map(LocalId::new)
    }

    /// What it writes becomes unknown.
    pub fn skip(&mut self, instruction: &Instruction) {
        for address in instruction.writes() {
            let is_register =
                matches!(instruction.operands[..], [Operand::R(_), ..] | [_, Operand::R(_)]);
            let operand = if is_register && address < 8 { Operand::R } else { Operand::Direct };
            self.write(operand(address), self.unknown());
        }
        let indirect = instruction.operands.iter().find(|it| matches!(it, Operand::AtR(_)));
        if let Some(&stored) = indirect.filter(|_| instruction.mnemonic != Mnemonic::Movx) {
            self.write(stored, self.unknown());
        }
        self.forget(instruction.changes_flags().then_some(CARRY));
    }

    /// Gives the condition on which it is taken, if it is a branch.
    pub fn instruction(&mut self, instruction: &Instruction) -> Option<Expr> {
        use BinaryOp::{Add, And, Or, Sub, Xor};
        use Mnemonic as M;
        let is_bit = |operand| matches!(operand, Operand::C | Operand::Bit(_));
        match (instruction.mnemonic, &instruction.operands[..]) {
            (M::Mov, &[Operand::Dptr, Operand::Imm16(Word::Literal(word))]) => {
                self.assign(DPL, self.number((word & 0xff).into()));
                self.assign(DPH, self.number((word >> 8).into()));
            }
            (M::Inc, [Operand::Dptr]) => {
                self.update(Operand::Direct(sfr::DPL), Add, self.number(1));
                self.update(Operand::Direct(sfr::DPH), Add, self.is_zero(self.local(DPL)));
            }
            (M::Mov, &[to, from]) | (M::Movx | M::Movc, &[to @ Operand::A, from]) => {
                self.write(to, self.read(from));
            }
            (M::Xch, &[_, other]) => {
                self.assign(TEMPORARY, self.read(other));
                self.write(other, self.local(A));
                self.assign(A, self.local(TEMPORARY));
            }
            (M::Inc, &[it]) => self.update(it, Add, self.number(1)),
            (M::Dec, &[it]) => self.update(it, Sub, self.number(1)),
            (M::Anl, &[to, from]) => self.update(to, And, self.read(from)),
            (M::Orl, &[to, from]) => self.update(to, Or, self.read(from)),
            (M::Xrl, &[to, from]) => self.update(to, Xor, self.read(from)),
            (M::Clr, &[it]) => self.write(it, self.number(0)),
            (M::Setb, &[it]) => self.write(it, self.number(1)),
            (M::Cpl, &[it]) => self.update(it, Xor, self.number(if is_bit(it) { 1 } else { 0xff })),
            (M::Add, &[_, it]) => self.add(Add, it, self.number(0)),
            (M::Addc, &[_, it]) => self.add(Add, it, self.local(CARRY)),
            (M::Subb, &[_, it]) => self.add(Sub, it, self.local(CARRY)),
            (M::Rl | M::Rr | M::Rlc | M::Rrc, _) => self.rotate(instruction.mnemonic),
            (M::Push, &[it]) => {
                if let Some(pushed) = self.pushed.filter(|&it| it < MAX_PUSHED) {
                    self.assign(STACK + pushed, self.read(it));
                }
            }
            (M::Pop, &[it]) => {
                let top =
                    self.pushed.and_then(|it| it.checked_sub(1)).filter(|&it| it < MAX_PUSHED);
                self.write(it, top.map_or(self.unknown(), |top| self.local(STACK + top)));
            }
            _ => return self.branch(instruction),
        }
        None
    }

    fn branch(&mut self, instruction: &Instruction) -> Option<Expr> {
        use Mnemonic as M;
        Some(match (instruction.mnemonic, &instruction.operands[..]) {
            (M::Jz, _) => self.is_zero(self.local(A)),
            (M::Jnz, _) => self.local(A),
            (M::Jc, _) => self.local(CARRY),
            (M::Jnc, _) => self.is_zero(self.local(CARRY)),
            (M::Jb, &[bit, _]) => self.read(bit),
            (M::Jnb, &[bit, _]) => self.is_zero(self.read(bit)),
            (M::Jbc, &[bit, _]) => {
                self.assign(TEMPORARY, self.read(bit));
                self.write(bit, self.number(0));
                self.local(TEMPORARY)
            }
            (M::Djnz, &[counter, _]) => {
                self.update(counter, BinaryOp::Sub, self.number(1));
                self.read(counter)
            }
            (M::Cjne, &[left, right, _]) => {
                self.assign(CARRY, self.test(Comparison::Lt, self.read(left), self.read(right)));
                self.test(Comparison::Ne, self.read(left), self.read(right))
            }
            _ => {
                self.skip(instruction);
                return None;
            }
        })
    }

    /// `A = A op operand op carry`, with the carry out.
    fn add(&mut self, op: BinaryOp, operand: Operand, carry: Expr) {
        let Machine { types, byte, word, .. } = *self.machine;
        let terms = [self.local(A), self.read(operand), carry].map(|it| cast(types, it, word));
        let sum =
            terms.into_iter().reduce(|sum, it| self.combine(op, sum, it)).expect("it has three");
        let limit = constant(0xff, word, self.span);
        self.assign(TEMPORARY, self.test(Comparison::Gt, sum.clone(), limit));
        self.assign(A, cast(types, sum, byte));
        self.assign(CARRY, self.local(TEMPORARY));
    }

    fn rotate(&mut self, mnemonic: Mnemonic) {
        use BinaryOp::{And, Or, Shl, Shr};
        let is_left = matches!(mnemonic, Mnemonic::Rl | Mnemonic::Rlc);
        let has_carry = matches!(mnemonic, Mnemonic::Rlc | Mnemonic::Rrc);
        let (leaving, shift) = if is_left { ((Shr, 7), Shl) } else { ((And, 1), Shr) };
        self.assign(TEMPORARY, self.with(leaving.0, self.local(A), leaving.1));
        let entering = self.local(if has_carry { CARRY } else { TEMPORARY });
        let entering = self.with(Shl, entering, if is_left { 0 } else { 7 });
        self.assign(A, self.combine(Or, self.with(shift, self.local(A), 1), entering));
        if has_carry {
            self.assign(CARRY, self.local(TEMPORARY));
        }
    }
}
