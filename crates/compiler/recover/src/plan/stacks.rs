//! LLVM's stack, where it stays in linear memory. Each thread gets a part of its own.

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_diagnostics::{Diagnostic, Span};
use lockstep_source::calls::{CalleeSets, Callees, components};
use lockstep_source::{BinaryOp, Cause, Comparison, FuncId, GlobalId};

use crate::Prepared;
use crate::ir::{Function, Inst, Kind, Node, Op, U32};
use crate::prepare::frames::{StackUse, stack_use};
use crate::roots::Root;

/// A function that calls nothing may use this much below the pointer without moving it.
const RED_ZONE: u64 = 128;

pub struct Stacks {
    /// None if it has no bound.
    pub main: Option<u64>,
    pub handlers: Vec<u64>,
}

impl Stacks {
    pub fn of(prepared: &Prepared) -> Result<Self, Diagnostic> {
        let Some(pointer) = prepared.input.memory.stack_pointer() else {
            return Ok(Self { main: Some(0), handlers: Vec::new() });
        };
        let depths = depths(prepared, pointer);
        let needed = |root: &Root| {
            let function = &prepared.input.program.functions[root.function];
            let problem = match depths[root.function] {
                Some(1..) | None if root.is_export() => {
                    "is called from C, so it cannot use the stack in linear memory"
                }
                Some(bytes) => return Ok(bytes),
                None => "is a handler, and the stack that it uses in linear memory has no bound",
            };
            Err(Diagnostic::error("linear-memory", format!("`{}` {problem}", function.name))
                .at(function.span))
        };
        let handlers = prepared.roots[1..].iter().map(needed).collect::<Result<_, _>>()?;
        Ok(Self { main: depths[prepared.roots[0].function], handlers })
    }

    pub fn of_handlers(&self) -> u64 {
        self.handlers.iter().sum()
    }

    /// Starts each handler on its own part, below `top`, and gives the top of the rest. If that has
    /// no bound, each frame is tested against `bottom`.
    pub fn install(&self, prepared: &mut Prepared, mut top: u64, bottom: u64) -> u64 {
        let Some(pointer) = prepared.input.memory.stack_pointer() else { return top };
        let highest = top;
        for (&Root { function: root, .. }, &bytes) in
            prepared.roots.clone()[1..].iter().zip(&self.handlers).filter(|it| *it.1 > 0)
        {
            let (function, span) =
                (&mut prepared.functions[root], prepared.input.program.functions[root].span);
            let value = function.add(Kind::Const(top), U32, span);
            function.code.insert(
                0,
                Inst { op: Op::Write { to: pointer, index: None, update: None, value }, span },
            );
            top -= bytes;
        }
        for &id in prepared.bottom_up.iter().filter(|_| self.main.is_none()) {
            add_tests(&mut prepared.functions[id], pointer, bottom, highest);
        }
        top
    }
}

/// The most that a call of each function takes.
fn depths(prepared: &Prepared, pointer: GlobalId) -> SecondaryMap<FuncId, Option<u64>> {
    let callees = |id: FuncId| prepared.functions[id].callees();
    let count = prepared.input.program.functions.len();
    let groups = components(count, &CalleeSets::default(), |id| Callees {
        direct: callees(id).collect(),
        ..Callees::default()
    });
    let mut depths: SecondaryMap<FuncId, Option<u64>> = SecondaryMap::new();
    for group in groups {
        let recurses = group.len() > 1 || callees(group[0]).any(|it| it == group[0]);
        group.iter().for_each(|&id| depths[id] = Some(0));
        let depth = group.iter().try_fold(0, |deepest, &id| {
            let own = match stack_use(&prepared.functions[id], pointer) {
                StackUse::None => 0,
                StackUse::Frame(frame) if !recurses => frame.bytes.into(),
                _ => return None,
            };
            callees(id).try_fold(deepest.max(own), |deepest, callee| {
                Some(deepest.max(own + depths[callee]?))
            })
        });
        group.iter().for_each(|&id| depths[id] = depth);
    }
    depths
}

fn add_tests(function: &mut Function, pointer: GlobalId, bottom: u64, top: u64) {
    let current =
        |function: &mut Function, span| function.add(Kind::Global(pointer, None), U32, span);
    let mut tests = Vec::new();
    match stack_use(function, pointer) {
        StackUse::None => {}
        StackUse::Frame(frame) => {
            let value = current(function, function.code[frame.made_at].span);
            tests.push((frame.made_at, value, bottom + u64::from(frame.bytes)));
        }
        StackUse::Other => {
            for at in 0..function.code.len() {
                if let Op::Write { to, value, .. } = function.code[at].op
                    && to == pointer
                {
                    tests.push((at, function.duplicate(value), bottom));
                }
            }
            if tests.is_empty() {
                tests.push((0, current(function, function.code[0].span), bottom + RED_ZONE));
                for (at, value) in allocations(function, pointer) {
                    tests.push((at, function.duplicate(value), bottom));
                }
            }
        }
    }
    for (at, value, least) in tests.into_iter().rev() {
        let span = function.code[at].span;
        let is_outside = is_outside(function, value, (least, top), span);
        let ops = [Op::If(is_outside), Op::Trap(Cause::StackOverflow), Op::Else, Op::End];
        function.code.splice(at..at, ops.map(|op| Inst { op, span }));
    }
}

/// Where a function that leaves the stack pointer alone works out an address below it.
fn allocations(function: &Function, pointer: GlobalId) -> Vec<(usize, Node)> {
    let (mut lowest, mut found) = (EntitySet::new(), Vec::new());
    for (at, inst) in function.code.iter().enumerate() {
        let Op::Assign(var, value) = inst.op else { continue };
        let mut from = value;
        while let Kind::Binary(BinaryOp::Sub | BinaryOp::And, left, _) = function.kind(from) {
            from = left;
        }
        let is_stack = match function.kind(from) {
            Kind::Var(read) => lowest.contains(read),
            kind => matches!(kind, Kind::Global(id, _) if id == pointer),
        };
        if is_stack {
            lowest.insert(var);
            found.extend((from != value).then_some((at, value)));
        }
    }
    found
}

fn is_outside(function: &mut Function, value: Node, (least, most): (u64, u64), span: Span) -> Node {
    let Some(room) = most.checked_sub(least) else {
        return function.add(Kind::Const(1), U32, span);
    };
    let [least, room] = [least, room].map(|bits| function.add(Kind::Const(bits), U32, span));
    let above = function.add(Kind::Binary(BinaryOp::Sub, value, least), U32, span);
    function.add(Kind::Compare(Comparison::Gt, above, room), U32, span)
}
