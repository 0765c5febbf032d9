"""Training batches from a dataset on disk, which may be larger than memory."""

from collections import deque

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from wm_agents.batch import Batch
from wm_agents.device import CPU
from wm_bench.pixels.data import MEDIAN_FRAMES, Batches, DataSettings, StateData, rewards_at
from wm_bench.pixels.drawn import DrawnWorld
from wm_envs import datasets
from wm_envs.datasets.states import StateFile
from wm_envs.nuisance import Patch
from wm_envs.scene import Scene

POOL_BYTES = 500_000_000
LARGEST_ACTION = 10


def open_batches(
    dataset: datasets.Dataset,
    world: DrawnWorld,
    settings: DataSettings,
    seed: int,
    device: torch.device = CPU,
) -> Batches:
    """Batches of frames of side `settings.size`, from a dataset of that world in any format."""
    if isinstance(dataset, StateFile):
        states, actions, colours = (dataset.records[n] for n in ("states", "actions", "colours"))
        patch = Patch(**dataset.recipe.patch)
        return StateData(world, states, actions, colours, patch, settings, seed, device)
    return FramePool(dataset, world.scene, settings, seed)


class FramePool:
    """Draws windows from a pool of episodes in memory, read in random order.

    If they do not all fit in `pool_bytes`, each batch replaces the pool's oldest episode.
    Episodes too short for a window are left out. Frames are resized by averaging.
    """

    def __init__(
        self,
        dataset: datasets.Dataset,
        scene: Scene,
        settings: DataSettings,
        seed: int,
        pool_bytes: int = POOL_BYTES,
    ) -> None:
        self.dataset, self.settings, self.pool_bytes = dataset, settings, pool_bytes
        self.scene, self.generator = scene, np.random.default_rng(seed)
        self.span = int(settings.offsets.max())
        self.waiting = deque(self.generator.permutation(len(dataset)).tolist())
        self.pool: list[tuple[int, Tensor, np.ndarray]] = []
        """Each episode's number, frames and actions."""
        self.rewards: dict[int, Tensor] = {}
        """By number, for those of the pool's episodes that have states."""
        self.held = 0
        self._fill()
        if not self.pool:
            raise ValueError(f"{dataset.path} has no episode of {self.span} steps or more")
        self.action_size = settings.action_size(self.pool[0][2].shape[-1])

    def median_frame(self) -> Tensor:
        episodes = [
            self.pool[i][1] for i in self.generator.integers(len(self.pool), size=MEDIAN_FRAMES)
        ]
        frames = [each[int(self.generator.integers(len(each)))] for each in episodes]
        return torch.stack(frames).median(0).values

    def next_batch(self) -> Batch:
        if self.waiting:
            number, oldest, _ = self.pool.pop(0)
            self.held -= oldest.nbytes
            self.rewards.pop(number, None)
            self.waiting.append(number)
            self._fill()
        # A long episode has more windows, and is drawn as much more often.
        windows = np.array([len(frames) - self.span for _, frames, _ in self.pool])
        chosen = self.generator.choice(len(windows), self.settings.batch, p=windows / windows.sum())
        steps = self.generator.integers(windows[chosen]) + self.settings.offsets
        episodes = [self.pool[i] for i in chosen]
        frames = [episode[1][own] for episode, own in zip(episodes, steps.T, strict=True)]
        when = self.settings.action_steps(steps)
        actions = np.stack([episode[2][when[:, i]] for i, episode in enumerate(episodes)], axis=1)
        actions *= (when >= 0)[..., None]
        rewards = None
        if len(self.rewards) == len(self.pool):
            each = [self.rewards[episode[0]][steps[1:, i]] for i, episode in enumerate(episodes)]
            rewards = torch.stack(each, dim=1)
        return Batch(torch.stack(frames, dim=1), torch.from_numpy(actions).flatten(-2), rewards)

    def _fill(self) -> None:
        while self.waiting and self.held < self.pool_bytes:
            number = self.waiting.popleft()
            episode = self.dataset[number]
            if (largest := abs(episode.actions).max(initial=0)) > LARGEST_ACTION:
                raise ValueError(
                    f"episode {number} of {self.dataset.path} has an action of {largest:g}; "
                    "training needs relative actions within about ±1, such as a target's distance "
                    "from the agent in units of 100 px"
                )
            if len(episode.actions) >= self.span:
                frames = _resize(torch.from_numpy(episode.pixels), self.settings.size)
                self.pool.append((number, frames, episode.actions.astype(np.float32)))
                self.held += frames.nbytes
                states = episode.states
                if states is not None and states.shape[1:] == (self.scene.state_size,):
                    self.rewards[number] = rewards_at(self.scene, states)


def _resize(frames: Tensor, size: int) -> Tensor:
    if frames.shape[1:3] == (size, size):
        return frames
    averaged = functional.adaptive_avg_pool2d(frames.permute(0, 3, 1, 2).float(), size)
    return averaged.round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
