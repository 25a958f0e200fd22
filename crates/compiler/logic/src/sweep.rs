//! Sweeping: builds a goal again from its inputs up, and merges the gates that are proved equal.
//!
//! Two long computations that differ a little at each step are hard to compare at once. After a
//! merge, the next step of each reads the same wires, so every question stays small.

mod leaders;

pub(crate) use leaders::{Conditional, Leaders, Local};

use rustc_hash::FxHashMap;

use crate::circuit::{Bits, Boxed, Gate, Wire, bytes_of};
use crate::gates::Gates;
use crate::memory::{Address, History};
use crate::solver::{Answer, Effort, Solver};

#[derive(Default)]
pub(crate) struct Sweep<L> {
    /// What takes the place of each gate that has been swept. The two are equal under the assumptions.
    images: FxHashMap<usize, Wire>,
    leaders: L,
}

impl<L: Leaders> Sweep<L> {
    /// Gives the image of each root.
    pub fn run(&mut self, solver: &mut Solver, roots: &[Wire]) -> Vec<Wire> {
        self.leaders.start();
        let was_second = solver.circuit.is_second(solver.circuit.size());
        for position in solver.circuit.cone(roots, |it| self.images.contains_key(&it)) {
            let circuit = &mut solver.circuit;
            circuit.set_second(circuit.is_second(position));
            let rebuilt = match circuit.gates[position] {
                Gate::False | Gate::Input => Wire::at(position),
                Gate::Xor([left, right]) => circuit.xor(self.image(left), self.image(right)),
                Gate::Majority(wires) => circuit.majority(wires.map(|it| self.image(it))),
                Gate::Output(number) => {
                    self.rebuild_box(solver, number, position);
                    continue;
                }
            };
            self.settle(solver, position, rebuilt);
        }
        solver.circuit.set_second(was_second);
        self.images(roots).to_vec()
    }

    fn image(&self, wire: Wire) -> Wire {
        self.images[&wire.gate()].inverted_if(wire.is_inverted())
    }

    fn images(&self, wires: &[Wire]) -> Bits {
        wires.iter().map(|&wire| self.image(wire)).collect()
    }

    fn rebuild_box(&mut self, solver: &mut Solver, number: u32, position: usize) {
        let (boxed, outputs) = solver.circuit.boxed(number);
        if position != outputs.start {
            return;
        }
        let old = Bits::from_iter(outputs.map(Wire::at));
        let rebuilt = match boxed.clone() {
            Boxed::Product(factors) => {
                let [left, right] = factors.map(|it| bytes_of(&self.images(&it))[0]);
                solver.circuit.product(left, right)
            }
            Boxed::Division(operands) => {
                let [dividend, divisor] = operands.map(|it| self.images(&it));
                // A narrower box gives other bits for a divisor of zero.
                let has_zeros = |word: &Bits| word.len() > 8 && word.ends_with(&[Wire::FALSE; 8]);
                let is_zero = !solver.circuit.any(divisor.clone());
                let may_narrow = has_zeros(&dividend) || has_zeros(&divisor);
                if may_narrow && solver.find(is_zero, Effort::Brief) == Answer::Impossible {
                    <[Bits; 2]>::from(solver.circuit.divide(&dividend, &divisor)).concat().into()
                } else {
                    solver.circuit.outputs(Boxed::Division([dividend, divisor]))
                }
            }
            Boxed::Fetch(memory, address) => {
                let address = self.address_image(solver, address);
                solver.circuit.fetch(memory, address)[..].into()
            }
            Boxed::Lookup(history, address, below) => {
                let (history, below) = (self.history_image(solver, history), self.images(&below));
                let address = self.address_image(solver, address);
                solver.circuit.look_up(history, address, |_| bytes_of(&below)[0])[..].into()
            }
        };
        for (old, new) in old.into_iter().zip(rebuilt) {
            self.settle(solver, old.gate(), new);
        }
    }

    fn address_image(&self, solver: &Solver, address: Address) -> Address {
        solver.circuit.address(&self.images(&address.bits[..address.width.into()]))
    }

    fn history_image(&self, solver: &mut Solver, history: History) -> History {
        let stores = Vec::from_iter(solver.circuit.stores.of(history).copied());
        stores.iter().rev().fold(None, |before, store| {
            let (address, value) =
                (self.address_image(solver, store.address), self.images(&store.value));
            solver.circuit.stores.push(before, address, bytes_of(&value)[0])
        })
    }

    fn settle(&mut self, solver: &mut Solver, position: usize, rebuilt: Wire) {
        let known = self.images.get(&rebuilt.gate()).copied();
        let (plain, is_second) = (Wire::at(rebuilt.gate()), solver.circuit.is_second(position));
        let leader = known.unwrap_or_else(|| self.leaders.leader_of(solver, plain, is_second));
        self.images.insert(rebuilt.gate(), leader);
        let image = leader.inverted_if(rebuilt.is_inverted());
        self.images.insert(position, image);
        // To SAT, two boxes have nothing in common.
        if image != Wire::at(position) && matches!(solver.circuit.gates[position], Gate::Output(_))
        {
            solver.equate(Wire::at(position), image);
        }
    }
}
