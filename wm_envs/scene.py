"""A scene with a patch as a source of episodes, which is all that a dataset knows of it."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from wm_envs import checks, streams
from wm_envs.renderer import SceneRenderer

SCENES = ("push", "reacher", "rooms")
"""Each is a package here, with a `SCENE`."""
ACTION_SIZE = 2


@dataclass(frozen=True)
class Scene:
    state_size: int
    """As in the goal env's `info["state"]`."""
    renderer: type[SceneRenderer]
    play: Callable[[np.ndarray, np.ndarray, np.ndarray], None]
    """The data policy. From a stream for each episode, it fills their states and actions."""
    rewards: Callable[[np.ndarray], np.ndarray]
    """For arriving at float64 states (n, state_size)."""
    proprio: tuple[int, ...]
    """The parts of the state that belong to the agent's own body."""
    env: str | None = None
    """The id of an env with just these frames and rewards, if there is one."""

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
