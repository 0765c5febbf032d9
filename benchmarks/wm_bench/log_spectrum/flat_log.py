"""A dataset as the estimate takes it: flat observations, and discrete actions one-hot."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from rich.console import Console
from rich.progress import Progress

from wm_bench.log_spectrum import places
from wm_envs.datasets import Dataset
from wm_envs.datasets.dataset import MAX_ACTIONS
from wm_envs.datasets.labels import one_hot
from wm_envs.nuisance import Patch

MAX_WIDTH = 2**20
"""Values in one observation. A colour frame of 591 px fits."""
MAX_MODES = 1024
"""Wider vectors are reduced as frames are."""


class FlatLog:
    def __init__(self, dataset: Dataset, progress: bool = False) -> None:
        """With `progress`, a terminal shows a bar for each reading."""
        self.dataset, self.path, self.frame = dataset, dataset.path, dataset.frame
        self.width, self.transitions, self._progress = dataset.width, dataset.transitions, progress
        if self.width > MAX_WIDTH:
            raise ValueError(
                f"{self.path} has {self.width:,} values in an observation of shape "
                f"{dataset.shape}; from 1 to {MAX_WIDTH:,} are supported"
            )
        if not self.transitions:
            raise ValueError(f"{self.path}: too few rows; no episode has two steps")
        self.is_reduced = self.frame is not None or self.width > MAX_MODES
        """Whether its principal components stand in for its values."""
        self.scale: tuple[np.ndarray, np.ndarray] | None = None
        """Each observed value's mean and deviation, once it is standardised."""
        self._actions: list[str] = []
        for name, own in zip(dataset.action_names, dataset.labels, strict=True):
            self._actions += [name] if own is None else [f"{name}={label:g}" for label in own]
        self.action_width = len(self._actions)
        if self.action_width > MAX_ACTIONS:
            raise ValueError(
                f"{self.path} has {self.action_width:,} actions, counting each label of a discrete "
                f"one; the limit is {MAX_ACTIONS:,}"
            )

    def standardise(self) -> None:
        """Give each observed value that varies a mean of 0 and a variance of 1, over x and x′."""
        origin, sums, squares = np.zeros((3, self.width))
        count = 0
        for observations, _ in self.pieces("standardising the columns"):
            if not count:
                # Summed from a value of its own, a column with a large mean loses no precision.
                origin[:] = observations[0]
            rows = observations - origin
            for part in (rows[:-1], rows[1:]):
                count += len(part)
                sums += part.sum(0)
                squares += np.einsum("ij,ij->j", part, part)
        mean = sums / count
        variance = squares / count - mean**2
        self.scale = origin + mean, np.sqrt(np.where(variance > 0, variance, 1))

    def name(self, column: int) -> str:
        """Counting the observed values first, and then the actions."""
        if column >= self.width:
            return self._actions[column - self.width]
        return f"obs_{column}" if self.frame else self.dataset.names[column]

    def place(self, direction: np.ndarray) -> str:
        """Where a mode lies: in the frame, or mostly along which column."""
        if self.frame:
            return places.place(self.frame, direction, self._patch)
        column = int(abs(direction).argmax())
        return f"{direction[column] ** 2:.0%} {self.name(column)}"

    @cached_property
    def _patch(self) -> np.ndarray | None:
        """The values of a frame that its patch may cover, in a dataset that we wrote."""
        recipe = self.dataset.recipe
        if not (recipe and recipe.is_complete and isinstance(recipe.nuisance, Patch)):
            return None
        if self.dataset.shape != recipe.renderer.background.shape:
            return None
        return np.isin(np.arange(self.width) // 3, recipe.nuisance.covered(recipe.size))

    def pieces(self, task: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Reads it anew, as observations (T + 1, width) and actions (T, action_width)."""
        console = Console(stderr=True, quiet=not self._progress)
        is_shown = self._progress and console.is_terminal
        with Progress(console=console, transient=True, disable=not is_shown) as progress:
            bar = progress.add_task(task, total=self.transitions)
            for rows, actions in self.dataset.pieces():
                if self.scale:
                    mean, deviation = self.scale
                    rows = (rows - mean) / deviation
                yield rows, one_hot(actions, self.dataset.labels)
                progress.advance(bar, len(actions))
