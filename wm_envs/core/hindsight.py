"""The methods by which hindsight replay asks what a step would have earned under another goal."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.core.world import World


class GoalRule(ABC):
    """What a world with goals adds to a `World`."""

    judged: int
    """How many of a pose's first numbers the rule of success reads."""

    @abstractmethod
    def reached(self, poses: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """The rule of success, as bool (n,), for float64 poses and goals (n, ≥ judged)."""


class _OnlyWithGoals:
    """A method that exists only under `obs_type="goal"`: libraries know a goal env by having it."""

    def __init__(self, method: Callable) -> None:
        self.method, self.__doc__ = method, method.__doc__

    def __get__(self, env: "Hindsight | None", owner: type) -> Any:
        if env is not None and getattr(env.world, "obs_type", None) != "goal":
            raise AttributeError(f"{self.method.__name__} needs a goal env with obs_type='goal'")
        return self.method.__get__(env, owner)


class Hindsight:
    """Each method takes goals (..., n) that broadcast, and returns (...). `info` is not read."""

    world: World

    @_OnlyWithGoals
    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """1 where the desired goal is reached, and otherwise 0."""
        return self.compute_terminated(achieved_goal, desired_goal).astype(np.float64)

    @_OnlyWithGoals
    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """Whether the desired goal is reached."""
        world = self.world
        assert isinstance(world, GoalRule)
        both = np.broadcast_arrays(
            *(
                checks.array(name, goals, (*np.shape(goals)[:-1], world.judged))
                for name, goals in [
                    ("achieved_goal", achieved_goal),
                    ("desired_goal", desired_goal),
                ]
            )
        )
        reached = world.reached(*(goals.reshape(-1, world.judged).copy() for goals in both))
        return reached.reshape(both[0].shape[:-1])[()]

    @_OnlyWithGoals
    def compute_truncated(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """False: only the time limit cuts an episode."""
        return self.compute_terminated(achieved_goal, desired_goal) & False
