//! The values of expressions, and what a branch tells of their variables.

use lockstep_source::{BinaryOp, Comparison, GlobalId, IntType};

use super::relations::narrowed;
use super::remainder::divisor;
use super::state::State;
use super::{Executor, Scope};
use crate::facts::SITE_PIECES;
use crate::ir::{Expression, Kind, Node, U32, Var};
use crate::value::{Base, Piece, Value};

/// How many definitions are followed from one expression.
const DEFINITIONS: u32 = 4;
/// A truncation is undone for a value that has at most this many different high parts.
const MAX_BLOCKS: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The run evaluates it, so its values are facts.
    Run,
    /// It is only looked at, through so many definitions.
    Look(u32),
}

impl Executor<'_> {
    pub(super) fn evaluate(&mut self, scope: Scope, state: &State, node: Node) -> Value {
        self.value(scope, state, node, Mode::Run)
    }

    /// With all that tests have told of the values from which its variables were worked out.
    pub(super) fn sharpest(&mut self, scope: Scope, state: &State, node: Node) -> Value {
        self.value(scope, state, node, Mode::Look(DEFINITIONS))
    }

    pub(super) fn held(&self, scope: Scope, state: &State, var: Var) -> Value {
        // One that is dead may still be named by a definition or a relation.
        state
            .get(var)
            .map_or(&self.facts.instances[scope.id].variables[var], |held| &held.value)
            .clone()
    }

    fn peek(&mut self, scope: Scope, state: &State, node: Node) -> Value {
        self.value(scope, state, node, Mode::Look(0))
    }

    fn value(&mut self, scope: Scope, state: &State, node: Node, mode: Mode) -> Value {
        self.work += 1;
        let Expression { kind, int, .. } = scope.function.nodes[node];
        let mut operand = |node| self.value(scope, state, node, mode);
        let value = match kind {
            Kind::Const(bits) => return self.statics.number(bits),
            Kind::Frame => Piece::single(Base::Frame(scope.id), 0).into(),
            Kind::Var(var) => match (state.get(var), mode) {
                (Some(held), Mode::Look(depth @ 1..))
                    if let Some(definition) = held.definition
                        && held.value.as_single().is_none() =>
                {
                    held.value.meet(&self.value(scope, state, definition, Mode::Look(depth - 1)))
                }
                _ => self.held(scope, state, var),
            },
            Kind::Global(id, index) => {
                let index = index.map(operand);
                self.constant_element(id, index, int).unwrap_or_else(|| Value::any(int))
            }
            Kind::Unary(op, inner) => operand(inner).unary(op, int),
            Kind::Binary(op, left, right) => {
                let (left, right) = (operand(left), operand(right));
                let measures = op == BinaryOp::Xor || (op == BinaryOp::Sub && right.has_pointers());
                if mode == Mode::Run && measures && left.mixes_bases(&right) {
                    self.note_distance(&left.clone().joined(&right));
                }
                let mut value = left.binary(op, int, &right);
                let is_sum = matches!(op, BinaryOp::Add | BinaryOp::Sub) && int == U32;
                if is_sum && mode == Mode::Run && !state.relations.is_empty() && value.count() > 1 {
                    value = narrowed(value, &self.related_sum(scope, state, &[(node, 1)]));
                }
                match value
                    .as_single()
                    .is_none()
                    .then(|| divisor(scope.function, state, node))
                    .flatten()
                {
                    Some(divisor) => value.meet(&Value::between(0, divisor - 1)),
                    None => value,
                }
            }
            Kind::Cast(inner) => operand(inner).cast(scope.function.int(inner), int),
            Kind::Compare(comparison, left_node, right) => {
                let (left, right) = (operand(left_node), operand(right));
                if mode == Mode::Run && left.mixes_bases(&right) {
                    self.facts.compared.join_within(&left.clone().joined(&right), SITE_PIECES);
                }
                left.compare(comparison, scope.function.int(left_node), &right)
            }
        };
        if mode == Mode::Run {
            self.facts.instances[scope.id].nodes[node].join(&value);
        }
        value
    }

    /// The distance between two pointers may tell whether one lies in the object that starts at the other.
    fn note_distance(&mut self, pointers: &Value) {
        for &piece in pointers.pieces() {
            let end = if piece.base == Base::Number { 0 } else { self.end_of(piece.base) };
            let object = Piece::new(piece.base, piece.low, piece.high.max(end), 1);
            self.facts.compared.join_within(&object.into(), SITE_PIECES);
        }
    }

    fn constant_element(&self, id: GlobalId, index: Option<Value>, int: IntType) -> Option<Value> {
        let global = Some(&self.prepared.input.program.globals[id]).filter(|it| it.read_only)?;
        let (low, high) = index.map_or(Some((0, 0)), |index| index.bounds())?;
        let elements =
            global.bytes.chunks(int.bytes.into()).take(high as usize + 1).skip(low as usize);
        let numbers =
            elements.map(|bytes| bytes.iter().rev().fold(0, |bits, &it| bits << 8 | u64::from(it)));
        numbers.map(|bits| self.statics.number(bits)).reduce(|all, next| all.joined(&next))
    }

    /// The state in one arm of a branch, if a run can take that.
    pub(super) fn assuming(
        &mut self,
        scope: Scope,
        state: &State,
        condition: Node,
        value: &Value,
        holds: bool,
    ) -> Option<State> {
        let comparison = if holds { Comparison::Ne } else { Comparison::Eq };
        let allowed =
            value.satisfying(comparison, scope.function.int(condition), &Value::number(0));
        let mut state = (!allowed.is_empty()).then(|| state.clone())?;
        self.work += state.variables.len() as u64 / 4;
        self.restrict(scope, &mut state, condition, &allowed, DEFINITIONS).then_some(state)
    }

    /// Narrows the variables of `node`, given that its value is `allowed`. Returns whether it can be.
    fn restrict(
        &mut self,
        scope: Scope,
        state: &mut State,
        node: Node,
        allowed: &Value,
        depth: u32,
    ) -> bool {
        let Expression { kind, int, .. } = scope.function.nodes[node];
        let is_zero = allowed.as_number() == Some(0);
        let is_not_zero = !allowed.covers(&Value::number(0));
        let parts = match kind {
            _ if allowed.is_empty() => return false,
            Kind::Var(var) => {
                let Some(held) = state.get_mut(var) else { return true };
                held.value = held.value.meet(allowed);
                let (value, definition) =
                    (held.value.clone(), held.definition.filter(|_| depth > 0));
                return definition.map_or(!value.is_empty(), |it| {
                    self.restrict(scope, state, it, &value, depth - 1)
                });
            }
            Kind::Compare(comparison, left, right) if is_zero || is_not_zero => {
                let comparison = if is_zero { comparison.negated() } else { comparison };
                let int = scope.function.int(left);
                if int == U32 {
                    self.relate(scope, state, comparison, (left, right));
                }
                let [first, second] = [left, right].map(|it| self.peek(scope, state, it));
                vec![
                    (left, first.satisfying(comparison, int, &second)),
                    (right, second.satisfying(comparison.swapped(), int, &first)),
                ]
            }
            Kind::Cast(inner) => {
                let (value, from) = (self.peek(scope, state, inner), scope.function.int(inner));
                let before = match int.bytes < from.bytes {
                    true => with_low_bits(&value, allowed, int.mask(), from),
                    false => Some(allowed.cast(int, from)).filter(|_| !allowed.has_pointers()),
                };
                Vec::from_iter(before.map(|before| (inner, before)))
            }
            Kind::Binary(op, left, right) => {
                let [first, second] = [left, right].map(|it| self.peek(scope, state, it));
                let non_zero =
                    |value: &Value| value.satisfying(Comparison::Ne, int, &Value::number(0));
                let before = match (op, second.as_number()) {
                    (BinaryOp::Add, _) => {
                        [&second, &first].map(|it| Some(allowed.binary(BinaryOp::Sub, int, it)))
                    }
                    (BinaryOp::Sub, _) => [
                        Some(allowed.binary(BinaryOp::Add, int, &second)),
                        Some(first.binary(op, int, allowed)),
                    ],
                    (BinaryOp::Xor, Some(_)) => [Some(allowed.binary(op, int, &second)), None],
                    (BinaryOp::And, Some(mask)) if mask.wrapping_add(1).is_power_of_two() => {
                        [with_low_bits(&first, allowed, mask, int), None]
                    }
                    (BinaryOp::And, _) if is_not_zero => {
                        [Some(non_zero(&first)), Some(non_zero(&second))]
                    }
                    (BinaryOp::Or, _) if is_zero => {
                        [Some(Value::number(0)), Some(Value::number(0))]
                    }
                    (BinaryOp::Shr, Some(count @ ..32)) if !int.signed => {
                        let lost = Value::between(0, (1 << count) - 1);
                        [
                            Some(allowed.binary(BinaryOp::Shl, int, &second).binary(
                                BinaryOp::Add,
                                int,
                                &lost,
                            )),
                            None,
                        ]
                    }
                    _ => [None, None],
                };
                // Arithmetic on a pointer cannot always be undone, since its base may cancel.
                let is_plain = |value: &Value| {
                    !value.has_pointers()
                        || value.pieces().iter().all(|it| it.base == value.pieces()[0].base)
                };
                let moves = matches!(op, BinaryOp::Add | BinaryOp::Sub)
                    && !second.has_pointers()
                    && is_plain(&first)
                    && is_plain(allowed);
                let is_sound = |at: usize| {
                    (moves && at == 0) || !(first.has_pointers() || second.has_pointers())
                };
                let pairs = [left, right].into_iter().zip(before).enumerate();
                pairs
                    .filter_map(|(at, (node, before))| {
                        Some((node, before.filter(|_| is_sound(at))?))
                    })
                    .collect()
            }
            _ => Vec::new(),
        };
        parts.into_iter().all(|(part, allowed)| self.restrict(scope, state, part, &allowed, depth))
    }
}

/// The numbers in the range of `value` whose bits under `mask` are `allowed`, if they are few enough to list.
fn with_low_bits(value: &Value, allowed: &Value, mask: u64, int: IntType) -> Option<Value> {
    allowed.bounds()?;
    let mut blocks = Value::default();
    for piece in value.pieces() {
        let starts = Piece::new(piece.base, piece.low & !mask, piece.high & !mask, mask + 1);
        if piece.base != Base::Number || starts.count() > MAX_BLOCKS {
            return None;
        }
        starts.members().for_each(|start| _ = blocks.join(&Value::number(start)));
    }
    Some(allowed.binary(BinaryOp::Add, int, &blocks))
}
