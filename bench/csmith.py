#!/usr/bin/env python3
"""Run Csmith's programs at every optimisation level, and compare results, output, cycles and bounds at every stage."""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

LEVELS = ["-O0", "-O2", "-Os"]
MAX_CYCLES = 1_000_000
TIMEOUT_SECONDS = 60
SPARE_SEEDS = 20
LEAST_PROGRAM_BYTES = 2000
SKIPS = {"cycle-limit": "do not end within the cycle limit", "memory-overflow": "do not fit the chip"}

# Csmith reads the target's sizes from this file in its folder.
PLATFORM_INFO = "integer size = 2\npointer size = 3\n"
CSMITH_OPTIONS = {
    "--max-funcs": 4,
    "--max-block-depth": 3,
    "--max-block-size": 3,
    "--max-expr-complexity": 6,
    "--max-array-dim": 2,
    "--max-array-len-per-dim": 4,
    "--max-struct-fields": 5,
}
CSMITH_FLAGS = ["--no-argc", "--no-packed-struct", "--concise"]

# In place of Csmith's own header, whose CRC would take most of the cycles.
RUNTIME = r"""
#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#define STATIC static
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) (safe_##name)
#define UNSAFE_FLOAT
#include "safe_math.h"

static uint32_t crc32_context;

#define platform_main_begin()
#define crc32_gentab()
#define transparent_crc(value, name, verbose) mix(value)
#define printf(...)

static void mix(uint64_t value) {
    crc32_context += crc32_context << 1;
    crc32_context += (uint32_t)value;
    crc32_context += crc32_context << 1;
    crc32_context += (uint32_t)(value >> 32);
}

static void platform_main_end(uint32_t checksum, int verbose) {
    for (uint8_t digit = 0; digit < 8; digit++, checksum >>= 4)
        putchar("0123456789abcdef"[checksum & 15]);
}
"""


class Skipped(Exception):
    """The program cannot be compared, through no fault of the compiler."""


class Failed(Exception):
    """The compiler is wrong."""


def generate(seed: int, folder: Path) -> Path:
    options = [str(word) for option in CSMITH_OPTIONS.items() for word in option]
    command = ["csmith", "--seed", str(seed), *options, *CSMITH_FLAGS, "--output", "program.c"]
    subprocess.run(command, cwd=folder, check=True)
    program = folder / "program.c"
    if program.stat().st_size < LEAST_PROGRAM_BYTES:
        raise Skipped("are too short to test much")
    return program


def execute(command: list[str], level: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run([*command, level], capture_output=True, text=True, check=False, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise Failed(f"{level}: no answer in {TIMEOUT_SECONDS} s") from None


def errors_in(messages: str) -> list[str]:
    diagnostics = [json.loads(line) for line in messages.splitlines() if line.startswith("{")]
    return [diagnostic["code"] for diagnostic in diagnostics if diagnostic["severity"] == "error"]


def require_success(done: subprocess.CompletedProcess[str], level: str) -> None:
    match errors_in(done.stderr):
        case [code] if code in SKIPS:
            raise Skipped(SKIPS[code])
    if done.returncode != 0:
        raise Failed(f"{level}: " + " ".join(done.stderr.strip().splitlines()[-3:]))


def compare(binary: Path, headers: Path, program: Path, chip: list[str]) -> None:
    inputs = [str(program), "-I", str(headers), "--max-cycles", str(MAX_CYCLES), "--message-format", "json"]
    inputs += chip
    results: dict[str, tuple[int, str]] = {}
    for level in LEVELS:
        # `--check` passes a program that does not end, and does not print the checksum.
        source = execute([str(binary), "run", "--json", *inputs], level)
        require_success(source, level)
        report = json.loads(source.stdout)
        results[level] = (report["exit"], report["output"])
        cost_file = program.with_suffix(".json")
        require_success(execute([str(binary), "cc", "--check", "--costs", str(cost_file), *inputs], level), level)
        costs = json.loads(cost_file.read_text(encoding="utf-8"))
        best, worst = costs["best_case_cycles"], costs["worst_case_cycles"]
        most = report["cycles"]
        if best is None or not best <= report.get("least_cycles", most) <= most <= (worst or most):
            raise Failed(f"{level}: {report['cycles']} cycles are outside the bounds {best} and {worst}")
    if len(set(results.values())) > 1:
        raise Failed(f"the levels differ: {results}")


def prove(binary: Path, headers: Path, program: Path, chip: list[str], level: str) -> None:
    command = [str(binary), "cc", str(program), "-I", str(headers), "--message-format", "json", *chip]
    require_success(execute([*command, "--prove", "-o", str(program.with_suffix(".hex"))], level), level)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--headers", type=Path, default=Path("/usr/include/csmith"), help="Csmith's headers")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--programs", type=int, default=2000, help="how many to compare; skipped seeds are replaced")
    parser.add_argument("--keep", type=Path, help="a folder for the programs that fail, and their header")
    parser.add_argument("--target", action="append", default=[], help="seeds take these chips in turn")
    parser.add_argument("--prove", action="store_true", help="prove each image instead; seeds take the levels in turn")
    args = parser.parse_args()
    chips = [["--target", target] for target in args.target] or [["--xram-size", "65536"]]

    compared = 0
    failures = 0
    skipped: Counter[str] = Counter()
    seeds = itertools.count(args.first_seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "platform.info").write_text(PLATFORM_INFO, encoding="utf-8")
        header = folder / "csmith.h"
        header.write_text(RUNTIME, encoding="utf-8")
        while compared < args.programs:
            seed = next(seeds)
            # By the seed, since no program may fit the smallest chip.
            chip = chips[seed % len(chips)]
            try:
                program = generate(seed, folder)
                if args.prove:
                    prove(args.bin, args.headers, program, chip, LEVELS[seed % len(LEVELS)])
                else:
                    compare(args.bin, args.headers, program, chip)
            except Skipped as reason:
                skipped[str(reason)] += 1
                if skipped.total() > 2 * args.programs + SPARE_SEEDS:
                    sys.exit(f"too many seeds are skipped: {dict(skipped)}")
                continue
            except Failed as failure:
                failures += 1
                print(f"seed {seed}, {' '.join(chip)}: {failure}", flush=True)
                if args.keep:
                    args.keep.mkdir(parents=True, exist_ok=True)
                    shutil.copy(header, args.keep)
                    shutil.copy(program, args.keep / f"seed_{seed}.c")
            compared += 1

    verb = "proved" if args.prove else "compared"
    print(f"{compared} programs {verb}, of seeds {args.first_seed} to {next(seeds) - 1}: {failures} fail")
    for cause, count in skipped.items():
        print(f"{count} more {cause}")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
