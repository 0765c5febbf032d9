"""An anti-aliased rasteriser for the pushing scene."""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.nuisance.twin import Body
from wm_envs.push.geometry import (
    ARENA,
    BAR,
    CENTRE,
    PUSHER_RADIUS,
    REACH,
    STEM,
    TARGET,
    WALL_HIGH,
    WALL_LOW,
    WALL_THICKNESS,
)
from wm_envs.push.physics import step_alone
from wm_envs.scene.raster import Colour, clamp, clear, ends, layout, padded, span
from wm_envs.scene.renderer import SceneRenderer

FLOOR, WALL = 255.0, 211.0
GREEN = (144.0, 238.0, 144.0)
# The pusher and the block have a rim of their colour, and a lighter inside.
PUSHER, PUSHER_INSIDE = (65.0, 105.0, 225.0), (78.0, 126.0, 255.0)
BLOCK, BLOCK_INSIDE = (119.0, 136.0, 153.0), (143.0, 163.0, 184.0)
RIM = 4.0
ROUNDING = 0.5 + 1e-9
"""A half-covered pixel rounds up, whatever the last bit of its share."""


@kernel
def _draw_scenes(frames: np.ndarray, poses: np.ndarray, background: np.ndarray) -> None:
    for i in range(len(frames)):
        frame = frames[i]
        clear(frame, background)
        if poses.shape[1] > 2:
            _draw_tee(frame, poses[i, 2], poses[i, 3], poses[i, 4], BLOCK, BLOCK_INSIDE)
        _draw_pusher(frame, poses[i, 0], poses[i, 1])


class Renderer(SceneRenderer):
    """A pose is [pusher x, pusher y, block x, block y, angle]."""

    pose_size = 5
    draw_scenes = staticmethod(_draw_scenes)
    body = Body((50, 50, 0, 0), (450, 450, 0, 0), step_alone)

    def draw_background(self, frame: np.ndarray, cell: int) -> None:
        scene = self.size - 2 * cell
        pixel = ARENA / scene
        edges = np.arange(scene + 1) * pixel
        outer, inner = (
            np.diff(edges.clip(WALL_LOW - grown, WALL_HIGH + grown)) / pixel
            for grown in (WALL_THICKNESS, 0.0)
        )
        wall = np.outer(outer, outer) - np.outer(inner, inner)
        frame[cell:-cell, cell:-cell] = np.rint(FLOOR + (WALL - FLOOR) * wall)[..., None]
        _draw_tee(frame, *TARGET, GREEN, GREEN)


@kernel
def _draw_tee(
    frame: np.ndarray, x: float, y: float, angle: float, rim: Colour, inside: Colour
) -> None:
    """Each pixel is a square, turned to the block's axes; its share of each rectangle is exact."""
    cell, pixel = layout(frame, ARENA)
    cos, sin = math.cos(angle), math.sin(angle)
    centre, reach = y + CENTRE * cos, REACH + pixel
    scale = 1.0 / pixel
    for row in span(frame, ARENA, centre - reach, centre + reach):
        dy = (row - cell + 0.5) * pixel - y
        bar, stem = _crossing(BAR, dy, cos, sin, pixel), _crossing(STEM, dy, cos, sin, pixel)
        start, stop = ends(frame, ARENA, x + min(bar[0], stem[0]), x + max(bar[1], stem[1]))
        dx = (start - cell + 0.5) * pixel - x
        first_u, first_v = (cos * dx + sin * dy) * scale, (cos * dy - sin * dx) * scale
        # The compiler makes vector code of this loop.
        for step in range(padded(stop - start)):
            column = start + step
            u, v = first_u + cos * step, first_v - sin * step
            whole, inner = _tee_share(u, v, 0.0, scale), _tee_share(u, v, RIM, scale)
            if column >= stop:
                whole = inner = 0.0
            _blend(frame, row, column, whole, inner, rim, inside)


@inline
def _draw_pusher(frame: np.ndarray, x: float, y: float) -> None:
    cell, pixel = layout(frame, ARENA)
    reach, scale = PUSHER_RADIUS + pixel / 2, 1.0 / pixel
    start, stop = ends(frame, ARENA, x - reach, x + reach)
    for row in span(frame, ARENA, y - reach, y + reach):
        dy = (row - cell + 0.5) * pixel - y
        for step in range(padded(stop - start)):
            column = start + step
            dx = (column - cell + 0.5) * pixel - x
            depth = (reach - math.sqrt(dx * dx + dy * dy)) * scale
            whole, inner = clamp(depth, 1.0), clamp(depth - RIM * scale, 1.0)
            if column >= stop:
                whole = inner = 0.0
            _blend(frame, row, column, whole, inner, PUSHER, PUSHER_INSIDE)


@inline
def _crossing(
    rectangle: tuple[float, float, float, float], dy: float, cos: float, sin: float, pixel: float
) -> tuple[float, float]:
    """The dx over which the row at dy meets a turned rectangle, grown by half a pixel."""
    low, high = -math.inf, math.inf
    for slope, offset, start, end in (
        (cos, sin * dy, rectangle[0], rectangle[1]),
        (-sin, cos * dy, rectangle[2], rectangle[3]),
    ):
        inverse = 1.0 / slope if abs(slope) > 1e-12 else 1e12
        a, b = (start - pixel / 2 - offset) * inverse, (end + pixel / 2 - offset) * inverse
        low, high = max(low, min(a, b)), min(high, max(a, b))
    return (low, high) if low <= high else (math.inf, -math.inf)


@inline
def _tee_share(u: float, v: float, inset: float, scale: float) -> float:
    """The share that the T, shrunk by `inset`, covers of the pixel at (u, v), given in pixels."""
    past_top = clamp(v + (0.5 - inset * scale), 1.0)
    past_bar = clamp(v + (0.5 - (BAR[3] - inset) * scale), 1.0)
    past_stem = clamp(v + (0.5 - (STEM[3] - inset) * scale), 1.0)
    bar, stem = (BAR[1] - inset) * scale, (STEM[1] - inset) * scale
    across_bar = clamp(bar + 0.5 - abs(u), 1.0)
    across_stem = clamp(stem + 0.5 - abs(u), min(2 * stem, 1.0))
    return across_bar * (past_top - past_bar) + across_stem * (past_bar - past_stem)


@inline
def _blend(
    frame: np.ndarray,
    row: int,
    column: int,
    whole: float,
    inner: float,
    rim: Colour,
    inside: Colour,
) -> None:
    flat, first = frame.flat, 3 * (row * len(frame) + column)
    for channel in range(3):
        under = flat[first + channel] * (1.0 - whole)
        value = under + rim[channel] * (whole - inner) + inside[channel] * inner
        flat[first + channel] = np.int32(value + ROUNDING)
