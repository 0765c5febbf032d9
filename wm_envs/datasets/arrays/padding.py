"""Unmarked rows that only fill episodes up to one length, or a buffer up to its size."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import FILL, NONE, Choice
from wm_envs.datasets.storage.views import BLOCK_BYTES

LONGEST = 8
"""So many of the longest episodes are looked at too, as a buffer's unused part is one."""
RARE = 0.02
NAN = "NaN"


def trim(log: Flat, choice: Choice) -> None:
    """Leave out rows of NaN at the episodes' ends, and with a flag other filler, or else refuse."""
    if not len(log.lengths) or choice.padding == NONE:
        return
    spread = np.linspace(0, len(log.lengths) - 1, log.sample_size).astype(int)
    chosen = np.union1d(spread, np.argsort(log.lengths)[-LONGEST:])
    backs, fronts = ([_edge(log, e, back) for e in chosen] for back in (True, False))
    fill = _fill_of(backs + fronts)
    # Filler in front of the episodes differs in length, unlike a start at 0.
    in_front = fill == NAN or (
        fill is not None and len({own.filler(fill) for own in fronts if len(own.near) > 1}) > 1
    )
    if fill == NAN or choice.padding == FILL:
        _leave_out(log, fill, in_front)
    elif not choice.padding:
        _check_filler(log, backs, fill)
        if in_front and not log.stated:
            _check_filler(log, fronts, fill)


@dataclass(frozen=True)
class _Edge:
    """The like rows with which an episode ends, or begins."""

    episode: int
    rows: int
    fill: str | None
    """The one number that they hold throughout, if they do."""
    near: np.ndarray
    """Some values of one of them, and of the few rows that lie next, the nearest first."""

    def filler(self, fill: str | None) -> int:
        """How many of them hold only `fill`, or without one, repeat the first of them."""
        if fill is None:
            return self.rows - 1
        return self.rows if self.fill == fill else 0


def _edge(log: Flat, episode: int, back: bool) -> _Edge:
    count, most = int(log.lengths[episode]) + 1, max(BLOCK_BYTES // log.width, 2)

    def read(first: int, size: int) -> np.ndarray:
        stop = min(first + size, count)
        span = (count - stop, count - first) if back else (first, stop)
        rows = np.hstack([log.rows(name, episode, *span) for name in log.observations])
        return rows[::-1] if back else rows

    rows, size = 0, min(max(most // 128, 2), 16)
    row = (block := read(0, size))[0]
    while (like := ((block == row) | ((block != block) & (row != row))).all(1)).all():
        if (rows := rows + len(block)) == count:
            break
        block = read(rows, min(2 * len(block), most))
    rows += int(like.argmin())
    # One positive number alone is no sign: any value that stays would be one.
    blank = len(np.unique(row)) == 1 and (len(row) > 1 or not row[0] > 0)
    fill = f"{row[0] + 0.0:g}".replace("nan", NAN) if blank else None
    return _Edge(episode, rows, fill, read(rows - 1, size + 1)[:, :: len(row) // 4096 | 1] * 1.0)


def _fill_of(edges: list[_Edge]) -> str | None:
    """The number that the filler would be made of. Without one it would repeat the last row."""
    if any(own.fill == NAN for own in edges):
        return NAN
    seen = Counter(own.fill for own in edges if own.fill is not None and own.rows > 1)
    return next((fill for fill, count in seen.most_common() if count > 1 or fill == "0"), None)


def _called(fill: str | None) -> str:
    return f"rows of {fill}" if fill else "repeats of the last row"


def _leave_out(log: Flat, fill: str | None, in_front: bool) -> None:
    every = range(len(log.lengths))
    back = np.array([_edge(log, e, True).filler(fill) for e in every])
    front = np.array([_edge(log, e, False).filler(fill) if in_front else 0 for e in every])
    dropped = np.minimum(back + front, log.lengths + 1)
    log.starts, log.counts = log.starts + front, log.counts - front
    log.lengths = log.lengths - dropped
    log.notes.append(
        f"padding is left out: {dropped.sum():,} {_called(fill)} at the ends of episodes"
    )
    log.keep(log.lengths >= 0)


def _check_filler(log: Flat, edges: list[_Edge], fill: str | None) -> None:
    """Filler starts at once, and is rare within episodes. A robot slows down before it rests."""
    filled = [own for own in edges if own.filler(fill) > 1]
    inner = [own.near[1:] for own in edges if len(own.near) > 2]
    if not filled or not inner:
        return
    moves = np.concatenate([np.square(np.diff(own, axis=0)).sum(1) for own in inner])
    entries = [np.square(own.near[0] - own.near[1]).sum() for own in filled if len(own.near) > 1]
    doubted = not entries or np.mean(entries) > moves.mean() / 4
    if fill:
        doubted &= np.mean([(own == float(fill)).all(1).mean() for own in inner]) <= RARE
    else:
        # `done` may have cut the filler off, as episodes of its own.
        doubted &= not (entries and np.ptp(log.lengths)) and len({own.rows for own in edges}) > 2
        doubted &= (moves == 0).mean() <= RARE and all(_is_idle(log, own) for own in filled)
    if doubted:
        own = max(filled, key=lambda edge: edge.rows)
        raise ValueError(
            f"{log.path}: the episode from {log.place(own.episode, 0)} has {own.filler(fill):,} "
            f"{_called(fill)} at one end, as padding and the unused part of a buffer do. To leave "
            "such rows out, give --padding fill. If they are data, give --padding none"
        )


def _is_idle(log: Flat, edge: _Edge) -> bool:
    """Whether the actions stand still with the observations, and not all along as in a stall."""
    stop = int(log.lengths[edge.episode])
    moves = [np.nan_to_num(log.moves(name, edge.episode, 0, stop)) for name in log.actions]
    if not moves:
        return True
    held = ((joint := np.hstack(moves)) == joint[-1]).all(1)
    return bool(held[1 - edge.rows :].all() and not (held.all() and len(edge.near) > 1))
