"""Whether a part of an observation holds pictures, and how they are read from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from wm_envs.replay.pictures import DARKEST, SMALLEST

Shape = tuple[int, ...]
Index = tuple[int | slice, ...]


@dataclass(frozen=True)
class Camera:
    low: float
    high: float
    newest: Index = ()
    """Where the newest frame of a stack lies."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """uint8, with the channels last."""
        values = np.asarray(values)[self.newest]
        if values.dtype != np.uint8 or (self.low, self.high) != (0, 255):
            if np.isnan(values := values.astype(np.float32)).any():
                raise ValueError("the picture in the env's observation holds NaN")
            shares = (values.clip(self.low, self.high) - self.low) / (self.high - self.low)
            values = np.rint(255 * shares).astype(np.uint8)
        return np.moveaxis(values, 0, -1) if _channels_first(values.shape) else values


def side_in(box: spaces.Box) -> int:
    """The shorter side of the pictures that the space may hold, alone or stacked, or else 0."""
    side = sorted(box.shape)[-2] if 2 <= len(box.shape) <= 4 else 0
    bounded = max(abs(float(box.low.min())), abs(float(box.high.max()))) <= 255
    return side if box.dtype == np.uint8 or (bounded and side >= SMALLEST) else 0


def camera_of(box: spaces.Box, films: Sequence[np.ndarray], stacked: int) -> Camera | str:
    """Or else why there is none.

    Args:
        box: the space.
        films: each (steps, *box.shape), from some episodes.
        stacked: how many observations the env's wrappers say that they stack, or 0.
    """
    low, high, seen = float(box.low.min()), float(box.high.max()), np.concatenate(films)
    least, most = float(seen.min()), float(seen.max())
    span = f"its values lie between {least:g} and {most:g}, and its space's {low:g} and {high:g}"
    if least < low - (high - low) or most > high + (high - low) or low == high:
        return f"{span}. Give the space its true bounds"
    if 255 * (most - least) < DARKEST * (high - low):
        return f"{span}, so its frames would be blank. Give the space its true bounds"
    if len(box.shape) == 2 and stacked == box.shape[0]:
        return "it is a stack of vectors"
    newest = _newest(films)
    if not newest and stacked in (box.shape[0], box.shape[-1]) and len(box.shape) > 2:
        if stacked != box.shape[0]:
            return f"its wrappers stack {stacked} frames, and it does not show which is the newest"
        newest = (-1,)
    shape = seen[0][newest].shape
    if not (len(shape) == 2 or shape[2:] in ((1,), (3,), (4,)) or _channels_first(shape)):
        return "it is no grey, RGB or RGBA picture, nor a stack that moves on with each step"
    if not newest and shape[2:] == (4,) and high < 255 and np.ptp(seen[..., 3].astype(float)):
        return "its fourth channel varies, and a picture has no place for that"
    return Camera(low, high, newest)


def _newest(films: Sequence[np.ndarray]) -> Index:
    """In a stack, each step moves the older frames on, exactly. Otherwise it is empty."""
    before = np.concatenate([film[:-1] for film in films])
    after = np.concatenate([film[1:] for film in films])
    shape = before.shape[1:]
    axes = {3: [0 if shape[0] < shape[-1] else 2], 4: [0, 3]}.get(len(shape), [])
    for axis in axes:
        old, new = (np.moveaxis(own, axis + 1, 0) for own in (before, after))
        for shift in range(1, count := shape[axis]):
            early, late = slice(-shift), slice(shift, None)
            for kept, was, end, rgb in (
                (early, late, -1, slice(-3, None)),
                (late, early, 0, slice(3)),
            ):
                if np.array_equal(new[kept], old[was]) and not np.array_equal(new[kept], old[kept]):
                    coloured = len(shape) == 3 and shift % 3 == count % 3 == 0
                    return *[slice(None)] * axis, rgb if coloured else end
    return ()


def _channels_first(shape: Shape) -> bool:
    return len(shape) == 3 and shape[0] in (1, 3) and shape[2] not in (1, 3, 4)
