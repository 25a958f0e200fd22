//! The clauses for the gates that have been asked about.
//!
//! A product, a quotient or a fetch starts out as free outputs. It gets its meaning only once a model
//! has broken it, since most proofs need no more than that both sides use the same box.

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashMap;

use crate::circuit::{Boxed, Circuit, Gate, Wire};

pub(crate) struct Sat {
    solver: batsat::Solver<Budget>,
    /// By the position of the gate.
    literals: Vec<Option<Lit>>,
    /// The numbers of the boxes whose outputs are still free.
    open: Vec<u32>,
    has_model: bool,
}

/// Conflicts are counted in place of time, so that every run gives the same answer.
struct Budget {
    conflicts_left: u64,
}

impl Callbacks for Budget {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.conflicts_left =
            self.conflicts_left.saturating_sub((kind == ClauseKind::Learnt).into());
    }

    fn stop(&self) -> bool {
        self.conflicts_left == 0
    }
}

impl Default for Sat {
    fn default() -> Self {
        let options = SolverOpts { min_learnts_lim: 2000, ..SolverOpts::default() };
        let solver = batsat::Solver::new(options, Budget { conflicts_left: 0 });
        Self { solver, literals: Vec::new(), open: Vec::new(), has_model: false }
    }
}

impl Sat {
    pub fn require(&mut self, circuit: &mut Circuit, wire: Wire) {
        let literal = self.encode(circuit, wire);
        self.add(&[&[literal]]);
    }

    /// Whether the clauses allow `goal`. None if that takes more conflicts than are left.
    pub fn allows(
        &mut self,
        circuit: &mut Circuit,
        goal: Wire,
        conflicts: &mut u64,
    ) -> Option<bool> {
        let goal = self.encode(circuit, goal);
        self.solver.cb_mut().conflicts_left = *conflicts;
        let outcome = self.solver.solve_limited(&[goal]);
        *conflicts = self.solver.cb().conflicts_left;
        self.has_model = outcome == lbool::TRUE;
        (outcome != lbool::UNDEF).then_some(outcome == lbool::TRUE)
    }

    pub fn propagations(&self) -> u64 {
        self.solver.num_propagations()
    }

    /// The value of a gate in the last model, if it has clauses.
    pub fn model(&self, position: usize) -> Option<bool> {
        let literal = (*self.literals.get(position)?).filter(|_| self.has_model)?;
        Some(self.solver.value_lit(literal) == lbool::TRUE)
    }

    /// Adds what rules the last model out, if it breaks the meaning of a box. A product or a
    /// quotient gets its gates only if `may_expand`. Gives whether anything was added.
    pub fn refine(&mut self, circuit: &mut Circuit, may_expand: bool) -> bool {
        let (mut broken, mut clashes) = (Vec::new(), Vec::new());
        let mut fetched = FxHashMap::default();
        for &number in &self.open {
            let (boxed, outputs) = circuit.boxed(number);
            let outputs = Vec::from_iter(outputs.map(Wire::at));
            let is_right = match boxed {
                Boxed::Fetch(memory, address) => {
                    let key = (*memory, self.number(&address.bits));
                    let first = fetched.entry(key).or_insert((*address, outputs.clone()));
                    if self.number(&first.1) != self.number(&outputs) {
                        clashes.push((first.clone(), (*address, outputs)));
                    }
                    true
                }
                Boxed::Product([left, right]) => {
                    self.number(left) * self.number(right) == self.number(&outputs)
                }
                Boxed::Division([dividend, divisor]) => {
                    let (quotient, remainder) = outputs.split_at(dividend.len());
                    let [dividend, divisor] = [dividend, divisor].map(|it| self.number(it));
                    dividend.checked_div(divisor) == Some(self.number(quotient))
                        && dividend % divisor == self.number(remainder)
                }
                Boxed::Lookup(..) => unreachable!("a lookup gets its gates at once"),
            };
            broken.extend((may_expand && !is_right).then_some(number));
        }
        let has_changed = !clashes.is_empty() || !broken.is_empty();
        for ((one, first), (other, second)) in clashes {
            let (same, agree) =
                (circuit.equal(&one.bits, &other.bits), circuit.equal(&first, &second));
            let lemma = circuit.or(!same, agree);
            self.require(circuit, lemma);
        }
        self.open.retain(|number| !broken.contains(number));
        broken.into_iter().for_each(|number| self.expand(circuit, number));
        has_changed
    }

    fn number(&self, wires: &[Wire]) -> u64 {
        let holds = |&wire: &Wire| self.solver.value_lit(self.literal(wire)) == lbool::TRUE;
        wires.iter().rev().fold(0, |number, wire| number << 1 | u64::from(holds(wire)))
    }

    fn expand(&mut self, circuit: &mut Circuit, number: u32) {
        let (boxed, outputs) = circuit.boxed(number);
        for (position, wire) in outputs.zip(circuit.expand(&boxed.clone()).unwrap_or_default()) {
            self.equate(circuit, Wire::at(position), wire);
        }
    }

    pub fn equate(&mut self, circuit: &mut Circuit, first: Wire, second: Wire) {
        let [a, b] = [first, second].map(|wire| self.encode(circuit, wire));
        self.add(&[&[!a, b], &[a, !b]]);
    }

    fn encode(&mut self, circuit: &mut Circuit, wire: Wire) -> Lit {
        self.literals.resize(circuit.size(), None);
        let mut boxes = Vec::new();
        for position in circuit.cone(&[wire], |position| self.literals[position].is_some()) {
            let out = Lit::new(self.solver.new_var_default(), true);
            self.literals[position] = Some(out);
            match circuit.gates[position] {
                Gate::Input => {}
                Gate::False => self.add(&[&[!out]]),
                Gate::Xor(wires) => {
                    let [a, b] = wires.map(|wire| self.literal(wire));
                    self.add(&[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]]);
                }
                Gate::Majority(wires) => {
                    let [a, b, c] = wires.map(|wire| self.literal(wire));
                    self.add(&[&[!out, a, b], &[!out, a, c], &[!out, b, c]]);
                    self.add(&[&[out, !a, !b], &[out, !a, !c], &[out, !b, !c]]);
                }
                Gate::Output(number) => {
                    boxes.extend((circuit.boxed(number).1.start == position).then_some(number));
                }
            }
        }
        for number in boxes {
            match circuit.boxed(number) {
                (Boxed::Lookup(..), _) => self.expand(circuit, number),
                (boxed, outputs) => {
                    // Sums of products count on a high byte to take a carry: 255 * 255 is 0xfe01.
                    if let Boxed::Product(_) = boxed {
                        let high =
                            outputs.skip(8).map(|position| self.literal(!Wire::at(position)));
                        self.add(&[&Vec::from_iter(high)]);
                    }
                    self.open.push(number);
                }
            }
        }
        self.literal(wire)
    }

    fn literal(&self, wire: Wire) -> Lit {
        let literal = self.literals[wire.gate()].expect("the gate is encoded");
        if wire.is_inverted() { !literal } else { literal }
    }

    fn add(&mut self, clauses: &[&[Lit]]) {
        let mut buffer = Vec::with_capacity(8);
        for clause in clauses {
            buffer.clear();
            buffer.extend_from_slice(clause);
            self.solver.add_clause_reuse(&mut buffer);
        }
    }
}
