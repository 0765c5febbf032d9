"""The search for a loss's best subspace: over ranks, and for each from many starts."""

import numpy as np

from wm_agents.spectrum.descent import Optimum, descend
from wm_agents.spectrum.subspace_losses import Loss
from wm_agents.spectrum.whitened import Whitened

WORK = 3e10
"""About so many operations go to one search. Counting them, not seconds, makes it repeatable."""
STARTS = 32
LEAST_ALLOWANCE = 12
"""Evaluations that the first search gets, however large the problem."""


def _guesses(data: Whitened) -> list[np.ndarray]:
    """Stand-ins (n, n) for predictability, which in truth depends on what else is kept.

    They are what the whole state predicts, what a direction predicts of itself, and how little it
    changes. On a shared basis the first is exact.
    """
    lag = (data.lag + data.lag.T) / 2
    return [
        data.forecast @ data.forecast.T,
        lag @ lag + data.action_next @ data.action_next.T,
        np.eye(len(lag)) - data.change,
    ]


class Search:
    """For the rank and the subspace of the lowest loss."""

    def __init__(self, loss: Loss, work: float = WORK, hint: np.ndarray | None = None) -> None:
        """`hint` (n, k) is one more start, with its best direction first."""
        self.loss, self.width, self.work, self.hint = loss, len(loss.data.variance), work, hint
        ranked = [np.linalg.eigh(loss.scores(guess)) for guess in _guesses(loss.data)]
        self.hopeful = int((ranked[0][0] > 0).sum())
        self.orders = [vectors[:, ::-1] for _, vectors in ranked]
        self.generator = np.random.default_rng(0)
        self.found = {0: Optimum(0.0, np.zeros((self.width, 0)), np.zeros(0))}

    def best(self, least: int, most: int) -> Optimum:
        """Of a rank from `least` to `most`."""
        if least:
            del self.found[0]
        rank, work = min(max(self.hopeful, least), most), self.work
        while True:
            if rank not in self.found:
                self.found[rank] = self._at(rank, work)
                work /= 2
            best = self._leader()
            rank = len(best.worth)
            # Two directions that turn into each other can be worth keeping only as a pair.
            near = [max(int((best.worth > 0).sum()), least), rank - 1, rank + 1, rank - 2, rank + 2]
            untried = [each for each in near if least <= each <= most and each not in self.found]
            work = max(work, self.work / 8)
            if not untried or len(self.found) * self._cost(rank) * LEAST_ALLOWANCE > 4 * self.work:
                return best
            rank = untried[0]

    def _leader(self) -> Optimum:
        return min(self.found.values(), key=lambda each: (each.loss, len(each.worth)))

    def _cost(self, rank: int) -> float:
        """Of evaluating one start and stepping it, in operations."""
        return self.width * rank * (20 * self.width + 100 * rank + 4000)

    def _at(self, rank: int, work: float) -> Optimum:
        allowance = max(int(work / self._cost(rank)), LEAST_ALLOWANCE)
        starts = [order[:, :rank] for order in self.orders]
        if self.hint is not None:
            starts.append(self.hint[:, :rank])
        if any(self.found):
            starts.append(self._resized(self._leader().encoder, rank))
        if rank < self.width:
            count = min(allowance // 40, STARTS, 4 * self.width) - len(starts)
            starts += [self._drawn(rank, number) for number in range(count)]
        return descend(self.loss, np.stack(starts), allowance)

    def _resized(self, kept: np.ndarray, rank: int) -> np.ndarray:
        """The best directions of `kept`, and then the most promising ones that it lacks."""
        rest = self.orders[0][:, :rank]
        axes = np.linalg.svd(rest - kept @ (kept.T @ rest), full_matrices=False)[0]
        return np.hstack([kept, axes])[:, :rank]

    def _drawn(self, rank: int, number: int) -> np.ndarray:
        """In turn, a guess with some of its directions swapped, a mix of its best, and any mix."""
        order, pool = self.orders[number // 3 % len(self.orders)], min(2 * rank + 2, self.width)
        if number % 3 == 0:
            places = np.arange(pool) + self.generator.normal(0, 1 + rank**0.5, pool)
            chosen = order[:, places.argsort()[:rank]]
            return chosen + self.generator.normal(0, 0.05 / self.width**0.5, chosen.shape)
        pool = pool if number % 3 == 1 else self.width
        return order[:, :pool] @ self.generator.standard_normal((pool, rank))
