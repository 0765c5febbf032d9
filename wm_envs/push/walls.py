"""What keeps the pusher and the block in the arena, beyond the contact solver.

The solver alone cannot: the pusher is kinematic, so it can squeeze the block through a wall.
"""

import math

import numpy as np

from wm_envs.core.kernel import inline
from wm_envs.push.body import PUSHER_VX, PUSHER_VY, PUSHER_X, PUSHER_Y, X, Y
from wm_envs.push.geometry import (
    ARENA,
    PUSHER_RADIUS,
    REACH,
    WALL_HIGH,
    WALL_LOW,
    deepest_overlap,
    wall_depths,
)

LEGACY_FENCE = 512.0
"""How far outside the arena relative actions can take the pusher when the walls are not solid."""
WALL_OVERLAP = 1.0
"""How deep the block may be in a solid wall."""
TOUCHING = 0.5
"""A block this near a solid wall stops the pusher..."""
PUSHER_OVERLAP = 2.0
"""...at this depth."""


@inline
def within_reach(body: np.ndarray) -> bool:
    """Whether some angle would make the block touch a wall."""
    margin = min(min(body[X], body[Y]) - WALL_LOW, WALL_HIGH - max(body[X], body[Y]))
    return margin <= REACH + TOUCHING


@inline
def pusher_near(body: np.ndarray) -> bool:
    """Whether some angle would make the block touch the pusher."""
    dx, dy = body[PUSHER_X] - body[X], body[PUSHER_Y] - body[Y]
    return dx * dx + dy * dy <= (REACH + PUSHER_RADIUS) ** 2


@inline
def fence_pusher(body: np.ndarray, solid: bool) -> None:
    """Stop the pusher at the edge of the area that it may visit."""
    low = PUSHER_RADIUS if solid else -LEGACY_FENCE
    for position, velocity in ((PUSHER_X, PUSHER_VX), (PUSHER_Y, PUSHER_VY)):
        if not low <= body[position] <= ARENA - low:
            body[position] = min(max(body[position], low), ARENA - low)
            body[velocity] = 0.0


@inline
def hold(body: np.ndarray, cos: float, sin: float, last_x: float, last_y: float) -> None:
    """Shift the block out of the walls and, while it touches one, the pusher out of the block.

    (last_x, last_y) is where the pusher was before this substep.
    """
    left, right, top, bottom = wall_depths(body[X], body[Y], cos, sin)
    if max(left, right, top, bottom) < -TOUCHING:
        return
    body[X] += max(left - WALL_OVERLAP, 0.0) - max(right - WALL_OVERLAP, 0.0)
    body[Y] += max(top - WALL_OVERLAP, 0.0) - max(bottom - WALL_OVERLAP, 0.0)
    if not pusher_near(body):
        return
    for _ in range(4):
        depth, out_x, out_y = deepest_overlap(
            body[PUSHER_X] - body[X], body[PUSHER_Y] - body[Y], cos, sin
        )
        if depth <= PUSHER_OVERLAP + 1e-9:
            return
        if depth >= PUSHER_RADIUS:
            break  # Its centre is inside, and the nearest way out may be on the far side.
        body[PUSHER_X] += (depth - PUSHER_OVERLAP) * out_x
        body[PUSHER_Y] += (depth - PUSHER_OVERLAP) * out_y
        fence_pusher(body, True)
    _stop_pusher_near(body, cos, sin, last_x, last_y)


@inline
def _stop_pusher_near(body: np.ndarray, cos: float, sin: float, x: float, y: float) -> None:
    """Put the pusher at rest at the nearest free place, searching ever wider rings round (x, y)."""
    body[PUSHER_VX] = body[PUSHER_VY] = 0.0
    for radius in range(int(ARENA)):
        for spoke in range(16):
            body[PUSHER_X] = x + radius * math.cos(spoke * math.pi / 8)
            body[PUSHER_Y] = y + radius * math.sin(spoke * math.pi / 8)
            fence_pusher(body, True)
            depth = deepest_overlap(body[PUSHER_X] - body[X], body[PUSHER_Y] - body[Y], cos, sin)[0]
            if depth <= PUSHER_OVERLAP + 1e-9:
                return
