"""A scripted policy that touches the block often. It makes the training data and the goals."""

import math
from typing import Any

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.core.streams import normal_pair, uniform
from wm_envs.push import physics
from wm_envs.push.body import ANGLE, BODY_SIZE, PUSHER_X, PUSHER_Y, TURN, X, Y, write_pose

YES: Any = np.True_
"""Given a plain `True`, numba would compile the physics once more, for that constant."""


@kernel
def play(stream: np.ndarray, poses: np.ndarray, actions: np.ndarray) -> None:
    """Episodes with solid walls and relative actions."""
    body = np.empty(BODY_SIZE)
    for i in range(len(stream)):
        draw_start(stream, i, body)
        roll(stream, i, body, YES, poses[i], actions[i])


@inline
def draw_start(stream: np.ndarray, i: int, body: np.ndarray) -> None:
    """Put the block clear of the walls, and the pusher just out of its reach."""
    body[:] = 0.0
    body[X], body[Y] = uniform(stream, i, 130.0, 382.0), uniform(stream, i, 130.0, 382.0)
    body[ANGLE] = uniform(stream, i, 0.0, TURN)
    bearing = uniform(stream, i, 0.0, TURN)
    body[PUSHER_X] = body[X] + 105.0 * math.cos(bearing)
    body[PUSHER_Y] = body[Y] + 105.0 * math.sin(bearing)


@kernel
def roll(
    stream: np.ndarray,
    i: int,
    body: np.ndarray,
    solid: bool,
    poses: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Drive `body` by the policy, filling `poses` (steps + 1, 5 or 7) and `actions` (steps, 2)."""
    # The physics take a batch, so this is a batch of one.
    which, bodies, action = np.empty(1, np.bool_), body.reshape(1, -1), np.empty((1, 2))
    which[0], space = True, physics.scratch()
    steps_left = 0
    way_x = way_y = pace = noise_x = noise_y = 0.0
    write_pose(body, poses[0])
    for t in range(len(actions)):
        if steps_left == 0:
            steps_left = int(uniform(stream, i, 6.0, 16.0))
            way_x, way_y = _draw_waypoint(stream, i, body)
            pace = physics.PACE * uniform(stream, i, 0.4, 1.3)
        steps_left -= 1
        # Ornstein-Uhlenbeck noise of retention 0.8 and standard deviation 0.08.
        kick_x, kick_y = normal_pair(stream, i)
        noise_x, noise_y = 0.8 * noise_x + 0.048 * kick_x, 0.8 * noise_y + 0.048 * kick_y
        dx, dy = way_x - body[PUSHER_X], way_y - body[PUSHER_Y]
        scale = pace / max(math.sqrt(dx * dx + dy * dy), 1e-9)
        actions[t, 0] = min(max(scale * dx + noise_x, -1.0), 1.0)
        actions[t, 1] = min(max(scale * dy + noise_y, -1.0), 1.0)
        action[0, 0], action[0, 1] = actions[t, 0], actions[t, 1]
        physics.advance(which, bodies, action, YES, solid, space)
        write_pose(body, poses[t + 1])


@inline
def _draw_waypoint(stream: np.ndarray, i: int, body: np.ndarray) -> tuple[float, float]:
    """Either into the block, or a little further round it."""
    if uniform(stream, i, 0.0, 1.0) < 0.55:
        dx, dy = normal_pair(stream, i)
        return body[X] + 25.0 * dx, body[Y] + 25.0 * dy
    bearing = math.atan2(body[PUSHER_Y] - body[Y], body[PUSHER_X] - body[X])
    bearing += uniform(stream, i, -1.3, 1.3)
    distance = uniform(stream, i, 80.0, 125.0)
    return body[X] + distance * math.cos(bearing), body[Y] + distance * math.sin(bearing)
