"""From the covariance of transitions to modes.

The basis is the one in which x + x′, x − x′ and the error of the best linear prediction of x′ are
closest to uncorrelated. In the theory's system their variances are 2p(1 + ρ), 2p(1 − ρ) and
p(1 − a), so two modes are told apart if they differ in any of p, ρ and c. Each mode is then
regressed on its own last value and the action, jointly.
"""

from dataclasses import dataclass

import numpy as np

from wm_agents.spectrum.basis import shared_basis
from wm_agents.spectrum.covariance import Moments
from wm_agents.spectrum.ties import ties
from wm_agents.spectrum.whitened import axes_of

RANK_CUT = 1e-13
"""An eigenvalue of a correlation matrix below this share of the largest is rounding."""
FLOOR = 1e-6
"""Shares of a variance below this count as none. A mode that never moves thus divides nothing."""
ERROR_FLOOR = 1e-3
"""A prediction error far below this share of a mode's variance adds no misfit."""


@dataclass(frozen=True)
class Spectrum:
    """Each array has an entry for each mode, in order of falling variance."""

    variance: np.ndarray
    persistence: np.ndarray
    control: np.ndarray
    """The share of the variance that the action explains, beyond the mode's own last value."""
    predictability: np.ndarray
    """The share that both explain. It is ρ² + c if the actions ignore the state."""
    misfit: np.ndarray
    """From 0 to 1: how much of the mode, or of its prediction error, the other modes explain."""
    variance_error: np.ndarray
    """The standard error of the variance, as a share of it."""
    tied: np.ndarray
    """Whether it is one of a group that the data can hardly tell apart."""
    directions: np.ndarray
    """(modes, d), orthonormal."""
    feedback: float
    """From 0 to 1: the largest share of any mix of the actions that the state explains."""
    constant: np.ndarray
    """(d + m,), whether each column of the observations, and then of the actions, is constant."""


def estimate(moments: Moments, episodes: int) -> Spectrum:
    """Directions in which the observations never vary are left out."""
    count, d, m = moments.transitions, moments.width, moments.action_width
    if count < (needed := max(20, 4 * (d + m))):
        raise ValueError(
            f"too few rows: there are {count:,} transitions, and {d:,} observed values with "
            f"{m:,} actions need at least {needed:,}"
        )
    joint = moments.covariance()
    state, action = (joint[:d, :d] + joint[-d:, -d:]) / 2, joint[d:-d, d:-d]
    if not state.any():
        raise ValueError("every observed value is constant, so there are no modes")
    axes = np.linalg.svd(axes_of(state, RANK_CUT).factor, full_matrices=False)[0]
    free, feedback = _free_actions(_transform(joint, axes, np.eye(m)), axes.shape[1], count)
    basis = axes @ _rotation(_transform(joint, axes, free), axes.shape[1], count)
    variance = ((state @ basis) * basis).sum(0)
    basis *= np.sign(basis[abs(basis).argmax(0), np.arange(len(variance))])

    standard = _transform(joint, basis / np.sqrt(variance), free)
    persistence, control, predictability, error = _regress(standard, len(variance), count)
    memory = _memory(persistence, count / episodes)
    variance_error = np.sqrt(2 * np.diag(memory) / count)
    # The standard errors of ρ and c are at most these, as c is a share of the variance.
    persistence_error = np.sqrt((1 - persistence**2).clip(FLOOR) / count)
    control_error = control * variance_error + 2 * np.sqrt(control / count) + 1 / count
    tied = np.zeros(len(variance), bool)
    for group, shares in ties(
        np.stack([np.log(variance), persistence, control]),
        np.stack([variance_error, persistence_error, control_error]),
    ):
        tied[group], quantities = True, (variance, persistence, control, predictability)
        # The others are shares of the variance, and chance makes a large mode a slow one.
        weights = [None, *[variance[group]] * 3]
        for values, share, own in zip(
            quantities, [*shares, shares[1:].max()], weights, strict=True
        ):
            values[group] -= (1 - share) * (values[group] - np.average(values[group], weights=own))

    order = np.argsort(-variance, kind="stable")
    return Spectrum(
        variance[order],
        persistence[order],
        control[order],
        predictability[order],
        _misfit(standard, error, memory, count)[order],
        variance_error[order],
        tied[order],
        basis.T[order],
        feedback,
        np.concatenate([np.diag(state), np.diag(action)]) == 0,
    )


def _whitener(covariance: np.ndarray) -> np.ndarray:
    return axes_of(covariance, RANK_CUT).whitener


def _transform(joint: np.ndarray, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The covariance of (x, u, x′) along the columns of `states` and of `actions`."""
    d = len(states)
    for _ in range(2):
        joint = np.vstack([states.T @ joint[:d], actions.T @ joint[d:-d], states.T @ joint[-d:]]).T
    return joint


def _free_actions(joint: np.ndarray, d: int, count: int) -> tuple[np.ndarray, float]:
    """White mixes of the actions, and the feedback.

    A mix that the state fixes is left out: its effect cannot be told from the state's own.
    """
    whitener = _whitener(joint[d:-d, d:-d])
    explained = _whitener(joint[:d, :d]).T @ joint[:d, d:-d] @ whitener
    shares, mixes = np.linalg.eigh(explained.T @ explained)
    chance = (np.sqrt(d) + np.sqrt(len(shares))) ** 2 / count
    feedback = np.clip((shares.max(initial=0) - chance) / (1 - chance), 0, 1)
    return whitener @ mixes[:, shares < 1 - FLOOR], float(feedback)


def _rotation(joint: np.ndarray, d: int, count: int) -> np.ndarray:
    both, lag = joint[:d, :d] + joint[-d:, -d:], joint[:d, -d:] + joint[-d:, :d]
    explained = _whitener(joint[:-d, :-d]).T @ joint[:-d, -d:]
    error = joint[-d:, -d:] - explained.T @ explained
    matrices = np.stack([both + lag, both - lag, error])
    # In units of each axis' deviation, lift what is 0, or below 0 by rounding, to the floor.
    scales = np.outer(np.sqrt(np.diag(both)), np.sqrt(np.diag(both)))
    values, vectors = np.linalg.eigh(matrices / scales)
    lifted = (vectors * (values.clip(0) + FLOOR)[:, None]) @ vectors.transpose(0, 2, 1)
    # Sampling alone moves the criterion by about d² / count.
    return shared_basis(lifted * scales, tolerance=1e-4 * d**2 / count)


def _regress(joint: np.ndarray, d: int, count: int) -> tuple[np.ndarray, ...]:
    """Of modes of unit variance under white actions: ρ, c, a and the error that is left."""
    now, after = np.diag(joint)[:d].clip(FLOOR), np.diag(joint)[-d:].clip(FLOOR)
    lag, u_now, u_after = np.diag(joint[:d, -d:]), joint[d:-d, :d], joint[d:-d, -d:]
    own_lag = lag - (u_now * u_after).sum(0)
    persistence = own_lag / (now - (u_now**2).sum(0)).clip(FLOOR**2)
    error = (after - (u_after**2).sum(0) - persistence * own_lag).clip(0)
    # Each action explains 1 / count of the error by chance.
    error_alone = (after - lag**2 / now).clip(0)
    error = np.minimum(error * count / (count - len(u_now)), error_alone)
    if not len(u_now):
        error = error_alone  # Rounding must not pass for control.
    return persistence, (error_alone - error) / after, 1 - error / after, error


def _memory(persistence: np.ndarray, length: float) -> np.ndarray:
    """For each pair of modes, the steps that give one independent sample of their product."""
    product = np.outer(persistence, persistence).clip(0, 1 - FLOOR)
    ends = 2 * product * (1 - product**length) / (length * (1 - product) ** 2)
    return (1 + product) / (1 - product) - ends


def _misfit(joint: np.ndarray, error: np.ndarray, memory: np.ndarray, count: int) -> np.ndarray:
    """The larger of two shares that the theory sets to 0, each less what chance gives.

    One is of the mode's variance, explained by the other modes at the same step. The other is of
    its prediction error, explained by the other modes before and after the step.
    """
    d = len(error)
    state = (joint[:d, :d] + joint[-d:, -d:]) / 2
    chance = np.minimum(2 * (memory.sum(0) - np.diag(memory)) / count, 0.5)
    overlap = (1 - _unexplained(state) - chance) / (1 - chance)
    # By chance each regressor explains 1 / count of the error. And even a noiseless mode gets
    # about (1 − ρ²) / count from each other mode, through the error of the basis.
    change = (1 - np.diag(joint[:d, -d:]) ** 2).clip(0)
    gain = error - _unexplained(joint)[-d:] - 2 * (d - 1) / count * (error + change)
    return np.maximum(overlap, gain / (error + ERROR_FLOOR)).clip(0, 1)


def _unexplained(covariance: np.ndarray) -> np.ndarray:
    """The variance of each entry, given all the others."""
    values, vectors = np.linalg.eigh(covariance)
    return 1 / (vectors**2 / (values.clip(0) + FLOOR)).sum(1)
