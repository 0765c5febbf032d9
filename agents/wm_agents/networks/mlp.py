"""Multilayer perceptrons, and the sizes of a predictor that is made of them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from torch import nn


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
