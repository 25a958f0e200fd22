//! A run that counts the lines, branches and semantic rules that it uses.

use std::io::Write;

use lockstep_asl_eval::{Concrete, Machine, State};
use lockstep_asl_trace::{self as trace, Watched};

use super::loading::initialise;
use super::world::World;
use super::{Execution, Program, Runner};
use crate::Error;

/// What a run has used. It is exact only under [`Options::exact_coverage`](super::Options::exact_coverage).
pub struct Coverage<'a> {
    program: &'a Program,
    counts: trace::Coverage,
}

impl Runner {
    /// As [`Self::run`]. A run that fails has its coverage too.
    pub fn run_with_coverage<'a>(
        &self,
        program: &'a mut Program,
        output: &mut dyn Write,
    ) -> Result<(Execution, Coverage<'a>), Error> {
        let entry = self.entry_point(program)?;
        let core = &program.core;
        let mut state = State::new(core);
        let mut world = World::new(core, &mut program.host_functions, output);
        let (result, counts) = {
            let concrete = Concrete::new(&core.names, &mut world);
            let backend = Watched { concrete, watcher: trace::Coverage::default() };
            let mut machine = Machine::new(core, &mut state, backend);
            let result = initialise(&mut machine, program.loading.as_ref())
                .and_then(|()| machine.call(entry, Vec::new()));
            (result, machine.backend.watcher)
        };
        let execution = Execution::new(result, world.output_error, state, core, &program.sources);
        Ok((execution, Coverage { program, counts }))
    }
}

impl Coverage<'_> {
    /// As `--show-rules`: the names of the ASL Reference's semantic rules, in alphabetical order.
    pub fn rules(&self) -> Vec<String> {
        self.counts.rules(&self.program.core).into_iter().collect()
    }

    /// As `--coverage`: the lines and branches, for `genhtml`.
    pub fn to_lcov(&self) -> String {
        self.counts.to_lcov(&self.program.core, &self.program.sources)
    }
}
