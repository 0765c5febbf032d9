"""Which observations are frames, and how they become RGB pixels."""

from dataclasses import dataclass

import numpy as np

MAX_CHANNELS = 4
LEAST_SIDE = 5
RANGES = ((0, 255), (-0.5, 0.5), (-1, 1))
"""Those in which frames are usually stored, besides 0 to 1."""
SLACK = 0.1
"""Resizing or noise may take values so far beyond their range, as a share of it."""


@dataclass(frozen=True)
class Frame:
    height: int
    width: int
    channels: int
    channels_first: bool

    def image(self, values: np.ndarray) -> np.ndarray:
        """Flat values (..., size) as (..., height, width, channels)."""
        batch, sides = values.shape[:-1], (self.height, self.width)
        if self.channels_first:
            return np.moveaxis(values.reshape(*batch, self.channels, *sides), -3, -1)
        return values.reshape(*batch, *sides, self.channels)

    def pixels(self, rows: np.ndarray, span: tuple[float, float]) -> np.ndarray:
        """uint8 (n, height, width, 3), from `rows` whose values lie within `span`."""
        images = self.image(rows.reshape(len(rows), -1))
        images = images[..., :3] if self.channels >= 3 else images[..., [0, 0, 0]]
        if images.dtype != np.uint8 or span != (0, 255):
            scaled = (images.astype(np.float32) - span[0]) * (255 / (span[1] - span[0]))
            images = scaled.clip(0, 255).round().astype(np.uint8)
        return np.ascontiguousarray(images)


def frame_of(shape: tuple[int, ...]) -> Frame | None:
    """For (height, width), with up to four channels last or first. Anything else is a vector."""
    if len(shape) == 2:
        shape = (*shape, 1)
    if len(shape) == 3:
        for channels, sides, first in [(shape[2], shape[:2], False), (shape[0], shape[1:], True)]:
            if channels <= MAX_CHANNELS and min(sides) >= LEAST_SIDE:
                return Frame(sides[0], sides[1], channels, first)
    return None


def range_of(rows: np.ndarray) -> tuple[float, float] | None:
    """The first of the usual ranges that holds these frames."""
    low, high = rows.min(), rows.max()
    if low >= 0 and high <= 1 + SLACK:  # As 0 to 255, they would be black.
        return 0, 1
    return next((span for span in RANGES if span[0] <= low and high <= span[1]), None)


def lie_within(rows: np.ndarray, span: tuple[float, float]) -> bool:
    """Or so nearly that clipping them loses nothing of note."""
    slack = SLACK * (span[1] - span[0])
    return span[0] - slack <= float(rows.min()) and float(rows.max()) <= span[1] + slack
