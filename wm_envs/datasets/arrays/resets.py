"""Whether a flag such as `done` is on an episode's last row or, as in CleanRL, on the next."""

from collections.abc import Callable

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import dependence
from wm_envs.datasets.arrays.timeline import Runs
from wm_envs.datasets.arrays.views import BLOCK_BYTES

EITHER = ("done", "dones")
"""Writers use these both ways. Other flags are on last rows unless the data clearly disagree."""
REACH = 3
"""So many rows are looked at on each side of a flag."""
MOST_FLAGS, FEWEST_FLAGS = 256, 8
FIRST, LAST = 4, 2
"""The standard errors by which a jump must stand out. It takes more to depart from the usual."""


def flags_firsts(
    read: Callable[[int, int], np.ndarray], width: int, runs: Runs, flags: np.ndarray
) -> bool | None:
    """Whether the observations jump into the flagged rows rather than out of them, or else None.

    `read` gives the flattened observations from a first row to a stop.
    """
    at = np.flatnonzero(flags & ~np.r_[flags[1:], False] & ~np.r_[False, flags[:-1]])
    if not len(at := at[runs.surround(at, 2)]):
        return False
    apart = np.diff(at, prepend=-REACH - 1, append=len(flags) + REACH) > REACH
    if not len(at := at[apart[:-1] & apart[1:] & runs.surround(at, REACH)]):
        return None
    most = min(max(BLOCK_BYTES // (width * (2 * REACH + 1)), FEWEST_FLAGS), MOST_FLAGS)
    windows = np.stack([read(row - REACH, row + REACH + 1) for row in at[:: -(-len(at) // most)]])
    moves = np.square(np.diff(dependence.standardised(windows, 2), axis=1))
    if not moves.size:
        return None
    beside = [REACH - 1, REACH]
    usual = np.delete(moves, beside, 1).mean((0, 1))
    sizes = np.log((moves / (usual + 1e-3)).mean(2) + 0.05)
    ordinary, (into, out) = np.delete(sizes, beside, 1), sizes[:, beside].mean(0)
    error = max(ordinary.std(), 0.5) * (2 / len(sizes)) ** 0.5
    if out - into > LAST * error:
        return False
    if into - out > FIRST * error and out - ordinary.mean() < (into - ordinary.mean()) / 2:
        return True
    return None


def doubt(flags: list[str]) -> str:
    return (
        f"the observations do not show whether {names.listed(flags)} marks an episode's last row "
        "or, as in CleanRL, its first. It is read as the last; rename it to is_last or is_first "
        "to say which"
    )
