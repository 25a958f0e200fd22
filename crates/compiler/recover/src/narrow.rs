//! How to compute the low bytes of an expression with the least work, given its values.
//!
//! Both `demand` and `emit` follow these choices, so they agree on every width.

use lockstep_source::{BinaryOp, Comparison, IntType};

use crate::facts::Instance;
use crate::ir::{Expression, Function, Kind, Node};
use crate::value::{Base, Piece, Value};

const WIDTHS: [u8; 4] = [1, 2, 4, 8];

/// The low bytes that tell which of its values something has.
#[derive(Clone, Copy)]
pub struct Window {
    /// Zero for a constant.
    pub bytes: u8,
    pub fill: Fill,
}

/// What the other bytes hold.
#[derive(Clone, Copy)]
pub enum Fill {
    /// These bits, of which those in the window are zero.
    Bits(u64),
    Sign,
}

pub enum Form {
    /// The expression itself at a smaller width, and the rest filled in.
    Extended(Window),
    /// Its operation in this type, on operands of this type's width. The count of a shift is a byte.
    Computed(IntType),
}

impl Window {
    /// That of the low `bytes` of a value of type `int`. What has no value counts as zero.
    pub fn of(value: &Value, int: IntType, bytes: u8) -> Self {
        let int = IntType::unsigned(int.bytes);
        let wanted = IntType::unsigned(bytes.min(int.bytes));
        let value = value.cast(int, wanted);
        let (low, high) = value.bounds().unwrap_or((0, 0));
        if low == high {
            return Self { bytes: 0, fill: Fill::Bits(low) };
        }
        let fits = |bytes| {
            let mask = IntType::unsigned(bytes).mask();
            let fill = match (low ^ high) & !mask {
                0 => Fill::Bits(low & !mask),
                _ => (holds(&value, IntType::signed(wanted.bytes), IntType::signed(bytes)))
                    .then_some(Fill::Sign)?,
            };
            Some(Self { bytes, fill })
        };
        WIDTHS.into_iter().find_map(fits).expect("its own width fits")
    }

    /// That of the numbers from `low` to `high`, which keeps their order.
    pub fn spanning(low: u64, high: u64) -> u8 {
        let has_room = |&bytes: &u8| (low ^ high) <= IntType::unsigned(bytes).mask();
        WIDTHS.into_iter().find(has_room).expect("the widest has")
    }
}

/// Whether each member, as a number of type `int`, is one of type `narrow`.
fn holds(value: &Value, int: IntType, narrow: IntType) -> bool {
    let mut parts = value.pieces().iter().flat_map(|piece| piece.by_sign(int));
    parts.all(|(low, high)| narrow.min() <= low && high <= narrow.max())
}

/// The narrowest type that has all these values, which are of type `int`.
fn exact_type(values: &[&Value], int: IntType) -> IntType {
    let types =
        WIDTHS.into_iter().flat_map(|bytes| [IntType::unsigned(bytes), IntType::signed(bytes)]);
    let mut narrower = types.filter(|it| it.bytes < int.bytes);
    narrower.find(|&it| values.iter().all(|value| holds(value, int, it))).unwrap_or(int)
}

pub fn round_up(bytes: u64) -> u8 {
    if bytes == 0 { 0 } else { bytes.next_power_of_two().min(8) as u8 }
}

/// `bytes` is at most the expression's own width.
pub fn form(function: &Function, facts: &Instance, node: Node, bytes: u8) -> Form {
    let Expression { kind, int, .. } = function.nodes[node];
    let value = |node| &facts.nodes[node];
    let window = match kind {
        Kind::Const(bits) => Window::of(&Value::number(bits), int, bytes),
        _ => Window::of(value(node), int, bytes),
    };
    if window.bytes < bytes {
        return Form::Extended(window);
    }
    let value = |node| function.as_const(node).map_or_else(|| value(node).clone(), Value::number);
    Form::Computed(match kind {
        Kind::Binary(BinaryOp::Div | BinaryOp::Rem, left, right) => {
            exact_type(&[&value(left), &value(right), &value(node)], int)
        }
        Kind::Binary(BinaryOp::Shr, left, count) => {
            let exact = exact_type(&[&value(left)], int);
            let most = value(count).bounds().map_or(0, |it| it.1.min(64));
            IntType {
                bytes: exact.bytes.min(round_up(u64::from(bytes) + most.div_ceil(8))),
                ..exact
            }
        }
        Kind::Compare(comparison, left, right) => {
            compared_type(comparison, function.int(left), &value(left), &value(right))
        }
        Kind::Cast(operand) if function.int(operand).bytes < bytes => function.int(operand),
        _ => IntType::unsigned(bytes),
    })
}

fn compared_type(comparison: Comparison, int: IntType, left: &Value, right: &Value) -> IntType {
    if matches!(comparison, Comparison::Eq | Comparison::Ne) {
        let difference = left.binary(BinaryOp::Sub, int, right);
        // No difference but zero may vanish in the truncation.
        let tells = |narrow: &IntType| {
            let multiples =
                Piece::new(Base::Number, narrow.mask() + 1, int.mask(), narrow.mask() + 1);
            difference.meet(&multiples.into()).is_empty()
        };
        let mut narrower =
            WIDTHS.into_iter().filter(|&bytes| bytes < int.bytes).map(IntType::unsigned);
        return narrower.find(tells).unwrap_or(IntType::unsigned(int.bytes));
    }
    let keeps_outcomes = |&narrow: &IntType| {
        let limit = right.cast(int, narrow);
        [(comparison, 1), (comparison.negated(), 0)].into_iter().all(|(test, outcome)| {
            let passing = left.satisfying(test, int, right).cast(int, narrow);
            passing.is_empty()
                || passing.compare(comparison, narrow, &limit).as_number() == Some(outcome)
        })
    };
    let window = Window::of(&left.clone().joined(right), int, int.bytes);
    // A test of a range subtracts first, and what has wrapped round may fail in one byte too.
    let mut narrower =
        WIDTHS.into_iter().filter(|&bytes| bytes < window.bytes).map(IntType::unsigned);
    if let Some(narrow) = right.as_number().and_then(|_| narrower.find(keeps_outcomes)) {
        return narrow;
    }
    match window.fill {
        Fill::Bits(_) if window.bytes < int.bytes => IntType::unsigned(window.bytes.max(1)),
        _ => IntType { bytes: window.bytes, ..int },
    }
}

/// The width at which each operand of a computed expression is wanted.
pub fn operands(
    function: &Function,
    node: Node,
    int: IntType,
) -> impl Iterator<Item = (Node, u8)> + use<> {
    let kind = function.kind(node);
    let widths = match kind {
        Kind::Binary(BinaryOp::Shl | BinaryOp::Shr, ..) => [int.bytes, 1],
        Kind::Global(_, Some(index)) => [function.int(index).bytes; 2],
        _ => [int.bytes; 2],
    };
    kind.operands().zip(widths)
}

/// How many low bytes tell whether a condition is zero.
pub fn truth_bytes(function: &Function, facts: &Instance, condition: Node) -> u8 {
    compared_type(
        Comparison::Ne,
        function.int(condition),
        &facts.nodes[condition],
        &Value::number(0),
    )
    .bytes
}
