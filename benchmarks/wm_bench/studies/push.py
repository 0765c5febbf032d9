"""Train an objective on frames of the pushing scene, then plan to goal images with it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, cast

import torch

from wm_agents import checkpoint
from wm_agents.batch import Batch
from wm_agents.curves import Curves
from wm_agents.distance import error_weights
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import OBJECTIVES, Objective
from wm_agents.objectives.frozen import FrozenEncoder
from wm_agents.objectives.full import FULL_OBJECTIVES
from wm_agents.trainer import Log, train
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.own import tuned_as
from wm_bench.studies import push_control, push_probes
from wm_bench.studies.push_data import PushData
from wm_bench.studies.push_presets import PRESETS
from wm_bench.studies.push_settings import (
    NARROW,
    PLANNER,
    TRAINING,
    TUNINGS,
    WIDE,
    PushSettings,
    Tuning,
)
from wm_envs.nuisance import Patch

__all__ = [
    "NARROW",
    "PLANNER",
    "PRESETS",
    "TRAINING",
    "TUNINGS",
    "WIDE",
    "Law",
    "PushSettings",
    "Trained",
    "Tuning",
    "form",
    "run",
    "run_under",
    "success",
    "train_model",
]

ERROR_BATCHES = 16

Law = Mapping[str, Any]
"""The keywords of a `Patch`."""


def form(objective: str) -> str:
    """Under `PRESETS` JEPA takes its full form, with SIGReg, which is the one known to train."""
    return "full" if objective == "jepa" else "simplified"


def run(cell: Cell, settings: PushSettings, worker: Worker) -> Outcome:
    """The cell's condition is the nuisance."""
    return run_under({"nuisance": cell.condition}, cell, settings, worker)


def run_under(law: Law, cell: Cell, settings: PushSettings, worker: Worker) -> Outcome:
    """Train and test under one patch."""
    if worker.own or cell.objective in OBJECTIVES:
        trained = Trained(law, cell, settings, worker)
        return trained.outcome(trained.attempt(law))
    tasks = _tasks(law, cell, settings)
    if cell.objective == "random":
        agent = push_control.random_agent(tasks, cell.seed)
    elif cell.objective == "oracle":
        agent = push_control.oracle_agent(tasks, settings.planner, cell.seed)
    else:
        agent = push_control.walking_agent(tasks)
    tasks.attempt(agent)
    return success(tasks)


class Trained:
    """A cell's model, trained and probed under one patch, and ready to plan under any."""

    def __init__(self, law: Law, cell: Cell, settings: PushSettings, worker: Worker) -> None:
        self.cell, self.settings, self.device = cell, settings, worker.device
        _check_blocks(settings)
        patch, objective, device = Patch(**law), tuned_as(cell.objective, worker), worker.device
        data = PushData.collect(settings.data_of(objective), patch, cell.seed, device)
        torch.manual_seed(cell.seed)
        if on_gpu := device.type == "cuda":
            torch.cuda.reset_peak_memory_stats()
        started, self.curves, full = worker.clock(), Curves(), cell.form == "full"
        self.model, loss = train_model(objective, data, settings, worker, self.curves, full)
        self.metrics = {"loss": loss, "train_seconds": worker.clock() - started}
        self.metrics |= self.curves.final() | {"train_steps": settings.training_of(objective).steps}
        if on_gpu:
            self.metrics["peak_gpu_bytes"] = torch.cuda.max_memory_allocated()
        self.metrics |= push_probes.measure(
            self.model, patch, settings.data.size, settings.probe_scenes, cell.seed, device
        )
        self.background = cast(PixelNetworks, self.model.networks).background
        self.weights = None
        if settings.distance_floor is not None:
            batches = (data.next_batch().to(device) for _ in range(ERROR_BATCHES))
            self.weights = error_weights(self.model, batches, settings.distance_floor)

    def attempt(self, law: Law) -> push_control.GoalTasks:
        """The seed's tasks under that patch, once the model has tried them."""
        tasks = _tasks(law, self.cell, self.settings)
        planner, seed = self.settings.planner, self.cell.seed
        tasks.attempt(
            push_control.model_agent(self.model, tasks, planner, seed, self.device, self.weights)
        )
        return tasks

    def outcome(self, tasks: push_control.GoalTasks) -> Outcome:
        solved, details = success(tasks), {"losses": self.curves.points()}
        metrics = solved.metrics | self.metrics
        return Outcome(metrics, solved.per_task, checkpoint.dumps(self.model), details)


def success(tasks: push_control.GoalTasks) -> Outcome:
    """Of tasks that were attempted."""
    metrics = {"success": float(tasks.solved.mean()), "tasks": len(tasks.solved)}
    return Outcome(metrics, tasks.solved.astype(int).tolist())


def _tasks(law: Law, cell: Cell, settings: PushSettings) -> push_control.GoalTasks:
    _check_blocks(settings)
    return push_control.GoalTasks(settings.tasks, cell.seed, size=settings.data.size, **law)


def _check_blocks(settings: PushSettings) -> None:
    for name in ("block", "memory"):
        if getattr(settings.data, name) != getattr(settings.planner, name):
            raise ValueError(f"data.{name} and planner.{name} must be equal")


class Batches(Protocol):
    """A source of training windows."""

    action_size: int

    def median_frame(self) -> torch.Tensor: ...

    def next_batch(self) -> Batch: ...


def train_model(
    objective: str,
    data: Batches,
    settings: PushSettings,
    worker: Worker,
    log: Log | None = None,
    full: bool = False,
) -> tuple[Objective, float]:
    """A model that can be rolled out, and its objective's final loss.

    `full` chooses the form, except for JEPA, whose tuning does. If the worker has a user's
    objective, that is trained, with the tuning of `objective`.
    """
    tuning = settings.tunings[objective]
    networks = PixelNetworks(data.median_frame(), data.action_size, tuning.networks)
    kind = worker.own or (FULL_OBJECTIVES if full else OBJECTIVES)[objective]
    model = kind(networks, tuning.losses)
    training = settings.training_of(objective)
    loss = train(
        model, data.next_batch, training, worker.device, worker.progress, log, worker.snapshots()
    )
    if not model.rolls_out:
        refit = FrozenEncoder(model, networks.predictor())
        refitting = replace(settings.training, steps=settings.refit_steps, blind=0.0)
        train(
            refit,
            data.next_batch,
            refitting,
            worker.device,
            worker.progress,
            None,
            worker.snapshots(),
        )
        model.predictor = refit.predictor
    return model, loss
