"""The rasteriser in torch, to draw training batches on a GPU. Importing this loads torch."""

import torch
from torch import Tensor

from wm_envs.push import render
from wm_envs.push.geometry import ARENA, BAR, CENTRE, PUSHER_RADIUS, REACH, STEM
from wm_envs.scene.torch_renderer import TorchScene, Window


class TorchRenderer(TorchScene):
    """A pose starts with the pusher's x and y, and the block's x, y and angle."""

    reference, width = render.Renderer, ARENA
    inks = (render.BLOCK, render.BLOCK_INSIDE), (render.PUSHER, render.PUSHER_INSIDE)

    def draw(self, frames: Tensor, pose: tuple[Tensor, ...]) -> None:
        if pose[2:]:
            self._block(frames, *pose[2:5])
        self._pusher(frames, *pose[:2])

    def _block(self, frames: Tensor, block_x: Tensor, block_y: Tensor, angle: Tensor) -> None:
        cos, sin = angle.cos(), angle.sin()
        block = self.window(block_x - CENTRE * sin, block_y + CENTRE * cos, REACH, REACH)
        dx, dy = block.x - block_x, block.y - block_y
        u, v = cos * dx + sin * dy, cos * dy - sin * dx
        whole, inner = self._tee_share(u, v, 0.0), self._tee_share(u, v, render.RIM)
        _blend(frames, block, whole, inner, self.palette[0])

    def _pusher(self, frames: Tensor, pusher_x: Tensor, pusher_y: Tensor) -> None:
        pusher = self.window(pusher_x, pusher_y, PUSHER_RADIUS, PUSHER_RADIUS)
        distance = torch.hypot(pusher.x - pusher_x, pusher.y - pusher_y)
        depth = 0.5 + (PUSHER_RADIUS - distance) / self.pixel
        whole, inner = depth.clamp(0, 1), (depth - render.RIM / self.pixel).clamp(0, 1)
        _blend(frames, pusher, whole, inner, self.palette[1])

    def _tee_share(self, u: Tensor, v: Tensor, inset: float) -> Tensor:
        joint = BAR[3] - inset
        bar, stem = BAR[1] - inset, STEM[1] - inset
        in_bar = self.share(u, -bar, bar) * self.share(v, inset, joint)
        return in_bar + self.share(u, -stem, stem) * self.share(v, joint, STEM[3] - inset)


def _blend(frames: Tensor, window: Window, whole: Tensor, inner: Tensor, inks: Tensor) -> None:
    """A thing covers the share `whole` of each pixel, and its inside the share `inner`."""
    under, whole, inner = frames[window.indices], whole[..., None], inner[..., None]
    blended = under * (1 - whole) + inks[0] * (whole - inner) + inks[1] * inner
    frames[window.indices] = (blended + 0.5).to(torch.uint8)
