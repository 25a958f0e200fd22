//! `write!` with integers: an energy meter that prints a table of its readings.

#![no_std]
#![no_main]

use core::fmt::{self, Write};

use console::{read, read_number};
use lockstep_rt::{Serial, entry};

const CHANNELS: usize = 3;

struct Reading {
    channel: u8,
    watts: u16,
    seconds: u16,
    celsius: i16,
    status: u16,
}

impl Reading {
    /// Reads the fields after a channel's digit.
    fn read(channel: u8) -> Self {
        read();
        Self {
            channel,
            watts: read_number(),
            seconds: read_number(),
            // The sensor counts from -40 degrees.
            celsius: read_number().wrapping_sub(40) as i16,
            status: read_number(),
        }
    }

    fn joules(&self) -> u32 {
        u32::from(self.watts) * u32::from(self.seconds)
    }
}

#[derive(Clone, Copy, Default)]
struct Total {
    readings: u8,
    peak_watts: u16,
    joules: u32,
}

impl Total {
    fn add(&mut self, reading: &Reading) {
        self.readings = self.readings.wrapping_add(1);
        self.peak_watts = self.peak_watts.max(reading.watts);
        self.joules = self.joules.wrapping_add(reading.joules());
    }
}

fn write_row(out: &mut impl Write, reading: &Reading) -> fmt::Result {
    let Reading { channel, watts, seconds, celsius, status } = reading;
    writeln!(out, "{channel} {watts:>5} W {seconds:>5} s [{status:04x}] {celsius} C")
}

fn write_total(out: &mut impl Write, channel: u8, total: &Total) -> fmt::Result {
    write!(out, "channel {}: {} readings", channel, total.readings)?;
    writeln!(out, ", peak {} W, {} J", total.peak_watts, total.joules)
}

entry!(main);

fn main() -> Result<u16, fmt::Error> {
    let mut totals = [Total::default(); CHANNELS];
    let mut faults = 0;
    loop {
        let channel = read().wrapping_sub(b'0');
        let Some(total) = totals.get_mut(usize::from(channel)) else { break };
        let reading = Reading::read(channel);
        total.add(&reading);
        faults |= reading.status;
        write_row(&mut Serial, &reading)?;
    }
    for (channel, total) in (0..).zip(&totals) {
        write_total(&mut Serial, channel, total)?;
    }
    Ok(faults)
}
