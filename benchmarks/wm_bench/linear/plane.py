"""The plane of predictability a and size p/σ², with each objective's line of equal score."""

from collections.abc import Callable

import numpy as np

from wm_agents import theory

HEIGHT = 2.4
"""The plane reaches from 0 to 1 in a, and from 0 to this in p/σ²."""
REFERENCE = (0.4, 1.2)
"""The mode through which the lines pass."""
SHARE = 0.5
"""The part c/a of a mode's predictability that it owes to actions, unless that is the axis."""
SOURCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "predictability, a": lambda a, c: a,
    "persistence, ρ²": lambda a, c: a - c,
    "control, c/(1 − ρ²)": lambda a, c: c / (1 - a + c),
    "control of the change, c/2(1 − ρ)": lambda a, c: c / (2 - 2 * np.sqrt(a - c)),
}
"""What an objective may go by, between modes of one size."""


def grid(side: int) -> dict[str, tuple[float, float]]:
    """The a and p/σ² of each of side² conditions."""
    centres = ((np.arange(side) + 0.5) / side).tolist()
    points = [(a, HEIGHT * share) for a in centres for share in centres]
    return {f"a{a:.4f}-p{size:.4f}": (a, size) for a, size in points}


def control_grid(side: int, shares: int) -> dict[str, tuple[float, float, float]]:
    """The a, p/σ² and c/a of side × shares conditions, all of the reference's size."""
    across, up = (((np.arange(count) + 0.5) / count).tolist() for count in (side, shares))
    return {f"a{a:.4f}-c{share:.4f}": (a, REFERENCE[1], share) for a in across for share in up}


def system(point: tuple[float, ...], sigma2: float) -> dict[str, np.ndarray]:
    """The env's keywords for the reference, as mode 0, and that point."""
    a, size, share = np.transpose([(*own, SHARE)[:3] for own in (REFERENCE, point)])
    control = a * share
    return {"variance": sigma2 * size, "persistence": np.sqrt(a - control), "control": control}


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


def advantage(source: str, a: np.ndarray, share: np.ndarray) -> np.ndarray:
    """By how much modes of that a and c/a outscore the reference."""
    score, reference = SOURCES[source], np.array(REFERENCE[0])
    return score(a, a * share) - score(reference, reference * SHARE)


def distance(point: tuple[float, ...], points: np.ndarray) -> float:
    """To the nearest of `points`, with the plane as a unit square."""
    return float(np.linalg.norm((points - point) / (1, HEIGHT), axis=1).min())
