"""`NuisanceRoomsGoal-v0`."""

from wm_envs.core.single import WorldEnv
from wm_envs.core.vector import WorldVectorEnv
from wm_envs.rooms.world import RoomsGoalWorld


class NuisanceRoomsGoalEnv(WorldEnv):
    """Bring the agent to a goal image. The keywords are `RoomsGoalWorld`'s."""

    world_type = RoomsGoalWorld


class NuisanceRoomsGoalVectorEnv(WorldVectorEnv):
    """Many of `NuisanceRoomsGoalEnv`."""

    world_type = RoomsGoalWorld
