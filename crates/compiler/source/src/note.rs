//! What a program says of its own time. A note changes nothing that a run computes.

use lockstep_diagnostics::Span;

use crate::walk::contains;
use crate::{Cause, Function, GlobalId, Place, PlaceKind, Program, Space, StmtKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// It stands directly in a loop, and is passed at most this often each time the loop is entered.
    Rounds(u32),
    /// It starts a function, of which at most this many calls are active at once.
    Depth(u32),
    /// It starts a function, and limits each call.
    Budget(Budget),
    /// It starts a handler, and gives the least time between two of its requests.
    Period(Duration),
    /// It starts a handler, which must have ended within this time of each request.
    Deadline(Duration),
    /// It stands before a loop or a call, whose span it has. That ends within this time.
    Wait(Duration),
    /// It limits the statements up to the matching `End`, which is in the same block.
    Begin(Budget),
    End,
    /// It stands directly in a delay loop, once in each round. The round is to take as long as this
    /// work, not counting the rounds of the loops inside it.
    Delay(Work),
    /// It stands in an innermost loop, and is passed at most once in any 256 rounds in a row.
    Seldom,
    /// The statements up to the matching `PadEnd`, which is in the same block, are padded to a time.
    PadBegin(Padding),
    /// The rest of that time passes here: last among those statements, or once in each round.
    PadRest,
    /// It starts an arm among those statements, which is padded to the time of the other.
    PadArm,
    PadEnd,
    /// A trap follows, with nothing before it that can fail or end.
    Trap(Cause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    pub time: Duration,
    /// The time is that of each round of a loop.
    pub is_round: bool,
    /// Any longer time will do.
    pub is_minimum: bool,
}

/// As the pragma and the text of a stage spell it.
impl std::fmt::Display for Padding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let round = if self.is_round { "round " } else { "" };
        let minimum = if self.is_minimum { "min " } else { "" };
        write!(formatter, "{round}{minimum}{}", self.time)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duration {
    Cycles(u64),
    Nanoseconds(u64),
}

impl Duration {
    /// `unit` is `cycles`, `ns`, `us` or `ms`.
    pub fn of(count: u64, unit: &str) -> Option<Self> {
        let nanoseconds = match unit {
            "cycles" => return Some(Self::Cycles(count)),
            "ns" => 1,
            "us" => 1_000,
            "ms" => 1_000_000,
            _ => return None,
        };
        Some(Self::Nanoseconds(count.saturating_mul(nanoseconds)))
    }

    /// A decimal number with a unit of time, such as `1.25us`. It is rounded to nanoseconds.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, unit) =
            text.split_at(text.find(|it: char| it != '.' && !it.is_ascii_digit())?);
        let Self::Nanoseconds(scale) = Self::of(1, unit)? else { return None };
        Some(Self::Nanoseconds((number.parse::<f64>().ok()? * scale as f64).round() as u64))
    }
}

impl std::fmt::Display for Duration {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Cycles(count) => write!(formatter, "{count} cycles"),
            Self::Nanoseconds(count) => write!(formatter, "{count} ns"),
        }
    }
}

/// So many instructions of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// On the accumulator or a register.
    pub plain: u32,
    /// Between direct addresses.
    pub moves: u32,
    /// Branches, jumps, calls and returns.
    pub jumps: u32,
}

impl Work {
    pub const NONE: Self = Self { plain: 0, moves: 0, jumps: 0 };

    pub fn classic_cycles(self) -> u32 {
        self.plain + 2 * (self.moves + self.jumps)
    }
}

impl std::ops::Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            plain: self.plain + other.plain,
            moves: self.moves + other.moves,
            jumps: self.jumps + other.jumps,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub time: Duration,
    /// Every way through must take just that long.
    pub is_exact: bool,
}

/// Whether it asks for a time, or limits one.
pub(crate) fn is_about_time(stmt: &StmtKind) -> bool {
    matches!(stmt, StmtKind::Note(note) if !matches!(note, Note::Rounds(_) | Note::Depth(_) | Note::Trap(_)))
}

impl Function {
    pub fn has_delay_loop(&self) -> bool {
        contains(&self.body, |it| matches!(it, StmtKind::Note(Note::Delay(_))))
    }

    /// The budgets of a whole call.
    pub fn budgets(&self) -> impl Iterator<Item = (Budget, Span)> {
        self.body.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Note(Note::Budget(budget)) => Some((budget, stmt.span)),
            _ => None,
        })
    }
}

impl Program {
    /// Whether it limits the time of any function or block.
    pub fn has_budgets(&self) -> bool {
        let is_budget =
            |it: &StmtKind| matches!(it, StmtKind::Note(Note::Budget(_) | Note::Begin(_)));
        self.functions.values().any(|function| contains(&function.body, is_budget))
    }

    /// The globals that are EA or IE, each with the value from which on it enables interrupts.
    pub fn interrupt_switches(&self) -> InterruptSwitches {
        let switches =
            self.globals.iter().filter_map(|(id, global)| match (global.space?, global.address?) {
                (Space::Bit, 0xaf) => Some((id, 1)),
                (Space::Sfr, 0xa8) => Some((id, 0x80)),
                _ => None,
            });
        InterruptSwitches(switches.collect())
    }
}

pub struct InterruptSwitches(Vec<(GlobalId, u8)>);

impl InterruptSwitches {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn threshold(&self, place: &Place) -> Option<u8> {
        let PlaceKind::Global(id) = place.kind else { return None };
        self.0.iter().find(|(switch, _)| *switch == id).map(|&(_, threshold)| threshold)
    }
}
