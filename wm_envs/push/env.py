"""`NuisancePush-v0` and `NuisancePushGoal-v0`."""

from typing import Any

from wm_envs.push.world import PushGoalWorld, PushWorld
from wm_envs.single import WorldEnv
from wm_envs.vector import WorldVectorEnv


class NuisancePushEnv(WorldEnv):
    """Push the block onto the green target. The keywords are `PushWorld`'s."""

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        super().__init__(PushWorld(1, **keywords), render_mode)


class NuisancePushGoalEnv(WorldEnv):
    """Bring the scene to a goal image. The keywords are `PushWorld`'s."""

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        super().__init__(PushGoalWorld(1, **keywords), render_mode)


class NuisancePushVectorEnv(WorldVectorEnv):
    """Many of `NuisancePushEnv`."""

    world_type = PushWorld


class NuisancePushGoalVectorEnv(WorldVectorEnv):
    """Many of `NuisancePushGoalEnv`."""

    world_type = PushGoalWorld
