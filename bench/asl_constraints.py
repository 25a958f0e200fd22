#!/usr/bin/env python3
"""Check random programs of constrained arithmetic with lockstep and with aslref, and compare the verdicts."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

OPERATORS = ["+", "-", "*", "*", "DIV", "DIVRM", "MOD", "<<", ">>"]
LOWS = [-300, -6, -1, 0, 0, 1, 1, 3, 255]
EXTENTS = [0, 1, 4, 7, 60, 69, 255, 1000, 16384, 16385, 65535, 2**31]
SHIFT_EXTENTS = [0, 4, 7, 60]
PEER_SECONDS = 3
ACCEPTED, IMPRECISE, REFUSED = "accepted", "refused for lost precision", "refused otherwise"


def constraint(rng: random.Random, extents: list[int]) -> str:
    low = rng.choice(LOWS)
    return f"integer{{{low}..{low + rng.choice(extents)}}}"


def expression(rng: random.Random, names: list[str], depth: int) -> str:
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(names) if rng.random() < 0.8 else f"({rng.randint(-5, 9)})"
    operator = rng.choice(OPERATORS)
    # A count stays small, or both tools would work out huge numbers.
    right = rng.choice(["count", "3"]) if operator in ("<<", ">>") else expression(rng, names, depth - 1)
    return f"({expression(rng, names, depth - 1)} {operator} {right})"


def program(seed: int) -> str:
    rng = random.Random(seed)
    names = ["N", "a", "b", "count"]
    width = rng.choice(["N", "N: integer{1..70}", "N: integer{8, 16, 32}"])
    arguments = f"a: {constraint(rng, EXTENTS)}, b: {constraint(rng, EXTENTS)}, count: {constraint(rng, SHIFT_EXTENTS)}"
    lines = [f"func F{{{width}}}(z: bits(N), {arguments})", "begin"]
    for index in range(rng.randint(1, 3)):
        lines.append(f"    {rng.choice(['let', 'var'])} t{index} = {expression(rng, names, 2)};")
        names.append(f"t{index}")
    return "\n".join([*lines, "end;", ""])


def ours(binary: Path, file: Path) -> str:
    done = subprocess.run([binary, "asl", "check", file, "--message-format", "json"], capture_output=True, check=False)
    if done.returncode == 0:
        return ACCEPTED
    diagnostics = [json.loads(line) for line in done.stderr.splitlines()]
    first = next(it for it in diagnostics if it["severity"] == "error")
    return IMPRECISE if first["code"] == "TE_PLD" else REFUSED


def theirs(aslref: Path, file: Path) -> str | None:
    """None if aslref crashes or takes too long."""
    try:
        done = subprocess.run([aslref, "--no-exec", file], capture_output=True, check=False, timeout=PEER_SECONDS)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode != 1:
        return ACCEPTED if done.returncode == 0 else None
    return IMPRECISE if b"precision" in done.stderr.rpartition(b"error")[2] else REFUSED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--aslref", type=Path, required=True)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--programs", type=int, default=1000)
    args = parser.parse_args()

    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "program.asl")
        for seed in range(args.first_seed, args.first_seed + args.programs):
            file.write_text(program(seed), encoding="utf-8")
            expected, found = theirs(args.aslref, file), ours(args.bin, file)
            if expected is None:
                verdicts["have no verdict from aslref"] += 1
            elif found == expected:
                verdicts[f"are {found} by both"] += 1
            else:
                verdicts["differ"] += 1
                print(f"// seed {seed}: {found} by lockstep, {expected} by aslref\n{program(seed)}", flush=True)
    print("\n".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    sys.exit(1 if verdicts["differ"] else 0)


if __name__ == "__main__":
    main()
