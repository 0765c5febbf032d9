"""`NuisanceRoomsGoal-v0`."""

from wm_envs.rooms.world import RoomsGoalWorld
from wm_envs.single import WorldEnv
from wm_envs.vector import WorldVectorEnv


class NuisanceRoomsGoalEnv(WorldEnv):
    """Bring the agent to a goal image. The keywords are `RoomsGoalWorld`'s."""

    world_type = RoomsGoalWorld


class NuisanceRoomsGoalVectorEnv(WorldVectorEnv):
    """Many of `NuisanceRoomsGoalEnv`."""

    world_type = RoomsGoalWorld
