//! Adders, multipliers and dividers, written once for wires and for 64 samples at a time.

use std::ops::Not;

pub trait Gates {
    type Bit: Copy + Not<Output = Self::Bit>;
    const ZERO: Self::Bit;

    fn parity(&mut self, bits: [Self::Bit; 3]) -> Self::Bit;

    fn majority(&mut self, bits: [Self::Bit; 3]) -> Self::Bit;

    fn both(&mut self, left: Self::Bit, right: Self::Bit) -> Self::Bit {
        self.majority([Self::ZERO, left, right])
    }

    fn either(&mut self, condition: Self::Bit, then: Self::Bit, otherwise: Self::Bit) -> Self::Bit {
        let (then, otherwise) = (self.both(condition, then), self.both(!condition, otherwise));
        !self.both(!then, !otherwise)
    }

    /// Adds `addend` to `sum`, and gives the carry out. Both start with their lowest bit.
    fn ripple(
        &mut self,
        sum: &mut [Self::Bit],
        addend: impl IntoIterator<Item = Self::Bit>,
        mut carry: Self::Bit,
    ) -> Self::Bit {
        for (bit, added) in sum.iter_mut().zip(addend) {
            let column = [*bit, added, carry];
            (*bit, carry) = (self.parity(column), self.majority(column));
        }
        carry
    }

    /// It is as long as both factors together.
    fn long_product(&mut self, left: &[Self::Bit], right: &[Self::Bit]) -> Vec<Self::Bit> {
        let mut product = vec![Self::ZERO; left.len() + right.len()];
        for (shift, &factor) in right.iter().enumerate() {
            let row = Vec::from_iter(left.iter().map(|&bit| self.both(bit, factor)));
            product[shift + left.len()] = self.ripple(&mut product[shift..], row, Self::ZERO);
        }
        product
    }

    /// The quotient, as long as the dividend, and then the remainder, as long as the divisor.
    fn long_division(&mut self, dividend: &[Self::Bit], divisor: &[Self::Bit]) -> Vec<Self::Bit> {
        let mut quotient = dividend.to_vec();
        let mut remainder = vec![Self::ZERO; divisor.len()];
        for digit in quotient.iter_mut().rev() {
            remainder.insert(0, *digit);
            let mut trial = remainder.clone();
            let negated = divisor.iter().map(|&bit| !bit).chain([!Self::ZERO]);
            *digit = self.ripple(&mut trial, negated, !Self::ZERO);
            remainder.pop();
            for (bit, reduced) in remainder.iter_mut().zip(trial) {
                *bit = self.either(*digit, reduced, *bit);
            }
        }
        [quotient, remainder].concat()
    }
}

/// Each bit of a word is a sample of its own.
pub struct Lanes;

impl Gates for Lanes {
    type Bit = u64;
    const ZERO: u64 = 0;

    fn parity(&mut self, [a, b, c]: [u64; 3]) -> u64 {
        a ^ b ^ c
    }

    fn majority(&mut self, [a, b, c]: [u64; 3]) -> u64 {
        a & b | c & (a | b)
    }
}
