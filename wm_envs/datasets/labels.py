"""Which of a log's actions are labels, such as 0 for left and 2 for right, and not amounts."""

from collections.abc import Iterable, Sequence

import numpy as np

MOST_LABELS = 256
FEW_LABELS = 8
"""More than so many must each have `ROWS_PER_LABEL`, on average."""
ROWS_PER_LABEL = 20

Labels = Sequence[np.ndarray | None]


def find(parts: Iterable[np.ndarray], width: int, rows: int) -> list[np.ndarray | None]:
    """For each column of the (n, width) parts, its values, if they are a few whole numbers.

    If they are amounts after all, nothing is lost: an amount is linear in its one-hot code.
    """
    most = min(MOST_LABELS, max(FEW_LABELS, rows // ROWS_PER_LABEL))
    seen: dict[int, set[float]] = {column: set() for column in range(width)}
    for part in parts:
        whole = (part == np.round(part)).all(0) & np.isfinite(part).all(0)
        for column in list(seen):
            if whole[column]:
                seen[column].update(part[:, column].tolist())
            if not whole[column] or len(seen[column]) > most:
                del seen[column]
        if not seen:
            break
    return [np.array(sorted(seen[i])) if len(seen.get(i, ())) > 1 else None for i in range(width)]


def one_hot(values: np.ndarray, labels: Labels) -> np.ndarray:
    """(n, m) with each column that has labels spread over one column for each."""
    if all(own is None for own in labels):
        return values
    columns = zip(values.T[..., None], labels, strict=True)
    return np.hstack([column if own is None else column == own for column, own in columns])
