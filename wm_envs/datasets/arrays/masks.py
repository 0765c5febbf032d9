"""Columns that say which rows are data, and which are padding."""

from collections.abc import Collection, Mapping

import numpy as np

from wm_envs.datasets import names


def among(available: Collection[str]) -> list[str]:
    """Beside next observations, `masks` is 1 − done, and each of its rows is a true transition."""
    found = names.among(available, names.LIVE + names.DEAD)
    return [name for name in found if names.key(name) != "masks" or not names.following(available)]


def live_of(columns: Mapping[str, np.ndarray], rows: int) -> dict[str, np.ndarray]:
    """Whether each row is data, by the first column of 0 and 1 that marks some and not all.

    One with an entry fewer marks transitions.
    """
    for name, values in columns.items():
        live = (values == 1) if names.among([name], names.LIVE) else (values == 0)
        if np.isin(values[values == values], (0, 1)).all() and live.any() and not live.all():
            return {name: live if len(live) == rows else of_transitions(np.r_[live, False], -1)}
    return {}


def of_transitions(live: np.ndarray, lasts: np.ndarray | slice | int) -> np.ndarray:
    """Which rows are data, if `live` marks the transition out of each. `lasts` have none."""
    rows = live.copy()
    rows[lasts] = False
    rows[1:] |= rows[:-1].copy()
    return rows
