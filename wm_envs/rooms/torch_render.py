"""The rooms' rasteriser in torch, to draw training batches on a GPU. Importing this loads torch."""

import torch
from torch import Tensor

from wm_envs.rooms.physics import DOOR_HALF, WALL, WIDTH
from wm_envs.rooms.render import AGENT, BLACK, CENTRE, REACH, SPREAD, WALL_HALF, Renderer
from wm_envs.scene.torch_renderer import TorchScene, tint


class TorchRenderer(TorchScene):
    """A pose is [x, y, the door's y]."""

    reference, width, inks = Renderer, WIDTH, (BLACK, AGENT)

    def draw(self, frames: Tensor, pose: tuple[Tensor, ...]) -> None:
        x, y, *doors = (number + CENTRE for number in pose[:3])
        for door in doors:
            middle = torch.full_like(x, WALL + CENTRE)
            wall = self.window(middle, middle, WALL_HALF, WIDTH)
            across = self.share(wall.x - middle, -WALL_HALF, WALL_HALF)
            shut = 1 - self.share(wall.y - door, -DOOR_HALF - CENTRE, DOOR_HALF + CENTRE)
            tint(frames, wall, self.palette[0], across * shut)

        dot = self.window(x, y, REACH, REACH)
        square = (dot.x - x).square() + (dot.y - y).square()
        tint(frames, dot, self.palette[1], (-0.5 / SPREAD**2 * square).exp())
