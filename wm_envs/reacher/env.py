"""`NuisanceReacher-v0` and `NuisanceReacherGoal-v0`."""

from math import isfinite
from typing import Any

from numpy import ndarray

from wm_envs.reacher.world import ReacherGoalWorld, ReacherWorld
from wm_envs.single import WorldEnv
from wm_envs.vector import WorldVectorEnv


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
                return world.step_alone(shoulder, wrist)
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
