"""A sensor's noise."""

import numpy as np

from wm_envs.core import streams
from wm_envs.core.kernel import kernel
from wm_envs.frame import Border
from wm_envs.nuisance.base import Cover, Layer, Nuisance, rows_of

LEVELS = 8


class Noise(Nuisance):
    """Up to ±8 levels in each channel of each pixel, uniformly. Its two values seed them all."""

    name, size, layer, needs_masks = "noise", 2, Layer.SENSOR, False
    persistence, spread = 0.0, 1.0

    @property
    def step(self) -> float:
        """The levels for each unit of a random byte."""
        return LEVELS * self.strength / 128

    def show(self, border: Border, frames: np.ndarray, _: Cover | None, values: np.ndarray) -> None:
        _add(rows_of(frames), border.thickness, values.view(np.uint64)[:, 0], np.float32(self.step))


@kernel
def _add(frames: np.ndarray, edge: int, seeds: np.ndarray, step: np.float32) -> None:
    height, length = frames.shape[1] - 2 * edge, frames.shape[2] - 6 * edge
    words = np.empty(-(-height * length // 8), np.uint64)
    random = words.view(np.uint8)
    for i in range(len(frames)):
        seed = streams.mix(seeds[i])
        for j in range(len(words)):
            words[j] = streams.mix(seed + np.uint64(j) * streams.GAMMA)
        for y in range(height):
            row, own = frames[i, edge + y, 3 * edge :], random[y * length :]
            for j in range(length):
                change = step * (np.float32(own[j]) - np.float32(127.5)) + np.float32(0.5)
                level = np.float32(row[j]) + change
                row[j] = np.int32(min(max(level, np.float32(0)), np.float32(255)))
