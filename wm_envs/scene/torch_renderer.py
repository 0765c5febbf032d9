"""What the rasterisers in torch share. Importing this loads torch."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from wm_envs.nuisance.lookup import Choice
from wm_envs.nuisance.torch_compositor import Cover
from wm_envs.scene.renderer import SceneRenderer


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

    reference: type[SceneRenderer]
    width: float
    """Of the scene, in its own units."""
    inks: tuple
    """The objects' colours (..., 3), which `draw` finds on the device as `palette`."""
    background: Tensor
    palette: Tensor

    def __init__(self, size: int = 252, nuisance: Choice = None) -> None:
        super().__init__()
        reference = self.reference(size, nuisance)
        if (compositor := reference.compositor.on_device()) is None:
            name = reference.nuisance.name
            raise ValueError(f"torch draws only the built-in nuisances, and not {name}")
        self.compositor: Any = compositor
        self.size, self.cell = reference.size, reference.compositor.border.thickness
        self.pixel = self.width / (self.size - 2 * self.cell)
        self.register_buffer("background", torch.from_numpy(reference.background), persistent=False)
        self.register_buffer("palette", torch.tensor(self.inks), persistent=False)

    def forward(self, poses: Tensor, values: Tensor) -> Tensor:
        """Finite poses (..., ·) and the nuisance's values, as uint8 (..., size, size, 3)."""
        batch, poses = poses.shape[:-1], poses.reshape(-1, poses.shape[-1])
        values, compositor = values.expand(*batch, -1).reshape(len(poses), -1), self.compositor
        frames = self.background.repeat(len(poses), 1, 1, 1)
        compositor.paint(frames, Cover(of=self.cover), values, slice(compositor.behind))
        self.draw(frames, poses[..., None, None].float().unbind(1))
        cover = self.cover(poses) if compositor.needs_masks else Cover()
        compositor.paint(frames, cover, values, slice(compositor.behind, None))
        return frames.view(*batch, *self.background.shape)

    def cover(self, poses: Tensor) -> Cover:
        frames = self.background.new_zeros(2, len(poses), *self.background.shape)
        frames[1].fill_(255)
        self.draw(frames.flatten(0, 1), poses.repeat(2, 1)[..., None, None].float().unbind(1))
        dark, light = self.compositor.border.inside(frames)
        return Cover(1 - (light[..., :1] - dark[..., :1]) / 255, dark)

    def draw(self, frames: Tensor, pose: tuple[Tensor, ...]) -> None:
        """The objects, in place. Each of the pose's numbers is (n, 1, 1)."""
        raise NotImplementedError

    def window(self, x: Tensor, y: Tensor, across: float, down: float) -> Window:
        """It holds every pixel that is so near to (x, y) along both axes."""
        columns, rows = self._near(x, across), self._near(y, down).mT
        each = torch.arange(len(x), device=x.device)[:, None, None]
        indices = each, rows + self.cell, columns + self.cell
        return Window(indices, (columns + 0.5) * self.pixel, (rows + 0.5) * self.pixel)

    def share(self, centres: Tensor, low: float, high: float) -> Tensor:
        """Of the rows or columns of pixels with these centres, between two coordinates."""
        start, end = centres - self.pixel / 2, centres + self.pixel / 2
        return (end.clamp(low, high) - start.clamp(low, high)) / self.pixel

    def _near(self, centre: Tensor, reach: float) -> Tensor:
        scene = self.size - 2 * self.cell
        count = min(math.ceil(2 * reach / self.pixel) + 3, scene)
        first = ((centre - reach) / self.pixel - 1).clamp(0, scene - count).long()
        return first + torch.arange(count, device=centre.device)


def tint(frames: Tensor, window: Window, colour: Tensor, shares: Tensor) -> None:
    """Cover `shares` (n, rows, columns) of the window's pixels."""
    under = frames[window.indices].float()
    frames[window.indices] = (under + shares[..., None] * (colour - under) + 0.5).to(torch.uint8)
