"""`NuisanceReacher-v0` and `NuisanceReacherGoal-v0`."""

from collections.abc import Iterator
from itertools import chain, repeat, starmap
from math import isfinite
from typing import Any

from numpy import empty, ndarray

from wm_envs.core.single import WorldEnv
from wm_envs.core.vector import WorldVectorEnv
from wm_envs.core.world import ONLY
from wm_envs.reacher.world import ReacherGoalWorld, ReacherWorld, step_alone


def _rows(dtype: str) -> Iterator[Any]:
    """Endless new rows, as to take a row of a block is quicker than to make an array.

    It runs no Python code, so threads may share it.
    """
    return chain.from_iterable(starmap(empty, repeat(((64, 6), dtype))))


OBSERVATIONS, POSES = _rows("float32"), _rows("float64")


class NuisanceReacherEnv(WorldEnv):
    """Hold the finger on the target. The keywords are `SceneWorld`'s."""

    world_type = ReacherWorld
    world: ReacherWorld

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        # An arm's physics cost far less than the arrays of a batch, so the usual call skips those.
        world, usual = self.world, type(action) is ndarray and action.shape == (2,)
        if usual and world.obs_type == "state" and self.render_mode != "human":
            shoulder, wrist = action.tolist()
            if type(shoulder) is type(wrist) is float and isfinite(shoulder + wrist):
                state, observation, pose = world.state, next(OBSERVATIONS), next(POSES)
                reward = step_alone(state["pose"], shoulder, wrist, observation, pose)
                if world.course.changes:
                    world.course.step(ONLY, state)
                return observation, reward, False, False, {"state": pose}
        return super().step(action)


class NuisanceReacherGoalEnv(WorldEnv):
    """Bring the arm to a goal image. The keywords are `SceneWorld`'s and `GoalWorld`'s."""

    world_type = ReacherGoalWorld


class NuisanceReacherVectorEnv(WorldVectorEnv):
    """Many of `NuisanceReacherEnv`."""

    world_type = ReacherWorld


class NuisanceReacherGoalVectorEnv(WorldVectorEnv):
    """Many of `NuisanceReacherGoalEnv`."""

    world_type = ReacherGoalWorld
