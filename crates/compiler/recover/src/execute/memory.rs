//! The values that loads give and stores leave, as each thread sees them.

use lockstep_source::IntType;

use super::access::Reach;
use super::area::{Area, Cell, assemble};
use super::state::{State, zeros};
use super::{Executor, Sharing};
use crate::value::{Base, Piece, Value};

/// A load from more addresses than this is remembered, if all hold their first values.
const MIN_TABLE: u64 = 8;

impl Executor<'_> {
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
}
