"""The rooms' rasteriser in torch, to draw training batches on a GPU. Importing this loads torch."""

import torch
from torch import Tensor

from wm_envs.rooms.physics import DOOR_HALF, WALL, WIDTH
from wm_envs.rooms.render import AGENT, BLACK, CENTRE, SPREAD, WALL_HALF, Renderer
from wm_envs.scene.torch_renderer import TorchScene, tint

REACH = 3.6 * SPREAD
"""Further out the agent's dot is below half a level."""


class TorchRenderer(TorchScene):
    """A pose is [x, y, the door's y]."""

    reference, width, inks = Renderer, WIDTH, (BLACK, AGENT)

    def draw(self, frames: Tensor, pose: tuple[Tensor, ...]) -> None:
        x, y, door = (number + CENTRE for number in pose[:3])
        middle = torch.full_like(x, WALL + CENTRE)
        wall = self.window(middle, middle, WALL_HALF, WIDTH)
        shut = 1 - self._share(wall.y - door, DOOR_HALF + CENTRE)
        tint(frames, wall, self.palette[0], self._share(wall.x - middle, WALL_HALF) * shut)

        dot = self.window(x, y, REACH, REACH)
        square = (dot.x - x).square() + (dot.y - y).square()
        tint(frames, dot, self.palette[1], (-0.5 / SPREAD**2 * square).exp())

    def _share(self, offsets: Tensor, half: float) -> Tensor:
        """Of rows or columns whose centres are so far from a band's, within `half` of that."""
        low, high = ((offsets + side * self.pixel / 2).clamp(-half, half) for side in (-1, 1))
        return (high - low) / self.pixel
