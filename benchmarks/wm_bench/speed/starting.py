"""How soon the command answers, beside a Python that only imports numpy, and an env steps."""

import statistics
import subprocess
import sys
from collections.abc import Iterator

from wm_bench.speed.comparisons import PUSH, Comparison, Rate, batched, compare

TARGET = 1 / 3
FIRST_STEP = f"import gymnasium as gym; env = gym.make('{PUSH}'); env.reset(); env.step([0, 0])"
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


def first_step_seconds() -> float:
    """A new Python's import and first step with pixels, from a warm cache: the median of 5."""
    _, *rates = (_starts(FIRST_STEP, "", 0)(0) for _ in range(1 + 5))
    return 1 / statistics.median(rates)


def _starts(code: str, arguments: str, status: int) -> Rate:
    def start() -> None:
        command = [sys.executable, "-P", "-c", code, *arguments.split()]
        ended = subprocess.run(command, capture_output=True, text=True)
        if ended.returncode != status:
            raise OSError(f"{code} {arguments} ended with {ended.returncode}:\n{ended.stderr}")

    return batched(start, 1)
