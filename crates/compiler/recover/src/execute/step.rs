//! The effect of one instruction.

use cranelift_entity::EntityRef;
use lockstep_source::{BinaryOp, GlobalId, IntType, Space};

use super::control::Waiting;
use super::state::{Held, State};
use super::{Executor, Result, Scope, give_up};
use crate::Obstacle;
use crate::ir::{Callee, Kind, Node, Op, Var};
use crate::value::Value;

const EA: (Space, u16) = (Space::Bit, 0xaf);
const IE: (Space, u16) = (Space::Sfr, 0xa8);
/// The ports and SBUF take data, and never an address.
const DATA_REGISTERS: [u16; 5] = [0x80, 0x90, 0x99, 0xa0, 0xb0];

impl Executor<'_> {
    /// Gives the state before the next instruction. Any others wait.
    pub(super) fn step(
        &mut self,
        scope: Scope,
        at: usize,
        mut state: State,
        waiting: &mut Waiting,
    ) -> Result<Option<State>> {
        let inst = &scope.function.code[at];
        let instance = &mut self.facts.instances[scope.id];
        instance.reached.insert(at);
        instance.interruptible.set(at, instance.interruptible[at] || !state.is_masked);
        self.work += 1;
        let mut wait = |at: usize, state: State| waiting.entry(at).or_default().push(state);
        if let Op::Load(var, from) = inst.op
            && let Some(states) = self.split_by_entry(scope, var, from, &state)
        {
            states.into_iter().for_each(|state| wait(at, state));
            return Ok(None);
        }
        let operands = inst.op.operands();
        let mut values: Vec<_> =
            operands.iter().map(|&node| self.evaluate(scope, &state, node)).collect();
        if values.iter().any(Value::is_empty) {
            return Ok(None);
        }
        match inst.op {
            Op::Assign(var, node) => {
                self.assign(scope, &mut state, var, values.remove(0), Some(node))
            }
            Op::Load(..) | Op::Store(..) | Op::Copy { .. } | Op::Fill { .. } => {
                if !self.access(scope, at, &values, &mut state)? {
                    return Ok(None);
                }
                self.facts.instances[scope.id].passed.insert(at);
            }
            Op::Lend(var, _, loan) => {
                self.lend(scope, at, &values[0], loan, &mut state)?;
                self.assign(scope, &mut state, var, Value::any(IntType::U8), None);
            }
            Op::Adopt(var, _) => self.assign(scope, &mut state, var, self.adopted(scope), None),
            Op::Input(var, register) => {
                let value = self.read_register(register, &state);
                self.assign(scope, &mut state, var, value, None);
            }
            Op::Write { to, update, .. } => {
                let value = values.pop().expect("the value is the last operand");
                if let Some(obstacle) = self.write_register(to, update, &value, &mut state) {
                    return give_up(obstacle, inst.span);
                }
                if !state.is_masked && matches!(self.register(to), Some(EA | IE)) {
                    self.publish(&state);
                }
            }
            Op::Call { callee: Callee::Function(callee), .. } => {
                self.call(scope, at, callee, values, state)?
                    .into_iter()
                    .for_each(|exit| wait(at + 1, exit));
                return Ok(None);
            }
            Op::Call { callee, ref results, .. } => {
                state.is_masked &= !matches!(callee, Callee::Foreign(_));
                for &var in results {
                    self.assign_any(scope, &mut state, var);
                }
            }
            Op::If(condition) => {
                for (arm, next) in scope.shape.flow.successors(&inst.op, at).enumerate() {
                    if let Some(state) =
                        self.assuming(scope, &state, condition, &values[0], arm == 0)
                    {
                        self.facts.instances[scope.id].arms.insert(2 * at + arm);
                        wait(next, state);
                    }
                }
                return Ok(None);
            }
            Op::Else | Op::Break | Op::Goto(_) => {
                wait(scope.shape.flow.successors(&inst.op, at).next().expect("it jumps"), state);
                return Ok(None);
            }
            Op::Return(_) => {
                self.leave(scope, values, &mut state);
                wait(scope.function.code.len(), state);
                return Ok(None);
            }
            Op::Halt(_) | Op::Trap(_) => return Ok(None),
            Op::Hint(..) | Op::Initialise | Op::End | Op::Label(_) => {}
            Op::Loop | Op::Again => unreachable!("`run_loop` has them"),
        }
        Ok(Some(state))
    }

    pub(super) fn assign(
        &mut self,
        scope: Scope,
        state: &mut State,
        var: Var,
        value: Value,
        node: Option<Node>,
    ) {
        self.facts.instances[scope.id].variables[var].join(&value);
        state.relations.retain(|relation| relation.terms.iter().all(|term| term.0 != var));
        let dependents = &scope.shape.dependents[var];
        for &dependent in dependents {
            state.get_mut(dependent).into_iter().for_each(|held| held.definition = None);
        }
        let definition = node.filter(|&node| {
            let mut stays_true = true;
            scope.function.walk(node, &mut |part| {
                stays_true &= match scope.function.kind(part) {
                    Kind::Var(read) => read.index() != var.index(),
                    kind => !matches!(kind, Kind::Global(..)),
                };
            });
            stays_true
        });
        state.set(Held { var, int: scope.function.variables[var].int, value, definition });
    }

    pub(super) fn assign_any(&mut self, scope: Scope, state: &mut State, var: Var) {
        self.assign(scope, state, var, Value::any(scope.function.variables[var].int), None);
    }

    fn register(&self, id: GlobalId) -> Option<(Space, u16)> {
        let global = &self.prepared.input.program.globals[id];
        global.space.zip(global.address)
    }

    fn read_register(&self, id: GlobalId, state: &State) -> Value {
        Value::between(
            0,
            match self.register(id) {
                Some(EA) if state.is_masked => 0,
                Some(IE) if state.is_masked => 0x7f,
                Some((Space::Bit, _)) => 1,
                _ => 0xff,
            },
        )
    }

    fn write_register(
        &self,
        id: GlobalId,
        update: Option<BinaryOp>,
        value: &Value,
        state: &mut State,
    ) -> Option<Obstacle> {
        let Some(register) = self.register(id) else {
            return value.has_pointers().then_some(Obstacle::PointerInGlobal);
        };
        let written = match update {
            Some(op) => self.read_register(id, state).binary(op, IntType::U8, value),
            None => value.clone(),
        };
        match register {
            EA => state.is_masked = written.as_number() == Some(0),
            IE => state.is_masked = written.bounds().is_some_and(|(_, high)| high < 0x80),
            _ => {}
        }
        let may_take_address = register.0 == Space::Sfr && !DATA_REGISTERS.contains(&register.1);
        (may_take_address && self.statics.is_for_hardware(value)).then_some(Obstacle::Hardware)
    }
}
