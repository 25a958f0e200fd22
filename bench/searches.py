#!/usr/bin/env python3
"""Run `--check` on programs, and give the labels crossed, the time, and the dearest run beside the bound."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from targets import execute


def dearest_of_all(binary: Path, program: Path, name: str, folder: Path) -> int:
    """The most cycles for any value of a volatile byte that the program reads once."""
    inputs = folder / "inputs.json"
    cycles: list[int] = []
    for value in range(256):
        inputs.write_text(json.dumps({"version": 1, "reads": {name: [value]}}), encoding="utf-8")
        done = execute(binary, "run", program, "--stage", "machine", "--replay", inputs, "--json")
        if done.returncode != 0:
            sys.exit(done.stderr)
        cycles.append(json.loads(done.stdout)["cycles"])
    return max(cycles)


def describe(binary: Path, program: Path, exhausted: str | None) -> str:
    with tempfile.TemporaryDirectory() as folder:
        cost_file = Path(folder, "costs.json")
        started = time.perf_counter()
        done = execute(binary, "cc", program, "--check", "--costs", cost_file)
        seconds = time.perf_counter() - started
        if done.returncode != 0:
            sys.exit(done.stderr)
        costs = json.loads(cost_file.read_text(encoding="utf-8"))
        check = costs["check"]
        line = f"{program.stem:12} {check['crossed']:4} of {check['labels']:4} labels {seconds:5.1f} s"
        dearest, bound = costs.get("dearest_run_cycles"), costs["worst_case_cycles"]
        if dearest and bound:
            line += f"  dearest {dearest:7}  bound {bound:7}  {bound / dearest:.3f}"
        if exhausted:
            line += f"  dearest of all {dearest_of_all(binary, program, exhausted, Path(folder))}"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, nargs="+", help="each is one C file")
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--exhaust", metavar="NAME", help="also run each value of this volatile byte")
    args = parser.parse_args()
    for program in args.programs:
        print(describe(args.bin.resolve(), program, args.exhaust), flush=True)


if __name__ == "__main__":
    main()
