"""Train an objective with a latent of one number on many systems of two modes.

Linear forms train on all the systems at once, and any other on one after another.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch

from wm_agents import probes, theory
from wm_agents.batch import condense
from wm_agents.objectives import OBJECTIVES, Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.restarts import fit_linear
from wm_agents.settings import at_least_one
from wm_agents.trainer import TrainSettings
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import plane
from wm_bench.linear.data import PROBING, TRAINING, ModeEpisodes, strided
from wm_bench.linear.full import FullSettings, train_full
from wm_bench.linear.train_and_plan import fit_metrics, mode_metrics, solve
from wm_envs.modes import ModeSystem

_SAMPLED = FullSettings(window=3, batch=256, training=TrainSettings(250, 0.05, 10, clip=10.0))


@dataclass(frozen=True)
class PairSettings:
    losses: ObjectiveSettings = ObjectiveSettings()
    training_episodes: int = 800
    """Episodes of training data from each system."""
    probe_episodes: int = 40
    """Held-out episodes of each system, on which the probes are scored."""
    restarts: int = 8
    """Trainings of a linear form from new weights. The one of the lowest loss is kept."""
    training: TrainSettings = TrainSettings(500, 0.05)
    full: FullSettings = _SAMPLED
    """For an objective that is not trained in its linear form."""

    def __post_init__(self) -> None:
        at_least_one(self, "training_episodes", "probe_episodes", "restarts")


_LAPTOP = PairSettings()
PRESETS = {
    "smoke": replace(
        _LAPTOP,
        training_episodes=2,
        probe_episodes=2,
        restarts=1,
        training=TrainSettings(5, 0.05),
        full=replace(_LAPTOP.full, training=TrainSettings(2, 0.05)),
    ),
    "demo": _LAPTOP,
    "laptop": _LAPTOP,
}


def run(
    cell: Cell,
    systems: Sequence[dict[str, Any]],
    settings: PairSettings,
    worker: Worker,
    horizon: int = 1,
    variance: bool = False,
) -> list[Outcome]:
    """An outcome for each system, which is given as the env's keywords, and has data of its own.

    A model predicts `horizon` steps ahead, given the actions on the way. With `variance`, the
    metrics include the latent's.
    """

    def episodes(number: int, count: int, use: int) -> ModeEpisodes:
        return ModeEpisodes(systems[number], cell.seed, count, use + number * count)

    def solution(number: int) -> theory.Solution | None:
        return solve(cell, ModeSystem(**systems[number]), 1, settings.losses, horizon)

    data = (episodes(n, settings.training_episodes, TRAINING) for n in range(len(systems)))
    trained: list[tuple[Objective, dict[str, float]]] = []
    torch.manual_seed(cell.seed)
    if cell.form == "linear":
        datasets = [condense(each.explore(horizon)[0]) for each in data]
        started = worker.clock()
        linear = 1, settings.losses, settings.training, settings.restarts
        lent = worker.device, worker.progress, worker.snapshots()
        fits = fit_linear(OBJECTIVES[cell.objective], datasets, *linear, *lent)
        trained = [(fit.model, fit_metrics(fit, solution(n))) for n, fit in enumerate(fits)]
    else:
        started = worker.clock()
        for each in data:
            seen = strided(each.record()[0], horizon)
            model, loss = train_full(cell, seen, 1, settings.losses, settings.full, worker)
            trained.append((model, {"loss": loss}))
    seconds = (worker.clock() - started) / len(systems)

    outcomes = []
    for number, (model, losses) in enumerate(trained):
        held_out = episodes(number, settings.probe_episodes, PROBING)
        ((before, after), (actions,)), modes = held_out.explore(horizon)
        # The later half is other steps of the same episodes, none of which the model has seen.
        latents, half = model.requires_grad_(False).retained(before), len(modes) // 2
        read_out = probes.fit_affine(latents[:half], modes[:half])
        r2 = probes.r_squared(read_out(latents[half:]), modes[half:])

        inputs = torch.cat([before, actions], dim=-1)
        targets = after @ torch.from_numpy(held_out.system.basis).float()
        measured = probes.r_squared(probes.fit_affine(inputs, targets)(inputs), targets)
        metrics = mode_metrics(r2, solution(number))
        metrics |= {f"predictability_mode_{j}": own for j, own in enumerate(measured.tolist())}
        metrics |= losses | {"train_seconds": seconds}
        if variance:
            metrics["latent_variance"] = latents.var(0).sum().item()
        outcomes.append(Outcome(metrics))
    return outcomes


def run_points(
    cell: Cell,
    points: Sequence[tuple[float, ...]],
    settings: PairSettings,
    worker: Worker,
    variance: bool = False,
) -> list[Outcome]:
    """The plane's reference mode against each of these (a, p/σ²), or (a, p/σ², c/a)."""
    losses = settings.losses
    systems = [plane.system(point, losses.sigma2) for point in points]
    line = plane.line(cell.objective, losses) if cell.objective in theory.OBJECTIVE_NAMES else None
    weights = asdict(theory.LossWeights(losses.sigma2, losses.beta, losses.lam))
    outcomes = []
    for point, outcome in zip(
        points, run(cell, systems, settings, worker, 1, variance), strict=True
    ):
        place = dict(zip(("predictability", "size", "control_share"), point, strict=False))
        if line is not None and len(point) == 2:
            place["margin"] = plane.distance(point, line)
        outcomes.append(Outcome(place | outcome.metrics, details={"weights": weights}))
    return outcomes
