//! Addition in a normal form. A sum gets the same wires whether it is made at once or a byte at a
//! time, and `(x + 1) + 2` gets those of `x + 3`.

use rustc_hash::FxHashMap;

use crate::circuit::{Bits, Byte, Circuit, Wire, as_number, byte, bytes_of, constant};
use crate::gates::Gates;

#[derive(Default)]
pub(crate) struct Sums {
    /// Each sum of bytes so far, so that it keeps its wires when the tables below grow.
    made: FxHashMap<(Byte, Byte, Wire), (Byte, Wire)>,
    /// The words that are another plus a constant.
    offsets: FxHashMap<Bits, (Bits, u64)>,
    /// The carries out of a word plus a constant.
    carries: FxHashMap<Wire, (Bits, u64)>,
}

impl Circuit {
    /// The sum of two words of one width, and the carry out.
    pub fn add(&mut self, left: &[Wire], right: &[Wire], mut carry: Wire) -> (Bits, Wire) {
        let mut sum = Bits::new();
        for (&left, &right) in bytes_of(left).iter().zip(bytes_of(right)) {
            let byte;
            (byte, carry) = self.add_bytes(left, right, carry);
            sum.extend(byte);
        }
        let whole = sum.len();
        sum.extend_from_slice(&left[whole..]);
        let carry = self.ripple(&mut sum[whole..], right[whole..].iter().copied(), carry);
        (sum, carry)
    }

    /// The difference, and the borrow out.
    pub fn subtract(&mut self, left: &[Wire], right: &[Wire], borrow: Wire) -> (Bits, Wire) {
        let inverse = Bits::from_iter(right.iter().map(|&bit| !bit));
        let (difference, carry) = self.add(left, &inverse, !borrow);
        (difference, !carry)
    }

    pub fn plus(&mut self, word: &[Wire], number: u64) -> Bits {
        self.add(word, &constant(number, word.len()), Wire::FALSE).0
    }

    /// A word as another plus a constant. The constant bytes of that other are zero.
    pub fn split(&self, word: &[Wire]) -> (Bits, u64) {
        if let Some(known) = self.sums.offsets.get(word) {
            return known.clone();
        }
        let (mut base, mut offset) = (Bits::from_slice(word), 0);
        for (position, byte) in base.chunks_mut(8).enumerate() {
            if let Some(number) = as_number(byte) {
                offset |= number << (8 * position);
                byte.fill(Wire::FALSE);
            }
        }
        (base, offset)
    }

    fn add_bytes(&mut self, left: Byte, right: Byte, mut carry: Wire) -> (Byte, Wire) {
        let mut operands = [left.min(right), left.max(right)];
        // A carry and a lowest bit count alike, so a truth value is always added as the carry.
        let is_truth = |byte: &Byte| byte[0].as_bool().is_none() && as_number(&byte[1..]).is_some();
        if carry.as_bool().is_some()
            && let Some(truth) = operands.iter_mut().find(|byte| is_truth(byte))
        {
            std::mem::swap(&mut truth[0], &mut carry);
        }
        let [left, right] = operands;
        let key = match ([left, right].map(|it| as_number(&it)), carry.as_bool()) {
            ([Some(left), Some(right)], Some(carry)) => {
                let sum = left + right + u64::from(carry);
                return (byte(sum as u8), Wire::of(sum > 0xff));
            }
            ([Some(left), Some(right)], None) if left + right > 0xff => {
                let rest = byte((left + right) as u8);
                return (self.add_bytes(rest, byte(0), carry).0, Wire::TRUE);
            }
            ([Some(left), Some(right)], None) => (byte(0), byte((left + right) as u8), carry),
            ([Some(_), None], _) => (right, left, carry),
            _ => (left, right, carry),
        };
        if let Some(&known) = self.sums.made.get(&key) {
            return known;
        }
        let result = self.new_sum(key);
        self.sums.made.insert(key, result);
        result
    }

    /// If an operand is constant, it is the right one.
    fn new_sum(&mut self, (left, right, carry): (Byte, Byte, Wire)) -> (Byte, Wire) {
        let mut sum = left;
        let carry_out = self.ripple(&mut sum, right, carry);
        let lower = match carry.as_bool() {
            Some(carry) => Some((Bits::new(), u64::from(carry))),
            None => self.sums.carries.get(&carry).cloned(),
        };
        let Some(((mut word, lower), number)) = lower.zip(as_number(&right)) else {
            return (sum, carry_out);
        };
        let number = lower + (number << word.len());
        word.extend(left);
        let (base, offset) = self.split(&word);
        let offset = (offset + number) & ((1 << word.len()) - 1);
        let mut whole = base.clone();
        self.ripple(&mut whole, constant(offset, word.len()), Wire::FALSE);
        // The lower bytes have their wires already, and they may be in a form of their own.
        let top = word.len() - 8;
        let lower_bytes = self.plus(&word[..top], number);
        whole[..top].copy_from_slice(&lower_bytes);
        sum.copy_from_slice(&whole[top..]);
        self.sums.offsets.entry(whole).or_insert((base, offset));
        if word.len() < 32 && carry_out.as_bool().is_none() {
            self.sums.carries.entry(carry_out).or_insert((word, number));
        }
        (sum, carry_out)
    }
}
