"""A decoder that paints Gaussian blobs on the background.

An MLP that outputs pixels must learn every position of an object apart, and in minutes it gets
no further than a blur. Here moving an object is adding to a few numbers.
"""

import torch
from torch import Tensor

from wm_agents import fused
from wm_agents.device import full_precision
from wm_agents.fused.blobs import BlobError
from wm_agents.networks.foreground import GAIN, Foreground
from wm_agents.networks.interface import Decoder
from wm_agents.networks.mlp import mlp

BLOBS = 16
START_WIDTH = 0.2
"""Of the middle blob, in coordinates from −1 to 1. Wide ones feel the pull of far objects."""
START_COLOUR = 0.1
"""Blobs start faint. Bright ones would first of all shrink or flee, and then find nothing."""
FLOOR = -15.0
"""Of a profile's exponent. It keeps far tails from becoming denormal numbers, which are slow."""


class BlobDecoder(Decoder):
    """An MLP gives each blob's centre, width and colour. The blobs add up."""

    axis: Tensor
    widths: Tensor

    def __init__(self, foreground: Foreground, size: int, latent: int, hidden: tuple[int, ...]):
        super().__init__()
        self.foreground = foreground
        self.layers = mlp(latent, *hidden, 6 * BLOBS)
        widths = START_WIDTH * torch.linspace(-1, 1, BLOBS).exp()[:, None]
        self.register_buffer("widths", widths, persistent=False)
        with torch.no_grad():
            for parameter in self.layers[-1].parameters():
                parameter[3 * BLOBS :] *= START_COLOUR
        self.register_buffer("axis", (torch.arange(size) + 0.5) * 2 / size - 1, persistent=False)

    def forward(self, latents: Tensor) -> Tensor:
        """Latents (..., k) as differences from the background, laid out as `Foreground`'s."""
        across, down, colours = self._blobs(latents)
        frames = torch.einsum("nby,nbx,nbc->nycx", down, across, colours)
        return frames.unflatten(0, latents.shape[:-1])

    def error(self, latents: Tensor, observations: Tensor) -> Tensor:
        """‖D z‖² − 2 ⟨D z, x⟩ + ‖x‖². Blobs are separable, so no frame need be painted."""
        with full_precision(latents.device):
            frames = observations.flatten(0, -4)
            if fused.applies(frames):
                blobs, background = torch.cat(self._shapes(latents), -1), self.foreground.background
                total = BlobError.apply(blobs, self.axis, frames, background, GAIN, FLOOR)
                return total / len(blobs)
            across, down, colours = self._blobs(latents)
            target = self.foreground(frames)
            painted = (across @ across.mT) * (down @ down.mT) * (colours @ colours.mT)
            rows = (down @ target.flatten(2)).unflatten(-1, (3, -1))
            shared = (rows * across[:, :, None]).sum(-1) * colours
            return (painted.sum() - 2 * shared.sum() + target.norm().square()) / len(down)

    def _blobs(self, latents: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each blob's profiles along x and y, both (n, blobs, size), and colour (n, blobs, 3)."""
        x, y, sharpness, colours = self._shapes(latents)
        across, down = (
            ((self.axis - centre).square() * sharpness).clamp(min=FLOOR).exp() for centre in (x, y)
        )
        return across, down, colours.contiguous()

    def _shapes(self, latents: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each blob's x, y and sharpness, all (n, blobs, 1), and colour (n, blobs, 3)."""
        outputs = self.layers(latents.flatten(0, -2)).unflatten(-1, (6, BLOBS))
        (x, y, width), colours = outputs[:, :3, :, None].unbind(1), outputs[:, 3:].mT
        # Far beyond these widths a blob is unseen or flat, and its gradient overflows.
        return x, y, -0.5 / (self.widths * width.clamp(-8, 8).exp()).square(), colours
