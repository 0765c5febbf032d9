"""L-BFGS over subspaces, from many starts side by side."""

from typing import NamedTuple

import numpy as np

from wm_agents.spectrum.subspace_losses import Evaluation, Loss, flip, times

MEMORY = 8
MOST_STEPS = 400
LONGEST_STEP = 1.0
"""Of any direction of the latent, as the tangent of its turn."""
SETTLED = 1e-5
"""A start has arrived when its step turns it by less than this, in radians."""
LAST_STEPS = 25
"""The worst starts are given up, so that the allowance leaves this many steps for the others."""
History = list[tuple[np.ndarray, np.ndarray]]


class Optimum(NamedTuple):
    loss: float
    encoder: np.ndarray
    """(n, rank), orthonormal, with the most valuable direction first."""
    worth: np.ndarray
    """Of each direction."""


def descend(loss: Loss, starts: np.ndarray, allowance: int) -> Optimum:
    """The best optimum below `starts` (members, n, rank), in `allowance` evaluations of one."""
    points = np.linalg.qr(starts)[0]
    members, _, rank = points.shape
    actions = loss.data.action_now.shape[1]
    here = _evaluate(loss, points, np.zeros((members, rank + actions, rank)))
    history: History = []
    scale, trust = np.ones(members), np.ones(members)
    found = []
    for steps_left in reversed(range(MOST_STEPS)):
        step = _outward(points, _step(loss, here, history, scale))
        length = np.sqrt(np.square(step).sum(1).max(1))
        share = trust / np.maximum(length / LONGEST_STEP, 1)
        allowance -= len(points)
        going = (share * length > SETTLED) & (steps_left > 0) & (allowance > 0)
        going[np.argsort(np.where(going, here.loss, np.inf))[allowance // LAST_STEPS + 1 :]] = False
        if not going.all():
            found += [(here.loss[i], points[i], here.worth[i]) for i in np.flatnonzero(~going)]
            if not going.any():
                break
            points, step, share, scale, trust = (
                each[going] for each in (points, step, share, scale, trust)
            )
            here = Evaluation(*(each[going] for each in here))
            history = [(moved[going], turned[going]) for moved, turned in history]

        step *= share[:, None, None]
        tried = points + step
        tried = tried @ flip(np.linalg.inv(np.linalg.cholesky(flip(tried) @ tried)))
        there = _evaluate(loss, tried, here.lean)
        # A start whose step failed stays, and tries a shorter one. It still learns the curvature.
        better = there.loss <= here.loss + 1e-4 * _dot(step, here.gradient)
        turned = there.gradient - here.gradient
        bend = _dot(step, turned)
        useful = bend > 1e-8 * np.sqrt(_dot(step, step) * _dot(turned, turned))
        stiffness = _dot(turned, _precondition(loss, here, turned))
        scale = np.where(useful, bend / np.where(useful, stiffness, 1), 2 * scale)
        unit = (useful / np.sqrt(np.where(useful, bend, 1)))[:, None, None]
        history = [*history[1 - MEMORY :], (unit * step, unit * turned)]
        trust = np.where(better, np.minimum(4 * trust, 1), trust / 4)
        points[better] = tried[better]
        for old, new in zip(here, there, strict=True):
            old[better] = new[better]
    value, encoder, worth = min(found, key=lambda each: each[0])
    values, axes = np.linalg.eigh((worth + worth.T) / 2)
    return Optimum(float(value), encoder @ axes[:, ::-1], values[::-1])


def _evaluate(loss: Loss, points: np.ndarray, lean: np.ndarray) -> Evaluation:
    found = loss(points, lean)
    return found._replace(gradient=_outward(points, found.gradient))


def _step(loss: Loss, here: Evaluation, history: History, scale: np.ndarray) -> np.ndarray:
    """The two loops of L-BFGS. Each pair of the history has a product of 1, or is 0."""
    step, shares = -here.gradient, []
    for moved, turned in reversed(history):
        shares.append(_dot(moved, step))
        step -= shares[-1][:, None, None] * turned
    step = scale[:, None, None] * _precondition(loss, here, step)
    for moved, turned in history:
        step += (shares.pop() - _dot(turned, step))[:, None, None] * moved
    return step


def _precondition(loss: Loss, here: Evaluation, gradient: np.ndarray) -> np.ndarray:
    """Turning the latent costs most for a direction of large units, or towards one that changes
    fast. Real logs span many orders of magnitude in both."""
    changes, outer = loss.data.change_axes
    held, inner = np.linalg.eigh(here.curvature)
    stiffness = loss.consistency * changes[:, None] + held.clip(0)[:, None]
    stiffness += 1e-12 * stiffness.max((1, 2), keepdims=True) + np.finfo(float).tiny
    return times(outer, times(outer.T, gradient @ inner) / (2 * stiffness)) @ flip(inner)


def _outward(points: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The part of a change that moves the subspace."""
    return change - points @ (flip(points) @ change)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("mij,mij->m", first, second)
