"""The subspace that each simplified objective keeps, where modes may affect each other.

With linear maps the losses depend on the data only through the covariance of (x, u, x′). The VAE
keeps the leading principal components, and observation prediction those of the best prediction
of x′. SPR settles on the slowest eigenvectors of the dynamics. The others have no closed form and
have local optima, so their subspace is searched for from many starts. On a shared basis all keep
the modes of `theory.solve`.

A file in `wm_agents.objectives` may bring its own, as a function `subspace(problem)`.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module

import numpy as np

from wm_agents.discovery import defining
from wm_agents.loss_weights import LossWeights
from wm_agents.spectrum import subspace_losses as losses
from wm_agents.spectrum.problem import Problem, Subspace
from wm_agents.spectrum.search import Search
from wm_agents.spectrum.whitened import RIDGE, whiten

WIDEST_RATIO = 1e8
"""E2C and Dreamer weigh a component at most this many times as much as the k-th. It is kept in any
case, and more would drown the others in rounding."""


def column_variance(joint: np.ndarray, width: int) -> np.ndarray:
    """Of each column of x, over x and x′ together."""
    return (np.diag(joint)[:width] + np.diag(joint)[-width:]) / 2


def kept_subspaces(
    joint: np.ndarray, width: int, latent: int, weights: LossWeights
) -> dict[str, Subspace]:
    """For each objective that has a subspace, the optimum of its simplified loss.

    Args:
        joint: (2d + m, 2d + m), the covariance of (x, u, x′). It may be singular.
        width: d.
        latent: k. No objective keeps more directions than vary.
        weights: σ², β and λ.
    """
    if not 1 <= latent <= width:
        raise ValueError(f"k must be from 1 to the number of columns, {width}; got {latent}")
    problem = Problem(whiten(joint, width), latent, weights)
    return {name: find(problem) for name, (_, find) in _finders().items()}


def subject(objective: str) -> str:
    """What a sentence calls an objective that has a subspace."""
    return _finders()[objective][0]


@cache
def _finders() -> dict[str, tuple[str, Callable[[Problem], Subspace]]]:
    """Each one's subject and function. Only an objective's own file loads PyTorch."""
    finders: dict[str, tuple[str, Callable[[Problem], Subspace]]] = {
        "vae": ("the VAE", _vae),
        "obs": ("observation prediction", _obs),
        "e2c": ("E2C", _e2c),
        "dreamer": ("Dreamer", _dreamer),
        "jepa": ("JEPA", _jepa),
        "infonce": ("InfoNCE", lambda own: own.searched(losses.InfoNCELoss(own.data), own.k)),
        "inverse": ("inverse dynamics", lambda own: own.searched(losses.InverseLoss(own.data))),
        "spr": ("SPR", _spr),
        "vamp": ("VAMP", lambda own: own.searched(losses.VAMPLoss(own.data), own.k)),
    }
    for name in defining("wm_agents.objectives", "subspace"):
        own_file = import_module(f"wm_agents.objectives.{name}")
        finders[name] = own_file.OBJECTIVE.label, own_file.subspace
    return finders


def _vae(problem: Problem) -> Subspace:
    gains, beta = _gains(problem), problem.weights.beta
    rank = int((gains[: problem.k] > beta).sum())
    loss = (gains.sum() - (gains[:rank] - beta).sum()) / 2
    return problem.keeping(np.eye(len(gains), rank), loss)


def _obs(problem: Problem) -> Subspace:
    """The projection of x on the best decoder of ẑ.

    That is the subspace which the score ranks. The encoder need not hold what the action alone
    predicts.
    """
    data, k = problem.data, problem.k
    deviations = np.sqrt(data.variance)[:, None]
    axes, values, _ = np.linalg.svd(deviations * data.forecast, full_matrices=False)
    features, values = deviations * axes[:, :k], values[:k]
    real = values**2 > 1e-12 * np.square(features).sum(0)
    explained = np.square(values).sum() / problem.weights.sigma2
    loss = (_gains(problem) @ (2 - np.diag(data.now)) - explained) / 2
    return problem.keeping(np.linalg.qr(features[:, real])[0], loss)


def _e2c(problem: Problem) -> Subspace:
    gains, beta, lam = _capped_gains(problem), problem.weights.beta, problem.weights.lam
    loss = losses.E2CLoss(problem.data, lam, gains=gains, prior=beta)
    return _decoding(problem, loss, beta + lam, 2 * gains.sum())


def _dreamer(problem: Problem) -> Subspace:
    data, gains, beta = problem.data, _capped_gains(problem), problem.weights.beta
    loss = losses.DreamerLoss(data, beta, gains=gains)
    return _decoding(problem, loss, beta, gains @ np.diag(data.now))


def _jepa(problem: Problem) -> Subspace:
    best = problem.most_predictable
    # A dimension that has nothing left to hold pays the whole of its penalty.
    return problem.keeping(best.encoder, best.loss + (problem.latent - problem.k))


def _spr(problem: Problem) -> Subspace:
    """The features that, given the action, predict themselves, and fade most slowly.

    Two that turn into each other are a pair. If only one fits, it is the longer axis of their turn.
    """
    data = problem.data
    now = data.now - data.action_now @ data.action_now.T + RIDGE * np.eye(len(data.now))
    dynamics = np.linalg.solve(now, data.lag - data.action_now @ data.action_next.T)
    values, vectors = np.linalg.eig(dynamics)
    vectors = vectors * np.exp(-0.5j * np.angle((vectors * vectors).sum(0)))
    axes = np.where(values.imag < 0, vectors.imag, vectors.real)
    slowest = np.lexsort([values.imag < 0, -abs(values)])[: problem.k]
    return problem.keeping(np.linalg.qr(axes[:, slowest])[0])


def _decoding(problem: Problem, loss: losses.Loss, charge: float, constant: float) -> Subspace:
    """Of a loss that pays `constant` for an empty latent, and `charge` for a unit of variance."""
    # A direction's variance before or after a step is at most 2, which bounds its cost.
    sure = int((_gains(problem)[: problem.k] > 2 * charge).sum())
    best = Search(loss).best(sure, problem.k)
    return problem.keeping(best.encoder, (constant + best.loss) / 2)


def _gains(problem: Problem) -> np.ndarray:
    """p/σ² of each component."""
    return problem.data.variance / problem.weights.sigma2


def _capped_gains(problem: Problem) -> np.ndarray:
    gains, weights = _gains(problem), problem.weights
    return gains.clip(max=WIDEST_RATIO * max(gains[problem.k - 1], weights.beta + weights.lam))
