"""Random streams that are one integer each, stepped inside kernels.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). Every `-v0` env depends on each bit of
this file, so none of it may change.
"""

import math
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np

from wm_envs.core.kernel import kernel

GAMMA = np.uint64(0x9E3779B97F4A7C15)
MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))

# No value of `normal_pair` is larger: its smallest squared radius is 2^-104.
NORMAL_LIMIT = 12.1


class Purpose(IntEnum):
    """What a stream is for. One seed gives an unrelated stream for each purpose."""

    WORLD = 1
    NUISANCE = 2
    TASK = 3
    DATA = 4
    DATA_NUISANCE = 5
    BASIS = 6


def from_seeds(seeds: Iterable[int], purpose: Purpose) -> np.ndarray:
    """One stream for each seed, as uint64 (n,)."""
    words = np.array([int(seed) % 2**64 for seed in seeds], np.uint64)
    return mix(mix(words + GAMMA) ^ np.uint64(purpose))


def spawn(seed: int, purpose: Purpose, count: int, first: int = 0) -> np.ndarray:
    """`count` streams from one seed, none of which another seed gives, as uint64 (count,)."""
    numbers = np.arange(first, first + count, dtype=np.uint64)
    return mix(from_seeds([seed], purpose) + GAMMA * numbers)


def from_entropy(purpose: Purpose, count: int) -> np.ndarray:
    """`count` streams that differ at every call."""
    return spawn(int(np.random.default_rng().integers(2**63)), purpose, count)


@kernel
def mix(word: Any) -> Any:
    """Scramble a uint64, or an array of them."""
    word = (word ^ (word >> np.uint64(30))) * MULTIPLIERS[0]
    word = (word ^ (word >> np.uint64(27))) * MULTIPLIERS[1]
    return word ^ (word >> np.uint64(31))


@kernel
def uniform(streams: np.ndarray, i: int, low: float, high: float) -> float:
    """Draw from [low, high), advancing stream i."""
    streams[i] += GAMMA
    return low + (high - low) * (np.int64(mix(streams[i]) >> np.uint64(11)) * 2.0**-53)


@kernel
def normal_pair(streams: np.ndarray, i: int) -> tuple[float, float]:
    """Draw two independent standard normals by the polar method, advancing stream i."""
    while True:
        x = uniform(streams, i, -1.0, 1.0)
        y = uniform(streams, i, -1.0, 1.0)
        square = x * x + y * y
        if 0.0 < square < 1.0:
            scale = math.sqrt(-2.0 * math.log(square) / square)
            return x * scale, y * scale


@kernel
def fill_normal(streams: np.ndarray, i: int, out: np.ndarray) -> None:
    """Fill the vector `out` with standard normals, advancing stream i."""
    for j in range(0, len(out), 2):
        out[j], second = normal_pair(streams, i)
        if j + 1 < len(out):
            out[j + 1] = second
