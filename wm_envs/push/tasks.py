"""How episodes start, and the goal tasks' rule of success."""

import math

import numpy as np

from wm_envs.core.kernel import inline, kernel
from wm_envs.core.streams import uniform
from wm_envs.nuisance.course import GOAL_STEPS
from wm_envs.push import policy
from wm_envs.push.body import ANGLE, PUSHER_X, PUSHER_Y, TURN, X, Y, place
from wm_envs.push.geometry import deepest_overlap, wall_depths

POSITION_TOLERANCE = 20.0
ANGLE_TOLERANCE = math.radians(20)


@kernel
def draw_starts(which: np.ndarray, stream: np.ndarray, bodies: np.ndarray) -> None:
    """gym-pusht's starts, less those with the pusher in the block or the block in a wall."""
    pose = np.empty(5)
    for i in range(len(which)):
        while which[i]:
            pose[0], pose[1] = uniform(stream, i, 50.0, 450.0), uniform(stream, i, 50.0, 450.0)
            pose[2], pose[3] = uniform(stream, i, 100.0, 400.0), uniform(stream, i, 100.0, 400.0)
            pose[4] = uniform(stream, i, 0.0, TURN)
            place(bodies[i], pose)
            if _is_clear(bodies[i]):
                break


@kernel
def draw_tasks(
    which: np.ndarray, stream: np.ndarray, bodies: np.ndarray, goals: np.ndarray, solid: bool
) -> None:
    """Starts, and goals (n, 5) in which the block has moved, so that it takes a push."""
    poses, actions = np.empty((GOAL_STEPS + 1, 5)), np.empty((GOAL_STEPS, 2))
    for i in range(len(which)):
        while which[i]:
            policy.draw_start(stream, i, bodies[i])
            policy.roll(stream, i, bodies[i], solid, poses, actions)
            start, goal = poses[0], poses[-1]
            moved = math.hypot(goal[2] - start[2], goal[3] - start[3])
            if moved > POSITION_TOLERANCE or _turned(start[4], goal[4]) > ANGLE_TOLERANCE:
                place(bodies[i], start)
                for j in range(5):
                    goals[i, j] = goal[j]
                break


@kernel
def at_goal(poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """LeWorldModel's rule: pusher and block within 20 px, in one norm, and the angle within 20°."""
    reached = np.empty(len(poses), np.bool_)
    for i in range(len(poses)):
        pose, goal = poses[i], goals[i]
        square = 0.0
        for j in range(4):
            square += (pose[j] - goal[j]) ** 2
        reached[i] = square < POSITION_TOLERANCE**2 and _turned(pose[4], goal[4]) < ANGLE_TOLERANCE
    return reached


@inline
def _turned(first: float, second: float) -> float:
    return abs((first - second + math.pi) % TURN - math.pi)


@inline
def _is_clear(body: np.ndarray) -> bool:
    cos, sin = math.cos(body[ANGLE]), math.sin(body[ANGLE])
    overlap = deepest_overlap(body[PUSHER_X] - body[X], body[PUSHER_Y] - body[Y], cos, sin)[0]
    return overlap < 0.0 and max(wall_depths(body[X], body[Y], cos, sin)) < 0.0
