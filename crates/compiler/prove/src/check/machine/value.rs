//! ASL's values and operators on wires, as far as the model of the processor uses them.

use lockstep_asl_eval::{self as eval, BackendValue, Fault};
use lockstep_asl_syntax::BinaryOp;
use lockstep_logic::{Bits, Circuit, Wire, as_number, bytes_of, constant, resize};
use lockstep_source::Comparison;
use std::rc::Rc;

#[derive(Clone)]
pub enum Value {
    Known(eval::Value),
    Truth(Wire),
    Vector(Rc<Vector>),
    /// An integer that is not negative.
    Natural(Rc<Bits>),
    /// The array of internal RAM, whose elements the bus has.
    InternalRam,
}

pub struct Vector {
    bits: Bits,
    /// The operator and the operands, if it is a sum or a difference of two vectors.
    parts: Option<(BinaryOp, [Bits; 2])>,
}

impl BackendValue for Value {
    type Tiers = ();
}

pub fn unsupported() -> Fault {
    Fault::new("DE_BO", "the model does something that a proof cannot follow")
}

impl Value {
    pub fn vector(bits: &[Wire]) -> Self {
        Self::of_parts(bits.into(), None)
    }

    fn of_parts(bits: Bits, parts: Option<(BinaryOp, [Bits; 2])>) -> Self {
        match as_number(&bits) {
            Some(number) => Self::Known(eval::Value::Bits(bits.len() as u32, number)),
            None => Self::Vector(Rc::new(Vector { bits, parts })),
        }
    }

    pub fn natural(bits: &[Wire]) -> Self {
        match as_number(bits) {
            Some(number) => Self::Known(eval::Value::Int(number.cast_signed())),
            None => Self::Natural(Rc::new(bits.into())),
        }
    }

    pub fn truth(wire: Wire) -> Self {
        wire.as_bool().map_or(Self::Truth(wire), |holds| Self::Known(eval::Value::Bool(holds)))
    }

    pub fn known(&self) -> Result<&eval::Value, Fault> {
        if let Self::Known(value) = self { Ok(value) } else { Err(unsupported()) }
    }

    pub fn index(&self) -> Result<usize, Fault> {
        match self.known()? {
            &eval::Value::Int(index @ 0..) => Ok(index as usize),
            _ => Err(unsupported()),
        }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Self::Vector(_) | Self::Known(eval::Value::Bits(..)))
    }

    /// Those of a vector, a natural number or a truth value.
    pub fn bits(&self) -> Result<Bits, Fault> {
        Ok(match *self {
            Self::Known(eval::Value::Bits(width, bits)) => constant(bits, width as usize),
            Self::Known(eval::Value::Int(number @ 0..)) => {
                constant(number.cast_unsigned(), 64 - number.leading_zeros() as usize)
            }
            Self::Known(eval::Value::Bool(holds)) => constant(holds.into(), 1),
            Self::Truth(wire) => Bits::from_slice(&[wire]),
            Self::Vector(ref vector) => vector.bits.clone(),
            Self::Natural(ref bits) => (**bits).clone(),
            Self::Known(_) | Self::InternalRam => return Err(unsupported()),
        })
    }

    /// A value of the same type.
    pub fn with_bits(&self, bits: &[Wire]) -> Self {
        match self {
            Self::Truth(_) | Self::Known(eval::Value::Bool(_)) => Self::truth(bits[0]),
            _ if self.is_vector() => Self::vector(bits),
            _ => Self::natural(bits),
        }
    }
}

/// The bits of both, at one width.
pub fn aligned(left: &Value, right: &Value) -> Result<[Bits; 2], Fault> {
    let (left, right) = (left.bits()?, right.bits()?);
    let width = left.len().max(right.len());
    Ok([left, right].map(|bits| resize(&bits, false, width)))
}

/// At least one operand is not known.
pub fn binary(
    circuit: &mut Circuit,
    op: BinaryOp,
    left: &Value,
    right: &Value,
) -> Result<Value, Fault> {
    let compare = |circuit: &mut Circuit, comparison| {
        let [left, right] = aligned(left, right)?;
        Ok(Value::truth(circuit.compare(comparison, false, &left, &right)))
    };
    let bitwise = |circuit: &mut Circuit, gate: fn(&mut Circuit, Wire, Wire) -> Wire| {
        Ok(left.with_bits(&circuit.bitwise(&left.bits()?, &right.bits()?, gate)))
    };
    match op {
        BinaryOp::Eq | BinaryOp::Iff => compare(circuit, Comparison::Eq),
        BinaryOp::Ne => compare(circuit, Comparison::Ne),
        BinaryOp::Lt => compare(circuit, Comparison::Lt),
        BinaryOp::Le => compare(circuit, Comparison::Le),
        BinaryOp::Gt => compare(circuit, Comparison::Gt),
        BinaryOp::Ge => compare(circuit, Comparison::Ge),
        BinaryOp::And | BinaryOp::BitAnd => bitwise(circuit, Circuit::and),
        BinaryOp::Or | BinaryOp::BitOr => bitwise(circuit, Circuit::or),
        BinaryOp::BitXor => bitwise(circuit, Circuit::xor),
        BinaryOp::ConcatBits => Ok(Value::vector(&[right.bits()?, left.bits()?].concat())),
        BinaryOp::Add | BinaryOp::Sub if left.is_vector() => {
            add_to_vector(circuit, op, left, right)
        }
        BinaryOp::Add => {
            let [left, right] = aligned(left, right)?;
            let (mut sum, carry) = circuit.add(&left, &right, Wire::FALSE);
            sum.push(carry);
            Ok(Value::natural(&sum))
        }
        BinaryOp::Mul | BinaryOp::DivFloor | BinaryOp::Mod if !left.is_vector() => {
            let [left, right] = aligned(left, right)?;
            let (&[left], &[right]) = (bytes_of(&left), bytes_of(&right)) else {
                return Err(unsupported());
            };
            Ok(Value::natural(&match op {
                BinaryOp::Mul => circuit.product(left, right),
                BinaryOp::DivFloor => circuit.divide(&left, &right).0,
                _ => circuit.divide(&left, &right).1,
            }))
        }
        _ => Err(unsupported()),
    }
}

/// In `(a + b) + carry`, the carry enters the first adder, as it does in RTL.
fn add_to_vector(
    circuit: &mut Circuit,
    op: BinaryOp,
    left: &Value,
    right: &Value,
) -> Result<Value, Fault> {
    let (whole, added) = (left.bits()?, right.bits()?);
    let parts = if let Value::Vector(vector) = left { vector.parts.as_ref() } else { None };
    let (operands, carry) = match (parts, &added[..]) {
        (_, []) => return Ok(left.clone()),
        (Some((inner, operands)), &[carry]) if *inner == op => (operands.clone(), carry),
        _ => ([whole.clone(), resize(&added, false, whole.len())], Wire::FALSE),
    };
    let (bits, _) = match op {
        BinaryOp::Add => circuit.add(&operands[0], &operands[1], carry),
        _ => circuit.subtract(&operands[0], &operands[1], carry),
    };
    let is_plain = right.is_vector() && carry == Wire::FALSE;
    Ok(Value::of_parts(bits, is_plain.then_some((op, operands))))
}
