//! Follows a trial in mid, and keeps a term for each value that depends on an input.
//!
//! A term may be dropped at any time, and its value then stands for it. That can only make the
//! solver miss an input or propose a useless one, since each proposal is tried on the machine.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

use lockstep_logic::{Bits, Byte, Wire, as_number, byte, bytes_of, constant, resize};
use lockstep_mid::run::{Observer, Pointer, View};
use lockstep_mid::{Access, BlockId, Callee, Condition, Def, InstKind, Op, Value};
use lockstep_source::{BinaryOp, Comparison, External, Program, Space};
use rustc_hash::FxHashMap;

use super::path::{Aim, Group, Path};
use super::streaks::Streaks;
use super::trial::Trial;
use crate::replay::Onlooker;

/// Beyond so many gates, no new term is made.
const MAX_GATES: usize = 60_000;

#[derive(Clone)]
struct Term<T = Bits>(T, Group);

type Address = (Space, u16);

/// What all roots have written to volatile bytes, by the number of the access.
#[derive(Default)]
pub struct Shared(FxHashMap<Address, BTreeMap<u32, Written>>);

#[derive(Clone)]
struct Written {
    term: Option<Term<Byte>>,
    value: Option<u8>,
}

/// The numbers of the volatile accesses of the instruction that has just run.
#[derive(Default)]
pub struct Accesses(RefCell<VecDeque<u32>>);

impl Onlooker for &Accesses {
    fn access(&mut self, number: u32) {
        self.0.borrow_mut().push_back(number);
    }
}

pub struct Shadow<'a> {
    path: &'a mut Path,
    trial: &'a Trial,
    shared: &'a mut Shared,
    accesses: &'a Accesses,
    values: Vec<Option<Term>>,
    memory: FxHashMap<Address, Term<Byte>>,
    passed: Vec<Option<Term>>,
    streaks: Streaks<'a>,
}

impl<'a> Shadow<'a> {
    pub fn new(
        program: &'a Program,
        path: &'a mut Path,
        trial: &'a Trial,
        shared: &'a mut Shared,
        accesses: &'a Accesses,
    ) -> Self {
        Self {
            path,
            trial,
            shared,
            accesses,
            values: Vec::new(),
            memory: FxHashMap::default(),
            passed: Vec::new(),
            streaks: Streaks::new(program),
        }
    }

    fn term(&self, view: View, value: Value) -> Option<&Term> {
        let is_computed = matches!(view.function().def(value), Def::Op(_) | Def::Given);
        self.values.get(view.slot(value)).filter(|_| is_computed)?.as_ref()
    }

    fn bits(&self, view: View, value: Value) -> Bits {
        let known = || constant(view.get(value).unwrap_or(0), width(view, value));
        self.term(view, value).map_or_else(known, |term| term.0.clone())
    }

    fn set(&mut self, view: View, value: Value, term: Option<Term>) {
        let slot = view.slot(value);
        self.values.resize(self.values.len().max(slot + 1), None);
        let term =
            term.map(|Term(bits, group)| Term(resize(&bits, false, width(view, value)), group));
        self.values[slot] = term.filter(|term| as_number(&term.0).is_none());
    }

    /// That of all the inputs on which the values depend. None if there are none.
    fn group(&mut self, view: View, values: &[Value]) -> Option<Group> {
        let groups = Vec::from_iter(values.iter().filter_map(|&it| Some(self.term(view, it)?.1)));
        self.path.join(groups).filter(|_| self.path.solver.circuit.size() < MAX_GATES)
    }

    fn holds(&mut self, view: View, condition: Condition) -> Option<Term<Wire>> {
        let Condition { comparison, signed, left, right } = condition;
        let group = self.group(view, &[left, right])?;
        let [left, right] = [left, right].map(|it| self.bits(view, it));
        Some(Term(self.path.solver.circuit.compare(comparison, signed, &left, &right), group))
    }

    fn compute(&mut self, view: View, value: Value) -> Option<Term> {
        Some(match view.function().op(value) {
            Op::Unary(op, operand) => {
                let (group, bits) = (self.group(view, &[operand])?, self.bits(view, operand));
                Term(self.path.solver.circuit.unary(op, &bits), group)
            }
            Op::Binary { op, signed, left, right } => {
                let group = self.group(view, &[left, right])?;
                let [left, right] = [left, right].map(|it| self.bits(view, it));
                if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
                    let is_not_zero = self.path.solver.circuit.any(right.iter().copied());
                    self.path.decide(is_not_zero, group, Some((Aim::Fault(view.span()), 0)));
                }
                Term(self.path.solver.circuit.binary(op, signed, &left, &right), group)
            }
            Op::Test(condition) => {
                let Term(wire, group) = self.holds(view, condition)?;
                Term(Bits::from_slice(&[wire]), group)
            }
            Op::Resize { signed, operand } => {
                let Term(bits, group) = self.term(view, operand)?;
                Term(resize(bits, signed, width(view, value)), *group)
            }
            Op::Concat { low, high } => {
                let group = self.group(view, &[low, high])?;
                Term([low, high].map(|it| self.bits(view, it)).concat().into(), group)
            }
        })
    }

    /// An address that depends on an input may leave its object. On this path, it keeps its value.
    fn pointer(&mut self, view: View, access: Access, bytes: u16) -> Option<Pointer> {
        let pointer = view.pointer(access)?;
        let Some(group) = self.group(view, &[access.address]) else { return Some(pointer) };
        let address = resize(&self.bits(view, access.address), false, 16);
        if let Some((start, size)) = self.path.object_at(pointer.space, pointer.address) {
            let circuit = &mut self.path.solver.circuit;
            let offset = circuit.plus(&address, start.wrapping_neg().into());
            let last = constant(size.saturating_sub(bytes.into()).into(), 16);
            let is_inside = circuit.compare(Comparison::Le, false, &offset, &last);
            self.path.decide(is_inside, group, Some((Aim::Fault(view.span()), 0)));
        }
        let stays = self.path.solver.circuit.equal(&address, &constant(pointer.address.into(), 16));
        self.path.decide(stays, group, None);
        Some(pointer)
    }

    fn next_access(&self) -> Option<u32> {
        self.accesses.0.borrow_mut().pop_front()
    }

    fn input(&mut self, number: u32) -> Option<Term<Byte>> {
        let (bits, group) = self.path.input(*self.trial.given.get(&number)?);
        Some(Term(bits, group))
    }

    fn load(&mut self, from: Pointer, value: Option<u8>) -> Option<Term<Byte>> {
        if !from.volatile {
            return self.memory.get(&address_of(from)).cloned();
        }
        let number = self.next_access()?;
        self.input(number).or_else(|| {
            let (_, written) = self.shared.0.get(&address_of(from))?.range(..number).next_back()?;
            // A root that is yet to be followed may have written since.
            let is_stale = value.zip(written.value).is_some_and(|(read, written)| read != written);
            written.term.clone().filter(|_| !is_stale)
        })
    }

    fn store(&mut self, to: Pointer, term: Option<Term<Byte>>, value: Option<u8>) {
        let term = term.filter(|term| as_number(&term.0).is_none());
        if to.volatile {
            let history = self.next_access().map(|number| (number, Written { term, value }));
            self.shared.0.entry(address_of(to)).or_default().extend(history);
        } else if let Some(term) = term {
            self.memory.insert(address_of(to), term);
        } else {
            self.memory.remove(&address_of(to));
        }
    }

    fn load_word(&mut self, view: View, value: Value, from: Access) -> Option<Term> {
        let count = view.function().width(value);
        let from = self.pointer(view, from, count.into())?;
        let (mut bits, mut groups) = (Bits::new(), Vec::new());
        for (offset, known) in (0..count.into()).zip(view.get(value).unwrap_or(0).to_le_bytes()) {
            let term = self.load(from.plus(offset), Some(known));
            groups.extend(term.as_ref().map(|term| term.1));
            bits.extend(term.map_or(byte(known), |term| term.0));
        }
        Some(Term(bits, self.path.join(groups)?))
    }

    fn access(&mut self, view: View, inst: &InstKind) -> Option<()> {
        match *inst {
            InstKind::Store(to, value) => {
                let count = view.function().width(value);
                let (to, term) =
                    (self.pointer(view, to, count.into())?, self.term(view, value).cloned());
                for (offset, known) in (0..count).zip(view.get(value).unwrap_or(0).to_le_bytes()) {
                    let part =
                        term.as_ref().map(|it| Term(bytes_of(&it.0)[usize::from(offset)], it.1));
                    self.store(to.plus(offset.into()), part, Some(known));
                }
            }
            InstKind::Modify { to, .. } => {
                let to = self.pointer(view, to, 1)?;
                self.load(to, None);
                self.store(to, None, None);
            }
            InstKind::Copy { to, from, size } => {
                let (to, from) = (self.pointer(view, to, size)?, self.pointer(view, from, size)?);
                for offset in 0..size {
                    let term = self.load(from.plus(offset), None);
                    self.store(to.plus(offset), term, None);
                }
            }
            InstKind::Clear { to, size } => {
                let to = self.pointer(view, to, size)?;
                (0..size).for_each(|offset| self.store(to.plus(offset), None, Some(0)));
            }
            _ => {}
        }
        Some(())
    }
}

fn width(view: View, value: Value) -> usize {
    8 * usize::from(view.function().width(value))
}

fn address_of(pointer: Pointer) -> Address {
    (pointer.space.memory(), pointer.address)
}

impl Observer for Shadow<'_> {
    fn executed(&mut self, view: View, inst: &InstKind) {
        match *inst {
            InstKind::Compute(value) => {
                let term = self.compute(view, value);
                self.set(view, value, term);
            }
            InstKind::Load(value, from) => {
                let term = self.load_word(view, value, from);
                self.set(view, value, term);
            }
            InstKind::Call { callee, ref results, .. } => {
                let number = self
                    .next_access()
                    .filter(|_| matches!(callee, Callee::External(External::Receive)));
                let term = number
                    .and_then(|it| self.input(it))
                    .map(|it| Term(Bits::from_slice(&it.0), it.1));
                results.iter().for_each(|&value| self.set(view, value, term.clone()));
            }
            InstKind::Cost(label) => {
                let streak = self.streaks.cross(label);
                if self.path.news == 0 && self.trial.news == Some((label, streak)) {
                    self.path.news = self.path.conditions.len();
                }
            }
            _ => _ = self.access(view, inst),
        }
        self.accesses.0.borrow_mut().clear();
    }

    fn pass(&mut self, view: View, values: &[Value]) {
        self.passed = values.iter().map(|&value| self.term(view, value).cloned()).collect();
    }

    fn receive(&mut self, view: View, values: &[Value]) {
        let mut passed = std::mem::take(&mut self.passed).into_iter();
        values.iter().for_each(|&value| self.set(view, value, passed.next().flatten()));
    }

    fn branch(&mut self, view: View, condition: Condition, holds: bool, other: BlockId) {
        let Some(Term(wire, group)) = self.holds(view, condition) else { return };
        let label = view.function().blocks[other].insts.iter().find_map(|inst| match inst.kind {
            InstKind::Cost(label) => Some(label),
            _ => None,
        });
        let aim = label.map_or(Aim::Way(view.span()), Aim::Label);
        let streak = label.map_or(0, |label| self.streaks.of(label));
        self.path.decide(wire.inverted_if(!holds), group, Some((aim, streak)));
    }
}
