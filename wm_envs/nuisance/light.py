"""A lab's light, which differs between episodes or between frames."""

import numpy as np

from wm_envs.core.kernel import kernel
from wm_envs.frame import Border
from wm_envs.nuisance.base import Cover, Layer, Nuisance, rows_of

GAIN, RAMP = 0.3, 0.15


class Light(Nuisance):
    """A gain of 1 ± 0.3 for each channel, plus a ramp of ±0.15 along each axis.

    Its values are the three gains, the ramp to the right, and the ramp downwards.
    """

    name, size, layer, needs_masks = "light", 5, Layer.LIGHT, False

    def show(self, border: Border, frames: np.ndarray, _: Cover | None, values: np.ndarray) -> None:
        _light(rows_of(frames), border.thickness, values)


class FaintLight(Light):
    """`light` at a tenth of the strength."""

    name = "faint-light"

    @property
    def spread(self) -> float:
        return 0.1 * self.strength


class Flicker(Light):
    """`light`, drawn anew for each frame."""

    name, persistence = "flicker", 0.0


@kernel
def _light(frames: np.ndarray, edge: int, values: np.ndarray) -> None:
    height, width = frames.shape[1] - 2 * edge, frames.shape[2] // 3 - 2 * edge
    gains = np.empty(3 * width, np.float32)
    for i in range(len(frames)):
        for x in range(width):
            across = 1 + RAMP * values[i, 3] * ((2 * x + 1) / width - 1)
            for channel in range(3):
                gains[3 * x + channel] = across + GAIN * values[i, channel]
        for y in range(height):
            down = np.float32(RAMP * values[i, 4] * ((2 * y + 1) / height - 1))
            row = frames[i, edge + y, 3 * edge :]
            for j in range(len(gains)):
                lit = np.float32(row[j]) * (gains[j] + down) + np.float32(0.5)
                row[j] = np.int32(min(max(lit, np.float32(0)), np.float32(255)))
