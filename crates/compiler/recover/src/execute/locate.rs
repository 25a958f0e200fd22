//! Which of the addresses that an access may have lie in statics, in frames and in external RAM.
//!
//! A module from a linker has no use for the rest: its language keeps a pointer within its object,
//! so an address just outside a frame or the statics only shows that the sets are too coarse.

use lockstep_diagnostics::Span;

use super::state::State;
use super::{Executor, Result, give_up};
use crate::Obstacle;
use crate::input::{GLOBAL_BASE, Memory};
use crate::value::{Base, LOW_ADDRESSES, Piece, Value};

const ADDRESS_SPACE: u64 = 1 << 16;
/// A pointer that steps out of its object lands at most this far away.
const MARGIN: u64 = 256;
/// No more than this can be an object that has no size on record.
pub const MAX_REACH: u64 = 1 << 14;

/// The addresses of the host's objects. Each has a generic pointer in its low three bytes.
pub const FOREIGN: Piece =
    Piece { base: Base::Number, low: 0x8000_0000, high: 0x8fff_ffff, stride: 1 };

#[derive(Clone, Copy)]
pub struct Statics {
    pub start: u64,
    /// Where those that can be written start.
    pub variables: u64,
    /// If it is not known, it is as far as they may go.
    pub end: u64,
    pub is_end_known: bool,
    pub is_linked: bool,
    pub has_external: bool,
    pub has_foreign: bool,
}

impl Statics {
    /// A heap counts as statics whose end is not known.
    pub fn of(memory: &Memory, has_heap: bool, has_external: bool) -> Self {
        let Some(linked) = memory.linked else {
            return Self {
                start: 0,
                variables: 0,
                end: memory.declared,
                is_end_known: false,
                is_linked: false,
                has_external,
                has_foreign: false,
            };
        };
        let lowest = memory.segments.iter().map(|segment| segment.address).min();
        let start = match linked.stack_top {
            Some(top) if memory.is_stack_first() => top,
            _ => lowest.unwrap_or(GLOBAL_BASE).min(GLOBAL_BASE),
        };
        let known_end =
            linked.data_end.filter(|_| !has_heap).map(|end| end.max(memory.segments_end()));
        let furthest = u64::from(start.max(memory.segments_end())) + ADDRESS_SPACE;
        let end = known_end.map_or(furthest.min(memory.declared), u64::from);
        let constants =
            memory.segments.iter().filter(|it| it.is_read_only && Some(it.address) == lowest);
        let variables = constants.map(|it| it.end()).max().unwrap_or(start).into();
        Self {
            start: start.into(),
            variables,
            end,
            is_end_known: known_end.is_some(),
            is_linked: true,
            has_external,
            has_foreign: false,
        }
    }

    pub(super) fn number(self, bits: u64) -> Value {
        let mut value = Value::number(bits);
        value.marks.is_address = self.has_external && (self.start..self.end).contains(&bits);
        value
    }

    /// Whether a device that is given this value may take it for an address in linear memory.
    pub(super) fn is_for_hardware(self, value: &Value) -> bool {
        self.has_external && (value.marks.is_address || value.has_pointers())
    }
}

/// The addresses of one execution of an access.
#[derive(Default)]
pub struct Located {
    pub memory: Vec<Piece>,
    pub external: Vec<Piece>,
    pub is_tested: bool,
}

impl Executor<'_> {
    /// `is_literal` says that the address is a constant in the text.
    pub(super) fn locate(
        &self,
        addresses: &Value,
        bytes: u64,
        is_literal: bool,
        state: &State,
        span: Span,
    ) -> Result<Located> {
        let Statics { start, end, is_end_known, is_linked, has_external, has_foreign, .. } =
            self.statics;
        let (mut located, mut outside) = (Located::default(), Vec::new());
        for &piece in addresses.pieces() {
            let inside = match piece.base {
                Base::Frame(id) if state.area(piece.base).is_none() => {
                    if self.facts.instances[id].threads != 1 << self.thread {
                        return give_up(Obstacle::SharedFrame, span);
                    }
                    continue;
                }
                Base::Frame(_) => self
                    .end_of(piece.base)
                    .checked_sub(bytes)
                    .and_then(|last| piece.within(0, last)),
                Base::Number => end.checked_sub(bytes).and_then(|last| piece.within(start, last)),
            };
            located.memory.extend(inside);
            if piece.base != Base::Number {
                continue;
            }
            let foreign = piece.meet(FOREIGN).filter(|_| has_foreign);
            located.external.extend(foreign);
            if foreign.is_some() && inside.is_none() {
                continue;
            }
            let is_wild =
                inside.is_some_and(|it| piece.low + MARGIN < start || (it != piece && !is_linked));
            let is_too_wide = inside.is_some_and(|it| it.high - it.low > MAX_REACH);
            if (!is_end_known && (is_wild || is_too_wide)) || (!is_linked && inside.is_none()) {
                return give_up(Obstacle::UnknownAddress, span);
            }
            located.is_tested |= is_wild;
            outside.extend(
                Some(piece).filter(|_| inside.is_none() || (is_wild && piece.high < ADDRESS_SPACE)),
            );
        }
        let is_alone = located.memory.is_empty() && located.external.is_empty();
        for piece in outside {
            let is_overshoot =
                piece.low + MARGIN >= start && piece.high < end + MARGIN && !is_literal;
            let is_null = piece.high < LOW_ADDRESSES && !is_literal && !(is_alone && has_external);
            match piece.within(0, ADDRESS_SPACE.saturating_sub(bytes)) {
                _ if is_overshoot => {}
                // A small stack leaves no room for a device among its addresses.
                _ if is_literal && start < ADDRESS_SPACE && piece.low < start => {
                    return give_up(Obstacle::UnknownAddress, span);
                }
                Some(low) if !is_null && low == piece => located.external.push(piece),
                _ => located.is_tested |= is_alone,
            }
        }
        Ok(located)
    }

    pub(super) fn end_of(&self, base: Base) -> u64 {
        let Base::Frame(id) = base else { return self.statics.end };
        self.scope(id).function.frame.into()
    }
}
