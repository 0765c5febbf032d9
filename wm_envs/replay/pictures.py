"""Which observations are pictures, and how any of them becomes a square of RGB."""

import numpy as np
from gymnasium import spaces
from PIL import Image

SMALLEST = 16
"""An array with a shorter side is more often a grid of codes or of measurements."""


def side_in(box: spaces.Box) -> int:
    """The shorter side, or 0 if the space holds no pictures."""
    shape = (*box.shape[1:], box.shape[0]) if _channels_first(box) else box.shape
    if not (len(shape) == 2 or shape[2:] in ((1,), (3,), (4,))):
        return 0
    side = min(shape[:2])
    bounded = max(abs(float(box.low.min())), abs(float(box.high.max()))) <= 255
    return side if box.dtype == np.uint8 or (bounded and side >= SMALLEST) else 0


def levels(values: np.ndarray, box: spaces.Box) -> np.ndarray:
    """uint8, with the channels last. Other numbers span their space's bounds."""
    if values.dtype != np.uint8:
        low, high = float(box.low.min()), float(box.high.max())
        values = np.rint((values.clip(low, high) - low) * (255 / (high - low))).astype(np.uint8)
    return np.moveaxis(values, 0, -1) if _channels_first(box) else values


def squared(picture: np.ndarray, side: int) -> np.ndarray:
    """A grey, RGB or RGBA picture of any shape, stretched and averaged to (side, side, 3)."""
    channels = picture[..., 0] if picture.shape[2:] == (1,) else picture
    image = Image.fromarray(np.ascontiguousarray(channels)).convert("RGB")
    return np.asarray(image.resize((side, side), Image.Resampling.BOX))


def _channels_first(box: spaces.Box) -> bool:
    return len(box.shape) == 3 and box.shape[0] in (1, 3) and box.shape[2] not in (1, 3, 4)
