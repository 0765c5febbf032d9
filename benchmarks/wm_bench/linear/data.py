"""Episodes of a system of modes, to learn from and to be judged on."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_envs import checks
from wm_envs.modes import ACTION_SCALE

ENV_ID = "SpectralModes-v0"
EPISODE_STEPS = 200
ENVS_PER_SEED = 1_000_000
"""A seed's episodes use the env seeds from seed × this on: a quarter each for the three uses."""
TRAINING, PROBING, PLANNING = (part * ENVS_PER_SEED // 4 for part in range(3))


class ModeEpisodes:
    """One episode of each env of a batch."""

    def __init__(self, keywords: dict[str, Any], seed: int, count: int, use: int) -> None:
        """`seed` is the cell's, and `use` is where in its range the env seeds start."""
        env: Any = gym.make_vec(f"wm_envs:{ENV_ID}", count, **keywords)
        self.env, self.system = env, env.world.system
        self.seed = seed * ENVS_PER_SEED + use

    def record(self) -> tuple[Batch, Tensor]:
        """Whole episodes under unit Gaussian u, and the modes (T + 1, n, d) at each step."""
        shape = (EPISODE_STEPS, *self.env.action_space.shape)
        checks.fits_in_memory(f"{self.env.num_envs:,} episodes", 32 * math.prod(shape))
        controls = np.random.default_rng(self.seed).standard_normal(shape, np.float32)
        first = self.env.reset(seed=self.seed)
        steps = [self.env.step(u / ACTION_SCALE) for u in controls]
        observations, modes, rewards = (
            torch.from_numpy(np.stack(values)).float()
            for values in (
                [step[0] for step in (first, *steps)],
                [step[-1]["modes"] for step in (first, *steps)],
                [step[1] for step in steps],
            )
        )
        return Batch(observations, torch.from_numpy(controls), rewards), modes

    def explore(self, horizon: int) -> tuple[Batch, Tensor]:
        """Their transitions over `horizon` steps, and the modes (n, d) at the start of each."""
        episodes, modes = self.record()
        return transitions_of(episodes, horizon), modes[:-horizon].flatten(0, 1)

    def costs(self, act: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each episode's mean cost per step."""
        observations, _ = self.env.reset(seed=self.seed)
        total = np.zeros(self.env.num_envs)
        for _ in range(EPISODE_STEPS):
            observations, rewards, *_ = self.env.step(act(observations))
            total -= rewards
        return total / EPISODE_STEPS


def transitions_of(episodes: Batch, horizon: int = 1) -> Batch:
    """All pairs of observations `horizon` steps apart, each with the actions between them."""
    observations, actions = episodes
    pairs = torch.stack([observations[:-horizon], observations[horizon:]])
    return Batch(pairs.flatten(1, 2), actions.unfold(0, horizon, 1).flatten(2).flatten(0, 1)[None])


def strided(episodes: Batch, horizon: int) -> Batch:
    """The episodes as a model sees them whose one step is `horizon` of theirs."""
    actions = episodes.actions.unfold(0, horizon, horizon).flatten(2)
    rewards = None if episodes.rewards is None else episodes.rewards[horizon - 1 :: horizon]
    return Batch(episodes.observations[::horizon], actions, rewards)


def draw_windows(episodes: Batch, window: int, count: int, generator: torch.Generator) -> Batch:
    """`count` windows of `window` observations, drawn uniformly from `episodes`."""
    length, total = episodes.observations.shape[:2]
    which = torch.randint(total, (count,), generator=generator)
    steps = torch.randint(length - window + 1, (count,), generator=generator)
    steps = steps + torch.arange(window)[:, None]
    rewards = None if episodes.rewards is None else episodes.rewards[steps[:-1], which]
    return Batch(episodes.observations[steps, which], episodes.actions[steps[:-1], which], rewards)
