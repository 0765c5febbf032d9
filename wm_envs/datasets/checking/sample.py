"""A part of a log, small enough to hold, on which its reading is checked."""

from collections.abc import Iterator

import numpy as np

from wm_envs.datasets import labels
from wm_envs.datasets.dataset import Dataset
from wm_envs.datasets.likeness import standardised

MOST_ROWS, MOST_VALUES = 30_000, 2**20
FRAME_VALUES, FEWEST_ROWS = 2**26, 96
FEWEST_EPISODES, MOST_EPISODES, PLACES = 16, 512, 4
GRID = 6
"""A frame counts as the mean of each cell of a grid with this side."""


class Sample:
    """Runs of consecutive episodes from several places, whole or by their two ends."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        # Vectors say more than frames do, and need no decoding.
        self.of_frames = bool(dataset.frame and not dataset.layout.states)
        self.spans = [*self._spans()]
        sizes = [last - first + 1 for _, first, last in self.spans]
        self.run = np.repeat(np.arange(len(sizes)), sizes)
        """Each row's span."""
        self.episode = np.array([own[0] for own in self.spans])[self.run]
        self.step = np.concatenate([np.arange(first, last + 1) for _, first, last in self.spans])
        self.remaining = dataset.lengths[self.episode] - self.step
        self.linked = np.flatnonzero(np.diff(self.run) == 0)
        """The rows that lead to the next."""
        self.inner = self.between_links(self.linked)
        """Those of them with a transition before and after their own."""
        self.seen = standardised(np.concatenate([self._seen(*own) for own in self.spans]))
        moves = [dataset.actions(*own) for own in self.spans]
        coded = labels.codes(labels.wholes(moves, moves[0].shape[1]))
        actions = standardised(labels.one_hot(np.concatenate(moves), coded))
        self.actions = np.zeros((len(self.seen), actions.shape[1]))
        self.actions[self.linked] = actions

    def between_links(self, rows: np.ndarray) -> np.ndarray:
        """Those whose neighbours on both sides lead to a next row."""
        return rows[np.isin(rows - 1, self.linked) & np.isin(rows + 1, self.linked)]

    def column(self, name: str) -> np.ndarray:
        """One with a number a row."""
        rows = self.dataset.layout.rows
        return np.concatenate([rows(name, n, a, b + 1).ravel() for n, a, b in self.spans])

    def place(self, row: int) -> str:
        return self.dataset.layout.place(int(self.episode[row]), int(self.step[row]))

    def _spans(self) -> Iterator[tuple[int, int, int]]:
        dataset = self.dataset
        width = dataset.width if self.of_frames or not dataset.frame else len(dataset.names)
        budget = (FRAME_VALUES if self.of_frames else MOST_VALUES) // width
        rows = min(max(budget, FEWEST_ROWS), MOST_ROWS // (8 if self.of_frames else 1))
        filled = np.flatnonzero(dataset.lengths)
        count = int(np.clip(rows / dataset.lengths[filled].mean(), FEWEST_EPISODES, MOST_EPISODES))
        if len(filled) > count:
            starts = np.linspace(0, len(filled) - count // PLACES, PLACES).astype(int)
            filled = filled[np.unique(starts[:, None] + np.arange(count // PLACES))]
        half = max(rows // len(filled) // 2, 2)
        for number, length in zip(filled.tolist(), dataset.lengths[filled].tolist(), strict=True):
            if length <= 3 * half:
                yield number, 0, length
            else:
                yield from [(number, 0, half), (number, length - half, length)]

    def _seen(self, number: int, first: int, last: int) -> np.ndarray:
        dataset = self.dataset
        if not (frame := dataset.frame):
            return dataset.observed(number, first, last)
        if not self.of_frames:
            return dataset.joined(dataset.layout.states, number, first, last)
        stride = max(min(frame.height, frame.width) // 48, 1)
        images = frame.image(dataset.observed(number, first, last))[:, ::stride, ::stride].mean(3)
        for axis in (1, 2):
            edges = np.linspace(0, images.shape[axis], GRID, endpoint=False).astype(int)
            images = np.add.reduceat(images, edges, axis)
        return images.reshape(len(images), -1)


def predicted(
    targets: np.ndarray, *inputs: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """For each row of the inputs, the linear prediction that best fits the targets of `rows`."""
    known = np.hstack([*inputs, np.ones((len(inputs[0]), 1))])
    own, ridge = known[rows], 1e-9 * len(targets) * np.eye(known.shape[1])
    return known @ np.linalg.solve(own.T @ own + ridge, own.T @ targets)
