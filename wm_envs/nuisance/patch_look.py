"""Where the patch lies in a frame's border, and how it is painted there.

Its pixels are given as flat indices (places, n), with a row for each place that it can have.
"""

import numpy as np

from wm_envs.core import streams
from wm_envs.core.kernel import kernel
from wm_envs.frame import CELLS, Border

PLACES = 4 * (CELLS - 1)
"""The border's cells, which are numbered clockwise from the top left."""
CORNERS = ("top-left", "top-right", "bottom-left", "bottom-right")


def in_corner(border: Border, patch_size: int, corner: str) -> np.ndarray:
    covered, reach = np.zeros((border.height, border.width, 1), bool), patch_size * border.thickness
    covered[:reach, :reach] = True
    border.inside(covered)[...] = False
    rows, columns = (-1 if side in corner else 1 for side in ("bottom", "right"))
    return np.flatnonzero(covered[::rows, ::columns])[None]


def along(border: Border, patch_size: int) -> np.ndarray:
    """With its middle in each of the border's cells. A row may repeat some pixels."""
    height, width, thickness = border
    if min(height, width) - 2 * thickness < CELLS - 2:
        raise ValueError(f"speed needs an image of at least {CELLS - 2} px each way")
    rows, columns = (
        np.r_[0, np.linspace(thickness, side - thickness, CELLS - 1).round(), side].astype(int)
        for side in (height, width)
    )
    last, indices = CELLS - 1, np.arange(height * width).reshape(height, width)
    sides = [[(0, i), (i, last), (last, last - i), (last - i, 0)] for i in range(last)]
    cells = [
        indices[rows[row] : rows[row + 1], columns[column] : columns[column + 1]].ravel()
        for side in zip(*sides, strict=True)
        for row, column in side
    ]
    reach = PLACES // 2 if patch_size == CELLS else patch_size - 1
    runs = [
        np.concatenate([cells[(place + i) % PLACES] for i in range(-reach, reach + 1)])
        for place in range(PLACES)
    ]
    return np.stack([np.resize(run, max(map(len, runs))) for run in runs])


@kernel
def paint(
    frames: np.ndarray, values: np.ndarray, places: np.ndarray, levels: np.ndarray, noise: bool
) -> None:
    """Into contiguous frames. `levels` has what is shown for each value of a channel."""
    flat, length = frames.flat, 3 * frames.shape[1] * frames.shape[2]
    for i in range(len(frames)):
        key = np.int64(values[i, 0]) | np.int64(values[i, 1]) << 8 | np.int64(values[i, 2]) << 16
        place = values[i, -1] % len(places)
        for j in range(places.shape[1]):
            pixel = places[place, j]
            word = streams.mix(np.uint64(key << 32 | pixel)) if noise else np.uint64(key)
            for channel in range(3):
                level = word >> np.uint64(8 * channel) & np.uint64(255)
                flat[i * length + 3 * pixel + channel] = levels[level]
