"""Push-T with a patch of colour in the border of the picture."""

from wm_envs.push.policy import collect
from wm_envs.push.render import Renderer

__all__ = ["Renderer", "collect"]
