"""The dynamics of a batch of pushing scenes, with the green target or with goals."""

from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.core.kernel import kernel
from wm_envs.core.threads import split
from wm_envs.core.world import Arrays
from wm_envs.push import physics, tasks
from wm_envs.push.body import ANGLE, BODY_SIZE, TURN, X, Y, narrow, place, write_pose
from wm_envs.push.coverage import SUCCESS_COVERAGE, covered, reward
from wm_envs.push.geometry import ARENA
from wm_envs.push.render import Renderer
from wm_envs.push.walls import LEGACY_FENCE
from wm_envs.scene.scene_world import GoalWorld, SceneWorld


class PushWorld(SceneWorld):
    """Push the block onto the green target. It also takes `SceneWorld`'s keywords.

    As a `state`, an observation is [pusher x, pusher y, block x, block y, angle].

    Args:
        action_type: `relative`, in [−1, 1]², or `absolute`, the pusher's target in [0, 512]².
        walls: `solid`, or `legacy`, through which the block can be forced, as in gym-pusht.
    """

    renderer_type = Renderer
    pose_size = 7

    def __init__(
        self, count: int, *, action_type: str = "relative", walls: str = "solid", **keywords: Any
    ) -> None:
        checks.choice("action_type", action_type, ("relative", "absolute"))
        self.relative = action_type == "relative"
        self.solid = checks.choice("walls", walls, ("solid", "legacy")) == "solid"
        margin = 0.0 if self.solid else 2 * LEGACY_FENCE
        poses = spaces.Box(
            np.array([0 - margin] * 4 + [0], np.float32),
            np.array([ARENA + margin] * 4 + [TURN], np.float32),
        )
        super().__init__(count, poses, **keywords)
        if not self.relative:
            self.action_space = spaces.Box(0, ARENA, (2,))
        # The pose and the coverage follow from the body, and are kept so as to compute them once.
        self.state |= {"body": np.zeros((count, BODY_SIZE)), "coverage": np.zeros(count)}
        position = "a position", 0 - margin, ARENA + margin
        self.option_ranges = [*[position] * 4, ("the angle", -np.inf, np.inf)]

    def place(self, which: np.ndarray, options: Arrays) -> None:
        state = self.state
        if "state" in options:
            state["body"][which] = _at_rest(options["state"])
        if "goal" in options:
            write_pose(_at_rest(options["goal"]), goal := np.empty(5))
            state["goal"][which] = goal
        _describe(which, state["body"], state["pose"], state["coverage"])

    def move(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        state = self.state
        rewards, ended = np.zeros(len(which)), np.zeros(len(which), bool)
        batched = which, actions, state["body"], state["pose"], state["coverage"], rewards, ended
        split(self.threads, _step, batched, self.relative, self.solid, least=128)
        return rewards, ended

    def numbers(self, poses: np.ndarray) -> np.ndarray:
        observations = np.empty((len(poses), 5), np.float32)
        narrow(poses, observations)
        return observations

    def info(self) -> Arrays:
        return {
            "state": self.state["pose"].copy(),
            "coverage": self.state["coverage"].copy(),
            "is_success": self.state["coverage"] > SUCCESS_COVERAGE,
        }

    def draw_starts(self, which: np.ndarray) -> None:
        tasks.draw_starts(which, self.state["stream"], self.state["body"])


class PushGoalWorld(GoalWorld, PushWorld):
    """Bring the pusher and the block to the pose in a goal image."""

    goal_size = judged = 5

    def reached(self, poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
        return tasks.at_goal(poses, goals)

    def draw_starts(self, which: np.ndarray) -> None:
        state = self.state
        tasks.draw_tasks(which, state["stream"], state["body"], state["goal"], self.solid)


def _at_rest(pose: np.ndarray) -> np.ndarray:
    body = np.empty(BODY_SIZE)
    place(body, pose)
    return body


@kernel
def _describe(
    which: np.ndarray, bodies: np.ndarray, poses: np.ndarray, coverage: np.ndarray
) -> None:
    for i in range(len(which)):
        if which[i]:
            write_pose(bodies[i], poses[i])
            coverage[i] = covered(bodies[i])


@kernel
def _step(
    which: np.ndarray,
    actions: np.ndarray,
    bodies: np.ndarray,
    poses: np.ndarray,
    coverage: np.ndarray,
    rewards: np.ndarray,
    ended: np.ndarray,
    relative: bool,
    solid: bool,
) -> None:
    before = np.empty((len(which), 3))
    for i in range(len(which)):
        before[i, 0], before[i, 1], before[i, 2] = bodies[i, X], bodies[i, Y], bodies[i, ANGLE]
    physics.advance(which, bodies, actions, relative, solid, physics.scratch())
    for i in range(len(which)):
        if which[i]:
            body = bodies[i]
            write_pose(body, poses[i])
            if body[X] != before[i, 0] or body[Y] != before[i, 1] or body[ANGLE] != before[i, 2]:
                coverage[i] = covered(body)
            rewards[i], ended[i] = reward(coverage[i]), coverage[i] > SUCCESS_COVERAGE
