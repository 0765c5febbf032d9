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
    hidden: Tensor | None = None
    """The actions that were taken, while a blind start gives zeros as `actions`."""

    def __new__(
        cls,
        observations: Tensor,
        actions: Tensor,
        rewards: Tensor | None = None,
        hidden: Tensor | None = None,
    ) -> "Batch":
        batch = super().__new__(cls, observations, actions)
        batch.rewards, batch.hidden = rewards, hidden
        return batch

    @property
    def taken(self) -> Tensor:
        """The actions as a loss's target. A blind start leaves these as they are."""
        return self.actions if self.hidden is None else self.hidden

    def blinded(self) -> "Batch":
        return Batch(self.observations, torch.zeros_like(self.actions), self.rewards, self.taken)

    def showing(self, observations: Tensor) -> "Batch":
        return Batch(observations, self.actions, self.rewards, self.hidden)

    def to(self, device: torch.device) -> "Batch":
        extra = (None if own is None else send(own, device) for own in (self.rewards, self.hidden))
        return Batch(send(self.observations, device), send(self.actions, device), *extra)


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
    before, after, actions = points.split(
        [before.shape[-1], after.shape[-1], actions.shape[-1]], -1
    )
    return Batch(torch.stack([before, after]), actions[None])
