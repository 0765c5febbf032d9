"""Streaming PCA: the leading directions of rows that need not fit in memory together."""

import numpy as np

SPARE = 32
"""Directions carried beyond those asked for, so that one near the cut can still rise."""
BLOCK = 128
RESOLUTION = 1e-6
"""In float32, a direction with less than this share of the first one's variance is rounding."""


class Components:
    """Holds a sketch whose scatter is that of all rows so far, cut to its leading directions."""

    def __init__(self, width: int, count: int) -> None:
        self.count = count
        self.mean = np.zeros(width)
        # The sketch, then the rows that wait, then one row for the shift of the mean.
        self._rows = np.empty((count + SPARE + BLOCK + 1, width), np.float32)
        self._held = self._waiting = self._merged = 0

    @staticmethod
    def bytes_needed(width: int, count: int) -> int:
        """At the peak: the sketch, and two copies of its directions."""
        return 4 * width * (3 * count + SPARE + BLOCK)

    def add(self, rows: np.ndarray) -> None:
        """(n, width)"""
        for row in rows:
            if not self._merged + self._waiting:
                self.mean[:] = row
            self._rows[self._held + self._waiting] = row - self.mean
            self._waiting += 1
            if self._waiting == BLOCK:
                self._merge()

    def directions(self) -> np.ndarray:
        """Up to `count` orthonormal rows, float32, in order of falling variance."""
        if self._waiting:
            self._merge()
        rows = self._rows[: min(self._held, self.count)]
        rows = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        # Rounding leaves the weakest a little oblique.
        return np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows

    def _merge(self) -> None:
        end, total = self._held + self._waiting, self._merged + self._waiting
        new = self._rows[self._held : end]
        shift = new.mean(0)
        new -= shift
        self._rows[end] = np.sqrt(self._merged * self._waiting / total) * shift
        self.mean += self._waiting / total * shift
        rows = self._rows[: end + 1]
        values, vectors = np.linalg.eigh((rows @ rows.T).astype(np.float64))
        self._held = min(int((values > RESOLUTION * values[-1]).sum()), self.count + SPARE)
        self._rows[: self._held] = vectors.T[::-1][: self._held].astype(np.float32) @ rows
        self._merged, self._waiting = total, 0
