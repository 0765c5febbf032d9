"""The rasteriser in torch, to draw training batches on a GPU. Importing this loads torch."""

from collections.abc import Callable

import torch
from torch import Tensor

from wm_envs.push import render
from wm_envs.push.geometry import ARENA, BAR, CENTRE, PUSHER_RADIUS, REACH, STEM
from wm_envs.scene.torch_renderer import TorchScene

Shares = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From pixel centres (x, y) to the shares that a thing covers, and that its inside covers."""


class TorchRenderer(TorchScene):
    """A pose starts with the pusher's x and y, and the block's x, y and angle."""

    reference, width = render.Renderer, ARENA
    inks = (render.BLOCK, render.BLOCK_INSIDE), (render.PUSHER, render.PUSHER_INSIDE)

    def draw(self, frames: Tensor, pose: tuple[Tensor, ...]) -> None:
        pusher_x, pusher_y, block_x, block_y, angle = pose[:5]
        cos, sin = angle.cos(), angle.sin()

        def block(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            dx, dy = x - block_x, y - block_y
            u, v = cos * dx + sin * dy, cos * dy - sin * dx
            return self._tee_share(u, v, 0.0), self._tee_share(u, v, render.RIM)

        def pusher(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
            depth = 0.5 + (PUSHER_RADIUS - torch.hypot(x - pusher_x, y - pusher_y)) / self.pixel
            return depth.clamp(0, 1), (depth - render.RIM / self.pixel).clamp(0, 1)

        centre = block_x - CENTRE * sin, block_y + CENTRE * cos
        self._cover(frames, *centre, REACH, block, self.palette[0])
        self._cover(frames, pusher_x, pusher_y, PUSHER_RADIUS, pusher, self.palette[1])

    def _cover(
        self, frames: Tensor, x: Tensor, y: Tensor, reach: float, shares: Shares, palette: Tensor
    ) -> None:
        window = self.window(x, y, reach, reach)
        whole, inner = (share[..., None] for share in shares(window.x, window.y))
        under = frames[window.indices]
        blended = under * (1 - whole) + palette[0] * (whole - inner) + palette[1] * inner
        frames[window.indices] = (blended + 0.5).to(torch.uint8)

    def _tee_share(self, u: Tensor, v: Tensor, inset: float) -> Tensor:
        def share(centre: Tensor, low: float, high: float) -> Tensor:
            half = self.pixel / 2
            return (
                (centre + half).clamp(low, high) - (centre - half).clamp(low, high)
            ) / self.pixel

        joint = BAR[3] - inset
        bar = share(u, BAR[0] + inset, BAR[1] - inset) * share(v, inset, joint)
        return bar + share(u, STEM[0] + inset, STEM[1] - inset) * share(v, joint, STEM[3] - inset)
