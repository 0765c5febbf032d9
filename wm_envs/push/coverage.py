"""The exact share of the green target that the block covers.

By Green's theorem, the area of a polygon inside an upright rectangle is the integral of
clamp(x) d clamp(y) along the polygon's outline, so no polygon needs clipping.
"""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.push.body import ANGLE, BODY_SIZE, X, Y, place
from wm_envs.push.geometry import HULL, REACH, RECTANGLES, TARGET, arm

OUTLINE = (*HULL[:3], (15.0, 30.0), *HULL[3:5], (-15.0, 30.0), HULL[5])
AREA = sum((right - left) * (bottom - top) for left, right, top, bottom in RECTANGLES)
TARGET_REACH = 121.0
"""No point of the target is further from its origin."""
SUCCESS_COVERAGE = 0.95


@inline
def covered(body: np.ndarray) -> float:
    """The coverage, from 0 to 1."""
    area = _area_on_target(body[X], body[Y], body[ANGLE])
    # The terms of an empty overlap cancel only up to rounding.
    return min(area / AREA, 1.0) if area > 1e-4 else 0.0


@inline
def reward(coverage: float) -> float:
    return min(coverage / SUCCESS_COVERAGE, 1.0)


@kernel
def rewards_of(poses: np.ndarray) -> np.ndarray:
    """The reward (n,) for arriving at each of float64 `poses` (n, ≥5)."""
    rewards, body = np.empty(len(poses)), np.empty(BODY_SIZE)
    for i in range(len(poses)):
        place(body, poses[i])
        rewards[i] = reward(covered(body))
    return rewards


@inline
def _area_on_target(x: float, y: float, angle: float) -> float:
    dx, dy = x - TARGET[0], y - TARGET[1]
    if dx * dx + dy * dy > (REACH + TARGET_REACH) ** 2:
        return 0.0
    # From here on, in the target's frame.
    x = math.cos(TARGET[2]) * dx + math.sin(TARGET[2]) * dy
    y = math.cos(TARGET[2]) * dy - math.sin(TARGET[2]) * dx
    cos, sin = math.cos(angle - TARGET[2]), math.sin(angle - TARGET[2])
    area = 0.0
    from_x, from_y = arm(OUTLINE[-1], cos, sin)
    for vertex in OUTLINE:
        to_x, to_y = arm(vertex, cos, sin)
        for rectangle in RECTANGLES:
            area += _edge_integral(rectangle, x + from_x, y + from_y, x + to_x, y + to_y)
        from_x, from_y = to_x, to_y
    return area


@inline
def _edge_integral(
    rectangle: tuple[float, float, float, float], x0: float, y0: float, x1: float, y1: float
) -> float:
    left, right, top, bottom = rectangle
    start, end = min(max(y0, top), bottom), min(max(y1, top), bottom)
    if start == end:
        return 0.0
    slope = (x1 - x0) / (y1 - y0)
    a, b = x0 + (start - y0) * slope, x0 + (end - y0) * slope
    return (end - start) * (_mean_excess(a - left, b - left) - _mean_excess(a - right, b - right))


@inline
def _mean_excess(a: float, b: float) -> float:
    """The mean of max(x, 0) as x goes from a to b."""
    low, high = min(a, b), max(a, b)
    if low >= 0.0:
        return (a + b) / 2
    return high * high / (2 * (high - low)) if high > 0.0 else 0.0
