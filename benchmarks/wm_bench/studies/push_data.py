"""The released names for training batches of the pushing scene."""

import numpy as np
import torch

from wm_agents.device import CPU
from wm_bench.pixels.data import DataSettings, StateData
from wm_bench.worlds.scenes.push import WORLD
from wm_envs.nuisance import Patch

__all__ = ["DataSettings", "PushData"]


class PushData(StateData):
    def __init__(
        self,
        states: np.ndarray,
        actions: np.ndarray,
        colours: np.ndarray,
        patch: Patch,
        settings: DataSettings,
        seed: int,
        device: torch.device = CPU,
    ) -> None:
        super().__init__(WORLD, states, actions, colours, patch, settings, seed, device)

    @classmethod
    def collect(
        cls, settings: DataSettings, patch: Patch, seed: int, device: torch.device = CPU
    ) -> "PushData":
        data = WORLD.data(patch, settings, seed)
        states, actions = data.states.copy(), data.actions.copy()  # The world's are shared.
        return cls(states, actions, data.colours, patch, settings, seed, device)
