"""Streaming PCA: the leading directions of rows that need not fit in memory together."""

import math

import numpy as np

from wm_agents.spectrum.tiled import Matrix, empty, tiles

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
        self._rows = empty(count + SPARE + BLOCK + 1, width)
        self._held = self._waiting = self._merged = 0

    def add(self, rows: np.ndarray) -> None:
        """(n, width)"""
        for row in rows:
            if not self._merged + self._waiting:
                self.mean[:] = row
            self._rows[self._held + self._waiting] = row - self.mean
            self._waiting += 1
            if self._waiting == BLOCK:
                self._merge()

    def directions(self) -> Matrix:
        """Up to `count` orthonormal rows, in order of falling variance."""
        if self._waiting:
            self._merge()
        count = min(self._held, self.count)
        # Rounding leaves the weakest a little oblique.
        weights = np.linalg.inv(np.linalg.cholesky(self._products(count)))
        directions = empty(count, len(self.mean))
        self._mix(weights, directions)
        return directions

    def _merge(self) -> None:
        end, total = self._held + self._waiting, self._merged + self._waiting
        for tile in tiles(len(self.mean)):
            new = self._rows[self._held : end, tile]
            shift = new.mean(0)
            between = math.sqrt(self._merged * self._waiting / total) * shift
            self._rows[self._held : end + 1, tile] = np.vstack([new - shift, between])
            self.mean[tile] += self._waiting / total * shift
        values, vectors = np.linalg.eigh(self._products(end + 1))
        self._held = min(int((values > RESOLUTION * values[-1]).sum()), self.count + SPARE)
        self._mix(vectors.T[::-1][: self._held], self._rows)
        self._merged, self._waiting = total, 0

    def _products(self, count: int) -> np.ndarray:
        """(count, count), of the first rows with each other."""
        products = np.zeros((count, count))
        for tile in tiles(len(self.mean)):
            rows = self._rows[:count, tile]
            products += rows @ rows.T
        return products

    def _mix(self, weights: np.ndarray, into: Matrix) -> None:
        """The first rows of `into` become `weights` times the first rows."""
        weights = weights.astype(np.float32)
        for tile in tiles(len(self.mean)):
            into[: len(weights), tile] = weights @ self._rows[: weights.shape[1], tile]
