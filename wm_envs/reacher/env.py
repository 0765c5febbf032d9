"""`NuisanceReacher-v0` and `NuisanceReacherGoal-v0`."""

from wm_envs.reacher.world import ReacherGoalWorld, ReacherWorld
from wm_envs.single import WorldEnv
from wm_envs.vector import WorldVectorEnv


class NuisanceReacherEnv(WorldEnv):
    """Hold the finger on the target. The keywords are `SceneWorld`'s."""

    world_type = ReacherWorld


class NuisanceReacherGoalEnv(WorldEnv):
    """Bring the arm to a goal image. The keywords are `SceneWorld`'s and `GoalWorld`'s."""

    world_type = ReacherGoalWorld


class NuisanceReacherVectorEnv(WorldVectorEnv):
    """Many of `NuisanceReacherEnv`."""

    world_type = ReacherWorld


class NuisanceReacherGoalVectorEnv(WorldVectorEnv):
    """Many of `NuisanceReacherGoalEnv`."""

    world_type = ReacherGoalWorld
