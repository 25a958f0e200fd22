//! The cost file. `docs/costs.md` describes its fields.

use cranelift_entity::SecondaryMap;
use lockstep_bounds::{Ending, Time, Verdict};
use lockstep_diagnostics::{SourceMap, Span};
use lockstep_source::{FuncId, LabelKind};
use serde::Serialize;

use super::bounds::stretches;
use crate::analysis::Task;
use crate::{Analysis, Build};

/// It rises only if a field goes or changes its meaning.
pub(super) const VERSION: u32 = 1;

#[derive(Serialize)]
struct CostFile<'a> {
    version: u32,
    target: &'a str,
    cycle_microseconds: Option<f64>,
    exact: bool,
    variations: Vec<&'a str>,
    halt: Option<u32>,
    code_bytes: usize,
    iram_bytes: u32,
    xram_bytes: u32,
    linear_memory_bytes: Option<u32>,
    stack_bytes: Option<u32>,
    software_stack_bytes: Option<u64>,
    best_case_cycles: Option<u64>,
    worst_case_cycles: Option<u64>,
    interrupts_off_cycles: Option<u64>,
    interrupt_load: Option<f64>,
    functions: Vec<Function<'a>>,
    static_functions: Vec<Function<'a>>,
    handlers: Vec<Handler<'a>>,
    stretches: Vec<Stretch<'a>>,
    budgets: Vec<Budget<'a>>,
    loops: Vec<Loop<'a>>,
    labels: Vec<Label<'a>>,
    #[serde(flatten)]
    evidence: Evidence,
}

/// What `--check` and `--prove` have found, if they have run.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Evidence {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Checked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dearest_run_cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proved>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Checked {
    pub labels: usize,
    pub crossed: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct Proved {
    pub stretches: usize,
    pub proved: usize,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    best_case_cycles: Option<u64>,
    worst_case_cycles: Option<u64>,
    cycles_around_waits: Option<u64>,
    waits: Vec<Place<'a>>,
    cycles_with_interrupts: Option<u64>,
    formula: Option<String>,
    assumes: Vec<String>,
    frame_bytes: u32,
    code_bytes: u32,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    line: u32,
}

#[derive(Serialize)]
struct Handler<'a> {
    name: &'a str,
    levels: Option<[u8; 2]>,
    period_cycles: Option<u64>,
    deadline_cycles: Option<u64>,
    load: Option<f64>,
    latency_cycles: Option<u64>,
    response_cycles: Option<u64>,
    assumes: Vec<String>,
}

#[derive(Serialize)]
struct Stretch<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    handler: Option<&'a str>,
    cycles: Option<u64>,
    is_final: bool,
}

#[derive(Serialize)]
struct Budget<'a> {
    function: Option<String>,
    #[serde(flatten)]
    place: Place<'a>,
    allowed_cycles: u64,
    is_exact: bool,
    worst_case_cycles: Option<u64>,
}

#[derive(Serialize)]
struct Loop<'a> {
    function: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    ended_by: &'static str,
}

#[derive(Serialize)]
struct Label<'a> {
    name: String,
    kind: &'static str,
    function: &'a str,
    file: &'a str,
    line: u32,
    cycles: u32,
    least_cycles: u32,
}

pub fn costs_json(analysis: &Analysis, sources: &SourceMap, evidence: Evidence) -> String {
    let build = analysis.build;
    let linked = &build.back.linked;
    let all_off = stretches(analysis).into_iter().filter(|(key, ..)| key.handler.is_none());
    let longest_off = all_off.map(|(.., time)| time).fold(Time::ZERO, Time::join);
    let schedule = analysis.schedule();
    let has_waits = schedule.tasks.iter().any(|task| task.time.wait.is_some());
    let file = CostFile {
        version: VERSION,
        evidence,
        target: &build.target.name,
        cycle_microseconds: build.target.microseconds(1),
        exact: build.variations().is_empty(),
        variations: build.variations(),
        halt: linked.image.halt,
        code_bytes: linked.image.size(),
        iram_bytes: super::summary::internal_bytes(build),
        xram_bytes: linked.layout.ram.external_bytes(),
        linear_memory_bytes: build.linear_memory.map(|memory| memory.bytes),
        stack_bytes: linked.stack.bound(),
        software_stack_bytes: analysis.software_stack_bytes(),
        best_case_cycles: analysis.time_of_main().and_then(Time::least),
        worst_case_cycles: analysis.worst_case(),
        interrupts_off_cycles: longest_off.worst().ok(),
        interrupt_load: schedule.load().filter(|_| !has_waits).map(f64::abs),
        functions: functions(analysis, sources, true),
        static_functions: functions(analysis, sources, false),
        handlers: schedule.tasks.iter().map(|task| handler(analysis, task, sources)).collect(),
        stretches: all_stretches(analysis, sources),
        budgets: budgets(analysis, sources),
        loops: loops(analysis, sources),
        labels: labels(build, sources),
    };
    serde_json::to_string_pretty(&file).expect("every key is a string") + "\n"
}

fn place(span: Span, sources: &SourceMap) -> Place<'_> {
    let file = sources.file(span.file);
    Place { file: file.name(), line: file.line_of(span.start) }
}

fn functions<'a>(
    analysis: &Analysis<'a>,
    sources: &'a SourceMap,
    are_external: bool,
) -> Vec<Function<'a>> {
    let Build { source, back, stated, .. } = analysis.build;
    let original = |id: FuncId| source.functions[id].copy_of.unwrap_or(id);
    let mut frames: SecondaryMap<FuncId, u16> = SecondaryMap::new();
    for (id, &bytes) in back.linked.layout.source.frame_sizes.iter() {
        frames[original(id)] = frames[original(id)].max(bytes);
    }
    let mut sizes: SecondaryMap<FuncId, u32> = SecondaryMap::new();
    for placed in &back.linked.image.instructions {
        let bytes = back.linked.image.decode(placed.address).map_or(0, |(_, form)| form.bytes);
        sizes[original(back.linked.origins[placed.origin as usize].function)] += u32::from(bytes);
    }
    let mut described = Vec::new();
    for timing in analysis.timings() {
        let function = &source.functions[timing.function];
        if function.external_linkage != are_external
            || (!are_external && stated.is_in_library(function.span))
        {
            continue;
        }
        let time = timing.time.unwrap_or(Time::ZERO);
        let interrupted = analysis.with_interrupts(&timing).unwrap_or(Ok(Time::ZERO));
        let assumed = time.around.map(|_| analysis.assumed(&timing.copies)).unwrap_or_default();
        described.push(Function {
            name: &function.name,
            place: place(function.span, sources),
            best_case_cycles: time.least(),
            worst_case_cycles: time.worst().ok(),
            cycles_around_waits: time.around.ok(),
            waits: analysis
                .waits(&timing.copies, time)
                .into_iter()
                .map(|it| place(it, sources))
                .collect(),
            cycles_with_interrupts: interrupted.ok().and_then(|time| time.worst().ok()),
            formula: analysis.formula_text(&timing),
            assumes: assumed.into_iter().map(|it| analysis.assumed_text(it, sources)).collect(),
            frame_bytes: frames[timing.function].into(),
            code_bytes: sizes[timing.function],
        });
    }
    described
}

fn handler<'a>(analysis: &Analysis<'a>, task: &Task, sources: &SourceMap) -> Handler<'a> {
    let response = analysis.schedule().response(task).ok();
    let assumed = response.iter().flat_map(|_| analysis.assumed_for(task));
    Handler {
        name: &analysis.build.source.functions[task.function].name,
        levels: task.levels.as_ref().map(|levels| [*levels.start(), *levels.end()]),
        period_cycles: task.period.map(|(cycles, _)| cycles),
        deadline_cycles: task.deadline,
        load: task.load().filter(|_| task.time.wait.is_none()),
        latency_cycles: response
            .as_ref()
            .filter(|it| it.wait_before.is_none())
            .map(|it| it.latency),
        response_cycles: response.as_ref().filter(|it| it.wait.is_none()).map(|it| it.cycles),
        assumes: assumed.map(|it| analysis.assumed_text(it, sources)).collect(),
    }
}

fn all_stretches<'a>(analysis: &Analysis<'a>, sources: &'a SourceMap) -> Vec<Stretch<'a>> {
    let described = stretches(analysis).into_iter().map(|(key, start, time)| Stretch {
        place: place(start, sources),
        handler: key.handler.map(|id| &*analysis.build.source.functions[id].name),
        cycles: time.worst().ok(),
        is_final: key.ending == Ending::Never,
    });
    described.collect()
}

fn budgets<'a>(analysis: &Analysis, sources: &'a SourceMap) -> Vec<Budget<'a>> {
    let described = analysis.budgeted().into_iter().map(|it| Budget {
        function: it.name,
        place: place(it.span, sources),
        allowed_cycles: it.allowed,
        is_exact: it.is_exact,
        worst_case_cycles: it.time.worst().ok(),
    });
    described.collect()
}

fn loops<'a>(analysis: &Analysis<'a>, sources: &'a SourceMap) -> Vec<Loop<'a>> {
    let (build, bounds) = (analysis.build, analysis.bounds());
    let own = bounds.loops.iter().filter(|(span, _)| !build.stated.is_in_library(**span));
    let described = own.map(|(&span, found)| Loop {
        function: &build.source.functions[found.function].name,
        place: place(span, sources),
        ended_by: match found.verdict {
            Verdict::Counted => "count",
            Verdict::Object => "object",
            Verdict::Stated => "fact",
            Verdict::Wait => "wait",
            Verdict::Endless => "nothing",
            // Its function's inputs have been tried one by one.
            Verdict::Unknown
                if bounds.functions[found.function].is_some_and(|it| it.around.is_ok()) =>
            {
                "count"
            }
            Verdict::Unknown => "unknown",
        },
    });
    described.collect()
}

fn labels<'a>(build: &'a Build, sources: &'a SourceMap) -> Vec<Label<'a>> {
    let described = build.source.labels.iter().map(|(id, label)| {
        let file = sources.file(label.span.file);
        Label {
            name: id.to_string(),
            kind: kind_name(label.kind),
            function: &build.source.functions[label.function].name,
            file: file.name(),
            line: file.line_of(label.span.start),
            cycles: build.cycles[id],
            least_cycles: build.least_cycles[id],
        }
    });
    described.collect()
}

pub(super) fn kind_name(kind: LabelKind) -> &'static str {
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
