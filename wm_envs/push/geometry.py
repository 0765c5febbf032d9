"""The arena, the pusher and the T-shaped block, in pixels of a 512-wide arena with y down."""

import math

from wm_envs.core.kernel import inline

ARENA = 512.0
WALL_LOW, WALL_HIGH = 7.0, 504.0
"""The walls' inner faces."""
WALL_THICKNESS = 4.0
PUSHER_RADIUS = 15.0

# In the block's own frame. Rectangles are (left, right, top, bottom).
BAR = (-60.0, 60.0, 0.0, 30.0)
STEM = (-15.0, 15.0, 30.0, 120.0)
RECTANGLES = (BAR, STEM)
HULL = ((-60.0, 0.0), (60.0, 0.0), (60.0, 30.0), (15.0, 120.0), (-15.0, 120.0), (-60.0, 30.0))
CENTRE = 45.0
"""The centre of gravity is at (0, CENTRE)."""
REACH = 76.5
"""No point of the block is further from its centre of gravity."""

TARGET = (256.0, 256.0, math.pi / 4)
"""The pose of the green T."""


@inline
def separation(
    rectangle: tuple[float, float, float, float], x: float, y: float
) -> tuple[float, float, float]:
    """A point's distance from a rectangle, negative inside, and the unit vector that leads out."""
    left, right, top, bottom = rectangle
    dx, dy = x - min(max(x, left), right), y - min(max(y, top), bottom)
    if dx != 0.0 or dy != 0.0:
        distance = math.sqrt(dx * dx + dy * dy)
        return distance, dx / distance, dy / distance
    across, down = max(left - x, x - right), max(top - y, y - bottom)
    if across > down:
        return across, math.copysign(1.0, 2 * x - left - right), 0.0
    return down, 0.0, math.copysign(1.0, 2 * y - top - bottom)


@inline
def pusher_overlap(
    rectangle: tuple[float, float, float, float], dx: float, dy: float, cos: float, sin: float
) -> tuple[float, float, float]:
    """How deep a pusher at (dx, dy) from the centre of gravity is in one of the block's rectangles.

    Also gives the unit vector, in the arena's frame, that leads the pusher out.
    """
    distance, nx, ny = separation(rectangle, cos * dx + sin * dy, cos * dy - sin * dx + CENTRE)
    return PUSHER_RADIUS - distance, cos * nx - sin * ny, sin * nx + cos * ny


@inline
def deepest_overlap(dx: float, dy: float, cos: float, sin: float) -> tuple[float, float, float]:
    """`pusher_overlap` for whichever rectangle the pusher is deeper in."""
    bar, stem = pusher_overlap(BAR, dx, dy, cos, sin), pusher_overlap(STEM, dx, dy, cos, sin)
    return bar if bar[0] >= stem[0] else stem


@inline
def arm(vertex: tuple[float, float], cos: float, sin: float) -> tuple[float, float]:
    """From the centre of gravity to a vertex of the block, in the arena's frame."""
    x, y = vertex[0], vertex[1] - CENTRE
    return cos * x - sin * y, sin * x + cos * y


@inline
def wall_depths(x: float, y: float, cos: float, sin: float) -> tuple[float, float, float, float]:
    """How deep a block centred at (x, y) is in the left, right, top and bottom walls."""
    left = right = top = bottom = 0.0
    for vertex in HULL:
        rx, ry = arm(vertex, cos, sin)
        left, right, top, bottom = min(left, rx), max(right, rx), min(top, ry), max(bottom, ry)
    return WALL_LOW - x - left, x + right - WALL_HIGH, WALL_LOW - y - top, y + bottom - WALL_HIGH
