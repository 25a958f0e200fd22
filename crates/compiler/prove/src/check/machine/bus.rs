//! Where one instruction's accesses go: to the compiler's own bytes, or to the program's.

use lockstep_logic::{Bits, Byte, Wire, as_number, byte, bytes_of};

use super::value::Value;
use crate::check::effects::{Access, Space};
use crate::check::place::{Home, Place};
use crate::check::world::{BRIEF, Outcome, Role, World};
use crate::contract::Contract;
use crate::program::Program;
use lockstep_joint::syntax::UnitId;

const ROLE: Role = Role::Lower;

/// A function of the model that the bus replaces.
#[derive(Clone, Copy)]
pub enum Hook {
    CodeByte,
    Load(Space),
    Store(Space),
    IsPointerRegister,
    Takes,
    EndInterrupt,
    Stop,
    /// It only serves the simulator's bench.
    Nothing,
}

impl Hook {
    pub const ALL: [(&str, Self); 11] = [
        ("CodeByte", Self::CodeByte),
        ("ExternalByte", Self::Load(Space::External)),
        ("SetExternalByte", Self::Store(Space::External)),
        ("PeripheralRead", Self::Load(Space::Register)),
        ("PeripheralWrite", Self::Store(Space::Register)),
        ("IsPointerRegister", Self::IsPointerRegister),
        ("Takes", Self::Takes),
        ("EndInterrupt", Self::EndInterrupt),
        ("StopRun", Self::Stop),
        ("NoteSP", Self::Nothing),
        ("NoteTestOfRI", Self::Nothing),
    ];
}

/// How to take an instruction's accesses. If this is wrong, they do not match those of RTL.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub address: u32,
    /// The opcode reads a constant from code memory.
    pub reads_code: bool,
    pub is_read_volatile: bool,
    pub is_write_volatile: bool,
    /// It stands for a read of the volatile byte that it has just written.
    pub rereads: bool,
    /// The bit that it writes, if it writes only one.
    pub bit: Option<u8>,
    /// It reads that bit's byte only to write it back.
    pub ignores_old_bit: bool,
    /// It is assembly, which does to the program's memory whatever it means to.
    pub is_assembly: bool,
}

pub struct Bus<'a> {
    pub world: &'a mut World,
    pub program: &'a Program<'a>,
    pub unit: UnitId,
    /// SP when the stack of this call is empty.
    pub stack_base: Byte,
    /// How many bytes the stack held before this instruction.
    pub depth: u8,
    pub manner: Manner,
    pub notes: Notes,
}

/// What the instruction has done.
#[derive(Default)]
pub struct Notes {
    /// Each part of its time.
    pub cycles: smallvec::SmallVec<[Bits; 2]>,
    pub ends_interrupt: bool,
    pub selects_pointer: bool,
    fetched: u8,
    /// The model may read a byte twice, where the chip reads it once.
    read: Option<(Access, Byte)>,
}

impl Bus<'_> {
    fn contract(&self) -> &Contract {
        &self.program.contracts[self.unit]
    }

    /// How far the address lies above the base of the stack, if that is plain.
    pub fn depth_of(&self, address: &[Wire]) -> Option<u8> {
        let (base, offset) = self.world.solver.circuit.split(address);
        (base[..] == self.stack_base).then_some(offset as u8)
    }

    pub fn load_internal(&mut self, address: &[Wire]) -> Outcome<Byte> {
        self.load(Space::Internal, address)
    }

    pub fn store_internal(&mut self, address: &[Wire], value: Byte) -> Outcome<()> {
        self.store(Space::Internal, address, value)
    }

    pub fn call(&mut self, hook: Hook, inputs: &[Bits]) -> Outcome<Value> {
        match hook {
            Hook::CodeByte => return self.code_byte(&inputs[0]).map(|byte| Value::vector(&byte)),
            Hook::Load(space) => return self.load(space, &inputs[0]).map(|it| Value::vector(&it)),
            Hook::Store(space) => self.store(space, &inputs[0], bytes_of(&inputs[1])[0])?,
            Hook::IsPointerRegister => {
                let registers = &self.program.pointer_registers;
                let is_one =
                    as_number(&inputs[0]).is_some_and(|it| registers.contains(&(it as u8)));
                self.notes.selects_pointer |= is_one;
                return Ok(Value::truth(Wire::of(is_one)));
            }
            Hook::Takes => self.notes.cycles.push(inputs[0].clone()),
            Hook::EndInterrupt => self.notes.ends_interrupt = true,
            Hook::Stop => return Err(self.world.fail("the processor stops")),
            Hook::Nothing => {}
        }
        Ok(Value::truth(Wire::FALSE))
    }

    fn code_byte(&mut self, address: &[Wire]) -> Outcome<Byte> {
        self.notes.fetched += 1;
        match as_number(address) {
            Some(address) if !self.manner.reads_code || self.notes.fetched == 1 => {
                Ok(byte(self.program.code_byte(self.manner.address & !0xffff | address as u32)))
            }
            _ => self.load(Space::Code, address),
        }
    }

    fn home(&mut self, access: Access) -> Option<Home> {
        if access.address.as_number().is_some() {
            return self.contract().home_at(access);
        }
        let address = &access.address.bits;
        if let Some(depth) =
            self.depth_of(&address[..8]).filter(|_| access.space == Space::Internal)
        {
            return Some(Home::Stack(depth));
        }
        let frames = &self.contract().frames;
        if self.program.rtl.units[self.unit].header.frame_size == 0 || access.space != frames.space
        {
            return None;
        }
        (0..2).map(Home::Frame).zip(0..).find_map(|(home, offset)| {
            let wanted = self.program.frame_address(self.unit, self.world, offset);
            let differs = !self.world.circuit().equal(&wanted, address);
            let answer = self.world.solver.find(differs, BRIEF);
            (answer == lockstep_logic::Answer::Impossible).then_some(home)
        })
    }

    fn load(&mut self, space: Space, address: &[Wire]) -> Outcome<Byte> {
        let Manner { is_read_volatile, is_write_volatile, ignores_old_bit, .. } = self.manner;
        let access = Access::new(self.world.circuit(), space, address, is_read_volatile);
        if let Some(home) = self.home(access) {
            return Ok(self.world.get(Place::Machine(home)));
        }
        if let Some((_, value)) = self.notes.read.filter(|&(earlier, _)| earlier == access) {
            return Ok(value);
        }
        let is_unseen = ignores_old_bit && (access.volatile || is_write_volatile);
        let value = match is_unseen || self.manner.is_assembly {
            true => self.world.circuit().unknown(),
            false => self.world.load(ROLE, access),
        };
        self.notes.read = Some((access, value));
        Ok(value)
    }

    fn store(&mut self, space: Space, address: &[Wire], value: Byte) -> Outcome<()> {
        let access =
            Access::new(self.world.circuit(), space, address, self.manner.is_write_volatile);
        if let Some(home) = self.home(access) {
            let may_write = match home {
                Home::Stack(depth) => (1..=self.depth.saturating_add(2)).contains(&depth),
                Home::Frame(_) => true,
                _ => self.contract().written.contains(&home),
            };
            if !may_write {
                return Err(self
                    .world
                    .fail(format!("it overwrites {home}, which a caller may need")));
            }
            self.world.set(Place::Machine(home), value);
            return Ok(());
        }
        if self.manner.is_assembly {
            return Ok(());
        }
        let read =
            self.notes.read.filter(|(it, _)| (it.space, it.address) == (space, access.address));
        let mut mask = 0xff;
        if let Some((bit, (_, mut old))) = self.manner.bit.zip(read) {
            old[usize::from(bit)] = value[usize::from(bit)];
            self.world.expect(&old, &value, || format!("the rest of {access}"));
            mask = 1 << bit;
        }
        self.world.store(ROLE, access, value, mask)?;
        if access.volatile
            && read.is_some_and(|(it, _)| it.volatile)
            && !self.manner.ignores_old_bit
        {
            self.world.join(ROLE);
        }
        // No interrupt comes between, so in RAM that read would give what was written.
        if self.manner.rereads && access.volatile && space == Space::Internal {
            let again = self.world.load(ROLE, access);
            let is_same = self.world.circuit().equal(&again, &value);
            self.world.solver.assume(is_same);
        }
        Ok(())
    }
}
