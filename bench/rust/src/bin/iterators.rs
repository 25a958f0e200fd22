//! Iterators: a vibration monitor that sums up each batch of samples from a 10-bit converter.

#![no_std]
#![no_main]

use core::iter;

use console::{print, print_number, put, read_number};
use lockstep_rt::entry;
use lockstep_rt::sfr::P1;

const BATCH: usize = 16;
const FULL_SCALE: u16 = 1023;
const ALARM: u16 = 800;
/// A binomial low-pass filter.
const TAPS: [u8; 5] = [1, 4, 6, 4, 1];
const TAPS_SUM: u16 = 16;

fn smoothed(samples: &[u16]) -> impl Iterator<Item = u16> {
    samples.windows(TAPS.len()).map(|window| {
        let products = window.iter().zip(&TAPS).map(|(&sample, &tap)| sample * u16::from(tap));
        products.sum::<u16>() / TAPS_SUM
    })
}

fn rising_crossings(samples: &[u16], level: u16) -> usize {
    samples.windows(2).filter(|pair| pair[0] < level && pair[1] >= level).count()
}

/// A bit for each pair of samples, set if either is past the alarm's level.
fn alarm_lamps(samples: &[u16]) -> u8 {
    samples
        .chunks_exact(2)
        .map(|pair| pair.iter().any(|&sample| sample > ALARM))
        .fold(0, |lamps, lit| lamps << 1 | u8::from(lit))
}

fn print_field(name: &str, value: u16) {
    print(name);
    print_number(value);
}

/// Prints the figures of a batch, and gives its mean.
fn summarise(samples: &[u16; BATCH]) -> u16 {
    let mean = samples.iter().sum::<u16>() / BATCH as u16;
    let swing = samples.iter().map(|sample| sample.abs_diff(mean)).sum::<u16>() / BATCH as u16;
    print_field("mean ", mean);
    print_field(" swing ", swing);
    print_field(" low ", samples.iter().copied().min().unwrap_or(0));
    if let Some((index, &peak)) = samples.iter().enumerate().max_by_key(|&(_, &sample)| sample) {
        print_field(" peak ", peak);
        print_field(" at ", index as u16);
    }
    print_field(" waves ", rising_crossings(samples, mean) as u16);
    if let Some(index) = smoothed(samples).position(|level| level > ALARM) {
        print_field(" alarm ", index as u16);
    }
    put(b'\n');
    mean
}

fn plot(samples: &[u16]) {
    for level in smoothed(samples).step_by(4) {
        iter::repeat_n(b'#', usize::from(level / 64)).for_each(put);
        put(b'\n');
    }
}

entry!(main);

fn main() -> u16 {
    let mut highest_mean = 0;
    let mut samples = [0; BATCH];
    for _ in 0..read_number() {
        samples.fill_with(|| read_number().min(FULL_SCALE));
        P1.write(!alarm_lamps(&samples));
        highest_mean = highest_mean.max(summarise(&samples));
        plot(&samples);
    }
    highest_mean
}
