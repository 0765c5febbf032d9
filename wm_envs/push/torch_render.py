"""The rasteriser in torch, to draw training batches on a GPU. Importing this loads torch."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from wm_envs import streams
from wm_envs.patch_look import CELLS, Look
from wm_envs.push import render
from wm_envs.push.geometry import ARENA, BAR, CENTRE, PUSHER_RADIUS, REACH, STEM

Shares = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From pixel centres (x, y) to the shares that a thing covers, and that its inside covers."""


class TorchRenderer(nn.Module):
    """Draws what `Renderer` draws, within 2 of 255, on the device that it is moved to.

    It computes only a square round each object, and never waits for the device.
    """

    background: Tensor
    patch_pixels: Tensor
    levels: Tensor
    palette: Tensor

    def __init__(self, size: int = 252, look: Look | None = None) -> None:
        super().__init__()
        reference = render.Renderer(size, look)
        self.size, self.cell, self.noise = reference.size, size // CELLS, reference.noise
        self.pixel = ARENA / (size - 2 * self.cell)
        for name in ("background", "patch_pixels", "levels"):
            self.register_buffer(name, torch.from_numpy(getattr(reference, name)), persistent=False)
        palette = [[render.BLOCK, render.BLOCK_INSIDE], [render.PUSHER, render.PUSHER_INSIDE]]
        self.register_buffer("palette", torch.tensor(palette), persistent=False)

    def forward(self, poses: Tensor, colours: Tensor) -> Tensor:
        """Finite poses (..., ≥5) and colours (..., 3) as uint8 frames (..., size, size, 3)."""
        batch = poses.shape[:-1]
        poses = poses.reshape(-1, poses.shape[-1], 1, 1).float()
        pusher_x, pusher_y, block_x, block_y, angle = poses[:, :5].unbind(1)
        cos, sin = angle.cos(), angle.sin()

        def block(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            dx, dy = x - block_x, y - block_y
            u, v = cos * dx + sin * dy, cos * dy - sin * dx
            return self._tee_share(u, v, 0.0), self._tee_share(u, v, render.RIM)

        def pusher(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            depth = 0.5 + (PUSHER_RADIUS - torch.hypot(x - pusher_x, y - pusher_y)) / self.pixel
            return depth.clamp(0, 1), (depth - render.RIM / self.pixel).clamp(0, 1)

        frames = self.background.repeat(len(poses), 1, 1, 1)
        centre = block_x - CENTRE * sin, block_y + CENTRE * cos
        self._draw(frames, *centre, REACH, block, self.palette[0])
        self._draw(frames, pusher_x, pusher_y, PUSHER_RADIUS, pusher, self.palette[1])
        self._paint_patch(frames, colours.expand(*batch, 3).reshape(-1, 1, 3).long())
        return frames.view(*batch, *self.background.shape)

    def _draw(
        self, frames: Tensor, x: Tensor, y: Tensor, reach: float, shares: Shares, palette: Tensor
    ) -> None:
        scene = self.size - 2 * self.cell
        side = min(math.ceil(2 * reach / self.pixel) + 3, scene)
        steps = torch.arange(side, device=frames.device)
        left, top = (((c - reach) / self.pixel - 1).clamp(0, scene - side).long() for c in (x, y))
        columns, rows = left + steps, top + steps[:, None]
        whole, inner = (
            s[..., None] for s in shares(*((i + 0.5) * self.pixel for i in (columns, rows)))
        )
        each = torch.arange(len(frames), device=frames.device)[:, None, None]
        window = each, rows + self.cell, columns + self.cell
        blended = frames[window] * (1 - whole) + palette[0] * (whole - inner) + palette[1] * inner
        frames[window] = (blended + 0.5).to(torch.uint8)

    def _tee_share(self, u: Tensor, v: Tensor, inset: float) -> Tensor:
        def share(centre: Tensor, low: float, high: float) -> Tensor:
            half = self.pixel / 2
            return (
                (centre + half).clamp(low, high) - (centre - half).clamp(low, high)
            ) / self.pixel

        joint = BAR[3] - inset
        bar = share(u, BAR[0] + inset, BAR[1] - inset) * share(v, inset, joint)
        return bar + share(u, STEM[0] + inset, STEM[1] - inset) * share(v, joint, STEM[3] - inset)

    def _paint_patch(self, frames: Tensor, colours: Tensor) -> None:
        if self.noise:
            shifts = 8 * torch.arange(3, device=frames.device)
            keys = (colours << shifts).sum(-1)
            colours = _mix(keys << 32 | self.patch_pixels)[..., None] >> shifts & 255
        frames.flatten(1, 2)[:, self.patch_pixels] = self.levels[colours]


def _mix(words: Tensor) -> Tensor:
    """`streams.mix` on int64, whose right shift drags the sign along."""

    def fold(words: Tensor, shift: int) -> Tensor:
        return words ^ (words >> shift & (1 << 64 - shift) - 1)

    first, second = (int(multiplier) - 2**64 for multiplier in streams.MULTIPLIERS)
    return fold(fold(fold(words, 30) * first, 27) * second, 31)
