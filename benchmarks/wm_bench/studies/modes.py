"""Train an objective with linear maps on a system of modes, then plan with what it kept."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from wm_agents import checkpoint, probes, theory
from wm_agents.batch import Batch
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.planner import Planner, PlannerSettings
from wm_agents.restarts import fit_linear
from wm_agents.trainer import TrainSettings
from wm_bench.cell import Cell, Outcome, Worker
from wm_envs.modes import ACTION_COST, ACTION_SCALE, ModeSystem

ENV_ID = "SpectralModes-v0"
EPISODE_STEPS = 200
ENVS_PER_SEED = 1_000_000
"""A seed's episodes use the env seeds from seed × this on: a quarter each for the three uses."""
TRAINING, PROBING, PLANNING = (part * ENVS_PER_SEED // 4 for part in range(3))


@dataclass(frozen=True)
class ModesSettings:
    latent: int
    losses: ObjectiveSettings = field(default_factory=ObjectiveSettings)
    training_episodes: int = 2_000
    probe_episodes: int = 100
    planning_episodes: int = 32
    restarts: int = 6
    training: TrainSettings = field(default_factory=lambda: TrainSettings(1_200, 0.05))
    planner: PlannerSettings = field(
        default_factory=lambda: PlannerSettings(
            horizon=10, samples=64, iterations=8, elites=16, deviation=0.15
        )
    )


def presets(latent: int) -> dict[str, ModesSettings]:
    full = ModesSettings(latent)
    smoke = replace(
        full,
        training_episodes=20,
        probe_episodes=5,
        planning_episodes=2,
        restarts=2,
        training=replace(full.training, steps=30),
        planner=replace(full.planner, horizon=2, iterations=1),
    )
    return {"smoke": smoke, "demo": full, "laptop": full}


def run(cell: Cell, keywords: dict[str, Any], settings: ModesSettings, worker: Worker) -> Outcome:
    """`keywords` are those of the env, and so name the system and its task."""

    def make(episodes: int, use: int) -> Episodes:
        return Episodes(keywords, episodes, cell.seed * ENVS_PER_SEED + use)

    test = make(settings.planning_episodes, PLANNING)
    system = test.system
    if cell.objective == "no-action":
        costs = test.costs(lambda _: np.zeros(test.env.action_space.shape))
        return _outcome(costs, system, [], settings)
    if cell.objective == "oracle":
        costs = test.costs(_controller(_true_model(system), system, settings.planner, cell.seed))
        return _outcome(costs, system, list(range(len(system.variance))), settings)

    transitions, modes = make(settings.training_episodes, TRAINING).explore()
    torch.manual_seed(cell.seed)
    started = time.perf_counter()
    fit = fit_linear(
        OBJECTIVES[cell.objective],
        transitions,
        settings.latent,
        settings.losses,
        settings.training,
        settings.restarts,
        worker.device,
        worker.progress,
    )
    seconds = time.perf_counter() - started
    model = _refit(fit.model.requires_grad_(False).retained, transitions, modes)
    held_out, held_out_modes = make(settings.probe_episodes, PROBING).explore()
    r2 = probes.r_squared(model.read_out(model.encode(held_out.observations[0])), held_out_modes)
    costs = test.costs(_controller(model, system, settings.planner, cell.seed))

    solution = theory.solve(
        cell.objective, system.variance, system.predictability, settings.latent, settings.losses
    )
    outcome = _outcome(costs, system, solution.kept, settings)
    metrics = {
        **{f"r2_mode_{j}": value for j, value in enumerate(r2.tolist())},
        **{f"predicted_mode_{j}": int(j in solution.kept) for j in range(len(r2))},
        "loss": fit.loss,
        "optimal_loss": solution.loss,
        "restart_miss_rate": fit.miss_rate,
        "train_seconds": seconds,
    }
    return Outcome(metrics | outcome.metrics, outcome.per_task, checkpoint.dumps(fit.model))


def _outcome(
    costs: np.ndarray, system: ModeSystem, kept: list[int], settings: ModesSettings
) -> Outcome:
    predicted = theory.planning_cost(
        kept,
        system.persistence,
        system.control,
        system.task_weights,
        system.target,
        ACTION_COST,
        settings.planner.horizon,
    )
    return Outcome({"cost": float(costs.mean()), "predicted_cost": predicted}, costs.tolist())


class Episodes:
    """One episode of each env of a batch."""

    def __init__(self, keywords: dict[str, Any], count: int, seed: int) -> None:
        env: Any = gym.make_vec(f"wm_envs:{ENV_ID}", count, **keywords)
        self.env, self.system = env, env.world.system
        self.seed = seed

    def explore(self) -> tuple[Batch, Tensor]:
        """Transitions under unit Gaussian u, and the modes (n, d) at the start of each."""
        shape = (EPISODE_STEPS, *self.env.action_space.shape)
        controls = np.random.default_rng(self.seed).standard_normal(shape, np.float32)
        steps = [self.env.reset(seed=self.seed)]
        steps += [self.env.step(u / ACTION_SCALE) for u in controls]
        observations = torch.from_numpy(np.stack([step[0] for step in steps]))
        modes = torch.from_numpy(np.stack([step[-1]["modes"] for step in steps[:-1]])).float()
        pairs = torch.stack([observations[:-1], observations[1:]]).flatten(1, 2)
        return Batch(pairs, torch.from_numpy(controls).flatten(0, 1)[None]), modes.flatten(0, 1)

    def costs(self, act: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each episode's mean cost per step."""
        observations, _ = self.env.reset(seed=self.seed)
        total = np.zeros(self.env.num_envs)
        for _ in range(EPISODE_STEPS):
            observations, rewards, *_ = self.env.step(act(observations))
            total -= rewards
        return total / EPISODE_STEPS


@dataclass(frozen=True)
class _LinearModel:
    """A world model with a read-out of the modes."""

    encode: Callable[[Tensor], Tensor]
    dynamics: probes.AffineFit
    """From the latent and the action, joined, to the next latent."""
    read_out: probes.AffineFit

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        return self.dynamics(torch.cat([latents, actions], dim=-1))


def _refit(encode: Callable[[Tensor], Tensor], transitions: Batch, modes: Tensor) -> _LinearModel:
    """Every objective gets the same: a predictor and a read-out fitted on its frozen encoder."""
    before, after = encode(transitions.observations)
    inputs = torch.cat([before, transitions.actions[0] / ACTION_SCALE], dim=-1)
    return _LinearModel(encode, probes.fit_affine(inputs, after), probes.fit_affine(before, modes))


def _true_model(system: ModeSystem) -> _LinearModel:
    def linear(matrix: np.ndarray) -> probes.AffineFit:
        return probes.AffineFit(torch.tensor(matrix).float(), torch.zeros(len(matrix)))

    dynamics = np.hstack([np.diag(system.persistence), ACTION_SCALE * system.action_gains])
    return _LinearModel(linear(system.basis.T), linear(dynamics), linear(np.eye(len(dynamics))))


def _controller(
    model: _LinearModel, system: ModeSystem, settings: PlannerSettings, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    # The task's cost is the squared norm of an affine map of the latent, plus the action's.
    task = np.flatnonzero(system.task_weights).tolist()
    root = torch.tensor(system.task_weights[task]).float().sqrt()
    scale = root / torch.tensor(system.variance[task]).float().sqrt()
    errors = probes.AffineFit(
        scale[:, None] * model.read_out.weight[task],
        scale * model.read_out.bias[task] - root * system.target,
    )

    def cost(latents: Tensor, actions: Tensor) -> Tensor:
        effort = actions.square().sum(0).sum(-1)
        return errors(latents).square_().sum(0).sum(-1) + ACTION_COST * ACTION_SCALE**2 * effort

    generator = torch.Generator().manual_seed(seed)
    planner = Planner(model, cost, system.action_gains.shape[1], settings, generator)
    return lambda observations: planner.plan(torch.from_numpy(observations))[0].numpy()
