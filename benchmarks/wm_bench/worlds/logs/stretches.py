"""A log's episodes in stretches that fit in memory, however long a recording is."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from wm_agents.resizing import resized
from wm_bench.worlds.scenes.drawn import rewards_at
from wm_envs.datasets import Dataset, Episode

READ_BYTES = 64_000_000
"""Of stored frames that are held at once, before they are made small."""

Read = Callable[[int, int, int], Episode]
"""From an episode's number, and a first and a last step, to those steps."""


def cut(lengths: np.ndarray, longest: int, overlap: int = 0) -> np.ndarray:
    """(stretches, 3): each one's episode, and its first and last step.

    An episode is cut every `longest` steps, and each stretch runs `overlap` steps into the next.
    """
    lengths = np.asarray(lengths, np.int64)
    counts = np.maximum(-((overlap - lengths) // longest), 1)
    numbers = np.repeat(np.arange(len(lengths)), counts)
    firsts = longest * (np.arange(len(numbers)) - (counts.cumsum() - counts)[numbers])
    return np.stack([numbers, firsts, np.minimum(firsts + longest + overlap, lengths[numbers])], 1)


def usual_length(lengths: np.ndarray) -> int:
    """Half of the steps lie in episodes that are at least so long."""
    ordered = np.sort(lengths)
    return int(ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2, side="right")])


def steps_within(dataset: Dataset, budget: int) -> int:
    """How many steps' observations fit in so many bytes."""
    frame = dataset.frame
    return max(budget // (3 * frame.height * frame.width if frame else 8 * dataset.width), 1)


def rewards_of(dataset: Dataset, episode: Episode) -> np.ndarray | None:
    """The file's own (T,). Only what we collected in a scene has that scene's in their place."""
    if episode.rewards is not None:
        return episode.rewards.astype(np.float32)
    if not (dataset.recipe and dataset.frame) or episode.states is None:
        return None
    scene, arrivals = dataset.recipe.scene, episode.states[1:]
    return rewards_at(scene, arrivals) if arrivals.shape[1] == scene.state_size else None


def shrunk(frames: np.ndarray, side: int) -> np.ndarray:
    """Stretched to a square, and averaged down."""
    return resized(torch.from_numpy(np.require(frames, requirements=["C", "W"])), side).numpy()


def reader(dataset: Dataset, side: int) -> Read:
    return partial(read, dataset, shrink=partial(shrunk, side=side))


def read(
    dataset: Dataset, number: int, first: int, last: int, shrink: Callable[[np.ndarray], np.ndarray]
) -> Episode:
    """Those steps of an episode, with `shrink` applied to its frames, a few at a time."""
    pixels, actions, states, rewards = [], [], [], []
    for _, start, end in cut(np.array([last - first]), steps_within(dataset, READ_BYTES)).tolist():
        part = dataset.part(number, first + start, first + end)
        new = slice(start > 0, None)  # A part starts with the observation that ended the last.
        pixels.append(None if part.pixels is None else shrink(part.pixels[new]))
        states.append(None if part.states is None else part.states[new])
        rewards.append(rewards_of(dataset, part))
        actions.append(part.actions)
    return Episode(_joined(pixels), np.concatenate(actions), _joined(states), _joined(rewards))


def _joined(parts: list[np.ndarray | None]) -> np.ndarray | None:
    """None if a part lacks its own."""
    whole = [own for own in parts if own is not None]
    return np.concatenate(whole) if len(whole) == len(parts) else None
