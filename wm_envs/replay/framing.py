"""The border and the patch of our own scenes, round pictures from elsewhere."""

import numpy as np

from wm_envs import checks
from wm_envs.kernel import kernel
from wm_envs.patch_look import CELLS, GREY, Look, paint


def inner_side(size: int) -> int:
    """Of the picture within a frame of that side."""
    if checks.integer("size", size, CELLS) % CELLS:
        raise ValueError(f"size must be a multiple of {CELLS}, such as 36 or 252, got {size}")
    return size // CELLS * (CELLS - 2)


class Framing:
    def __init__(self, size: int, look: Look) -> None:
        self.size, self.side, self.border = size, inner_side(size), size // CELLS
        self.patch = look.places(size, size, self.border), look.levels(), look.texture == "noise"

    def __call__(self, pictures: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """uint8 pictures (..., side, side, 3) and colours (..., 3) as (..., size, size, 3)."""
        frames = np.full((*pictures.shape[:-3], self.size, self.size, 3), GREY, np.uint8)
        frames[..., self.border : -self.border, self.border : -self.border, :] = pictures
        flat = np.array(colours, np.uint8, order="C").reshape(-1, np.shape(colours)[-1])
        _paint_each(frames.reshape(-1, self.size, self.size, 3), flat, *self.patch)
        return frames


@kernel
def _paint_each(
    frames: np.ndarray, colours: np.ndarray, places: np.ndarray, levels: np.ndarray, noise: bool
) -> None:
    for i in range(len(frames)):
        paint(frames[i], colours[i], places, levels, noise)
