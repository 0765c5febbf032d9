"""Three circles of one size and texture, each scaled by a mode of a linear world."""

from wm_envs.circles.picture import CENTRES, LEVELS, RADIUS, TEXTURES, frames_of
from wm_envs.circles.world import MODES

__all__ = ["CENTRES", "LEVELS", "MODES", "RADIUS", "TEXTURES", "frames_of"]
