"""The dynamics of a batch of arms, with a target or with goals."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs.core.kernel import brief_kernel, inline, kernel
from wm_envs.core.threads import split
from wm_envs.reacher import physics, tasks
from wm_envs.reacher.render import WIDTH, Renderer
from wm_envs.scene.scene_world import GoalWorld, SceneWorld

FASTEST = 20.0
"""A bound on a joint's speed. Full torque against the damping gives 5."""
BOUNDS = (math.pi, math.pi, FASTEST, FASTEST, WIDTH / 2, WIDTH / 2)
WRIST_START = 3.0
"""The soft limit gives way by less than this, so any state that was reached can be a start."""
SHARE = 2048
"""The fewest arms that are worth waking a thread for."""
TOUCH = tasks.TARGET_RADIUS + physics.RADIUS
"""The finger touches the target when their centres are this near."""


class ReacherWorld(SceneWorld):
    """Hold the finger on the target. Takes `SceneWorld`'s keywords.

    A state is [shoulder, wrist, their two velocities, target x, target y].
    """

    renderer_type = Renderer
    pose_size = 6
    option_ranges = ("the shoulder", -math.inf, math.inf), ("the wrist", -WRIST_START, WRIST_START)

    def __init__(self, count: int, **keywords: Any) -> None:
        high = np.array(BOUNDS[: self.pose_size], np.float32)
        super().__init__(count, spaces.Box(-high, high), **keywords)

    def move(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards = np.zeros(len(which))
        split(self.threads, _step, (which, actions, self.state["pose"], rewards), least=SHARE)
        return rewards, np.zeros(len(which), bool)

    def numbers(self, poses: np.ndarray) -> np.ndarray:
        observations = np.empty(poses.shape, np.float32)
        _narrow(poses, observations)
        return observations

    def draw_starts(self, which: np.ndarray) -> None:
        tasks.draw_targets(which, self.state["stream"], self.state["pose"])


class ReacherGoalWorld(GoalWorld, ReacherWorld):
    """Bring both joints to the angles in a goal image. There is no target."""

    pose_size = goal_size = 4
    judged = 2

    def move(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        split(self.threads, physics.step, (which, actions, self.state["pose"]), least=SHARE)
        return np.zeros(len(which)), np.zeros(len(which), bool)

    def reached(self, poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
        return tasks.at_goal(poses, goals)

    def as_goals(self, poses: np.ndarray) -> np.ndarray:
        goals = super().as_goals(poses)
        goals[:, 0] = (goals[:, 0] + math.pi) % (2 * math.pi) - math.pi
        return goals

    def draw_starts(self, which: np.ndarray) -> None:
        tasks.draw_tasks(which, self.state["stream"], self.state["pose"], self.state["goal"])


@kernel
def _step(which: np.ndarray, actions: np.ndarray, states: np.ndarray, rewards: np.ndarray) -> None:
    physics.step(which, actions, states)
    # The exact test is dear, so list the few arms that need it. The compiler would turn an `if`
    # into vector code that runs it for all.
    near, count = np.empty(len(which), np.int64), 0
    for i in range(len(which)):
        near[count] = i
        x, y = states[i, 4], states[i, 5]
        count += which[i] & physics.finger_may_be_within(states[i], x, y, TOUCH)
    for j in range(count):
        rewards[near[j]] = _reward(states[near[j]])


@brief_kernel
def step_alone(
    states: np.ndarray, shoulder: float, wrist: float, observation: np.ndarray, copy: np.ndarray
) -> float:
    """Step a batch of one. Fills in its observation and a copy of its state; returns its reward."""
    state = states[0]
    physics.advance(state, shoulder, wrist)
    _narrow(states, observation)
    for j in range(len(state)):
        copy[j] = state[j]
    near = physics.finger_may_be_within(state, state[4], state[5], TOUCH)
    return _reward(state) if near else 0.0


@kernel
def _narrow(states: np.ndarray, observations: np.ndarray) -> None:
    """Copy the states into float32, with the shoulder's angle wrapped."""
    numbers, out = states.flat, observations.flat
    for j in range(states.size):
        out[j] = numbers[j]
    for i in range(len(states)):
        out[i * states.shape[1]] = physics.wrap(states[i, 0])


@inline
def _reward(state: np.ndarray) -> float:
    return 1.0 if physics.finger_distance(state, state[4], state[5]) <= TOUCH else 0.0
