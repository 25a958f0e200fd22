//! `lockstep sim MODULE.wasm`, which builds the image first. That lets it be cargo's runner.

use std::path::{Path, PathBuf};

use clap::Args;
use lockstep::cc::{Build, Compiler, Detail, Optimise, Runner, Stage, Target};
use lockstep::sim::{Host, Image, Input, PinScript};

use crate::console::{Console, Failed};
use crate::files::write_all;
use crate::program::{at_most, level};

/// The result of a program that traps.
pub const TRAP: u16 = 134;

#[derive(Args)]
#[command(next_help_heading = "For a module, as in `cc`")]
#[group(id = "module")]
pub struct Arguments {
    /// Write the image here [default: beside the module, with .hex]
    #[arg(short, value_name = "OUT.hex")]
    output: Option<PathBuf>,
    /// Look for included files here
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Optimise for nothing (0), speed (2, the default) or size (s)
    #[arg(short = 'O', value_name = "0|2|s", value_parser = level)]
    level: Option<Optimise>,
    /// Bytes of external RAM
    #[arg(long, value_name = "N", value_parser = at_most::<0x10000>)]
    pub xram_size: Option<u32>,
}

pub fn find(inputs: &[PathBuf]) -> Option<&Path> {
    let is_module = |path: &&PathBuf| {
        path.extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("wasm") || it.eq_ignore_ascii_case("wat"))
    };
    inputs.iter().find(is_module).map(PathBuf::as_path)
}

/// Writes the image, and gives it.
pub fn build(
    arguments: &super::Arguments,
    module: &Path,
    target: &Target,
    console: &Console,
) -> Result<(Build, Image), Failed> {
    let own = &arguments.module;
    let mut compiler = Compiler::new().target(target.clone()).max_cycles(arguments.max_cycles);
    compiler = arguments.inputs.iter().fold(compiler, Compiler::file);
    compiler = own.include_dirs.iter().fold(compiler, Compiler::include_dir);
    compiler = own.defines.iter().fold(compiler, Compiler::define);
    compiler = own.level.into_iter().fold(compiler, Compiler::optimise);
    if let Some(path) = &arguments.pins {
        compiler = compiler.pins(console.accept(PinScript::read(path))?);
    }
    let build = console.accept(compiler.build().result)?;
    console.report_all(build.warnings());
    let artifacts = console.accept(build.artifacts(Detail::Image))?;
    console.report_all(artifacts.warnings());
    let (path, hex) =
        (own.output.clone().unwrap_or_else(|| module.with_extension("hex")), artifacts.hex());
    let read = [build.files_read(), arguments.pins.as_slice()].concat();
    write_all(&[(&path, &hex)], &read).map_err(|error| console.fail(error))?;
    console.remark(artifacts.summary().trim_end());
    drop(artifacts);
    Ok((build, console.accept(Image::from_hex(&path.display().to_string(), &hex))?))
}

/// Only a run that watches the labels can tell one trap from another, so the run is repeated.
pub fn report_trap(build: &Build, received: Vec<u8>, console: &Console) {
    struct Again(std::vec::IntoIter<u8>);

    impl Host for Again {
        fn receive(&mut self, _: bool) -> Input {
            self.0.next().map_or(Input::Ended, Input::Byte)
        }
    }

    let execution =
        Runner::new().stage(Stage::Machine).run(build, &mut Again(received.into_iter()));
    console.report_all(execution.warnings());
}
