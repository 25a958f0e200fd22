//! One attempt at the passes from the placed source, or the text of a stage, to the image.

mod padding;

use cranelift_entity::SecondaryMap;
use lockstep_diagnostics::Diagnostic;
use lockstep_joint::allocate::{Allocation, allocate};
use lockstep_joint::link::{Linked, Priorities, link};
use lockstep_joint::passes::{calling_convention, linearise, outline};
use lockstep_joint::select::select;
use lockstep_mcs51::{self as mcs51, CostLabel, Costs};
use lockstep_mid::analysis::Summaries;
use lockstep_mid::memory::Pointers;
use lockstep_mid::schedule::{Order, for_each_function};
use lockstep_mid::verify::{Verifier, Violation};
use lockstep_mid::{self as mid, Context};
use lockstep_source::{self as source, LabelId};

use super::{Pipeline, Stages};
use crate::Stage;
use crate::blame::Blame;
use crate::emit::Dump;
use crate::fit::{self, Misfit, Reserves};
use crate::header::header;
use crate::passes::{Action, PassId};

pub(crate) struct BackEnd {
    /// The stage in which the input is written.
    pub first_stage: Stage,
    /// The text of a stage, before any pass has changed it. It is what that stage runs.
    pub input: Option<Stages>,
    pub stages: Stages,
    pub linked: Linked,
    pub costs: Costs,
    pub register_bytes: u32,
}

pub(super) struct Start<'a> {
    /// The last pass that has run.
    pub after: PassId,
    pub stages: Stages,
    /// Only a program with a source has them, and only lowering needs them.
    pub pointers: Option<&'a Pointers>,
    pub blame: Blame,
}

struct Run<'a, 'b> {
    pipeline: &'a mut Pipeline<'b>,
    context: &'a Context<'a>,
    reserves: &'a Reserves,
    pointers: Option<&'a Pointers>,
    blame: Blame,
    stages: Stages,
    summaries: Summaries,
    /// The last pass whose result is whole.
    reached: PassId,
}

pub(super) fn run(
    pipeline: &mut Pipeline,
    start: Start,
    context: &Context,
    reserves: &Reserves,
) -> Result<BackEnd, Misfit> {
    let Start { after, stages, pointers, blame } = start;
    // What an earlier attempt has printed is out of date.
    pipeline.dump.take_if(|dump| dump.after >= after);
    let summaries = Summaries::new(context.facts);
    let mut run =
        Run { pipeline, context, reserves, pointers, blame, stages, summaries, reached: after };
    let result = run.run_all();
    let is_final = matches!(result, Err(Misfit::Final(_)));
    if is_final && run.pipeline.options.emit.is_some() && run.pipeline.dump.is_none() {
        run.dump(run.reached);
    }
    let (linked, costs) = result?;
    let register_bytes = reserves.fixed.registers;
    Ok(BackEnd {
        first_stage: after.stage(),
        input: None,
        stages: run.stages,
        linked,
        costs,
        register_bytes,
    })
}

pub(crate) fn cycles_of(source: &source::Program, costs: &Costs) -> SecondaryMap<LabelId, u32> {
    let cycles = |label: LabelId| (label, costs[CostLabel::from_u32(label.as_u32())].cycles);
    source.labels.keys().map(cycles).collect()
}

pub(crate) fn least_cycles_of(
    source: &source::Program,
    costs: &Costs,
) -> SecondaryMap<LabelId, u32> {
    let cycles = |label: LabelId| (label, costs[CostLabel::from_u32(label.as_u32())].least);
    source.labels.keys().map(cycles).collect()
}

/// The order of a pass that works on one function of mid at a time.
fn order_of(id: PassId) -> Option<Order> {
    if let Action::Mid(order, _) = id.pass().action { Some(order) } else { None }
}

impl Run<'_, '_> {
    fn run_all(&mut self) -> Result<(Linked, Costs), Misfit> {
        let start = self.reached;
        self.inspect(start)?;
        fit::check_objects(self.context, self.reserves)?;
        let ahead =
            Vec::from_iter(PassId::all().filter(|&id| id > start && id.stage() != Stage::Machine));
        for group in ahead.chunk_by(|&a, &b| order_of(a).is_some() && order_of(a) == order_of(b)) {
            match order_of(group[0]) {
                Some(order) => self.sweep(order, group)?,
                None => self.run_one(group[0])?,
            }
        }
        let linked = self.link()?;
        fit::check_image(self.context, Stages::made(&self.stages.lin), &linked, self.reserves)?;
        let costs = self.costs(&linked)?;
        Ok((linked, costs))
    }

    fn run_one(&mut self, id: PassId) -> Result<(), Misfit> {
        let context = self.context;
        let Stages { mid, rtl, ertl, ltl, lin, slots, selection, signatures } = &mut self.stages;
        let mut verdict = Ok(());
        match id.pass().action {
            _ if !id.pass().when.holds(
                self.pipeline.options,
                self.context.source,
                self.pipeline.is_cramped,
            ) => {}
            Action::Lower => *mid = self.pointers.map(|pointers| mid::lower(context, pointers)),
            Action::MidProgram(run) => run(Stages::made_mut(mid), context),
            Action::Select => (*rtl, *selection) = Some(select(Stages::made(mid), context)).unzip(),
            Action::Rtl(run) => Stages::made_mut(rtl).units.values_mut().for_each(run),
            Action::RtlProgram(run) => run(Stages::made_mut(rtl), context),
            Action::CallingConvention => {
                *ertl = Some(calling_convention::run(Stages::made(rtl), context))
            }
            Action::Allocate => {
                let ertl = Stages::made(ertl);
                let allocation =
                    allocate(ertl, self.reserves.room(context, &ertl.threads_with_frames()));
                verdict = allocation.check();
                *signatures = allocation.signatures();
                let Allocation { program, slots: taken, .. } = allocation;
                (*ltl, *slots) = (Some(program), taken);
            }
            Action::Ltl(run) => Stages::made_mut(ltl).units.values_mut().for_each(run),
            Action::Linearise => *lin = Some(linearise::run(Stages::made(ltl))),
            Action::Lin(run) => run(Stages::made_mut(lin), context),
            Action::Outline => {
                outline::run(Stages::made_mut(lin), context, self.reserves.outline_rounds)
            }
            Action::PadDelays => self.pad_delays()?,
            Action::PadBlocks => self.pad_blocks()?,
            Action::Source(_)
            | Action::Tentative(_)
            | Action::SourceOrRefuse(_)
            | Action::SourceAndWarn(_)
            | Action::MarkShared
            | Action::Place
            | Action::Mid(..)
            | Action::Link => {
                unreachable!("`{}` is run elsewhere", id.name())
            }
        }
        #[cfg(test)]
        crate::proof::faults::plant(id, &mut self.stages);
        self.inspect(id)?;
        Ok(verdict.map_err(|violation| self.blame.violation(id, violation))?)
    }

    /// Takes one function at a time through all of `group`.
    fn sweep(&mut self, order: Order, group: &[PassId]) -> Result<(), Diagnostic> {
        let Pipeline { options, verifies_each_pass, .. } = *self.pipeline;
        let program = Stages::made_mut(&mut self.stages.mid);
        let verifier = verifies_each_pass.then(|| Verifier::new(program, self.context));
        // The program is never wholly at a pass inside the group, so that state is put together.
        let (&last, inner) = group.split_last().expect("a group has a pass");
        let wanted = inner.iter().copied().find(|&id| self.pipeline.wants(id));
        let mut snapshot = wanted.map(|_| program.clone());
        let is_cramped = self.pipeline.is_cramped;
        let swept = for_each_function(
            program,
            order,
            self.context,
            &mut self.summaries,
            |function, scope| {
                for &id in group {
                    let pass = id.pass();
                    if let Action::Mid(_, run) = pass.action
                        && pass.when.holds(options, self.context.source, is_cramped)
                    {
                        run(function, scope);
                    }
                    if let Some(snapshot) = snapshot.as_mut().filter(|_| wanted == Some(id)) {
                        snapshot.functions.insert(scope.id, function.clone());
                    }
                    if let Some(verifier) = &verifier {
                        verifier
                            .function(scope.id, function)
                            .map_err(|violation| (id, violation))?;
                    }
                }
                Ok(())
            },
        );
        if let Some((id, snapshot)) = wanted.zip(snapshot) {
            self.keep(id, &mid::text::print::program(&snapshot, self.context));
        }
        swept.map_err(|(id, violation): (PassId, Violation)| {
            self.reached = id;
            self.blame.violation(id, violation)
        })?;
        self.inspect(last)
    }

    /// Prints the result of a pass if that is asked for, and then verifies it.
    fn inspect(&mut self, id: PassId) -> Result<(), Diagnostic> {
        self.reached = id;
        if self.pipeline.wants(id) {
            self.dump(id);
        }
        // Selection relies on the rules of mid. The checks of allocation and of the image cover the rest.
        if self.pipeline.verifies_each_pass || id == PassId::last_of(Stage::Mid) {
            self.stages
                .verify(id.stage(), self.context)
                .map_err(|it| self.blame.violation(id, it))?;
        }
        Ok(())
    }

    fn dump(&mut self, id: PassId) {
        match self.stages.print(id.stage(), self.context) {
            Some(code) => self.keep(id, &code),
            None => {
                let text = lockstep_annotate::labelled(self.context.source, self.pipeline.sources);
                self.pipeline.dump = Some(Dump { after: id, text });
            }
        }
    }

    fn keep(&mut self, id: PassId, code: &str) {
        let text = header(id, self.pipeline.options, self.reserves.stated_stack()) + code;
        self.pipeline.dump = Some(Dump { after: id, text });
    }

    fn link(&self) -> Result<Linked, Misfit> {
        let (context, target) = (self.context, &self.pipeline.options.target);
        let lin = Stages::made(&self.stages.lin);
        let ram = self.reserves.plan(context, &self.stages.slots, &lin.threads_with_frames());
        fit::check_ram(context, &ram, self.reserves)?;
        let priorities = Priorities {
            levels: target.priority_levels,
            are_usual: self.reserves.assumes_usual_nesting,
        };
        let linked = link(lin, context, &ram, priorities);
        Ok(linked.map_err(|error| self.blame.link_error(context, target, error))?)
    }

    fn costs(&self, linked: &Linked) -> Result<Costs, Diagnostic> {
        mcs51::costs(&linked.image, &self.context.core.timing.for_image(&linked.image)).map_err(
            |error| {
                let origin = error.origin.map(|origin| linked.origins[origin as usize]);
                self.blame.object_code_error(error, origin)
            },
        )
    }
}
