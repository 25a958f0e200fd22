//! `--check` on a program that touches hardware, and what that cannot compare.

use cranelift_entity::EntitySet;
use lockstep_diagnostics::Diagnostic;
use lockstep_source::Space;

use super::not_ended;
use crate::machine::END_OF_INPUT;

use crate::run::run_on_hardware;
use crate::{Build, DEFAULT_MAX_CYCLES, Ending, Event, Outcome, RunOptions, Stage};

/// Unless the user has set a limit, a run stops once it has done nothing new for so many cycles,
/// and for as many as it has taken until then.
const PATIENCE: u64 = 2_000_000;

pub fn check(
    build: &Build,
    max_cycles: u64,
    input: &[u8],
) -> Result<(Vec<Diagnostic>, Outcome), Diagnostic> {
    let requests = build.replay.iter().flat_map(|it| &it.interrupts).map(|it| it.cycle);
    let last_drive = requests.fold(build.pins.last_cycle(), u64::max);
    let after = |cycles: u64| {
        cycles.max(last_drive).saturating_mul(2).saturating_add(PATIENCE).min(max_cycles)
    };
    let is_patient = max_cycles != DEFAULT_MAX_CYCLES;
    let (mut seen, mut deadline) = (EntitySet::new(), after(0));
    let observer = &mut |event, cycles| {
        match event {
            Event::Label(label) if seen.insert(label) => deadline = after(cycles),
            Event::Receive(Some(_)) => deadline = after(cycles),
            _ => {}
        }
        is_patient || cycles <= deadline
    };
    let input = &mut input.iter().copied();
    let options = RunOptions { stage: Stage::Machine, max_cycles, input, observer };
    let followers: Vec<_> = build.stages().filter(|&it| it != Stage::Machine).collect();
    let outcome = run_on_hardware(build, &followers, options);
    let mut warnings = vec![not_compared(build)];
    warnings.extend(outcome.warnings().cloned());
    match &outcome.ending {
        Ending::Halted(_) => {}
        Ending::Stopped(span) => {
            warnings.push(not_ended(if is_patient { max_cycles } else { deadline }).at(*span))
        }
        Ending::Faulted(error) if outcome.ending.is_unmodelled() || error.code == END_OF_INPUT => {
            let message = format!("the stages were compared only until {}", error.message);
            warnings
                .push(Diagnostic { span: error.span, ..Diagnostic::warning(error.code, message) });
        }
        Ending::Faulted(error) => return Err(error.clone()),
    }
    Ok((warnings, outcome))
}

fn not_compared(build: &Build) -> Diagnostic {
    let source = &build.source;
    let message = "volatile reads were not compared: every stage was given the machine's values";
    let mut warning = Diagnostic::warning("replayed", message);
    if build.has_assembly() {
        warning = warning.note("assembly ran only on the machine");
    }
    let core = build.target.setup().core;
    let foreign = source.globals.values().filter(|global| match (global.space, global.address) {
        (Some(Space::Sfr), Some(address)) => !core.has_register(address as u8),
        (Some(Space::Bit), Some(address @ 0x80..)) => !core.has_register(address as u8 & !7),
        _ => false,
    });
    if let Some(names) = quoted(foreign.map(|global| &global.name)) {
        warning = warning.note(format!(
            "the model of `{}` lacks these, so they held what was stored or chosen: {names}",
            build.target.name
        ));
    }
    warning
}

fn quoted<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
