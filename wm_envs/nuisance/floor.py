"""A picture behind the task: a cloth that differs between episodes, or a view that moves."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from wm_envs.core.kernel import kernel
from wm_envs.core.prefetch import LINE, prefetch
from wm_envs.frame import Border
from wm_envs.nuisance import pictures as albums
from wm_envs.nuisance.base import Cover, Layer, Moving, Nuisance, rows_of

MIX, PACE = 0.5, 0.01
AHEAD = 4
"""A crop's rows lie apart in memory, so each is asked for this many rows before its turn."""


class Floor(Nuisance):
    """A crop of a picture, mixed half and half into what is not the task.

    Its values choose the picture, and the crop's place across and down. A crop has half of a
    picture's side. The strength scales the picture's share, which is all of it from 2 on.

    Args:
        pictures: the path of a picture, a folder of them or a video. By default we make some.
    """

    name, size, layer, needs_masks, keyed = "floor", 3, Layer.FLOOR, False, True
    spread, knobs = 1.0, (*Nuisance.knobs, "pictures")
    pictures: str | None = None
    """The name of the user's, without its folder, as that goes into files that are shared."""
    album = albums.OURS

    def __init__(
        self, strength: float | None = None, persistence: float | None = None, pictures: Any = None
    ) -> None:
        self.set_law(strength, persistence, self.pictures if pictures is None else pictures)

    def set_law(
        self, strength: float | None = None, persistence: float | None = None, pictures: Any = None
    ) -> None:
        super().set_law(strength, persistence)
        if pictures is not None:
            if not isinstance(pictures, str | os.PathLike) or pictures == "":
                raise ValueError(f"pictures must be a path, got {pictures!r}")
            self.album = albums.read(path := Path(pictures).expanduser())
            self.pictures = path.resolve().name or str(path)

    @property
    def share(self) -> float:
        """The picture's, of a pixel that shows none of the task."""
        return min(MIX * self.strength, 1.0)

    def places(self, values: Any) -> Any:
        """(n, 3) from 0 to 1, of numpy or of torch. Values past ±1 are mirrored back."""
        return abs((values[:, :3] - 1) % 4 - 2) / 2

    def show(
        self, border: Border, frames: np.ndarray, cover: Cover | None, values: np.ndarray
    ) -> None:
        pictures = albums.scaled(self.album, *border.inside(frames).shape[1:3])
        given = self.places(values), self.share, cover.masks if cover else None
        _mix(rows_of(frames), border.thickness, rows_of(pictures), *given)


class Video(Moving, Floor):
    """`floor`, panning by up to 1% of the frame in a step, and turning back at the picture's edge.

    Two more values are its pace along each axis. A user's video plays instead, a frame in a step,
    forwards and then backwards.
    """

    name, size = "video", 5

    def move(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        if self.album.plays:
            values[which, 0] = (values[which, 0] + 2 / len(self.album.pictures)) % 4
        else:
            _pan(which, values)


@kernel
def _pan(which: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(which)):
        if which[i]:
            for axis in (1, 2):
                values[i, axis] = (values[i, axis] + 2 * PACE * values[i, axis + 2]) % 4


@kernel
def _mix(
    frames: np.ndarray,
    edge: int,
    pictures: np.ndarray,
    places: np.ndarray,
    share: float,
    masks: np.ndarray | None,
) -> None:
    """The crop is interpolated linearly, so that a small frame's pans smoothly too."""
    height, length = frames.shape[1] - 2 * edge, frames.shape[2] - 6 * edge
    for i in range(len(frames)):
        picture = pictures[min(int(places[i, 0] * len(pictures)), len(pictures) - 1)]
        across, down = places[i, 1] * (length // 3), places[i, 2] * height
        left, top = int(across), int(down)
        across, down = across - left, down - top
        a, b = np.float32((1 - across) * (1 - down)), np.float32(across * (1 - down))
        c, d = np.float32((1 - across) * down), np.float32(across * down)
        for y in range(height):
            row = frames[i, edge + y, 3 * edge :]
            upper, lower = picture[top + y, 3 * left :], picture[top + y + 1, 3 * left :]
            for j in range(0, length + LINE, LINE):
                prefetch(lower.ctypes.data + AHEAD * picture.shape[1] + j)
            for j in range(length):
                shown = a * upper[j] + b * upper[j + 3] + c * lower[j] + d * lower[j + 3]
                own = np.float32(share if masks is None else share * (1 - masks[i, y, j // 3]))
                row[j] = np.int32(row[j] + own * (shown - row[j]) + np.float32(0.5))
