//! Lets another computation follow the interpreter's values.

use cranelift_entity::EntityRef;

use super::{Machine, Pointer};
use crate::{Access, BlockId, Condition, Function, InstKind, Value};

pub trait Observer {
    /// An instruction has run. It is no call of a function.
    fn executed(&mut self, _view: View, _inst: &InstKind) {}

    /// These values are about to be handed to a block, a callee or a caller.
    fn pass(&mut self, _view: View, _values: &[Value]) {}

    /// These have taken them.
    fn receive(&mut self, _view: View, _values: &[Value]) {}

    /// The run does not go to the `other` block.
    fn branch(&mut self, _view: View, _condition: Condition, _holds: bool, _other: BlockId) {}
}

impl Observer for () {}

/// The running call.
#[derive(Clone, Copy)]
pub struct View<'a, 'b>(pub(super) &'b Machine<'a>);

impl<'a> View<'a, '_> {
    pub fn function(self) -> &'a Function {
        self.0.frame.function
    }

    /// A number that no value of another active call has.
    pub fn slot(self, value: Value) -> usize {
        self.0.frame.first_value + value.index()
    }

    /// None if it is undefined.
    pub fn get(self, value: Value) -> Option<u64> {
        self.0.get(value)
    }

    pub fn pointer(self, access: Access) -> Option<Pointer> {
        self.0.pointer(access).ok()
    }

    /// The place of the last instruction or exit in the source.
    pub fn span(self) -> lockstep_diagnostics::Span {
        let block = &self.function().blocks[self.0.frame.block];
        let inst = block.insts.get(self.0.frame.next.wrapping_sub(1));
        inst.map_or(block.exit_origin, |inst| inst.origin).span
    }
}
