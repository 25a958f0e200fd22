//! One execution of a load, a store, a copy or a fill: where it may go, and what is recorded of that.

use lockstep_source::{BinaryOp, IntType};

use super::locate::{FOREIGN, Located, MAX_REACH};
use super::state::{State, zeros};
use super::{Executor, Result, Scope, give_up};
use crate::Obstacle;
use crate::facts::{SITE_PIECES, Side, Site};
use crate::ir::{Address, Inst, Op, U32};
use crate::value::{Base, Piece, Value};

/// A copy of up to this many bytes keeps each of them apart.
const MAX_DETAILED: u64 = 512;

/// An offset, a value and its bytes.
pub(super) type Part = (u64, Value, u8);

/// One execution of an access.
pub(super) struct Reach {
    pub starts: Vec<Piece>,
    /// It may go to external RAM or to the host's objects instead.
    pub is_external: bool,
    /// For a copy or a fill whose length varies, the addresses at which it may end.
    pub ends: Option<Value>,
}

impl Reach {
    pub fn single(&self) -> Option<(Base, u64)> {
        match self.starts[..] {
            [Piece { base, low, stride: 0, .. }] if !self.is_external => Some((base, low)),
            _ => None,
        }
    }

    pub fn moved(&self, step: u64) -> Self {
        let moved =
            |piece: &Piece| Piece { low: piece.low + step, high: piece.high + step, ..*piece };
        Self {
            starts: self.starts.iter().map(moved).collect(),
            is_external: self.is_external,
            ends: None,
        }
    }

    /// None of its bytes in the area of `base` lies from here on.
    pub fn end(&self, base: Base) -> u64 {
        let ends = self.ends.iter().flat_map(Value::pieces).filter(|it| it.base == base);
        ends.map(|it| it.high).max().unwrap_or(u64::MAX)
    }

    pub fn alignment(&self) -> u64 {
        1 << self.starts.iter().fold(4, |bits, it| bits | it.low | it.stride).trailing_zeros()
    }
}

impl Executor<'_> {
    /// `values` are those of its operands. Returns whether a run can go on.
    pub(super) fn access(
        &mut self,
        scope: Scope,
        at: usize,
        values: &[Value],
        state: &mut State,
    ) -> Result<bool> {
        let function = scope.function;
        let span = function.code[at].span;
        let (count, to, from) = match function.code[at].op {
            Op::Load(var, from) => {
                (Value::number(function.variables[var].int.bytes.into()), None, Some(from))
            }
            Op::Store(to, value) => {
                (Value::number(function.int(value).bytes.into()), Some(to), None)
            }
            Op::Copy { to, from, count } => {
                (self.sharpest(scope, state, count), Some(to), Some(from))
            }
            Op::Fill { to, count, .. } => (self.sharpest(scope, state, count), Some(to), None),
            _ => unreachable!("it is no access"),
        };
        let (least, most) = count.bounds().unwrap_or((0, U32.mask()));
        let mut reach = |address: Option<Address>, side| {
            address.map(|it| self.reach(scope, (at, side), it, (least, most), state)).transpose()
        };
        let (from, to) = (reach(from, Side::Read)?, reach(to, Side::Write)?);
        if [&from, &to].into_iter().flatten().any(|it| it.starts.is_empty() && !it.is_external) {
            return Ok(least == 0);
        }
        match (&function.code[at].op, from, to) {
            (&Op::Load(var, _), Some(from), _) => {
                let value = self.load(&from, most as u8, state);
                self.facts.instances[scope.id].loaded.entry(at).or_default().join(&value);
                self.assign(scope, state, var, value, None);
            }
            (op, from, Some(to)) => {
                let parts = match op {
                    Op::Store(..) => vec![(0, values[1].clone(), most as u8)],
                    _ if least == most && most <= MAX_DETAILED => {
                        self.read_parts(&to, from.as_ref(), &values[1], most, state)
                    }
                    _ => Vec::new(),
                };
                let is_silent = self.is_silent(scope, at, &to, &parts, state);
                self.facts.instances[scope.id]
                    .sites
                    .get_mut(&(at, Side::Write))
                    .expect("it is recorded")
                    .is_silent &= is_silent;
                for (offset, value, bytes) in parts.iter().filter(|_| !is_silent) {
                    self.store(&to.moved(*offset), value, *bytes, true, state);
                }
                let vague = parts
                    .is_empty()
                    .then(|| self.move_any(&to, from.as_ref(), &values[1], &count, state));
                let mut stored = parts.iter().map(|part| &part.1).chain(&vague);
                if to.is_external && stored.any(|value| self.statics.is_for_hardware(value)) {
                    return give_up(Obstacle::Hardware, span);
                }
            }
            _ => unreachable!("each has a side"),
        }
        Ok(true)
    }

    /// Finds where an access of `least` to `most` bytes may start, and records that.
    fn reach(
        &mut self,
        scope: Scope,
        key: (usize, Side),
        address: Address,
        (least, most): (u64, u64),
        state: &State,
    ) -> Result<Reach> {
        let span = scope.function.code[key.0].span;
        let base = self.sharpest(scope, state, address.base);
        let offset = u64::from(address.offset);
        let is_inside = |(_, high): (u64, u64)| high + offset + most <= self.statics.end;
        if !self.statics.is_linked && !address.is_external && !base.bounds().is_some_and(is_inside)
        {
            return give_up(Obstacle::UnknownAddress, span);
        }
        let addresses = base.binary(BinaryOp::Add, U32, &Value::number(offset));
        let is_literal = scope.function.as_const(address.base).is_some();
        let Located { memory, external, is_tested } = match address.is_external {
            _ if most == 0 => Located::default(),
            true => Located {
                external: addresses.cast(U32, IntType::U16).pieces().to_vec(),
                ..Located::default()
            },
            false => self.locate(&addresses, least.max(1), is_literal, state, span)?,
        };
        if most > MAX_REACH
            && !self.statics.is_end_known
            && memory.iter().any(|it| it.base == Base::Number)
        {
            return give_up(Obstacle::UnknownAddress, span);
        }
        let count = scope.function.code[key.0].op.count().filter(|_| least < most);
        let ends =
            count.map(|count| self.related_sum(scope, state, &[(address.base, 1), (count, 1)]));
        let mut reach = Reach { starts: memory, is_external: !external.is_empty(), ends };
        if key.1 == Side::Write {
            let is_variable = |it: &Piece| {
                if it.base == Base::Number {
                    it.within(self.statics.variables, u64::MAX)
                } else {
                    Some(*it)
                }
            };
            reach.starts = reach.starts.iter().filter_map(is_variable).collect();
        }
        let within = |it: &Piece| {
            Some((*it, self.end_of(it.base).min(reach.end(it.base))))
                .filter(|&(it, end)| it.low < end)
        };
        let bytes = Vec::from_iter(
            reach.starts.iter().filter_map(within).flat_map(|(it, end)| covered(it, most, end)),
        );
        let site = self.facts.instances[scope.id]
            .sites
            .entry(key)
            .or_insert_with(|| Site { is_silent: true, ..Site::default() });
        let add = |all: &mut Value, piece: Piece| _ = all.join_within(&piece.into(), SITE_PIECES);
        reach.starts.iter().for_each(|&piece| add(&mut site.starts, piece));
        bytes.into_iter().for_each(|piece| add(&mut site.bytes, piece));
        let outside = external.iter().filter(|it| it.base == Base::Number).flat_map(|&it| {
            covered(it, most, if it.low < FOREIGN.low { 1 << 16 } else { FOREIGN.high + 1 })
        });
        outside.for_each(|piece| add(&mut site.external, piece));
        site.is_tested |= is_tested && least > 0;
        Ok(reach)
    }

    /// Whether the store can be dropped, since the frame holds these parts already. A frame counts as
    /// zeros at first, and is cleared on entry where that matters. So a store of zeros is dropped only
    /// if that clearing would run no more often.
    fn is_silent(
        &self,
        scope: Scope,
        at: usize,
        to: &Reach,
        parts: &[Part],
        state: &State,
    ) -> bool {
        let Some((base @ Base::Frame(owner), start)) = to.single().filter(|_| !parts.is_empty())
        else {
            return false;
        };
        let is_plain = |inst: &Inst| !matches!(inst.op, Op::If(_) | Op::Loop);
        let may_move = owner == scope.id
            && (self.stack.len() == 2 && self.thread == 0
                || scope.function.code[..at].iter().all(is_plain));
        parts.iter().all(|(offset, value, bytes)| {
            let old = state.area(base).expect("it is active").read(start + offset, *bytes, &zeros);
            let is_own = !self.is_exposed(Piece::new(
                base,
                start + offset,
                start + offset + u64::from(*bytes) - 1,
                1,
            ));
            is_own
                && value.as_single().is_some()
                && old.value == *value
                && (may_move || !old.is_fresh)
        })
    }
}

/// The bytes of accesses of `length` that start at `starts`, up to `end`.
fn covered(starts: Piece, length: u64, end: u64) -> Vec<Piece> {
    let run = |low, high: u64| Piece::new(starts.base, low, (high + length).min(end) - 1, 1);
    if starts.stride > length && starts.count() <= SITE_PIECES as u64 {
        return starts
            .members()
            .filter(|&start| start < end)
            .map(|start| run(start, start))
            .collect();
    }
    vec![run(starts.low, starts.high)]
}
