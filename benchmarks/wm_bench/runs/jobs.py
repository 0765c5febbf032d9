"""What a worker is given, what it does with it, and what it tells the runner.

A job and its events hold all that either side needs, so the two need not share a disk.
"""

import io
import math
import pickle
import random
import time
import traceback
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import Any, Literal

import numpy as np
import torch

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.given.helpers import Helpers, frozen
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.store import versions
from wm_bench.runs.stored_settings import departures
from wm_envs import user_code

SNAPSHOT_FORMAT = 3
TELL_EVERY = 0.5
"""Seconds between two `Step`s."""
REHEARSED_STEPS = 12
"""Of each training, in a dry run."""
WARM_UP, REHEARSED = 1 / 200, 1 / 10
"""The shares of a cell's other work that a dry run does: first untimed, and then timed."""


@dataclass(frozen=True)
class Order:
    """What a cell needs beyond its name. Code is as `user_code.dumps` gives it."""

    experiment: bytes
    """With its world."""
    settings: Any
    together: bool = False
    """Whether the experiment runs all conditions at once."""
    objective: bytes | None = None
    """A user's class or function, and the values for its settings."""
    stamp: dict[str, Any] = field(default_factory=dict)
    """What the cell records of its making."""
    helpers: Helpers = field(default_factory=dict)
    """The user's files, as they were when the stamp was made."""
    controls: Sequence[str] = ()
    """Variants that must be stored with it."""

    @classmethod
    def of(cls, experiment: Experiment, settings: Any) -> "Order":
        working = replace(experiment, presets={}, section=repr, on=None, under=None)
        return cls(user_code.dumps(working), settings, bool(experiment.run_conditions))


@dataclass(frozen=True)
class Job:
    """One cell, or the cells of all conditions if their experiment runs those at once."""

    name: str
    cells: list[Cell]
    order: Order
    device: torch.device
    snapshots: Mapping[int, bytes] = field(default_factory=dict)
    """Of an earlier try, by the number of the training."""
    snapshot_seconds: float = math.inf
    watched: bool = False
    """Whether to tell of its curves."""
    purpose: Literal["rows", "tryout", "rehearsal"] = "rows"
    """A tryout takes a few steps of each training, to see that it runs. A rehearsal also does
    only a little of the other work, for an estimate of its time."""
    control_of: Cell | None = None
    trained: bytes | None = None
    """The checkpoint of that cell."""


@dataclass(frozen=True)
class Step:
    done: int
    total: int


@dataclass(frozen=True)
class CurvePoint:
    step: int
    values: dict[str, float]


@dataclass(frozen=True)
class Snapshot:
    number: int
    contents: bytes


@dataclass(frozen=True)
class Done:
    outcomes: list[Outcome]
    versions: dict[str, str]
    """Of the worker's packages."""
    seconds: float = 0.0
    """Of a rehearsal: how long the whole job should take."""


@dataclass(frozen=True)
class Failed:
    error: str
    traceback: str = ""
    lost: bool = False
    """Its process or machine died, which need not be the job's fault."""


Event = Step | CurvePoint | Snapshot | Done | Failed


def work(job: Job, tell: Callable[[Event], None]) -> Done | Failed:
    # One thread each, so that a result does not depend on how the run is spread.
    torch.set_num_threads(1)
    # For a user's loss. Our experiments pass their generators, or seed PyTorch's.
    random.seed(seed := job.cells[0].seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    order, link = job.order, _Link(job, tell)
    try:
        if job.device.type == "cuda" and job.device.index is not None:
            torch.cuda.set_device(job.device)  # For a user's code, and to spare GPU 0 a context.
        with frozen(order.helpers):
            kind, values = pickle.loads(order.objective) if order.objective else (None, {})
            own = kind.with_settings(values) if kind and values else kind
            progress = link.track if job.purpose == "rows" else link.skim
            worker = Worker(job.device, progress, link.next_snapshots, link.clock, own)
            worker = replace(worker, trained=job.trained)
            if job.watched:
                worker = replace(worker, log=link.log, show=link.show)
            if job.purpose == "rehearsal":
                return Done([], {}, _rehearse(job, worker, link))
            return Done(_outcomes(job, order.settings, worker), versions())
    except (Exception, SystemExit) as error:
        return Failed(f"{type(error).__name__}: {error}", traceback.format_exc())


def snapshot_fault(contents: bytes, job: Job, number: int) -> str | None:
    """Why that training of the job cannot go on from it."""
    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            if archive.testzip():
                return "its checksum is wrong"
        snapshot = torch.load(io.BytesIO(contents), "cpu", weights_only=True)
        if (version := snapshot["format_version"]) != SNAPSHOT_FORMAT:
            return f"it has format {version}, and this release reads {SNAPSHOT_FORMAT}"
        changed = departures(snapshot["made_with"], job.order.stamp)
        is_other = changed or snapshot["owner"] != [job.name, number]
    except Exception as error:  # What torch raises depends on where the damage lies.
        return f"it does not open ({type(error).__name__})"
    return "it is of another training" if is_other else None


def _outcomes(job: Job, settings: Any, worker: Worker) -> list[Outcome]:
    experiment, cell = _experiment(job.order.experiment), job.cells[0].unswept
    if not experiment.run_conditions:
        return [experiment.run(cell, settings, worker)]
    outcomes = experiment.run_conditions(cell, settings, worker)
    return [outcomes[cell.condition] for cell in job.cells]


def _rehearse(job: Job, worker: Worker, link: "_Link") -> float:
    settings, share = job.order.settings, 1.0
    if shrunk := _experiment(job.order.experiment).shrunk:
        _outcomes(job, shrunk(settings, WARM_UP), worker)
        settings, share = shrunk(settings, REHEARSED), REHEARSED
    started, link.trained = link.clock(), 0.0
    _outcomes(job, settings, worker)
    return link.trained + max(link.clock() - started - link.trained, 0) / share


@lru_cache(1)
def _experiment(pickled: bytes) -> Experiment:
    """It is kept for the next job, with the episodes that its world has collected."""
    return pickle.loads(pickled)


class _Link:
    """A job's line to the runner."""

    def __init__(self, job: Job, tell: Callable[[Event], None]) -> None:
        self.job, self.tell, self.trainings = job, tell, count()
        self.earlier = 0.0
        """The seconds that resumed trainings had taken, or that skimmed ones were spared."""
        self.trained = 0.0
        """The seconds that skimmed trainings would have taken."""
        self.told = time.perf_counter()

    def clock(self) -> float:
        return time.perf_counter() + self.earlier

    def track(self, steps: range) -> Iterator[int]:
        for step in steps:
            if (now := time.perf_counter()) > self.told + TELL_EVERY:
                self.told = now
                self.tell(Step(step, steps.stop))
            yield step

    def skim(self, steps: range) -> Iterator[int]:
        """The first steps and the last. The clock moves on as if the others had been taken."""
        times = []
        for step in steps[:REHEARSED_STEPS]:
            started = time.perf_counter()
            yield step
            times.append(time.perf_counter() - started)
        if left := steps[REHEARSED_STEPS:]:
            yield left[-1]
            self.earlier += (len(left) - 1) * float(np.median(times))
        self.trained += sum(times) + len(left) * float(np.median(times or [0]))

    def log(self, step: int, terms: dict[str, float]) -> None:
        self.show(step, {f"loss_{name}": value for name, value in terms.items()})

    def show(self, step: int, values: dict[str, float]) -> None:
        self.tell(CurvePoint(step, values))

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
        self.link.earlier += snapshot["seconds"]
        return snapshot

    def is_due(self) -> bool:
        return time.perf_counter() >= self.saved + self.link.job.snapshot_seconds

    def save(self, snapshot: dict[str, Any]) -> None:
        head = {
            "format_version": SNAPSHOT_FORMAT,
            "seconds": self.link.clock() - self.started,
            "owner": [self.link.job.name, self.number],
            "made_with": self.link.job.order.stamp,
        }
        torch.save(snapshot | head, buffer := io.BytesIO())
        self.link.tell(Snapshot(self.number, buffer.getvalue()))
        self.saved = time.perf_counter()
