"""Two rooms with a door between them."""

from wm_envs.rooms.physics import data_rewards
from wm_envs.rooms.render import Renderer
from wm_envs.rooms.tasks import play
from wm_envs.scene import Scene

SCENE = Scene(3, Renderer, play, data_rewards, proprio=(0, 1))
