"""What the rasterisers in torch share. Importing this loads torch."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wm_envs import streams
from wm_envs.patch_look import CELLS
from wm_envs.renderer import SceneRenderer

FIRST, SECOND = (int(multiplier) - 2**64 for multiplier in streams.MULTIPLIERS)
"""As signed numbers."""


class Window(NamedTuple):
    """A rectangle of the scene's pixels in each of n frames."""

    indices: tuple[Tensor, Tensor, Tensor]
    """Into the frames."""
    x: Tensor
    """The pixels' centres in the scene's units, (n, 1, columns)."""
    y: Tensor
    """(n, rows, 1)"""


class TorchScene(nn.Module):
    """Draws what a `SceneRenderer` draws, within 2 of 255, on the device that it is moved to.

    It computes only a rectangle round each object, and never waits for the device.
    """

    background: Tensor
    palette: Tensor

    def __init__(self, reference: SceneRenderer, width: float, palette: Tensor) -> None:
        """`width` is the scene's, in its own units. `palette` (..., 3) is for `draw`."""
        super().__init__()
        self.size, self.cell = reference.size, reference.size // CELLS
        self.pixel = width / (self.size - 2 * self.cell)
        self.patch = TorchPatch(reference.places, reference.levels, reference.noise)
        self.register_buffer("background", torch.from_numpy(reference.background), persistent=False)
        self.register_buffer("palette", palette, persistent=False)

    def forward(self, poses: Tensor, colours: Tensor) -> Tensor:
        """Finite poses (..., ·) and colours (..., 3) as uint8 frames (..., size, size, 3)."""
        batch = poses.shape[:-1]
        poses = poses.reshape(-1, poses.shape[-1], 1, 1).float()
        frames = self.background.repeat(len(poses), 1, 1, 1)
        self.draw(frames, poses.unbind(1))
        self.patch(frames, colours.expand(*batch, -1))
        return frames.view(*batch, *self.background.shape)

    def draw(self, frames: Tensor, pose: tuple[Tensor, ...]) -> None:
        """The objects, in place. Each of the pose's numbers is (n, 1, 1)."""
        raise NotImplementedError

    def window(self, x: Tensor, y: Tensor, across: float, down: float) -> Window:
        """It holds every pixel that is so near to (x, y) along both axes."""
        columns, rows = self._near(x, across), self._near(y, down).mT
        each = torch.arange(len(x), device=x.device)[:, None, None]
        indices = each, rows + self.cell, columns + self.cell
        return Window(indices, (columns + 0.5) * self.pixel, (rows + 0.5) * self.pixel)

    def _near(self, centre: Tensor, reach: float) -> Tensor:
        scene = self.size - 2 * self.cell
        count = min(math.ceil(2 * reach / self.pixel) + 3, scene)
        first = ((centre - reach) / self.pixel - 1).clamp(0, scene - count).long()
        return first + torch.arange(count, device=centre.device)


def tint(frames: Tensor, window: Window, colour: Tensor, shares: Tensor) -> None:
    """Cover `shares` (n, rows, columns) of the window's pixels."""
    under = frames[window.indices].float()
    frames[window.indices] = (under + shares[..., None] * (colour - under) + 0.5).to(torch.uint8)


class TorchPatch(nn.Module):
    """`patch_look.paint`, for a batch."""

    places: Tensor
    levels: Tensor

    def __init__(self, places: np.ndarray, levels: np.ndarray, noise: bool) -> None:
        super().__init__()
        self.noise = noise
        self.register_buffer("places", torch.from_numpy(places), persistent=False)
        self.register_buffer("levels", torch.from_numpy(levels), persistent=False)

    def forward(self, frames: Tensor, colours: Tensor) -> None:
        """Paints contiguous frames (n, height, width, 3) in place, with n colours (..., 3)."""
        numbers = colours.reshape(len(frames), 1, colours.shape[-1]).long()
        colours, pixels = numbers[..., :3], self.places[numbers[:, 0, -1] % len(self.places)]
        if self.noise:
            shifts = 8 * torch.arange(3, device=frames.device)
            keys = (colours << shifts).sum(-1)
            colours = _mix(keys << 32 | pixels)[..., None] >> shifts & 255
        each = torch.arange(len(frames), device=frames.device)[:, None]
        frames.flatten(1, 2)[each, pixels] = self.levels[colours]


def _mix(words: Tensor) -> Tensor:
    """`streams.mix` on int64, whose right shift drags the sign along."""

    def fold(words: Tensor, shift: int) -> Tensor:
        return words ^ (words >> shift & (1 << 64 - shift) - 1)

    return fold(fold(fold(words, 30) * FIRST, 27) * SECOND, 31)
