"""Training batches from a dataset on disk, which may be larger than memory."""

import math
from collections import deque

import numpy as np
import torch
from torch import Tensor

from wm_agents.actions import Actions
from wm_agents.batch import Batch
from wm_agents.device import CPU
from wm_agents.frames import resized
from wm_bench.pixels import stretches
from wm_bench.pixels.data import MEDIAN_FRAMES, Batches, DataSettings, StateData, rewards_at
from wm_bench.pixels.drawn import DrawnWorld
from wm_envs.datasets import Dataset, Episode
from wm_envs.datasets.states import StateFile
from wm_envs.nuisance import Patch

POOL_BYTES = 500_000_000
STRETCH = 10_000
"""An episode with more windows than this enters the pool in parts."""


def open_batches(
    dataset: Dataset,
    world: DrawnWorld,
    settings: DataSettings,
    seed: int,
    device: torch.device = CPU,
) -> Batches:
    """Batches of frames of side `settings.size`, from a dataset of that world in any format."""
    if isinstance(file := dataset.layout, StateFile):
        states, actions, colours = (file.records[n] for n in ("states", "actions", "colours"))
        patch = Patch(**file.recipe.patch)
        return StateData(world, states, actions, colours, patch, settings, seed, device)
    return Pool(dataset, settings, seed, rows=POOL_BYTES / (3 * settings.size**2))


def rewards_of(dataset: Dataset, episode: Episode) -> np.ndarray | None:
    """The file's own (T,). Only what we collected in a scene has that scene's in their place."""
    if episode.rewards is not None:
        return episode.rewards.astype(np.float32)
    if not (dataset.recipe and dataset.frame) or episode.states is None:
        return None
    scene, arrivals = dataset.recipe.scene, episode.states[1:]
    return rewards_at(scene, arrivals).numpy() if arrivals.shape[1] == scene.state_size else None


class Pool:
    """Draws windows of frames or vectors from stretches in memory, read in random order.

    If they do not all fit, the oldest are replaced as batches are drawn. Episodes too short for a
    window are left out. Frames are resized by averaging.

    Args:
        rows: no further stretch is read while it holds so many observations.
        actions: what brings the file's actions to a model's, unless they are the same.
        dtype: of vectors.
        stretch: the most windows in a stretch.
        reuse: observations that are drawn for each one that is replaced. A batch replaces at most
            one stretch.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: DataSettings,
        seed: int,
        rows: float,
        actions: Actions | None = None,
        dtype: torch.dtype = torch.float32,
        stretch: int = STRETCH,
        reuse: int = 0,
    ) -> None:
        self.dataset, self.settings, self.rows = dataset, settings, rows
        self.actions, self.reuse, self.generator = actions, reuse, np.random.default_rng(seed)
        self.span = int(settings.offsets.max())
        if np.max(dataset.lengths, initial=0) < self.span:
            raise ValueError(
                f"{dataset.path} has no episode of {self.span} steps or more, as a window of "
                f"{settings.window} observations {settings.block} steps apart needs"
            )
        self.stretches = stretches.cut(dataset.lengths, stretch, self.span - 1)
        # A window's actions begin before it does.
        leads = np.minimum(self.stretches[:, 1], settings.memory * settings.block)
        self.stretches[:, 1] -= leads
        self.leads, self.sizes = leads, self.stretches[:, 2] - self.stretches[:, 1] + 1
        self.waiting = deque(self.generator.permutation(len(self.stretches)).tolist())
        self.pool: deque[int] = deque()
        self.held = self.written = self.drawn = 0

        # A ring of steps. A row's action and reward are those that lead from it to the next.
        ring = int(min(self.sizes.sum(), math.ceil(rows) + self.sizes.max()))
        shape = (settings.size, settings.size, 3) if dataset.frame else (dataset.width,)
        width = actions.size if actions else len(dataset.action_names)
        self.seen = torch.empty(ring, *shape, dtype=torch.uint8 if dataset.frame else dtype)
        self.moves = np.zeros((ring, width), np.float32)
        self.rewards: np.ndarray | None = np.zeros(ring, np.float32)
        self.places = np.zeros(len(self.stretches), np.int64)
        self.action_size = settings.action_size(width)
        self._fill()

    def median_frame(self) -> Tensor:
        chosen = self.members[self.generator.integers(len(self.members), size=MEDIAN_FRAMES)]
        steps = [self.generator.integers(size) for size in self.sizes[chosen].tolist()]
        return self.seen[(self.places[chosen] + steps) % len(self.seen)].median(0).values

    def next_batch(self) -> Batch:
        settings, ring = self.settings, len(self.seen)
        if self.waiting and self.drawn >= self.reuse * self.sizes[self.pool[0]]:
            self.waiting.append(oldest := self.pool.popleft())
            self.held, self.drawn = self.held - self.sizes[oldest], 0
            self._fill()
        self.drawn += settings.window * settings.batch
        chosen = self.generator.choice(self.members, settings.batch, p=self.chances)
        steps = self.generator.integers(self.leads[chosen], self.sizes[chosen] - self.span)
        steps, places = steps + settings.offsets, self.places[chosen]
        when = settings.action_steps(steps)
        actions = self.moves[(places[:, None] + when) % ring] * (when >= 0)[..., None]
        rewards = None
        if self.rewards is not None:
            rewards = torch.from_numpy(self.rewards[(places + steps[1:] - 1) % ring])
        seen = self.seen[(places + steps) % ring]
        return Batch(seen, torch.from_numpy(actions).flatten(-2), rewards)

    def _fill(self) -> None:
        while self.waiting and self.held < self.rows:
            if self.sizes[number := self.waiting.popleft()] > self.span:
                self._load(number)
        self.members = np.array(self.pool)
        # A long stretch has more windows, and is drawn as much more often.
        windows = self.sizes[self.members] - self.leads[self.members] - self.span
        self.chances = windows / windows.sum()

    def _load(self, number: int) -> None:
        episode, first, last = self.stretches[number].tolist()
        part = stretches.read(self.dataset, episode, first, last, self._shrunk)
        at = (self.written + np.arange(last - first + 1)) % len(self.seen)
        observations = part.observations.astype(np.uint8 if self.dataset.frame else np.float64)
        self.seen[at] = torch.from_numpy(observations).to(self.seen.dtype)
        self.moves[at[:-1]] = self.actions.to_model(part.actions) if self.actions else part.actions
        if self.rewards is None or (rewards := rewards_of(self.dataset, part)) is None:
            self.rewards = None
        else:
            self.rewards[at[:-1]] = rewards
        self.places[number] = at[0]
        self.pool.append(number)
        self.held, self.written = self.held + len(at), self.written + len(at)

    def _shrunk(self, frames: np.ndarray) -> np.ndarray:
        writable = np.require(frames, requirements=["C", "W"])
        return resized(torch.from_numpy(writable), self.settings.size).numpy()
