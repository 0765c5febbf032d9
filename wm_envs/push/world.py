"""The dynamics of a batch of pushing scenes, with the green target or with goals."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.nuisance import GREY, Patch
from wm_envs.push import coverage, physics, tasks
from wm_envs.push.body import BODY_SIZE, TURN, place, write_poses
from wm_envs.push.geometry import ARENA
from wm_envs.push.render import Renderer
from wm_envs.push.walls import LEGACY_FENCE
from wm_envs.streams import Purpose
from wm_envs.world import Arrays, World

SUCCESS_COVERAGE = 0.95


class PushWorld(World):
    """Push the block onto the green target.

    Args:
        nuisance, retention, hold: the law of the patch; see `Patch`.
        obs_type: `pixels`, or `state` for [pusher x, pusher y, block x, block y, angle].
        action_type: `relative`, in [−1, 1]², or `absolute`, the pusher's target in [0, 512]².
        size: the frame's side, a multiple of 18.
        walls: `solid`, or `legacy`, through which the block can be forced, as in gym-pusht.
    """

    options: tuple[str, ...] = ("state",)
    start_purpose = Purpose.WORLD

    def __init__(
        self,
        count: int,
        *,
        nuisance: str = "grey",
        retention: float | None = None,
        hold: int | None = None,
        obs_type: str = "pixels",
        action_type: str = "relative",
        size: int = 252,
        walls: str = "solid",
    ) -> None:
        self.patch = Patch(nuisance, retention, hold)
        self.obs_type = checks.choice("obs_type", obs_type, ("pixels", "state"))
        checks.choice("action_type", action_type, ("relative", "absolute"))
        self.relative = action_type == "relative"
        self.solid = checks.choice("walls", walls, ("solid", "legacy")) == "solid"
        self.renderer = Renderer(size)
        # Gymnasium's batched space holds four arrays as large as a batch of observations.
        frames = self.renderer.background.nbytes * len(self.options) if obs_type == "pixels" else 0
        checks.fits_in_memory(f"{count:,} envs with {obs_type}", count * (5 * frames + 512))

        margin = 0.0 if self.solid else 2 * LEGACY_FENCE
        self.pose_space = spaces.Box(
            np.array([0 - margin] * 4 + [0], np.float32),
            np.array([ARENA + margin] * 4 + [TURN], np.float32),
        )
        frame_space = spaces.Box(0, 255, self.renderer.background.shape, np.uint8)
        self.observation_space = frame_space if obs_type == "pixels" else self.pose_space
        self.action_space = spaces.Box(-1, 1, (2,)) if self.relative else spaces.Box(0, ARENA, (2,))

        self.state = {
            "body": np.zeros((count, BODY_SIZE)),
            "coverage": np.zeros(count),
            "colour": np.full((count, 3), GREY, np.uint8),
            "colour_age": np.zeros(count, np.int64),
        }
        self.stream_purposes = {"stream": self.start_purpose, "patch_stream": Purpose.PATCH}
        self.seed_from_entropy(count)

    def check_options(self, options: Mapping[str, Any]) -> Arrays:
        poses = {}
        for name, value in options.items():
            checks.choice("reset option", name, self.options)
            poses[name] = checks.array(f"the reset option {name!r}", value, (5,))
            for position in poses[name][:4].tolist():
                low, high = self.pose_space.low[0], self.pose_space.high[0]
                checks.number(f"a position in the reset option {name!r}", position, low, high)
        return poses

    def restart(self, which: np.ndarray, options: Arrays) -> None:
        state = self.state
        self.patch.draw(which, state["patch_stream"], state["colour"])
        state["colour_age"][which] = 0
        self._draw_starts(which)
        if "state" in options:
            state["body"][which] = _at_rest(options["state"])
        state["coverage"][which] = coverage.measure(state["body"][which])

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        state = self.state
        physics.step(which, state["body"], actions, self.relative, self.solid)
        self.patch.advance(which, state["patch_stream"], state["colour"], state["colour_age"])
        state["coverage"] = coverage.measure(state["body"])
        success = self._success() & which
        return self._rewards(success) * which, success

    def observe(self) -> Any:
        return self._show(self.state["body"], self.state["colour"], self.obs_type)

    def info(self) -> Arrays:
        bodies = self.state["body"]
        return {
            "state": write_poses(bodies, np.empty((len(bodies), 7))),
            "coverage": self.state["coverage"].copy(),
            "is_success": self._success(),
        }

    def render(self) -> np.ndarray:
        return self._show(self.state["body"], self.state["colour"], "pixels")

    def _show(self, bodies: np.ndarray, colours: np.ndarray, obs_type: str) -> np.ndarray:
        if obs_type == "state":
            return write_poses(bodies, np.empty((len(bodies), 5), np.float32))
        return self.renderer.draw(write_poses(bodies, np.empty((len(bodies), 5))), colours)

    def _draw_starts(self, which: np.ndarray) -> None:
        tasks.draw_starts(which, self.state["stream"], self.state["body"])

    def _success(self) -> np.ndarray:
        return self.state["coverage"] > SUCCESS_COVERAGE

    def _rewards(self, success: np.ndarray) -> np.ndarray:
        return np.minimum(self.state["coverage"] / SUCCESS_COVERAGE, 1.0)


class PushGoalWorld(PushWorld):
    """Bring the pusher and the block to the pose in a goal image. Takes `PushWorld`'s keywords."""

    options = ("state", "goal")
    start_purpose = Purpose.TASK

    def __init__(self, count: int, **keywords: Any) -> None:
        super().__init__(count, **keywords)
        one = self.observation_space
        self.observation_space = spaces.Dict({self.obs_type: one, "goal": deepcopy(one)})
        self.state["goal"] = np.zeros((count, BODY_SIZE))
        self.state["goal_colour"] = self.state["colour"].copy()

    def restart(self, which: np.ndarray, options: Arrays) -> None:
        super().restart(which, options)
        state = self.state
        if "goal" in options:
            state["goal"][which] = _at_rest(options["goal"])
        state["goal_colour"][which] = state["colour"][which]
        if self.patch.nuisance == "unpredictable":
            self.patch.draw(which, state["patch_stream"], state["goal_colour"])

    def observe(self) -> Arrays:
        goal = self._show(self.state["goal"], self.state["goal_colour"], self.obs_type)
        return {"goal": goal, self.obs_type: super().observe()}

    def info(self) -> Arrays:
        goals = self.state["goal"]
        return super().info() | {"goal_state": write_poses(goals, np.empty((len(goals), 5)))}

    def _draw_starts(self, which: np.ndarray) -> None:
        state = self.state
        tasks.draw_tasks(which, state["stream"], state["body"], state["goal"], self.solid)

    def _success(self) -> np.ndarray:
        return tasks.at_goal(self.state["body"], self.state["goal"])

    def _rewards(self, success: np.ndarray) -> np.ndarray:
        return success.astype(np.float64)


def _at_rest(pose: np.ndarray) -> np.ndarray:
    body = np.empty(BODY_SIZE)
    place(body, pose)
    return body
