//! `lockstep sim`

mod compare;
mod module;

use std::io::{self, BufWriter, StdoutLock, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::Args;
use lockstep::Error;
use lockstep::cc::Target;
use lockstep::sim::{DEFAULT_MAX_CYCLES, Host, Image, Input, PinScript, Registers, Simulator};

use crate::console::{Console, Failed};
use crate::input::StandardInput;
use crate::program::{frequency, number};
use crate::recording::Recording;

#[derive(Args)]
#[command(after_help = "Example:\n  lockstep sim firmware.hex --pins button.pins --vcd ports.vcd")]
pub struct Arguments {
    /// The image, in Intel HEX; or a .wasm or .wat module to build first, with any C and assembly files
    #[arg(required = true, value_name = "IMAGE.hex")]
    inputs: Vec<PathBuf>,
    /// A name from `lockstep targets`, or a target file
    #[arg(long, value_name = "NAME|FILE.toml", default_value = "8052")]
    target: PathBuf,
    /// The oscillator's frequency, such as 24MHz, which gives the waveform real time
    #[arg(long, value_name = "HZ", value_parser = frequency)]
    clock: Option<u64>,
    /// End here, and not at the first jump to itself that no interrupt can leave
    #[arg(long, value_name = "ADDRESS", value_parser = full_address)]
    halt: Option<(u8, u16)>,
    /// Stop a run that has not halted after this many cycles
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_CYCLES, value_parser = number)]
    max_cycles: u64,
    /// Print the cycles, the registers and the output as JSON
    #[arg(long)]
    json: bool,
    /// Print each instruction and interrupt, in place of the output
    #[arg(long, conflicts_with = "json")]
    trace: bool,
    /// Drive the pins from this file, with lines such as `100 P3.2=0`
    #[arg(long, value_name = "FILE")]
    pins: Option<PathBuf>,
    /// Write the levels of the pins here, for GTKWave
    #[arg(long, value_name = "OUT.vcd")]
    vcd: Option<PathBuf>,
    /// Give input to a program that does not set the serial port up, as the default `getchar`
    #[arg(long)]
    instant_input: bool,
    /// The register that selects a bank of code, in an image past 64 KiB [default: the target's, or 0xb1]
    #[arg(long, value_name = "ADDRESS", value_parser = selector)]
    bank_register: Option<u8>,
    /// Where the banks start [default: their lowest address, rounded down to 4 KiB]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    bank_window: Option<u16>,
    /// The register that gives `MOVX @Ri` its page [default: the target's]
    #[arg(long, value_name = "ADDRESS", value_parser = selector)]
    page_register: Option<u8>,
    #[command(flatten)]
    comparison: compare::Arguments,
    #[command(flatten)]
    module: module::Arguments,
}

fn address(text: &str) -> Result<u16, String> {
    u16::try_from(number(text)?).map_err(|_| "the highest address is 0xffff".to_owned())
}

/// A bank, and an address in it.
fn full_address(text: &str) -> Result<(u8, u16), String> {
    let address = number(text)?;
    let bank = u8::try_from(address >> 16).map_err(|_| "the last bank ends at 0xffffff")?;
    Ok((bank, address as u16))
}

/// A register that selects a bank or a page.
fn selector(text: &str) -> Result<u8, String> {
    match u8::try_from(number(text)?) {
        Ok(0x81..=0x83 | 0xd0 | 0xe0 | 0xf0) => Err("that is a register of the core".to_owned()),
        Ok(address @ 0x80..) => Ok(address),
        _ => Err("special function registers lie from 0x80 to 0xff".to_owned()),
    }
}

pub fn execute(arguments: &Arguments, console: &Console) -> Result<(), Failed> {
    let target = console.accept(Target::find(&arguments.target))?;
    let target = arguments.clock.into_iter().fold(target, Target::clock);
    let target = arguments.module.xram_size.into_iter().fold(target, Target::external_ram);
    let simulator = console.accept(simulator(arguments, &target))?;
    let (build, image) = match (
        module::find(&arguments.inputs),
        &arguments.inputs[..],
        &arguments.comparison.compare,
    ) {
        (None, [image], Some(other)) => {
            return compare::execute(
                [image, other],
                &simulator,
                &arguments.comparison,
                arguments.json,
                console,
            );
        }
        (None, [image], None) => (None, console.accept(Image::read(image))?),
        (Some(module), _, None) => {
            module::build(arguments, module, &target, console).map(|it| (Some(it.0), it.1))?
        }
        _ => {
            let message = "`sim` takes one image, or without `--compare` a module and the files to link it with";
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{message}\n"))
                .exit()
        }
    };
    let others =
        [arguments.pins.as_deref(), target.file()].into_iter().flatten().map(Path::to_owned);
    let inputs = Vec::from_iter(others.chain(arguments.inputs.iter().cloned()));
    let vcd =
        arguments.vcd.as_deref().map(|path| Recording::start(path, &inputs, target.cycle_time()));
    let recording = vcd.transpose().map_err(|error| console.fail(error))?;

    let mut desk = Desk {
        out: BufWriter::new(io::stdout().lock()),
        printed: Ok(()),
        kept: arguments.json.then(Vec::new),
        is_mid_line: false,
        is_traced: arguments.trace,
        input: StandardInput::default(),
        received: Vec::new(),
        recording,
    };
    let outcome = simulator.run(&image, &mut desk);
    let Desk { mut out, printed, kept, is_mid_line, input, received, recording, .. } = desk;
    let printed = printed.and_then(|()| out.flush());

    if let Some(recording) = recording {
        recording.finish(outcome.cycles()).map_err(|error| console.fail(error))?;
    }
    match printed {
        Err(error) if outcome.is_stopped_by_host() => return Err(console.cut_short(&error)),
        printed => console.flushed(printed)?,
    }
    input.check().map_err(|error| console.fail(error))?;
    if is_mid_line {
        console.remark("");
    }
    console.accept(outcome.result())?;
    let trapped = build.filter(|_| outcome.registers().dptr == module::TRAP);
    let status = trapped.map_or(Ok(()), |build| {
        module::report_trap(&build, received, console);
        Err(Failed)
    });
    if let Some(output) = kept {
        return console.print(outcome.to_json(&output)).and(status);
    }
    let cycles = outcome.cycles();
    let Registers { pc, dptr, .. } = outcome.registers();
    let pc = u32::from(outcome.bank()) << 16 | u32::from(pc);
    console.remark(&format!("halted at {pc:#06x} after {cycles} cycles, with DPTR {dptr:#06x}"));
    status
}

fn simulator(arguments: &Arguments, target: &Target) -> Result<Simulator, Error> {
    let mut simulator = Simulator::new()
        .target(target)
        .max_cycles(arguments.max_cycles)
        .trace(arguments.trace)
        .watch_pins(arguments.vcd.is_some())
        .instant_input(arguments.instant_input);
    if let Some((bank, address)) = arguments.halt {
        simulator = simulator.halt_in_bank(bank, address);
    }
    if let Some(address) = arguments.bank_register {
        simulator = simulator.bank_register(address);
    }
    if let Some(address) = arguments.bank_window {
        simulator = simulator.bank_window(address);
    }
    if let Some(address) = arguments.page_register {
        simulator = simulator.page_register(address);
    }
    if let Some(path) = &arguments.pins {
        simulator = simulator.pins(PinScript::read(path)?);
    }
    Ok(simulator)
}

/// The user's end of the wires. Each stream keeps its first error.
struct Desk {
    out: BufWriter<StdoutLock<'static>>,
    printed: io::Result<()>,
    /// The output, if it is not printed as it comes.
    kept: Option<Vec<u8>>,
    is_mid_line: bool,
    /// A trace takes the place of the output.
    is_traced: bool,
    input: StandardInput,
    received: Vec<u8>,
    recording: Option<Recording>,
}

impl Desk {
    fn print(&mut self, bytes: &[u8]) -> ControlFlow<()> {
        if self.printed.is_ok() {
            self.printed = self.out.write_all(bytes);
        }
        flow(self.printed.is_ok())
    }

    fn flush(&mut self) -> ControlFlow<()> {
        if self.printed.is_ok() {
            self.printed = self.out.flush();
        }
        flow(self.printed.is_ok())
    }
}

impl Host for Desk {
    fn send(&mut self, byte: u8) -> ControlFlow<()> {
        if let Some(kept) = &mut self.kept {
            kept.push(byte);
        } else if !self.is_traced {
            self.print(&[byte])?;
            self.is_mid_line = byte != b'\n';
            if !self.is_mid_line {
                self.flush()?;
            }
        }
        ControlFlow::Continue(())
    }

    fn receive(&mut self, is_waiting: bool) -> Input {
        // A prompt must show before the program waits for its answer.
        _ = self.flush();
        let input = self.input.receive(is_waiting);
        if let Input::Byte(byte) = input {
            self.received.push(byte);
        }
        input
    }

    fn trace(&mut self, line: &str) -> ControlFlow<()> {
        self.print(line.as_bytes())
    }

    fn pins_changed(&mut self, cycles: u64, levels: u32) -> ControlFlow<()> {
        flow(self.recording.as_ref().is_none_or(|recording| recording.change(cycles, levels)))
    }
}

fn flow(goes_on: bool) -> ControlFlow<()> {
    if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}
