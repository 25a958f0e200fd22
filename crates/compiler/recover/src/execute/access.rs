//! Loads, stores, copies and fills.

use lockstep_source::{BinaryOp, IntType};

use super::area::{Area, Cell, assemble, extract};
use super::locate::{FOREIGN, Located, MAX_REACH};
use super::state::{State, zeros};
use super::{Executor, Result, Scope, Sharing, give_up};
use crate::Obstacle;
use crate::facts::{SITE_PIECES, Side, Site};
use crate::ir::{Address, Inst, Kind, Node, Op, U32, Var};
use crate::value::{Base, Piece, Value};

/// A copy of up to this many bytes keeps each of them apart.
const MAX_DETAILED: u64 = 512;
/// A load from more addresses than this is remembered, if all hold their first values.
const MIN_TABLE: u64 = 8;

/// An offset, a value and its bytes.
type Part = (u64, Value, u8);

/// One execution of an access.
pub(super) struct Reach {
    pub starts: Vec<Piece>,
    /// It may go to external RAM or to the host's objects instead.
    pub is_external: bool,
    /// For a copy or a fill whose length varies, the addresses at which it may end.
    pub ends: Option<Value>,
}

impl Reach {
    fn single(&self) -> Option<(Base, u64)> {
        match self.starts[..] {
            [Piece { base, low, stride: 0, .. }] if !self.is_external => Some((base, low)),
            _ => None,
        }
    }

    fn moved(&self, step: u64) -> Self {
        let moved =
            |piece: &Piece| Piece { low: piece.low + step, high: piece.high + step, ..*piece };
        Self {
            starts: self.starts.iter().map(moved).collect(),
            is_external: self.is_external,
            ends: None,
        }
    }

    /// None of its bytes in the area of `base` lies from here on.
    fn end(&self, base: Base) -> u64 {
        let ends = self.ends.iter().flat_map(Value::pieces).filter(|it| it.base == base);
        ends.map(|it| it.high).max().unwrap_or(u64::MAX)
    }

    fn alignment(&self) -> u64 {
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

    pub(super) fn load(&mut self, from: &Reach, bytes: u8, state: &State) -> Value {
        let mut all =
            if from.is_external { Value::any(IntType::unsigned(bytes)) } else { Value::default() };
        for &piece in &from.starts {
            let is_written =
                |area: &Area| area.is_written(piece.low, piece.high + u64::from(bytes) - 1);
            let is_table = piece.base == Base::Number
                && piece.count() >= MIN_TABLE
                && self.sharing.exposed.is_empty()
                && !self.sharing.assumed.iter().chain([&state.statics]).any(is_written);
            if let Some(known) = self.tables.get(&(piece, bytes)).filter(|_| is_table) {
                all.join(known);
                continue;
            }
            let mut value = Value::default();
            for address in piece.members() {
                value.join(&self.read(piece.base, address, bytes, state));
            }
            all.join(&value);
            self.tables.extend(is_table.then_some(((piece, bytes), value)));
        }
        all
    }

    fn read(&mut self, base: Base, address: u64, bytes: u8, state: &State) -> Value {
        self.work += 2;
        let end = address + u64::from(bytes);
        let own = self.read_stored(base, address, bytes, state);
        if self.is_exposed(Piece::new(base, address, end - 1, 1)) {
            own.joined(&Value::any(IntType::unsigned(bytes)))
        } else {
            own
        }
    }

    /// What the module's own stores may have left there.
    fn read_stored(&mut self, base: Base, address: u64, bytes: u8, state: &State) -> Value {
        let end = address + u64::from(bytes);
        if let Base::Frame(id) = base {
            let cell = state.area(base).expect("it is active").read(address, bytes, &zeros);
            self.facts.instances[id].fresh.extend((address..end).filter(|_| cell.is_fresh));
            return cell.value;
        }
        let first = self.first_values();
        let others = self
            .sharing
            .assumed
            .iter()
            .enumerate()
            .filter(|&(thread, _)| thread != self.thread || self.is_export);
        let writers: Vec<_> =
            others.map(|it| it.1).filter(|area| area.is_written(address, end - 1)).collect();
        let read = |address, bytes| {
            let own = state.statics.read(address, bytes, &first).value;
            writers
                .iter()
                .fold(own, |all, area| all.joined(&area.read(address, bytes, &first).value))
        };
        // Stores of different shapes may leave bytes of several threads side by side.
        let is_whole = |byte| self.sharing.shapes.get(&byte) == Some(&Some((address, bytes)));
        if writers.is_empty() || (address..end).all(is_whole) {
            return read(address, bytes);
        }
        assemble(&Vec::from_iter((address..end).map(|byte| (read(byte, 1), 1))), bytes)
    }

    /// Unless `is_sure`, it may not happen.
    pub(super) fn store(
        &mut self,
        to: &Reach,
        value: &Value,
        bytes: u8,
        is_sure: bool,
        state: &mut State,
    ) {
        let (is_sure, first) = (is_sure && to.single().is_some(), self.first_values());
        let is_masked = state.is_masked;
        for piece in &to.starts {
            let area = state.area_mut(piece.base).expect("it is active");
            for address in piece.members() {
                self.work += 3;
                match piece.base {
                    _ if is_sure => {
                        area.write(address, Cell { value: value.clone(), bytes, is_fresh: false })
                    }
                    Base::Number => area.write_perhaps(address, value, bytes, &first),
                    Base::Frame(_) => area.write_perhaps(address, value, bytes, &zeros),
                }
                if piece.base == Base::Number && self.is_shared() {
                    self.note_shape(address, bytes);
                    match self.can_be_interrupted(is_masked) {
                        true => self.sharing.stored[self.thread]
                            .write_perhaps(address, value, bytes, &first),
                        false => _ = self.sharing.withheld[self.thread].insert((address, bytes)),
                    }
                }
            }
        }
    }

    fn can_be_interrupted(&self, is_masked: bool) -> bool {
        let has_rival = self.sharing.stored.len() > 1 + usize::from(self.thread > 0);
        self.prepared.input.host.is_some() || (has_rival && !is_masked)
    }

    /// Shows the other threads the outcome of the stores that they could not come between.
    pub(super) fn publish(&mut self, state: &State) {
        let (first, Sharing { stored, withheld, .. }) = (self.first_values(), &mut self.sharing);
        for &(address, bytes) in &withheld[self.thread] {
            self.work += 3;
            stored[self.thread].write_perhaps(
                address,
                &state.statics.read(address, bytes, &first).value,
                bytes,
                &first,
            );
        }
    }

    fn note_shape(&mut self, address: u64, bytes: u8) {
        for byte in address..address + u64::from(bytes) {
            let is_new = !self.sharing.shapes.contains_key(&byte);
            let shape = self.sharing.shapes.entry(byte).or_insert(Some((address, bytes)));
            self.sharing.has_news |= is_new | shape.take_if(|it| *it != (address, bytes)).is_some();
        }
    }

    /// Whether a frame holds these parts already. Where that is as it starts, its clearing may move to
    /// the function's start, so it must run whenever that does, or only once.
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

    /// What a copy or a fill of a known length writes, in the parts that it was stored in.
    fn read_parts(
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
    fn move_any(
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

    /// A table of slices has a length for each pointer. One state for each entry keeps the two together.
    pub(super) fn split_by_entry(
        &mut self,
        scope: Scope,
        to: Var,
        from: Address,
        state: &State,
    ) -> Option<Vec<State>> {
        let limit = self.effort.states as u64 / state.splits.max(1);
        if scope.function.variables[to].int.bytes != 4
            || scope.function.as_const(from.base).is_some()
        {
            return None;
        }
        let (low, high) =
            self.sharpest(scope, state, from.base).bounds().filter(|(low, high)| low < high)?;
        let [low, high] = [low, high].map(|it| it + u64::from(from.offset));
        let segments = &self.prepared.input.memory.segments;
        let is_initialised =
            segments.iter().any(|it| u64::from(it.address) <= low && high < it.end().into());
        if !is_initialised || state.statics.is_written(low, high) {
            return None;
        }
        let index = index_of(scope, state, from.base, limit)?;
        let values = &state.get(index)?.value;
        let split = |(base, bits)| {
            let mut copy = State { splits: state.splits.max(1) * values.count(), ..state.clone() };
            copy.get_mut(index).expect("it is live").value =
                values.meet(&Piece::single(base, bits).into());
            copy
        };
        Some(values.members().map(split).collect())
    }
}

/// The earliest variable with 2 to `limit` values from which alone `node` is worked out.
fn index_of(scope: Scope, state: &State, node: Node, limit: u64) -> Option<Var> {
    match scope.function.kind(node) {
        Kind::Var(var) => {
            let held = state.get(var).filter(|held| held.value.count() > 1)?;
            let earlier = held.definition.and_then(|it| index_of(scope, state, it, limit));
            earlier.or((held.value.count() <= limit).then_some(var))
        }
        kind => kind.operands().find_map(|operand| index_of(scope, state, operand, limit)),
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

fn repeated(byte: &Value, bytes: u8) -> Value {
    assemble(&vec![(extract(byte, 4, 0, 1), 1); bytes.into()], bytes)
}
