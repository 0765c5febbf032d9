"""How episodes start, the data policy, and the goal tasks."""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.core.streams import uniform
from wm_envs.nuisance.course import GOAL_STEPS
from wm_envs.reacher.physics import WRIST_LIMIT, advance, wrap

TOLERANCE = 0.05
"""LeWorldModel's rule: a goal is reached when both joints are within this many radians of it."""
NEAREST = 3 * TOLERANCE
"""A task whose goal is nearer than this to its start is drawn again."""
TARGET_RADIUS = 0.05


@inline
def draw_start(stream: np.ndarray, i: int, state: np.ndarray) -> None:
    """At rest, with each joint anywhere in its range."""
    state[0] = uniform(stream, i, -math.pi, math.pi)
    state[1] = uniform(stream, i, -WRIST_LIMIT, WRIST_LIMIT)
    state[2] = state[3] = 0.0


@kernel
def draw_targets(which: np.ndarray, stream: np.ndarray, states: np.ndarray) -> None:
    """Starts (n, 6), which end in the target's position."""
    for i in range(len(which)):
        if which[i]:
            draw_start(stream, i, states[i])
            angle, radius = uniform(stream, i, 0.0, 2 * math.pi), uniform(stream, i, 0.05, 0.2)
            states[i, 4], states[i, 5] = radius * math.sin(angle), radius * math.cos(angle)


@kernel
def draw_tasks(
    which: np.ndarray, stream: np.ndarray, states: np.ndarray, goals: np.ndarray
) -> None:
    """Starts and goals, both (n, 4) and at rest."""
    for i in range(len(which)):
        while which[i]:
            goal = goals[i]
            draw_start(stream, i, states[i])
            for j in range(4):
                goal[j] = states[i, j]
            for _ in range(GOAL_STEPS):
                advance(goal, uniform(stream, i, -1.0, 1.0), uniform(stream, i, -1.0, 1.0))
            goal[2] = goal[3] = 0.0
            if _gap(states[i], goal) >= NEAREST:
                break


@kernel
def at_goal(states: np.ndarray, goals: np.ndarray) -> np.ndarray:
    reached = np.empty(len(states), np.bool_)
    for i in range(len(states)):
        reached[i] = _gap(states[i], goals[i]) < TOLERANCE
    return reached


@inline
def _gap(state: np.ndarray, goal: np.ndarray) -> float:
    """The larger of the joints' differences. A picture cannot show the shoulder's whole turns."""
    return max(abs(wrap(state[0] - goal[0])), abs(state[1] - goal[1]))


@kernel
def play(stream: np.ndarray, states: np.ndarray, actions: np.ndarray) -> None:
    """Episodes of uniformly random actions."""
    state = np.empty(4)
    for i in range(len(stream)):
        draw_start(stream, i, state)
        for t in range(states.shape[1]):
            for j in range(4):
                states[i, t, j] = state[j]
            if t < actions.shape[1]:
                for j in range(2):
                    actions[i, t, j] = uniform(stream, i, -1.0, 1.0)
                advance(state, np.float64(actions[i, t, 0]), np.float64(actions[i, t, 1]))
