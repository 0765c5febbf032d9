"""The frame that every scene is drawn in.

A frame is 18 × 18 cells. The scene fills the inner 16 × 16, the border is grey, and the patch is
a corner's cell. At 252 px a cell is one 14 px token of a ViT.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.kernel import inline
from wm_envs.patch_look import CELLS, GREY, Look
from wm_envs.threads import split

BUILD_BYTES = 24
"""For each pixel, while the background is drawn."""

Colour = tuple[float, float, float]


class SceneRenderer(ABC):
    """Draws batches of scenes at one `size`, a multiple of 18."""

    pose_size: int
    """How many of a state's first numbers decide its picture."""
    draw_scenes: Any
    """The kernel: (frames, poses, colours, background, the patch's places, levels, noise)."""

    def __init__(self, size: int = 252, look: Look | None = None) -> None:
        self.size = checks.integer("size", size, CELLS)
        checks.fits_in_memory(f"frames of size {size:,}", BUILD_BYTES * self.size**2)
        if self.size % CELLS:
            raise ValueError(f"size must be a multiple of {CELLS}, such as 36 or 252, got {size}")
        self.background = np.full((self.size, self.size, 3), GREY, np.uint8)
        self.draw_background(self.background, cell := self.size // CELLS)
        look = look or Look()
        self.places, self.numbers = look.places(self.size, self.size, cell), look.numbers
        self.levels, self.noise = look.levels(), look.texture == "noise"

    @abstractmethod
    def draw_background(self, frame: np.ndarray, cell: int) -> None:
        """Draw all that never changes into a grey frame, whose border is `cell` pixels wide."""

    def __call__(self, poses: Any, colours: Any) -> np.ndarray:
        """Poses (..., ≥ pose_size) and patch colours (..., 3) as uint8 (..., size, size, 3)."""
        batch, width = np.shape(poses)[:-1], self.pose_size
        poses = checks.array("poses", np.asarray(poses)[..., :width], (*batch, width))
        colours = np.broadcast_to(colours, (*batch, self.numbers)).astype(np.uint8, order="C")
        frames = self.draw(poses.reshape(-1, width), colours.reshape(-1, self.numbers))
        return frames.reshape(*batch, *self.background.shape)

    def draw(self, poses: np.ndarray, colours: np.ndarray, threads: int = 1) -> np.ndarray:
        """The same without checks, for finite float64 poses (n, ·) and uint8 colours (n, 3)."""
        frames = np.empty((len(poses), *self.background.shape), np.uint8)
        patch = self.places, self.levels, self.noise
        split(threads, self.draw_scenes, (frames, poses, colours), self.background, *patch)
        return frames


@inline
def clear(frame: np.ndarray, background: np.ndarray) -> None:
    """One frame at a time, so that it is still in the cache when it is drawn on."""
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
