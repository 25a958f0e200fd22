//! Which instructions matter, and how many low bytes of each variable and which bytes of memory they need.
//!
//! Nothing is needed until something with an effect needs it. So a `usize` that only ever counts to
//! 32 takes one byte, and a pointer that is the same in every run takes none.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use lockstep_source::IntType;
use rustc_hash::FxHashSet;

use crate::Prepared;
use crate::facts::{Facts, Instance, InstanceId, Side, Site};
use crate::flow::Flow;
use crate::input::Hint;
use crate::ir::{Callee, Function, Kind, Node, Op, U32, Var};
use crate::narrow::{self, Form, Window, round_up};
use crate::plan::Plan;
use crate::value::{Base, Value};

#[derive(Default)]
pub struct Demand {
    pub instances: SecondaryMap<InstanceId, Widths>,
    /// The bytes of memory that a load depends on.
    pub needed: FxHashSet<(Base, u64)>,
}

#[derive(Clone, Default)]
pub struct Widths {
    pub live: FixedBitSet,
    /// The bytes that are kept of each. Its window gives the rest.
    pub variables: SecondaryMap<Var, u8>,
    pub results: Vec<u8>,
    /// For each instruction, how many bytes it moves to or from memory at once.
    pub moved: Vec<u8>,
}

impl Widths {
    /// Whether the instruction touches memory.
    pub fn accesses(&self, at: usize) -> bool {
        self.moved[at] > 0
    }
}

impl Demand {
    /// Without a plan, each address is wanted whole.
    pub fn of(prepared: &Prepared, facts: &Facts, plan: Option<&Plan>) -> Self {
        let mut demand = Self::default();
        let mut callers: SecondaryMap<InstanceId, Vec<InstanceId>> = SecondaryMap::new();
        for (id, instance) in &facts.instances {
            let size = prepared.functions[instance.function].code.len();
            let (live, results) =
                (FixedBitSet::with_capacity(size), vec![0; instance.results.len()]);
            demand.instances[id] =
                Widths { live, variables: SecondaryMap::new(), results, moved: vec![0; size] };
            instance.callees.values().for_each(|&callee| callers[callee].push(id));
        }
        for (&id, root) in facts.roots.iter().zip(&prepared.roots) {
            demand.instances[id].results =
                prepared.functions[root.function].results.iter().map(|it| it.bytes).collect();
        }
        let mut pending: BTreeSet<_> = facts.instances.keys().collect();
        let mut settled_bytes = 0;
        while let Some(id) = pending.pop_first() {
            let instance = &facts.instances[id];
            let function = &prepared.functions[instance.function];
            let parameters = |demand: &Self| {
                Vec::from_iter(
                    function.parameters.iter().map(|&it| demand.instances[id].variables[it]),
                )
            };
            let before = parameters(&demand);
            let mut finder = Finder {
                prepared,
                facts,
                plan,
                id,
                function,
                instance,
                demand: &mut demand,
                has_grown: true,
                callees: EntitySet::new(),
            };
            finder.run(&Flow::of(function));
            pending.extend(finder.callees.iter());
            if parameters(&demand) != before {
                pending.extend(&callers[id]);
            }
            if pending.is_empty() && demand.needed.len() > settled_bytes {
                settled_bytes = demand.needed.len();
                pending.extend(facts.instances.keys());
            }
        }
        demand
    }

    /// Whether the byte at `offset` of any access of the site is needed.
    pub fn needs(&self, site: &Site, offset: u64) -> bool {
        site.is_tested
            || !site.external.is_empty()
            || site
                .starts
                .members()
                .any(|(base, start)| self.needed.contains(&(base, start + offset)))
    }
}

/// The width of the count of a copy or a fill. Zero if it is a constant.
pub fn count_bytes(facts: &Instance, function: &Function, count: Node) -> u8 {
    match constant(facts, function, count) {
        Some(_) => 0,
        None => Window::spanning(0, facts.nodes[count].bounds().map_or(0, |it| it.1)),
    }
}

pub fn constant(facts: &Instance, function: &Function, node: Node) -> Option<u64> {
    function.as_const(node).or(facts.nodes[node].as_number())
}

struct Finder<'a> {
    prepared: &'a Prepared<'a>,
    facts: &'a Facts,
    plan: Option<&'a Plan<'a>>,
    id: InstanceId,
    function: &'a Function,
    instance: &'a Instance,
    demand: &'a mut Demand,
    has_grown: bool,
    /// Those of whose results more is now wanted.
    callees: EntitySet<InstanceId>,
}

impl Finder<'_> {
    fn widths(&mut self) -> &mut Widths {
        &mut self.demand.instances[self.id]
    }

    fn run(&mut self, flow: &Flow) {
        while std::mem::take(&mut self.has_grown) {
            let mut next_live = usize::MAX;
            for at in self.instance.reached.ones().rev() {
                if self.instruction(at, flow, next_live) {
                    self.widths().live.insert(at);
                    next_live = at;
                }
            }
        }
    }

    /// Returns whether it is live. A jump is if it skips something live.
    fn instruction(&mut self, at: usize, flow: &Flow, next_live: usize) -> bool {
        let (op, partner) = (&self.function.code[at].op, flow.partner[at]);
        match *op {
            Op::Assign(var, value) => {
                let bytes = self.widths().variables[var];
                self.want(value, bytes);
                return bytes > 0;
            }
            Op::Load(..) | Op::Store(..) | Op::Copy { .. } | Op::Fill { .. } => {
                return self.access(at);
            }
            Op::If(condition) => match self.instance.taken_arms(at) {
                [true, true] if next_live < flow.partner[partner] => {
                    self.want(condition, self.truth_bytes(condition))
                }
                taken => return taken == [false, false],
            },
            Op::Call { callee: Callee::Function(_), ref arguments, ref results } => {
                self.call(at, arguments, results)
            }
            Op::Return(ref values) => {
                values
                    .iter()
                    .zip(self.widths().results.clone())
                    .for_each(|(&value, bytes)| self.want(value, bytes));
            }
            Op::Hint(Hint::Delay, ref operands) => self.want(operands[0], U32.bytes),
            Op::Goto(_) | Op::Break => return partner < at || next_live <= partner,
            Op::Else | Op::End | Op::Label(_) => return false,
            Op::Loop => return self.instance.reached[partner],
            Op::Hint(..) => {}
            Op::Lend(_, address, _) => {
                let lent = self.instance.sites.get(&(at, Side::Read));
                lent.into_iter().for_each(|site| self.need(site, [0]));
                self.widths().moved[at] = 1;
                self.want(address.base, U32.bytes);
            }
            _ => op
                .operands()
                .into_iter()
                .for_each(|node| self.want(node, self.function.int(node).bytes)),
        }
        true
    }

    fn truth_bytes(&self, condition: Node) -> u8 {
        narrow::truth_bytes(self.function, self.instance, condition)
    }

    fn call(&mut self, at: usize, arguments: &[Node], results: &[Var]) {
        let Some(&id) = self.instance.callees.get(&at) else { return };
        let callee = &self.facts.instances[id];
        for (&argument, &parameter) in
            arguments.iter().zip(&self.prepared.functions[callee.function].parameters)
        {
            self.want(argument, self.demand.instances[id].variables[parameter]);
        }
        for (position, &var) in results.iter().enumerate() {
            let int = self.function.variables[var].int;
            let bytes = kept(&callee.results[position], int, self.widths().variables[var]);
            let wanted = &mut self.demand.instances[id].results[position];
            if bytes > *wanted {
                *wanted = bytes;
                self.callees.insert(id);
            }
        }
    }

    fn access(&mut self, at: usize) -> bool {
        let (function, instance) = (self.function, self.instance);
        let op = &function.code[at].op;
        let site = |side| instance.sites.get(&(at, side));
        let is_nowhere = |site: &Site| site.starts.is_empty() && site.external.is_empty();
        if op.addresses().any(|(side, _)| site(side).is_none_or(is_nowhere)) {
            return !instance.passed[at];
        }
        let (from, to) = (site(Side::Read), site(Side::Write));
        let moved = match (op, from, to) {
            (.., Some(to)) if to.is_silent && from.is_none_or(|it| it.external.is_empty()) => 0,
            (&Op::Load(var, _), Some(from), _) => {
                let (int, wanted) = (function.variables[var].int, self.widths().variables[var]);
                let bytes = kept(&instance.loaded[&at], int, wanted).max(from.is_tested.into());
                let bytes = if from.external.is_empty() { bytes } else { int.bytes };
                self.need(from, 0..bytes.into());
                if bytes == 0 {
                    return wanted > 0;
                }
                bytes
            }
            (&Op::Store(_, value), _, Some(to)) => {
                let last =
                    (0..function.int(value).bytes.into()).rfind(|&it| self.demand.needs(to, it));
                let bytes = round_up(last.map_or(0, |it| it + 1));
                self.want(value, bytes);
                bytes
            }
            (_, from, Some(to)) => self.bulk(op, from, to).into(),
            _ => unreachable!("each has a side"),
        };
        self.widths().moved[at] = moved;
        let bytes = self.plan.map_or(U32.bytes, |plan| plan.address_bytes(from, to));
        for (side, address) in op.addresses().filter(|_| moved > 0) {
            let is_fixed = site(side).is_some_and(|site| site.fixed().is_some());
            self.want(address.base, if is_fixed { 0 } else { bytes });
        }
        moved > 0
    }

    /// Returns whether it writes anything that is needed.
    fn bulk(&mut self, op: &Op, from: Option<&Site>, to: &Site) -> bool {
        let count = op.count().expect("it is a copy or a fill");
        let is_outside = |site: &Site| site.is_tested || !site.external.is_empty();
        let mut is_live = from.is_some_and(is_outside) || is_outside(to);
        is_live = is_live || to.bytes.members().any(|byte| self.demand.needed.contains(&byte));
        if !is_live {
            return false;
        }
        self.want(count, count_bytes(self.instance, self.function, count));
        match (op, from, constant(self.instance, self.function, count)) {
            (&Op::Fill { byte, .. }, ..) => self.want(byte, 1),
            _ if matches!(self.plan, Some(Plan::Linear(_))) => {}
            (_, Some(from), Some(count))
                if count.saturating_mul(to.starts.count()) <= u16::MAX.into() =>
            {
                let offsets = Vec::from_iter((0..count).filter(|&it| self.demand.needs(to, it)));
                self.need(from, offsets);
            }
            (_, Some(from), _) => self.demand.needed.extend(from.bytes.members()),
            _ => unreachable!("a copy has a source"),
        }
        true
    }

    fn need(&mut self, site: &Site, offsets: impl IntoIterator<Item = u64>) {
        if matches!(self.plan, Some(Plan::Linear(_))) {
            return;
        }
        for offset in offsets {
            self.demand
                .needed
                .extend(site.starts.members().map(|(base, start)| (base, start + offset)));
        }
    }

    fn want(&mut self, node: Node, bytes: u8) {
        if bytes == 0 {
            return;
        }
        match (narrow::form(self.function, self.instance, node, bytes), self.function.kind(node)) {
            (Form::Extended(window), _) => self.want(node, window.bytes),
            (_, Kind::Var(var)) => {
                let bytes =
                    kept(&self.instance.variables[var], self.function.variables[var].int, bytes);
                if bytes > self.widths().variables[var] {
                    self.widths().variables[var] = bytes;
                    self.has_grown = true;
                }
            }
            (Form::Computed(int), _) => {
                narrow::operands(self.function, node, int)
                    .for_each(|(operand, bytes)| self.want(operand, bytes));
            }
        }
    }
}

/// How many bytes of a value must be kept to give `wanted` of them.
fn kept(value: &Value, int: IntType, wanted: u8) -> u8 {
    if wanted == 0 { 0 } else { Window::of(value, int, wanted).bytes }
}
