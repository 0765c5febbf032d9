"""Where in a frame a direction lies."""

import numpy as np

from wm_envs.datasets.frames import Frame

TAIL = 0.05
"""A direction's box leaves out at most this share of its square on each side."""
ON_PATCH = 0.9
"""So much of a direction's square lies on our patch, if it is called by that name."""


def box(frame: Frame, direction: np.ndarray) -> tuple[int, int, int, int]:
    """The first and last row, and the first and last column, that hold most of it."""
    energy = np.square(frame.image(direction), dtype=np.float64).sum(2)
    (top, bottom), (left, right) = (
        np.searchsorted(energy.sum(axis).cumsum() / energy.sum(), [TAIL, 1 - TAIL]).tolist()
        for axis in (1, 0)
    )
    return top, bottom, left, right


def place(frame: Frame, direction: np.ndarray, patch: np.ndarray | None = None) -> str:
    """In words, such as "small region in the top-left corner".

    `patch` marks the values that our patch covers, if the file says that it has one.
    """
    top, bottom, left, right = box(frame, direction)
    tall, wide = (bottom - top + 1) / frame.height, (right - left + 1) / frame.width
    if tall * wide > 1 / 4:
        return "spread over the frame"
    row = ("top", "", "bottom")[3 * (top + bottom + 1) // (2 * frame.height)]
    column = ("left", "", "right")[3 * (left + right + 1) // (2 * frame.width)]
    kind = "small region" if max(tall, wide) <= 1 / 4 else "region"
    if patch is not None and np.square(direction[patch]).sum() >= ON_PATCH * direction @ direction:
        kind = "patch"
    if row and column:
        return f"{kind} in the {row}-{column} corner"
    return f"{kind} at the {row or column or 'centre'}"
