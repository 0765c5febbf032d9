"""Frames that a log holds as files, as encoded bytes, or in stacks."""

import io
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

from wm_envs.datasets.frames import lie_within
from wm_envs.datasets.storage.views import Array, Undecodable

SUFFIXES = (".jpg", ".jpeg", ".png")
MAGICS = (b"\xff\xd8\xff", b"\x89PNG\r\n")
SHORTEST = 64
"""Bytes of an encoded picture."""


def as_frames(array: Array) -> Array:
    """Rows that are JPEG or PNG files, as in ALOHA, or DrQ-v2's stacks. Others stay."""
    shape, is_bytes = array.shape, array.dtype == np.uint8
    if not shape[0] or isinstance(array, Undecodable):
        return array
    if is_bytes and len(shape) == 4 and shape[1] in (6, 9, 12) and shape[2] == shape[3] >= 32:
        return _Frames(array, lambda stack: stack[-3:])  # The newest is the last.
    in_rows = is_bytes and len(shape) == 2 and shape[1] >= SHORTEST
    in_cells = len(shape) == 1 and array.dtype.kind in "OSV"
    if (in_rows or in_cells) and np.asarray(array[0]).tobytes().startswith(MAGICS):
        return _Frames(array, lambda row: decoded(bytes(row), "a row"))
    return array


def as_bytes(array: Array, what: str) -> Array:
    """Diffusion Policy's frames are floats from 0 to 255. Everyone else's are uint8."""

    def converted(frame: np.ndarray) -> np.ndarray:
        if not lie_within(frame, (0, 255)):
            raise ValueError(
                f"{what} has a frame that goes from {frame.min():g} to {frame.max():g}; as pixels "
                "its values must lie within 0 to 255"
            )
        return frame.clip(0, 255).astype(np.uint8)

    if array.dtype.kind == "f" and array.shape[0] and array.shape[3:] == (3,):
        first = array[0]
        if first.min() >= 0 and 1 < first.max() <= 255 and (first == first.round()).all():
            return _Frames(array, converted)
    return array


def from_files(log: Path, paths: np.ndarray) -> Array:
    """The paths are as their writer saw them, so they are looked for beside the log."""

    def load(name: str) -> np.ndarray:
        parts = [own for own in PurePosixPath(name.replace("\\", "/")).parts if own.strip("/.")]
        tails = (log.parent.joinpath(*parts[first:]) for first in range(len(parts)))
        if not (file := next((own for own in tails if own.is_file()), None)):
            raise ValueError(f"{log} names the frame {name}, which is not beside it")
        return decoded(file, name)

    return _Frames(paths, load)


def decoded(source: Path | bytes, what: str, mode: str | None = None) -> np.ndarray:
    """A picture's file, or that file's contents."""
    try:
        file = source if isinstance(source, Path) else io.BytesIO(source)
        with Image.open(file, formats=("PNG", "JPEG", "WEBP", "BMP", "TIFF")) as image:
            if mode and image.mode.startswith(("I", "F")):
                raise ValueError(f"{what} holds depths rather than a picture")
            return np.asarray(image.convert(mode))
    except (OSError, TypeError, SyntaxError):
        raise ValueError(f"the image of {what} is empty or damaged") from None


class _Frames:
    def __init__(self, rows: Array, frame: Callable[[Any], np.ndarray]) -> None:
        self._rows, self._frame, first = rows, frame, frame(rows[0])
        self.shape, self.dtype = (rows.shape[0], *first.shape), first.dtype

    def __getitem__(self, index: Any) -> np.ndarray:
        frames = [*map(self._frame, self._rows[index])]
        return np.array(frames, self.dtype).reshape(-1, *self.shape[1:])
