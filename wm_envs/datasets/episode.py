"""What every format gives its reader."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from wm_envs.datasets.recipe import Recipe

FORMAT_VERSION = 2
"""Of what we write, in each of the formats. Format 1 named no world, and held Push-T."""


@dataclass(frozen=True)
class Episode:
    pixels: np.ndarray
    """uint8 (T + 1, height, width, 3)"""
    actions: np.ndarray
    """(T, m); action t leads from frame t to frame t + 1."""
    states: np.ndarray | None
    """(T + 1, n), as in `info["state"]`, if the dataset has them."""


class Dataset(Sequence[Episode]):
    """Episodes that stay on disk until they are indexed."""

    path: Path
    recipe: "Recipe | None" = None
    """What made it, if we wrote it."""

    def __getitem__(self, index: Any) -> Any:
        numbers = range(len(self))[index]
        if isinstance(numbers, range):
            return [self[number] for number in numbers]
        where = f"episode {numbers} of {self.path}"
        try:
            episode = self._load(numbers)
        except (OSError, KeyError) as error:
            raise ValueError(f"{where} is damaged or incomplete: {error}") from None
        if episode.actions.ndim == 1:  # Discrete, or a single number.
            episode = replace(episode, actions=episode.actions[:, None])
        pixels, actions = episode.pixels, episode.actions
        if pixels.dtype != np.uint8 or pixels.shape[3:] != (3,):
            raise ValueError(
                f"{where} must have uint8 pixels of shape (steps, height, width, 3), "
                f"but has {pixels.dtype} of shape {pixels.shape}"
            )
        if actions.ndim != 2 or len(actions) != len(pixels) - 1:
            raise ValueError(
                f"{where} has {len(pixels)} frames but actions of shape {actions.shape}"
            )
        if not (finite := np.isfinite(actions).all(1)).all():
            raise ValueError(f"{where} has a NaN or infinite action at step {finite.argmin()}")
        return episode

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        """A worker process opens the file again."""
        return type(self), (self.path,)

    @abstractmethod
    def _load(self, number: int) -> Episode: ...

    def _check_version(self, version: Any) -> None:
        if version not in (1, FORMAT_VERSION):
            raise ValueError(
                f"{self.path} has dataset format {version}; "
                f"this release reads up to {FORMAT_VERSION}"
            )
