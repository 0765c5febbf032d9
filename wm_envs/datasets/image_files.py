"""Frames that a log gives as the paths of image files, as Stable-Baselines' expert data does."""

from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image

SUFFIXES = (".jpg", ".jpeg", ".png")


class ImageFiles:
    """The paths are as their writer saw them, so they are looked for beside the log."""

    def __init__(self, log: Path, paths: np.ndarray) -> None:
        self._log, self._paths = log, paths
        first = self._load(paths[0])
        self.shape, self.dtype = (len(paths), *first.shape), first.dtype

    def __getitem__(self, index: Any) -> np.ndarray:
        frames = [self._load(name) for name in self._paths[index]]
        return np.array(frames, self.dtype).reshape(-1, *self.shape[1:])

    def _load(self, name: str) -> np.ndarray:
        parts = [
            own for own in PurePosixPath(name.replace("\\", "/")).parts if own not in ("/", "..")
        ]
        tails = (self._log.parent.joinpath(*parts[first:]) for first in range(len(parts)))
        if not (file := next((own for own in tails if own.is_file()), None)):
            raise ValueError(f"{self._log} names the frame {name}, which is not beside it")
        with Image.open(file) as image:
            return np.asarray(image)
