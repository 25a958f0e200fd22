//! The operations of [`lockstep_source::arith`], on wires. A word has whole bytes.

use lockstep_source::{BinaryOp, Comparison, UnaryOp};

use crate::circuit::{Bits, Boxed, Byte, Circuit, Wire, as_number, bytes_of, constant, resize};
use crate::gates::Gates;

impl Circuit {
    pub fn unary(&mut self, op: UnaryOp, operand: &[Wire]) -> Bits {
        match op {
            UnaryOp::Complement => operand.iter().map(|&bit| !bit).collect(),
            UnaryOp::Negate => self.subtract(&constant(0, operand.len()), operand, Wire::FALSE).0,
        }
    }

    /// The result of a division by zero means nothing.
    pub fn binary(&mut self, op: BinaryOp, signed: bool, left: &[Wire], right: &[Wire]) -> Bits {
        match op {
            BinaryOp::Add => self.add(left, right, Wire::FALSE).0,
            BinaryOp::Sub => self.subtract(left, right, Wire::FALSE).0,
            BinaryOp::And => self.bitwise(left, right, Self::and),
            BinaryOp::Or => self.bitwise(left, right, Self::or),
            BinaryOp::Xor => self.bitwise(left, right, Self::xor),
            BinaryOp::Mul => self.multiply(left, right),
            BinaryOp::Div | BinaryOp::Rem if signed => self.divide_signed(op, left, right),
            BinaryOp::Div => self.divide(left, right).0,
            BinaryOp::Rem => self.divide(left, right).1,
            BinaryOp::Shl | BinaryOp::Shr => self.shift(op, signed, left, &right[..8]),
        }
    }

    pub fn compare(
        &mut self,
        comparison: Comparison,
        signed: bool,
        left: &[Wire],
        right: &[Wire],
    ) -> Wire {
        let [left, right] = [left, right].map(|word| {
            let mut word = Bits::from_slice(word);
            word.last_mut().into_iter().for_each(|sign| *sign = sign.inverted_if(signed));
            word
        });
        match comparison {
            Comparison::Eq => self.equal(&left, &right),
            Comparison::Ne => !self.equal(&left, &right),
            Comparison::Lt => self.less(&left, &right),
            Comparison::Ge => !self.less(&left, &right),
            Comparison::Gt => self.less(&right, &left),
            Comparison::Le => !self.less(&right, &left),
        }
    }

    fn less(&mut self, left: &[Wire], right: &[Wire]) -> Wire {
        let columns = left.iter().zip(right);
        columns.fold(Wire::FALSE, |borrow, (&left, &right)| self.majority([!left, right, borrow]))
    }

    /// Both bytes of the product of two.
    pub fn product(&mut self, left: Byte, right: Byte) -> Bits {
        let factors = [left.min(right), left.max(right)];
        let [left, right] = factors;
        for (factor, other) in [(left, right), (right, left)] {
            // One row of a multiplier is no more than a shift.
            if factor.iter().filter(|&&bit| bit != Wire::FALSE).count() <= 1 {
                return self.long_product(&other, &factor).into();
            }
            // The extension of a sign is 255 or 0, and the other side may have seen that it is one.
            if factor == [factor[0]; 8] {
                let masked = other.map(|bit| self.and(bit, factor[0]));
                let raised = [[Wire::FALSE; 8], masked].concat();
                return self.subtract(&raised, &resize(&masked, false, 16), Wire::FALSE).0;
            }
        }
        match as_number(&left).zip(as_number(&right)) {
            Some((left, right)) => constant(left * right, 16),
            None => self.outputs(Boxed::Product(factors)),
        }
    }

    /// Sums the products of bytes. No step depends on which factor is the left one, and the low
    /// bytes do not depend on the width.
    fn multiply(&mut self, left: &[Wire], right: &[Wire]) -> Bits {
        let [(first, first_sign), (second, second_sign)] = [left, right].map(shortest);
        let width = left.len().min(first.len() + second.len());
        let raised = |bits: &[Wire], shift: usize| {
            resize(&[&constant(0, shift)[..], bits].concat(), false, width)
        };
        let mut product = constant(0, width);
        for column in 0..width / 8 {
            for low in 0..=column / 2 {
                let high = column - low;
                let mut pair = [constant(0, width), constant(0, width)];
                let positions = [(low, high), (high, low)].into_iter();
                for (term, (i, j)) in
                    pair.iter_mut().zip(positions.take(1 + usize::from(low < high)))
                {
                    if let Some((&a, &b)) = bytes_of(first).get(i).zip(bytes_of(second).get(j)) {
                        *term = raised(&self.product(a, b), 8 * column);
                    }
                }
                let pair = self.add(&pair[0], &pair[1], Wire::FALSE).0;
                product = self.add(&product, &pair, Wire::FALSE).0;
            }
        }
        // Read without its sign, a negative factor is too large by one unit past its top byte.
        let excess = [(first_sign, first, second), (second_sign, second, first)];
        let excess = excess.map(|(sign, own, other)| {
            raised(&Bits::from_iter(other.iter().map(|&bit| self.and(bit, sign))), own.len())
        });
        let excess = self.add(&excess[0], &excess[1], Wire::FALSE).0;
        let product = self.subtract(&product, &excess, Wire::FALSE).0;
        resize(&product, [first_sign, second_sign] != [Wire::FALSE; 2], left.len())
    }

    /// The quotient, as wide as the dividend, and the remainder, as wide as the divisor.
    pub fn divide(&mut self, dividend: &[Wire], divisor: &[Wire]) -> (Bits, Bits) {
        let operands = [dividend, divisor].map(|word| Bits::from_slice(without_zeros(word)));
        let length = operands[0].len();
        let both = match as_number(dividend).zip(as_number(divisor)) {
            Some(_) => self.long_division(&operands[0], &operands[1]).into(),
            None => self.outputs(Boxed::Division(operands)),
        };
        let (quotient, remainder) = both.split_at(length);
        let remainder = &remainder[..remainder.len().min(length)];
        (resize(quotient, false, dividend.len()), resize(remainder, false, divisor.len()))
    }

    /// Divides the magnitudes, and gives the result its sign.
    fn divide_signed(&mut self, op: BinaryOp, left: &[Wire], right: &[Wire]) -> Bits {
        let signs = [left, right].map(|word| word[word.len() - 1]);
        let [dividend, divisor] = [left, right].map(|word| {
            let magnitude = self.negate_if(word[word.len() - 1], shortest(word).0);
            resize(&magnitude, false, word.len())
        });
        let (quotient, remainder) = self.divide(&dividend, &divisor);
        if op == BinaryOp::Rem {
            return self.negate_if(signs[0], &remainder);
        }
        let sign = self.xor(signs[0], signs[1]);
        self.negate_if(sign, &quotient)
    }

    fn negate_if(&mut self, negates: Wire, word: &[Wire]) -> Bits {
        let flipped = Bits::from_iter(word.iter().map(|&bit| self.xor(bit, negates)));
        self.add(&flipped, &constant(0, word.len()), negates).0
    }

    fn shift(&mut self, op: BinaryOp, signed: bool, word: &[Wire], count: &[Wire]) -> Bits {
        let width = word.len();
        let mut word = Bits::from_slice(word);
        for (stage, &moves) in count.iter().enumerate().filter(|(_, bit)| **bit != Wire::FALSE) {
            let distance = width.min(1 << stage);
            let moved = match op {
                BinaryOp::Shl => {
                    resize(&[&constant(0, distance)[..], &word].concat(), false, width)
                }
                _ => resize(&word, signed, width + distance)[distance..].into(),
            };
            word = self.select(moves, &moved, &word);
        }
        word
    }
}

/// Without the top bytes that are zero, but at least one byte.
fn without_zeros(word: &[Wire]) -> &[Wire] {
    let last = word.iter().rposition(|&bit| bit != Wire::FALSE).unwrap_or(0);
    &word[..(last + 1).next_multiple_of(8)]
}

/// The fewest bytes that tell a word, and the bit that fills the rest.
fn shortest(word: &[Wire]) -> (&[Wire], Wire) {
    let sign = word[word.len() - 1];
    if sign == Wire::FALSE {
        return (without_zeros(word), sign);
    }
    let own = word.iter().rposition(|&bit| bit != sign).map_or(1, |last| last + 2);
    (&word[..own.next_multiple_of(8)], sign)
}
