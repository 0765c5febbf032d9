"""The episodes of a log that training leaves out, and how an audit finds them again."""

import hashlib
from collections import Counter

import numpy as np

from wm_envs import checks
from wm_envs.datasets import Dataset

FEWEST = 4
"""Episodes that a score over episodes needs."""
SHARE, MOST = 0.2, 200
LARGEST = 0.1
"""Unless asked for, an episode with more than this share of the steps is not held out."""


def marks(dataset: Dataset) -> list[str]:
    """A digest of each episode, which stays when the log is moved, extended or reordered.

    It is of the actions, as a video may decode otherwise on another machine. Where those do not
    tell episodes apart, it is also of the first observation.
    """
    digests = [hashlib.blake2b(digest_size=8) for _ in range(len(dataset))]
    for number, first, last in dataset.spans(max(len(dataset.action_names), 1)):
        digests[number].update(dataset.actions(number, first, last).astype("<f4").tobytes())
    counts = Counter(own.digest() for own in digests)
    for number, own in enumerate(digests):
        if dataset.lengths[number] and (counts[own.digest()] > 1 or not dataset.action_names):
            own.update(dataset.observed(number, 0, 0).astype("<f4").tobytes())
    return [own.hexdigest() for own in digests]


def choose(dataset: Dataset, count: int | None) -> dict[int, str]:
    """The numbers and marks of `count` episodes, or by default of a share, whatever the seed."""
    lengths = dataset.lengths
    candidates = np.flatnonzero(lengths)
    if count is None:
        count = min(max(round(SHARE * len(candidates)), FEWEST), MOST)
        count = count if len(candidates) >= 3 * FEWEST else 0
        candidates = candidates[lengths[candidates] <= LARGEST * lengths.sum()]
    else:
        checks.integer("--held-out", count, 0, max(len(candidates) - 1, 0))
    if not count:
        return {}
    every = marks(dataset)
    # An episode that has a copy would be trained on all the same.
    copies = Counter(every)
    order = np.random.default_rng(0).permutation(candidates).tolist()
    return dict([(n, every[n]) for n in order if copies[every[n]] == 1][:count])
