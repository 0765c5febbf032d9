"""Groups of modes that the data cannot tell apart.

Among g identical modes any basis is right, and the fit picks the one in which they differ most by
chance: by up to √(2g) standard errors. So their spread is cut by what chance adds to it.
"""

from collections.abc import Iterator

import numpy as np

LEAST = 4
NEAR = 5
"""Modes within so many standard errors of each other, in every quantity, are linked."""
MAX_SPREAD = 0.3
"""Where chance alone spreads a group by more, the data are too few to call it a tie."""
MANY = 24
"""Unless it has so many modes. Then their number spreads it, and each alone is known well."""


def ties(values: np.ndarray, errors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each linked group whose spread is mostly chance, and in each quantity the share that is not.

    `values` and their standard `errors` are (quantities, modes).
    """
    linked = (abs(values[:, None] - values[..., None]) <= NEAR * errors[:, None]).all(0)
    linked |= linked.T
    labels = np.arange(len(linked))
    while ((lowest := np.where(linked, labels, len(labels)).min(1)) != labels).any():
        labels = lowest
    for label in np.flatnonzero(np.bincount(labels) >= LEAST):
        group = np.flatnonzero(labels == label)
        chance = errors[:, group].mean(1) * np.sqrt(len(group) / 2 + 1)
        spread = values[:, group].std(1)
        if (spread <= 2 * chance).all() and (2 * chance.max() <= MAX_SPREAD or len(group) >= MANY):
            yield group, np.sqrt(1 - (chance / np.maximum(spread, chance)) ** 2)
