"""The episodes of a dataset on disk, which may be larger than memory."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from wm_agents.device import CPU
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.windows import Episodes, check_span, drawing
from wm_bench.worlds.logs import stretches
from wm_envs.datasets import Dataset
from wm_envs.nuisance import Compositor

POOL_BYTES = 500_000_000
STRETCH = 250
"""Short, so that a pool holds many moments of a long recording."""
REUSE = 16
"""Decoding a frame of a video costs more than training on it."""


def fitting(settings: DataSettings, observation_bytes: int, action_size: int) -> float:
    """The rows for a pool: as many as the settings ask for, if they fit."""
    most = POOL_BYTES / (observation_bytes + 4 * action_size + 4)
    return min(most, settings.episodes * (settings.steps + 1))


class Pool(Episodes):
    """Stretches of the episodes, read in random order. Each counts as an episode.

    If they do not all fit, the oldest are replaced as batches are drawn. Those that are too short
    for a window are left out.

    Args:
        read: gives observations and actions as a model takes them.
        rows: no further stretch is read while it holds so many observations.
        compositor: if given, the pictures get its nuisance and its border, on `device`.
        stretch: the most windows in a stretch.
        reuse: observations that are drawn for each one that is replaced. A batch replaces at most
            one stretch.
        held_out: the episodes that it leaves out.
    """

    def __init__(
        self,
        dataset: Dataset,
        read: stretches.Read,
        settings: DataSettings,
        seed: int,
        rows: float,
        compositor: Compositor | None = None,
        device: torch.device = CPU,
        stretch: int = STRETCH,
        reuse: int = REUSE,
        held_out: Sequence[int] = (),
    ) -> None:
        lengths = np.where(np.isin(np.arange(len(dataset)), held_out), 0, dataset.lengths)
        check_span(lengths, settings, str(dataset.path))
        self.read, self.rows, self.reuse = read, rows, reuse
        self.nuisance, self.seed = compositor and compositor.nuisance, seed
        if compositor:
            self.draw = drawing(compositor, compositor.on_device, device)
        places = stretches.cut(lengths, stretch, settings.span - 1)
        self.places = places = places[places[:, 2] - places[:, 1] >= settings.span]
        # A window's actions begin before it does.
        self.all_leads = np.minimum(places[:, 1], settings.memory * settings.block)
        places[:, 1] -= self.all_leads
        self.sizes = places[:, 2] - places[:, 1] + 1
        order = np.random.default_rng([seed, 1]).permutation(len(places))
        self.waiting, self.members = deque(order.tolist()), deque[int]()
        self.held = self.written = self.drawn = 0
        self.capacity = int(min(self.sizes.sum(), math.ceil(rows) + self.sizes.max()))
        self.ring: dict[str, np.ndarray] = {}
        """A row for each step. Its action and reward are those that lead from it to the next."""
        self.has_rewards = True
        self.all_firsts = np.zeros(len(places), np.int64)
        self._fill()
        self.action_size, self.streams = self.ring["actions"].shape[1], bool(self.waiting)

    def observations(self, episodes: np.ndarray, steps: np.ndarray) -> Tensor:
        seen = self._at("observations", episodes, steps)
        if self.nuisance:
            return self.draw(seen, self._at("values", episodes, steps))
        return torch.from_numpy(seen)

    def actions(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self._at("actions", episodes, steps)

    def rewards(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
        return self._at("rewards", episodes, steps - 1) if self.has_rewards else None

    def renew(self, drawn: int) -> bool:
        if due := bool(self.waiting and self.drawn >= self.reuse * self.sizes[self.members[0]]):
            self.waiting.append(oldest := self.members.popleft())
            self.held, self.drawn = self.held - self.sizes[oldest], 0
            self._fill()
        self.drawn += drawn
        return due

    def _at(self, name: str, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.ring[name][(self.firsts[episodes] + steps) % self.capacity]

    def _fill(self) -> None:
        while self.waiting and self.held < self.rows:
            self._load(self.waiting.popleft())
        members = np.array(self.members)
        self.firsts, self.leads = self.all_firsts[members], self.all_leads[members]
        self.lengths = self.sizes[members] - 1

    def _load(self, number: int) -> None:
        part, size = self.read(*self.places[number].tolist()), self.sizes[number]
        columns = {"observations": part.observations, "actions": part.actions.astype(np.float32)}
        if part.rewards is None:
            self.has_rewards = False
        else:
            columns["rewards"] = part.rewards
        if self.nuisance:
            columns["values"] = self.nuisance.sample(1, size - 1, self.seed, number)[0]
        for name, own in columns.items():
            if name not in self.ring:
                self.ring[name] = np.zeros((self.capacity, *own.shape[1:]), own.dtype)
            self.ring[name][(self.written + np.arange(len(own))) % self.capacity] = own
        self.all_firsts[number] = self.written
        self.members.append(number)
        self.held, self.written = self.held + size, self.written + size
