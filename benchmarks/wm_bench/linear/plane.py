"""The plane of predictability a and size p/σ², with each objective's line of equal score."""

import numpy as np

from wm_agents import theory

HEIGHT = 2.4
"""The plane reaches from 0 to 1 in a, and from 0 to this in p/σ²."""
REFERENCE = (0.4, 1.2)
"""The mode through which the lines pass."""


def grid(side: int) -> dict[str, tuple[float, float]]:
    """The a and p/σ² of each of side² conditions."""
    centres = ((np.arange(side) + 0.5) / side).tolist()
    points = [(a, HEIGHT * share) for a in centres for share in centres]
    return {f"a{a:.4f}-p{size:.4f}": (a, size) for a, size in points}


def line(objective: str, weights: theory.LossWeights) -> np.ndarray:
    """Points (n, 2), close together, that score as much as the reference."""

    def score(a: np.ndarray | float, size: float) -> np.ndarray:
        variance, predictability = np.broadcast_arrays(size * weights.sigma2, a)
        return theory.scores(objective, variance, predictability, weights)

    if objective == "jepa":
        return np.linspace((REFERENCE[0], 0), (REFERENCE[0], HEIGHT), 1000)
    # Every other score is affine in the variance.
    a = np.linspace(0, 1, 1001)[1:]
    size = (score(*REFERENCE) - score(a, 0)) / (score(a, 1) - score(a, 0))
    return np.column_stack([a, size])


def distance(point: tuple[float, float], points: np.ndarray) -> float:
    """To the nearest of `points`, with the plane as a unit square."""
    return float(np.linalg.norm((points - point) / (1, HEIGHT), axis=1).min())
