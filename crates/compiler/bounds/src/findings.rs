//! What the analysis tells beside the times: of loops, of stretches with interrupts off, and of what it
//! has taken for granted.

use lockstep_diagnostics::Span;
use lockstep_source::FuncId;

/// What ends a loop. Of two contexts, the later verdict counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// Its own tests.
    Counted,
    /// The end of an object that it walks through.
    Object,
    /// A pragma or a fact.
    Stated,
    /// Only the hardware, or a handler.
    Wait,
    /// Nothing, and it is meant so.
    Endless,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct LoopFinding {
    pub function: FuncId,
    pub is_assembly: bool,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// The loop ends within the object that it walks through.
    EndsInObject,
    /// The loop goes round at most so often.
    Rounds(u32),
    /// At most so many calls of the function are active.
    Depth(u32),
    /// The wait or the call takes at most these cycles.
    Takes(u64),
    /// The call does not return.
    NoReturn,
    /// The access stays in its object.
    StaysInObject,
}

/// The stretches with interrupts off that have all this in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StretchKey {
    /// The one that is kept out, by its own enable bit. None if all are.
    pub handler: Option<FuncId>,
    /// None for the time from when requests may come until the handler is first enabled.
    pub start: Option<Span>,
    /// The pre-main, the handler or the task that runs it.
    pub thread: FuncId,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Enabled,
    /// The program stops, or nothing turns that interrupt on again.
    Never,
    /// One interrupt is left off. By the end of the analysis it has become one of the others.
    Suspended,
}
