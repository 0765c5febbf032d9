"""From a source to an agent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import torch

from wm_agents import trainer
from wm_agents.agent import Agent
from wm_agents.batch import Batch
from wm_agents.curves import Curves, LossLog
from wm_agents.distance import error_weights
from wm_agents.erasing.eraser import eraser_of
from wm_agents.networks.pixels import ChosenNetworks
from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES, Objective
from wm_agents.objectives.frozen import FrozenEncoder
from wm_agents.resting import at_rest
from wm_agents.world_model import WorldModel
from wm_bench.cell import Worker
from wm_bench.pixels.nuisances import Keywords, described
from wm_bench.pixels.own_training import Data, fitted
from wm_bench.pixels.setups import Setup, Tuning
from wm_bench.pixels.source import Source

Watch = Callable[[Objective, int, int], None]
"""Is given the model, its training's steps, and how many of them are done."""


@dataclass(frozen=True)
class Trained:
    agent: Agent
    metrics: dict[str, float]
    curves: Curves


def train(
    objective: str,
    source: Source,
    keywords: Keywords,
    setup: Setup,
    seed: int,
    worker: Worker,
    watch: Watch | None = None,
) -> Trained:
    """If the worker has an objective of its own, that is trained with the tuning of `objective`."""
    tuning, device, curves = setup.tunings[objective], worker.device, Curves(worker.log)
    data, frames = source.data(source.nuisance(keywords), tuning.data, seed, device), 0

    def next_batch() -> Batch:
        nonlocal frames
        frames += tuning.data.window * tuning.data.batch
        return data.next_batch()

    torch.manual_seed(seed)
    if on_gpu := device.type == "cuda":
        torch.cuda.init()  # Until then a GPU that is named by its number has no statistics.
        torch.cuda.reset_peak_memory_stats(device)
    started, metrics = worker.clock(), dict[str, float]()
    if worker.fit:
        model = fitted(worker.fit, Data(next_batch, data.action_size), tuning, seed)
    else:
        networks = source.networks(data, tuning.networks)
        model, loss = train_model(objective, networks, next_batch, tuning, worker, curves, watch)
        metrics = {"loss": loss} | curves.final() | {"train_steps": tuning.training.steps}
    metrics |= {"train_seconds": worker.clock() - started, "train_frames": frames}
    if eraser := eraser_of(model):
        metrics |= eraser.metrics()
    if on_gpu:
        metrics["peak_gpu_bytes"] = torch.cuda.max_memory_allocated(device)
    weights, first = None, data.next_batch().to(device)
    _check_predictions(model, first)
    if tuning.distance_floor is not None:
        batches = (data.next_batch().to(device) for _ in range(tuning.error_batches - 1))
        weights = error_weights(model, chain([first], batches), tuning.distance_floor)
    origin = {"patch": described(keywords), "seed": seed}
    origin |= {"tasks": setup.tasks, "probe_scenes": setup.probe_scenes}
    planner, sizes = setup.planner_of(objective), (tuning.data.size, source.action_size)
    agent = Agent(model, planner, *sizes, weights, not worker.fit, origin, device, source.actions)
    source.adopt(agent)
    return Trained(agent, metrics, curves)


def train_model(
    objective: str,
    networks: ChosenNetworks,
    next_batch: Callable[[], Batch],
    tuning: Tuning,
    worker: Worker,
    log: LossLog | None = None,
    watch: Watch | None = None,
) -> tuple[Objective, float]:
    """A model that can be rolled out, and its objective's final loss."""

    def fit(model: Objective, training: trainer.TrainSettings, log: LossLog | None) -> float:
        place = worker.device, worker.progress, log, worker.snapshots()
        told = partial(watch, model, training.steps) if watch and log else None
        return trainer.train(model, next_batch, training, *place, told)

    kind = worker.kind or (FULL_OBJECTIVES if tuning.full else OBJECTIVES)[objective]
    model = kind(networks, tuning.losses)
    loss = fit(model, tuning.training, log)
    if not model.rolls_out:
        refit = FrozenEncoder(model, networks.predictor())
        fit(refit, replace(tuning.training, steps=tuning.refit_steps), None)
        model.predictor = refit.predictor
    return model, loss


def _check_predictions(model: WorldModel, batch: Batch) -> None:
    """The last step can leave weights that are finite, yet so large that the model overflows."""
    with at_rest(model, batch.actions.device), torch.no_grad():
        predicted = model.predict(model.encode(batch.observations[0]), batch.actions[0])
    if not predicted.isfinite().all():
        raise FloatingPointError(
            "training diverged: the trained model's predictions hold NaN or infinity. Try a lower "
            "learning rate"
        )
