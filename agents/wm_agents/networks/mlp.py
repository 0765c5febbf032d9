"""Multilayer perceptrons, and the plain predictors."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Sizes:
    """What a predictor is built from."""

    latent: int
    action_size: int
    hidden: tuple[int, ...]
    """The widths of its hidden layers."""
    recurrent: int
    """The width of its memory, if it is recurrent."""
    action_scale: float

    @property
    def width(self) -> int:
        """Of the last hidden layer."""
        if not self.hidden:
            raise ValueError("this form's predictor needs at least one hidden layer")
        return self.hidden[-1]


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with SiLU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


def projector(
    *widths: int, normalise: Callable[[int], nn.Module] = nn.BatchNorm1d
) -> nn.Sequential:
    """Linear layers on (n, width), with batch norm and GELU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), normalise(outputs), nn.GELU()]
    return nn.Sequential(*layers[:-2])


class ResidualPredictor(nn.Module):
    """ẑ = z + f(z, action_scale × action)"""

    def __init__(
        self, latent: int, action_size: int, hidden: tuple[int, ...], action_scale: float
    ) -> None:
        super().__init__()
        self.change = mlp(latent + action_size, *hidden, latent)
        self.action_scale = action_scale

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        return latents + self.change(torch.cat([latents, self.action_scale * actions], dim=-1))


class MotionPredictor(nn.Module):
    """ẑ = z + f(z, action, z less the latent before, the action before)

    A frame shows no velocity, but two do. Its memory is the latent and the action before, and a 1
    once there are any.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.widths = [sizes.latent, sizes.latent, sizes.action_size, 1]
        self.memory, self.action_scale = sum(self.widths[1:]), sizes.action_scale
        self.change = mlp(sum(self.widths) + sizes.action_size, *sizes.hidden, sizes.latent)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        latents, before, earlier, known = states.split(self.widths, -1)
        actions = self.action_scale * actions
        inputs = torch.cat([latents, known * (latents - before), earlier, known, actions], -1)
        following = latents + self.change(inputs)
        return torch.cat([following, latents, actions, torch.ones_like(known)], -1)


class AffinePredictor(nn.Module):
    """ẑ = K z + L action + b. K starts at I/2, between forgetting a mode and holding it."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.action_scale = sizes.action_scale
        self.linear = nn.Linear(sizes.latent + sizes.action_size, sizes.latent)
        with torch.no_grad():
            nn.init.eye_(self.linear.weight).div_(2)
            self.linear.bias.zero_()

    def forward(self, latents: Tensor, actions: Tensor) -> Tensor:
        return self.linear(torch.cat([latents, self.action_scale * actions], dim=-1)).float()
