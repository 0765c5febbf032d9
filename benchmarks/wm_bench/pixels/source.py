"""A source gives episodes. Our scenes, a Gymnasium env and a log are sources."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from wm_agents.actions import Actions
from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.networks.pixels import ChosenNetworks, PixelNetworks, PixelSettings
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.nuisances import Keywords, nuisance_of
from wm_bench.pixels.recipes import Recipes
from wm_bench.pixels.windows import Episodes, Windows
from wm_envs.nuisance import Nuisance

HELD_OUT = 2**40
"""Added to a seed, it gives episodes that no training seed gives."""
HELD_OUT_STEPS = 60
"""In each of those episodes."""
MOST_PROBES = 16
"""A part of the state with more numbers than this has one probe, for their mean R²."""


@dataclass(frozen=True)
class Scenes:
    """Moments of episodes, for the measures. Those of one episode are neighbours."""

    values: dict[str, np.ndarray]
    """What the probes look for, each (scenes, n)."""
    draw: Callable[[np.ndarray, np.ndarray, Nuisance], np.ndarray]
    """From scenes' numbers (n,), and values (n, ·) of a nuisance, to what a model sees."""


def probed(name: str, columns: np.ndarray) -> dict[str, np.ndarray]:
    """A part of the true state (scenes, n), as some of `Scenes.values`."""
    if 1 < columns.shape[1] <= MOST_PROBES:
        return {f"{name}_{i}": column[:, None] for i, column in enumerate(columns.T)}
    return {name: columns}


class Source(ABC):
    """All that training needs. A seed gives the same episodes under every nuisance."""

    name: str | None = None
    """The world that an agent of it is judged in, as `--world` names it."""
    recipes: Recipes
    action_size: int
    """Of one env step, as a model gets it."""
    actions: Actions | None = None
    """The env's, unless they are a model's own."""

    @abstractmethod
    def episodes(
        self, nuisance: Nuisance, settings: DataSettings, seed: int, device: torch.device
    ) -> Episodes:
        """To train on."""

    def nuisance(self, keywords: Keywords) -> Nuisance:
        """As it is in these frames."""
        return nuisance_of(keywords)

    def data(
        self, nuisance: Nuisance, settings: DataSettings, seed: int, device: torch.device = CPU
    ) -> Windows:
        return Windows(self.episodes(nuisance, settings, seed, device), settings, seed, device)

    def networks(self, data: Windows, settings: PixelSettings) -> ChosenNetworks:
        return PixelNetworks(data.median_frame(), data.action_size, settings)

    def adopt(self, agent: Agent) -> None:
        """Tell an agent that has trained here where it is from."""
        agent.origin["world"] = self.name
