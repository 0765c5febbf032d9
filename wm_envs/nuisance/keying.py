"""Masks for pictures that come with none: the task is what differs from the median picture."""

import warnings
from collections.abc import Sequence

import numpy as np

from wm_envs.core.kernel import kernel

LOW, HIGH = 8, 32
"""Levels of difference, in any channel, from which a pixel is partly and wholly the task's."""
EPISODES, STEPS, EVERY = 12, 24, 4
"""The median is that of every so many steps, in so many episodes of random actions."""
MOST = 0.9
"""Of a picture, that may be taken for the task."""


def median_of(pictures: Sequence[np.ndarray], name: str) -> np.ndarray:
    """Of uint8 pictures (height, width, 3). `name` is the nuisance's, for messages."""
    median = np.median(stack := np.stack(pictures), 0).astype(np.uint8)
    if (share := masks(stack, median).mean()) > MOST:
        raise ValueError(
            f"{name} needs to tell the task from its background, but {share:.0%} of a frame "
            "differs from the median frame, as under a camera that moves. AddNuisance takes your "
            "own masks. light, flicker, camera and noise need none"
        )
    warnings.warn(
        f"{name} takes the task to be what differs from the median frame of {EPISODES} short "
        "episodes of random actions. What seldom moves counts as background",
        stacklevel=1,
    )
    return median


def masks(pictures: np.ndarray, median: np.ndarray) -> np.ndarray:
    """float32 (..., height, width)"""
    found = np.empty(pictures.shape[:-1], np.float32)
    rows = np.ascontiguousarray(pictures).reshape(-1, median.size)
    _key(rows, median.ravel(), found.reshape(len(rows), median.size // 3))
    return found


@kernel
def _key(pictures: np.ndarray, median: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(pictures)):
        for pixel in range(found.shape[1]):
            gap = 0.0
            for j in range(3 * pixel, 3 * pixel + 3):
                gap = max(gap, abs(float(pictures[i, j]) - float(median[j])))
            found[i, pixel] = min(max(gap - LOW, 0), HIGH - LOW) * (1 / (HIGH - LOW))
