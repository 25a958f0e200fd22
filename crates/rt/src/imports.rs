//! The functions that lockstep gives to a module. `docs/wasm.md` defines them.

/// Declares each import, and a function of the same name that calls it on WebAssembly.
macro_rules! imports {
    ($(fn $name:ident($($operand:ident),*) $(-> $result:ty)?;)*) => {
        #[cfg(target_family = "wasm")]
        mod env {
            #[link(wasm_import_module = "env")]
            unsafe extern "C" {
                $(pub safe fn $name($($operand: u32),*) $(-> $result)?;)*
            }
        }

        $(
            /// Calls the import of this name.
            #[cfg(target_family = "wasm")]
            #[inline(always)]
            pub fn $name($($operand: u32),*) $(-> $result)? {
                let _after_the_call = MergeBarrier;
                env::$name($($operand),*)
            }

            /// Stands in for the import of this name.
            #[cfg(not(target_family = "wasm"))]
            #[allow(dead_code, reason = "critical sections are left out on other targets")]
            pub fn $name($($operand: u32),*) $(-> $result)? {
                on_host(stringify!($name), &[$($operand),*])
            }
        )*
    };
}

imports! {
    fn sfr_read(address) -> u32;
    fn sfr_write(address, byte);
    fn sfr_and(address, mask);
    fn sfr_or(address, mask);
    fn sfr_xor(address, mask);
    fn bit_read(address) -> u32;
    fn bit_write(address, value);
    fn xdata_read(address) -> u32;
    fn xdata_write(address, byte);
    fn disable_interrupts() -> u32;
    fn delay(count, unit);
    fn wait_us(count);
    fn wait_ms(count);
    fn budget(count, unit);
    fn period(count, unit);
    fn deadline(count, unit);
    fn loop_enter(tag);
    fn loop_round(tag, max);
}

/// Keeps the constant operands of a call constant.
///
/// LLVM turns `if c { delay(1) } else { delay(2) }` into `delay(if c { 1 } else { 2 })`, unless
/// the arms end in something that it may not merge. Dropping this is such a thing, and has no code.
#[cfg(target_family = "wasm")]
struct MergeBarrier;

#[cfg(target_family = "wasm")]
impl Drop for MergeBarrier {
    #[inline(always)]
    fn drop(&mut self) {
        core::hint::black_box(());
    }
}

// These need no constants, so LLVM is free to merge their calls.
#[cfg(target_family = "wasm")]
#[link(wasm_import_module = "env")]
unsafe extern "C" {
    pub safe fn putchar(byte: u32);
    pub safe fn getchar() -> i32;
    pub safe fn exit(result: u32) -> !;
    #[cfg(feature = "panic-handler")]
    pub safe fn panic() -> !;
}

#[cfg(not(target_family = "wasm"))]
pub use self::host::{exit, getchar, putchar};

#[cfg(not(target_family = "wasm"))]
mod host {
    use super::on_host;

    pub fn putchar(byte: u32) {
        on_host("putchar", &[byte])
    }

    pub fn getchar() -> i32 {
        on_host("getchar", &[])
    }

    pub fn exit(result: u32) -> ! {
        on_host::<()>("exit", &[result]);
        panic!("the program has ended with {result}")
    }
}

#[cfg(test)]
use crate::recorder::record as on_host;

#[cfg(not(any(target_family = "wasm", test)))]
fn on_host<T>(name: &str, _operands: &[u32]) -> T {
    panic!("`{name}` needs the 8051: build for wasm32-unknown-unknown, and run with lockstep")
}
