//! The chip's memories. In a replay, a volatile read gives what it gave on the machine, and a
//! volatile write is told to the host.

use lockstep_mcs51::Operand;
use lockstep_source::calls::CalleeSets;
use lockstep_source::host::Host;
use lockstep_source::layout::{Layout, SoftwareStack};
use lockstep_source::{FuncId, Space};
use rustc_hash::FxHashMap;

use super::evaluate::Word;
use super::{DepthLimits, Fault};
use crate::Base;

/// What the link has decided.
pub struct World<'a> {
    pub layout: &'a Layout,
    /// The addresses of the images and the tables in code memory.
    pub constants: &'a FxHashMap<Base, u16>,
    /// That of the thread that runs.
    pub stack: SoftwareStack,
    pub code: &'a [u8],
    /// Where internal and external RAM end.
    pub internal_end: u32,
    pub external_end: u32,
    /// What each byte of RAM holds at reset.
    pub ram_at_reset: Option<u8>,
    /// The bytes of RAM that start-up sets.
    pub first_values: &'a [(Space, u16, u8)],
    pub callee_sets: &'a CalleeSets<FuncId>,
    pub depth_limits: &'a DepthLimits,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub space: Space,
    pub address: u16,
    pub volatile: bool,
}

type Byte = Option<u8>;

pub struct Memory<'a> {
    code: &'a [u8],
    internal: Vec<Byte>,
    registers: [Byte; 0x100],
    external: Vec<Byte>,
    is_replay: bool,
}

impl Pointer {
    #[must_use]
    pub fn plus(self, offset: u16) -> Self {
        Self { address: self.address.wrapping_add(offset), ..self }
    }
}

impl<'a> Memory<'a> {
    /// A root other than the pre-main finds that start-up `has_run`.
    pub fn new(world: &World<'a>, is_replay: bool, has_run: bool) -> Self {
        // Hardware may be mapped where the chip has no RAM.
        let external_end = if is_replay { 1 << 16 } else { world.external_end };
        let mut memory = Self {
            code: world.code,
            internal: vec![world.ram_at_reset; world.internal_end as usize],
            registers: [None; 0x100],
            external: vec![world.ram_at_reset; external_end as usize],
            is_replay,
        };
        for &(space, address, byte) in world.first_values.iter().filter(|_| has_run) {
            // An object may have been given an address that the chip lacks.
            _ = memory.write(space, address, Some(byte));
        }
        memory
    }

    /// A word is undefined only if all its bytes are.
    pub fn load(&mut self, from: Pointer, width: u8, host: &mut dyn Host) -> Result<Word, Fault> {
        let mut word = None;
        for position in 0..width {
            if let Some(byte) = self.load_byte(from.plus(position.into()), host)? {
                word = Some(word.unwrap_or(0) | u64::from(byte) << (8 * position));
            }
        }
        Ok(word)
    }

    pub fn store(
        &mut self,
        to: Pointer,
        width: u8,
        word: Word,
        host: &mut dyn Host,
    ) -> Result<(), Fault> {
        for position in 0..width {
            let byte = word.map(|bits| (bits >> (8 * position)) as u8);
            self.store_byte(to.plus(position.into()), byte, host)?;
        }
        Ok(())
    }

    /// Copies `size` bytes, or clears them if there is nothing to copy from.
    pub fn fill(
        &mut self,
        to: Pointer,
        from: Option<Pointer>,
        size: u16,
        host: &mut dyn Host,
    ) -> Result<(), Fault> {
        for offset in 0..size {
            let byte = from.map_or(Ok(Some(0)), |from| self.load_byte(from.plus(offset), host))?;
            self.store_byte(to.plus(offset), byte, host)?;
        }
        Ok(())
    }

    fn load_byte(
        &mut self,
        Pointer { space, address, volatile }: Pointer,
        host: &mut dyn Host,
    ) -> Result<Byte, Fault> {
        match space {
            _ if volatile && self.is_replay => Ok(host.read()),
            Space::Code => self
                .code
                .get(usize::from(address))
                .copied()
                .map(Some)
                .ok_or(Fault::NoMemory(space, address)),
            Space::Bit => Ok(self.byte(space, address)?.map(|byte| byte >> (address % 8) & 1)),
            _ => self.byte(space, address).copied(),
        }
    }

    fn store_byte(&mut self, to: Pointer, byte: Byte, host: &mut dyn Host) -> Result<(), Fault> {
        if let (Space::Bit, Some(byte @ 2..)) = (to.space, byte) {
            return Err(Fault::NoBit(byte));
        }
        if to.volatile && self.is_replay {
            host.write(byte);
        }
        self.write(to.space, to.address, byte)
    }

    fn write(&mut self, space: Space, address: u16, byte: Byte) -> Result<(), Fault> {
        let held = self.byte(space, address)?;
        let bit = address % 8;
        *held = match space {
            Space::Bit => Some(held.unwrap_or(0) & !(1 << bit) | (byte.unwrap_or(0) & 1) << bit),
            _ => byte,
        };
        Ok(())
    }

    /// For a bit, the byte that holds it.
    fn byte(&mut self, space: Space, address: u16) -> Result<&mut Byte, Fault> {
        let low = address as u8;
        let byte = match space {
            Space::Code => return Err(Fault::WriteToCode(address)),
            Space::Pdata | Space::Xdata => self.external.get_mut(usize::from(address)),
            Space::Data | Space::Idata => self.internal.get_mut(usize::from(low)),
            Space::Sfr => self.registers.get_mut(usize::from(low)),
            Space::Bit => {
                let holder = Operand::Bit(low).direct_address().expect("a bit is in a byte");
                return self
                    .byte(if holder < 0x80 { Space::Data } else { Space::Sfr }, holder.into());
            }
        };
        byte.ok_or(Fault::NoMemory(space, address))
    }
}
