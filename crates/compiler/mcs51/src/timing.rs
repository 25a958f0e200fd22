//! How long an instruction takes on one kind of core, from its opcode, its address and its outcome.

use crate::{Byte, Form, Image, Instruction, Mnemonic, Operand, RESERVED};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    /// By opcode, the least. It is 0 for an opcode that the core lacks.
    pub cycles: [u8; 256],
    /// By opcode: what a conditional branch takes on top of that when it is taken.
    pub taken_extra: [u8; 256],
    /// The call that the hardware makes to an interrupt's vector.
    pub interrupt: u8,
    /// It takes a cycle more to go on at an odd address after a jump, a call, a return or `MOVC`.
    pub is_odd_target_slow: bool,
    /// By opcode: whether it takes a cycle more to jump from an odd address.
    pub is_odd_source_slow: [bool; 256],
    pub variations: Vec<Variation>,
    pub stretch: Option<Stretch>,
}

/// Cycles that some instructions may or may not take, for a reason that no compiler can fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variation {
    /// By opcode, the most.
    pub extra: [u8; 256],
    pub cause: String,
}

/// The low bits of a register, whose value each `MOVX` adds to its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub register: u8,
    pub mask: u8,
    /// [`Timing::cycles`] includes it.
    pub at_reset: u8,
}

impl Default for Timing {
    fn default() -> Self {
        Self::classic()
    }
}

impl Timing {
    /// The 12-clock core, in machine cycles.
    pub fn classic() -> Self {
        let cycles = |opcode| Form::of_opcode(opcode as u8).map_or(0, |form| form.cycles);
        Self {
            cycles: std::array::from_fn(cycles),
            taken_extra: [0; 256],
            interrupt: 2,
            is_odd_target_slow: false,
            is_odd_source_slow: [false; 256],
            variations: Vec::new(),
            stretch: None,
        }
    }

    pub fn has_reserved_opcode(&self) -> bool {
        self.cycles[usize::from(RESERVED.opcode)] > 0
    }

    /// The least time of an instruction that does not jump, wherever it stands.
    pub fn of(&self, instruction: &Instruction) -> u32 {
        instruction.form().map_or(0, |form| self.cycles[usize::from(form.opcode)].into())
    }

    /// The least time at `address`, without what [`Self::jump`] and [`Self::arrival`] add.
    pub fn at(&self, opcode: u8, address: u32) -> u32 {
        let reads_code = Form::of_opcode(opcode).is_some_and(|it| it.mnemonic == Mnemonic::Movc);
        let resuming = if reads_code { self.arrival(address + 1) } else { 0 };
        u32::from(self.cycles[usize::from(opcode)]) + resuming
    }

    /// What an instruction at `address` adds when it jumps, without the arrival.
    pub fn jump(&self, opcode: u8, address: u32) -> u32 {
        let is_slow = self.is_odd_source_slow[usize::from(opcode)] && address % 2 == 1;
        u32::from(self.taken_extra[usize::from(opcode)]) + u32::from(is_slow)
    }

    /// What it adds to come to `address` from anywhere but the instruction before.
    pub fn arrival(&self, address: u32) -> u32 {
        u32::from(self.is_odd_target_slow && address % 2 == 1)
    }

    /// The most that an instruction at `address` takes if it jumps, wherever to.
    pub fn most(&self, opcode: u8, address: u32) -> u32 {
        self.at(opcode, address)
            + self.spread(opcode)
            + self.jump(opcode, address)
            + self.arrival(1)
    }

    /// The most that an instruction may take beyond its least.
    pub fn spread(&self, opcode: u8) -> u32 {
        self.variations.iter().map(|it| u32::from(it.extra[usize::from(opcode)])).sum()
    }

    /// With the stretches that the image may choose, and only the variations that it meets.
    pub fn for_image(&self, image: &Image) -> Self {
        let mut timing = self.clone();
        if let Some(stretch) = timing.stretch.take() {
            timing.follow_stretch(stretch, image);
        }
        let opcodes = || image.instructions.iter().map(|it| image.bytes[it.address as usize]);
        timing.variations.retain(|it| opcodes().any(|opcode| it.extra[usize::from(opcode)] > 0));
        timing
    }

    fn follow_stretch(&mut self, Stretch { register, mask, at_reset }: Stretch, image: &Image) {
        // The bits that are set at all times, and at some.
        let (mut always, mut ever) =
            if image.outside.is_empty() { (at_reset, at_reset) } else { (0, mask) };
        let decoded = image.instructions.iter().filter_map(|it| Some(image.decode(it.address)?.0));
        for instruction in decoded.filter(|it| it.writes().any(|written| written == register)) {
            let (kept, set) = match (instruction.mnemonic, &instruction.operands[..]) {
                (Mnemonic::Mov, &[_, Operand::Imm8(Byte::Literal(bits))]) => (bits, bits),
                (Mnemonic::Orl, &[_, Operand::Imm8(Byte::Literal(bits))]) => (mask, bits),
                (Mnemonic::Anl, &[_, Operand::Imm8(Byte::Literal(bits))]) => (bits, 0),
                _ => (0, mask),
            };
            (always, ever) = (always & kept, ever | set & mask);
        }
        let mut extra = [0; 256];
        for opcode in 0..=u8::MAX {
            if Form::of_opcode(opcode).is_some_and(|form| form.mnemonic == Mnemonic::Movx) {
                self.cycles[usize::from(opcode)] -= at_reset - always;
                extra[usize::from(opcode)] = ever - always;
            }
        }
        let cause =
            format!("the program may change the stretch of `MOVX`, in register {register:#04x}");
        self.variations.push(Variation { extra, cause });
    }
}
