"""What a scene's kernels draw with. A frame has its border, which they leave as it is."""

import math

import numpy as np

from wm_envs.core.kernel import inline
from wm_envs.frame import CELLS

Colour = tuple[float, float, float]


@inline
def clear(frame: np.ndarray, background: np.ndarray) -> None:
    """One frame at a time, so that it is still in the cache when it is drawn on.

    An empty background leaves the frame as it is.
    """
    flat, empty = frame.flat, background.flat
    for j in range(background.size):
        flat[j] = empty[j]


@inline
def layout(frame: np.ndarray, width: float) -> tuple[int, float]:
    """The border's width in pixels, and a pixel's width in a scene that is `width` wide."""
    cell = len(frame) // CELLS
    return cell, width / (len(frame) - 2 * cell)


@inline
def span(frame: np.ndarray, width: float, low: float, high: float) -> range:
    """The range of the scene's rows or columns whose centres lie between two coordinates."""
    start, stop = ends(frame, width, low, high)
    return range(start, stop)


@inline
def ends(frame: np.ndarray, width: float, low: float, high: float) -> tuple[int, int]:
    """The start and the stop of a `span`."""
    cell, pixel = layout(frame, width)
    first = math.ceil(clamp(low, width) / pixel - 0.5)
    last = math.floor(clamp(high, width) / pixel - 0.5)
    return cell + first, cell + last + 1


@inline
def padded(columns: int) -> int:
    """Rounded up to a multiple of 8, so that vector code can take a whole row.

    The further pixels must keep their colours. The border keeps them inside the frame.
    """
    return (columns + 7) & -8


@inline
def tint(frame: np.ndarray, row: int, column: int, colour: Colour, share: float) -> None:
    """Cover a share of one pixel."""
    # An index into `flat` cannot count from the end, a check that would rule vector code out.
    flat, first = frame.flat, 3 * (row * len(frame) + column)
    for channel in range(3):
        under = flat[first + channel]
        flat[first + channel] = np.int32(under + share * (colour[channel] - under) + 0.5)


@inline
def clamp(value: float, high: float) -> float:
    """Into [0, high]."""
    value = value if value > 0.0 else 0.0
    return value if value < high else high
