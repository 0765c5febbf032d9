"""A frame: a picture in a grey border.

Ours are 18 × 18 cells, and the picture fills the inner 16 × 16. At 252 px a cell is one 14 px token
of a ViT.
"""

from typing import Any, NamedTuple

import numpy as np

from wm_envs import checks

GREY = 128
CELLS = 18


class Border(NamedTuple):
    """In pixels: the sides of the whole frame, and the width of its border."""

    height: int
    width: int
    thickness: int

    @classmethod
    def square(cls, size: int) -> "Border":
        """That of our own frames, whose side is `size`."""
        if checks.integer("size", size, CELLS) % CELLS:
            raise ValueError(f"size must be a multiple of {CELLS}, such as 36 or 252, got {size}")
        return cls(int(size), int(size), int(size) // CELLS)

    def inside(self, frames: Any) -> Any:
        """A view of the pictures in frames (..., height, width, channels), of numpy or torch."""
        height, width, thickness = self
        return frames[..., thickness : height - thickness, thickness : width - thickness, :]

    def around(self, pictures: np.ndarray) -> np.ndarray:
        """uint8 pictures (..., ·, ·, 3) as new frames."""
        frames = np.empty((*pictures.shape[:-3], self.height, self.width, 3), np.uint8)
        frames.fill(GREY)
        self.inside(frames)[...] = pictures
        return frames


def inner_side(size: int) -> int:
    """Of the picture in one of our frames, whose side is `size`."""
    border = Border.square(size)
    return border.width - 2 * border.thickness
