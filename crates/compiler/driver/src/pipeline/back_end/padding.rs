//! The passes that pad code to a time. Each links the program to learn what it takes so far.

use std::collections::BTreeMap;

use lockstep_bounds::{Bounds, Stated, Wanted};
use lockstep_diagnostics::Diagnostic;
use lockstep_joint::link::Linked;
use lockstep_joint::passes::pad_blocks::{self, Measures, Miss, Obstacle};
use lockstep_joint::passes::pad_delays;
use lockstep_mcs51::Costs;
use lockstep_mid::Context;
use lockstep_mid::facts::Padded;
use lockstep_mid::tree::Marked;
use lockstep_source::{Duration, LabelId, LabelKind};

use super::{Run, Stages, cycles_of};
use crate::analysis::Subject;
use crate::fit::Misfit;
use crate::report::duration;

/// After so many links, the pads of arms only grow, so that they cannot go to and fro.
const FREE_LINKS: usize = 8;
/// Where times depend on addresses, each block may unsettle the next.
const LINKS_PER_BLOCK: usize = 8;

/// A filler of so many cycles has an even number of bytes.
const STEADY_CYCLES: u32 = 9;

impl Run<'_, '_> {
    pub(super) fn pad_delays(&mut self) -> Result<(), Misfit> {
        let delays = &self.context.facts.delays;
        if !delays.is_empty() {
            let cycles = cycles_of(self.context.source, &self.costs(&self.link()?)?);
            pad_delays::run(
                Stages::made_mut(&mut self.stages.lin),
                delays,
                &cycles,
                &self.context.core.timing,
            );
        }
        Ok(())
    }

    pub(super) fn pad_blocks(&mut self) -> Result<(), Misfit> {
        let mut blocks = Vec::new();
        for padded in &self.context.facts.padded {
            blocks.push((padded, self.cycles_for(padded)?));
        }
        if blocks.is_empty() {
            return Ok(());
        }
        let mut rounds = None;
        for count in 0.. {
            let linked = self.link()?;
            let costs = &self.costs(&linked)?;
            let flow = &lockstep_mcs51::label_flow(&linked.image)
                .expect("its costs were counted on the same graph");
            let lin = Stages::made_mut(&mut self.stages.lin);
            let measures = Measures {
                flow,
                costs,
                rounds: rounds.as_ref().unwrap_or(const { &BTreeMap::new() }),
            };
            let (misses, has_changed) =
                pad_blocks::adjust(lin, &blocks, &measures, count < FREE_LINKS);
            let Some(&(position, miss)) = misses.first() else { break };
            if rounds.is_none() && matches!(miss, Miss::Obstacle(Obstacle::Loop(_))) {
                rounds = Some(self.count_rounds(&linked, costs));
                continue;
            }
            if count == FREE_LINKS && self.context.core.timing.is_odd_target_slow {
                for &(position, miss) in &misses {
                    if matches!(miss, Miss::Uneven { least, most, .. } if least < most) {
                        pad_blocks::lengthen_arms(lin, blocks[position].0, STEADY_CYCLES);
                    }
                }
            }
            let is_hopeless = matches!(miss, Miss::Obstacle(_)) || !has_changed;
            if is_hopeless || count > 2 * FREE_LINKS + LINKS_PER_BLOCK * blocks.len() {
                return Err(self.explain(blocks[position], miss, &linked).into());
            }
        }
        Ok(())
    }

    /// As [`Measures::rounds`]. The text of a stage has no source to count them on.
    fn count_rounds(&self, linked: &Linked, costs: &Costs) -> BTreeMap<LabelId, Option<u64>> {
        let Some(pointers) = self.pointers else { return BTreeMap::new() };
        let Context { source, calls, .. } = *self.context;
        let wanted = Wanted { is_rough: true, ..Wanted::default() };
        let (marked, stated, target) =
            (&Marked::default(), &Stated::default(), &self.pipeline.options.target);
        let subject = Subject { source, calls, pointers, marked, stated, linked, costs, target };
        let Bounds { mut rounds, reached, .. } = subject.bounds(wanted);
        let unreached = source
            .labels
            .iter()
            .filter(|(id, it)| it.kind == LabelKind::Loop && !reached.contains(*id));
        rounds.extend(unreached.map(|(id, _)| (id, Some(1))));
        rounds
    }

    fn cycles_for(&self, padded: &Padded) -> Result<u64, Diagnostic> {
        let cycles = match padded.padding.time {
            Duration::Cycles(cycles) => Some(cycles),
            Duration::Nanoseconds(time) => self.pipeline.options.target.cycles_in(time),
        };
        let error = match cycles {
            Some(cycles) if cycles <= i32::MAX as u64 => return Ok(cycles),
            Some(_) => {
                Diagnostic::error("limit", format!("one pad takes at most {} cycles", i32::MAX))
            }
            None => Diagnostic::error("padding", "a time needs the clock")
                .note("give the frequency of the processor's clock, as in `--clock 24MHz`"),
        };
        Err(error.at(self.context.source.labels[padded.start].span))
    }

    fn explain(&self, (padded, wanted): (&Padded, u64), miss: Miss, linked: &Linked) -> Diagnostic {
        let (labels, target) = (&self.context.source.labels, &self.pipeline.options.target);
        let subject = if padded.padding.is_round { "a round of this loop" } else { "this block" };
        let message = format!("{subject} cannot be padded to {}", duration(target, wanted));
        let error = Diagnostic::error("padding", message).at(labels[padded.start].span);
        match miss {
            Miss::TooSlow(cycles) => error.note(format!("it takes {}", duration(target, cycles))),
            Miss::Uneven { least, most, .. } if least == most => error.note(format!(
                "it comes to {most}, since a change of its pad changes the time of a jump; \
                 ask for a cycle more or less"
            )),
            Miss::Uneven { least, most, has_calls } => {
                let mut error = error.note(format!("it takes from {least} to {most} cycles"));
                if has_calls {
                    error = error.note("the branches of a function that it calls are not padded");
                }
                let variations = target.core.timing.for_image(&linked.image).variations;
                let causes =
                    variations.iter().map(|it| format!("on `{}`, {}", target.name, it.cause));
                causes
                    .fold(error, Diagnostic::note)
                    .note("`pad min`, `wait_us` and `wait_ms` ask only for a least time")
            }
            Miss::Obstacle(Obstacle::SideEntry) => error.note("a `goto` or a `case` leads into it"),
            Miss::Obstacle(Obstacle::Loop(label)) => error.note_at(
                labels[label].span,
                "the number of these rounds is not known to be constant; \
                 `pad round` pads each of them",
            ),
            Miss::Obstacle(Obstacle::Unknown(label)) => error.note_at(
                labels[label].span,
                "from here it calls through a pointer, or goes to code of unknown time",
            ),
        }
    }
}
