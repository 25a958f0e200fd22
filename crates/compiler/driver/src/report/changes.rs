//! Compares the cost files of two builds.

use std::collections::BTreeMap;

use lockstep_diagnostics::{Diagnostic, FileId, SourceMap};
use serde::Deserialize;

use super::costs::VERSION;

/// From this share on, a budget or a deadline is near.
const NEAR: f64 = 0.8;

/// Every key that a release has added may be missing.
#[derive(Deserialize)]
struct CostFile {
    target: String,
    code_bytes: u64,
    iram_bytes: Option<u64>,
    xram_bytes: Option<u64>,
    stack_bytes: Option<u64>,
    worst_case_cycles: Option<u64>,
    interrupts_off_cycles: Option<u64>,
    functions: Vec<Function>,
    static_functions: Option<Vec<Function>>,
    handlers: Option<Vec<Handler>>,
    #[serde(default)]
    budgets: Vec<Budget>,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    file: Option<String>,
    worst_case_cycles: Option<u64>,
    cycles_around_waits: Option<u64>,
    code_bytes: Option<u64>,
}

#[derive(Deserialize)]
struct Handler {
    name: String,
    period_cycles: Option<u64>,
    deadline_cycles: Option<u64>,
    response_cycles: Option<u64>,
}

#[derive(Deserialize)]
struct Budget {
    function: Option<String>,
    file: String,
    line: u32,
    allowed_cycles: u64,
    is_exact: bool,
    worst_case_cycles: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Figure {
    /// The function is not in this build.
    Absent,
    Number(u64),
    AroundWaits(u64),
    Unbounded,
}

struct Change {
    subject: String,
    old: Figure,
    new: Figure,
}

/// What has grown and what has shrunk, and which budgets and deadlines of the new build are near.
pub fn changes(old: FileId, new: FileId, sources: &SourceMap) -> Result<String, Diagnostic> {
    let (old, new) = (read(old, sources)?, read(new, sources)?);
    let mut sections = Vec::new();
    if old.target != new.target {
        sections.push(format!("the target has changed from {} to {}\n", old.target, new.target));
    }
    let has_statics = old.static_functions.is_some() && new.static_functions.is_some();
    let [old_functions, new_functions] = [&old, &new].map(|it| it.functions(has_statics));
    sections.extend(table("program", totals(&old, &new)));
    sections.extend(table(
        "worst case, in cycles",
        compare(&old_functions, &new_functions, Function::time),
    ));
    if let (Some(old), Some(new)) = (&old.handlers, &new.handlers) {
        let [old, new] = [old, new].map(|all| all.iter().map(|it| (it.name.clone(), it)).collect());
        sections.extend(table(
            "response, in cycles",
            compare(&old, &new, |it| bound(it.response_cycles)),
        ));
    }
    if old.functions.iter().chain(&new.functions).all(|it| it.code_bytes.is_some()) {
        sections.extend(table(
            "code, in bytes",
            compare(&old_functions, &new_functions, |it| bound(it.code_bytes)),
        ));
    }
    if sections.is_empty() {
        sections.push("no figure has changed\n".to_owned());
    }
    sections.extend(near_limits(&new));
    Ok(sections.join("\n"))
}

fn read(file: FileId, sources: &SourceMap) -> Result<CostFile, Diagnostic> {
    let file = sources.file(file);
    let error =
        |problem: String| Diagnostic::error("costs", format!("`{}` {problem}", file.name()));
    let malformed =
        |it: serde_json::Error| error(format!("is no file that `--costs` has written: {it}"));
    let Header { version } = serde_json::from_str(file.text()).map_err(malformed)?;
    if version != VERSION {
        return Err(error(format!(
            "has version {version}, and this release reads version {VERSION}"
        )));
    }
    serde_json::from_str(file.text()).map_err(malformed)
}

fn bound(figure: Option<u64>) -> Figure {
    figure.map_or(Figure::Unbounded, Figure::Number)
}

impl CostFile {
    /// By name. A static one has its file's name too.
    fn functions(&self, with_statics: bool) -> BTreeMap<String, &Function> {
        let statics = self.static_functions.iter().flatten().filter(|_| with_statics).map(|it| {
            let file = it.file.as_deref().and_then(|path| path.rsplit(['/', '\\']).next());
            (format!("{} ({})", it.name, file.unwrap_or_default()), it)
        });
        self.functions.iter().map(|it| (it.name.clone(), it)).chain(statics).collect()
    }
}

impl Function {
    fn time(&self) -> Figure {
        match (self.worst_case_cycles, self.cycles_around_waits) {
            (None, Some(cycles)) => Figure::AroundWaits(cycles),
            (cycles, _) => bound(cycles),
        }
    }
}

fn totals(old: &CostFile, new: &CostFile) -> Vec<Change> {
    let figures = |it: &CostFile| {
        [
            ("bytes of code", Some(it.code_bytes)),
            ("bytes of internal RAM", it.iram_bytes),
            ("bytes of external RAM", it.xram_bytes),
            ("bytes of hardware stack", it.stack_bytes),
            ("cycles from reset to halt", it.worst_case_cycles),
            ("cycles with interrupts off", it.interrupts_off_cycles),
        ]
    };
    let change = |((subject, old), (_, new)): ((&str, _), (_, _))| Change {
        subject: subject.to_owned(),
        old: bound(old),
        new: bound(new),
    };
    figures(old).into_iter().zip(figures(new)).map(change).collect()
}

/// What has grown most comes first.
fn compare<T>(
    old: &BTreeMap<String, &T>,
    new: &BTreeMap<String, &T>,
    figure: fn(&T) -> Figure,
) -> Vec<Change> {
    let names = old.keys().chain(new.keys().filter(|name| !old.contains_key(*name)));
    let mut changes = Vec::from_iter(names.map(|name| {
        let [old, new] =
            [old, new].map(|all| all.get(name).map_or(Figure::Absent, |it| figure(it)));
        Change { subject: name.clone(), old, new }
    }));
    changes.sort_by_key(|it| it.old.size() - it.new.size());
    changes
}

impl Figure {
    fn size(self) -> i128 {
        match self {
            Self::Absent => 0,
            Self::Number(number) | Self::AroundWaits(number) => number.into(),
            Self::Unbounded => 1 << 100,
        }
    }

    fn text(self) -> String {
        match self {
            Self::Absent => "-".to_owned(),
            Self::Number(number) => number.to_string(),
            Self::AroundWaits(number) => format!("{number}+wait"),
            Self::Unbounded => "no bound".to_owned(),
        }
    }
}

/// None if nothing has changed.
fn table(title: &str, changes: Vec<Change>) -> Option<String> {
    let line = |old: &str, new: &str, change: &str, name: &str| {
        format!("{old:>13} {new:>13} {change:>18}  {name}\n")
    };
    let rows =
        changes.into_iter().filter(|it| it.old != it.new).map(|Change { subject, old, new }| {
            let growth = new.size() - old.size();
            let change = match (old, new) {
                (Figure::Absent, _) => "new".to_owned(),
                (_, Figure::Absent) => "gone".to_owned(),
                (Figure::Unbounded, _) | (_, Figure::Unbounded) => String::new(),
                _ if old.size() == 0 => format!("{growth:+}"),
                _ => format!("{growth:+} ({:+.1}%)", 100.0 * growth as f64 / old.size() as f64),
            };
            line(&old.text(), &new.text(), &change, &subject)
        });
    let rows = String::from_iter(rows);
    (!rows.is_empty()).then(|| line("old", "new", "change", title) + &rows)
}

fn near_limits(file: &CostFile) -> Option<String> {
    let budgets = file.budgets.iter().filter(|it| !it.is_exact).filter_map(|it| {
        let name =
            it.function.clone().unwrap_or_else(|| format!("the block at {}:{}", it.file, it.line));
        Some((it.worst_case_cycles?, it.allowed_cycles, format!("budget of {name}")))
    });
    let deadlines = file.handlers.iter().flatten().filter_map(|it| {
        Some((
            it.response_cycles?,
            it.deadline_cycles.or(it.period_cycles)?,
            format!("deadline of {}", it.name),
        ))
    });
    let share = |used: u64, allowed: u64| used as f64 / allowed.max(1) as f64;
    let mut near = Vec::from_iter(budgets.chain(deadlines).filter(|it| share(it.0, it.1) >= NEAR));
    near.sort_by(|left, right| share(right.0, right.1).total_cmp(&share(left.0, left.1)));
    let rows = near.iter().map(|(used, allowed, name)| {
        format!("{used:>13} {allowed:>13} {:>17.1}%  {name}\n", 100.0 * share(*used, *allowed))
    });
    let heading =
        format!("{:>13} {:>13} {:>18}  near its limit, in cycles\n", "worst", "allowed", "used");
    (!near.is_empty()).then(|| heading + &String::from_iter(rows))
}
