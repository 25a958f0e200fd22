//! Turns the tree's ifs and endless loops back into the forms that a person would write.
//!
//! ```text
//! loop { L1; if (c) { L2 } else { L3; break } BODY }    =>    while (c) { L1 L2; BODY } L1 L3
//! ```
//!
//! Labels: each run crosses the same ones in the same order. A label may move past a test that
//! calls nothing, and into the code after a loop if that test is the loop's only `break`.

use crate::comparison::Condition;
use crate::function::Body;
use lockstep_source::{Call, Callee, GotoLabelId, LabelId, Stmt, StmtKind};

/// A C statement.
pub enum Node {
    /// An assignment without its semicolon, and the text of what it assigns to.
    Assign {
        text: String,
        target: String,
    },
    Simple(String),
    /// A statement that leaves the function.
    Exit(String),
    /// Labels that are crossed one after another.
    Labels(Vec<LabelId>),
    If {
        condition: Condition,
        has_call: bool,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Loop {
        form: Form,
        body: Vec<Node>,
    },
    Break,
    Continue,
    GotoLabel(GotoLabelId),
    Goto(GotoLabelId),
}

pub enum Form {
    Endless,
    While(String),
    DoWhile(String),
    For { start: String, test: String, step: String },
}

impl Body<'_, '_> {
    pub fn block(&mut self, mut block: &[Stmt], nodes: &mut Vec<Node>) {
        while !block.is_empty() {
            if let Some((fold, statements)) = self.fold(block) {
                self.folded = Some(fold);
                block = &block[statements..];
            }
            self.statement(&block[0], nodes);
            self.folded = None;
            block = &block[1..];
        }
    }

    fn statement(&mut self, stmt: &Stmt, nodes: &mut Vec<Node>) {
        match &stmt.kind {
            StmtKind::Assign(place, value) => {
                let target = self.place(place).code;
                nodes.push(Node::Assign { text: self.assignment(place, value), target });
            }
            StmtKind::Copy { to, from } => nodes.extend(self.copy(to, from).map(Node::Simple)),
            StmtKind::Clear(place) => nodes.extend(self.clear(place).map(Node::Simple)),
            StmtKind::Call(call @ Call { callee: Callee::Assembly(assembly), .. }) => {
                let shown = |end: usize| {
                    let label = assembly.boundary.map(|labels| labels[end]);
                    Node::Labels(Vec::from_iter(label.filter(|&it| self.printer.labels.shows(it))))
                };
                let (start, end) = (shown(0), shown(1));
                push(nodes, start);
                nodes.extend(self.assembly(assembly, call).into_iter().map(Node::Simple));
                // A label of C carries the costs of those in the block over to `__cost`.
                let has_label = matches!(&end, Node::Labels(labels) if !labels.is_empty());
                if !has_label && !assembly.takes_constant_time() {
                    nodes.extend(self.printer.prelude.carrying_over().map(Node::Simple));
                }
                push(nodes, end);
            }
            StmtKind::Initialise => {
                nodes.extend(self.printer.initialisation().into_iter().map(Node::Simple));
            }
            StmtKind::Note(_) => {}
            StmtKind::Call(call) => nodes.extend(self.call(call).into_iter().map(Node::Simple)),
            StmtKind::If { condition, then, otherwise } => {
                let condition = self.condition(condition);
                let has_call = self.folded.take().is_some_and(|fold| fold.is_call);
                let (then, otherwise) = (self.nested(then), self.nested(otherwise));
                push_if(nodes, condition, has_call, then, otherwise);
            }
            StmtKind::Loop(body) => push_loop(nodes, self.nested(body)),
            StmtKind::Break => nodes.push(Node::Break),
            StmtKind::GotoLabel(goto_label) => nodes.push(Node::GotoLabel(*goto_label)),
            StmtKind::Goto(goto_label) => nodes.push(Node::Goto(*goto_label)),
            StmtKind::Return(values) => self.returning(values, nodes),
            StmtKind::Halt(result) => nodes.push(Node::Exit(self.halt(result))),
            StmtKind::Cost(label) if self.printer.labels.shows(*label) => {
                push(nodes, Node::Labels(vec![*label]));
            }
            StmtKind::Cost(_) => {}
        }
    }

    fn nested(&mut self, block: &[Stmt]) -> Vec<Node> {
        let mut nodes = Vec::new();
        self.block(block, &mut nodes);
        nodes
    }
}

fn push(nodes: &mut Vec<Node>, node: Node) {
    match (nodes.last_mut(), node) {
        (_, Node::Labels(labels)) if labels.is_empty() => {}
        (Some(Node::Labels(earlier)), Node::Labels(labels)) => earlier.extend(labels),
        (_, node) => nodes.push(node),
    }
}

/// If one arm ends in a jump, the other follows the `if` instead of standing in an `else`.
fn push_if(
    nodes: &mut Vec<Node>,
    mut condition: Condition,
    has_call: bool,
    mut then: Vec<Node>,
    mut otherwise: Vec<Node>,
) {
    let only_else_jumps =
        jumps(&otherwise) && (!jumps(&then) || matches!(otherwise.last(), Some(Node::Break)));
    if only_else_jumps || (then.is_empty() && !otherwise.is_empty()) {
        condition = condition.negated();
        std::mem::swap(&mut then, &mut otherwise);
    }
    let following = if jumps(&then) { std::mem::take(&mut otherwise) } else { Vec::new() };
    nodes.push(Node::If { condition, has_call, then, otherwise });
    nodes.extend(following);
}

fn jumps(nodes: &[Node]) -> bool {
    matches!(nodes.last(), Some(Node::Exit(_) | Node::Break | Node::Continue | Node::Goto(_)))
}

fn push_loop(nodes: &mut Vec<Node>, mut body: Vec<Node>) {
    let (form, after) = if let Some((test, after)) = take_first_test(&mut body) {
        (counted(nodes, &mut body, test), after)
    } else if let Some((test, after)) = take_last_test(&mut body) {
        (Form::DoWhile(test), after)
    } else {
        (Form::Endless, Vec::new())
    };
    if let Some(&Node::GotoLabel(end)) = body.last() {
        replace_with_continue(&mut body, end);
    }
    nodes.push(Node::Loop { form, body });
    push(nodes, Node::Labels(after));
}

/// If the body starts with a test that can stand in the loop's head, removes it. Returns the
/// condition to go on, and the labels to cross after the loop.
fn take_first_test(body: &mut Vec<Node>) -> Option<(String, Vec<LabelId>)> {
    let (before, position) = match body.first()? {
        Node::Labels(labels) => (labels.clone(), 1),
        _ => (Vec::new(), 0),
    };
    let (test, has_call, on_exit) = exit_test(body.get(position)?)?;
    let after = [before.as_slice(), on_exit].concat();
    if (has_call && !before.is_empty()) || (!after.is_empty() && breaks(&body[position + 1..])) {
        return None;
    }
    let test = test.to_owned();
    let rest = body.split_off(position + 1);
    body.truncate(position);
    for node in rest {
        push(body, node);
    }
    Some((test, after))
}

/// As [`take_first_test`], for a test that ends the body.
fn take_last_test(body: &mut Vec<Node>) -> Option<(String, Vec<LabelId>)> {
    let (last, rest) = body.split_last()?;
    let (test, _, on_exit) = exit_test(last)?;
    if !on_exit.is_empty() && breaks(rest) {
        return None;
    }
    let taken = (test.to_owned(), on_exit.to_vec());
    body.pop();
    Some(taken)
}

/// For `if (!c) { LABELS; break; }`, gives `c`, whether it calls a function, and the labels.
fn exit_test(node: &Node) -> Option<(&str, bool, &[LabelId])> {
    let Node::If { condition, has_call, then, .. } = node else { return None };
    match then.as_slice() {
        [Node::Break] => Some((&condition.fails, *has_call, &[])),
        [Node::Labels(labels), Node::Break] => Some((&condition.fails, *has_call, labels)),
        _ => None,
    }
}

fn breaks(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| match node {
        Node::Break => true,
        Node::If { then, otherwise, .. } => breaks(then) || breaks(otherwise),
        _ => false,
    })
}

/// A `for` if the body ends by assigning to something in the test, and otherwise a `while`.
fn counted(before: &mut Vec<Node>, body: &mut Vec<Node>, test: String) -> Form {
    let is_tested = |target: &str| {
        test.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == target)
    };
    let is_step =
        |node: &mut Node| matches!(node, Node::Assign { target, .. } if is_tested(target));
    let Some(Node::Assign { text: step, target: counter }) = body.pop_if(is_step) else {
        return Form::While(test);
    };
    let start = match before
        .pop_if(|node| matches!(node, Node::Assign { target, .. } if *target == counter))
    {
        Some(Node::Assign { text, .. }) => text,
        _ => String::new(),
    };
    Form::For { start, test, step }
}

fn replace_with_continue(nodes: &mut [Node], end: GotoLabelId) {
    for node in nodes {
        match node {
            Node::Goto(goto_label) if *goto_label == end => *node = Node::Continue,
            Node::If { then, otherwise, .. } => {
                replace_with_continue(then, end);
                replace_with_continue(otherwise, end);
            }
            _ => {}
        }
    }
}
