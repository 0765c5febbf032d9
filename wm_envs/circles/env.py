"""`SpectralCircles-v0`."""

from wm_envs.circles.world import CirclesWorld
from wm_envs.core.single import WorldEnv
from wm_envs.core.vector import WorldVectorEnv


class SpectralCirclesEnv(WorldEnv):
    """Three modes, each shown as a circle. The keywords are `CirclesWorld`'s."""

    world_type = CirclesWorld


class SpectralCirclesVectorEnv(WorldVectorEnv):
    """Many of `SpectralCirclesEnv`."""

    world_type = CirclesWorld
