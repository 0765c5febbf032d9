"""The arm's rasteriser in torch, to draw training batches on a GPU. Importing this loads torch."""

import torch
from torch import Tensor

from wm_envs.reacher.physics import LINK, RADIUS
from wm_envs.reacher.render import ARM, FINGER, WIDTH, Renderer
from wm_envs.scene.torch_renderer import TorchScene, tint


class TorchRenderer(TorchScene):
    """The arm alone. A pose starts with the two angles."""

    reference, width, inks = Renderer, WIDTH, (ARM, FINGER)

    def draw(self, frames: Tensor, pose: tuple[Tensor, ...]) -> None:
        x = y = torch.full_like(pose[0], WIDTH / 2)
        for angle in (pose[0], pose[0] + pose[1]):
            along = angle.cos(), -angle.sin()
            self._capsule(frames, x, y, along, LINK, self.palette[0])
            x, y = x + LINK * along[0], y + LINK * along[1]
        self._capsule(frames, x, y, along, 0.0, self.palette[1])

    def _capsule(
        self,
        frames: Tensor,
        x: Tensor,
        y: Tensor,
        along: tuple[Tensor, Tensor],
        length: float,
        colour: Tensor,
    ) -> None:
        """All within `RADIUS` of a segment from (x, y). Its edge fades over one pixel."""
        (cos, sin), reach, half = along, RADIUS + self.pixel / 2, length / 2
        window = self.window(x + half * cos, y + half * sin, half + reach, half + reach)
        dx, dy = window.x - x, window.y - y
        nearest = (dx * cos + dy * sin).clamp(0, length)
        distance = torch.hypot(dx - nearest * cos, dy - nearest * sin)
        tint(frames, window, colour, ((reach - distance) / self.pixel).clamp(0, 1))
