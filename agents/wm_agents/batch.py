"""What an objective learns from."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from wm_agents.device import send


class _Windows(NamedTuple):
    observations: Tensor
    """(T + 1, B, *shape)"""
    actions: Tensor
    """(T, B, m); action t leads from observation t to observation t + 1."""


class Batch(_Windows):
    """Windows of consecutive observations, time first. It unpacks as (observations, actions)."""

    rewards: Tensor | None = None
    """(T, B): the env's reward for the step that arrives at observation t + 1, or None if the data
    have none. Where an action is a block of env steps, it is that of the block's last."""

    def __new__(
        cls, observations: Tensor, actions: Tensor, rewards: Tensor | None = None
    ) -> "Batch":
        batch = super().__new__(cls, observations, actions)
        batch.rewards = rewards
        return batch

    def showing(self, observations: Tensor) -> "Batch":
        return Batch(observations, self.actions, self.rewards)

    def clone(self) -> "Batch":
        rewards = None if self.rewards is None else self.rewards.clone()
        return Batch(self.observations.clone(), self.actions.clone(), rewards)

    def to(self, device: torch.device) -> "Batch":
        rewards = None if self.rewards is None else send(self.rewards, device)
        return Batch(send(self.observations, device), send(self.actions, device), rewards)


def condense(transitions: Batch) -> Batch:
    """A few transitions with mean 0 and the same second moments as the many given (T = 1).

    A loss of linear maps depends on the data through those alone, so a step on the result is
    a step on the whole dataset.
    """
    (before, after), (actions,) = transitions
    joint = torch.cat([before, after, actions], dim=-1).double()
    values, vectors = torch.linalg.eigh(joint.T @ joint / len(joint))
    root = (vectors * values.clamp(min=0).sqrt()).T
    points = math.sqrt(len(root)) * torch.cat([root, -root]).float()
    widths = [part.shape[-1] for part in (before, after, actions)]
    before, after, actions = points.split(widths, -1)
    return Batch(torch.stack([before, after]), actions[None])
