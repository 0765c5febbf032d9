"""Episodes that are played in someone's env."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from wm_agents.actions import Actions
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.windows import Episodes, check_span, drawing
from wm_envs import checks
from wm_envs.frame import inner_side
from wm_envs.nuisance import Compositor
from wm_envs.replay.liveness import check_films
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.tasks import DATA, episode_seed
from wm_envs.replay.view import View

Policy = Callable[[Any], Any]
"""From the env's own observation to an action."""
MOST_TRIES = 20
"""Episodes that may be played for each one that is wanted, as some end early."""


@dataclass(frozen=True)
class Film:
    """An episode at every `block`-th step, as a model sees it."""

    pictures: np.ndarray
    """uint8 (T + 1, side, side, 3)"""
    actions: np.ndarray
    """(T, block × m), in a model's units."""
    rewards: np.ndarray
    """(T,), each of a block's last step."""


def play(
    view: View, actions: Actions, policy: Policy | None, settings: DataSettings, seed: int
) -> list[Film]:
    """As many frames as `settings.episodes` whole episodes have. Short ones take more episodes."""
    side, blocks = inner_side(settings.size), settings.steps // settings.block
    wanted = settings.episodes * (blocks + 1)
    checks.fits_in_memory(f"{wanted:,} frames of {settings.size} px", 2 * wanted * 3 * side**2)
    generator, episodes = np.random.default_rng([seed, DATA]), []
    if policy:
        _seed_all(view, seed)
    for _ in range(MOST_TRIES * settings.episodes):
        view.reset(episode_seed(generator, DATA))
        if view.over:
            continue
        source = random_actions(view.env.action_space, generator)
        if policy:
            source = (within(view.env.action_space, policy(view.observation)) for _ in count())
        episode = _played(view, actions, source, blocks, settings.block, side)
        if len(episode.actions):
            episodes.append(episode)
            if (wanted := wanted - len(episode.pictures)) <= 0:
                break
    if episodes:
        check_films([episode.pictures for episode in episodes], str(view.env.unwrapped))
    return episodes


def check_policy(view: View, actions: Actions, policy: Policy) -> None:
    view.reset(0)
    action = policy(view.observation)
    try:
        actions.to_model([action])
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"the policy gave {action!r}, which is no action of {view.env.action_space}: {error}"
        ) from None


def trace(view: View, steps: int) -> list[object]:
    """What a few random actions bring about, coarsely enough to hide a machine's rounding."""
    view.reset(0)
    seen: list[object] = []
    for action in islice(random_actions(view.env.action_space, np.random.default_rng(0)), steps):
        numbers = np.hstack([view.step(action), *view.values().values()])
        seen += [np.array(action), numbers.round(4) + 0.0, view.picture(8), view.over]
        if view.over:
            break
    return seen


def within(space: spaces.Space, action: Any) -> Any:
    """As the env takes it, so that a model learns from the action that had the effect."""
    if isinstance(space, spaces.Box):
        return np.asarray(action, space.dtype).reshape(space.shape).clip(space.low, space.high)
    return int(np.asarray(action).item())


def _seed_all(view: View, seed: int) -> None:
    """Whatever a policy is likely to draw from."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)
    view.env.action_space.seed(seed)


def _played(
    view: View, actions: Actions, source: Iterator[Any], blocks: int, block: int, side: int
) -> Film:
    pictures, taken, rewards = [view.picture(side)], [], []
    for step, action in enumerate(islice(source, blocks * block), 1):
        taken.append(np.array(action))
        reward = view.step(action)
        if step % block == 0:
            pictures.append(view.picture(side))
            rewards.append(reward)
        if view.over:
            break
    moves = actions.to_model(taken)[: len(rewards) * block].reshape(-1, block * actions.size)
    return Film(np.stack(pictures), moves, np.array(rewards, np.float32))


class Played(Episodes):
    """The border and the nuisance are added on `device`."""

    def __init__(
        self,
        films: Sequence[Film],
        compositor: Compositor,
        settings: DataSettings,
        seed: int,
        device: torch.device,
    ) -> None:
        self.stride = block = settings.block
        self.lengths = block * np.array([len(own.actions) for own in films], int)
        check_span(self.lengths, settings, "the env")
        self.firsts = np.cumsum([0, *(len(own.pictures) for own in films)])
        """Each one's first row. A row has a picture, and what leads from it to the next."""
        self.pictures = np.concatenate([own.pictures for own in films])
        moves = np.concatenate([np.pad(own.actions, ((0, 1), (0, 0))) for own in films])
        self.moves = moves.reshape(len(moves), block, -1)
        self.earned = np.concatenate([np.pad(own.rewards, (0, 1)) for own in films])
        self.action_size = self.moves.shape[-1]
        self.values = compositor.nuisance.sample(len(films), self.lengths.max(), seed)
        self.draw = drawing(compositor, compositor.on_device, device)

    def observations(self, episodes: np.ndarray, steps: np.ndarray) -> Tensor:
        return self.draw(self.pictures[self._rows(episodes, steps)], self.values[episodes, steps])

    def actions(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.moves[self._rows(episodes, steps), steps % self.stride]

    def rewards(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.earned[self._rows(episodes, steps) - 1]

    def _rows(self, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.firsts[episodes] + steps // self.stride
