"""How far a predicted latent is from a goal's, measured in the model's own errors.

A wide latent has directions that its predictor gets right, and directions that are mostly noise.
The plain distance counts them alike, and the noise drowns the last few pixels to the goal.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from wm_agents import finite
from wm_agents.batch import Batch
from wm_agents.device import full_precision, precise
from wm_agents.world_model import WorldModel, correct, embed, expect

WIDEST = 1_024
"""A few thousand errors say too little about a latent of more numbers."""


def to_goals(model: WorldModel, states: Tensor, goals: Tensor, weights: Tensor | None) -> Tensor:
    """The squared distances of predicted states (tasks, samples, ...) from latents (tasks, k)."""
    differences = expect(model, states, 2) - goals[:, None]
    with full_precision(differences.device):
        return (differences if weights is None else differences @ weights).square().sum(-1)


@torch.no_grad()
def error_weights(model: WorldModel, batches: Iterable[Batch], floor: float) -> Tensor | None:
    """W (k, k), such that ‖(ẑ − z) W‖ is the Mahalanobis distance under the one-step errors.

    `floor` times the latents' mean variance is added in every direction, so that none rules alone.
    A latent wider than `WIDEST` gets no weights, and so the plain distance.
    """
    errors, latents = [], []
    for observations, actions in batches:
        states = model.encode(observations[0])
        for action, seen in zip(actions, observations[1:], strict=True):
            states = model.predict(states, action)
            latents.append(embed(model, seen))
            if latents[-1].shape[1] > WIDEST:
                return None
            errors.append(finite.latents(expect(model, states)) - latents[-1])
            states = correct(model, states, seen)
    stacked = precise(torch.cat(errors))
    variances, directions = torch.linalg.eigh(stacked.T @ stacked / len(stacked))
    least = floor * torch.cat(latents).var(0).mean()
    # A latent that has collapsed has neither errors nor variance.
    deviations = (variances + least.to(stacked.device)).clamp(min=1e-30).sqrt()
    return (directions / deviations).float().to(least.device)
