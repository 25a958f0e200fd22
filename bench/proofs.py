#!/usr/bin/env python3
"""Prove the suite's programs at each level and on some targets, and give the time for each KiB of code."""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from targets import Case, execute, read_cases

GROUPS = ["firmware-bench", "tacle", "dialect", "interrupts"]
DEFAULT_CHIP = ["--xram-size", "65536"]
# Smaller images show the time that loading the model takes.
LEAST_TIMED_BYTES = 1024


@dataclass(frozen=True)
class Proved:
    name: str
    code_bytes: int
    stretches: int
    seconds: float


class Failed(Exception):
    """Some stretch is not proved."""


def prove(binary: Path, case: Case, options: list[str]) -> Proved | None:
    """None if the program does not fit the chip."""
    with tempfile.TemporaryDirectory() as folder:
        cost_file = Path(folder, "costs.json")
        command: list[str | Path] = [binary, "cc", *case.files, *options, "--costs", cost_file]
        started = time.perf_counter()
        built = execute(*command)
        compiled = time.perf_counter()
        if "error[memory-overflow]" in built.stderr or "error[address]" in built.stderr:
            return None
        done = execute(*command, "--prove")
        seconds = time.perf_counter() - compiled - (compiled - started)
        if done.returncode != 0:
            raise Failed(done.stderr[done.stderr.find("error") :])
        costs = json.loads(cost_file.read_text(encoding="utf-8"))
    return Proved(case.name, costs["code_bytes"], costs["proof"]["proved"], seconds)


def summarise(title: str, proofs: list[Proved], lists_each: bool) -> None:
    proofs = sorted(proofs, key=lambda proof: proof.code_bytes)
    for proof in proofs if lists_each else []:
        print(f"{proof.name:32} {proof.code_bytes:6} bytes {proof.stretches:5} stretches {proof.seconds:6.2f} s")
    stretches, seconds = sum(it.stretches for it in proofs), sum(it.seconds for it in proofs)
    rates = [1024 * it.seconds / it.code_bytes for it in proofs if it.code_bytes >= LEAST_TIMED_BYTES]
    spread = f", {min(rates):.2f} to {max(rates):.2f} s a KiB" if rates else ""
    print(f"{title}: {len(proofs)} programs, {stretches} stretches, {seconds:.1f} s{spread}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="the C suite's cases.json")
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--target", action="append", help="the default is an 8052 with 64 KiB of external RAM")
    parser.add_argument("--group", action="append", help=f"the default is {', '.join(GROUPS)}")
    parser.add_argument("-O", dest="levels", action="append", choices="02s", help="the default is each")
    parser.add_argument("--each", action="store_true", help="list the programs, by size")
    args = parser.parse_args()

    cases = [case for case in read_cases(args.cases) if case.group in (args.group or GROUPS)]
    chips = [["--target", target, *DEFAULT_CHIP] for target in args.target or []] or [DEFAULT_CHIP]
    failures = 0
    for options in ([*chip, f"-O{level}"] for chip in chips for level in args.levels or "02s"):
        proofs: list[Proved] = []
        for case in cases:
            try:
                proofs += filter(None, [prove(args.bin.resolve(), case, options)])
            except Failed as failure:
                failures += 1
                print(f"{case.name} {' '.join(options)}: {failure}", flush=True)
        summarise(" ".join(options), proofs, args.each)
        failures += not proofs
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
