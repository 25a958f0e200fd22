//! Pointers that go to the host and come from it.
//!
//! Nothing tells how large the object behind a pointer is, so the host may reach all from there to
//! the end of its frame or its segment.

use lockstep_source::IntType;

use super::access::Reach;
use super::locate::FOREIGN;
use super::state::State;
use super::{Executor, Result, Scope, give_up};
use crate::Obstacle;
use crate::facts::{SITE_PIECES, Side};
use crate::input::Loan;
use crate::value::{Base, Piece, Value};

/// The generic pointers, as far from both ends of [`FOREIGN`] as any index goes.
pub const ADOPTED: Piece = Piece { low: 0x8100_0000, high: 0x81ff_ffff, ..FOREIGN };

impl Executor<'_> {
    pub(super) fn lend(
        &mut self,
        scope: Scope,
        at: usize,
        addresses: &Value,
        loan: Loan,
        state: &mut State,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        for piece in addresses.pieces().iter().filter(|it| state.area(it.base).is_some()) {
            let (start, end) = (
                if piece.base == Base::Number { self.statics.start } else { 0 },
                self.end_of(piece.base),
            );
            let Some(inside) = piece.within(start, end).filter(|_| start < end) else { continue };
            let segments = &self.prepared.input.memory.segments;
            let segment = segments.iter().find(|it| {
                piece.base == Base::Number
                    && it.is_whole
                    && (u64::from(it.address)..it.end().into()).contains(&inside.high)
            });
            if !self.statics.is_linked
                || (piece.base == Base::Number && !self.statics.is_end_known && segment.is_none())
            {
                return give_up(Obstacle::UnknownAddress, scope.function.code[at].span);
            }
            let end = segment.map_or(end, |it| it.end().into());
            bytes.push(Piece::new(piece.base, inside.low.min(end - 1), end - 1, 1));
        }
        // A string goes to many a function that does not say `const`.
        let is_constant = |it: &Piece| it.base == Base::Number && it.high < self.statics.variables;
        let may_write = loan.may_write && !bytes.iter().all(is_constant);
        let all: Value = bytes.iter().copied().collect();
        let reach = Reach { starts: bytes, is_external: false, ends: None };
        self.load(&reach, 1, state);
        for side in [Side::Read].into_iter().chain(may_write.then_some(Side::Write)) {
            let site = self.facts.instances[scope.id].sites.entry((at, side)).or_default();
            site.starts.join_within(&all, SITE_PIECES);
            site.bytes.join_within(&all, SITE_PIECES);
        }
        if may_write {
            self.store(&reach, &Value::any(IntType::U8), 1, false, state);
        }
        if loan.may_keep {
            self.sharing.has_news |= self.facts.kept.join_within(&all, SITE_PIECES);
            self.sharing.has_news |=
                may_write && self.sharing.exposed.join_within(&all, SITE_PIECES);
        }
        Ok(())
    }

    /// Null, an object of the host's, or what it has been lent.
    pub(super) fn adopted(&self, scope: Scope) -> Value {
        let lent =
            self.facts.kept_for(scope.id).map(|it| Piece::new(it.base, it.low, it.high + 1, 1));
        lent.chain([Piece::single(Base::Number, 0), ADOPTED]).collect()
    }

    pub(super) fn is_exposed(&self, bytes: Piece) -> bool {
        self.sharing.exposed.pieces().iter().any(|piece| piece.meet(bytes).is_some())
    }
}
