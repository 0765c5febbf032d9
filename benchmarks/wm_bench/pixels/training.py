"""From batches of frames to an agent."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from wm_agents import trainer
from wm_agents.agent import Agent
from wm_agents.curves import Curves
from wm_agents.distance import error_weights
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES, Objective
from wm_agents.objectives.frozen import FrozenEncoder
from wm_bench.pixels.data import Batches
from wm_bench.pixels.settings import Setup
from wm_bench.runs.cell import Worker

ERROR_BATCHES = 16


@dataclass(frozen=True)
class Trained:
    agent: Agent
    metrics: dict[str, float]
    curves: Curves


def train(
    objective: str, data: Batches, setup: Setup, seed: int, worker: Worker, **origin: Any
) -> Trained:
    """If the worker has an objective of its own, that is trained with the tuning of `objective`.

    `origin` is stored with the agent, to say where it was trained.
    """
    setup.check_blocks()
    device, curves = worker.device, Curves()
    torch.manual_seed(seed)
    if on_gpu := device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    started = worker.clock()
    model, loss = train_model(objective, data, setup, worker, curves)
    metrics = {"loss": loss, "train_seconds": worker.clock() - started}
    metrics |= curves.final() | {"train_steps": setup.training_of(objective).steps}
    if on_gpu:
        metrics["peak_gpu_bytes"] = torch.cuda.max_memory_allocated()
    weights = None
    if setup.distance_floor is not None:
        batches = (data.next_batch().to(device) for _ in range(ERROR_BATCHES))
        weights = error_weights(model, batches, setup.distance_floor)
    origin |= {"seed": seed, "tasks": setup.tasks, "probe_scenes": setup.probe_scenes}
    sizes = setup.data.size, data.action_size // setup.data.action_size(1)
    agent = Agent(model, setup.planner, *sizes, weights, origin=origin, device=device)
    return Trained(agent, metrics, curves)


def train_model(
    objective: str, data: Batches, setup: Setup, worker: Worker, log: trainer.Log | None = None
) -> tuple[Objective, float]:
    """A model that can be rolled out, and its objective's final loss."""

    def fit(model: Objective, training: trainer.TrainSettings, log: trainer.Log | None) -> float:
        place = worker.device, worker.progress, log, worker.snapshots()
        return trainer.train(model, data.next_batch, training, *place)

    tuning = setup.tunings[objective]
    networks = PixelNetworks(data.median_frame(), data.action_size, tuning.networks)
    kind = worker.own or (FULL_OBJECTIVES if setup.full else OBJECTIVES)[objective]
    model = kind(networks, tuning.losses)
    loss = fit(model, setup.training_of(objective), log)
    if not model.rolls_out:
        refit = FrozenEncoder(model, networks.predictor())
        fit(refit, replace(setup.training, steps=setup.refit_steps, blind=0.0), None)
        model.predictor = refit.predictor
    return model, loss
