"""What a training tells of itself: how far it has come, and its loss, term by term."""

from collections.abc import Callable, Iterable

import numpy as np

Progress = Callable[[range], Iterable[int]]
"""Wraps a range of steps, to show how far a loop has come."""
LossLog = Callable[[int, dict[str, float]], None]
"""Is told how many steps are done, and each loss term's mean since it was last told."""

POINTS = 60


class Curves:
    """A log for the trainer. A term is there only for the stages that have it."""

    def __init__(self, also: LossLog | None = None) -> None:
        """`also` is another log, which is told all that this one is."""
        self._also = also
        self._entries: dict[str, list[tuple[int, float]]] = {}

    def __call__(self, step: int, terms: dict[str, float]) -> None:
        if self._also:
            self._also(step, terms)
        for name, value in terms.items():
            self._entries.setdefault(name, []).append((step, value))

    def points(self) -> dict[str, list[list[float]]]:
        """Each term's [step, value] pairs, averaged down to `POINTS` at most."""
        return {
            name: [part.mean(0).tolist() for part in np.array_split(rows, min(POINTS, len(rows)))]
            for name, rows in self._entries.items()
        }

    def final(self) -> dict[str, float]:
        """Each term's last point, as `loss_NAME`."""
        return {f"loss_{name}": points[-1][1] for name, points in self.points().items()}
