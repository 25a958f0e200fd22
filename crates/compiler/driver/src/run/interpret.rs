//! Starts the interpreter of a stage on what the link has decided.

use lockstep_diagnostics::Diagnostic;
use lockstep_joint::run as joint;
use lockstep_joint::syntax::Base;
use lockstep_mid::run::{self as mid, Failure, Fault, World};
use lockstep_source::FuncId;
use lockstep_source::host::Host;
use lockstep_source::run as source;

use crate::fit::suggest_external;
use crate::pipeline::Stages;
use crate::{Build, Ending, Stage};

/// Runs a stage that the build has, other than the machine. `ram` is what each byte holds at reset,
/// for the stages after the source.
pub(crate) fn interpret(
    build: &Build,
    stage: Stage,
    root: FuncId,
    ram: Option<u8>,
    host: &mut dyn Host,
) -> Ending {
    let Stages { rtl, ertl, ltl, lin, .. } = stages_to_run(build, stage);
    let layout = &build.back.linked.layout;
    let code = &build.back.linked.image.bytes;
    let result = match stage {
        Stage::Source | Stage::Machine => return interpret_source(build, root, host),
        Stage::Mid => interpret_mid(build, root, ram, host, &mut ()),
        Stage::Rtl => joint::run(Stages::made(rtl), root, layout, code, ram, host),
        Stage::Ertl => joint::run(Stages::made(ertl), root, layout, code, ram, host),
        Stage::Ltl => joint::run(Stages::made(ltl), root, layout, code, ram, host),
        Stage::Lin => joint::run(Stages::made(lin), root, layout, code, ram, host),
    };
    match result {
        Ok(result) => Ending::Halted(result),
        Err(Failure { fault: Fault::Stopped, origin }) => Ending::Stopped(origin.span),
        Err(Failure { fault, origin }) => {
            let message = format!("at the {stage} stage, {fault}");
            Ending::Faulted(Diagnostic::error("fault", message).at(origin.span))
        }
    }
}

fn stages_to_run(build: &Build, stage: Stage) -> &Stages {
    let input = build.back.input.as_ref().filter(|_| stage == build.first_stage());
    input.unwrap_or(&build.back.stages)
}

fn interpret_source(build: &Build, root: FuncId, host: &mut dyn Host) -> Ending {
    match source::run(&build.source, root, &build.back.linked.layout.source, host) {
        Ok(result) => Ending::Halted(result),
        Err(source::Failure::Stopped { span }) => Ending::Stopped(span),
        Err(source::Failure::Fault(error)) if error.code == "stack-overflow" => {
            Ending::Faulted(suggest_external(build.target.sizes, error))
        }
        Err(source::Failure::Fault(error)) => Ending::Faulted(error),
    }
}

pub(crate) fn interpret_mid(
    build: &Build,
    root: FuncId,
    ram_at_reset: Option<u8>,
    host: &mut dyn Host,
    observer: &mut impl mid::Observer,
) -> Result<i16, Failure> {
    let layout = &build.back.linked.layout;
    let constants = layout.bases.iter().filter_map(|(base, &address)| match base {
        Base::Named(base) => Some((*base, address)),
        Base::Frame | Base::StackTop | Base::SpillArea => None,
    });
    let world = World {
        layout: &layout.source,
        constants: &constants.collect(),
        stack: layout.source.software_stacks[&build.source.functions[root].thread],
        code: &build.back.linked.image.bytes,
        internal_end: layout.ram.sizes.internal,
        external_end: layout.ram.sizes.external_end(),
        ram_at_reset,
        first_values: &layout.first_values,
        callee_sets: &build.calls.sets,
        depth_limits: &layout.depth_limits,
    };
    mid::run(Stages::made(&stages_to_run(build, Stage::Mid).mid), root, &world, host, observer)
}
