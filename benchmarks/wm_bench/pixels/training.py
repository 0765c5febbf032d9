"""From batches to an agent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import torch

from wm_agents import trainer
from wm_agents.agent import Agent
from wm_agents.batch import Batch
from wm_agents.curves import Curves
from wm_agents.distance import error_weights
from wm_agents.erasing.eraser import eraser_of
from wm_agents.networks.pixels import ChosenNetworks, PixelNetworks, PixelSettings
from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES, Objective
from wm_agents.objectives.frozen import FrozenEncoder
from wm_agents.resting import at_rest
from wm_bench.measures import probes
from wm_bench.measures.evaluation import patch_of
from wm_bench.pixels.data import Batches
from wm_bench.pixels.settings import Law, Setup
from wm_bench.pixels.world import PixelWorld
from wm_bench.runs.cell import Worker

SHARE_EVERY, SHARE_SCENES = 100, 32
"""For the curve of `patch_share`: the steps between two points, and the scenes of each."""

Watch = Callable[[Objective, int, int], None]
"""Is given the model, its training's steps, and how many of them are done."""
Maker = Callable[[PixelSettings], ChosenNetworks]


@dataclass(frozen=True)
class Trained:
    agent: Agent
    metrics: dict[str, float]
    curves: Curves


def train(
    objective: str,
    data: Batches,
    setup: Setup,
    seed: int,
    worker: Worker,
    world: PixelWorld | None,
    law: Law,
    networks: Maker | None = None,
) -> Trained:
    """If the worker has an objective of its own, that is trained with the tuning of `objective`.

    `world` and `law` are where the data are from. `networks` are by default those for frames.
    """
    setup.check_blocks()
    device, curves = worker.device, Curves(worker.log)
    watch = None
    if world and worker.show:
        watch = _share_shower(world, law, setup.data.size, seed, worker)
    torch.manual_seed(seed)
    if on_gpu := device.type == "cuda":
        torch.cuda.init()  # Until then a GPU that is named by its number has no statistics.
        torch.cuda.reset_peak_memory_stats(device)
    started = worker.clock()
    model, loss = train_model(objective, data, setup, worker, curves, watch, networks)
    metrics = {"loss": loss, "train_seconds": worker.clock() - started}
    metrics |= curves.final() | {"train_steps": setup.training_of(objective).steps}
    if blind := setup.training_of(objective).blind:
        metrics["blind"] = blind
    if eraser := eraser_of(model):
        metrics["erased_values"] = int(eraser.erased.sum())
    if on_gpu:
        metrics["peak_gpu_bytes"] = torch.cuda.max_memory_allocated(device)
    weights, first = None, data.next_batch().to(device)
    _check_predictions(model, first)
    if setup.distance_floor is not None:
        batches = (data.next_batch().to(device) for _ in range(setup.error_batches - 1))
        weights = error_weights(model, chain([first], batches), setup.distance_floor)
    origin = {"world": world and world.name, "patch": dict(law), "seed": seed}
    origin |= {"tasks": setup.tasks, "probe_scenes": setup.probe_scenes}
    sizes = setup.data.size, data.action_size // setup.data.action_size(1)
    actions = world.actions if world else None
    agent = Agent(model, setup.planner, *sizes, weights, True, origin, device, actions)
    return Trained(agent, metrics, curves)


def train_model(
    objective: str,
    data: Batches,
    setup: Setup,
    worker: Worker,
    log: trainer.Log | None = None,
    watch: Watch | None = None,
    make: Maker | None = None,
) -> tuple[Objective, float]:
    """A model that can be rolled out, and its objective's final loss."""

    def fit(model: Objective, training: trainer.TrainSettings, log: trainer.Log | None) -> float:
        place = worker.device, worker.progress, log, worker.snapshots()
        told = partial(watch, model, training.steps) if watch and log else None
        return trainer.train(model, data.next_batch, training, *place, told)

    tuning = setup.tunings[objective]
    make = make or partial(PixelNetworks, data.median_frame(), data.action_size)
    networks = make(tuning.networks)
    kind = worker.own or (FULL_OBJECTIVES if setup.full else OBJECTIVES)[objective]
    model = kind(networks, tuning.losses)
    loss = fit(model, setup.training_of(objective), log)
    if not model.rolls_out:
        refit = FrozenEncoder(model, networks.predictor())
        fit(refit, replace(setup.training, steps=setup.refit_steps, blind=0.0), None)
        model.predictor = refit.predictor
    return model, loss


def _check_predictions(model: Objective, batch: Batch) -> None:
    """The last step can leave weights that are finite, yet so large that the model overflows."""
    with at_rest(model, batch.actions.device), torch.no_grad():
        predicted = model.predict(model.encode(batch.observations[0]), batch.actions[0])
    if not predicted.isfinite().all():
        raise FloatingPointError(
            "training diverged: the trained model's predictions hold NaN or infinity. Try a lower "
            "learning rate"
        )


def _share_shower(world: PixelWorld, law: Law, size: int, seed: int, worker: Worker) -> Watch:
    count = SHARE_SCENES * probes.DRAWS
    sample = probes.Sample(world.scenes(SHARE_SCENES, seed, size), count, patch_of(law), seed)

    def watch(model: Objective, steps: int, done: int) -> None:
        if worker.show and (done % SHARE_EVERY == 0 or done in (trainer.READ_EVERY, steps)):
            with at_rest(model, worker.device):
                worker.show(done, {"patch_share": sample.share(model, worker.device, SHARE_SCENES)})

    return watch
