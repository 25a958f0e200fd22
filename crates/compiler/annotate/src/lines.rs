//! Lays statements out in lines.

use cranelift_entity::EntitySet;

use crate::Labels;
use crate::flow::{Form, Node};
use crate::function::Body;
use crate::text::commented;
use lockstep_source::{GotoLabelId, LabelId, LabelKind};

/// Deeper code is indented no further, so that the text grows only as the program does.
const DEEPEST: usize = 20;

#[derive(Default)]
struct Page {
    text: String,
    depth: usize,
    /// The goto labels that a `goto` names. The others are left out.
    targets: EntitySet<GotoLabelId>,
}

impl Page {
    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth.min(DEEPEST)));
        self.text += line;
        self.text.push('\n');
    }

    fn find_targets(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Goto(goto_label) => {
                    self.targets.insert(*goto_label);
                }
                Node::If { then, otherwise, .. } => {
                    self.find_targets(then);
                    self.find_targets(otherwise);
                }
                Node::Loop { body, .. } => self.find_targets(body),
                _ => {}
            }
        }
    }
}

impl Body<'_, '_> {
    pub fn lines(&mut self, nodes: &[Node]) -> String {
        let mut page = Page::default();
        page.find_targets(nodes);
        self.indented(&mut page, nodes);
        page.text
    }

    fn indented(&mut self, page: &mut Page, nodes: &[Node]) {
        page.depth += 1;
        for (position, node) in nodes.iter().enumerate() {
            match node {
                Node::Assign { text, .. } => page.line(&format!("{text};")),
                Node::Simple(text) | Node::Exit(text) => page.line(text),
                Node::Labels(labels) => self.labels(page, labels),
                Node::If { .. } => self.choice(page, node),
                Node::Loop { form, body } => self.repetition(page, form, body),
                Node::Break => page.line("break;"),
                Node::Continue => page.line("continue;"),
                Node::Goto(goto_label) => {
                    page.line(&format!("goto {};", self.goto_labels[*goto_label]))
                }
                Node::GotoLabel(goto_label) if page.targets.contains(*goto_label) => {
                    // In C a statement must follow, and a comment is none.
                    let has_statement = nodes[position + 1..].iter().any(|node| match node {
                        Node::Labels(_) => matches!(self.printer.labels, Labels::Costs(_)),
                        node => !matches!(node, Node::GotoLabel(_)),
                    });
                    let filler = if has_statement { "" } else { ";" };
                    page.depth -= 1;
                    page.line(&format!("{}:{filler}", self.goto_labels[*goto_label]));
                    page.depth += 1;
                }
                Node::GotoLabel(_) => {}
            }
        }
        page.depth -= 1;
    }

    fn choice(&mut self, page: &mut Page, mut node: &Node) {
        let mut keyword = "if";
        while let Node::If { condition, then, otherwise, .. } = node {
            page.line(&format!("{keyword} ({}) {{", condition.holds));
            self.indented(page, then);
            match otherwise.as_slice() {
                [] => break,
                [next @ Node::If { .. }] => (keyword, node) = ("} else if", next),
                _ => {
                    page.line("} else {");
                    self.indented(page, otherwise);
                    break;
                }
            }
        }
        page.line("}");
    }

    fn repetition(&mut self, page: &mut Page, form: &Form, body: &[Node]) {
        page.line(&match form {
            Form::Endless => "for (;;) {".to_owned(),
            Form::While(test) => format!("while ({test}) {{"),
            Form::DoWhile(_) => "do {".to_owned(),
            Form::For { start, test, step } => format!("for ({start}; {test}; {step}) {{"),
        });
        self.indented(page, body);
        match form {
            Form::DoWhile(test) => page.line(&format!("}} while ({test});")),
            _ => page.line("}"),
        }
    }

    fn labels(&mut self, page: &mut Page, labels: &[LabelId]) {
        match self.printer.labels {
            Labels::Costs(costs) => {
                let cycles = labels.iter().map(|&label| u64::from(costs[label])).sum();
                page.line(&self.printer.prelude.addition(cycles));
            }
            Labels::Comments(sources) => {
                for &id in labels {
                    let label = self.printer.program.labels[id];
                    let place = commented(&sources.describe(label.span));
                    page.line(&format!("/* {id}: {}, {place} */", kind_name(label.kind)));
                }
            }
        }
    }
}

fn kind_name(kind: LabelKind) -> &'static str {
    match kind {
        LabelKind::Entry => "entry",
        LabelKind::Then => "then",
        LabelKind::Else => "else",
        LabelKind::Loop => "loop",
        LabelKind::GotoLabel => "goto",
        LabelKind::Resume => "resume",
        LabelKind::Trap => "trap",
        LabelKind::Assembly => "assembly",
        LabelKind::Timed => "timed",
    }
}
