"""`SpectralModes-v0`."""

from typing import Any

from wm_envs.modes.world import ModesWorld
from wm_envs.single import WorldEnv
from wm_envs.vector import WorldVectorEnv


class SpectralModesEnv(WorldEnv):
    """A rotated linear system with a quadratic task. The keywords are `ModesWorld`'s."""

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        super().__init__(ModesWorld(1, **keywords), render_mode)


class SpectralModesVectorEnv(WorldVectorEnv):
    """Many of `SpectralModesEnv`."""

    world_type = ModesWorld
