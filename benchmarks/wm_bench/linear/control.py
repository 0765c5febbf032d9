"""Planning on a system of modes, with whatever an encoder kept of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes
from wm_agents.batch import Batch
from wm_agents.planner import Planner, PlannerSettings
from wm_envs.modes import ACTION_COST, ACTION_SCALE, ModeSystem

See = Callable[[Tensor, Tensor | None], Tensor]
"""From observations, and the u that led to them (None at first), to what a model holds of them."""


@dataclass(frozen=True)
class LinearModel:
    """A world model of latents that are given to it, with a read-out of the modes."""

    dynamics: probes.AffineFit
    """From the latent and the action, joined, to the next latent."""
    read_out: probes.AffineFit

    def encode(self, observations: Tensor) -> Tensor:
        return observations

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        return self.dynamics(torch.cat([latents, actions], dim=-1))


def refit(transitions: Batch, modes: Tensor) -> LinearModel:
    """Every objective gets the same: a predictor and a read-out fitted on its frozen latents."""
    before, after = transitions.observations
    inputs = torch.cat([before, transitions.actions[0] / ACTION_SCALE], dim=-1)
    return LinearModel(probes.fit_affine(inputs, after), probes.fit_affine(before, modes))


def true_model(system: ModeSystem) -> tuple[LinearModel, See]:
    def linear(matrix: np.ndarray) -> probes.AffineFit:
        return probes.AffineFit(torch.tensor(matrix).float(), torch.zeros(len(matrix)))

    dynamics = np.hstack([np.diag(system.persistence), ACTION_SCALE * system.action_gains])
    model = LinearModel(linear(dynamics), linear(np.eye(len(dynamics))))
    to_modes = linear(system.basis.T)
    return model, lambda observations, _: to_modes(observations)


def controller(
    model: LinearModel, see: See, system: ModeSystem, settings: PlannerSettings, seed: int
) -> Callable[[np.ndarray], np.ndarray]:
    """The policy for one episode of each env."""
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
    controls = None

    def act(observations: np.ndarray) -> np.ndarray:
        nonlocal controls
        (actions,) = planner.plan(see(torch.from_numpy(observations), controls))
        controls = ACTION_SCALE * actions
        return actions.numpy()

    return act
