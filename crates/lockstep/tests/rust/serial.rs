//! The entry and the serial port of each program here, on the chip and on the host.

#![allow(dead_code)]

#[cfg(target_arch = "wasm32")]
#[link(wasm_import_module = "env")]
unsafe extern "C" {
    safe fn putchar(byte: i32) -> i32;
    safe fn getchar() -> i32;
}

#[cfg(not(target_arch = "wasm32"))]
unsafe extern "C" {
    safe fn putchar(byte: i32) -> i32;
    safe fn getchar() -> i32;
}

#[cfg(target_arch = "wasm32")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}

#[unsafe(export_name = "main")]
extern "C" fn entry(_: i32, _: i32) -> i32 {
    crate::run();
    0
}

pub struct Serial;

impl core::fmt::Write for Serial {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        text.bytes().for_each(put);
        Ok(())
    }
}

pub fn get() -> u8 {
    getchar() as u8
}

pub fn put(byte: u8) {
    putchar(byte.into());
}
