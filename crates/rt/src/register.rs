//! Registers and bits. An address is part of the type, so that it reaches lockstep as a constant
//! even from inside a driver's struct, and each access is one instruction.

use crate::imports;

/// The special function register at `ADDRESS`. [`sfr`](crate::sfr) has those of the 8052.
///
/// A chip's own is declared as a constant:
///
/// ```
/// # use lockstep_rt::Register;
/// // SAFETY: the AT89S52's watchdog can only reset the chip.
/// const WDTRST: Register<0xa6> = unsafe { Register::new() };
/// ```
///
/// The address is from 0x80 to 0xff, and not that of SP, DPL, DPH, PSW, ACC or B, which compiled
/// code uses itself:
///
/// ```compile_fail,E0080
/// # use lockstep_rt::Register;
/// const ACC: Register<0xe0> = unsafe { Register::new() };
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Register<const ADDRESS: u8>(());

impl<const ADDRESS: u8> Register<ADDRESS> {
    /// Declares the register.
    ///
    /// # Safety
    ///
    /// No access through it may break memory safety, as by starting DMA into a variable, selecting
    /// another data pointer, or setting EA in a critical section.
    pub const unsafe fn new() -> Self {
        const { assert!(is_accessible(ADDRESS), "a program cannot use a register at this address") };
        Self(())
    }

    /// Reads the register. Of a port, this reads the pins.
    #[inline(always)]
    pub fn read(self) -> u8 {
        imports::sfr_read(ADDRESS as u32) as u8
    }

    /// Writes the register.
    #[inline(always)]
    pub fn write(self, value: u8) {
        imports::sfr_write(ADDRESS as u32, value as u32);
    }

    /// Sets the bits of `mask`, with one `ORL`. Of a port, this reads the latch and not the pins.
    #[inline(always)]
    pub fn set_bits(self, mask: u8) {
        imports::sfr_or(ADDRESS as u32, mask as u32);
    }

    /// Clears the bits of `mask`, with one `ANL`. Of a port, this reads the latch and not the pins.
    #[inline(always)]
    pub fn clear_bits(self, mask: u8) {
        imports::sfr_and(ADDRESS as u32, !mask as u32);
    }

    /// Inverts the bits of `mask`, with one `XRL`. Of a port, this reads the latch and not the pins.
    #[inline(always)]
    pub fn toggle_bits(self, mask: u8) {
        imports::sfr_xor(ADDRESS as u32, mask as u32);
    }
}

/// The bit at `ADDRESS`, which is that of a register at a multiple of 8, plus the bit's number.
///
/// A bit of a port is a pin, with the `InputPin` and `OutputPin` of [`embedded_hal`]. The pin of a
/// classic port works as an input only while it is set high, as it is after reset.
///
/// ```
/// # use lockstep_rt::Bit;
/// // SAFETY: this is a pin of the STC89C52's port 4.
/// const P4_2: Bit<0xea> = unsafe { Bit::new() };
/// ```
///
/// It must be a bit of what can be a [`Register`]:
///
/// ```compile_fail,E0080
/// # use lockstep_rt::Bit;
/// const CARRY: Bit<0xd7> = unsafe { Bit::new() };
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bit<const ADDRESS: u8>(());

impl<const ADDRESS: u8> Bit<ADDRESS> {
    const REGISTER: u8 = ADDRESS & 0xf8;
    const MASK: u8 = 1 << (ADDRESS & 7);

    /// Declares the bit.
    ///
    /// # Safety
    ///
    /// As for [`Register::new`].
    pub const unsafe fn new() -> Self {
        const { assert!(is_accessible(Self::REGISTER), "a program cannot use a bit at this address") };
        Self(())
    }

    /// Reads the bit. Of a port, this reads the pin.
    #[inline(always)]
    pub fn read(self) -> bool {
        imports::bit_read(ADDRESS as u32) != 0
    }

    /// Writes the bit.
    #[inline(always)]
    pub fn write(self, value: bool) {
        imports::bit_write(ADDRESS as u32, value as u32);
    }

    /// Writes 1.
    #[inline(always)]
    pub fn set(self) {
        self.write(true);
    }

    /// Writes 0.
    #[inline(always)]
    pub fn clear(self) {
        self.write(false);
    }

    /// Inverts the bit, in one instruction. Of a port, this reads the latch and not the pin.
    #[inline(always)]
    pub fn toggle(self) {
        imports::sfr_xor(Self::REGISTER as u32, Self::MASK as u32);
    }
}

/// A register of a device at `ADDRESS` in external RAM. Each access is one volatile `MOVX`.
///
/// ```
/// # use lockstep_rt::XdataRegister;
/// // SAFETY: the board has a latch at this address, and no RAM.
/// const RELAYS: XdataRegister<0x8000> = unsafe { XdataRegister::new() };
/// ```
#[derive(Clone, Copy, Debug)]
pub struct XdataRegister<const ADDRESS: u16>(());

impl<const ADDRESS: u16> XdataRegister<ADDRESS> {
    /// Declares the register.
    ///
    /// # Safety
    ///
    /// As for [`Register::new`]. The address must also lie outside the external RAM that lockstep
    /// is told of, since variables may be there.
    pub const unsafe fn new() -> Self {
        Self(())
    }

    /// Reads the register.
    #[inline(always)]
    pub fn read(self) -> u8 {
        imports::xdata_read(ADDRESS as u32) as u8
    }

    /// Writes the register.
    #[inline(always)]
    pub fn write(self, value: u8) {
        imports::xdata_write(ADDRESS as u32, value as u32);
    }

    /// Reads the register, and writes what `change` makes of it. A handler can come between the two.
    #[inline(always)]
    pub fn modify(self, change: impl FnOnce(u8) -> u8) {
        self.write(change(self.read()));
    }
}

const fn is_accessible(address: u8) -> bool {
    const SP: u8 = 0x81;
    const DPL: u8 = 0x82;
    const DPH: u8 = 0x83;
    const PSW: u8 = 0xd0;
    const ACC: u8 = 0xe0;
    const B: u8 = 0xf0;
    address >= 0x80 && !matches!(address, SP | DPL | DPH | PSW | ACC | B)
}

#[cfg(test)]
mod tests {
    use super::{XdataRegister, is_accessible};
    use crate::recorder::check;
    use crate::sfr::{P1, P3_5, SBUF, TR0};

    #[test]
    fn a_register_is_read_and_written_at_its_address() {
        let echo = || SBUF.write(SBUF.read());
        check(&[0xa5], echo, &[("sfr_read", &[0x99]), ("sfr_write", &[0x99, 0xa5])]);
    }

    #[test]
    fn an_update_is_one_call_and_does_not_read_the_pins() {
        check(&[], || P1.set_bits(0x03), &[("sfr_or", &[0x90, 0x03])]);
        check(&[], || P1.clear_bits(0x03), &[("sfr_and", &[0x90, 0xfc])]);
        check(&[], || P1.toggle_bits(0x03), &[("sfr_xor", &[0x90, 0x03])]);
        check(&[], || P3_5.toggle(), &[("sfr_xor", &[0xb0, 0x20])]);
    }

    #[test]
    fn a_bit_is_read_and_written_at_its_address() {
        check(&[1], || assert!(TR0.read()), &[("bit_read", &[0x8c])]);
        check(&[0], || assert!(!TR0.read()), &[("bit_read", &[0x8c])]);
        check(&[], || TR0.set(), &[("bit_write", &[0x8c, 1])]);
        check(&[], || TR0.clear(), &[("bit_write", &[0x8c, 0])]);
    }

    #[test]
    fn an_external_register_is_modified_with_one_read_and_one_write() {
        // SAFETY: only the recorder sees the accesses.
        let register = unsafe { XdataRegister::<0xe600>::new() };
        let modify = || register.modify(|value| value | 0x10);
        check(&[0x02], modify, &[("xdata_read", &[0xe600]), ("xdata_write", &[0xe600, 0x12])]);
    }

    #[test]
    fn ram_and_the_registers_of_the_core_are_refused() {
        let refused: Vec<u8> = (0x7f..=0xff).filter(|&address| !is_accessible(address)).collect();
        assert_eq!(refused, [0x7f, 0x81, 0x82, 0x83, 0xd0, 0xe0, 0xf0]);
    }
}
