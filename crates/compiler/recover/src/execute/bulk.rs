//! The values that copies and fills move.

use super::Executor;
use super::access::{Part, Reach};
use super::area::{assemble, extract};
use super::state::State;
use crate::ir::U32;
use crate::value::{Piece, Value};

impl Executor<'_> {
    /// What a copy or a fill of a known length writes, in the parts that it was stored in.
    pub(super) fn read_parts(
        &mut self,
        to: &Reach,
        from: Option<&Reach>,
        byte: &Value,
        count: u64,
        state: &State,
    ) -> Vec<Part> {
        let (mut parts, mut done) = (Vec::new(), 0);
        while done < count {
            let source = from.map(|from| from.moved(done));
            let stored = source
                .as_ref()
                .and_then(|it| it.starts.first())
                .and_then(|it| state.area(it.base)?.run(it.low));
            let aligned = source.as_ref().unwrap_or(&to.moved(done)).alignment() as u8;
            let is_free = |source: &Reach, step: u8| {
                source.starts.iter().all(|it| {
                    state
                        .area(it.base)
                        .is_none_or(|area| area.run(it.low + u64::from(step)).is_none())
                })
            };
            let unwritten = (1..aligned)
                .take_while(|&step| source.as_ref().is_none_or(|it| is_free(it, step)))
                .count();
            let bytes = u64::from(stored.unwrap_or(1 + unwritten as u8)).min(count - done) as u8;
            let value = match &source {
                Some(source) => self.load(source, bytes, state),
                None => repeated(byte, bytes),
            };
            parts.push((done, value, bytes));
            done += u64::from(bytes);
        }
        parts
    }

    /// Any of the source's elements may go to any of the destination's.
    pub(super) fn move_any(
        &mut self,
        to: &Reach,
        from: Option<&Reach>,
        byte: &Value,
        count: &Value,
        state: &mut State,
    ) -> Value {
        let counts = Reach { starts: count.pieces().to_vec(), is_external: false, ends: None };
        let bytes =
            from.into_iter().chain([to, &counts]).map(Reach::alignment).min().expect("it has some");
        let most = count.bounds().map_or(U32.mask(), |it| it.1);
        let elements = |this: &Self, reach: &Reach| {
            let spread = |it: &Piece| {
                let last = this.end_of(it.base).min(reach.end(it.base)).checked_sub(bytes)?;
                Piece::new(it.base, it.low, it.high + most.checked_sub(bytes)?, bytes)
                    .within(0, last)
            };
            Reach {
                starts: reach.starts.iter().filter_map(spread).collect(),
                is_external: reach.is_external,
                ends: None,
            }
        };
        let value = match from {
            Some(from) => self.load(&elements(self, from), bytes as u8, state),
            None => repeated(byte, bytes as u8),
        };
        if !value.is_empty() {
            self.store(&elements(self, to), &value, bytes as u8, false, state);
        }
        value
    }
}

fn repeated(byte: &Value, bytes: u8) -> Value {
    assemble(&vec![(extract(byte, 4, 0, 1), 1); bytes.into()], bytes)
}
