//! The arithmetic that is too long to repeat. Each routine is made for the widths it is used with.

use std::fmt;

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use lockstep_mcs51::Timing;
use lockstep_mid::Origin;
use lockstep_mid::analysis::Shape;
use lockstep_source::{BinaryOp, FuncId};

use super::builder::{Builder, operands};
use super::divide::Divisor;
use super::multiply::Number;
use crate::rtl::Rtl;
use crate::syntax::{Exit, Header, Unit, UnitId, UnitKind};

/// It takes the bytes of its left operand and then those of its right one, and has no effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    Multiply {
        left: Shape,
        right: Shape,
        bytes: u8,
    },
    /// Gives the quotient and then the remainder.
    Divide {
        dividend: u8,
        divisor: Divisor,
    },
    DivideSigned {
        op: BinaryOp,
        dividend: Shape,
        divisor: Divisor,
        bytes: u8,
    },
    ShiftLeft {
        bytes: u8,
        bounded: bool,
    },
    ShiftRight {
        shape: Shape,
        bounded: bool,
    },
}

/// The routines in use, with the place of the first use. Their ids follow the functions'. Each
/// thread has its own.
pub struct Routines {
    first_id: usize,
    /// A read of code memory has no one time on this core.
    pub avoids_tables: bool,
    used: IndexMap<(Routine, FuncId), Origin>,
}

impl Routines {
    pub fn after(functions: usize, timing: &Timing) -> Self {
        Self {
            first_id: functions,
            avoids_tables: timing.is_odd_target_slow,
            used: IndexMap::new(),
        }
    }

    pub fn id(&mut self, routine: Routine, thread: FuncId, origin: Origin) -> UnitId {
        let entry = self.used.entry((routine, thread));
        let id = UnitId::new(self.first_id + entry.index());
        entry.or_insert(origin);
        id
    }

    /// Each routine and its code, including those that only other routines call.
    pub fn into_units(mut self) -> Vec<(Routine, Unit<Rtl>)> {
        let mut units = Vec::new();
        while let Some((&(routine, thread), &origin)) = self.used.get_index(units.len()) {
            let header = Header {
                kind: UnitKind::Routine,
                origin,
                thread,
                host: thread,
                pseudos: 0,
                is_recursive: false,
                frame_size: 0,
                is_far: false,
                taken_registers: 0,
            };
            units.push((routine, routine.generate(Builder::new(header, &mut self))));
        }
        units
    }
}

impl Routine {
    pub fn operand_bytes(self) -> (usize, usize) {
        match self {
            Self::Multiply { left, right, .. } => (left.bytes.into(), right.bytes.into()),
            Self::Divide { dividend: bytes, divisor }
            | Self::DivideSigned { dividend: Shape { bytes, .. }, divisor, .. } => {
                (bytes.into(), divisor.argument_bytes())
            }
            Self::ShiftLeft { bytes, .. } | Self::ShiftRight { shape: Shape { bytes, .. }, .. } => {
                (bytes.into(), 1)
            }
        }
    }

    pub fn result_bytes(self) -> usize {
        match self {
            Self::Divide { dividend, divisor } => {
                usize::from(dividend) + divisor.remainder_bytes(dividend)
            }
            Self::Multiply { bytes, .. }
            | Self::DivideSigned { bytes, .. }
            | Self::ShiftLeft { bytes, .. }
            | Self::ShiftRight { shape: Shape { bytes, .. }, .. } => bytes.into(),
        }
    }

    fn generate(self, mut builder: Builder) -> Unit<Rtl> {
        let (left_bytes, right_bytes) = self.operand_bytes();
        let parameters = builder.fresh_places(left_bytes + right_bytes);
        let arguments = operands(&parameters);
        let (left, right) = arguments.split_at(left_bytes);
        let number = |bytes, shape: Shape| Number { bytes, signed: shape.signed };
        let results = match self {
            Self::Multiply { left: first, right: second, bytes } => {
                builder.multiply_in_line(number(left, first), number(right, second), bytes.into())
            }
            Self::Divide { divisor: Divisor::Small(small), .. } => {
                builder.divide_by_small(left, small)
            }
            Self::Divide { divisor: Divisor::Constant(divisor), .. } => {
                builder.divide_by_constant(left, divisor)
            }
            Self::Divide { divisor, .. } => {
                let spare_bit = matches!(divisor, Divisor::Unsigned { spare_bit: true, .. });
                builder.divide_long(left, right, spare_bit)
            }
            Self::DivideSigned { op, dividend, divisor, bytes } => {
                builder.divide_signed(op, number(left, dividend), (divisor, right), bytes.into())
            }
            Self::ShiftLeft { bounded, .. } => builder.shift_left_by(left, right[0], bounded),
            Self::ShiftRight { shape, bounded } => {
                builder.shift_right_by(left, right[0], shape.signed, bounded)
            }
        };
        builder.end(Exit::Return(results));
        builder.finish(parameters)
    }
}

fn type_name(bytes: u8, signed: bool) -> String {
    format!("{}{}", if signed { "i" } else { "u" }, 8 * bytes)
}

impl fmt::Display for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |shape: Shape| type_name(shape.bytes, shape.signed);
        let divisor_name = |divisor| match divisor {
            Divisor::Small(small) => small.to_string(),
            Divisor::Constant(divisor) => divisor.to_string(),
            Divisor::Unsigned { bytes, spare_bit } => {
                format!("u{}", 8 * bytes - u8::from(spare_bit))
            }
            Divisor::Signed { bytes } => type_name(bytes, true),
        };
        let any_count = |bounded| if bounded { "" } else { "_any" };
        match *self {
            Self::Multiply { left, right, bytes } => {
                write!(f, "__mul{}_{}_{}", 8 * bytes, name(left), name(right))
            }
            Self::Divide { dividend, divisor } => {
                write!(f, "__divmod_{}_{}", type_name(dividend, false), divisor_name(divisor))
            }
            Self::DivideSigned { op, dividend, divisor, bytes } => {
                let op = if op == BinaryOp::Div { "div" } else { "rem" };
                write!(f, "__{op}{}_{}_{}", 8 * bytes, name(dividend), divisor_name(divisor))
            }
            Self::ShiftLeft { bytes, bounded } => {
                write!(f, "__shl{}{}", 8 * bytes, any_count(bounded))
            }
            Self::ShiftRight { shape, bounded } => {
                write!(f, "__shr_{}{}", name(shape), any_count(bounded))
            }
        }
    }
}
