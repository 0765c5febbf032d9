"""A camera that is set up a little differently for each episode."""

import math

import numpy as np

from wm_envs.core.kernel import kernel
from wm_envs.frame import Border
from wm_envs.nuisance.base import Cover, Layer, Nuisance

SHIFT, TURN = 0.06, 0.2
ONE = 256
"""The steps into which a kernel divides the way from one pixel to the next."""


class Camera(Nuisance):
    """A shift of ±6% of the frame along each axis, and a turn of ±0.2 rad about its middle.

    Pixels are interpolated linearly. What comes into view repeats the picture's edge.
    """

    name, size, layer, needs_masks = "camera", 3, Layer.CAMERA, False

    def show(self, border: Border, frames: np.ndarray, _: Cover | None, values: np.ndarray) -> None:
        _move(frames, border.thickness, values)


@kernel
def _move(frames: np.ndarray, edge: int, values: np.ndarray) -> None:
    """A pixel's channels are packed in one word, so that they are interpolated at once."""
    height, width = frames.shape[1] - 2 * edge, frames.shape[2] - 2 * edge
    words, stride = np.zeros((height + 1) * (width + 1), np.uint64), np.uint64(width + 1)
    lefts, tops = np.empty(width, np.uint32), np.empty(width, np.uint32)
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    one, byte, lanes = np.uint64(ONE), np.uint64(8), np.uint64(0xFF_00FF_00FF)
    half = np.uint64(0x80_0080_0080)
    for i in range(len(frames)):
        for y in range(height):
            row, packed = frames[i, edge + y].ravel()[3 * edge :], words[y * (width + 1) :]
            for x in range(width):
                red, green = np.int64(row[3 * x]), np.int64(row[3 * x + 1])
                packed[x] = red | green << 16 | np.int64(row[3 * x + 2]) << 32
        cos, sin = math.cos(TURN * values[i, 2]), math.sin(TURN * values[i, 2])
        for y in range(height):
            start_x = middle_x * (1 - cos) - sin * (y - middle_y) + SHIFT * width * values[i, 0]
            start_y = middle_y - sin * middle_x + cos * (y - middle_y)
            start_y += SHIFT * height * values[i, 1]
            for x in range(width):
                lefts[x] = np.int32(ONE * min(max(start_x + cos * x, 0.0), width - 1.0) + 0.5)
                tops[x] = np.int32(ONE * min(max(start_y + sin * x, 0.0), height - 1.0) + 0.5)
            row = frames[i, edge + y].ravel()[3 * edge :]
            for x in range(width):
                left, top = np.uint64(lefts[x]), np.uint64(tops[x])
                right, down = left % one, top % one
                above = top // one * stride + left // one
                below, next = above + stride, np.uint64(1)
                upper = (words[above] * (one - right) + words[above + next] * right + half) >> byte
                lower = (words[below] * (one - right) + words[below + next] * right + half) >> byte
                word = ((upper & lanes) * (one - down) + (lower & lanes) * down + half) >> byte
                for channel in range(3):
                    row[3 * x + channel] = word >> np.uint64(16 * channel)
