//! Constant folding by ranges, algebraic simplification and common-subexpression elimination, in one
//! walk of the dominator tree.
//!
//! ```text
//! v1:1 = v0 & 7                ─►  v1:1 = v0 & 7
//! v2:1 = v0 & 7                    goto b1
//! if v2 < 8 goto b1 else b2
//! ```
//!
//! Labels: a branch that always goes one way becomes a jump to the same arm, label and all.

mod algebra;
mod logic;

use lockstep_source::{Relocation, Symbol};
use rustc_hash::FxHashMap;

use crate::analysis::{Known, Range, Ranges};
use crate::graph::{Graph, Visit};
use crate::rewrite::Aliases;
use crate::schedule::Scope;
use crate::{
    Access, Base, BlockId, Context, Def, Exit, Function, Inst, InstKind, Op, Origin, Value,
};

pub fn run(function: &mut Function, &Scope { id, context, summaries }: &Scope) {
    let graph = Graph::of(function);
    let ranges = Ranges::of(function, id, &graph, summaries);
    let mut simplifier = Simplifier {
        origin: function.blocks[function.entry].exit_origin,
        function,
        context,
        known: Known::default(),
        aliases: Aliases::default(),
        insts: Vec::new(),
        available: FxHashMap::default(),
        scopes: Vec::new(),
    };
    for visit in graph.dominator_walk() {
        match visit {
            Visit::Enter(block) => {
                simplifier.known.enter(simplifier.function, &graph, block);
                simplifier.scopes.push(Vec::new());
                simplifier.block(block, &ranges);
            }
            Visit::Leave => {
                simplifier.known.leave();
                for key in simplifier.scopes.pop().unwrap_or_default() {
                    simplifier.available.remove(&key);
                }
            }
        }
    }
}

/// After the passes on loops, no other function has anything new to simplify.
pub fn run_if_it_loops(function: &mut Function, scope: &Scope) {
    if Graph::of(function).has_loop() {
        run(function, scope);
    }
}

struct Simplifier<'a> {
    pub function: &'a mut Function,
    context: &'a Context<'a>,
    pub known: Known,
    aliases: Aliases,
    origin: Origin,
    /// The current block's new instructions.
    insts: Vec<Inst>,
    /// The operations that dominate this point, by their width.
    available: FxHashMap<(Op, u8), Value>,
    scopes: Vec<Vec<(Op, u8)>>,
}

impl Simplifier<'_> {
    fn block(&mut self, block: BlockId, ranges: &Ranges) {
        for &parameter in &self.function.blocks[block].parameters {
            self.known.define(parameter, ranges.values[parameter]);
        }
        for Inst { mut kind, origin } in std::mem::take(&mut self.function.blocks[block].insts) {
            self.origin = origin;
            kind.for_operands(|operand| *operand = self.current(*operand));
            match kind {
                InstKind::Compute(value) => {
                    let mut op = self.function.op(value);
                    op.for_operands(|operand| *operand = self.current(*operand));
                    let replacement = self.compute(op, self.function.width(value));
                    self.aliases.set(value, replacement);
                }
                InstKind::Load(value, from)
                    if let Some(constant) = self.constant_at(from, self.function.width(value)) =>
                {
                    self.aliases.set(value, constant);
                }
                kind => {
                    for &result in kind.results() {
                        self.known.define(result, ranges.values[result]);
                    }
                    self.insts.push(Inst { kind, origin });
                }
            }
        }
        self.origin = self.function.blocks[block].exit_origin;
        let exit = self.exit(self.function.blocks[block].exit.clone());
        let block = &mut self.function.blocks[block];
        block.insts = std::mem::take(&mut self.insts);
        block.exit = exit;
    }

    fn exit(&mut self, mut exit: Exit) -> Exit {
        match &mut exit {
            // A constant in place of a variable would cost a move on this edge.
            Exit::Jump(_, arguments) => {
                for value in arguments.iter_mut() {
                    *value = self.aliases.resolve(*value);
                }
            }
            other => other.for_operands(|operand| *operand = self.current(*operand)),
        }
        let Exit::Branch { condition, then, otherwise } = exit else { return exit };
        let condition = self.plain_condition(condition);
        match self.known.decide(self.function, condition) {
            Some(holds) => Exit::Jump(if holds { then } else { otherwise }, vec![]),
            None => Exit::Branch { condition, then, otherwise },
        }
    }

    /// What to use for an old value at this point.
    fn current(&mut self, value: Value) -> Value {
        let value = self.aliases.resolve(value);
        match self.range(value).as_const() {
            Some(bits) => self.function.constant(bits, self.function.width(value)),
            None => value,
        }
    }

    pub fn range(&self, value: Value) -> Range {
        self.known.range(self.function, value)
    }

    /// A value equal to `op`, computed here if need be.
    pub fn compute(&mut self, op: Op, width: u8) -> Value {
        let range = self.known.evaluate(self.function, op, width);
        if let Some(bits) = range.as_const() {
            return self.function.constant(bits, width);
        }
        if let Some(simpler) = self.rewrite(op, width) {
            return simpler;
        }
        *self.available.entry((op, width)).or_insert_with(|| {
            let value = self.function.new_value(Def::Op(op), width);
            self.known.define(value, Some(range));
            self.insts.push(Inst { kind: InstKind::Compute(value), origin: self.origin });
            self.scopes.last_mut().expect("inside a block").push((op, width));
            value
        })
    }

    fn pointer(&mut self, pointer: &Relocation) -> Value {
        let low = self.function.address(Base::Symbol(pointer.target), pointer.addend as u16);
        if pointer.width == 2 {
            return low;
        }
        let tag = self.context.placement.space_of(pointer.target).tag();
        let high = self.function.constant(tag.into(), 1);
        self.compute(Op::Concat { low, high }, 3)
    }

    /// The value that a load gives, if it reads a global that never changes.
    fn constant_at(&mut self, from: Access, width: u8) -> Option<Value> {
        let Def::Address(Base::Symbol(Symbol::Global(id)), offset) =
            self.function.def(from.address)
        else {
            return None;
        };
        let global = &self.context.source.globals[id];
        let may_change = !global.read_only && !self.context.facts.unwritten.contains(id);
        if from.volatile || global.volatile || may_change {
            return None;
        }
        let start = u32::from(offset);
        let end = u32::from(offset) + u32::from(width);
        let first_after = global.relocations.partition_point(|pointer| pointer.offset < end);
        if let Some(pointer) = global.relocations[..first_after].last()
            && pointer.offset + u32::from(pointer.width) > start
        {
            let is_whole = (pointer.offset, pointer.width) == (start, width) && width > 1;
            return is_whole.then(|| self.pointer(pointer));
        }
        let bytes = global.bytes.get(start as usize..end as usize)?;
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(self.function.constant(bits, width))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::check;

    #[test]
    fn an_operation_is_computed_once() {
        let before = "
            function @f(v0:1, v1:1) -> 1
                cost L0
                v2:1 = v0 + v1
                v3:1 = v0 + v1
                v4:1 = v2 & v3
                return v4";
        let after = "
            function @f(v0:1, v1:1) -> 1
              b0:
                cost L0
                v5:1 = v0 + v1
                return v5";
        check(super::run, before, after);
    }

    #[test]
    fn a_branch_that_a_range_settles_keeps_its_arm_and_label() {
        let before = "
            function @f(v0:1) -> 1
                cost L0
                v1:1 = v0 & 7
                if v1 < 8 goto b1 else b2
              b1:
                cost L1
                return v1
              b2:
                cost L2
                return 0";
        let after = "
            function @f(v0:1) -> 1
              b0:
                cost L0
                v5:1 in 0..7 = v0 & 7
                goto b1
              b1:
                cost L1
                return v5";
        check(super::run, before, after);
    }

    #[test]
    fn a_product_with_a_power_of_two_is_a_shift() {
        let before = "
            function @f(v0:2) -> 2
                cost L0
                v1:2 = v0 * 8
                return v1";
        let after = "
            function @f(v0:2) -> 2
              b0:
                cost L0
                v4:2 = v0 << 3
                return v4";
        check(super::run, before, after);
    }

    #[test]
    fn two_tests_of_one_value_are_a_test_of_a_range() {
        let before = "
            function @f(v0:1) -> 1
                cost L0
                v1:1 = test v0 >= 48
                v2:1 = test v0 <= 57
                v3:1 = v1 & v2
                return v3";
        let after = "
            function @f(v0:1) -> 1
              b0:
                cost L0
                v6:1 in 0..1 = test v0 >= 48
                v7:1 in 0..1 = test v0 <= 57
                v9:1 = v0 + 208
                v11:1 in 0..1 = test v9 <= 9
                return v11";
        check(super::run, before, after);
    }

    #[test]
    fn a_negative_factor_is_subtracted() {
        let before = "
            function @f(v0:2, v1:2) -> 2
                cost L0
                v2:2 = v0 * 65533
                v3:2 = v1 + v2
                return v3";
        let after = "
            function @f(v0:2, v1:2) -> 2
              b0:
                cost L0
                v5:2 = v0 * 0xfffd
                v7:2 = v0 * 3
                v8:2 = v1 - v7
                return v8";
        check(super::run, before, after);
    }

    #[test]
    fn what_a_quotient_leaves_is_the_remainder() {
        let before = "
            function @f(v0:2) -> 1
                cost L0
                v1:2 = v0 / 10
                v2:1 = resize v0
                v3:1 = resize v1
                v4:1 = v3 * 10
                v5:1 = v2 - v4
                return v5";
        let after = "
            function @f(v0:2) -> 1
              b0:
                cost L0
                v8:2 in 0..6553 = v0 / 10
                v9:1 = resize v0
                v10:1 = resize v8
                v11:1 = v10 * 10
                v12:2 in 0..9 = v0 % 10
                v13:1 in 0..9 = resize v12
                return v13";
        check(super::run, before, after);
    }
}
