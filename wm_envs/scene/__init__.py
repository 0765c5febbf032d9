"""A scene as a source of episodes, and what the scenes share: how they are drawn and stepped."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from wm_envs import checks, registry
from wm_envs.core import streams
from wm_envs.nuisance import of
from wm_envs.nuisance.lookup import Choice
from wm_envs.scene.renderer import SceneRenderer

if TYPE_CHECKING:
    from torch import nn

SCENES = tuple(dict.fromkeys(package for _, package, _ in registry.IN_SCENES))
ACTION_SIZE = 2


@dataclass(frozen=True)
class Scene:
    state_size: int
    """As in the goal env's `info["state"]`."""
    renderer: type[SceneRenderer]
    """Made with a size and a nuisance, it turns states and the nuisance's values into frames."""
    play: Callable[[np.ndarray, np.ndarray, np.ndarray], None]
    """The data policy. From a stream for each episode, it fills their states and actions."""
    rewards: Callable[[np.ndarray], np.ndarray]
    """For arriving at float64 states (n, state_size)."""
    proprio: tuple[int, ...]
    """The parts of the state that belong to the agent's own body."""
    env: str | None = None
    """The id of an env with just these frames and rewards, if there is one."""

    def device_renderer(self, size: int = 252, nuisance: Choice = None) -> "nn.Module | None":
        """`renderer` in torch, or None if the scene or the nuisance can be drawn only with numpy.

        It is the `TorchRenderer` of a file `torch_render.py` beside the renderer's own.
        """
        from wm_envs.nuisance.torch_compositor import can_show

        module = self.renderer.__module__.rpartition(".")[0] + ".torch_render"
        if not can_show(of(nuisance)) or find_spec(module) is None:
            return None
        return import_module(module).TorchRenderer(size, nuisance)

    def collect(
        self, episodes: int, steps: int, seed: int, first: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Episodes of the data policy, from streams that no goal task uses.

        Returns float32 states (episodes, steps + 1, state_size) and actions (episodes, steps, 2).
        A renderer turns states into frames, so one dataset serves every nuisance and size. `first`
        is the number of the first episode, for making a large dataset in parts.
        """
        episodes, steps = checks.integer("episodes", episodes, 1), checks.integer("steps", steps, 1)
        needed = episodes * steps * 4 * (self.state_size + ACTION_SIZE)
        checks.fits_in_memory(f"{episodes:,} episodes of {steps:,} steps", needed)
        states = np.empty((episodes, steps + 1, self.state_size), np.float32)
        actions = np.empty((episodes, steps, ACTION_SIZE), np.float32)
        seed = checks.integer("seed", seed, 0)
        self.play(streams.spawn(seed, streams.Purpose.DATA, episodes, first), states, actions)
        return states, actions


def find(name: str) -> Scene:
    return import_module(f"wm_envs.{checks.choice('world', name, SCENES)}").SCENE
