"""Which observations are frames, and where in a frame a direction lies."""

from dataclasses import dataclass

import numpy as np

MAX_CHANNELS = 4
LEAST_SIDE = 5
TAIL = 0.05
"""A direction's box leaves out at most this share of its square on each side."""


@dataclass(frozen=True)
class Frame:
    height: int
    width: int
    channels_first: bool

    def image(self, values: np.ndarray) -> np.ndarray:
        """One observation's flat values as (height, width, channels)."""
        if self.channels_first:
            return values.reshape(-1, self.height, self.width).transpose(1, 2, 0)
        return values.reshape(self.height, self.width, -1)

    def box(self, direction: np.ndarray) -> tuple[int, int, int, int]:
        """The first and last row, and the first and last column, that hold most of it."""
        energy = np.square(self.image(direction), dtype=np.float64).sum(2)
        (top, bottom), (left, right) = (
            np.searchsorted(energy.sum(axis).cumsum() / energy.sum(), [TAIL, 1 - TAIL]).tolist()
            for axis in (1, 0)
        )
        return top, bottom, left, right

    def place(self, direction: np.ndarray) -> str:
        """In words, such as "patch in the top-left corner"."""
        top, bottom, left, right = self.box(direction)
        tall, wide = (bottom - top + 1) / self.height, (right - left + 1) / self.width
        if tall * wide > 1 / 4:
            return "spread over the frame"
        row = ("top", "", "bottom")[3 * (top + bottom + 1) // (2 * self.height)]
        column = ("left", "", "right")[3 * (left + right + 1) // (2 * self.width)]
        kind = "patch" if max(tall, wide) <= 1 / 4 else "region"
        if row and column:
            return f"{kind} in the {row}-{column} corner"
        return f"{kind} at the {row or column or 'centre'}"


def frame_of(shape: tuple[int, ...]) -> Frame | None:
    """For (height, width), with up to four channels last or first. Anything else is a vector."""
    if len(shape) == 2:
        shape = (*shape, 1)
    if len(shape) == 3:
        for channels, sides, first in [(shape[2], shape[:2], False), (shape[0], shape[1:], True)]:
            if channels <= MAX_CHANNELS and min(sides) >= LEAST_SIDE:
                return Frame(sides[0], sides[1], first)
    return None
