//! A function's heading, its locals and its simple statements.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::assembly::named_local;
use crate::flow::Node;
use crate::fold::{Fold, Usage};
use crate::names::Scope;
use crate::prelude::Support;
use crate::text::Text;
use crate::types::{Qualifiers, is_reentrant_by_pointer, parameter_list};
use crate::{Labels, Printer};
use lockstep_source::{
    BinaryOp, Call, Callee, Expr, External, FuncId, Function, GotoLabelId, LocalId,
};
use lockstep_source::{Binding, Handler, Place, PlaceKind, TypeId, Types};

/// An 8051's whole stack is under 256 bytes. A larger local than this, or a temporary record, is
/// static unless its function is recursive. That changes nothing: a local starts each call undefined.
const LARGEST_AUTOMATIC: u32 = 16;

/// From this many bytes of plain locals on, a recursive function keeps them in a frame that it saves.
const LEAST_SAVED_FRAME: u32 = 24;
const FRAME: &str = "__frame";
const FRAME_ARGUMENTS: &str = "&__frame, sizeof __frame";

/// The declarations of a function's parameters.
pub struct Heading(Vec<String>);

/// The printing of one function.
pub struct Body<'p, 'a> {
    pub printer: &'p mut Printer<'a>,
    pub types: &'a Types,
    pub function: &'a Function,
    pub id: FuncId,
    scope: Scope,
    /// Empty for a local that the text has not mentioned yet.
    locals: SecondaryMap<LocalId, String>,
    /// The locals that are members of its saved frame.
    framed: EntitySet<LocalId>,
    pub usage: Usage,
    /// It belongs to the statement that is being printed.
    pub folded: Option<Fold>,
    pub goto_labels: SecondaryMap<GotoLabelId, String>,
    /// The bytes that its blocks of assembly have given so far.
    pub received_bytes: usize,
    /// Only the low byte counts of an expression around the one that is being printed.
    pub is_cut_to_byte: bool,
}

impl Printer<'_> {
    pub(crate) fn print_heading(&mut self, id: FuncId) -> Heading {
        Body::new(self, id).heading()
    }

    /// The heading, and what stands between the function's braces.
    pub(crate) fn print_function(&mut self, id: FuncId) -> (Heading, String) {
        let mut first = if id == self.program.entry { self.before_start_up() } else { Vec::new() };
        let mut body = Body::new(self, id);
        let heading = body.heading();
        first.extend(body.share_parameters());
        let mut nodes: Vec<Node> = first.into_iter().map(Node::Simple).collect();
        let function = body.function;
        if !body.framed.is_empty() {
            nodes.push(Node::Simple(body.printer.prelude.call(Support::Frames, FRAME_ARGUMENTS)));
        }
        body.block(&function.body, &mut nodes);
        if matches!(nodes.last(), Some(Node::Exit(text)) if text == "return;") {
            nodes.pop();
        }
        let declarations = body.declarations();
        let gap = if declarations.is_empty() { "" } else { "\n" };
        (heading, format!("{declarations}{gap}{}", body.lines(&nodes)))
    }

    pub(crate) fn named_heading(&mut self, id: FuncId, heading: &Heading) -> String {
        if id == self.program.entry {
            return "int main(void)".to_owned();
        }
        let function = &self.program.functions[id];
        let name = &self.names.functions[id];
        let declarator = format!("{}({})", name.text, parameter_list(&heading.0));
        let is_reentrant = self.calls.recursive.contains(id)
            || self.shared.contains(id)
            || (self.needs_prototype(id) && is_reentrant_by_pointer(function.parameters.len()));
        let reentrant = if is_reentrant { " __reentrant" } else { "" };
        let declaration = self.types.declare_function(&function.results, &declarator);
        let interrupt =
            self.program.handler(id).map_or(String::new(), |Handler { vector, bank, .. }| {
                let vector = vector.map_or(String::new(), |vector| format!("({vector})"));
                let bank = if bank == 0 { String::new() } else { format!(" __using({bank})") };
                format!(" __interrupt{vector}{bank}")
            });
        format!("{}{declaration}{reentrant}{interrupt}", name.storage_class())
    }
}

impl<'p, 'a> Body<'p, 'a> {
    fn new(printer: &'p mut Printer<'a>, id: FuncId) -> Self {
        let program = printer.program;
        let function = &program.functions[id];
        let mut labels = Scope::default();
        let goto_labels = function
            .goto_labels
            .iter()
            .map(|(goto_label, hint)| (goto_label, labels.fresh(hint, "label")));
        let is_saved =
            matches!(printer.labels, Labels::Costs(_)) && printer.calls.recursive.contains(id);
        Self {
            framed: if is_saved {
                framed_locals(function, &program.types)
            } else {
                EntitySet::new()
            },
            printer,
            types: &program.types,
            function,
            id,
            scope: Scope::default(),
            locals: SecondaryMap::new(),
            usage: Usage::of(function, &program.types),
            folded: None,
            received_bytes: 0,
            is_cut_to_byte: false,
            goto_labels: goto_labels.collect(),
        }
    }

    fn heading(&mut self) -> Heading {
        let function = self.function;
        let parameters = function.parameters.iter().map(|&id| {
            let local = &function.locals[id];
            let qualifiers = Qualifiers { volatile: local.volatile, ..Qualifiers::default() };
            let name = self.local(id).code;
            self.printer.types.declare_qualified(local.ty, qualifiers, &name)
        });
        Heading(parameters.collect())
    }

    /// The statements that copy each parameter which assembly names to an object at file scope. From
    /// then on, that object stands for it.
    fn share_parameters(&mut self) -> Vec<String> {
        let mut named = EntitySet::new();
        self.function.walk_assembly(&mut |assembly, _| {
            named.extend(assembly.bindings.iter().filter_map(|binding| match *binding {
                Binding::Local(id) => Some(id),
                _ => None,
            }));
        });
        let share = |id: LocalId| {
            let (local, name) = (&self.function.locals[id], named_local(self.id, id));
            let qualifiers = Qualifiers { space: local.space, volatile: true, constant: false };
            let declaration = self.printer.types.declare_qualified(local.ty, qualifiers, &name);
            self.printer.prelude.variables.insert(format!("static {declaration};\n"));
            let parameter = std::mem::replace(&mut self.locals[id], name.clone());
            format!("{name} = {parameter};")
        };
        named.iter().map(share).collect()
    }

    fn declarations(&mut self) -> String {
        let is_recursive = self.printer.calls.recursive.contains(self.id);
        let mut parameters = EntitySet::new();
        parameters.extend(self.function.parameters.iter().copied());
        let (mut text, mut members) = (String::new(), String::new());
        for (id, local) in &self.function.locals {
            if self.locals[id].is_empty() || parameters.contains(id) {
                continue;
            }
            let is_buffer = local.name.is_empty() && !self.types.is_scalar(local.ty);
            let is_large = is_buffer || self.types.size(local.ty) > LARGEST_AUTOMATIC;
            let is_static = local.space.is_some() || (is_large && !is_recursive);
            let storage = if is_static { "static " } else { "" };
            let qualifiers =
                Qualifiers { space: local.space, volatile: local.volatile, constant: false };
            let declaration =
                self.printer.types.declare_qualified(local.ty, qualifiers, &self.locals[id]);
            if self.framed.contains(id) {
                members += &format!("        {declaration};\n");
            } else {
                text += &format!("    {storage}{declaration};\n");
            }
        }
        if !self.framed.is_empty() {
            // The text may mention none of them, and C has no empty struct.
            if members.is_empty() {
                members += "        char unused;\n";
            }
            text += &format!("    __frame_storage struct {{\n{members}    }} {FRAME};\n");
            if let Some(&ty) = self.function.results.first() {
                text += &format!("    {};\n", self.printer.types.declare(ty, "__frame_result"));
            }
        }
        text
    }

    pub fn local(&mut self, id: LocalId) -> Text {
        if let Some(fold) = self.folded.as_ref().filter(|fold| fold.temporary == id) {
            return fold.text.clone();
        }
        if self.locals[id].is_empty() {
            let hint = &self.function.locals[id].name;
            self.locals[id] = self.scope.fresh_within(&self.printer.names.scope, hint, "t");
        }
        if self.framed.contains(id) {
            return Text::atom(FRAME).postfix(&format!(".{}", self.locals[id]));
        }
        Text::atom(&self.locals[id])
    }

    /// An assignment, without its semicolon.
    pub fn assignment(&mut self, place: &Place, value: &Expr) -> String {
        let target = self.place(place);
        match self.converted_operation(value) {
            Some((left, op, right)) if left.code == target.code => {
                match (op, right.code.as_str()) {
                    (BinaryOp::Add, "1") => target.postfix("++").code,
                    (BinaryOp::Sub, "1") => target.postfix("--").code,
                    _ => format!("{target} {}= {right}", op.symbol()),
                }
            }
            Some((left, op, right)) => format!("{target} = {}", left.binary(op, right)),
            None => format!("{target} = {}", self.converted(value)),
        }
    }

    pub fn copy(&mut self, to: &Place, from: &Place) -> Option<String> {
        if self.types.size(to.ty) == 0 {
            return None;
        }
        if self.types.record(to.ty).is_some() {
            return Some(format!("{} = {};", self.place(to), self.place(from)));
        }
        let arguments =
            format!("{}, {}, {}", self.bytes_of(to), self.bytes_of(from), self.size_of(to));
        Some(self.printer.prelude.call(Support::Copy, &arguments))
    }

    pub fn clear(&mut self, place: &Place) -> Option<String> {
        if self.types.size(place.ty) == 0 {
            return None;
        }
        let arguments = format!("{}, {}", self.bytes_of(place), self.size_of(place));
        Some(self.printer.prelude.call(Support::Clear, &arguments))
    }

    fn bytes_of(&mut self, place: &Place) -> Text {
        let address = self.natural_address(place).0;
        if place.volatile { address.cast("void *") } else { address }
    }

    fn size_of(&mut self, place: &Place) -> String {
        match place.kind {
            PlaceKind::Local(_) | PlaceKind::Global(_) => format!("sizeof {}", self.place(place)),
            _ => format!("sizeof({})", self.printer.types.name(place.ty)),
        }
    }

    pub fn call(&mut self, call: &Call) -> Vec<String> {
        let invocation = match call.callee {
            Callee::External(External::Send) => {
                let byte = self.unconverted(&call.arguments[0]);
                return vec![self.printer.prelude.call(Support::Putchar, &byte.code)];
            }
            // The file may leave no function for input undefined, so its input is empty.
            Callee::External(_) if call.results.is_empty() => return Vec::new(),
            Callee::External(External::Ready) => Text::atom("1 /* input is always ready */"),
            Callee::External(External::Receive) => Text::atom("-1 /* the end of the input */"),
            _ => self.invocation(call),
        };
        let Some((&first, later)) = call.results.split_first() else {
            return vec![format!("{invocation};")];
        };
        let mut statements = vec![format!("{} = {invocation};", self.local(first))];
        for (position, &local) in (2..).zip(later) {
            let variable = self.result_variable(position, self.function.locals[local].ty);
            statements.push(format!("{} = {variable};", self.local(local)));
        }
        statements
    }

    pub fn invocation(&mut self, call: &Call) -> Text {
        let callee = match &call.callee {
            Callee::Direct(id) => Text::atom(&self.printer.names.functions[*id].text),
            Callee::Indirect(pointer) => self.expr(pointer),
            Callee::External(_) | Callee::Assembly(_) => unreachable!("it is no function of C"),
        };
        let arguments: Vec<String> =
            call.arguments.iter().map(|value| self.converted(value).code).collect();
        callee.postfix(&format!("({})", arguments.join(", ")))
    }

    /// The statements of a return. Only the last one leaves.
    pub fn returning(&mut self, values: &[Expr], nodes: &mut Vec<Node>) {
        let restore = (!self.framed.is_empty())
            .then(|| Node::Simple(format!("__frame_restore({FRAME_ARGUMENTS});")));
        let Some((first, later)) = values.split_first() else {
            nodes.extend(restore);
            return nodes.push(Node::Exit("return;".to_owned()));
        };
        for (position, value) in (2..).zip(later) {
            let variable = self.result_variable(position, value.ty);
            nodes.push(Node::Simple(format!("{variable} = {};", self.converted(value))));
        }
        let mut result = self.converted(first).code;
        if let Some(restore) = restore {
            nodes.extend([Node::Simple(format!("__frame_result = {result};")), restore]);
            result = "__frame_result".to_owned();
        }
        nodes.push(Node::Exit(format!("return {result};")));
    }

    pub fn halt(&mut self, result: &Expr) -> String {
        let result = self.converted(result);
        if self.id == self.printer.program.entry && !self.printer.start_up.loses_stack {
            return format!("return {result};");
        }
        self.printer.prelude.call(Support::Exit, &result.code)
    }

    /// C returns one value. The others pass through variables, by position and type.
    fn result_variable(&mut self, position: u32, ty: TypeId) -> String {
        let name = format!("__result{position}_{ty}");
        let definition = format!("static {};\n", self.printer.types.declare(ty, &name));
        self.printer.prelude.variables.insert(definition);
        name
    }
}

/// The locals that nothing points to, if they are many.
fn framed_locals(function: &Function, types: &Types) -> EntitySet<LocalId> {
    let in_memory = function.locals_in_memory(types);
    let is_plain = |id: &LocalId| !in_memory.contains(*id) && !function.parameters.contains(id);
    let plain = || function.locals.keys().filter(is_plain);
    let bytes: u32 = plain().map(|id| types.size(function.locals[id].ty)).sum();
    let mut framed = EntitySet::new();
    framed.extend(plain().filter(|_| bytes >= LEAST_SAVED_FRAME));
    framed
}
