"""`SpectralModes-v0`."""

from wm_envs.core.single import WorldEnv
from wm_envs.core.vector import WorldVectorEnv
from wm_envs.modes.world import ModesWorld


class SpectralModesEnv(WorldEnv):
    """A rotated linear system with a quadratic task. The keywords are `ModesWorld`'s."""

    world_type = ModesWorld


class SpectralModesVectorEnv(WorldVectorEnv):
    """Many of `SpectralModesEnv`."""

    world_type = ModesWorld
