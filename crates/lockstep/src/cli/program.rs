//! The arguments that `cc` and `run` share, and the compiler that they ask for.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use lockstep::cc::{self, Compiler, Optimise, SdccOption, Target};
use lockstep::sim::{DEFAULT_MAX_CYCLES, PinScript};

use crate::console::{Console, Failed};
use crate::sdcc;

#[derive(Args)]
#[command(args_override_self = true)]
pub struct Program {
    /// The program's C files, assembly files, objects and libraries, with at most one
    /// .wasm or .wat module, or the text of a stage
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Look for included files here
    #[arg(short = 'I', value_name = "DIR", value_parser = OsStringValueParser::new().map(PathBuf::from))]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME")]
    undefines: Vec<String>,
    /// Optimise for nothing (0), speed (2, the default) or size (s)
    #[arg(short = 'O', value_name = "0|2|s", value_parser = level)]
    level: Option<Optimise>,
    /// Treat those warnings as errors that SDCC has too
    #[arg(long = "Werror")]
    fails_as_sdcc: bool,
    /// Treat every warning as an error
    #[arg(long = "Werror-all")]
    fails_on_warnings: bool,
    /// Stop a run that has not ended after this many cycles
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_CYCLES, value_parser = number)]
    max_cycles: u64,
    /// In a run, drive pins and raise interrupts from this file, with lines such as `100 P3.2=0`
    #[arg(long, value_name = "FILE")]
    pub pins: Option<PathBuf>,
    /// In a run, take volatile reads and interrupts from this file, which `--check` has written
    #[arg(long, value_name = "FILE.json")]
    replay: Option<PathBuf>,
    #[arg(long, hide = true, value_parser = sdcc::flag)]
    sdcc: Vec<SdccOption>,
    #[command(flatten)]
    chip: Chip,
}

#[derive(Args)]
#[command(next_help_heading = "The chip")]
struct Chip {
    /// A name from `lockstep targets`, or a target file; the options below override it
    #[arg(long, value_name = "NAME|FILE.toml", default_value = "8052")]
    target: PathBuf,
    /// The oscillator's frequency, such as 11.0592MHz, for delays and to show microseconds too
    #[arg(long, value_name = "HZ", value_parser = frequency)]
    clock: Option<u64>,
    /// Bytes of internal RAM
    #[arg(long, value_name = "N", value_parser = at_most::<0x100>)]
    iram_size: Option<u32>,
    /// Bytes of external RAM; without this, it holds only what the program declares there
    #[arg(long, value_name = "N", value_parser = at_most::<0x10000>)]
    xram_size: Option<u32>,
    /// Bytes of code memory, with its banks
    #[arg(long, value_name = "N", value_parser = at_most::<0x100_0000>)]
    code_size: Option<u32>,
    /// Where external RAM starts
    #[arg(long, value_name = "ADDRESS", value_parser = at_most::<0xffff>)]
    xram_loc: Option<u32>,
    /// Where the code and its vectors start
    #[arg(long, value_name = "ADDRESS", value_parser = at_most::<0xffff>)]
    code_loc: Option<u32>,
    /// Keep variables and the stack out of internal RAM below this address
    #[arg(long, value_name = "ADDRESS", value_parser = at_most::<0x7f>)]
    data_loc: Option<u32>,
}

/// Decimal, or hexadecimal with `0x`.
pub fn number(text: &str) -> Result<u64, String> {
    let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let parsed = hexadecimal.map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.map_err(|error| error.to_string())
}

/// The other levels of GCC are taken as the nearest.
pub fn level(text: &str) -> Result<Optimise, String> {
    match text {
        "0" => Ok(Optimise::Nothing),
        "1" | "2" | "3" => Ok(Optimise::Speed),
        "s" | "z" => Ok(Optimise::Size),
        _ => Err("the levels are -O0, -O2 and -Os".to_owned()),
    }
}

pub fn at_most<const MOST: u32>(text: &str) -> Result<u32, String> {
    let size = u32::try_from(number(text)?).ok().filter(|&size| size <= MOST);
    size.ok_or_else(|| format!("an 8051 can address at most {MOST}"))
}

pub fn frequency(text: &str) -> Result<u64, String> {
    let text = text.to_ascii_lowercase();
    let text = text.trim_end_matches("hz");
    let scaled = |suffix, scale| Some((text.strip_suffix(suffix)?, scale));
    let (digits, scale) = scaled('m', 1e6).or(scaled('k', 1e3)).unwrap_or((text, 1.0));
    let hertz = digits.trim().parse::<f64>().map_err(|error| error.to_string())? * scale;
    let is_plausible = (1000.0..1e10).contains(&hertz);
    is_plausible
        .then_some(hertz.round() as u64)
        .ok_or("give 1kHz to 10000MHz, with its unit".into())
}

impl Program {
    pub fn compiler(&self, console: &Console) -> Result<Compiler, Failed> {
        let mut compiler = Compiler::new()
            .target(self.chip.target(console)?)
            .sdcc_warnings_as_errors(self.fails_as_sdcc)
            .warnings_as_errors(self.fails_on_warnings)
            .max_cycles(self.max_cycles);
        compiler = self.level.into_iter().fold(compiler, Compiler::optimise);
        if let Some(path) = &self.pins {
            compiler = compiler.pins(console.accept(PinScript::read(path))?);
        }
        compiler = self.replay.iter().fold(compiler, Compiler::replay);
        for input in &self.inputs {
            compiler = match input.to_str() {
                Some("-") => compiler.source_bytes("<stdin>", console.accept(cc::read(input))?),
                _ => compiler.file(input),
            };
        }
        compiler = self.include_dirs.iter().fold(compiler, Compiler::include_dir);
        compiler = self.defines.iter().fold(compiler, Compiler::define);
        compiler = self.undefines.iter().fold(compiler, Compiler::undefine);
        Ok(self.sdcc.iter().cloned().fold(compiler, Compiler::sdcc_option))
    }
}

impl Chip {
    fn target(&self, console: &Console) -> Result<Target, Failed> {
        let mut target = console.accept(Target::find(&self.target))?;
        if let Some(hertz) = self.clock {
            target = target.clock(hertz);
        }
        if let Some(bytes) = self.iram_size {
            target = target.internal_ram(bytes);
        }
        if let Some(bytes) = self.xram_size {
            target = target.external_ram(bytes);
        }
        if let Some(bytes) = self.code_size {
            target = target.code_memory(bytes);
        }
        if let Some(address) = self.xram_loc {
            target = target.external_ram_start(address as u16);
        }
        if let Some(address) = self.code_loc {
            target = target.code_start(address as u16);
        }
        if let Some(address) = self.data_loc {
            target = target.data_start(address as u8);
        }
        Ok(target)
    }
}
