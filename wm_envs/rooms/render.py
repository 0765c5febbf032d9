"""An anti-aliased rasteriser for the two rooms."""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.nuisance.twin import Body
from wm_envs.rooms.physics import DOOR, DOOR_HALF, HIGH, LOW, WALL, WIDTH, step
from wm_envs.scene.raster import clear, layout, span, tint
from wm_envs.scene.renderer import SceneRenderer

AGENT, BLACK = (255.0, 0.0, 0.0), (0.0, 0.0, 0.0)
SPREAD = 7.0
"""The deviation of the agent's Gaussian dot."""
REACH = 3.6 * SPREAD
"""Further out it is below half a level."""
LINES = ((10, 14), (210, 214))
"""The edges of the outer lines, along both axes."""
WALL_HALF = 5.5
CENTRE = 0.5
"""A state's coordinates count the original's pixels, and so name their centres."""


@kernel
def _draw_scenes(frames: np.ndarray, poses: np.ndarray, background: np.ndarray) -> None:
    for i in range(len(frames)):
        clear(frames[i], background)
        if poses.shape[1] > 2:
            _draw_wall(frames[i], poses[i, 2] + CENTRE)
        _draw_agent(frames[i], poses[i, 0] + CENTRE, poses[i, 1] + CENTRE)


@inline
def _draw_wall(frame: np.ndarray, door: float) -> None:
    cell, pixel = layout(frame, WIDTH)
    middle, reach = WALL + CENTRE, WALL_HALF + pixel / 2
    for column in span(frame, WIDTH, middle - reach, middle + reach):
        across = _share(column - cell, pixel, middle, WALL_HALF)
        for row in range(cell, len(frame) - cell):
            shut = 1.0 - _share(row - cell, pixel, door, DOOR_HALF + CENTRE)
            tint(frame, row, column, BLACK, across * shut)


@inline
def _share(index: int, pixel: float, middle: float, half: float) -> float:
    """Of one row or column, within `half` of `middle`."""
    covered = min((index + 1) * pixel, middle + half) - max(index * pixel, middle - half)
    return min(max(covered / pixel, 0.0), 1.0)


@inline
def _draw_agent(frame: np.ndarray, x: float, y: float) -> None:
    cell, pixel = layout(frame, WIDTH)
    rate = -0.5 / SPREAD**2
    for row in span(frame, WIDTH, y - REACH, y + REACH):
        dy = (row - cell + 0.5) * pixel - y
        for column in span(frame, WIDTH, x - REACH, x + REACH):
            dx = (column - cell + 0.5) * pixel - x
            tint(frame, row, column, AGENT, math.exp(rate * (dx * dx + dy * dy)))


class Renderer(SceneRenderer):
    """A pose is [x, y, the door's y]."""

    pose_size = 3
    draw_scenes = staticmethod(_draw_scenes)
    body = Body((LOW, LOW, DOOR, 0), (HIGH, HIGH, DOOR, 0), step)

    def draw_background(self, frame: np.ndarray, cell: int) -> None:
        scene = self.size - 2 * cell
        edges = np.arange(scene + 1) * WIDTH / scene
        white = 1 - sum(np.diff(edges.clip(*line)) for line in LINES) * scene / WIDTH
        frame[cell:-cell, cell:-cell] = np.rint(255 * np.outer(white, white))[..., None]
