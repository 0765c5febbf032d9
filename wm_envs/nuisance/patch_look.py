"""How a patch's colour is shown in a frame. The look sets its variance; `Patch`, its law."""

import numpy as np

from wm_envs import checks
from wm_envs.core import streams
from wm_envs.core.kernel import kernel
from wm_envs.frame import CELLS, GREY, Border

PLACES = 4 * (CELLS - 1)
"""The border's cells, which are numbered clockwise from the top left."""
CORNERS = ("top-left", "top-right", "bottom-left", "bottom-right")


class Look:
    """The patch lies in the frame's grey border, and never hides the scene.

    Args:
        patch_size: how many cells it runs along the two borders of its corner, from 1 to 18. At 18
            it fills the whole border of a square frame.
        contrast: from 0 to 1, the share of its colour's difference from grey that is shown.
        texture: `colour` is flat. `noise` gives each pixel a colour of its own, as a function of
            the patch's colour, so that all of them change when that does.
        corner: `top-left`, `top-right`, `bottom-left` or `bottom-right`.
        moving: whether it may lie anywhere along the border. A colour then has a fourth number,
            the place of the patch's middle.
    """

    def __init__(
        self,
        patch_size: int = 1,
        contrast: float = 1.0,
        texture: str = "colour",
        corner: str = "top-left",
        moving: bool = False,
    ) -> None:
        self.moving = moving
        self.patch_size = checks.integer("patch_size", patch_size, 1, CELLS)
        self.contrast = checks.number("contrast", contrast, 0, 1)
        self.texture = checks.choice("texture", texture, ("colour", "noise", "color"))
        self.corner = checks.choice("corner", corner, CORNERS)

    def pixels(self, height: int, width: int, border: int) -> np.ndarray:
        """The pixels that the patch may cover in a frame, as flat indices."""
        return np.unique(self.places(height, width, border))

    def places(self, height: int, width: int, border: int) -> np.ndarray:
        """(places, n): its pixels at each place, as flat indices, of which some may repeat."""
        if self.moving:
            return self._along(height, width, border)
        covered = np.zeros((height, width), bool)
        covered[: self.patch_size * border, : self.patch_size * border] = True
        covered[border:-border, border:-border] = False
        rows, columns = (-1 if side in self.corner else 1 for side in ("bottom", "right"))
        return np.flatnonzero(covered[::rows, ::columns])[None]

    def _along(self, height: int, width: int, border: int) -> np.ndarray:
        if min(height, width) - 2 * border < CELLS - 2:
            raise ValueError(f"speed needs an image of at least {CELLS - 2} px each way")
        rows, columns = (
            np.r_[0, np.linspace(border, side - border, CELLS - 1).round(), side].astype(int)
            for side in (height, width)
        )
        last, indices = CELLS - 1, np.arange(height * width).reshape(height, width)
        sides = [[(0, i), (i, last), (last, last - i), (last - i, 0)] for i in range(last)]
        cells = [
            indices[rows[row] : rows[row + 1], columns[column] : columns[column + 1]].ravel()
            for side in zip(*sides, strict=True)
            for row, column in side
        ]
        reach = PLACES // 2 if self.patch_size == CELLS else self.patch_size - 1
        runs = [
            np.concatenate([cells[(place + i) % PLACES] for i in range(-reach, reach + 1)])
            for place in range(PLACES)
        ]
        return np.stack([np.resize(run, max(map(len, runs))) for run in runs])

    def levels(self) -> np.ndarray:
        """The value shown for each of the 256 values of a channel."""
        return np.rint(GREY + self.contrast * (np.arange(256) - GREY)).astype(np.uint8)


class PatchPainter:
    """Paints a look into contiguous frames of one shape."""

    def __init__(self, look: Look, border: Border) -> None:
        self.places, self.levels = look.places(*border), look.levels()
        self.noise = look.texture == "noise"

    def __call__(self, frames: np.ndarray, masks: np.ndarray | None, values: np.ndarray) -> None:
        _paint(frames, values, self.places, self.levels, self.noise)


@kernel
def _paint(
    frames: np.ndarray, values: np.ndarray, places: np.ndarray, levels: np.ndarray, noise: bool
) -> None:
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
