//! `--prove`: hands a build to the prover, and words what it has found.

#[cfg(test)]
pub(crate) mod faults;

use itertools::Itertools;
use lockstep_diagnostics::Diagnostic;
use lockstep_joint::syntax::UnitId;
use lockstep_mcs51::{Instruction, sfr};
use lockstep_prove::{self as prover, Failure, Home, Place, Report, Step, Subject, Verdict};
use lockstep_sim as sim;

use crate::pipeline::Stages;
use crate::{Build, Stage};

/// Later failures mostly follow from the first.
const MAX_ERRORS: usize = 10;
const MAX_STATE: usize = 16;

pub struct Proof {
    pub stretches: usize,
    pub proved: usize,
    /// What was proved, what was only tested, and what is trusted.
    pub summary: String,
    /// Empty if every stretch is proved.
    pub errors: Vec<Diagnostic>,
}

/// Proves the build's own image, or else one with the same layout.
pub fn prove(
    build: &Build,
    against: Option<&sim::Image>,
    progress: prover::Progress,
) -> Result<Proof, Diagnostic> {
    build.require(Stage::Rtl).map_err(|error| error.note("a proof starts at mid or at RTL"))?;
    let (stages, linked) = (&build.back.stages, &build.back.linked);
    let code = against.map_or_else(|| linked.image.bytes.clone(), bytes_of);
    let subject = Subject {
        source: &build.source,
        mid: stages.mid.as_ref().zip(stages.selection.as_ref()),
        rtl: Stages::made(&stages.rtl),
        signatures: &stages.signatures,
        lin: build.lin(),
        linked,
        costs: &build.back.costs,
        timing: &build.timing,
        second_dptr: build.target.core.second_dptr,
        setup: &build.target.setup(),
    };
    let report = prover::prove(&subject, &code, progress);
    let failures = report.failures.iter().map(|failure| explain(build, &code, failure));
    let mut errors = Vec::from_iter(failures.unique_by(|it| (it.span, it.message.clone())));
    errors.extend(report.changed_byte.map(|address| changed_byte(build, &code, address)));
    errors.truncate(MAX_ERRORS);
    let summary = summary(build, &report);
    Ok(Proof { stretches: report.stretches, proved: report.proved, summary, errors })
}

/// Flash memory holds 0xff where nothing is written.
fn bytes_of(image: &sim::Image) -> Vec<u8> {
    let mut code = Vec::new();
    for (start, bytes) in image.segments() {
        code.resize(start as usize, 0xff);
        code.extend(bytes);
    }
    code
}

fn explain(build: &Build, code: &[u8], failure: &Failure) -> Diagnostic {
    let Failure { unit, step, label, problem } = failure;
    let (lower, upper) = match step {
        Step::Image => ("the image", "RTL"),
        Step::Selection if label.is_none() => ("the RTL", "its meaning"),
        Step::Selection => ("the RTL", "mid"),
    };
    let name = &build.lin().names[*unit];
    let mut error = match problem.verdict {
        Verdict::Differs => Diagnostic::error(
            "proof-failed",
            format!("{lower} of `{name}` differs from {upper}: {}", problem.message),
        ),
        Verdict::Unknown => Diagnostic::error(
            "proof-unknown",
            format!("{lower} of `{name}` is not proved against {upper}: {}", problem.message),
        ),
    };
    let linked = &build.back.linked;
    let address = culprit(build, code, failure);
    let origin =
        address.and_then(|it| linked.image.origin(it)).map(|it| linked.origins[it as usize]);
    error = error.at(origin.unwrap_or(problem.origin).span);
    if let Some(address) = address {
        let found = show(code, address);
        let own = show(&linked.image.bytes, address);
        let own =
            if own == found { String::new() } else { format!(", where this build has `{own}`") };
        error = error.note(format!("the instruction is `{found}` at {address:#06x}{own}"));
    }
    if problem.verdict == Verdict::Differs {
        let values = problem.state.iter().take(MAX_STATE);
        let state = values.map(|(source, value)| format!("{source} = {value:#04x}")).join(", ");
        error = error.note(match &*state {
            "" => "every state shows it".to_owned(),
            _ => format!("this state shows it: {state}"),
        });
    }
    match label {
        Some(label) => error.note_at(
            build.source.labels[*label].span,
            format!("the stretch starts here, at {label}"),
        ),
        None => error,
    }
}

fn decode(code: &[u8], address: u32) -> Option<Instruction> {
    Some(Instruction::decode(code.get(address as usize..)?, address as u16)?.0)
}

fn show(code: &[u8], address: u32) -> String {
    decode(code, address).map_or_else(|| "no instruction".to_owned(), |it| it.to_string())
}

/// The first instruction that is not the compiler's own, or else the last that wrote the wrong value.
fn culprit(build: &Build, code: &[u8], failure: &Failure) -> Option<u32> {
    let (trail, own) = (&failure.problem.trail, &build.back.linked.image.bytes);
    let thread = build.lin().units[failure.unit].header.thread;
    let bank = build.back.linked.layout.ram.threads[&thread].bank;
    let direct = match failure.problem.place {
        Some(Place::Machine(Home::A)) => Some(sfr::ACC),
        Some(Place::Machine(Home::B)) => Some(sfr::B),
        Some(Place::Machine(Home::Dpl)) => Some(sfr::DPL),
        Some(Place::Machine(Home::Dph)) => Some(sfr::DPH),
        Some(Place::Machine(Home::Internal(address))) if address / 8 == bank => Some(address % 8),
        Some(Place::Machine(Home::Internal(address)) | Place::Cell(address)) => Some(address),
        _ => None,
    };
    let writes =
        |&&at: &&u32| decode(code, at).is_some_and(|it| it.writes().any(|it| Some(it) == direct));
    let changed = trail.iter().find(|&&address| decode(code, address) != decode(own, address));
    changed.or_else(|| trail.iter().rfind(writes)).or(trail.last()).copied()
}

fn changed_byte(build: &Build, code: &[u8], address: u32) -> Diagnostic {
    let linked = &build.back.linked;
    let is_used = linked.image.segments().any(|segment| segment.contains(&(address as usize)));
    let own_byte = if is_used { linked.image.bytes[address as usize] } else { 0xff };
    let (found, own) = (code.get(address as usize).unwrap_or(&0xff), own_byte);
    let message = format!("the byte at {address:#06x} is {found:#04x}, and must be {own:#04x}");
    let error = Diagnostic::error("proof-failed", message)
        .note("constants, assembly and unused bytes must be those of this build");
    let holds = |&(&id, &start): &(_, &u32)| {
        let global: &lockstep_source::Global = &build.source.globals[id];
        (start..start + global.bytes.len() as u32).contains(&address)
    };
    let constant =
        linked.constants.iter().find(holds).map(|(&id, _)| build.source.globals[id].span);
    let start = (address.saturating_sub(2)..=address).rev().find_map(|it| linked.image.origin(it));
    Diagnostic { span: constant.or(start.map(|it| linked.origins[it as usize].span)), ..error }
}

fn summary(build: &Build, report: &Report) -> String {
    let names =
        |units: &[UnitId]| units.iter().map(|&it| &build.lin().names[it]).unique().join(", ");
    let upper = if build.back.stages.selection.is_some() { "mid" } else { "RTL" };
    let Report { proved, stretches, .. } = report;
    let mut lines = vec![format!(
        "proved       {proved:>6} of {stretches:>5} stretches: the image does what its {upper} does, in the cycles of its labels"
    )];
    let mut add = |heading: &str, text: String| lines.push(format!("{heading:<13}{text}"));
    if report.changed_byte.is_some() {
        add("", "but for bytes outside its compiled code, which differ".to_owned());
    }
    if !report.proved_routines.is_empty() {
        add("", format!("and these compute what they should: {}", names(&report.proved_routines)));
    }
    if !report.tested_routines.is_empty() {
        add(
            "only tested",
            format!("that these compute what they should: {}", names(&report.tested_routines)),
        );
    }
    let mut trusted = vec![
        format!("the passes up to {upper}, and the addresses of objects"),
        format!("the model of the {}", build.target.name),
    ];
    if build.has_assembly() {
        trusted.push("the assembly".to_owned());
    }
    trusted
        .push("that pointers stay within their objects and stacks within their bounds".to_owned());
    add("trusted", trusted.join("; "));
    lines.join("\n") + "\n"
}
