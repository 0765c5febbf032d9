"""Which of a log's actions are labels, such as 0 for left and 2 for right, and not amounts."""

from collections.abc import Iterable, Sequence

import numpy as np

MOST_WORDS = 256
LARGEST_CODE, FEW_CODES = 32, 8

Labels = Sequence[np.ndarray | None]


def wholes(parts: Iterable[np.ndarray], width: int) -> list[np.ndarray | None]:
    """For each column of the (n, width) parts, its values, if they are whole numbers.

    Of more than `MOST_WORDS`, only some are given.
    """
    seen: dict[int, set[float]] = {column: set() for column in range(width)}
    for part in parts:
        whole = (part == np.round(part)).all(0)
        seen = {column: own for column, own in seen.items() if whole[column]}
        if not (few := [column for column, own in seen.items() if len(own) <= MOST_WORDS]):
            break
        for column in few:
            seen[column].update(part[:, column].tolist())
    return [np.array(sorted(seen[i])) if len(seen.get(i, ())) > 1 else None for i in range(width)]


def codes(found: Labels) -> list[np.ndarray | None]:
    """Those of the `wholes` that are labels: a few small numbers, or a lone count from 0 or 1.

    Where other commands are whole numbers too, that is their unit, and only a switch is a label.
    """
    whole = [own for own in found if own is not None]
    few = all(len(own) <= FEW_CODES or (len(whole) == 1 and own[0] in (0, 1)) for own in whole)
    if few and all(abs(own).max() <= LARGEST_CODE for own in whole):
        return [*found]
    return [own if own is not None and [*own] in ([0, 1], [-1, 1]) else None for own in found]


def one_hot(values: np.ndarray, labels: Labels) -> np.ndarray:
    """(n, m) with each column that has labels spread over one column for each."""
    if all(own is None for own in labels):
        return values
    columns = zip(values.T[..., None], labels, strict=True)
    return np.hstack([column if own is None else column == own for column, own in columns])
