"""`NuisancePush-v0` and `NuisancePushGoal-v0`."""

from wm_envs.core.single import WorldEnv
from wm_envs.core.vector import WorldVectorEnv
from wm_envs.push.world import PushGoalWorld, PushWorld


class NuisancePushEnv(WorldEnv):
    """Push the block onto the green target. The keywords are `PushWorld`'s."""

    world_type = PushWorld


class NuisancePushGoalEnv(WorldEnv):
    """Bring the scene to a goal image. The keywords are `PushWorld`'s and `GoalWorld`'s."""

    world_type = PushGoalWorld


class NuisancePushVectorEnv(WorldVectorEnv):
    """Many of `NuisancePushEnv`."""

    world_type = PushWorld


class NuisancePushGoalVectorEnv(WorldVectorEnv):
    """Many of `NuisancePushGoalEnv`."""

    world_type = PushGoalWorld
