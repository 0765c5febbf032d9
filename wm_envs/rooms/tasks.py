"""How episodes start, the data policy, and the goal tasks."""

import math

import numpy as np

from wm_envs.core.kernel import kernel
from wm_envs.core.streams import normal_pair, uniform
from wm_envs.nuisance.course import GOAL_STEPS
from wm_envs.rooms.physics import CLEARANCE, DOOR, DOOR_HALF, HIGH, LOW, WALL, advance

TOLERANCE = 16.0
"""A goal is reached within this distance."""
NEAREST = 40.0
"""A task whose goal is nearer than this to its start is drawn again."""


@kernel
def play(stream: np.ndarray, states: np.ndarray, actions: np.ndarray) -> None:
    """Episodes with the usual door."""
    state = np.full(3, DOOR)
    for i in range(len(stream)):
        state[0], state[1] = _draw_place(stream, i)
        _roll(stream, i, state, states[i], actions[i])


@kernel
def play_with_random_door(stream: np.ndarray, states: np.ndarray, actions: np.ndarray) -> None:
    state = np.empty(3)
    for i in range(len(stream)):
        state[2] = _draw_door(stream, i)
        state[0], state[1] = _draw_place(stream, i)
        _roll(stream, i, state, states[i], actions[i])


@kernel
def draw_tasks(
    which: np.ndarray, stream: np.ndarray, states: np.ndarray, goals: np.ndarray, random_door: bool
) -> None:
    """Starts and goals, both (n, 3). With a chance of a half, the goal is in the other room."""
    path, actions = np.empty((GOAL_STEPS + 1, 3)), np.empty((GOAL_STEPS, 2))
    for i in range(len(which)):
        if not which[i]:
            continue
        start, goal = states[i], goals[i]
        door = _draw_door(stream, i) if random_door else DOOR
        start[2] = goal[2] = door
        across = uniform(stream, i, 0.0, 1.0) < 0.5
        while True:
            start[0], start[1] = _draw_place(stream, i)
            goal[0], goal[1] = start[0], start[1]
            _roll(stream, i, goal, path, actions)
            far = math.hypot(goal[0] - start[0], goal[1] - start[1]) >= NEAREST
            if far and ((start[0] < WALL) != (goal[0] < WALL)) == across:
                break


@kernel
def _draw_door(stream: np.ndarray, i: int) -> float:
    return uniform(stream, i, LOW + DOOR_HALF, HIGH - DOOR_HALF)


@kernel
def _draw_place(stream: np.ndarray, i: int) -> tuple[float, float]:
    """Anywhere in either room."""
    while True:
        x, y = uniform(stream, i, LOW, HIGH), uniform(stream, i, LOW, HIGH)
        if abs(x - WALL) >= CLEARANCE:
            return x, y


@kernel
def _roll(
    stream: np.ndarray, i: int, state: np.ndarray, path: np.ndarray, actions: np.ndarray
) -> None:
    """Head for random waypoints, filling `path` (steps + 1, 3) and `actions` (steps, 2)."""
    way_x, way_y = _draw_place(stream, i)
    noise_x = noise_y = 0.0
    path[0, 0], path[0, 1], path[0, 2] = state[0], state[1], state[2]
    for t in range(len(actions)):
        arrived = math.hypot(way_x - state[0], way_y - state[1]) < 10.0
        if arrived or uniform(stream, i, 0.0, 1.0) < 0.03:
            way_x, way_y = _draw_place(stream, i)
        dx, dy = _heading(state, way_x, way_y)
        scale = 0.7 / max(math.hypot(dx, dy), 1e-9)
        kick_x, kick_y = normal_pair(stream, i)
        noise_x, noise_y = 0.8 * noise_x + 0.3 * kick_x, 0.8 * noise_y + 0.3 * kick_y
        actions[t, 0] = min(max(scale * dx + noise_x, -1.0), 1.0)
        actions[t, 1] = min(max(scale * dy + noise_y, -1.0), 1.0)
        advance(state, np.float64(actions[t, 0]), np.float64(actions[t, 1]))
        path[t + 1, 0], path[t + 1, 1], path[t + 1, 2] = state[0], state[1], state[2]


@kernel
def _heading(state: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """Towards a waypoint, or towards the door while that is in the other room."""
    if (state[0] < WALL) != (x < WALL):
        return WALL - state[0], state[2] - state[1]
    return x - state[0], y - state[1]
