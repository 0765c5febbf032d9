"""What a worker is given, what it does with it, and what it tells the runner.

A job and its events hold all that either side needs, so the two need not share a disk.
"""

import io
import random
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import torch

from wm_bench.experiments import experiment_of
from wm_bench.runs.cell import Cell, Outcome, Worker
from wm_bench.runs.store import versions
from wm_bench.user_objectives import Source, own_class

SNAPSHOT_FORMAT = 1
TELL_EVERY = 0.5
"""Seconds between two `Step`s."""


@dataclass(frozen=True)
class Job:
    """One cell, or the cells of all conditions if their experiment runs those at once."""

    name: str
    cells: list[Cell]
    settings: Any
    device: torch.device
    source: Source | None
    snapshots: Mapping[int, bytes]
    """Of an earlier try, by the number of the training."""
    snapshot_seconds: float


@dataclass(frozen=True)
class Step:
    done: int
    total: int


@dataclass(frozen=True)
class Snapshot:
    number: int
    contents: bytes


@dataclass(frozen=True)
class Done:
    outcomes: list[Outcome]
    versions: dict[str, str]
    """Of the worker's packages."""


@dataclass(frozen=True)
class Failed:
    error: str
    traceback: str = ""
    lost: bool = False
    """Its process or machine died, which need not be the job's fault."""


Event = Step | Snapshot | Done | Failed


def work(job: Job, tell: Callable[[Event], None]) -> Done | Failed:
    # One thread each, so that a result does not depend on how the run is spread.
    torch.set_num_threads(1)
    first, link = job.cells[0], _Link(job, tell)
    # For a user's loss. Our experiments pass their generators, or seed PyTorch's.
    random.seed(first.seed)
    np.random.seed(first.seed % 2**32)  # noqa: NPY002
    try:
        own = own_class(first.objective, job.source)
        worker = Worker(job.device, link.track, link.next_snapshots, link.clock, own)
        experiment = experiment_of(first)
        if experiment.run_conditions:
            outcomes = experiment.run_conditions(first, job.settings, worker)
            return Done([outcomes[cell.condition] for cell in job.cells], versions())
        return Done([experiment.run(first, job.settings, worker)], versions())
    except Exception as error:
        return Failed(f"{type(error).__name__}: {error}", traceback.format_exc())


class _Link:
    """A job's line to the runner."""

    def __init__(self, job: Job, tell: Callable[[Event], None]) -> None:
        self.job, self.tell, self.trainings = job, tell, count()
        self.earlier = 0.0
        """The seconds that resumed trainings had taken."""
        self.told = time.perf_counter()

    def clock(self) -> float:
        return time.perf_counter() + self.earlier

    def track(self, steps: range) -> Iterator[int]:
        for step in steps:
            if (now := time.perf_counter()) > self.told + TELL_EVERY:
                self.told = now
                self.tell(Step(step, steps.stop))
            yield step

    def next_snapshots(self) -> "_Snapshots":
        return _Snapshots(self, next(self.trainings))


class _Snapshots:
    def __init__(self, link: _Link, number: int) -> None:
        self.link, self.number = link, number
        self.started, self.saved = link.clock(), time.perf_counter()

    def load(self) -> dict[str, Any] | None:
        if not (contents := self.link.job.snapshots.get(self.number)):
            return None
        snapshot = torch.load(io.BytesIO(contents), "cpu", weights_only=True)
        if (found := snapshot["format_version"]) != SNAPSHOT_FORMAT:
            raise ValueError(f"its snapshot has format {found}; we read format {SNAPSHOT_FORMAT}")
        self.link.earlier += snapshot["seconds"]
        return snapshot

    def is_due(self) -> bool:
        return time.perf_counter() >= self.saved + self.link.job.snapshot_seconds

    def save(self, snapshot: dict[str, Any]) -> None:
        head = {"format_version": SNAPSHOT_FORMAT, "seconds": self.link.clock() - self.started}
        torch.save(snapshot | head, buffer := io.BytesIO())
        self.link.tell(Snapshot(self.number, buffer.getvalue()))
        self.saved = time.perf_counter()
