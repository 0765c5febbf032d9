"""Whether neighbouring rows resemble each other, as steps do."""

import numpy as np

COLUMNS = 48
"""Of wide observations, so many values are looked at."""
SHUFFLES = 20


def standardised(rows: np.ndarray) -> np.ndarray:
    """Some of the columns of (n, width) that vary, and are finite."""
    varying = np.flatnonzero((rows != rows[:1]).any(0) & (abs(rows) < np.float64(1e15)).all(0))
    chosen = rows[:, varying[:: -(-len(varying) // COLUMNS) or 1]].astype(np.float64)
    return (chosen - chosen.mean(0)) / chosen.std(0) if chosen.size else chosen


def has_order(stacked: np.ndarray, axis: int) -> bool:
    """Whether neighbours along this one of the first two axes are far more alike, or more opposed,
    than after a shuffle. Steps are, and episodes are not."""
    if not stacked.size:
        return False
    values = standardised(np.nan_to_num(stacked.reshape(stacked.shape[0] * stacked.shape[1], -1)))
    values = np.moveaxis(values.reshape(*stacked.shape[:2], values.shape[1]), axis, 0)
    centred, generator = values - values.mean(0), np.random.default_rng(0)
    scale = np.maximum(np.square(centred).sum((0, 1)), 1e-9)

    def strength(rows: np.ndarray) -> float:
        correlations = np.einsum("ijk,ijk->k", rows[1:], rows[:-1]) / scale
        return float(np.square(correlations + 1 / len(rows)).sum())

    chance = max(strength(generator.permutation(centred)) for _ in range(SHUFFLES))
    return strength(centred) > 2 * chance + 1e-9
