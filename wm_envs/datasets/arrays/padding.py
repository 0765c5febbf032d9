"""Rows that only fill an episode up to the length of the others."""

from collections import Counter
from collections.abc import Callable

import numpy as np

Reader = Callable[[int, int, int], np.ndarray]
"""From an episode, a first row and a stop to the flattened observations."""
SAMPLE, SAMPLE_ROWS = 200, 256
RARE = 0.02
BLOCK_VALUES = 2**20


def live_rows(read: Reader, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, str] | None:
    """Each episode's first true row and its stop, and what the padding is, if there is any.

    Padding is a row of one number, or a repeat of the row before, that is common at the episodes'
    ends and rare within them.
    """
    chosen = np.unique(np.linspace(0, len(counts) - 1, SAMPLE).astype(int))
    lasts = [read(e, counts[e] - 1, counts[e])[0] for e in chosen]
    block = max(BLOCK_VALUES // lasts[0].size, 2)
    plain = Counter(float(row[0]) for row in lasts if (row == row[0]).all())
    fills = [np.nan, 0.0, *(value for value, times in plain.most_common(1) if times > 1 and value)]
    kinds: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        f"rows of {fill:g}".replace("nan", "NaN"): _filled(fill) for fill in fills
    }
    if lasts[0].dtype.kind == "f":
        kinds["repeats of the last row"] = _repeated
    rows = min(SAMPLE_ROWS, block)
    spans = [(e, max(counts[e] - rows, 0), counts[e]) for e in chosen]
    spans += [(e, 0, rows) for e in chosen if counts[e] > rows]
    tallies = {kind: np.zeros(3, int) for kind in kinds}
    for span in spans[:: max(lasts[0].size // 2**12, 1)]:
        values = read(*span)
        for kind, test in kinds.items():
            tallies[kind] += _tally(test(values), span[1] == 0, span[2] == counts[span[0]])
    for kind, (outer, inner, others) in tallies.items():
        # A row of NaN is never data, so one within an episode is reported when it is read.
        if outer and others and (inner <= RARE * others or "NaN" in kind):
            ends = [_live(read, e, n, kinds[kind], block) for e, n in enumerate(counts.tolist())]
            firsts, stops = np.array(ends).T
            # All that start from 0, or rest at first, have no padding in front.
            if kinds[kind] is _repeated or len(set(firsts[firsts < stops].tolist())) < 2:
                firsts[:] = 0
            if (firsts > 0).any() or (stops < counts).any():
                return firsts, np.maximum(stops, firsts), kind
    return None


def _filled(fill: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda rows: (np.isnan(rows) if np.isnan(fill) else rows == fill).all(1)


def _repeated(rows: np.ndarray) -> np.ndarray:
    return np.append(False, (rows[1:] == rows[:-1]).all(1))


def _tally(like: np.ndarray, starts: bool, ends: bool) -> tuple[int, int, int]:
    """Rows like padding at the episode's ends and within it, and rows unlike it."""
    unlike = np.flatnonzero(~like)
    if len(unlike) < 2:
        return int(like.sum()) * (not len(unlike)), 0, 0
    outer = int(unlike[0]) * starts + (len(like) - 1 - int(unlike[-1])) * ends
    return outer, int(like[unlike[0] : unlike[-1]].sum()), len(unlike)


def _live(
    read: Reader, episode: int, count: int, test: Callable[[np.ndarray], np.ndarray], block: int
) -> tuple[int, int]:
    parts = [
        test(read(episode, max(first - 1, 0), min(first + block, count)))[bool(first) :]
        for first in range(0, count, block)
    ]
    unlike = np.flatnonzero(~np.concatenate(parts))
    return (int(unlike[0]), int(unlike[-1]) + 1) if len(unlike) else (0, 0)
