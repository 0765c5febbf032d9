"""The networks within decoders, from latents (n, k) to images (n, 3, size, size)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from wm_agents.networks.mlp import mlp
from wm_agents.networks.recomputing import Recomputing
from wm_agents.networks.transformer import Block, TransformerSettings, tokens_across


class LinearPainter(nn.Linear):
    """It starts at 0, which is the background."""

    def __init__(self, latent: int, size: int) -> None:
        super().__init__(latent, 3 * size**2)
        self.size = size
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, latents: Tensor) -> Tensor:
        return super().forward(latents).view(-1, self.size, self.size, 3).permute(0, 3, 1, 2)


class DensePainter(nn.Sequential):
    """An MLP with an output for each pixel."""

    def __init__(self, latent: int, size: int, hidden: tuple[int, ...]) -> None:
        *body, _ = mlp(latent, *hidden, 1)
        super().__init__(*body, LinearPainter((latent, *hidden)[-1], size))


class Deconvolutions(nn.Module):
    """Each layer doubles the image."""

    def __init__(self, latent: int, size: int, channels: tuple[int, ...]) -> None:
        super().__init__()
        self.size, side = size, math.ceil(size / 2 ** len(channels))
        self.layers = nn.Sequential(
            nn.Linear(latent, channels[-1] * side**2), nn.Unflatten(1, (-1, side, side))
        )
        for inputs, outputs in pairwise((*channels[::-1], 3)):
            self.layers.extend([nn.SiLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, padding=1)])

    def forward(self, latents: Tensor) -> Tensor:
        return self.layers(latents)[..., : self.size, : self.size]


class PatchPainter(Recomputing):
    """A ViT's mirror. A token starts from the latent and a place."""

    def __init__(self, latent: int, size: int, patch: int, settings: TransformerSettings) -> None:
        super().__init__()
        self.side, self.patch = tokens_across(size, patch), patch
        self.inputs = nn.Linear(latent, settings.width)
        self.positions = nn.Parameter(torch.randn(self.side**2, settings.width))
        self.layers = nn.Sequential(
            *(Block(settings) for _ in range(settings.depth)),
            nn.LayerNorm(settings.width),
            nn.Linear(settings.width, 3 * patch**2),
        )

    def forward(self, latents: Tensor) -> Tensor:
        tokens = self.inputs(latents)[:, None] + self.positions
        for layer in self.layers:
            tokens = self.through(layer, tokens)
        return functional.pixel_shuffle(tokens.mT.unflatten(2, (self.side, -1)), self.patch)
