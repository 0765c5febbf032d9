"""An anti-aliased rasteriser for the arm, seen from above."""

import math

import numpy as np

from wm_envs.core.kernel import kernel
from wm_envs.nuisance.twin import Body
from wm_envs.reacher import physics
from wm_envs.reacher.physics import LINK, RADIUS, WRIST_LIMIT
from wm_envs.reacher.tasks import TARGET_RADIUS
from wm_envs.scene.raster import Colour, clamp, clear, ends, layout, padded, span, tint
from wm_envs.scene.renderer import SceneRenderer

WIDTH = 0.6
FLOOR = (45, 70, 100)
ARM, FINGER, TARGET = (235.0, 175.0, 105.0), (240.0, 110.0, 50.0), (165.0, 80.0, 90.0)


@kernel
def _draw_scenes(frames: np.ndarray, poses: np.ndarray, background: np.ndarray) -> None:
    """A pose of six numbers ends in a target."""
    centre = WIDTH / 2
    for i in range(len(frames)):
        frame, q1, q12 = frames[i], poses[i, 0], poses[i, 0] + poses[i, 1]
        clear(frame, background)
        if poses.shape[1] == 6:
            _draw_disc(frame, centre + poses[i, 4], centre - poses[i, 5], TARGET_RADIUS, TARGET)
        wrist_x, wrist_y = centre + LINK * math.cos(q1), centre - LINK * math.sin(q1)
        x, y = wrist_x + LINK * math.cos(q12), wrist_y - LINK * math.sin(q12)
        _draw_capsule(frame, centre, centre, wrist_x, wrist_y, RADIUS, ARM)
        _draw_capsule(frame, wrist_x, wrist_y, x, y, RADIUS, ARM)
        _draw_disc(frame, x, y, RADIUS, FINGER)


@kernel
def _draw_capsule(
    frame: np.ndarray, x0: float, y0: float, x1: float, y1: float, radius: float, colour: Colour
) -> None:
    """All within `radius` of a segment of some length. Its edge fades over one pixel."""
    cell, pixel = layout(frame, WIDTH)
    reach, along_x, along_y = radius + pixel / 2, x1 - x0, y1 - y0
    inverse = 1.0 / (along_x * along_x + along_y * along_y)
    left, right = min(x0, x1) - reach, max(x0, x1) + reach
    # A row meets the strip round the segment's line within `half` of that line.
    slope, half = 0.0, math.inf
    if abs(along_y) > 1e-6:
        slope, half = along_x / along_y, reach / (abs(along_y) * math.sqrt(inverse))
    for row in span(frame, WIDTH, min(y0, y1) - reach, max(y0, y1) + reach):
        dy = (row - cell + 0.5) * pixel - y0
        middle = x0 + slope * dy
        start, stop = ends(frame, WIDTH, max(middle - half, left), min(middle + half, right))
        for step in range(padded(stop - start)):
            column = start + step
            dx = (column - cell + 0.5) * pixel - x0
            t = clamp((dx * along_x + dy * along_y) * inverse, 1.0)
            out_x, out_y = dx - t * along_x, dy - t * along_y
            share = clamp((reach - math.sqrt(out_x * out_x + out_y * out_y)) / pixel, 1.0)
            tint(frame, row, column, colour, share if column < stop else 0.0)


@kernel
def _draw_disc(frame: np.ndarray, x: float, y: float, radius: float, colour: Colour) -> None:
    """Its edge fades as a capsule's does. Its core is filled at once, with no blending."""
    cell, pixel = layout(frame, WIDTH)
    reach, core, flat = radius + pixel / 2, radius - pixel / 2, frame.flat
    for row in span(frame, WIDTH, y - reach, y + reach):
        dy = (row - cell + 0.5) * pixel - y
        half = math.sqrt(max(reach * reach - dy * dy, 0.0))
        start, stop = ends(frame, WIDTH, x - half, x + half)
        core_start = core_stop = stop
        if abs(dy) < core:
            half = math.sqrt(core * core - dy * dy)
            core_start, core_stop = ends(frame, WIDTH, x - half, x + half)
        first = 3 * (row * len(frame) + core_start)
        for step in range(core_stop - core_start):
            for channel in range(3):
                flat[first + 3 * step + channel] = np.uint8(colour[channel])
        for left, right in ((start, core_start), (core_stop, stop)):
            for column in range(left, right):
                dx = (column - cell + 0.5) * pixel - x
                share = clamp((reach - math.sqrt(dx * dx + dy * dy)) / pixel, 1.0)
                tint(frame, row, column, colour, share)


class Renderer(SceneRenderer):
    """The arm alone. A pose is the two angles."""

    pose_size = 2
    draw_scenes = staticmethod(_draw_scenes)
    body = Body((-math.pi, -WRIST_LIMIT, 0, 0), (math.pi, WRIST_LIMIT, 0, 0), physics.step)

    def draw_background(self, frame: np.ndarray, cell: int) -> None:
        frame[cell:-cell, cell:-cell] = FLOOR
