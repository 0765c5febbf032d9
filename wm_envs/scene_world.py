"""What the worlds with a patch share: their keywords, the patch's colour, and goal images."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.nuisance import Patch
from wm_envs.patch_look import CELLS
from wm_envs.renderer import BUILD_BYTES, SceneRenderer
from wm_envs.streams import Purpose
from wm_envs.world import Arrays, World

GOAL_STEPS = 25
"""A goal is where the data policy gets in this many steps."""


class SceneWorld(World):
    """A scene in the frame, with the patch in its border. `state["pose"]` is what is drawn.

    Args:
        nuisance, retention, hold, drift, palette, speed, cycle: see `Patch`.
        patch_size, contrast, texture, corner: see `Look`.
        obs_type: `pixels`, or `state` for a few numbers.
        size: the frame's side, a multiple of 18.
    """

    renderer_type: type[SceneRenderer]
    pose_size: int
    """The length of `info["state"]`."""
    options: tuple[str, ...] = ("state",)
    obs_types: tuple[str, ...] = ("pixels", "state")
    start_purpose = Purpose.WORLD
    frames_per_observation = 1

    def __init__(
        self,
        count: int,
        state_space: spaces.Box,
        /,
        *,
        nuisance: str = "grey",
        retention: float | None = None,
        hold: int | None = None,
        patch_size: int = 1,
        contrast: float = 1.0,
        texture: str = "colour",
        corner: str = "top-left",
        drift: int | None = None,
        palette: int | None = None,
        speed: float | None = None,
        cycle: int | None = None,
        obs_type: str = "pixels",
        size: int = 252,
        **unknown: Any,
    ) -> None:
        checks.keywords(unknown, self.defaults())
        look = patch_size, contrast, texture, corner
        self.patch = Patch(nuisance, retention, hold, *look, drift, palette, speed, cycle)
        if obs_type == "goal" and obs_type not in self.obs_types:
            raise ValueError("obs_type='goal' needs an env with goals, which has Goal in its id")
        self.obs_type = checks.choice("obs_type", obs_type, self.obs_types)
        size = checks.integer("size", size, CELLS)
        frames = self.frames_per_observation * (obs_type == "pixels")
        # Two batches of observations, and the four like them in Gymnasium's batched space.
        needed = count * (6 * frames * 3 * size**2 + 1024) + BUILD_BYTES * size**2
        checks.fits_in_memory(
            f"num_envs={count:,}, size={size:,} and obs_type={obs_type!r}", needed
        )
        self.renderer = self.renderer_type(size, self.patch.look)
        frame_space = spaces.Box(0, 255, self.renderer.background.shape, np.uint8)
        self.state_space = state_space
        self.observation_space = frame_space if obs_type == "pixels" else state_space
        self.action_space = spaces.Box(-1, 1, (2,))
        self.state = {
            "pose": np.zeros((count, self.pose_size)),
            "colour": self.patch.blank(count),
            "colour_age": np.zeros(count, np.int64),
        }
        self.stream_purposes = {"stream": self.start_purpose, "patch_stream": Purpose.PATCH}
        self.seed_from_entropy(count)

    @abstractmethod
    def check_option(self, name: str, value: Any) -> np.ndarray:
        """The value of one of `options`, or a `ValueError`."""

    @abstractmethod
    def begin(self, which: np.ndarray, options: Arrays) -> None:
        """Set the scenes up for new episodes."""

    @abstractmethod
    def move(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`step`, for the scene alone."""

    @abstractmethod
    def numbers(self, poses: np.ndarray) -> np.ndarray:
        """Poses as observations in `state_space`."""

    def check_options(self, options: Mapping[str, Any]) -> Arrays:
        return {
            name: self.check_option(checks.choice("reset option", name, self.options), value)
            for name, value in options.items()
        }

    def place(self, which: np.ndarray, options: Arrays) -> None:
        """Put the reset options in place of the first numbers of the pose and of the goal."""
        for option, values in options.items():
            self.state["pose" if option == "state" else option][which, : len(values)] = values

    def draw_colours(self, which: np.ndarray) -> None:
        """Give the patch an episode's first colour."""
        self.patch.draw(which, self.state["patch_stream"], self.state["colour"])
        self.state["colour_age"][which] = 0

    def take_over(self, old: Self) -> None:
        super().take_over(old)
        if self.patch.look.numbers != old.patch.look.numbers:
            for name in self.state.keys() & {"colour", "goal_colour"}:
                self.state[name] = self.patch.blank(self.count)
        if not self.patch.continues(old.patch):
            self.draw_colours(np.ones(self.count, bool))

    def restart(self, which: np.ndarray, options: Arrays) -> None:
        self.draw_colours(which)
        self.begin(which, options)

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        state, outcome = self.state, self.move(which, actions)
        self.patch.advance(which, state["patch_stream"], state["colour"], state["colour_age"])
        return outcome

    def observe(self) -> Any:
        return self.show(self.state["pose"], self.state["colour"])

    def info(self) -> Arrays:
        return {"state": self.state["pose"].copy()}

    def render(self) -> np.ndarray:
        return self.renderer.draw(self.state["pose"], self.state["colour"], self.threads)

    def show(self, poses: np.ndarray, colours: np.ndarray) -> np.ndarray:
        if self.obs_type == "pixels":
            return self.renderer.draw(poses, colours, self.threads)
        return self.numbers(poses)


class GoalWorld(SceneWorld):
    """Gives a scene a goal to reach, `state["goal"]`. List it first among a world's parents.

    Args:
        goal_colour: the patch in the goal image. `start` is the episode's first colour, `current`
            that of the frame beside it, and `fresh` a new one. By default it is `fresh` under
            `unpredictable`, and otherwise `start`.
        obs_type: may also be `goal`, for hindsight replay. An observation then has `observation`,
            `achieved_goal` and `desired_goal`.
    """

    options = ("state", "goal")
    obs_types = ("pixels", "state", "goal")
    start_purpose = Purpose.TASK
    frames_per_observation = 2
    goal_size: int
    """The length of `info["goal_state"]`."""
    judged: int
    """How many of a pose's first numbers the rule of success reads."""

    def __init__(
        self, count: int, /, *arguments: Any, goal_colour: str | None = None, **keywords: Any
    ) -> None:
        super().__init__(count, *arguments, **keywords)
        checks.choice("goal_colour", goal_colour, (None, "start", "current", "fresh"))
        usual = "fresh" if self.patch.nuisance == "unpredictable" else "start"
        self.goal_colour = goal_colour or usual
        one = self.observation_space
        if self.obs_type == "goal":
            # In float32, a goal at the edge of the tolerance could be given the other reward.
            bounds = np.array([self.state_space.low, self.state_space.high], np.float64)
            low, high = bounds[:, : self.judged]
            goal = spaces.Box(low, high, dtype=np.float64)
            parts = {"observation": one, "achieved_goal": goal, "desired_goal": deepcopy(goal)}
        else:
            parts = {self.obs_type: one, "goal": deepcopy(one)}
        self.observation_space = spaces.Dict(parts)
        self.state["goal"] = np.zeros((count, self.goal_size))
        self.state["goal_colour"] = self.state["colour"].copy()

    @abstractmethod
    def reached(self, poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """The rule of success, as bool (n,), for float64 poses and goals (n, ≥ judged)."""

    def at_goal(self) -> np.ndarray:
        return self.reached(self.state["pose"], self.state["goal"])

    def as_goals(self, poses: np.ndarray) -> np.ndarray:
        """Poses as `achieved_goal` and `desired_goal` show them, in a new array."""
        return poses[:, : self.judged].copy()

    def draw_colours(self, which: np.ndarray) -> None:
        super().draw_colours(which)
        state = self.state
        state["goal_colour"][which] = state["colour"][which]
        if self.goal_colour == "fresh":
            self.patch.draw(which, state["patch_stream"], state["goal_colour"])

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        super().step(which, actions)
        reached = self.at_goal() & which
        return reached.astype(np.float64), reached

    def observe(self) -> Arrays:
        if self.obs_type == "goal":
            return {
                "achieved_goal": self.as_goals(self.state["pose"]),
                "desired_goal": self.as_goals(self.state["goal"]),
                "observation": super().observe(),
            }
        colours = self.state["colour" if self.goal_colour == "current" else "goal_colour"]
        return {"goal": self.show(self.state["goal"], colours), self.obs_type: super().observe()}

    def info(self) -> Arrays:
        goal = {"is_success": self.at_goal(), "goal_state": self.state["goal"].copy()}
        return super().info() | goal
