"""What JEPA can add against a feature that wins only because it hardly changes."""

import torch
from torch import Tensor, nn

from wm_agents.networks.mlp import Sizes, mlp

HIDDEN = (128, 128)
WATCHED = 100
"""Batches from which `StillShuffle` learns which values are still."""


class InverseDynamics(nn.Module):
    """Tells the actions from z′ − z, to which a constant feature adds nothing."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.layers = mlp(sizes.latent, *HIDDEN, sizes.action_size)
        self.action_scale = sizes.action_scale

    def forward(self, changes: Tensor, actions: Tensor) -> Tensor:
        """The mean square error."""
        return (self.layers(changes).float() - self.action_scale * actions).square().mean()


class StillShuffle(nn.Module):
    """Makes unpredictable whatever differs between windows but hardly changes within one.

    Each such value of an observation, say a pixel's red, is dealt anew among the batch's windows
    at every step. Nothing says where those values are: it is read off the first batches.
    """

    batches: Tensor
    change: Tensor
    spread: Tensor

    def __init__(self, threshold: float) -> None:
        """A value is still if 1 − ρ, for its correlation ρ over a step, is below `threshold`."""
        super().__init__()
        self.threshold = threshold
        for name in ("batches", "change", "spread"):
            self.register_buffer(name, torch.zeros(()), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        """Of observations (T + 1, B, ...)."""
        # Its shapes change at first. As a decorator, `disable` would slow every import by seconds.
        deal = torch.compiler.disable(self._deal) if torch.compiler.is_compiling() else self._deal
        return deal(observations)

    def _deal(self, observations: Tensor) -> Tensor:
        values = observations.flatten(2)
        watching = self.batches < WATCHED
        # A GPU adds zeros from then on, as to ask it would make the CPU wait.
        if not values.is_cpu or watching:
            self.batches += 1
            change = values.float().diff(dim=0).square().mean((0, 1)) / 2
            self.change = self.change + watching * change
            self.spread = self.spread + watching * values.float().var(1).mean(0)
        steps, windows = values.shape[:2]
        order = torch.rand(steps, windows, device=values.device).argsort(1)
        rows = order + windows * torch.arange(steps, device=values.device)[:, None]
        dealt = values.flatten(0, 1).index_select(0, rows.flatten()).view_as(values)
        still = self.change < self.threshold * self.spread
        return dealt.where(still, values).view_as(observations)
