//! The table of passes. `CONTRIBUTING.md` shows how to add one.

use lockstep_diagnostics::Diagnostic;
use lockstep_joint::ltl::{Lin, Ltl};
use lockstep_joint::passes as joint;
use lockstep_joint::rtl::Rtl;
use lockstep_joint::syntax::{Program, Unit};
use lockstep_mid::passes as mid;
use lockstep_mid::schedule::Order::{self, Any, BottomUp, TopDown};
use lockstep_mid::schedule::Scope;
use lockstep_mid::{Context, Function, tree};
use lockstep_source::shape::{self, Level};
use lockstep_source::{self as source, label};

use self::When::{
    Always, ForSize, ForSizeOrShaped, ForSpeed, ForSpeedWithXram, Optimising, WithRoom,
};
use crate::{Options, Stage};

/// Every pass, in the order in which they run.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    pass("paging", Always, Action::SourceOrRefuse(tree::add_page)),
    pass("far-calls", Always, Action::Source(|it, _| tree::add_far_entries(it))),
    pass("resolve-callees", Always, Action::SourceOrRefuse(tree::resolve_callees)),
    pass("find-tasks", Always, Action::SourceOrRefuse(tree::find_tasks)),
    pass("tail-recursion", Optimising, Action::Source(|it, _| shape::remove_tail_recursion(it))),
    pass("critical-sections", Always, Action::Source(|it, _| shape::enter_sections_at_once(it))),
    pass("promote-locals", ForSize, Action::Tentative(tree::promote_locals)),
    pass("share-code", ForSize, Action::Tentative(tree::share_code)),
    pass("separate-threads", Always, Action::SourceOrRefuse(tree::separate_threads)),
    pass("static-locals", Always, Action::SourceAndWarn(|it, options| tree::make_locals_static(it, options.has_xram()))),
    pass("thread-locals", ForSize, Action::Source(|it, _| tree::index_by_thread(it))),
    pass("specialise", Optimising, Action::Source(|it, options| tree::specialise(it, options.has_xram(), options.level))),
    // Without external RAM, the software stack is internal too.
    pass("shallow-copies", ForSpeedWithXram, Action::Source(|it, _| shape::add_shallow_copies(it))),
    pass("inline", Always, Action::Source(|it, options| shape::inline_calls(it, options.level))),
    pass("rotate-loops", Optimising, Action::Source(|it, _| shape::rotate_loops(it))),
    pass("invert-loops", Optimising, Action::Source(|it, _| shape::invert_loops(it))),
    pass("unroll-loops", WithRoom, Action::Source(|it, _| shape::unroll_loops(it))),
    pass("split-loop-tests", WithRoom, Action::Source(|it, _| shape::split_loop_tests(it))),
    pass("split-divisions", WithRoom, Action::Source(|it, _| shape::split_divisions(it))),
    // It does nothing until a first build has failed to show that the recursion fits.
    pass("guard-stacks", Always, Action::Source(|it, options| shape::guard_stacks(it, &options.stack_limits))),
    pass("label", Always, Action::Source(|it, _| label::label(it))),
    pass("mark-shared", Always, Action::MarkShared),
    // If RAM falls short, `fit` starts again from here.
    pass("place", Always, Action::Place),

    pass("lower", Always, Action::Lower),
    pass("simplify-cfg", Always, Action::Mid(BottomUp, mid::simplify_cfg::run)),
    pass("split-pointers", Optimising, Action::Mid(BottomUp, mid::split_pointers::run)),
    pass("simplify", Always, Action::Mid(BottomUp, mid::simplify::run)),
    pass("simplify-cfg-2", Always, Action::Mid(BottomUp, mid::simplify_cfg::run)),
    pass("thread-jumps", Optimising, Action::Mid(BottomUp, mid::thread_jumps::run)),
    pass("simplify-cfg-3", Optimising, Action::Mid(BottomUp, mid::simplify_cfg::run)),
    pass("forward-loads", Optimising, Action::Mid(BottomUp, mid::forward_loads::run)),
    pass("propagate-addresses", Always, Action::Mid(TopDown, mid::propagate_addresses::run)),
    pass("simplify-2", Always, Action::Mid(TopDown, mid::simplify::run)),
    pass("simplify-cfg-4", Always, Action::Mid(TopDown, mid::simplify_cfg::run)),
    pass("forward-loads-2", Optimising, Action::Mid(TopDown, mid::forward_loads::run)),
    pass("fold-selects", Optimising, Action::Mid(TopDown, mid::fold_selects::run)),
    pass("hoist-common", Optimising, Action::Mid(TopDown, mid::hoist_common::run)),
    pass("licm", ForSpeed, Action::Mid(TopDown, mid::licm::run)),
    pass("promote", WithRoom, Action::Mid(TopDown, mid::promote::run)),
    pass("reduce-strength", WithRoom, Action::Mid(TopDown, mid::reduce_strength::run)),
    pass("count-loops", Optimising, Action::Mid(TopDown, mid::count_loops::run)),
    pass("simplify-cfg-5", Optimising, Action::Mid(TopDown, mid::simplify_cfg::run)),
    pass("simplify-3", Optimising, Action::Mid(TopDown, mid::simplify::run_if_it_loops)),
    pass("simplify-cfg-6", Optimising, Action::Mid(TopDown, mid::simplify_cfg::run)),
    pass("licm-2", WithRoom, Action::Mid(TopDown, mid::licm::run)),
    pass("narrow", Always, Action::Mid(TopDown, mid::narrow::run)),
    pass("post-increment-compare", Optimising, Action::Mid(TopDown, mid::post_increment_compare::run)),
    pass("dead-values", Always, Action::MidProgram(mid::dead_values::run)),
    pass("group-volatile", Always, Action::Mid(Any, mid::group_volatile::run)),
    pass("sink-increments", Always, Action::Mid(Any, mid::sink_increments::run)),

    pass("select", Always, Action::Select),
    pass("fold-loads", Always, Action::Rtl(joint::fold_loads::run)),
    pass("dead-code", Always, Action::RtlProgram(joint::dead_code::run)),
    pass("peephole-carry", Always, Action::Rtl(joint::peephole_carry::run)),
    pass("reuse-carry", Optimising, Action::Rtl(joint::reuse_carry::run)),
    pass("peephole-jbc", Always, Action::Rtl(joint::peephole_jbc::run)),
    pass("fold-volatile", Always, Action::Rtl(joint::fold_volatile::run)),
    pass("fold-stores", Always, Action::Rtl(joint::fold_stores::run)),
    pass("sink", Always, Action::Rtl(joint::sink::run)),
    pass("chain", Optimising, Action::Rtl(joint::chain::run)),
    pass("tail-calls", Always, Action::Rtl(joint::tail_calls::run)),
    pass("save-across-recursion", Always, Action::RtlProgram(joint::save_across_recursion::run)),

    pass("calling-convention", Always, Action::CallingConvention),

    pass("allocate", Always, Action::Allocate),
    pass("reuse-registers", Optimising, Action::Ltl(joint::reuse_registers::run)),
    pass("shorten", Optimising, Action::Ltl(joint::shorten::run)),
    pass("exchange", Optimising, Action::Ltl(joint::exchange::run)),
    pass("shorten-2", Optimising, Action::Ltl(joint::shorten::run)),
    pass("hoist-moves", Optimising, Action::Ltl(joint::hoist_moves::run)),
    pass("tunnel", Always, Action::Ltl(joint::tunnel::run)),

    pass("linearise", Always, Action::Linearise),
    pass("merge-tails", Optimising, Action::Lin(joint::merge_tails::run)),
    pass("outline", ForSizeOrShaped, Action::Outline),
    pass("chain-branches", Optimising, Action::Lin(joint::chain_branches::run)),
    pass("pad-delays", Always, Action::PadDelays),
    pass("pad-blocks", Always, Action::PadBlocks),

    pass("link", Always, Action::Link),
];

// A pass among those of a later stage would change a program that nothing reads any more.
const _: () = assert!(stages_are_in_order(), "a pass stands among those of another stage");

pub struct Pass {
    pub name: &'static str,
    pub when: When,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// Not at `-O0`.
    Optimising,
    ForSize,
    /// Also for a module, where LLVM has inlined as if for a far larger memory.
    ForSizeOrShaped,
    ForSpeed,
    ForSpeedWithXram,
    /// For speed, unless the program then does not fit.
    WithRoom,
}

/// What a pass works on. A variant without a function pointer is a pass with a signature of its
/// own, which `pipeline` calls by name.
#[derive(Clone, Copy)]
pub enum Action {
    Source(fn(&mut source::Program, &Options)),
    SourceOrRefuse(fn(&mut source::Program) -> Result<(), Diagnostic>),
    SourceAndWarn(fn(&mut source::Program, &Options) -> Vec<Diagnostic>),
    /// It may not pay, or not fit. If it tells of a change, the program is also compiled without
    /// such passes, and the better image is kept.
    Tentative(fn(&mut source::Program) -> bool),
    MarkShared,
    Place,
    Lower,
    /// Neighbours with the same order share one sweep: a function goes through all of them before
    /// the next one starts, so each sees the summaries of finished functions.
    Mid(Order, fn(&mut Function, &Scope)),
    MidProgram(fn(&mut lockstep_mid::Program, &Context)),
    Select,
    Rtl(fn(&mut Unit<Rtl>)),
    RtlProgram(fn(&mut Program<Rtl>, &Context)),
    CallingConvention,
    Allocate,
    Ltl(fn(&mut Unit<Ltl>)),
    Linearise,
    Lin(fn(&mut Lin, &Context)),
    Outline,
    PadDelays,
    PadBlocks,
    Link,
}

/// A position in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PassId(usize);

const fn pass(name: &'static str, when: When, action: Action) -> Pass {
    Pass { name, when, action }
}

const fn stages_are_in_order() -> bool {
    let mut position = 1;
    while position < PASSES.len() {
        let before = PASSES[position - 1].action.stage() as u8;
        let action = PASSES[position].action;
        if action.stage() as u8 != before + action.starts_stage() as u8 {
            return false;
        }
        position += 1;
    }
    true
}

impl When {
    pub fn holds(self, options: &Options, source: &source::Program, is_cramped: bool) -> bool {
        match self {
            Always => true,
            Optimising => options.level != Level::None,
            ForSize => options.level == Level::Size,
            ForSizeOrShaped => options.level.saves_bytes_in(source),
            ForSpeed => options.level == Level::Speed,
            WithRoom => options.level == Level::Speed && !is_cramped,
            ForSpeedWithXram => options.level == Level::Speed && options.has_xram(),
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Always => "",
            Optimising => "at -O2 and -Os",
            ForSize => "at -Os",
            ForSizeOrShaped => "at -Os, and for a module at -O2",
            ForSpeed => "at -O2",
            WithRoom => "at -O2, if the program then fits",
            ForSpeedWithXram => "at -O2, with external RAM",
        }
    }
}

impl Action {
    /// The stage of its result.
    pub const fn stage(self) -> Stage {
        match self {
            Self::Source(_)
            | Self::SourceOrRefuse(_)
            | Self::SourceAndWarn(_)
            | Self::Tentative(_)
            | Self::MarkShared
            | Self::Place => Stage::Source,
            Self::Lower | Self::Mid(..) | Self::MidProgram(_) => Stage::Mid,
            Self::Select | Self::Rtl(_) | Self::RtlProgram(_) => Stage::Rtl,
            Self::CallingConvention => Stage::Ertl,
            Self::Allocate | Self::Ltl(_) => Stage::Ltl,
            Self::Linearise | Self::Lin(_) | Self::Outline | Self::PadDelays | Self::PadBlocks => {
                Stage::Lin
            }
            Self::Link => Stage::Machine,
        }
    }

    const fn starts_stage(self) -> bool {
        matches!(
            self,
            Self::Lower
                | Self::Select
                | Self::CallingConvention
                | Self::Allocate
                | Self::Linearise
                | Self::Link
        )
    }
}

impl PassId {
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..PASSES.len()).map(Self)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|id| id.pass().name == name)
    }

    pub fn first_of(stage: Stage) -> Self {
        Self::all().find(|id| id.stage() == stage).expect("each stage has a pass")
    }

    pub fn last_of(stage: Stage) -> Self {
        Self::all().rfind(|id| id.stage() == stage).expect("each stage has a pass")
    }

    pub fn pass(self) -> &'static Pass {
        &PASSES[self.0]
    }

    pub fn name(self) -> &'static str {
        self.pass().name
    }

    pub fn stage(self) -> Stage {
        self.pass().action.stage()
    }
}

/// What `--emit passes` prints: a line for each pass, with its stage and when it runs.
pub fn list() -> String {
    let width = PASSES.iter().map(|pass| pass.name.len()).max().unwrap_or(0);
    let line = |Pass { name, when, action }: &Pass| {
        let line = format!("{name:width$}  {:7}  {}", action.stage(), when.describe());
        format!("{}\n", line.trim_end())
    };
    PASSES.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Emit;

    #[test]
    fn a_name_finds_its_own_pass() {
        for id in PassId::all().filter(|id| id.stage() != Stage::Machine) {
            assert_eq!(Emit::named(id.name()), Some(Emit::After(id)), "{}", id.name());
        }
    }
}
