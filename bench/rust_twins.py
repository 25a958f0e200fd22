#!/usr/bin/env python3
"""Compare the cycles and the bytes of each Rust program of `rust` with those of its twin in C."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

PROJECT = Path(__file__).resolve().parent / "rust"
PROGRAMS = PROJECT / "src" / "bin"
CLOCK = "11.0592MHz"
# Port 3 is left out, since the levels of its serial pins depend on time.
COMPARED_PORTS = ("P0", "P1", "P2")
MODULE_HEADER_BYTES = 8
CUSTOM_SECTION = 0


@dataclass(frozen=True)
class Run:
    cycles: int
    code_bytes: int
    output: str
    result: int
    ports: list[tuple[str, str]]


def execute(*command: str | Path, serial_input: bytes = b"") -> bytes:
    """Gives the command's output, or ends the script with its diagnostics."""
    done = subprocess.run(command, input=serial_input, capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def build_modules(cargo: Path | None) -> dict[str, Path]:
    """Gives the module of each program, by its name."""
    environment = dict(os.environ)
    if cargo:
        cargo = cargo.absolute()
        # Cargo takes the first `rustc` on the path, which must be that of its own toolchain.
        environment["PATH"] = f"{cargo.parent}{os.pathsep}{environment['PATH']}"
    command = [str(cargo or "cargo"), "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    done = subprocess.run(command, cwd=PROJECT, env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        sys.exit("the Rust programs do not build; `--cargo` names a toolchain that has wasm32-unknown-unknown")
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    return {message["target"]["name"]: Path(message["executable"]) for message in messages if message.get("executable")}


def read_leb128(data: bytes, at: int) -> tuple[int, int]:
    """Gives the unsigned number at that place, and the place after it."""
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
    return number | data[at] << shift, at + 1


def without_dwarf(module: bytes) -> bytes:
    """Drops the sections of DWARF, and keeps the names of functions."""
    kept = bytearray(module[:MODULE_HEADER_BYTES])
    start = MODULE_HEADER_BYTES
    while start < len(module):
        size, contents = read_leb128(module, start + 1)
        end = contents + size
        is_dwarf = False
        if module[start] == CUSTOM_SECTION:
            _, name = read_leb128(module, contents)
            is_dwarf = module.startswith(b".debug_", name)
        if not is_dwarf:
            kept += module[start:end]
        start = end
    return bytes(kept)


def port_changes(waveform: str) -> list[tuple[str, str]]:
    """Each new value of a compared port, in order and without its time."""
    rows = [line.split() for line in waveform.splitlines() if line]
    names = {row[3]: row[4] for row in rows if row[0] == "$var" and row[4] in COMPARED_PORTS}
    return [(names[row[1]], row[0]) for row in rows if row[0].startswith("b") and row[1] in names]


def measure(binary: Path, source: Path, options: list[str], serial_input: Path) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        image, costs, waveform = Path(folder, "image.hex"), Path(folder, "costs.json"), Path(folder, "pins.vcd")
        execute(binary, "cc", source, *options, "-o", image, "--costs", costs)
        simulate: list[str | Path] = [binary, "sim", image, *options, "--instant-input", "--json", "--vcd", waveform]
        report = json.loads(execute(*simulate, serial_input=serial_input.read_bytes()))
        return Run(
            cycles=report["cycles"],
            code_bytes=json.loads(costs.read_bytes())["code_bytes"],
            output=report["output"],
            result=report["dptr"],
            ports=port_changes(waveform.read_text(encoding="utf-8")),
        )


def require_alike(name: str, rust: Run, twin: Run) -> None:
    if rust.output != twin.output:
        sys.exit(f"{name}: the Rust prints {rust.output!r}, and the C {twin.output!r}")
    if rust.result != twin.result:
        sys.exit(f"{name}: the Rust gives {rust.result}, and the C {twin.result}")
    if rust.ports != twin.ports:
        sys.exit(f"{name}: the Rust and the C drive the ports differently")


def summary(ratios: list[float]) -> str:
    return f"geometric mean {geometric_mean(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}"


def main() -> None:
    known = sorted(path.stem for path in PROGRAMS.glob("*.rs"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the default is all")
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--cargo", type=Path, help="the path of a cargo whose toolchain has wasm32-unknown-unknown")
    parser.add_argument("--target", default="at89s52", help="the chip")
    parser.add_argument("--verify", action="store_true", help="also check and prove each module")
    args = parser.parse_args()
    if unknown := sorted(set(args.names) - set(known)):
        parser.error(f"no program is named {unknown[0]}; there are {', '.join(known)}")

    modules = build_modules(args.cargo)
    options = ["--target", args.target, "--clock", CLOCK]
    cycle_ratios, byte_ratios = [], []
    print(f"{'program':<12}{'Rust cycles':>12}{'C cycles':>10}{'ratio':>7}{'Rust bytes':>12}{'C bytes':>9}{'ratio':>7}")
    for name in args.names or known:
        serial_input = PROGRAMS / f"{name}.in"
        with tempfile.TemporaryDirectory() as folder:
            module = Path(folder, f"{name}.wasm")
            module.write_bytes(without_dwarf(modules[name].read_bytes()))
            rust = measure(args.bin, module, options, serial_input)
            twin = measure(args.bin, PROGRAMS / f"{name}.c", options, serial_input)
            require_alike(name, rust, twin)
            if args.verify:
                image = module.with_suffix(".hex")
                execute(args.bin, "cc", module, *options, "-o", image, "--check", "--input", serial_input, "--prove")
        cycle_ratios.append(rust.cycles / twin.cycles)
        byte_ratios.append(rust.code_bytes / twin.code_bytes)
        cycles = f"{rust.cycles:>12}{twin.cycles:>10}{cycle_ratios[-1]:>7.2f}"
        print(f"{name:<12}{cycles}{rust.code_bytes:>12}{twin.code_bytes:>9}{byte_ratios[-1]:>7.2f}", flush=True)
    print(f"cycles: {summary(cycle_ratios)}")
    print(f"bytes: {summary(byte_ratios)}")


if __name__ == "__main__":
    main()
