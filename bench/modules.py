#!/usr/bin/env python3
"""Compile Csmith's programs to WebAssembly with Zig's clang, and compare each image's output with Node's."""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from csmith import CSMITH_FLAGS, CSMITH_OPTIONS, LEAST_PROGRAM_BYTES, RUNTIME, Failed, Skipped, errors_in

LEVELS = ["-O0", "-O1", "-O2", "-Os", "-Oz"]
MAX_CYCLES = 20_000_000
HOST_SECONDS = 2
SKIPS = {"cycle-limit": "take too long", "memory-overflow": "do not fit the chip"}

# Each scalar global starts from a zero that the compilers cannot know, or the run would fold away.
SCALAR = re.compile(r"^static (?:volatile )?u?int\d+_t (g_\d+) = ", re.MULTILINE)
IMPORTS = """
__attribute__((import_module("env"), import_name("putchar"))) int putchar(int);
__attribute__((import_module("env"), import_name("sfr_read"))) int sfr_read(int);
#define UNKNOWN_ZERO() sfr_read(0x8a)
#define main __attribute__((export_name("main"))) run
"""
NODE_HOST = """
const env = { putchar: byte => process.stdout.write(String.fromCharCode(byte)), sfr_read: () => 0 };
const compiled = new WebAssembly.Module(require("fs").readFileSync(process.argv[1]));
new WebAssembly.Instance(compiled, { env }).exports.main();
"""


def generate(seed: int, folder: Path) -> Path:
    options = [str(word) for option in CSMITH_OPTIONS.items() for word in option]
    command = ["csmith", "--seed", str(seed), *options, *CSMITH_FLAGS, "--output", "program.c"]
    subprocess.run(command, cwd=folder, check=True)
    program = folder / "program.c"
    text = program.read_text(encoding="utf-8")
    if len(text) < LEAST_PROGRAM_BYTES:
        raise Skipped("are too short to test much")
    hidden = "".join(f"{name} ^= UNKNOWN_ZERO(); " for name in SCALAR.findall(text)[::2])
    program.write_text(text.replace("platform_main_begin();", hidden), encoding="utf-8")
    return program


def expected_output(module: Path) -> bytes:
    try:
        command: list[str | Path] = ["node", "-e", NODE_HOST, module]
        return subprocess.run(command, capture_output=True, check=True, timeout=HOST_SECONDS).stdout
    except subprocess.TimeoutExpired:
        raise Skipped(SKIPS["cycle-limit"]) from None
    except subprocess.CalledProcessError:
        raise Skipped("trap in Node") from None


def compare(binary: Path, zig: Path, program: Path, headers: list[str], level: str) -> str:
    """Says what has become of linear memory."""
    module = program.with_suffix(".wasm")
    target = ["-target", "wasm32-freestanding", "-nostdlib", "-Wl,--no-entry", "-Wl,--export=__data_end"]
    subprocess.run([zig, "cc", *target, "-w", "-fno-sanitize=all", level, *headers, program, "-o", module], check=True)
    expected = expected_output(module)
    options = ["--xram-size", "16384", "--max-cycles", str(MAX_CYCLES), "--message-format", "json"]
    for command in (["run", "--stage", "machine"], ["cc", "--check", "--effort", "1", "-o", os.devnull]):
        done = subprocess.run([binary, *command, module, *options], capture_output=True, check=False)
        messages = done.stderr.decode(errors="replace")
        match errors_in(messages):
            case [code] if code in SKIPS:
                raise Skipped(SKIPS[code])
        if done.returncode != 0:
            raise Failed(messages.strip()[-600:])
        if command[0] == "run" and done.stdout != expected:
            raise Failed(f"the image prints {done.stdout!r}, and Node {expected!r}")
    return "keep one array" if b"one array" in done.stdout + done.stderr else "have their objects recovered"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--zig", type=Path, default=Path("zig"))
    parser.add_argument("--headers", default="/usr/include/csmith", help="the folder of Csmith's safe_math.h")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=100)
    args = parser.parse_args()

    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "csmith.h").write_text(RUNTIME.replace("#include <stdio.h>", IMPORTS), encoding="utf-8")
        headers = ["-I", name, "-I", args.headers]
        for seed in itertools.islice(itertools.count(args.first_seed), args.seeds):
            level = LEVELS[seed % len(LEVELS)]
            try:
                verdicts[compare(args.bin.resolve(), args.zig, generate(seed, folder), headers, level)] += 1
            except Skipped as reason:
                verdicts[str(reason)] += 1
            except Failed as failure:
                verdicts["fail"] += 1
                print(f"seed {seed}, {level}: {failure}", flush=True)
    print("\n".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    sys.exit(1 if verdicts["fail"] else 0)


if __name__ == "__main__":
    main()
