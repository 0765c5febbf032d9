"""A log whose columns have no units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from wm_bench.logs import Log, Piece
from wm_bench.logs.spectrum import Progress


class StandardisedLog(Log):
    """Each observed value has a mean of 0 and a variance of 1, over x and x′ together.

    Finding them takes one more reading of the log. A constant stays one.
    """

    def __init__(self, log: Log, progress: Progress) -> None:
        super().__init__(log.dataset)
        origin, count = np.zeros(log.width), 0
        sums, squares = np.zeros(log.width), np.zeros(log.width)
        for piece in progress(log, "standardising the columns"):
            if not count:
                # Summed from a value of its own, a column with a large mean loses no precision.
                origin[:] = piece.observations[0]
            rows = piece.observations - origin
            for part in (rows[:-1], rows[1:]):
                count += len(part)
                sums += part.sum(0)
                squares += np.einsum("ij,ij->j", part, part)
        mean = sums / max(count, 1)
        variance = squares / max(count, 1) - mean**2
        self._mean, self._deviation = origin + mean, np.sqrt(np.where(variance > 0, variance, 1))

    def __iter__(self) -> Iterator[Piece]:
        for piece in super().__iter__():
            yield replace(piece, observations=(piece.observations - self._mean) / self._deviation)
