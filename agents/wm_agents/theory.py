"""Which modes each objective keeps, in closed form.

After Hugues Van Assel, "Feature Selection in World Models: A Spectral View" (2026). Mode j has
variance p and predictability a = ρ² + c; every array here has one entry for each mode.
The scores of objectives beyond the article's five are our own.

The scores written here need no PyTorch. A file in `wm_agents.objectives` may bring its own, as a
function `score(variance, predictability, control, weights)`. That is imported on first use.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from wm_agents.discovery import defining
from wm_agents.loss_weights import OBJECTIVE_NAMES as OBJECTIVE_NAMES
from wm_agents.loss_weights import LossWeights as LossWeights
from wm_agents.settings import check_choice

_SCORES: dict[str, Callable[[np.ndarray, np.ndarray, LossWeights], np.ndarray]] = {
    "vae": lambda p, a, w: p / w.sigma2 - w.beta,
    "obs": lambda p, a, w: p * a / w.sigma2,
    "e2c": lambda p, a, w: p * (1 + a) / w.sigma2 - w.beta - w.lam * (1 - a),
    "dreamer": lambda p, a, w: p / w.sigma2 - w.beta * (1 - a),
    "jepa": lambda p, a, w: a,
}
_SIZELESS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "infonce": lambda a, c: -np.log((1 - a).clip(TINY)) / 2,
    "inverse": lambda a, c: c / (1 - a + c).clip(TINY),
    "spr": lambda a, c: a - c,
    "vamp": lambda a, c: a - c,
}
SCORED = (*_SCORES, *_SIZELESS, *defining("wm_agents.objectives", "score"))
"""The objectives that have a score."""
TINY = 1e-12


def scores(
    objective: str,
    variance: np.ndarray,
    predictability: np.ndarray,
    weights: LossWeights,
    control: np.ndarray | None = None,
) -> np.ndarray:
    """What keeping each mode is worth to the objective. Only the article's need no `control`."""
    if objective in _SCORES:
        return _SCORES[objective](variance, predictability, weights)
    check_choice("objective", objective, SCORED)
    if control is None:
        raise ValueError(f"the score of {objective} needs each mode's control")
    if objective in _SIZELESS:
        return _SIZELESS[objective](predictability, control)
    own_file = import_module(f"wm_agents.objectives.{objective}")
    return own_file.score(variance, predictability, control, weights)


def predictability(
    persistence: np.ndarray, control: np.ndarray, horizon: int | np.ndarray = 1
) -> np.ndarray:
    """The share of each mode's variance that its value `horizon` steps before, and the actions
    since, explain."""
    left = (persistence**2) ** horizon
    return left + control * (1 - left) / (1 - persistence**2)


def harmonics(predictabilities: Iterable[float], count: int) -> np.ndarray:
    """Of Gaussian modes' uncorrelated functions, the `count` highest predictabilities, falling.

    A mode's Hermite polynomial of degree n has aⁿ, and in a product across modes these multiply.
    """
    products = np.ones(1)
    for a in predictabilities:
        products = np.sort(np.outer(products, a ** np.arange(count + 1)), None)[::-1][: count + 1]
    return products[1:]


@dataclass(frozen=True)
class Solution:
    """The optimum of one objective."""

    scores: list[float]
    """What keeping each mode is worth."""
    kept: list[int]
    """The modes that it keeps, in rising order. Of tied modes, the first."""
    loss: float
    """NaN for an objective beyond the article's."""


def solve(
    objective: str,
    variance: np.ndarray,
    predictability: np.ndarray,
    latent: int,
    weights: LossWeights,
    control: np.ndarray | None = None,
) -> Solution:
    """JEPA keeps the `latent` best modes. The others keep up to that many, of positive score."""
    values = scores(objective, variance, predictability, weights, control)
    if not 1 <= latent <= len(variance):
        raise ValueError(f"k must be from 1 to the number of modes, {len(variance)}; got {latent}")
    # Rounding keeps the last bit from deciding a tie.
    rounded = np.array([float(f"{score:.12g}") for score in values])
    best = np.argsort(-rounded, kind="stable")[:latent]
    if objective == "jepa":
        loss = np.sum(1 - (1 + predictability[best]) ** 2 / 4)
    elif objective not in OBJECTIVE_NAMES:
        best, loss = best[values[best] > 0], math.nan
    else:
        best = best[values[best] > 0]
        decoded_frames = 2 if objective == "e2c" else 1
        loss = decoded_frames * variance.sum() / (2 * weights.sigma2) - values[best].sum() / 2
    return Solution(values.tolist(), sorted(best.tolist()), float(loss))


def planning_cost(
    kept: list[int],
    persistence: np.ndarray,
    control: np.ndarray,
    task_weights: np.ndarray,
    target: float,
    action_cost: float,
    horizon: int,
) -> float:
    """The steady-state cost per step of an exact, unbounded planner that sees the `kept` modes.

    In units of its deviation a mode follows m′ = ρ m + √c u + noise, and costs
    w (m′ − target)² + action_cost u². The modes are independent, so each is planned alone.
    """
    total = 0.0
    lag = np.subtract.outer(np.arange(horizon), np.arange(horizon))
    for mode, (rho, c, w) in enumerate(zip(persistence, control, task_weights, strict=True)):
        offset = feedback = 0.0
        if mode in kept:
            # The plan is a ridge regression. Its first action is u = offset − feedback m.
            response = np.tril(math.sqrt(c) * rho ** abs(lag))
            normal = w * response.T @ response + action_cost * np.eye(horizon)
            first = np.linalg.solve(normal, w * response.T)[0]
            offset, feedback = target * first.sum(), first @ rho ** np.arange(1, horizon + 1)
        closed_loop = rho - math.sqrt(c) * feedback
        mean = math.sqrt(c) * offset / (1 - closed_loop)
        spread = (1 - rho**2 - c) / (1 - closed_loop**2)
        total += w * ((mean - target) ** 2 + spread)
        total += action_cost * ((offset - feedback * mean) ** 2 + feedback**2 * spread)
    return float(total)
