//! The most cycles that runs have taken, to stand beside the bounds.

use std::collections::BTreeMap;

use lockstep_diagnostics::{Diagnostic, Severity};
use lockstep_source::{FuncId, LabelId};

use crate::replay::Onlooker;
use crate::{Analysis, Build};

#[derive(Clone, Default)]
pub struct Dearest {
    /// From reset to the halt.
    pub program: Option<u64>,
    /// One call of each copy of a function, without the handlers that interrupt it.
    pub calls: BTreeMap<FuncId, u64>,
}

impl Dearest {
    /// A call that has taken longer than its bound.
    pub fn excess(&self, analysis: &Analysis) -> Option<Diagnostic> {
        self.calls.iter().find_map(|(&id, &cycles)| {
            let bound =
                analysis.bounds().functions[id]?.worst().ok().filter(|&bound| cycles > bound)?;
            let function = &analysis.build.source.functions[id];
            let message = format!(
                "a call of `{}` takes {cycles} cycles, but its bound is {bound}",
                function.name
            );
            let warning = Diagnostic::warning("bound-exceeded", message).at(function.span);
            if analysis.bounds().assumptions.is_empty() {
                return Some(Diagnostic { severity: Severity::Error, ..warning });
            }
            Some(warning.note("`--bounds` lists what the bound assumes"))
        })
    }
}

/// Times each call of the source stage.
pub struct Stopwatch<'a> {
    build: &'a Build,
    cycles: u64,
    /// Each active call, with the cycles before it.
    active: Vec<(FuncId, u64)>,
    pub dearest: Dearest,
}

impl<'a> Stopwatch<'a> {
    pub fn new(build: &'a Build) -> Self {
        Self { build, cycles: 0, active: Vec::new(), dearest: Dearest::default() }
    }
}

impl Onlooker for Stopwatch<'_> {
    fn start(&mut self) {
        self.active.clear();
    }

    fn cross(&mut self, label: LabelId) {
        self.cycles += u64::from(self.build.cycles[label]);
    }

    fn enter(&mut self, function: FuncId) {
        self.active.push((function, self.cycles));
    }

    fn leave(&mut self) {
        if let Some((function, start)) = self.active.pop() {
            let most = self.dearest.calls.entry(function).or_default();
            *most = (self.cycles - start).max(*most);
        }
    }
}
