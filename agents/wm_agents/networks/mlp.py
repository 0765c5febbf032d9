"""Multilayer perceptrons, and the predictor made of one."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with SiLU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.SiLU()]
    return nn.Sequential(*layers[:-1])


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
