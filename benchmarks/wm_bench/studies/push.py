"""Train an objective on frames of the pushing scene, then plan to goal images with it."""

import time
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import torch

from wm_agents import checkpoint
from wm_agents.batch import Batch
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.objectives import OBJECTIVES, Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.objectives.frozen import FrozenEncoder
from wm_agents.planner import PlannerSettings
from wm_agents.trainer import TrainSettings, train
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.studies import push_control, push_probes
from wm_bench.studies.push_data import DataSettings, PushData
from wm_envs.nuisance import Patch

TRAINING = TrainSettings(
    steps=12_000, learning_rate=3e-3, warmup=50, weight_decay=0.01, clip=1.0, bf16=True
)
PLANNER = PlannerSettings(
    horizon=5,
    samples=64,
    iterations=8,
    elites=8,
    deviation=0.2,
    limit=0.6,
    block=5,
    shrink=True,
    shared_noise=0.8,
    memory=1,
)


@dataclass(frozen=True)
class Tuning:
    """What is tuned for each objective apart, on seeds from 100 up."""

    networks: PixelSettings
    losses: ObjectiveSettings


# In the narrow latent a decoder spends every dimension on the block, and may never find the pusher.
NARROW, WIDE = PixelSettings(latent=8), PixelSettings(latent=16)
TUNINGS = {
    "vae": Tuning(WIDE, ObjectiveSettings(sigma2=10)),
    "obs": Tuning(WIDE, ObjectiveSettings(sigma2=10)),
    "e2c": Tuning(WIDE, ObjectiveSettings(sigma2=40)),
    "dreamer": Tuning(WIDE, ObjectiveSettings(sigma2=10)),
    "jepa": Tuning(NARROW, ObjectiveSettings(sigreg=0.02)),
}


@dataclass(frozen=True)
class PushSettings:
    data: DataSettings = field(default_factory=DataSettings)
    tunings: dict[str, Tuning] = field(default_factory=TUNINGS.copy)
    training: TrainSettings = TRAINING
    refit_steps: int = 5_000
    """For the predictor of an objective whose own cannot be rolled out."""
    planner: PlannerSettings = PLANNER
    tasks: int = 200
    probe_scenes: int = 12_000


_LAPTOP = PushSettings()
PRESETS = {
    "smoke": replace(
        _LAPTOP,
        data=DataSettings(episodes=50, batch=16),
        training=replace(TRAINING, steps=10),
        refit_steps=5,
        planner=replace(PLANNER, samples=20, iterations=2),
        tasks=4,
        probe_scenes=200,
    ),
    "demo": replace(_LAPTOP, training=replace(TRAINING, steps=8_000), refit_steps=4_000),
    "laptop": _LAPTOP,
}


def form(objective: str) -> str:
    """On pixels JEPA takes its full form, with SIGReg, which is the one known to train."""
    return "full" if objective == "jepa" else "simplified"


def run(cell: Cell, settings: PushSettings, worker: Worker) -> Outcome:
    """The cell's condition is the nuisance."""
    size = settings.data.size
    tasks = push_control.GoalTasks(settings.tasks, cell.seed, nuisance=cell.condition, size=size)
    if cell.objective == "random":
        return _outcome(tasks.attempt(push_control.random_agent(tasks, cell.seed)))
    if cell.objective == "oracle":
        return _outcome(
            tasks.attempt(push_control.oracle_agent(tasks, settings.planner, cell.seed))
        )

    patch = Patch(cell.condition)
    data = PushData.collect(settings.data, patch, cell.seed, worker.device)
    torch.manual_seed(cell.seed)
    started = time.perf_counter()
    model, loss = train_model(cell.objective, data, settings, worker)
    metrics = {"loss": loss, "train_seconds": time.perf_counter() - started}
    metrics |= push_probes.measure(
        model, patch, size, settings.probe_scenes, cell.seed, worker.device
    )
    agent = push_control.model_agent(model, tasks, settings.planner, cell.seed, worker.device)
    outcome = _outcome(tasks.attempt(agent))
    return Outcome(outcome.metrics | metrics, outcome.per_task, checkpoint.dumps(model))


class Batches(Protocol):
    """A source of training windows."""

    action_size: int

    def median_frame(self) -> torch.Tensor: ...

    def next_batch(self) -> Batch: ...


def train_model(
    objective: str, data: Batches, settings: PushSettings, worker: Worker
) -> tuple[Objective, float]:
    """A model that can be rolled out, and its objective's final loss."""
    tuning = settings.tunings[objective]
    networks = PixelNetworks(data.median_frame(), data.action_size, tuning.networks)
    model = OBJECTIVES[objective](networks, tuning.losses)
    loss = train(model, data.next_batch, settings.training, worker.device, worker.progress)
    if not model.rolls_out:
        refit = FrozenEncoder(model, networks.predictor())
        refitting = replace(settings.training, steps=settings.refit_steps)
        train(refit, data.next_batch, refitting, worker.device, worker.progress)
        model.predictor = refit.predictor
    return model, loss


def _outcome(solved: np.ndarray) -> Outcome:
    return Outcome(
        {"success": float(solved.mean()), "tasks": len(solved)}, solved.astype(int).tolist()
    )
