"""The simplified losses that have no closed form, as functions of the encoder alone.

The encoders are a stack (members, n, rank) with orthonormal columns, and z = y @ encoder. The
predictor and the decoder are the best for each encoder, so the gradient may hold them fixed.
The losses with a decoder are doubled here, and lack the constant that a latent of rank 0 would pay.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wm_agents.spectrum.whitened import RIDGE, Whitened

SWEEPS = 2
"""Turns between E2C's decoder and predictor in one evaluation. The next one goes on from there."""
FAINT = 1e-3
"""A direction that explains less of an action's variance than this is not counted as kept."""
SHARPEST = 1e-6
"""An error's variance counts as at least this, or an exact feature's worth would be infinite."""


class Evaluation(NamedTuple):
    """Each array has the members first."""

    loss: np.ndarray
    gradient: np.ndarray
    curvature: np.ndarray
    """(rank, rank): roughly, how stiffly the loss holds each direction of the latent."""
    worth: np.ndarray
    """(rank, rank): on a shared basis, its eigenvalues rank the kept modes as their scores do."""
    lean: np.ndarray
    """(rank + m, rank): the predictor less the conditional mean. Only E2C's leans."""


@dataclass(frozen=True)
class Loss(ABC):
    data: Whitened
    consistency: float = 1.0
    """The weight of ‖ẑ − z′‖²."""

    @abstractmethod
    def __call__(self, encoders: np.ndarray, lean: np.ndarray) -> Evaluation: ...

    def scores(self, predictability: np.ndarray) -> np.ndarray:
        """The theory's scores as a matrix (n, n), given such a matrix for a."""
        return predictability


class JEPALoss(Loss):
    """Σ r − r²/4, over the eigenvalues r of the prediction error's covariance, if Cov z is I."""

    def __call__(self, encoders: np.ndarray, lean: np.ndarray) -> Evaluation:
        latent = _Latent(self.data, encoders)
        error = latent.error(latent.mean)
        inverse = np.linalg.inv(np.linalg.cholesky(latent.now))
        shares, axes = np.linalg.eigh(inverse @ error @ flip(inverse))
        # The best variance of a direction is 1 − r/2, and so 0 for an r above 2.
        shares, axes = shares.clip(max=2), flip(inverse) @ axes
        size = (axes * (1 - shares[:, None] / 2)) @ flip(axes)
        gradient = latent.error_gradient(latent.mean, size)
        gradient += 4 * latent.with_now[..., : latent.rank] @ (size @ latent.now @ size - size)
        return Evaluation((shares - shares**2 / 4).sum(1), gradient, error, -error, lean)


class InfoNCELoss(Loss):
    """Less twice the information that z and u have of z′, which many negatives approach."""

    def __call__(self, encoders: np.ndarray, lean: np.ndarray) -> Evaluation:
        latent = _Latent(self.data, encoders)
        error = latent.error(latent.mean) + SHARPEST * np.eye(latent.rank)
        following = 2 * (1 + RIDGE) * np.eye(latent.rank) - latent.now
        gradient = latent.error_gradient(latent.mean, np.linalg.inv(error))
        gradient -= 2 * latent.targets[1] @ np.linalg.inv(following)
        loss = np.linalg.slogdet(error)[1] - np.linalg.slogdet(following)[1]
        return Evaluation(loss, gradient, error, -error, lean)


class VAMPLoss(Loss):
    """Less the sum of the squares of the canonical correlations of z and z′."""

    def __call__(self, encoders: np.ndarray, lean: np.ndarray) -> Evaluation:
        now, later = times(self.data.now, encoders), times(self.data.lag, encoders)
        earlier, following = times(self.data.lag.T, encoders), 2 * encoders - now
        lag, identity = flip(encoders) @ later, np.eye(encoders.shape[2])
        first, second = (
            np.linalg.inv(flip(encoders) @ own + RIDGE * identity) for own in (now, following)
        )
        both = first @ lag @ second
        gradient = now @ both @ flip(lag) @ first + following @ flip(both) @ lag @ second
        gradient -= later @ flip(both) + earlier @ both
        worth = both @ flip(lag)
        return Evaluation(-_trace(worth), 2 * gradient, identity - worth, worth, lean)

    def scores(self, predictability: np.ndarray) -> np.ndarray:
        return self.data.lag @ self.data.lag.T


class InverseLoss(Loss):
    """Less the variance of the actions that z and z′ explain. Each action counts alike."""

    def __call__(self, encoders: np.ndarray, lean: np.ndarray) -> Evaluation:
        data, rank = self.data, encoders.shape[2]
        now = times(data.now, encoders)
        # The covariances of y, and of y′, with (z, z′).
        first = np.concatenate([now, times(data.lag, encoders)], 2)
        second = np.concatenate([times(data.lag.T, encoders), 2 * encoders - now], 2)
        inputs = np.concatenate([flip(encoders) @ first, flip(encoders) @ second], 1)
        shared = np.concatenate(
            [flip(encoders) @ data.action_now, flip(encoders) @ data.action_next], 1
        )
        head = np.linalg.solve(inputs + SHARPEST * np.eye(2 * rank), shared)
        before, after = head[:, :rank], head[:, rank:]
        gradient = (first @ head - data.action_now) @ flip(before)
        gradient += (second @ head - data.action_next) @ flip(after)
        worth = after @ flip(after)
        loss = FAINT * rank - _trace(flip(head) @ shared)
        return Evaluation(loss, 2 * gradient, worth, worth - FAINT * np.eye(rank), lean)

    def scores(self, predictability: np.ndarray) -> np.ndarray:
        driven = self.data.action_next - self.data.lag.T @ self.data.action_now
        return driven @ driven.T + FAINT * (predictability - np.eye(len(driven)))


@dataclass(frozen=True, kw_only=True)
class DreamerLoss(Loss):
    gains: np.ndarray
    """(n,), p/σ² of each component."""

    def __call__(self, encoders: np.ndarray, lean: np.ndarray) -> Evaluation:
        latent = _Latent(self.data, encoders)
        seen = latent.with_now[..., : latent.rank]
        decoder = seen @ np.linalg.inv(latent.now)
        weighted = self.gains[:, None] * decoder
        stiffness, charge = flip(decoder) @ weighted, self.consistency * latent.error(latent.mean)
        gradient = 2 * (seen @ stiffness - times(self.data.now, weighted))
        gradient += latent.error_gradient(latent.mean, self.consistency * np.eye(latent.rank))
        worth = stiffness @ latent.now - charge
        return Evaluation(-_trace(worth), gradient, stiffness + charge, worth, lean)

    def scores(self, predictability: np.ndarray) -> np.ndarray:
        return np.diag(self.gains - self.consistency) + self.consistency * predictability


@dataclass(frozen=True, kw_only=True)
class E2CLoss(Loss):
    """One decoder reads both z and ẑ, so the best ẑ is not quite the conditional mean."""

    gains: np.ndarray
    prior: float

    def __call__(self, encoders: np.ndarray, lean: np.ndarray) -> Evaluation:
        latent, gains = _Latent(self.data, encoders), self.gains[:, None]
        seen, identity = latent.with_now[..., : latent.rank], np.eye(latent.rank)
        predictor = latent.mean + lean
        for sweep in range(SWEEPS + 1):
            spread = latent.now + flip(predictor) @ latent.inputs @ predictor
            decoder = (seen + latent.with_next @ predictor) @ np.linalg.inv(spread)
            weighted = gains * decoder
            stiffness = flip(decoder) @ weighted
            if sweep < SWEEPS:
                pull = flip(latent.with_next) @ weighted - latent.lag @ stiffness
                held = stiffness + (self.consistency + RIDGE * self.gains[0]) * identity
                lean = np.linalg.solve(latent.inputs, pull) @ np.linalg.inv(held)
                predictor = latent.mean + lean
        own, charge = predictor[:, : latent.rank], self.consistency * latent.error(predictor)
        ahead = latent.with_now @ predictor @ stiffness - times(self.data.lag, weighted)
        gradient = seen @ stiffness - times(self.data.now, weighted) + self.prior * seen
        gradient = 2 * (gradient + ahead @ flip(own))
        gradient += latent.error_gradient(predictor, self.consistency * identity)
        worth = stiffness @ spread - self.prior * latent.now - charge
        curvature = stiffness + own @ stiffness @ flip(own) + charge
        return Evaluation(-_trace(worth), gradient, curvature, worth, lean)

    def scores(self, predictability: np.ndarray) -> np.ndarray:
        roots = np.sqrt(self.gains)
        predicted = (np.outer(roots, roots) + self.consistency) * predictability
        return np.diag(self.gains - self.prior - self.consistency) + predicted


class _Latent:
    """The covariances of z, of z′ and of the predictor's inputs w = (z, u)."""

    def __init__(self, data: Whitened, encoders: np.ndarray) -> None:
        members, _, self.rank = encoders.shape
        now, lag = times(data.now, encoders), times(data.lag.T, encoders)
        self.with_now, self.with_next = (
            np.concatenate([own, np.broadcast_to(action, (members, *action.shape))], 2)
            for own, action in [(now, data.action_now), (lag, data.action_next)]
        )
        """Cov(y, w) and Cov(y′, w)"""
        self.targets = times(data.lag, encoders), 2 * encoders - now
        """Cov(y, z′) and Cov(y′, z′)"""
        size, own = self.with_now.shape[2], flip(encoders) @ self.with_now
        self.inputs = np.tile(np.eye(size), (members, 1, 1))
        self.inputs[:, : self.rank], self.inputs[..., : self.rank] = own, flip(own)
        self.inputs += RIDGE * np.eye(size)
        self.now = self.inputs[:, : self.rank, : self.rank]
        self.lag = flip(self.with_next) @ encoders
        """Cov(w, z′)"""
        self.mean = np.linalg.solve(self.inputs, self.lag)
        """The predictor that gives the conditional mean of z′, as w @ mean."""

    def error(self, predictor: np.ndarray) -> np.ndarray:
        """Cov(ẑ − z′)"""
        shared = flip(predictor) @ self.lag
        following = 2 * (1 + RIDGE) * np.eye(self.rank) - self.now
        return flip(predictor) @ self.inputs @ predictor - shared - flip(shared) + following

    def error_gradient(self, predictor: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Of tr(weight Cov(ẑ − z′))."""
        now = (self.with_now @ predictor - self.targets[0]) @ weight
        following = (self.with_next @ predictor - self.targets[1]) @ weight
        return 2 * (now @ flip(predictor[:, : self.rank]) - following)


def flip(stack: np.ndarray) -> np.ndarray:
    return stack.swapaxes(-1, -2)


def times(matrix: np.ndarray, stack: np.ndarray) -> np.ndarray:
    """matrix @ stack as one product, which reads a large matrix once."""
    members, rows, columns = stack.shape
    product = flip(stack).reshape(-1, rows) @ matrix.T
    return np.ascontiguousarray(flip(product.reshape(members, columns, rows)))


def _trace(stack: np.ndarray) -> np.ndarray:
    return np.trace(stack, axis1=1, axis2=2)
