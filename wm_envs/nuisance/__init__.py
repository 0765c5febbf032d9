"""Nuisances: what changes in the frames, and has no bearing on the task.

A file here that defines a subclass of `Nuisance` makes it known by its `name`.
"""

from wm_envs.nuisance.base import Nuisance
from wm_envs.nuisance.compositor import Compositor
from wm_envs.nuisance.lookup import DEFAULTS, KNOBS, is_built_in, is_complete, is_ours, of
from wm_envs.nuisance.patch import PATCHES, Patch

__all__ = ["DEFAULTS", "KNOBS", "PATCHES", "Compositor", "Nuisance", "Patch"]
__all__ += ["is_built_in", "is_complete", "is_ours", "of"]
