"""How soon the command answers, beside a Python that only imports numpy."""

import subprocess
import sys
from collections.abc import Iterator

from wm_bench.speed.comparisons import Comparison, Rate, batched, compare

TARGET = 1 / 3
CALLS = {
    "wm-bench --help": ("--help", 0),
    "wm-bench scores": ("scores --variance 2 3 --persistence 0.6 0 --control 0.5 0 --k 1", 0),
    "refusing an unknown flag": ("run modes --no-such-flag", 2),
}
"""The arguments of each, and the status with which it must end."""


def measure(seconds: float) -> Iterator[Comparison]:
    numpy = _starts("import numpy", "", 0)
    for name, call in CALLS.items():
        ours = _starts("from wm_bench.cli import main; main()", *call)
        yield compare(name, ours, "importing numpy", numpy, TARGET, seconds)


def _starts(code: str, arguments: str, status: int) -> Rate:
    def start() -> None:
        command = [sys.executable, "-P", "-c", code, *arguments.split()]
        ended = subprocess.run(command, capture_output=True, text=True)
        if ended.returncode != status:
            raise OSError(f"{code} {arguments} ended with {ended.returncode}:\n{ended.stderr}")

    return batched(start, 1)
