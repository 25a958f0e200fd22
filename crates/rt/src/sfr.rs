//! The registers and bits of the 8052, by Intel's names.
//!
//! IE and its bit EA are left out, since a write to either could enable interrupts in a critical
//! section. Use the bit of each source, such as [`ET0`], and [`interrupt`](crate::interrupt).

use crate::{Bit, Register};

macro_rules! declare {
    ($($name:ident: $kind:ident<$address:literal>, $doc:literal;)*) => {
        $(
            #[doc = $doc]
            // SAFETY: none of these reaches memory or EA.
            pub const $name: $kind<$address> = unsafe { $kind::new() };
        )*

        #[cfg(test)]
        const ALL: &[(&str, &str, u8)] = &[$((stringify!($name), stringify!($kind), $address)),*];
    };
}

declare! {
    P0: Register<0x80>, "Port 0.";
    PCON: Register<0x87>, "Power control, and the doubling of the baud rate.";
    TCON: Register<0x88>, "Control of timers 0 and 1, and of the external interrupts.";
    TMOD: Register<0x89>, "The modes of timers 0 and 1.";
    TL0: Register<0x8a>, "The low byte of timer 0.";
    TL1: Register<0x8b>, "The low byte of timer 1.";
    TH0: Register<0x8c>, "The high byte of timer 0.";
    TH1: Register<0x8d>, "The high byte of timer 1.";
    P1: Register<0x90>, "Port 1.";
    SCON: Register<0x98>, "Control of the serial port.";
    SBUF: Register<0x99>, "The byte to send, or the one received.";
    P2: Register<0xa0>, "Port 2.";
    P3: Register<0xb0>, "Port 3.";
    IP: Register<0xb8>, "The priorities of interrupts.";
    T2CON: Register<0xc8>, "Control of timer 2.";
    RCAP2L: Register<0xca>, "The low byte that timer 2 reloads or captures.";
    RCAP2H: Register<0xcb>, "The high byte that timer 2 reloads or captures.";
    TL2: Register<0xcc>, "The low byte of timer 2.";
    TH2: Register<0xcd>, "The high byte of timer 2.";

    P0_0: Bit<0x80>, "Pin 0 of port 0.";
    P0_1: Bit<0x81>, "Pin 1 of port 0.";
    P0_2: Bit<0x82>, "Pin 2 of port 0.";
    P0_3: Bit<0x83>, "Pin 3 of port 0.";
    P0_4: Bit<0x84>, "Pin 4 of port 0.";
    P0_5: Bit<0x85>, "Pin 5 of port 0.";
    P0_6: Bit<0x86>, "Pin 6 of port 0.";
    P0_7: Bit<0x87>, "Pin 7 of port 0.";

    P1_0: Bit<0x90>, "Pin 0 of port 1.";
    P1_1: Bit<0x91>, "Pin 1 of port 1.";
    P1_2: Bit<0x92>, "Pin 2 of port 1.";
    P1_3: Bit<0x93>, "Pin 3 of port 1.";
    P1_4: Bit<0x94>, "Pin 4 of port 1.";
    P1_5: Bit<0x95>, "Pin 5 of port 1.";
    P1_6: Bit<0x96>, "Pin 6 of port 1.";
    P1_7: Bit<0x97>, "Pin 7 of port 1.";

    P2_0: Bit<0xa0>, "Pin 0 of port 2.";
    P2_1: Bit<0xa1>, "Pin 1 of port 2.";
    P2_2: Bit<0xa2>, "Pin 2 of port 2.";
    P2_3: Bit<0xa3>, "Pin 3 of port 2.";
    P2_4: Bit<0xa4>, "Pin 4 of port 2.";
    P2_5: Bit<0xa5>, "Pin 5 of port 2.";
    P2_6: Bit<0xa6>, "Pin 6 of port 2.";
    P2_7: Bit<0xa7>, "Pin 7 of port 2.";

    P3_0: Bit<0xb0>, "Pin 0 of port 3.";
    P3_1: Bit<0xb1>, "Pin 1 of port 3.";
    P3_2: Bit<0xb2>, "Pin 2 of port 3.";
    P3_3: Bit<0xb3>, "Pin 3 of port 3.";
    P3_4: Bit<0xb4>, "Pin 4 of port 3.";
    P3_5: Bit<0xb5>, "Pin 5 of port 3.";
    P3_6: Bit<0xb6>, "Pin 6 of port 3.";
    P3_7: Bit<0xb7>, "Pin 7 of port 3.";

    IT0: Bit<0x88>, "INT0 is requested by a falling edge, and not by a low level.";
    IE0: Bit<0x89>, "INT0 is requested.";
    IT1: Bit<0x8a>, "INT1 is requested by a falling edge, and not by a low level.";
    IE1: Bit<0x8b>, "INT1 is requested.";
    TR0: Bit<0x8c>, "Timer 0 runs.";
    TF0: Bit<0x8d>, "Timer 0 has overflowed.";
    TR1: Bit<0x8e>, "Timer 1 runs.";
    TF1: Bit<0x8f>, "Timer 1 has overflowed.";

    RI: Bit<0x98>, "A byte has been received.";
    TI: Bit<0x99>, "A byte has been sent.";
    RB8: Bit<0x9a>, "The ninth bit received.";
    TB8: Bit<0x9b>, "The ninth bit to send.";
    REN: Bit<0x9c>, "The receiver is on.";
    SM2: Bit<0x9d>, "Only a frame whose ninth bit or stop bit is 1 is received.";
    SM1: Bit<0x9e>, "The low bit of the serial mode.";
    SM0: Bit<0x9f>, "The high bit of the serial mode.";

    EX0: Bit<0xa8>, "Enables the interrupt of INT0.";
    ET0: Bit<0xa9>, "Enables the interrupt of timer 0.";
    EX1: Bit<0xaa>, "Enables the interrupt of INT1.";
    ET1: Bit<0xab>, "Enables the interrupt of timer 1.";
    ES: Bit<0xac>, "Enables the interrupt of the serial port.";
    ET2: Bit<0xad>, "Enables the interrupt of timer 2.";

    PX0: Bit<0xb8>, "Gives INT0 the high priority.";
    PT0: Bit<0xb9>, "Gives timer 0 the high priority.";
    PX1: Bit<0xba>, "Gives INT1 the high priority.";
    PT1: Bit<0xbb>, "Gives timer 1 the high priority.";
    PS: Bit<0xbc>, "Gives the serial port the high priority.";
    PT2: Bit<0xbd>, "Gives timer 2 the high priority.";

    CP_RL2: Bit<0xc8>, "Timer 2 captures, and does not reload.";
    C_T2: Bit<0xc9>, "Timer 2 counts edges of T2, and not cycles.";
    TR2: Bit<0xca>, "Timer 2 runs.";
    EXEN2: Bit<0xcb>, "A falling edge of T2EX captures or reloads timer 2.";
    TCLK: Bit<0xcc>, "Timer 2 gives the transmitter's baud rate.";
    RCLK: Bit<0xcd>, "Timer 2 gives the receiver's baud rate.";
    EXF2: Bit<0xce>, "T2EX has captured or reloaded timer 2.";
    TF2: Bit<0xcf>, "Timer 2 has overflowed.";
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    #[test]
    fn each_address_is_that_of_the_c_headers() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../compiler/c/library/include");
        let headers =
            ["8051.h", "8052.h"].map(|name| fs::read_to_string(folder.join(name)).unwrap());
        for &(name, kind, address) in super::ALL {
            let keyword = if kind == "Bit" { "__sbit" } else { "__sfr" };
            let declaration = format!("{keyword} __at({address:#x}) {name};");
            assert!(headers.iter().any(|text| text.contains(&declaration)), "no {declaration}");
        }
    }
}
