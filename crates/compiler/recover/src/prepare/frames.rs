//! Finds the frame that a function takes from LLVM's stack, and gives it an address of its own.
//!
//! ```text
//! f = sp - 16; sp = f; ...; sp = f + 16        becomes        f = frame; ...
//! ```

use cranelift_entity::SecondaryMap;
use lockstep_source::{BinaryOp, GlobalId};

use super::Counts;
use crate::ir::{Function, Kind, Node, Op, Var};

/// LLVM aligns each frame to this.
pub const ALIGNMENT: u32 = 16;

pub struct Frame {
    pub bytes: u32,
    /// The instruction that works its address out.
    pub made_at: usize,
    address: Node,
}

/// What a function does with the stack pointer.
pub enum StackUse {
    None,
    Frame(Frame),
    /// Its frame has no fixed size or a greater alignment, or it is no frame at all.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Number(i32),
    /// The stack pointer at the function's start, plus this.
    Stack(i32),
}

pub fn stack_use(function: &Function, pointer: GlobalId) -> StackUse {
    let counts = Counts::of(function);
    let mut finder = Finder {
        function,
        pointer,
        known: SecondaryMap::new(),
        reads: 0,
        frame: None,
        goes_below: false,
    };
    let (mut lowers, mut is_restored, mut is_regular) = (false, true, true);
    for (at, inst) in function.code.iter().enumerate() {
        let values: Vec<_> = inst.op.operands().iter().map(|&it| finder.evaluate(it, at)).collect();
        let bottom = finder.frame.as_ref().map(|frame| Known::Stack(-(frame.bytes as i32)));
        match inst.op {
            Op::Assign(var, _) if counts.writes[var] == 1 => finder.known[var] = values[0],
            Op::Write { to, .. } if to == pointer => {
                is_restored = values[0] == Some(Known::Stack(0));
                lowers |= !is_restored;
                is_regular &= is_restored || (values[0] == bottom && bottom.is_some());
            }
            Op::Return(_) => is_regular &= is_restored || !lowers,
            Op::Call { .. } if inst.op.callee().is_some() => {
                is_regular &= bottom.is_none() || !is_restored || !is_used_later(function, at);
            }
            Op::Label(_) | Op::Else | Op::End | Op::Again if lowers => is_restored = false,
            _ => {}
        }
    }
    match finder.frame {
        None if finder.reads == 0 && is_regular && !lowers => StackUse::None,
        Some(frame) if finder.reads == 1 && is_regular && !finder.goes_below => {
            StackUse::Frame(frame)
        }
        _ => StackUse::Other,
    }
}

/// A call in tail position may come after the frame has been given back.
fn is_used_later(function: &Function, call: usize) -> bool {
    let rest = function.code[call + 1..].iter();
    !matches!(rest.map(|it| &it.op).find(|op| !matches!(op, Op::Assign(..))), Some(Op::Return(_)))
}

/// Returns whether the function is now free of the stack pointer.
pub fn make_static(function: &mut Function, pointer: GlobalId) -> bool {
    let frame = match stack_use(function, pointer) {
        StackUse::None => return true,
        StackUse::Frame(frame) => frame,
        StackUse::Other => return false,
    };
    function.frame = frame.bytes;
    function.nodes[frame.address].kind = Kind::Frame;
    function.code.retain(|inst| !matches!(inst.op, Op::Write { to, .. } if to == pointer));
    // What still reads the old pointer means the frame's end.
    for node in function.nodes.keys() {
        if matches!(function.kind(node), Kind::Global(id, _) if id == pointer) {
            let (int, span) = (function.int(node), function.nodes[node].span);
            let start = function.add(Kind::Frame, int, span);
            let size = function.add(Kind::Const(frame.bytes.into()), int, span);
            function.nodes[node].kind = Kind::Binary(BinaryOp::Add, start, size);
        }
    }
    true
}

struct Finder<'a> {
    function: &'a Function,
    pointer: GlobalId,
    known: SecondaryMap<Var, Option<Known>>,
    reads: usize,
    frame: Option<Frame>,
    /// A function that calls nothing takes more room without a write to the pointer.
    goes_below: bool,
}

impl Finder<'_> {
    fn evaluate(&mut self, node: Node, at: usize) -> Option<Known> {
        let kind = self.function.kind(node);
        let operands: Vec<_> = kind.operands().map(|it| self.evaluate(it, at)).collect();
        let bottom = self.frame.as_ref().map(|frame| Known::Stack(-(frame.bytes as i32)));
        self.goes_below |= match (kind, &operands[..]) {
            (Kind::Binary(BinaryOp::Sub, ..), &[left @ Some(_), None]) => left == bottom,
            (Kind::Binary(BinaryOp::And, ..), &[left @ Some(_), Some(Known::Number(mask))]) => {
                left == bottom && mask < -(ALIGNMENT as i32)
            }
            _ => false,
        };
        let (from, step) = match (kind, &operands[..]) {
            (Kind::Const(bits), _) => return Some(Known::Number(bits as i32)),
            (Kind::Var(var), _) => return self.known[var],
            (Kind::Global(id, _), _) if id == self.pointer => {
                self.reads += 1;
                return Some(Known::Stack(0));
            }
            (Kind::Binary(op, ..), &[Some(Known::Stack(from)), Some(Known::Number(step))]) => {
                match op {
                    BinaryOp::Add => (from, step),
                    BinaryOp::Sub => (from, step.wrapping_neg()),
                    _ => return None,
                }
            }
            _ => return None,
        };
        let bytes = step.unsigned_abs();
        if self.frame.is_none() && from == 0 && step < 0 && bytes.is_multiple_of(ALIGNMENT) {
            self.frame = Some(Frame { bytes, made_at: at, address: node });
        }
        Some(Known::Stack(from.wrapping_add(step)))
    }
}
