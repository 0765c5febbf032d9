"""A scene of ours as a source. Only states are stored, and frames are drawn on demand."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.nuisances import Keywords, nuisance_of
from wm_bench.pixels.source import HELD_OUT, HELD_OUT_STEPS, Scenes
from wm_bench.pixels.tasks import World
from wm_bench.pixels.windows import Episodes, drawing
from wm_bench.worlds.scenes.goals import SceneTasks
from wm_envs.frame import CELLS
from wm_envs.nuisance import Nuisance
from wm_envs.nuisance.twin import NO_BODY, Twin
from wm_envs.scene import ACTION_SIZE, Scene


class DrawnWorld(World):
    """Its `env` is its goal env's id."""

    action_size, is_ours = ACTION_SIZE, True
    scene: Scene
    tasks: SceneTasks

    @abstractmethod
    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """What the probes look for in states (..., ·), each (..., n)."""

    def with_options(self, options: Mapping[str, Any]) -> "DrawnWorld":
        """As `--world-option` makes it."""
        raise ValueError(f"{self.name} takes no --world-option, but got {', '.join(options)}")

    def nuisance(self, keywords: Keywords) -> Nuisance:
        return self.scene.renderer(CELLS, super().nuisance(keywords)).nuisance

    def why_not(self, keywords: Keywords) -> str | None:
        has_twin = any(isinstance(part, Twin) for part in nuisance_of(keywords).parts)
        return NO_BODY if has_twin and not self.scene.renderer.body else None

    def episodes(
        self, nuisance: Nuisance, settings: DataSettings, seed: int, device: torch.device
    ) -> Episodes:
        states, actions = _collected(self.scene, settings.episodes, settings.steps, seed)
        values = nuisance.sample(settings.episodes, settings.steps, seed)
        return StateEpisodes(self.scene, states, actions, nuisance, values, settings.size, device)

    def scenes(self, count: int, seed: int, size: int) -> Scenes:
        """One from each held-out episode."""
        steps = np.random.default_rng(seed).integers(HELD_OUT_STEPS + 1, size=count)
        states, _ = _collected(self.scene, count, HELD_OUT_STEPS, seed + HELD_OUT)
        states = states[np.arange(count), steps]

        def draw(which: np.ndarray, values: np.ndarray, nuisance: Nuisance) -> np.ndarray:
            return self.scene.renderer(size, nuisance)(states[which], values)

        return Scenes(self.values(states), draw)


class StateEpisodes(Episodes):
    """Episodes of one length, whose arrays may be mapped from a file."""

    def __init__(
        self,
        scene: Scene,
        states: np.ndarray,
        actions: np.ndarray,
        nuisance: Nuisance,
        values: np.ndarray,
        size: int,
        device: torch.device,
    ) -> None:
        self.scene, self.states, self.moves, self.values = scene, states, actions, values
        self.lengths, self.action_size = np.full(len(states), actions.shape[1]), actions.shape[-1]
        self.draw = drawing(
            scene.renderer(size, nuisance), lambda: scene.device_renderer(size, nuisance), device
        )

    def observations(self, episodes: np.ndarray, steps: np.ndarray) -> Tensor:
        return self.draw(self.states[episodes, steps], self.values[episodes, steps])

    def actions(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.moves[episodes, steps]

    def rewards(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return rewards_at(self.scene, self.states[episodes, steps])


def rewards_at(scene: Scene, states: np.ndarray) -> np.ndarray:
    """The reward (...) for arriving at `states` (..., state size)."""
    rewards = scene.rewards(states.reshape(-1, states.shape[-1]).astype(np.float64))
    return rewards.astype(np.float32).reshape(states.shape[:-1])


@lru_cache(4)
def _collected(scene: Scene, episodes: int, steps: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A seed's cells follow each other, and share its episodes for training and for probes."""
    states, actions = scene.collect(episodes, steps, seed)
    states.flags.writeable = actions.flags.writeable = False
    return states, actions
