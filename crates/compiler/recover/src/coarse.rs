//! The facts that need no execution: each variable and each byte of memory may hold anything.

use cranelift_entity::{EntitySet, SecondaryMap};
use lockstep_source::{BinaryOp, FuncId, IntType};

use crate::Prepared;
use crate::facts::{Facts, Instance, InstanceId, Site};
use crate::ir::{Expression, Function, Kind, Node, Op};
use crate::prepare::Counts;
use crate::roots::Root;
use crate::value::Value;

pub fn facts(prepared: &Prepared) -> Facts {
    let mut facts = Facts::default();
    let mut ids: SecondaryMap<FuncId, Option<InstanceId>> = SecondaryMap::new();
    for &id in prepared.bottom_up.iter().rev() {
        ids[id] = Some(facts.instances.push(instance(id, &prepared.functions[id])));
    }
    let id_of = |id| ids[id].expect("it is reached");
    for instance in facts.instances.values_mut() {
        let calls = prepared.functions[instance.function].code.iter().enumerate();
        instance.callees =
            calls.filter_map(|(at, inst)| Some((at, id_of(inst.op.callee()?)))).collect();
    }
    for &Root { function: root, thread, .. } in &prepared.roots {
        facts.roots.push(id_of(root));
        for id in prepared.post_order(root, &mut EntitySet::new()) {
            facts.instances[id_of(id)].threads |= 1 << thread;
        }
    }
    facts
}

fn instance(id: FuncId, function: &Function) -> Instance {
    let mut instance = Instance::new(id, function, 0);
    let Instance { reached, passed, interruptible, arms, .. } = &mut instance;
    for set in [reached, passed, interruptible, arms] {
        set.insert_range(..);
    }
    instance.results = function.results.iter().map(|&int| Value::any(int)).collect();
    function.variables.iter().for_each(|(var, it)| instance.variables[var] = Value::any(it.int));
    let counts = Counts::of(function);
    for (at, inst) in function.code.iter().enumerate() {
        inst.op.operands().into_iter().for_each(|node| evaluate(function, node, &mut instance));
        let bytes = match inst.op {
            Op::Assign(var, value) if counts.writes[var] == 1 => {
                instance.variables[var] = instance.nodes[value].clone();
                continue;
            }
            Op::Load(var, _) => {
                instance.loaded.insert(at, instance.variables[var].clone());
                function.variables[var].int.bytes.into()
            }
            Op::Lend(..) => u32::MAX.into(),
            Op::Store(_, value) => function.int(value).bytes.into(),
            _ => inst
                .op
                .count()
                .and_then(|it| instance.nodes[it].bounds())
                .map_or(1, |it| it.1.max(1)),
        };
        for (side, address) in inst.op.addresses() {
            let plus = |value: &Value, more: &Value| {
                value.binary(BinaryOp::Add, IntType::unsigned(8), more)
            };
            let starts = plus(&instance.nodes[address.base], &Value::number(address.offset.into()));
            let bytes = plus(&starts, &Value::between(0, bytes - 1));
            let site = match address.is_external {
                true => Site {
                    external: bytes.cast(IntType::unsigned(8), IntType::U16),
                    ..Site::default()
                },
                false => Site { starts, bytes, is_tested: true, ..Site::default() },
            };
            instance.sites.insert((at, side), site);
        }
    }
    instance
}

fn evaluate(function: &Function, node: Node, instance: &mut Instance) {
    let Expression { kind, int, .. } = function.nodes[node];
    kind.operands().for_each(|operand| evaluate(function, operand, instance));
    let nodes = &instance.nodes;
    let value = match kind {
        Kind::Const(bits) => Value::number(bits),
        Kind::Var(var) => instance.variables[var].clone(),
        Kind::Frame | Kind::Global(..) => Value::any(int),
        Kind::Unary(op, operand) => nodes[operand].unary(op, int),
        Kind::Binary(op, left, right) => nodes[left].binary(op, int, &nodes[right]),
        Kind::Compare(comparison, left, right) => {
            nodes[left].compare(comparison, function.int(left), &nodes[right])
        }
        Kind::Cast(operand) => nodes[operand].cast(function.int(operand), int),
    };
    instance.nodes[node] = value;
}
