"""What an objective's subspace is found from, and the subspace."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wm_agents.loss_weights import LossWeights
from wm_agents.spectrum.descent import Optimum
from wm_agents.spectrum.search import WORK, Search
from wm_agents.spectrum.subspace_losses import JEPALoss, Loss
from wm_agents.spectrum.whitened import Whitened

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
    """NaN for an objective that descends no loss, such as SPR."""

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


@dataclass(frozen=True)
class Problem:
    """A log's n whitened components, of which a latent can keep only some directions."""

    data: Whitened
    latent: int
    weights: LossWeights

    @property
    def k(self) -> int:
        """The most directions that can be kept: no more than the latent holds, or than vary."""
        return min(self.latent, len(self.data.variance))

    @cached_property
    def most_predictable(self) -> Optimum:
        """JEPA's optimum."""
        return Search(JEPALoss(self.data)).best(self.k, self.k)

    def keeping(self, directions: np.ndarray, loss: float = np.nan) -> Subspace:
        """The subspace of orthonormal `directions` (n, rank) among the components."""
        data = self.data
        return Subspace(data.whitener @ directions, data.loadings @ directions, float(loss))

    def searched(self, loss: Loss, least: int = 0) -> Subspace:
        """The subspace of the lowest loss, of a rank from `least` to k."""
        # JEPA's optimum is a good start, so that less work will do.
        best = Search(loss, WORK / 4, self.most_predictable.encoder).best(least, self.k)
        return self.keeping(best.encoder, best.loss)
