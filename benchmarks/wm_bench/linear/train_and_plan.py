"""Train an objective on a system of modes, then plan with what it kept."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents import checkpoint, probes, theory
from wm_agents.batch import Batch, condense
from wm_agents.curves import Curves
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import PlannerSettings
from wm_agents.restarts import LinearFit, fit_linear
from wm_agents.settings import at_least_one
from wm_agents.trainer import TrainSettings
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.given.user_objectives import is_scored
from wm_bench.linear.control import controller, refit, true_model
from wm_bench.linear.data import PLANNING, PROBING, TRAINING, ModeEpisodes, transitions_of
from wm_bench.linear.full import NO_REWARD, Filter, FullSettings, train_full
from wm_envs.modes import ACTION_COST, ModeSystem

FULL_FORMS = {name: [("full", "")] for name in theory.OBJECTIVE_NAMES}
FULL_FORMS["dreamer"].append(("full", NO_REWARD))
_PLANNER = PlannerSettings(horizon=10, samples=64, iterations=8, elites=16, deviation=0.15)


@dataclass(frozen=True)
class ModesSettings:
    latent: int
    """The latent's width."""
    losses: ObjectiveSettings = ObjectiveSettings()
    training_episodes: int = 2_000
    """Episodes of training data."""
    probe_episodes: int = 100
    """Held-out episodes on which the probes are scored."""
    planning_episodes: int = 32
    """Held-out episodes on which the planner is scored."""
    restarts: int = 6
    """Trainings of a linear form from new weights. The one of the lowest loss is kept."""
    training: TrainSettings = TrainSettings(1_200, 0.05)
    """Of the linear form."""
    planner: PlannerSettings = _PLANNER
    full: FullSettings = field(default_factory=FullSettings)

    def __post_init__(self) -> None:
        counts = "training_episodes", "probe_episodes", "planning_episodes"
        at_least_one(self, "latent", "restarts", *counts)
        if self.losses.regulariser:
            raise ValueError("the linear form has the covariance penalty; set full.regulariser")


def presets(latent: int) -> dict[str, ModesSettings]:
    laptop = ModesSettings(latent)
    smoke = replace(
        laptop,
        training_episodes=20,
        probe_episodes=5,
        planning_episodes=2,
        restarts=2,
        training=replace(laptop.training, steps=30),
        planner=replace(laptop.planner, horizon=2, iterations=1),
        full=replace(laptop.full, batch=8, training=replace(laptop.full.training, steps=8)),
    )
    return {"smoke": smoke, "demo": laptop, "laptop": laptop}


def run(cell: Cell, keywords: dict[str, Any], settings: ModesSettings, worker: Worker) -> Outcome:
    """`keywords` are those of the env, and so name the system and its task."""
    make = partial(ModeEpisodes, keywords, cell.seed)
    test = make(settings.planning_episodes, PLANNING)
    system, latent = test.system, settings.latent
    plan_with = partial(controller, system=system, settings=settings.planner, seed=cell.seed)
    if cell.objective == "no-action":
        costs = test.costs(lambda _: np.zeros(test.env.action_space.shape))
        return Outcome(_cost_metrics(costs, system, [], settings), costs.tolist())
    if cell.objective == "oracle":
        costs, everything = test.costs(plan_with(*true_model(system))), range(len(system.variance))
        return Outcome(_cost_metrics(costs, system, [*everything], settings), costs.tolist())

    solution = solve(cell, system, latent, settings.losses)
    episodes, modes = make(settings.training_episodes, TRAINING).record()
    torch.manual_seed(cell.seed)
    started, curves = worker.clock(), Curves(worker.log)
    if cell.form != "linear":
        logged = replace(worker, log=curves)
        model, loss = train_full(cell, episodes, latent, settings.losses, settings.full, logged)
        metrics = {"loss": loss} | curves.final()
        few = slice(settings.full.fitting_episodes)
        episodes, modes = Batch(*(part[:, few] for part in episodes)), modes[:, few]
    else:
        linear = latent, settings.losses, settings.training, settings.restarts
        lent = worker.device, worker.progress, worker.snapshots()
        datasets = [condense(transitions_of(episodes))]
        (fit,) = fit_linear(OBJECTIVES[cell.objective], datasets, *linear, *lent)
        model = fit.model.requires_grad_(False)
        metrics = fit_metrics(fit, solution)
    metrics["train_seconds"] = worker.clock() - started

    follower = Filter(model, episodes)
    refitted = refit(transitions_of(follower.follow(episodes)), modes[:-1].flatten(0, 1))
    held_out, held_out_modes = make(settings.probe_episodes, PROBING).record()
    held = follower.follow(held_out).observations
    r2 = probes.r_squared(refitted.read_out(held[:-1]), held_out_modes[:-1])
    costs = test.costs(plan_with(refitted, follower.see))
    metrics = mode_metrics(r2, solution) | metrics
    metrics |= _cost_metrics(costs, system, solution.kept if solution else None, settings)
    return Outcome(metrics, costs.tolist(), checkpoint.dumps(model), {"losses": curves.points()})


def solve(
    cell: Cell, system: ModeSystem, latent: int, weights: theory.LossWeights, horizon: int = 1
) -> theory.Solution | None:
    if not is_scored(cell):
        return None
    predictability = theory.predictability(system.persistence, system.control, horizon)
    control = predictability - system.persistence ** (2 * horizon)
    return theory.solve(cell.objective, system.variance, predictability, latent, weights, control)


def mode_metrics(r2: Tensor, solution: theory.Solution | None) -> dict[str, float]:
    """What was kept of each mode, and what the theory says."""
    metrics = {f"r2_mode_{j}": value for j, value in enumerate(r2.tolist())}
    if solution:
        metrics |= {f"predicted_mode_{j}": int(j in solution.kept) for j in range(len(r2))}
    return metrics


def loss_metrics(loss: float, solution: theory.Solution | None) -> dict[str, float]:
    if solution and np.isfinite(solution.loss):
        return {"loss": loss, "optimal_loss": solution.loss}
    return {"loss": loss}


def fit_metrics(fit: LinearFit, solution: theory.Solution | None) -> dict[str, float]:
    return loss_metrics(fit.loss, solution) | {"restart_miss_rate": fit.miss_rate}


def _cost_metrics(
    costs: np.ndarray, system: ModeSystem, kept: list[int] | None, settings: ModesSettings
) -> dict[str, float]:
    if kept is None:
        return {"cost": float(costs.mean())}
    task = system.persistence, system.control, system.task_weights, system.target
    predicted = theory.planning_cost(kept, *task, ACTION_COST, settings.planner.horizon)
    return {"cost": float(costs.mean()), "predicted_cost": predicted}
