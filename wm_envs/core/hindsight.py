"""The methods by which hindsight replay asks what a step would have earned under another goal."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wm_envs import checks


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

    world: Any

    @_OnlyWithGoals
    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """1 where the desired goal is reached, and otherwise 0."""
        return self.compute_terminated(achieved_goal, desired_goal).astype(np.float64)

    @_OnlyWithGoals
    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """Whether the desired goal is reached."""
        width = self.world.judged
        achieved, desired = np.broadcast_arrays(
            checks.array("achieved_goal", achieved_goal, (*np.shape(achieved_goal)[:-1], width)),
            checks.array("desired_goal", desired_goal, (*np.shape(desired_goal)[:-1], width)),
        )
        rows = [goals.reshape(-1, width).copy() for goals in (achieved, desired)]
        return self.world.reached(*rows).reshape(achieved.shape[:-1])[()]

    @_OnlyWithGoals
    def compute_truncated(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """False: only the time limit cuts an episode."""
        return self.compute_terminated(achieved_goal, desired_goal) & False
