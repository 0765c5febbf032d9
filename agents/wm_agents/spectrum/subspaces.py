"""The subspace that each simplified objective keeps, where modes may affect each other.

With linear maps the losses depend on the data only through the covariance of (x, u, x′). The VAE
keeps the leading principal components, and observation prediction those of the best prediction
of x′. SPR settles on the slowest eigenvectors of the dynamics. The others have no closed form and
have local optima, so their subspace is searched for from many starts. On a shared basis all keep
the modes of `theory.solve`.
"""

from dataclasses import dataclass

import numpy as np

from wm_agents.spectrum.descent import Optimum, descend
from wm_agents.spectrum.subspace_losses import (
    DreamerLoss,
    E2CLoss,
    InfoNCELoss,
    InverseLoss,
    JEPALoss,
    Loss,
    VAMPLoss,
)
from wm_agents.spectrum.whitened import RIDGE, Whitened, whiten
from wm_agents.theory import LossWeights

WORK = 3e10
"""About so many operations go to one search. Counting them, not seconds, makes it repeatable."""
STARTS = 32
LEAST_ALLOWANCE = 12
"""Evaluations that the first search gets, however large the problem."""
WIDEST_RATIO = 1e8
"""E2C and Dreamer weigh a component at most this many times as much as the k-th. It is kept in any
case, and more would drown the others in rounding."""
CHUNK = 4096
"""Columns that are handled at once, as frames have very many."""


@dataclass(frozen=True)
class Subspace:
    """What one objective keeps: the features z = x @ encoder, uncorrelated and of variance 1."""

    encoder: np.ndarray
    """(d, rank). The rank is below k where a further dimension would cost more than it gains."""
    loadings: np.ndarray
    """(d, rank), Cov(x, z)."""
    loss: float
    """NaN for SPR, which descends no loss."""

    @property
    def rank(self) -> int:
        return self.encoder.shape[1]

    def retained(self, variance: np.ndarray, directions: np.ndarray | None = None) -> np.ndarray:
        """The R² on z of columns with this `variance`. That of a constant is 0.

        If x is their principal components, `directions` (d, columns) are those. What they leave
        out of a column counts as lost.
        """
        if directions is None:
            explained = np.square(self.loadings).sum(1)
        else:
            parts = np.array_split(directions, directions.shape[1] // CHUNK + 1, axis=1)
            explained = np.concatenate([np.square(self.loadings.T @ part).sum(0) for part in parts])
        return (explained / np.where(variance > 0, variance, np.inf)).clip(0, 1)


def column_variance(joint: np.ndarray, width: int) -> np.ndarray:
    """Of each column of x, over x and x′ together."""
    return (np.diag(joint)[:width] + np.diag(joint)[-width:]) / 2


def kept_subspaces(
    joint: np.ndarray, width: int, latent: int, weights: LossWeights
) -> dict[str, Subspace]:
    """For each objective of the theory, the optimum of its simplified loss.

    Args:
        joint: (2d + m, 2d + m), the covariance of (x, u, x′). It may be singular.
        width: d.
        latent: k. No objective keeps more directions than vary.
        weights: σ², β and λ.
    """
    if not 1 <= latent <= width:
        raise ValueError(f"k must be from 1 to the number of columns, {width}; got {latent}")
    data = whiten(joint, width)
    gains, beta, lam = data.variance / weights.sigma2, weights.beta, weights.lam
    k, identity = min(latent, len(gains)), np.eye(len(gains))
    now = np.diag(data.now)

    def subspace(encoder: np.ndarray, loss: float) -> Subspace:
        return Subspace(data.whitener @ encoder, data.loadings @ encoder, float(loss))

    rank = int((gains[:k] > beta).sum())
    vae = subspace(identity[:, :rank], (gains.sum() - (gains[:rank] - beta).sum()) / 2)
    encoder, explained = _predicted(data, k)
    obs = subspace(encoder, (gains @ (2 - now) - explained / weights.sigma2) / 2)

    guesses = _guesses(data)
    capped = gains.clip(max=WIDEST_RATIO * max(gains[k - 1], beta + lam))

    def decoding(loss: Loss, charge: float, constant: float) -> Subspace:
        # A direction's variance before or after a step is at most 2, which bounds its cost.
        sure = int((gains[:k] > 2 * charge).sum())
        best = _Search(loss, guesses).best(sure, k)
        return subspace(best.encoder, (constant + best.loss) / 2)

    e2c = decoding(E2CLoss(data, capped, lam, beta), beta + lam, 2 * capped.sum())
    dreamer = decoding(DreamerLoss(data, capped, beta), beta, capped @ now)
    jepa = _Search(JEPALoss(data), guesses).best(k, k)
    # A dimension that has nothing left to hold pays the whole of its penalty.
    unused = latent - k
    kept = subspace(jepa.encoder, jepa.loss + unused)

    def searched(loss: Loss, least: int) -> Subspace:
        # JEPA's optimum is a good start, so that less work will do.
        best = _Search(loss, guesses, WORK / 4, jepa.encoder).best(least, k)
        return subspace(best.encoder, best.loss)

    return {"vae": vae, "obs": obs, "e2c": e2c, "dreamer": dreamer, "jepa": kept} | {
        "infonce": searched(InfoNCELoss(data), k),
        "inverse": searched(InverseLoss(data), 0),
        "spr": subspace(_persisting(data, k), np.nan),
        "vamp": searched(VAMPLoss(data), k),
    }


def _persisting(data: Whitened, k: int) -> np.ndarray:
    """The features that, given the action, predict themselves, and fade most slowly.

    Two that turn into each other are a pair. If only one fits, it is the longer axis of their turn.
    """
    now = data.now - data.action_now @ data.action_now.T + RIDGE * np.eye(len(data.now))
    dynamics = np.linalg.solve(now, data.lag - data.action_now @ data.action_next.T)
    values, vectors = np.linalg.eig(dynamics)
    vectors = vectors * np.exp(-0.5j * np.angle((vectors * vectors).sum(0)))
    axes = np.where(values.imag < 0, vectors.imag, vectors.real)
    return np.linalg.qr(axes[:, np.lexsort([values.imag < 0, -abs(values)])[:k]])[0]


def _predicted(data: Whitened, k: int) -> tuple[np.ndarray, float]:
    """The projection of x on the best decoder of ẑ, and the variance of x′ that ẑ explains.

    That is the subspace which the score ranks. The encoder need not hold what the action alone
    predicts.
    """
    deviations = np.sqrt(data.variance)[:, None]
    axes, values, _ = np.linalg.svd(deviations * data.forecast, full_matrices=False)
    features, values = deviations * axes[:, :k], values[:k]
    real = values**2 > 1e-12 * np.square(features).sum(0)
    return np.linalg.qr(features[:, real])[0], float(np.square(values).sum())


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


class _Search:
    """For the rank and the subspace of the lowest loss."""

    def __init__(
        self,
        loss: Loss,
        guesses: list[np.ndarray],
        work: float = WORK,
        hint: np.ndarray | None = None,
    ) -> None:
        self.loss, self.width, self.work, self.hint = loss, len(guesses[0]), work, hint
        ranked = [np.linalg.eigh(loss.scores(guess)) for guess in guesses]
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
