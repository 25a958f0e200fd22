//! Programs that rustc compiles. `WASM_TOOLCHAIN` may name the `bin` folder of a toolchain that has
//! the target `wasm32-unknown-unknown`.

use std::env;
use std::path::{Path, PathBuf};

use snapbox::cmd::Command;

use crate::{Folder, json_lines};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn toolchain() -> PathBuf {
    env::var_os("WASM_TOOLCHAIN").unwrap_or_default().into()
}

fn compile(folder: &Folder, rustc: &Path, name: &str, options: &str) {
    Command::new(rustc)
        .arg(format!("{}/tests/rust/{name}.rs", env!("CARGO_MANIFEST_DIR")))
        .args(["--edition", "2024", "-Coverflow-checks=no"])
        .args(options.split(' '))
        .current_dir(folder.0.path())
        .assert()
        .success();
}

fn compile_module(folder: &Folder, name: &str, options: &str) {
    let options = format!("--target wasm32-unknown-unknown -Clto -o a.wasm {options}");
    compile(folder, &toolchain().join("rustc"), name, &options);
}

#[test]
#[ignore = "needs Rust's WebAssembly target"]
fn programs_print_on_an_8052_what_they_print_on_the_host() {
    let folder = Folder::with(&[]);
    let input = Vec::from_iter((0..100u8).map(|at| at.wrapping_mul(at).wrapping_mul(37) ^ at >> 1));
    for name in ["pointers", "formats", "slices", "recursion"] {
        compile(&folder, Path::new("rustc"), name, "-o host");
        let host = Command::new(folder.0.path().join("host")).stdin(&input[..]).output().unwrap();
        assert!(!host.stdout.is_empty());
        for options in ["-Copt-level=s -Cstrip=symbols", "-Copt-level=3"] {
            compile_module(&folder, name, options);
            let ran = folder.command("sim a.wasm --instant-input").stdin(&input[..]).assert();
            assert_eq!(ran.success().get_output().stdout, host.stdout, "{name} {options}");
        }
    }
}

#[test]
#[ignore = "needs Rust's WebAssembly target"]
fn a_panic_is_placed_in_the_source() {
    let folder = Folder::with(&[]);
    compile_module(&folder, "panics", "-Copt-level=s -g");
    let ran = folder.command("run a.wasm --message-format json").stdin("x").assert();
    let line = ran.get_output().stderr.split_inclusive(|&byte| byte == b'\n').next().unwrap();
    let warning = &json_lines(line)[0];
    assert!(warning["message"].as_str().unwrap().contains("out of bounds"), "{warning}");
    assert!(warning["file"].as_str().unwrap().ends_with("panics.rs"), "{warning}");
    assert_eq!(warning["line"], 11);
}

#[test]
#[ignore = "needs Rust's WebAssembly target"]
fn cargo_runs_the_template() {
    let lockstep = Path::new(env!("CARGO_BIN_EXE_lockstep")).parent().unwrap();
    let inherited = env::var_os("PATH").unwrap();
    let path = [toolchain(), lockstep.into()].into_iter().chain(env::split_paths(&inherited));
    let path = env::join_paths(path).unwrap();
    for profile in ["dev", "release"] {
        Command::new(toolchain().join("cargo"))
            .args(["run", "--profile", profile])
            .current_dir(format!("{ROOT}/template"))
            .env("PATH", &path)
            .env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/template"))
            .assert()
            .success()
            .stdout_eq("blink 1\nblink 2\nblink 3\nblink 4\nblink 5\n");
    }
}
