"""A linear world whose modes have exactly the variance and predictability asked for."""

from wm_envs.modes.presets import PRESETS
from wm_envs.modes.system import ACTION_COST, ACTION_SCALE, ModeSystem

__all__ = ["ACTION_COST", "ACTION_SCALE", "PRESETS", "ModeSystem"]
