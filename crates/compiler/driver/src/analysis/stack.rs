//! The deepest calls on both stacks.

use std::collections::BTreeMap;

use lockstep_bounds::{SoftwareUse, Wanted};
use lockstep_diagnostics::{Diagnostic, Severity, SourceMap};
use lockstep_joint::link::USUAL_LEVELS;
use lockstep_source::FuncId;

use super::Analysis;
use crate::fit::suggest_external;
use crate::report::bytes;
use crate::stack_guard::Recursion;
use crate::{Build, RunOptions, run};

const TRIAL_CYCLES: u64 = 2_000_000;
/// A program with interrupts soon waits for hardware, and only the machine's slower run has that.
const TRIAL_CYCLES_WITH_INTERRUPTS: u64 = 200_000;

impl Analysis<'_> {
    /// What the build has found already. None if it has no such findings, or if longer work is wanted.
    pub(super) fn brief_recursion_problems(&self) -> Option<Vec<Diagnostic>> {
        let recursion = self.build.recursion.as_ref().filter(|_| !self.wanted.formulas)?;
        let mut problems = self.recursion_problems();
        // The check of a budget finds them again.
        if !self.build.source.has_budgets() {
            problems.extend(recursion.false_assumptions.iter().cloned());
        }
        Some(problems)
    }

    pub(crate) fn recursion_problems(&self) -> Vec<Diagnostic> {
        let known = self.build.recursion.as_ref();
        let doubts = match known.filter(|_| !self.wanted.formulas) {
            Some(recursion) => recursion.doubts.clone(),
            None => self.recursion_doubts(),
        };
        let is_stated = self.build.target.sizes.is_external_stated;
        if let Some(error) =
            (!is_stated && !doubts.is_empty()).then(|| self.overflow_in_trial()).flatten()
        {
            return vec![error];
        }
        let with_outlook = |(thread, doubt): (FuncId, Diagnostic)| {
            let room = bytes(self.room(thread));
            match known {
                Some(Recursion { is_guarded: true, .. }) => doubt.note(format!(
                    "the image tests its {room} of software stack, and aborts if they are full"
                )),
                None => doubt.note(format!(
                    "no test for an overflow of the {room} of software stack is added to a stage's text"
                )),
                Some(_) => doubt,
            }
        };
        let mut problems = Vec::from_iter(doubts.into_iter().map(with_outlook));
        problems.dedup();
        problems
    }

    /// A program with interrupts has no one path to follow, so long work seldom finds its recursion a
    /// bound. It gets that work only if a brief look suggests that it might.
    pub(crate) fn recursion(&self, sources: &SourceMap) -> Recursion {
        if self.build.has_interrupts() {
            let wanted = Wanted { is_rough: true, is_brief: true, ..Wanted::default() };
            let brief = Analysis::new(self.build, wanted);
            let found = brief.recursion_as_bounded();
            let is_settled = found.doubts.values().all(|doubt| doubt.code == "unbounded");
            if is_settled && brief.bounds().false_pragmas.is_empty() {
                return found;
            }
        }
        Recursion {
            false_assumptions: self.false_assumptions(sources),
            ..self.recursion_as_bounded()
        }
    }

    fn recursion_as_bounded(&self) -> Recursion {
        let fitting = self.software_stacks().filter_map(|(&thread, usage)| match *usage {
            SoftwareUse::AtMost(needed, _) if needed <= self.room(thread) => Some((thread, needed)),
            _ => None,
        });
        Recursion {
            fitting: fitting.collect(),
            doubts: self.recursion_doubts(),
            ..Recursion::default()
        }
    }

    fn room(&self, thread: FuncId) -> u64 {
        self.build.back.linked.layout.ram.software_stack(thread).len() as u64
    }

    /// For each thread whose recursion is not shown to fit.
    fn recursion_doubts(&self) -> BTreeMap<FuncId, Diagnostic> {
        let is_stated = self.build.target.sizes.is_external_stated;
        let doubt = |thread: FuncId, usage: &SoftwareUse| {
            let room = self.room(thread);
            match usage {
                &SoftwareUse::Unbounded(id) => Some(self.explain_recursion(id)),
                SoftwareUse::AtMost(needed, path) if *needed > room => {
                    let message = format!(
                        "recursion may take {} of software stack, but RAM has room for {room}",
                        bytes(*needed)
                    );
                    let innermost = &self.build.source.functions[*path.last()?];
                    // SDCC's users recurse in internal RAM, to depths that only their inputs limit.
                    let report = if is_stated { Diagnostic::error } else { Diagnostic::warning };
                    let error = report("stack-overflow", message).at(innermost.span);
                    let advice = "if it is never so deep, write `_Pragma(\"recursionbound max N\")` before the function";
                    let error = error.note(format!("the deepest calls: {}", self.path_text(path)));
                    let error = suggest_external(self.build.target.sizes, error);
                    Some(if self.build.module.is_some() { error } else { error.note(advice) })
                }
                SoftwareUse::AtMost(..) => None,
            }
        };
        let stacks = self.software_stacks();
        stacks.filter_map(|(&thread, usage)| Some((thread, doubt(thread, usage)?))).collect()
    }

    /// One warning for each place that leaves the hardware stack without a bound.
    pub(crate) fn stack_doubts(&self) -> Vec<Diagnostic> {
        let linked = &self.build.back.linked;
        let mut warnings = Vec::new();
        for doubt in &linked.stack.doubts {
            let message = format!("{}, so the stack has no bound", doubt.error.problem);
            let span = doubt.error.origin.map(|origin| linked.origins[origin as usize].span);
            let mut warning = Diagnostic { span, ..Diagnostic::warning("stack-pointer", message) };
            if !doubt.stray_returns.is_empty() {
                warning = warning
                    .note("its function may not return to its caller, so neither has a worst case");
            }
            warnings.extend((!warnings.contains(&warning)).then_some(warning));
        }
        if linked.is_stack_short {
            let (most, room) = (linked.stack.total, linked.layout.ram.hardware_stack.len());
            let message = format!(
                "the stack may take {most} bytes if interrupts nest without limit, \
                 which is more than RAM has"
            );
            let note = format!(
                "it has the {room} bytes for a chip with {USUAL_LEVELS} priority levels; \
                 a target file can state `priority_levels`"
            );
            warnings.push(Diagnostic::warning("stack-overflow", message).note(note));
        }
        warnings
    }

    /// A warning for each handler that must not be the first to raise its own priority.
    pub(crate) fn reentry_doubts(&self) -> impl Iterator<Item = Diagnostic> {
        self.build.back.linked.unsaved.iter().map(|&id| {
            let handler = &self.build.source.functions[id];
            let message = format!("`{}` cannot save its locals, so it must not interrupt itself", handler.name);
            let note = "handlers set priorities that other code sets too; that code must run before their interrupts come";
            Diagnostic::warning("shared-local", message).at(handler.span).note(note)
        })
    }

    /// The overflow that a short run without input comes to, if it does.
    fn overflow_in_trial(&self) -> Option<Diagnostic> {
        let (input, observer) = (&mut std::iter::empty(), &mut |_, _| true);
        let max_cycles =
            if self.build.has_interrupts() { TRIAL_CYCLES_WITH_INTERRUPTS } else { TRIAL_CYCLES };
        let options = RunOptions { stage: self.build.first_stage(), max_cycles, input, observer };
        let outcome = run(self.build, options);
        let mut problems = outcome.result(max_cycles).err().into_iter().chain(outcome.exceeded);
        let overflow = problems.find(|it| it.code == "stack-overflow")?;
        Some(Diagnostic { severity: Severity::Error, ..overflow })
    }

    /// For each thread that recurses.
    pub(crate) fn software_stacks(&self) -> impl Iterator<Item = (&FuncId, &SoftwareUse)> {
        let recurses = !self.build.calls.recursive.is_empty();
        recurses.then(|| &self.bounds().software_stacks).into_iter().flatten()
    }

    /// Of all threads together. None if one has no bound.
    pub(crate) fn software_stack_bytes(&self) -> Option<u64> {
        let bytes = self.software_stacks().map(|(_, usage)| match usage {
            SoftwareUse::AtMost(bytes, _) => Some(*bytes),
            SoftwareUse::Unbounded(_) => None,
        });
        bytes.sum()
    }

    /// Each function once, in the order of the first calls, such as `main > fib (x12)`.
    pub(crate) fn path_text(&self, path: &[FuncId]) -> String {
        let program = &self.build.source;
        let mut counts: Vec<(&str, usize)> = Vec::new();
        for (position, &id) in path.iter().enumerate() {
            // The shallow copy of a function hands its call on to the deep one.
            let is_handed_on = position > 0
                && program.functions[id].depth_counter.is_none()
                && program.functions[path[position - 1]].depth_counter.is_some()
                && program.functions[path[position - 1]].name == program.functions[id].name;
            if id == program.entry || is_handed_on {
                continue;
            }
            let name = &program.functions[id].name;
            match counts.iter_mut().find(|(known, _)| known == name) {
                Some((_, count)) => *count += 1,
                None => counts.push((name, 1)),
            }
        }
        let shown = counts.into_iter().map(|(name, count)| {
            if count == 1 { name.to_owned() } else { format!("{name} (x{count})") }
        });
        shown.collect::<Vec<_>>().join(" > ")
    }
}

impl Build {
    /// The deepest calls on the hardware stack, by address: those from reset, then those of each
    /// handler that may interrupt them.
    pub(crate) fn deepest_calls(&self) -> Vec<Vec<u32>> {
        let linked = &self.back.linked;
        let roots = std::iter::once(&linked.image.start).chain(&linked.stack.handlers);
        roots.map(|&root| linked.stack.deepest_path(root)).collect()
    }

    /// The name of the code that starts at `address`.
    pub(crate) fn entry_name(&self, address: u32) -> &str {
        let entries = self.back.linked.image.entries_at(address);
        entries.first().map_or("(reset)", |entry| &entry.name)
    }
}
