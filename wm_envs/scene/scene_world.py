"""What the scenes' worlds share: their keywords, their nuisance, and goal images."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from wm_envs import checks, nuisance
from wm_envs.core.streams import Purpose
from wm_envs.core.world import Arrays, World
from wm_envs.frame import CELLS
from wm_envs.nuisance.course import STREAM, VALUES, Course, GoalCourse
from wm_envs.scene.renderer import BUILD_BYTES, SceneRenderer


class SceneWorld(World):
    """A scene in the frame, under a nuisance. `state["pose"]` is what is drawn.

    Args:
        obs_type: `pixels`, or `state` for a few numbers.
        size: the frame's side, a multiple of 18.
        keywords: those of `nuisance.of`.
    """

    renderer_type: type[SceneRenderer]
    pose_size: int
    """The length of `info["state"]`."""
    options: tuple[str, ...] = ("state",)
    option_ranges: Sequence[tuple[str, float, float]]
    """For each number of a reset option: what it is, its least value and its greatest."""
    obs_types: tuple[str, ...] = ("pixels", "state")
    start_purpose = Purpose.WORLD
    frames_per_observation = 1

    def __init__(
        self,
        count: int,
        state_space: spaces.Box,
        /,
        *,
        obs_type: str = "pixels",
        size: int = 252,
        **keywords: Any,
    ) -> None:
        chosen = nuisance.of(**keywords)
        if obs_type == "goal" and obs_type not in self.obs_types:
            raise ValueError("obs_type='goal' needs an env with goals, which has Goal in its id")
        self.obs_type = checks.choice("obs_type", obs_type, self.obs_types)
        size = checks.integer("size", size, CELLS)
        frames = self.frames_per_observation if obs_type == "pixels" else 0
        # Two batches of observations, and the four like them in Gymnasium's batched space.
        needed = count * (6 * frames * 3 * size**2 + 1024) + BUILD_BYTES * size**2
        checks.fits_in_memory(
            f"num_envs={count:,}, size={size:,} and obs_type={obs_type!r}", needed
        )
        self.renderer = self.renderer_type(size, chosen)
        self.course = Course(self.renderer.nuisance)
        frame_space = spaces.Box(0, 255, self.renderer.background.shape, np.uint8)
        self.observation_space = frame_space if obs_type == "pixels" else state_space
        self.action_space = spaces.Box(-1, 1, (2,))
        self.state = {"pose": np.zeros((count, self.pose_size))} | self.course.blank(count)
        self.stream_purposes = {"stream": self.start_purpose, STREAM: Purpose.NUISANCE}
        self.seed_from_entropy(count)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {**nuisance.DEFAULTS, **super().defaults()}

    @abstractmethod
    def draw_starts(self, which: np.ndarray) -> None:
        """Set the scenes up for new episodes."""

    @abstractmethod
    def move(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`step`, for the scene alone."""

    def numbers(self, poses: np.ndarray) -> np.ndarray:
        """Poses as observations under `obs_type="state"`."""
        return poses.astype(np.float32)

    def check_options(self, options: Mapping[str, Any]) -> Arrays:
        checked, ranges = {}, self.option_ranges
        for name, value in options.items():
            what = f"the reset option {checks.choice('reset option', name, self.options)!r}"
            checked[name] = checks.array(what, value, (len(ranges),))
            for number, (part, low, high) in zip(checked[name].tolist(), ranges, strict=True):
                checks.number(f"{part} in {what}", number, low, high)
        return checked

    def place(self, which: np.ndarray, options: Arrays) -> None:
        """Put the reset options in place of the first numbers of the pose and of the goal."""
        for option, values in options.items():
            self.state["pose" if option == "state" else option][which, : len(values)] = values

    def take_over(self, old: Self) -> None:
        super().take_over(old)
        self.state = self.course.take_over(old.course, self.state)

    def restart(self, which: np.ndarray, options: Arrays) -> None:
        self.course.restart(which, self.state)
        self.draw_starts(which)
        self.place(which, options)

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.course.step(which, self.state)
        return self.move(which, actions)

    def observe(self) -> Any:
        return self.show(self.state["pose"], self.state[VALUES])

    def info(self) -> Arrays:
        return {"state": self.state["pose"].copy()}

    def render(self) -> np.ndarray:
        return self.renderer.draw(self.state["pose"], self.state[VALUES], self.threads)

    def show(self, poses: np.ndarray, values: np.ndarray) -> np.ndarray:
        if self.obs_type == "pixels":
            return self.renderer.draw(poses, values, self.threads)
        return self.numbers(poses)


class GoalWorld(SceneWorld):
    """Gives a scene a goal to reach, `state["goal"]`. List it first among a world's parents.

    Args:
        goal_colour: the nuisance in the goal image. See `GoalCourse`.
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
    course: GoalCourse

    def __init__(
        self, count: int, /, *arguments: Any, goal_colour: str | None = None, **keywords: Any
    ) -> None:
        super().__init__(count, *arguments, **keywords)
        self.course = GoalCourse(self.course.nuisance, goal_colour)
        self.state |= self.course.blank(count)
        one: Any = self.observation_space
        if self.obs_type == "goal":
            # In float32, a goal at the edge of the tolerance could be given the other reward.
            bounds = np.array([one.low, one.high], np.float64)
            low, high = bounds[:, : self.judged]
            goal = spaces.Box(low, high, dtype=np.float64)
            parts = {"observation": one, "achieved_goal": goal, "desired_goal": deepcopy(goal)}
        else:
            parts = {self.obs_type: one, "goal": deepcopy(one)}
        self.observation_space = spaces.Dict(parts)
        self.state["goal"] = np.zeros((count, self.goal_size))

    @abstractmethod
    def reached(self, poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """The rule of success, as bool (n,), for float64 poses and goals (n, ≥ judged)."""

    def at_goal(self) -> np.ndarray:
        return self.reached(self.state["pose"], self.state["goal"])

    def as_goals(self, poses: np.ndarray) -> np.ndarray:
        """Poses as `achieved_goal` and `desired_goal` show them, in a new array."""
        return poses[:, : self.judged].copy()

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
        goal = self.show(self.state["goal"], self.state[self.course.in_goal])
        return {"goal": goal, self.obs_type: super().observe()}

    def info(self) -> Arrays:
        goal = {"is_success": self.at_goal(), "goal_state": self.state["goal"].copy()}
        return super().info() | goal
