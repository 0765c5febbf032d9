"""The covariance of transitions, in coordinates y that are uncorrelated and have variance 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

RANK_CUT = 1e-11
"""An eigenvalue of a correlation matrix below this share of the largest is rounding."""
RIDGE = 1e-11
"""Added to variances of 1, so that an action which the state fixes divides nothing."""


@dataclass(frozen=True)
class Whitened:
    """The y are the principal components of x and x′ together. The actions u are white too."""

    whitener: np.ndarray
    """(d, n), with y = x @ whitener."""
    loadings: np.ndarray
    """(d, n), Cov(x, y)."""
    variance: np.ndarray
    """(n,), of each component before it was whitened, falling."""
    now: np.ndarray
    """(n, n), Cov y. It is I only if the log is stationary, and Cov y′ is 2I less this."""
    lag: np.ndarray
    """(n, n), Cov(y, y′)."""
    action_now: np.ndarray
    """(n, m), Cov(y, u)."""
    action_next: np.ndarray
    """(n, m), Cov(y′, u)."""

    @cached_property
    def forecast(self) -> np.ndarray:
        """F (n, n + m), such that F Fᵀ is the covariance of the best linear prediction of y′."""
        actions = np.eye(self.action_now.shape[1])
        inputs = np.block([[self.now, self.action_now], [self.action_now.T, actions]])
        factor = np.linalg.cholesky(inputs + RIDGE * np.eye(len(inputs)))
        return np.linalg.solve(factor, np.vstack([self.lag, self.action_next.T])).T

    @cached_property
    def change(self) -> np.ndarray:
        """Cov(y′ − y | u)"""
        driven = self.action_next - self.action_now
        return 2 * np.eye(len(self.lag)) - self.lag - self.lag.T - driven @ driven.T

    @cached_property
    def change_axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors of `change`."""
        values, vectors = np.linalg.eigh(self.change)
        return values.clip(0), vectors


def whiten(joint: np.ndarray, width: int) -> Whitened:
    """From the covariance of (x, u, x′)."""
    d = width
    pooled = (joint[:d, :d] + joint[-d:, -d:]) / 2
    if not pooled.any():
        raise ValueError("every observed value is constant, so there is nothing to keep")
    states, loadings, state_rounding = axes_of(pooled)
    actions, _, action_rounding = axes_of(joint[d:-d, d:-d])
    # Decomposing the factor, and not the covariance, spares columns whose units are small.
    _, deviations, rotation = np.linalg.svd(loadings, full_matrices=False)
    states, loadings = states @ rotation.T, loadings @ rotation.T
    # Whitening magnifies rounding, which could leave a variance below 0. So noise is added to
    # every column, just above the rounding.
    now = states.T @ (joint[:d, :d] + np.diag(state_rounding)) @ states
    actions /= np.sqrt(1 + action_rounding @ actions**2)
    return Whitened(
        states,
        loadings,
        deviations**2,
        (now + now.T) / 2,
        states.T @ joint[:d, -d:] @ states,
        states.T @ joint[:d, d:-d] @ actions,
        states.T @ joint[-d:, d:-d] @ actions,
    )


class Axes(NamedTuple):
    """Of a covariance C, over the directions that vary."""

    whitener: np.ndarray
    """W, with Wᵀ C W = I."""
    factor: np.ndarray
    """F, with F Fᵀ = C."""
    rounding: np.ndarray
    """For each column, a variance that is safely above rounding."""


def axes_of(covariance: np.ndarray, cut: float = RANK_CUT) -> Axes:
    """The columns' units have no say in the rank."""
    deviation = np.sqrt(np.diag(covariance))
    scale = np.where(deviation > 0, deviation, 1)[:, None]
    values, vectors = np.linalg.eigh(covariance / scale / scale.T)
    least = cut * values.max(initial=0)
    roots, vectors = np.sqrt(values[values > least]), vectors[:, values > least]
    rounding = 1e-3 * least * deviation**2
    return Axes(vectors / roots / scale, vectors * roots * deviation[:, None], rounding)
