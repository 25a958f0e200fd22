//! Makes a new plan by changing one that is kept.

use fastrand::Rng;

use super::corpus::Corpus;
use super::trial::{Bench, Plan};
use crate::inputs::{Inputs, Request, Trust};

/// Values at which arithmetic and comparisons turn.
const EDGES: [u8; 6] = [0, 1, 0x7f, 0x80, 0xfe, 0xff];
const MAX_REQUESTS: usize = 512;
/// A handler needs about so many cycles, and the code that it interrupts some more.
const LEAST_PERIOD: u64 = 64;

pub fn plan(corpus: &Corpus, bench: &Bench, inputs: &Inputs, trust: Trust, rng: &mut Rng) -> Plan {
    let parent = corpus.choose(rng).filter(|_| rng.u8(..5) != 0).cloned();
    let (mut plan, cycles) = parent.unwrap_or_else(|| {
        let plan =
            Plan { is_natural: false, patience: bench.usual_patience(), ..bench.first_plan() };
        (plan, bench.usual_patience() + bench.all_lulls())
    });
    // A longer run has taught the bench all that it needs.
    plan.patience = bench.usual_patience();
    if rng.u8(..8) == 0 {
        plan.scenario.serial_gap = Some(60 << rng.u8(..4));
    }
    let vectors = vectors(inputs, trust);
    let requests = &mut plan.scenario.interrupts;
    if requests.is_empty() {
        for &number in &vectors {
            if rng.bool() {
                raise(requests, number, cycles, rng);
            }
        }
    }
    for _ in 0..1 << rng.u8(..3) {
        match (rng.choice(plan.scenario.reads.values_mut()), rng.choice(&vectors)) {
            (_, Some(&number)) if rng.u8(..5) == 0 => {
                raise(&mut plan.scenario.interrupts, number, cycles, rng)
            }
            (Some(values), _) if !values.is_empty() => change(values, rng),
            _ => {}
        }
    }
    plan
}

fn vectors(inputs: &Inputs, trust: Trust) -> Vec<u8> {
    inputs.interrupts.iter().filter(|(_, it)| **it <= trust).map(|(&number, _)| number).collect()
}

/// Raises interrupts for as long as the plan may now run.
pub fn keep_raising(plan: &mut Plan, inputs: &Inputs, trust: Trust, rng: &mut Rng) {
    let requests = &mut plan.scenario.interrupts;
    let last = requests.last().map_or(0, |request| request.cycle);
    for number in vectors(inputs, trust) {
        let moments = (0..MAX_REQUESTS).map(|_| last + rng.u64(..plan.patience));
        requests.extend(moments.map(|cycle| Request { cycle, number }));
    }
    requests.sort_by_key(|request| request.cycle);
}

/// Replaces the requests of an interrupt in a run of so many cycles.
fn raise(requests: &mut Vec<Request>, number: u8, cycles: u64, rng: &mut Rng) {
    requests.retain(|request| request.number != number);
    let period = (cycles >> rng.u8(..10)).max(LEAST_PERIOD);
    let first = rng.u64(..period);
    let next = |cycle: &u64| Some(cycle + rng.u64(period / 2..period * 3 / 2));
    let moments = std::iter::successors(Some(first), next);
    let moments = moments.take(MAX_REQUESTS).take_while(|&cycle| cycle < 2 * cycles);
    requests.extend(moments.map(|cycle| Request { cycle, number }));
    requests.sort_by_key(|request| request.cycle);
}

fn change(values: &mut Vec<u8>, rng: &mut Rng) {
    let reach = if rng.bool() { values.len() } else { values.len().min(4) };
    let at = values.len() - 1 - rng.usize(..reach);
    let longest = (values.len() >> rng.u8(..4)).max(1);
    let end = (at + rng.usize(1..=longest)).min(values.len());
    let edge = EDGES[rng.usize(..EDGES.len())];
    match rng.u8(..11) {
        0 | 1 => values[at] ^= 1 << if values[at] <= 1 && rng.bool() { 0 } else { rng.u8(..8) },
        2 | 3 => values[at] = rng.u8(..),
        4 => values[at] = edge,
        5 => values[at..end].fill(if rng.bool() { rng.u8(..) } else { edge }),
        6 => _ = values.splice(at..at, values[at..end].to_vec()),
        7 => _ = values.drain(at..end),
        8 | 9 => _ = values.splice(at..at, vec![rng.alphanumeric() as u8; 1 << rng.u8(..6)]),
        // The rest is drawn anew.
        _ => values.truncate(at),
    }
}
