"""The time and memory that commands take, for the benchmarks beside this file."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass

ROUNDS = 3


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float


def measure(commands: list[list[str]], folder: str) -> Usage | None:
    """The total wall time and the peak memory of the commands, or None if one fails."""
    started = time.perf_counter()
    kilobytes = 0
    for command in commands:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, resources = os.wait4(process.pid, 0)
        if status != 0:
            return None
        kilobytes = max(kilobytes, resources.ru_maxrss)
    return Usage(time.perf_counter() - started, kilobytes / 1024)


def quickest(commands: list[list[str]], rounds: int = ROUNDS) -> Usage | None:
    """The commands run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        usages = [measure(commands, folder) for _ in range(rounds)]
    return min((usage for usage in usages if usage), key=lambda usage: usage.seconds, default=None)
