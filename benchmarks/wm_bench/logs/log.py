"""A dataset as the estimate takes it: flat observations, and discrete actions one-hot."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from wm_bench.logs import frames
from wm_envs.datasets import Dataset
from wm_envs.datasets.dataset import MAX_ACTIONS
from wm_envs.datasets.episode import Piece

MAX_OBSERVED = 2**20
"""Values in one observation. A colour frame of 591 px fits."""


class Log:
    """Iterating reads and checks the pieces, anew each time."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.path, self.frame = dataset, dataset.path, dataset.frame
        self.shape, self.width, self.transitions = dataset.shape, dataset.width, dataset.transitions
        if self.width > MAX_OBSERVED:
            raise ValueError(
                f"{self.path} has {self.width:,} values in an observation of shape {self.shape}; "
                f"from 1 to {MAX_OBSERVED:,} are supported"
            )
        self._actions = [
            name if own is None else f"{name}={label:g}"
            for name, own in zip(dataset.action_names, dataset.labels, strict=True)
            for label in ([0] if own is None else own.tolist())
        ]
        self.action_width = len(self._actions)
        if self.action_width > MAX_ACTIONS:
            raise ValueError(
                f"{self.path} has {self.action_width:,} actions, counting each label of a discrete "
                f"one; the limit is {MAX_ACTIONS:,}"
            )

    def name(self, column: int) -> str:
        """Counting the observed values first, and then the actions."""
        if column >= self.width:
            return self._actions[column - self.width]
        return f"obs_{column}" if self.frame else self.dataset.names[column]

    def place(self, direction: np.ndarray) -> str:
        """Where a mode lies: in the frame, or mostly along which column."""
        if self.frame:
            return frames.place(self.frame, direction, self._patch)
        column = int(abs(direction).argmax())
        return f"{direction[column] ** 2:.0%} {self.name(column)}"

    @cached_property
    def _patch(self) -> np.ndarray | None:
        """The values of a frame that its colour changes, in a dataset that we wrote."""
        if not (recipe := self.dataset.recipe) or self.shape != recipe.renderer.background.shape:
            return None
        states = np.repeat(recipe.scene.collect(1, 1, 0)[0][0, :1], 2, axis=0)
        black, white = recipe.renderer(states, np.array([[0] * 3, [255] * 3], np.uint8))
        return (black != white).ravel()

    def __iter__(self) -> Iterator[Piece]:
        for piece in self.dataset.pieces():
            yield replace(piece, actions=self.dataset.one_hot(piece.actions))


Progress = Callable[[Log, str], Iterable[Piece]]
"""Is given a log and what it is read for, and reads it."""
