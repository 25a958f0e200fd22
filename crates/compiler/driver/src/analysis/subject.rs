//! Gathers what the bounds need to know of a program, its image and its chip.

use cranelift_entity::EntitySet;
use lockstep_bounds::{Bounds, Input, Stated, Wanted, analyse};
use lockstep_joint::link::Linked;
use lockstep_mcs51::controller::Controller;
use lockstep_mcs51::flow::{Graph, NodeId};
use lockstep_mcs51::holds::{Holds, holds};
use lockstep_mcs51::{Costs, EntryKind, Mnemonic, Timing};
use lockstep_mid::memory::Pointers;
use lockstep_mid::tree::Marked;
use lockstep_source::calls::CallGraph;
use lockstep_source::{FuncId, Program};

use crate::Target;
use crate::pipeline::{cycles_of, least_cycles_of};

/// A vector of assembly that needs more jumps than these is a handler of its own.
const MOST_JUMPS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub source: &'a Program,
    pub calls: &'a CallGraph,
    pub pointers: &'a Pointers,
    pub marked: &'a Marked,
    pub stated: &'a Stated,
    pub linked: &'a Linked,
    pub costs: &'a Costs,
    pub target: &'a Target,
}

/// How the image takes interrupts.
#[derive(Default)]
pub(crate) struct Hardware {
    pub controller: Controller,
    pub holds: Holds,
    /// The most cycles of the jumps by which a vector of assembly leads to a handler. None if one
    /// leads to other code.
    pub dispatch: Option<u64>,
}

impl Subject<'_> {
    pub fn bounds(self, wanted: Wanted) -> Bounds {
        self.analyse(wanted).0
    }

    pub fn analyse(self, wanted: Wanted) -> (Bounds, Hardware) {
        let Self { source: program, calls, pointers, marked, stated, linked, costs, target } = self;
        let needs_graph = program.has_assembly()
            || !linked.stack.handlers.is_empty()
            || !program.interrupt_switches().is_empty();
        let decode =
            || Graph::decode(&linked.image).expect("its costs were counted on the same graph");
        let graph = needs_graph.then(decode);
        let hardware = self.hardware(graph.as_ref());
        let input = Input {
            program,
            calls,
            pointers,
            marked,
            stated,
            layout: &linked.layout.source,
            cycles: &cycles_of(program, costs),
            least_cycles: &least_cycles_of(program, costs),
            graph: graph.as_ref().filter(|_| program.has_assembly()),
            holds: &hardware.holds,
            controller: &hardware.controller,
            preempting: &Vec::from_iter(linked.nesting.preempting.iter().copied()),
            reentered: &Vec::from_iter(linked.nesting.reentered.keys().copied()),
            has_foreign_handlers: hardware.dispatch.is_none(),
            has_boot_loader: target.sizes.code_start != 0,
            strays: &strays(linked),
        };
        (analyse(&input, wanted), hardware)
    }

    fn hardware(self, graph: Option<&Graph>) -> Hardware {
        let controller = match &self.target.controller {
            Some(controller) => controller.clone(),
            None if self.linked.nesting.is_classic => Controller::classic(),
            None => Controller::common(),
        };
        let Some(graph) = graph else {
            return Hardware { controller, holds: Holds::default(), dispatch: Some(0) };
        };
        let timing = &self.target.core.timing.for_image(&self.linked.image);
        let vectors = self.linked.stack.handlers.iter().filter_map(|it| graph.ids.get(it));
        let mut dispatches = vectors.map(|&vector| dispatch(graph, timing, vector));
        Hardware {
            holds: holds(graph, timing, &controller.holding_registers()),
            dispatch: dispatches.try_fold(0, |most, cycles| Some(most.max(cycles?))),
            controller,
        }
    }
}

/// The cycles of the jumps from a vector to a handler, or to a `RETI`.
fn dispatch(graph: &Graph, timing: &Timing, vector: NodeId) -> Option<u64> {
    let (mut node, mut cycles) = (&graph.nodes[vector], 0);
    for _ in 0..=MOST_JUMPS {
        if node.entry == Some(EntryKind::Handler) || node.instruction.mnemonic == Mnemonic::Reti {
            return Some(cycles);
        }
        cycles += u64::from(timing.most(node.opcode, node.address));
        node = &graph.nodes[node.taken.filter(|_| node.next.is_none())?.to];
    }
    None
}

/// The functions that have a part in a return that may go astray.
fn strays(linked: &Linked) -> EntitySet<FuncId> {
    let mut strays = EntitySet::new();
    for doubt in linked.stack.doubts.iter().filter(|it| !it.stray_returns.is_empty()) {
        let returns = doubt.stray_returns.iter().map(|&address| linked.image.origin(address));
        let origins = returns.chain([doubt.error.origin]).flatten();
        strays.extend(origins.map(|origin| linked.origins[origin as usize].function));
    }
    strays
}
