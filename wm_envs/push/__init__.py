"""Push-T: a round pusher, and a block in the shape of a T."""

from wm_envs.push.coverage import rewards_of
from wm_envs.push.policy import play
from wm_envs.push.render import Renderer
from wm_envs.scene import Scene

SCENE = Scene(7, Renderer, play, rewards_of, proprio=(0, 1, 5, 6), env="NuisancePush-v0")
