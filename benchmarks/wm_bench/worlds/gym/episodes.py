"""Episodes of someone's env, played or read from a file, and training batches from them."""

import hashlib
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from wm_agents.actions import Actions, DiscreteActions, is_one_hot
from wm_agents.batch import Batch
from wm_agents.device import CPU, send
from wm_bench.pixels import stretches
from wm_bench.pixels.data import MEDIAN_FRAMES, DataSettings
from wm_bench.pixels.file_data import rewards_of
from wm_envs import checks, datasets
from wm_envs.nuisance import Patch
from wm_envs.replay.camera import Camera
from wm_envs.replay.framing import Framing, inner_side
from wm_envs.replay.liveness import check_films
from wm_envs.replay.pictures import DARKEST, squared
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.tasks import DATA, episode_seed
from wm_envs.replay.torch_render import TorchFraming
from wm_envs.replay.view import View

Policy = Callable[[Any], Any]
"""From the env's own observation to an action."""
MOST_TRIES = 20
"""Episodes that may be played for each one that is wanted, as some end early."""
DATASET_BYTES = 1_000_000_000
"""No further episode of a dataset is read once the pictures take so much."""
STRETCH = 1_000
"""A longer episode of a dataset counts as several."""


@dataclass(frozen=True)
class Episode:
    """At every `block`-th step, as a model sees it."""

    pictures: np.ndarray
    """uint8 (T + 1, side, side, 3)"""
    actions: np.ndarray
    """(T, block × m), in a model's units."""
    rewards: np.ndarray | None
    """(T,), each of a block's last step."""


def play(
    view: View, actions: Actions, policy: Policy | None, settings: DataSettings, seed: int
) -> list[Episode]:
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
            source = (_within(view.env.action_space, policy(view.observation)) for _ in count())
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


def _within(space: spaces.Space, action: Any) -> Any:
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
) -> Episode:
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
    return Episode(np.stack(pictures), moves, np.array(rewards, np.float32))


def read(
    dataset: datasets.Dataset,
    view: View,
    actions: Actions,
    settings: DataSettings,
    seed: int,
    judged: bool = True,
) -> list[Episode]:
    """Up to `settings.episodes`, in random order. Each gives one for every phase of a block.

    If `judged`, they are refused if their frames are blank or still.
    """
    if not dataset.frame:
        raise ValueError(
            f"a world's data must be frames, but the observations in {dataset.path} are vectors. "
            "Name its frames with --observation, or give it to `train` without --world"
        )
    if not dataset.action_names:
        raise ValueError(f"{dataset.path} has no actions; name their columns with --action")
    side, block, episodes, held = inner_side(settings.size), settings.block, [], 0
    space, films, peaks = view.env.action_space, [], []

    def film(number: int, first: int, last: int) -> np.ndarray:
        return dataset.observed(number, first, last).reshape(-1, *dataset.shape)

    longest = int(dataset.lengths.argmax())
    camera = view.camera_for(film(longest, 0, min(dataset.lengths[longest], 50)))
    camera = None if camera == Camera(0, 255) else camera

    def shrink(frames: np.ndarray) -> np.ndarray:
        peaks.append(frames.max())
        return np.stack([squared(frame, side) for frame in frames])

    places = stretches.cut(dataset.lengths, STRETCH)
    order = np.random.default_rng(seed).permutation(len(places))[: settings.episodes]
    for number, first, last in places[order].tolist():
        if first == last:
            continue
        stored = stretches.read(dataset, number, first, last, shrink)
        given = _labelled(stored.actions, actions)
        try:
            moves = actions.to_model(given)
        except ValueError as error:
            raise ValueError(f"{dataset.path} does not fit the env: {error}") from None
        taken = actions.to_model([_within(space, action) for action in given])
        if (abs(taken - moves) > 0.01).any(1).mean() > 0.5:
            warnings.warn(
                f"most actions of an episode in {dataset.path} lie outside {space}, and are "
                "clipped to it; are they in other units?",
                stacklevel=1,
            )
        pictures, rewards = stored.observations, rewards_of(dataset, stored)
        if camera:  # A stack or another scale, which is read as the env's own frames are.
            pictures = shrink(np.stack([*map(camera, film(number, first, last))]))
        films.append(pictures)
        for phase in range(block):
            if len(own := pictures[phase::block]) > 1:
                steps = taken[phase : phase + (len(own) - 1) * block]
                earned = None if rewards is None else rewards[phase + block - 1 :: block]
                episodes.append(Episode(own, steps.reshape(len(own) - 1, -1), earned))
        if (held := held + pictures.nbytes) > DATASET_BYTES:
            break
    if films and judged:
        if max(peaks) < DARKEST:
            raise ValueError(
                f"the frames of {dataset.path} are blank: no level is above {max(peaks)} of 255"
            )
        check_films(films, str(dataset.path))
    return episodes


def _labelled(stored: np.ndarray, actions: Actions) -> np.ndarray:
    coded = isinstance(actions, DiscreteActions) and stored.shape[1] == actions.size > 1
    return actions.to_env(stored) if coded and is_one_hot(stored) else stored


def digest(dataset: datasets.Dataset) -> str:
    """Of all that `read` can take from it, wherever it lies and however it is stored."""
    whole = hashlib.sha256(np.asarray(dataset.lengths, np.int64).tobytes())
    most = stretches.steps_within(dataset, stretches.READ_BYTES)
    for place in stretches.cut(dataset.lengths, most).tolist():
        part = dataset.part(*place)
        for values in (part.pixels, part.actions, rewards_of(dataset, part)):
            whole.update(b"" if values is None else values.tobytes())
    return whole.hexdigest()


class PictureData:
    """Windows drawn uniformly from episodes. The border and the patch are added on `device`."""

    def __init__(
        self,
        episodes: Sequence[Episode],
        patch: Patch,
        settings: DataSettings,
        seed: int,
        device: torch.device = CPU,
    ) -> None:
        if all(len(episode.pictures) < settings.window for episode in episodes):
            raise ValueError(
                f"training needs episodes of {settings.offsets.max()} steps, and none was so long; "
                f"try a data.block below {settings.block}, or a policy that lasts"
            )
        self.settings, self.framing = settings, Framing(settings.size, patch.look)
        self.device, self.device_framing = device, TorchFraming(self.framing).to(device)
        self.generator = np.random.default_rng(seed)
        lengths = [len(episode.pictures) for episode in episodes]
        self.steps = np.concatenate([np.arange(length) for length in lengths])
        """Each frame's number within its episode."""
        self.starts = np.flatnonzero(self.steps >= settings.window - 1) - (settings.window - 1)
        self.pictures = np.concatenate([episode.pictures for episode in episodes])
        colours = patch.sample(len(episodes), (max(lengths) - 1) * settings.block, seed)
        numbers = np.repeat(np.arange(len(episodes)), lengths)
        self.colours = colours[numbers, self.steps * settings.block]
        # These have a row for each frame: what leads from it to the next.
        self.actions = np.concatenate([np.pad(own.actions, ((0, 1), (0, 0))) for own in episodes])
        rewards = [np.pad(own.rewards, (0, 1)) for own in episodes if own.rewards is not None]
        self.rewards = np.concatenate(rewards) if len(rewards) == len(episodes) else None
        self.action_size = (settings.memory + 1) * self.actions.shape[1]

    def median_frame(self) -> Tensor:
        chosen = self.generator.integers(len(self.steps), size=MEDIAN_FRAMES)
        return self._frames(chosen).cpu().median(0).values

    def next_batch(self) -> Batch:
        settings = self.settings
        first = self.generator.choice(self.starts, settings.batch)
        rows = first + np.arange(settings.window)[:, None]
        back = np.arange(-settings.memory, 1)
        begun = self.steps[rows[:-1], None] + back >= 0
        actions = self.actions[rows[:-1, :, None] + back] * begun[..., None]
        rewards = None if self.rewards is None else torch.from_numpy(self.rewards[rows[:-1]])
        return Batch(self._frames(rows), torch.from_numpy(actions).flatten(-2), rewards)

    def _frames(self, rows: np.ndarray) -> Tensor:
        arrays = self.pictures[rows], self.colours[rows]
        if self.device.type == "cpu":
            return torch.from_numpy(self.framing(*arrays))
        return self.device_framing(*(send(torch.from_numpy(own), self.device) for own in arrays))
