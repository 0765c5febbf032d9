"""Whether the rows that are read as neighbours in time are the ones that resemble each other."""

from pathlib import Path

import numpy as np

COLUMNS = 48
"""Of wide observations, so many values are looked at."""
SHUFFLES = 20
MOST_ENVS = 1024
UNRELATED, RELATED = 0.1, 0.2


def standardised(rows: np.ndarray) -> np.ndarray:
    """Some of the columns of (n, width) that vary, and are finite."""
    varying = np.flatnonzero((rows != rows[:1]).any(0) & (abs(rows) < np.float64(1e15)).all(0))
    chosen = rows[:, varying[:: -(-len(varying) // COLUMNS) or 1]].astype(np.float64)
    return (chosen - chosen.mean(0)) / chosen.std(0) if chosen.size else chosen


def check_turns(path: Path, rows: np.ndarray) -> None:
    """Refuse if a row of (n, width) resembles the one some rows before, and none between."""
    values, weakest = standardised(np.nan_to_num(rows)), 0.0
    for lag in range(1, min(MOST_ENVS, len(rows) // 4) + 1) if values.size else ():
        likeness, chance = (values[lag:] * values[:-lag]).mean(), 3 / (len(rows) - lag) ** 0.5
        if lag > 1 and likeness > max(RELATED, 4 * weakest, 2 * chance):
            raise ValueError(
                f"{path}: a row resembles the one {lag} rows before it and none between, as if "
                f"{lag} envs took turns. If they did, give --envs {lag}; if not, give --envs 1"
            )
        # Among few envs, each is unlike the others merely because their mean was taken off.
        if likeness > UNRELATED + chance or likeness < -0.5:
            return
        weakest = max(weakest, likeness)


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
