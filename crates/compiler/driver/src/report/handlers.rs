//! The table of handlers: how often each may run, and how soon it answers.

use itertools::Itertools;
use lockstep_diagnostics::Span;

use super::bounds::{Writer, figure};
use crate::analysis::Task;

pub(super) const HEADINGS: [&str; 6] =
    ["level", "period", "load", "latency", "response", "deadline"];

pub(super) struct HandlerRow {
    pub name: String,
    pub span: Span,
    /// One for each of [`HEADINGS`].
    pub cells: [String; 6],
    pub remark: String,
}

/// Rounded up, as a bound is.
pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", (share * 1000.0).ceil() / 10.0)
}

pub(super) fn text(rows: &[HandlerRow]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let width = |column: usize| rows.iter().map(|row| row.cells[column].len()).fold(10, usize::max);
    let line = |cells: [&str; 6], name: &str| {
        let cells =
            cells.iter().enumerate().map(|(column, cell)| format!(" {cell:>0$}", width(column)));
        format!("{}  {name}\n", cells.format(" "))
    };
    let mut text = format!("\n{}", line(HEADINGS, "handler"));
    for HandlerRow { name, cells, remark, .. } in rows {
        let name = if remark.is_empty() { name.clone() } else { format!("{name}: {remark}") };
        text += &line(cells.each_ref().map(String::as_str), &name);
    }
    text
}

impl Writer<'_> {
    pub(super) fn handler_rows(&mut self) -> Vec<HandlerRow> {
        let analysis = self.analysis;
        let mut rows = Vec::new();
        for interrupt in &analysis.bounds().interrupts {
            let function = &analysis.build.source.functions[interrupt.handler.function];
            let (cells, remark) = match analysis.schedule().task(interrupt.handler.function) {
                Some(task) => self.describe(task),
                None => (HEADINGS.map(|_| "-".to_owned()), "it is never enabled".to_owned()),
            };
            rows.push(HandlerRow {
                name: function.name.clone(),
                span: function.span,
                cells,
                remark,
            });
        }
        rows
    }

    fn describe(&mut self, task: &Task) -> ([String; 6], String) {
        let (analysis, sources) = (self.analysis, self.sources);
        let time = |cycles: Option<u64>, wait| {
            let microseconds = cycles.and_then(|it| analysis.build.target.microseconds(it));
            figure(cycles, wait)
                + &microseconds.map_or(String::new(), |it| format!(" ({it:.2} us)"))
        };
        let level = match &task.levels {
            Some(levels) if levels.start() == levels.end() => levels.start().to_string(),
            Some(levels) => format!("{} to {}", levels.start(), levels.end()),
            None => "any".to_owned(),
        };
        let response = analysis.schedule().response(task);
        let known = response.as_ref().ok();
        let cells = [
            level,
            time(task.period.map(|(cycles, _)| cycles), None),
            task.load().map_or("-".to_owned(), percent),
            time(known.map(|it| it.latency), known.and_then(|it| it.wait_before)),
            time(known.map(|it| it.cycles), known.and_then(|it| it.wait)),
            time(task.deadline, None),
        ];
        let remark = match response {
            Ok(response) => {
                let wait =
                    response.wait.map(|it| format!("plus the wait at {}", sources.describe(it)));
                wait.into_iter().chain(self.mention(analysis.assumed_for(task))).join("; ")
            }
            Err(missing) => analysis.explain_missing(missing, sources).1,
        };
        (cells, remark)
    }
}
