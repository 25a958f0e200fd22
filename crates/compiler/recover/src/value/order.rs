//! Comparisons, on sets.

use lockstep_source::{Comparison, IntType};

use super::{Base, Piece, Value};

/// No frame has an address below this, so a pointer into one differs from null and from the other
/// small numbers that languages use for no pointer.
pub const LOW_ADDRESSES: u64 = 256;

impl Value {
    /// The members that compare so with some member of `right`.
    pub fn satisfying(&self, comparison: Comparison, int: IntType, right: &Self) -> Self {
        let mut kept = Vec::new();
        for &ours in &self.pieces {
            for &theirs in &right.pieces {
                keep(ours, comparison, int, theirs, &mut kept);
            }
        }
        let mut result = Self { marks: self.marks, ..kept.into_iter().collect() };
        if let Some(&Piece { low, high, .. }) = right.pieces.last() {
            let step = self.pieces.last().map_or(1, |piece| piece.stride.max(1));
            let (floor, ceiling) = match comparison {
                Comparison::Eq => (None, None),
                Comparison::Ne => (low.checked_add(step), high.checked_sub(step)),
                Comparison::Lt => (None, high.checked_sub(1)),
                Comparison::Le => (None, Some(high)),
                Comparison::Gt => (low.checked_add(1), None),
                Comparison::Ge => (Some(low), None),
            };
            result.note_floor(floor);
            result.note_ceiling(ceiling);
        }
        result
    }

    /// 1 where the comparison holds and 0 where it fails.
    pub fn compare(&self, comparison: Comparison, int: IntType, right: &Self) -> Self {
        let may = |comparison| {
            let mut kept = Vec::new();
            self.pieces.iter().any(|&ours| {
                right
                    .pieces
                    .iter()
                    .for_each(|&theirs| keep(ours, comparison, int, theirs, &mut kept));
                !kept.is_empty()
            })
        };
        if let Some((left, right)) = self.as_number().zip(right.as_number()) {
            return Self::number(
                lockstep_source::arith::compare(comparison, int, left, right).into(),
            );
        }
        match (may(comparison.negated()), may(comparison)) {
            (false, false) => Self::default(),
            (fails, holds) => Self::between((!fails).into(), holds.into()),
        }
    }

    /// Whether some members of the two have different bases, so that their addresses matter.
    pub fn mixes_bases(&self, other: &Self) -> bool {
        let pairs = self
            .pieces
            .iter()
            .flat_map(|ours| other.pieces.iter().map(move |theirs| (ours, theirs)));
        (self.has_pointers() || other.has_pointers())
            && pairs.into_iter().any(|(&ours, &theirs)| {
                ours.base != theirs.base && !is_low(ours) && !is_low(theirs)
            })
    }
}

fn is_low(piece: Piece) -> bool {
    piece.base == Base::Number && piece.high < LOW_ADDRESSES
}

fn keep(ours: Piece, comparison: Comparison, int: IntType, theirs: Piece, kept: &mut Vec<Piece>) {
    // Only a whole pointer has a meaningful offset.
    if ours.base != theirs.base || (ours.base != Base::Number && int.bytes != 4) {
        let is_apart = int.bytes == 4 && (is_low(ours) || is_low(theirs));
        return kept.extend((comparison != Comparison::Eq || !is_apart).then_some(ours));
    }
    // An offset below its frame is negative.
    let int = IntType { signed: int.signed || ours.base != Base::Number, ..int };
    let least = theirs.by_sign(int).map(|part| part.0).min().expect("it has a member");
    let most = theirs.by_sign(int).map(|part| part.1).max().expect("it has a member");
    let ranges = match comparison {
        Comparison::Eq => return kept.extend(ours.meet(theirs)),
        Comparison::Ne if theirs.stride != 0 || !ours.covers(theirs) => return kept.push(ours),
        Comparison::Ne => [Some((int.min(), least - 1)), Some((most + 1, int.max()))],
        Comparison::Lt => [Some((int.min(), most - 1)), None],
        Comparison::Le => [Some((int.min(), most)), None],
        Comparison::Gt => [Some((least + 1, int.max())), None],
        Comparison::Ge => [Some((least, int.max())), None],
    };
    for range in ranges.into_iter().flatten().filter(|(low, high)| low <= high) {
        let allowed = Piece::wrapped(ours.base, range, 1, int);
        kept.extend(allowed.filter_map(|it| ours.within(it.low, it.high)));
    }
}
