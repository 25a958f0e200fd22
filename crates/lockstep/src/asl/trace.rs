//! A run that keeps its events and their dependencies, as `lockstep asl trace` does.

use std::io::Write;

use lockstep_asl_eval::{Concrete, Failure, Machine, State};
use lockstep_asl_trace::{Event, Filter, Graph, Tracer, Watched};

use super::loading::initialise;
use super::world::World;
use super::{Execution, Program, Runner};
use crate::Error;

/// Which events a [`Trace`] keeps. By default it is all of them.
#[derive(Clone, Debug, Default)]
pub struct TraceFilter {
    is_only_globals: bool,
    inside: Option<String>,
}

/// The reads, writes and branches of a run, with their dependencies.
pub struct Trace<'a>(Graph<'a>);

impl Runner {
    /// As [`Self::run`]. A run that fails has its trace too, unless it has passed a limit.
    pub fn run_with_trace<'a>(
        &self,
        program: &'a mut Program,
        filter: &TraceFilter,
        output: &mut dyn Write,
    ) -> Result<(Execution, Option<Trace<'a>>), Error> {
        let entry = self.entry_point(program)?;
        let filter = filter.resolve(program)?;
        let (core, sources) = (&program.core, &program.sources);
        let mut state = State::new(core);
        let mut world = World::new(core, &mut program.host_functions, output);
        let mut graph = Graph::default();

        let watcher = Tracer::new(core, filter, |event: &Event| graph.add(event, sources));
        let backend = Watched { concrete: Concrete::new(&core.names, &mut world), watcher };
        let mut machine = Machine::new(core, &mut state, backend);
        let result = initialise(&mut machine, program.loading.as_ref()).and_then(|()| {
            let span = core.functions[entry].span;
            let started = machine.backend.watcher.start(entry, &[]);
            started.map_err(|fault| Failure { fault, span, calls: Vec::new() })?;
            machine.call(entry, Vec::new())
        });
        drop(machine);

        let is_too_long = result.as_ref().is_err_and(|failure| failure.fault.code() == "limit");
        let execution = Execution::new(result, world.output_error, state, core, sources);
        Ok((execution, (!is_too_long).then_some(Trace(graph))))
    }
}

impl TraceFilter {
    pub fn new() -> Self {
        Self::default()
    }

    /// As `--globals`: keeps only the reads and writes of global variables.
    #[must_use]
    pub fn only_globals(mut self, is_only_globals: bool) -> Self {
        self.is_only_globals = is_only_globals;
        self
    }

    /// As `--inside`: keeps only what happens during calls of this function, which must exist.
    #[must_use]
    pub fn inside(mut self, function: impl Into<String>) -> Self {
        self.inside = Some(function.into());
        self
    }

    fn resolve(&self, program: &Program) -> Result<Filter, Error> {
        let core = &program.core;
        let find = |name: &String| {
            let found = core.functions_called(name).find(|(_, it)| it.is_users(core));
            found.map(|(_, function)| function.name).ok_or_else(|| {
                program.error("TE_UI", format!("the specification has no function `{name}`"))
            })
        };
        let inside = self.inside.as_ref().map(find).transpose()?;
        Ok(Filter { globals: self.is_only_globals, inside })
    }
}

impl Trace<'_> {
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// For Graphviz.
    pub fn to_dot(&self) -> String {
        self.0.to_dot()
    }
}
