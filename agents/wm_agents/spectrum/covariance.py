"""The covariance of transitions (x, u, x′), gathered in parts."""

import numpy as np

BLOCK = 2048
"""Transitions that are merged at once, so that short episodes cost no more than long ones."""


class Moments:
    def __init__(self, width: int, action_width: int) -> None:
        self.width, self.action_width = width, action_width
        self.transitions = 0
        size = 2 * width + action_width
        self._waiting: list[np.ndarray] = []
        self._merged = 0
        self._origin, self._mean = np.zeros(size), np.zeros(size)
        self._scatter = np.zeros((size, size))

    def add(self, observations: np.ndarray, actions: np.ndarray) -> None:
        """Consecutive observations (T + 1, d) of one episode, and the actions (T, m) between."""
        rows = np.hstack([observations[:-1], actions, observations[1:]], dtype=np.float64)
        self._waiting.append(rows)
        self.transitions += len(rows)
        if self.transitions - self._merged >= BLOCK:
            self._merge()

    def covariance(self) -> np.ndarray:
        """(2d + m, 2d + m), in the order x, u, x′. A constant's row is exactly 0."""
        if self.transitions > self._merged:
            self._merge()
        return self._scatter / self.transitions

    def _merge(self) -> None:
        """Each block is centred on its own mean, so a large mean costs no precision."""
        rows = np.concatenate(self._waiting)
        if not self._merged:
            self._origin = rows[0].copy()
        rows -= self._origin
        mean = rows.mean(0)
        rows -= mean
        shift, share = mean - self._mean, len(rows) / self.transitions
        self._scatter += rows.T @ rows + self._merged * share * np.outer(shift, shift)
        self._mean += share * shift
        self._waiting, self._merged = [], self.transitions
