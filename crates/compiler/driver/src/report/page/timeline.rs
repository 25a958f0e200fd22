//! The worst response of each handler, as a row of bars for each thing that holds it up.

use lockstep_diagnostics::SourceMap;

use crate::Analysis;
use crate::analysis::{Part, Task};
use crate::report::duration;

pub struct Timeline {
    pub title: String,
    pub bars: Vec<Bar>,
    /// Where the deadline falls, in percent of the width, and its words. None if it is far off.
    pub deadline: Option<(f64, String)>,
}

pub struct Bar {
    pub text: String,
    pub time: String,
    /// In percent of the width.
    pub start: f64,
    pub width: f64,
    pub class: &'static str,
}

/// A deadline that is more times the response is not drawn, since it would squeeze the bars.
const FARTHEST_DEADLINE: u64 = 3;

pub fn timelines(analysis: &Analysis, sources: &SourceMap) -> Vec<Timeline> {
    analysis.schedule().tasks.iter().filter_map(|task| timeline(analysis, task, sources)).collect()
}

fn timeline(analysis: &Analysis, task: &Task, sources: &SourceMap) -> Option<Timeline> {
    let response = analysis.schedule().response(task).ok()?;
    let cycles = |count| duration(&analysis.build.target, count);
    let next = task.period.map(|(period, _)| (period, "the next request"));
    let limit = task.deadline.map(|it| (it, "the deadline")).or(next);
    let drawn = limit.filter(|&(at, _)| at <= response.cycles.saturating_mul(FARTHEST_DEADLINE));
    let whole = drawn.map_or(0, |(at, _)| at).max(response.cycles) as f64;
    let percent = |count: u64| 100.0 * count as f64 / whole;
    let mut elapsed = 0;
    let bars = response.parts.iter().map(|&(part, count, length)| {
        elapsed += length;
        Bar {
            text: analysis.part_text(task, part, count, sources).replace('`', ""),
            time: cycles(length),
            start: percent(elapsed - length),
            width: percent(length),
            class: match part {
                Part::Instruction => "hardware",
                Part::Stretch(_) => "off",
                Part::InProgress(_) | Part::Ahead(_) | Part::Above(_) => "other",
                Part::Own => "own",
            },
        }
    });
    let name = &analysis.build.source.functions[task.function].name;
    let waits = if response.wait.is_some() { ", plus waits" } else { "" };
    Some(Timeline {
        title: format!("{name}: at most {}{waits}", cycles(response.cycles)),
        bars: bars.collect(),
        deadline: drawn.map(|(at, what)| (percent(at), format!("{what}, after {}", cycles(at)))),
    })
}
