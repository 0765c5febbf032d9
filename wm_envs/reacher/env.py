"""`NuisanceReacher-v0` and `NuisanceReacherGoal-v0`."""

from math import isfinite
from typing import Any

import numpy as np

from wm_envs.reacher.world import ReacherGoalWorld, ReacherWorld
from wm_envs.single import WorldEnv
from wm_envs.vector import WorldVectorEnv


class NuisanceReacherEnv(WorldEnv):
    """Hold the finger on the target. The keywords are `SceneWorld`'s."""

    world_type = ReacherWorld
    world: ReacherWorld

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        # An arm's physics cost far less than the arrays of a batch, so the usual call skips those.
        usual = type(action) is np.ndarray and action.shape == (2,) and action.dtype.char in "fd"
        if usual and self.world.obs_type == "state" and self.render_mode != "human":
            shoulder, wrist = action.tolist()
            if isfinite(shoulder + wrist):
                observation, reward, info = self.world.step_alone(shoulder, wrist)
                return observation, reward, False, False, info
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
