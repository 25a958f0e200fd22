//! Splits each 64-bit value that is only moved, packed and unpacked into two of 32 bits.
//!
//! ```text
//! store8(p, (u64)f << 32 | (u64)x)        becomes        store4(p, x); store4(p + 4, f)
//! ```
//!
//! LLVM joins neighbouring fields so, and a pointer among them would be lost.

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::Span;
use lockstep_source::BinaryOp;

use crate::ir::{Address, Expression, Function, Inst, Kind, Node, Op, U32, Var, Variable};

pub fn split(function: &mut Function) {
    let mut splitter = Splitter { pairs: choose(function), halves: SecondaryMap::new(), function };
    for var in Vec::from_iter(splitter.pairs.iter()) {
        let half = Variable { int: U32, ..splitter.function.variables[var].clone() };
        let variables = &mut splitter.function.variables;
        splitter.halves[var] = Some([variables.push(half.clone()), variables.push(half)]);
    }
    for inst in std::mem::take(&mut splitter.function.code) {
        splitter.instruction(inst);
    }
}

fn is_wide(function: &Function, node: Node) -> bool {
    function.int(node).bytes == 8
}

/// The variables that are never needed whole.
fn choose(function: &Function) -> EntitySet<Var> {
    let wide = function.variables.iter().filter(|(_, variable)| variable.int.bytes == 8);
    let mut pairs = EntitySet::new();
    pairs.extend(wide.map(|(var, _)| var));
    let mut whole = function.parameters.clone();
    loop {
        for inst in &function.code {
            let mut operands = inst.op.operands();
            match inst.op {
                Op::Load(..) => {}
                Op::Assign(var, value)
                    if pairs.contains(var) && has_halves(function, &pairs, value) =>
                {
                    operands = narrow_parts(function, value).into();
                }
                Op::Store(to, value)
                    if is_wide(function, value) && has_halves(function, &pairs, value) =>
                {
                    operands = narrow_parts(function, value).into();
                    operands.push(to.base);
                }
                _ => whole.extend(inst.op.results()),
            }
            operands.into_iter().for_each(|it| note_whole(function, &pairs, it, &mut whole));
        }
        let removed = whole.drain(..).filter(|&var| pairs.remove(var)).count();
        if removed == 0 {
            return pairs;
        }
    }
}

/// Whether both halves of a 64-bit value can be had without it.
fn has_halves(function: &Function, pairs: &EntitySet<Var>, node: Node) -> bool {
    let has = |node| has_halves(function, pairs, node);
    match function.kind(node) {
        Kind::Const(_) => true,
        Kind::Var(var) => pairs.contains(var),
        Kind::Cast(operand) => !is_wide(function, operand) && !function.int(operand).signed,
        Kind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, left, right) => {
            has(left) && has(right)
        }
        Kind::Binary(BinaryOp::Shl | BinaryOp::Shr, value, count) => {
            !function.int(node).signed && function.as_const(count).is_some() && has(value)
        }
        _ => false,
    }
}

/// The narrower values from which one with halves is made.
fn narrow_parts(function: &Function, node: Node) -> Vec<Node> {
    if !is_wide(function, node) {
        return vec![node];
    }
    function.kind(node).operands().flat_map(|it| narrow_parts(function, it)).collect()
}

fn note_whole(function: &Function, pairs: &EntitySet<Var>, node: Node, whole: &mut Vec<Var>) {
    let operands = match function.kind(node) {
        Kind::Var(var) => return whole.push(var),
        _ if let Some(wide) = truncated(function, pairs, node) => narrow_parts(function, wide),
        kind => kind.operands().collect(),
    };
    operands.into_iter().for_each(|it| note_whole(function, pairs, it, whole));
}

/// The value with halves that `node` cuts down to at most its low half.
fn truncated(function: &Function, pairs: &EntitySet<Var>, node: Node) -> Option<Node> {
    let Kind::Cast(operand) = function.kind(node) else { return None };
    let cuts = !is_wide(function, node) && is_wide(function, operand);
    (cuts && has_halves(function, pairs, operand)).then_some(operand)
}

struct Splitter<'a> {
    function: &'a mut Function,
    pairs: EntitySet<Var>,
    halves: SecondaryMap<Var, Option<[Var; 2]>>,
}

impl Splitter<'_> {
    fn instruction(&mut self, Inst { op, span }: Inst) {
        op.operands().into_iter().for_each(|operand| self.unpack(operand));
        let ops = match op {
            Op::Load(var, from) if let Some([low, high]) = self.halves[var] => {
                let [first, second] = self.addresses(from);
                vec![Op::Load(low, first), Op::Load(high, second)]
            }
            Op::Assign(var, value) if let Some([low, high]) = self.halves[var] => {
                // The high half may read the old low one.
                let saved = self.function.temporary(U32);
                let [first, second] = [0, 1].map(|half| self.half_or_zero(value, half));
                let restored = self.function.add(Kind::Var(saved), U32, span);
                vec![Op::Assign(saved, first), Op::Assign(high, second), Op::Assign(low, restored)]
            }
            Op::Store(to, value)
                if is_wide(self.function, value)
                    && has_halves(self.function, &self.pairs, value) =>
            {
                let stores = self.addresses(to).into_iter().zip([0, 1]);
                stores.map(|(to, half)| Op::Store(to, self.half_or_zero(value, half))).collect()
            }
            other => vec![other],
        };
        self.function.code.extend(ops.into_iter().map(|op| Inst { op, span }));
    }

    fn addresses(&mut self, whole: Address) -> [Address; 2] {
        [0, 4].map(|step| Address {
            base: self.function.duplicate(whole.base),
            offset: whole.offset.saturating_add(step),
            ..whole
        })
    }

    /// Lets each truncation inside `node` start from the low half.
    fn unpack(&mut self, node: Node) {
        self.function.kind(node).operands().for_each(|operand| self.unpack(operand));
        if let Some(wide) = truncated(self.function, &self.pairs, node) {
            self.function.nodes[node].kind = Kind::Cast(self.half_or_zero(wide, 0));
        }
    }

    fn half_or_zero(&mut self, node: Node, half: usize) -> Node {
        let span = self.function.nodes[node].span;
        self.half(node, half).unwrap_or_else(|| self.function.add(Kind::Const(0), U32, span))
    }

    /// None for zero.
    fn half(&mut self, node: Node, half: usize) -> Option<Node> {
        let Expression { kind, span, .. } = self.function.nodes[node];
        let kind = match kind {
            Kind::Const(bits) => {
                Kind::Const(Some(bits >> (32 * half) & U32.mask()).filter(|&it| it != 0)?)
            }
            Kind::Var(var) => Kind::Var(self.halves[var]?[half]),
            Kind::Cast(operand) => {
                Kind::Cast((half == 0).then(|| self.function.duplicate(operand))?)
            }
            Kind::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), value, count) => {
                let count = self.function.as_const(count)? as i64;
                let moved = if op == BinaryOp::Shl { count } else { -count };
                let [low, high] = [0, 1].map(|from| {
                    self.shifted(value, from, moved + 32 * (from as i64 - half as i64), span)
                });
                return self.combined(BinaryOp::Or, low, high, span);
            }
            Kind::Binary(op, left, right) => {
                let [left, right] = [left, right].map(|it| self.half(it, half));
                return self.combined(op, left, right, span);
            }
            _ => unreachable!("it has halves"),
        };
        Some(self.function.add(kind, U32, span))
    }

    /// A half of `value`, moved up by `count` bits.
    fn shifted(&mut self, value: Node, half: usize, count: i64, span: Span) -> Option<Node> {
        let op = match count {
            0 => return self.half(value, half),
            1..32 => BinaryOp::Shl,
            -31..0 => BinaryOp::Shr,
            _ => return None,
        };
        let value = self.half(value, half)?;
        let count = self.function.add(Kind::Const(count.unsigned_abs()), U32, span);
        Some(self.function.add(Kind::Binary(op, value, count), U32, span))
    }

    fn combined(
        &mut self,
        op: BinaryOp,
        left: Option<Node>,
        right: Option<Node>,
        span: Span,
    ) -> Option<Node> {
        match left.zip(right) {
            Some((left, right)) => {
                Some(self.function.add(Kind::Binary(op, left, right), U32, span))
            }
            None if op == BinaryOp::And => None,
            None => left.or(right),
        }
    }
}
