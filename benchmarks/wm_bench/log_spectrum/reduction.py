"""Frames and very wide vectors, as their principal components.

Among thousands of values, some directions are large and slow by chance, and those get chosen. So
only a part of the log chooses. If it overstates its choice, the figures come from the rest alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wm_agents.spectrum import Components, Moments
from wm_agents.spectrum.tiled import Matrix
from wm_bench.log_spectrum.flat_log import FlatLog, Progress
from wm_envs.datasets.episode import Piece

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


@dataclass(frozen=True)
class Reduced:
    directions: Matrix
    """(d, width), orthonormal."""
    moments: Moments
    variances: np.ndarray
    """(width,), of each observed value, in the moments' units and transitions."""
    varies: np.ndarray
    """(width,), whether each ever changes."""


def reduce(log: FlatLog, components: int, progress: Progress) -> Reduced:
    """Reads the log twice: to choose up to `components` directions, and to project on them."""
    directions, centre, unit = _choose(log, components, progress)
    whole, rest = (_Tally(log, len(directions)) for _ in range(2))
    varies, first = np.zeros(log.width, bool), None
    for chooses, observations, actions in _stretches(log, progress(log, "estimating the modes")):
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
    return Reduced(directions, used.moments, used.variances(), varies)


class _Tally:
    def __init__(self, log: FlatLog, count: int) -> None:
        self.moments, self.sums = Moments(count, log.action_width), np.zeros((2, log.width))

    def held(self) -> np.ndarray:
        return np.diag(self.moments.covariance())[: self.moments.width]

    def variances(self) -> np.ndarray:
        mean, square = self.sums / self.moments.transitions
        return (square - mean**2).clip(0)


def _choose(log: FlatLog, components: int, progress: Progress) -> tuple[Matrix, np.ndarray, float]:
    """The directions, the observations' centre, and their unit."""
    count = min(components, max(log.transitions // TRANSITIONS_PER_COMPONENT, 1))
    sketch, generator, unit = Components(log.width, count), np.random.default_rng(0), 1.0
    for chooses, rows, _ in _stretches(log, progress(log, "finding the principal components")):
        if chooses:
            sketch.add(
                rows[:-1][generator.random(len(rows) - 1) * log.transitions < EVERY * SAMPLE]
            )
        if rows.dtype == np.uint8 and log.frame:
            unit = 1 / 255
    if not len(directions := sketch.directions()):
        raise ValueError(f"{log.path}: the observations are constant, so there are no modes")
    return directions, sketch.mean.astype(np.float32), unit


def _stretches(
    log: FlatLog, pieces: Iterable[Piece]
) -> Iterator[tuple[bool, np.ndarray, np.ndarray]]:
    """The pieces, cut where a stretch ends: whether it chooses, its observations, its actions."""
    length = max(log.transitions // int(np.clip(len(log.dataset), *STRETCHES)), 1)
    done = 0
    for piece in pieces:
        steps = len(piece.actions)
        for first, last in pairwise([0, *range(-done % length or length, steps, length), steps]):
            chooses = (done + first) // length % EVERY == 0
            yield chooses, piece.observations[first : last + 1], piece.actions[first:last]
        done += steps
