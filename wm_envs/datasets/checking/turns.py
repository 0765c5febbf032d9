"""Whether several envs wrote their rows in turn."""

import numpy as np

from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.layout import Layout
from wm_envs.datasets.likeness import standardised

MOST_ENVS = 1024
UNRELATED, RELATED = 0.1, 0.2


def check(log: Layout) -> None:
    """Refuse if a row resembles the one some rows before, and none between."""
    # Only rows that are read in the file's own order can hide envs that take turns.
    if not (isinstance(log, Flat) and len(log.lines) == 1 and (np.diff(log.order) > 0).all()):
        return
    rows = log.take(log.observations, log.order[: min(max(2**22 // log.width, 32), 2**13)])
    if not (values := standardised(np.nan_to_num(rows))).size:
        return
    weakest = 0.0
    for lag in range(1, min(MOST_ENVS, len(rows) // 4) + 1):
        likeness, chance = (values[lag:] * values[:-lag]).mean(), 3 / (len(rows) - lag) ** 0.5
        if lag > 1 and likeness > max(RELATED, 4 * weakest, 2 * chance):
            raise ValueError(
                f"{log.path}: a row resembles the one {lag} rows before it and none between, as if "
                f"{lag} envs took turns. If they did, give --envs {lag}; if not, give --envs 1"
            )
        # Among few envs, each is unlike the others merely because their mean was taken off.
        if likeness > UNRELATED + chance or likeness < -0.5:
            return
        weakest = max(weakest, likeness)
