"""The dynamics of a batch of pushing scenes, with the green target or with goals."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.kernel import kernel
from wm_envs.look import CELLS, GREY
from wm_envs.nuisance import Patch
from wm_envs.push import physics, tasks
from wm_envs.push.body import ANGLE, BODY_SIZE, TURN, X, Y, narrow, place, write_pose
from wm_envs.push.coverage import SUCCESS_COVERAGE, covered, reward
from wm_envs.push.geometry import ARENA
from wm_envs.push.render import BUILD_BYTES, Renderer
from wm_envs.push.walls import LEGACY_FENCE
from wm_envs.streams import Purpose
from wm_envs.threads import split
from wm_envs.world import Arrays, World


class PushWorld(World):
    """Push the block onto the green target.

    Args:
        nuisance, retention, hold, patch_size, contrast, texture, corner, drift: see `Patch`.
        obs_type: `pixels`, or `state` for [pusher x, pusher y, block x, block y, angle].
        action_type: `relative`, in [−1, 1]², or `absolute`, the pusher's target in [0, 512]².
        size: the frame's side, a multiple of 18.
        walls: `solid`, or `legacy`, through which the block can be forced, as in gym-pusht.
    """

    options: tuple[str, ...] = ("state",)
    start_purpose = Purpose.WORLD
    frames_per_observation = 1

    def __init__(
        self,
        count: int,
        *,
        nuisance: str = "grey",
        retention: float | None = None,
        hold: int | None = None,
        patch_size: int = 1,
        contrast: float = 1.0,
        texture: str = "colour",
        corner: str = "top-left",
        drift: int | None = None,
        obs_type: str = "pixels",
        action_type: str = "relative",
        size: int = 252,
        walls: str = "solid",
        **unknown: Any,
    ) -> None:
        checks.keywords(unknown, PushWorld)
        self.patch = Patch(nuisance, retention, hold, patch_size, contrast, texture, corner, drift)
        self.obs_type = checks.choice("obs_type", obs_type, ("pixels", "state"))
        checks.choice("action_type", action_type, ("relative", "absolute"))
        self.relative = action_type == "relative"
        self.solid = checks.choice("walls", walls, ("solid", "legacy")) == "solid"
        size = checks.integer("size", size, CELLS)
        frames = self.frames_per_observation * (obs_type == "pixels")
        # Two batches of observations, and the four like them in Gymnasium's batched space.
        needed = count * (6 * frames * 3 * size**2 + 1024) + BUILD_BYTES * size**2
        checks.fits_in_memory(
            f"num_envs={count:,}, size={size:,} and obs_type={obs_type!r}", needed
        )
        self.renderer = Renderer(size, self.patch.look)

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
            # These two follow from the body, and are kept so that a step computes them once.
            "pose": np.zeros((count, 7)),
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
        _describe(which, state["body"], state["pose"], state["coverage"])

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        state = self.state
        rewards, ended = np.zeros(len(which)), np.zeros(len(which), bool)
        batched = which, actions, state["body"], state["pose"], state["coverage"], rewards, ended
        split(self.threads, _step, batched, self.relative, self.solid, least=128)
        self.patch.advance(which, state["patch_stream"], state["colour"], state["colour_age"])
        return rewards, ended

    def observe(self) -> Any:
        return self._show(self.state["pose"], self.state["colour"])

    def info(self) -> Arrays:
        return {
            "state": self.state["pose"].copy(),
            "coverage": self.state["coverage"].copy(),
            "is_success": self.state["coverage"] > SUCCESS_COVERAGE,
        }

    def render(self) -> np.ndarray:
        return self.renderer.draw(self.state["pose"], self.state["colour"], self.threads)

    def _show(self, poses: np.ndarray, colours: np.ndarray) -> np.ndarray:
        if self.obs_type == "pixels":
            return self.renderer.draw(poses, colours, self.threads)
        observations = np.empty((len(poses), 5), np.float32)
        narrow(poses, observations)
        return observations

    def _draw_starts(self, which: np.ndarray) -> None:
        tasks.draw_starts(which, self.state["stream"], self.state["body"])


class PushGoalWorld(PushWorld):
    """Bring the pusher and the block to the pose in a goal image. Takes `PushWorld`'s keywords."""

    options = ("state", "goal")
    start_purpose = Purpose.TASK
    frames_per_observation = 2

    def __init__(self, count: int, **keywords: Any) -> None:
        super().__init__(count, **keywords)
        one = self.observation_space
        self.observation_space = spaces.Dict({self.obs_type: one, "goal": deepcopy(one)})
        self.state["goal"] = np.zeros((count, 5))
        self.state["goal_colour"] = self.state["colour"].copy()

    def restart(self, which: np.ndarray, options: Arrays) -> None:
        super().restart(which, options)
        state = self.state
        if "goal" in options:
            write_pose(_at_rest(options["goal"]), goal := np.empty(5))
            state["goal"][which] = goal
        state["goal_colour"][which] = state["colour"][which]
        if self.patch.nuisance == "unpredictable":
            self.patch.draw(which, state["patch_stream"], state["goal_colour"])

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        super().step(which, actions)
        reached = tasks.at_goal(self.state["pose"], self.state["goal"]) & which
        return reached.astype(np.float64), reached

    def observe(self) -> Arrays:
        goal = self._show(self.state["goal"], self.state["goal_colour"])
        return {"goal": goal, self.obs_type: super().observe()}

    def info(self) -> Arrays:
        reached = tasks.at_goal(self.state["pose"], self.state["goal"])
        return super().info() | {"is_success": reached, "goal_state": self.state["goal"].copy()}

    def _draw_starts(self, which: np.ndarray) -> None:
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
    contacts = physics.contact_table()
    for i in range(len(which)):
        if which[i]:
            body = bodies[i]
            before = body[X], body[Y], body[ANGLE]
            physics.advance(body, actions[i, 0], actions[i, 1], relative, solid, contacts)
            write_pose(body, poses[i])
            if (body[X], body[Y], body[ANGLE]) != before:
                coverage[i] = covered(body)
            rewards[i], ended[i] = reward(coverage[i]), coverage[i] > SUCCESS_COVERAGE
