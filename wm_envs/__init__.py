"""Gymnasium environments with exact knobs for variance and predictability.

Importing this package registers them.
"""

from wm_envs import registry
from wm_envs.nuisance import Nuisance
from wm_envs.nuisance.wrapper import AddNuisance, NuisancePatch

__all__ = ["AddNuisance", "Nuisance", "NuisancePatch"]

registry.register()
