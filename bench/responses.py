#!/usr/bin/env python3
"""Run random programs with handlers under random requests, and compare each latency and response with its bound."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LEVELS = ["-O0", "-O2", "-Os"]
# With the register of the second bit of a priority, where the chip has one.
TARGETS = {"8052": None, "at89s52": None, "stc89c52": 0xB7, "ch552": None, "n76e003": 0xB7, "cip51": None}
ENABLES = ["EX0", "ET0", "EX1", "ET1", "ES"]
RUNS_PER_PROGRAM = 4
# Periods grow until no deadline can be missed.
ATTEMPTS = 8
TIMEOUT_SECONDS = 120

# The JSON of a cost file.
Costs = dict[str, Any]


class Failed(Exception):
    pass


@dataclass
class Program:
    text: str
    options: list[str]
    periods: dict[int, int]


@dataclass
class Tally:
    requests: int = 0
    missed_deadlines: int = 0
    without_bound: int = 0
    tightest: float = 0.0


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.vectors = self.random.sample(range(len(ENABLES)), self.random.randint(1, 4))
        self.names = 0

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def block(self, depth: int, may_call: bool = True) -> str:
        return " ".join(self.statement(depth, may_call) for _ in range(self.random.randint(1, 3)))

    def statement(self, depth: int, may_call: bool) -> str:
        simple = ["sink = P1;", "sink++;", "wide += sink;", "sink = sink * P1;", '__asm__("nop");', ""]
        simple += ["sink = sink / (P1 | 1);", '__asm__("mov r7,#3\\n djnz r7,.");', "IP |= 0;"]
        simple += ["helper();"] * may_call
        if depth == 0 or self.random.random() < 0.35:
            return self.random.choice(simple)
        inner, name = self.block(depth - 1, may_call), self.name()
        enable = ENABLES[self.random.choice(self.vectors)]
        return self.random.choice(
            [
                f"for (unsigned char {name} = {self.random.randint(1, 4)}; {name}; {name}--) {{ {inner} }}",
                f"if (sink & {self.random.randint(1, 3)}) {{ {inner} }} else {{ {self.block(0, may_call)} }}",
                f"__critical {{ {inner} }}",
                f"__critical {{ {inner} }} __critical {{ sink = 1; }}",
                f"{{ __bit {name} = EA; EA = 0; {inner} EA = {name}; }}",
                f"{{ __bit {name} = EA; EA = 0; {inner} if ({name}) EA = 1; }}",
                f"{{ unsigned char {name} = IE; IE = 0; {inner} IE = {name}; }}",
                f"{{ __bit {name} = {enable}; {enable} = 0; {inner} {enable} = {name}; }}",
                '__asm__("push ie\\n clr ea\\n mov r7,#4\\n djnz r7,.\\n pop ie");',
            ]
        )

    def main_statement(self) -> str:
        """Only code outside any section may enable interrupts outright."""
        enable = ENABLES[self.random.choice(self.vectors)]
        first, second = self.block(1), self.block(1)
        return self.random.choice(
            [
                self.block(2),
                f"EA = 0; {first} EA = 1;",
                f"EA = 0; {first} EA = 1; EA = 0; {second} EA = 1;",
                f"{enable} = 0; {first} {enable} = 1;",
                f"EA = 0; {first} {enable} = 0; EA = 1; {second} {enable} = 1;",
            ]
        )

    def program(self) -> Program:
        pick = self.random
        target = pick.choice(list(TARGETS))
        lines = ["#include <8052.h>", "volatile unsigned char sink; volatile unsigned wide;"]
        lines.append(f"void helper(void) {{ {self.block(1, may_call=False)} }}")
        for vector in self.vectors:
            lines.append(f"void h{vector}(void) __interrupt({vector}) {{ {self.block(pick.randint(0, 1))} }}")
        set_up = f"IP = {pick.randrange(32)};"
        if second := TARGETS[target]:
            lines.append(f"__sfr __at({second}) IPH;")
            set_up += f" IPH = {pick.randrange(32)};"
        body = " ".join(self.main_statement() for _ in range(pick.randint(1, 3)))
        enabled = 0x80 + sum(1 << vector for vector in self.vectors)
        rounds = f"for (unsigned char round = 0; round < 60; round++) {{ {body} }}"
        lines.append(f"int main(void) {{ {set_up} IE = {enabled}; {rounds} return 0; }}")
        scale = 1 if target in ("8052", "at89s52", "stc89c52") else 3
        periods = {vector: scale * pick.randint(150, 400) * len(self.vectors) for vector in self.vectors}
        options = ["--target", target, pick.choice(LEVELS)]
        return Program("\n".join(lines) + "\n", options, periods)


def run(command: list[Any]) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)


def arrivals(pick: random.Random, periods: dict[int, int], end: int) -> dict[int, list[int]]:
    """Bursts come as early as they may, since those find the worst cases."""
    together = pick.randrange(300)
    times: dict[int, list[int]] = {}
    for vector, period in periods.items():
        now = together + pick.choice([0, 1, 2, pick.randrange(period)])
        slack = pick.choice([1, 3, period // 2])
        times[vector] = []
        while now < end:
            times[vector].append(now)
            now += period + pick.randrange(slack)
    return times


def served(trace: str) -> tuple[list[tuple[int, int, int]], int, int]:
    """The vector, the start and the end of each run of a handler; when they were first enabled; and the end."""
    runs, active, enabled, now = [], [], 0, 0
    for words in (line.split() for line in trace.splitlines()):
        now = int(words[0])
        if words[1] == "interrupt":
            active.append((int(words[3], 16) // 8, now))
        elif "RETI" in words:
            runs.append((*active.pop(), now))
        elif not enabled and any(word.lower().startswith("0xa8,") for word in words):
            enabled = now
    return runs, enabled, now


def compare(trace: str, requests: dict[int, list[int]], costs: Costs, tally: Tally) -> None:
    runs, enabled, end = served(trace)
    if costs["worst_case_cycles"] is not None and end > costs["worst_case_cycles"]:
        raise Failed(f"the run takes {end} cycles, above {costs['worst_case_cycles']}")
    for handler in costs["handlers"]:
        vector = int(handler["name"][1:])
        if handler["response_cycles"] is None:
            continue
        own = [(start, stop) for number, start, stop in runs if number == vector]
        for request in (time for time in requests[vector] if time >= enabled):
            start, stop = next(((start, stop) for start, stop in own if start > request), (request, end))
            if start - request > handler["latency_cycles"] or stop - request > handler["response_cycles"]:
                bounds = f"{handler['latency_cycles']} and {handler['response_cycles']}"
                raise Failed(f"h{vector} at {request}: {start - request} and {stop - request}, above {bounds}")
            tally.requests += 1
            tally.tightest = max(tally.tightest, (stop - request) / handler["response_cycles"])


def check(binary: Path, seed: int, program: Program, folder: Path, tally: Tally) -> None:
    source, image, cost_file, pins = (folder / name for name in ("a.c", "a.hex", "a.json", "a.pins"))
    source.write_text(program.text, encoding="utf-8")
    for _ in range(ATTEMPTS):
        periods = [f"--period=h{vector}={period}" for vector, period in program.periods.items()]
        built = run([binary, "cc", source, "-o", image, "--costs", cost_file, *program.options, *periods])
        if "error[deadline]" not in built.stderr:
            break
        program.periods = {vector: period * 3 // 2 for vector, period in program.periods.items()}
    else:
        tally.missed_deadlines += 1
        return
    if built.returncode != 0:
        raise Failed(built.stderr)
    costs = json.loads(cost_file.read_text(encoding="utf-8"))
    tally.without_bound += any(handler["response_cycles"] is None for handler in costs["handlers"])
    pick = random.Random(seed)
    for _ in range(RUNS_PER_PROGRAM):
        requests = arrivals(pick, program.periods, min(costs["worst_case_cycles"] or 30_000, 100_000))
        events = sorted((time, vector) for vector, times in requests.items() for time in times)
        lines = ["version 2", *(f"{time} IRQ.{vector}=1" for time, vector in events)]
        pins.write_text("\n".join(lines) + "\n", encoding="utf-8")
        chip = program.options[:2]
        trace = run([binary, "sim", image, *chip, "--halt", costs["halt"], "--pins", pins, "--trace"])
        if trace.returncode != 0:
            raise Failed(trace.stderr)
        compare(trace.stdout, requests, costs, tally)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("target/release/lockstep"), help="the lockstep binary")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="a folder for the programs that fail")
    args = parser.parse_args()

    tally, failures = Tally(), 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(args.first_seed, args.first_seed + args.programs):
            program = Generator(seed).program()
            try:
                check(args.bin, seed, program, Path(folder), tally)
            except Failed as failure:
                failures += 1
                print(f"seed {seed}, {' '.join(program.options)}, periods {program.periods}: {failure}", flush=True)
                if args.keep:
                    args.keep.mkdir(parents=True, exist_ok=True)
                    (args.keep / f"seed_{seed}.c").write_text(program.text, encoding="utf-8")
    print(f"{args.programs} programs, {failures} failures; {tally.requests} requests were compared")
    print(f"{tally.missed_deadlines} may miss a deadline, and {tally.without_bound} have a handler without a bound")
    print(f"the tightest response took {tally.tightest:.0%} of its bound")
    if failures or not tally.requests:
        sys.exit(1)


if __name__ == "__main__":
    main()
