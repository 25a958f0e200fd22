//! `lockstep cc`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use lockstep::cc::{self, Artifacts, Build, Compiler, Detail};
use lockstep::{Diagnostic, Error};

use crate::console::{Console, Failed};
use crate::dependencies::Dependencies;
use crate::evidence::Evidence;
use crate::files::write_all;
use crate::program::{Program, number};
use crate::tools::side_files;

/// The options that need the whole program.
const OF_A_LINK: [&str; 12] = [
    "bin", "map", "costs", "annotate", "check", "lines", "emit", "bounds", "report", "periods",
    "facts", "prove",
];

const STAGE_EXTENSIONS: [&str; 5] = ["mid", "rtl", "ertl", "ltl", "lin"];

const PASS_LIST: &str = "passes";

#[derive(Args)]
#[command(after_help = "Example:\n  lockstep cc main.c uart.c -o firmware.hex --check --lines")]
#[command(mut_arg("inputs", |inputs| inputs.required(false).required_unless_present("emit")))]
pub struct Arguments {
    /// Write the image here, in Intel HEX; with no other output, the default is INPUT.ihx
    #[arg(short, value_name = "OUT.hex")]
    output: Option<PathBuf>,
    /// Only check each input, and write an object for a later link
    #[arg(short, long, conflicts_with_all = OF_A_LINK)]
    compile_only: bool,
    /// As -c, but write each object as a file of assembly
    #[arg(short = 'S', conflicts_with_all = OF_A_LINK)]
    writes_assembly: bool,
    /// Behave as the `sdcc` of `lockstep sdcc-tools`: print nothing, and write SDCC's other files too
    #[arg(long, hide = true)]
    as_sdcc: bool,
    /// Only preprocess
    #[arg(short = 'E', long = "preprocessonly", conflicts_with_all = OF_A_LINK)]
    preprocess: bool,
    /// Write the image here, as raw bytes
    #[arg(long, value_name = "OUT.bin")]
    bin: Option<PathBuf>,
    /// Write the address of every function and object here
    #[arg(long, value_name = "OUT.map")]
    map: Option<PathBuf>,
    /// Write the costs here, in JSON
    #[arg(long, value_name = "OUT.json")]
    costs: Option<PathBuf>,
    /// Write the program here, as C that counts its own cycles
    #[arg(long, value_name = "OUT.c")]
    annotate: Option<PathBuf>,
    /// Write a page with the bounds, the assembly, the calls and the memories here
    #[arg(long, value_name = "OUT.html")]
    report: Option<PathBuf>,
    /// Fail unless every call of the function is known to end within these cycles, or a time such as `50us`
    #[arg(long = "budget", value_name = "FUNCTION=TIME", value_parser = named_time)]
    budgets: Vec<(String, Time)>,
    /// The least time between two requests of the handler; fail if it may not end before the next
    #[arg(long = "period", value_name = "HANDLER=TIME", value_parser = named_time)]
    periods: Vec<(String, Time)>,
    /// Take bounds of loops, times of waits, periods, deadlines and budgets from this file
    #[arg(long, value_name = "FILE.toml")]
    facts: Vec<PathBuf>,
    /// Print the best and worst case of each function, the response of each handler, and the deepest calls
    #[arg(long)]
    bounds: bool,
    #[command(flatten)]
    evidence: Evidence,
    /// Print the source with cycles in the margin
    #[arg(long)]
    lines: bool,
    /// Print the program at this stage or after this pass, in place of the use of memory
    #[arg(long, value_name = "STAGE|PASS", value_parser = stages(), conflicts_with_all = ["lines", "bounds"])]
    emit: Option<String>,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    dependencies: Dependencies,
}

/// A file to write, and its contents.
pub type Output = (PathBuf, Vec<u8>);

fn stages() -> PossibleValuesParser {
    let stages = ["source"].into_iter().chain(STAGE_EXTENSIONS).chain(["asm"]);
    let wat = PossibleValue::new("wat")
        .help("A module, folded, with the cost of each label in a comment");
    let list = PossibleValue::new(PASS_LIST).help("The names of the passes; it needs no input");
    let passes = cc::pass_names().map(|name| PossibleValue::new(name).hide(true));
    PossibleValuesParser::new(stages.map(PossibleValue::new).chain([wat, list]).chain(passes))
}

#[derive(Clone, Copy)]
enum Time {
    Cycles(u64),
    Real(Duration),
}

fn named_time(text: &str) -> Result<(String, Time), String> {
    let (function, time) = text
        .rsplit_once('=')
        .filter(|(function, _)| !function.is_empty())
        .ok_or("write it as FUNCTION=CYCLES, or with a unit, as in `tick=50us`")?;
    let time = match cc::parse_time(time) {
        Some(time) => Time::Real(time),
        None => Time::Cycles(number(time.trim())?),
    };
    Ok((function.trim().to_owned(), time))
}

pub fn execute(arguments: &Arguments, console: &Console) -> Result<(), Failed> {
    if arguments.emit.as_deref() == Some(PASS_LIST) {
        return console.print(cc::describe_passes());
    }
    if arguments.program.inputs.is_empty() {
        return Err(console.fail(Diagnostic::error("inputs", "there is no input to compile")));
    }
    let compiler = arguments.compiler(console)?;
    if arguments.dependencies.is_only_output {
        list_headers(&compiler, arguments, console)
    } else if arguments.preprocess {
        preprocess(&compiler, arguments, console)
    } else if arguments.compile_only || arguments.writes_assembly {
        compile_each(&compiler, arguments, console)
    } else {
        link(&compiler, arguments, console)
    }
}

fn link(compiler: &Compiler, arguments: &Arguments, console: &Console) -> Result<(), Failed> {
    let extension = arguments.output.as_deref().and_then(Path::extension).unwrap_or_default();
    if STAGE_EXTENSIONS.iter().any(|stage| extension.eq_ignore_ascii_case(stage)) {
        let message = "`-o` names the image; `--emit STAGE > FILE` saves the text of a stage";
        return Err(console.fail(Diagnostic::error("inputs", message)));
    }
    let attempt = compiler.build();
    let emitted = console.accept(attempt.emitted.transpose())?;
    let finished = finish(compiler, attempt.result, arguments, console);
    // The text is most wanted when something is wrong.
    emitted.map_or(Ok(()), |text| console.print(text)).and(finished)
}

/// Analyses and checks a build, writes its files and prints its reports.
fn finish(
    compiler: &Compiler,
    build: Result<Build, Error>,
    arguments: &Arguments,
    console: &Console,
) -> Result<(), Failed> {
    let build = console.accept(build)?;
    console.report_all(build.warnings());
    let mut artifacts = console.accept(build.artifacts(arguments.detail()))?;
    console.report_all(artifacts.warnings());
    if arguments.bounds || arguments.report.is_some() {
        console.report_all(&artifacts.missing_bounds());
    }
    let evidence = &arguments.evidence;
    let read =
        [build.files_read(), arguments.program.pins.as_slice(), &evidence.files_read()].concat();
    let check = evidence.check(&mut artifacts, &arguments.main_output(), &read, console)?;
    let proof =
        evidence.prove(&build, arguments.output.is_some() || arguments.bin.is_some(), console)?;
    if let Some(proof) = &proof {
        artifacts.add_proof(proof);
        // The cost file tells how far the proof has got, but no image is written.
        if !proof.errors.is_empty() {
            console.report_all(&proof.errors);
            let costs = arguments.costs.clone().map(|path| (path, artifacts.costs().into()));
            write(costs.as_slice(), &read, console)?;
            return console.print(&proof.summary).and(Err(Failed));
        }
    }

    let mut outputs = image_files(arguments, &build, &artifacts);
    outputs.extend(other_files(arguments, &artifacts, console)?);
    outputs.extend(evidence.lcov.clone().zip(check.as_ref().map(|it| it.lcov.clone().into())));
    if arguments.as_sdcc {
        let image = arguments.output_for(&arguments.program.inputs[0], "ihx");
        let beside = side_files::of_link(&image, &arguments.program.inputs, compiler, &artifacts);
        side_files::add(&image, beside, build.files_read(), &mut outputs);
    }
    write(&outputs, &read, console)?;
    if arguments.emit.is_some() {
        return Ok(());
    }
    if arguments.lines {
        console.print(artifacts.lines() + "\n")?;
    }
    if arguments.bounds {
        console.print(artifacts.bounds() + "\n")?;
        check.iter().try_for_each(|check| console.print(&check.dearest_calls))?;
    }
    if !arguments.as_sdcc {
        console.print(artifacts.summary())?;
    }
    check.iter().try_for_each(|check| console.print(&check.summary))?;
    proof.map_or(Ok(()), |proof| console.print(proof.summary))
}

/// The HEX file and its rule for `make`, if they are wanted.
fn image_files(arguments: &Arguments, build: &Build, artifacts: &Artifacts) -> Vec<Output> {
    let mut outputs = Vec::new();
    if arguments.output.is_none() && arguments.asks_for_another_output() {
        return outputs;
    }
    let inputs = &arguments.program.inputs;
    let image = arguments.output_for(&inputs[0], "ihx");
    if let Some(path) = arguments.dependencies.path(&image) {
        let mut read = build.files_read().to_vec();
        read.retain(|path| path.is_file() && !inputs.contains(path));
        outputs.push((path, arguments.dependencies.rule(&image, inputs, &read)));
    }
    outputs.push((image, artifacts.hex().into()));
    outputs
}

fn other_files(
    arguments: &Arguments,
    artifacts: &Artifacts,
    console: &Console,
) -> Result<Vec<Output>, Failed> {
    let mut outputs = Vec::new();
    outputs.extend(arguments.bin.clone().map(|path| (path, artifacts.binary())));
    outputs.extend(arguments.map.clone().map(|path| (path, artifacts.map().into())));
    outputs.extend(arguments.costs.clone().map(|path| (path, artifacts.costs().into())));
    outputs.extend(arguments.report.clone().map(|path| (path, artifacts.html().into())));
    if let Some(path) = arguments.annotate.clone() {
        outputs.push((path, console.accept(artifacts.annotated())?.into()));
    }
    Ok(outputs)
}

fn compile_each(
    compiler: &Compiler,
    arguments: &Arguments,
    console: &Console,
) -> Result<(), Failed> {
    let Arguments { program, dependencies, .. } = arguments;
    let mut outputs = Vec::new();
    let mut files_read = Vec::new();
    for (input, object) in program.inputs.iter().zip(console.accept(compiler.objects())?) {
        let object = console.accept(object)?;
        console.report_all(&object.warnings);
        files_read.extend_from_slice(&object.files_read);
        let output =
            arguments.output_for(input, if arguments.writes_assembly { "asm" } else { "rel" });
        let rule = dependencies.rule(&output, std::slice::from_ref(input), &object.headers);
        outputs.extend(dependencies.path(&output).map(|path| (path, rule)));
        if arguments.writes_assembly {
            outputs.push((output, object.to_assembly()));
            continue;
        }
        let beside = arguments.as_sdcc.then(|| side_files::of_object(&output, &object));
        outputs.push((output.clone(), object.contents));
        side_files::add(&output, beside.unwrap_or_default(), &files_read, &mut outputs);
    }
    write(&outputs, &files_read, console)
}

fn list_headers(
    compiler: &Compiler,
    arguments: &Arguments,
    console: &Console,
) -> Result<(), Failed> {
    let Arguments { program, dependencies, .. } = arguments;
    let mut outputs = Vec::new();
    let mut files_read = Vec::new();
    for (input, headers) in program.inputs.iter().zip(console.accept(compiler.headers())?) {
        console.report_all(&headers.warnings);
        files_read.extend(headers.files_read);
        let object = beside(Path::new(""), input, "rel");
        let rule = dependencies.rule(&object, std::slice::from_ref(input), &headers.paths);
        match dependencies.path(&object).or(arguments.output.clone()) {
            Some(path) => outputs.push((path, rule)),
            None => console.print(rule)?,
        }
    }
    write(&outputs, &files_read, console)
}

fn preprocess(compiler: &Compiler, arguments: &Arguments, console: &Console) -> Result<(), Failed> {
    let expanded = console.accept(compiler.preprocess())?;
    console.report_all(&expanded.warnings);
    let Arguments { program, dependencies, .. } = arguments;
    let path = arguments.output_for(&program.inputs[0], "i");
    let headers = Vec::from_iter(
        expanded.files_read.iter().filter(|it| !program.inputs.contains(it)).cloned(),
    );
    let rule = dependencies.rule(
        &beside(Path::new(""), &program.inputs[0], "rel"),
        &program.inputs,
        &headers,
    );
    let mut outputs = Vec::from_iter(dependencies.path(&path).map(|path| (path, rule)));
    match arguments.output {
        Some(_) => outputs.push((path, expanded.text)),
        None => console.print(expanded.text)?,
    }
    write(&outputs, &expanded.files_read, console)
}

impl Arguments {
    fn compiler(&self, console: &Console) -> Result<Compiler, Failed> {
        let mut compiler = self.program.compiler(console)?.check(self.evidence.check);
        for (function, time) in &self.budgets {
            compiler = match *time {
                Time::Cycles(cycles) => compiler.budget(function, cycles),
                Time::Real(time) => compiler.time_budget(function, time),
            };
        }
        for (handler, time) in &self.periods {
            compiler = match *time {
                Time::Cycles(cycles) => compiler.period(handler, cycles),
                Time::Real(time) => compiler.time_period(handler, time),
            };
        }
        compiler = self.facts.iter().fold(compiler, Compiler::facts);
        if let Some(name) = &self.emit {
            compiler = compiler.emit(name);
        }
        Ok(compiler)
    }

    fn detail(&self) -> Detail {
        if self.report.is_some() {
            Detail::WorstPaths
        } else if self.bounds || self.costs.is_some() {
            Detail::Bounds
        } else {
            Detail::Image
        }
    }

    fn asks_for_another_output(&self) -> bool {
        let files = [&self.bin, &self.map, &self.costs, &self.annotate, &self.report];
        files.iter().any(|file| file.is_some())
            || self.evidence.against.is_some()
            || self.bounds
            || self.lines
            || self.emit.is_some()
    }

    /// The file beside which others are written.
    fn main_output(&self) -> PathBuf {
        let other = [&self.bin, &self.costs, &self.report].into_iter().flatten().next();
        let other = other.filter(|_| self.output.is_none()).cloned();
        let path = other.unwrap_or_else(|| self.output_for(&self.program.inputs[0], "ihx"));
        // A device such as `/dev/null` has no folder of the user's.
        let is_device = path.metadata().is_ok_and(|it| !it.is_file());
        if is_device { beside(Path::new(""), &self.program.inputs[0], "ihx") } else { path }
    }

    /// As in SDCC, `-o` may name a folder, and the output is then named after the input.
    fn output_for(&self, input: &Path, extension: &str) -> PathBuf {
        match &self.output {
            Some(path) if !path.to_string_lossy().ends_with(std::path::is_separator) => {
                path.clone()
            }
            folder => beside(folder.as_deref().unwrap_or(Path::new("")), input, extension),
        }
    }
}

fn beside(folder: &Path, input: &Path, extension: &str) -> PathBuf {
    folder.join(input.file_name().unwrap_or_default()).with_extension(extension)
}

pub fn write(outputs: &[Output], files_read: &[PathBuf], console: &Console) -> Result<(), Failed> {
    let outputs: Vec<_> = outputs.iter().map(|(path, bytes)| (path.as_path(), bytes)).collect();
    write_all(&outputs, files_read).map_err(|error| console.fail(error))
}
