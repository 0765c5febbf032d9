"""dm_control's two-link arm, seen from above."""

from wm_envs.reacher.physics import data_rewards
from wm_envs.reacher.render import Renderer
from wm_envs.reacher.tasks import play
from wm_envs.scene import Scene

SCENE = Scene(4, Renderer, play, data_rewards, proprio=(0, 1, 2, 3))
