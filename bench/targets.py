#!/usr/bin/env python3
"""Check the suite's programs on every built-in target, and compare cycles with SDCC's image on some of them."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

GROUPS = ["firmware-bench", "dialect"]
COMPARED_GROUP = "firmware-bench"
MAX_CYCLES = 10_000_000
# SDCC's start-up has nowhere to go when `main` returns.
DRIVER = "int program(void);\nvoid main(void) { DPTR = program(); for (;;); }\n"
DPTR = "__sfr16 __at(0x8382) DPTR;\n"
EMPTY_PROGRAM = "int main(void) { return 0; }\n"

Report = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    files: list[Path]
    exit: int
    sdcc_flags: list[str]


def read_cases(path: Path) -> list[Case]:
    cases = []
    for case in json.loads(path.read_text(encoding="utf-8")):
        files = [path.resolve().parent / name for name in case["files"]]
        flags = (case.get("sdcc") or {}).get("flags", "").split()
        cases.append(Case(case["name"], case["group"], files, case["exit"], flags))
    return cases


def execute(*command: str | Path, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, cwd=folder, check=False)


def report_of(*command: str | Path) -> Report:
    done = execute(*command)
    done.check_returncode()
    report: Report = json.loads(done.stdout)
    return report


def check(binary: Path, target: str, level: str, case: Case) -> str:
    """Gives `exact`, `ranged` or `too large`, or else what is wrong."""
    program: list[str | Path] = [*case.files, "--target", target, level, "--max-cycles", str(MAX_CYCLES)]
    with tempfile.TemporaryDirectory() as folder:
        cost_file = Path(folder, "costs.json")
        done = execute(binary, "cc", *program, "--check", "--effort", "1", "--costs", cost_file)
        if "error[memory-overflow]" in done.stderr or "error[address]" in done.stderr:
            return "too large"
        if done.returncode != 0:
            return done.stderr
        costs = json.loads(cost_file.read_text(encoding="utf-8"))
    kind = "exact" if costs["exact"] else "ranged"
    # The suite's result for such a program is that on the 8052's ports and timers.
    if "warning[replayed]" in done.stderr:
        return kind
    done = execute(binary, "run", *program, "--stage", "machine", "--json")
    if done.returncode != 0:
        return done.stderr
    machine = json.loads(done.stdout)
    cycles = machine["cycles"]
    if machine["exit"] != case.exit:
        return f"the result is {machine['exit']}, not {case.exit}"
    if not (costs["best_case_cycles"] or 0) <= cycles <= (costs["worst_case_cycles"] or cycles):
        return f"{cycles} cycles are outside the bounds"
    return kind


def check_target(binary: Path, target: str, levels: list[str], cases: list[Case]) -> bool:
    jobs = [(level, case) for level in levels for case in cases]
    with ThreadPoolExecutor(2) as pool:
        verdicts = list(pool.map(lambda job: check(binary, target, *job), jobs))
    counts = Counter(dict.fromkeys(["exact", "ranged", "too large"], 0))
    for (level, case), verdict in zip(jobs, verdicts, strict=True):
        if verdict in counts:
            counts[verdict] += 1
        else:
            print(f"{target} {level} {case.name}: {verdict}")
    print(f"{target}: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items()), flush=True)
    return counts.total() == len(jobs) and counts["too large"] < len(jobs)


def run_sdcc_image(binary: Path, target: str, source: Path, flags: list[str], folder: Path) -> Report:
    (folder / "driver.c").write_text(DPTR + DRIVER, encoding="utf-8")
    execute("sdcc", *flags, "-Dmain=program", "-c", source, "-o", "program.rel", folder=folder).check_returncode()
    execute("sdcc", *flags, "driver.c", "program.rel", folder=folder).check_returncode()
    return report_of(binary, "sim", folder / "driver.ihx", "--target", target, "--json")


def compare(binary: Path, target: str, cases: list[Case]) -> None:
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "empty.c").write_text(EMPTY_PROGRAM, encoding="utf-8")
        start_up = run_sdcc_image(binary, target, folder / "empty.c", [], folder)["cycles"]
        for case in cases:
            theirs = run_sdcc_image(binary, target, case.files[0], case.sdcc_flags, folder)
            ours = report_of(binary, "run", *case.files, "--target", target, "--stage", "machine", "--json")
            if theirs["dptr"] != case.exit % 0x10000:
                sys.exit(f"{target} {case.name}: SDCC's image gives {theirs['dptr']}")
            ratios.append(ours["cycles"] / (theirs["cycles"] - start_up))
            print(f"{target} {case.name}: {ours['cycles']} cycles, SDCC {theirs['cycles'] - start_up}")
    print(f"{target}: {geometric_mean(ratios):.2f} of SDCC's cycles, from {min(ratios):.2f} to {max(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="the C suite's cases.json")
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--target", action="append", help="the default is all")
    parser.add_argument("--group", action="append", help=f"the default is {' and '.join(GROUPS)}")
    parser.add_argument("-O", dest="levels", action="append", choices="02s", help="the default is 2")
    parser.add_argument("--beside-sdcc", action="store_true", help=f"compare the cycles of {COMPARED_GROUP} instead")
    args = parser.parse_args()

    binary = args.bin.resolve()
    targets = args.target or [line.split()[0] for line in execute(binary, "targets").stdout.splitlines()[1:]]
    groups = [COMPARED_GROUP] if args.beside_sdcc else args.group or GROUPS
    cases = [case for case in read_cases(args.cases) if case.group in groups]
    if args.beside_sdcc:
        for target in targets:
            compare(binary, target, cases)
        return
    levels = [f"-O{level}" for level in args.levels or "2"]
    verdicts = [check_target(binary, target, levels, cases) for target in targets]
    sys.exit(0 if verdicts and all(verdicts) else 1)


if __name__ == "__main__":
    main()
