//! A compiled program, at every stage.

use std::borrow::Cow;

use cranelift_entity::SecondaryMap;
use lockstep_bounds::Stated;
use lockstep_diagnostics::{Diagnostic, FileId};
use lockstep_joint::ltl::Lin;
use lockstep_mcs51::Timing;
use lockstep_mid::memory::Pointers;
use lockstep_mid::tree::Marked;
use lockstep_recover::{LINEAR_MEMORY, Obstacle};
use lockstep_sim::PinScript;
use lockstep_source::calls::CallGraph;
use lockstep_source::{self as source, LabelId, Symbol, TypeId};

use crate::emit::Dump;
use crate::failure::Failure;
use crate::inputs::Scenario;
use crate::link_inputs::Linked;
use crate::pipeline::{BackEnd, Compiled, Fitted, Front, Stages, cycles_of, least_cycles_of};
use crate::stack_guard::Recursion;
use crate::{Options, Stage, Target, chip, sdcc};

pub struct Build {
    /// If the input is the text of a later stage, its functions have no bodies.
    pub(crate) source: source::Program,
    pub(crate) calls: CallGraph,
    /// What each pointer may reach. Only a program with a source has this.
    pub(crate) pointers: Option<Pointers>,
    pub(crate) marked: Marked,
    pub(crate) stated: Stated,
    pub(crate) fitted: Option<Fitted>,
    pub(crate) back: BackEnd,
    pub target: Target,
    /// The text of the WebAssembly module, if it is one.
    pub(crate) module: Option<FileId>,
    pub(crate) linear_memory: Option<LinearMemory>,
    /// The most cycles of each label's cost, and the least. They differ only where `timing` varies.
    pub(crate) cycles: SecondaryMap<LabelId, u32>,
    pub(crate) least_cycles: SecondaryMap<LabelId, u32>,
    /// The target's, as far as it concerns this image.
    pub(crate) timing: Timing,
    /// What the world does to the machine.
    pub(crate) pins: PinScript,
    /// What its volatile reads give in a run, and when interrupts are raised.
    pub(crate) replay: Option<Scenario>,
    pub(crate) dump: Option<Dump>,
    /// Only a program with a source and with recursion has this.
    pub(crate) recursion: Option<Recursion>,
    /// A run that crosses one of them has filled a software stack.
    pub(crate) overflow_labels: Vec<LabelId>,
    /// Those among its inputs, without the members of libraries.
    pub(crate) objects: Vec<Linked>,
}

/// A WebAssembly module's memory, where it is one array.
#[derive(Clone, Copy)]
pub(crate) struct LinearMemory {
    pub bytes: u32,
    /// No access can go beyond it.
    pub is_enough: bool,
    /// It starts external RAM, at a fixed address.
    pub is_in_place: bool,
    /// Why it has not become objects.
    pub obstacle: Obstacle,
}

impl Build {
    pub(crate) fn new(compiled: Compiled, options: &Options) -> Result<Self, Failure> {
        let Compiled { front, back, dump, .. } = compiled;
        let Front { source, calls, pointers, marked, stated, fitted } = front;
        let build = Self {
            cycles: cycles_of(&source, &back.costs),
            least_cycles: least_cycles_of(&source, &back.costs),
            timing: options.target.core.timing.for_image(&back.linked.image),
            pins: options.pins.clone(),
            replay: None,
            recursion: None,
            overflow_labels: source::shape::overflow_labels(&source),
            source,
            calls,
            pointers,
            marked,
            stated,
            fitted,
            back,
            target: options.target.clone(),
            module: None,
            linear_memory: None,
            dump,
            objects: Vec::new(),
        };
        match sdcc::check_build(&options.sdcc, &build).and_then(|()| chip::check(&build)) {
            Ok(()) => Ok(build),
            Err(error) => Err(Failure { dump: build.dump, ..error.into() }),
        }
    }

    /// The image, as the text of an Intel HEX file.
    pub fn hex(&self) -> String {
        self.back.linked.image.to_hex()
    }

    /// The image from its first byte to its last, with 0xff in the gaps.
    pub fn binary(&self) -> &[u8] {
        let image = &self.back.linked.image;
        &image.bytes[image.segments().next().map_or(0, |first| first.start)..]
    }

    /// The program as C that counts its own cycles.
    pub fn annotated(&self) -> Result<String, Diagnostic> {
        self.require(Stage::Source)?;
        let linked = &self.back.linked;
        let link = lockstep_annotate::Link {
            reset: self.target.sizes.code_start.into(),
            entries: linked.entries.clone(),
            symbols: linked.symbols.clone(),
        };
        let mut source = Cow::Borrowed(&self.source);
        // SDCC would put its own objects on top of an array at a fixed address.
        if self.linear_memory.is_some_and(|it| it.obstacle != Obstacle::Hardware) {
            for global in source.to_mut().globals.values_mut() {
                if global.name == LINEAR_MEMORY && global.address == Some(0) {
                    global.address = None;
                }
            }
        }
        let text = lockstep_annotate::annotated(&source, &self.cycles, &link)?;
        let remark =
            "/* Some times vary on this core, so __cost ends as the most that the run takes. */\n";
        Ok(if self.variations().is_empty() { text } else { format!("{remark}{text}") })
    }

    /// Why some costs are ranges. It is empty if all are exact.
    pub fn variations(&self) -> Vec<&str> {
        if self.source.labels.keys().all(|label| self.cycles[label] == self.least_cycles[label]) {
            return Vec::new();
        }
        match &self.timing.variations[..] {
            [] => vec![
                "some code has ways that take different times on this core, and no label between them",
            ],
            variations => variations.iter().map(|it| it.cause.as_str()).collect(),
        }
    }

    /// The stage in which the input is written. The build has all later ones too.
    pub fn first_stage(&self) -> Stage {
        self.back.first_stage
    }

    pub fn stages(&self) -> impl Iterator<Item = Stage> + use<> {
        let first = self.first_stage();
        Stage::ALL.into_iter().filter(move |&stage| stage >= first)
    }

    pub(crate) fn require(&self, stage: Stage) -> Result<(), Diagnostic> {
        if stage >= self.first_stage() {
            return Ok(());
        }
        let message = format!(
            "the input is {} text, so the program has no {stage} stage",
            self.first_stage()
        );
        Err(Diagnostic::error("inputs", message))
    }

    /// The name and the type of a variable.
    pub(crate) fn object(&self, symbol: Symbol) -> (&str, TypeId) {
        match symbol {
            Symbol::Global(id) => (&self.source.globals[id].name, self.source.globals[id].ty),
            Symbol::Local(function, id) => {
                let local = &self.source.functions[function].locals[id];
                (&local.name, local.ty)
            }
            Symbol::Function(_) => unreachable!("a function is not an object"),
        }
    }

    pub(crate) fn lin(&self) -> &Lin {
        Stages::made(&self.back.stages.lin)
    }

    /// Whether the other stages can only follow a run of the machine.
    pub(crate) fn is_led_by_machine(&self) -> bool {
        self.marked.touches_hardware || self.replay.is_some()
    }

    /// Whether it has handlers, be they only assembly.
    pub(crate) fn has_interrupts(&self) -> bool {
        !self.source.handlers.is_empty() || !self.back.linked.stack.handlers.is_empty()
    }

    pub(crate) fn has_assembly(&self) -> bool {
        self.source.has_assembly() || !self.lin().assemblies.is_empty()
    }
}
