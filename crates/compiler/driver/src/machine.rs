//! The `machine` stage: the image runs on the model of its chip.
//!
//! Labels stand on edges, so each instruction that a labelled edge leaves gets a probe, and so does
//! each call and return. The cycles that the model counts are charged to the last label of the
//! running function, and must use its cost up exactly by the time that the next is crossed.

mod probes;

use std::ops::ControlFlow;

use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_joint::link::{Watch, vector_offset};
use lockstep_joint::syntax::{Callee, Line, Statement};
use lockstep_mcs51::{CostLabel, EntryKind, Image, Mnemonic, sfr};
use lockstep_sim::{
    self as sim, Bench, Cell, Chip, Halt, Input, Ram, Reason, Setup, Snapshot, Step,
};
use lockstep_source::host::Host;
use lockstep_source::linking::Start;
use lockstep_source::{External, LabelId};

use self::probes::{Flow, Probe, probes};
use crate::blame::mismatch;
use crate::inputs::{Feed, Inputs};
use crate::replay::Recorder;
use crate::run::Meter;
use crate::{Build, Ending};

/// The code of the fault of a program that reads more input than there is.
pub(crate) const END_OF_INPUT: &str = "end-of-input";
/// The code of the fault of a program that goes where the model cannot follow.
pub(crate) const UNMODELLED: &str = "unmodelled";

/// A pin file can raise so many interrupts on any chip.
const VECTORS: u8 = 64;
const LJMP: u8 = 0x02;

/// A build's image on its chip, ready for any number of runs.
pub(crate) struct Machine<'a> {
    build: &'a Build,
    probes: Vec<Option<Probe<'a>>>,
    chip: Chip,
    reset: Snapshot,
}

impl<'a> Machine<'a> {
    /// Only a machine that `is_recorded` can be fed `inputs`.
    pub fn new(build: &'a Build, ram: Ram, is_recorded: bool, inputs: Option<&Inputs>) -> Self {
        let image = &build.back.linked.image;
        let probes = probes(build, is_recorded);
        let probed = (0..).zip(&probes).filter_map(|(at, probe)| probe.and(Some(at)));
        let default = build.target.setup();
        let setup = Setup {
            halt: image.halt.map_or(default.halt, Halt::At),
            ram,
            probes: probed.chain(vectors()).collect(),
            fed: inputs.map_or(Vec::new(), Inputs::cells),
            pins: build.pins.clone(),
            has_instant_input: reads_through_library(build),
            bank_register: bank_register(image).unwrap_or(default.bank_register),
            bank_window: build.source.linking.window(),
            ..default
        };
        let mut chip = Chip::new(&with_boot_loader(build), setup);
        chip.set_pc(code_start(build));
        Self { build, probes, reset: chip.snapshot(), chip }
    }

    /// Runs from reset. Gives the ending, and the cycles that the model has counted.
    pub fn run(
        &mut self,
        meter: &mut Meter,
        recorder: Option<&mut Recorder>,
        feed: Option<&mut Feed>,
    ) -> (Ending, u64) {
        let build = self.build;
        let requests = feed.iter().flat_map(|feed| &feed.scenario.interrupts);
        let pins = build.pins.with_requests(requests.map(|it| (it.cycle, it.number)));
        self.chip.restart(&self.reset, pins);
        if let Some(gap) = feed.as_ref().and_then(|feed| feed.arrival_gap()) {
            self.chip.set_arrival_gap(gap);
        }
        let max_cycles = meter.max_cycles();
        let mut follower = Follower {
            build,
            host: meter,
            recorder,
            feed,
            probes: &self.probes,
            account: None,
            carried: 0,
            calls: Vec::new(),
            cycles: 0,
            boot_loader_cycles: 0,
            is_lost: false,
            ending: None,
        };
        let started = match build.source.linking.start {
            Start::Compiled => follower.cross(&build.back.linked.image.reset_labels, None),
            _ => follower.lose_track("the image starts with code of the program's own"),
        };
        if let ControlFlow::Break(ending) = started {
            return (ending, 0);
        }
        let outcome = self.chip.run(max_cycles, &mut follower);
        let cycles = outcome.cycles - follower.boot_loader_cycles;
        (follower.finish(&outcome), cycles)
    }
}

/// The library's `getchar` does not set the serial port up, so its input has to come at once.
pub(crate) fn reads_through_library(build: &Build) -> bool {
    use lockstep_joint::syntax::{Exit, Step};
    let mut lines = build.lin().units.values().flat_map(|unit| &unit.code.lines);
    lines.any(|line| match line {
        Line::Step(Statement { step: Step::Call { callee, .. }, .. })
        | Line::Exit(Exit::TailCall { callee, .. }, _) => {
            *callee == Callee::External(External::Receive)
        }
        _ => false,
    })
}

/// The offsets of those that an interrupt may call.
fn vectors() -> impl Iterator<Item = u32> {
    (0..VECTORS).map(vector_offset)
}

fn code_start(build: &Build) -> u16 {
    build.back.linked.layout.ram.sizes.code_start
}

/// The one that a return from a bank restores.
pub(crate) fn bank_register(image: &Image) -> Option<u8> {
    let leave = image.entries.iter().find(|entry| entry.name == lockstep_c::TRAMPOLINES[1])?;
    let later = image.instructions.iter().skip_while(|placed| placed.address < leave.address);
    let decoded = later.map_while(|placed| Some(image.decode(placed.address)?.0));
    let written = decoded
        .take_while(|it| it.mnemonic != Mnemonic::Ret)
        .flat_map(|it| Vec::from_iter(it.writes()));
    written
        .filter(|&address| {
            address >= 0x80 && ![sfr::ACC, sfr::B, sfr::PSW, sfr::SP].contains(&address)
        })
        .last()
}

/// Code that does not start at zero counts on a boot loader to pass the interrupts on.
fn with_boot_loader(build: &Build) -> sim::Image {
    let image = &build.back.linked.image;
    let (mut bytes, start) = (image.bytes.clone(), code_start(build));
    for vector in vectors().map(|offset| offset as u16) {
        if vector + 3 <= start && !holds(image, vector.into()) {
            let [high, low] = start.wrapping_add(vector).to_be_bytes();
            bytes[vector.into()..][..3].copy_from_slice(&[LJMP, high, low]);
        }
    }
    sim::Image::new(&bytes)
}

fn holds(image: &Image, address: u32) -> bool {
    image.segments().any(|segment| segment.contains(&(address as usize)))
}

/// A label, and the cycles that the machine has taken under it.
#[derive(Clone, Copy)]
struct Account {
    label: LabelId,
    spent: u64,
}

struct Call<'a> {
    resume: &'a [CostLabel],
    /// The caller's, while a function runs. A routine is charged to its caller's.
    suspended: Option<Account>,
    /// The access that a routine makes for its caller.
    watch: Watch,
    is_interrupt: bool,
    /// It is in a trampoline, whose return leads on to the callee.
    is_in_trampoline: bool,
}

/// A [`Host`] that can also say that no input has come yet.
pub(crate) trait Listener: Host {
    fn poll(&mut self, is_waiting: bool) -> Input;
}

struct Follower<'a, 'b> {
    build: &'a Build,
    host: &'a mut dyn Listener,
    recorder: Option<&'a mut Recorder>,
    feed: Option<&'a mut Feed<'b>>,
    probes: &'a [Option<Probe<'a>>],
    account: Option<Account>,
    /// The cycles of the edge that is being taken, which its first label pays for.
    carried: u64,
    calls: Vec<Call<'a>>,
    /// Those that have been charged, or that no label pays for.
    cycles: u64,
    boot_loader_cycles: u64,
    /// Control has gone where no label follows it, so the rest of the run is only the model's.
    is_lost: bool,
    ending: Option<Ending>,
}

impl<'a> Follower<'a, '_> {
    fn follow(&mut self, step: &Step) -> ControlFlow<Ending> {
        // A vector is probed for its interrupt, whatever stands there.
        let Some(&Some(Probe { flow, watch })) =
            self.probes.get(step.address as usize).filter(|_| !self.is_lost)
        else {
            return ControlFlow::Continue(());
        };
        let extra = self.edge_cycles(flow, step);
        self.charge(step.cycles - extra);
        self.cycles = step.cycles.max(self.cycles);
        self.carried = extra;
        if !matches!(flow, Flow::Call { .. }) {
            self.access(watch, step);
        }
        let pc = step.next;
        let at = Some(step);
        match flow {
            Flow::Edge(labels) if self.leaves_routine_for(pc) => self.enter(labels, at),
            Flow::Edge(labels) => self.cross(labels, at),
            Flow::Branch { taken, next } => {
                self.cross(if step.branched { taken } else { next }, at)
            }
            Flow::Call { resume, is_far } => {
                self.calls.push(Call {
                    resume,
                    suspended: None,
                    watch,
                    is_interrupt: false,
                    is_in_trampoline: is_far,
                });
                self.enter(self.entry_labels(pc, EntryKind::Function), at)
            }
            Flow::Table(targets) => match targets.iter().find(|target| target.address == pc) {
                Some(target) => self.cross(&target.labels, at),
                None => self.lose_track("a computed jump leaves its assembly"),
            },
            Flow::Stray => self.lose_track("a return follows a change of SP"),
            Flow::Undecoded => {
                self.lose_track("control comes to bytes that are no known instructions")
            }
            Flow::Return
                if let Some(call) = self.calls.last_mut().filter(|call| call.is_in_trampoline) =>
            {
                call.is_in_trampoline = false;
                self.enter(self.entry_labels(pc, EntryKind::Function), at)
            }
            Flow::Leave if holds(&self.build.back.linked.image, pc) => {
                self.lose_track("the program goes to its own code by a number")
            }
            Flow::Dispatch | Flow::IndirectJump | Flow::Leave => {
                match (flow, self.entry_labels(pc, EntryKind::Function)) {
                    (Flow::Leave, _) | (_, []) => {
                        let problem = format!("the program goes to {pc:#06x}, outside its image");
                        ControlFlow::Break(self.unmodelled(problem))
                    }
                    (Flow::Dispatch, labels) => self.enter(labels, at),
                    (_, labels) => self.cross(labels, at),
                }
            }
            Flow::Return => {
                let Some(Call { resume, suspended, watch, .. }) = self.calls.pop() else {
                    return ControlFlow::Break(self.wrong("it returns from no call".to_owned()));
                };
                if suspended.is_some() {
                    self.settle()?;
                    self.account = suspended;
                }
                let depth = self.calls.len();
                self.record(|recorder| recorder.return_to(depth));
                self.access(watch, step);
                self.cross(resume, at)
            }
        }
    }

    /// Whether going there is a routine's tail call of a function. The routine's caller goes on later.
    fn leaves_routine_for(&self, address: u32) -> bool {
        self.calls.last().is_some_and(|call| call.suspended.is_none() && !call.is_interrupt)
            && !self.entry_labels(address, EntryKind::Function).is_empty()
    }

    /// What the instruction has taken only because of where it went.
    fn edge_cycles(&self, flow: Flow, step: &Step) -> u64 {
        let timing = &self.build.timing;
        let opcode = || self.build.back.linked.image.bytes[step.address as usize];
        let resumes = |call: &Call| !call.is_interrupt && !call.is_in_trampoline;
        u64::from(match flow {
            Flow::Branch { .. } if step.branched => {
                timing.jump(opcode(), step.address) + timing.arrival(step.next)
            }
            Flow::Table(_) => timing.arrival(step.next),
            Flow::Return if self.calls.last().is_some_and(resumes) => timing.arrival(step.next),
            _ => 0,
        })
    }

    fn interrupt(&mut self, vector: u16, cycles: u64) -> ControlFlow<Ending> {
        let start = code_start(self.build);
        let address = start.wrapping_add(vector).into();
        let labels = self.entry_labels(address, EntryKind::Handler);
        let has_own_vector = !self.entry_labels(address, EntryKind::Foreign).is_empty();
        if self.is_lost || (labels.is_empty() && has_own_vector) {
            return self.lose_track("an interrupt comes to a vector of the program's own");
        }
        if labels.is_empty() || (1..vector + 3).contains(&start) {
            let problem = format!("interrupt {} has come, and has no handler", vector / 8);
            return ControlFlow::Break(self.unmodelled(problem));
        }
        let timing = &self.build.timing;
        self.charge(cycles - u64::from(timing.interrupt));
        if start != 0 {
            let jump = u64::from(timing.at(LJMP, vector.into()) + timing.arrival(address));
            self.cycles += jump;
            self.boot_loader_cycles += jump;
        }
        let watch = Watch::default();
        self.calls.push(Call {
            resume: &[],
            suspended: None,
            watch,
            is_interrupt: true,
            is_in_trampoline: false,
        });
        self.enter(labels, None)
    }

    /// The machine can run on without labels, but no other stage can follow it then.
    fn lose_track(&mut self, cause: &str) -> ControlFlow<Ending> {
        if self.recorder.as_ref().is_some_and(|it| it.has_readers()) {
            let error = Diagnostic::error(UNMODELLED, cause).at(self.span());
            return ControlFlow::Break(Ending::Faulted(
                error.note("from there on, only `--stage machine` runs it"),
            ));
        }
        self.is_lost = true;
        ControlFlow::Continue(())
    }

    /// The latest call has come to an entry with these labels.
    fn enter(&mut self, labels: &[CostLabel], step: Option<&Step>) -> ControlFlow<Ending> {
        if let (Some(call), [_, ..]) = (self.calls.last_mut(), labels) {
            call.suspended = self.account.take();
        }
        self.cross(labels, step)
    }

    fn entry_labels(&self, address: u32, kind: EntryKind) -> &'a [CostLabel] {
        let entries = self.build.back.linked.image.entries_at(address);
        entries.iter().find(|entry| entry.kind == kind).map_or(&[], |entry| &entry.labels)
    }

    fn cross(&mut self, labels: &[CostLabel], step: Option<&Step>) -> ControlFlow<Ending> {
        for label in labels {
            self.settle()?;
            let label = LabelId::from_u32(label.as_u32());
            self.account = Some(Account { label, spent: std::mem::take(&mut self.carried) });
            let is_unwanted = self.recorder.as_ref().is_some_and(|it| it.has_lost_reader());
            if is_unwanted || self.host.cross(label).is_err() {
                return ControlFlow::Break(Ending::Stopped(self.span()));
            }
            let depth = self.calls.len();
            self.record(|recorder| recorder.label(label, depth, step));
        }
        if let Some(account) = &mut self.account {
            account.spent += std::mem::take(&mut self.carried);
        }
        ControlFlow::Continue(())
    }

    fn access(&mut self, watch: Watch, step: &Step) {
        let Some(recorder) = &mut self.recorder else { return };
        if let Some(feed) = self.feed.as_mut().filter(|_| watch.read.is_some()) {
            feed.number_last(recorder.accesses());
        }
        recorder.access(watch, step);
    }

    fn record(&mut self, note: impl FnOnce(&mut Recorder)) {
        self.recorder.as_deref_mut().map(note);
    }

    fn charge(&mut self, cycles: u64) {
        if let Some(account) = &mut self.account {
            account.spent += cycles.saturating_sub(self.cycles);
        }
        self.cycles = cycles.max(self.cycles);
    }

    /// The current label has paid for all that it should.
    fn settle(&self) -> ControlFlow<Ending> {
        let Some(Account { label, spent }) = self.account.filter(|_| !self.is_lost) else {
            return ControlFlow::Continue(());
        };
        let (least, most) = (self.build.least_cycles[label], self.build.cycles[label]);
        if (least.into()..=most.into()).contains(&spent) {
            return ControlFlow::Continue(());
        }
        let cost = if least == most { most.to_string() } else { format!("{least} to {most}") };
        ControlFlow::Break(self.wrong(format!("{label} costs {cost} cycles, but takes {spent}")))
    }

    fn finish(mut self, outcome: &sim::Outcome) -> Ending {
        let stack_end = self.build.back.linked.layout.ram.hardware_stack.end;
        if let Some(ending @ Ending::Faulted(_)) = self.ending.take_if(|it| it.is_unmodelled()) {
            return ending;
        }
        let has_bound = !self.is_lost
            && !self.build.back.linked.is_stack_short
            && self.build.back.linked.stack.bound().is_some();
        if has_bound && u32::from(outcome.highest_sp) >= stack_end {
            let highest = outcome.highest_sp;
            let bound = stack_end - 1;
            return self
                .wrong(format!("SP rises to {highest:#04x}, past its bound of {bound:#04x}"));
        }
        if let Some(ending) = self.ending.take() {
            return ending;
        }
        self.charge(outcome.cycles);
        if let Some(ending) = self.early_ending(outcome) {
            return ending;
        }
        // A halt inside a call leaves the callers nothing more to do.
        loop {
            if let ControlFlow::Break(ending) = self.settle() {
                return ending;
            }
            let Some(call) = self.calls.pop().filter(|call| !call.is_interrupt) else { break };
            self.account = call.suspended;
        }
        let result = outcome.registers.dptr.cast_signed();
        self.record(|recorder| recorder.halt(result));
        Ending::Halted(result)
    }

    /// None if the machine has halted.
    fn early_ending(&self, outcome: &sim::Outcome) -> Option<Ending> {
        // Labels are paid in advance, so the host meets the limit first unless other time passes.
        let has_other_time =
            self.is_lost || self.build.marked.touches_hardware || self.feed.is_some();
        Some(match outcome.reason {
            Reason::InputEnded => {
                let message = "the program reads past the end of its input";
                let error = Diagnostic::error(END_OF_INPUT, message).at(self.span());
                Ending::Faulted(error.note("a serial port has no end, so a chip would wait"))
            }
            Reason::PastLimit(_) if has_other_time => Ending::Stopped(self.span()),
            _ if self.build.back.linked.image.undecoded.contains_key(&outcome.address) => {
                self.unmodelled("control comes to an opcode that the chip lacks".to_owned())
            }
            Reason::PoweredDown | Reason::IdleForEver => {
                self.unmodelled("the chip goes to sleep, and nothing wakes it".to_owned())
            }
            Reason::MissedWindow => Ending::Faulted(outcome.error()?.at(self.span())),
            _ => {
                let message = format!("at the machine stage, {}", outcome.error()?.message);
                Ending::Faulted(Diagnostic::error("fault", message).at(self.span()))
            }
        })
    }

    fn span(&self) -> Span {
        let linked = &self.build.back.linked;
        match self.account {
            Some(account) => self.build.source.labels[account.label].span,
            None => linked.origins[0].span,
        }
    }

    fn wrong(&self, problem: String) -> Ending {
        Ending::Faulted(
            mismatch(self.build.first_stage(), crate::Stage::Machine, problem).at(self.span()),
        )
    }

    fn unmodelled(&self, problem: String) -> Ending {
        Ending::Faulted(Diagnostic::error(UNMODELLED, problem).at(self.span()))
    }
}

impl Bench for Follower<'_, '_> {
    fn send(&mut self, byte: u8) -> ControlFlow<()> {
        self.host.send(byte);
        ControlFlow::Continue(())
    }

    fn receive(&mut self, is_waiting: bool) -> Input {
        match self.feed.as_mut().and_then(|feed| feed.receive(self.cycles)) {
            Some(byte) => Input::Byte(byte),
            None => self.host.poll(is_waiting),
        }
    }

    /// Only a volatile read may see another value, since the stages follow no other.
    fn feed(&mut self, instruction: u32, cell: Cell, value: u8) -> u8 {
        let own =
            self.probes.get(instruction as usize).and_then(|probe| probe.as_ref()?.watch.read);
        let seen = own.or_else(|| self.calls.last()?.watch.read);
        self.feed
            .as_mut()
            .zip(seen)
            .map_or(value, |(feed, seen)| feed.read(cell, seen, value, self.cycles))
    }

    fn executed(&mut self, step: Step) -> ControlFlow<()> {
        self.follow(&step).map_break(|ending| self.ending = Some(ending))
    }

    fn interrupted(&mut self, vector: u16, cycles: u64) -> ControlFlow<()> {
        self.interrupt(vector, cycles).map_break(|ending| self.ending = Some(ending))
    }

    fn idled(&mut self, cycles: u64) -> ControlFlow<()> {
        self.cycles += cycles;
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests;
