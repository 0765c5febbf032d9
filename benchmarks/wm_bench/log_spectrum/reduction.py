"""Frames and very wide vectors, as their principal components.

Among thousands of values, some directions are large and slow by chance, and those get chosen. So
only a part of the log chooses. If it overstates its choice, the figures come from the rest alone.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from wm_agents.spectrum import Components, Moments
from wm_agents.spectrum.tiled import Matrix
from wm_bench.log_spectrum.flat_log import FlatLog

SAMPLE = 2048
"""About so many observations choose the components."""
TRANSITIONS_PER_COMPONENT = 10
EVERY = 4
"""One stretch of the log in so many chooses."""
STRETCHES = (16, 256)
"""A stretch is about an episode, unless the log would have fewer or more of them than this."""
OVERSTATED = 1.02
"""The variance in the whole log over that in the rest, for the median component."""
COMPLETE = 0.9999
"""Components that hold this share of the rest's variance were no choice."""


def reduce(log: FlatLog, components: int) -> tuple[Matrix, Moments, np.ndarray, np.ndarray]:
    """Reads the log twice: to choose up to `components` directions, and to project on them.

    Returns the orthonormal directions (d, width), the moments along them, each observed value's
    variance in those moments' units and transitions, and whether each value ever changes.
    """
    directions, centre, unit = _choose(log, components)
    whole, rest = (_Tally(log, len(directions)) for _ in range(2))
    varies, first = np.zeros(log.width, bool), None
    for chooses, observations, actions in _stretches(log, "estimating the modes"):
        first = observations[0].copy() if first is None else first
        varies |= (observations != first).any(0)
        rows = (observations - centre).astype(np.float32, copy=False)
        sums = np.stack([rows[:-1].sum(0), np.einsum("ij,ij->j", rows[:-1], rows[:-1])])
        projected = unit * (rows @ directions.T)
        for tally in [whole] if chooses else [whole, rest]:
            tally.moments.add(projected, actions)
            tally.sums += sums * [[unit], [unit**2]]
    used = whole
    if rest.moments.transitions and rest.held().sum() < COMPLETE * rest.variances().sum():
        used = rest if np.median(whole.held() - OVERSTATED * rest.held()) > 0 else whole
    return directions, used.moments, used.variances(), varies


class _Tally:
    def __init__(self, log: FlatLog, count: int) -> None:
        self.moments, self.sums = Moments(count, log.action_width), np.zeros((2, log.width))

    def held(self) -> np.ndarray:
        return np.diag(self.moments.covariance())[: self.moments.width]

    def variances(self) -> np.ndarray:
        mean, square = self.sums / self.moments.transitions
        return (square - mean**2).clip(0)


def _choose(log: FlatLog, components: int) -> tuple[Matrix, np.ndarray, float]:
    """The directions, the observations' centre, and their unit."""
    count = min(components, max(log.transitions // TRANSITIONS_PER_COMPONENT, 1))
    sketch, generator, unit = Components(log.width, count), np.random.default_rng(0), 1.0
    for chooses, rows, _ in _stretches(log, "finding the principal components"):
        if chooses:
            taken = generator.random(len(rows) - 1) * log.transitions < EVERY * SAMPLE
            sketch.add(rows[:-1][taken])
        if rows.dtype == np.uint8 and log.frame:
            unit = 1 / 255
    if not len(directions := sketch.directions()):
        raise ValueError(f"{log.path}: the observations are constant, so there are no modes")
    return directions, sketch.mean.astype(np.float32), unit


def _stretches(log: FlatLog, task: str) -> Iterator[tuple[bool, np.ndarray, np.ndarray]]:
    """The pieces, cut where a stretch ends: whether it chooses, its observations, its actions."""
    length = max(log.transitions // int(np.clip(len(log.dataset), *STRETCHES)), 1)
    done = 0
    for observations, actions in log.pieces(task):
        steps = len(actions)
        for first, last in pairwise([0, *range(-done % length or length, steps, length), steps]):
            chooses = (done + first) // length % EVERY == 0
            yield chooses, observations[first : last + 1], actions[first:last]
        done += steps
