"""How a picture of any shape becomes a square of RGB, and how far apart two such squares look."""

import numpy as np
from PIL import Image

SMALLEST = 16
"""An array with a shorter side is more often a grid of codes or of measurements."""
DARKEST = 32
"""Of 255. Pictures that never reach this level would be black to the eye, as a grid of codes is."""
ROUNDING = 2
"""Levels of 255. A GPU's renderer need not round alike each time."""
SIDE = 32
"""Of the pictures that are compared, whatever an agent sees."""
BLUR = 2.0
"""The deviation of a Gaussian, in pixels of those."""

_WEIGHTS = np.exp(-0.5 * ((np.arange(0.5, SIDE, 2)[:, None] - np.arange(SIDE)) / BLUR) ** 2)
_WEIGHTS /= _WEIGHTS.sum(1).max()


def squared(picture: np.ndarray, side: int) -> np.ndarray:
    """A grey, RGB or RGBA picture of any shape, stretched and averaged to (side, side, 3)."""
    channels = picture[..., 0] if picture.shape[2:] == (1,) else picture
    image = Image.fromarray(np.ascontiguousarray(channels)).convert("RGB")
    return np.asarray(image.resize((side, side), Image.Resampling.BOX))


def differ(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(abs(first.astype(int) - second).max() > ROUNDING)


def blurred(picture: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 3) as a vector, which changes smoothly as a thin thing moves."""
    return (_WEIGHTS @ np.moveaxis(picture, -1, 0) @ _WEIGHTS.T).ravel()


def gap(first: np.ndarray, second: np.ndarray, tolerance: np.ndarray | float = 1.0) -> np.ndarray:
    """Of blurred pictures: the largest difference, in tolerances."""
    return (abs(first - second) / tolerance).max(-1)


def around(values: np.ndarray, reach: int) -> np.ndarray:
    """For each value of a blurred picture, the largest within `reach` of it, in any channel."""
    grid = np.pad(values.reshape(3, SIDE // 2, SIDE // 2).max(0), reach)
    windows = np.lib.stride_tricks.sliding_window_view(grid, (2 * reach + 1,) * 2)
    return np.tile(windows.max((2, 3)).ravel(), 3)
