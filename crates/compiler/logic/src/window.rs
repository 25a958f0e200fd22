//! Compares two wires by decision diagrams, over the gates that they do not share.
//!
//! Adding the same bytes in another order is hard for SAT, and easy for a diagram whose variables go
//! by columns. What the two share is taken to be free, so a failure here says nothing.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

use biodivine_lib_bdd::{Bdd, BddVariableSet, op_function};
use rustc_hash::FxHashMap;

use crate::circuit::{Boxed, Circuit, Gate, Wire};
use crate::gates::{Gates, Lanes};

const MAX_GATES: usize = 3000;
const INNER_DEPTH: u32 = 3;
const SAMPLE_ROUNDS: usize = 8;
const MAX_NODES: usize = 8_000;
/// A few multiplications recur all over a program, and each path meets them again.
const MAX_REMEMBERED: usize = 1 << 14;

thread_local! {
    static VERDICTS: RefCell<FxHashMap<Window, bool>> = RefCell::default();
}

/// A circuit of its own, in which a wire counts the gates here.
#[derive(PartialEq, Eq, Hash)]
struct Window {
    gates: Vec<Gate>,
    outputs: [Wire; 2],
    /// The high bytes of products, none of which is 255.
    high_bytes: Vec<Vec<Wire>>,
}

/// False if that is not shown.
pub(crate) fn are_equal(circuit: &Circuit, first: Wire, second: Wire) -> bool {
    let Some(window) = Window::of(circuit, [first, second]).filter(Window::looks_like_equation)
    else {
        return false;
    };
    VERDICTS.with_borrow_mut(|verdicts| {
        if verdicts.len() == MAX_REMEMBERED {
            verdicts.clear();
        }
        *verdicts.entry(window).or_insert_with_key(|window| window.is_equation() == Some(true))
    })
}

fn operands(gate: &Gate) -> &[Wire] {
    match gate {
        Gate::Xor(wires) => wires,
        Gate::Majority(wires) => wires,
        Gate::False | Gate::Input | Gate::Output(_) => &[],
    }
}

/// The gates that make the one at `position` from those in the window, if so few levels do.
fn within(
    circuit: &Circuit,
    window: &BTreeMap<usize, Gate>,
    position: usize,
    depth: u32,
) -> Option<Vec<usize>> {
    let operands =
        Some(operands(&circuit.gates[position])).filter(|it| !it.is_empty() && depth > 0)?;
    let mut gates = vec![position];
    for operand in operands.iter().filter(|it| !window.contains_key(&it.gate())) {
        gates.extend(within(circuit, window, operand.gate(), depth - 1)?);
    }
    Some(gates)
}

impl Window {
    fn of(circuit: &Circuit, outputs: [Wire; 2]) -> Option<Self> {
        // Each gate gets a bit for each output that reads it. All its readers come before it here.
        let mut waiting = BTreeMap::from([(outputs[0].gate(), 1u8)]);
        *waiting.entry(outputs[1].gate()).or_default() |= 2;
        let (mut gates, mut products) = (BTreeMap::from([(0, Gate::False)]), Vec::new());
        while let Some((position @ 1.., readers)) = waiting.pop_last() {
            let gate = circuit.gates[position];
            if let Gate::Output(number) = gate
                && let (Boxed::Product(_), bits) = circuit.boxed(number)
                && position >= bits.start + 8
            {
                products.push(bits.start + 8..bits.end);
            }
            let is_output = outputs.iter().any(|it| it.gate() == position);
            let is_free = operands(&gate).is_empty() || readers == 3 && !is_output;
            gates.insert(position, if is_free { Gate::Input } else { gate });
            for operand in operands(&gate).iter().filter(|_| !is_free) {
                *waiting.entry(operand.gate()).or_default() |= readers;
            }
            (gates.len() < MAX_GATES).then_some(())?;
        }
        // A shared gate that only reads the window keeps its meaning, at no cost in variables.
        for position in Vec::from_iter(gates.keys().copied()) {
            if gates[&position] == Gate::Input {
                let inner = within(circuit, &gates, position, INNER_DEPTH).unwrap_or_default();
                gates.extend(inner.into_iter().map(|it| (it, circuit.gates[it])));
            }
        }
        products.dedup();
        gates.extend(products.iter().cloned().flatten().map(|position| (position, Gate::Input)));
        let numbers = FxHashMap::from_iter(gates.keys().copied().zip(0..));
        let moved = |wire: Wire| Wire::at(numbers[&wire.gate()]).inverted_if(wire.is_inverted());
        let gates = gates.into_values().map(|gate| match gate {
            Gate::Xor(wires) => Gate::Xor(wires.map(moved)),
            Gate::Majority(wires) => Gate::Majority(wires.map(moved)),
            other => other,
        });
        let high_bytes = products.into_iter().map(|bits| bits.map(Wire::at).map(moved).collect());
        Some(Self {
            gates: gates.collect(),
            outputs: outputs.map(moved),
            high_bytes: high_bytes.collect(),
        })
    }

    /// The inputs, by how many carries lie between them and an output.
    fn order(&self) -> Vec<usize> {
        let mut is_seen = vec![false; self.gates.len()];
        let mut waiting = VecDeque::from(self.outputs.map(Wire::gate));
        let mut order = Vec::new();
        while let Some(position) = waiting.pop_front() {
            match self.gates[position] {
                _ if std::mem::replace(&mut is_seen[position], true) => {}
                Gate::Xor(wires) => wires.iter().for_each(|it| waiting.push_front(it.gate())),
                Gate::Majority(wires) => waiting.extend(wires.map(Wire::gate)),
                Gate::Input => order.push(position),
                Gate::False | Gate::Output(_) => {}
            }
        }
        order.extend(
            (0..self.gates.len()).filter(|&it| !is_seen[it] && self.gates[it] == Gate::Input),
        );
        order
    }

    /// Whether random values show no difference. That is far cheaper than a diagram.
    fn looks_like_equation(&self) -> bool {
        let mut random = fastrand::Rng::with_seed(0);
        let mut values = vec![0; self.gates.len()];
        let of = |values: &[u64], wire: Wire| {
            values[wire.gate()] ^ u64::from(wire.is_inverted()).wrapping_neg()
        };
        (0..SAMPLE_ROUNDS).all(|_| {
            for (position, gate) in self.gates.iter().enumerate() {
                values[position] = match *gate {
                    Gate::Xor([left, right]) => of(&values, left) ^ of(&values, right),
                    Gate::Majority(wires) => Lanes.majority(wires.map(|it| of(&values, it))),
                    Gate::Input => random.u64(..),
                    Gate::False | Gate::Output(_) => 0,
                };
            }
            let is_full =
                |byte: &Vec<Wire>| byte.iter().fold(u64::MAX, |all, &bit| all & of(&values, bit));
            let excluded = self.high_bytes.iter().fold(0, |any, byte| any | is_full(byte));
            (of(&values, self.outputs[0]) ^ of(&values, self.outputs[1])) & !excluded == 0
        })
    }

    /// None if a diagram grows too large.
    fn is_equation(&self) -> Option<bool> {
        let order = self.order();
        let variables = BddVariableSet::new_anonymous(order.len() as u16);
        let mut diagrams = vec![variables.mk_false(); self.gates.len()];
        for (position, variable) in order.into_iter().zip(variables.variables()) {
            diagrams[position] = variables.mk_var(variable);
        }
        let of = |diagrams: &[Bdd], wire: Wire| {
            let plain = &diagrams[wire.gate()];
            if wire.is_inverted() { plain.not() } else { plain.clone() }
        };
        for (position, gate) in self.gates.iter().enumerate() {
            diagrams[position] = match *gate {
                Gate::Xor(wires) => {
                    let [a, b] = wires.map(|it| of(&diagrams, it));
                    Bdd::binary_op_with_limit(MAX_NODES, &a, &b, op_function::xor)?
                }
                Gate::Majority(wires) => {
                    let [a, b, c] = wires.map(|it| of(&diagrams, it));
                    let differ = Bdd::binary_op_with_limit(MAX_NODES, &a, &b, op_function::xor)?;
                    Some(Bdd::if_then_else(&differ, &c, &a)).filter(|it| it.size() <= MAX_NODES)?
                }
                Gate::False | Gate::Input | Gate::Output(_) => continue,
            };
        }
        let [first, second] = self.outputs.map(|it| of(&diagrams, it));
        let mut difference =
            Bdd::binary_op_with_limit(MAX_NODES, &first, &second, op_function::xor)?;
        for byte in &self.high_bytes {
            let is_full =
                byte.iter().fold(variables.mk_true(), |all, &bit| all.and(&of(&diagrams, bit)));
            difference =
                Bdd::binary_op_with_limit(MAX_NODES, &difference, &is_full, op_function::and_not)?;
        }
        Some(difference.is_false())
    }
}
