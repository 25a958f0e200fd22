//! Turns the module's addresses into the host's pointers, and back.

use lockstep_source::construct::{cast, constant, element, read, with_constant};
use lockstep_source::{BinaryOp, Comparison, Expr, ExprKind, IntType, Place, StmtKind, TypeId};

use super::body::Body;
use crate::execute::{ADOPTED, FOREIGN};
use crate::facts::{Side, Site};
use crate::ir::{Node, U32, Var};
use crate::plan::{Arm, Plan};
use crate::value::{LOW_ADDRESSES, Piece, Value};

impl Body<'_, '_> {
    pub(super) fn lend(&mut self, at: usize, var: Var, node: Node) {
        let Some(local) = self.variables[var] else { return };
        let (to, address) = (self.local(local), self.expr(node, U32.bytes));
        let address = self.simple(address);
        let values = self
            .function
            .as_const(node)
            .map_or_else(|| self.instance.nodes[node].clone(), Value::number);
        let may_be = |low, high| !values.meet(&Value::between(low, high)).is_empty();
        // Each choice is for the addresses up to a limit. An empty slice may have any small one.
        let null = (LOW_ADDRESSES - 1, constant(0, to.ty, self.span));
        let mut choices = Vec::new();
        match self.emitter.plan {
            Plan::Linear(linear) => {
                choices.extend(may_be(0, 0).then_some((0, null.1)));
                let (index, byte) = (self.cast(address.clone(), IntType::U16), self.ty(1));
                let index = self.plus(index, linear.start.wrapping_neg());
                let place = self.in_window(index, byte);
                choices.push((u64::MAX, self.address_of(place)));
            }
            Plan::Objects(objects) => {
                let arms = objects.arms(&self.instance.sites[&(at, Side::Read)]);
                choices.extend((may_be(0, LOW_ADDRESSES - 1) || arms.is_empty()).then_some(null));
                for (position, &arm) in arms.iter().enumerate() {
                    let limit = arms.get(position + 1).map_or(FOREIGN.low, |next| next.low) - 1;
                    let index = self.cast(address.clone(), IntType::U16);
                    choices.push((limit, self.pointer_into(arm, index)));
                }
                if self.emitter.prepared.adopts() && may_be(FOREIGN.low, FOREIGN.high) {
                    choices.push((u64::MAX, self.foreign_pointer(address.clone(), to.ty)));
                }
            }
        }
        self.assign_first(&to, &address, &choices);
    }

    fn assign_first(&mut self, to: &Place, address: &Expr, choices: &[(u64, Expr)]) {
        let [(limit, pointer), rest @ ..] = choices else { return };
        let is_this = if rest.is_empty() {
            self.constant(1, 1)
        } else {
            self.compare_with(Comparison::Le, address.clone(), *limit)
        };
        let assign = |this: &mut Self| {
            this.emit(StmtKind::Assign(to.clone(), cast(this.types(), pointer.clone(), to.ty)))
        };
        self.choose(is_this, assign, |this| this.assign_first(to, address, rest));
    }

    pub(super) fn adopt(&mut self, var: Var, node: Node) {
        let (byte, pointer) = (self.ty(1), self.whole(node));
        let generic = self.program().types.pointer(byte);
        let pointer = self.simple(cast(self.types(), pointer, generic));
        let arms_of =
            |piece: Piece| self.objects().arms(&Site { bytes: piece.into(), ..Site::default() });
        let arms = Vec::from_iter(self.emitter.facts.kept_for(self.id).flat_map(arms_of));
        let is_null =
            self.compare(Comparison::Eq, pointer.clone(), constant(0, generic, self.span));
        let null = |this: &mut Self| {
            let zero = this.constant(0, U32.bytes);
            this.assign(var, zero);
        };
        let foreign = |this: &mut Self| {
            let bits = this.cast(pointer.clone(), U32);
            this.assign(var, with_constant(this.types(), BinaryOp::Or, bits, ADOPTED.low));
            arms.iter().for_each(|&arm| this.take_back(var, &pointer, arm));
        };
        self.choose(is_null, null, foreign);
    }

    /// Gives a pointer that has been lent its own address again.
    fn take_back(&mut self, var: Var, pointer: &Expr, arm: Arm) {
        let [first, end] = [arm.low, arm.high + 1].map(|address| {
            let index = self.constant(address, 2);
            self.pointer_into(arm, index)
        });
        let is_after = self.compare(Comparison::Ge, pointer.clone(), first.clone());
        let is_before = self.compare(Comparison::Le, pointer.clone(), end);
        let convert = |this: &mut Self| {
            let ty = this.program().types.int(IntType::I32);
            let distance = Expr {
                kind: ExprKind::Distance(Box::new(pointer.clone()), Box::new(first)),
                ty,
                span: this.span,
            };
            let distance = this.cast(distance, U32);
            let address = this.plus(distance, arm.low);
            this.assign(var, address);
        };
        self.choose(is_after, |this| this.choose(is_before, convert, |_| {}), |_| {});
    }

    /// `address` has the low two bytes of one in the arm.
    fn pointer_into(&mut self, arm: Arm, address: Expr) -> Expr {
        let (object, offset) = arm.object.expect("only objects are lent");
        let (array, index) =
            (self.object(object), self.plus(address, offset.wrapping_sub(arm.low)));
        self.address_of(element(self.types(), array, index))
    }

    pub(super) fn address_of(&mut self, place: Place) -> Expr {
        let ty = self.program().types.pointer(place.ty);
        Expr { kind: ExprKind::AddressOf(Box::new(place)), ty, span: self.span }
    }

    /// A generic pointer to `to`, or to what that points to.
    pub(super) fn foreign_pointer(&mut self, address: Expr, to: TypeId) -> Expr {
        let to = self.types().pointee(to).unwrap_or(to);
        let generic = self.program().types.pointer(to);
        cast(self.types(), address, generic)
    }

    /// None unless the node is a variable that holds a pointer of the host's.
    pub(super) fn host_pointer(&self, node: Node) -> Option<Expr> {
        let var = self
            .function
            .as_var(node)
            .filter(|&var| self.function.variables[var].pointer.is_some())?;
        Some(read(self.local(self.variables[var].expect("it is read"))))
    }
}
