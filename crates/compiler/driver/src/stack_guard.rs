//! Has the image test its software stacks, unless its recursion is shown to fit.
//!
//! Only an image tells the sizes of frames and of free RAM, so a program is first built without tests.
//! The tests take a little RAM themselves, and so each build with them is held to its own sizes.

use std::collections::BTreeMap;

use lockstep_diagnostics::{Diagnostic, SourceMap};
use lockstep_source::FuncId;
use lockstep_source::shape::StackLimits;

use crate::failure::Failure;
use crate::pipeline::Fitted;
use crate::{Analysis, Build, Options, Wanted};

/// A build, with its warnings.
pub(crate) type Outcome = Result<(Build, Vec<Diagnostic>), Failure>;

/// What the bounds say of a program's recursion. A build keeps it, so that the work is done once.
#[derive(Default)]
pub(crate) struct Recursion {
    /// The bytes that each thread takes at most, where that is shown to fit.
    pub fitting: BTreeMap<FuncId, u64>,
    /// What is wrong with each of the others.
    pub doubts: BTreeMap<FuncId, Diagnostic>,
    /// The warnings of assumptions that the analysis has found false.
    pub false_assumptions: Vec<Diagnostic>,
    /// Whether the image tests the stacks that are in doubt.
    pub is_guarded: bool,
}

pub(crate) fn build(
    options: &Options,
    sources: &mut SourceMap,
    mut compile: impl FnMut(&Options, Option<&Fitted>, &mut SourceMap) -> Outcome,
) -> Outcome {
    let (plain, warnings) = compile(options, None, sources)?;
    if plain.calls.recursive.is_empty() {
        return Ok((plain, warnings));
    }
    let recursion = Analysis::new(&plain, Wanted::default()).recursion(sources);
    // After an error there is no image.
    if recursion.doubts.is_empty() || recursion.doubts.values().any(Diagnostic::is_error) {
        return Ok((Build { recursion: Some(recursion), ..plain }, warnings));
    }
    let first_frames = frames(&plain);
    let mut doubted = Vec::from_iter(recursion.doubts.keys().copied());
    let mut options = Options { stack_limits: limits(&plain, &doubted), ..options.clone() };
    // The counter may take its own bytes from the stack.
    for room in options.stack_limits.rooms.values_mut() {
        *room = room.saturating_sub(if *room > u8::MAX.into() { 2 } else { 1 });
    }
    // It ends, since after the first round the limits only get tighter.
    let mut is_first = true;
    loop {
        let (build, warnings) =
            compile(&options, plain.fitted.as_ref(), sources).map_err(|failure| {
                failure.map(|error| error.note("this includes the tests of the software stack"))
            })?;
        let lost = recursion.fitting.iter().filter(|&(&thread, &needed)| {
            needed > room(&build, thread).into() || !covers(&first_frames, &build, thread)
        });
        doubted.extend(lost.map(|(&thread, _)| thread));
        let found = limits(&build, &doubted);
        let assumed = &mut options.stack_limits;
        let holds = |(&thread, room): (&FuncId, &u16)| {
            assumed.rooms.get(&thread).is_some_and(|assumed| assumed <= room)
                && covers(&assumed.frames, &build, thread)
        };
        if found.rooms.iter().all(holds) {
            let recursion = Some(Recursion { is_guarded: true, ..recursion });
            return Ok((Build { recursion, ..build }, warnings));
        }
        if std::mem::take(&mut is_first) {
            *assumed = found;
        } else {
            tighten(assumed, found);
        }
    }
}

fn room(build: &Build, thread: FuncId) -> u16 {
    let bytes = build.back.linked.layout.ram.software_stack(thread).len();
    bytes.try_into().unwrap_or(u16::MAX)
}

fn frames(build: &Build) -> BTreeMap<FuncId, u16> {
    let sizes = build.back.linked.layout.source.frame_sizes.iter();
    sizes.filter(|&(_, &bytes)| bytes > 0).map(|(id, &bytes)| (id, bytes)).collect()
}

/// Whether no function that `thread` may call has a larger frame than `assumed` says.
fn covers(assumed: &BTreeMap<FuncId, u16>, build: &Build, thread: FuncId) -> bool {
    let sizes = &build.back.linked.layout.source.frame_sizes;
    let reached = build.calls.reached(thread, |_| true);
    reached.iter().all(|id| sizes[id] <= assumed.get(&id).copied().unwrap_or(0))
}

/// For the `doubted` threads, and those that share code with them.
fn limits(build: &Build, doubted: &[FuncId]) -> StackLimits {
    let source = &build.source;
    let is_tested = |thread| doubted.iter().any(|&it| source.host_of(it) == source.host_of(thread));
    let threads = build.back.linked.layout.ram.threads.iter();
    let tested = threads.filter(|&(&thread, ram)| ram.has_frames && is_tested(thread));
    let rooms = tested.map(|(&thread, _)| (thread, room(build, thread))).collect();
    StackLimits { rooms, frames: frames(build) }
}

fn tighten(limits: &mut StackLimits, found: StackLimits) {
    for (thread, room) in found.rooms {
        limits.rooms.entry(thread).and_modify(|it| *it = room.min(*it)).or_insert(room);
    }
    for (id, frame) in found.frames {
        limits.frames.entry(id).and_modify(|it| *it = frame.max(*it)).or_insert(frame);
    }
}
