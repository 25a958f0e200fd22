//! Makes a jump table of a tree of branches that all compare one byte with constants.
//!
//! Labels: each entry's edge crosses those of the arms that the tree would take, so the source
//! keeps its plain branches. The inner labels then cost nothing.

use cranelift_entity::EntitySet;
use lockstep_mcs51::Timing;
use lockstep_mid::graph::Graph;
use lockstep_mid::{self as mid, BlockId, Context, Function, InstKind, Op, Value};
use lockstep_source::{LabelId, arith};

use super::Selector;
use crate::rtl::Rtl;
use crate::syntax::{Edge, Exit, Op2, Operand, TABLE_STRIDE};

/// The opcodes of a jump through a table: its offset, `MOV DPTR`, `JMP` and the entry's `LJMP`.
const THROUGH_TABLE: [usize; 7] = [0xe8, 0x24, 0x28, 0x28, 0x90, 0x73, 0x02];
/// Those of one test: `MOV A,Rn`, `ADD A,#data` and `JC`.
const ONE_TEST: [usize; 3] = [0xe8, 0x24, 0x40];
const MAX_ENTRIES: usize = 256 / TABLE_STRIDE as usize;
/// A table may be twice as long as its tests, of which two are about as long as three entries.
const ENTRIES_PER_TEST: usize = 3;
/// How many branches above the tree may narrow the byte.
const GUARDS: usize = 8;

pub struct Table {
    subject: Value,
    first: u8,
    /// The labels on the way, and the block that the way ends at.
    entries: Vec<(Vec<LabelId>, BlockId)>,
    /// The blocks below the root that it replaces.
    pub inner: EntitySet<BlockId>,
}

impl Table {
    pub fn rooted_at(
        function: &Function,
        graph: &Graph,
        root: BlockId,
        context: &Context,
    ) -> Option<Self> {
        let timing = &context.core.timing;
        // Its time would depend on the parity of the index.
        if timing.is_odd_target_slow {
            return None;
        }
        let mid::Exit::Branch { condition, .. } = function.blocks[root].exit else { return None };
        let tree = Tree { function, subject: function.untruncated(condition.left) };
        // A quick look spares most branches the rest.
        [0, u8::MAX].into_iter().find_map(|byte| tree.arm(tree.arm(root, byte)?, byte))?;
        let (least, greatest) = function.range(condition.left).bounds(false);
        let mut possible =
            (least as u8..=greatest as u8).filter(|&byte| tree.may_reach(graph, root, byte));
        let first = possible.next()?;
        let bytes = first..=possible.next_back()?;
        if bytes.len() > MAX_ENTRIES {
            return None;
        }
        let mut inner = EntitySet::new();
        let entries: Vec<_> = bytes.map(|byte| tree.follow(root, byte, &mut inner)).collect();
        let tests = 1 + inner.iter().count();
        let most = match context.level.saves_bytes_in(context.source) {
            true => tests + tests / 2,
            false => ENTRIES_PER_TEST * tests,
        };
        let pays = beats_tests(tests, timing) && entries.len() <= most;
        let is_whole = |block| {
            function.blocks[block]
                .exit
                .successors()
                .iter()
                .all(|&arm| inner.contains(arm) || entries.iter().any(|entry| entry.1 == arm))
        };
        // An arm that no entry leads to would be left without a way in.
        let suits = pays && inner.iter().chain([root]).all(is_whole);
        suits.then_some(Self { subject: condition.left, first, entries, inner })
    }
}

/// Whether a table is quicker than a balanced tree of so many tests.
fn beats_tests(tests: usize, timing: &Timing) -> bool {
    let time = |opcodes: &[usize]| -> f64 {
        opcodes
            .iter()
            .map(|&it| f64::from(timing.cycles[it]) + f64::from(timing.taken_extra[it]) / 2.0)
            .sum()
    };
    (tests as f64).log2() * time(&ONE_TEST) > time(&THROUGH_TABLE)
}

struct Tree<'a> {
    function: &'a Function,
    subject: Value,
}

impl Tree<'_> {
    /// Where the block's branch leads, if it only tests the subject's low byte.
    fn arm(&self, block: BlockId, byte: u8) -> Option<BlockId> {
        let function = self.function;
        let mid::Exit::Branch { condition, then, otherwise } = function.blocks[block].exit else {
            return None;
        };
        if function.width(condition.left) != 1
            || function.untruncated(condition.left) != self.subject
        {
            return None;
        }
        let ty = function.int_type(condition.left, condition.signed);
        let holds = arith::compare(
            condition.comparison,
            ty,
            byte.into(),
            function.as_const(condition.right)?,
        );
        Some(if holds { then } else { otherwise })
    }

    fn may_reach(&self, graph: &Graph, block: BlockId, byte: u8) -> bool {
        let mut steps =
            std::iter::successors(Some(block), |&it| graph.only_predecessor(it)).take(GUARDS);
        steps.all(|block| {
            let taken = graph.only_predecessor(block).and_then(|before| self.arm(before, byte));
            taken.is_none_or(|arm| arm == block)
        })
    }

    fn follow(
        &self,
        root: BlockId,
        byte: u8,
        inner: &mut EntitySet<BlockId>,
    ) -> (Vec<LabelId>, BlockId) {
        let mut labels = Vec::new();
        let mut block = self.arm(root, byte).expect("the root tests the subject");
        while let Some(next) = self.arm(block, byte).filter(|_| self.has_no_code(block)) {
            inner.insert(block);
            for inst in &self.function.blocks[block].insts {
                if let InstKind::Cost(label) = inst.kind {
                    labels.push(label);
                }
            }
            block = next;
        }
        (labels, block)
    }

    fn has_no_code(&self, block: BlockId) -> bool {
        let function = self.function;
        function.blocks[block].insts.iter().all(|inst| match inst.kind {
            InstKind::Compute(value) => match function.op(value) {
                Op::Resize { signed: false, operand } => !function.shape(operand).signed,
                _ => false,
            },
            ref other => matches!(other, InstKind::Cost(_)),
        })
    }
}

impl Selector<'_> {
    pub(super) fn table(&mut self, table: Table) -> Exit<Rtl> {
        let byte = self.word(table.subject)[0];
        let index = self.builder.add(&[byte], &[Operand::Constant(table.first.wrapping_neg())])[0];
        let offset = (1..TABLE_STRIDE).fold(index, |sum, _| self.builder.op2(Op2::Add, sum, index));
        let edges =
            table.entries.into_iter().map(|(labels, block)| Edge { labels, ..self.edge(block) });
        Exit::Table { offset, edges: edges.collect() }
    }
}
